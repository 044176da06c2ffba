/* Comparisons of 8-byte values, into masks. */
#pragma once
#include "storage/base/isa.h"
#include "storage/base/types.h"

typedef struct {
    /* The values whose ranks lie from `low` to `high`. */
    void (*between)(Layout layout, const void *values, size_t count, int64_t low, int64_t high, uint64_t *mask);
    void (*less)(Layout layout, const void *left, const void *right, size_t count, uint64_t *mask);
    void (*equal)(Layout layout, const void *left, const void *right, size_t count, uint64_t *mask);
} CompareKernels;

DECLARE_KERNELS(CompareKernels, compare_kernels)
