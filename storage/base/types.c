#include "storage/base/value_range.h"
#include "storage/base/value_text_parts.h"

/* A row that lacks a field does not compile. */
#pragma GCC diagnostic error "-Wmissing-field-initializers"

#define NAMED(name) name, name "[]"

/* clang-format off */
const TypeInfo type_table[] = {
    {NAMED("unknown"), CLASS_UNKNOWN, LAYOUT_INT, parse_integer, format_integer, {INT64_MIN, INT64_MAX},
     "n", {TYPE_NULL, "unknown", "unknown", 705, 0, -1}},
    {NAMED("boolean"), CLASS_BOOLEAN, LAYOUT_INT, parse_boolean, format_boolean, {0, 1},
     "b", {TYPE_BOOLEAN, "bool", "boolean", 16, 1000, 1}},
    {NAMED("smallint"), CLASS_INTEGER, LAYOUT_INT, parse_integer, format_integer, {INT16_MIN, INT16_MAX},
     "s", {TYPE_SMALLINT, "int2", "smallint", 21, 1005, 2}},
    {NAMED("integer"), CLASS_INTEGER, LAYOUT_INT, parse_integer, format_integer, {INT32_MIN, INT32_MAX},
     "i", {TYPE_INTEGER, "int4", "integer", 23, 1007, 4}},
    {NAMED("bigint"), CLASS_INTEGER, LAYOUT_INT, parse_integer, format_integer, {INT64_MIN, INT64_MAX},
     "l", {TYPE_BIGINT, "int8", "bigint", 20, 1016, 8}},
    {NAMED("ubigint"), CLASS_INTEGER, LAYOUT_UINT, parse_integer, format_integer, {0, UINT64_MAX},
     "L", {TYPE_UBIGINT, "ubigint", "ubigint", 9020, 9021, 8}},
    {NAMED("numeric"), CLASS_INTEGER, LAYOUT_WIDE, parse_integer, format_integer, {NUMERIC_MIN, NUMERIC_MAX},
     "d:38,0", {TYPE_NUMERIC, "numeric", "numeric", 1700, 1231, -1}},
    {NAMED("real"), CLASS_FLOAT, LAYOUT_FLOAT, parse_float, format_float, {0, 0},
     "f", {TYPE_REAL, "float4", "real", 700, 1021, 4}},
    {NAMED("double precision"), CLASS_FLOAT, LAYOUT_FLOAT, parse_float, format_float, {0, 0},
     "g", {TYPE_DOUBLE, "float8", "double precision", 701, 1022, 8}},
    {NAMED("text"), CLASS_TEXT, LAYOUT_TEXT, NULL, format_text, {0, 0},
     "u", {TYPE_TEXT, "text", "text", 25, 1009, -1}},
    {NAMED("date"), CLASS_DATETIME, LAYOUT_INT, parse_datetime, format_datetime, {DATE_MIN, DATE_MAX},
     "tdD", {TYPE_DATE, "date", "date", 1082, 1182, 4}},
    {NAMED("timestamp"), CLASS_DATETIME, LAYOUT_INT, parse_datetime, format_datetime, {TIMESTAMP_MIN, TIMESTAMP_MAX},
     "tsu:UTC", {TYPE_TIMESTAMP, "timestamptz", "timestamp with time zone", 1184, 1185, 8}},
    {NAMED("interval"), CLASS_INTERVAL, LAYOUT_INTERVAL, parse_interval, format_interval, {0, 0},
     "tin", {TYPE_INTERVAL, "interval", "interval", 1186, 1187, 16}},
    {NAMED("array"), CLASS_ARRAY, LAYOUT_TEXT, NULL, format_array_briefly, {0, 0},
     "+l", {TYPE_ARRAY, "anyarray", "anyarray", 2277, 0, -1}},
};
/* clang-format on */
static_assert(COUNT_OF(type_table) == TYPE_COUNT + 1, "each type needs a row, in the order of `Type`");

int datum_compare(Type type, Datum a, Datum b) {
    switch (type_layout(type)) {
    case LAYOUT_INT: return THREE_WAY(a.i, b.i);
    case LAYOUT_UINT: return THREE_WAY(a.u, b.u);
    case LAYOUT_FLOAT: return THREE_WAY(double_rank(a.f), double_rank(b.f));
    case LAYOUT_WIDE: return THREE_WAY(a.wide, b.wide);
    case LAYOUT_TEXT: return text_compare(a.text, b.text);
    case LAYOUT_INTERVAL: return THREE_WAY(interval_span(a.interval), interval_span(b.interval));
    }
    __builtin_unreachable();
}
