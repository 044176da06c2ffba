#include "storage/base/code_kernels.h"
#include "storage/base/lanes.h"
#include "storage/base/mask.h"
#include <string.h>

enum { CODES = VECTOR_BYTES / 2 };
typedef uint16_t CodeLanes __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

static ALWAYS_INLINE CodeLanes load(const uint16_t *codes) { return *(const CodeLanes *)codes; }

/* A bit for each lane. */
static ALWAYS_INLINE uint64_t equal_lanes(CodeLanes a, CodeLanes b) {
#if VECTOR_BYTES == 64
    return _mm512_cmpeq_epi16_mask((__m512i)a, (__m512i)b);
#elif VECTOR_BYTES == 32
    __m256i same = (__m256i)(a == b);
    return (uint16_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(same), _mm256_extracti128_si256(same, 1)));
#else
    UintLanes bits = (UintLanes)((CodeLanes)(a == b) & (CodeLanes){1, 2, 4, 8, 16, 32, 64, 128});
    return (bits[0] | bits[1]) * UINT64_C(0x0001000100010001) >> 48;
#endif
}

static void narrow(const int64_t *values, size_t count, int64_t base, uint16_t *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = (uint16_t)((uint64_t)values[i] - (uint64_t)base);
}

static void add_digits(uint16_t *restrict numbers, uint16_t radix, const uint16_t *digits, size_t count) {
    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint16_t)(numbers[i] * radix + digits[i]);
}

static ALWAYS_INLINE uint64_t rows_with(const uint16_t *codes, size_t code) {
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += CODES)
        bits |= equal_lanes(load(codes + i), (CodeLanes){0} + (uint16_t)code) << i;
    return bits;
}

/* A pass for each member of the set, or for each that is not, beats a look at each row while they are few. */
static void in_set(const uint16_t *codes, size_t count, const uint64_t *set, size_t set_size, uint64_t *mask) {
    uint64_t sought[MASK_WORDS];
    size_t members = mask_count(set, set_size), row = 0;
    bool inverted = members > set_size / 2;
    memcpy(sought, set, mask_words(set_size) * sizeof *set);
    memset(mask, 0, mask_words(count) * sizeof *mask);
    if (inverted)
        mask_invert(sought, set_size);
    if (MIN(members, set_size - members) <= CODES) {
        row = count / 64 * 64;
        FOR_MASK (code, sought, set_size)
            for (size_t word = 0; word < row / 64; word++)
                mask[word] |= rows_with(codes + word * 64, code);
    }
    for (; row < count; row += 64) {
        uint64_t bits = 0;
        for (size_t i = MIN(count, row + 64); i-- > row;)
            bits = bits << 1 | mask_get(sought, codes[i]);
        mask[row / 64] = bits;
    }
    if (inverted)
        mask_invert(mask, count);
}

static void equal(const uint16_t *codes, const uint16_t *others, size_t count, uint64_t *mask) {
    memset(mask, 0, mask_words(count) * sizeof *mask);
    size_t row = 0;
    for (; row + CODES <= count; row += CODES)
        mask[row / 64] |= equal_lanes(load(codes + row), load(others + row)) << (row % 64);
    for (; row < count; row++)
        mask[row / 64] |= (uint64_t)(codes[row] == others[row]) << (row % 64);
}

static void tally(const uint16_t *codes, size_t count, size_t kinds, uint16_t *counts, uint16_t *examples) {
    size_t row = kinds <= CODES ? count / 64 * 64 : 0;
    memset(counts, 0, kinds * sizeof *counts);
    for (size_t code = 0; row > 0 && code < kinds; code++) {
        size_t total = 0, best_word = 0;
        for (size_t first = 0; first < row; first += 64) {
            uint64_t bits = rows_with(codes + first, code);
            total += (size_t)__builtin_popcountll(bits);
            best_word = bits != 0 ? first : best_word;
        }
        counts[code] = (uint16_t)total;
        examples[code] =
            (uint16_t)(best_word + (size_t)__builtin_ctzll(rows_with(codes + best_word, code) | UINT64_C(1) << 63));
    }
    for (; row < count; row++) {
        uint16_t code = codes[row];
        counts[code]++;
        examples[code] = (uint16_t)row;
    }
}

/* Not 0 if that loses something. */
static ALWAYS_INLINE int64_t scale_up(const double *restrict values, size_t count, double power,
                                      int64_t *restrict out) {
    const double magic = 0x1.8p52; /* Adding it rounds a small number, and leaves the result in the low bits. */
    int64_t inexact = 0;
    for (size_t i = 0; i < count; i++) {
        double shifted = values[i] * power + magic;
        memcpy(&out[i], &shifted, sizeof shifted);
        inexact |= ((shifted - magic) / power != values[i]) | (__builtin_fabs(values[i] * power) >= 0x1p51);
    }
    return inexact;
}

static bool whole_numbers(const double *restrict values, size_t count, double power, int64_t *restrict out,
                          int64_t *min, int64_t *max) {
    int64_t low = INT64_MAX, high = INT64_MIN;
    int64_t inexact = power == 1 ? scale_up(values, count, 1, out) : scale_up(values, count, power, out);
    for (size_t i = 0; i < count; i++) {
        low = MIN(low, out[i]);
        high = MAX(high, out[i]);
    }
    *min = low;
    *max = high;
    return inexact == 0;
}

const CodeKernels KERNELS(code_kernels) = {narrow, add_digits, in_set, equal, tally, whole_numbers};
