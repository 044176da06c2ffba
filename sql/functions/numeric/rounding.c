/* Rounding, to whole numbers or to decimal places. */
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/registry.h"
#include "sql/functions/tables.h"
#include <math.h>

static bool round_floats(Call *call, Rounding rounding, Vector *out, Error *err) {
    double *values = result_values(call, out, err);
    if (values != NULL)
        arithmetic_kernels()->round(rounding, call->args[0].values, call->count, values);
    return values != NULL;
}
static bool round_downwards(Call *call, Vector *out, Error *err) { return round_floats(call, ROUND_DOWN, out, err); }
static bool round_upwards(Call *call, Vector *out, Error *err) { return round_floats(call, ROUND_UP, out, err); }
static bool round_inwards(Call *call, Vector *out, Error *err) { return round_floats(call, ROUND_INWARDS, out, err); }
static bool round_nearest(Call *call, Vector *out, Error *err) { return round_floats(call, ROUND_NEAREST, out, err); }

bool function_rounds_to_whole(const Function *function) {
    VectorFunction *vector = function->vector;
    return vector == round_downwards || vector == round_upwards || vector == round_inwards || vector == round_nearest;
}

static double power_of_ten(int64_t exponent) {
    static const double small[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
    return exponent < (int64_t)COUNT_OF(small) ? small[exponent] : pow(10, (double)exponent);
}

static Unit unit_of(int64_t places, bool nearest) {
    places = MAX(MIN(places, 308), -308);
    return (Unit){power_of_ten(places < 0 ? -places : places), places >= 0, nearest};
}

double round_to_places(double value, int64_t places, bool nearest) {
    double rounded = 0;
    arithmetic_kernels()->round_to_unit(unit_of(places, nearest), &value, 1, &rounded);
    return rounded;
}

static bool is_round(const Call *call) { return call->function->name[0] == 'r'; }

static bool cut_floats(Call *call, Vector *out, Error *err) {
    double *values = result_values(call, out, err);
    Datum places;
    if (values != NULL && argument_is_constant(&call->args[1], &places)) {
        arithmetic_kernels()->round_to_unit(unit_of(places.i, is_round(call)), call->args[0].values, call->count,
                                            values);
        return true;
    }
    for (size_t i = 0; values != NULL && i < call->count; i++)
        values[i] =
            round_to_places(argument_float(&call->args[0], i), argument_word(&call->args[1], i), is_round(call));
    return values != NULL;
}

static bool cut_integer(Call *call, const Value *args, Value *out, Error *err) {
    if (args[1].as.i < -38)
        return true;
    Int128 value = args[0].as.wide, unit = 1;
    for (int64_t place = args[1].as.i; place < 0; place++)
        unit *= 10;
    Int128 rest = value % unit, away = is_round(call) && unit > 1 ? rest / (unit / 2) : 0;
    return !__builtin_add_overflow(value - rest, away * unit, &out->as.wide) || error_out_of_range(TYPE_NUMERIC, err);
}

/* For a cast to NUMERIC(p, s), after rounding. */
static bool check_digits(Call *call, const Value *args, Value *out, Error *err) {
    enum { NUMERIC_DIGITS = 38 };
    int64_t digits = args[1].as.i, scale = args[2].as.i;
    bool fits = digits > NUMERIC_DIGITS;
    if (call->result_type == TYPE_DOUBLE) {
        fits =
            !(fabs(args[0].as.f) >= (digits < scale ? 1 / power_of_ten(scale - digits) : power_of_ten(digits - scale)));
    } else if (!fits) {
        Int128 limit = 1;
        for (int64_t place = 0; place < digits; place++)
            limit *= 10;
        fits = args[0].as.wide < limit && args[0].as.wide > -limit;
    }
    out->as = args[0].as;
    return fits ||
           error_set(err, SQLSTATE_OUT_OF_RANGE, "numeric field overflow: numeric(%d, %d) holds values below 1e%d",
                     (int)digits, (int)scale, (int)(digits - scale));
}

#define WHOLE_ALREADY(name) \
    { name, {TYPE_NUMERIC}, TYPE_NUMERIC, .vector = pass_argument }

const Function rounding_functions[] = {
    OF_DOUBLE("floor", round_downwards, "Rounds down.", "floor(-4.2)"),
    WHOLE_ALREADY("floor"),
    OF_DOUBLE("ceil", round_upwards, "Rounds up.", "ceil(4.2)"),
    WHOLE_ALREADY("ceil"),
    OF_DOUBLE("ceiling", round_upwards, "The same as ceil.", "ceiling(-4.2)"),
    WHOLE_ALREADY("ceiling"),
    OF_DOUBLE("round", round_nearest, "Rounds to a whole number or to some decimal places, halves away from zero.",
              "round(2.675, 2)"),
    WHOLE_ALREADY("round"),
    {"round", {TYPE_DOUBLE, TYPE_BIGINT}, TYPE_DOUBLE, .vector = cut_floats},
    {"round", {TYPE_NUMERIC, TYPE_BIGINT}, TYPE_NUMERIC, .row = cut_integer},
    OF_DOUBLE("trunc", round_inwards, "Rounds towards zero, to a whole number or to some decimal places.",
              "trunc(42.4382, 2)"),
    WHOLE_ALREADY("trunc"),
    {"trunc", {TYPE_DOUBLE, TYPE_BIGINT}, TYPE_DOUBLE, .vector = cut_floats},
    {"trunc", {TYPE_NUMERIC, TYPE_BIGINT}, TYPE_NUMERIC, .row = cut_integer},
    {"check_digits", {TYPE_DOUBLE, TYPE_BIGINT, TYPE_BIGINT}, TYPE_DOUBLE, .hidden = true, .row = check_digits},
    {"check_digits", {TYPE_NUMERIC, TYPE_BIGINT, TYPE_BIGINT}, TYPE_NUMERIC, .hidden = true, .row = check_digits},
    {0},
};
