/* A table knows how many rows it has, and its first and last time. Asking for only those reads no block. */
#include "sql/exec/aggregate/aggregation.h"
#include "sql/exec/scan/target.h"

static bool is_known(const Accumulator *accumulator, const ScanPlan *scan) {
    const Aggregate *plan = accumulator->plan;
    Fold fold = accumulator->class->fold;
    if (plan->filter != NULL || plan->distinct || (fold != FOLD_COUNT && fold != FOLD_MIN && fold != FOLD_MAX))
        return false;
    return plan->arg_count == 0 || (plan->args[0]->kind == EXPR_COLUMN && scan_gives_time(scan, plan->args[0]->column));
}

bool totals_suffice(const Aggregation *aggregation) {
    const Plan *plan = aggregation->base.plan, *input = plan->children[0];
    if (plan->aggregate.key_ids.count > 0 || input->kind != PLAN_SCAN || input->scan.filter != NULL ||
        table_schema(input->scan.table)->retention != 0 || table_rows(input->scan.table) == 0)
        return false;
    for (uint32_t i = 0; i < aggregation->accumulator_count; i++)
        if (!is_known(&aggregation->accumulators[i], &input->scan))
            return false;
    return true;
}

bool totals_emit(Operator *self, Worker *worker, size_t index, Error *err) {
    const Aggregation *aggregation = (Aggregation *)self;
    Operator *scan = self->children[0];
    const Table *table = scan->plan->scan.table;
    int32_t time = table_schema(table)->time;
    ColumnStats times = time != NO_COLUMN ? table_column_stats(table, (uint32_t)time) : (ColumnStats){0};
    const Value answers[] = {
        [FOLD_COUNT] = {.as.u = table_rows(table)}, [FOLD_MIN] = {.as.i = times.min}, [FOLD_MAX] = {.as.i = times.max}};
    scan->method = "from the table's totals";
    self->counts->rows_in += table_rows(table);
    scan->counts->rows_in += table_rows(table);
    scan->counts->rows_out += table_rows(table);

    Vector *vectors = ARENA_ARRAY(&worker->scratch, Vector, aggregation->accumulator_count, err);
    Rows row;
    if (vectors == NULL || !rows_create(worker, 1, &row, err))
        return false;
    for (uint32_t i = 0; i < aggregation->accumulator_count; i++) {
        const Accumulator *accumulator = &aggregation->accumulators[i];
        vectors[i] = vector_constant(accumulator->call.result_type, &answers[accumulator->class->fold]);
        row.columns[accumulator->plan->id] = &vectors[i];
    }
    return operator_emit(self, worker, &row, err);
}
