#include "sql/formats/csv/file.h"

bool csv_file_open(CsvFile *self, const Session *session, const File *file, const CsvSettings *settings,
                   CsvTarget target, Error *err) {
    *self = (CsvFile){session, file, .arena.budget = session->budget};
    if ((self->input = input_open(session, file, err)) == NULL ||
        !csv_layout_find(self->input, file, settings, target, &self->arena, &self->layout, err))
        return false;
    CsvTotals totals = settings->totals == TOTALS_UNKNOWN && target.count > 0 ? TOTALS_KEEP : settings->totals;
    self->chunks = (CsvChunks){session,
                               self->input,
                               self->layout.dialect.syntax,
                               self->layout.first_line,
                               totals,
                               self->layout.dialect.has_end_marker};
    return true;
}

void csv_file_close(CsvFile *self) {
    csv_chunks_reset(&self->chunks);
    input_close(self->input);
    arena_reset(&self->arena);
    *self = (CsvFile){0};
}

/* Gives the first field that no column is named for, or the number of fields. */
static uint32_t match_names(CsvFile *self, CsvTarget target) {
    uint32_t width = self->layout.dialect.width;
    for (uint32_t column = 0; column < width; column++)
        self->field_of[column] = target.count;
    for (uint32_t field = 0; field < target.count; field++) {
        uint32_t column = 0;
        while (column < width && (self->field_of[column] != target.count ||
                                  !text_is(text_of(self->layout.names[column]), target.fields[field].name)))
            column++;
        if (column == width)
            return field;
        self->field_of[column] = field;
    }
    return target.count;
}

static bool refuse_header(const CsvFile *self, CsvTarget target, uint32_t unnamed, Error *err) {
    uint32_t extra = 0;
    if (unnamed < target.count) {
        error_set(err, SQLSTATE_BAD_FILE_FORMAT, "the header has no column \"%s\"", target.fields[unnamed].name);
    } else {
        while (self->field_of[extra] != target.count)
            extra++;
        error_set(err, SQLSTATE_BAD_FILE_FORMAT, "the header has an extra column, \"%s\"", self->layout.names[extra]);
    }
    if (self->layout.dialect.width != target.count)
        error_hint(err, "It has %u columns, where %u are expected.", self->layout.dialect.width, target.count);
    return error_prefix(err, "%s, line %llu", self->file->name, (unsigned long long)self->layout.first_line - 1);
}

/* A column that is named for another field than the one in its place would go astray. */
static bool is_misplaced(const CsvFile *self, CsvTarget target) {
    for (uint32_t column = 0; column < target.count; column++)
        for (uint32_t field = 0; field < target.count; field++)
            if (field != column && text_is(text_of(self->layout.names[column]), target.fields[field].name) &&
                !text_is(text_of(self->layout.names[field]), target.fields[field].name))
                return true;
    return false;
}

bool csv_file_match(CsvFile *self, CsvTarget target, bool must_be_named, Error *err) {
    CsvDialect *dialect = &self->layout.dialect;
    if ((self->field_of = ARENA_ARRAY(&self->arena, uint32_t, MAX(dialect->width, target.count) + 1, err)) == NULL)
        return false;
    if (self->layout.names != NULL) {
        uint32_t unnamed = match_names(self, target);
        if (unnamed == target.count && dialect->width == target.count)
            return true;
        if (must_be_named || dialect->width != target.count || is_misplaced(self, target))
            return refuse_header(self, target, unnamed, err);
    }
    dialect->width = target.count;
    for (uint32_t column = 0; column < target.count; column++)
        self->field_of[column] = column;
    return true;
}

typedef struct {
    const CsvFile *file;
    const Text *chunks;
    const Clues *known;
    Clues *found; /* For each chunk, each field's. */
} SurveyJob;

/* Different words in all the columns of values; or, if there is only one of those, below a repeat of another name. */
static bool is_second_header(const CsvFile *file, const CsvRecords *records, uint32_t row) {
    uint32_t words = 0, repeats = 0;
    Text last = {0};
    for (uint32_t column = 0; column < file->layout.dialect.width; column++) {
        CsvCells cells = csv_records_column(records, column);
        Text cell = text_trim(csv_cell(&cells, row));
        bool has_values = file->traits[file->field_of[column]].has_values;
        if (has_values && (spelling_clues(cell) != CLUE_TEXT || text_equal(cell, last)))
            return false;
        last = has_values ? cell : last;
        words += has_values;
        repeats += text_is(cell, file->layout.names[column]);
    }
    return words + repeats > 1;
}

static bool refuse_second_header(const CsvFile *file, const CsvRecords *records, Error *err) {
    for (uint32_t row = 0; row < records->rows; row++) {
        if (!is_second_header(file, records, row))
            continue;
        error_set(err, SQLSTATE_BAD_FILE_FORMAT, "a second table seems to start here, with a header of its own");
        error_hint(err, "Split the file. If the row is data, give its columns the type text in the option types.");
        CsvCells cells = csv_records_column(records, 0);
        return csv_chunks_blame(&file->chunks, csv_cell(&cells, row).data, "", err);
    }
    return true;
}

static bool survey_batch(const CsvFile *file, const CsvRecords *records, Arena *arena, Clues *clues, Error *err) {
    const CsvDialect *dialect = &file->layout.dialect;
    bool turned_to_text = false;
    for (uint32_t column = 0; column < dialect->width; column++) {
        uint32_t field = file->field_of[column];
        CsvTraits traits = file->traits != NULL ? file->traits[field] : (CsvTraits){0};
        CsvCells cells = csv_records_column(records, column);
        Clues before = clues[field];
        if (!csv_column_survey(dialect, &cells, csv_point_is_safe(dialect), traits.unit, arena, &clues[field], err))
            return false;
        turned_to_text |= traits.has_values && (clues[field] & ~before & CLUE_TEXT) != 0;
    }
    return !turned_to_text || !file->refuses_headers || file->layout.names == NULL ||
           refuse_second_header(file, records, err);
}

static bool survey_chunk(void *context, size_t index, size_t worker, Error *err) {
    const SurveyJob *job = context;
    const CsvDialect *dialect = &job->file->layout.dialect;
    Arena arena = {.budget = job->file->session->budget};
    Clues *clues = arena_copy(&arena, job->known, dialect->width * sizeof *clues, err);
    CsvRecords records;
    bool ok = clues != NULL && csv_records_init(&records, dialect, job->chunks[index], &arena, err);
    while (ok && csv_records_next(&records))
        ok = records.rows == 0 || survey_batch(job->file, &records, &arena, clues, err);
    if (ok)
        memcpy(job->found + index * dialect->width, clues, dialect->width * sizeof *clues);
    arena_reset(&arena);
    return ok;
}

bool csv_file_survey_chunks(const CsvFile *self, const Text *chunks, size_t count, Clues *clues, Error *err) {
    size_t width = self->layout.dialect.width;
    SurveyJob job = {self, chunks, clues, memory_zeroed(self->session->budget, count * width + 1, sizeof *clues, err)};
    bool ok = job.found != NULL && pool_run(self->session->pool, count, survey_chunk, &job, err);
    for (size_t i = 0; ok && i < count * width; i++)
        clues[i % width] |= job.found[i];
    memory_free(job.found);
    return ok;
}

bool csv_file_survey(CsvFile *self, uint64_t *allowance, Clues *clues, Error *err) {
    while (*allowance > 0) {
        if (!csv_chunks_next(&self->chunks, err))
            return false;
        size_t count = 0;
        for (; *allowance != 0 && count < self->chunks.count; count++)
            *allowance -= MIN(*allowance, self->chunks.chunks[count].size);
        if (count == 0)
            break;
        if (!csv_file_survey_chunks(self, self->chunks.chunks, count, clues, err))
            return false;
    }
    return true;
}

/* 1 or 2 if the clues hold just that one of the two; else 0. */
static int only_one(Clues clues, Clues first, Clues second) {
    return (clues & (first | second)) == first ? 1 : (clues & (first | second)) == second ? 2 : 0;
}

Spelling csv_settle_spelling(Spelling said, char delimiter, const Clues *clues, uint32_t count, uint32_t field) {
    Clues own = clues[field], others = 0;
    for (uint32_t i = 0; i < count; i++)
        others |= (clues[i] & CLUE_TEXT) == 0 ? clues[i] : 0;
    Clues marks = (own & (CLUE_NEEDS_POINT | CLUE_NEEDS_COMMA)) != 0 ? own : others;
    int mark = only_one(marks, CLUE_NEEDS_POINT, CLUE_NEEDS_COMMA);
    int order = only_one((own & (CLUE_NEEDS_DMY | CLUE_NEEDS_MDY)) != 0 ? own : others, CLUE_NEEDS_DMY, CLUE_NEEDS_MDY);
    /* Between commas, another column's "0,1" may be a list, and must not make a thousand of 1.000. */
    bool doubtful = mark == 2 && marks != own && delimiter == ',' && (own & CLUE_FRACTION_IF_POINT) != 0;
    if (said.decimal == '\0' && !doubtful)
        said.decimal = (char)(mark == 2 ? ',' : mark == 1 || (own & CLUE_NEEDS_POINT) != 0 ? '.' : '\0');
    if (said.order == ORDER_UNKNOWN)
        said.order = (own & CLUE_NEEDS_DMY) != 0 ? ORDER_DMY : (DateOrder)order;
    said.point_is_safe = delimiter != ';';
    return said;
}
