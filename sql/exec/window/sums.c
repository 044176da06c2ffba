/* Integers add exactly, so a frame's sum is the difference of two running sums. Those may wrap, as long as no frame's
 * own sum could; where one could, the values' halves are summed apart. */
#include "sql/exec/window/call.h"

typedef struct {
    const uint64_t *values;
    size_t count;
    unsigned shift;
    uint64_t mask;
    uint64_t *totals; /* For each stripe: the sum of those before it. */
    uint64_t *sums;   /* Before each row, and after the last. */
} Running;

typedef struct {
    const uint64_t *low, *high; /* `high` is NULL if `low` sums whole values. */
} Sums;

static bool total_stripe(void *context, Worker *worker, size_t stripe, Error *err) {
    const Running *running = context;
    running->totals[stripe + 1] = window_kernels()->running_sums(running->values + stripe * STRIPE_ROWS, STRIPE_ROWS,
                                                                 running->shift, running->mask, 0, NULL);
    return true;
}

static bool sum_stripe(void *context, Worker *worker, size_t stripe, Error *err) {
    const Running *running = context;
    size_t begin = stripe * STRIPE_ROWS;
    window_kernels()->running_sums(running->values + begin, stripe_end(stripe, running->count) - begin, running->shift,
                                   running->mask, running->totals[stripe], running->sums + begin + 1);
    return true;
}

static const uint64_t *running_sums(const Span *span, Running running, Error *err) {
    size_t stripes = MAX(divide_up(running.count, STRIPE_ROWS), 1);
    if ((running.totals = ARENA_ARRAY(span->arena, uint64_t, stripes, err)) == NULL ||
        (running.sums = arena_alloc(span->arena, (running.count + 1) * sizeof(uint64_t), err)) == NULL ||
        !run_tasks(span->runner, stripes - 1, total_stripe, &running, err))
        return NULL;
    running.sums[0] = 0;
    for (size_t i = 1; i < stripes; i++)
        running.totals[i] += running.totals[i - 1];
    return run_tasks(span->runner, stripes, sum_stripe, &running, err) ? running.sums : NULL;
}

static bool prepare_sums(SpanCall *call, Error *err) {
    const Vector *arg = &call->args[0];
    Sums *sums = call->prepared = ARENA_NEW(call->span->arena, Sums, err);
    if (sums == NULL)
        return false;
    bool fits =
        arg->bounded && (Int128)arg->max * call->rows <= INT64_MAX && (Int128)arg->min * call->rows >= INT64_MIN;
    fits |= call->plan->result_type == TYPE_BIGINT; /* Its values have 32 bits at most. */
    Running low = {arg->values, call->rows, 0, fits ? UINT64_MAX : UINT32_MAX};
    Running high = {arg->values, call->rows, 32, arg->type == TYPE_UBIGINT ? UINT32_MAX : UINT64_MAX};
    return (sums->low = running_sums(call->span, low, err)) != NULL &&
           (fits || (sums->high = running_sums(call->span, high, err)) != NULL);
}

static void exact_sums(const SpanCall *call, const Frames *frames, Int128 *out) {
    const Sums *sums = call->prepared;
    int64_t low[BATCH_ROWS], high[BATCH_ROWS];
    window_kernels()->differences(sums->low, frames, low);
    if (sums->high == NULL) {
        for (size_t i = 0; i < frames->count; i++)
            out[i] = low[i];
        return;
    }
    window_kernels()->differences(sums->high, frames, high);
    bool is_unsigned = call->args[0].type == TYPE_UBIGINT;
    for (size_t i = 0; i < frames->count; i++)
        out[i] = (is_unsigned ? (Int128)(uint64_t)high[i] : high[i]) * ((Int128)1 << 32) + (uint64_t)low[i];
}

static bool compute_sums(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                         Error *err) {
    if (!result_for_frames(call->plan->result_type, frames, arena, out, err))
        return false;
    if (out->type == TYPE_NUMERIC)
        exact_sums(call, frames, (Int128 *)out->values);
    else
        window_kernels()->differences(((const Sums *)call->prepared)->low, frames, (int64_t *)out->values);
    return true;
}

static bool compute_means(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                          Error *err) {
    const Sums *sums = call->prepared;
    if (!result_for_frames(TYPE_DOUBLE, frames, arena, out, err))
        return false;
    if (sums->high == NULL) {
        window_kernels()->differences(sums->low, frames, (int64_t *)out->values);
    } else {
        Int128 exact[BATCH_ROWS];
        exact_sums(call, frames, exact);
        for (size_t i = 0; i < frames->count; i++)
            ((double *)out->values)[i] = exact[i] == (int64_t)exact[i] ? (double)(int64_t)exact[i] : (double)exact[i];
    }
    window_kernels()->means((void *)out->values, sums->high == NULL, frames);
    return true;
}

static bool compute_counts(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                           Error *err) {
    if (!column_create(TYPE_BIGINT, frames->count, false, arena, out, err))
        return false;
    for (size_t i = 0; i < frames->count; i++)
        ((int64_t *)out->values)[i] = frames->end[i] - frames->begin[i];
    out->bounded = true;
    out->max = call->rows;
    return true;
}

const WindowClass count_window = {.uses_frames = true, .compute = compute_counts};
const WindowClass integer_sum_window = {.uses_frames = true, .prepare = prepare_sums, .compute = compute_sums};
const WindowClass integer_mean_window = {.uses_frames = true, .prepare = prepare_sums, .compute = compute_means};
