/* Logarithms of up to BATCH_ROWS values at once. Each function sets a bit in `doubts`, which starts clear, for the few
 * results that it cannot vouch for. Those are left to the C library, as is any value that is not normal and positive.
 */
#pragma once
#include "storage/base/isa.h"

typedef struct {
    /* Natural logarithms, rounded to the nearest double. */
    void (*natural)(const double *values, size_t count, double *out, uint64_t *doubts);
    /* Those times `scale`, close enough that any way of rounding to a whole number gives the right one. */
    void (*rough)(const double *values, size_t count, double scale, double *out, uint64_t *doubts);
} LogarithmKernels;

DECLARE_KERNELS(LogarithmKernels, logarithm_kernels)
