/* The loop behind dictionary_filter.c. */
#pragma once
#include "storage/base/isa.h"

/* A bit for each of a key's codes. All that are set lie from `low` to `high`. */
typedef struct {
    uint64_t *bits;
    uint32_t low, high;
} CodeSet;

typedef struct {
    /* Lists `first + i` for each `codes[i]` that is in the set, and gives their number. `out` needs room for all. */
    uint32_t (*pick)(CodeSet set, const uint32_t *codes, uint32_t first, uint32_t count, uint32_t *out);
} DictionaryFilterKernels;

DECLARE_KERNELS(DictionaryFilterKernels, dictionary_filter_kernels)
