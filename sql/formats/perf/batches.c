#include "sql/formats/perf/batches.h"
#include "sql/formats/samples_table.h"

enum { BATCHES_PER_MORSEL = 4 };

typedef struct Job Job;

/* One batch's samples, by column. */
typedef struct {
    uint32_t rows, key_count;
    Shape key_shape;
    uint16_t key_map[BATCH_ROWS];
    const PerfSample *keys[BATCH_ROWS]; /* Samples that stand for a counter and slot, and for a run, */
    uint32_t run;                       /* unless this is not 0. */
    uint32_t time_count;                /* If it is below `rows`, the next three are a dictionary. */
    int64_t ts[BATCH_ROWS];
    double elapsed[BATCH_ROWS], duration[BATCH_ROWS];
    uint16_t time_map[BATCH_ROWS];
    double value[BATCH_ROWS], running_pct[BATCH_ROWS], spread_pct[BATCH_ROWS];
    bool has_spread;
} Slice;

struct Job {
    const PerfOutput *output;
    size_t rows;
    void (*fill)(const Job *self, size_t first, Slice *slice);
    const PerfSample *samples;
    const PerfPattern *pattern;
    const PerfInterval *intervals;
    size_t interval_count;
};

static void add_times(Slice *slice, const PerfSample *times) {
    slice->ts[slice->time_count] = times->ts;
    slice->elapsed[slice->time_count] = times->elapsed;
    slice->duration[slice->time_count++] = times->duration;
}

static void set_row(Slice *slice, uint32_t row, const PerfSample *times, double value, double running_pct) {
    add_times(slice, times);
    slice->value[row] = value;
    slice->running_pct[row] = running_pct;
}

static bool have_same_key(const PerfSample *a, const PerfSample *b) {
    return a->counter == b->counter && a->slot == b->slot && a->run == b->run;
}

static void fill_from_samples(const Job *self, size_t first, Slice *slice) {
    enum { SLOTS = 2 * BATCH_ROWS };
    uint16_t slots[SLOTS] = {0}; /* One more than a key's place. Ids are dense, so they seldom collide. */
    slice->key_shape = SHAPE_DICTIONARY;
    slice->has_spread = true;
    for (uint32_t row = 0; row < slice->rows; row++) {
        const PerfSample *sample = &self->samples[first + row];
        uint16_t *slot = &slots[sample->counter->id % SLOTS];
        if (*slot == 0 || !have_same_key(slice->keys[*slot - 1], sample)) {
            slice->keys[slice->key_count++] = sample;
            *slot = (uint16_t)slice->key_count;
        }
        slice->key_map[row] = (uint16_t)(*slot - 1);
        slice->spread_pct[row] = sample->spread_pct;
        set_row(slice, row, sample, sample->value, sample->running_pct);
    }
}

static void fill_by_interval(const Job *self, size_t first, Slice *slice) {
    size_t period = self->pattern->count, line = first % period;
    const PerfInterval *interval = &self->intervals[first / period];
    slice->key_shape = SHAPE_DICTIONARY;
    for (uint32_t row = 0; row < slice->rows; row++) {
        if (row < period)
            slice->keys[slice->key_count++] = &self->pattern->samples[line];
        slice->key_map[row] = (uint16_t)(row < period ? row : slice->key_map[row - period]);
        set_row(slice, row, &interval->sample, interval->values[line], interval->running_pcts[line]);
        line = line + 1 < period ? line + 1 : 0;
        interval += line == 0;
    }
}

static void fill_by_counter(const Job *self, size_t first, Slice *slice) {
    size_t count = self->interval_count, index = first % count, place = 0;
    slice->key_shape = SHAPE_RUNS;
    while (slice->time_count < MIN(count, slice->rows))
        add_times(slice, &self->intervals[(index + slice->time_count) % count].sample);
    for (size_t row = 0, line = first / count; row < slice->rows; line++, index = 0) {
        size_t end = MIN(row + count - index, (size_t)slice->rows);
        for (const PerfInterval *interval = &self->intervals[index]; row < end; row++, interval++) {
            slice->value[row] = interval->values[line];
            slice->running_pct[row] = interval->running_pcts[line];
            slice->time_map[row] = (uint16_t)place;
            place = place + 1 < count ? place + 1 : 0;
        }
        slice->keys[slice->key_count] = &self->pattern->samples[line];
        slice->key_map[slice->key_count++] = (uint16_t)end;
    }
}

static Value key_value(const PerfOutput *output, const Slice *slice, const PerfSample *sample, SamplesColumn field) {
    const Recording *recording = output->recording;
    switch (field) {
    case SAMPLES_RECORDING: return (Value){.as.i = recording->number};
    case SAMPLES_HOST: return string_or_null(recording->host);
    case SAMPLES_NAME:
        return string_or_null(recording->name != NULL ? recording->name : file_base_name(output->file->name));
    case SAMPLES_FILE: return string_or_null(output->file->name);
    case SAMPLES_RUN: return (Value){.as.i = slice->run != 0 ? slice->run : sample->run};
    case SAMPLES_SCOPE: return text_or_null(sample->counter->scope);
    case SAMPLES_CPU: return (Value){.as.i = sample->counter->cpu, .null = sample->counter->cpu < 0};
    case SAMPLES_CGROUP: return text_or_null(sample->counter->cgroup);
    case SAMPLES_EVENT: return text_or_null(sample->counter->event);
    case SAMPLES_UNIT: return text_or_null(sample->counter->unit);
    case SAMPLES_SLOT: return (Value){.as.i = sample->slot};
    default: return (Value){.null = true};
    }
}

static bool key_vector(const PerfOutput *output, const Slice *slice, SamplesColumn field, uint64_t *nulls, Arena *arena,
                       Vector *out, Error *err) {
    Type type = samples_fields[field].type;
    bool is_constant = field <= SAMPLES_FILE || field == SAMPLES_SPREAD_PCT;
    uint32_t size = is_constant ? 1 : slice->key_count;
    void *values = arena_alloc(arena, size * type_width(type), err);
    if (values == NULL)
        return false;
    for (uint32_t i = 0; i < size; i++)
        values_store(type, values, nulls, i, key_value(output, slice, slice->keys[i], field));
    *out = vector_flat(type, values, mask_any(nulls, size) ? nulls : NULL, size);
    out->shape = is_constant ? SHAPE_CONSTANT : slice->key_shape;
    out->map = is_constant ? NULL : slice->key_map;
    return true;
}

/* Turns NaN into NULL. */
static Vector number_vector(double *values, uint32_t rows, uint64_t *nulls) {
    uint64_t any = 0;
    for (uint32_t row = 0; row < rows; row++)
        any |= isnan(values[row]) != 0;
    for (uint32_t row = 0; any != 0 && row < rows; row++)
        if (isnan(values[row])) {
            values[row] = 0;
            mask_set(nulls, row);
        }
    return vector_flat(TYPE_DOUBLE, values, any != 0 ? nulls : NULL, rows);
}

static bool emit_slice(const PerfOutput *output, Worker *worker, Slice *slice, Error *err) {
    double *numbers[SAMPLES_COLUMNS] = {[SAMPLES_ELAPSED] = slice->elapsed,
                                        [SAMPLES_DURATION] = slice->duration,
                                        [SAMPLES_VALUE] = slice->value,
                                        [SAMPLES_RUNNING_PCT] = slice->running_pct,
                                        [SAMPLES_SPREAD_PCT] = slice->has_spread ? slice->spread_pct : NULL};
    uint64_t nulls[SAMPLES_COLUMNS][MASK_WORDS] = {0};
    Vector columns[SAMPLES_COLUMNS] = {0};
    Batch batch = {slice->rows, output->op->plan->source.source->field_count, columns};
    for (uint32_t i = 0, field = SAMPLES_COLUMNS - batch.column_count; i < batch.column_count; i++, field++) {
        if (!source_needs(output->op, i))
            continue;
        bool is_time = field == SAMPLES_TS || field == SAMPLES_ELAPSED || field == SAMPLES_DURATION;
        uint32_t size = is_time ? slice->time_count : batch.rows;
        if (field == SAMPLES_TS)
            columns[i] = vector_flat(TYPE_TIMESTAMP, slice->ts, NULL, size);
        else if (numbers[field] != NULL)
            columns[i] = number_vector(numbers[field], size, nulls[field]);
        else if (!key_vector(output, slice, field, nulls[field], &worker->scratch, &columns[i], err))
            return false;
        if (size < batch.rows) {
            columns[i].shape = SHAPE_DICTIONARY;
            columns[i].map = slice->time_map;
        }
    }
    return source_emit(output->op, worker, &batch, err);
}

static bool emit_morsel(Operator *op, Worker *worker, size_t index, Error *err) {
    const Job *job = source_state(op);
    Slice *slice = arena_alloc(&worker->scratch, sizeof *slice, err);
    size_t first = index * BATCHES_PER_MORSEL * BATCH_ROWS;
    size_t end = MIN(first + (size_t)BATCHES_PER_MORSEL * BATCH_ROWS, job->rows);
    for (; slice != NULL && first < end && operator_is_wanted(op); first += BATCH_ROWS) {
        slice->rows = (uint32_t)MIN(end - first, (size_t)BATCH_ROWS);
        slice->key_count = slice->time_count = 0;
        slice->run = job->intervals != NULL ? job->intervals->sample.run : 0;
        slice->has_spread = false;
        job->fill(job, first, slice);
        if (!emit_slice(job->output, worker, slice, err))
            return false;
    }
    return slice != NULL;
}

static bool run_job(Job *job, Error *err) {
    Operator *op = job->output->op;
    source_set_state(op, job);
    return operator_produce(op, divide_up(job->rows, (size_t)BATCHES_PER_MORSEL * BATCH_ROWS), emit_morsel, err);
}

bool perf_emit_samples(const PerfOutput *output, const PerfSample *samples, size_t count, Error *err) {
    return run_job(&(Job){output, count, fill_from_samples, samples}, err);
}

bool perf_emit_intervals(const PerfOutput *output, const PerfPattern *pattern, const PerfInterval *intervals,
                         size_t count, Error *err) {
    Job job = {output,
               count * pattern->count,
               output->recording != NULL ? fill_by_counter : fill_by_interval,
               .pattern = pattern,
               intervals,
               count};
    return run_job(&job, err);
}
