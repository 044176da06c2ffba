/* Finds or makes the table for a CSV file. A new one is a series table if the rows turn out to fit one. */
#include "sql/formats/csv/source.h"
#include "sql/import/importer.h"
#include "sql/parse/parser.h"

static bool is_reserved(Text name) {
    for (size_t i = 0; file_reader_at(i) != NULL; i++)
        if (file_reader_at(i)->table != NULL && text_is(name, file_reader_at(i)->table))
            return true;
    return text_is(name, "metrics") || text_is(name, "imports");
}

const char *import_csv_table_name(const Importer *self, Error *err) {
    enum { LONGEST = 63 };
    const char *base = file_base_name(self->pattern);
    char name[LONGEST];
    size_t size = 0;
    for (const char *c = base; *c != '\0' && *c != '.' && *c != '*' && *c != '?' && *c != '[' && size < LONGEST; c++)
        if (ascii_is_letter(*c) || ascii_is_digit(*c))
            name[size++] = (char)(*c | ' ');
        else if (size > 0 && name[size - 1] != '_')
            name[size++] = '_';
    size -= size > 0 && name[size - 1] == '_';
    if (size == 0 || text_is((Text){name, size}, "stdin"))
        return "data";
    return arena_printf(self->arena, err, "%s%.*s%s", ascii_is_digit(name[0]) ? "data_" : "", (int)size, name,
                        is_reserved((Text){name, size}) ? "_csv" : "");
}

/* The lists of columns that the options of these names give. */
typedef struct {
    const char *series, *time, *delta, *cumulative;
} Roles;

static bool has_field(const CsvSource *csv, Text name) {
    for (uint32_t i = 0; i < csv->target.count; i++)
        if (text_is(name, csv->source.fields[i].name))
            return true;
    return false;
}

static bool read_role(const Importer *self, const CsvSource *csv, const char *option, const char **out, Error *err) {
    if (!option_text(self->import->options, option, out, err))
        return false;
    if (*out != NULL && !self->created)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "option \"%s\" is for a new table, and \"%s\" exists", option,
                         self->table);
    Text rest = text_of(*out != NULL ? *out : ""), item;
    while (list_next(&rest, &item))
        if (!has_field(csv, item))
            return error_set(err, SQLSTATE_UNDEFINED_COLUMN,
                             "option \"%s\" names \"%.*s\", which is not a column of the file", option,
                             TEXT_ARGS(item));
    return true;
}

static bool looks_like_key(const Field *field) {
    static const char *const names[] = {"cpu", "core", "socket", "node", "die",  "pid",  "tid",  "thread",
                                        "id",  "run",  "slot",   "gpu",  "port", "host", "rank", "recording"};
    Text name = text_of(field->name);
    return field->type == TYPE_TEXT ||
           (field->type == TYPE_BIGINT && (text_is_among(name, names, COUNT_OF(names)) || text_ends(name, "_id")));
}

static bool has_split_time(const CsvSource *csv) { return csv->date_field != csv->clock_field; }

static bool is_key(const CsvSource *csv, const Roles *roles, uint32_t index) {
    const Field *field = &csv->source.fields[index];
    if (has_split_time(csv) && index == csv->clock_field)
        return false;
    return index >= csv->target.count ||
           (roles->series != NULL ? list_has(roles->series, text_of(field->name)) : looks_like_key(field));
}

/* NULL if there is no time, or nothing that is measured. */
static const Field *find_time(const CsvSource *csv, const Roles *roles) {
    const Field *time = NULL;
    bool measures = roles->series != NULL || roles->time != NULL;
    for (uint32_t i = 0; i < csv->target.count; i++) {
        const Field *field = &csv->source.fields[i];
        bool fits = roles->time != NULL ? list_has(roles->time, text_of(field->name))
                                        : field->type == TYPE_TIMESTAMP || field->type == TYPE_DATE;
        if (fits && (time == NULL || (time->type == TYPE_DATE && field->type == TYPE_TIMESTAMP)))
            time = field;
        measures |= type_is_number(field->type) && !is_key(csv, roles, i);
    }
    return !measures ? NULL : has_split_time(csv) ? &csv->source.fields[csv->target.count] : time;
}

static bool write_columns(const Importer *self, const Source *source, const Roles *roles, Buffer *sql, Error *err) {
    for (uint32_t i = 0; i < source->field_count; i++) {
        const Field *field = &source->fields[i];
        const char *name = sql_quote_name(field->name, self->arena, err);
        const char *kind = list_has(roles->delta, text_of(field->name))        ? " DELTA"
                           : list_has(roles->cumulative, text_of(field->name)) ? " CUMULATIVE"
                                                                               : "";
        if (name == NULL ||
            !buffer_printf(sql, err, "%s%s %s%s", i == 0 ? "(" : ", ", name, type_name(field->type), kind))
            return false;
    }
    return buffer_printf(sql, err, ")");
}

static bool write_series(const Importer *self, const CsvSource *csv, const Roles *roles, const Field *time, Buffer *sql,
                         Error *err) {
    Buffer keys = {.budget = sql->budget};
    const char *name = "";
    bool ok = buffer_printf(&keys, err, "%s", name);
    for (uint32_t i = 0; ok && i < csv->source.field_count; i++)
        if (is_key(csv, roles, i) && &csv->source.fields[i] != time)
            ok = (name = sql_quote_name(csv->source.fields[i].name, self->arena, err)) != NULL &&
                 buffer_printf(&keys, err, "%s%s", keys.size > 0 ? ", " : "", name);
    ok = ok && (name = sql_literal(keys.data, self->arena, err)) != NULL &&
         buffer_printf(sql, err, " WITH (series = %s", name);
    buffer_reset(&keys);
    if (ok && time != NULL)
        ok = (name = sql_quote_name(time->name, self->arena, err)) != NULL &&
             (name = sql_literal(name, self->arena, err)) != NULL && buffer_printf(sql, err, ", time = %s", name);
    return ok && buffer_printf(sql, err, ")");
}

static bool create_table(Importer *self, const CsvSource *csv, const Roles *roles, bool as_series, Error *err) {
    Buffer sql = {.budget = self->import->session->budget};
    bool ok = write_columns(self, &csv->source, roles, &sql, err) &&
              (!as_series || write_series(self, csv, roles, find_time(csv, roles), &sql, err)) &&
              importer_run(self, NULL, err, "CREATE TABLE %s %s", self->quoted_table, sql.data);
    buffer_reset(&sql);
    return ok;
}

static bool insert_rows(Importer *self, CsvSource *csv, Error *err) {
    atomic_uint_fast64_t read = 0;
    csv->rows_read = &read;
    bool ok = self->import->insert(self->import, self->table, &csv->source, &self->rows, err);
    self->repeats = ok ? read - self->rows : 0;
    csv->rows_read = NULL;
    return ok;
}

/* A series that was only guessed must cost no row: if times are missing or repeat, the table is an ordinary one. */
static bool fill_new_table(Importer *self, CsvSource *csv, const Roles *roles, Error *err) {
    bool asked = roles->series != NULL || roles->time != NULL || roles->delta != NULL || roles->cumulative != NULL;
    bool as_series = asked || find_time(csv, roles) != NULL;
    if (!create_table(self, csv, roles, as_series, err))
        return false;
    bool ok = insert_rows(self, csv, err);
    bool misfit = ok ? self->repeats > 0
                     : strcmp(err->sqlstate, SQLSTATE_UNIQUE_VIOLATION) == 0 ||
                           strcmp(err->sqlstate, SQLSTATE_NOT_NULL_VIOLATION) == 0;
    if (asked || !as_series || !misfit)
        return ok;
    error_clear(err);
    return importer_run(self, NULL, err, "DROP TABLE %s", self->quoted_table) &&
           create_table(self, csv, roles, false, err) && insert_rows(self, csv, err);
}

/* Unless the file has such a column itself, or the table has none. */
static void add_field(const Importer *self, CsvSource *csv, Field field) {
    if (!has_field(csv, text_of(field.name)) && (self->created || importer_has_column(self, field.name)))
        ((Field *)csv->source.fields)[csv->source.field_count++] = field;
}

/* A date with a time of day beside it, or one named as such, is one instant. It becomes the first extra field. */
static void join_date_and_clock(const Importer *self, CsvSource *csv, const Roles *roles) {
    const Field *fields = csv->source.fields;
    uint32_t count = csv->target.count, date = count, clock = count;
    for (uint32_t i = count; i-- > 0;) {
        if (fields[i].type == TYPE_TIMESTAMP)
            return;
        date = fields[i].type == TYPE_DATE ? i : date;
    }
    for (uint32_t i = count; i-- > 0;)
        if (fields[i].type == TYPE_TEXT && csv->traits[i].is_clock &&
            (i == date + 1 || i + 1 == date || strcmp(fields[i].name, "time") == 0))
            clock = i;
    if (date == count || clock == count || (roles->time != NULL && !list_has(roles->time, text_of(fields[clock].name))))
        return;
    add_field(self, csv, (Field){"ts", TYPE_TIMESTAMP});
    if (csv->source.field_count > count) {
        csv->date_field = date;
        csv->clock_field = clock;
    }
}

/* A file without a header fills the table's first columns. */
static bool name_by_place(const Importer *self, FileOptions *options, const CsvSource *csv, Error *err) {
    Buffer names = {.budget = self->import->session->budget};
    FileOption *items = ARENA_ARRAY(self->arena, FileOption, options->count + 1, err);
    bool ok = items != NULL;
    for (uint32_t i = 0; ok && i < MIN(csv->target.count, self->schema->column_count); i++)
        ok = buffer_printf(&names, err, "%s,", self->schema->columns[i].name);
    for (uint32_t i = 0; ok && i < options->count; i++)
        items[i + 1] = options->items[i];
    if (ok)
        items[0] = (FileOption){"names", arena_string(self->arena, buffer_text(&names), err)};
    *options = (FileOptions){items, options->count + 1};
    buffer_reset(&names);
    return ok && items[0].value != NULL;
}

static CsvSource *open_source(const Importer *self, Error *err) {
    const Import *import = self->import;
    uint32_t count = self->created ? 0 : self->schema->column_count;
    Field *known = ARENA_ARRAY(self->arena, Field, count + 1, err);
    for (uint32_t i = 0; known != NULL && i < count; i++)
        known[i] = (Field){self->schema->columns[i].name, self->schema->columns[i].type};
    FileOptions options = import->options;
    CsvTarget target = {known, count};
    CsvSource *csv =
        known == NULL ? NULL : csv_source_guess(import->session, &self->files, options, 0, target, self->arena, err);
    if (csv == NULL || self->created || strcmp(csv->source.fields[0].name, "column1") != 0 ||
        importer_has_column(self, "column1"))
        return csv;
    return name_by_place(self, &options, csv, err)
               ? csv_source_guess(import->session, &self->files, options, 0, target, self->arena, err)
               : NULL;
}

bool import_csv(Importer *self, Error *err) {
    CsvSource *csv = open_source(self, err);
    Roles roles = {0};
    if (csv == NULL || !read_role(self, csv, "series", &roles.series, err) ||
        !read_role(self, csv, "time", &roles.time, err) || !read_role(self, csv, "delta", &roles.delta, err) ||
        !read_role(self, csv, "cumulative", &roles.cumulative, err))
        return false;
    csv->recording = self->recording.number;
    join_date_and_clock(self, csv, &roles);
    add_field(self, csv, (Field){"recording", TYPE_BIGINT});
    /* With both columns it is an export, whose series are already apart. */
    bool name_taken = has_field(csv, text_of("file")) && !has_field(csv, text_of("recording"));
    add_field(self, csv, (Field){name_taken ? "imported_file" : "file", TYPE_TEXT});
    return self->created ? fill_new_table(self, csv, &roles, err)
                         : import_check_columns(self, &csv->source, err) && insert_rows(self, csv, err);
}
