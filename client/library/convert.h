/* Values between a program's types and a column's. Where SQL's casts would round, these refuse. */
#pragma once
#include "client/counterdb.h"
#include "storage/base/vector.h"

/* Fails unless `to` holds the value exactly; but a double is rounded to a REAL. It also checks a program's value
 * against its own type's range, so `from` may equal `to`. Text converts only to text, unchecked. */
MUST_USE bool convert_exactly(Type from, Datum value, Type to, Datum *out, Error *err);
/* Fails unless it is UTF-8 without a NUL. */
MUST_USE bool check_text(Text text, Error *err);

/* Converts each element exactly, or reads it if it is text and `to` is not. The result lives in `arena`. */
MUST_USE bool convert_array(const counterdb_array *given, Type to, Arena *arena, Datum *out, Error *err);
/* The other way. The result borrows its text from `array`. */
MUST_USE bool unpack_array(Type type, Datum array, Arena *arena, counterdb_array *out, Error *err);
/* The result borrows from `flat`. */
MUST_USE bool column_of_vector(const Vector *flat, Arena *arena, counterdb_column *out, Error *err);
