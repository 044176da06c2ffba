/* The loops that cut CSV into cells and read the plainest of them. The text has INPUT_SLACK bytes on either side. */
#pragma once
#include "storage/base/isa.h"
#include "storage/base/text_scan.h"

/* A quote counts only at the start of a field, after any spaces. */
typedef struct {
    char delimiter, newline;
    char quote;  /* NUL for none. */
    char escape; /* Hides the next byte: within quotes, or anywhere if there are none. NUL if quotes are doubled. */
} CsvSyntax;

typedef struct {
    uint32_t count, records; /* The separators of the whole records that were found, and how many those are. */
    bool ascii;              /* No byte is NUL or above 127. */
} CsvSeparators;

/* One column of some rows. Cell i lies between the separators before[i * before_step] and after[i * after_step]. */
typedef struct {
    const char *text;
    const uint32_t *before, *after;
    uint32_t before_step, after_step, rows;
} CsvCells;

static inline Text csv_cell(const CsvCells *cells, size_t row) {
    uint32_t start = cells->before[row * cells->before_step] + 1;
    return (Text){cells->text + start, cells->after[row * cells->after_step] - start};
}

enum { SEPARATOR_SLACK = 72 };

typedef struct {
    /* The size of the whole records at the start of `text`. Counts all its line breaks too, quoted or not. */
    size_t (*whole_records)(Text text, CsvSyntax syntax, size_t *line_breaks);
    /* Lists the delimiters and line breaks of up to `records` records, stopping early after `room` of them.
     * `out` needs SEPARATOR_SLACK more. */
    CsvSeparators (*separators)(Text text, CsvSyntax syntax, uint32_t records, uint32_t room, uint32_t *out);

    /* These two read plain digits, with perhaps a minus but no leading zero. They list the other rows in `misses`,
     * give those 0, and return how many they are. A `decimal` of NUL allows no fraction. */
    uint32_t (*integers)(const CsvCells *cells, int64_t *values, uint16_t *misses);
    uint32_t (*doubles)(const CsvCells *cells, char decimal, double *values, uint16_t *misses);

    /* These two find cells with the same bytes. They fill in a vector's map, and the first row of each value. */
    uint32_t (*runs)(const CsvCells *cells, uint16_t *ends, uint16_t *firsts);
    uint32_t (*dictionary)(const CsvCells *cells, uint16_t *codes, uint16_t *firsts);
} CsvKernels;

DECLARE_KERNELS(CsvKernels, csv_kernels)
