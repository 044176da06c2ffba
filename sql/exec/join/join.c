/* The join operator: takes in the right input, then passes each left batch to a probe. */
#include "sql/exec/join/join.h"
#include "sql/exec/driver.h"
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/hash/row_set.h"
#include "sql/exec/join/series_join.h"
#include "sql/exec/sort/relation_sort.h"
#include "sql/plan/expr_tools.h"
#include "sql/session/optimizations.h"

static bool split_columns(Join *join, Error *err) {
    Operator *self = &join->base;
    ColumnList in_condition = {0};
    if (join->plan->condition != NULL && !expr_collect_columns(&self->arena, join->plan->condition, &in_condition, err))
        return false;
    for (size_t side = 0; side < 2; side++) {
        ColumnList given = self->plan->children[side]->outputs, *used = side == 0 ? &join->left_ids : &join->right_ids;
        for (uint32_t i = 0; i < given.count; i++) {
            ColumnId id = given.ids[i];
            if ((column_list_find(self->plan->outputs, id) >= 0 || column_list_find(in_condition, id) >= 0) &&
                !ARENA_PUSH(&self->arena, used->ids, used->count, id, err))
                return false;
        }
    }
    return true;
}

static bool find_left_guard(Join *join, Error *err) {
    Arena *arena = &join->base.arena;
    ExprList parts = {0};
    if (!expr_split_conjuncts(arena, join->plan->condition, &parts, err))
        return false;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < parts.count; i++)
        if (expr_uses_only(parts.items[i], join->left_ids) && !expr_is_volatile(parts.items[i]) &&
            !expr_has_kind(parts.items[i], EXPR_SUBQUERY))
            parts.items[kept++] = parts.items[i];
    return expr_join_conjuncts(arena, (ExprList){parts.items, kept}, &join->left_guard, err);
}

static bool join_open(Operator *self, Error *err) {
    Join *join = (Join *)self;
    join->plan = &self->plan->join;
    if ((join->key_types = ARENA_ARRAY(&self->arena, Type, join->plan->key_count, err)) == NULL)
        return false;
    for (uint32_t i = 0; i < join->plan->key_count; i++)
        join->key_types[i] = join->plan->keys[i].left->type;
    return split_columns(join, err) && find_left_guard(join, err) && band_prepare(join, err);
}

static uint32_t held_columns(const Join *join) {
    return join->right_ids.count + join->plan->key_count + (join->plan->asof != NULL);
}

/* What column i of the held rows is worked out from; NULL for one of `right_ids`. */
static const JoinKey *held_key(const Join *join, uint32_t i) {
    if (i < join->right_ids.count)
        return NULL;
    i -= join->right_ids.count;
    return i < join->plan->key_count ? &join->plan->keys[i] : join->plan->asof;
}

static Vector *held_vector(const Join *join, uint32_t i, Worker *worker, const Rows *rows, Error *err) {
    const JoinKey *key = held_key(join, i);
    Vector *values = key != NULL ? evaluate(key->right, worker, rows, err) : rows->columns[join->right_ids.ids[i]];
    if (values != NULL || key == NULL || !key->is_guard || !error_is_about_data(err))
        return values;
    error_clear(err);
    return evaluate(key->left, worker, rows, err);
}

static bool hold_right(Join *join, Worker *worker, const Rows *rows, Error *err) {
    uint32_t width = held_columns(join), count = rows->count;
    Vector **vectors = arena_alloc(&worker->scratch, width * sizeof(Vector *), err);
    if (vectors == NULL)
        return false;
    for (uint32_t i = 0; i < width; i++)
        if ((vectors[i] = held_vector(join, i, worker, rows, err)) == NULL)
            return false;
    uint64_t mask[MASK_WORDS];
    if (join->plan->asof != NULL &&
        vector_null_rows(vectors[width - 1], count, mask)) { /* A row with no ASOF value can match nothing. */
        mask_invert(mask, count);
        count = mask_count(mask, count);
        for (uint32_t i = 0; count > 0 && i < width; i++) {
            Vector *kept = arena_alloc(&worker->scratch, sizeof *kept, err);
            if (kept == NULL || !vector_filter(vectors[i], rows->count, mask, count, &worker->scratch, kept, err))
                return false;
            vectors[i] = kept;
        }
    }
    return count == 0 || relation_append_vectors(join->right, worker, vectors, count, err);
}

static bool join_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    Join *join = (Join *)self;
    if (self->keeps_rows)
        return hold_right(join, worker, rows, err);
    Probe probe = {join, worker, rows, arena_alloc(&worker->scratch, join->plan->key_count * sizeof(Vector *), err)};
    if (probe.keys == NULL)
        return false;
    for (uint32_t i = 0; i < join->plan->key_count; i++)
        if ((probe.keys[i] = evaluate(join->plan->keys[i].left, worker, rows, err)) == NULL)
            return false;
    return join->series != NULL ? series_join_probe(&probe, err) : probe_index(&probe, err);
}

typedef struct {
    const Join *join;
    const KeyLayout *layout;
    uint64_t *keys;
} Encoding;

static bool encode_batch(void *context, Worker *worker, size_t index, Error *err) {
    const Encoding *encoding = context;
    const Join *join = encoding->join;
    const KeyLayout *layout = encoding->layout;
    uint32_t first = (uint32_t)index * BATCH_ROWS, count = MIN(relation_size(join->right) - first, BATCH_ROWS);
    Vector *vectors = arena_alloc(&worker->scratch, layout->count * sizeof *vectors, err);
    Vector **columns = arena_alloc(&worker->scratch, layout->count * sizeof(Vector *), err);
    if (vectors == NULL || columns == NULL)
        return false;
    for (uint32_t i = 0; i < layout->count; i++)
        if (!relation_read(join->right, join->right_ids.count + i, picks_from(first, count), &worker->scratch,
                           columns[i] = &vectors[i], err))
            return false;
    return keys_encode(layout, columns, count, &worker->scratch, encoding->keys + (size_t)first * layout->words, err);
}

/* `order` may be NULL. */
static bool index_rows(Join *join, const uint32_t *order, Error *err) {
    JoinIndex *index = &join->index;
    Operator *self = &join->base;
    uint32_t size = relation_size(join->right);
    uint64_t *keys = memory_alloc(&self->budget, (size_t)size * index->layout.words * sizeof *keys, err);
    bool done =
        keys != NULL &&
        operator_tasks(self, divide_up(size, BATCH_ROWS), encode_batch, &(Encoding){join, &index->layout, keys}, err) &&
        join_index_build(index, self, (IndexInput){keys, order, size, join->plan->keys}, err);
    memory_free(keys);
    return done;
}

/* The key for an array or a Bloom filter, or -1: a number or time whose NULLs match nothing. The one with the widest
 * range is the likeliest to tell rows apart. A series key is the last choice, as whole series agree in it. */
static int widest_key(const Join *join) {
    int best = -1;
    uint64_t widest = 0;
    for (uint32_t i = 0; i < join->plan->key_count; i++) {
        const JoinKey *key = &join->plan->keys[i];
        const ColumnFacts *right = relation_facts(join->right, join->right_ids.count + i);
        bool by_series =
            key->left->kind == EXPR_COLUMN && plan_key_bit(join->base.plan->children[0], key->left->column) != 0;
        uint64_t span = by_series ? 0 : ((uint64_t)right->max - (uint64_t)right->min) | 1;
        if ((key->comparison == COMPARE_EQUAL || !right->has_nulls) && lookup_can_filter(right->type) &&
            span >= widest) {
            best = (int)i;
            widest = span;
        }
    }
    return best;
}

static bool build_index(Join *join, Error *err) {
    Operator *self = &join->base;
    const JoinPlan *plan = join->plan;
    const Session *session = self->query->session;
    int key = plan->asof == NULL ? widest_key(join) : -1;
    join->index.layout = key_layout(join->key_types, plan->key_count);
    join->index.only_tests = !join_gives_pairs(plan->kind) && join_tracks_left(plan->kind) && plan->condition == NULL;
    bool may_use_array = key >= 0 && plan->key_count == 1 && optimization_enabled(session, OPTIMIZE_JOIN_ARRAY);
    if (may_use_array && !relation_find_grid(join->right, join->right_ids.count, self, &join->index.grid, err))
        return false;
    if (may_use_array && join_array_suits(session, join->right, &join->index.grid) &&
        use_optimization(session, OPTIMIZE_JOIN_ARRAY))
        return join_index_build_array(&join->index, self, join->right, join->right_ids.count, err);
    return index_rows(join, NULL, err) &&
           (key < 0 || lookup_add_filter(&join->index.hashed, (uint32_t)key, self->query->workers, err));
}

/* Series arrive in time order, so there is rarely anything to sort. */
static bool index_for_asof(Join *join, Error *err) {
    if (!asof_rank(join, err))
        return false;
    if (asof_is_sorted(join))
        return true;
    Sorted sorted;
    Ordering by_value = {&(SortKey){held_columns(join) - 1}, 1, .limit = UINT64_MAX};
    join_index_reset(&join->index);
    return relation_sort(join->right, &join->base, by_value, &sorted, err) && index_rows(join, sorted.rows, err);
}

static bool take_in_right(Join *join, Error *err) {
    Operator *self = &join->base;
    const JoinPlan *plan = join->plan;
    Type *types = ARENA_ARRAY(&self->arena, Type, held_columns(join), err);
    for (uint32_t i = 0; types != NULL && i < held_columns(join); i++)
        types[i] = held_key(join, i) != NULL ? held_key(join, i)->right->type
                                             : query_column_type(self->query, join->right_ids.ids[i]);
    if (types == NULL || (join->right = relation_create_typed(self, types, held_columns(join), err)) == NULL)
        return false;
    self->method = method_name(join_general_method(plan));
    self->keeps_rows = true;
    if (!operator_run(self->children[1], err))
        return false;
    self->keeps_rows = false;
    operator_close(self->children[1]);
    if (!relation_seal(join->right, err) || !build_index(join, err) ||
        (join->caches = operator_locals(self, sizeof(struct ProbeCache *), err)) == NULL)
        return false;
    if (join_tracks_right(plan->kind))
        return (join->right_matched = memory_zeroed(&self->budget, relation_size(join->right), 1, err)) != NULL;
    if (plan->kind == JOIN_IN)
        return (join->null_matches = operator_locals(self, sizeof(RowSet *), err)) != NULL;
    return plan->asof == NULL || index_for_asof(join, err);
}

/* The right rows that found no match; or for a semi join, those that did. */
static bool emit_right_rows(Operator *self, Worker *worker, size_t index, Error *err) {
    const Join *join = (Join *)self;
    uint32_t first = (uint32_t)index * BATCH_ROWS, end = MIN(first + BATCH_ROWS, relation_size(join->right));
    uint32_t rows[BATCH_ROWS], count = 0;
    for (uint32_t row = first; row < end; row++) {
        rows[count] = row;
        count += atomic_load_explicit(&join->right_matched[row], memory_order_relaxed) ==
                 (join->plan->kind == JOIN_RIGHT_SEMI);
    }
    if (count == 0)
        return true;
    Rows out;
    Vector *vectors = arena_alloc(&worker->scratch, join->right_ids.count * sizeof *vectors, err);
    if (vectors == NULL || !rows_create(worker, count, &out, err) ||
        !fill_with_nulls(worker, join->left_ids, &out, err))
        return false;
    for (uint32_t i = 0; i < join->right_ids.count; i++)
        if (!relation_read(join->right, i, picks_of(rows, count), &worker->scratch,
                           out.columns[join->right_ids.ids[i]] = &vectors[i], err))
            return false;
    return operator_emit(self, worker, &out, err);
}

/* A left row whose key lies outside the right ones' bounds has no match. */
static bool filter_left_scan(Join *join, Error *err) {
    Operator *self = &join->base;
    for (uint32_t i = 0; i < join->plan->key_count; i++) {
        JoinKey key = join->plan->keys[i];
        const ColumnFacts *right = relation_facts(join->right, join->right_ids.count + i);
        Layout layout = type_layout(right->type);
        /* The bounds are of the bits, which are in the order of the doubles only if none is negative. */
        bool is_ordered = layout == LAYOUT_INT || (layout == LAYOUT_FLOAT && right->min >= 0);
        if (key.left->kind != EXPR_COLUMN || key.comparison != COMPARE_EQUAL || !is_ordered)
            continue;
        ZoneFilter bounds = {key.left->column, rank_of(layout, (Datum){.i = right->min}),
                             rank_of(layout, (Datum){.i = right->max})};
        const ZoneFilter *filter = arena_copy(&self->arena, &bounds, sizeof *filter, err);
        if (filter == NULL || !scan_add_runtime_filter(self->children[0], filter, err))
            return false;
    }
    return join_choose_series(join, err);
}

/* Whether each left batch goes on as one batch, less some rows. Left rows that are kept without a match come apart from
 * the rest, unless a left join has only its keys to test. */
static bool keeps_batches(const Join *join) {
    const JoinPlan *plan = join->plan;
    bool stay_together = !join_tracks_left(plan->kind) || (plan->kind != JOIN_FULL && plan->condition == NULL);
    return join->series == NULL && plan->asof == NULL &&
           (!join_gives_pairs(plan->kind) || (join->index.longest <= 1 && stay_together &&
                                              optimization_enabled(join->base.query->session, OPTIMIZE_JOIN_IN_PLACE)));
}

static bool join_run(Operator *self, Error *err) {
    Join *join = (Join *)self;
    JoinKind kind = join->plan->kind;
    if (!series_join_prepare(join, err) || (join->series == NULL && !take_in_right(join, err)))
        return false;
    self->scatters_rows = !keeps_batches(join);
    bool filters_left = join_needs_match(kind) && join->series == NULL,
         none_can_match = filters_left && join->index.longest == 0;
    return (none_can_match ||
            ((!filters_left || filter_left_scan(join, err)) && operator_run(self->children[0], err))) &&
           (join->right_matched == NULL ||
            operator_produce(self, divide_up(relation_size(join->right), BATCH_ROWS), emit_right_rows, err));
}

static void join_close(Operator *self) {
    Join *join = (Join *)self;
    series_join_close(join);
    probe_caches_free(join);
    join_index_reset(&join->index);
    for (size_t i = 0; join->null_matches != NULL && i < self->query->worker_count; i++)
        row_set_destroy(join->null_matches[i]);
    if (join->wanted_series != NULL)
        key_table_reset(join->wanted_series);
    relation_destroy(join->right);
    memory_free(join->asof_ranks);
    memory_free(join->right_matched);
}

const OperatorClass join_operator = {
    "Join", sizeof(Join), .open = join_open, .run = join_run, .consume = join_consume, .close = join_close};
