/* The SQL functions that read files. */
#include "sql/formats/csv/source.h"
#include "sql/formats/perf/perf.h"
#include "sql/formats/prometheus/line.h"
#include "sql/formats/prometheus/prometheus.h"
#include "sql/functions/tables.h"
#include "sql/io/keep.h"

enum { DEFAULT_SAMPLE_MB = 256 };

static bool read_arguments(const SourceCall *call, const char *const *known, const char *const *more,
                           FileOptions *options, Files *files, Error *err) {
    if (!options_from_call(call, options, err) || !options_check(*options, known, more, err))
        return false;
    const char *path = arena_string(call->arena, call->args[0].value.as.text, err);
    return path != NULL && files_find(call->session, path, call->arena, files, err);
}

static Source *read_csv(const SourceCall *call, Error *err) {
    FileOptions options;
    Files files;
    if (!read_arguments(call, csv_option_names, csv_guess_option_names, &options, &files, err) ||
        !files_keep(call->session, &files, call->arena, err))
        return NULL;
    return (Source *)csv_source_guess(call->session, &files, options, DEFAULT_SAMPLE_MB, (CsvTarget){0}, call->arena,
                                      err);
}

static Source *read_perf(const SourceCall *call, Error *err) {
    FileOptions options;
    Files files;
    /* A server's client cannot send a stream while it takes rows. */
    bool is_served = call->session->file_access != FILES_ANY;
    if (!read_arguments(call, NULL, NULL, &options, &files, err) ||
        (is_served && !files_keep(call->session, &files, call->arena, err)))
        return NULL;
    return perf_source(call->session, &files, NULL, call->arena, err);
}

static Source *read_prometheus(const SourceCall *call, Error *err) {
    FileOptions options;
    Files files;
    if (!read_arguments(call, NULL, NULL, &options, &files, err) ||
        !files_keep(call->session, &files, call->arena, err))
        return NULL;
    return prometheus_source(call->session, &files, NULL, call->arena, err);
}

static bool label(Call *call, const Value *args, Value *out, Error *err) {
    bool found;
    if (!prometheus_find_label(args[0].as.text, args[1].as.text, call->arena, &out->as.text, &found, err))
        return false;
    out->null = !found;
    return true;
}

const Function file_functions[] = {
    {"read_csv",
     {TYPE_TEXT},
     .table = read_csv,
     .summary = "The rows of CSV files. The header, delimiter and types are worked out, or given as `name => value`.",
     .example = "SELECT * FROM read_csv('hosts.csv')"},
    {"read_perf",
     {TYPE_TEXT},
     .table = read_perf,
     .summary = "A row for each counter line in the output of perf stat, in any of its formats.",
     .example = "SELECT event, sum(value) FROM read_perf('runs/*.txt') GROUP BY event"},
    {"read_prometheus",
     {TYPE_TEXT},
     .table = read_prometheus,
     .summary = "A row for each sample in Prometheus or OpenMetrics text.",
     .example = "SELECT name, labels, value FROM read_prometheus('node.prom')"},
    {"label",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_TEXT,
     .row = label,
     .summary = "The value of one label in a Prometheus label list, or NULL.",
     .example = "label('cpu=\"3\",mode=\"idle\"', 'mode')"},
    {0},
};
