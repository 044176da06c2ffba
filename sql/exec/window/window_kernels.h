/* The loops behind window functions. */
#pragma once
#include "sql/exec/hash/ranked_bits.h"
#include "storage/base/isa.h"
#include "storage/base/mask.h"

/* The frames of a batch's rows: each from `begin` up to `end`, which is no less. */
typedef struct {
    uint32_t count;
    uint32_t begin[BATCH_ROWS], end[BATCH_ROWS];
} Frames;

typedef struct {
    uint32_t (*count_changes)(const uint8_t *changes, size_t count);
    /* Row r, from `begin` on, gets `values[i]` where starts[i] <= r < starts[i + 1]. */
    void (*spread)(const uint32_t *starts, const uint32_t *values, uint32_t begin, uint32_t count, uint32_t *out);
    /* Adds `offset` to `from[i]`, or if that is NULL to `first + i`, and keeps the result within its limits. */
    void (*step)(const uint32_t *from, uint32_t first, int64_t offset, const uint32_t *low, const uint32_t *high,
                 size_t count, uint32_t *out);
    /* Makes no frame end before it begins. */
    void (*close_frames)(Frames *frames);
    /* Marks the frames with no row, and returns whether there are any. */
    bool (*mark_empty)(const Frames *frames, uint64_t *mask);

    /* The sum of (value >> shift) & mask, shifted with its sign. Unless `out` is NULL, it gets `total` plus each
     * running sum. */
    uint64_t (*running_sums)(const uint64_t *values, size_t count, unsigned shift, uint64_t mask, uint64_t total,
                             uint64_t *out);
    /* sums[end] - sums[begin] */
    void (*differences)(const uint64_t *sums, const Frames *frames, int64_t *out);
    /* Replaces sums, which are doubles unless `integers`, with doubles: each divided by its frame's size, or by 1. */
    void (*means)(void *sums, bool integers, const Frames *frames);

    /* Replaces each position with the number of bits set before it. */
    void (*rank)(const RankedBits *bits, uint32_t *positions, size_t count);
    /* Fills in `bits` from one bit of each value, and returns how many are set. */
    uint32_t (*extract_bit)(const uint32_t *values, size_t count, unsigned bit, RankedBits *out);
    /* Moves the values apart by their bits, in order, and counts on from `before` in those. */
    void (*split_by_bit)(const uint32_t *values, size_t count, RankedBits *bits, uint32_t before, uint32_t *zeros,
                         uint32_t *ones);
    /* One level of a wavelet matrix, which has `zeros` clear bits: see wavelet.h. */
    void (*descend_to_nth)(const RankedBits *level, uint32_t zeros, Frames *frames, uint32_t *nths, uint32_t *found);
    void (*descend_to_limit)(const RankedBits *level, uint32_t zeros, unsigned bit, Frames *frames,
                             const uint32_t *limits, uint32_t *below);
} WindowKernels;

DECLARE_KERNELS(WindowKernels, window_kernels)
