/* The files of callgrind and cachegrind as a file format. An import reads each twice: for the totals, which are a run's
 * samples, and for the counts of each source line. */
#include "counters/simulate/cost_file.h"
#include "sql/formats/format.h"
#include "sql/formats/samples_table.h"
#include "storage/base/text_scan.h"

enum { USUAL_LINE_SIZE = 20, SECOND = 1000000 };

/* NULL unless the file has it. Nothing there tells a TLB from a cache, so none has TLB misses. */
static const int64_t *count_in(const CostFile *costs, const SimulatedCost *cost, Metric metric) {
    Model model;
    bool is_there = *simulated_count(metric, &costs->present, &model) != 0 && model == MODEL_CACHES;
    return is_there ? simulated_count(metric, cost, &model) : NULL;
}

typedef struct {
    FileSource *source;
    const File *file;
    CostFile costs;
    RowList rows;
    size_t row_count;
} Reading;

static bool add_line(Reading *self, const CostLine *line, Error *err) {
    const Recording *recording = self->source->request.recording;
    for (size_t i = 0; i < RECORDED_METRICS; i++) {
        const int64_t *count = count_in(&self->costs, &line->cost, recorded_metrics[i]);
        if (count == NULL || *count == 0)
            continue;
        Value row[LINES_COLUMNS] = {[LINES_INPUT] = string_or_null(self->file->name),
                                    [LINES_FUNCTION] = string_or_null(line->function),
                                    [LINES_FILE] = string_or_null(line->file),
                                    [LINES_LINE] = {.as.i = line->line, .null = line->line == 0},
                                    [LINES_EVENT] = string_or_null(metric_name(recorded_metrics[i])),
                                    [LINES_VALUE].as.f = (double)*count,
                                    [LINES_RECORDING].as.i = recording != NULL ? recording->number : 0,
                                    [LINES_RUN].as.i = 1};
        if (!row_list_add(&self->rows, row, err) ||
            (++self->row_count % BATCH_ROWS == 0 && !row_list_flush(&self->rows, err)))
            return false;
    }
    return true;
}

static bool add_totals(Reading *self, Error *err) {
    const ReadRequest *request = &self->source->request;
    const Recording *recording = request->recording;
    Value row[SAMPLES_COLUMNS];
    for (size_t i = 0; i < SAMPLES_COLUMNS; i++)
        row[i] = (Value){.null = true};
    row[SAMPLES_RECORDING] = (Value){.as.i = recording->number};
    row[SAMPLES_HOST] = string_or_null(recording->host);
    row[SAMPLES_NAME] = string_or_null(recording->name != NULL ? recording->name : basename(self->file->name));
    row[SAMPLES_FILE] = string_or_null(self->file->name);
    row[SAMPLES_RUN] = row[SAMPLES_SLOT] = (Value){.as.i = 1};
    row[SAMPLES_TS] = (Value){.as.i = self->source->undated_start};
    row[SAMPLES_RUNNING_PCT] = (Value){.as.f = 100};
    self->source->undated_start += SECOND;
    for (size_t i = 0; i < RECORDED_METRICS; i++) {
        const int64_t *count = count_in(&self->costs, &self->costs.total, recorded_metrics[i]);
        row[SAMPLES_EVENT] = string_or_null(metric_name(recorded_metrics[i]));
        row[SAMPLES_VALUE] = (Value){.as.f = count != NULL ? (double)*count : 0};
        if (count != NULL && !row_list_add(&self->rows, row, err))
            return false;
    }
    return true;
}

static bool note_run(const Reading *self, Error *err) {
    const ReadRequest *request = &self->source->request;
    const CostFile *costs = &self->costs;
    FileRuns *runs = request->recording->runs;
    FileRun run = {self->file->name, 1, .exit_status = -1};
    runs->source = SIMULATED_SOURCE;
    if (costs->is_part)
        session_notice(request->session,
                       "%s has only a part of its program's run. Callgrind's --combine-dumps=yes puts all in one file.",
                       self->file->name);
    return (costs->command == NULL ||
            (run.command = arena_string(request->arena, text_of(costs->command), err)) != NULL) &&
           ARENA_PUSH(request->arena, runs->items, runs->count, run, err);
}

static bool read_costs(Reading *self, Input *input, bool wants_lines, Error *err) {
    for (Text text; operator_is_wanted(self->rows.op);) {
        CostLine line;
        if (!input_line(input, &text, err))
            return false;
        if (text.data == NULL)
            return cost_file_finish(&self->costs, err) || error_prefix(err, "%s", self->file->name);
        if (!cost_file_read(&self->costs, text, &line, err))
            return input_blame_line(input, err);
        if (wants_lines && line.is_set && !line.is_call && !add_line(self, &line, err))
            return false;
    }
    return true;
}

static bool read_file(FileSource *source, const File *file, Input *input, Operator *op, Error *err) {
    Reading self = {source, file, {.arena.budget = &op->budget}, {op, {.budget = &op->budget}}};
    bool wants_lines = source->source.fields == lines_fields;
    bool ok = read_costs(&self, input, wants_lines, err) &&
              (wants_lines || (add_totals(&self, err) && note_run(&self, err))) && row_list_flush(&self.rows, err);
    arena_reset(&self.costs.arena);
    arena_reset(&self.rows.arena);
    return ok;
}

static Source *open_lines(const ReadRequest *request, Error *err) {
    Source source = {"read_callgrind", lines_fields, request->recording != NULL ? LINES_COLUMNS : LINES_RECORDING};
    return file_source_create((FileSource){source, *request, read_file}, USUAL_LINE_SIZE, err);
}

static Source *open_source(const ReadRequest *request, Error *err) {
    Source totals = {"read_callgrind", samples_fields, SAMPLES_COLUMNS};
    return request->recording == NULL ? open_lines(request, err)
                                      : file_source_create((FileSource){totals, *request, read_file}, 1e9, err);
}

static bool recognise(const ReadRequest *request, Input *input, Fit *fit, Error *err) {
    enum { HEADER_LINES = 40 };
    Text line = text_of("");
    for (int i = 0; i < HEADER_LINES && line.data != NULL && *fit != FIT_CERTAIN; i++) {
        if (!input_line(input, &line, err))
            return false;
        if (text_is(line, "# callgrind format") || text_starts(line, "desc: I1 cache:") ||
            text_starts(line, "events: Ir"))
            *fit = FIT_CERTAIN;
    }
    return true;
}

static const char *remark_sql(const Recording *recording) {
    return "SELECT 'Its counts are simulated; \\hotspots shows where they fell.'";
}

static const char *const import_options[] = {IMPORT_OPTIONS, "host", "name", "tags", "cpu_model", NULL};

const FileReader callgrind_reader = {
    FILE_READER(
        "read_callgrind", "simulated total", recognise, open_source,
        "The counts of each function and source line, in the output of callgrind or cachegrind.",
        "SELECT function, sum(value) FROM read_callgrind('callgrind.out') WHERE event = 'instructions' GROUP BY 1"),
    .table = "samples",
    .table_sql = samples_table_sql,
    .import_options = import_options,
    .remark_sql = remark_sql,
    .open_lines = open_lines};
