#include "sql/formats/csv/columns.h"
#include "sql/formats/csv/traits.h"
#include "storage/base/array.h"
#include "storage/base/calendar.h"
#include "storage/base/vector_kernels.h"
#include <math.h>

typedef struct {
    const CsvColumn *column;
    const CsvDialect *dialect;
    const CsvCells *cells;
    bool known_valid; /* As UTF-8. */
    Arena *arena;
    LocalClock *clock;
    void *values;
    uint64_t *nulls;
    uint32_t bad_row;
} ColumnJob;

/* If NULL is spelt as a number, the kernels would not know it. */
static bool null_is_numeric(const CsvDialect *dialect) {
    return dialect->null.size > 0 && ascii_is_digit(dialect->null.data[dialect->null.size - 1]);
}

bool local_clock_convert(LocalClock *clock, int64_t *time, Error *err) {
    if (!timestamp_check(time_zone_to_instant_after(clock->zone, *time, clock->previous), time, err))
        return false;
    if (clock->zone.rules != NULL) /* Else several threads may be here. */
        clock->previous = *time;
    return true;
}

static bool read_value(const ColumnJob *job, Text cell, Value *out, Error *err) {
    const CsvColumn *column = job->column;
    Text text;
    if (!csv_cell_text(job->dialect, cell, job->arena, &text, &out->null, err))
        return false;
    if (column->type != TYPE_TEXT)
        out->null |= (text_trim(text).size == 0 && !job->dialect->backslashes) ||
                     (column->allows_missing && spelling_is_missing(text_trim(text)));
    if (out->null)
        return !column->required ||
               error_set(err, SQLSTATE_NOT_NULL_VIOLATION, "the value is missing, and cannot be NULL");
    if (!job->known_valid && text_valid_prefix(text) != text.size) {
        error_set(err, SQLSTATE_INVALID_ENCODING, "invalid byte 0x%02x: the text is not UTF-8",
                  (uint8_t)text.data[text_valid_prefix(text)]);
        return error_hint(err, "Save the file as UTF-8, or convert it with iconv.");
    }
    if (type_is_array(column->type))
        return array_parse(column->type, text, job->arena, &out->as, err);
    if (column->type == TYPE_TIMESTAMP && job->clock != NULL && spelling_is_wall_clock(text, &column->spelling))
        return spelling_parse(column->type, text, &column->spelling, &out->as, err) &&
               local_clock_convert(job->clock, &out->as.i, err);
    if (column->type != TYPE_TEXT)
        return spelling_parse(column->type, csv_without_unit(text, column->unit), &column->spelling, &out->as, err);
    out->as.text = text;
    return true;
}

static bool store_cell(ColumnJob *job, uint32_t row, uint32_t index, Error *err) {
    Value value = {0};
    job->bad_row = row;
    if (!read_value(job, csv_cell(job->cells, row), &value, err))
        return false;
    values_store(job->column->type, job->values, job->nulls, index, value);
    return true;
}

static bool fits(Type type, int64_t min, int64_t max) {
    switch (type) {
    case TYPE_SMALLINT: return min >= INT16_MIN && max <= INT16_MAX;
    case TYPE_INTEGER: return min >= INT32_MIN && max <= INT32_MAX;
    case TYPE_UBIGINT: return min >= 0;
    default: return true;
    }
}

static bool has_large_double(const double *values, uint32_t count) {
    uint64_t found = 0;
    for (uint32_t i = 0; i < count; i++)
        found |= fabs(values[i]) >= (double)MAX_EXACT_DOUBLE;
    return found != 0;
}

static char kernel_decimal(const Spelling *spelling) {
    return (char)(spelling->decimal != '\0' ? spelling->decimal : spelling->point_is_safe ? '.' : '\0');
}

static uint32_t miss_all(const CsvCells *cells, uint16_t *misses) {
    for (uint32_t row = 0; row < cells->rows; row++)
        misses[row] = (uint16_t)row;
    return cells->rows;
}

/* For the kernels: the cells without their unit, and their quotes if they seem quoted. The result uses `bounds`. */
static CsvCells bare_numbers(const CsvCells *cells, char quote, Text unit, uint32_t bounds[2 * BATCH_ROWS]) {
    if (unit.size == 0 &&
        (quote == '\0' || (csv_cell(cells, 0).data[0] != quote && csv_cell(cells, cells->rows - 1).data[0] != quote)))
        return *cells;
    for (size_t row = 0; row < cells->rows; row++) {
        Text cell = csv_cell(cells, row);
        if (cell.size > 2 && cell.data[0] == quote && cell.data[cell.size - 1] == quote)
            cell = (Text){cell.data + 1, cell.size - 2};
        cell = unit.size > 0 ? csv_without_unit(cell, unit) : cell;
        bounds[2 * row] = (uint32_t)(cell.data - cells->text) - 1;
        bounds[2 * row + 1] = (uint32_t)(cell.data + cell.size - cells->text);
    }
    return (CsvCells){cells->text, bounds, bounds + 1, 2, 2, cells->rows};
}

static bool read_numbers(ColumnJob *job, Vector *out, Error *err) {
    uint32_t bounds[2 * BATCH_ROWS];
    const CsvCells bare = bare_numbers(job->cells, job->dialect->syntax.quote, job->column->unit, bounds),
                   *cells = &bare;
    uint16_t misses[BATCH_ROWS];
    uint32_t missed;
    if (out->type == TYPE_DOUBLE) {
        missed = csv_kernels()->doubles(cells, kernel_decimal(&job->column->spelling), job->values, misses);
        if (job->column->spelling.keeps_integers && has_large_double(job->values, cells->rows))
            missed = miss_all(cells, misses);
    } else {
        missed = csv_kernels()->integers(cells, job->values, misses);
        vector_kernels()->bounds(job->values, cells->rows, &out->min, &out->max);
        if (!fits(out->type, out->min, out->max))
            missed = miss_all(cells, misses);
        out->bounded = missed == 0 && type_layout(out->type) == LAYOUT_INT;
    }
    bool empty_is_null = !job->column->required && !job->dialect->backslashes;
    for (uint32_t i = 0; i < missed; i++)
        if (empty_is_null && csv_cell(cells, misses[i]).size == 0)
            mask_set(job->nulls, misses[i]);
        else if (!store_cell(job, misses[i], misses[i], err))
            return false;
    return true;
}

static bool store_timestamp(ColumnJob *job, uint32_t row, uint32_t index) {
    Text cell = csv_cell(job->cells, row);
    return cell.size > 0 && timestamp_scan_iso(cell, (int64_t *)job->values + index) == cell.size;
}

static bool store_bare_text(ColumnJob *job, uint32_t row, uint32_t index) {
    Text cell = ((Text *)job->values)[index] = csv_cell(job->cells, row);
    return cell.size > 0 && (uint8_t)cell.data[0] > ' ' && (uint8_t)cell.data[cell.size - 1] > ' ' &&
           cell.data[0] != job->dialect->syntax.quote;
}

static bool read_distinct(ColumnJob *job, Vector *out, Error *err) {
    const CsvDialect *dialect = job->dialect;
    uint32_t rows = job->cells->rows;
    uint16_t firsts[BATCH_ROWS], *map = arena_alloc(job->arena, rows * sizeof *map, err);
    if (map == NULL)
        return false;
    bool by_runs = out->type == TYPE_TIMESTAMP, iso = by_runs && job->clock == NULL && !null_is_numeric(dialect);
    bool bare = out->type == TYPE_TEXT && job->known_valid && dialect->null.size == 0;
    out->size = (by_runs ? csv_kernels()->runs : csv_kernels()->dictionary)(job->cells, map, firsts);
    for (uint32_t i = 0; i < out->size; i++)
        if (!(iso && store_timestamp(job, firsts[i], i)) && !(bare && store_bare_text(job, firsts[i], i)) &&
            !store_cell(job, firsts[i], i, err))
            return false;
    out->shape = out->size == rows ? SHAPE_FLAT
                 : out->size == 1  ? SHAPE_CONSTANT
                 : by_runs         ? SHAPE_RUNS
                                   : SHAPE_DICTIONARY;
    out->map = out->shape == SHAPE_RUNS || out->shape == SHAPE_DICTIONARY ? map : NULL;
    return true;
}

bool csv_column_read(const CsvColumn *column, LocalClock *clock, const CsvRecords *records, const CsvCells *cells,
                     Arena *arena, Vector *out, uint32_t *bad_row, Error *err) {
    Type type = column->type;
    ColumnJob job = {column, records->dialect, cells, records->ascii && !records->dialect->backslashes, arena, clock};
    *bad_row = 0;
    if ((job.values = arena_alloc(arena, cells->rows * type_width(type), err)) == NULL ||
        (job.nulls = ARENA_ARRAY(arena, uint64_t, MASK_WORDS, err)) == NULL)
        return false;
    *out = vector_flat(type, job.values, NULL, cells->rows);
    bool has_kernel =
        type_is_number(type) && type != TYPE_NUMERIC && type != TYPE_REAL && !null_is_numeric(job.dialect);
    if (!(has_kernel ? read_numbers(&job, out, err) : read_distinct(&job, out, err))) {
        *bad_row = job.bad_row;
        return false;
    }
    out->nulls = mask_any(job.nulls, out->size) ? job.nulls : NULL;
    return true;
}

/* Until a value is seen to have a fraction, the column may yet turn out to need exact integers. */
static uint32_t survey_doubles(const CsvCells *cells, char decimal, double *values, Clues *clues, uint16_t *rows) {
    uint32_t missed = csv_kernels()->doubles(cells, decimal, values, rows);
    for (uint32_t row = 0; (*clues & CLUE_NOT_WHOLE) == 0 && row < cells->rows; row++) {
        if (fabs(values[row]) >= (double)MAX_EXACT_DOUBLE)
            return miss_all(cells, rows);
        *clues |= (values[row] < 0 ? CLUE_NEGATIVE : 0) | (values[row] != trunc(values[row]) ? CLUE_NOT_WHOLE : 0);
    }
    return missed;
}

/* Lists the rows that need a closer look. */
static uint32_t survey_quickly(const CsvCells *cells, bool point_is_safe, Clues *clues, uint16_t *rows) {
    union {
        int64_t integers[BATCH_ROWS];
        double doubles[BATCH_ROWS];
        uint16_t map[BATCH_ROWS];
    } values;
    bool comma = (*clues & CLUE_NEEDS_COMMA) != 0, point = (*clues & CLUE_NEEDS_POINT) != 0 || point_is_safe;
    if ((*clues & CLUE_KINDS) != CLUE_NUMBER)
        return ((*clues & CLUE_TIME_OF_DAY) != 0 ? csv_kernels()->runs : csv_kernels()->dictionary)(cells, values.map,
                                                                                                    rows);
    if ((*clues & CLUE_NO_EPOCH) != 0 && (*clues & (comma   ? CLUE_FRACTION_IF_COMMA
                                                    : point ? CLUE_FRACTION_IF_POINT
                                                            : 0)) != 0)
        return survey_doubles(cells, comma ? ',' : '.', values.doubles, clues, rows);
    uint32_t missed = csv_kernels()->integers(cells, values.integers, rows);
    int64_t min = INT64_MAX, max = INT64_MIN;
    for (uint32_t row = 0, miss = 0; row < cells->rows; row++) {
        if (miss < missed && rows[miss] == row) {
            miss++;
            continue;
        }
        min = MIN(min, values.integers[row]);
        max = MAX(max, values.integers[row]);
    }
    *clues |= missed < cells->rows ? integer_clues(min, max) : 0;
    return missed;
}

static bool survey_rows(const CsvDialect *dialect, const CsvCells *cells, Text unit, const uint16_t *rows,
                        uint32_t count, Arena *arena, Clues *clues, Error *err) {
    for (uint32_t i = 0; i < count && (*clues & CLUE_TEXT) == 0; i++) {
        Text cell = csv_cell(cells, rows[i]), text;
        bool null = cell.size == 0;
        if (null || csv_cell_text(dialect, cell, arena, &text, &null, err))
            *clues |= null ? 0 : spelling_clues(csv_without_unit(text, unit));
        else if (strcmp(err->sqlstate, SQLSTATE_BAD_FILE_FORMAT) == 0)
            error_clear(err); /* Reading the rows reports it, with its place. */
        else
            return false;
    }
    return true;
}

bool csv_column_survey(const CsvDialect *dialect, const CsvCells *cells, bool point_is_safe, Text unit, Arena *arena,
                       Clues *clues, Error *err) {
    uint16_t rows[BATCH_ROWS] = {0};
    if (*clues == 0 && !survey_rows(dialect, cells, unit, rows, 1, arena, clues, err))
        return false;
    if ((*clues & CLUE_TEXT) != 0)
        return true;
    uint32_t bounds[2 * BATCH_ROWS];
    CsvCells bare = bare_numbers(cells, dialect->syntax.quote, unit, bounds);
    uint32_t count =
        null_is_numeric(dialect) ? miss_all(cells, rows) : survey_quickly(&bare, point_is_safe, clues, rows);
    return survey_rows(dialect, cells, unit, rows, count, arena, clues, err);
}
