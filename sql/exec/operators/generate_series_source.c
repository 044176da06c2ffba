/* generate_series. Each value follows from its position, so any thread can make any part of the series. */
#include "sql/exec/operators/source.h"
#include "sql/functions/call.h"
#include "sql/functions/tables.h"

enum { MORSEL_ROWS = 32 * BATCH_ROWS };

typedef struct {
    Source source;
    Field field;
    uint64_t rows;
    int64_t start, step;
    /* Series whose values do not follow from their positions alone, or are not integers. */
    const int64_t *listed;
    double float_start, float_step;
} Series;

static bool emit_values(Operator *op, Worker *worker, const Series *series, uint64_t first, uint32_t count,
                        Error *err) {
    union {
        _Alignas(CACHE_LINE) int64_t integers[BATCH_ROWS + KERNEL_SLACK];
        double floats[BATCH_ROWS + KERNEL_SLACK];
    } values;
    Vector column = vector_flat(series->field.type, &values, NULL, count);
    if (series->listed != NULL) {
        column.values = series->listed + first;
    } else if (column.type == TYPE_DOUBLE) {
        for (uint32_t i = 0; i < count; i++)
            values.floats[i] = series->float_start + (double)(first + i) * series->float_step;
    } else {
        arithmetic_kernels()->count_up((uint64_t)series->start + first * (uint64_t)series->step, (uint64_t)series->step,
                                       count, values.integers);
        column.bounded = true;
        column.ascending = series->step > 0;
        column.min = values.integers[column.ascending ? 0 : count - 1];
        column.max = values.integers[column.ascending ? count - 1 : 0];
    }
    return source_emit(op, worker, &(Batch){count, 1, &column}, err);
}

static bool emit_morsel(Operator *op, Worker *worker, size_t index, Error *err) {
    const Series *series = source_state(op);
    uint64_t end = MIN((index + 1) * MORSEL_ROWS, series->rows);
    for (uint64_t first = index * MORSEL_ROWS; first < end && operator_is_wanted(op); first += BATCH_ROWS)
        if (!emit_values(op, worker, series, first, (uint32_t)MIN(end - first, BATCH_ROWS), err))
            return false;
    return true;
}

static bool run(const Source *self, Operator *op, Error *err) {
    source_set_state(op, (void *)self);
    return operator_produce(op, divide_up(((const Series *)self)->rows, MORSEL_ROWS), emit_morsel, err);
}

static bool zero_step(Error *err) { return error_set(err, SQLSTATE_INVALID_PARAMETER, "step size cannot equal zero"); }
static bool too_long(Error *err) {
    return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "generate_series would give more than 2^62 rows");
}

static bool plan_integers(Series *series, int64_t start, int64_t stop, Int128 step, Error *err) {
    if (step == 0)
        return zero_step(err);
    Int128 rows = (step > 0 ? stop < start : stop > start) ? 0 : ((Int128)stop - start) / step + 1;
    series->start = start;
    series->step = (int64_t)step;
    series->rows = (uint64_t)rows;
    return rows <= INT64_MAX / 2 || too_long(err);
}

static bool plan_floats(Series *series, double start, double stop, double step, Error *err) {
    if (step == 0)
        return zero_step(err);
    double steps = (stop - start) / step + 1e-9; /* 0.3 / 0.1 is a hair below 3. */
    if (!(steps < 0x1p62))
        return too_long(err);
    series->float_start = start;
    series->float_step = step;
    series->rows = steps < 0 ? 0 : (uint64_t)steps + 1;
    return true;
}

/* As in PostgreSQL, each step starts from the last: after February, the 31st stays the 28th. */
static bool plan_months(Series *series, int64_t time, int64_t stop, Interval step, Arena *arena, Error *err) {
    bool rising = interval_span(step) > 0;
    int64_t *times = NULL;
    while (rising ? time <= stop : time >= stop) {
        int64_t next;
        if (!ARENA_PUSH(arena, times, series->rows, time, err) || !timestamp_add(time, step, &next, err))
            return false;
        if (rising ? next <= time : next >= time)
            return zero_step(err);
        time = next;
    }
    series->listed = times;
    return true;
}

static bool plan_generate_series(Series *series, const SourceCall *call, Error *err) {
    for (uint32_t i = 0; i < call->arg_count; i++) {
        if (call->args[i].name != NULL)
            return error_set(err, SQLSTATE_INVALID_PARAMETER, "generate_series has no option \"%s\"",
                             call->args[i].name);
        if (call->args[i].value.null)
            return true;
    }
    Datum start = call->args[0].value.as, stop = call->args[1].value.as;
    const Datum *step = call->arg_count > 2 ? &call->args[2].value.as : NULL;
    if (series->field.type == TYPE_DOUBLE)
        return plan_floats(series, start.f, stop.f, step == NULL ? 1 : step->f, err);
    if (series->field.type != TYPE_TIMESTAMP || step == NULL)
        return plan_integers(series, start.i, stop.i, step == NULL ? 1 : step->i, err);
    if (step->interval.months != 0)
        return plan_months(series, start.i, stop.i, step->interval, call->arena, err);
    return plan_integers(series, start.i, stop.i, interval_span(step->interval), err);
}

static Source *generate_series(const SourceCall *call, Error *err) {
    Series *series = ARENA_NEW(call->arena, Series, err);
    if (series == NULL)
        return NULL;
    series->field = (Field){"generate_series", call->function->args[0]};
    if (!plan_generate_series(series, call, err))
        return NULL;
    series->source = (Source){.name = "generate_series",
                              .fields = &series->field,
                              .field_count = 1,
                              .estimated_rows = (double)series->rows,
                              .repeatable = true,
                              .run = run};
    return &series->source;
}

const Function series_functions[] = {
    {"generate_series",
     {TYPE_BIGINT, TYPE_BIGINT},
     TYPE_BIGINT,
     .open_to_all = true,
     .table = generate_series,
     .summary = "A row for each number or time from the first to the second, by an optional step.",
     .example = "SELECT sum(n) FROM generate_series(1, 10, 3) AS n"},
    {"generate_series", {TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT}, TYPE_BIGINT, .table = generate_series},
    {"generate_series", {TYPE_DOUBLE, TYPE_DOUBLE, TYPE_DOUBLE}, TYPE_DOUBLE, .table = generate_series},
    {"generate_series", {TYPE_TIMESTAMP, TYPE_TIMESTAMP, TYPE_INTERVAL}, TYPE_TIMESTAMP, .table = generate_series},
    {0},
};
