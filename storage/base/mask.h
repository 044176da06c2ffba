/* Sets of rows, one bit each. Bits past a mask's last row are always clear. */
#pragma once
#include "storage/base/vector_kernels.h"
#include <string.h>

enum { BATCH_ROWS = 1024, MASK_WORDS = BATCH_ROWS / 64 };

static inline size_t mask_words(size_t rows) { return (rows + 63) / 64; }
static inline bool mask_get(const uint64_t *mask, size_t row) { return mask[row / 64] >> (row % 64) & 1; }
static inline void mask_set(uint64_t *mask, size_t row) { mask[row / 64] |= UINT64_C(1) << (row % 64); }
static inline void mask_unset(uint64_t *mask, size_t row) { mask[row / 64] &= ~(UINT64_C(1) << (row % 64)); }

/* Sets the rows from `begin` up to `end`. */
static inline void mask_set_range(uint64_t *mask, size_t begin, size_t end) {
    while (begin < end) {
        size_t bits = MIN(end - begin, 64 - begin % 64);
        mask[begin / 64] |= UINT64_MAX >> (64 - bits) << (begin % 64);
        begin += bits;
    }
}

/* Makes it the set of all `rows`. */
static inline void mask_fill(uint64_t *mask, size_t rows) {
    for (size_t word = 0; word < rows / 64; word++)
        mask[word] = UINT64_MAX;
    if (rows % 64 != 0)
        mask[rows / 64] = UINT64_MAX >> (64 - rows % 64);
}

/* Copies `rows` bits from bit `begin` on. Up to 15 bytes past the last of them may be read. */
static inline void mask_extract(uint64_t *mask, const void *bits, size_t begin, size_t rows) {
    for (size_t word = 0; word < mask_words(rows); word++) {
        uint64_t pair[2];
        memcpy(pair, (const char *)bits + begin / 8 + word * 8, sizeof pair);
        mask[word] = pair[0] >> begin % 8 | pair[1] << 1 << (63 - begin % 8);
    }
    if (rows % 64 != 0)
        mask[rows / 64] &= UINT64_MAX >> (64 - rows % 64);
}

static inline void mask_invert(uint64_t *mask, size_t rows) {
    for (size_t word = 0; word < rows / 64; word++)
        mask[word] = ~mask[word];
    if (rows % 64 != 0)
        mask[rows / 64] ^= UINT64_MAX >> (64 - rows % 64);
}

static inline bool mask_any(const uint64_t *mask, size_t rows) {
    uint64_t any = 0;
    for (size_t word = 0; word < mask_words(rows); word++)
        any |= mask[word];
    return any != 0;
}

/* The first set row from `row` on, or `rows` if there is none. */
static inline size_t mask_next(const uint64_t *mask, size_t row, size_t rows) {
    for (; row < rows; row = (row | 63) + 1)
        if (mask[row / 64] >> (row % 64) != 0)
            return row + (size_t)__builtin_ctzll(mask[row / 64] >> (row % 64));
    return rows;
}

#define FOR_MASK(row, mask, rows) \
    for (size_t row = mask_next(mask, 0, rows); (row) < (rows); (row) = mask_next(mask, (row) + 1, rows))

static inline uint32_t mask_count(const uint64_t *mask, size_t rows) { return vector_kernels()->count(mask, rows); }
