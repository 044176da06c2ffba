#include "sql/exec/hash/bloom_kernels.h"
#include "storage/base/lanes.h"
#include "storage/base/mask.h"

static ALWAYS_INLINE uint64_t scramble(uint64_t value) { return value * UINT64_C(0x9e3779b97f4a7c15); }

static void add(BloomFilter filter, const uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = scramble(values[i]);
        filter.words[hash >> filter.shift] |= UINT64_C(1) << (hash >> 20 & 63) | UINT64_C(1) << (hash >> 26 & 63);
    }
}

/* In three passes, so that only the loads from the filter go one by one. */
static uint32_t pick(BloomFilter filter, const uint64_t *values, size_t count, uint16_t *picks) {
    uint64_t hashes[BATCH_ROWS], words[BATCH_ROWS + LANES];
    uint32_t places[BATCH_ROWS], picked = 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = scramble(values[i]);
        places[i] = (uint32_t)(hashes[i] >> filter.shift);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        words[i] = filter.words[places[i]];
    for (size_t i = 0; i < count; i++)
        words[i] = words[i] >> (hashes[i] >> 20 & 63) & words[i] >> (hashes[i] >> 26 & 63) & 1;
    *(IntLanes *)(words + count) = lanes_of(0);
    for (size_t first = 0; first < count; first += 64) {
        uint64_t passed = 0;
        for (size_t i = 0; i < 64 && first + i < count; i += LANES)
            passed |= lanes_equal(lanes_load(words + first + i), lanes_of(1)) << i;
        for (; passed != 0; passed &= passed - 1)
            picks[picked++] = (uint16_t)(first + (size_t)__builtin_ctzll(passed));
    }
    return picked;
}

const BloomKernels KERNELS(bloom_kernels) = {add, pick};
