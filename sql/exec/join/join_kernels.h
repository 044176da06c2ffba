/* The loops behind joins. */
#pragma once
#include "sql/exec/hash/ranked_bits.h"
#include "storage/base/isa.h"

/* A set of `count` integers among the `size` from `min` on. Each has a number: how many of the others are less. */
typedef struct {
    RankedBits *bits; /* With room for position `size`, which is clear. */
    uint64_t min;
    uint32_t size, count;
} IntegerSet;

/* The right rows that have one key. With one row, `first` is that row; with more, it is where their list starts. */
typedef struct {
    uint32_t first, count;
} Bucket;

typedef struct {
    /* Fills in `before` and `count`, once the bits are set. */
    void (*seal)(IntegerSet *set);
    /* Gives `set->count` for a value that is not a member. */
    void (*number)(const IntegerSet *set, const uint64_t *values, size_t count, uint32_t *numbers);
    /* A bit for each bucket that has rows. */
    void (*mark_matched)(const Bucket *buckets, size_t count, uint64_t *mask);
    /* For buckets of one row at most. */
    void (*only_rows)(const Bucket *buckets, size_t count, uint32_t otherwise, uint32_t *rows);
} JoinKernels;

DECLARE_KERNELS(JoinKernels, join_kernels)
