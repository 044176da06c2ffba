/* The operators that need no state: filter, project, UNION ALL and VALUES. */
#include "sql/exec/driver.h"
#include "sql/exec/expr/evaluate.h"

static bool filter_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    uint64_t mask[MASK_WORDS];
    mask_fill(mask, rows->count);
    return evaluate_condition(self->plan->filter, worker, rows, mask, err) &&
           operator_emit_masked(self, worker, rows, mask, err);
}

const OperatorClass filter_operator = {"Filter", sizeof(Operator), .consume = filter_consume};

static bool project_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    const ProjectPlan *project = &self->plan->project;
    for (uint32_t i = 0; i < project->ids.count; i++) {
        rows->columns[project->ids.ids[i]] = evaluate(project->exprs[i], worker, rows, err);
        if (rows->columns[project->ids.ids[i]] == NULL)
            return false;
    }
    return operator_emit(self, worker, rows, err);
}

const OperatorClass project_operator = {"Project", sizeof(Operator), .consume = project_consume};

typedef struct {
    Operator base;
    uint32_t running;
} Append;

static bool append_run(Operator *self, Error *err) {
    for (Append *append = (Append *)self; append->running < self->plan->child_count; append->running++) {
        if (!operator_run(self->children[append->running], err))
            return false;
        operator_close(self->children[append->running]);
    }
    return true;
}

static bool append_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    const AppendPlan *plan = &self->plan->append;
    const ColumnId *inputs = plan->inputs[((Append *)self)->running].ids;
    for (uint32_t i = 0; i < plan->ids.count; i++)
        rows->columns[plan->ids.ids[i]] = rows->columns[inputs[i]];
    return operator_emit(self, worker, rows, err);
}

const OperatorClass append_operator = {"Append", sizeof(Append), .run = append_run, .consume = append_consume};

static bool values_column(const Operator *self, Worker *worker, size_t first_row, uint32_t count, uint32_t column,
                          Vector *out, Error *err) {
    const ValuesPlan *plan = &self->plan->values;
    Type type = query_column_type(self->query, plan->ids.ids[column]);
    void *values = arena_alloc(&worker->scratch, count * type_width(type), err);
    uint64_t *nulls = ARENA_ARRAY(&worker->scratch, uint64_t, mask_words(count), err);
    if (values == NULL || nulls == NULL)
        return false;
    for (uint32_t row = 0; row < count; row++) {
        Value value;
        if (!evaluate_value(plan->cells[(first_row + row) * plan->ids.count + column], worker, &value, err))
            return false;
        values_store(type, values, nulls, row, value);
    }
    *out = vector_flat(type, values, mask_any(nulls, count) ? nulls : NULL, count);
    return true;
}

static bool values_morsel(Operator *self, Worker *worker, size_t index, Error *err) {
    const ValuesPlan *plan = &self->plan->values;
    size_t first_row = index * BATCH_ROWS;
    Batch batch = {(uint32_t)MIN(plan->row_count - first_row, BATCH_ROWS), plan->ids.count,
                   ARENA_ARRAY(&worker->scratch, Vector, plan->ids.count, err)};
    if (batch.columns == NULL)
        return false;
    for (uint32_t i = 0; i < batch.column_count; i++)
        if (!values_column(self, worker, first_row, batch.rows, i, &batch.columns[i], err))
            return false;
    return operator_emit_batch(self, worker, plan->ids, &batch, err);
}

static bool values_run(Operator *self, Error *err) {
    return operator_produce(self, divide_up(self->plan->values.row_count, BATCH_ROWS), values_morsel, err);
}

const OperatorClass values_operator = {"Values", sizeof(Operator), .run = values_run};
