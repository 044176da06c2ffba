/* The series are read twice: first for their times, and then for the values that go with those. */
#include "sql/samples/pivot.h"
#include "sql/exec/operators/source.h"
#include <stdlib.h>

/* One pivot group's times. */
typedef struct {
    int64_t *times;
    size_t count, sorted; /* Those past `sorted` are new with the current member. */
    size_t at, first_row;
} Timeline;

/* A morsel's rows, pivot group after pivot group. A field has no arrays until it gets a value. */
typedef struct {
    Operator *op;
    const Pivot *pivot;
    const PivotGroupMorsel *morsel;
    Reader *reader;
    Arena *arena;
    uint32_t *series; /* Of each member. */
    Timeline *timelines;
    size_t rows;
    double *values[FIELD_COUNT];
    uint64_t *nulls[FIELD_COUNT];
} Intervals;

/* The rows of a batch that are one member's. */
typedef struct {
    Batch batch;
    uint32_t begin, end;
    const int64_t *times;
    const Member *member;
    Timeline *timeline;
} Stretch;

typedef bool StretchVisitor(Intervals *self, Stretch *stretch, Error *err);

static int compare_times(const void *a, const void *b) { return THREE_WAY(*(const int64_t *)a, *(const int64_t *)b); }

/* Sorts in the times that the last series added, and starts again at the first. */
static void rewind_times(Timeline *line) {
    if (line->sorted > 0 && line->count > line->sorted)
        qsort(line->times, line->count, sizeof *line->times, compare_times);
    line->sorted = line->count;
    line->at = 0;
}

static bool read_members(Intervals *self, StretchVisitor *visit, Error *err) {
    Stretch stretch = {.member = self->morsel->members};
    const Member *previous = NULL;
    Batch *batch = &stretch.batch;
    reader_seek(self->reader, self->series, self->morsel->member_count, 0, ALL_BLOCKS);
    while (cancel_check(self->op->query->cancel, err) && reader_next(self->reader, batch, err)) {
        if (batch->rows == 0)
            return true;
        Vector flat;
        if (!vector_flatten(&batch->columns[READ_TS], batch->rows, self->arena, &flat, err))
            return false;
        stretch.times = flat.values;
        stretch.end = 0;
        SeriesRuns runs = reader_runs(self->reader);
        for (uint32_t run = 0; run < runs.count; run++) {
            stretch.begin = stretch.end;
            stretch.end = runs.ends[run];
            while (stretch.member->series != runs.series[run])
                stretch.member++;
            stretch.timeline = &self->timelines[stretch.member->group - self->morsel->first_group];
            if (stretch.member != previous)
                rewind_times(stretch.timeline);
            previous = stretch.member;
            if (!visit(self, &stretch, err))
                return false;
        }
    }
    return false;
}

/* Moves on to `time`, and tells whether the line had it. */
static bool seek_time(Timeline *line, int64_t time) {
    while (line->at < line->sorted && line->times[line->at] < time)
        line->at++;
    return line->at < line->sorted && line->times[line->at] == time;
}

static bool add_times(Intervals *self, Stretch *stretch, Error *err) {
    Timeline *line = stretch->timeline;
    for (uint32_t row = stretch->begin; row < stretch->end; row++)
        if (!seek_time(line, stretch->times[row]) &&
            !ARENA_PUSH(self->arena, line->times, line->count, stretch->times[row], err))
            return false;
    return true;
}

/* The first value that a row gets is the one: an event that was listed twice is never added up. */
static bool fill_field(Intervals *self, size_t field, Vector *from, const Stretch *stretch, const size_t *rows,
                       Error *err) {
    if (self->values[field] == NULL) {
        if ((self->nulls[field] = ARENA_ARRAY(self->arena, uint64_t, mask_words(self->rows), err)) == NULL ||
            (self->values[field] = ARENA_ARRAY(self->arena, double, self->rows, err)) == NULL)
            return false;
        mask_fill(self->nulls[field], self->rows);
    }
    for (uint32_t i = stretch->begin; i < stretch->end; i++) {
        if (!mask_get(self->nulls[field], rows[i]))
            continue;
        size_t index = vector_load(from)->shape == SHAPE_FLAT ? i : vector_index(from, i);
        if (!vector_is_null(from, index)) {
            self->values[field][rows[i]] = ((const double *)from->values)[index];
            mask_unset(self->nulls[field], rows[i]);
        }
    }
    return true;
}

static bool add_values(Intervals *self, Stretch *stretch, Error *err) {
    uint32_t count = (uint32_t)self->pivot->roles.rows[stretch->member->role][ROLE_COUNT].as.i;
    const uint32_t targets[] = {
        [READ_ELAPSED] = FIELD_ELAPSED, [READ_DURATION] = FIELD_DURATION, [READ_VALUE] = FIELD_FIRST_COUNT + count};
    size_t rows[BATCH_ROWS];
    for (uint32_t i = stretch->begin; i < stretch->end; i++) {
        seek_time(stretch->timeline, stretch->times[i]);
        rows[i] = stretch->timeline->first_row + stretch->timeline->at;
    }
    for (size_t i = READ_ELAPSED; i <= READ_VALUE; i++)
        if (self->pivot->needed[targets[i]] &&
            !fill_field(self, targets[i], &stretch->batch.columns[i], stretch, rows, err))
            return false;
    return true;
}

static Vector field_vector(const Intervals *self, size_t field, size_t first, uint32_t rows) {
    static const Value null = {.null = true};
    if (self->values[field] == NULL)
        return vector_constant(TYPE_DOUBLE, &null);
    const uint64_t *nulls = self->nulls[field] + mask_words(first);
    return vector_flat(TYPE_DOUBLE, self->values[field] + first, mask_any(nulls, rows) ? nulls : NULL, rows);
}

/* The batch of rows from `first` on. `*line` is the timeline that the batch before it ended in. */
static bool emit_batch(const Intervals *self, Worker *worker, size_t first, const Timeline **line, Error *err) {
    Vector columns[FIELD_COUNT] = {0};
    Batch batch = {(uint32_t)MIN(self->rows - first, (size_t)BATCH_ROWS), FIELD_COUNT, columns};
    int64_t times[BATCH_ROWS];
    uint16_t lines[BATCH_ROWS] = {0};
    for (uint32_t row = 0; row < batch.rows; row++) {
        while (first + row >= (*line)->first_row + (*line)->count)
            ++*line;
        times[row] = (*line)->times[first + row - (*line)->first_row];
        lines[row] = (uint16_t)(*line - self->timelines);
    }
    const KeyTable *keys = &self->pivot->groups.keys;
    const uint64_t *entries = key_table_entry(keys, self->morsel->first_group);
    for (uint32_t i = 0; i < PIVOT_GROUP_KEYS; i++) {
        if (!self->pivot->needed[i])
            continue;
        if (!keys_decode(&keys->layout, i, entries, keys->stride, self->morsel->group_count, self->arena, &columns[i],
                         err))
            return false;
        columns[i].shape = self->morsel->group_count == 1 ? SHAPE_CONSTANT : SHAPE_DICTIONARY;
        columns[i].map = self->morsel->group_count == 1 ? NULL : lines;
    }
    columns[FIELD_TS] = vector_flat(TYPE_TIMESTAMP, times, NULL, batch.rows);
    for (size_t i = FIELD_ELAPSED; i < FIELD_COUNT; i++)
        columns[i] = field_vector(self, i, first, batch.rows);
    return source_emit(self->op, worker, &batch, err);
}

static bool emit_rows(const Intervals *self, Worker *worker, Error *err) {
    const Timeline *line = self->timelines;
    ArenaMark mark = arena_mark(self->arena);
    for (size_t first = 0; first < self->rows && operator_is_wanted(self->op); first += BATCH_ROWS) {
        if (!emit_batch(self, worker, first, &line, err))
            return false;
        arena_rewind(self->arena, mark);
    }
    return true;
}

bool pivot_morsel(Operator *op, Worker *worker, size_t index, Error *err) {
    const Pivot *pivot = source_state(op);
    const PivotGroupMorsel *morsel = &pivot->groups.morsels[index];
    Intervals self = {op, pivot, morsel, pivot->readers[worker->index], &worker->scratch};
    if ((self.series = ARENA_ARRAY(self.arena, uint32_t, morsel->member_count, err)) == NULL ||
        (self.timelines = ARENA_ARRAY(self.arena, Timeline, morsel->group_count, err)) == NULL)
        return false;
    for (size_t i = 0; i < morsel->member_count; i++)
        self.series[i] = morsel->members[i].series;
    if (!read_members(&self, add_times, err))
        return false;
    for (Timeline *line = self.timelines; line < self.timelines + morsel->group_count; line++) {
        rewind_times(line);
        line->first_row = self.rows;
        self.rows += line->count;
    }
    return read_members(&self, add_values, err) && emit_rows(&self, worker, err);
}
