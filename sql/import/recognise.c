/* Tells what a file holds from its text. Its name says little: perf's output has been called everything. */
#include "counters/perf_stat/any_line.h"
#include "counters/perf_stat/reader.h"
#include "sql/formats/csv/file.h"
#include "sql/formats/prometheus/line.h"
#include "sql/import/importer.h"
#include <stdio.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { TAIL_SIZE = 4096 };

/* perf prints its counts after all that the program printed, however much that is. */
static bool ends_in_counters(Text window, char newline) {
    Text tail = text_from(window, window.size - MIN(window.size, (size_t)TAIL_SIZE));
    Habit habit = {0};
    PerfLine line;
    for (const char *end; (end = memchr(tail.data, newline, tail.size)) != NULL;) {
        Text text = {tail.data, (size_t)(end - tail.data)};
        if (perf_any_line(&habit, text_trim(text), &line) == LINE_COUNTER && line.certain &&
            event_is_well_known(line.event) && tail.data[-1] == newline)
            return true;
        tail = text_from(tail, text.size + 1);
    }
    return false;
}

/* The window's tail stays in it for the next round, in case a heading lies across its end. */
static bool read_print(Input *input, Fingerprint *print, Error *err) {
    XXH3_state_t state;
    XXH3_128bits_reset(&state);
    for (bool last = false; !last;) {
        if (!input_fill(input, INPUT_HEAD, err))
            return false;
        Text window = input_window(input);
        last = input_at_end(input);
        print->shows_perf |= text_holds(window, " Performance counter stats for ") ||
                             (last && ends_in_counters(window, input_newline(input)));
        XXH3_128bits_update(&state, window.data, window.size - (last ? 0 : TAIL_SIZE));
        input_consume(input, window.size - (last ? 0 : TAIL_SIZE));
    }
    XXH128_hash_t hash = XXH3_128bits_digest(&state);
    snprintf(print->digest, sizeof print->digest, "%016llx%016llx", (unsigned long long)hash.high64,
             (unsigned long long)hash.low64);
    return true;
}

bool import_fingerprint(Importer *self, Error *err) {
    const Session *session = self->import->session;
    bool ok = (self->prints = ARENA_ARRAY(self->arena, Fingerprint, self->files.count, err)) != NULL;
    progress_expect(session->progress, self->files.size);
    for (uint32_t i = 0; ok && i < self->files.count; i++) {
        Input *input = input_open(session, &self->files.items[i], err);
        ok = input != NULL && read_print(input, &self->prints[i], err);
        input_close(input);
    }
    return ok;
}

typedef struct {
    bool surely_perf, maybe_perf;
    bool typed_metrics;
    uint32_t samples, other_lines; /* Those that are Prometheus samples; and the rest, but for comments. */
} Signs;

static bool is_bad_format(Error *err) {
    bool bad = strncmp(err->sqlstate, SQLSTATE_DATA_EXCEPTION, 2) == 0;
    if (bad)
        error_clear(err);
    return bad;
}

static bool look_for_prometheus(Text line, Arena *arena, Signs *signs, Error *err) {
    enum { ENOUGH_LINES = 20 };
    PrometheusSample sample;
    line = text_trim(line);
    signs->typed_metrics |= signs->other_lines == 0 && (text_starts(line, "# TYPE ") || text_starts(line, "# HELP "));
    if (line.size == 0 || line.data[0] == '#' || signs->samples + signs->other_lines >= ENOUGH_LINES)
        return true;
    bool valid = prometheus_read_sample(line, arena, &sample, err);
    *(valid ? &signs->samples : &signs->other_lines) += 1;
    return valid || is_bad_format(err);
}

static bool read_signs(Input *input, PerfReader *perf, Arena *arena, Signs *signs, Error *err) {
    bool broken = false;
    Text line = text_of("");
    for (size_t size = 0; size < INPUT_HEAD && !signs->surely_perf && !signs->typed_metrics; size += line.size + 1) {
        if (!input_line(input, &line, err))
            return false;
        if (line.data == NULL)
            break;
        if (!look_for_prometheus(line, arena, signs, err) ||
            (!broken && (broken = !perf_reader_add(perf, line, false, err)) && !is_bad_format(err)))
            return false;
        signs->surely_perf = perf_reader_recognises(perf);
    }
    signs->maybe_perf = broken || perf_reader_finish(perf, err);
    return signs->maybe_perf || is_bad_format(err);
}

static bool find_signs(const Session *session, const File *file, Signs *signs, Error *err) {
    int64_t start = 0;
    Arena arena = {.budget = session->budget};
    PerfReader *perf = perf_reader_create((PerfOptions){&start}, session->budget, err);
    Input *input = perf == NULL ? NULL : input_open(session, file, err);
    bool ok = input != NULL && read_signs(input, perf, &arena, signs, err);
    input_close(input);
    perf_reader_destroy(perf);
    arena_reset(&arena);
    return ok;
}

/* What is neither a table nor Prometheus' goes to the perf reader, which may find counters further down. */
static bool choose_csv_or_perf(Importer *self, bool maybe_perf, Error *err) {
    const File *file = &self->files.items[0];
    CsvSettings settings;
    CsvFile csv = {0};
    bool opened = csv_settings_read(self->import->options, &settings, err) &&
                  csv_file_open(&csv, self->import->session, file, &settings, (CsvTarget){0}, err);
    Text extension = file_extension(file->name);
    bool named = text_is(extension, "csv") || text_is(extension, "tsv"),
         columns = !opened || csv.layout.dialect.width > 1 || csv.layout.sure_header;
    bool table = maybe_perf ? opened && csv.layout.names != NULL && columns : named || columns;
    self->format = table ? IMPORT_CSV : IMPORT_PERF;
    csv_file_close(&csv);
    return opened || is_bad_format(err);
}

bool import_recognise(Importer *self, Error *err) {
    FileOptions options = self->import->options;
    int format = -1;
    Signs signs = {0};
    if (!option_choice(options, "format", "perf, prometheus, csv, tsv, text", &format, err))
        return false;
    for (const char *const *name = csv_option_names; format < 0 && *name != NULL; name++)
        format = option_find(options, *name) != NULL ? IMPORT_CSV : format;
    if (format >= 0 || self->prints[0].shows_perf) {
        self->format = format >= 0 ? (ImportFormat)MIN(format, IMPORT_CSV) : IMPORT_PERF;
        return true;
    }
    if (!find_signs(self->import->session, &self->files.items[0], &signs, err))
        return false;
    self->format = signs.surely_perf ? IMPORT_PERF : IMPORT_PROMETHEUS;
    return signs.surely_perf || signs.typed_metrics || (signs.samples > 0 && signs.other_lines == 0) ||
           choose_csv_or_perf(self, signs.maybe_perf, err);
}
