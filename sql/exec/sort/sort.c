/* ORDER BY. Under a LIMIT, only the rows that may be among the first are held. */
#include "sql/exec/driver.h"
#include "sql/exec/sort/relation_sort.h"
#include "sql/exec/sort/top.h"

enum { MORSEL_ROWS = 16 * BATCH_ROWS };

typedef struct {
    Operator base;
    ColumnList held; /* The outputs, then any other keys. */
    SortKey *keys;   /* By position in `held`. */
    Relation *relation;
    TopFilter *top;
    Sorted sorted;
    uint32_t count;
} Sort;

static bool sort_open(Operator *self, Error *err) {
    Sort *sort = (Sort *)self;
    const SortPlan *plan = &self->plan->sort;
    ColumnList outputs = self->plan->outputs, *held = &sort->held;
    if ((held->ids = ARENA_ARRAY(&self->arena, ColumnId, outputs.count + plan->key_count, err)) == NULL ||
        (sort->keys = arena_copy(&self->arena, plan->keys, plan->key_count * sizeof(SortKey), err)) == NULL)
        return false;
    for (uint32_t i = 0; i < outputs.count; i++)
        column_list_include(held, outputs.ids[i]);
    for (uint32_t i = 0; i < plan->key_count; i++)
        sort->keys[i].column = column_list_include(held, plan->keys[i].column);
    sort->relation = relation_create(self, *held, err);
    return sort->relation != NULL &&
           (self->plan->method != METHOD_TOP_N || (sort->top = top_filter_create(self, err)) != NULL);
}

static bool sort_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    Sort *sort = (Sort *)self;
    if (sort->top == NULL)
        return relation_append(sort->relation, worker, rows, err);
    uint64_t mask[MASK_WORDS];
    return top_filter_apply(sort->top, worker, rows, mask, err) &&
           relation_append_masked(sort->relation, worker, rows, mask, err);
}

static bool emit_morsel(Operator *self, Worker *worker, size_t index, Error *err) {
    Sort *sort = (Sort *)self;
    ArenaMark mark = arena_mark(&worker->scratch);
    size_t end = MIN((index + 1) * MORSEL_ROWS, sort->count);
    for (size_t begin = index * MORSEL_ROWS; begin < end && operator_is_wanted(self); begin += BATCH_ROWS) {
        Rows rows;
        Picks picks = picks_of(sort->sorted.rows + begin, (uint32_t)MIN(end - begin, BATCH_ROWS));
        if (!rows_create(worker, picks.count, &rows, err) ||
            !relation_read_rows(sort->relation, worker, picks, &rows, err) || !operator_emit(self, worker, &rows, err))
            return false;
        arena_rewind(&worker->scratch, mark);
    }
    return true;
}

static bool sort_run(Operator *self, Error *err) {
    Sort *sort = (Sort *)self;
    const SortPlan *plan = &self->plan->sort;
    Ordering ordering = {.keys = sort->keys, .key_count = plan->key_count, .limit = plan->limit};
    self->keeps_rows = true;
    if (!operator_run(self->children[0], err) || !relation_seal(sort->relation, err) ||
        !relation_sort(sort->relation, self, ordering, &sort->sorted, err))
        return false;
    sort->count = (uint32_t)MIN(relation_size(sort->relation), plan->limit);
    return operator_produce(self, divide_up(sort->count, MORSEL_ROWS), emit_morsel, err);
}

static void sort_close(Operator *self) {
    Sort *sort = (Sort *)self;
    top_filter_destroy(sort->top);
    relation_destroy(sort->relation);
}

const OperatorClass sort_operator = {.name = "Sort",
                                     .size = sizeof(Sort),
                                     .open = sort_open,
                                     .run = sort_run,
                                     .consume = sort_consume,
                                     .close = sort_close};
