/* The loops behind regression and `rate`. */
#pragma once
#include "storage/base/isa.h"

typedef struct {
    double x, y, xx, yy, xy;
} PairSums;

/* What some samples of one series cover. */
typedef struct {
    int64_t start, end, micros;
} Coverage;

typedef struct {
    /* Sums of the distances from a pivot, and of their products. */
    PairSums (*sum_pairs)(const double *x, const double *y, size_t count, double pivot_x, double pivot_y);
    double (*sum)(const double *values, size_t count);
    /* Each sample covers the `covered` microseconds up to its time. */
    Coverage (*cover)(const int64_t *covered, const int64_t *times, size_t count);
} StatisticsKernels;

DECLARE_KERNELS(StatisticsKernels, statistics_kernels)
