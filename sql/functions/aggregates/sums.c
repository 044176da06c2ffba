/* count, sum and avg. Integers are added exactly; doubles carry their rounding error along. */
#include "sql/functions/aggregates/reduce_kernels.h"
#include "sql/functions/tables.h"
#include <math.h>

static int64_t rows_in(const Slices *in, uint32_t slice) {
    return in->counts != NULL ? in->counts[slice] : slice_end(in, slice) - slice_begin(in, slice);
}

static bool count_update(const Slices *shared, Error *err) {
    const Slices in = *shared;
    if (in.ends == NULL && in.counts == NULL) {
        for (uint32_t row = 0; row < in.rows; row++)
            ++*(int64_t *)slice_state(&in, row);
    } else {
        for (uint32_t slice = 0; slice < in.slices; slice++)
            *(int64_t *)slice_state(&in, slice) += rows_in(&in, slice);
    }
    return true;
}

static bool count_from_summary(void *state, Vector *args, uint32_t rows, Arena *arena) {
    *(int64_t *)state += rows;
    return true;
}

static bool count_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    *(int64_t *)into += *(const int64_t *)from;
    return true;
}

static bool count_finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    out->as.i = *(const int64_t *)state;
    return true;
}

static const AggregateClass count_class = {sizeof(int64_t),        .fold = FOLD_COUNT,
                                           .update = count_update, .from_summary = count_from_summary,
                                           .merge = count_merge,   .finish = count_finish};

typedef struct __attribute__((packed, aligned(8))) {
    Int128 sum;
    int64_t count;
} IntegerSum;

static bool sum_out_of_range(Type type, Error *err) {
    return error_set(err, SQLSTATE_OUT_OF_RANGE, "sum is out of range for type %s", type_name(type));
}

/* Fewer than 2^63 values of 64 bits cannot overflow 128, so only NUMERIC and merges need this. */
static bool add_checked(IntegerSum *state, Int128 sum, int64_t count, Error *err) {
    if (__builtin_add_overflow(state->sum, sum, &sum))
        return sum_out_of_range(TYPE_NUMERIC, err);
    *state = (IntegerSum){sum, state->count + count};
    return true;
}

static bool numeric_update(const Slices *in, Error *err) {
    for (uint32_t slice = 0; slice < in->slices; slice++)
        for (uint32_t row = slice_begin(in, slice); row < slice_end(in, slice); row++)
            if (!add_checked(slice_state(in, slice), vector_value(in->args, row).as.wide, 1, err))
                return false;
    return true;
}

/* For 8-byte integers, in slices that have ends. */
static void sum_slices(const Slices *in, Int128 *sums) {
    const Vector *arg = in->args;
    bool small = arg->bounded && arg->min >= -(INT64_C(1) << 52) && arg->max <= INT64_C(1) << 52;
    reduce_kernels()->sum_integers(type_layout(arg->type), small, arg->values, in->ends, in->slices, sums);
}

static bool integer_update(const Slices *shared, Error *err) {
    const Slices in = *shared;
    const int64_t *values = in.args->values;
    Layout layout = type_layout(in.args->type);
    if (layout == LAYOUT_WIDE)
        return numeric_update(shared, err);
    if (in.ends == NULL) {
        for (uint32_t row = 0; row < in.rows; row++) {
            IntegerSum *state = slice_state(&in, row);
            state->sum += layout == LAYOUT_INT ? (Int128)values[row] : (Int128)(uint64_t)values[row];
            state->count += in.counts != NULL ? in.counts[row] : 1;
        }
        return true;
    }
    Int128 sums[BATCH_ROWS];
    sum_slices(&in, sums);
    for (uint32_t slice = 0; slice < in.slices; slice++) {
        IntegerSum *state = slice_state(&in, slice);
        state->sum += sums[slice];
        state->count += rows_in(&in, slice);
    }
    return true;
}

static bool integer_from_summary(void *state, Vector *args, uint32_t rows, Arena *arena) {
    IntegerSum *sum = state;
    if (args->deferred != NULL && args->deferred->summed)
        sum->sum += args->deferred->sum.wide;
    else if (args->deferred == NULL && args->shape == SHAPE_CONSTANT && type_layout(args->type) == LAYOUT_INT)
        sum->sum += (Int128)vector_value(args, 0).as.i * rows;
    else
        return false;
    sum->count += rows;
    return true;
}

static bool integer_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    const IntegerSum *other = from;
    return add_checked(into, other->sum, other->count, err);
}

static bool integer_sum_finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    const IntegerSum *sum = state;
    out->null = sum->count == 0;
    out->as.wide = sum->sum;
    return call->result_type == TYPE_NUMERIC || sum->sum == out->as.i || sum_out_of_range(call->result_type, err);
}

static bool integer_avg_finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    const IntegerSum *sum = state;
    out->null = sum->count == 0;
    if (out->null)
        return true;
    if (sum->sum > -(INT64_C(1) << 53) && sum->sum < INT64_C(1) << 53) {
        out->as.f = (double)(int64_t)sum->sum / (double)sum->count;
    } else {
        Int128 whole = sum->sum / sum->count;
        out->as.f = (double)whole + (double)(sum->sum % sum->count) / (double)sum->count;
    }
    return true;
}

#define INTEGER_STATE                                                                                     \
    sizeof(IntegerSum), .fold = FOLD_SUM, .update = integer_update, .from_summary = integer_from_summary, \
                        .merge = integer_merge
static const AggregateClass integer_sum = {INTEGER_STATE, .finish = integer_sum_finish};
static const AggregateClass integer_avg = {INTEGER_STATE, .finish = integer_avg_finish};

typedef struct {
    double sum, lost;
    int64_t count;
} DoubleSum;

/* Knuth's two-sum finds exactly what the addition rounded away. */
static void add_double(DoubleSum *state, double value, int64_t count) {
    double sum = state->sum + value, taken = sum - state->sum;
    state->lost += (state->sum - (sum - taken)) + (value - taken);
    state->sum = sum;
    state->count += count;
}

/* It keeps what converting and dividing round away, so the total does not depend on how threads shared the digits. */
static ALWAYS_INLINE void add_digits(DoubleSum *state, Int128 digits, double power, int64_t count) {
    bool exact = digits > -(INT64_C(1) << 53) && digits < INT64_C(1) << 53;
    double sum = LIKELY(exact) ? (double)(int64_t)digits : (double)digits, quotient = sum;
    if (UNLIKELY(!exact))
        state->lost += (double)(digits - (Int128)sum) / power;
    if (power != 1) {
        quotient /= power;
        state->lost += fma(-quotient, power, sum) / power;
    }
    add_double(state, quotient, count);
}

static bool digits_update(const Slices *shared) {
    const Slices in = *shared;
    const int64_t *digits = in.args->values;
    Int128 sums[BATCH_ROWS];
    if (in.ends != NULL)
        sum_slices(&in, sums);
    for (uint32_t slice = 0; slice < in.slices; slice++)
        add_digits(slice_state(&in, slice), in.ends != NULL ? sums[slice] : digits[slice], in.power,
                   rows_in(&in, slice));
    return true;
}

static bool double_update(const Slices *shared, Error *err) {
    if (shared->power != 0)
        return digits_update(shared);
    const Slices in = *shared;
    double slice_sums[BATCH_ROWS];
    const double *sums = in.ends != NULL ? slice_sums : in.args->values;
    if (in.ends != NULL)
        reduce_kernels()->sum_doubles(in.args->values, in.ends, in.slices, slice_sums);
    for (uint32_t slice = 0; slice < in.slices; slice++)
        add_double(slice_state(&in, slice), sums[slice], rows_in(&in, slice));
    return true;
}

static bool double_from_summary(void *state, Vector *args, uint32_t rows, Arena *arena) {
    if (args->deferred != NULL && args->deferred->summed)
        add_double(state, args->deferred->sum.f, rows);
    else if (vector_is_constant(args))
        add_double(state, vector_value(args, 0).as.f * rows, rows);
    else
        return false;
    return true;
}

static bool double_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    const DoubleSum *other = from;
    add_double(into, other->sum, other->count);
    ((DoubleSum *)into)->lost += other->lost;
    return true;
}

static bool double_sum_finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    const DoubleSum *sum = state;
    out->null = sum->count == 0;
    out->as.f = isfinite(sum->sum) ? sum->sum + sum->lost : sum->sum;
    return true;
}

static bool double_avg_finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    double_sum_finish(state, call, out, err);
    out->as.f /= (double)MAX(((const DoubleSum *)state)->count, 1);
    return true;
}

#define DOUBLE_STATE                                                                                   \
    sizeof(DoubleSum), .fold = FOLD_SUM, .update = double_update, .from_summary = double_from_summary, \
                       .merge = double_merge
static const AggregateClass double_sum = {DOUBLE_STATE, .finish = double_sum_finish};
static const AggregateClass double_avg = {DOUBLE_STATE, .finish = double_avg_finish};

typedef struct {
    IntegerSum micros;
    int64_t days, months;
} IntervalSum;

static bool interval_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    IntervalSum *sum = into;
    const IntervalSum *other = from;
    sum->days += other->days;
    sum->months += other->months;
    return integer_merge(&sum->micros, &other->micros, call, err);
}

static bool interval_update(const Slices *in, Error *err) {
    const Interval *values = in->args->values;
    for (uint32_t slice = 0; slice < in->slices; slice++)
        for (uint32_t row = slice_begin(in, slice); row < slice_end(in, slice); row++)
            if (!interval_merge(slice_state(in, slice),
                                &(IntervalSum){{values[row].micros, 1}, values[row].days, values[row].months}, NULL,
                                err))
                return false;
    return true;
}

/* What is left over of months becomes days, and of days, time. */
static bool divide_interval(const IntervalSum *sum, int64_t divisor, Value *out, Error *err) {
    int64_t months = sum->months / divisor, days = sum->days + sum->months % divisor * 30;
    Int128 micros = (sum->micros.sum + (Int128)(days % divisor) * MICROS_PER_DAY) / divisor;
    days /= divisor;
    out->null = sum->micros.count == 0;
    out->as.interval = (Interval){(int64_t)micros, (int32_t)days, (int32_t)months};
    return (micros == (int64_t)micros && days == (int32_t)days && months == (int32_t)months) ||
           sum_out_of_range(TYPE_INTERVAL, err);
}

static bool interval_sum_finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    return divide_interval(state, 1, out, err);
}

static bool interval_avg_finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    const IntervalSum *sum = state;
    return divide_interval(sum, MAX(sum->micros.count, 1), out, err);
}

#define INTERVAL_STATE sizeof(IntervalSum), .update = interval_update, .merge = interval_merge
static const AggregateClass interval_sum = {INTERVAL_STATE, .finish = interval_sum_finish};
static const AggregateClass interval_avg = {INTERVAL_STATE, .finish = interval_avg_finish};

const Function sum_functions[] = {
    {"count",
     {0},
     TYPE_BIGINT,
     .computes = COMPUTES_COUNT,
     .aggregate = &count_class,
     .summary = "The number of rows or, with an argument, of values that are not NULL.",
     .example = "SELECT count(*) FROM generate_series(1, 5)"},
    {"count", {TYPE_ANY}, TYPE_BIGINT, .computes = COMPUTES_COUNT, .aggregate = &count_class},
    {"sum",
     {TYPE_INTEGER},
     TYPE_BIGINT,
     .computes = COMPUTES_SUM,
     .aggregate = &integer_sum,
     .summary = "The total; exact for integers.",
     .example = "SELECT sum(n) FROM generate_series(1, 5) AS t(n)"},
    {"sum", {TYPE_BIGINT}, TYPE_NUMERIC, .computes = COMPUTES_SUM, .aggregate = &integer_sum},
    {"sum", {TYPE_UBIGINT}, TYPE_NUMERIC, .computes = COMPUTES_SUM, .aggregate = &integer_sum},
    {"sum", {TYPE_NUMERIC}, TYPE_NUMERIC, .computes = COMPUTES_SUM, .aggregate = &integer_sum},
    {"sum", {TYPE_DOUBLE}, TYPE_DOUBLE, .computes = COMPUTES_SUM, .aggregate = &double_sum},
    {"sum", {TYPE_INTERVAL}, TYPE_INTERVAL, .computes = COMPUTES_SUM, .aggregate = &interval_sum},
    {"avg",
     {TYPE_INTEGER},
     TYPE_DOUBLE,
     .computes = COMPUTES_MEAN,
     .aggregate = &integer_avg,
     .summary = "The mean.",
     .example = "SELECT avg(n) FROM generate_series(1, 4) AS t(n)"},
    {"avg", {TYPE_BIGINT}, TYPE_DOUBLE, .computes = COMPUTES_MEAN, .aggregate = &integer_avg},
    {"avg", {TYPE_UBIGINT}, TYPE_DOUBLE, .computes = COMPUTES_MEAN, .aggregate = &integer_avg},
    {"avg", {TYPE_NUMERIC}, TYPE_DOUBLE, .computes = COMPUTES_MEAN, .aggregate = &integer_avg},
    {"avg", {TYPE_DOUBLE}, TYPE_DOUBLE, .computes = COMPUTES_MEAN, .aggregate = &double_avg},
    {"avg", {TYPE_INTERVAL}, TYPE_INTERVAL, .computes = COMPUTES_MEAN, .aggregate = &interval_avg},
    {0},
};
