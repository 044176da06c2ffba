#include "sql/formats/csv/source.h"
#include "sql/formats/csv/date_spelling.h"
#include "sql/io/copy.h"
#include <stdio.h>

typedef struct {
    const CsvSource *source;
    CsvFile file;
    const CsvColumn *columns;
    LocalClock *clocks;             /* For each field; NULL in UTC. */
    size_t first_chunk;             /* Of those being read. */
    atomic_uint_fast64_t null_rows; /* That were skipped in this file. */
} CsvRun;

static LocalClock *clock_of(const CsvRun *run, uint32_t field) {
    return run->clocks != NULL ? &run->clocks[field] : NULL;
}

static bool blame(const CsvRun *run, const char *place, uint32_t column, Error *err) {
    char detail[128];
    snprintf(detail, sizeof detail, ", column %u (%.80s)", column + 1,
             run->source->target.fields[run->file.field_of[column]].name);
    return csv_chunks_blame(&run->file.chunks, place, detail, err);
}

static bool refuse_record(const CsvRun *run, const CsvRecords *records, Error *err) {
    uint32_t width = records->dialect->width, found = records->bad_width;
    char detail[32];
    if (records->is_end_marker)
        return csv_chunks_refuse_end(&run->file.chunks, records->bad_record, err);
    if (found != 0 && found < width) {
        error_set(err, SQLSTATE_BAD_FILE_FORMAT, "missing data: the row has %u of %u fields", found, width);
        return blame(run, records->bad_record, found, err);
    }
    error_set(err, SQLSTATE_BAD_FILE_FORMAT, "extra data after the last of %u columns", width);
    error_hint(err,
               "Quote a value that holds the delimiter. The options delimiter and skip override what was guessed.");
    snprintf(detail, sizeof detail, ", column %u", width + 1);
    return csv_chunks_blame(&run->file.chunks, records->bad_record, detail, err);
}

static bool refuse_cell(const CsvRun *run, Text cell, uint32_t column, Error *err) {
    const CsvFile *file = &run->file;
    bool bad_value = strncmp(err->sqlstate, SQLSTATE_DATA_EXCEPTION, 2) == 0 && err->hint[0] == '\0';
    bool in_first_row = file->chunks.line == 1 && memchr(input_window(file->input).data, input_newline(file->input),
                                                         (size_t)(cell.data - input_window(file->input).data)) == NULL;
    if (bad_value && run->source->sampled)
        error_hint(err, "The column's type was guessed from the start of the data. Set the option sample_mb to 0 to "
                        "look at all of it, or give the type in the option types.");
    else if (bad_value && in_first_row)
        error_hint(err, "If the first row is a header, set the option header.");
    return blame(run, cell.data, column, err);
}

/* Of several faults it reports the one that comes first in the file, wherever the batch begins. */
static bool read_batch(const CsvRun *run, Operator *op, const CsvRecords *records, Arena *arena, Batch *batch,
                       Error *err) {
    uint32_t rows = records->rows, bad_column = 0, bad_row;
    for (uint32_t column = 0; column < records->dialect->width && rows > 0; column++) {
        uint32_t field = run->file.field_of[column];
        CsvCells cells = csv_records_column(records, column);
        cells.rows = rows;
        Error fault;
        if (source_needs(op, field) && !csv_column_read(&run->columns[field], clock_of(run, field), records, &cells,
                                                        arena, &batch->columns[field], &bad_row, &fault)) {
            *err = fault;
            rows = bad_row;
            bad_column = column;
        }
    }
    batch->rows = rows;
    if (rows == records->rows)
        return records->bad_record == NULL || refuse_record(run, records, err);
    CsvCells cells = csv_records_column(records, bad_column);
    return refuse_cell(run, csv_cell(&cells, rows), bad_column, err);
}

/* NULL where either is missing, or the clock is no time of day. */
static bool add_date_and_clock(const CsvSource *source, LocalClock *local, const Batch *batch, Arena *arena,
                               Vector *out, Error *err) {
    int64_t *values = ARENA_ARRAY(arena, int64_t, batch->rows + 1, err);
    uint64_t *nulls = values == NULL ? NULL : ARENA_ARRAY(arena, uint64_t, MASK_WORDS, err);
    if (nulls == NULL)
        return false;
    for (uint32_t row = 0; row < batch->rows; row++) {
        Value date = vector_row(&batch->columns[source->date_field], row), sum = {0};
        Value clock = vector_row(&batch->columns[source->clock_field], row);
        sum.null = date.null || clock.null || !clock_parse(clock.as.text, &sum.as.i);
        sum.as.i += date.as.i * MICROS_PER_DAY;
        if (local != NULL && !sum.null && !clock_names_zone(clock.as.text) &&
            !local_clock_convert(local, &sum.as.i, err))
            return false;
        values_store(TYPE_TIMESTAMP, values, nulls, row, sum);
    }
    *out = vector_flat(TYPE_TIMESTAMP, values, mask_any(nulls, batch->rows) ? nulls : NULL, batch->rows);
    return true;
}

static bool add_extra_fields(const CsvRun *run, Batch *batch, Value constants[2], Arena *arena, Error *err) {
    constants[0] = (Value){.as.text = text_of(run->file.file->name)};
    constants[1] = (Value){.as.i = run->source->recording};
    for (uint32_t i = run->source->target.count; i < batch->column_count; i++) {
        Type type = run->source->source.fields[i].type;
        batch->columns[i] = vector_constant(type, &constants[type != TYPE_TEXT]);
        if (type == TYPE_TIMESTAMP &&
            !add_date_and_clock(run->source, clock_of(run, i), batch, arena, &batch->columns[i], err))
            return false;
    }
    return true;
}

static bool read_chunk(Operator *op, Worker *worker, size_t index, Error *err) {
    CsvRun *run = source_state(op);
    Batch batch = {.column_count = run->source->source.field_count};
    Value constants[2];
    CsvRecords records;
    if ((batch.columns = ARENA_ARRAY(&worker->scratch, Vector, batch.column_count, err)) == NULL ||
        !csv_records_init(&records, &run->file.layout.dialect, run->file.chunks.chunks[run->first_chunk + index],
                          &worker->scratch, err))
        return false;
    ArenaMark mark = arena_mark(&worker->scratch);
    while (operator_is_wanted(op) && csv_records_next(&records)) {
        if (run->source->rows_read != NULL)
            atomic_fetch_add_explicit(run->source->rows_read, records.rows, memory_order_relaxed);
        if (!read_batch(run, op, &records, &worker->scratch, &batch, err) ||
            !add_extra_fields(run, &batch, constants, &worker->scratch, err) || !source_emit(op, worker, &batch, err))
            return false;
        arena_rewind(&worker->scratch, mark);
    }
    run->null_rows += records.null_rows;
    return true;
}

static bool is_unsettled(const CsvColumn *column, Clues clues) {
    bool either_mark = ((clues & CLUE_FRACTION_IF_POINT) != 0 && !column->spelling.point_is_safe) ||
                       (clues & (CLUE_FRACTION_IF_POINT | CLUE_FRACTION_IF_COMMA)) == CLUE_FRACTION_IF_COMMA;
    return (column->spelling.decimal == '\0' && either_mark) ||
           (column->spelling.order == ORDER_UNKNOWN && (clues & CLUE_EITHER_ORDER) != 0);
}

/* True if a column has values that its clues do not settle. */
static bool spell_columns(const CsvRun *run, const Clues *clues, CsvColumn *columns) {
    const CsvSource *source = run->source;
    const CsvDialect *dialect = &run->file.layout.dialect;
    Spelling said = source->settings.spelling;
    said.decimal =
        (char)(said.decimal == '\0' && dialect->backslashes && dialect->syntax.delimiter != '\t' ? '.' : said.decimal);
    bool unsettled = false;
    for (uint32_t i = 0; i < source->target.count; i++) {
        columns[i] = source->columns[i];
        columns[i].spelling = csv_settle_spelling(said, dialect->syntax.delimiter, clues, source->target.count, i);
        if (columns[i].spelling.decimal == '\0' && type_is_integer(columns[i].type) && csv_point_is_safe(dialect) &&
            (clues[i] & CLUE_FRACTION_IF_COMMA) != 0)
            columns[i].spelling.decimal = '.';
        unsettled |= is_unsettled(&columns[i], clues[i]);
    }
    return unsettled;
}

static bool table_takes_null_rows(const CsvSource *source) {
    for (uint32_t i = 0; i < source->target.count; i++)
        if (source->columns[i].required)
            return false;
    return !source->guessed;
}

/* Bare delimiters are a spreadsheet's empty row, unless the table's row of NULLs could be written in no other way. */
static bool needs_null_rows(const CsvSource *source) {
    return table_takes_null_rows(source) &&
           (csv_target_is_all_text(source->target) || source->target.count == 1 || source->settings.null != NULL);
}

static bool open_file(const CsvSource *source, const File *file, CsvFile *out, Error *err) {
    if (!csv_file_open(out, source->session, file, &source->settings, source->guessed ? (CsvTarget){0} : source->target,
                       err) ||
        !csv_file_match(out, source->target, source->by_name, err))
        return false;
    out->layout.dialect.keeps_null_rows =
        !source->guessed && (out->layout.dialect.backslashes || needs_null_rows(source));
    return true;
}

/* A table gives the types, but only the file can say how they are spelt. Its head nearly always does. */
static bool find_spelling(CsvRun *run, Error *err) {
    const CsvSource *source = run->source;
    CsvFile *file = &run->file, again;
    Clues *clues = ARENA_ARRAY(&file->arena, Clues, source->target.count, err);
    CsvColumn *columns = clues == NULL ? NULL : ARENA_ARRAY(&file->arena, CsvColumn, source->target.count, err);
    if ((run->columns = columns) == NULL)
        return false;
    for (uint32_t i = 0; i < source->target.count; i++)
        clues[i] = source->columns[i].type == TYPE_TEXT ? CLUE_TEXT : 0;
    size_t line_breaks;
    Text head = input_window(file->input);
    head.size = csv_kernels()->whole_records(head, file->layout.dialect.syntax, &line_breaks);
    if (!csv_file_survey_chunks(file, &head, 1, clues, err))
        return false;
    if (!spell_columns(run, clues, columns) || !file->file->regular)
        return true;
    uint64_t allowance = UINT64_MAX;
    progress_expect(source->session->progress, file->file->size);
    bool ok = open_file(source, file->file, &again, err) && csv_file_survey(&again, &allowance, clues, err);
    csv_file_close(&again);
    spell_columns(run, clues, columns);
    return ok;
}

static void report_left_out(CsvRun *run) {
    const CsvSource *source = run->source;
    const char *name = run->file.file->name;
    unsigned long long null_rows = atomic_exchange(&run->null_rows, 0);
    if (run->file.chunks.skipped_totals && source->settings.totals == TOTALS_UNKNOWN)
        session_notice(source->session, "The row of totals at the end of %s was left out.", name);
    if (null_rows > 0 && table_takes_null_rows(source))
        session_notice(source->session,
                       "Left out %llu empty row%s of %s. To load them as NULLs, set the option null to ''.", null_rows,
                       null_rows == 1 ? "" : "s", name);
}

static bool start_clocks(CsvRun *run, Error *err) {
    TimeZone zone = run->source->settings.zone;
    if (zone.rules == NULL && zone.offset == 0)
        return true;
    run->clocks = ARENA_ARRAY(&run->file.arena, LocalClock, run->source->source.field_count, err);
    for (uint32_t i = 0; run->clocks != NULL && i < run->source->source.field_count; i++)
        run->clocks[i] = (LocalClock){zone, INT64_MIN};
    return run->clocks != NULL;
}

/* Where the clocks go back, a time's instant depends on the rows before it, so the chunks take turns. */
static bool read_chunks(CsvRun *run, Operator *op, Error *err) {
    size_t count = run->file.chunks.count, at_once = run->source->settings.zone.rules != NULL ? 1 : count;
    for (run->first_chunk = 0; run->first_chunk < count; run->first_chunk += at_once)
        if (!operator_produce(op, at_once, read_chunk, err))
            return false;
    return true;
}

static bool read_file(CsvRun *run, const File *file, Operator *op, Error *err) {
    CsvChunks *chunks = &run->file.chunks;
    if (!open_file(run->source, file, &run->file, err) || (!run->source->guessed && !find_spelling(run, err)) ||
        !start_clocks(run, err))
        return false;
    while (operator_is_wanted(op)) {
        if (!csv_chunks_next(chunks, err))
            return false;
        if (chunks->count == 0)
            break;
        if (!read_chunks(run, op, err))
            return false;
    }
    if (op->query->pool == run->source->session->pool) /* Not once for each row of an outer query. */
        report_left_out(run);
    return true;
}

bool csv_source_run(const Source *self, Operator *op, Error *err) {
    const CsvSource *source = (const CsvSource *)self;
    CsvRun run = {source, .columns = source->columns};
    source_set_state(op, &run);
    progress_expect(source->session->progress, source->files.size);
    bool ok = true;
    for (uint32_t i = 0; ok && i < source->files.count && operator_is_wanted(op); i++) {
        ok = read_file(&run, &source->files.items[i], op, err);
        csv_file_close(&run.file);
    }
    return ok;
}

Source *copy_from(const Copy *copy, Error *err) {
    static const char *const ignored[] = {"freeze", NULL};
    enum { USUAL_FIELD_SIZE = 10 };
    CsvSource *self = ARENA_NEW(copy->arena, CsvSource, err);
    CsvColumn *columns = self == NULL ? NULL : ARENA_ARRAY(copy->arena, CsvColumn, copy->field_count, err);
    if (columns == NULL || !options_check(copy->options, csv_option_names, ignored, err) ||
        !csv_settings_read(copy->options, &self->settings, err) ||
        (copy->files->count == 0 && !files_find(copy->session, copy->path, copy->arena, copy->files, err)))
        return NULL;
    self->files = *copy->files;
    for (uint32_t i = 0; i < copy->field_count; i++)
        columns[i] = (CsvColumn){copy->fields[i].type, .required = copy->required != NULL && copy->required[i]};
    self->files.items[0].stream_columns = copy->field_count;
    self->by_name = self->settings.header == HEADER_MATCHES;
    self->session = copy->session;
    self->target = (CsvTarget){copy->fields, copy->field_count};
    self->columns = columns;
    self->source = (Source){.name = "copy",
                            .fields = copy->fields,
                            .field_count = copy->field_count,
                            .estimated_rows = (double)self->files.size / USUAL_FIELD_SIZE / copy->field_count + 1,
                            .repeatable = self->files.repeatable,
                            .run = csv_source_run};
    return &self->source;
}
