/* Mathematical functions. Those that round are in rounding.c. */
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/numeric/logarithm_kernels.h"
#include "sql/functions/registry.h"
#include "sql/functions/tables.h"
#include "sql/session/optimizations.h"
#include <math.h>

#define SQLSTATE_INVALID_LOGARITHM "2201E"
#define SQLSTATE_INVALID_POWER "2201F"
#define SQLSTATE_INVALID_WIDTH_BUCKET "2201G"

static bool logarithm_error(double value, Error *err) {
    return error_set(err, SQLSTATE_INVALID_LOGARITHM, "cannot take logarithm of %s",
                     value == 0 ? "zero" : "a negative number");
}

/* Why a finite argument gave a result that is not. */
static bool domain_error(const Call *call, double argument, double result, Error *err) {
    if (call->function->name[0] == 'l') /* ln and the logs */
        return logarithm_error(argument, err);
    if (strcmp(call->function->name, "sqrt") == 0)
        return error_set(err, SQLSTATE_INVALID_POWER, "cannot take square root of a negative number");
    return isnan(result) ? error_set(err, SQLSTATE_OUT_OF_RANGE, "input is out of range for %s", call->function->name)
                         : error_float_overflow(err);
}

static ALWAYS_INLINE bool map_floats(Call *call, double (*function)(double), Vector *out, Error *err) {
    const double *in = call->args[0].values;
    double *values = result_values(call, out, err);
    for (size_t i = 0; values != NULL && i < call->count; i++) {
        values[i] = function(in[i]);
        if (UNLIKELY(!isfinite(values[i])) && isfinite(in[i]) && !mask_get(call->nulls, i))
            return domain_error(call, in[i], values[i], err);
    }
    return values != NULL;
}

static double sign_of(double value) { return isnan(value) ? value : THREE_WAY(value, 0); }
static double to_degrees(double value) { return value / (M_PI / 180); }
static double to_radians(double value) { return value * (M_PI / 180); }
static double cotangent(double value) { return 1 / tan(value); }

#define MAPPED(function) \
    static bool map_##function(Call *call, Vector *out, Error *err) { return map_floats(call, function, out, err); }
MAPPED(fabs)
MAPPED(sign_of)
MAPPED(cbrt)
MAPPED(exp)
MAPPED(log10)
MAPPED(log2)
MAPPED(sin)
MAPPED(cos)
MAPPED(tan)
MAPPED(cotangent)
MAPPED(asin)
MAPPED(acos)
MAPPED(atan)
MAPPED(sinh)
MAPPED(cosh)
MAPPED(tanh)
MAPPED(asinh)
MAPPED(acosh)
MAPPED(atanh)
MAPPED(to_degrees)
MAPPED(to_radians)

static bool map_sqrt(Call *call, Vector *out, Error *err) {
    if (!use_optimization(call->session, OPTIMIZE_FUNCTION_KERNELS))
        return map_floats(call, sqrt, out, err);
    double *values = result_values(call, out, err);
    return values != NULL && (arithmetic_kernels()->square_roots(call->args[0].values, call->count, values) ||
                              map_floats(call, sqrt, out, err));
}

/* For a rough result, `scale` is the function's value at e. For the natural logarithm in full, it is 0. */
static bool map_logarithms(Call *call, double (*logarithm)(double), double scale, Vector *out, Error *err) {
    const double *in = call->args[0].values;
    double *values = result_values(call, out, err);
    uint64_t doubts[MASK_WORDS] = {0};
    if (values == NULL)
        return false;
    if (scale != 0)
        logarithm_kernels()->rough(in, call->count, scale, values, doubts);
    else
        logarithm_kernels()->natural(in, call->count, values, doubts);
    FOR_MASK (i, doubts, call->count) {
        values[i] = logarithm(in[i]);
        if (!isfinite(values[i]) && isfinite(in[i]) && !mask_get(call->nulls, i))
            return logarithm_error(in[i], err);
    }
    return true;
}

static bool map_log(Call *call, Vector *out, Error *err) {
    return use_optimization(call->session, OPTIMIZE_VECTOR_LOGARITHMS) ? map_logarithms(call, log, 0, out, err)
                                                                       : map_floats(call, log, out, err);
}
static bool rough_log(Call *call, Vector *out, Error *err) { return map_logarithms(call, log, 1, out, err); }
static bool rough_log2(Call *call, Vector *out, Error *err) { return map_logarithms(call, log2, M_LOG2E, out, err); }
static bool rough_log10(Call *call, Vector *out, Error *err) { return map_logarithms(call, log10, M_LOG10E, out, err); }

const Function *rough_logarithm_for(const Function *function) {
    static const Function rough[] = {{"ln", {TYPE_DOUBLE}, TYPE_DOUBLE, .hidden = true, .vector = rough_log},
                                     {"log2", {TYPE_DOUBLE}, TYPE_DOUBLE, .hidden = true, .vector = rough_log2},
                                     {"log10", {TYPE_DOUBLE}, TYPE_DOUBLE, .hidden = true, .vector = rough_log10}};
    VectorFunction *vector = function->vector;
    return vector == map_log ? &rough[0] : vector == map_log2 ? &rough[1] : vector == map_log10 ? &rough[2] : NULL;
}

static bool absolute_row(Call *call, const Value *args, Value *out, Error *err) {
    Int128 value = datum_to_integer(call->result_type, args[0].as);
    return value == NUMERIC_MIN ? error_out_of_range(TYPE_NUMERIC, err)
                                : result_integer(call, value < 0 ? -value : value, out, err);
}

static bool absolute_integers(Call *call, Vector *out, Error *err) {
    IntegerRange range;
    if (!argument_bounds(&call->args[0], &range) || range.min <= type_range(out->type).min ||
        !use_optimization(call->session, OPTIMIZE_FUNCTION_KERNELS))
        return result_by_rows(call, absolute_row, out, err);
    if (range.min >= 0)
        return pass_argument(call, out, err);
    const int64_t *in = call->args[0].values;
    int64_t *values = result_values(call, out, err);
    for (size_t i = 0; values != NULL && i < call->count; i++)
        values[i] = in[i] < 0 ? -in[i] : in[i];
    result_bound(call, out, (IntegerRange){0, MAX(-range.min, range.max)}, false);
    return values != NULL;
}

static bool power(Call *call, Vector *out, Error *err) {
    double *values = result_values(call, out, err);
    for (size_t i = 0; values != NULL && i < call->count; i++) {
        double base = argument_float(&call->args[0], i), exponent = argument_float(&call->args[1], i);
        values[i] = exponent == 2 ? base * base : pow(base, exponent);
        if (isfinite(values[i]) || !isfinite(base) || !isfinite(exponent) || mask_get(call->nulls, i))
            continue;
        if (base == 0)
            return error_set(err, SQLSTATE_INVALID_POWER, "zero raised to a negative power is undefined");
        if (isnan(values[i]))
            return error_set(err, SQLSTATE_INVALID_POWER,
                             "a negative number raised to a non-integer power yields a complex result");
        return error_float_overflow(err);
    }
    return values != NULL;
}

static bool logarithm_to_base(Call *call, const Value *args, Value *out, Error *err) {
    double base = args[0].as.f, value = args[1].as.f;
    if (base <= 0 || value <= 0)
        return logarithm_error(MIN(base, value), err);
    return base == 1 ? result_null(out) : result_is(out, (Datum){.f = (double)(logl(value) / logl(base))});
}

static bool angle_of(Call *call, const Value *args, Value *out, Error *err) {
    return result_is(out, (Datum){.f = atan2(args[0].as.f, args[1].as.f)});
}
static bool pi(Call *call, const Value *args, Value *out, Error *err) { return result_is(out, (Datum){.f = M_PI}); }
static bool is_nan(Call *call, const Value *args, Value *out, Error *err) {
    return result_is(out, (Datum){.i = isnan(args[0].as.f) != 0});
}
static bool is_finite(Call *call, const Value *args, Value *out, Error *err) {
    return result_is(out, (Datum){.i = isfinite(args[0].as.f) != 0});
}

static Int128 magnitude_of(int64_t value) { return value < 0 ? -(Int128)value : value; }

static Int128 common_divisor(const Value *args) {
    uint64_t a = (uint64_t)magnitude_of(args[0].as.i), b = (uint64_t)magnitude_of(args[1].as.i);
    while (b != 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}
static bool gcd(Call *call, const Value *args, Value *out, Error *err) {
    return result_integer(call, common_divisor(args), out, err);
}
static bool lcm(Call *call, const Value *args, Value *out, Error *err) {
    Int128 product = magnitude_of(args[0].as.i) * magnitude_of(args[1].as.i);
    return product == 0 || result_integer(call, product / common_divisor(args), out, err);
}

static bool factorial(Call *call, const Value *args, Value *out, Error *err) {
    if (args[0].as.i < 0)
        return error_set(err, SQLSTATE_OUT_OF_RANGE, "factorial of a negative number is undefined");
    out->as.wide = 1;
    for (int64_t factor = 2; factor <= args[0].as.i; factor++)
        if (__builtin_mul_overflow(out->as.wide, factor, &out->as.wide))
            return error_out_of_range(TYPE_NUMERIC, err);
    return true;
}

static bool width_bucket(Call *call, Vector *out, Error *err) {
    int64_t *values = result_values(call, out, err);
    for (size_t i = 0; values != NULL && i < call->count; i++) {
        double value = argument_float(&call->args[0], i), from = argument_float(&call->args[1], i),
               to = argument_float(&call->args[2], i);
        int64_t count = argument_word(&call->args[3], i);
        values[i] = 0;
        if (mask_get(call->nulls, i))
            continue;
        if (count <= 0 || count >= INT32_MAX || from == to || !isfinite(to - from) || isnan(value))
            return error_set(
                err, SQLSTATE_INVALID_WIDTH_BUCKET,
                "width_bucket needs a number, finite bounds that differ, and a count from 1 to 2147483646");
        if (from < to ? value >= to : value <= to) {
            values[i] = count + 1;
        } else if (from < to ? value >= from : value <= from) {
            double position = (double)count * (value - from) / (to - from);
            values[i] = position < (double)count ? (int64_t)position + 1 : count;
        }
    }
    return values != NULL;
}

const Function math_functions[] = {
    OF_DOUBLE("abs", map_fabs, "The magnitude.", "abs(-17)"),
    {"abs", {TYPE_SMALLINT}, TYPE_SMALLINT, .vector = absolute_integers},
    {"abs", {TYPE_INTEGER}, TYPE_INTEGER, .vector = absolute_integers},
    {"abs", {TYPE_BIGINT}, TYPE_BIGINT, .vector = absolute_integers},
    {"abs", {TYPE_UBIGINT}, TYPE_UBIGINT, .vector = pass_argument},
    {"abs", {TYPE_NUMERIC}, TYPE_NUMERIC, .vector = absolute_integers},
    {"abs", {TYPE_REAL}, TYPE_REAL, .vector = map_fabs},
    OF_DOUBLE("sign", map_sign_of, "-1, 0 or 1.", "sign(-8.4)"),
    OF_DOUBLE("sqrt", map_sqrt, "The square root.", "sqrt(6.25)"),
    OF_DOUBLE("cbrt", map_cbrt, "The cube root.", "cbrt(64)"),
    {"^",
     {TYPE_DOUBLE, TYPE_DOUBLE},
     TYPE_DOUBLE,
     .vector = power,
     .summary = "Raises to a power.",
     .example = "2 ^ 10"},
    {"power",
     {TYPE_DOUBLE, TYPE_DOUBLE},
     TYPE_DOUBLE,
     .vector = power,
     .summary = "The same as ^.",
     .example = "power(9, 0.5)"},
    {"pow",
     {TYPE_DOUBLE, TYPE_DOUBLE},
     TYPE_DOUBLE,
     .vector = power,
     .summary = "The same as ^.",
     .example = "pow(2, -1)"},
    OF_DOUBLE("exp", map_exp, "e to a power.", "exp(1)"),
    OF_DOUBLE("ln", map_log, "The natural logarithm.", "ln(2)"),
    OF_DOUBLE("log", map_log10, "The logarithm to base 10, or to the base that comes first.", "log(2, 64)"),
    {"log", {TYPE_DOUBLE, TYPE_DOUBLE}, TYPE_DOUBLE, .row = logarithm_to_base},
    OF_DOUBLE("log10", map_log10, "The logarithm to base 10.", "log10(1000)"),
    OF_DOUBLE("log2", map_log2, "The logarithm to base 2.", "log2(4096)"),
    {"pi", {0}, TYPE_DOUBLE, .row = pi, .summary = "Half a turn, in radians.", .example = "pi()"},
    OF_DOUBLE("degrees", map_to_degrees, "From radians.", "degrees(pi())"),
    OF_DOUBLE("radians", map_to_radians, "From degrees.", "radians(180)"),
    OF_DOUBLE("sin", map_sin, "The sine, of radians.", "sin(pi() / 2)"),
    OF_DOUBLE("cos", map_cos, "The cosine.", "cos(pi())"),
    OF_DOUBLE("tan", map_tan, "The tangent.", "round(tan(1), 4)"),
    OF_DOUBLE("cot", map_cotangent, "The cotangent.", "round(cot(1), 4)"),
    OF_DOUBLE("asin", map_asin, "The inverse sine.", "asin(1)"),
    OF_DOUBLE("acos", map_acos, "The inverse cosine.", "acos(-1)"),
    OF_DOUBLE("atan", map_atan, "The inverse tangent.", "atan(1)"),
    {"atan2",
     {TYPE_DOUBLE, TYPE_DOUBLE},
     TYPE_DOUBLE,
     .row = angle_of,
     .summary = "The angle of a point, from y and x.",
     .example = "atan2(1, 0)"},
    OF_DOUBLE("sinh", map_sinh, "The hyperbolic sine.", "round(sinh(1), 4)"),
    OF_DOUBLE("cosh", map_cosh, "The hyperbolic cosine.", "round(cosh(1), 4)"),
    OF_DOUBLE("tanh", map_tanh, "The hyperbolic tangent.", "round(tanh(1), 4)"),
    OF_DOUBLE("asinh", map_asinh, "The inverse hyperbolic sine.", "round(asinh(1), 4)"),
    OF_DOUBLE("acosh", map_acosh, "The inverse hyperbolic cosine.", "round(acosh(2), 4)"),
    OF_DOUBLE("atanh", map_atanh, "The inverse hyperbolic tangent.", "round(atanh(0.5), 4)"),
    {"isnan", {TYPE_DOUBLE}, TYPE_BOOLEAN, .row = is_nan, .summary = "Whether it is NaN.", .example = "isnan('NaN')"},
    {"isfinite",
     {TYPE_DOUBLE},
     TYPE_BOOLEAN,
     .row = is_finite,
     .summary = "Whether it is neither infinite nor NaN.",
     .example = "isfinite('Infinity')"},
    {"gcd",
     {TYPE_BIGINT, TYPE_BIGINT},
     TYPE_BIGINT,
     .row = gcd,
     .summary = "The greatest common divisor.",
     .example = "gcd(1071, 462)"},
    {"lcm",
     {TYPE_BIGINT, TYPE_BIGINT},
     TYPE_BIGINT,
     .row = lcm,
     .summary = "The least common multiple.",
     .example = "lcm(4, 6)"},
    {"factorial",
     {TYPE_BIGINT},
     TYPE_NUMERIC,
     .row = factorial,
     .summary = "The product of 1 to n, for n up to 33.",
     .example = "factorial(5)"},
    {"width_bucket",
     {TYPE_DOUBLE, TYPE_DOUBLE, TYPE_DOUBLE, TYPE_BIGINT},
     TYPE_INTEGER,
     .vector = width_bucket,
     .summary = "Which of n equal buckets between two bounds holds a value; 0 or n + 1 outside them.",
     .example = "width_bucket(35, 0, 100, 10)"},
    {0},
};
