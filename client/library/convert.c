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
