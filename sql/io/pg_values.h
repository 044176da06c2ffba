/* Values in the text and binary forms of PostgreSQL's protocol and binary COPY. */
#pragma once
#include "sql/wire/types.h"
#include "storage/base/value_text.h"
#include "storage/base/vector.h"
#include <endian.h>

/* For any value but text. */
enum { WIRE_VALUE_MAX = DATUM_TEXT_MAX + 8 };

static inline char *write_big_endian(char *out, uint64_t value, size_t size) {
    return mempcpy(out, &(uint64_t){htobe64(value << (64 - 8 * size))}, size);
}

/* A value that is not NULL, by its index. Gives the end of what it wrote. */
char *value_write(char *out, const Vector *vector, size_t index, bool binary);
/* Turns a loaded vector of arrays into TEXT: the bytes to send for each. */
MUST_USE bool arrays_write(Vector *vector, bool binary, Arena *arena, Error *err);
/* In binary: a DOUBLE as a numeric, or a NUMERIC as a double. */
char *value_write_converted(char *out, const Vector *vector, size_t index);

/* The type that a parameter is bound with. TYPE_NULL leaves it to its place, as for any string or unknown type. */
Type parameter_type(uint32_t oid);
/* Text in the result is copied to `arena`. */
MUST_USE bool parameter_read(uint32_t oid, Text bytes, bool binary, Arena *arena, Parameter *out, Error *err);
