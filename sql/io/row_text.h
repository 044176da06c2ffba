/* Rows as lines of text: for COPY TO, and for the shell. */
#pragma once
#include "storage/base/buffer.h"
#include "storage/base/vector.h"

typedef enum {
    ROWS_CSV,  /* NULL is an empty field, and the empty string "". */
    ROWS_TEXT, /* PostgreSQL's: backslash escapes instead of quotes. */
    ROWS_JSON  /* An object on each line. A line break within a value is always escaped. */
} RowSyntax;

typedef struct {
    RowSyntax syntax;
    char delimiter, quote;
    Text null;
    bool quote_all;       /* CSV: every value but NULL. */
    bool marks_null_rows; /* CSV: a row of NULLs has "" in a column that is not text, so that it does not look blank. */
    bool spreadsheet_safe; /* Text that a spreadsheet would run as a formula gets an apostrophe in front. */
    bool with_zone;        /* A timestamp ends in +00, as PostgreSQL's clients expect. */
} RowFormat;

/* With the syntax's usual settings. */
RowFormat row_format(RowSyntax syntax);

/* Both append whole lines to `out`. JSON has no header. `scratch` is left as it was found. */
MUST_USE bool format_header(const RowFormat *format, const Field *fields, uint32_t count, Buffer *out, Error *err);
MUST_USE bool format_rows(const RowFormat *format, const Field *fields, Batch *batch, Arena *scratch, Buffer *out,
                          Error *err);
