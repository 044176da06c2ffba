#include "sql/io/pg_values.h"
#include "sql/functions/registry.h"
#include "sql/wire/message.h"
#include "sql/wire/types.h"
#include "storage/base/buffer.h"
#include "storage/base/value_range.h"
#include "storage/base/value_text_parts.h"
#include <math.h>
#include <stdlib.h>

#define SQLSTATE_INVALID_BINARY "22P03"

/* PostgreSQL counts from 2000, and writes a numeric in digits of base 10,000. */
enum { EPOCH_DAYS = 10957, NUMERIC_BASE = 10000, NUMERIC_NEGATIVE = 0x4000 };
enum { NUMERIC_NAN = 0xc000, NUMERIC_INFINITY = 0xd000, NUMERIC_MINUS_INFINITY = 0xf000 };

typedef union {
    float value;
    uint32_t bits;
} FloatBits;

/* `value` times 10,000 to the power of `weight`, shown with `decimals` places. */
static char *write_numeric(char *out, Int128 value, int weight, int decimals) {
    uint16_t digits[10];
    size_t count = 0, zeroes = 0;
    for (UInt128 rest = value < 0 ? -(UInt128)value : (UInt128)value; rest > 0; rest /= NUMERIC_BASE)
        digits[count++] = (uint16_t)(rest % NUMERIC_BASE);
    while (zeroes < count && digits[zeroes] == 0)
        zeroes++;
    out = write_big_endian(out, count - zeroes, 2);
    out = write_big_endian(out, count > 0 ? count - 1 + (size_t)weight : 0, 2);
    out = write_big_endian(out, value < 0 ? NUMERIC_NEGATIVE : 0, 2);
    out = write_big_endian(out, (uint64_t)decimals, 2);
    while (count > zeroes)
        out = write_big_endian(out, digits[--count], 2);
    return out;
}

/* With the digits that its text has. */
static char *write_double_as_numeric(char *out, double value) {
    if (!isfinite(value)) {
        uint64_t sign = isnan(value) ? NUMERIC_NAN : value > 0 ? NUMERIC_INFINITY : NUMERIC_MINUS_INFINITY;
        return write_big_endian(out, sign << 16, 8);
    }
    char room[DATUM_TEXT_MAX], text[DATUM_TEXT_MAX + 1];
    Text spelt = datum_format(TYPE_DOUBLE, (Datum){.f = fabs(value)}, room);
    *(char *)mempcpy(text, spelt.data, spelt.size) = '\0';
    Int128 digits = 0;
    int exponent = 0;
    const char *at = text, *point = strchr(text, '.');
    for (; *at != '\0' && *at != 'e'; at++) {
        digits = at != point ? digits * 10 + (*at - '0') : digits;
        exponent -= point != NULL && at > point;
    }
    exponent += *at == 'e' ? (int)strtol(at + 1, NULL, 10) : 0;
    int decimals = MAX(-exponent, 0);
    for (; exponent % 4 != 0; exponent--)
        digits *= 10;
    return write_numeric(out, value < 0 ? -digits : digits, exponent / 4, decimals);
}

static char *write_binary(char *out, Type type, Datum datum) {
    switch (type) {
    case TYPE_BOOLEAN: return write_big_endian(out, datum.u, 1);
    case TYPE_SMALLINT: return write_big_endian(out, datum.u, 2);
    case TYPE_INTEGER: return write_big_endian(out, datum.u, 4);
    case TYPE_UBIGINT:
    case TYPE_NUMERIC: return write_numeric(out, datum_to_integer(type, datum), 0, 0);
    case TYPE_REAL: return write_big_endian(out, (FloatBits){(float)datum.f}.bits, 4);
    case TYPE_DATE: return write_big_endian(out, datum.u - EPOCH_DAYS, 4);
    case TYPE_TIMESTAMP: return write_big_endian(out, datum.u - EPOCH_DAYS * MICROS_PER_DAY, 8);
    case TYPE_INTERVAL:
        out = write_big_endian(out, (uint64_t)datum.interval.micros, 8);
        out = write_big_endian(out, (uint32_t)datum.interval.days, 4);
        return write_big_endian(out, (uint32_t)datum.interval.months, 4);
    default: return write_big_endian(out, datum.u, 8);
    }
}

char *value_write(char *out, const Vector *vector, size_t index, bool binary) {
    Type type = vector->type;
    if (type == TYPE_TEXT) {
        Text text = ((const Text *)vector->values)[index];
        return text.size > 0 ? mempcpy(out, text.data, text.size) : out;
    }
    const int64_t *words = vector->values;
    if (!binary && type == TYPE_TIMESTAMP)
        return write_zoned_timestamp(out, words[index]);
    if (!binary && type_is_signed_word(type))
        return write_integer(out, words[index]);
    Datum datum = vector_value(vector, index).as;
    return binary ? write_binary(out, type, datum) : out + datum_format(type, datum, out).size;
}

char *value_write_converted(char *out, const Vector *vector, size_t index) {
    Datum datum = vector_value(vector, index).as;
    if (vector->type == TYPE_DOUBLE)
        return write_double_as_numeric(out, datum.f);
    return write_binary(out, TYPE_DOUBLE, (Datum){.f = (double)datum_to_integer(vector->type, datum)});
}

static Text format_element(Type type, Datum datum, char buffer[DATUM_TEXT_MAX]) {
    return type == TYPE_TIMESTAMP ? text_written(buffer, write_zoned_timestamp(buffer, datum.i))
                                  : datum_format(type, datum, buffer);
}

static bool append_32(TextBuilder *bytes, uint64_t number, Error *err) {
    char room[sizeof(uint32_t)];
    return builder_append(bytes, text_written(room, write_big_endian(room, number, sizeof room)), err);
}

static bool write_binary_array(Type type, Datum datum, Arena *arena, Text *out, Error *err) {
    enum { LAST_BYTE_OF_NULL_FLAG = 7 };
    TextBuilder bytes = {arena};
    Array array = array_open(type, datum);
    /* The dimensions, whether it has NULLs and the elements' type; then the dimension's length and first place. */
    bool ok = append_32(&bytes, array.count > 0, err) && append_32(&bytes, 0, err) &&
              append_32(&bytes, pg_oid_of(array.element), err) &&
              (array.count == 0 || (append_32(&bytes, array.count, err) && append_32(&bytes, 1, err)));
    for (Value value; ok && array_next(&array, &value);) {
        char room[WIRE_VALUE_MAX];
        Text element = value.null || array.element == TYPE_TEXT
                           ? value.as.text
                           : text_written(room, write_binary(room, array.element, value.as));
        if (value.null)
            bytes.data[LAST_BYTE_OF_NULL_FLAG] = 1;
        ok = append_32(&bytes, value.null ? UINT32_MAX : element.size, err) && builder_append(&bytes, element, err);
    }
    *out = (Text){bytes.data, bytes.size};
    return ok;
}

bool arrays_write(Vector *vector, bool binary, Arena *arena, Error *err) {
    Text *texts = ARENA_ARRAY(arena, Text, vector->size, err);
    for (uint32_t i = 0; texts != NULL && i < vector->size; i++) {
        Value array = vector_value(vector, i);
        if (!array.null && !(binary ? write_binary_array(vector->type, array.as, arena, &texts[i], err)
                                    : array_format(vector->type, array.as, format_element, arena, &texts[i], err)))
            return false;
    }
    vector->type = TYPE_TEXT;
    vector->values = texts;
    return texts != NULL;
}

Type parameter_type(uint32_t oid) {
    const PgType *known = pg_type_by_oid(oid), *element = known == NULL ? pg_element_by_oid(oid) : NULL;
    if (element != NULL)
        return TYPE_ARRAY | element->type;
    return known != NULL && known->type != TYPE_TEXT ? known->type : TYPE_NULL;
}

static bool bad_binary(Error *err) { return error_set(err, SQLSTATE_INVALID_BINARY, "incorrect binary data format"); }

/* 9007199254740993.0 is whole, and as a double it would lose its last digit. */
static Text without_zero_fraction(Text number) {
    size_t size = number.size;
    while (size > 0 && number.data[size - 1] == '0')
        size--;
    return size > 1 && number.data[size - 1] == '.' ? (Text){number.data, size - 1} : number;
}

static bool read_text(Type type, Text text, Arena *arena, Parameter *out, Error *err) {
    if (text_valid_prefix(text) < text.size)
        return error_set(err, SQLSTATE_INVALID_ENCODING, "it is not valid UTF-8");
    *out = (Parameter){type, {.as.text = text}};
    if (type == TYPE_NULL)
        return value_keep(TYPE_TEXT, &out->value, arena, err);
    if (type_element(type) == TYPE_NUMERIC &&
        datum_from_text(type, without_zero_fraction(text), arena, &out->value.as, &(Error){0}))
        return true;
    *out = (Parameter){cast_target(TYPE_TEXT, type)};
    return datum_from_text(out->type, text, arena, &out->value.as, err);
}

static bool spell_numeric(Message *in, Buffer *text, Error *err) {
    int count = get_16(in), weight = (int16_t)get_16(in), sign = get_16(in);
    get_16(in); /* The digits to display. */
    if (sign != 0 && sign != NUMERIC_NEGATIVE)
        return buffer_printf(text, err, "%s",
                             sign == NUMERIC_INFINITY         ? "Infinity"
                             : sign == NUMERIC_MINUS_INFINITY ? "-Infinity"
                                                              : "NaN");
    bool ok = buffer_printf(text, err, "%s0", sign != 0 ? "-" : "");
    for (int i = 0; ok && i < MAX(count, weight + 1); i++) {
        unsigned digit = i < count ? get_16(in) : 0;
        ok = digit < NUMERIC_BASE ? buffer_printf(text, err, "%04u", digit) : bad_binary(err);
    }
    return ok && (count <= weight + 1 || buffer_printf(text, err, "e%d", 4 * (weight + 1 - count)));
}

static bool read_fixed(const PgType *type, Message *in, Datum *out, Error *err) {
    if (type->type == TYPE_INTERVAL) {
        out->interval.micros = (int64_t)get_unsigned(in, 8);
        out->interval.days = (int32_t)get_32(in);
        out->interval.months = (int32_t)get_32(in);
        return true;
    }
    out->u = get_unsigned(in, (size_t)type->size);
    if (type->type == TYPE_REAL)
        out->f = (FloatBits){.bits = (uint32_t)out->u}.value;
    if (type_layout(type->type) != LAYOUT_INT || type->oid == OID_OID)
        return true;
    int unused_bits = 64 - 8 * type->size;
    Int128 value = (int64_t)(out->u << unused_bits) >> unused_bits;
    value += type->type == TYPE_DATE ? EPOCH_DAYS : type->type == TYPE_TIMESTAMP ? EPOCH_DAYS * MICROS_PER_DAY : 0;
    return datum_from_integer(type->type, type->type == TYPE_BOOLEAN ? value != 0 : value, out) ||
           error_out_of_range(type->type, err);
}

/* Numerics are read one by one, and all become doubles if any has a fraction. */
static bool read_array(const PgType *element, Message *in, Arena *arena, Parameter *out, Error *err) {
    uint32_t dimensions = get_32(in);
    get_32(in); /* Whether it has NULLs. */
    uint32_t oid = get_32(in), count = dimensions == 1 ? (uint32_t)(get_unsigned(in, 8) >> 32) : 0;
    if (dimensions > 1)
        return error_array_of_arrays(err);
    if (pg_type_by_oid(oid) == NULL || pg_type_by_oid(oid)->type != element->type || count > in->rest.size / 4)
        return bad_binary(err);
    Parameter *items = ARENA_ARRAY(arena, Parameter, count, err);
    Type type = element->type;
    for (uint32_t i = 0; items != NULL && i < count; i++) {
        uint32_t size = get_32(in);
        items[i].value.null = size == UINT32_MAX;
        if (!items[i].value.null && !parameter_read(oid, get_bytes(in, size), true, arena, &items[i], err))
            return false;
        type = items[i].type == TYPE_DOUBLE ? TYPE_DOUBLE : type;
    }
    ArrayBuilder builder = array_builder(out->type = TYPE_ARRAY | type, arena);
    for (Parameter *item = items; items != NULL && item < items + count; item++)
        if ((item->type == TYPE_NUMERIC &&
             !cast_datum(item->type, type, item->value.as, arena, &item->value.as, err)) ||
            !array_add(&builder, item->value, err))
            return false;
    return items != NULL && array_finish(&builder, &out->value.as, err);
}

bool parameter_read(uint32_t oid, Text bytes, bool binary, Arena *arena, Parameter *out, Error *err) {
    const PgType *known = pg_type_by_oid(oid);
    Type type = parameter_type(oid);
    if (!binary || (known != NULL && known->type == TYPE_TEXT))
        return read_text(type, bytes, arena, out, err);
    if (known == NULL && !type_is_array(type))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "the type with OID %u is not supported", oid);
    Message in = {.rest = bytes};
    Buffer text = {.budget = arena->budget};
    *out = (Parameter){type};
    bool ok = known == NULL ? read_array(pg_element_by_oid(oid), &in, arena, out, err)
              : known->size > 0
                  ? read_fixed(known, &in, &out->value.as, err)
                  : spell_numeric(&in, &text, err) && read_text(type, buffer_text(&text), arena, out, err);
    buffer_reset(&text);
    return ok && (message_check_end(&in, err) || bad_binary(err));
}
