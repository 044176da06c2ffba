/* A value is taken as (1 + f) 2^e, with 1 + f within a factor of sqrt(2) of 1. For s = f / (2 + f), which is below
 * 0.172, ln(1 + f) = 2 atanh(s) = 2s + 2s^3/3 + 2s^5/5 + ... */
#include "sql/functions/numeric/logarithm_kernels.h"
#include "storage/base/lanes.h"
#include <float.h>
#include <math.h>

/* The bits of 1, of sqrt(1/2) and of `WHOLE`. Doubles near that are one apart, so their low bits are an integer. */
static const uint64_t ONE_BITS = 0x3ff0000000000000, ROOT_BITS = 0x3fe6a09e667f3bcd, WHOLE_BITS = 0x4338000000000000;
static const double WHOLE = 0x1.8p52;
/* ln 2, in a part that any exponent multiplies exactly, and the rest. */
static const double LN2_HIGH = 0x1.62e42fefa38p-1, LN2_LOW = 0x1.ef35793c7673p-45;

/* The sum of the series after its first term, over s. */
static ALWAYS_INLINE FloatLanes later_terms(FloatLanes s, int terms) {
    FloatLanes sum = {0};
#pragma GCC unroll 10
    for (int term = terms; term > 0; term--)
        sum = (sum + 2.0 / (2 * term + 1)) * (s * s);
    return sum;
}

/* A `scale` of 0 asks for the nearest double. */
static ALWAYS_INLINE FloatLanes logarithm(FloatLanes value, double scale, IntLanes *sure) {
    UintLanes biased = ((UintLanes)value + (ONE_BITS - ROOT_BITS)) >> 52;
    FloatLanes e = (FloatLanes)(biased + WHOLE_BITS) - (WHOLE + 1023);
    FloatLanes f = (FloatLanes)((UintLanes)value + ONE_BITS - (biased << 52)) - 1, s = f / (2 + f);
    *sure = (value >= DBL_MIN) & (value <= DBL_MAX);
    if (scale != 0) { /* It errs by less than 1e-8. */
        FloatLanes result = (e * M_LN2 + s * (2 + later_terms(s, 4))) * scale;
        FloatLanes off = 2 * result - (2 * result + WHOLE - WHOLE);
        *sure &= off * off > 1e-12;
        return result;
    }
    /* As 2s = f - f^2/2 + s f^2/2, all that is rounded is below 0.09, and `low` errs by less than 5e-17. */
    FloatLanes half_square = 0.5 * f * f, high = e * LN2_HIGH + f, lost = e * LN2_HIGH - high + f;
    FloatLanes low = s * (half_square + later_terms(s, 10)) + (e * LN2_LOW + lost) - half_square;
    FloatLanes least = high + (low - 7e-17);
    *sure &= least == high + (low + 7e-17);
    return least;
}

static ALWAYS_INLINE void map(const double *values, size_t count, double scale, double *out, uint64_t *doubts) {
    IntLanes sure;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        *(FloatLanes *)(out + i) = logarithm(*(const FloatLanes *)(values + i), scale, &sure);
        doubts[i / 64] |= lanes_equal(sure, lanes_of(0)) << i % 64;
    }
    for (; i < count; i++)
        doubts[i / 64] |= UINT64_C(1) << i % 64;
}

static void natural(const double *values, size_t count, double *out, uint64_t *doubts) {
    map(values, count, 0, out, doubts);
}

static void rough(const double *values, size_t count, double scale, double *out, uint64_t *doubts) {
    map(values, count, scale, out, doubts);
}

const LogarithmKernels KERNELS(logarithm_kernels) = {natural, rough};
