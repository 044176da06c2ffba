#include "sql/formats/samples_table.h"
#include "sql/import/importer.h"
#include "sql/io/keep.h"
#include "sql/parse/parser.h"
#include <stdarg.h>
#include <stdio.h>

bool importer_run(Importer *self, const Value **row, Error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *sql = arena_alloc(self->arena, size, err);
    if (sql == NULL)
        return false;
    va_start(arguments, format);
    vsnprintf(sql, size, format, arguments);
    va_end(arguments);
    Collector result = collector(self->arena);
    if (!self->import->execute(self->import, sql, row != NULL ? &result.sink : NULL, err)) {
        err->position = 0; /* It is not in the user's text. */
        return false;
    }
    if (row != NULL)
        *row = result.count > 0 ? result.rows[0] : NULL;
    self->schema = self->import->find_table(self->import, self->table);
    return true;
}

bool importer_has_column(const Importer *self, const char *name) {
    return self->schema != NULL && schema_find_column(self->schema, name) != NO_COLUMN;
}

bool import_check_columns(const Importer *self, const Source *source, Error *err) {
    for (uint32_t i = 0; i < source->field_count; i++)
        if (!importer_has_column(self, source->fields[i].name)) {
            error_set(err, SQLSTATE_UNDEFINED_COLUMN, "table \"%s\" does not suit this file: it has no column \"%s\"",
                      self->table, source->fields[i].name);
            return error_hint(err, "Import into a new table, or use INSERT with a SELECT from %s().", source->name);
        }
    return true;
}

/* Runs with no date are laid end to end from 1970, after those that are there; one of unknown length takes a second.
 * perf dates from 2009. If no run has a date, only the table's last second need be read. */
static bool find_undated_start(Importer *self, Error *err) {
    const Value *row;
    if (!importer_has_column(self, "ts") || !importer_has_column(self, "elapsed"))
        return true;
    if (!importer_run(self, &row, err,
                      "SELECT max(CASE WHEN elapsed > 0 THEN ts ELSE ts + INTERVAL '1 second' END)"
                      " FROM %s WHERE ts < TIMESTAMP '2009-01-01' AND ts >= (SELECT CASE WHEN max(ts) < '2009-01-01'"
                      "  THEN max(ts) ELSE '1970-01-01' END - INTERVAL '1 second' FROM %s)",
                      self->quoted_table, self->quoted_table))
        return false;
    self->recording.undated_start = MAX(row[0].as.i, 0);
    return true;
}

static bool run_for_upgrade(void *importer, const char *sql, bool *has_rows, Error *err) {
    const Value *row = NULL;
    bool ok = importer_run(importer, has_rows != NULL ? &row : NULL, err, "%s", sql);
    if (has_rows != NULL)
        *has_rows = row != NULL;
    return ok;
}

static bool upgrade_table(Importer *self, Error *err) {
    return self->reader->upgrade == NULL ||
           self->reader->upgrade(&(Upgrade){self->quoted_table, self->arena, run_for_upgrade, self}, self->schema, err);
}

static bool load_fixed_columns(Importer *self, Error *err) {
    if (self->created
            ? !importer_run(self, NULL, err, "CREATE TABLE %s %s", self->quoted_table, self->reader->table_sql)
            : !upgrade_table(self, err) || !find_undated_start(self, err))
        return false;
    ReadRequest request = importer_request(self);
    const Source *source = self->reader->open(&request, err);
    if (source == NULL || !import_check_columns(self, source, err))
        return false;
    if (self->import->insert(self->import, self->table, source, &self->rows, err))
        return true;
    return self->reader->continues_series && !self->created && strcmp(err->sqlstate, SQLSTATE_UNIQUE_VIOLATION) == 0 &&
           import_new_rows(self, source, err);
}

static bool load_lines(Importer *self, Error *err) {
    if (self->reader->open_lines == NULL)
        return true;
    ReadRequest request = importer_request(self);
    const char *table = arena_printf(self->arena, err, "%s" LINES_SUFFIX, self->table),
               *quoted = table != NULL ? sql_quote_name(table, self->arena, err) : NULL;
    const Source *source = quoted != NULL ? self->reader->open_lines(&request, err) : NULL;
    return source != NULL &&
           (self->import->find_table(self->import, table) != NULL ||
            importer_run(self, NULL, err, "CREATE TABLE %s %s", quoted, lines_table_sql)) &&
           self->import->insert(self->import, table, source, &(uint64_t){0}, err);
}

static bool choose_table(Importer *self, Error *err) {
    self->table = self->import->table != NULL   ? self->import->table
                  : self->reader->table != NULL ? self->reader->table
                                                : import_csv_table_name(self, err);
    if (self->table == NULL || (self->quoted_table = sql_quote_name(self->table, self->arena, err)) == NULL)
        return false;
    self->schema = self->import->find_table(self->import, self->table);
    self->created = self->schema == NULL;
    return true;
}

static const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

static bool add_remark(Importer *self, Buffer *text, Error *err) {
    const char *sql = self->reader->remark_sql != NULL ? self->reader->remark_sql(&self->recording) : NULL;
    const Value *row;
    return sql == NULL || (importer_run(self, &row, err, "WITH loaded AS (SELECT * FROM %s WHERE recording = %lld) %s",
                                        self->quoted_table, (long long)self->recording.number, sql) &&
                           (row == NULL || buffer_printf(text, err, " %.*s", TEXT_ARGS(row[0].as.text))));
}

static bool describe_series(const Importer *self, Buffer *text, Error *err) {
    const Schema *schema = self->schema;
    if (schema->time == NO_COLUMN)
        return buffer_printf(text, err, " It is an ordinary table; the options series and time make a series table.");
    bool ok = buffer_printf(text, err, " Its time is %s, and its series are by", schema->columns[schema->time].name);
    for (uint32_t i = 0; ok && i < schema->key_count; i++)
        ok = buffer_printf(text, err, "%s %s", i > 0 ? "," : "", schema->columns[schema->keys[i]].name);
    return ok && buffer_printf(text, err, ".");
}

static bool describe(Importer *self, Buffer *text, Error *err) {
    self->schema = self->import->find_table(self->import, self->table);
    if (!buffer_printf(text, err, "Loaded %llu %s%s from ", (unsigned long long)self->rows, self->reader->noun,
                       plural(self->rows)) ||
        !(self->files.count == 1 ? buffer_printf(text, err, "%s", self->files.items[0].name)
                                 : buffer_printf(text, err, "%u files", self->files.count)) ||
        !buffer_printf(text, err, " into %stable %s, as recording %lld.", self->created ? "the new " : "",
                       self->quoted_table, (long long)self->recording.number) ||
        (self->repeats > 0 && !buffer_printf(text, err, " Skipped %llu exact repeat%s.",
                                             (unsigned long long)self->repeats, plural(self->repeats))))
        return false;
    return self->reader->table != NULL ? add_remark(self, text, err)
                                       : !self->created || describe_series(self, text, err);
}

static bool gather_files(Importer *self, Error *err) {
    const Import *import = self->import;
    const char *parts = NULL;
    if (!files_find(import->session, import->path, self->arena, &self->files, err))
        return false;
    File *first = self->files.items;
    if (first->path == NULL && !(option_text(import->options, "file", &first->name, err) &&
                                 option_text(import->options, "parts", &parts, err)))
        return false;
    self->pattern = first->path == NULL ? first->name : import->path;
    return parts != NULL ? files_receive(import->session, parts, self->arena, &self->files, err)
                         : files_keep(import->session, &self->files, self->arena, err);
}

static bool read_options(Importer *self, bool *force, Error *err) {
    FileOptions options = self->import->options;
    if (!options_check(options, self->reader->import_options, self->reader->options, err) ||
        !option_bool(options, "force", force, err) || !option_text(options, "host", &self->recording.host, err) ||
        !option_text(options, "name", &self->recording.name, err))
        return false;
    if (self->reader->continues_series && self->recording.host != NULL)
        import_add_host_to_digests(self);
    return true;
}

bool import_run(const Import *import, ImportResult *result, Error *err) {
    Importer self = {import, import->arena};
    bool force = false;
    bool ready = gather_files(&self, err) && import_fingerprint(&self, err) && import_recognise(&self, err) &&
                 read_options(&self, &force, err) && import->start_writing(import, err) && choose_table(&self, err) &&
                 import_log(&self, force, err);
    if (!ready || !(self.reader->table != NULL ? load_fixed_columns(&self, err) : import_csv(&self, err)) ||
        !load_lines(&self, err) || !import_log_runs(&self, err))
        return false;
    Buffer text = {.budget = import->session->budget};
    *result = (ImportResult){self.rows,
                             describe(&self, &text, err) ? arena_string(self.arena, buffer_text(&text), err) : NULL};
    buffer_reset(&text);
    return result->summary != NULL;
}
