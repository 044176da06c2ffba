/* The loop behind grids. */
#pragma once
#include "storage/base/isa.h"

/* Evenly spaced values, with positions from 0 to `last`: integers a step apart, or doubles with some decimal places. */
typedef struct {
    double power; /* Of ten, which makes the doubles whole; 0 for integers. */
    uint64_t min, last;
    uint64_t inverse; /* Of the step's odd part. */
    unsigned twos;    /* In the step. */
} Grid;

typedef struct {
    /* Gives each value its position, or a number above `last` if it is not on the grid. `out` may be `values`. */
    void (*place)(const Grid *grid, const uint64_t *values, size_t count, uint64_t *out);
} GridKernels;

DECLARE_KERNELS(GridKernels, grid_kernels)
