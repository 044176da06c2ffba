#include "counters/counters.h"
#include "sql/import/importer.h"
#include "sql/samples/recordings.h"

typedef struct {
    Source source;
    const Importer *importer;
    const char *tags, *cpu_model, *cpu_type;
} RunSource;

static bool list_runs(const Source *source, const Session *session, RowList *rows, Error *err) {
    const RunSource *self = (const RunSource *)source;
    const Importer *importer = self->importer;
    for (size_t i = 0; i < importer->runs.count; i++) {
        const FileRun *run = &importer->runs.items[i];
        RunLogEntry entry = {importer->table,
                             importer->recording.number,
                             run->file,
                             run->run,
                             session->statement_start,
                             run->command,
                             run->exit_status,
                             importer->runs.source,
                             self->tags,
                             self->cpu_model,
                             self->cpu_type};
        Value values[RUN_LOG_COLUMNS];
        run_log_values(&entry, values);
        if (!row_list_add(rows, values, err))
            return false;
    }
    return true;
}

static bool run_source(const Source *self, Operator *op, Error *err) { return source_list_rows(op, list_runs, err); }

static bool read_tags(const Importer *self, const char **out, Error *err) {
    const char *option = "";
    Text *pairs = NULL, pair;
    size_t count = 0;
    if (!option_text(self->import->options, "tags", &option, err))
        return false;
    for (Text list = text_of(option); list.size > 0 && list_next(&list, &pair);)
        if (!ARENA_PUSH(self->arena, pairs, count, pair, err))
            return false;
    return (*out = tags_spell(pairs, count, self->arena, err)) != NULL;
}

static bool read_cpu(FileOptions options, RunSource *out, Error *err) {
    if (!option_text(options, "cpu_model", &out->cpu_model, err) ||
        !option_text(options, "cpu_type", &out->cpu_type, err))
        return false;
    if (out->cpu_type == NULL || cpu_named(text_of(out->cpu_type)) != NULL)
        return true;
    error_set(err, SQLSTATE_INVALID_PARAMETER, "the CPU table has no \"%s\"", out->cpu_type);
    return error_hint(err, "sys.cpus lists its names.");
}

bool import_log_runs(Importer *self, Error *err) {
    if (self->runs.count == 0)
        return true;
    RunSource runs = {{"import", run_log_fields, RUN_LOG_COLUMNS, (double)self->runs.count, .run = run_source}, self};
    return read_tags(self, &runs.tags, err) && read_cpu(self->import->options, &runs, err) &&
           (self->import->find_table(self->import, RUN_LOG) != NULL ||
            importer_run(self, NULL, err, "CREATE TABLE " RUN_LOG " %s", run_log_sql)) &&
           self->import->insert(self->import, RUN_LOG, &runs.source, &(uint64_t){0}, err);
}
