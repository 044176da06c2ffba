/* From a column's cells to a vector. Kernels read plain numbers; all else is read once for each distinct cell. */
#pragma once
#include "sql/formats/csv/records.h"
#include "sql/formats/csv/spelling.h"
#include "storage/base/time_zone.h"
#include "storage/base/vector.h"

typedef struct {
    Type type;
    Spelling spelling;
    bool required;
    bool allows_missing; /* Words such as NA are NULL. */
    Text unit;           /* That may follow a value; or empty. */
} CsvColumn;

/* Turns a column's wall-clock times into instants. In a zone that has rules, they must come in the file's order. */
typedef struct {
    TimeZone zone;
    int64_t previous;
} LocalClock;

MUST_USE bool local_clock_convert(LocalClock *clock, int64_t *time, Error *err);

/* `clock` is NULL for UTC. `cells` has a row at least. The vector borrows from them. On failure `bad_row` is the first
 * that cannot be read. */
MUST_USE bool csv_column_read(const CsvColumn *column, LocalClock *clock, const CsvRecords *records,
                              const CsvCells *cells, Arena *arena, Vector *out, uint32_t *bad_row, Error *err);
/* Adds to what is known of a column. Cells that could tell nothing new are passed over quickly. */
MUST_USE bool csv_column_survey(const CsvDialect *dialect, const CsvCells *cells, bool point_is_safe, Text unit,
                                Arena *arena, Clues *clues, Error *err);
