/* The evaluator's entry points, and how it keeps to some of a batch's rows. */
#include "sql/exec/expr/internal.h"
#include "sql/plan/expr_tools.h"
#include "sql/session/session.h"

Vector *scratch_constant(Worker *worker, Type type, Value value, Error *err) {
    const Value *copy = arena_copy(&worker->scratch, &value, sizeof value, err);
    return copy != NULL ? scratch_vector(worker, vector_constant(type, copy), err) : NULL;
}

Vector *booleans_from_masks(Worker *worker, const uint64_t *yes, const uint64_t *unknown, uint32_t rows, Error *err) {
    uint32_t yes_count = mask_count(yes, rows), unknown_count = unknown != NULL ? mask_count(unknown, rows) : 0;
    if (yes_count == rows || unknown_count == rows || yes_count + unknown_count == 0)
        return scratch_constant(worker, TYPE_BOOLEAN, (Value){.as.i = yes_count > 0, .null = unknown_count > 0}, err);
    uint64_t *values = arena_alloc(&worker->scratch, rows * sizeof *values, err);
    Vector result = {TYPE_BOOLEAN, .bounded = true, .size = rows, .values = values, .max = 1};
    if (values == NULL ||
        (unknown_count > 0 &&
         (result.nulls = arena_copy(&worker->scratch, unknown, mask_words(rows) * sizeof *unknown, err)) == NULL))
        return NULL;
    vector_kernels()->select(yes, rows, (uint64_t[]){1}, 0, (uint64_t[]){0}, 0, values);
    return scratch_vector(worker, result, err);
}

static Vector *evaluate_boolean(const Expr *expr, Worker *worker, const Rows *rows, Error *err) {
    uint64_t all[MASK_WORDS];
    Truth truth;
    mask_fill(all, rows->count);
    return evaluate_truth(expr, worker, rows, all, &truth, err)
               ? booleans_from_masks(worker, truth.yes, truth.unknown, rows->count, err)
               : NULL;
}

static __attribute__((noinline)) Vector *compute(const Expr *expr, Worker *worker, const Rows *rows, Error *err) {
    switch (expr->kind) {
    case EXPR_CONSTANT: return scratch_vector(worker, vector_constant(expr->type, &expr->constant), err);
    case EXPR_OUTER:
        return scratch_vector(worker, vector_constant(expr->type, outer_value(worker->query, expr->column)), err);
    case EXPR_CALL: return evaluate_call(expr, worker, rows, err);
    case EXPR_CASE:
    case EXPR_COALESCE: return evaluate_choice(expr, worker, rows, err);
    case EXPR_SUBQUERY: return evaluate_subquery(expr, worker, rows, err);
    default: return evaluate_boolean(expr, worker, rows, err);
    }
}

/* Most expressions are columns, which should not pay for the others' stack frame. */
Vector *evaluate(const Expr *expr, Worker *worker, const Rows *rows, Error *err) {
    return expr->kind == EXPR_COLUMN ? rows->columns[expr->column] : compute(expr, worker, rows, err);
}

Vector *evaluate_flat(const Expr *expr, Worker *worker, const Rows *rows, Error *err) {
    Vector *vector = evaluate(expr, worker, rows, err), flat;
    if (vector == NULL || vector_load(vector)->shape == SHAPE_FLAT)
        return vector;
    return vector_flatten(vector, rows->count, &worker->scratch, &flat, err) ? scratch_vector(worker, flat, err) : NULL;
}

bool evaluate_value(const Expr *expr, Worker *worker, Value *out, Error *err) {
    if (expr->kind == EXPR_CONSTANT) {
        *out = expr->constant;
        return true;
    }
    Rows one;
    Vector *vector = rows_create(worker, 1, &one, err) ? evaluate(expr, worker, &one, err) : NULL;
    if (vector != NULL)
        *out = vector_row(vector, 0);
    return vector != NULL;
}

bool evaluate_constant(const Expr *expr, const Session *session, Arena *arena, Value *out, Error *err) {
    Query query = {.plan = &(QueryPlan){0}, .session = session, .cancel = session != NULL ? session->cancel : NULL};
    Worker worker = {.query = &query, .scratch = *arena, .lasting.budget = arena->budget};
    bool done = evaluate_value(expr, &worker, out, err);
    /* The caller's arena served as scratch space, which saves making one. */
    *arena = worker.scratch;
    worker.scratch = (Arena){0};
    done = done && value_keep(expr->type, out, arena, err);
    worker_reset(&worker);
    return done;
}

static bool is_cheap_step(const Expr *expr, void *context) {
    return expr->kind == EXPR_CALL
               ? expr->function->vector != NULL && expr->arg_count > 0 && !type_is_varlen(expr->args[0]->type)
               : expr->kind != EXPR_SUBQUERY || expr->arg_count == 0;
}

/* Any work is cheap on columns that have far fewer values than rows. */
static bool has_few_values(const Expr *expr, void *context) {
    const Rows *rows = context;
    if (expr->kind == EXPR_COLUMN)
        return vector_load(rows->columns[expr->column])->size <= rows->count / 16;
    return expr->kind != EXPR_SUBQUERY && (expr->kind != EXPR_CALL || !expr->function->per_row);
}

/* Evaluates on a batch of only the active rows, and maps the other rows to any of its values. */
static Vector *evaluate_compacted(const Expr *expr, Worker *worker, const Rows *rows, const uint64_t *active,
                                  uint32_t count, Error *err) {
    ColumnList used = {0};
    Rows few;
    if (!expr_collect_columns(&worker->scratch, expr, &used, err) || !rows_create(worker, count, &few, err) ||
        !rows_filter(worker, rows, used, active, &few, err))
        return NULL;
    Vector *result = evaluate(expr, worker, &few, err), spread;
    if (result == NULL || vector_load(result)->shape == SHAPE_CONSTANT)
        return result;
    uint16_t *picks = ARENA_ARRAY(&worker->scratch, uint16_t, rows->count, err), next = 0;
    if (picks == NULL)
        return NULL;
    FOR_MASK (row, active, rows->count)
        picks[row] = next++;
    return vector_gather(result, count, picks, rows->count, &worker->scratch, &spread, err)
               ? scratch_vector(worker, spread, err)
               : NULL;
}

/* Cheap work is done on every row, which beats picking some out. Only if that fails does it matter which row did. */
Vector *evaluate_some(const Expr *expr, Worker *worker, const Rows *rows, const uint64_t *active, Error *err) {
    uint32_t count = expr->arg_count > 0 ? mask_count(active, rows->count) : rows->count;
    if (count == rows->count)
        return evaluate(expr, worker, rows, err);
    if (worker->retrying || !(expr_walk(expr, is_cheap_step, NULL) || expr_walk(expr, has_few_values, (void *)rows)))
        return evaluate_compacted(expr, worker, rows, active, count, err);
    Vector *result = evaluate(expr, worker, rows, err);
    if (result != NULL || !error_is_about_data(err))
        return result;
    error_clear(err);
    worker->retrying = true;
    result = evaluate_compacted(expr, worker, rows, active, count, err);
    worker->retrying = false;
    return result;
}
