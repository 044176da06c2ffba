/* time_bucket, date_bin and date_trunc. Time is sorted within a series, so the usual answer is a few runs, found
 * without looking at most rows; and series share time blocks, so it has usually been found before. */
#include "sql/functions/call.h"
#include "sql/functions/tables.h"
#include "sql/functions/time/bucket.h"
#include "sql/session/optimizations.h"
#include "storage/base/hash.h"
#include <math.h>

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

/* The second argument is the time, and is not looked at. After it may come a zone, and then an origin or an offset. */
static bool buckets_of_call(const Call *call, const Value *args, Buckets *out, Error *err) {
    const Type *types = call->function->args;
    if (types[0] == TYPE_BIGINT)
        return buckets_of_integer(args[0].as.i, call->arg_count > 2 ? args[2].as.i : 0, out, err);
    TimeZone zone = {0};
    if (types[2] == TYPE_TEXT && !time_zone_find(args[2].as.text, &zone, err))
        return false;
    size_t last = types[2] == TYPE_TEXT ? 3 : 2;
    int64_t origin = types[last] == TYPE_TIMESTAMP ? args[last].as.i + time_zone_period(zone, args[last].as.i).offset
                                                   : DEFAULT_BUCKET_ORIGIN;
    if (!(types[0] == TYPE_TEXT ? buckets_of_unit(args[0].as.text, out, err)
                                : buckets_of_interval(args[0].as.interval, origin, out, err)) ||
        (types[last] == TYPE_INTERVAL && !offset_buckets(out, args[last].as.interval, err)))
        return false;
    buckets_set_zone(out, zone);
    return true;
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
    Value args[4] = {0};
    for (uint32_t i = 0; i < call->arg_count; i++)
        if (i != 1 && !argument_is_constant(&call->args[i], &args[i].as))
            return false;
    Error unused;
    return buckets_of_call(call, args, out, &unused);
}

static bool bucket_from_bounds(Call *call, Value *out) {
    const Vector *time = &call->args[1];
    Buckets buckets;
    if (!time->bounded || !constant_buckets(call, &buckets))
        return false;
    Bucket bucket = bucket_around(&buckets, time->min);
    *out = (Value){0};
    return time->max < bucket.until && datum_from_integer(call->result_type, bucket.start, &out->as);
}

/* The first row after `begin` that is not below `limit`, when the last row is not. Samples come at a steady pace, so
 * it is most often `guess`. */
static ALWAYS_INLINE size_t find_run_end(const int64_t *times, size_t begin, size_t count, int64_t limit,
                                         size_t guess) {
    if (LIKELY(guess < count && times[guess - 1] < limit && times[guess] >= limit))
        return guess;
    enum { NEAR = 8 };
    if (guess > NEAR && guess + NEAR < count && times[guess - NEAR - 1] < limit && times[guess + NEAR] >= limit) {
        size_t end = guess - NEAR; /* Some samples are missing. Counting has no branch to mispredict. */
#pragma GCC unroll 16
        for (size_t i = 0; i < 2 * (size_t)NEAR; i++)
            end += times[guess - NEAR + i] < limit;
        return end;
    }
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
            limit = (int64_t)bucket.until;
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

/* The same across a change of the clocks, where buckets differ in width and may not ascend. */
static uint32_t find_runs_in_zone(const Buckets *buckets, const int64_t *times, size_t count, int64_t *starts,
                                  uint16_t *ends) {
    uint32_t runs = 0;
    for (size_t begin = 0, length = 1; begin < count; begin = ends[runs++]) {
        Bucket bucket = bucket_around(buckets, times[begin]);
        size_t end = times[count - 1] < bucket.until
                         ? count
                         : find_run_end(times, begin, count, (int64_t)bucket.until, begin + length);
        starts[runs] = (int64_t)bucket.start;
        ends[runs] = (uint16_t)end;
        length = end - begin;
    }
    return runs;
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
    bool remember = time->identity != 0 && call->count >= ROWS_WORTH_KNOWING &&
                    use_optimization(call->session, OPTIMIZE_BUCKET_CACHE);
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
        uint32_t runs = (buckets->zone.rules != NULL ? find_runs_in_zone : find_runs)(
            buckets, time->values, call->count, known->starts, known->ends);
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
static bool bucket_by_kernels(Call *call, const int64_t *times, int64_t width, IntegerRange range, Vector *out,
                              Error *err) {
    int64_t *distances = result_values(call, out, err);
    int64_t *remainders = distances == NULL ? NULL : result_values(call, out, err);
    if (remainders == NULL)
        return false;
    const ArithmeticKernels *kernels = arithmetic_kernels();
    int64_t first = (int64_t)range.min;
    kernels->integers(OPERATION_SUBTRACT, &(Operands){times, &first, false, true, call->count}, distances);
    kernels->divide(OPERATION_MODULO, distances, call->count, width, range.max - first + width < SMALL_INTEGER_LIMIT,
                    remainders);
    kernels->integers(OPERATION_SUBTRACT, &(Operands){times, remainders, false, false, call->count}, distances);
    out->values = distances;
    return true;
}

/* `range` is from the first bucket's start to the last time. Neighbours often share a bucket even when not sorted. */
static bool bucket_each(Call *call, const Buckets *buckets, const int64_t *times, IntegerRange range, Vector *out,
                        Error *err) {
    if (buckets->width > 1 && buckets->zone.rules == NULL)
        return bucket_by_kernels(call, times, buckets->width, range, out, err);
    int64_t *starts = result_values(call, out, err);
    Bucket bucket = {0};
    for (size_t i = 0; starts != NULL && i < call->count; i++) {
        if (times[i] < bucket.from || times[i] >= bucket.until)
            bucket = bucket_around(buckets, times[i]);
        starts[i] = (int64_t)bucket.start;
    }
    return starts != NULL;
}

/* To the wall clock, into buckets there, and back. */
static bool bucket_by_wall_clock(Call *call, Buckets buckets, IntegerRange range, Vector *out, Error *err) {
    TimeZone zone = buckets.zone;
    int64_t *wall_clock = result_values(call, out, err);
    if (wall_clock == NULL)
        return false;
    time_zone_convert(zone, TO_WALL_CLOCK, call->args[1].values, call->count, (int64_t)range.max, wall_clock);
    buckets_set_zone(&buckets, (TimeZone){0});
    range = (IntegerRange){bucket_around(&buckets, (int64_t)range.min - ZONE_OFFSET_MAX).start,
                           range.max + ZONE_OFFSET_MAX};
    if (!bucket_each(call, &buckets, wall_clock, range, out, err))
        return false;
    time_zone_convert(zone, TO_INSTANT, out->values, call->count, (int64_t)range.max, wall_clock);
    out->values = wall_clock;
    return true;
}

static bool bucket_vector(Call *call, Vector *out, Error *err) {
    const Vector *time = &call->args[1];
    Buckets buckets;
    IntegerRange times;
    if (time->shape == SHAPE_CONSTANT || !constant_buckets(call, &buckets) || !argument_bounds(time, &times) ||
        !use_optimization(call->session, OPTIMIZE_FUNCTION_KERNELS))
        return result_by_rows(call, bucket_row, out, err);
    /* Across a change of the clocks, a later time may have an earlier bucket. */
    bool steady = buckets_drop_zone(&buckets, (int64_t)times.min, (int64_t)times.max);
    int64_t margin = steady ? 0 : 2 * ZONE_OFFSET_MAX;
    IntegerRange starts = {bucket_around(&buckets, (int64_t)times.min - margin).start,
                           bucket_around(&buckets, (int64_t)times.max + margin).start};
    if (!type_holds(out->type, starts) || times.max + margin - starts.min > INT64_MAX)
        return result_by_rows(call, bucket_row, out, err);
    result_bound(call, out, starts, time->ascending && steady);
    int64_t steps = (int64_t)(steady ? starts.max - starts.min : times.max - times.min) / buckets_narrowest(&buckets);
    if (time->ascending && !mask_any(call->nulls, call->count) && steps <= call->count / SHORTEST_USEFUL_RUN)
        return bucket_in_runs(call, &buckets, steady ? (uint32_t)steps + 1 : call->count, out, err);
    if (!steady && !buckets_keep_offset(&buckets))
        return bucket_by_wall_clock(call, buckets, times, out, err);
    return bucket_each(call, &buckets, time->values, (IntegerRange){starts.min, times.max}, out, err);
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

#define BUCKETING .computes = COMPUTES_BUCKET, .vector = bucket_vector, .shortcut = bucket_from_bounds

const Function bucket_functions[] = {
    {"time_bucket",
     {TYPE_INTERVAL, TYPE_TIMESTAMP},
     TYPE_TIMESTAMP,
     BUCKETING,
     .summary =
         "The start of the bucket of that width that holds the time. A zone may follow, and an origin or an offset.",
     .example = "time_bucket('5 minutes', TIMESTAMP '2026-01-01 10:07:30')"},
    {"time_bucket", {TYPE_INTERVAL, TYPE_TIMESTAMP, TYPE_TIMESTAMP}, TYPE_TIMESTAMP, BUCKETING},
    {"time_bucket", {TYPE_INTERVAL, TYPE_TIMESTAMP, TYPE_INTERVAL}, TYPE_TIMESTAMP, BUCKETING},
    {"time_bucket", {TYPE_INTERVAL, TYPE_TIMESTAMP, TYPE_TEXT}, TYPE_TIMESTAMP, BUCKETING},
    {"time_bucket", {TYPE_INTERVAL, TYPE_TIMESTAMP, TYPE_TEXT, TYPE_TIMESTAMP}, TYPE_TIMESTAMP, BUCKETING},
    {"time_bucket", {TYPE_INTERVAL, TYPE_TIMESTAMP, TYPE_TEXT, TYPE_INTERVAL}, TYPE_TIMESTAMP, BUCKETING},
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
     .summary = "Rounds down to a unit, from 'microsecond' to 'millennium', in UTC or in the zone that follows.",
     .example = "date_trunc('hour', TIMESTAMP '2026-01-01 10:20:30')"},
    {"date_trunc", {TYPE_TEXT, TYPE_TIMESTAMP, TYPE_TEXT}, TYPE_TIMESTAMP, BUCKETING},
    {"date_trunc", {TYPE_TEXT, TYPE_INTERVAL}, TYPE_INTERVAL, .row = truncate_interval},
    {0},
};
