/* Reductions over slices of 8-byte values. Slice i ends at `ends[i]`, and none is empty. Doubles are added in the
 * same order on every instruction set. */
#pragma once
#include "sql/functions/aggregate.h"
#include "storage/base/isa.h"

/* Of the differences between a slice's values and its first. */
typedef struct {
    double sum, squares;
} Deviations;

typedef struct {
    /* `small` promises that no value is further than 2^52 from 0. */
    void (*sum_integers)(Layout layout, bool small, const int64_t *values, const uint16_t *ends, size_t slices,
                         Int128 *out);
    void (*sum_doubles)(const double *values, const uint16_t *ends, size_t slices, double *out);
    /* The greatest of each slice's values after an xor with `flip`, which is then undone. */
    void (*greatest)(const int64_t *values, int64_t flip, const uint16_t *ends, size_t slices, int64_t *out);
    void (*rank_doubles)(const double *values, size_t count, int64_t *out);
    /* Integers must differ by less than 2^51. */
    void (*deviations)(Layout layout, const void *values, const uint16_t *ends, size_t slices, Deviations *out);
    /* Combines each lane with its value. */
    void (*fold)(Fold fold, int64_t *lanes, const int64_t *values, size_t count);
} ReduceKernels;

DECLARE_KERNELS(ReduceKernels, reduce_kernels)
