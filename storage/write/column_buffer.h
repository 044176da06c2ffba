/* Rows in plain arrays, on their way into chunks. Column 0 orders the rows of a series: it is their time or, in a
 * table without one, their row id. The fields follow. Text is borrowed. */
#pragma once
#include "storage/base/cancel.h"
#include "storage/table/chunk.h"
#include "storage/table/definition.h"

typedef struct {
    char *values;
    uint8_t *nulls; /* A byte for each row, which means something only once `has_nulls` is set. */
    bool has_nulls;
    uint8_t width;
} BufferedColumn;

/* Start from `(ColumnBuffer){definition, budget}`, and give one that may grow large a `cancel`. */
typedef struct {
    const Definition *definition;
    Budget *budget;
    const Cancel *cancel;
    size_t rows, capacity;
    BufferedColumn *columns; /* At the start of the allocation that holds the arrays. */
} ColumnBuffer;

/* Room to reserve for copies that work in whole cache lines. */
enum { OVERRUN_ROWS = CACHE_LINE };
enum { ROWS_PER_CHECK = 64 * BATCH_ROWS }; /* For a cancellation. */

/* Some rows of a column buffer. */
typedef struct {
    size_t begin, end;
} Span;

static inline size_t span_rows(Span span) { return span.end - span.begin; }
static inline size_t column_buffer_column_count(const ColumnBuffer *buffer) {
    return buffer->definition->field_count + 1;
}
static inline int64_t *column_buffer_order(const ColumnBuffer *buffer) { return (int64_t *)buffer->columns[0].values; }

void column_buffer_free(ColumnBuffer *buffer);
MUST_USE bool column_buffer_grow(ColumnBuffer *buffer, size_t rows, Error *err);
/* Makes room for so many more rows. */
MUST_USE static inline bool column_buffer_reserve(ColumnBuffer *buffer, size_t rows, Error *err) {
    return (buffer->rows + rows <= buffer->capacity && buffer->columns != NULL) ||
           column_buffer_grow(buffer, rows, err);
}
/* Starts to keep track of NULLs in a column whose first `rows` have none. */
void column_buffer_allow_nulls(BufferedColumn *column, size_t rows);

/* These append to `buffer`, which may also be `from`. */
MUST_USE bool column_buffer_copy(ColumnBuffer *buffer, const ColumnBuffer *from, Span span, Error *err);
MUST_USE bool column_buffer_gather(ColumnBuffer *buffer, const ColumnBuffer *from, const uint32_t *rows, size_t count,
                                   Error *err);
/* Without a time block, column 0 counts up from `first_id`. Text lies in the chunk, or in `arena`. */
MUST_USE bool column_buffer_decode(ColumnBuffer *buffer, const Chunk *chunk, int64_t first_id, Arena *arena,
                                   Error *err);
/* The same, where there is room and column 0 is already right. */
MUST_USE bool column_buffer_decode_fields(ColumnBuffer *buffer, const Chunk *chunk, Arena *arena, Error *err);

/* These work on one column that has room. `value` is that of a uniform block. */
void chunk_decode_order(const Chunk *chunk, int64_t first_id, int64_t *out);
MUST_USE bool column_decode(BufferedColumn *column, size_t at, const Block *block, Type type, Arena *arena, Error *err);
void column_copy(BufferedColumn *to, size_t at, const BufferedColumn *from, Span span);
void column_fill(BufferedColumn *column, Span span, Value value);
bool column_is_uniform(const BufferedColumn *column, Span span, Value value);

/* Whether a field is, bit for bit, the one before it. */
bool column_buffer_repeats_field(const ColumnBuffer *buffer, size_t field, Span span);
static inline bool chunk_repeats_field(const Chunk *chunk, const Definition *definition, size_t field) {
    return field > 0 && definition_field_type(definition, field) == definition_field_type(definition, field - 1) &&
           blocks_equal(chunk_field(chunk, field), chunk_field(chunk, field - 1));
}

/* Moves the rows from `begin` on to the front. */
void column_buffer_drop_front(ColumnBuffer *buffer, size_t begin);
/* The first field in which two rows differ, or NO_COLUMN. */
int32_t column_buffer_compare(const ColumnBuffer *buffer, size_t a, size_t b);
Value column_buffer_field_value(const ColumnBuffer *buffer, size_t field, size_t row);
