/* Runs a query for each input row, on the thread that has the row, and passes its rows on beside that row's values. */
#include "sql/exec/driver.h"
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/expr/subquery.h"
#include "sql/exec/query.h"
#include "sql/plan/node.h"

typedef struct {
    Sink sink;
    Operator *op;
    Worker *worker;
    Rows pairs; /* The input's columns are constants. */
    bool matched;
} Pairing;

static ColumnList inner_columns(const Operator *self) { return self->plan->lateral.query->subquery.plan->outputs; }

static bool take_inner_rows(Sink *sink, Worker *inner_worker, Batch *batch, Error *err) {
    Pairing *pairing = (Pairing *)sink;
    ColumnList ids = inner_columns(pairing->op);
    for (uint32_t i = 0; i < ids.count; i++)
        pairing->pairs.columns[ids.ids[i]] = &batch->columns[i];
    pairing->pairs.count = batch->rows;
    uint64_t mask[MASK_WORDS];
    mask_fill(mask, batch->rows);
    ArenaMark mark = arena_mark(&pairing->worker->scratch);
    if (!evaluate_condition(pairing->op->plan->lateral.condition, pairing->worker, &pairing->pairs, mask, err))
        return false;
    pairing->matched |= mask_any(mask, batch->rows);
    bool emitted = operator_emit_masked(pairing->op, pairing->worker, &pairing->pairs, mask, err);
    arena_rewind(&pairing->worker->scratch, mark);
    return emitted;
}

/* Sets the columns `ids` of the pairs to one row of `from`, or to NULLs if that is NULL. */
static bool set_constants(Pairing *pairing, ColumnList ids, const Rows *from, uint32_t row, Error *err) {
    Value *values = ARENA_ARRAY(&pairing->worker->scratch, Value, ids.count, err);
    Vector *vectors = ARENA_ARRAY(&pairing->worker->scratch, Vector, ids.count, err);
    for (uint32_t i = 0; i < ids.count && values != NULL && vectors != NULL; i++) {
        ColumnId id = ids.ids[i];
        values[i] = from != NULL ? vector_row(from->columns[id], row) : (Value){.null = true};
        vectors[i] = vector_constant(query_column_type(pairing->op->query, id), &values[i]);
        pairing->pairs.columns[id] = &vectors[i];
    }
    return values != NULL && vectors != NULL;
}

static bool pair_row(Operator *self, Worker *worker, const Rows *rows, Vector *const *args, uint32_t row, Error *err) {
    const LateralPlan *lateral = &self->plan->lateral;
    Pairing pairing = {{"Lateral", .ordered = true, .take = take_inner_rows}, self, worker};
    Value *values = ARENA_ARRAY(&worker->scratch, Value, lateral->query->arg_count, err);
    if (values == NULL || !rows_create(worker, 1, &pairing.pairs, err) ||
        !set_constants(&pairing, self->plan->children[0]->outputs, rows, row, err))
        return false;
    for (uint32_t i = 0; i < lateral->query->arg_count; i++)
        values[i] = vector_row(args[i], row);
    if (!subquery_run(lateral->query, worker, values, &pairing.sink, err))
        return false;
    if (pairing.matched || !lateral->keeps_unmatched)
        return true;
    pairing.pairs.count = 1;
    return set_constants(&pairing, inner_columns(self), NULL, 0, err) &&
           operator_emit(self, worker, &pairing.pairs, err);
}

static bool lateral_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    const Expr *query = self->plan->lateral.query;
    Vector **args = ARENA_ARRAY(&worker->scratch, Vector *, query->arg_count, err);
    for (uint32_t i = 0; i < query->arg_count; i++)
        if (args == NULL || (args[i] = evaluate(query->args[i], worker, rows, err)) == NULL)
            return false;
    ArenaMark mark = arena_mark(&worker->scratch);
    for (uint32_t row = 0; row < rows->count && operator_is_wanted(self); row++) {
        if (!pair_row(self, worker, rows, args, row, err))
            return false;
        arena_rewind(&worker->scratch, mark);
    }
    return true;
}

const OperatorClass lateral_operator = {"Lateral", sizeof(Operator), .consume = lateral_consume};

static bool lateral_parts(Plan *node, const PartVisitor *v) {
    ColumnList inner = node->lateral.query->subquery.plan->outputs;
    return visit_made(v, inner.ids, inner.count) && visit_exprs(v, &node->lateral.query, 1) &&
           visit_exprs(v, &node->lateral.condition, 1);
}

static void describe_lateral(PlanLine *line, const Plan *node) {
    line_text(line, node->lateral.keeps_unmatched ? "left " : "inner ");
    line_expr(line, node->lateral.query);
    line_condition(line, node->lateral.condition, "where ");
}

const NodeClass lateral_node =
    NODE_CLASS("Lateral", TAKES_ROWS_SINGLY, PASSES_COLUMNS, lateral_parts, describe_lateral, 1);
