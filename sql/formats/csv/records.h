/* Cuts a chunk into rows and cells, a batch at a time, and reads a cell's text. */
#pragma once
#include "sql/formats/csv/csv_kernels.h"
#include "storage/base/arena.h"

/* How one file is written. */
typedef struct {
    CsvSyntax syntax;
    uint32_t width; /* Fields in a record. */
    Text null;
    Text header;          /* Files that were joined repeat it. Empty unless it cannot be a row. */
    bool backslashes;     /* PostgreSQL's text format. */
    bool keeps_null_rows; /* A record with the right number of empty fields is a row, not a blank. */
    bool has_end_marker;  /* A line that holds only \. must be the last. */
} CsvDialect;

/* Start with `csv_records_init`. */
typedef struct {
    const CsvDialect *dialect;
    Text rest; /* Of the chunk. */

    uint32_t rows; /* Of the current batch, which may have none. */
    bool ascii;
    const char *bad_record; /* If not NULL: where one with the wrong number of fields follows those rows. */
    uint32_t bad_width;     /* 0 if they were too many to count. */
    bool is_end_marker;     /* It is that, and the data goes on. */

    uint64_t null_rows; /* In the chunk so far: records of only empty fields that were skipped as blank. */

    const char *text;
    uint32_t *separators, *starts, *ends, room;
} CsvRecords;

MUST_USE bool csv_records_init(CsvRecords *self, const CsvDialect *dialect, Text chunk, Arena *arena, Error *err);
/* False when the chunk is used up. */
bool csv_records_next(CsvRecords *self);
CsvCells csv_records_column(const CsvRecords *self, uint32_t column);

/* Takes away a cell's escapes, or else its padding and quotes. The result borrows from the cell, or lies in `arena`. */
MUST_USE bool csv_cell_text(const CsvDialect *dialect, Text cell, Arena *arena, Text *out, bool *null, Error *err);
