/* Names and types for the columns of CSV files that no table describes. */
#include "sql/formats/csv/source.h"
#include "sql/formats/format.h"
#include "sql/parse/parser.h"

typedef struct {
    CsvSource *source;
    FileOptions options;
    Arena *arena;
    Field *fields;
    Clues *clues;
    char delimiter;
    size_t row_size;
} Guess;

static bool name_fields(Guess *guess, const CsvLayout *layout, Error *err) {
    uint32_t width = layout->dialect.width;
    const char *names = "";
    if ((guess->fields = ARENA_ARRAY(guess->arena, Field, width + 3, err)) == NULL ||
        (guess->source->traits = arena_copy(guess->arena, layout->traits, width * sizeof *layout->traits, err)) ==
            NULL ||
        (guess->clues = ARENA_ARRAY(guess->arena, Clues, width, err)) == NULL ||
        !option_text(guess->options, "names", &names, err))
        return false;
    Text list = text_of(names), name;
    for (uint32_t i = 0; i < width; i++) {
        guess->fields[i].name = list_next(&list, &name) && name.size > 0 ? arena_string(guess->arena, name, err)
                                : layout->names != NULL ? arena_string(guess->arena, text_of(layout->names[i]), err)
                                                        : arena_printf(guess->arena, err, "column%u", i + 1);
        if (guess->fields[i].name == NULL)
            return false;
    }
    guess->source->target = (CsvTarget){guess->fields, width};
    guess->source->by_name = *names == '\0';
    guess->delimiter = layout->dialect.syntax.delimiter;
    guess->row_size = layout->row_size;
    return list.size == 0 || error_set(err, SQLSTATE_INVALID_PARAMETER,
                                       "option \"names\" has more names than the file's %u columns", width);
}

static bool survey_file(Guess *guess, CsvFile *file, uint64_t *allowance, Error *err) {
    if (file->layout.dialect.width == 0)
        return true;
    if (guess->fields == NULL && !name_fields(guess, &file->layout, err))
        return false;
    file->traits = guess->source->traits;
    file->refuses_headers = option_find(guess->options, "types") == NULL;
    return csv_file_match(file, guess->source->target, guess->source->by_name, err) &&
           csv_file_survey(file, allowance, guess->clues, err);
}

static bool survey_files(Guess *guess, int64_t sample_mb, Error *err) {
    CsvSource *source = guess->source;
    uint64_t allowance = sample_mb == 0 || sample_mb > INT32_MAX ? UINT64_MAX : (uint64_t)sample_mb << 20;
    progress_expect(source->session->progress, MIN(source->files.size, allowance));
    bool ok = true;
    for (uint32_t i = 0; ok && i < source->files.count && allowance > 0; i++) {
        CsvFile file;
        ok = csv_file_open(&file, source->session, &source->files.items[i], &source->settings, (CsvTarget){0}, err) &&
             survey_file(guess, &file, &allowance, err);
        csv_file_close(&file);
    }
    source->sampled = allowance == 0;
    return ok && (guess->fields != NULL ||
                  error_set(err, SQLSTATE_BAD_FILE_FORMAT, "\"%s\" is empty", source->files.items[0].name));
}

/* A number is taken for a time only under such a name: cpu_time of 1,700,000,000 is not in 2023. */
static bool names_a_moment(const char *name) {
    static const char *const names[] = {"ts", "time", "date", "datetime", "ts_s", "ts_ms", "ts_us", "ts_ns"};
    Text text = text_of(name);
    return text_is_among(text, names, COUNT_OF(names)) || text_holds(text, "timestamp") || text_starts(text, "epoch") ||
           text_starts(text, "unix") || text_ends(text, "_at") || text_ends(text, "_ts");
}

static Type number_type(const char *name, Clues clues, const Spelling *spelling) {
    Clues fraction = spelling->decimal == '.'   ? CLUE_FRACTION_IF_POINT
                     : spelling->decimal == ',' ? CLUE_FRACTION_IF_COMMA
                                                : CLUE_FRACTION_IF_POINT | CLUE_FRACTION_IF_COMMA;
    if ((clues & (spelling->decimal == ','   ? CLUE_NEEDS_POINT
                  : spelling->decimal == '.' ? CLUE_NEEDS_COMMA
                                             : 0)) != 0 ||
        ((clues & CLUE_ADDRESS) != 0 && spelling->decimal != ','))
        return TYPE_TEXT;
    if (names_a_moment(name) && (spelling->epoch_ns != 0 || (clues & CLUE_NO_EPOCH) == 0))
        return TYPE_TIMESTAMP;
    bool needs_exact_integers = (clues & (CLUE_BEYOND_DOUBLE | CLUE_NOT_WHOLE)) == CLUE_BEYOND_DOUBLE;
    if ((clues & fraction) != 0 && !needs_exact_integers)
        return TYPE_DOUBLE;
    if ((clues & CLUE_BEYOND_BIGINT) == 0)
        return TYPE_BIGINT;
    return (clues & (CLUE_BEYOND_UBIGINT | CLUE_NEGATIVE)) == 0 ? TYPE_UBIGINT : TYPE_NUMERIC;
}

static Type type_of_clues(const char *name, Clues clues, const Spelling *spelling) {
    switch (clues & CLUE_KINDS) {
    case CLUE_BOOLEAN: return TYPE_BOOLEAN;
    case CLUE_NUMBER: return number_type(name, clues, spelling);
    case CLUE_TIME: return (clues & CLUE_TIME_OF_DAY) != 0 ? TYPE_TIMESTAMP : TYPE_DATE;
    default: return TYPE_TEXT;
    }
}

/* TYPE_NULL if it is none. */
static Type type_from_name(Text name, Arena *arena) {
    Error ignored;
    const char *cast = arena_printf(arena, &ignored, "NULL::%.*s", TEXT_ARGS(name));
    const Ast *ast = cast == NULL ? NULL : parse_expression_text(text_of(cast), arena, &ignored);
    if (ast == NULL || ast->kind != AST_CAST)
        return TYPE_NULL;
    return ast->cast->type;
}

/* "bigint" for the column in its place, or "name bigint". */
static bool set_type(Guess *guess, uint32_t place, Text item, Error *err) {
    uint32_t count = guess->source->target.count;
    Type type = type_from_name(item, guess->arena);
    if (type != TYPE_NULL && place < count) {
        guess->fields[place].type = type;
        return true;
    }
    for (uint32_t i = 0; i < count; i++) {
        Text rest = item;
        size_t quoted = text_take(&rest, "\""), size = strlen(guess->fields[i].name);
        if (rest.size > size + quoted && text_is((Text){rest.data, size}, guess->fields[i].name) &&
            rest.data[size + quoted] == ' ' &&
            (type = type_from_name(text_from(rest, size + quoted), guess->arena)) != TYPE_NULL) {
            guess->fields[i].type = type;
            return true;
        }
    }
    error_set(err, SQLSTATE_INVALID_PARAMETER,
              "\"%.*s\" in option \"types\" is not one of the file's columns and a type", TEXT_ARGS(item));
    return error_hint(err, "Write them as in 'cpu integer, value double precision'. The first column is \"%s\".",
                      guess->fields[0].name);
}

static bool type_fields(Guess *guess, CsvTarget known, Error *err) {
    CsvSource *source = guess->source;
    uint32_t count = source->target.count;
    CsvColumn *columns = ARENA_ARRAY(guess->arena, CsvColumn, count, err);
    const char *types = "";
    if (columns == NULL || !option_text(guess->options, "types", &types, err))
        return false;
    Text list = text_of(types), item;
    for (uint32_t place = 0; list_next(&list, &item); place++)
        if (!set_type(guess, place, item, err))
            return false;
    for (uint32_t i = 0; i < count; i++) {
        Field *field = &guess->fields[i];
        Spelling spelling = csv_settle_spelling(source->settings.spelling, guess->delimiter, guess->clues, count, i);
        bool is_given = field->type != TYPE_NULL;
        for (uint32_t j = 0; j < known.count; j++)
            if (text_is(text_of(field->name), known.fields[j].name))
                *field = known.fields[j];
        if (field->type == TYPE_NULL)
            field->type = type_of_clues(field->name, guess->clues[i], &spelling);
        spelling.keeps_integers = field->type == TYPE_DOUBLE && !is_given;
        columns[i] = (CsvColumn){field->type, spelling, .allows_missing = true, .unit = source->traits[i].unit};
    }
    source->columns = columns;
    return true;
}

CsvSource *csv_source_guess(const Session *session, const Files *files, FileOptions options, int64_t sample_mb,
                            CsvTarget known, Arena *arena, Error *err) {
    CsvSource *self = ARENA_NEW(arena, CsvSource, err);
    if (self == NULL)
        return NULL;
    *self = (CsvSource){.session = session, .files = *files, .guessed = true};
    Guess guess = {self, options, arena};
    bool filename = false;
    if (!csv_settings_read(options, &self->settings, err) || !option_integer(options, "sample_mb", &sample_mb, err) ||
        !option_bool(options, "filename", &filename, err) || !survey_files(&guess, sample_mb, err) ||
        !type_fields(&guess, known, err))
        return NULL;
    guess.fields[self->target.count] = (Field){"filename", TYPE_TEXT};
    self->source = (Source){.name = "read_csv",
                            .fields = guess.fields,
                            .field_count = self->target.count + filename,
                            .estimated_rows = (double)files->size / (double)guess.row_size + 1,
                            .repeatable = files->repeatable,
                            .run = csv_source_run};
    return self;
}

static Source *open_source(const ReadRequest *request, Error *err) {
    enum { SAMPLE_MB = 256 };
    return (Source *)csv_source_guess(request->session, &request->files, request->options, SAMPLE_MB, (CsvTarget){0},
                                      request->arena, err);
}

/* A file whose layout is refused counts as weak, so that the user gets the reason. */
static bool recognise(const ReadRequest *request, Input *input, Fit *fit, Error *err) {
    CsvSettings settings;
    CsvFile csv = {0};
    bool opened = csv_settings_read(request->options, &settings, err) &&
                  csv_file_open(&csv, request->session, request->files.items, &settings, (CsvTarget){0}, err);
    bool has_columns = csv.layout.dialect.width > 1 || csv.layout.sure_header;
    *fit = opened && has_columns && csv.layout.names != NULL                                            ? FIT_LIKELY
           : !opened || has_columns || list_has("csv, tsv", file_extension(request->files.items->name)) ? FIT_WEAK
                                                                                                        : FIT_NONE;
    csv_file_close(&csv);
    return opened;
}

static const char *const function_options[] = {"names", "types", "sample_mb", "filename", NULL};
static const char *const import_options[] = {IMPORT_OPTIONS, "series", "time",      "delta", "cumulative",
                                             "names",        "types",  "sample_mb", NULL};

const FileReader csv_reader = {
    FILE_READER("read_csv", "CSV row", recognise, open_source,
                "The rows of CSV files. The header, delimiter and types are worked out, or given as `name => value`.",
                "SELECT * FROM read_csv('hosts.csv')"),
    .options = csv_option_names, .import_options = import_options, .function_options = function_options};
