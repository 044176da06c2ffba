#include "client/library/convert.h"
#include "storage/base/value_range.h"
#include "storage/base/value_text.h"
#include <math.h>

static bool does_not_fit(Type from, Datum value, Type to, Error *err) {
    char buffer[DATUM_TEXT_MAX];
    Text text = datum_format(type_layout(from) == LAYOUT_INT ? TYPE_BIGINT : from, value, buffer);
    return error_set(err, SQLSTATE_OUT_OF_RANGE, "type %s cannot hold the value %.*s", type_name(to), TEXT_ARGS(text));
}

static bool as_whole_number(Type type, Datum value, Int128 *whole) {
    bool is_float = type_layout(type) == LAYOUT_FLOAT;
    if (is_float && (!(fabs(value.f) < 0x1p127) || value.f != trunc(value.f)))
        return false;
    *whole = is_float ? (Int128)value.f : datum_to_integer(type, value);
    return true;
}

static bool from_whole_number(Int128 whole, Type type, Datum *out) {
    if (type_layout(type) != LAYOUT_FLOAT)
        return datum_from_integer(type, whole, out);
    out->f = type == TYPE_REAL ? (float)whole : (double)whole;
    return out->f < 0x1p127 && (Int128)out->f == whole;
}

static bool is_moment(Type type) { return type == TYPE_DATE || type == TYPE_TIMESTAMP; }

static bool convert_moment(Type from, Datum value, Type to, Datum *out) {
    Int128 micros = (Int128)value.i * (from == TYPE_DATE ? MICROS_PER_DAY : 1);
    if (to == TYPE_TIMESTAMP)
        return from_whole_number(micros, to, out);
    return micros % MICROS_PER_DAY == 0 && from_whole_number(micros / MICROS_PER_DAY, to, out);
}

static bool convert_number(Type from, Datum value, Type to, Datum *out) {
    if (type_layout(from) == LAYOUT_FLOAT && type_layout(to) == LAYOUT_FLOAT) {
        out->f = to == TYPE_REAL ? (float)value.f : value.f;
        return (isinf(out->f) != 0) == (isinf(value.f) != 0) && (out->f == 0) == (value.f == 0);
    }
    Int128 whole;
    return as_whole_number(from, value, &whole) && from_whole_number(whole, to, out);
}

bool convert_exactly(Type from, Datum value, Type to, Datum *out, Error *err) {
    if (is_moment(from) && is_moment(to))
        return convert_moment(from, value, to, out) || does_not_fit(from, value, to, err);
    if ((type_is_number(from) && type_is_number(to)) || (from == TYPE_BOOLEAN && to == TYPE_BOOLEAN))
        return convert_number(from, value, to, out) || does_not_fit(from, value, to, err);
    if (from != to)
        return error_set(err, SQLSTATE_DATATYPE_MISMATCH, "type %s cannot hold a value of type %s", type_name(to),
                         type_name(from));
    *out = value;
    return true;
}

bool check_text(Text text, Error *err) {
    size_t valid = text_valid_prefix(text);
    return valid == text.size ||
           error_set(err, SQLSTATE_INVALID_ENCODING, "text is not valid UTF-8: byte %zu is 0x%02x", valid + 1,
                     (unsigned char)text.data[valid]);
}

static bool convert_element(Type from, Value *value, Type to, Error *err) {
    if (from != TYPE_TEXT)
        return convert_exactly(from, value->as, to, &value->as, err);
    return check_text(value->as.text, err) && datum_parse(to, value->as.text, &value->as, err);
}

bool convert_array(const counterdb_array *given, Type to, Arena *arena, Datum *out, Error *err) {
    const counterdb_column *elements = &given->elements;
    if (!type_is_array(to))
        return error_set(err, SQLSTATE_DATATYPE_MISMATCH, "type %s cannot hold an array", type_name(to));
    if (given->count > 0 &&
        ((unsigned)elements->type >= TYPE_COUNT || (elements->values == NULL && elements->type != COUNTERDB_NULL)))
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "an array needs values, of a type that is not an array");
    Vector vector = vector_flat((Type)elements->type, elements->values, elements->nulls, 0);
    ArrayBuilder builder = array_builder(to, arena);
    for (size_t i = 0; i < given->count; i++) {
        Value value = vector.type == TYPE_NULL ? (Value){.null = true} : vector_value(&vector, i);
        if ((!value.null && !convert_element(vector.type, &value, builder.element, err)) ||
            !array_add(&builder, value, err))
            return error_prefix(err, "element %zu", i + 1);
    }
    return array_finish(&builder, out, err);
}

bool unpack_array(Type type, Datum array, Arena *arena, counterdb_array *out, Error *err) {
    Vector elements;
    if (!array_to_vector(type, array, arena, &elements, err))
        return false;
    *out = (counterdb_array){{(counterdb_type)elements.type, elements.values, elements.nulls}, elements.size};
    return true;
}

bool column_of_vector(const Vector *flat, Arena *arena, counterdb_column *out, Error *err) {
    *out = (counterdb_column){(counterdb_type)flat->type, flat->values, flat->nulls};
    if (!type_is_array(flat->type))
        return true;
    counterdb_array *arrays = ARENA_ARRAY(arena, counterdb_array, flat->size, err);
    for (uint32_t row = 0; arrays != NULL && row < flat->size; row++)
        if (!vector_is_null(flat, row) &&
            !unpack_array(flat->type, vector_value(flat, row).as, arena, &arrays[row], err))
            return false;
    out->values = arrays;
    return arrays != NULL;
}
