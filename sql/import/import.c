#include "sql/formats/csv/source.h"
#include "sql/formats/perf/perf.h"
#include "sql/formats/prometheus/prometheus.h"
#include "sql/import/importer.h"
#include "sql/io/keep.h"
#include "sql/parse/parser.h"
#include "sql/samples/samples.h"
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
    for (uint32_t i = 0; self->schema != NULL && i < self->schema->column_count; i++)
        if (strcmp(self->schema->columns[i].name, name) == 0)
            return true;
    return false;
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
 * perf dates from 2009. */
static bool find_undated_start(Importer *self, Error *err) {
    const Value *row;
    if (self->created || !importer_has_column(self, "ts") || !importer_has_column(self, "elapsed"))
        return true;
    if (!importer_run(self, &row, err,
                      "SELECT max(CASE WHEN elapsed > 0 THEN ts ELSE ts + INTERVAL '1 second' END)"
                      " FROM %s WHERE ts < TIMESTAMP '2009-01-01'",
                      self->quoted_table))
        return false;
    self->recording.undated_start = MAX(row[0].as.i, 0);
    return true;
}

static bool import_counters(Importer *self, Error *err) {
    const Import *import = self->import;
    bool perf = self->format == IMPORT_PERF;
    if ((self->created && !importer_run(self, NULL, err, "CREATE TABLE %s %s", self->quoted_table,
                                        perf ? samples_table_sql : prometheus_table_sql)) ||
        (perf && !find_undated_start(self, err)))
        return false;
    const Source *source =
        (perf ? perf_source : prometheus_source)(import->session, &self->files, &self->recording, self->arena, err);
    return source != NULL && import_check_columns(self, source, err) &&
           import->insert(import, self->table, source, &self->rows, err);
}

static bool check_options(const Importer *self, Error *err) {
    static const char *const perf[] = {"format", "file", "parts", "force", "host", "name", NULL};
    static const char *const prometheus[] = {"format", "file", "parts", "force", "host", NULL};
    static const char *const csv[] = {"file",       "parts", "force", "series",    "time", "delta",
                                      "cumulative", "names", "types", "sample_mb", NULL};
    return options_check(self->import->options,
                         self->format == IMPORT_PERF  ? perf
                         : self->format == IMPORT_CSV ? csv
                                                      : prometheus,
                         self->format == IMPORT_CSV ? csv_option_names : NULL, err);
}

static bool choose_table(Importer *self, Error *err) {
    self->table = self->import->table != NULL   ? self->import->table
                  : self->format == IMPORT_CSV  ? import_csv_table_name(self, err)
                  : self->format == IMPORT_PERF ? "samples"
                                                : "prometheus";
    if (self->table == NULL || (self->quoted_table = sql_quote_name(self->table, self->arena, err)) == NULL)
        return false;
    self->schema = self->import->find_table(self->import, self->table);
    self->created = self->schema == NULL;
    return true;
}

static const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

static bool describe_perf(Importer *self, Buffer *text, Error *err) {
    const Value *row;
    if (!importer_run(self, &row, err,
                      "SELECT count(DISTINCT event), count(DISTINCT file || '/' || run), sum(missing)::bigint"
                      " FROM (SELECT event, file, run, count(*) - count(value) AS missing"
                      "   FROM %s WHERE recording = %lld GROUP BY event, file, run) AS runs",
                      self->quoted_table, (long long)self->recording.number))
        return false;
    return buffer_printf(text, err, " It has %lld event%s in %lld run%s", (long long)row[0].as.i, plural(row[0].as.u),
                         (long long)row[1].as.i, plural(row[1].as.u)) &&
           (row[2].as.i == 0 || buffer_printf(text, err, "; %lld sample%s not counted", (long long)row[2].as.i,
                                              row[2].as.i == 1 ? " was" : "s were")) &&
           buffer_printf(text, err, ".");
}

static bool describe_series(const Importer *self, Buffer *text, Error *err) {
    const Schema *schema = self->schema;
    if (!self->created)
        return true;
    if (schema->time == NO_COLUMN)
        return buffer_printf(text, err, " It is an ordinary table; the options series and time make a series table.");
    bool ok = buffer_printf(text, err, " Its time is %s, and its series are by", schema->columns[schema->time].name);
    for (uint32_t i = 0; ok && i < schema->key_count; i++)
        ok = buffer_printf(text, err, "%s %s", i > 0 ? "," : "", schema->columns[schema->keys[i]].name);
    return ok && buffer_printf(text, err, ".");
}

static bool describe(Importer *self, Buffer *text, Error *err) {
    static const char *const nouns[] = {
        [IMPORT_PERF] = "perf stat sample", [IMPORT_PROMETHEUS] = "Prometheus sample", [IMPORT_CSV] = "CSV row"};
    self->schema = self->import->find_table(self->import, self->table);
    if (!buffer_printf(text, err, "Loaded %llu %s%s from ", (unsigned long long)self->rows, nouns[self->format],
                       plural(self->rows)) ||
        !(self->files.count == 1 ? buffer_printf(text, err, "%s", self->files.items[0].name)
                                 : buffer_printf(text, err, "%u files", self->files.count)) ||
        !buffer_printf(text, err, " into %stable %s, as recording %lld.", self->created ? "the new " : "",
                       self->quoted_table, (long long)self->recording.number) ||
        (self->repeats > 0 && !buffer_printf(text, err, " Skipped %llu exact repeat%s.",
                                             (unsigned long long)self->repeats, plural(self->repeats))))
        return false;
    if (self->format == IMPORT_PROMETHEUS)
        return self->recording.host != NULL ||
               buffer_printf(text, err, " To join later scrapes to the same series, give each the option host.");
    return self->format == IMPORT_PERF ? describe_perf(self, text, err) : describe_series(self, text, err);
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

bool import_run(const Import *import, ImportResult *result, Error *err) {
    Importer self = {import, import->arena};
    bool force = false;
    if (!option_bool(import->options, "force", &force, err) ||
        !option_text(import->options, "host", &self.recording.host, err) ||
        !option_text(import->options, "name", &self.recording.name, err) || !gather_files(&self, err) ||
        !import_fingerprint(&self, err) || !import_recognise(&self, err) || !check_options(&self, err) ||
        !choose_table(&self, err) || !import_log(&self, force, err) ||
        !(self.format == IMPORT_CSV ? import_csv(&self, err) : import_counters(&self, err)))
        return false;
    Buffer text = {.budget = import->session->budget};
    *result = (ImportResult){self.rows,
                             describe(&self, &text, err) ? arena_string(self.arena, buffer_text(&text), err) : NULL};
    buffer_reset(&text);
    return result->summary != NULL;
}
