/* Bits are packed in row order, lowest first. So eight values of any width start on a byte, and a vector unpacks them
 * with one load, one permutation and one shift; and the format owes nothing to the width of a register. */
#include "storage/codec/codec_kernels.h"
#include "storage/base/lanes.h"
#include "storage/base/mask.h"
#include "storage/base/types.h"
#include <math.h>

enum { OCTET = 8 };

#if VECTOR_BYTES > 16
/* Vector extensions have no portable permutation by variable indexes, so these name the instructions. */
#if VECTOR_BYTES == 64
static const UintLanes LANE_NUMBERS = {0, 1, 2, 3, 4, 5, 6, 7};
static ALWAYS_INLINE UintLanes load_32_bytes(const uint8_t *bytes) {
    return (UintLanes)_mm512_zextsi256_si512(_mm256_loadu_si256((const void *)bytes));
}
static ALWAYS_INLINE UintLanes pick_halves(UintLanes from, UintLanes indexes) {
    return (UintLanes)_mm512_permutexvar_epi32((__m512i)indexes, (__m512i)from);
}
static ALWAYS_INLINE UintLanes lane_offsets(unsigned width) {
    return (UintLanes)_mm512_mul_epu32((__m512i)LANE_NUMBERS, _mm512_set1_epi32((int)width));
}
#else
static const UintLanes LANE_NUMBERS = {0, 1, 2, 3};
static ALWAYS_INLINE UintLanes load_32_bytes(const uint8_t *bytes) { return *(const UintLanes *)bytes; }
static ALWAYS_INLINE UintLanes pick_halves(UintLanes from, UintLanes indexes) {
    return (UintLanes)_mm256_permutevar8x32_epi32((__m256i)from, (__m256i)indexes);
}
static ALWAYS_INLINE UintLanes lane_offsets(unsigned width) {
    return (UintLanes)_mm256_mul_epu32((__m256i)LANE_NUMBERS, _mm256_set1_epi32((int)width));
}
#endif

/* The indexes with which `pick_halves` gives each lane the 64 bits that start at its `half`. */
static ALWAYS_INLINE UintLanes two_halves(UintLanes half) { return half | (half + 1) << 32; }

static ALWAYS_INLINE void unpack_frame(const uint8_t *bits, unsigned width, uint64_t base, size_t count, int64_t *out) {
    uint64_t mask = low_bits(width);
    for (size_t lane = 0; lane < OCTET; lane += LANES) {
        const uint8_t *from = bits + lane * width / 8;
        UintLanes offsets = lane_offsets(width) + lane * width % 8;
        UintLanes shifts = offsets & 31, low = two_halves(offsets >> 5);
        if (LIKELY(width <= 32)) {
            for (size_t i = 0; i < count; i += OCTET, from += width)
                *(UintLanes *)(out + i + lane) = (pick_halves(load_32_bytes(from), low) >> shifts & mask) + base;
            continue;
        }
        UintLanes high = two_halves((offsets >> 5) + 2);
        for (size_t i = 0; i < count; i += OCTET, from += width) {
            UintLanes loaded = *(const UintLanes *)from;
            UintLanes joined = pick_halves(loaded, low) >> shifts | pick_halves(loaded, high) << 1 << (63 - shifts);
            *(UintLanes *)(out + i + lane) = (joined & mask) + base;
        }
    }
}
#else
static ALWAYS_INLINE void unpack_frame(const uint8_t *bits, unsigned width, uint64_t base, size_t count, int64_t *out) {
    uint64_t mask = low_bits(width);
    for (size_t i = 0, offset = 0; i < count; i++, offset += width) {
        uint64_t value = load_word(bits + offset / 8) >> offset % 8;
        if (width > 56)
            value |= (uint64_t)bits[offset / 8 + 8] << 1 << (63 - offset % 8);
        out[i] = (int64_t)((value & mask) + base);
    }
}
#endif

/* A last, partial octet would make a vector load reach past the slack, so its bytes are copied first. */
static void unpack_partial_frame(const uint8_t *bits, unsigned width, uint64_t base, size_t count, int64_t *out) {
    uint8_t padded[2 * OCTET * 8] = {0};
    size_t whole = count / OCTET * OCTET;
    unpack_frame(bits, width, base, whole, out);
    if (whole < count) {
        memcpy(padded, bits + whole * width / 8, divide_up((count - whole) * width, 8));
        unpack_frame(padded, width, base, OCTET, out + whole);
    }
}

/* Takes all the frames' bits. NULL if they are not there, or a width is too great. */
static ALWAYS_INLINE const uint8_t *take_bits(Cursor *in, const uint8_t *widths, size_t count) {
    size_t whole = count / FRAME_ROWS, rest = count % FRAME_ROWS;
    uint16_t size = 0;
    uint8_t widest = 0;
    for (size_t frame = 0; frame < whole; frame++) {
        size += widths[frame];
        widest = MAX(widest, widths[frame]);
    }
    unsigned last_width = rest > 0 ? widths[whole] : 0;
    const uint8_t *bits = cursor_take(in, (size_t)size * FRAME_ROWS / 8 + divide_up(rest * last_width, 8));
    return MAX(widest, last_width) <= 64 ? bits : NULL;
}

static ALWAYS_INLINE const char *ahead_of(const uint8_t *bits, ptrdiff_t distance) {
    return (const char *)((uintptr_t)bits + (uintptr_t)distance); /* NOLINT(performance-no-int-to-ptr) */
}

static bool unpack(Cursor *in, const uint8_t *widths, const int64_t *bases, size_t count, int64_t *out) {
    size_t whole = count / FRAME_ROWS, rest = count % FRAME_ROWS;
    const uint8_t *bits = take_bits(in, widths, count);
    if (bits == NULL)
        return cursor_fail(in);
    ptrdiff_t ahead = in->ahead;
    for (size_t frame = 0; frame < whole; frame++, out += FRAME_ROWS) {
        unsigned width = widths[frame];
        __builtin_prefetch(ahead_of(bits, ahead));
        __builtin_prefetch(ahead_of(bits, ahead) + CACHE_LINE);
        unpack_frame(bits, width, (uint64_t)bases[frame], FRAME_ROWS, out);
        bits += (size_t)width * FRAME_ROWS / 8;
    }
    if (rest > 0)
        unpack_partial_frame(bits, widths[whole], (uint64_t)bases[whole], rest, out);
    return true;
}

static void running_sum(int64_t *values, size_t count, int64_t start) {
    UintLanes zero = {0}, total = zero + (uint64_t)start;
    for (size_t i = 0; i < count; i += LANES) {
        UintLanes sums = *(UintLanes *)(values + i);
#if VECTOR_BYTES == 64
        sums += __builtin_shufflevector(zero, sums, 7, 8, 9, 10, 11, 12, 13, 14);
        sums += __builtin_shufflevector(zero, sums, 6, 7, 8, 9, 10, 11, 12, 13);
        sums += __builtin_shufflevector(zero, sums, 4, 5, 6, 7, 8, 9, 10, 11);
#elif VECTOR_BYTES == 32
        sums += __builtin_shufflevector(zero, sums, 0, 4, 2, 6);
        sums += __builtin_shufflevector(zero, sums, 0, 1, 5, 5);
#else
        sums += __builtin_shufflevector(zero, sums, 0, 2);
#endif
        *(UintLanes *)(values + i) = sums + total;
        total += sums[LANES - 1];
    }
}

#if VECTOR_BYTES == 64
/* A frame of steps so small that their sums fit 16 bits is a single register. Each stage is a loop of its own: in one,
 * the chain of dependent instructions was too long for frames to overlap, and took twice the time. */
typedef uint16_t SmallSteps __attribute__((vector_size(VECTOR_BYTES)));
enum { SMALL_WIDTH = 10, SMALL_STEP = 1 << SMALL_WIDTH };

static ALWAYS_INLINE bool has_small_steps(const uint8_t *widths, const int64_t *bases, size_t frames) {
    __mmask32 all = _bzhi_u32(UINT32_MAX, (unsigned)frames), large = 0;
    for (size_t frame = 0; frame < frames; frame += LANES, all >>= LANES) {
        __m512i width = _mm512_cvtepu8_epi64(_mm_maskz_loadu_epi8((__mmask8)all, widths + frame));
        UintLanes low = (UintLanes)_mm512_maskz_loadu_epi64((__mmask8)all, bases + frame) + SMALL_STEP;
        UintLanes high = low + (UintLanes)_mm512_sllv_epi64(_mm512_set1_epi64(1), width) - 1;
        large |= _mm512_cmpge_epu64_mask((__m512i)(low | high), _mm512_set1_epi64(2 * SMALL_STEP)) |
                 _mm512_cmpgt_epu64_mask(width, _mm512_set1_epi64(SMALL_WIDTH));
    }
    return large == 0;
}

static ALWAYS_INLINE SmallSteps unpack_small_steps(const uint8_t *bits, unsigned width, int64_t base) {
    const SmallSteps rows = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                             16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    uint16_t mask = (uint16_t)_bzhi_u32(UINT16_MAX, width); /* Of a step's bits, and of the frame's 32-bit words. */
    SmallSteps offsets = rows * (uint16_t)width, words = offsets >> 4, shifts = offsets & 15;
    __m512i packed = _mm512_maskz_loadu_epi32(mask, bits);
    __m512i low = _mm512_srlv_epi16(_mm512_permutexvar_epi16((__m512i)words, packed), (__m512i)shifts);
    __m512i high = _mm512_sllv_epi16(_mm512_permutexvar_epi16((__m512i)(words + 1), packed), (__m512i)(16 - shifts));
    return ((SmallSteps)(low | high) & mask) + (uint16_t)base;
}

/* First within each lane of 64 bits. Then each lane gets the total of those before it. */
static ALWAYS_INLINE SmallSteps add_up_small_steps(SmallSteps sums) {
    __m512i zero = _mm512_setzero_si512();
    sums += (SmallSteps)((UintLanes)sums << 16);
    sums += (SmallSteps)((UintLanes)sums << 32);
    __m512i totals =
        _mm512_shuffle_epi8((__m512i)sums, _mm512_set4_epi32(0x0f0e0f0e, 0x0f0e0f0e, 0x07060706, 0x07060706));
    SmallSteps through = (SmallSteps)totals;
    through += (SmallSteps)_mm512_alignr_epi64((__m512i)through, zero, 7);
    through += (SmallSteps)_mm512_alignr_epi64((__m512i)through, zero, 6);
    through += (SmallSteps)_mm512_alignr_epi64((__m512i)through, zero, 4);
    return sums - (SmallSteps)totals + through;
}

static bool unpack_sums(Cursor *in, const uint8_t *widths, const int64_t *bases, size_t count, int64_t start,
                        int64_t *out) {
    size_t whole = count / FRAME_ROWS, rest = count % FRAME_ROWS;
    Cursor after = *in;
    const uint8_t *bits = has_small_steps(widths, bases, whole) ? take_bits(&after, widths, count) : NULL;
    if (bits == NULL || cursor_number(&after) != 0 || after.failed)
        return false;
    *in = after;
    union {
        SmallSteps lanes;
        int16_t rows[FRAME_ROWS];
    } frames[BATCH_ROWS / FRAME_ROWS];
    for (size_t frame = 0; frame < whole; bits += (size_t)widths[frame++] * FRAME_ROWS / 8) {
        __builtin_prefetch(ahead_of(bits, after.ahead));
        frames[frame].lanes = unpack_small_steps(bits, widths[frame], bases[frame]);
    }
    for (size_t frame = 0; frame < whole; frame++)
        frames[frame].lanes = add_up_small_steps(frames[frame].lanes);
    uint64_t total = (uint64_t)start;
    for (size_t frame = 0; frame < whole; total += (uint64_t)frames[frame++].rows[FRAME_ROWS - 1])
        for (size_t row = 0; row < FRAME_ROWS; row += LANES, out += LANES)
            *(UintLanes *)out = (UintLanes)_mm512_cvtepi16_epi64(*(const __m128i *)&frames[frame].rows[row]) + total;
    if (rest > 0) {
        unpack_partial_frame(bits, widths[whole], (uint64_t)bases[whole], rest, out);
        running_sum(out, rest, (int64_t)total);
    }
    return true;
}
#else
static bool unpack_sums(Cursor *in, const uint8_t *widths, const int64_t *bases, size_t count, int64_t start,
                        int64_t *out) {
    return false;
}
#endif

typedef struct {
    uint8_t *out;
    uint64_t pending;
    unsigned filled; /* Below 8 between calls. */
} BitWriter;

static ALWAYS_INLINE void put_bits(BitWriter *writer, uint64_t bits, unsigned width) {
    writer->pending |= bits << writer->filled;
    writer->filled += width;
    memcpy(writer->out, &writer->pending, sizeof writer->pending);
    writer->out += writer->filled / 8;
    writer->pending >>= writer->filled & ~7U;
    writer->filled %= 8;
}

static uint8_t *pack(const int64_t *values, size_t count, int64_t base, unsigned width, uint8_t *out) {
    BitWriter writer = {out};
    const uint64_t *from = (const uint64_t *)values, low = (uint64_t)base;
    size_t i = 0;
    if (width == 0)
        return out;
#if VECTOR_BYTES == 64
    for (; width <= 8 && i + OCTET <= count; i += OCTET, writer.out += width) {
        uint64_t bytes =
            (uint64_t)_mm_cvtsi128_si64(_mm512_cvtepi64_epi8((__m512i)(*(const UintLanes *)(from + i) - low)));
        bytes = _pext_u64(bytes, low_bits(width) * 0x0101010101010101);
        memcpy(writer.out, &bytes, sizeof bytes);
    }
#endif
    for (; width <= 28 && i + 2 <= count; i += 2)
        put_bits(&writer, (from[i] - low) | (from[i + 1] - low) << width, 2 * width);
    for (; width <= 56 && i < count; i++)
        put_bits(&writer, from[i] - low, width);
    for (; i < count; i++) {
        put_bits(&writer, (uint32_t)(from[i] - low), 32);
        put_bits(&writer, (from[i] - low) >> 32, width - 32);
    }
    return writer.out + (writer.filled > 0);
}

static ALWAYS_INLINE void bound(const int64_t *values, size_t count, int64_t *min, int64_t *max) {
    int64_t low = INT64_MAX, high = INT64_MIN;
#pragma GCC unroll 4 /* Unrolled any further, gcc no longer sees a reduction. */
    for (size_t i = 0; i < count; i++) {
        low = MIN(low, values[i]);
        high = MAX(high, values[i]);
    }
    *min = low;
    *max = high;
}

static void frame_bounds(const int64_t *values, size_t count, int64_t *mins, int64_t *maxes) {
    size_t frame = 0;
    for (; frame < count / FRAME_ROWS; frame++)
        bound(values + frame * FRAME_ROWS, FRAME_ROWS, &mins[frame], &maxes[frame]);
    if (count % FRAME_ROWS != 0)
        bound(values + frame * FRAME_ROWS, count % FRAME_ROWS, &mins[frame], &maxes[frame]);
}

/* One short when `a` is the smaller, which is near enough. */
static ALWAYS_INLINE int64_t distance(int64_t a, int64_t b) { return minus(a, b) ^ minus(a, b) >> 63; }

static void find_spikes(const int64_t *restrict values, size_t count, uint8_t *restrict flags) {
    for (size_t i = 1; i + 1 < count; i++)
        flags[i] = distance(values[i], values[i - 1]) >> 5 > distance(values[i + 1], values[i - 1]);
    flags[0] = flags[count - 1] = 0;
}

static bool steps(const int64_t *restrict values, size_t count, int64_t *restrict out) {
    int64_t first = count > 0 ? minus(values[1], values[0]) : 0, different = 0;
    for (size_t i = 0; i < count; i++) {
        out[i] = minus(values[i + 1], values[i]);
        different |= out[i] ^ first;
    }
    return different == 0;
}

static void differences(int64_t *values, size_t count, int64_t start) {
    size_t end = count;
    for (; end > LANES; end -= LANES)
        *(UintLanes *)(values + end - LANES) -= *(UintLanes *)(values + end - LANES - 1);
    for (; end > 0; end--)
        values[end - 1] = minus(values[end - 1], end > 1 ? values[end - 2] : start);
}

static void scale(int64_t *values, size_t count, int64_t factor, int64_t offset) {
    for (size_t i = 0; i < count; i++)
        values[i] = (int64_t)((uint64_t)values[i] * (uint64_t)factor + (uint64_t)offset);
}

static void stride(int64_t *out, size_t count, int64_t step, int64_t start) {
    uint64_t value = (uint64_t)start;
    for (size_t i = 0; i < count; i++, value += (uint64_t)step)
        out[i] = (int64_t)value;
}

static void narrow(const int64_t *values, size_t count, uint16_t most, uint16_t *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = MIN((uint16_t)values[i], most);
}

static void code_offsets(const uint32_t *codes, size_t count, uint32_t *low, uint32_t *high, uint16_t *out) {
    uint32_t min = UINT32_MAX, max = 0;
    for (size_t i = 0; i < count; i++) {
        min = MIN(min, codes[i]);
        max = MAX(max, codes[i]);
    }
    for (size_t i = 0; i < count; i++)
        out[i] = (uint16_t)(codes[i] - min);
    *low = min;
    *high = max;
}

static ALWAYS_INLINE int64_t bits_of(double value) { return (int64_t)load_word(&value); }
static ALWAYS_INLINE double double_of(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void to_decimal(const double *restrict values, size_t count, double power, int64_t *restrict out,
                       uint8_t *restrict flags) {
    for (size_t i = 0; i < count; i++) {
        double rounded = values[i] * power + ROUNDER;
        out[i] = minus(bits_of(rounded), bits_of(ROUNDER));
        bool in_range = bits_of(rounded) >> 52 == bits_of(ROUNDER) >> 52;
        flags[i] = (bits_of((rounded - ROUNDER) / power) != bits_of(values[i])) | !in_range;
    }
}

static IntegerSummary summarise_integers(const int64_t *values, size_t count, int64_t flip) {
    int64_t min = INT64_MAX, max = INT64_MIN, high = 0, low = 0, falls = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = values[i] ^ flip;
        min = MIN(min, value);
        max = MAX(max, value);
        high += value >> 32;
        low += value & UINT32_MAX;
    }
    for (size_t i = 1; i < count; i++)
        falls += (values[i] ^ flip) < (values[i - 1] ^ flip);
    return (IntegerSummary){min, max, high * ((Int128)1 << 32) + low, falls == 0};
}

/* Floating-point sums are kept in eight parts on every instruction set, so that they round alike. */
static ALWAYS_INLINE double add_parts(const double parts[OCTET]) {
    return ((parts[0] + parts[1]) + (parts[2] + parts[3])) + ((parts[4] + parts[5]) + (parts[6] + parts[7]));
}

/* Turns a double's bits into an integer that sorts as it does, and back. */
static ALWAYS_INLINE int64_t sortable(int64_t bits) { return bits ^ (int64_t)((uint64_t)(bits >> 63) >> 1); }

static DoubleSummary summarise_doubles(const double *values, size_t count) {
    IntLanes least = lanes_of(INT64_MIN), greatest = least, rises = lanes_of(-1); /* `least` is inverted. */
    for (size_t i = 0; i < count; i += LANES) {
        IntLanes bits = lanes_load_some(values + i, count - i, bits_of(values[count - 1]));
        IntLanes next = lanes_load_some(values + i + 1, count - i - 1, bits_of(values[count - 1]));
        IntLanes is_nan = (bits & INT64_MAX) > bits_of(INFINITY);
        IntLanes rank = lanes_select(is_nan, lanes_of(INT64_MAX), bits ^ ((bits < 0) & INT64_MAX));
        least = lanes_max(least, ~rank);
        greatest = lanes_max(greatest, rank);
        rises &= (FloatLanes)next >= (FloatLanes)bits;
    }
    double sums[OCTET] = {0};
    size_t i = 0;
    for (; i + OCTET <= count; i += OCTET) {
#pragma GCC unroll 1 /* Left as a loop, it becomes one vector. */
        for (size_t part = 0; part < OCTET; part++)
            sums[part] += values[i + part];
    }
    for (; i < count; i++)
        sums[0] += values[i];
    return (DoubleSummary){double_of((uint64_t)sortable(~lanes_greatest(least))),
                           double_of((uint64_t)sortable(lanes_greatest(greatest))), add_parts(sums),
                           count == 1 || lanes_greatest(rises) != 0};
}

static ALWAYS_INLINE double deviation(const void *values, size_t i, Datum pivot, bool integers) {
    return integers ? (double)minus(((const int64_t *)values)[i], pivot.i) : ((const double *)values)[i] - pivot.f;
}

static ALWAYS_INLINE double spread(const void *values, size_t count, Datum pivot, bool integers) {
    double sums[OCTET] = {0}, squares[OCTET] = {0};
    size_t i = 0;
    for (; i + OCTET <= count; i += OCTET) {
#pragma GCC unroll 1 /* Left as a loop, it becomes one vector. */
        for (size_t part = 0; part < OCTET; part++) {
            double away = deviation(values, i + part, pivot, integers);
            sums[part] += away;
            squares[part] += away * away;
        }
    }
    double sum = add_parts(sums), square = add_parts(squares);
    for (; i < count; i++) {
        double away = deviation(values, i, pivot, integers);
        sum += away;
        square += away * away;
    }
    return square - sum * sum / (double)count;
}

static double integer_spread(const int64_t *values, size_t count, int64_t pivot) {
    return spread(values, count, (Datum){.i = pivot}, true);
}

static double double_spread(const double *values, size_t count, double pivot) {
    return spread(values, count, (Datum){.f = pivot}, false);
}

const CodecKernels KERNELS(codec_kernels) = {unpack,
                                             unpack_sums,
                                             pack,
                                             frame_bounds,
                                             find_spikes,
                                             steps,
                                             running_sum,
                                             differences,
                                             scale,
                                             stride,
                                             narrow,
                                             code_offsets,
                                             to_decimal,
                                             summarise_integers,
                                             summarise_doubles,
                                             integer_spread,
                                             double_spread};
