/* A file's first rows, cut at the delimiter that fits them best. */
#pragma once
#include "sql/formats/csv/records.h"
#include "sql/io/input.h"

enum { SAMPLE_ROWS = 200 };

/* A record of the file's head that is not blank. */
typedef struct {
    uint32_t start, next;       /* Places in the head. */
    const uint32_t *separators; /* After each of its fields. */
    uint32_t width, used;       /* Its fields; and those up to the last that is not empty. */
    uint32_t filled;
    bool set_apart; /* A blank record precedes it. */
} SampleRow;

typedef struct {
    Text head;
    CsvDialect dialect;
    SampleRow rows[SAMPLE_ROWS];
    uint32_t count;
    uint32_t usual_width, usual_count;
    uint32_t *separators, room;
    Arena *arena;
} Sample;

/* Start with the dialect and the arena set, and free `separators` afterwards. A delimiter of NUL is worked out, with
 * the help of `width`, the number of columns that are expected or else 0. */
MUST_USE bool sample_take(Sample *sample, Input *input, uint32_t width, bool prefers_comma, Error *err);
Text sample_raw_cell(const Sample *sample, const SampleRow *row, uint32_t column);
/* Without its padding and its outer quotes, which is close enough for guesses. Empty past the row's end. */
Text sample_cell(const Sample *sample, const SampleRow *row, uint32_t column);
