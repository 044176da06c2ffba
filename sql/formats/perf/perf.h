/* The output of `perf stat` as a source of rows. */
#pragma once
#include "sql/formats/recording.h"

/* The columns of `read_perf`; or, given a recording, those of the samples table. */
MUST_USE Source *perf_source(const Session *session, const Files *files, const Recording *recording, Arena *arena,
                             Error *err);
