/* The loops behind regression and `rate`. */
#pragma once
#include "storage/base/isa.h"

typedef struct {
    double x, y, xx, yy, xy;
} PairSums;

typedef struct {
    /* Sums of the distances from a pivot, and of their products. */
    PairSums (*sum_pairs)(const double *x, const double *y, size_t count, double pivot_x, double pivot_y);
    double (*sum)(const double *values, size_t count);
    /* Adds each value to the sum in its place. */
    void (*add)(double *sums, const double *values, size_t count);
    size_t (*count_nonzero)(const double *values, size_t count);
} StatisticsKernels;

DECLARE_KERNELS(StatisticsKernels, statistics_kernels)
