/* corr, covar_* and regr_*. Each slice's sums are taken around its first pair, and then merged as centred moments
 * (Chan, Golub and LeVeque). Integers too large for a double have the pivot taken off while they are still exact. */
#include "sql/functions/aggregate.h"
#include "sql/functions/aggregates/statistics_kernels.h"
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/registry.h"
#include "sql/functions/tables.h"
#include <math.h>

typedef struct {
    double pivot, mean; /* The mean counts from the pivot, so it keeps digits that their sum would lose. */
    double squares;     /* Of the distances from the mean. */
} Axis;

typedef struct {
    double count;
    Axis x, y;
    double products;
} Moments;

/* Gives how far apart the means were. */
static ALWAYS_INLINE double merge_axis(Axis *into, const Axis *from, double share, double weight) {
    double gap = (from->pivot - into->pivot) + (from->mean - into->mean);
    into->mean += gap * share;
    into->squares += from->squares + gap * gap * weight;
    return gap;
}

static ALWAYS_INLINE void merge_moments(Moments *into, const Moments *from) {
    if (into->count == 0) {
        *into = *from;
    } else if (from->count > 0) {
        double share = from->count / (into->count + from->count), weight = into->count * share;
        double gap_x = merge_axis(&into->x, &from->x, share, weight),
               gap_y = merge_axis(&into->y, &from->y, share, weight);
        into->products += from->products + gap_x * gap_y * weight;
        into->count += from->count;
    }
}

/* An argument as doubles. */
typedef struct {
    const double *values;
    const Vector *large; /* If not NULL, each slice's values count from its first integer here, rounded. */
    double scratch[BATCH_ROWS];
} Column;

static double rounded_pivot(Int128 value) { return MIN(integer_to_float(value), 0x1p126); }

static void load_column(const Slices *in, const Vector *arg, Column *column) {
    IntegerRange range;
    column->large = NULL;
    column->values = type_is_integer(arg->type) ? column->scratch : arg->values;
    if (!type_is_integer(arg->type))
        return;
    if (argument_bounds(arg, &range) && range_is_small(range)) {
        arithmetic_kernels()->to_floats(arg->values, in->rows, true, column->scratch);
        return;
    }
    column->large = arg;
    for (uint32_t slice = 0; slice < in->slices; slice++) {
        double pivot = rounded_pivot(argument_integer(arg, slice_begin(in, slice)));
        Int128 whole_pivot = fabs(pivot) < 0x1p63 ? (int64_t)pivot : (Int128)pivot, distance;
        for (uint32_t row = slice_begin(in, slice); row < slice_end(in, slice); row++) {
            Int128 value = argument_integer(arg, row);
            column->scratch[row] = __builtin_sub_overflow(value, whole_pivot, &distance) ? (double)value - pivot
                                                                                         : integer_to_float(distance);
        }
    }
}

/* The axis of one row alone. */
static ALWAYS_INLINE Axis axis_at(const Column *column, uint32_t row) {
    double value = column->values[row];
    if (column->large != NULL)
        return (Axis){rounded_pivot(argument_integer(column->large, row)), value, 0};
    return (Axis){value, 0, isfinite(value) ? 0 : NAN};
}

static bool update(const Slices *in, Error *err) {
    Column y, x;
    load_column(in, &in->args[0], &y);
    load_column(in, &in->args[1], &x);
    for (uint32_t slice = 0; slice < in->slices; slice++) {
        uint32_t begin = slice_begin(in, slice), count = slice_end(in, slice) - begin;
        Moments moments = {count, axis_at(&x, begin), axis_at(&y, begin)};
        moments.products = moments.x.squares + moments.y.squares;
        if (count > 1) {
            PairSums sums = statistics_kernels()->sum_pairs(x.values + begin, y.values + begin, count, x.values[begin],
                                                            y.values[begin]);
            double mean_x = sums.x / count, mean_y = sums.y / count;
            moments.x = (Axis){moments.x.pivot, moments.x.mean + mean_x, sums.xx - sums.x * mean_x};
            moments.y = (Axis){moments.y.pivot, moments.y.mean + mean_y, sums.yy - sums.y * mean_y};
            moments.products = sums.xy - sums.x * mean_y;
        }
        merge_moments(slice_state(in, slice), &moments);
    }
    return true;
}

static bool merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    merge_moments(into, from);
    return true;
}

static double mean_of(Axis axis) { return axis.pivot + axis.mean; }
static double slope_of(const Moments *m) { return m->products / m->x.squares; }
static double correlation_of(const Moments *m) {
    double squares = m->x.squares * m->y.squares;
    double correlation = m->products / (isnormal(squares) ? sqrt(squares) : sqrt(m->x.squares) * sqrt(m->y.squares));
    return correlation > 1 ? 1 : correlation < -1 ? -1 : correlation;
}

static bool result_if(bool defined, double value, Value *out) {
    return defined ? result_is(out, (Datum){.f = value}) : result_null(out);
}

/* Defines the class `name`, whose result is `value` where `defined` holds. Both are in terms of the Moments `m`. */
#define STATISTIC(name, defined, value)                                                               \
    static bool finish_##name(const void *state, const AggregateCall *call, Value *out, Error *err) { \
        const Moments *m = state;                                                                     \
        return result_if(defined, value, out);                                                        \
    }                                                                                                 \
    static const AggregateClass name = {sizeof(Moments), .update = update, .merge = merge, .finish = finish_##name}

STATISTIC(corr, m->x.squares != 0 && m->y.squares != 0, correlation_of(m));
STATISTIC(covar_pop, m->count > 0, m->products / m->count);
STATISTIC(covar_samp, m->count > 1, m->products / (m->count - 1));
STATISTIC(regr_slope, m->x.squares != 0, slope_of(m));
STATISTIC(regr_intercept, m->x.squares != 0,
          (m->y.pivot - slope_of(m) * m->x.pivot) + (m->y.mean - slope_of(m) * m->x.mean));
STATISTIC(regr_r2, m->x.squares != 0, m->y.squares == 0 ? 1 : pow(correlation_of(m), 2));
STATISTIC(regr_avgx, m->count > 0, mean_of(m->x));
STATISTIC(regr_avgy, m->count > 0, mean_of(m->y));
STATISTIC(regr_sxx, m->count > 0, m->x.squares);
STATISTIC(regr_syy, m->count > 0, m->y.squares);
STATISTIC(regr_sxy, m->count > 0, m->products);

static bool finish_count(const void *state, const AggregateCall *call, Value *out, Error *err) {
    return result_is(out, (Datum){.i = (int64_t)((const Moments *)state)->count});
}
static const AggregateClass regr_count = {sizeof(Moments), .update = update, .merge = merge, .finish = finish_count};

#define OF_PAIRS(name, result, about)                                                       \
    {                                                                                       \
#name, {TYPE_ANY_NUMBER, TYPE_ANY_NUMBER }, result,                                 \
                .aggregate = &(name), .summary = (about),                                   \
                .example = "SELECT " #name "(2 * x + 1, x) FROM generate_series(1, 3) AS x" \
    }

const Function regression_functions[] = {
    OF_PAIRS(corr, TYPE_DOUBLE, "Pearson's correlation."),
    OF_PAIRS(covar_pop, TYPE_DOUBLE, "The covariance of a population."),
    OF_PAIRS(covar_samp, TYPE_DOUBLE, "The covariance of a sample."),
    OF_PAIRS(regr_slope, TYPE_DOUBLE, "The slope of the least-squares line through the pairs (y, x)."),
    OF_PAIRS(regr_intercept, TYPE_DOUBLE, "That line's y where x is 0."),
    OF_PAIRS(regr_r2, TYPE_DOUBLE, "The share of the variance of y that the line explains."),
    OF_PAIRS(regr_count, TYPE_BIGINT, "The number of pairs without a NULL."),
    OF_PAIRS(regr_avgx, TYPE_DOUBLE, "Their mean x."),
    OF_PAIRS(regr_avgy, TYPE_DOUBLE, "Their mean y."),
    OF_PAIRS(regr_sxx, TYPE_DOUBLE, "The sum of the squares of the distances of x from its mean."),
    OF_PAIRS(regr_syy, TYPE_DOUBLE, "The same for y."),
    OF_PAIRS(regr_sxy, TYPE_DOUBLE, "The sum of the products of those distances."),
    {0},
};
