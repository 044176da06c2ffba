/* Plain loops, which compilers turn into vector instructions once `operation` is a constant. */
#include "sql/functions/numeric/arithmetic_kernels.h"
#include <math.h>

typedef union {
    uint64_t bits;
    double value;
} Word;
typedef uint64_t AnyWord __attribute__((may_alias));

static ALWAYS_INLINE uint64_t apply_to_integers(Operation operation, uint64_t a, uint64_t b) {
    switch (operation) {
    case OPERATION_ADD: return a + b;
    case OPERATION_SUBTRACT: return a - b;
    case OPERATION_MULTIPLY: return a * b;
    case OPERATION_MULTIPLY_NARROW: return (uint64_t)(uint32_t)a * (uint32_t)b;
    case OPERATION_GREATEST: return (uint64_t)MAX((int64_t)a, (int64_t)b);
    case OPERATION_LEAST: return (uint64_t)MIN((int64_t)a, (int64_t)b);
    case OPERATION_AND: return a & b;
    case OPERATION_OR: return a | b;
    case OPERATION_XOR: return a ^ b;
    case OPERATION_SHIFT_RIGHT: return (uint64_t)((int64_t)a >> b);
    default: return a >> b;
    }
}

static ALWAYS_INLINE uint64_t apply_to_floats(Operation operation, uint64_t left, uint64_t right) {
    double a = (Word){left}.value, b = (Word){right}.value;
    switch (operation) {
    case OPERATION_ADD: return (Word){.value = a + b}.bits;
    case OPERATION_SUBTRACT: return (Word){.value = a - b}.bits;
    case OPERATION_MULTIPLY: return (Word){.value = a * b}.bits;
    case OPERATION_GREATEST: return ((a > b) | (a != a)) ? left : right;
    case OPERATION_LEAST: return ((a < b) | (b != b)) ? left : right;
    default: return (Word){.value = a / b}.bits;
    }
}

/* Tells whether all results are finite: adding one to an exponent of all ones carries into the top bit. */
static ALWAYS_INLINE bool apply_stepping(Operation operation, bool floating, const Operands *in, size_t left_step,
                                         size_t right_step, AnyWord *restrict out) {
    const AnyWord *left = in->left, *right = in->right;
    uint64_t carries = 0, first_left = left[0], first_right = right[0];
    for (size_t i = 0, count = in->count; i < count; i++) {
        uint64_t a = left_step == 0 ? first_left : left[i], b = right_step == 0 ? first_right : right[i];
        uint64_t result = floating ? apply_to_floats(operation, a, b) : apply_to_integers(operation, a, b);
        carries |= (result & INT64_MAX) + (UINT64_C(1) << 52);
        out[i] = result;
    }
    return carries >> 63 == 0;
}

static ALWAYS_INLINE bool apply(Operation operation, bool floating, const Operands *in, void *out) {
    if (in->right_constant)
        return apply_stepping(operation, floating, in, 1, 0, out);
    if (in->left_constant)
        return apply_stepping(operation, floating, in, 0, 1, out);
    return apply_stepping(operation, floating, in, 1, 1, out);
}

static void integers(Operation operation, const Operands *in, void *out) {
    switch (operation) {
    case OPERATION_ADD: apply(OPERATION_ADD, false, in, out); break;
    case OPERATION_SUBTRACT: apply(OPERATION_SUBTRACT, false, in, out); break;
    case OPERATION_MULTIPLY: apply(OPERATION_MULTIPLY, false, in, out); break;
    case OPERATION_MULTIPLY_NARROW: apply(OPERATION_MULTIPLY_NARROW, false, in, out); break;
    case OPERATION_GREATEST: apply(OPERATION_GREATEST, false, in, out); break;
    case OPERATION_LEAST: apply(OPERATION_LEAST, false, in, out); break;
    case OPERATION_AND: apply(OPERATION_AND, false, in, out); break;
    case OPERATION_OR: apply(OPERATION_OR, false, in, out); break;
    case OPERATION_XOR: apply(OPERATION_XOR, false, in, out); break;
    case OPERATION_SHIFT_RIGHT: apply(OPERATION_SHIFT_RIGHT, false, in, out); break;
    default: apply(OPERATION_SHIFT_RIGHT_UNSIGNED, false, in, out);
    }
}

static bool floats(Operation operation, const Operands *in, double *out) {
    switch (operation) {
    case OPERATION_ADD: return apply(OPERATION_ADD, true, in, out);
    case OPERATION_SUBTRACT: return apply(OPERATION_SUBTRACT, true, in, out);
    case OPERATION_MULTIPLY: return apply(OPERATION_MULTIPLY, true, in, out);
    case OPERATION_GREATEST: return apply(OPERATION_GREATEST, true, in, out);
    case OPERATION_LEAST: return apply(OPERATION_LEAST, true, in, out);
    default: return apply(OPERATION_DIVIDE, true, in, out);
    }
}

/* Doubles near this one are one apart, so their low bits are an integer. That converts both ways, and rounds to the
 * nearest, with additions alone; only AVX-512 and NEON have instructions for it. */
static const Word pivot = {.value = 0x1.8p52};
static ALWAYS_INLINE double small_to_float(int64_t value) {
    return (Word){(uint64_t)value + pivot.bits}.value - pivot.value;
}
static ALWAYS_INLINE int64_t round_to_small(double value) {
    return (int64_t)((Word){.value = value + pivot.value}.bits - pivot.bits);
}

/* Moved (|d| - 1) / 2 towards zero, x / d rounds to the quotient, and is at least 1 / 2|d| from any tie. The
 * reciprocal and the product err by less than |x / d| / 2^52 together, which is half of that for a small x. */
static ALWAYS_INLINE double move_inwards(double value, double divisor) {
    return value - copysign((fabs(divisor) - 1) / 2, value);
}

static ALWAYS_INLINE void divide_small(Operation operation, const int64_t *values, size_t count, double divisor,
                                       int64_t *restrict out) {
    double reciprocal = 1 / divisor;
    for (size_t i = 0; i < count; i++) {
        double value = small_to_float(values[i]), near = move_inwards(value, divisor) * reciprocal;
        double quotient = near + pivot.value - pivot.value;
        out[i] = round_to_small(operation == OPERATION_DIVIDE ? near : value - quotient * divisor);
    }
}

/* Granlund and Montgomery: a reciprocal rounded up to 64 bits is exact for magnitudes of 63. */
static ALWAYS_INLINE void divide_large(Operation operation, const int64_t *values, size_t count, int64_t divisor,
                                       int64_t *restrict out) {
    uint64_t magnitude = divisor < 0 ? -(uint64_t)divisor : (uint64_t)divisor;
    unsigned shift = bit_width(magnitude - 1) - 1;
    uint64_t reciprocal = (uint64_t)(((UInt128)1 << (64 + shift)) / magnitude) + 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t sign = (uint64_t)(values[i] >> 63), value = ((uint64_t)values[i] ^ sign) - sign;
        uint64_t result = (uint64_t)((UInt128)value * reciprocal >> 64) >> shift;
        if (operation == OPERATION_DIVIDE)
            sign ^= (uint64_t)(divisor >> 63);
        else
            result = value - result * magnitude;
        out[i] = (int64_t)((result ^ sign) - sign);
    }
}

static void divide(Operation operation, const int64_t *values, size_t count, int64_t divisor, bool small,
                   int64_t *out) {
    if (small && operation == OPERATION_DIVIDE)
        divide_small(OPERATION_DIVIDE, values, count, (double)divisor, out);
    else if (small)
        divide_small(OPERATION_MODULO, values, count, (double)divisor, out);
    else if (operation == OPERATION_DIVIDE)
        divide_large(OPERATION_DIVIDE, values, count, divisor, out);
    else
        divide_large(OPERATION_MODULO, values, count, divisor, out);
}

static void divide_lists(Operation operation, const int64_t *values, const int64_t *divisors, size_t count,
                         int64_t *restrict out) {
    for (size_t i = 0; i < count; i++) {
        double value = small_to_float(values[i]), divisor = small_to_float(divisors[i]);
        double quotient = move_inwards(value, divisor) / divisor + pivot.value - pivot.value;
        out[i] = round_to_small(operation == OPERATION_DIVIDE ? quotient : value - quotient * divisor);
    }
}

static void to_floats(const int64_t *values, size_t count, bool small, double *restrict out) {
    if (small) {
        for (size_t i = 0; i < count; i++)
            out[i] = small_to_float(values[i]);
    } else {
        for (size_t i = 0; i < count; i++)
            out[i] = (double)values[i];
    }
}

static void widen(const int64_t *values, size_t count, int64_t signs, int64_t *restrict out) {
    for (size_t i = 0; i < count; i++) {
        out[2 * i] = values[i];
        out[2 * i + 1] = values[i] >> 63 & signs;
    }
}

static bool narrow(const int64_t *pairs, size_t count, int64_t *restrict out) {
    int64_t lost = 0;
    for (size_t i = 0; i < count; i++) {
        out[i] = pairs[2 * i];
        lost |= pairs[2 * i + 1] ^ pairs[2 * i] >> 63;
    }
    return lost == 0;
}

static void count_up(uint64_t start, uint64_t step, size_t count, int64_t *out) {
    for (size_t i = 0; i < count; i++, start += step)
        out[i] = (int64_t)start;
}

static ALWAYS_INLINE FloatLanes where(IntLanes condition, FloatLanes value) {
    return (FloatLanes)(condition & (IntLanes)value);
}

/* Compilers will not vectorise floor() and its kin, for fear of raising a flag. Adding 2^52 drops any fraction. */
static ALWAYS_INLINE FloatLanes round_lanes(Rounding rounding, FloatLanes value) {
    FloatLanes zero = {0}, magnitude = (FloatLanes)((IntLanes)value & INT64_MAX);
    FloatLanes shift = where(magnitude < 0x1p52, zero + 0x1p52), whole = magnitude + shift - shift;
    whole -= where(whole > magnitude, zero + 1);
    IntLanes away = {0};
    if (rounding == ROUND_NEAREST)
        away = magnitude - whole >= 0.5;
    if (rounding == ROUND_DOWN || rounding == ROUND_UP)
        away = (rounding == ROUND_UP ? value : -value) > whole;
    whole += where(away, zero + 1);
    return (FloatLanes)((IntLanes)whole | ((IntLanes)value & INT64_MIN)) + zero;
}

static void round_all(Rounding rounding, const double *values, size_t count, double *out) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        *(FloatLanes *)(out + i) = round_lanes(rounding, *(const FloatLanes *)(values + i));
    for (; i < count; i++)
        out[i] = round_lanes(rounding, (FloatLanes){values[i]})[0];
}

/* A double stands for the decimal that it prints as: 2.675 is a tie, though it is held as a little less. So the
 * turning point is compared as a double too. */
static ALWAYS_INLINE FloatLanes round_lanes_to(Unit unit, FloatLanes value) {
    FloatLanes zero = {0}, magnitude = (FloatLanes)((IntLanes)value & INT64_MAX);
    FloatLanes units = unit.is_fraction ? magnitude * unit.scale : magnitude / unit.scale;
    FloatLanes below = round_lanes(ROUND_INWARDS, units + (unit.nearest ? 0 : 0.5)) - (double)!unit.nearest;
    FloatLanes turn = below + (unit.nearest ? 0.5 : 1);
    below += where(magnitude >= (unit.is_fraction ? turn / unit.scale : turn * unit.scale), zero + 1);
    FloatLanes rounded = unit.is_fraction ? below / unit.scale : below * unit.scale;
    rounded = (FloatLanes)((IntLanes)rounded | ((IntLanes)value & INT64_MIN)) + zero;
    IntLanes has_fraction = units < 0x1p52;
    return (FloatLanes)((has_fraction & (IntLanes)rounded) | (~has_fraction & (IntLanes)value));
}

static void round_to_unit(Unit unit, const double *values, size_t count, double *out) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        *(FloatLanes *)(out + i) = round_lanes_to(unit, *(const FloatLanes *)(values + i));
    for (; i < count; i++)
        out[i] = round_lanes_to(unit, (FloatLanes){values[i]})[0];
}

static bool square_roots(const double *values, size_t count, double *restrict out) {
    int64_t negative = 0;
    for (size_t i = 0; i < count; i++) {
        out[i] = sqrt(values[i]);
        negative |= values[i] < 0;
    }
    return negative == 0;
}

const ArithmeticKernels KERNELS(arithmetic_kernels) = {integers, floats,   divide,    divide_lists,  to_floats,   widen,
                                                       narrow,   count_up, round_all, round_to_unit, square_roots};
