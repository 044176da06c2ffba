/* Moving percentiles and moving counts of distinct values, in logarithmic time for each row. Both sort the span's
 * values once, and put a number for each row in a wavelet matrix. */
#include "sql/exec/window/call.h"
#include "sql/exec/window/wavelet.h"
#include "sql/functions/holistic/holistic.h"

typedef struct {
    uint32_t count;
    Sorted sorted;
    uint32_t *numbers;
    Wavelet wavelet;
} Statistics;

static bool prepare(SpanCall *call, Task *number_rows, Error *err) {
    const Span *span = call->span;
    Statistics *statistics = call->prepared = ARENA_NEW(span->arena, Statistics, err);
    if (statistics == NULL ||
        (statistics->numbers = arena_alloc(span->arena, call->rows * sizeof(uint32_t), err)) == NULL)
        return false;
    statistics->count = call->rows;
    return column_sort(span, &call->args[0], &statistics->sorted, err) &&
           run_tasks(span->runner, divide_up(call->rows, STRIPE_ROWS), number_rows, statistics, err) &&
           wavelet_build(span, statistics->numbers, call->rows, &statistics->wavelet, err);
}

/* Percentiles: a row's number is its rank. */

static bool number_by_rank(void *context, Worker *worker, size_t stripe, Error *err) {
    const Statistics *statistics = context;
    for (size_t i = stripe * STRIPE_ROWS, end = stripe_end(stripe, statistics->count); i < end; i++)
        statistics->numbers[statistics->sorted.rows[i]] = (uint32_t)i;
    return true;
}

static bool prepare_percentiles(SpanCall *call, Error *err) { return prepare(call, number_by_rank, err); }

static Datum value_at_rank(const SpanCall *call, uint32_t rank) {
    return vector_value(&call->args[0], ((const Statistics *)call->prepared)->sorted.rows[rank]).as;
}

static void find_ranks(const SpanCall *call, Frames frames, const PercentilePlace *wanted, bool next, uint32_t *out) {
    uint32_t nths[BATCH_ROWS];
    for (size_t i = 0; i < frames.count; i++)
        nths[i] = (uint32_t)wanted[i].rank + (next && wanted[i].fraction > 0);
    wavelet_nth(&((const Statistics *)call->prepared)->wavelet, &frames, nths, out);
}

static bool compute_percentiles(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                                Error *err) {
    const AggregateCall *aggregate_call = &call->plan->aggregate_call;
    PercentilePlace *wanted = arena_alloc(arena, frames->count * sizeof *wanted, err);
    if (wanted == NULL)
        return false;
    bool between = false;
    for (size_t i = 0, previous = SIZE_MAX; i < frames->count; i++) {
        size_t size = frames->end[i] - frames->begin[i];
        if (size == previous)
            wanted[i] = wanted[i - 1];
        else if (!percentile_locate(aggregate_call, size, &wanted[i], err))
            return false;
        previous = size;
        between |= wanted[i].fraction > 0;
    }
    uint32_t at[BATCH_ROWS], next[BATCH_ROWS];
    find_ranks(call, *frames, wanted, false, at);
    if (between)
        find_ranks(call, *frames, wanted, true, next);
    if (!column_create(call->plan->result_type, frames->count, true, arena, out, err))
        return false;
    for (size_t i = 0; i < frames->count; i++) {
        Value value = {.null = wanted[i].null};
        if (!value.null &&
            !percentile_between(aggregate_call, value_at_rank(call, at[i]),
                                value_at_rank(call, between ? next[i] : at[i]), wanted[i].fraction, &value, err))
            return false;
        column_store(out, i, value);
    }
    return column_finish(out);
}

/* Distinct values: a row's number is one past the last row before it with its value. So a frame has as many distinct
 * values as it has numbers that are not above its beginning. */

static bool number_by_repeat(void *context, Worker *worker, size_t stripe, Error *err) {
    const Statistics *statistics = context;
    Sorted sorted = statistics->sorted;
    for (size_t i = stripe * STRIPE_ROWS, end = stripe_end(stripe, statistics->count); i < end; i++)
        statistics->numbers[sorted.rows[i]] = sorted.changes[i] == CHANGE_NONE ? sorted.rows[i - 1] + 1 : 0;
    return true;
}

static bool prepare_distinct_counts(SpanCall *call, Error *err) { return prepare(call, number_by_repeat, err); }

static bool compute_distinct_counts(const SpanCall *call, const Places *places, Frames *frames, Arena *arena,
                                    Vector *out, Error *err) {
    uint32_t limits[BATCH_ROWS], counts[BATCH_ROWS];
    for (size_t i = 0; i < frames->count; i++)
        limits[i] = MIN(frames->begin[i] + 1, call->rows);
    wavelet_count_below(&((const Statistics *)call->prepared)->wavelet, frames, limits, counts);
    if (!column_create(TYPE_BIGINT, frames->count, false, arena, out, err))
        return false;
    for (size_t i = 0; i < frames->count; i++)
        ((int64_t *)out->values)[i] = counts[i];
    return true;
}

const WindowClass percentile_window = {
    .uses_frames = true, .prepare = prepare_percentiles, .compute = compute_percentiles};
const WindowClass distinct_count_window = {
    .uses_frames = true, .prepare = prepare_distinct_counts, .compute = compute_distinct_counts};
