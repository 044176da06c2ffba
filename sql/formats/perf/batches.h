/* Turns samples into batches, on all threads. Both functions are for the `run` of `op`, and set its source's state. */
#pragma once
#include "counters/perf_stat/pattern.h"
#include "sql/formats/format.h"

typedef struct {
    Operator *op;
    const Recording *recording; /* NULL for read_perf. */
    const File *file;
} PerfOutput;

MUST_USE bool perf_emit_samples(const PerfOutput *output, const PerfSample *samples, size_t count, Error *err);
/* The intervals are of one run. An import gets their samples counter by counter, which is how they will be stored. */
MUST_USE bool perf_emit_intervals(const PerfOutput *output, const PerfPattern *pattern, const PerfInterval *intervals,
                                  size_t count, Error *err);
