#include "sql/exec/operators/source.h"
#include "sql/exec/driver.h"
#include "sql/plan/expr_tools.h"

typedef struct {
    Operator base;
    void *state;
} SourceOperator;

static bool source_run(Operator *self, Error *err) {
    const Source *source = self->plan->source.source;
    return source->run(source, self, err);
}

const OperatorClass source_operator = {"Source", sizeof(SourceOperator), .run = source_run};

void source_set_state(Operator *op, void *state) { ((SourceOperator *)op)->state = state; }
void *source_state(const Operator *op) { return ((const SourceOperator *)op)->state; }

bool source_needs(const Operator *op, uint32_t field) {
    return column_list_find(op->plan->outputs, op->plan->source.ids.ids[field]) >= 0;
}

bool source_emit(Operator *op, Worker *worker, Batch *batch, Error *err) {
    return operator_emit_batch(op, worker, op->plan->source.ids, batch, err);
}

typedef struct ListedBatch {
    struct ListedBatch *next;
    Batch batch;
} ListedBatch;

enum { LISTED_ROWS = 256 };

static bool start_batch(RowList *list, Error *err) {
    const Source *source = list->op->plan->source.source;
    Arena *arena = &list->arena;
    ListedBatch *listed = ARENA_NEW(arena, ListedBatch, err);
    Vector *columns = ARENA_ARRAY(arena, Vector, source->field_count, err);
    if (listed == NULL || columns == NULL)
        return false;
    for (uint32_t i = 0; i < source->field_count; i++) {
        Type type = source->fields[i].type;
        columns[i] = vector_flat(type, arena_alloc(arena, LISTED_ROWS * type_width(type), err),
                                 ARENA_ARRAY(arena, uint64_t, mask_words(LISTED_ROWS), err), 0);
        if (columns[i].values == NULL || columns[i].nulls == NULL)
            return false;
    }
    listed->batch = (Batch){0, source->field_count, columns};
    *(list->last != NULL ? &list->last->next : &list->first) = listed;
    list->last = listed;
    return true;
}

bool row_list_add(RowList *rows, const Value *values, Error *err) {
    if ((rows->last == NULL || rows->last->batch.rows == LISTED_ROWS) && !start_batch(rows, err))
        return false;
    Batch *batch = &rows->last->batch;
    for (uint32_t i = 0; i < batch->column_count; i++) {
        Vector *column = &batch->columns[i];
        Value value = values[i];
        if (!value_keep(column->type, &value, &rows->arena, err))
            return false;
        values_store(column->type, (void *)column->values, (uint64_t *)column->nulls, column->size++, value);
    }
    batch->rows++;
    return true;
}

static bool emit_listed(Operator *op, Worker *worker, size_t index, Error *err) {
    const RowList *list = source_state(op);
    for (ListedBatch *listed = list->first; listed != NULL && operator_is_wanted(op); listed = listed->next) {
        Batch *batch = &listed->batch;
        for (Vector *column = batch->columns; column < batch->columns + batch->column_count; column++)
            column->nulls = mask_any(column->nulls, batch->rows) ? column->nulls : NULL;
        if (!source_emit(op, worker, batch, err))
            return false;
    }
    return true;
}

bool row_list_flush(RowList *rows, Error *err) {
    source_set_state(rows->op, rows);
    bool ok = operator_produce(rows->op, 1, emit_listed, err);
    arena_rewind(&rows->arena, (ArenaMark){0});
    rows->first = rows->last = NULL;
    return ok;
}

bool source_list_rows(Operator *op, RowLister *list, Error *err) {
    RowList rows = {op, {.budget = &op->budget}};
    bool ok = list(op->plan->source.source, op->query->session, &rows, err) && row_list_flush(&rows, err);
    arena_reset(&rows.arena);
    return ok;
}
