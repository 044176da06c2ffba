/* The loops behind vector.h, for 8-byte values. */
#pragma once
#include "storage/base/isa.h"

typedef struct {
    /* The set bits among a mask's first `rows`. */
    uint32_t (*count)(const uint64_t *mask, size_t rows);
    /* Lists the rows in a mask. */
    uint32_t (*positions)(const uint64_t *mask, size_t rows, uint16_t *out);
    /* Packs the values in a mask together. `out` needs room for KERNEL_SLACK more than are kept. */
    void (*compact)(const uint64_t *values, const uint64_t *mask, size_t rows, uint64_t *out);
    /* The reverse, in place: moves the `present` values out to the rows that `gaps` lacks, and zeroes the others.
     * `values` needs room for `rows` rounded up to 8. */
    void (*spread)(uint64_t *values, const uint64_t *gaps, size_t rows, size_t present);
    /* Packs the bits in a mask together, into a clear `out`. Returns whether any is set. */
    bool (*compact_bits)(const uint64_t *bits, const uint64_t *mask, size_t rows, uint64_t *out);
    /* Repeats each value up to its run's end. `out` needs room for KERNEL_SLACK more. */
    void (*expand_runs)(const uint64_t *values, const uint16_t *ends, size_t runs, uint64_t *out);
    /* For each run's end, how many of the mask's rows lie before it. */
    void (*rank)(const uint64_t *mask, const uint16_t *ends, size_t runs, uint16_t *out);
    void (*bounds)(const int64_t *values, size_t count, int64_t *min, int64_t *max);
    /* Takes each row from `yes` if the mask holds it, else from `no`. A step is 1, or 0 for a constant. */
    void (*select)(const uint64_t *mask, size_t rows, const uint64_t *yes, size_t yes_step, const uint64_t *no,
                   size_t no_step, uint64_t *out);
    /* Writes `value + by` for the values from `low` to `high`, and leaves the rest of `out` as it is. Gives the
     * greatest value below `low`, or INT64_MIN. */
    int64_t (*shift)(const int64_t *values, size_t count, int64_t low, int64_t high, int64_t by, int64_t *out);
    /* Divides integers below 2^51 by `power`. Both arrays need room for KERNEL_SLACK more, and may be the same. */
    void (*from_digits)(const int64_t *digits, size_t count, double power, void *out);
} VectorKernels;

enum { KERNEL_SLACK = 8 };
/* Adding this to a double below 2^51 rounds it, and leaves it as an integer in the low bits. */
#define ROUNDER 0x1.8p52

DECLARE_KERNELS(VectorKernels, vector_kernels)
