#include "sql/exec/expr/subquery.h"
#include "sql/exec/driver.h"
#include "sql/exec/expr/internal.h"
#include "sql/exec/query.h"

typedef struct OuterRow {
    const Expr *subquery;
    const Value *values;
} OuterRow;

const Value *outer_value(const Query *query, ColumnId column) {
    const OuterRow *outer = query->outer;
    uint32_t i = 0;
    while (outer->subquery->subquery.outer[i] != column)
        i++;
    return &outer->values[i];
}

static bool take_only_row(Vector *column, uint32_t rows, bool *has_row, Arena *arena, Value *out, Error *err) {
    if (*has_row || rows > 1)
        return error_set(err, SQLSTATE_CARDINALITY_VIOLATION,
                         "more than one row returned by a subquery used as an expression");
    *has_row = true;
    *out = vector_row(column, 0);
    return value_keep(column->type, out, arena, err);
}

OnceResult *once_result_of(const Query *query, const Plan *plan) {
    OnceResult *once = query->once;
    while (once != NULL && once->plan != plan)
        once = once->next;
    return once;
}

typedef struct {
    Operator base;
    OnceResult *result;
} OnceOperator;

static bool once_run(Operator *self, Error *err) {
    OnceResult *once = self->query->once;
    while (once->op != self)
        once = once->next;
    if (once->done)
        return true;
    ((OnceOperator *)self)->result = once;
    self->keeps_rows = once->done = true;
    once->value.null = true;
    if (operator_run(self->children[0], &once->error))
        self->counts->rows_out = 1;
    operator_close(self->children[0]);
    if (!error_is_set(&once->error) || error_is_about_data(&once->error))
        return true;
    *err = once->error;
    return false;
}

static bool once_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    OnceResult *once = ((OnceOperator *)self)->result;
    Vector *column = rows->columns[once->plan->outputs.ids[0]];
    return take_only_row(column, rows->count, &once->has_row, &self->query->arena, &once->value, err) ||
           error_at(err, once->position);
}

const OperatorClass subquery_operator = {"Subquery", sizeof(OnceOperator), .run = once_run, .consume = once_consume};

typedef struct {
    Sink sink;
    Arena *arena;
    bool has_row;
    Value value;
} ValueSink;

static bool sink_take(Sink *self, Worker *worker, Batch *batch, Error *err) {
    ValueSink *sink = (ValueSink *)self;
    return take_only_row(&batch->columns[0], batch->rows, &sink->has_row, sink->arena, &sink->value, err);
}

bool subquery_run(const Expr *expr, Worker *worker, const Value *args, Sink *sink, Error *err) {
    Query *outer = worker->query;
    QueryPlan plan = *outer->plan;
    plan.root = expr->subquery.plan;
    Query *query = query_create_nested(&plan, sink, outer, &(OuterRow){expr, args}, err);
    bool done = query != NULL && query_run(query, err);
    query_destroy(query);
    return done || error_at(err, expr->position);
}

/* The payload of the memo's table, which is aligned to only 8 bytes. */
typedef struct {
    bool known;
    char value[sizeof(Value)];
} Answer;

static bool answer_row(Memo *memo, Worker *worker, Vector *const *args, uint32_t row, Answer *answer, Value *out,
                       Error *err) {
    const Expr *expr = memo->expr;
    if (answer->known) {
        memcpy(out, answer->value, sizeof *out);
        return true;
    }
    Value *values = arena_alloc(&worker->scratch, expr->arg_count * sizeof *values, err);
    if (values == NULL)
        return false;
    for (uint32_t i = 0; i < expr->arg_count; i++)
        values[i] = vector_row(args[i], row);
    ValueSink sink = {{"Result", .take = sink_take}, &memo->table->text, .value.null = true};
    if (!subquery_run(expr, worker, values, &sink.sink, err))
        return false;
    *out = sink.value;
    memcpy(answer->value, out, sizeof *out);
    answer->known = true;
    return true;
}

static Vector *evaluate_correlated(const Expr *expr, Worker *worker, const Rows *rows, Error *err) {
    Arena *scratch = &worker->scratch;
    Memo *memo = memo_of(worker, expr, err);
    Vector **args = arena_alloc(scratch, expr->arg_count * sizeof(Vector *), err);
    uint32_t *numbers = arena_alloc(scratch, rows->count * sizeof *numbers, err);
    void *values = arena_alloc(scratch, rows->count * type_width(expr->type), err);
    uint64_t *nulls = ARENA_ARRAY(scratch, uint64_t, MASK_WORDS, err);
    if (memo == NULL || args == NULL || numbers == NULL || values == NULL || nulls == NULL ||
        (memo->table == NULL && !memo_create_table(memo, worker, expr->arg_count, sizeof(Answer), err)))
        return NULL;
    for (uint32_t i = 0; i < expr->arg_count; i++)
        if ((args[i] = evaluate(expr->args[i], worker, rows, err)) == NULL)
            return NULL;
    if (!key_table_add_rows(memo->table, args, rows->count, scratch, numbers, err))
        return NULL;
    for (uint32_t row = 0; row < rows->count; row++) {
        Value value;
        if (!answer_row(memo, worker, args, row, key_table_payload(memo->table, numbers[row]), &value, err))
            return NULL;
        values_store(expr->type, values, nulls, row, value);
    }
    return scratch_vector(
        worker, vector_flat(expr->type, values, mask_any(nulls, rows->count) ? nulls : NULL, rows->count), err);
}

Vector *evaluate_subquery(const Expr *expr, Worker *worker, const Rows *rows, Error *err) {
    const OnceResult *once = expr->arg_count == 0 ? once_result_of(worker->query, expr->subquery.plan) : NULL;
    if (once == NULL || !once->done) /* It has arguments, or belongs to an operator that has not run. */
        return evaluate_correlated(expr, worker, rows, err);
    if (!error_is_set(&once->error))
        return scratch_constant(worker, expr->type, once->value, err);
    *err = once->error;
    return NULL;
}
