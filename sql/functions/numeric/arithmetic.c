/* + - * / % on numbers. The operands' bounds give the result's; where its type holds those, nothing can overflow and
 * a kernel does the work. Otherwise each value is worked out in 128 bits and checked. */
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/tables.h"
#include "sql/session/optimizations.h"
#include <math.h>

static Operation operation_of(const Call *call) {
    switch (call->function->name[0]) {
    case '+': return OPERATION_ADD;
    case '-': return OPERATION_SUBTRACT;
    case '*': return OPERATION_MULTIPLY;
    case '/':
    case 'd': return OPERATION_DIVIDE; /* div */
    default: return OPERATION_MODULO;
    }
}

static bool is_division(Operation operation) { return operation == OPERATION_DIVIDE || operation == OPERATION_MODULO; }
static bool fits_64_bits(Int128 value) { return value == (int64_t)value; }

/* False on overflow. A divisor is not zero. */
static ALWAYS_INLINE bool apply_exactly(Operation operation, Int128 a, Int128 b, Int128 *out) {
    bool narrow = fits_64_bits(a) && fits_64_bits(b);
    if (operation == OPERATION_ADD)
        return !__builtin_add_overflow(a, b, out);
    if (operation == OPERATION_SUBTRACT)
        return !__builtin_sub_overflow(a, b, out);
    if (operation == OPERATION_MULTIPLY)
        return !__builtin_mul_overflow(a, b, out);
    if (b == -1)
        return !__builtin_sub_overflow(0, operation == OPERATION_DIVIDE ? a : 0, out);
    if (operation == OPERATION_DIVIDE)
        *out = narrow ? (int64_t)a / (int64_t)b : a / b;
    else
        *out = narrow ? (int64_t)a % (int64_t)b : a % b;
    return true;
}

static bool checked_arithmetic(Call *call, Operation operation, Vector *out, Error *err) {
    char *values = result_values(call, out, err);
    if (values == NULL)
        return false;
    const Vector left = call->args[0], right = call->args[1];
    IntegerRange range = type_range(out->type);
    for (size_t i = 0; i < call->count; i++) {
        Int128 a = argument_integer(&left, i), b = argument_integer(&right, i), result = 0;
        if (is_division(operation) && b == 0)
            mask_set(call->nulls, i);
        else if ((!apply_exactly(operation, a, b, &result) || result < range.min || result > range.max) &&
                 !mask_get(call->nulls, i))
            return error_out_of_range(out->type, err);
        if (out->type == TYPE_NUMERIC)
            ((Int128 *)values)[i] = result;
        else
            ((uint64_t *)values)[i] = (uint64_t)result;
    }
    return true;
}

static Int128 magnitude_of(IntegerRange range) { return MAX(-range.min, range.max); }

static IntegerRange result_range(Operation operation, IntegerRange a, IntegerRange b) {
    switch (operation) {
    case OPERATION_ADD: return (IntegerRange){a.min + b.min, a.max + b.max};
    case OPERATION_SUBTRACT: return (IntegerRange){a.min - b.max, a.max - b.min};
    case OPERATION_MULTIPLY: {
        Int128 p = a.min * b.min, q = a.min * b.max, r = a.max * b.min, s = a.max * b.max;
        return (IntegerRange){MIN(MIN(p, q), MIN(r, s)), MAX(MAX(p, q), MAX(r, s))};
    }
    case OPERATION_MODULO: {
        Int128 most = MAX(magnitude_of(b) - 1, 0);
        return (IntegerRange){MAX(MIN(a.min, 0), -most), MIN(MAX(a.max, 0), most)};
    }
    default:
        if (b.min == b.max && b.min > 0)
            return (IntegerRange){(int64_t)a.min / (int64_t)b.min, (int64_t)a.max / (int64_t)b.min};
        return (IntegerRange){a.min >= 0 && b.min >= 0 ? 0 : -magnitude_of(a), magnitude_of(a)};
    }
}

static bool stays_ascending(Operation operation, const Vector *args, IntegerRange a, IntegerRange b) {
    bool left = args[0].ascending || a.min == a.max, right = args[1].ascending || b.min == b.max;
    switch (operation) {
    case OPERATION_ADD: return left && right;
    case OPERATION_SUBTRACT: return left && b.min == b.max;
    case OPERATION_MULTIPLY: return left && right && a.min >= 0 && b.min >= 0;
    case OPERATION_DIVIDE: return left && b.min == b.max && b.min > 0;
    default: return false;
    }
}

static void divide_each(Call *call, Operation operation, int64_t *out) {
    const Vector left = call->args[0], right = call->args[1];
    for (size_t i = 0; i < call->count; i++) {
        int64_t a = ((const int64_t *)left.values)[argument_index(&left, i)];
        int64_t b = ((const int64_t *)right.values)[argument_index(&right, i)];
        if (UNLIKELY(b == 0)) {
            mask_set(call->nulls, i);
            b = 1;
        }
        out[i] = operation == OPERATION_DIVIDE ? a / b : b == -1 ? 0 : a % b;
    }
}

/* The result cannot overflow. */
static void divide_within(Call *call, Operation operation, IntegerRange a, IntegerRange b, int64_t *out) {
    Operands in = call_operands(call);
    bool small = range_is_small(a) && range_is_small(b),
         no_zero = (b.min > 0 || b.max < 0) && call->args[1].nulls == NULL;
    if (!in.left_constant && b.min == b.max && magnitude_of(b) > 1)
        arithmetic_kernels()->divide(operation, in.left, in.count, (int64_t)b.min, small, out);
    else if (!in.left_constant && !in.right_constant && small && no_zero)
        arithmetic_kernels()->divide_lists(operation, in.left, in.right, in.count, out);
    else
        divide_each(call, operation, out);
}

/* Most NUMERIC values need only 64 bits. An argument whose values all do becomes a BIGINT, in `room`. */
static void narrow_argument(Vector *arg, int64_t *room) {
    if (arg->type == TYPE_NUMERIC && arithmetic_kernels()->narrow(arg->values, arg->size, room)) {
        arg->type = TYPE_BIGINT;
        arg->values = room;
    }
}

static bool arithmetic_by_bounds(Call *call, Vector *out, Error *err) {
    Operation operation = operation_of(call);
    IntegerRange a, b;
    if (!argument_bounds(&call->args[0], &a) || !argument_bounds(&call->args[1], &b))
        return checked_arithmetic(call, operation, out, err);
    IntegerRange range = result_range(operation, a, b);
    if (!type_holds(out->type == TYPE_NUMERIC ? TYPE_BIGINT : out->type, range) ||
        !use_optimization(call->session, OPTIMIZE_UNCHECKED_ARITHMETIC))
        return checked_arithmetic(call, operation, out, err);
    int64_t *values = result_values(call, out, err);
    if (values == NULL)
        return false;
    Operands in = call_operands(call);
    bool narrow = a.min >= 0 && b.min >= 0 && a.max <= UINT32_MAX && b.max <= UINT32_MAX;
    if (!is_division(operation))
        arithmetic_kernels()->integers(
            operation == OPERATION_MULTIPLY && narrow ? OPERATION_MULTIPLY_NARROW : operation, &in, values);
    else
        divide_within(call, operation, a, b, values);
    result_bound(call, out, range, stays_ascending(operation, call->args, a, b));
    return out->type != TYPE_NUMERIC || result_widened(call, TYPE_BIGINT, values, out, err);
}

bool integer_arithmetic(Call *call, Vector *out, Error *err) {
    int64_t room[2][BATCH_ROWS];
    Vector args[] = {call->args[0], call->args[1]};
    narrow_argument(&args[0], room[0]);
    narrow_argument(&args[1], room[1]);
    Call narrowed = *call;
    narrowed.args = args;
    return arithmetic_by_bounds(&narrowed, out, err);
}

static bool quotient_from_bounds(Call *call, Value *out) {
    const Vector *dividend = &call->args[0];
    Datum divisor;
    if (!argument_is_constant(&call->args[1], &divisor) || divisor.i <= 0 || !dividend->bounded)
        return false;
    *out = (Value){.as.i = dividend->min / divisor.i};
    return out->as.i == dividend->max / divisor.i;
}

/* Sorts out the results that are not finite: a division by zero, an overflow, or a right answer. */
static bool check_floats(Call *call, Operation operation, const double *values, Error *err) {
    for (size_t i = 0; i < call->count; i++) {
        if (isfinite(values[i]) || mask_get(call->nulls, i))
            continue;
        double a = argument_float(&call->args[0], i), b = argument_float(&call->args[1], i);
        if (operation == OPERATION_DIVIDE && b == 0)
            mask_set(call->nulls, i);
        else if (isfinite(a) && isfinite(b))
            return error_float_overflow(err);
    }
    return true;
}

static bool float_arithmetic(Call *call, Vector *out, Error *err) {
    double *values = result_values(call, out, err);
    if (values == NULL)
        return false;
    Operands in = call_operands(call);
    bool finite = arithmetic_kernels()->floats(operation_of(call), &in, values);
    for (size_t i = 0; out->type == TYPE_REAL && i < call->count; i++) {
        values[i] = (float)values[i];
        finite &= isfinite(values[i]) != 0;
    }
    return finite || check_floats(call, operation_of(call), values, err);
}

static bool float_modulo(Call *call, const Value *args, Value *out, Error *err) {
    return args[1].as.f == 0 ? result_null(out) : result_is(out, (Datum){.f = fmod(args[0].as.f, args[1].as.f)});
}

static bool numeric_divide(Call *call, const Value *args, Value *out, Error *err) {
    Int128 a = args[0].as.wide, b = args[1].as.wide;
    return b == 0 ? result_null(out)
                  : result_is(out, (Datum){.f = a == 0 ? 0 : integer_to_float(a) / integer_to_float(b)});
}

static bool negate(Call *call, Vector *out, Error *err) {
    bool floating = type_layout(out->type) == LAYOUT_FLOAT;
    Value zero = {0}; /* Taking from zero, unlike flipping the sign, never prints "-0". */
    Vector args[] = {vector_constant(out->type, &zero), call->args[0]};
    Call subtraction = *call;
    subtraction.args = args;
    subtraction.arg_count = 2;
    return floating ? float_arithmetic(&subtraction, out, err) : integer_arithmetic(&subtraction, out, err);
}

bool pass_argument(Call *call, Vector *out, Error *err) {
    const Vector *in = &call->args[0];
    out->values = in->values;
    if (in->bounded)
        result_bound(call, out, (IntegerRange){in->min, in->max}, in->ascending);
    return true;
}

#define BINARY(symbol, type, function) \
    { symbol, {type, type}, type, .vector = (function) }
#define UNARY(symbol, type, function) \
    { symbol, {type}, type, .vector = (function) }

const Function arithmetic_functions[] = {
    {"+",
     {TYPE_BIGINT, TYPE_BIGINT},
     TYPE_BIGINT,
     .vector = integer_arithmetic,
     .summary = "Adds numbers or intervals, days to a date, or an interval to a time.",
     .example = "2 + 3"},
    BINARY("+", TYPE_SMALLINT, integer_arithmetic),
    BINARY("+", TYPE_INTEGER, integer_arithmetic),
    BINARY("+", TYPE_UBIGINT, integer_arithmetic),
    BINARY("+", TYPE_NUMERIC, integer_arithmetic),
    BINARY("+", TYPE_REAL, float_arithmetic),
    BINARY("+", TYPE_DOUBLE, float_arithmetic),

    {"-",
     {TYPE_BIGINT, TYPE_BIGINT},
     TYPE_BIGINT,
     .vector = integer_arithmetic,
     .summary = "Subtracts or negates. Two timestamps give an interval, and two dates their days.",
     .example = "2 - 3"},
    BINARY("-", TYPE_SMALLINT, integer_arithmetic),
    BINARY("-", TYPE_INTEGER, integer_arithmetic),
    BINARY("-", TYPE_UBIGINT, integer_arithmetic),
    BINARY("-", TYPE_NUMERIC, integer_arithmetic),
    BINARY("-", TYPE_REAL, float_arithmetic),
    BINARY("-", TYPE_DOUBLE, float_arithmetic),
    UNARY("-", TYPE_SMALLINT, negate),
    UNARY("-", TYPE_INTEGER, negate),
    UNARY("-", TYPE_BIGINT, negate),
    UNARY("-", TYPE_NUMERIC, negate),
    UNARY("-", TYPE_REAL, negate),
    UNARY("-", TYPE_DOUBLE, negate),

    {"*",
     {TYPE_BIGINT, TYPE_BIGINT},
     TYPE_BIGINT,
     .vector = integer_arithmetic,
     .summary = "Multiplies numbers, or an interval by a number.",
     .example = "2 * 3"},
    BINARY("*", TYPE_SMALLINT, integer_arithmetic),
    BINARY("*", TYPE_INTEGER, integer_arithmetic),
    BINARY("*", TYPE_UBIGINT, integer_arithmetic),
    BINARY("*", TYPE_NUMERIC, integer_arithmetic),
    BINARY("*", TYPE_REAL, float_arithmetic),
    BINARY("*", TYPE_DOUBLE, float_arithmetic),

    {"/",
     {TYPE_BIGINT, TYPE_BIGINT},
     TYPE_BIGINT,
     .vector = integer_arithmetic,
     .shortcut = quotient_from_bounds,
     .summary = "Divides; NULL if by zero. Integers round towards zero, but NUMERIC keeps the fraction.",
     .example = "7 / 2"},
    BINARY("/", TYPE_SMALLINT, integer_arithmetic),
    {"/", {TYPE_INTEGER, TYPE_INTEGER}, TYPE_INTEGER, .vector = integer_arithmetic, .shortcut = quotient_from_bounds},
    BINARY("/", TYPE_UBIGINT, integer_arithmetic),
    {"/", {TYPE_UBIGINT, TYPE_BIGINT}, TYPE_NUMERIC, .vector = integer_arithmetic},
    {"/", {TYPE_BIGINT, TYPE_UBIGINT}, TYPE_BIGINT, .vector = integer_arithmetic},
    {"/", {TYPE_NUMERIC, TYPE_NUMERIC}, TYPE_DOUBLE, .row = numeric_divide},
    BINARY("/", TYPE_REAL, float_arithmetic),
    BINARY("/", TYPE_DOUBLE, float_arithmetic),

    {"%",
     {TYPE_BIGINT, TYPE_BIGINT},
     TYPE_BIGINT,
     .vector = integer_arithmetic,
     .summary = "The remainder, with the sign of the dividend; NULL if by zero.",
     .example = "-7 % 3"},
    BINARY("%", TYPE_SMALLINT, integer_arithmetic),
    BINARY("%", TYPE_INTEGER, integer_arithmetic),
    BINARY("%", TYPE_UBIGINT, integer_arithmetic),
    {"%", {TYPE_UBIGINT, TYPE_BIGINT}, TYPE_BIGINT, .vector = integer_arithmetic},
    BINARY("%", TYPE_NUMERIC, integer_arithmetic),
    {"%", {TYPE_DOUBLE, TYPE_DOUBLE}, TYPE_DOUBLE, .row = float_modulo},

    {"mod",
     {TYPE_BIGINT, TYPE_BIGINT},
     TYPE_BIGINT,
     .vector = integer_arithmetic,
     .summary = "The same as %.",
     .example = "mod(9, 4)"},
    BINARY("mod", TYPE_INTEGER, integer_arithmetic),
    BINARY("mod", TYPE_NUMERIC, integer_arithmetic),
    {"mod", {TYPE_DOUBLE, TYPE_DOUBLE}, TYPE_DOUBLE, .row = float_modulo},
    {"div",
     {TYPE_NUMERIC, TYPE_NUMERIC},
     TYPE_NUMERIC,
     .vector = integer_arithmetic,
     .summary = "The whole quotient, of sums too.",
     .example = "div(9, 4)"},
    {0},
};
