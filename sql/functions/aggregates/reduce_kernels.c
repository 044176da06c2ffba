#include "sql/functions/aggregates/reduce_kernels.h"
#include "storage/base/lanes.h"

static ALWAYS_INLINE int64_t add_lanes(IntLanes lanes) {
    int64_t sum = 0;
    for (int i = 0; i < LANES; i++)
        sum += lanes[i];
    return sum;
}

/* Large values are added as two halves, neither of which can overflow. */
static ALWAYS_INLINE void add_integers(bool small, int64_t flip, IntLanes values, IntLanes *low, IntLanes *high) {
    *low += values & (small ? -1 : (int64_t)UINT32_MAX);
    if (!small) /* An unsigned shift of the biased value: before AVX-512 there is no signed one. */
        *high += (IntLanes)((UintLanes)(values ^ flip) >> 32) - (int64_t)((uint64_t)flip >> 32);
}

static ALWAYS_INLINE void sum_slices(bool small, int64_t flip, const int64_t *values, const uint16_t *ends,
                                     size_t slices, Int128 *out) {
    for (size_t slice = 0, row = 0; slice < slices; row = ends[slice++]) {
        IntLanes low = {0}, high = {0}, low2 = {0};
        size_t end = ends[slice];
        for (; row + 2 * LANES <= end; row += 2 * LANES) {
            add_integers(small, flip, lanes_load(values + row), &low, &high);
            add_integers(small, flip, lanes_load(values + row + LANES), &low2, &high);
        }
        for (; row < end; row += LANES)
            add_integers(small, flip, lanes_load_some(values + row, end - row, 0), &low, &high);
        out[slice] = add_lanes(low + low2) + (small ? 0 : add_lanes(high) * ((Int128)1 << 32));
    }
}

static void sum_integers(Layout layout, bool small, const int64_t *values, const uint16_t *ends, size_t slices,
                         Int128 *out) {
    if (small)
        sum_slices(true, 0, values, ends, slices, out);
    else
        sum_slices(false, layout == LAYOUT_INT ? INT64_MIN : 0, values, ends, slices, out);
}

/* Sixteen running sums, whatever the width of a register. */
enum { SUMS = 16, REGISTERS = SUMS / LANES };

typedef struct {
    FloatLanes part[REGISTERS];
} Sums;

static ALWAYS_INLINE double total(Sums sums) {
    for (int half = REGISTERS / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            sums.part[i] += sums.part[i + half];
    FloatLanes lanes = sums.part[0];
#pragma GCC unroll 4
    for (int half = LANES / 2; half > 0; half /= 2) {
        FloatLanes upper = {0};
        for (int i = 0; i < LANES; i++)
            upper[i] = lanes[(i + half) % LANES];
        lanes += upper;
    }
    return lanes[0];
}

/* Register `i` of the sixteen values from `row` on, with `fill` past `end`. */
static ALWAYS_INLINE IntLanes load_part(const int64_t *values, size_t row, size_t end, int i, int64_t fill) {
    size_t first = row + (size_t)i * LANES;
    return first + LANES <= end ? lanes_load(values + first)
           : first < end        ? lanes_load_some(values + first, end - first, fill)
                                : lanes_of(fill);
}

static void sum_doubles(const double *values, const uint16_t *ends, size_t slices, double *out) {
    for (size_t slice = 0, row = 0; slice < slices; row = ends[slice++]) {
        Sums sums = {0};
        for (size_t end = ends[slice]; row < end; row += SUMS)
            for (int i = 0; i < REGISTERS; i++)
                sums.part[i] += (FloatLanes)load_part((const int64_t *)values, row, end, i, 0);
        out[slice] = total(sums);
    }
}

static ALWAYS_INLINE FloatLanes differences(Layout layout, IntLanes values, Datum pivot) {
    if (layout == LAYOUT_FLOAT)
        return (FloatLanes)values - pivot.f;
    const Datum magic = {.f = 0x1.8p52}; /* Adding a small integer to its bits adds it to its value. */
    return (FloatLanes)((UintLanes)values - pivot.u + magic.u) - magic.f;
}

static ALWAYS_INLINE void deviate(Layout layout, const int64_t *values, const uint16_t *ends, size_t slices,
                                  Deviations *out) {
    for (size_t slice = 0, row = 0; slice < slices; row = ends[slice++]) {
        Sums sums = {0}, squares = {0};
        Datum pivot;
        memcpy(&pivot, values + row, sizeof pivot.i);
        for (size_t end = ends[slice]; row < end; row += SUMS) {
            for (int i = 0; i < REGISTERS; i++) {
                FloatLanes difference = differences(layout, load_part(values, row, end, i, pivot.i), pivot);
                sums.part[i] += difference;
                squares.part[i] += difference * difference;
            }
        }
        out[slice] = (Deviations){total(sums), total(squares)};
    }
}

static void deviations(Layout layout, const void *values, const uint16_t *ends, size_t slices, Deviations *out) {
    if (layout == LAYOUT_FLOAT)
        deviate(LAYOUT_FLOAT, values, ends, slices, out);
    else
        deviate(LAYOUT_INT, values, ends, slices, out);
}

static void greatest(const int64_t *values, int64_t flip, const uint16_t *ends, size_t slices, int64_t *out) {
    for (size_t slice = 0, row = 0; slice < slices; row = ends[slice++]) {
        IntLanes best = lanes_of(INT64_MIN), best2 = best;
        size_t end = ends[slice];
        for (; row + 2 * LANES <= end; row += 2 * LANES) {
            best = lanes_max(best, lanes_load(values + row) ^ flip);
            best2 = lanes_max(best2, lanes_load(values + row + LANES) ^ flip);
        }
        for (; row < end; row += LANES)
            best = lanes_max(best, lanes_load_some(values + row, end - row, INT64_MIN ^ flip) ^ flip);
        out[slice] = lanes_greatest(lanes_max(best, best2)) ^ flip;
    }
}

static void rank_doubles(const double *values, size_t count, int64_t *out) {
    size_t row = 0;
    for (; row + LANES <= count; row += LANES)
        *(IntLanes *)(out + row) = lanes_rank(lanes_load(values + row));
    for (; row < count; row++)
        out[row] = double_rank(values[row]);
}

static void fold(Fold how, int64_t *restrict lanes, const int64_t *restrict values, size_t count) {
    if (how == FOLD_SUM) {
        for (size_t i = 0; i < count; i++)
            lanes[i] += values[i];
    } else if (how == FOLD_MIN) {
        for (size_t i = 0; i < count; i++)
            lanes[i] = MIN(lanes[i], values[i]);
    } else {
        for (size_t i = 0; i < count; i++)
            lanes[i] = MAX(lanes[i], values[i]);
    }
}

const ReduceKernels KERNELS(reduce_kernels) = {sum_integers, sum_doubles, greatest, rank_doubles, deviations, fold};
