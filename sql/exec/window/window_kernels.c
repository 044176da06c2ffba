#include "sql/exec/window/window_kernels.h"
#include <string.h>

static uint32_t count_changes(const uint8_t *changes, size_t count) {
    uint32_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += changes[i] != 0;
    return total;
}

static void spread(const uint32_t *starts, const uint32_t *values, uint32_t begin, uint32_t count,
                   uint32_t *restrict out) {
    for (size_t i = 0, run = 0; i < count; run++)
        for (size_t end = MIN(starts[run + 1] - begin, count); i < end; i++)
            out[i] = values[run];
}

static ALWAYS_INLINE uint32_t step_within(uint32_t from, int64_t offset, uint32_t low, uint32_t high) {
    uint32_t distance = (uint32_t)(offset < 0 ? -offset : offset);
    return offset < 0 ? from - MIN(from - low, distance) : from + MIN(high - from, distance);
}

static void step(const uint32_t *from, uint32_t first, int64_t offset, const uint32_t *low, const uint32_t *high,
                 size_t count, uint32_t *restrict out) {
    offset = MAX(MIN(offset, (int64_t)UINT32_MAX), -(int64_t)UINT32_MAX);
    if (from != NULL)
        for (size_t i = 0; i < count; i++)
            out[i] = step_within(from[i], offset, low[i], high[i]);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = step_within(first++, offset, low[i], high[i]);
}

static void close_frames(Frames *frames) {
    for (size_t i = 0, count = frames->count; i < count; i++)
        frames->end[i] = MAX(frames->end[i], frames->begin[i]);
}

static bool mark_empty(const Frames *frames, uint64_t *mask) {
    uint32_t shortest = UINT32_MAX;
    for (size_t i = 0; i < frames->count; i++)
        shortest = MIN(shortest, frames->end[i] - frames->begin[i]);
    for (size_t i = 0; shortest == 0 && i < frames->count; i++)
        mask[i / 64] |= (uint64_t)(frames->end[i] == frames->begin[i]) << i % 64;
    return shortest == 0;
}

/* Each lane plus all those before it. */
static ALWAYS_INLINE UintLanes scan_lanes(UintLanes x) {
    const UintLanes zero = {0};
#if VECTOR_BYTES == 64
    x += __builtin_shufflevector(zero, x, 7, 8, 9, 10, 11, 12, 13, 14);
    x += __builtin_shufflevector(zero, x, 6, 7, 8, 9, 10, 11, 12, 13);
    return x + __builtin_shufflevector(zero, x, 4, 5, 6, 7, 8, 9, 10, 11);
#elif VECTOR_BYTES == 32
    x += __builtin_shufflevector(zero, x, 3, 4, 5, 6);
    return x + __builtin_shufflevector(zero, x, 2, 3, 4, 5);
#else
    return x + __builtin_shufflevector(zero, x, 1, 2);
#endif
}

static uint64_t running_sums(const uint64_t *values, size_t count, unsigned shift, uint64_t mask, uint64_t total,
                             uint64_t *restrict out) {
    size_t i = 0;
    if (out == NULL) {
        for (; i < count; i++)
            total += (uint64_t)((int64_t)values[i] >> shift) & mask;
        return total;
    }
    UintLanes carried = (UintLanes){0} + total;
    for (; i + LANES <= count; i += LANES) {
        UintLanes sums = scan_lanes((UintLanes)(*(const IntLanes *)(values + i) >> shift) & mask);
        *(UintLanes *)(out + i) = sums + carried;
        carried += sums[LANES - 1];
    }
    for (total = carried[0]; i < count; i++)
        out[i] = total += (uint64_t)((int64_t)values[i] >> shift) & mask;
    return total;
}

/* Most of the time an edge of the frame either moves with the row or stays put, and then it needs no gather. */
static ALWAYS_INLINE void add_at(const uint64_t *sums, const uint32_t *places, size_t count, bool subtract,
                                 uint64_t *restrict out) {
    uint32_t off_slope = 0, off_level = 0;
    for (size_t i = 0; i < count; i++) {
        off_slope |= places[i] - places[0] - (uint32_t)i;
        off_level |= places[i] - places[0];
    }
    const uint64_t *first = sums + places[0];
    if (off_slope == 0)
        for (size_t i = 0; i < count; i++)
            out[i] = subtract ? out[i] - first[i] : first[i];
    else if (off_level == 0)
        for (size_t i = 0; i < count; i++)
            out[i] = subtract ? out[i] - *first : *first;
    else
        for (size_t i = 0; i < count; i++)
            out[i] = subtract ? out[i] - sums[places[i]] : sums[places[i]];
}

static void differences(const uint64_t *sums, const Frames *frames, int64_t *out) {
    add_at(sums, frames->end, frames->count, false, (uint64_t *)out);
    add_at(sums, frames->begin, frames->count, true, (uint64_t *)out);
}

static void means(void *sums, bool integers, const Frames *frames) {
    double *out = sums;
    size_t count = frames->count;
    for (size_t i = 0; integers && i < count; i++) {
        int64_t sum = 0;
        memcpy(&sum, &out[i], sizeof sum);
        out[i] = (double)sum;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t size = frames->end[i] - frames->begin[i];
        out[i] /= (double)(size + (size == 0));
    }
}

static void rank(const RankedBits *bits, uint32_t *positions, size_t count) {
    for (size_t i = 0; i < count; i++)
        positions[i] = ones_before(bits, positions[i]);
}

static uint32_t extract_bit(const uint32_t *values, size_t count, unsigned bit, RankedBits *out) {
    uint32_t total = 0;
    for (size_t begin = 0; begin < count; begin += 32) {
        uint32_t bits = 0;
        for (uint32_t i = 0, size = (uint32_t)MIN(count - begin, 32); i < size; i++)
            bits |= (values[begin + i] >> bit & 1) << i;
        out[begin / 32].bits = bits;
        total += (uint32_t)__builtin_popcount(bits);
    }
    return total;
}

static void split_by_bit(const uint32_t *values, size_t count, RankedBits *bits, uint32_t before, uint32_t *zeros,
                         uint32_t *ones) {
    for (size_t begin = 0; begin < count; begin += 32, bits++) {
        bits->before = before;
        before += (uint32_t)__builtin_popcount(bits->bits);
        for (uint32_t left = bits->bits; left != 0; left &= left - 1)
            *ones++ = values[begin + (size_t)__builtin_ctz(left)];
        for (uint32_t left = ~bits->bits & UINT32_MAX >> (32 - MIN(count - begin, 32)); left != 0; left &= left - 1)
            *zeros++ = values[begin + (size_t)__builtin_ctz(left)];
    }
}

/* Moves a frame to the next level's ones if `right` is all ones, and to its zeros if it is 0. */
static ALWAYS_INLINE void descend(Frames *frames, size_t i, uint32_t ones_begin, uint32_t ones_end, uint32_t zeros,
                                  uint32_t right) {
    frames->begin[i] = ((zeros + ones_begin) & right) | ((frames->begin[i] - ones_begin) & ~right);
    frames->end[i] = ((zeros + ones_end) & right) | ((frames->end[i] - ones_end) & ~right);
}

/* The look-ups come first, so that the rest is plain vector arithmetic. */
static ALWAYS_INLINE void rank_frames(const RankedBits *level, const Frames *frames, Frames *ones) {
    for (size_t i = 0, count = frames->count; i < count; i++) {
        ones->begin[i] = ones_before(level, frames->begin[i]);
        ones->end[i] = ones_before(level, frames->end[i]);
    }
}

static void descend_to_nth(const RankedBits *level, uint32_t zeros, Frames *restrict frames, uint32_t *restrict nths,
                           uint32_t *restrict found) {
    Frames ones;
    rank_frames(level, frames, &ones);
    for (size_t i = 0, count = frames->count; i < count; i++) {
        uint32_t clear = frames->end[i] - frames->begin[i] - (ones.end[i] - ones.begin[i]);
        uint32_t right = -(uint32_t)(nths[i] >= clear);
        nths[i] -= clear & right;
        found[i] = 2 * found[i] - right;
        descend(frames, i, ones.begin[i], ones.end[i], zeros, right);
    }
}

static void descend_to_limit(const RankedBits *level, uint32_t zeros, unsigned bit, Frames *restrict frames,
                             const uint32_t *restrict limits, uint32_t *restrict below) {
    Frames ones;
    rank_frames(level, frames, &ones);
    for (size_t i = 0, count = frames->count; i < count; i++) {
        uint32_t right = -(limits[i] >> bit & 1);
        below[i] += (frames->end[i] - frames->begin[i] - (ones.end[i] - ones.begin[i])) & right;
        descend(frames, i, ones.begin[i], ones.end[i], zeros, right);
    }
}

const WindowKernels KERNELS(window_kernels) = {
    count_changes, spread, step,        close_frames, mark_empty,     running_sums,    differences,
    means,         rank,   extract_bit, split_by_bit, descend_to_nth, descend_to_limit};
