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
} SheetColumn;

/* Start from `(Sheet){definition, budget}`, and give one that may grow large a `cancel`. */
typedef struct {
    const Definition *definition;
    Budget *budget;
    const Cancel *cancel;
    size_t rows, capacity;
    SheetColumn *columns; /* At the start of the allocation that holds the arrays. */
} Sheet;

enum { ROWS_PER_CHECK = 64 * BATCH_ROWS }; /* For a cancellation. */

/* Some rows of a sheet. */
typedef struct {
    size_t begin, end;
} Span;

static inline size_t span_rows(Span span) { return span.end - span.begin; }
static inline size_t sheet_column_count(const Sheet *sheet) { return sheet->definition->field_count + 1; }
static inline int64_t *sheet_order(const Sheet *sheet) { return (int64_t *)sheet->columns[0].values; }

void sheet_free(Sheet *sheet);
MUST_USE bool sheet_grow(Sheet *sheet, size_t rows, Error *err);
/* Makes room for so many more rows. */
MUST_USE static inline bool sheet_reserve(Sheet *sheet, size_t rows, Error *err) {
    return (sheet->rows + rows <= sheet->capacity && sheet->columns != NULL) || sheet_grow(sheet, rows, err);
}
/* Starts to keep track of NULLs in a column whose first `rows` have none. */
void sheet_allow_nulls(SheetColumn *column, size_t rows);

/* These append to `sheet`, which may also be `from`. */
MUST_USE bool sheet_copy(Sheet *sheet, const Sheet *from, Span span, Error *err);
MUST_USE bool sheet_gather(Sheet *sheet, const Sheet *from, const uint32_t *rows, size_t count, Error *err);
/* Without a time block, column 0 counts up from `first_id`. Text lies in the chunk, or in `arena`. */
MUST_USE bool sheet_decode(Sheet *sheet, const Chunk *chunk, int64_t first_id, Arena *arena, Error *err);

/* Moves the rows from `begin` on to the front. */
void sheet_drop_front(Sheet *sheet, size_t begin);
/* The first field in which two rows differ, or NO_COLUMN. */
int32_t sheet_compare(const Sheet *sheet, size_t a, size_t b);
Value sheet_field_value(const Sheet *sheet, size_t field, size_t row);
