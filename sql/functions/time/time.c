/* Arithmetic on dates, timestamps and intervals, and the ways to make them. */
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/tables.h"
#include "sql/session/optimizations.h"
#include "sql/session/session.h"
#include "storage/base/time_zone.h"
#include <math.h>

static bool signed_interval(const Call *call, Interval interval, Interval *out, Error *err) {
    *out = interval;
    return call->function->name[0] != '-' || interval_negate(interval, out, err);
}

static size_t interval_position(const Call *call) { return call->args[1].type == TYPE_INTERVAL; }

static bool shift_row(Call *call, const Value *args, Value *out, Error *err) {
    size_t at = interval_position(call);
    Interval interval;
    return signed_interval(call, args[at].as.interval, &interval, err) &&
           timestamp_add(args[1 - at].as.i, interval, &out->as.i, err);
}

/* Without months, an interval is a number of microseconds. */
static bool shift_timestamps(Call *call, Vector *out, Error *err) {
    size_t at = interval_position(call);
    Datum by;
    Value micros = {0};
    if (!argument_is_constant(&call->args[at], &by) || by.interval.months != 0 ||
        !datum_from_integer(TYPE_BIGINT, interval_span(by.interval), &micros.as) ||
        !use_optimization(call->session, OPTIMIZE_FUNCTION_KERNELS))
        return result_by_rows(call, shift_row, out, err);
    Vector args[] = {call->args[1 - at], vector_constant(TYPE_BIGINT, &micros)};
    Call on_integers = *call;
    on_integers.args = args;
    return integer_arithmetic(&on_integers, out, err);
}

static bool subtract_timestamps(Call *call, Vector *out, Error *err) {
    Interval *values = result_values(call, out, err);
    for (size_t i = 0; values != NULL && i < call->count; i++)
        values[i] = interval_from_micros(argument_word(&call->args[0], i) - argument_word(&call->args[1], i));
    return values != NULL;
}

static bool add_intervals(Call *call, const Value *args, Value *out, Error *err) {
    Interval right;
    return signed_interval(call, args[1].as.interval, &right, err) &&
           interval_add(args[0].as.interval, right, &out->as.interval, err);
}

static bool negate_interval(Call *call, const Value *args, Value *out, Error *err) {
    return interval_negate(args[0].as.interval, &out->as.interval, err);
}

static bool multiply_interval(Call *call, const Value *args, Value *out, Error *err) {
    size_t at = interval_position(call);
    Interval in = args[at].as.interval;
    double factor = args[1 - at].as.f;
    if (fabs(factor) < 0x1p63 && factor == (double)(int64_t)factor) {
        Int128 times = (int64_t)factor;
        return interval_make(in.months * times, in.days * times, in.micros * times, &out->as.interval, err);
    }
    return interval_from_fractions(in.months * factor, in.days * factor, (double)in.micros * factor, &out->as.interval,
                                   err);
}

static bool divide_interval(Call *call, const Value *args, Value *out, Error *err) {
    Interval in = args[0].as.interval;
    double by = args[1].as.f;
    if (by == 0)
        return result_null(out);
    return interval_from_fractions(in.months / by, in.days / by, (double)in.micros / by, &out->as.interval, err);
}

/* Parts that the function does not name stay as they are; those that it does end up with one sign. */
static bool justify(Interval in, bool hours, bool days, Value *out, Error *err) {
    Int128 total = interval_span((Interval){hours ? in.micros : 0, in.days, days ? in.months : 0});
    Int128 whole_days = total / MICROS_PER_DAY;
    return interval_make(days ? whole_days / 30 : in.months, days ? whole_days % 30 : whole_days,
                         hours ? total % MICROS_PER_DAY : in.micros, &out->as.interval, err);
}
static bool justify_hours(Call *call, const Value *args, Value *out, Error *err) {
    return justify(args[0].as.interval, true, false, out, err);
}
static bool justify_days(Call *call, const Value *args, Value *out, Error *err) {
    return justify(args[0].as.interval, false, true, out, err);
}
static bool justify_interval(Call *call, const Value *args, Value *out, Error *err) {
    return justify(args[0].as.interval, true, true, out, err);
}

static bool age(Call *call, const Value *args, Value *out, Error *err) {
    int64_t later = MAX(args[0].as.i, args[1].as.i), earlier = MIN(args[0].as.i, args[1].as.i);
    CivilDate to = civil_from_days(floor_divide(later, MICROS_PER_DAY)),
              from = civil_from_days(floor_divide(earlier, MICROS_PER_DAY));
    Interval span = {floor_modulo(later, MICROS_PER_DAY) - floor_modulo(earlier, MICROS_PER_DAY), to.day - from.day,
                     (to.year - from.year) * 12 + to.month - from.month};
    if (span.micros < 0)
        span = (Interval){span.micros + MICROS_PER_DAY, span.days - 1, span.months};
    if (span.days < 0)
        span = (Interval){span.micros, span.days + days_in_month(from.year, from.month), span.months - 1};
    out->as.interval = span;
    return later == args[0].as.i || interval_negate(span, &out->as.interval, err);
}

static bool age_today(Call *call, const Value *args, Value *out, Error *err) {
    int64_t now = call->session->transaction_start;
    return age(call, (Value[]){{.as.i = now - floor_modulo(now, MICROS_PER_DAY)}, args[0]}, out, err);
}

static bool seconds_to_timestamp(Call *call, const Value *args, Value *out, Error *err) {
    double whole = floor(args[0].as.f);
    if (!(fabs(whole) < 1e15))
        return error_out_of_range(TYPE_TIMESTAMP, err);
    return timestamp_check((Int128)(int64_t)whole * MICROS_PER_SECOND +
                               llrint((args[0].as.f - whole) * MICROS_PER_SECOND),
                           &out->as.i, err);
}

/* For a cast to TIMESTAMP(s) or INTERVAL(s). */
static bool round_seconds(Call *call, const Value *args, Value *out, Error *err) {
    int64_t unit = MICROS_PER_SECOND;
    for (int64_t digits = args[1].as.i; digits > 0 && unit > 1; digits--)
        unit /= 10;
    if (call->result_type == TYPE_TIMESTAMP)
        return timestamp_check((Int128)floor_divide(args[0].as.i + unit / 2, unit) * unit, &out->as.i, err);
    Interval in = args[0].as.interval;
    Int128 away = (Int128)in.micros + (in.micros < 0 ? -unit : unit) / 2;
    return interval_make(in.months, in.days, away - away % unit, &out->as.interval, err);
}

static bool field_overflow(Error *err) {
    return error_set(err, SQLSTATE_DATETIME_OVERFLOW, "date/time field value out of range");
}

static bool make_date(Call *call, const Value *args, Value *out, Error *err) {
    int64_t year = args[0].as.i, month = args[1].as.i, day = args[2].as.i;
    CivilDate date = {(int32_t)(year + (year < 0)), (int32_t)month, (int32_t)day};
    if (year == 0 || year != (int32_t)year || month != date.month || day != date.day || !civil_is_valid(date))
        return field_overflow(err);
    return datum_from_integer(TYPE_DATE, days_from_civil(date), &out->as) || field_overflow(err);
}

static bool make_timestamp(Call *call, const Value *args, Value *out, Error *err) {
    double seconds = args[5].as.f;
    if (args[3].as.u > 23 || args[4].as.u > 59 || !(seconds >= 0 && seconds <= 60))
        return field_overflow(err);
    int64_t time =
        args[3].as.i * MICROS_PER_HOUR + args[4].as.i * MICROS_PER_MINUTE + llrint(seconds * MICROS_PER_SECOND);
    return make_date(call, args, out, err) &&
           timestamp_check((Int128)out->as.i * MICROS_PER_DAY + time, &out->as.i, err);
}

static bool make_zoned_timestamp(Call *call, const Value *args, Value *out, Error *err) {
    TimeZone zone;
    return time_zone_find(args[6].as.text, &zone, err) && make_timestamp(call, args, out, err) &&
           timestamp_check(time_zone_to_instant(zone, out->as.i), &out->as.i, err);
}

/* Its first end is the earlier one, or the only one that is known. */
static bool period_of(const Call *call, const Value *args, size_t first, Value period[2], Error *err) {
    Value start = args[first], end = args[first + 1];
    bool has_length = call->args[first + 1].type == TYPE_INTERVAL;
    end.null |= has_length && start.null;
    if (has_length && !end.null && !timestamp_add(start.as.i, args[first + 1].as.interval, &end.as.i, err))
        return false;
    bool swapped = start.null || (!end.null && end.as.i < start.as.i);
    period[swapped] = start;
    period[!swapped] = end;
    return true;
}

static bool overlaps(Call *call, const Value *args, Value *out, Error *err) {
    Value a[2], b[2];
    if (!period_of(call, args, 0, a, err) || !period_of(call, args, 2, b, err))
        return false;
    const Value *earlier = a[0].as.i < b[0].as.i ? a : b, *later = earlier == a ? b : a;
    bool starts_within = !earlier[1].null && later[0].as.i < earlier[1].as.i && later[0].as.i > earlier[0].as.i;
    if (a[0].null || b[0].null || (!starts_within && (a[1].null || b[1].null)))
        return result_null(out);
    return result_is(out, (Datum){.i = starts_within || a[0].as.i == b[0].as.i});
}

/* The binder gives it all seven parts. */
static bool make_interval(Call *call, const Value *args, Value *out, Error *err) {
    double months = args[0].as.f * 12 + args[1].as.f, days = args[2].as.f * 7 + args[3].as.f;
    double seconds = args[4].as.f * 3600 + args[5].as.f * 60 + args[6].as.f;
    return interval_from_fractions(months, days, seconds * MICROS_PER_SECOND, &out->as.interval, err);
}

static bool zone_of_argument(const Call *call, Datum arg, TimeZone *out, Error *err) {
    if (call->args[0].type == TYPE_TEXT)
        return time_zone_find(arg.text, out, err);
    *out = (TimeZone){.offset = arg.interval.micros};
    return (arg.interval.months == 0 && arg.interval.days == 0 && out->offset >= -ZONE_OFFSET_MAX &&
            out->offset <= ZONE_OFFSET_MAX) ||
           error_set(err, SQLSTATE_INVALID_PARAMETER,
                     "a time zone's interval must be at most 24 hours, with no days or months");
}

static ZoneDirection zone_direction(const Call *call) { return call->function->hidden ? TO_INSTANT : TO_WALL_CLOCK; }

static bool at_zone_row(Call *call, const Value *args, Value *out, Error *err) {
    TimeZone zone;
    int64_t time = args[1].as.i;
    return zone_of_argument(call, args[0].as, &zone, err) &&
           timestamp_check(zone_direction(call) == TO_INSTANT ? time_zone_to_instant(zone, time)
                                                              : time + time_zone_period(zone, time).offset,
                           &out->as.i, err);
}

static bool at_zone(Call *call, Vector *out, Error *err) {
    const Vector *time = &call->args[1];
    Datum named;
    TimeZone zone;
    IntegerRange range;
    if (time->shape == SHAPE_CONSTANT || !argument_is_constant(&call->args[0], &named) ||
        !argument_bounds(time, &range) ||
        !type_holds(TYPE_TIMESTAMP, (IntegerRange){range.min - ZONE_OFFSET_MAX, range.max + ZONE_OFFSET_MAX}) ||
        !use_optimization(call->session, OPTIMIZE_FUNCTION_KERNELS))
        return result_by_rows(call, at_zone_row, out, err);
    int64_t *values = result_values(call, out, err);
    if (values == NULL || !zone_of_argument(call, named, &zone, err))
        return false;
    time_zone_convert(zone, zone_direction(call), time->values, call->count, (int64_t)range.max, values);
    ZonePeriod period = time_zone_period(zone, (int64_t)range.min - ZONE_OFFSET_MAX);
    int64_t shift = zone_direction(call) * period.offset;
    if (period.end > range.max + ZONE_OFFSET_MAX)
        result_bound(call, out, (IntegerRange){range.min + shift, range.max + shift}, time->ascending);
    return true;
}

static bool transaction_time(Call *call, const Value *args, Value *out, Error *err) {
    return result_is(out, (Datum){.i = call->session->transaction_start});
}
static bool statement_time(Call *call, const Value *args, Value *out, Error *err) {
    return result_is(out, (Datum){.i = call->session->statement_start});
}
static bool clock_time(Call *call, const Value *args, Value *out, Error *err) {
    return result_is(out, (Datum){.i = clock_timestamp()});
}

const Function time_functions[] = {
    {"+", {TYPE_TIMESTAMP, TYPE_INTERVAL}, TYPE_TIMESTAMP, .vector = shift_timestamps},
    {"+", {TYPE_INTERVAL, TYPE_TIMESTAMP}, TYPE_TIMESTAMP, .vector = shift_timestamps},
    {"+", {TYPE_INTERVAL, TYPE_INTERVAL}, TYPE_INTERVAL, .row = add_intervals},
    {"+", {TYPE_DATE, TYPE_BIGINT}, TYPE_DATE, .vector = integer_arithmetic},
    {"+", {TYPE_BIGINT, TYPE_DATE}, TYPE_DATE, .vector = integer_arithmetic},
    {"-", {TYPE_TIMESTAMP, TYPE_INTERVAL}, TYPE_TIMESTAMP, .vector = shift_timestamps},
    {"-", {TYPE_TIMESTAMP, TYPE_TIMESTAMP}, TYPE_INTERVAL, .vector = subtract_timestamps},
    {"-", {TYPE_INTERVAL, TYPE_INTERVAL}, TYPE_INTERVAL, .row = add_intervals},
    {"-", {TYPE_DATE, TYPE_BIGINT}, TYPE_DATE, .vector = integer_arithmetic},
    {"-", {TYPE_DATE, TYPE_DATE}, TYPE_INTEGER, .vector = integer_arithmetic},
    {"-", {TYPE_INTERVAL}, TYPE_INTERVAL, .row = negate_interval},
    {"*", {TYPE_INTERVAL, TYPE_DOUBLE}, TYPE_INTERVAL, .row = multiply_interval},
    {"*", {TYPE_DOUBLE, TYPE_INTERVAL}, TYPE_INTERVAL, .row = multiply_interval},
    {"/", {TYPE_INTERVAL, TYPE_DOUBLE}, TYPE_INTERVAL, .row = divide_interval},
    {"round_seconds", {TYPE_TIMESTAMP, TYPE_BIGINT}, TYPE_TIMESTAMP, .hidden = true, .row = round_seconds},
    {"round_seconds", {TYPE_INTERVAL, TYPE_BIGINT}, TYPE_INTERVAL, .hidden = true, .row = round_seconds},
    {"age",
     {TYPE_TIMESTAMP, TYPE_TIMESTAMP},
     TYPE_INTERVAL,
     .row = age,
     .summary = "The first time, or today, less the second, in years, months and days.",
     .example = "age(DATE '2026-03-10', DATE '2025-01-15')"},
    {"age", {TYPE_TIMESTAMP}, TYPE_INTERVAL, .per_query = true, .row = age_today},
    {"justify_hours",
     {TYPE_INTERVAL},
     TYPE_INTERVAL,
     .row = justify_hours,
     .summary = "Turns each 24 hours into a day.",
     .example = "justify_hours('27 hours')"},
    {"justify_days",
     {TYPE_INTERVAL},
     TYPE_INTERVAL,
     .row = justify_days,
     .summary = "Turns each 30 days into a month.",
     .example = "justify_days('35 days')"},
    {"justify_interval",
     {TYPE_INTERVAL},
     TYPE_INTERVAL,
     .row = justify_interval,
     .summary = "Both justify_hours and justify_days.",
     .example = "justify_interval('1 month -1 hour')"},
    {"to_timestamp",
     {TYPE_DOUBLE},
     TYPE_TIMESTAMP,
     .row = seconds_to_timestamp,
     .summary = "From seconds since 1970, or from text and a pattern as for to_char.",
     .example = "to_timestamp(1767225600.5)"},
    {"make_date",
     {TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT},
     TYPE_DATE,
     .row = make_date,
     .summary = "From year, month and day.",
     .example = "make_date(2026, 2, 28)"},
    {"make_timestamp",
     {TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_DOUBLE},
     TYPE_TIMESTAMP,
     .row = make_timestamp,
     .summary = "From year, month, day, hour, minute and second.",
     .example = "make_timestamp(2026, 2, 28, 13, 5, 1.5)"},
    {"make_timestamptz",
     {TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_DOUBLE},
     TYPE_TIMESTAMP,
     .row = make_timestamp,
     .summary = "The same as make_timestamp, in UTC or in the zone that comes last.",
     .example = "make_timestamptz(2026, 2, 28, 13, 5, 0, 'Europe/Paris')"},
    {"make_timestamptz",
     {TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_DOUBLE, TYPE_TEXT},
     TYPE_TIMESTAMP,
     .row = make_zoned_timestamp},
    {"overlaps",
     {TYPE_TIMESTAMP, TYPE_TIMESTAMP, TYPE_TIMESTAMP, TYPE_TIMESTAMP},
     TYPE_BOOLEAN,
     .sees_nulls = true,
     .row = overlaps,
     .summary = "OVERLAPS: whether two periods share a time. Each is a start, and an end, which is no part of it, or a "
                "length.",
     .example = "(DATE '2026-01-01', INTERVAL '2 days') OVERLAPS (DATE '2026-01-02', DATE '2026-01-05')"},
    {"overlaps",
     {TYPE_TIMESTAMP, TYPE_INTERVAL, TYPE_TIMESTAMP, TYPE_TIMESTAMP},
     TYPE_BOOLEAN,
     .sees_nulls = true,
     .row = overlaps},
    {"overlaps",
     {TYPE_TIMESTAMP, TYPE_TIMESTAMP, TYPE_TIMESTAMP, TYPE_INTERVAL},
     TYPE_BOOLEAN,
     .sees_nulls = true,
     .row = overlaps},
    {"overlaps",
     {TYPE_TIMESTAMP, TYPE_INTERVAL, TYPE_TIMESTAMP, TYPE_INTERVAL},
     TYPE_BOOLEAN,
     .sees_nulls = true,
     .row = overlaps},
    {"make_interval",
     {TYPE_DOUBLE},
     TYPE_INTERVAL,
     .variadic = true,
     .row = make_interval,
     .summary = "From years, and then any of months, weeks, days, hours, minutes and seconds.",
     .example = "make_interval(0, 0, 1, 2, 3)"},
    {"timezone",
     {TYPE_TEXT, TYPE_TIMESTAMP},
     TYPE_TIMESTAMP,
     .vector = at_zone,
     .summary = "AT TIME ZONE, for a zone's name or an interval east of UTC.",
     .example = "timezone('Europe/Paris', TIMESTAMPTZ '2026-01-01 10:00')"},
    {"timezone", {TYPE_INTERVAL, TYPE_TIMESTAMP}, TYPE_TIMESTAMP, .vector = at_zone},
    {"to_instant", {TYPE_TEXT, TYPE_TIMESTAMP}, TYPE_TIMESTAMP, .hidden = true, .vector = at_zone},
    {"to_instant", {TYPE_INTERVAL, TYPE_TIMESTAMP}, TYPE_TIMESTAMP, .hidden = true, .vector = at_zone},
    {"now",
     {0},
     TYPE_TIMESTAMP,
     .per_query = true,
     .row = transaction_time,
     .summary = "When the transaction began.",
     .example = "now() > '2020-01-01'"},
    {"transaction_timestamp",
     {0},
     TYPE_TIMESTAMP,
     .per_query = true,
     .row = transaction_time,
     .summary = "The same as now.",
     .example = "transaction_timestamp() = now()"},
    {"statement_timestamp",
     {0},
     TYPE_TIMESTAMP,
     .per_query = true,
     .row = statement_time,
     .summary = "When the statement began.",
     .example = "statement_timestamp() >= now()"},
    {"clock_timestamp",
     {0},
     TYPE_TIMESTAMP,
     .per_row = true,
     .row = clock_time,
     .summary = "The time at this very moment.",
     .example = "clock_timestamp() > '2020-01-01'"},
    {0},
};
