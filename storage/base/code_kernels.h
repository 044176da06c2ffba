/* Loops over 16-bit codes, such as a dictionary's map. */
#pragma once
#include "storage/base/isa.h"

typedef struct {
    /* Each value less `base`. */
    void (*narrow)(const int64_t *values, size_t count, int64_t base, uint16_t *out);
    /* Makes each number `radix` times itself plus its digit. */
    void (*add_digits)(uint16_t *numbers, uint16_t radix, const uint16_t *digits, size_t count);
    /* The rows whose code is in `set`, a mask of `set_size` bits. */
    void (*in_set)(const uint16_t *codes, size_t count, const uint64_t *set, size_t set_size, uint64_t *mask);
    /* The rows whose code is that of the same row in `others`. */
    void (*equal)(const uint16_t *codes, const uint16_t *others, size_t count, uint64_t *mask);
    /* How many rows have each of the `kinds` of code, and one such row. */
    void (*tally)(const uint16_t *codes, size_t count, size_t kinds, uint16_t *counts, uint16_t *examples);
    /* Doubles times `power`, as integers with the same differences, and their bounds. False unless each is a whole
     * number below 2^51 over the power. */
    bool (*whole_numbers)(const double *values, size_t count, double power, int64_t *out, int64_t *min, int64_t *max);
} CodeKernels;

DECLARE_KERNELS(CodeKernels, code_kernels)
