/* Repeats each row for each value of its own generate_series. */
#include "sql/exec/driver.h"
#include "sql/exec/expr/evaluate.h"
#include "sql/plan/node.h"
#include "storage/base/calendar.h"

/* The batch that is being filled: row i is input row `picks[i]` with `values[i]`. */
typedef struct {
    Operator *op;
    Worker *worker;
    Rows *input;
    uint32_t count;
    uint16_t picks[BATCH_ROWS];
    int64_t values[BATCH_ROWS];
} Expansion;

static bool emit(Expansion *e, Error *err) {
    const Plan *plan = e->op->plan;
    Arena *scratch = &e->worker->scratch;
    ArenaMark mark = arena_mark(scratch);
    Rows out;
    Vector *columns = ARENA_ARRAY(scratch, Vector, plan->outputs.count, err);
    if (columns == NULL || !rows_create(e->worker, e->count, &out, err))
        return false;
    for (uint32_t i = 0; i < plan->outputs.count; i++) {
        ColumnId id = plan->outputs.ids[i];
        out.columns[id] = &columns[i];
        if (id == plan->series.id)
            columns[i] = vector_flat(plan->series.start->type, e->values, NULL, e->count);
        else if (!vector_gather(e->input->columns[id], e->input->count, e->picks, e->count, scratch, &columns[i], err))
            return false;
    }
    bool emitted = operator_emit(e->op, e->worker, &out, err);
    arena_rewind(scratch, mark);
    e->count = 0;
    return emitted;
}

static bool expand_row(Expansion *e, uint32_t row, int64_t start, int64_t stop, Datum step, Error *err) {
    bool by_time = e->op->plan->series.step->type == TYPE_INTERVAL;
    Int128 stride = by_time ? interval_span(step.interval) : step.i;
    for (Int128 value = start, next = 0; stride > 0 ? value <= stop : value >= stop || stride == 0; value = next) {
        int64_t later = 0;
        if (by_time && !timestamp_add((int64_t)value, step.interval, &later, err))
            return false;
        next = by_time ? later : value + stride;
        if (stride == 0 || (stride > 0 ? next <= value : next >= value))
            return error_set(err, SQLSTATE_INVALID_PARAMETER, "step size cannot equal zero");
        e->picks[e->count] = (uint16_t)row;
        e->values[e->count++] = (int64_t)value;
        if (e->count == BATCH_ROWS && !emit(e, err))
            return false;
        if (e->count == 0 && !operator_is_wanted(e->op))
            break;
    }
    return true;
}

static bool series_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    const GenerateSeriesPlan *plan = &self->plan->series;
    const Expr *exprs[] = {plan->start, plan->stop, plan->step};
    const Vector *args[COUNT_OF(exprs)];
    for (size_t i = 0; i < COUNT_OF(exprs); i++)
        if ((args[i] = evaluate_flat(exprs[i], worker, rows, err)) == NULL)
            return false;
    Expansion *e = arena_alloc(&worker->scratch, sizeof *e, err);
    if (e == NULL)
        return false;
    e->op = self;
    e->worker = worker;
    e->input = rows;
    e->count = 0;
    for (uint32_t row = 0; row < rows->count && operator_is_wanted(self); row++) {
        Value start = vector_value(args[0], row), stop = vector_value(args[1], row), step = vector_value(args[2], row);
        if (!start.null && !stop.null && !step.null && !expand_row(e, row, start.as.i, stop.as.i, step.as, err))
            return false;
    }
    return e->count == 0 || emit(e, err);
}

const OperatorClass generate_series_operator = {"Series", sizeof(Operator), .consume = series_consume};

static bool series_parts(Plan *node, const PartVisitor *v) {
    GenerateSeriesPlan *series = &node->series;
    return visit_made(v, &series->id, 1) && visit_exprs(v, &series->start, 1) && visit_exprs(v, &series->stop, 1) &&
           visit_exprs(v, &series->step, 1);
}

static void describe_series(PlanLine *line, const Plan *node) {
    line_list(line, (Expr *[]){node->series.start, node->series.stop, node->series.step}, 3, "");
}

const NodeClass generate_series_node =
    NODE_CLASS("Series", TAKES_ROWS_SINGLY, PASSES_COLUMNS, series_parts, describe_series, 100);
