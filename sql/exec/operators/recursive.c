/* Recursive CTEs. Each round's rows are passed on as they come, so a LIMIT can end an endless recursion. */
#include "sql/exec/driver.h"
#include "sql/exec/hash/key_table.h"
#include "sql/exec/reorder.h"

typedef struct {
    Arena arena;
    Batch *batches;
    size_t count;
} Round;

typedef struct {
    Operator base;
    uint32_t running;
    Round working, next;
    KeyTable seen;
} Recursive;

static bool recursive_open(Operator *self, Error *err) {
    Recursive *recursive = (Recursive *)self;
    ColumnList ids = self->plan->append.ids;
    recursive->working.arena.budget = recursive->next.arena.budget = &self->budget;
    Type *types = ARENA_ARRAY(&self->arena, Type, ids.count, err);
    if (types == NULL)
        return false;
    for (uint32_t i = 0; i < ids.count; i++)
        types[i] = query_column_type(self->query, ids.ids[i]);
    recursive->seen = key_table(key_layout(types, ids.count), 0, &self->budget);

    return true;
}

static bool recursive_run(Operator *self, Error *err) {
    Recursive *recursive = (Recursive *)self;
    if (!operator_run(self->children[0], err))
        return false;
    for (recursive->running = 1; recursive->next.count > 0 && operator_is_wanted(self);) {
        Arena spare = recursive->working.arena;
        arena_rewind(&spare, (ArenaMark){0});
        recursive->working = recursive->next;
        recursive->next = (Round){spare};
        operator_close(self->children[1]);
        if (!operator_open(self->children[1], err) || !operator_run(self->children[1], err))
            return false;
    }
    return true;
}

static bool drop_seen_rows(Recursive *recursive, Worker *worker, Batch *batch, Error *err) {
    Vector **columns = arena_alloc(&worker->scratch, batch->column_count * sizeof(Vector *), err);
    if (columns == NULL)
        return false;
    for (uint32_t i = 0; i < batch->column_count; i++)
        columns[i] = &batch->columns[i];
    uint32_t numbers[BATCH_ROWS], first_new = recursive->seen.count, kept = 0;
    uint64_t is_new[MASK_WORDS] = {0};
    if (!key_table_add_rows(&recursive->seen, columns, batch->rows, &worker->scratch, numbers, err))
        return false;
    for (uint32_t row = 0; row < batch->rows; row++) {
        if (numbers[row] == first_new + kept) {
            mask_set(is_new, row);
            kept++;
        }
    }
    for (uint32_t i = 0; kept > 0 && i < batch->column_count; i++)
        if (!vector_filter(columns[i], batch->rows, is_new, kept, &worker->scratch, columns[i], err))
            return false;
    batch->rows = kept;
    return true;
}

static bool recursive_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    Recursive *recursive = (Recursive *)self;
    const AppendPlan *plan = &self->plan->append;
    Round *next = &recursive->next;
    Batch batch;
    if (!rows_to_batch(worker, rows, plan->inputs[recursive->running], &batch, err) ||
        (plan->distinct && !drop_seen_rows(recursive, worker, &batch, err)))
        return false;
    if (batch.rows == 0)
        return true;
    Batch copy = {batch.rows, batch.column_count, ARENA_ARRAY(&next->arena, Vector, batch.column_count, err)};
    for (uint32_t i = 0; copy.columns != NULL && i < batch.column_count; i++)
        if (!vector_copy(&batch.columns[i], batch.rows, &next->arena, &copy.columns[i], err))
            return false;
    return copy.columns != NULL && ARENA_PUSH(&next->arena, next->batches, next->count, copy, err) &&
           operator_emit_batch(self, worker, plan->ids, &batch, err);
}

static void recursive_close(Operator *self) {
    Recursive *recursive = (Recursive *)self;
    arena_reset(&recursive->working.arena);
    arena_reset(&recursive->next.arena);
    key_table_reset(&recursive->seen);
}

const OperatorClass recursive_operator = {"Recursive",
                                          sizeof(Recursive),
                                          .open = recursive_open,
                                          .run = recursive_run,
                                          .consume = recursive_consume,
                                          .close = recursive_close};

static Round *working_table_of(const Operator *self) {
    Operator *owner = self->parent;
    while (owner->class != &recursive_operator || owner->plan->append.ids.ids[0] != self->plan->working_table.owner)
        owner = owner->parent;
    return &((Recursive *)owner)->working;
}

static bool working_table_morsel(Operator *self, Worker *worker, size_t index, Error *err) {
    return operator_emit_batch(self, worker, self->plan->working_table.ids, &working_table_of(self)->batches[index],
                               err);
}

static bool working_table_run(Operator *self, Error *err) {
    return operator_produce(self, working_table_of(self)->count, working_table_morsel, err);
}

const OperatorClass working_table_operator = {"Working table", sizeof(Operator), .run = working_table_run};
