/* Tells the scan beneath a join's left input which of its series have a match, and between which times. */
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/join/join.h"
#include "sql/exec/scan/scan.h"
#include "sql/plan/expr_tools.h"
#include "sql/session/optimizations.h"

typedef struct JoinChooser {
    SeriesChooser base;
    const SeriesMatch *plan;
    KeyTable wanted; /* The right rows' values of the keys that go by series, each with the range of their times. */
} JoinChooser;

static bool look_up(const JoinChooser *self, Worker *worker, const Rows *series, const uint64_t *mask,
                    uint32_t *numbers, Error *err) {
    const KeyLayout *layout = &self->wanted.layout;
    Vector **columns = arena_alloc(&worker->scratch, layout->count * sizeof(Vector *), err);
    uint64_t *keys = arena_alloc(&worker->scratch, (size_t)series->count * layout->words * sizeof *keys, err);
    if (columns == NULL || keys == NULL)
        return false;
    for (uint32_t i = 0; i < layout->count; i++)
        if ((columns[i] = evaluate_some(self->plan->keys[i].value, worker, series, mask, err)) == NULL)
            return false;
    if (!keys_encode(layout, columns, series->count, &worker->scratch, keys, err))
        return false;
    key_tables_find(&self->wanted, 0, keys, series->count, numbers);
    return true;
}

/* A key that cannot be worked out may be that of a series that never reaches the join, so all are kept. */
static bool choose(const SeriesChooser *chooser, Worker *worker, const Rows *series, uint64_t *mask, TimeRange *ranges,
                   Error *err) {
    const JoinChooser *self = (const JoinChooser *)chooser;
    uint32_t numbers[BATCH_ROWS];
    bool known = look_up(self, worker, series, mask, numbers, err);
    if (!known && !error_is_about_data(err))
        return false;
    error_clear(err);
    FOR_MASK (row, mask, series->count) {
        if (known && numbers[row] == NO_KEY)
            mask_unset(mask, row);
        else if (ranges != NULL)
            ranges[row] = known ? *(const TimeRange *)key_table_payload(&self->wanted, numbers[row]) : ALL_TIME;
    }
    return true;
}

static void widen_ranges(JoinChooser *self, const Vector *times, const uint32_t *numbers, uint32_t known) {
    for (uint32_t row = 0; row < times->size; row++) {
        TimeRange *range = key_table_payload(&self->wanted, numbers[row]);
        int64_t time = ((const int64_t *)times->values)[row];
        bool is_new = numbers[row] == known;
        *range = is_new ? (TimeRange){time, time} : (TimeRange){MIN(range->min, time), MAX(range->max, time)};
        self->base.one_instant &= range->min == range->max;
        known += is_new;
    }
}

static bool add_right_rows(const Join *join, JoinChooser *self, Picks picks, Arena *scratch, Error *err) {
    const SeriesMatch *plan = self->plan;
    uint32_t numbers[BATCH_ROWS], known = self->wanted.count, first_key = join->right_ids.count;
    Vector times, *vectors = arena_alloc(scratch, plan->key_count * sizeof *vectors, err);
    Vector **columns = arena_alloc(scratch, plan->key_count * sizeof(Vector *), err);
    if (vectors == NULL || columns == NULL)
        return false;
    for (uint32_t i = 0; i < plan->key_count; i++)
        if (!relation_read(join->right, first_key + plan->keys[i].index, picks, scratch, columns[i] = &vectors[i], err))
            return false;
    if (!key_table_add_rows(&self->wanted, columns, picks.count, scratch, numbers, err) ||
        (plan->has_time && !relation_read_flat(join->right, first_key + plan->time_key, picks, scratch, &times, err)))
        return false;
    if (plan->has_time)
        widen_ranges(self, &times, numbers, known);
    return true;
}

bool join_choose_series(Join *join, Error *err) {
    enum { ROWS_SAVED_PER_RIGHT_ROW = 64 };
    Operator *op = &join->base;
    const SeriesMatch *plan = &join->plan->series_match;
    uint32_t size = relation_size(join->right);
    if (plan->key_count == 0 ||
        size * threshold(op->query->session, ROWS_SAVED_PER_RIGHT_ROW, 0) > table_rows(plan->table) ||
        !use_optimization(op->query->session, OPTIMIZE_JOIN_CHOOSES_SERIES))
        return true;
    JoinChooser *self = ARENA_NEW(&op->arena, JoinChooser, err);
    Type *types = ARENA_ARRAY(&op->arena, Type, plan->key_count, err);
    if (self == NULL || types == NULL)
        return false;
    self->base = (SeriesChooser){
        .choose = choose, .sets_ranges = plan->has_time, .one_instant = plan->has_time, .is_exact = true};
    for (uint32_t i = 0; i < plan->key_count; i++) {
        types[i] = plan->keys[i].value->type;
        self->base.one_instant &= plan->keys[i].value->kind == EXPR_COLUMN; /* Any other may fail. */
        self->base.is_exact &= !relation_facts(join->right, join->right_ids.count + plan->keys[i].index)->has_nulls;
        if (!expr_collect_columns(&op->arena, plan->keys[i].value, &self->base.used, err))
            return false;
    }
    self->plan = plan;
    self->wanted = key_table(key_layout(types, plan->key_count), plan->has_time ? sizeof(TimeRange) : 0, &op->budget);
    join->wanted_series = &self->wanted;
    Arena *scratch = &op->query->workers->scratch;
    ArenaMark mark = arena_mark(scratch);
    for (uint32_t first = 0; first < size; first += BATCH_ROWS, arena_rewind(scratch, mark))
        if (!add_right_rows(join, self, picks_from(first, MIN(size - first, BATCH_ROWS)), scratch, err))
            return false;
    scan_add_chooser(op->children[0], &self->base);
    return true;
}
