#include "client/library/arrow_read.h"
#include "storage/base/mask.h"
#include "storage/base/text_scan.h"
#include "storage/base/value_range.h"
#include "storage/base/value_text_parts.h"
#include <stdlib.h>

typedef enum {
    KIND_NULL,
    KIND_BIT,
    KIND_SIGNED,
    KIND_UNSIGNED,
    KIND_FLOAT,
    KIND_DECIMAL,
    KIND_TEXT,
    KIND_TEXT_VIEW,
    KIND_TIME, /* A count of units, since 1970 or not. */
    KIND_MONTHS,
    KIND_DAYS_MILLISECONDS,
    KIND_MONTHS_DAYS_NANOSECONDS,
    KIND_LIST,
    KIND_FIXED_LIST
} Kind;

struct ArrowFormat {
    const char *start; /* Of the format string. */
    Kind kind;
    Type type;
    int width;
    int64_t multiplier, divisor; /* From its unit of time to the type's. */
};

static const ArrowFormat formats[] = {
    {"n", KIND_NULL, TYPE_NULL},
    {"b", KIND_BIT, TYPE_BOOLEAN},
    {"c", KIND_SIGNED, TYPE_SMALLINT, 1},
    {"s", KIND_SIGNED, TYPE_SMALLINT, 2},
    {"i", KIND_SIGNED, TYPE_INTEGER, 4},
    {"l", KIND_SIGNED, TYPE_BIGINT, 8},
    {"C", KIND_UNSIGNED, TYPE_SMALLINT, 1},
    {"S", KIND_UNSIGNED, TYPE_INTEGER, 2},
    {"I", KIND_UNSIGNED, TYPE_BIGINT, 4},
    {"L", KIND_UNSIGNED, TYPE_UBIGINT, 8},
    {"f", KIND_FLOAT, TYPE_REAL, 4},
    {"g", KIND_FLOAT, TYPE_DOUBLE, 8},
    {"d:", KIND_DECIMAL, TYPE_NUMERIC, 16},
    {"u", KIND_TEXT, TYPE_TEXT, 4},
    {"U", KIND_TEXT, TYPE_TEXT, 8},
    {"vu", KIND_TEXT_VIEW, TYPE_TEXT},
    {"tdD", KIND_SIGNED, TYPE_DATE, 4},
    {"tdm", KIND_TIME, TYPE_DATE, 8, 1, MICROS_PER_DAY / 1000},
    {"tss:", KIND_TIME, TYPE_TIMESTAMP, 8, MICROS_PER_SECOND, 1},
    {"tsm:", KIND_TIME, TYPE_TIMESTAMP, 8, 1000, 1},
    {"tsu:", KIND_SIGNED, TYPE_TIMESTAMP, 8},
    {"tsn:", KIND_TIME, TYPE_TIMESTAMP, 8, 1, 1000},
    {"tDs", KIND_TIME, TYPE_INTERVAL, 8, MICROS_PER_SECOND, 1},
    {"tDm", KIND_TIME, TYPE_INTERVAL, 8, 1000, 1},
    {"tDu", KIND_TIME, TYPE_INTERVAL, 8, 1, 1},
    {"tDn", KIND_TIME, TYPE_INTERVAL, 8, 1, 1000},
    {"tiM", KIND_MONTHS, TYPE_INTERVAL},
    {"tiD", KIND_DAYS_MILLISECONDS, TYPE_INTERVAL},
    {"tin", KIND_MONTHS_DAYS_NANOSECONDS, TYPE_INTERVAL},
    {"+l", KIND_LIST, TYPE_ARRAY, 4},
    {"+L", KIND_LIST, TYPE_ARRAY, 8},
    {"+w:", KIND_FIXED_LIST, TYPE_ARRAY},
};

static bool refuse_format(const char *format, Error *err) {
    static const char *const names[][2] = {{"z", "binary"},     {"Z", "binary"},          {"vz", "binary"},
                                           {"w:", "binary"},    {"tt", "time"},           {"+s", "struct"},
                                           {"+m", "map"},       {"+u", "union"},          {"e", "float16"},
                                           {"+v", "list view"}, {"+r", "run-end encoded"}};
    const char *name = format;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        name = text_starts(text_of(format), names[i][0]) ? names[i][1] : name;
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "Arrow's type %s has no match in SQL", name);
    return error_hint(err, "Cast the column, or leave it out.");
}

/* "d:PRECISION,SCALE[,BITS]". With a scale it becomes a double, as in SQL, unless it is for a column of integers. */
static void take_decimal(ArrowColumn *column, const char *format, Type target) {
    char *rest = strchrnul(format, ',');
    column->parameter = *rest == ',' ? (int)strtol(rest + 1, &rest, 10) : 0;
    column->width = *rest == ',' ? (int)strtol(rest + 1, NULL, 10) / 8 : column->width;
    if (column->parameter > 0 && !type_is_integer(type_element(target)))
        column->type = TYPE_DOUBLE;
}

static bool take_inner(ArrowColumn *column, const ArrowSchema *schema, Type target, Arena *arena, Error *err) {
    bool is_list = column->type == TYPE_ARRAY;
    column->is_coded = schema->dictionary != NULL;
    if (!is_list && !column->is_coded)
        return true;
    if ((column->inner = arrow_column(is_list ? schema->children[0] : schema->dictionary, target, arena, err)) == NULL)
        return false;
    Type inner = column->inner->type;
    column->type = is_list ? TYPE_ARRAY | (inner != TYPE_NULL ? inner : TYPE_TEXT) : inner;
    return !is_list || !type_is_array(inner) || error_array_of_arrays(err);
}

ArrowColumn *arrow_column(const ArrowSchema *schema, Type target, Arena *arena, Error *err) {
    const ArrowFormat *format = formats;
    while (format < formats + COUNT_OF(formats) && !text_starts(text_of(schema->format), format->start))
        format++;
    ArrowColumn *column = ARENA_NEW(arena, ArrowColumn, err);
    if (column == NULL || (format == formats + COUNT_OF(formats) && !refuse_format(schema->format, err)))
        return NULL;
    *column = (ArrowColumn){format, format->type, format->width};
    if (format->kind == KIND_DECIMAL)
        take_decimal(column, schema->format, target);
    if (format->kind == KIND_FIXED_LIST)
        column->parameter = (int)strtol(schema->format + strlen(format->start), NULL, 10);
    return take_inner(column, schema, target, arena, err) ? column : NULL;
}

static bool bit_at(const uint8_t *bits, int64_t at) { return bits[at / 8] >> (at % 8) & 1; }

/* Buffers need not be aligned. */
#define LOAD(T, buffer, at) (*(T *)memcpy(&(T){0}, (const char *)(buffer) + (at) * sizeof(T), sizeof(T)))

static ALWAYS_INLINE int64_t signed_at(const void *buffer, int width, int64_t at) {
    return width == 8   ? LOAD(int64_t, buffer, at)
           : width == 4 ? LOAD(int32_t, buffer, at)
           : width == 2 ? LOAD(int16_t, buffer, at)
                        : LOAD(int8_t, buffer, at);
}

static ALWAYS_INLINE uint64_t unsigned_at(const void *buffer, int width, int64_t at) {
    return (uint64_t)signed_at(buffer, width, at) & UINT64_MAX >> (64 - 8 * width);
}

static ALWAYS_INLINE Text text_at(const ArrowArray *array, int width, int64_t at) {
    int64_t begin = signed_at(array->buffers[1], width, at), end = signed_at(array->buffers[1], width, at + 1);
    return (Text){end > begin ? (const char *)array->buffers[2] + begin : "", (size_t)(end - begin)};
}

/* A view is a length, and then either up to 12 bytes, or a prefix, the number of a buffer and an offset in it. */
static ALWAYS_INLINE Text text_view_at(const ArrowArray *array, int64_t at) {
    const char *view = (const char *)array->buffers[1] + at * 16;
    size_t size = LOAD(uint32_t, view, 0);
    if (size <= 12)
        return (Text){view + 4, size};
    return (Text){(const char *)array->buffers[2 + LOAD(int32_t, view, 2)] + LOAD(int32_t, view, 3), size};
}

static bool refuse_fraction(Type type, Error *err) {
    error_set(err, SQLSTATE_DATETIME_OVERFLOW, "type %s cannot hold a fraction of a %s", type_name(type),
              type == TYPE_DATE ? "day" : "microsecond");
    return type != TYPE_DATE && error_hint(err, "Round the column first; in pandas, with .dt.round('us').");
}

static ALWAYS_INLINE bool read_time(const ArrowFormat *format, int64_t units, int64_t *out, Error *err) {
    /* The usual divisor is spelt out, because dividing by a constant is many times faster. */
    int64_t quotient = format->divisor == 1000 ? units / 1000 : format->divisor == 1 ? units : units / format->divisor;
    if (quotient * format->divisor != units)
        return refuse_fraction(format->type, err);
    return !__builtin_mul_overflow(quotient, format->multiplier, out) || error_out_of_range(format->type, err);
}

static bool read_interval(ArrowInterval given, Interval *out, Error *err) {
    *out = (Interval){given.nanoseconds / 1000, given.days, given.months};
    return given.nanoseconds % 1000 == 0 || refuse_fraction(TYPE_INTERVAL, err);
}

/* Through text, so that it is rounded once. */
static bool decimal_to_double(Int128 digits, int scale, Datum *out, Error *err) {
    char text[2 * DATUM_TEXT_MAX];
    char *end = text + datum_format(TYPE_NUMERIC, (Datum){.wide = digits}, text).size;
    end = write_integer(stpcpy(end, "e"), -scale);
    if (!datum_parse(TYPE_DOUBLE, text_written(text, end), out, err))
        return false;
    return double_keeps_digits(out->f, text_written(text, end)) ||
           error_set(err, SQLSTATE_OUT_OF_RANGE, "the decimal has more digits than type double precision can hold") ||
           error_hint(err, "Cast the column to float64 to round it, or to a string to keep every digit.");
}

static bool read_decimal(const ArrowColumn *column, const void *buffer, int64_t at, Datum *out, Error *err) {
    int width = column->width, scale = column->parameter;
    Int128 digits = width < 16 ? signed_at(buffer, width, at) : LOAD(Int128, buffer, at * (width / 16));
    if (width == 32 && LOAD(Int128, buffer, 2 * at + 1) != digits >> 127)
        return error_out_of_range(TYPE_NUMERIC, err);
    if (column->type == TYPE_DOUBLE)
        return decimal_to_double(digits, scale, out, err);
    for (; scale > 0; scale--, digits /= 10)
        if (digits % 10 != 0)
            return error_set(err, SQLSTATE_OUT_OF_RANGE, "a column of integers cannot hold a fraction");
    for (; scale < 0; scale++) {
        if (digits > NUMERIC_MAX / 10 || digits < NUMERIC_MIN / 10)
            return error_out_of_range(TYPE_NUMERIC, err);
        digits *= 10;
    }
    out->wide = digits;
    return true;
}

/* One column's rows on their way. */
typedef struct {
    const ArrowColumn *column;
    const ArrowArray *array;
    const int64_t *positions; /* In the buffers. */
    size_t count;
    void *values; /* Zeroed. */
    size_t *failed;
} Reading;

static ALWAYS_INLINE bool read_value(const Reading *r, Kind kind, int width, size_t i, Error *err) {
    const void *buffer = r->array->buffers[1];
    int64_t at = r->positions[i], *word = (int64_t *)r->values + i;
    Datum *datum = (Datum *)((char *)r->values + i * type_width(r->column->type));
    Datum decimal;
    switch (kind) {
    case KIND_BIT: *word = bit_at(buffer, at); return true;
    case KIND_SIGNED: *word = signed_at(buffer, width, at); return true;
    case KIND_UNSIGNED: *word = (int64_t)unsigned_at(buffer, width, at); return true;
    case KIND_FLOAT: *(double *)word = width == 4 ? LOAD(float, buffer, at) : LOAD(double, buffer, at); return true;
    case KIND_TEXT: ((Text *)r->values)[i] = text_at(r->array, width, at); return true;
    case KIND_TEXT_VIEW: ((Text *)r->values)[i] = text_view_at(r->array, at); return true;
    case KIND_TIME:
        return read_time(r->column->format, LOAD(int64_t, buffer, at),
                         r->column->type == TYPE_INTERVAL ? &datum->interval.micros : word, err);
    case KIND_MONTHS: datum->interval.months = LOAD(int32_t, buffer, at); return true;
    case KIND_DAYS_MILLISECONDS:
        datum->interval = (Interval){(int64_t)LOAD(int32_t, buffer, 2 * at + 1) * 1000, LOAD(int32_t, buffer, 2 * at)};
        return true;
    case KIND_MONTHS_DAYS_NANOSECONDS: return read_interval(LOAD(ArrowInterval, buffer, at), &datum->interval, err);
    default:
        return read_decimal(r->column, buffer, at, &decimal, err) &&
               memcpy((void *)datum, &decimal, type_width(r->column->type)) != NULL;
    }
}

static ALWAYS_INLINE bool read_each(Reading r, Kind kind, int width, Error *err) {
    for (size_t i = 0; i < r.count; i++) {
        if (r.positions[i] >= 0 && !read_value(&r, kind, width, i, err)) {
            *r.failed = i;
            return false;
        }
    }
    return true;
}

/* The usual kinds get a loop each. */
static bool read_values(Reading r, Error *err) {
    Kind kind = r.column->format->kind;
    int width = r.column->width;
    if (width == 8 && (kind == KIND_SIGNED || kind == KIND_UNSIGNED))
        return read_each(r, KIND_SIGNED, 8, err);
    switch (kind) {
    case KIND_SIGNED: return read_each(r, KIND_SIGNED, width, err);
    case KIND_FLOAT: return read_each(r, KIND_FLOAT, width, err);
    case KIND_TEXT: return width == 4 ? read_each(r, KIND_TEXT, 4, err) : read_each(r, KIND_TEXT, 8, err);
    default: return read_each(r, kind, width, err);
    }
}

static bool read_list(const Reading *r, int64_t at, Arena *arena, counterdb_array *out, Error *err) {
    const ArrowColumn *column = r->column;
    bool is_fixed = column->format->kind == KIND_FIXED_LIST;
    int64_t begin = is_fixed ? at * column->parameter : signed_at(r->array->buffers[1], column->width, at);
    int64_t end = is_fixed ? begin + column->parameter : signed_at(r->array->buffers[1], column->width, at + 1);
    out->count = (size_t)(end - begin);
    int64_t *positions = ARENA_ARRAY(arena, int64_t, out->count, err);
    for (size_t i = 0; positions != NULL && i < out->count; i++)
        positions[i] = begin + (int64_t)i;
    return positions != NULL && arrow_read(column->inner, r->array->children[0], positions, out->count, arena,
                                           &out->elements, &(size_t){0}, err);
}

static bool read_lists(Reading r, Arena *arena, Error *err) {
    for (size_t i = 0; i < r.count; i++) {
        *r.failed = i;
        if (r.positions[i] >= 0 && !read_list(&r, r.positions[i], arena, (counterdb_array *)r.values + i, err))
            return false;
    }
    return true;
}

static bool look_up(const ArrowColumn *column, const ArrowArray *array, int64_t *positions, size_t count,
                    size_t *failed, Error *err) {
    for (size_t i = 0; i < count; i++) {
        if (positions[i] < 0)
            continue;
        uint64_t index = unsigned_at(array->buffers[1], column->width, positions[i]);
        if (index >= (uint64_t)array->dictionary->length) {
            *failed = i;
            return error_set(err, SQLSTATE_DATA_EXCEPTION, "the index is outside its dictionary");
        }
        positions[i] = (int64_t)index;
    }
    return true;
}

bool arrow_locate(const ArrowArray *array, int64_t *positions, size_t count) {
    const uint8_t *validity = array->null_count != 0 ? array->buffers[0] : NULL;
    int64_t offset = array->offset, signs = 0;
    for (size_t i = 0; i < count; i++) {
        if (positions[i] >= 0)
            positions[i] = validity == NULL || bit_at(validity, positions[i] + offset) ? positions[i] + offset : -1;
        signs |= positions[i];
    }
    return signs < 0;
}

bool arrow_read(const ArrowColumn *column, const ArrowArray *array, int64_t *positions, size_t count, Arena *arena,
                counterdb_column *out, size_t *failed, Error *err) {
    *out = (counterdb_column){(counterdb_type)column->type};
    if (column->type == TYPE_NULL)
        return true;
    bool has_nulls = arrow_locate(array, positions, count), is_list = type_is_array(column->type);
    if (column->is_coded)
        return look_up(column, array, positions, count, failed, err) &&
               arrow_read(column->inner, array->dictionary, positions, count, arena, out, failed, err);
    uint64_t *nulls = has_nulls ? ARENA_ARRAY(arena, uint64_t, mask_words(count), err) : NULL;
    void *values = arena_zeroed(arena, count, is_list ? sizeof(counterdb_array) : type_width(column->type), err);
    if (values == NULL || (has_nulls && nulls == NULL))
        return false;
    for (size_t i = 0; has_nulls && i < count; i++)
        if (positions[i] < 0)
            mask_set(nulls, i);
    out->values = values;
    out->nulls = nulls;
    Reading reading = {column, array, positions, count, values, failed};
    return is_list ? read_lists(reading, arena, err) : read_values(reading, err);
}
