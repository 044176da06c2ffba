/* The statement's thread reads lines until enough samples are ready; then all threads turn those into batches. */
#include "sql/formats/perf/perf.h"
#include "counters/perf_stat/reader.h"
#include "sql/formats/samples_table.h"
#include <math.h>

/* read_perf has the columns of the samples table from this one on. */
enum { FIRST_PRINTED = SAMPLES_FILE };

enum { SAMPLES_PER_WAVE = 32 * BATCH_ROWS, USUAL_LINE_SIZE = 70 };

typedef struct {
    const FileSource *source;
    const File *file;
    PerfReader *reader;
} PerfRun;

/* A batch's samples, and their counters as a dictionary. */
typedef struct {
    const PerfSample *samples;
    uint32_t rows, counter_count;
    uint16_t codes[BATCH_ROWS], firsts[BATCH_ROWS];
} Slice;

static void list_counters(Slice *slice) {
    enum { SLOTS = 2 * BATCH_ROWS };
    uint16_t slots[SLOTS] = {0}; /* One more than a code. Ids are dense, so they seldom collide. */
    slice->counter_count = 0;
    for (uint32_t row = 0; row < slice->rows; row++) {
        const PerfCounter *counter = slice->samples[row].counter;
        uint16_t *slot = &slots[counter->id % SLOTS];
        if (*slot == 0 || slice->samples[slice->firsts[*slot - 1]].counter != counter) {
            slice->firsts[slice->counter_count++] = (uint16_t)row;
            *slot = (uint16_t)slice->counter_count;
        }
        slice->codes[row] = (uint16_t)(*slot - 1);
    }
}

static Value text_or_null(Text text) { return (Value){.as.text = text, .null = text.size == 0}; }
static Value number_or_null(double number) { return (Value){.as.f = number, .null = isnan(number)}; }

static Value field_value(const PerfRun *run, const PerfSample *sample, SamplesColumn field) {
    const Recording *recording = run->source->request.recording;
    switch (field) {
    case SAMPLES_FILE: return text_or_null(text_of(run->file->name));
    case SAMPLES_RUN: return (Value){.as.i = sample->run};
    case SAMPLES_TS: return (Value){.as.i = sample->ts};
    case SAMPLES_ELAPSED: return number_or_null(sample->elapsed);
    case SAMPLES_DURATION: return number_or_null(sample->duration);
    case SAMPLES_SCOPE: return text_or_null(sample->counter->scope);
    case SAMPLES_CPU: return (Value){.as.i = sample->counter->cpu, .null = sample->counter->cpu < 0};
    case SAMPLES_CGROUP: return text_or_null(sample->counter->cgroup);
    case SAMPLES_EVENT: return text_or_null(sample->counter->event);
    case SAMPLES_VALUE: return number_or_null(sample->value);
    case SAMPLES_UNIT: return text_or_null(sample->counter->unit);
    case SAMPLES_SLOT: return (Value){.as.i = sample->slot};
    case SAMPLES_RUNNING_PCT: return number_or_null(sample->running_pct);
    case SAMPLES_SPREAD_PCT: return number_or_null(sample->spread_pct);
    case SAMPLES_RECORDING: return (Value){.as.i = recording->number};
    case SAMPLES_HOST: return text_or_null(text_of(recording->host != NULL ? recording->host : ""));
    default: return text_or_null(text_of(recording->name != NULL ? recording->name : file_base_name(run->file->name)));
    }
}

static Shape shape_of(SamplesColumn field, const Slice *slice) {
    switch (field) {
    case SAMPLES_RUN: return slice->samples[0].run == slice->samples[slice->rows - 1].run ? SHAPE_CONSTANT : SHAPE_FLAT;
    case SAMPLES_SCOPE:
    case SAMPLES_CPU:
    case SAMPLES_CGROUP:
    case SAMPLES_EVENT:
    case SAMPLES_UNIT: return SHAPE_DICTIONARY;
    default: return field <= SAMPLES_FILE ? SHAPE_CONSTANT : SHAPE_FLAT;
    }
}

static bool make_vector(const PerfRun *run, const Slice *slice, SamplesColumn field, Arena *arena, Vector *out,
                        Error *err) {
    Type type = samples_fields[field].type;
    Shape shape = shape_of(field, slice);
    uint32_t size = shape == SHAPE_FLAT ? slice->rows : shape == SHAPE_DICTIONARY ? slice->counter_count : 1;
    void *values = arena_alloc(arena, size * type_width(type), err);
    uint64_t *nulls = values == NULL ? NULL : ARENA_ARRAY(arena, uint64_t, MASK_WORDS, err);
    if (nulls == NULL)
        return false;
    for (uint32_t i = 0; i < size; i++)
        values_store(type, values, nulls, i,
                     field_value(run, &slice->samples[shape == SHAPE_DICTIONARY ? slice->firsts[i] : i], field));
    *out = vector_flat(type, values, mask_any(nulls, size) ? nulls : NULL, size);
    out->shape = shape;
    out->map = shape == SHAPE_DICTIONARY ? slice->codes : NULL;
    return true;
}

static bool emit_batch(Operator *op, Worker *worker, size_t index, Error *err) {
    const PerfRun *run = source_state(op);
    size_t count;
    Slice slice;
    slice.samples = perf_reader_ready(run->reader, &count) + index * BATCH_ROWS;
    slice.rows = (uint32_t)MIN(count - index * BATCH_ROWS, (size_t)BATCH_ROWS);
    list_counters(&slice);
    Vector columns[SAMPLES_COLUMNS] = {0};
    Batch batch = {slice.rows, run->source->source.field_count, columns};
    for (uint32_t i = 0, first = SAMPLES_COLUMNS - batch.column_count; i < batch.column_count; i++)
        if (source_needs(op, i) && !make_vector(run, &slice, first + i, &worker->scratch, &columns[i], err))
            return false;
    return source_emit(op, worker, &batch, err);
}

static bool name_file(const PerfRun *run, Error *err) {
    Error cause = *err;
    if (!text_starts(text_of(cause.message), "line "))
        return error_prefix(err, "%s", run->file->name);
    error_set(err, cause.sqlstate, "%s, %s", run->file->name, cause.message);
    return error_hint(err, "%s", cause.hint);
}

static bool read_lines(const PerfRun *run, Input *input, Operator *op, Error *err) {
    for (Text line = text_of(""); line.data != NULL;) {
        if (!input_line(input, &line, err))
            return false;
        bool cut = input_was_cut(input) && input_window(input).size == 0;
        if (!(line.data == NULL ? perf_reader_finish(run->reader, err) : perf_reader_add(run->reader, line, cut, err)))
            return name_file(run, err);
        size_t ready;
        perf_reader_ready(run->reader, &ready);
        if (ready < SAMPLES_PER_WAVE && (line.data != NULL || ready == 0))
            continue;
        if (!operator_produce(op, divide_up(ready, BATCH_ROWS), emit_batch, err))
            return false;
        perf_reader_drop_ready(run->reader);
        if (!operator_is_wanted(op))
            break;
    }
    return true;
}

static bool note_runs(const PerfRun *run, Error *err) {
    enum { KILLED_BY = 128 }; /* As a shell reports a signal. */
    const ReadRequest *request = &run->source->request;
    FileRuns *notes = request->recording->runs;
    const PerfCommand *commands;
    size_t count, next = 0;
    uint32_t runs = perf_reader_runs(run->reader, &commands, &count);
    notes->source = "perf";
    for (uint32_t number = 1; number <= runs; number++) {
        FileRun note = {run->file->name, number, .exit_status = -1};
        for (; next < count && commands[next].run == number; next++) {
            note.exit_status = commands[next].signal != 0 ? KILLED_BY + commands[next].signal : -1;
            if ((note.command = arena_string(request->arena, commands[next].command, err)) == NULL)
                return false;
        }
        if (!ARENA_PUSH(request->arena, notes->items, notes->count, note, err))
            return false;
    }
    return true;
}

static bool read_file(FileSource *source, const File *file, Input *input, Operator *op, Error *err) {
    PerfOptions options = {&source->undated_start, .interpret = source->request.recording != NULL};
    PerfRun run = {source, file, perf_reader_create(options, &op->budget, err)};
    source_set_state(op, &run);
    bool ok = run.reader != NULL && read_lines(&run, input, op, err) && (!options.interpret || note_runs(&run, err));
    perf_reader_destroy(run.reader);
    return ok;
}

Source *perf_open(const ReadRequest *request, Error *err) {
    uint32_t first = request->recording != NULL ? 0 : FIRST_PRINTED;
    Source source = {"read_perf", samples_fields + first, SAMPLES_COLUMNS - first};
    return file_source_create((FileSource){source, *request, read_file}, USUAL_LINE_SIZE, err);
}
