/* Each worker remembers the few highest scores that it has seen in each partition, and drops the rows that score below
 * them all. A row's score is its first order key as an unsigned number, higher for a row that sorts earlier. */
#include "sql/exec/window/group_limit.h"
#include "sql/exec/hash/key_table.h"
#include "sql/functions/holistic/bag.h"

enum { TRIAL_ROWS = 1 << 17 };

typedef struct {
    _Alignas(CACHE_LINE) KeyTable partitions; /* Each with its highest scores, in descending order. */
    uint64_t seen, kept;
} Local;

struct GroupLimit {
    const Operator *op;
    size_t wanted;
    SortKey key;
    Local *locals;
};

GroupLimit *group_limit_create(Operator *op, Error *err) {
    const WindowPlan *plan = &op->plan->window;
    GroupLimit *group_limit = ARENA_NEW(&op->arena, GroupLimit, err);
    Type *types = group_limit != NULL ? ARENA_ARRAY(&op->arena, Type, plan->partition.count, err) : NULL;
    Local *locals = types != NULL ? operator_locals(op, sizeof(Local), err) : NULL;
    if (locals == NULL)
        return NULL;
    for (uint32_t i = 0; i < plan->partition.count; i++)
        types[i] = query_column_type(op->query, plan->partition.ids[i]);
    for (size_t i = 0; i < op->query->worker_count; i++)
        locals[i].partitions =
            key_table(key_layout(types, plan->partition.count), plan->group_limit * sizeof(uint64_t), &op->budget);
    *group_limit = (GroupLimit){op, plan->group_limit, plan->order[0], locals};
    return group_limit;
}

void group_limit_destroy(GroupLimit *group_limit) {
    for (size_t i = 0; group_limit != NULL && i < group_limit->op->query->worker_count; i++)
        key_table_reset(&group_limit->locals[i].partitions);
}

static uint64_t score_of(SortKey key, int64_t ordinal) {
    return (uint64_t)(ordinal ^ (key.descending ? INT64_MIN : INT64_MAX));
}

/* Gives each row the number of its partition, as a vector. */
static bool find_partitions(const GroupLimit *group_limit, Worker *worker, const Rows *rows, Vector *out, Error *err) {
    ColumnList partition = group_limit->op->plan->window.partition;
    KeyTable *table = &group_limit->locals[worker->index].partitions;
    Vector **columns = arena_alloc(&worker->scratch, partition.count * sizeof(Vector *), err);
    if (columns == NULL)
        return false;
    for (uint32_t i = 0; i < partition.count; i++)
        columns[i] = rows->columns[partition.ids[i]];
    BatchKeys keys;
    uint32_t numbers[BATCH_ROWS];
    int64_t *wide = NULL;
    if (!batch_keys(&table->layout, columns, rows->count, &worker->scratch, &keys, err) ||
        !key_table_add(table, keys.keys, keys.count, numbers, err) ||
        (wide = arena_alloc(&worker->scratch, keys.count * sizeof *wide, err)) == NULL)
        return false;
    for (size_t i = 0; i < keys.count; i++)
        wide[i] = numbers[i];
    *out = (Vector){TYPE_BIGINT, keys.shape, .size = keys.count, .values = wide, .map = keys.map};
    return true;
}

/* Whether the bounds of a batch within one partition show that none of its rows is among the first. */
static bool is_beaten(const GroupLimit *group_limit, const Vector *order, uint32_t count, const uint64_t *best) {
    SortKey key = group_limit->key;
    return order->bounded && (!key.nulls_first || vector_has_no_nulls(order, count)) &&
           score_of(key, key.descending ? order->max : order->min) < best[group_limit->wanted - 1];
}

/* Rows often come in the reverse of the wanted order, as with the latest times; so this starts from the better end. */
static void keep_best(const GroupLimit *group_limit, const KeyTable *table, const Vector *order,
                      const int64_t *partitions, uint64_t *mask) {
    int64_t buffer[BATCH_ROWS];
    const int64_t *ordinals = vector_ordinals(order, buffer);
    SortKey key = group_limit->key;
    size_t count = order->size, last = group_limit->wanted - 1, stride = table->stride;
    bool backwards = score_of(key, ordinals[count - 1]) > score_of(key, ordinals[0]);
    uint64_t *scores = key_table_payload(table, 0);
    for (size_t i = 0; i < count; i++) {
        size_t row = backwards ? count - 1 - i : i, at = last;
        uint64_t score = vector_is_null(order, row) ? -(uint64_t)key.nulls_first : score_of(key, ordinals[row]);
        uint64_t *best = scores + (size_t)partitions[row] * stride;
        if (LIKELY(score < best[last]))
            continue;
        mask_set(mask, row);
        for (; at > 0 && best[at - 1] < score; at--)
            best[at] = best[at - 1];
        best[at] = score;
    }
}

bool group_limit_filter(GroupLimit *group_limit, Worker *worker, const Rows *rows, uint64_t *mask, Error *err) {
    Local *local = &group_limit->locals[worker->index];
    if (local->seen > TRIAL_ROWS &&
        local->kept > local->seen / 2) { /* Most rows get through, so the test costs more than it saves. */
        mask_fill(mask, rows->count);
        return true;
    }
    Vector partitions, order, *key = rows->columns[group_limit->key.column];
    memset(mask, 0, MASK_WORDS * sizeof *mask);
    local->seen += rows->count;
    if (!find_partitions(group_limit, worker, rows, &partitions, err))
        return false;
    if (partitions.size == 1 && is_beaten(group_limit, key, rows->count,
                                          key_table_payload(&local->partitions, vector_value(&partitions, 0).as.u)))
        return true;
    if (!vector_flatten(&partitions, rows->count, &worker->scratch, &partitions, err) ||
        !vector_flatten(key, rows->count, &worker->scratch, &order, err))
        return false;
    keep_best(group_limit, &local->partitions, &order, partitions.values, mask);
    local->kept += mask_count(mask, rows->count);
    return true;
}
