/* The table of types. Stored files hold the numbers of its rows, so add at the end.
 *
 * A row has the type's constant, class, layout and name, and then the rest of a `TypeInfo`. */
#pragma once

/* clang-format off */
#define TYPES(X) \
    /* A NULL that nothing has given a type. */ \
    X(TYPE_NULL, CLASS_UNKNOWN, LAYOUT_INT, "unknown", parse_integer, format_integer, \
      {INT64_MIN, INT64_MAX}, "n", {TYPE_NULL, "unknown", "unknown", 705, 0, -1}) \
    X(TYPE_BOOLEAN, CLASS_BOOLEAN, LAYOUT_INT, "boolean", parse_boolean, format_boolean, \
      {0, 1}, "b", {TYPE_BOOLEAN, "bool", "boolean", 16, 1000, 1}) \
    X(TYPE_SMALLINT, CLASS_INTEGER, LAYOUT_INT, "smallint", parse_integer, format_integer, \
      {INT16_MIN, INT16_MAX}, "s", {TYPE_SMALLINT, "int2", "smallint", 21, 1005, 2}) \
    X(TYPE_INTEGER, CLASS_INTEGER, LAYOUT_INT, "integer", parse_integer, format_integer, \
      {INT32_MIN, INT32_MAX}, "i", {TYPE_INTEGER, "int4", "integer", 23, 1007, 4}) \
    X(TYPE_BIGINT, CLASS_INTEGER, LAYOUT_INT, "bigint", parse_integer, format_integer, \
      {INT64_MIN, INT64_MAX}, "l", {TYPE_BIGINT, "int8", "bigint", 20, 1016, 8}) \
    X(TYPE_UBIGINT, CLASS_INTEGER, LAYOUT_UINT, "ubigint", parse_integer, format_integer, \
      {0, UINT64_MAX}, "L", {TYPE_UBIGINT, "ubigint", "ubigint", 9020, 9021, 8}) \
    /* A whole number of 128 bits. Whatever could give it a fraction gives a DOUBLE. */ \
    X(TYPE_NUMERIC, CLASS_INTEGER, LAYOUT_WIDE, "numeric", parse_integer, format_integer, \
      {NUMERIC_MIN, NUMERIC_MAX}, "d:38,0", {TYPE_NUMERIC, "numeric", "numeric", 1700, 1231, -1}) \
    /* Held as a double that a float represents exactly. */ \
    X(TYPE_REAL, CLASS_FLOAT, LAYOUT_FLOAT, "real", parse_float, format_float, \
      {0, 0}, "f", {TYPE_REAL, "float4", "real", 700, 1021, 4}) \
    X(TYPE_DOUBLE, CLASS_FLOAT, LAYOUT_FLOAT, "double precision", parse_float, format_float, \
      {0, 0}, "g", {TYPE_DOUBLE, "float8", "double precision", 701, 1022, 8}) \
    X(TYPE_TEXT, CLASS_TEXT, LAYOUT_TEXT, "text", NULL, format_text, \
      {0, 0}, "u", {TYPE_TEXT, "text", "text", 25, 1009, -1}) \
    /* Days since 1970-01-01. */ \
    X(TYPE_DATE, CLASS_DATETIME, LAYOUT_INT, "date", parse_datetime, format_datetime, \
      {DATE_MIN, DATE_MAX}, "tdD", {TYPE_DATE, "date", "date", 1082, 1182, 4}) \
    /* Microseconds since then, in UTC. */ \
    X(TYPE_TIMESTAMP, CLASS_DATETIME, LAYOUT_INT, "timestamp", parse_datetime, format_datetime, \
      {TIMESTAMP_MIN, TIMESTAMP_MAX}, "tsu:UTC", \
      {TYPE_TIMESTAMP, "timestamptz", "timestamp with time zone", 1184, 1185, 8}) \
    X(TYPE_INTERVAL, CLASS_INTERVAL, LAYOUT_INTERVAL, "interval", parse_interval, format_interval, \
      {0, 0}, "tin", {TYPE_INTERVAL, "interval", "interval", 1186, 1187, 16})
/* clang-format on */
