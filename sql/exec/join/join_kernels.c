#include "sql/exec/join/join_kernels.h"
#include "storage/base/lanes.h"
#include "storage/base/mask.h"
#include <string.h>

static void seal(IntegerSet *set) {
    uint32_t count = 0;
    for (RankedBits *block = set->bits, *last = block + set->size / 32; block <= last; block++) {
        block->before = count;
        count += (uint32_t)__builtin_popcount(block->bits);
    }
    set->count = count;
}

static void number(const IntegerSet *shared, const uint64_t *values, size_t count, uint32_t *restrict numbers) {
    const IntegerSet set = *shared;
    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)MIN(values[i] - set.min, set.size);
    for (size_t i = 0; set.count < set.size && i < count; i++) {
        uint32_t position = numbers[i], absent = (set.bits[position / 32].bits >> position % 32 & 1) - 1;
        numbers[i] = (ones_before(set.bits, position) & ~absent) | (set.count & absent);
    }
}

static void mark_matched(const Bucket *buckets, size_t count, uint64_t *mask) {
    memset(mask, 0, mask_words(count) * sizeof *mask);
    for (size_t i = 0; i < count; i += LANES) {
        IntLanes counts = (IntLanes)((UintLanes)lanes_load_some(buckets + i, count - i, 0) >> 32);
        mask[i / 64] |= lanes_less(lanes_of(0), counts) << i % 64;
    }
}

static void only_rows(const Bucket *buckets, size_t count, uint32_t otherwise, uint32_t *restrict rows) {
    for (size_t i = 0; i < count; i++) {
        uint32_t matched = -(uint32_t)(buckets[i].count > 0);
        rows[i] = (buckets[i].first & matched) | (otherwise & ~matched);
    }
}

const JoinKernels KERNELS(join_kernels) = {seal, number, mark_matched, only_rows};
