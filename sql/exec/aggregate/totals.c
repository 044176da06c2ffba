/* A table knows how many rows it has, and its first and last time. Asking for only those reads no block. */
#include "sql/exec/aggregate/aggregation.h"
#include "sql/exec/scan/scan.h"

bool totals_emit(Operator *self, Worker *worker, size_t index, Error *err) {
    const Aggregation *aggregation = (Aggregation *)self;
    Operator *scan = self->children[0];
    const Table *table = scan->plan->scan.table;
    int32_t time = table_schema(table)->time;
    ColumnStats times = time != NO_COLUMN ? table_column_stats(table, (uint32_t)time) : (ColumnStats){0};
    const Value answers[] = {
        [FOLD_COUNT] = {.as.u = table_rows(table)}, [FOLD_MIN] = {.as.i = times.min}, [FOLD_MAX] = {.as.i = times.max}};
    scan_count_lent(scan, worker, table_rows(table), table_rows(table));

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
