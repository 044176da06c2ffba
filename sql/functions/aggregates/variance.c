/* Variance and standard deviation.
 *
 * A running total near 1e18 has more digits than a double, so everything is measured from a pivot, the first value
 * seen, and integers are subtracted as integers. Parts are combined by the formula of Chan, Golub and LeVeque. */
#include "sql/functions/aggregates/variance.h"
#include "sql/functions/aggregates/reduce_kernels.h"
#include "sql/functions/tables.h"
#include <math.h>

typedef struct {
    int64_t count;
    uint64_t pivot;     /* The bits of a value. */
    double mean;        /* Less the pivot. */
    double spread;      /* The sum of squared deviations from the mean. */
    int64_t pivot_high; /* The rest of a NUMERIC. */
} Moments;

static ALWAYS_INLINE double difference(Layout layout, uint64_t a, uint64_t b) {
    if (layout == LAYOUT_FLOAT)
        return (Datum){.u = a}.f - (Datum){.u = b}.f;
    bool below = layout == LAYOUT_INT ? (int64_t)a < (int64_t)b : a < b;
    if (LIKELY(below == ((int64_t)(a - b) < 0)))
        return (double)(int64_t)(a - b);
    return below ? -(double)(b - a) : (double)(a - b);
}

static double wide_difference(const Moments *a, const Moments *b) {
    Int128 left = (Int128)((UInt128)a->pivot_high << 64 | a->pivot),
           right = (Int128)((UInt128)b->pivot_high << 64 | b->pivot), exact = 0;
    return __builtin_sub_overflow(left, right, &exact) ? (double)left - (double)right : (double)exact;
}

static ALWAYS_INLINE void combine(Layout layout, Moments *into, Moments part) {
    if (into->count == 0) {
        *into = part;
        return;
    }
    double pivots = layout == LAYOUT_WIDE ? wide_difference(&part, into) : difference(layout, part.pivot, into->pivot);
    double gap = pivots + part.mean - into->mean;
    double shift = gap * ((double)part.count / (double)(into->count + part.count));
    into->spread += part.spread + gap * shift * (double)into->count;
    into->mean += shift;
    into->count += part.count;
}

static ALWAYS_INLINE Moments moments_of(Layout layout, const uint64_t *values, size_t row) {
    if (layout == LAYOUT_WIDE)
        return (Moments){1, values[2 * row], .pivot_high = (int64_t)values[2 * row + 1]};
    return (Moments){1, values[row], difference(layout, values[row], values[row])}; /* NaN for an infinity. */
}

static bool suits_kernel(const Slices *in) {
    if (in->ends == NULL || type_layout(in->args->type) != LAYOUT_INT)
        return in->ends != NULL && type_layout(in->args->type) == LAYOUT_FLOAT;
    Vector arg = *in->args;
    vector_bound(&arg);
    return ((uint64_t)arg.max - (uint64_t)arg.min) >> 51 == 0;
}

static bool moments_update(const Slices *shared, Error *err) {
    const Slices in = *shared;
    const uint64_t *values = in.args->values;
    Layout layout = type_layout(in.args->type);
    if (!suits_kernel(&in)) {
        for (uint32_t slice = 0; slice < in.slices; slice++)
            for (uint32_t row = slice_begin(&in, slice); row < slice_end(&in, slice); row++)
                combine(layout, slice_state(&in, slice), moments_of(layout, values, row));
        return true;
    }
    Deviations parts[BATCH_ROWS];
    reduce_kernels()->deviations(layout, values, in.ends, in.slices, parts);
    for (uint32_t slice = 0, begin = 0; slice < in.slices; begin = in.ends[slice++]) {
        int64_t count = in.ends[slice] - begin;
        double mean = parts[slice].sum / (double)count;
        combine(layout, slice_state(&in, slice),
                (Moments){count, values[begin], mean, parts[slice].squares - parts[slice].sum * mean});
    }
    return true;
}

/* Doubles that lie close together are decoded instead: their sum may have lost the digits in which they differ. */
static bool moments_from_summary(void *state, Vector *args, uint32_t rows, Arena *arena) {
    const Deferred *block = args->deferred;
    Layout layout = type_layout(args->type);
    if (block == NULL || !block->summarised || !block->has_spread)
        return false;
    double mean = 0;
    if (layout != LAYOUT_FLOAT)
        mean = (double)(block->sum.wide - (layout == LAYOUT_INT ? (Int128)block->min.i : (Int128)block->min.u) * rows) /
               rows;
    else if (block->max.f - block->min.f > 1e-3 * fabs(block->min.f))
        mean = block->sum.f / rows - block->min.f;
    else
        return false;
    combine(layout, state, (Moments){rows, block->min.u, mean, block->spread});
    return true;
}

static bool moments_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    if (((const Moments *)from)->count > 0)
        combine(type_layout(call->arg_type), into, *(const Moments *)from);
    return true;
}

static bool finish(const Moments *moments, int64_t degrees_lost, bool root, Value *out) {
    out->null = moments->count <= degrees_lost;
    if (!out->null) {
        double spread = isfinite(moments->mean) ? moments->spread : NAN;
        double variance = (spread < 0 ? 0 : spread) / (double)(moments->count - degrees_lost);
        out->as.f = root ? sqrt(variance) : variance;
    }
    return true;
}

static bool var_samp(const void *state, const AggregateCall *call, Value *out, Error *err) {
    return finish(state, 1, false, out);
}
static bool var_pop(const void *state, const AggregateCall *call, Value *out, Error *err) {
    return finish(state, 0, false, out);
}
static bool stddev_samp(const void *state, const AggregateCall *call, Value *out, Error *err) {
    return finish(state, 1, true, out);
}
static bool stddev_pop(const void *state, const AggregateCall *call, Value *out, Error *err) {
    return finish(state, 0, true, out);
}

bool variance_of_spread(const AggregateCall *call, int64_t count, double spread, Value *out, Error *err) {
    return call->function->aggregate->finish(&(Moments){count, .spread = spread}, call, out, err);
}

#define MOMENTS sizeof(Moments), .update = moments_update, .from_summary = moments_from_summary, .merge = moments_merge
static const AggregateClass var_samp_class = {MOMENTS, .finish = var_samp},
                            var_pop_class = {MOMENTS, .finish = var_pop},
                            stddev_samp_class = {MOMENTS, .finish = stddev_samp},
                            stddev_pop_class = {MOMENTS, .finish = stddev_pop};

/* clang-format off */
#define FOR_NUMBERS(name, class, text)                                           \
    {name, {TYPE_BIGINT}, TYPE_DOUBLE, .aggregate = &(class), .summary = (text), \
     .computes = COMPUTES_VARIANCE,                                              \
     .example = "SELECT " name "(n) FROM generate_series(1, 5) AS t(n)"},        \
    {name, {TYPE_UBIGINT}, TYPE_DOUBLE, .aggregate = &(class)},                  \
    {name, {TYPE_NUMERIC}, TYPE_DOUBLE, .aggregate = &(class)},                  \
    {name, {TYPE_DOUBLE}, TYPE_DOUBLE, .aggregate = &(class)}
/* clang-format on */

const Function variance_functions[] = {
    FOR_NUMBERS("var_samp", var_samp_class, "The variance of a sample."),
    FOR_NUMBERS("variance", var_samp_class, "Another name for var_samp."),
    FOR_NUMBERS("var_pop", var_pop_class, "The variance of a whole population."),
    FOR_NUMBERS("stddev_samp", stddev_samp_class, "The standard deviation of a sample."),
    FOR_NUMBERS("stddev", stddev_samp_class, "Another name for stddev_samp."),
    FOR_NUMBERS("stddev_pop", stddev_pop_class, "The standard deviation of a whole population."),
    {0},
};
