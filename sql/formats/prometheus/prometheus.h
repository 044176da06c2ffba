/* Prometheus and OpenMetrics text as a source of rows. */
#pragma once
#include "sql/formats/recording.h"

/* The columns of `read_prometheus`; or, given a recording, those that `prometheus_table_sql` creates. The files must
 * have been through `files_keep`. */
MUST_USE Source *prometheus_source(const Session *session, const Files *files, const Recording *recording, Arena *arena,
                                   Error *err);
/* What follows the table's name in its CREATE TABLE. */
extern const char prometheus_table_sql[];
