/* The variance of integers, from running sums of them and their squares. Those are exact, so nothing is lost when they
 * are subtracted. Values that lie too far apart for 128 bits are merged as any other aggregate's. */
#include "sql/exec/window/call.h"
#include "sql/functions/aggregates/variance.h"

/* Of the rows before one, each measured from the least. */
typedef struct {
    UInt128 squares;
    uint64_t sum;
} Powers;

/* Then a frame's rows times its sum of squares is below 2^126. */
static bool fits(const SpanCall *call) {
    const Vector *arg = &call->args[0];
    return arg->bounded && ((Int128)arg->max - arg->min) * call->rows <= INT64_MAX;
}

static bool prepare_powers(SpanCall *call, Error *err) {
    if (!fits(call))
        return merging_window.prepare(call, err);
    Powers *powers = call->prepared = arena_alloc(call->span->arena, (call->rows + (size_t)1) * sizeof *powers, err);
    if (powers == NULL)
        return false;
    const uint64_t *values = call->args[0].values, least = (uint64_t)call->args[0].min;
    Powers total = powers[0] = (Powers){0};
    for (size_t row = 0, rows = call->rows; row < rows; row++) {
        uint64_t value = values[row] - least;
        powers[row + 1] = total = (Powers){total.squares + (UInt128)value * value, total.sum + value};
    }
    return true;
}

/* For a value below 2^126, without the library call that a cast would be. */
static double to_double(UInt128 value) {
    return (double)(int64_t)(value >> 63) * 0x1p63 + (double)((int64_t)value & INT64_MAX);
}

static bool compute_variances(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                              Error *err) {
    if (!fits(call))
        return merging_window.compute(call, places, frames, arena, out, err);
    const Powers *powers = call->prepared;
    if (!column_create(TYPE_DOUBLE, frames->count, true, arena, out, err))
        return false;
    for (size_t i = 0; i < frames->count; i++) {
        const Powers *begin = &powers[frames->begin[i]], *end = &powers[frames->end[i]];
        uint32_t rows = frames->end[i] - frames->begin[i];
        uint64_t sum = end->sum - begin->sum;
        double spread = to_double(rows * (end->squares - begin->squares) - (UInt128)sum * sum) / MAX(rows, 1);
        Value value = {0};
        if (!variance_of_spread(&call->plan->aggregate_call, rows, spread, &value, err))
            return false;
        ((double *)out->values)[i] = value.as.f;
        if (value.null)
            mask_set((uint64_t *)out->nulls, i);
    }
    return column_finish(out);
}

const WindowClass variance_window = {.uses_frames = true, .prepare = prepare_powers, .compute = compute_variances};
