/* The loops that find the time which a counter's increments cover, in microseconds. */
#pragma once
#include "storage/base/isa.h"

typedef struct {
    /* From each of `count` times to the next, if that is later, by at most `span` steps of `unit` nanoseconds. */
    void (*gaps)(const int64_t *times, size_t count, uint64_t span, int64_t unit, double *out);
    /* False unless all are above zero and below 2^62 microseconds. */
    bool (*durations)(const double *seconds, size_t count, double *out);
    /* Among the same gaps, in steps. */
    uint64_t (*longest_gap)(const int64_t *times, size_t count);
} CounterKernels;

DECLARE_KERNELS(CounterKernels, counter_kernels)
