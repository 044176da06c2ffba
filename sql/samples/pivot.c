/* The general way to pivot. All series are read for their times, which make the rows. Then only those that the query
 * needs are read for their values. Times that follow those already found are compared and copied a block at a time. */
#include "sql/samples/pivot.h"
#include "sql/session/optimizations.h"
#include "storage/base/compare_kernels.h"
#include "storage/base/sorted.h"
#include <math.h>
#include <stdlib.h>

/* One pivot group's times. */
typedef struct {
    int64_t *times;
    size_t count, room, sorted; /* Those past `sorted` are new with the series that is being read. */
    uint32_t series;
    size_t first_row;
} Timeline;

typedef struct {
    double *values;   /* NULL if no series feeds it. */
    uint8_t *present; /* 0 or 1 */
} PivotColumn;

/* A morsel's rows, pivot group after pivot group. */
typedef struct {
    Operator *op;
    const PivotGroupMorsel *morsel;
    uint32_t first_fragment, end_fragment;
    Arena *arena;
    uint32_t field_count;
    Timeline *timelines;
    bool *adds_times; /* For each member. */
    size_t rows;
    PivotColumn *columns; /* For each field. */
} Intervals;

/* The rows of a batch that are one member's. */
typedef struct {
    Batch batch;
    Vector flat[READ_COLUMNS];                              /* Of those of its columns that have been wanted. */
    enum { UNCHECKED, ALL_SOUND, SOME_DOUBTFUL } soundness; /* Of its counts. */
    uint32_t begin, end;
    const int64_t *times; /* From that of row `begin` on. */
    size_t member;
    Timeline *timeline;
} Stretch;

typedef bool MemberTest(const Intervals *self, size_t member);
typedef bool StretchVisitor(Intervals *self, Stretch *stretch, Error *err);

static const Vector *flat_column(const Intervals *self, Stretch *stretch, size_t column, Error *err) {
    Vector *flat = &stretch->flat[column];
    return flat->values != NULL ||
                   vector_flatten(&stretch->batch.columns[column], stretch->batch.rows, self->arena, flat, err)
               ? flat
               : NULL;
}

/* A series that has several roles in a row is read once for them all. */
static bool visit_batch(Intervals *self, Stretch *stretch, SeriesRuns runs, const size_t **next, const size_t *end,
                        StretchVisitor *visit, Error *err) {
    const Member *members = self->morsel->members;
    memset(stretch->flat, 0, sizeof stretch->flat);
    stretch->soundness = UNCHECKED;
    stretch->end = 0;
    const Vector *times = vector_load(&stretch->batch.columns[READ_TS]);
    for (uint32_t run = 0; run < runs.count; run++) {
        stretch->begin = stretch->end;
        stretch->end = runs.ends[run];
        stretch->times = (const int64_t *)times->values + vector_index(times, stretch->begin);
        while (members[**next].series != runs.series[run])
            ++*next;
        for (const size_t *member = *next; member < end && members[*member].series == runs.series[run]; member++) {
            stretch->member = *member;
            stretch->timeline = &self->timelines[members[*member].group - self->morsel->first_group];
            if (!visit(self, stretch, err))
                return false;
        }
    }
    return true;
}

static bool read_members(Intervals *self, Reader *reader, MemberTest *is_wanted, StretchVisitor *visit, Error *err) {
    const PivotGroupMorsel *morsel = self->morsel;
    size_t *wanted = ARENA_ARRAY(self->arena, size_t, morsel->member_count, err), count = 0, series_count = 0;
    uint32_t *series = wanted != NULL ? ARENA_ARRAY(self->arena, uint32_t, morsel->member_count, err) : NULL;
    if (series == NULL)
        return false;
    for (size_t i = 0; i < morsel->member_count; i++) {
        if (!is_wanted(self, i))
            continue;
        wanted[count++] = i;
        if (series_count == 0 || series[series_count - 1] != morsel->members[i].series)
            series[series_count++] = morsel->members[i].series;
    }
    Stretch stretch;
    const size_t *next = wanted;
    reader_seek(reader, series, series_count, self->first_fragment, self->end_fragment);
    while (cancel_check(self->op->query->cancel, err) && reader_next(reader, &stretch.batch, err)) {
        if (stretch.batch.rows == 0)
            return true;
        if (!visit_batch(self, &stretch, reader_runs(reader), &next, wanted + count, visit, err))
            return false;
    }
    return false;
}

/* ---- Times ---- */

static void sort_times(Timeline *line) {
    if (line->sorted > 0 && line->count > line->sorted)
        qsort(line->times, line->count, sizeof *line->times, compare_int64s);
    line->sorted = line->count;
}

/* Finds where the stretch starts among the sorted times, and tells whether it follows them from there. */
static bool lines_up(const Stretch *stretch, size_t *at) {
    const Timeline *line = stretch->timeline;
    const int64_t *times = stretch->times;
    size_t rows = stretch->end - stretch->begin;
    *at = FIRST_NOT_BEFORE(i, 0, line->sorted, line->times[i] < times[0]);
    return *at + rows <= line->sorted && memcmp(line->times + *at, times, rows * sizeof *times) == 0;
}

/* Moves on to `time`, and tells whether the line has it. */
static bool seek_time(const Timeline *line, size_t *at, int64_t time) {
    while (*at < line->sorted && line->times[*at] < time)
        ++*at;
    return *at < line->sorted && line->times[*at] == time;
}

static bool make_room(Timeline *line, size_t more, Arena *arena, Error *err) {
    if (line->count + more <= line->room)
        return true;
    line->room = MAX(2 * line->room, line->count + more);
    int64_t *times = arena_alloc(arena, line->room * sizeof *times, err);
    if (times != NULL && line->count > 0)
        memcpy(times, line->times, line->count * sizeof *times);
    return (line->times = times) != NULL;
}

static bool makes_rows(const Intervals *self, size_t member) { return !self->morsel->members[member].is_guest; }

static bool add_times(Intervals *self, Stretch *stretch, Error *err) {
    Timeline *line = stretch->timeline;
    const int64_t *times = stretch->times;
    uint32_t series = self->morsel->members[stretch->member].series;
    if (line->series != series)
        sort_times(line);
    line->series = series;
    size_t at;
    bool just_added = line->count > line->sorted && line->times[line->count - 1] >= times[0];
    if (just_added || lines_up(stretch, &at))
        return true;
    size_t count = line->count, row = 0, rows = stretch->end - stretch->begin;
    if (!make_room(line, rows, self->arena, err))
        return false;
    for (; row < rows && at < line->sorted; row++)
        if (!seek_time(line, &at, times[row]))
            line->times[count++] = times[row];
    memcpy(line->times + count, times + row, (rows - row) * sizeof *times);
    count += rows - row;
    self->adds_times[stretch->member] |= count > line->count;
    line->count = count;
    return true;
}

/* ---- Values ---- */

static bool is_needed(const Intervals *self, uint32_t field) {
    return field < self->field_count && source_needs(self->op, field);
}

static bool gives_values(const Intervals *self, size_t member) {
    return is_needed(self, FIELD_FIRST_INPUT + self->morsel->members[member].input) ||
           (self->adds_times[member] && (is_needed(self, FIELD_ELAPSED) || is_needed(self, FIELD_DURATION)));
}

bool pivot_is_all_sound(const Batch *batch) {
    const Deferred *running = batch->columns[READ_RUNNING].deferred, *spread = batch->columns[READ_SPREAD].deferred;
    return running != NULL && spread != NULL && running->summarised && spread->summarised &&
           (running->present == 0 || running->min.f >= 1) && (spread->present == 0 || spread->max.f < INFINITY);
}

/* Whether a value that is not NULL lies between two others, inclusive. */
static bool any_between(Vector *column, double low, double high) {
    uint64_t mask[MASK_WORDS];
    vector_load(column);
    compare_kernels()->between(LAYOUT_FLOAT, column->values, column->size, double_rank(low), double_rank(high), mask);
    for (size_t word = 0; column->nulls != NULL && word < mask_words(column->size); word++)
        mask[word] &= ~column->nulls[word];
    return mask_any(mask, column->size);
}

/* Series that are only heads have no summaries of their own. */
static bool has_doubtful_counts(Stretch *stretch) {
    Vector *columns = stretch->batch.columns;
    if (stretch->soundness == UNCHECKED)
        stretch->soundness =
            pivot_is_all_sound(&stretch->batch) || !(any_between(&columns[READ_RUNNING], -INFINITY, 1) ||
                                                     any_between(&columns[READ_SPREAD], INFINITY, NAN))
                ? ALL_SOUND
                : SOME_DOUBTFUL;
    return stretch->soundness == SOME_DOUBTFUL;
}

/* A count that was scaled up is no basis for a ratio if its counter had hardly any turn, or if it is impossible. */
static bool is_sound(const Stretch *stretch, uint32_t row) {
    const Vector *flat = stretch->flat;
    double running = ((const double *)flat[READ_RUNNING].values)[row],
           seconds = ((const double *)flat[READ_DURATION].values)[row];
    if (vector_is_null(&flat[READ_RUNNING], row) || running >= 100)
        return true;
    bool had_a_turn = running >= 1 || (running > 0 && (seconds == 0 || seconds * running / 100 >= 1e-3));
    return had_a_turn && ((const double *)flat[READ_SPREAD].values)[row] < INFINITY;
}

/* A later member's value takes the place of an earlier one's: an event that was listed twice is never added up. */
static bool fill_field(Intervals *self, Stretch *stretch, uint32_t field, size_t column, Error *err) {
    PivotColumn *to = &self->columns[field];
    const Vector *from = flat_column(self, stretch, column, err);
    bool checks = column == READ_VALUE && has_doubtful_counts(stretch);
    if (from == NULL ||
        (checks && !(flat_column(self, stretch, READ_RUNNING, err) && flat_column(self, stretch, READ_SPREAD, err) &&
                     flat_column(self, stretch, READ_DURATION, err))) ||
        (to->values == NULL && ((to->present = ARENA_ARRAY(self->arena, uint8_t, self->rows, err)) == NULL ||
                                (to->values = ARENA_ARRAY(self->arena, double, self->rows, err)) == NULL)))
        return false;
    const double *values = from->values;
    size_t at, first = stretch->timeline->first_row, rows = stretch->end - stretch->begin;
    if (lines_up(stretch, &at) && from->nulls == NULL && !checks) {
        memcpy(to->values + first + at, values + stretch->begin, rows * sizeof *values);
        memset(to->present + first + at, 1, rows);
        return true;
    }
    for (uint32_t row = stretch->begin; row < stretch->end; row++)
        if (seek_time(stretch->timeline, &at, stretch->times[row - stretch->begin]) && !vector_is_null(from, row) &&
            (!checks || is_sound(stretch, row))) {
            to->values[first + at] = values[row];
            to->present[first + at] = 1;
        }
    return true;
}

static bool add_values(Intervals *self, Stretch *stretch, Error *err) {
    const uint32_t fields[] = {[READ_ELAPSED] = FIELD_ELAPSED,
                               [READ_DURATION] = FIELD_DURATION,
                               [READ_VALUE] = FIELD_FIRST_INPUT + self->morsel->members[stretch->member].input};
    for (size_t i = self->adds_times[stretch->member] ? READ_ELAPSED : READ_VALUE; i <= READ_VALUE; i++)
        if (is_needed(self, fields[i]) && !fill_field(self, stretch, fields[i], i, err))
            return false;
    return true;
}

/* ---- Rows ---- */

static bool field_vector(const Intervals *self, size_t field, size_t first, uint32_t rows, Vector *out, Error *err) {
    static const Value null = {.null = true};
    const PivotColumn *column = &self->columns[field];
    *out = column->values != NULL ? vector_flat(TYPE_DOUBLE, column->values + first, NULL, rows)
                                  : vector_constant(TYPE_DOUBLE, &null);
    if (column->values == NULL || memchr(column->present + first, 0, rows) == NULL)
        return true;
    uint64_t *nulls = ARENA_ARRAY(self->arena, uint64_t, MASK_WORDS, err);
    for (uint32_t row = 0; nulls != NULL && row < rows; row++)
        nulls[row / 64] |= (uint64_t)!column->present[first + row] << row % 64;
    return (out->nulls = nulls) != NULL;
}

bool pivot_key_columns(const Operator *op, const PivotGroupMorsel *morsel, const uint16_t *groups, Arena *arena,
                       Vector *columns, Error *err) {
    const PivotGroups *all = &((const Pivot *)source_state(op))->groups;
    uint32_t count = morsel->group_count;
    for (uint32_t key = 0; key < PIVOT_GROUP_KEYS; key++) {
        if (!source_needs(op, key))
            continue;
        Type type = op->plan->source.source->fields[key].type;
        void *values = arena_alloc(arena, (count + KERNEL_SLACK) * type_width(type), err);
        uint64_t *nulls = values != NULL ? ARENA_ARRAY(arena, uint64_t, MASK_WORDS, err) : NULL;
        if (nulls == NULL)
            return false;
        for (uint32_t i = 0; i < count; i++)
            values_store(type, values, nulls, i, pivot_group_key(all, morsel->first_group + i, key));
        columns[key] = vector_flat(type, values, mask_any(nulls, count) ? nulls : NULL, count);
        columns[key].shape = count == 1 ? SHAPE_CONSTANT : SHAPE_DICTIONARY;
        columns[key].map = count == 1 ? NULL : groups;
    }
    return true;
}

/* The batch of rows from `first` on. `*line` is the timeline that the batch before it ended in. */
static bool emit_batch(const Intervals *self, Worker *worker, size_t first, const Timeline **line, Error *err) {
    Vector *columns = ARENA_ARRAY(self->arena, Vector, self->field_count, err);
    Batch batch = {(uint32_t)MIN(self->rows - first, (size_t)BATCH_ROWS), self->field_count, columns};
    int64_t times[BATCH_ROWS];
    uint16_t lines[BATCH_ROWS] = {0};
    if (columns == NULL)
        return false;
    for (size_t row = 0, end; row < batch.rows; row = end) {
        while (first + row >= (*line)->first_row + (*line)->count)
            ++*line;
        end = MIN((*line)->first_row + (*line)->count - first, (size_t)batch.rows);
        memcpy(times + row, (*line)->times + (first + row - (*line)->first_row), (end - row) * sizeof *times);
        for (uint16_t group = (uint16_t)(*line - self->timelines); row < end; row++)
            lines[row] = group;
    }
    if (!pivot_key_columns(self->op, self->morsel, lines, self->arena, columns, err))
        return false;
    columns[FIELD_TS] = vector_flat(TYPE_TIMESTAMP, times, NULL, batch.rows);
    for (size_t i = FIELD_ELAPSED; i < self->field_count; i++)
        if (!field_vector(self, i, first, batch.rows, &columns[i], err))
            return false;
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

Reader *pivot_reader(Operator *op, const Worker *worker, uint32_t which, Error *err) {
    const Pivot *pivot = source_state(op);
    const Source *source = op->plan->source.source;
    Reader **reader = &pivot->readers[worker->index * source->field_count + which];
    if (*reader != NULL)
        return *reader;
    *reader = reader_create(source->table, pivot->columns, which == READER_OF_TIMES ? 1 : READ_COLUMNS, pivot->range,
                            &op->budget, err);
    if (*reader != NULL && which >= READER_OF_LEADER) {
        reader_prefer_blocks(*reader);
        if (optimization_enabled(op->query->session, OPTIMIZE_DECIMAL_DIGITS))
            reader_offer_decimals(*reader);
    }
    return *reader;
}

bool pivot_merge(Operator *op, Worker *worker, const PivotGroupMorsel *morsel, uint32_t begin, uint32_t end,
                 Error *err) {
    Reader *times = pivot_reader(op, worker, READER_OF_TIMES, err);
    Reader *values = times != NULL ? pivot_reader(op, worker, READER_OF_VALUES, err) : NULL;
    Intervals self = {op, morsel, begin, end, &worker->scratch, op->plan->source.source->field_count};
    if (values == NULL || (self.adds_times = ARENA_ARRAY(self.arena, bool, morsel->member_count, err)) == NULL ||
        (self.timelines = ARENA_ARRAY(self.arena, Timeline, morsel->group_count, err)) == NULL ||
        (self.columns = ARENA_ARRAY(self.arena, PivotColumn, self.field_count, err)) == NULL ||
        !read_members(&self, times, makes_rows, add_times, err))
        return false;
    for (Timeline *line = self.timelines; line < self.timelines + morsel->group_count; line++) {
        sort_times(line);
        line->first_row = self.rows;
        self.rows += line->count;
    }
    return read_members(&self, values, gives_values, add_values, err) && emit_rows(&self, worker, err);
}
