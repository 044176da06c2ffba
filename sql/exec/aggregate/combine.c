/* Combines the workers' groups and gives their results. A few groups are merged into the largest table. Many are
 * sorted by hash into partitions that fit the cache, each of which is merged and emitted as one morsel. */
#include "sql/exec/aggregate/aggregation.h"
#include "sql/functions/call.h"
#include "sql/session/optimizations.h"
#include <math.h>

enum { FEW_GROUPS = 4096, STATES_AHEAD = 16, ROUNDS_PER_TRY = 8, PARTITION_BITS = 8, PARTITIONS = 1 << PARTITION_BITS };

/* What a table held, partition by partition. */
typedef struct PartitionedGroups {
    struct PartitionedGroups *next;
    uint32_t starts[PARTITIONS + 2];
    uint64_t entries[];
} PartitionedGroups;

static double estimate_groups(const uint8_t *sketch) {
    double sum = 0;
    for (size_t i = 0; i < SKETCH_SIZE; i++)
        sum += ldexp(1, -sketch[i]);
    return 0.718 * SKETCH_SIZE * SKETCH_SIZE / sum;
}

bool partition_groups(const Aggregation *aggregation, Local *local, Error *err) {
    KeyTable *table = &local->groups;
    size_t stride = table->stride, count = table->count;
    PartitionedGroups *groups =
        arena_alloc(&local->states, sizeof *groups + count * stride * sizeof *groups->entries, err);
    if (groups == NULL)
        return false;
    *groups = (PartitionedGroups){local->partitioned};
    const uint64_t *end = table->entries + count * stride;
    for (const uint64_t *entry = table->entries; entry < end; entry += stride) {
        size_t partition = key_partition(entry, PARTITION_BITS);
        uint8_t zeros = (uint8_t)(__builtin_ctz(key_hash(entry) | 1U << (32 - PARTITION_BITS)) + 1);
        groups->starts[partition + 2]++;
        __builtin_prefetch(groups->entries + (entry - table->entries), 1); /* The scatter would miss the cache. */
        if (UNLIKELY(zeros > local->sketch[partition]))
            local->sketch[partition] = zeros;
    }
    for (size_t partition = 2; partition < PARTITIONS + 2; partition++)
        groups->starts[partition] += groups->starts[partition - 1];
    for (const uint64_t *entry = table->entries; entry < end; entry += stride)
        words_copy(groups->entries + groups->starts[key_partition(entry, PARTITION_BITS) + 1]++ * stride, entry,
                   stride);
    key_table_clear(table);
    dense_map_reset(&local->dense);
    local->partitioned = groups;
    local->partitioned_count += count;
    /* Once groups have come back twice over, partitioning would take memory for each row instead of each group. */
    local->keeps_growing = (double)local->partitioned_count > 2.5 * estimate_groups(local->sketch);
    /* If nearly every row made a group, looking them up was wasted. That is tried again now and then. */
    table->appends = !aggregation->compares_groups && !local->keeps_growing && count > local->rows / 4 * 3 &&
                     ++local->rounds % ROUNDS_PER_TRY != 0 &&
                     use_optimization(aggregation->base.query->session, OPTIMIZE_SKIP_PREAGGREGATION);
    local->rows = 0;
    return true;
}

static bool merge_states(const Aggregation *aggregation, char *into, const char *from, Arena *arena, Error *err) {
    for (uint32_t i = 0; i < aggregation->accumulator_count; i++) {
        const Accumulator *accumulator = &aggregation->accumulators[i];
        AggregateCall call = accumulator->call;
        call.arena = arena;
        if (!accumulator->class->merge(into + accumulator->offset, from + accumulator->offset, &call, err))
            return false;
    }
    return true;
}

/* Merges `count` entries, whose text and states stay valid. */
static bool merge_groups(const Aggregation *aggregation, KeyTable *into, const uint64_t *entries, size_t count,
                         Arena *arena, Error *err) {
    size_t words = into->layout.words, stride = into->stride;
    for (size_t first = 0; first < count; first += BATCH_ROWS) {
        uint32_t step = (uint32_t)MIN(count - first, BATCH_ROWS), numbers[BATCH_ROWS], known = into->count;
        if (!key_table_number(into, entries, stride, step, numbers, err))
            return false;
        for (size_t i = 0; i < step; i++, entries += stride) {
            uint64_t *state = key_table_payload(into, numbers[i]);
            if (numbers[i] == known) {
                words_copy(state, entries + words, stride - words);
                known++;
            } else if (!merge_states(aggregation, (char *)state, (const char *)(entries + words), arena, err)) {
                return false;
            }
        }
    }
    return true;
}

static bool finish_column(const Accumulator *accumulator, const KeyTable *table, size_t first, uint32_t count,
                          Arena *scratch, Vector *out, Error *err) {
    AggregateCall call = accumulator->call;
    call.arena = scratch;
    void *values = arena_alloc(scratch, count * type_width(call.result_type), err);
    uint64_t *nulls = ARENA_ARRAY(scratch, uint64_t, mask_words(count), err);
    if (values == NULL || nulls == NULL)
        return false;
    const char *state = (const char *)key_table_payload(table, first) + accumulator->offset;
    size_t stride = table->stride * sizeof(uint64_t), words = type_width(call.result_type) / 8;
    for (uint32_t i = 0; i < count; i++, state += stride) {
        Value value = {0};
        if (accumulator->class->holistic && i + STATES_AHEAD < count)
            __builtin_prefetch(*(void *const *)(state + STATES_AHEAD * stride));
        if (!accumulator->class->finish(state, &call, &value, err))
            return false;
        if (UNLIKELY(value.null))
            values_store(call.result_type, values, nulls, i, value);
        else
            copy_fresh_words((Word *)values + i * words, (const Word *)&value.as, words);
    }
    *out = vector_flat(call.result_type, values, mask_any(nulls, count) ? nulls : NULL, count);
    return true;
}

static bool emit_batch(Aggregation *aggregation, Worker *worker, const KeyTable *table, size_t first, uint32_t count,
                       Error *err) {
    ColumnList key_ids = aggregation->base.plan->aggregate.key_ids;
    Vector *next = ARENA_ARRAY(&worker->scratch, Vector, key_ids.count + aggregation->accumulator_count, err);
    Rows rows;
    if (next == NULL || !rows_create(worker, count, &rows, err))
        return false;
    for (uint32_t i = 0; i < key_ids.count; rows.columns[key_ids.ids[i++]] = next++)
        if (!keys_decode(&table->layout, i, key_table_entry(table, first), table->stride, count, &worker->scratch, next,
                         err))
            return false;
    for (uint32_t i = 0; i < aggregation->accumulator_count; i++) {
        if (!finish_column(&aggregation->accumulators[i], table, first, count, &worker->scratch, next, err))
            return false;
        rows.columns[aggregation->accumulators[i].plan->id] = next++;
    }
    return operator_emit(&aggregation->base, worker, &rows, err);
}

static bool emit_groups(Aggregation *aggregation, Worker *worker, const KeyTable *table, size_t begin, size_t end,
                        Error *err) {
    ArenaMark mark = arena_mark(&worker->scratch);
    for (size_t first = begin; first < end; first += BATCH_ROWS) {
        if (!emit_batch(aggregation, worker, table, first, (uint32_t)MIN(end - first, BATCH_ROWS), err))
            return false;
        arena_rewind(&worker->scratch, mark);
    }
    return true;
}

bool emit_and_forget(Aggregation *aggregation, Worker *worker, Error *err) {
    Local *local = &aggregation->locals[worker->index];
    if (!emit_groups(aggregation, worker, &local->groups, 0, local->groups.count, err))
        return false;
    key_table_clear(&local->groups);
    dense_map_reset(&local->dense);
    arena_rewind(&local->groups.text, (ArenaMark){0});
    arena_rewind(&local->states, (ArenaMark){0});
    return true;
}

static bool emit_range(Operator *self, Worker *worker, size_t index, Error *err) {
    Aggregation *aggregation = (Aggregation *)self;
    size_t begin = index * aggregation->groups_per_morsel;
    return emit_groups(aggregation, worker, aggregation->finished, begin,
                       MIN(begin + aggregation->groups_per_morsel, aggregation->finished->count), err);
}

static bool combine_few(Aggregation *aggregation, KeyTable *largest, Error *err) {
    enum { ROWS_WORTH_THREADS = 8 * BATCH_ROWS };
    Operator *self = &aggregation->base;
    uint64_t rows = 0;
    for (size_t i = 0; i < self->query->worker_count; i++) {
        const KeyTable *from = &aggregation->locals[i].groups;
        rows += self->counts[i].rows_in;
        if (from != largest && !merge_groups(aggregation, largest, from->entries, from->count, &self->arena, err))
            return false;
    }
    /* Finishing one holistic group can be most of a query's work. */
    size_t share = largest->count / (8 * self->query->worker_count) + 1;
    bool is_costly = aggregation->holistic && rows >= threshold(self->query->session, ROWS_WORTH_THREADS, 1);
    aggregation->groups_per_morsel = is_costly ? MIN(share, BATCH_ROWS) : 4 * BATCH_ROWS;
    aggregation->finished = largest;
    return operator_produce(self, divide_up(largest->count, aggregation->groups_per_morsel), emit_range, err);
}

static bool partition_rest(Operator *self, Worker *worker, size_t index, Error *err) {
    Local *local = &((Aggregation *)self)->locals[index];
    return local->groups.count == 0 || partition_groups((const Aggregation *)self, local, err);
}

static bool emit_partition(Operator *self, Worker *worker, size_t partition, Error *err) {
    Aggregation *aggregation = (Aggregation *)self;
    KeyTable *combined = &aggregation->locals[worker->index].combined;
    key_table_clear(combined);
    for (size_t i = 0; i < self->query->worker_count; i++) {
        for (const PartitionedGroups *groups = aggregation->locals[i].partitioned; groups != NULL;
             groups = groups->next) {
            uint32_t begin = groups->starts[partition], end = groups->starts[partition + 1];
            const PartitionedGroups *next = groups->next;
            for (size_t word = 0; next != NULL && word < 128; word += CACHE_LINE / 8)
                __builtin_prefetch(next->entries + (size_t)next->starts[partition] * combined->stride + word);
            if (!cancel_check(self->query->cancel, err) ||
                !merge_groups(aggregation, combined, groups->entries + (size_t)begin * combined->stride, end - begin,
                              &worker->scratch, err))
                return false;
        }
    }
    return emit_groups(aggregation, worker, combined, 0, combined->count, err);
}

bool combine_and_emit(Aggregation *aggregation, Error *err) {
    Operator *self = &aggregation->base;
    KeyTable *largest = &aggregation->locals->groups;
    size_t total = 0, partitioned_count = 0;
    for (Local *local = aggregation->locals; local < aggregation->locals + self->query->worker_count; local++) {
        total += local->groups.count;
        partitioned_count += local->partitioned_count;
        largest = local->groups.count > largest->count ? &local->groups : largest;
    }
    if (partitioned_count == 0 && total - largest->count <= FEW_GROUPS)
        return combine_few(aggregation, largest, err);
    self->method = "partitioned";
    return operator_parallel(self, self->query->worker_count, partition_rest, err) &&
           operator_produce(self, PARTITIONS, emit_partition, err);
}
