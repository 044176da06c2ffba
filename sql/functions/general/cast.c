/* Conversions between types. Integers are all 64 bits wide in flight, so most casts among them copy nothing. */
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/registry.h"
#include "sql/functions/text/digit_kernels.h"
#include "sql/session/optimizations.h"
#include "storage/base/value_text.h"
#include <math.h>

static bool is_float(Type type) { return type_layout(type) == LAYOUT_FLOAT; }

static bool widens(Type from, Type to) {
    if (is_float(from) || is_float(to))
        return to == TYPE_DOUBLE;
    return type_holds(to, type_range(from));
}

CastKind cast_kind(Type from, Type to) {
    if (from == to || from == TYPE_NULL || (from == TYPE_DATE && to == TYPE_TIMESTAMP))
        return CAST_IMPLICIT;
    if (type_is_array(from) && type_is_array(to))
        return cast_kind(type_element(from), type_element(to));
    if (type_is_number(from) && type_is_number(to))
        return widens(from, to) ? CAST_IMPLICIT : CAST_ASSIGNMENT;
    if (to == TYPE_TEXT || (from == TYPE_TIMESTAMP && to == TYPE_DATE))
        return CAST_ASSIGNMENT;
    bool truth_as_number =
        (from == TYPE_BOOLEAN && type_is_number(to)) || (to == TYPE_BOOLEAN && type_is_integer(from));
    return (from == TYPE_TEXT && to != TYPE_NULL) || truth_as_number ? CAST_EXPLICIT : CAST_NONE;
}

bool common_type(Type a, Type b, Type *common) {
    if (cast_kind(a, b) == CAST_IMPLICIT)
        *common = b;
    else if (cast_kind(b, a) == CAST_IMPLICIT)
        *common = a;
    else if (type_is_number(a) && type_is_number(b))
        *common = type_is_integer(a) && type_is_integer(b) ? TYPE_NUMERIC : TYPE_DOUBLE;
    else if (type_is_array(a) && type_is_array(b) && common_type(type_element(a), type_element(b), common))
        *common |= TYPE_ARRAY;
    else
        return false;
    return true;
}

bool hint_conversion(Type a, Type b, const char *otherwise, Error *err) {
    Type beside_number = type_is_number(a) ? b : type_is_number(b) ? a : TYPE_NULL;
    const char *hint =
        beside_number == TYPE_TIMESTAMP
            ? "to_timestamp() converts seconds since 1970, and extract(epoch FROM ts) gives them. To move a time, add "
              "n * INTERVAL '1 second'."
        : beside_number == TYPE_INTERVAL
            ? "extract(epoch FROM i) gives an interval's seconds, and n * INTERVAL '1 second' makes one of them."
            : otherwise;
    return hint != NULL && error_hint(err, "%s", hint);
}

static bool cast_array(Type from, Type to, Datum in, Arena *arena, Datum *out, Error *err) {
    ArrayBuilder builder = array_builder(to, arena);
    Array array = array_open(from, in);
    for (Value value; array_next(&array, &value);)
        if ((!value.null && !cast_datum(array.element, builder.element, value.as, arena, &value.as, err)) ||
            !array_add(&builder, value, err))
            return false;
    return array_finish(&builder, out, err);
}

static bool cast_float(double value, Type to, Datum *out, Error *err) {
    if (to == TYPE_NUMERIC && isfinite(value) && value != rint(value)) {
        char buffer[DATUM_TEXT_MAX];
        Text text = datum_format(TYPE_DOUBLE, (Datum){.f = value}, buffer);
        error_set(err, SQLSTATE_OUT_OF_RANGE, "type numeric holds whole numbers, and %.*s has a fraction",
                  TEXT_ARGS(text));
        return error_hint(err, "Declare the column DOUBLE PRECISION or NUMERIC(p, s), or round the value.");
    }
    if (!is_float(to)) {
        value = rint(value);
        bool fits = fabs(value) < 0x1p63 ? datum_from_integer(to, (int64_t)value, out)
                                         : fabs(value) < 0x1p127 && datum_from_integer(to, (Int128)value, out);
        return fits || error_out_of_range(to, err);
    }
    out->f = to == TYPE_REAL ? (float)value : value;
    return !isinf(out->f) || isinf(value) || error_float_overflow(err);
}

bool cast_datum(Type from, Type to, Datum in, Arena *arena, Datum *out, Error *err) {
    *out = from == to ? in : (Datum){0};
    if (from == to)
        return true;
    if (from == TYPE_TEXT)
        return datum_from_text(to, in.text, arena, out, err);
    if (from == TYPE_BOOLEAN && to == TYPE_TEXT)
        return datum_parse(to, text_of(in.i != 0 ? "true" : "false"), out, err);
    if (to == TYPE_TEXT)
        return datum_to_text(from, in, arena, &out->text, err);
    if (type_is_array(to))
        return cast_array(from, to, in, arena, out, err);
    if (is_float(from))
        return cast_float(in.f, to, out, err);
    Int128 value = datum_to_integer(from, in);
    if (is_float(to))
        return cast_float(integer_to_float(value), to, out, err);
    if (to == TYPE_BOOLEAN)
        value = value != 0;
    else if (to == TYPE_DATE)
        value = floor_divide(in.i, MICROS_PER_DAY);
    else if (to == TYPE_TIMESTAMP)
        value *= MICROS_PER_DAY;
    return datum_from_integer(to, value, out) || error_out_of_range(to, err);
}

static bool cast_row(Call *call, const Value *args, Value *out, Error *err) {
    return cast_datum(call->args[0].type, call->result_type, args[0].as, call->arena, &out->as, err);
}

const double *argument_as_floats(const Vector *arg, size_t count, double *room) {
    if (is_float(arg->type))
        return arg->values;
    bool small = arg->type < TYPE_BIGINT || (arg->bounded && range_is_small((IntegerRange){arg->min, arg->max}));
    IntegerRange range;
    if (type_layout(arg->type) == LAYOUT_INT || argument_bounds(arg, &range))
        arithmetic_kernels()->to_floats(arg->values, count, small, room);
    else
        for (size_t i = 0; i < count; i++)
            room[i] = integer_to_float(argument_integer(arg, i));
    return room;
}

static bool integers_to_doubles(Call *call, Vector *out, Error *err) {
    double *values = result_values(call, out, err);
    return values != NULL && argument_as_floats(&call->args[0], call->count, values) != NULL;
}

bool result_widened(Call *call, Type from, const int64_t *integers, Vector *out, Error *err) {
    int64_t *halves = result_values(call, out, err), signs = from == TYPE_UBIGINT ? 0 : -1;
    if (halves != NULL)
        arithmetic_kernels()->widen(integers, call->count, signs, halves);
    return halves != NULL;
}

static bool doubles_to_integers(Call *call, Vector *out, Error *err) {
    const double *in = call->args[0].values;
    int64_t *values = result_values(call, out, err);
    if (values == NULL)
        return false;
    double low = (double)type_range(out->type).min, beyond = (double)(type_range(out->type).max + 1);
    for (size_t i = 0; i < call->count; i++) {
        double whole = rint(in[i]);
        if (!(whole >= low && whole < beyond))
            return result_by_rows(call, cast_row, out, err);
        values[i] = (int64_t)whole;
    }
    return true;
}

static bool integers_to_text(Call *call, Vector *out, Error *err) {
    Text *values = result_values(call, out, err);
    char *room = values != NULL ? arena_alloc(call->arena, (size_t)call->count * INTEGER_TEXT_ROOM, err) : NULL;
    if (room != NULL)
        digit_kernels()->write_integers(call->args[0].values, call->count, room, values);
    return room != NULL;
}

/* For 8-byte values. Each is written in its place, with no copy. */
static bool format_all(Call *call, Vector *out, Error *err) {
    enum { ROOM_AT_ONCE = 32 * BATCH_ROWS };
    const Vector *in = &call->args[0];
    Text *texts = result_values(call, out, err);
    char *next = NULL;
    for (size_t i = 0, left = 0; texts != NULL && i < call->count; i++) {
        if (left < DATUM_TEXT_MAX) {
            left = MIN((call->count - i) * DATUM_TEXT_MAX, ROOM_AT_ONCE);
            if ((next = arena_alloc(call->arena, left, err)) == NULL)
                return false;
        }
        texts[i] = datum_format(in->type, (Datum){.i = ((const int64_t *)in->values)[i]}, next);
        next += texts[i].size;
        left -= texts[i].size;
    }
    return texts != NULL;
}

static bool cast_vector(Call *call, Vector *out, Error *err) {
    const Vector *in = &call->args[0];
    Type from = in->type, to = out->type;
    bool from_integer = type_is_integer(from) || from == TYPE_BOOLEAN;
    if (from == to || (from == TYPE_REAL && to == TYPE_DOUBLE))
        return pass_argument(call, out, err);
    if (!use_optimization(call->session, OPTIMIZE_FUNCTION_KERNELS))
        return result_by_rows(call, cast_row, out, err);
    if (from_integer && to == TYPE_DOUBLE)
        return integers_to_doubles(call, out, err);
    if (from_integer && to == TYPE_NUMERIC)
        return result_widened(call, from, in->values, out, err);
    if (type_is_signed_word(from) && to == TYPE_TEXT)
        return integers_to_text(call, out, err);
    if ((is_float(from) || from == TYPE_TIMESTAMP || from == TYPE_DATE) && to == TYPE_TEXT)
        return format_all(call, out, err);
    if (is_float(from) && type_is_signed_word(to))
        return doubles_to_integers(call, out, err);
    IntegerRange range;
    if (from_integer && type_is_integer(to) &&
        (widens(from, to) || (argument_bounds(in, &range) && type_holds(to, range))))
        return pass_argument(call, out, err);
    return result_by_rows(call, cast_row, out, err);
}

static bool date_from_bounds(Call *call, Value *out) {
    const Vector *in = &call->args[0];
    if (in->type != TYPE_TIMESTAMP || !in->bounded)
        return false;
    *out = (Value){.as.i = floor_divide(in->min, MICROS_PER_DAY)};
    return out->as.i == floor_divide(in->max, MICROS_PER_DAY);
}

const Function *cast_function(Type from, Type to) {
    /* The call has the type of the result. */
    static const Function cast = {"cast", {TYPE_ANY}, TYPE_ANY, .hidden = true, .vector = cast_vector};
    static const Function to_date = {
        "cast", {TYPE_ANY}, TYPE_DATE, .hidden = true, .vector = cast_vector, .shortcut = date_from_bounds};
    return cast_kind(from, to) == CAST_NONE ? NULL : to == TYPE_DATE ? &to_date : &cast;
}

bool function_is_cast(const Function *function) { return function->vector == cast_vector; }
