#include "sql/formats/csv/layout.h"
#include "sql/formats/csv/sample.h"
#include "sql/io/foreign.h"
#include "sql/parse/parser.h"
#include "storage/table/schema.h"

enum { MAX_TITLE_ROWS = 60 };

static uint32_t names_matched(const Sample *sample, const SampleRow *row, CsvTarget target) {
    uint32_t matched = 0;
    for (uint32_t i = 0; i < MIN(row->used, (uint32_t)MAX_COLUMNS); i++) {
        Text cell = sample_cell(sample, row, i);
        bool found = i < target.count && text_is(cell, target.fields[i].name);
        bool is_word = !found && spelling_clues(cell) == CLUE_TEXT;
        for (uint32_t j = 0; j < target.count && is_word && !found; j++)
            found = text_is(cell, target.fields[j].name);
        matched += found;
    }
    return matched;
}

typedef struct {
    uint32_t values;            /* Cells that are numbers or times. */
    uint32_t words_over_values; /* Cells that are words, where the rows below hold numbers, times or booleans. */
    bool recurs;                /* A word comes again in its own column. */
} HeaderEvidence;

static HeaderEvidence header_evidence(const Sample *sample, uint32_t index) {
    enum { ROWS_COMPARED = 20 };
    const SampleRow *row = &sample->rows[index];
    HeaderEvidence evidence = {0};
    for (uint32_t column = 0; column < MIN(row->used, (uint32_t)MAX_COLUMNS); column++) {
        Text cell = sample_cell(sample, row, column);
        Clues clues = spelling_clues(cell);
        uint32_t values = 0, words = 0;
        evidence.values += (clues & (CLUE_NUMBER | CLUE_TIME)) != 0;
        if ((clues & (CLUE_TEXT | CLUE_BOOLEAN)) == 0)
            continue;
        for (uint32_t below = index + 1; below < MIN(sample->count, index + 1 + ROWS_COMPARED); below++) {
            Text other = sample_cell(sample, &sample->rows[below], column);
            Clues kind = spelling_clues(other) & CLUE_KINDS;
            values += kind != 0 && kind != CLUE_TEXT && kind != (clues & CLUE_KINDS);
            words += kind == CLUE_TEXT;
            evidence.recurs |= text_equal(cell, other);
        }
        evidence.words_over_values += values > 0 && values >= words;
    }
    return evidence;
}

static bool is_comment(const Sample *sample, uint32_t index) {
    return sample->head.data[sample->rows[index].start] == '#';
}

static bool is_surely_header(const Sample *sample, uint32_t index) {
    HeaderEvidence evidence = index < sample->count ? header_evidence(sample, index) : (HeaderEvidence){0};
    return evidence.values == 0 && evidence.words_over_values > 0;
}

/* A comment, a lone title, or the names of groups of columns: as wide as the table, but a better header follows. */
static bool gives_way(const Sample *sample, uint32_t index) {
    const SampleRow *row = &sample->rows[index];
    return is_surely_header(sample, index + 1) && row[1].filled >= row->filled &&
           (is_comment(sample, index) || row[1].filled > row->filled || row[1].set_apart);
}

/* Rows are passed over only if a header clearly follows them, so that bad data is never taken for a title. */
static uint32_t count_title_rows(const Sample *sample, const CsvSettings *settings, CsvTarget target) {
    bool said = settings->header >= HEADER_PRESENT, all_titles = true;
    for (uint32_t i = 0; i < MIN(sample->count, (uint32_t)MAX_TITLE_ROWS); i++) {
        const SampleRow *row = &sample->rows[i];
        if (target.count > 0 && names_matched(sample, row, target) == target.count)
            return i;
        bool yields = gives_way(sample, i),
             title = yields || is_comment(sample, i) || row->filled * 2 <= sample->usual_width;
        bool full = !yields && row->width == sample->usual_width && (row->filled > 1 || row->width == 1);
        bool introduced = target.count == 0 && (said || row->set_apart || (i > 0 && is_comment(sample, i - 1)));
        if (full && (is_surely_header(sample, i) || (introduced && header_evidence(sample, i).values == 0)))
            return (all_titles || row->set_apart) && (said || target.count == 0) ? i : 0;
        if (full && !title)
            return 0;
        all_titles &= title || row->width < sample->usual_width;
    }
    return 0;
}

/* 2 if the row below the header at `index` holds units, else 1; or 0, with the error, if it may as well be data. */
static int64_t count_header_rows(const Sample *sample, uint32_t index, Error *err) {
    if (!is_surely_header(sample, index + 1))
        return 1;
    const SampleRow *row = &sample->rows[index + 1];
    bool bracketed = true;
    for (uint32_t column = 0; column < row->used; column++) {
        Text cell = sample_cell(sample, row, column);
        bracketed &= cell.size == 0 || text_is(cell, "-") || cell.data[0] == '(' || cell.data[0] == '[';
    }
    if (bracketed || header_evidence(sample, index + 1).words_over_values == 1)
        return bracketed ? 2 : 1;
    error_set(err, SQLSTATE_BAD_FILE_FORMAT,
              "the row below the header is ambiguous: it has words where the rest have values");
    error_hint(err, "If it holds units, set the option header_rows to 2; if it is data, to 1.");
    return 0;
}

static bool guess_header(const Sample *sample, uint32_t index, CsvTarget target, bool *present, Error *err) {
    HeaderEvidence evidence = header_evidence(sample, index);
    uint32_t matched = names_matched(sample, &sample->rows[index], target);
    if (target.count > 0) {
        bool typed = false;
        for (uint32_t i = 0; i < target.count; i++)
            typed |= type_is_number(target.fields[i].type) || target.fields[i].type == TYPE_TIMESTAMP;
        *present = index > 0 || matched == target.count ||
                   (typed && evidence.values == 0 && sample->rows[index].filled == target.count &&
                    matched * 2 >= target.count);
        return true;
    }
    *present = evidence.values == 0 && (evidence.words_over_values > 0 || !evidence.recurs);
    if (evidence.values == 0 || evidence.words_over_values == 0)
        return true;
    error_set(err, SQLSTATE_BAD_FILE_FORMAT,
              "the first row is ambiguous: it may be a header, or data with a bad value");
    return error_hint(err, "Set the option header to true or false.");
}

static bool is_taken(const char *const *names, uint32_t count, const char *name) {
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

static const char *column_name(const Sample *sample, const SampleRow *row, const char **names, uint32_t column,
                               Error *err) {
    enum { SUFFIX_ROOM = 16 };
    Text text = {0};
    bool null;
    if (column < row->width && !csv_cell_text(&sample->dialect, text_trim(sample_raw_cell(sample, row, column)),
                                              sample->arena, &text, &null, err))
        return NULL;
    if (text_valid_prefix(text) != text.size) {
        error_set(err, SQLSTATE_INVALID_ENCODING, "the header is not UTF-8 text");
        error_hint(err, "Save the file as UTF-8, or convert it with iconv.");
        return NULL;
    }
    if (column == 0)
        text_take(&text, "# ");
    text = text_trim(text);
    text.size = text_valid_prefix((Text){text.data, MIN(text.size, (size_t)MAX_NAME_SIZE - SUFFIX_ROOM)});
    char *name = text.size == 0 ? arena_printf(sample->arena, err, "column%u", column + 1)
                                : arena_string(sample->arena, text, err);
    for (char *c = name; name != NULL && *c != '\0'; c++)
        *c = (char)(ascii_is_letter(*c) ? *c | ' ' : *c);
    const char *unique = name;
    for (uint32_t suffix = column + 1; unique != NULL && is_taken(names, column, unique); suffix++)
        unique = arena_printf(sample->arena, err, "%s_%u", name, suffix);
    return unique;
}

/* Empty fields at the end of every record are no columns. */
static uint32_t used_width(const Sample *sample, uint32_t first, bool has_header) {
    const SampleRow *row = &sample->rows[first];
    uint32_t width = row->used;
    for (uint32_t i = first + 1; i < sample->count; i++)
        width = MAX(width, MIN(sample->rows[i].used, row->width));
    return has_header ? width : MAX(width, row->width - 1);
}

static bool remember_header(const Sample *sample, const SampleRow *row, CsvDialect *out, Error *err) {
    Text header = text_trim((Text){sample->head.data + row->start, row->next - row->start});
    out->header = (Text){arena_string(sample->arena, header, err), header.size};
    return out->header.data != NULL;
}

bool csv_target_is_all_text(CsvTarget target) {
    for (uint32_t i = 0; i < target.count; i++)
        if (target.fields[i].type != TYPE_TEXT)
            return false;
    return true;
}

static void pass_over(Input *input, size_t size, CsvLayout *out) {
    Text window = input_window(input);
    for (size_t i = 0; i < size; i++)
        out->first_line += window.data[i] == input_newline(input);
    input_consume(input, size);
}

/* The option header_rows may count titles above the names as well as units below them. Data is never a header's. */
static int64_t discount_titles(const Sample *sample, uint32_t names, int64_t rows) {
    for (uint32_t titles = names; titles > 0 && rows > 1; titles--, rows--)
        if (rows <= sample->count - names && header_evidence(sample, names + (uint32_t)rows - 1).values == 0)
            break;
    return rows;
}

static bool find_traits(const Sample *sample, uint32_t first, CsvLayout *out, Error *err) {
    out->traits = ARENA_ARRAY(sample->arena, CsvTraits, out->dialect.width + 1, err);
    for (uint32_t i = 0; out->traits != NULL && i < out->dialect.width; i++)
        out->traits[i] = csv_traits_find(sample, first, i);
    return out->traits != NULL;
}

static bool settle_rows(const Sample *sample, Input *input, const CsvSettings *settings, CsvTarget target,
                        CsvLayout *out, Error *err) {
    bool guesses = !sample->dialect.backslashes, present = settings->header >= HEADER_PRESENT;
    uint32_t first = guesses && settings->skip < 0 && settings->header != HEADER_ABSENT
                         ? count_title_rows(sample, settings, target)
                         : 0;
    const SampleRow *row = &sample->rows[first];
    if (settings->header == HEADER_UNKNOWN && !guess_header(sample, first, target, &present, err))
        return false;
    uint32_t width = out->dialect.width =
        target.count > 0 && !present ? target.count : used_width(sample, first, present);
    if (width > MAX_COLUMNS)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "the file has more than %d columns", MAX_COLUMNS);
    out->row_size = divide_up(sample->rows[sample->count - 1].next - row->start, sample->count - first);
    if (!present)
        return target.count > 0 || find_traits(sample, first, out, err);
    out->names = (const char **)arena_zeroed(sample->arena, width, sizeof *out->names, err);
    for (uint32_t i = 0; out->names != NULL && i < width; i++)
        if ((out->names[i] = column_name(sample, row, out->names, i, err)) == NULL)
            return false;
    if (out->names == NULL)
        return false;
    int64_t rows = settings->header_rows > 0 ? discount_titles(sample, first, settings->header_rows)
                   : target.count > 0        ? 1
                                             : count_header_rows(sample, first, err);
    if (rows == 0)
        return false;
    out->sure_header = is_surely_header(sample, first);
    if (out->sure_header && guesses && (target.count == 0 || !csv_target_is_all_text(target)) &&
        !remember_header(sample, row, &out->dialect, err))
        return false;
    rows = MIN(rows, sample->count - first);
    pass_over(input, row[rows - 1].next, out);
    return target.count > 0 || find_traits(sample, first + (uint32_t)rows, out, err);
}

/* Skips the lines that the user asked to, and the line with which Excel names the delimiter. */
static bool read_preamble(Input *input, const CsvSettings *settings, CsvLayout *out, Error *err) {
    Text line = text_of("");
    for (int64_t i = 0; i < settings->skip && line.data != NULL; i++, out->first_line++)
        if (!input_line(input, &line, err))
            return false;
    if (!input_fill(input, INPUT_HEAD, err))
        return false;
    Text rest = input_window(input);
    if (out->dialect.backslashes || !text_take(&rest, "sep=") || rest.size < 2 ||
        strchr(",;\t|", rest.data[0]) == NULL || rest.data[0] == '\0' || (rest.data[1] != '\n' && rest.data[1] != '\r'))
        return true;
    if (out->dialect.syntax.delimiter == '\0')
        out->dialect.syntax.delimiter = rest.data[0];
    out->first_line++;
    return input_line(input, &line, err);
}

/* With no format given, COPY means PostgreSQL's text format, unless the data or the file's name says otherwise. */
static bool is_text_format(const File *file, const CsvSettings *settings, CsvTarget target, Text head) {
    Text extension = file_extension(file->name);
    if (settings->format != CSV_FORMAT_UNKNOWN || target.count == 0 || text_is(extension, "csv") ||
        text_is(extension, "tsv"))
        return settings->format == CSV_FORMAT_TEXT;
    if (settings->syntax.delimiter != '\0')
        return settings->syntax.delimiter == '\t' || file->path == NULL;
    const char *newline = memchr(head.data, '\n', head.size);
    return target.count == 1 ||
           memchr(head.data, '\t', newline == NULL ? head.size : (size_t)(newline - head.data)) != NULL;
}

static void start_dialect(Input *input, const File *file, const CsvSettings *settings, CsvTarget target,
                          CsvDialect *out) {
    bool text = is_text_format(file, settings, target, input_window(input));
    *out = (CsvDialect){.syntax = settings->syntax,
                        .width = target.count,
                        .null = text_of(settings->null != NULL ? settings->null
                                        : text                 ? "\\N"
                                                               : ""),
                        .backslashes = text,
                        .has_end_marker = text || file->path == NULL};
    out->syntax.newline = input_newline(input);
    /* One column shows no delimiter, so the file's name must. */
    bool lone_tsv =
        target.count == 1 && settings->format == CSV_FORMAT_UNKNOWN && text_is(file_extension(file->name), "tsv");
    if (out->syntax.delimiter == '\0' && (text || lone_tsv || settings->format == CSV_FORMAT_TSV))
        out->syntax.delimiter = '\t';
    if (text) {
        out->syntax.quote = '\0';
        out->syntax.escape = '\\';
    }
}

bool csv_layout_find(Input *input, const File *file, const CsvSettings *settings, CsvTarget target, Arena *arena,
                     CsvLayout *out, Error *err) {
    *out = (CsvLayout){.first_line = 1, .row_size = 1};
    start_dialect(input, file, settings, target, &out->dialect);
    bool is_guessed = target.count == 0 && settings->format == CSV_FORMAT_UNKNOWN && settings->syntax.delimiter == '\0';
    if (!read_preamble(input, settings, out, err) ||
        (is_guessed && !refuse_structured_text(input_window(input), file->name, err)))
        return false;
    CsvSettings said = *settings;
    if (out->dialect.backslashes && said.header == HEADER_UNKNOWN &&
        (file->path == NULL || said.format == CSV_FORMAT_TEXT))
        said.header = HEADER_ABSENT;
    Sample sample = {.dialect = out->dialect, .arena = arena};
    bool ok = sample_take(&sample, input, target.count, settings->format == CSV_FORMAT_CSV && target.count > 0, err);
    out->dialect.syntax = sample.dialect.syntax;
    if (ok && sample.count > 0 && !settle_rows(&sample, input, &said, target, out, err))
        ok = error_prefix(err, "%s", file->name);
    memory_free(sample.separators);
    return ok;
}
