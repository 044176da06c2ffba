#include "storage/base/vector_kernels.h"
#include "storage/base/lanes.h"
#include "storage/base/mask.h"

static uint32_t count(const uint64_t *mask, size_t rows) {
    uint32_t total = 0;
    for (size_t word = 0; word < mask_words(rows); word++)
        total += (uint32_t)__builtin_popcountll(mask[word]);
    return total;
}

static uint32_t positions(const uint64_t *mask, size_t rows, uint16_t *out) {
    uint32_t found = 0;
    for (size_t word = 0; word < mask_words(rows); word++) {
        if (mask[word] == UINT64_MAX) {
            for (uint16_t bit = 0, *next = out + found; bit < 64; bit++)
                next[bit] = (uint16_t)(word * 64 + bit);
            found += 64;
            continue;
        }
        for (uint64_t bits = mask[word]; bits != 0; bits &= bits - 1)
            out[found++] = (uint16_t)(word * 64 + (size_t)__builtin_ctzll(bits));
    }
    return found;
}

/* Vector extensions have no way to say "compress", so this one loop names the instructions. */
static ALWAYS_INLINE uint64_t *compact_word(const uint64_t *values, uint64_t bits, uint64_t *out) {
#if VECTOR_BYTES == 64
    for (size_t i = 0; i < 64; i += LANES, bits >>= LANES) {
        _mm512_storeu_si512(out, _mm512_maskz_compress_epi64((__mmask8)bits, _mm512_loadu_si512(values + i)));
        out += __builtin_popcount((uint8_t)bits);
    }
#else
    for (size_t i = 0; i < 64; i++, bits >>= 1) {
        *out = values[i];
        out += bits & 1;
    }
#endif
    return out;
}

static void compact(const uint64_t *values, const uint64_t *mask, size_t rows, uint64_t *out) {
    size_t worth_a_full_pass = VECTOR_BYTES == 64 ? rows / 32 : rows / 3;
    size_t dense_words = count(mask, rows) > worth_a_full_pass ? rows / 64 : 0;
    for (size_t word = 0; word < dense_words; word++) {
        if (mask[word] == UINT64_MAX) { /* Gauges drift, so they pass or fail a test in long runs. */
            for (size_t i = 0; i < 64; i += LANES)
                *(IntLanes *)(out + i) = lanes_load(values + word * 64 + i);
            out += 64;
        } else if (mask[word] != 0) {
            out = compact_word(values + word * 64, mask[word], out);
        }
    }
    for (size_t word = dense_words; word < mask_words(rows); word++)
        for (uint64_t bits = mask[word]; bits != 0; bits &= bits - 1)
            *out++ = values[word * 64 + (size_t)__builtin_ctzll(bits)];
}

/* Fills eight rows from the values at `from`, which lie no later. */
static ALWAYS_INLINE void spread_octet(const uint64_t *from, uint8_t filled, uint64_t *rows) {
#if VECTOR_BYTES == 64
    _mm512_storeu_si512(rows, _mm512_maskz_expand_epi64(filled, _mm512_loadu_si512(from)));
#else
    uint64_t values[8];
    memcpy(values, from, sizeof values);
    if (filled == UINT8_MAX)
        memcpy(rows, values, sizeof values);
    for (size_t row = 0, next = 0; filled != UINT8_MAX && row < 8; next += filled >> row++ & 1)
        rows[row] = filled >> row & 1 ? values[next] : 0;
#endif
}

static void spread(uint64_t *values, const uint64_t *gaps, size_t rows, size_t present) {
    size_t row = round_up(rows, 8);
    for (present += row - rows; row > present; row -= 8) {
        uint8_t filled = ~((const uint8_t *)gaps)[row / 8 - 1];
        present -= (size_t)__builtin_popcount(filled);
        spread_octet(values + present, filled, values + row - 8);
    }
}

static bool compact_bits(const uint64_t *bits, const uint64_t *mask, size_t rows, uint64_t *out) {
    bool any = false;
    for (size_t word = 0, before = 0; word < mask_words(rows); before += (size_t)__builtin_popcountll(mask[word++])) {
        any |= (bits[word] & mask[word]) != 0;
#if VECTOR_BYTES == 64
        UInt128 packed = (UInt128)_pext_u64(bits[word], mask[word]) << before % 64;
        if (mask[word] != 0)
            out[before / 64] |= (uint64_t)packed;
        if (UNLIKELY(packed >> 64 != 0))
            out[before / 64 + 1] |= (uint64_t)(packed >> 64);
#else
        for (uint64_t left = bits[word] & mask[word]; left != 0; left &= left - 1)
            mask_set(out, before + (size_t)__builtin_popcountll(mask[word] & (left - 1) & ~left));
#endif
    }
    return any;
}

static void expand_runs(const uint64_t *values, const uint16_t *ends, size_t runs, uint64_t *out) {
    for (size_t run = 0, begin = 0; run < runs; begin = ends[run++])
        for (size_t row = begin; row < ends[run]; row += LANES)
            *(UintLanes *)(out + row) = (UintLanes){0} + values[run];
}

static void rank(const uint64_t *mask, const uint16_t *ends, size_t runs, uint16_t *out) {
    size_t word = 0, before_word = 0;
    for (size_t run = 0; run < runs; run++) {
        size_t last = ends[run] - 1U;
        for (; word < last / 64; word++)
            before_word += (size_t)__builtin_popcountll(mask[word]);
        out[run] = (uint16_t)(before_word + (size_t)__builtin_popcountll(mask[word] << (63 - last % 64)));
    }
}

static void bounds(const int64_t *values, size_t size, int64_t *min, int64_t *max) {
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t i = 0; i < size; i++) {
        low = MIN(low, values[i]);
        high = MAX(high, values[i]);
    }
    *min = low;
    *max = high;
}

static void select_rows(const uint64_t *mask, size_t rows, const uint64_t *yes, size_t yes_step, const uint64_t *no,
                        size_t no_step, uint64_t *out) {
    size_t row = 0;
    for (; row + LANES <= rows; row += LANES) {
        IntLanes if_set = yes_step != 0 ? lanes_load(yes + row) : lanes_of((int64_t)yes[0]);
        IntLanes if_clear = no_step != 0 ? lanes_load(no + row) : lanes_of((int64_t)no[0]);
        *(IntLanes *)(out + row) = lanes_blend(mask[row / 64] >> (row % 64), if_set, if_clear);
    }
    for (; row < rows; row++)
        out[row] = mask_get(mask, row) ? yes[row * yes_step] : no[row * no_step];
}

static int64_t shift(const int64_t *restrict values, size_t count, int64_t low, int64_t high, int64_t by,
                     int64_t *restrict out) {
    int64_t below = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t value = values[i], is_below = -(int64_t)(value < low), keep = is_below | -(int64_t)(value > high);
        int64_t candidate = (value & is_below) | (INT64_MIN & ~is_below);
        out[i] = (out[i] & keep) | ((value + by) & ~keep);
        below = MAX(below, candidate);
    }
    return below;
}

static void from_digits(const int64_t *digits, size_t count, double power, void *out) {
    const UintLanes rounder = (UintLanes)((FloatLanes){0} + ROUNDER);
    for (size_t i = 0; i < count; i += LANES) {
        FloatLanes whole = (FloatLanes)((UintLanes)lanes_load(digits + i) + rounder) - ROUNDER;
        if (power != 1)
            whole /= power;
        *(FloatLanes *)((int64_t *)out + i) = whole;
    }
}

const VectorKernels KERNELS(vector_kernels) = {count, positions, compact,     spread, compact_bits, expand_runs,
                                               rank,  bounds,    select_rows, shift,  from_digits};
