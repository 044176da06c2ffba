#include "sql/formats/format.h"
#include "sql/functions/tables.h"
#include "sql/io/keep.h"
#include <stdio.h>

extern const FileReader prometheus_reader, callgrind_reader, perf_reader, tool_reader, csv_reader;

static const char *const text_options[] = {"delimiter", "null", "spreadsheet", NULL};
static const char *const csv_options[] = {"delimiter", "null", "spreadsheet", "quote", "force_quote", NULL};
const FileWriter csv_writer = {ROWS_CSV, ',', csv_options}, text_writer = {ROWS_TEXT, '\t', text_options};
static const FileWriter tsv_writer = {ROWS_CSV, '\t', csv_options}, json_writer = {ROWS_JSON, ','};

#pragma GCC diagnostic error "-Wmissing-field-initializers"
/* clang-format off */
static const FileFormat formats[] = {
    {"prometheus", "prom",                &prometheus_reader, NULL},
    {"callgrind",  "",                    &callgrind_reader,  NULL},
    {"perf",       "perf",                &perf_reader,       NULL},
    {"tool",       "",                    &tool_reader,       NULL},
    {"csv",        "csv",                 &csv_reader,        &csv_writer},
    {"tsv",        "tsv",                 &csv_reader,        &tsv_writer},
    {"text",       "",                    &csv_reader,        &text_writer},
    {"json",       "json, jsonl, ndjson", NULL,               &json_writer},
};
/* clang-format on */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

const FileFormat *file_format_of_path(const char *path) {
    for (const FileFormat *format = formats; format < formats + COUNT_OF(formats); format++)
        if (list_has(format->extensions, file_extension(path)))
            return format;
    return NULL;
}

bool file_format_option(FileOptions options, bool writes, const FileFormat **out, Error *err) {
    const char *name = NULL;
    char choices[256] = "";
    *out = NULL;
    if (!option_text(options, "format", &name, err) || name == NULL)
        return option_find(options, "format") == NULL;
    for (const FileFormat *format = formats; format < formats + COUNT_OF(formats); format++) {
        if (writes ? format->writer == NULL : format->reader == NULL)
            continue;
        if (text_is(text_of(name), format->name) || (writes && list_has(format->extensions, text_of(name))))
            *out = format;
        snprintf(strchr(choices, '\0'), sizeof choices - strlen(choices), ", %s", format->name);
    }
    return *out != NULL || option_choice(options, "format", choices + strlen(", "), &(int){0}, err);
}

/* Formats that share a reader stand together. */
const FileReader *file_reader_at(size_t index) {
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (formats[i].reader != NULL && (i == 0 || formats[i].reader != formats[i - 1].reader) && index-- == 0)
            return formats[i].reader;
    return NULL;
}

const Function *file_function_at(size_t index) { return (const Function *)file_reader_at(index); }

Source *read_files(const SourceCall *call, Error *err) {
    const FileReader *reader = (const FileReader *)call->function;
    ReadRequest request = {call->session, .arena = call->arena};
    const char *path = arena_string(call->arena, call->args[0].value.as.text, err);
    /* A server's client cannot send a stream while it takes rows. */
    bool streams = reader->reads_once && call->session->file_access == FILES_ANY;
    bool ok = path != NULL && options_from_call(call, &request.options, err) &&
              options_check(request.options, reader->options, reader->function_options, err) &&
              files_find(call->session, path, call->arena, &request.files, err) &&
              files_await(call->session, path, streams, &request.files, err) &&
              (streams || files_keep(call->session, &request.files, call->arena, err));
    return ok ? reader->open(&request, err) : NULL;
}

static bool read_each_file(const Source *source, Operator *op, Error *err) {
    FileSource self = *(const FileSource *)source;
    const Session *session = self.request.session;
    Files files = self.request.files;
    if (files.items->path == NULL && files.items->copy < 0 && op->query->pool != session->pool)
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "standard input cannot be read again for each row");
    progress_expect(session->progress, files.size);
    bool ok = true;
    for (const File *file = files.items; ok && file < files.items + files.count && operator_is_wanted(op); file++) {
        Input *input = input_open(session, file, err);
        ok = input != NULL && self.read_file(&self, file, input, op, err);
        input_close(input);
    }
    return ok;
}

Source *file_source_create(FileSource self, double bytes_per_row, Error *err) {
    self.source.estimated_rows = (double)self.request.files.size / bytes_per_row + 1;
    self.source.repeatable = self.request.files.repeatable;
    self.undated_start = self.request.recording != NULL ? self.request.recording->undated_start : 0;
    self.source.run = read_each_file;
    return arena_copy(self.request.arena, &self, sizeof self, err);
}
