#include "sql/exec/aggregate/aggregation.h"
#include "sql/exec/driver.h"
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/scan/scan.h"
#include "sql/plan/expr_tools.h"
#include "sql/session/optimizations.h"
#include "storage/base/decimals.h"

static size_t lay_out_states(Aggregation *aggregation) {
    Operator *self = &aggregation->base;
    size_t size = 0;
    for (uint32_t i = 0; i < aggregation->accumulator_count; i++) {
        const Aggregate *plan = &self->plan->aggregate.aggregates[i];
        const AggregateClass *class = aggregate_class_of(plan);
        AggregateCall call = {.function = plan->function,
                              .arg_type = plan->arg_count > 0 ? plan->args[0]->type : TYPE_NULL,
                              .result_type = query_column_type(self->query, plan->id),
                              .direct = plan->direct,
                              .descending = plan->descending,
                              .cancel = self->query->cancel,
                              .pool = self->query->pool};
        aggregation->accumulators[i] = (Accumulator){plan, class, size, call};
        size += round_up(class->state_size, 8);
        aggregation->holistic |= class->holistic;
        aggregation->compares_groups |= class->compares_groups;
    }
    return size;
}

static bool aggregation_open(Operator *self, Error *err) {
    Aggregation *aggregation = (Aggregation *)self;
    const AggregatePlan *plan = &self->plan->aggregate;
    Type *types = ARENA_ARRAY(&self->arena, Type, plan->key_ids.count, err);
    aggregation->accumulator_count = plan->aggregate_count;
    aggregation->accumulators = ARENA_ARRAY(&self->arena, Accumulator, plan->aggregate_count, err);
    if (types == NULL || aggregation->accumulators == NULL)
        return false;
    aggregation->keys_repeat = optimization_enabled(self->query->session, OPTIMIZE_GROUPING_CACHE);
    for (uint32_t i = 0; i < plan->key_ids.count; i++) {
        types[i] = plan->keys[i]->type;
        aggregation->keys_repeat &= !expr_is_volatile(plan->keys[i]);
        if (!expr_collect_columns(&self->arena, plan->keys[i], &aggregation->key_inputs, err))
            return false;
    }

    size_t state_size = lay_out_states(aggregation);

    if ((aggregation->locals = operator_locals(self, sizeof(Local), err)) == NULL)
        return false;
    for (Local *local = aggregation->locals; local < aggregation->locals + self->query->worker_count; local++) {
        local->groups = local->combined = key_table(key_layout(types, plan->key_ids.count), state_size, &self->budget);
        local->counts = &self->counts[local - aggregation->locals];
        local->states.budget = local->constant.arena.budget = &self->budget;
        for (size_t i = 0; i < CACHED_GROUPINGS; i++)
            local->cache[i].arena.budget = &self->budget;
    }
    return true;
}

static bool group_repeats(Local *local, const BatchKeys *keys, uint32_t rows, Arena *scratch, Grouping *out,
                          Error *err) {
    uint32_t *groups = arena_alloc(scratch, keys->count * sizeof *groups, err);
    if (groups == NULL || !key_table_add(&local->groups, keys->keys, keys->count, groups, err))
        return false;
    *out = (Grouping){rows, keys->count, keys->map, groups};
    if (keys->count == 1)
        return (out->ends = arena_copy(scratch, &(uint16_t){(uint16_t)rows}, sizeof(uint16_t), err)) != NULL;
    return keys->shape != SHAPE_DICTIONARY || (out->coded = arena_copy(scratch, keys, sizeof *keys, err)) != NULL;
}

static bool group_each_row(Local *local, Worker *worker, Vector *const *columns, uint32_t rows, Grouping *out,
                           Error *err) {
    const Session *session = worker->query->session;
    uint32_t *groups = arena_alloc(&worker->scratch, rows * sizeof *groups, err), cells[BATCH_ROWS];
    *out = (Grouping){rows, rows, NULL, groups};
    if (groups == NULL)
        return false;
    if (optimization_enabled(session, OPTIMIZE_GROUP_ARRAY) && !local->groups.appends &&
        dense_map_locate(&local->dense, columns, local->groups.layout.count, rows, local->states.budget, cells) &&
        use_optimization(session, OPTIMIZE_GROUP_ARRAY))
        return dense_map_add(&local->dense, &local->groups, columns, rows, cells, &worker->scratch, groups, err);
    return key_table_add_rows(&local->groups, columns, rows, &worker->scratch, groups, err);
}

/* For one integer key with so many values, an array is quicker than a search for repeats. */
static bool spans_widely(Vector *const *keys, uint32_t count) {
    enum { NARROW_SPAN = 96, WIDEST_SPAN = 1 << 17 };
    uint64_t span = count == 1 ? (uint64_t)keys[0]->max - (uint64_t)keys[0]->min : 0;
    return span >= NARROW_SPAN && span < WIDEST_SPAN && keys[0]->bounded && keys[0]->shape == SHAPE_FLAT;
}

/* Flat numbers have the array to fall back on, which beats hashing many codes for each batch. */
static uint32_t most_codes(Vector *const *keys, uint32_t count, uint32_t rows) {
    for (uint32_t i = 0; i < count; i++)
        if (keys[i]->shape != SHAPE_FLAT)
            return rows;
    return count <= MAX_AXES && rows > BATCH_ROWS / 2 ? rows / 4 : rows;
}

/* Makes a dictionary of each input of the keys that is decimals in a narrow range. The keys are then worked out, and
 * looked up, once for each value. */
static bool code_decimals(ColumnList inputs, Worker *worker, const Rows *rows, Rows *out, Error *err) {
    if (!rows_create(worker, rows->count, out, err))
        return false;
    for (uint32_t i = 0; i < inputs.count; i++) {
        Vector **column = &out->columns[inputs.ids[i]];
        const Decimals *decimals = vector_decimals(*column = rows->columns[inputs.ids[i]]);
        if (decimals != NULL && decimals->digits.max - decimals->digits.min < rows->count / 4 &&
            ((*column = arena_alloc(&worker->scratch, sizeof **column, err)) == NULL ||
             !decimals_to_dictionary(decimals, &worker->scratch, *column, err)))
            return false;
    }
    return true;
}

static bool group_rows(const Aggregation *aggregation, Local *local, Worker *worker, const Rows *rows, Grouping *out,
                       Error *err) {
    const AggregatePlan *plan = &aggregation->base.plan->aggregate;
    Vector **columns = arena_alloc(&worker->scratch, plan->key_ids.count * sizeof(Vector *), err);
    Rows inputs;
    if (columns == NULL || !code_decimals(aggregation->key_inputs, worker, rows, &inputs, err))
        return false;
    for (uint32_t i = 0; i < plan->key_ids.count; i++) {
        if ((columns[i] = evaluate(plan->keys[i], worker, &inputs, err)) == NULL)
            return false;
        vector_load(columns[i]);
    }
    BatchKeys keys = {0};
    if (!spans_widely(columns, plan->key_ids.count) && use_optimization(worker->query->session, OPTIMIZE_KEY_SHAPES) &&
        !batch_keys_repeated(&local->groups.layout, columns, rows->count,
                             most_codes(columns, plan->key_ids.count, rows->count), &worker->scratch, &keys, err))
        return false;
    return keys.count > 0 ? group_repeats(local, &keys, rows->count, &worker->scratch, out, err)
                          : group_each_row(local, worker, columns, rows->count, out, err);
}

static bool empty_grouping_cache(const Aggregation *aggregation, Local *local, Error *err) {
    for (size_t i = 0; i < CACHED_GROUPINGS; i++)
        if (!grouping_cache_evict(aggregation, local, &local->cache[i], err))
            return false;
    return grouping_cache_evict(aggregation, local, &local->constant, err);
}

/* A join knows this only once it has its right rows, just before it gives its first batch. */
static bool rows_come_scattered(const Operator *input) {
    for (; input->plan->kind != PLAN_SCAN; input = input->children[0])
        if (input->scatters_rows)
            return true;
    return false;
}

static bool aggregation_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    Aggregation *aggregation = (Aggregation *)self;
    Local *local = &aggregation->locals[worker->index];
    CachedGrouping *cached = NULL;
    const Session *session = self->query->session;
    if (UNLIKELY(local->groups.count > threshold(session, GROUPS_IN_CACHE, 8)) && !local->keeps_growing &&
        !self->plan->children[0]->request.serial && self->keeps_rows &&
        use_optimization(session, OPTIMIZE_EARLY_PARTITIONING) &&
        !(empty_grouping_cache(aggregation, local, err) && partition_groups(aggregation, local, err)))
        return false;
    local->rows += rows->count;
    local->scattered = aggregation->compares_groups && rows_come_scattered(self->children[0]);
    if (!grouping_cache_find(aggregation, local, rows, &cached, err))
        return false;
    bool repeated = cached != NULL && cached->grouping.rows > 0 && use_optimization(session, OPTIMIZE_GROUPING_CACHE);
    Grouping grouping;
    uint16_t only_end = (uint16_t)rows->count;
    if (repeated)
        grouping = cached->inputs.identity != 0 ? cached->grouping
                                                : (Grouping){rows->count, 1, &only_end, cached->grouping.groups};
    else if (!group_rows(aggregation, local, worker, rows, &grouping, err) ||
             (cached != NULL && !(grouping_spread(&grouping, &worker->scratch, err) &&
                                  grouping_cache_keep(aggregation, cached, &grouping, err))))
        return false;
    grouping.may_repeat = cached != NULL;
    for (uint32_t i = 0; i < aggregation->accumulator_count; i++) {
        const Accumulator *accumulator = &aggregation->accumulators[i];
        /* A sum gains nothing by folding for one group, but a class that folds by itself may. */
        bool folds = repeated && (grouping.slices > 1 || accumulator->class->unfold != NULL);
        if (!accumulate(accumulator, local, worker, rows, &grouping, folds ? &cached->lanes[i] : NULL,
                        folds ? &cached->arena : NULL, err))
            return false;
    }
    return true;
}

static bool finish_worker(Operator *self, Worker *worker, size_t index, Error *err) {
    const Aggregation *aggregation = (Aggregation *)self;
    return empty_grouping_cache(aggregation, &aggregation->locals[index], err);
}

static bool aggregation_end_morsel(Operator *self, Worker *worker, Error *err) {
    Aggregation *aggregation = (Aggregation *)self;
    return self->keeps_rows || (empty_grouping_cache(aggregation, &aggregation->locals[worker->index], err) &&
                                emit_and_forget(aggregation, worker, err));
}

static bool aggregation_run(Operator *self, Error *err) {
    Aggregation *aggregation = (Aggregation *)self;
    if (self->plan->children[0]->method == METHOD_TOTALS)
        return operator_produce(self, 1, totals_emit, err);
    uint32_t only_group = 0;
    bool partitioned = false;
    if (self->plan->method == METHOD_PARTITIONWISE) {
        if (!scan_try_partitioning(self->children[0], &partitioned, err))
            return false;
        self->method = method_name(partitioned ? METHOD_PARTITIONWISE : METHOD_HASH);
    }
    self->keeps_rows = !partitioned;
    if ((self->plan->aggregate.key_ids.count == 0 &&
         !key_table_add_rows(&aggregation->locals->groups, NULL, 1, &self->arena, &only_group, err)) ||
        !operator_run(self->children[0], err))
        return false;
    if (partitioned)
        return true;
    size_t busy = self->query->worker_count;
    while (busy > 1 && aggregation->locals[busy - 1].groups.count == 0)
        busy--;
    return operator_parallel(self, busy, finish_worker, err) && combine_and_emit(aggregation, err);
}

static void aggregation_close(Operator *self) {
    Local *locals = ((Aggregation *)self)->locals;
    for (size_t worker = 0; locals != NULL && worker < self->query->worker_count; worker++) {
        Local *local = &locals[worker];
        key_table_reset(&local->groups);
        key_table_reset(&local->combined);
        dense_map_reset(&local->dense);
        arena_reset(&local->states);
        arena_reset(&local->constant.arena);
        for (size_t i = 0; i < CACHED_GROUPINGS; i++)
            arena_reset(&local->cache[i].arena);
    }
}

const OperatorClass aggregate_operator = {"Aggregate",
                                          sizeof(Aggregation),
                                          .open = aggregation_open,
                                          .run = aggregation_run,
                                          .consume = aggregation_consume,
                                          .end_morsel = aggregation_end_morsel,
                                          .close = aggregation_close};
