/* The output of `perf stat` as a source of rows. */
#pragma once
#include "sql/formats/format.h"

/* The columns of `read_perf`; or, given a recording, those of the samples table. */
MUST_USE Source *perf_open(const ReadRequest *request, Error *err);
