/* One-dimensional arrays. An array is a run of bytes that compares as the array does, so tables, sorts, joins and
 * groups handle it just as they handle text. Tables store these bytes:
 *
 *     element    1, then the value; or 2 for NULL, which sorts last
 *     value      of 8 or 16 bytes: its rank, big-endian with the sign flipped; zeros for NULL
 *                an interval: the same for its span, then its months and days
 *                text: its bytes and a zero; nothing for NULL
 *     index      after more than 32 texts: a zero, the offset of every 32nd element, the count, and a 3. Each number
 *                takes 4 bytes, little-endian */
#pragma once
#include "storage/base/text_builder.h"
#include "storage/base/vector.h"

/* An array's elements, to be read in turn. It borrows the bytes, and never reads past them even if they are damaged. */
typedef struct {
    Type element;
    size_t count;
    Text rest;
    const char *index;
} Array;

Array array_open(Type type, Datum array);
/* False after the last. */
bool array_next(Array *array, Value *out);
/* Moves an array that was just opened to the element at `index`, from 0, in constant time. */
void array_skip(Array *array, size_t index);

/* Start from `array_builder`. The array lives in its arena. */
typedef struct {
    Type element;
    size_t count;
    TextBuilder bytes;
} ArrayBuilder;

static inline ArrayBuilder array_builder(Type type, Arena *arena) {
    return (ArrayBuilder){type_element(type), .bytes.arena = arena};
}
MUST_USE bool array_add(ArrayBuilder *builder, Value element, Error *err);
/* All the elements of an array that was just opened. */
MUST_USE bool array_add_all(ArrayBuilder *builder, Array array, Error *err);
/* Nothing can be added afterwards. */
MUST_USE bool array_finish(ArrayBuilder *builder, Datum *out, Error *err);

/* Elements that are encoded once, so that any stretch of them quickly gives an array. */
typedef struct {
    Type element;
    char *bytes;
    size_t *offsets; /* Of each element, and of the end. */
} ArrayParts;

/* `elements` is flat, and may be longer than a batch. */
MUST_USE bool array_parts_init(ArrayParts *parts, const Vector *elements, size_t count, Arena *arena, Error *err);
/* The result borrows from `parts`, unless it needs an index. */
MUST_USE bool array_part(const ArrayParts *parts, size_t begin, size_t end, Arena *arena, Datum *out, Error *err);

/* The elements as a flat vector, which may be longer than a batch, and borrows its text from the array. */
MUST_USE bool array_to_vector(Type type, Datum array, Arena *arena, Vector *out, Error *err);

/* PostgreSQL's literal, such as {1,NULL,"a b"}. `format` spells each element. */
MUST_USE bool array_format(Type type, Datum array, FormatFunction *format, Arena *arena, Text *out, Error *err);
MUST_USE bool array_parse(Type type, Text literal, Arena *arena, Datum *out, Error *err);
bool error_array_of_arrays(Error *err);
