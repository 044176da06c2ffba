/* time_bucket, date_bin and date_trunc. Time is sorted within a series, so the usual answer is a few runs, found
 * without looking at most rows; and series share time blocks, so it has usually been found before. */
#include "sql/functions/time/bucket.h"
#include "sql/functions/call.h"
#include "sql/functions/tables.h"
#include "storage/base/hash.h"
#include <math.h>

static bool width_not_positive(Error *err) {
    return error_set(err, SQLSTATE_INVALID_PARAMETER, "bucket width must be greater than zero");
}

bool buckets_of_integer(int64_t width, int64_t origin, Buckets *out, Error *err) {
    if (width <= 0)
        return width_not_positive(err);
    *out = (Buckets){.width = width, .shift = floor_modulo(origin, width)};
    return true;
}

static int64_t month_of(int64_t timestamp) {
    CivilDate date = civil_from_days(floor_divide(timestamp, MICROS_PER_DAY));
    return (int64_t)date.year * 12 + date.month - 1;
}

static Int128 month_start(int64_t month) {
    CivilDate date = {(int32_t)floor_divide(month, 12), (int32_t)floor_modulo(month, 12) + 1, 1};
    return (Int128)days_from_civil(date) * MICROS_PER_DAY;
}

bool buckets_of_interval(Interval width, int64_t origin, Buckets *out, Error *err) {
    if (width.months != 0 && (width.days != 0 || width.micros != 0))
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "bucket width cannot mix months with days or time");
    if (width.months > 0) {
        *out = (Buckets){.months = width.months, .first_month = month_of(origin)};
        return true;
    }
    if (interval_span(width) > TIMESTAMP_MAX)
        return error_out_of_range(TYPE_INTERVAL, err);
    return buckets_of_integer((int64_t)MAX(interval_span(width), 0), origin, out, err);
}

int64_t bucket_number(const Buckets *buckets, int64_t time) {
    if (buckets->months == 0)
        return floor_divide(time - buckets->shift, buckets->width);
    return floor_divide(month_of(time - buckets->shift) - buckets->first_month, buckets->months);
}

Int128 bucket_start(const Buckets *buckets, int64_t number) {
    if (buckets->months == 0)
        return (Int128)number * buckets->width + buckets->shift;
    return month_start(buckets->first_month + number * buckets->months) + buckets->shift;
}

Bucket bucket_around(const Buckets *buckets, int64_t time) {
    if (buckets->months == 0) {
        int64_t into = floor_modulo(time, buckets->width) - buckets->shift;
        Int128 start = (Int128)time - (into < 0 ? into + buckets->width : into);
        return (Bucket){start, start + buckets->width};
    }
    int64_t number = bucket_number(buckets, time);
    return (Bucket){bucket_start(buckets, number), bucket_start(buckets, number + 1)};
}

static bool buckets_of_unit(Text name, Buckets *out, Error *err) {
    TimeUnit unit = time_unit_from_name(name);
    if (unit == UNIT_NONE) {
        error_set(err, SQLSTATE_INVALID_PARAMETER, "unit \"%.*s\" not recognized", TEXT_ARGS(name));
        return error_hint(err, "Use a unit such as 'minute' or 'day'. For other widths there is time_bucket.");
    }
    if (!buckets_of_interval(time_unit_size(unit), DEFAULT_BUCKET_ORIGIN, out, err))
        return false;
    out->first_month += unit >= UNIT_CENTURY ? 12 : 0; /* These began with the year 1. */
    return true;
}

static bool offset_buckets(Buckets *buckets, Interval offset, Error *err) {
    if (offset.months != 0 && buckets->months == 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "only buckets of months can be offset by months");
    buckets->first_month += offset.months;
    offset.months = 0;
    int64_t shift;
    if (!timestamp_check(interval_span(offset), &shift, err))
        return false;
    buckets->shift = buckets->months == 0 ? floor_modulo(buckets->shift + shift, buckets->width) : shift;
    return true;
}

/* The second argument is the time, and is not looked at. */
static bool buckets_of_call(const Call *call, const Value *args, Buckets *out, Error *err) {
    const Type *types = call->function->args;
    if (types[0] == TYPE_TEXT)
        return buckets_of_unit(args[0].as.text, out, err);
    if (types[0] != TYPE_INTERVAL)
        return buckets_of_integer(args[0].as.i, call->arg_count > 2 ? args[2].as.i : 0, out, err);
    int64_t origin = types[2] == TYPE_TIMESTAMP ? args[2].as.i : DEFAULT_BUCKET_ORIGIN;
    return buckets_of_interval(args[0].as.interval, origin, out, err) &&
           (types[2] != TYPE_INTERVAL || offset_buckets(out, args[2].as.interval, err));
}

static bool bucket_row(Call *call, const Value *args, Value *out, Error *err) {
    Buckets buckets;
    return buckets_of_call(call, args, &buckets, err) &&
           result_integer(call, bucket_around(&buckets, args[1].as.i).start, out, err);
}

static bool bucket_date(Call *call, const Value *args, Value *out, Error *err) {
    Buckets buckets;
    if (!buckets_of_call(call, args, &buckets, err))
        return false;
    int64_t start = 0;
    return timestamp_check(bucket_around(&buckets, args[1].as.i * MICROS_PER_DAY).start, &start, err) &&
           result_integer(call, floor_divide(start, MICROS_PER_DAY), out, err);
}

/* False if they vary from row to row, or are at fault; `bucket_row` deals with both. */
static bool constant_buckets(const Call *call, Buckets *out) {
    Value args[3] = {0};
    Error unused;
    return argument_is_constant(&call->args[0], &args[0].as) &&
           (call->arg_count < 3 || argument_is_constant(&call->args[2], &args[2].as)) &&
           buckets_of_call(call, args, out, &unused);
}

static bool bucket_from_bounds(Call *call, Value *out) {
    const Vector *time = &call->args[1];
    Buckets buckets;
    if (!time->bounded || !constant_buckets(call, &buckets))
        return false;
    Bucket bucket = bucket_around(&buckets, time->min);
    *out = (Value){0};
    return time->max < bucket.end && datum_from_integer(call->result_type, bucket.start, &out->as);
}

/* The first row after `begin` that is not below `limit`, when the last row is not. Samples come at a steady pace, so
 * it is most often `guess`. */
static ALWAYS_INLINE size_t find_run_end(const int64_t *times, size_t begin, size_t count, int64_t limit,
                                         size_t guess) {
    if (LIKELY(guess < count && times[guess - 1] < limit && times[guess] >= limit))
        return guess;
    size_t step = 4;
    for (; begin + step < count && times[begin + step] < limit; step *= 2)
        begin += step;
    for (step /= 2; step > 0; step /= 2)
        begin += begin + step < count && times[begin + step] < limit ? step : 0;
    return begin + 1;
}

/* Every bucket that the times touch starts within the range of int64_t. */
static uint32_t find_runs(const Buckets *buckets, const int64_t *times, size_t count, int64_t *starts, uint16_t *ends) {
    int64_t last_start = (int64_t)bucket_around(buckets, times[count - 1]).start, limit = times[0];
    uint32_t runs = 0;
    for (size_t begin = 0, length = 1;; runs++) {
        if (times[begin] >= last_start)
            break;
        if (runs > 0 && (uint64_t)times[begin] - (uint64_t)limit < (uint64_t)buckets->width) {
            starts[runs] = limit;
            limit += buckets->width;
        } else {
            Bucket bucket = bucket_around(buckets, times[begin]);
            starts[runs] = (int64_t)bucket.start;
            limit = (int64_t)bucket.end;
        }
        size_t end = find_run_end(times, begin, count, limit, begin + length);
        ends[runs] = (uint16_t)end;
        length = end - begin;
        begin = end;
    }
    starts[runs] = last_start;
    ends[runs] = (uint16_t)count;
    return runs + 1;
}

/* The runs of one time block. */
typedef struct {
    uint64_t time_identity;
    const void *token; /* Gives the runs an identity of their own, once they have been wanted twice. */
    Buckets buckets;
    uint32_t rows, runs, capacity;
    int64_t *starts;
    uint16_t *ends;
} KnownRuns;

enum { KNOWN_BLOCKS = 256, ROWS_WORTH_KNOWING = 128, SHORTEST_USEFUL_RUN = 3 };

static KnownRuns *known_runs_slot(Call *call, Error *err) {
    if (*call->memo == NULL && (*call->memo = ARENA_ARRAY(call->lasting, KnownRuns *, KNOWN_BLOCKS, err)) == NULL)
        return NULL;
    KnownRuns **slot = (KnownRuns **)*call->memo + hash_word(0, call->args[1].identity) % KNOWN_BLOCKS;
    if (*slot == NULL)
        *slot = ARENA_NEW(call->lasting, KnownRuns, err);
    return *slot;
}

static bool reserve_runs(KnownRuns *known, uint32_t runs, Arena *arena, Error *err) {
    if (runs <= known->capacity)
        return true;
    uint32_t capacity = MAX(runs, known->capacity * 2);
    int64_t *starts = arena_alloc(arena, (capacity + KERNEL_SLACK) * (sizeof(int64_t) + sizeof(uint16_t)), err);
    if (starts == NULL)
        return false;
    *known =
        (KnownRuns){.capacity = capacity, .starts = starts, .ends = (uint16_t *)(starts + capacity + KERNEL_SLACK)};
    return true;
}

static bool bucket_in_runs(Call *call, const Buckets *buckets, uint32_t most_runs, Vector *out, Error *err) {
    const Vector *time = &call->args[1];
    bool remember = time->identity != 0 && call->count >= ROWS_WORTH_KNOWING;
    KnownRuns passing = {0}, *known = remember ? known_runs_slot(call, err) : &passing;
    if (known == NULL)
        return false;
    if (known->time_identity == time->identity && known->rows == call->count &&
        memcmp(&known->buckets, buckets, sizeof *buckets) == 0) {
        if (known->token == NULL && (known->token = arena_alloc(call->lasting, 1, err)) == NULL)
            return false;
    } else {
        if (!reserve_runs(known, most_runs, remember ? call->lasting : call->arena, err))
            return false;
        uint32_t runs = find_runs(buckets, time->values, call->count, known->starts, known->ends);
        *known =
            (KnownRuns){time->identity, NULL, *buckets, call->count, runs, known->capacity, known->starts, known->ends};
    }
    out->shape = SHAPE_RUNS;
    out->size = known->runs;
    out->values = known->starts;
    out->map = known->ends;
    out->identity = identity_of(known->token, 0);
    return true;
}

/* Counted from the first bucket, times are not negative, and small enough for the fastest division. */
static bool bucket_by_kernels(Call *call, int64_t width, IntegerRange range, Vector *out, Error *err) {
    int64_t *distances = result_values(call, out, err);
    int64_t *remainders = distances == NULL ? NULL : result_values(call, out, err);
    if (remainders == NULL)
        return false;
    const ArithmeticKernels *kernels = arithmetic_kernels();
    const void *times = call->args[1].values;
    int64_t first = (int64_t)range.min;
    kernels->integers(OPERATION_SUBTRACT, &(Operands){times, &first, false, true, call->count}, distances);
    kernels->divide(OPERATION_MODULO, distances, call->count, width, range.max - first + width < SMALL_INTEGER_LIMIT,
                    remainders);
    kernels->integers(OPERATION_SUBTRACT, &(Operands){times, remainders, false, false, call->count}, distances);
    out->values = distances;
    return true;
}

/* Neighbours often share a bucket even when they are not sorted. */
static bool bucket_each(Call *call, const Buckets *buckets, Vector *out, Error *err) {
    const int64_t *times = call->args[1].values;
    int64_t *starts = result_values(call, out, err);
    Bucket bucket = {0};
    for (size_t i = 0; starts != NULL && i < call->count; i++) {
        if (times[i] < bucket.start || times[i] >= bucket.end)
            bucket = bucket_around(buckets, times[i]);
        starts[i] = (int64_t)bucket.start;
    }
    return starts != NULL;
}

static bool bucket_vector(Call *call, Vector *out, Error *err) {
    const Vector *time = &call->args[1];
    Buckets buckets;
    IntegerRange times;
    if (time->shape == SHAPE_CONSTANT || !constant_buckets(call, &buckets) || !argument_bounds(time, &times))
        return result_by_rows(call, bucket_row, out, err);
    IntegerRange starts = {bucket_around(&buckets, (int64_t)times.min).start,
                           bucket_around(&buckets, (int64_t)times.max).start};
    if (!type_holds(out->type, starts) || times.max - starts.min > INT64_MAX)
        return result_by_rows(call, bucket_row, out, err);
    result_bound(call, out, starts, time->ascending);
    int64_t narrowest = buckets.months == 0 ? buckets.width : 28 * MICROS_PER_DAY;
    int64_t steps = (int64_t)(starts.max - starts.min) / narrowest;
    if (out->ascending && steps <= call->count / SHORTEST_USEFUL_RUN)
        return bucket_in_runs(call, &buckets, (uint32_t)steps + 1, out, err);
    if (buckets.width > 1)
        return bucket_by_kernels(call, buckets.width, (IntegerRange){starts.min, times.max}, out, err);
    return bucket_each(call, &buckets, out, err);
}

/* For integers that a BIGINT may not hold. */
static bool bucket_wide(Call *call, const Value *args, Value *out, Error *err) {
    int64_t width = args[0].as.i;
    if (width <= 0)
        return width_not_positive(err);
    Int128 value = datum_to_integer(call->result_type, args[1].as), into = value % width;
    if (__builtin_sub_overflow(value, into < 0 ? into + width : into, &value))
        return error_out_of_range(call->result_type, err);
    return result_integer(call, value, out, err);
}

/* A width stands for the decimal that it prints as: bucket 3 of 0.1 starts at 3 * 1 / 10, which 3 * 0.1 is above. */
static double float_start(double number, double width) {
    for (int64_t scale = 1; scale <= 1000000000; scale *= 10) {
        double digits = rint(width * (double)scale);
        if (digits / (double)scale == width)
            return number * digits / (double)scale;
    }
    return number * width;
}

static bool bucket_float(Call *call, const Value *args, Value *out, Error *err) {
    double width = args[0].as.f, value = args[1].as.f;
    if (!(width > 0 && isfinite(width)))
        return width_not_positive(err);
    double nearest = rint(value / width), start = float_start(nearest, width);
    return result_is(out, (Datum){.f = (start <= value ? start : float_start(nearest - 1, width)) + 0.0});
}

static bool truncate_interval(Call *call, const Value *args, Value *out, Error *err) {
    Buckets unit;
    if (!buckets_of_unit(args[0].as.text, &unit, err))
        return false;
    Interval in = args[1].as.interval;
    if (unit.months > 0)
        out->as.interval = (Interval){.months = in.months - in.months % (int32_t)unit.months};
    else if (unit.width >= MICROS_PER_DAY)
        out->as.interval = (Interval){0, in.days - in.days % (int32_t)(unit.width / MICROS_PER_DAY), in.months};
    else
        out->as.interval = (Interval){in.micros - in.micros % unit.width, in.days, in.months};
    return true;
}

#define BUCKETING .vector = bucket_vector, .shortcut = bucket_from_bounds

const Function bucket_functions[] = {
    {"time_bucket",
     {TYPE_INTERVAL, TYPE_TIMESTAMP},
     TYPE_TIMESTAMP,
     BUCKETING,
     .summary =
         "The start of the bucket of that width that holds the time. A third argument is an origin or an offset.",
     .example = "time_bucket('5 minutes', TIMESTAMP '2026-01-01 10:07:30')"},
    {"time_bucket", {TYPE_INTERVAL, TYPE_TIMESTAMP, TYPE_TIMESTAMP}, TYPE_TIMESTAMP, BUCKETING},
    {"time_bucket", {TYPE_INTERVAL, TYPE_TIMESTAMP, TYPE_INTERVAL}, TYPE_TIMESTAMP, BUCKETING},
    {"time_bucket", {TYPE_INTERVAL, TYPE_DATE}, TYPE_DATE, .row = bucket_date},
    {"time_bucket", {TYPE_BIGINT, TYPE_BIGINT}, TYPE_BIGINT, BUCKETING},
    {"time_bucket", {TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT}, TYPE_BIGINT, BUCKETING},
    {"time_bucket", {TYPE_BIGINT, TYPE_UBIGINT}, TYPE_UBIGINT, .row = bucket_wide},
    {"time_bucket", {TYPE_BIGINT, TYPE_NUMERIC}, TYPE_NUMERIC, .row = bucket_wide},
    {"time_bucket", {TYPE_DOUBLE, TYPE_DOUBLE}, TYPE_DOUBLE, .row = bucket_float},
    {"date_bin",
     {TYPE_INTERVAL, TYPE_TIMESTAMP, TYPE_TIMESTAMP},
     TYPE_TIMESTAMP,
     BUCKETING,
     .summary = "The same as time_bucket with an origin.",
     .example = "date_bin('15 minutes', TIMESTAMP '2026-01-01 10:20:00', '2026-01-01 00:02:00')"},
    {"date_trunc",
     {TYPE_TEXT, TYPE_TIMESTAMP},
     TYPE_TIMESTAMP,
     BUCKETING,
     .summary = "Rounds down to a unit, from 'microsecond' to 'millennium'.",
     .example = "date_trunc('hour', TIMESTAMP '2026-01-01 10:20:30')"},
    {"date_trunc", {TYPE_TEXT, TYPE_INTERVAL}, TYPE_INTERVAL, .row = truncate_interval},
    {0},
};
