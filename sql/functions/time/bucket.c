#include "sql/functions/time/bucket.h"
#include "storage/base/value_range.h"

bool width_not_positive(Error *err) {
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

void buckets_set_zone(Buckets *buckets, TimeZone zone) {
    buckets->zone = zone.rules != NULL ? zone : (TimeZone){0};
    if (zone.rules == NULL && zone.offset != 0)
        buckets->shift = buckets->months == 0 ? floor_modulo(buckets->shift - zone.offset, buckets->width)
                                              : buckets->shift - zone.offset;
}

static Buckets at_offset(Buckets buckets, int64_t offset) {
    buckets_set_zone(&buckets, (TimeZone){.offset = offset});
    return buckets;
}

int64_t bucket_number(const Buckets *buckets, int64_t time) {
    if (buckets->starts != NULL) {
        size_t number = 0;
        for (size_t left = buckets->start_count; left > 1; left -= left / 2)
            number += buckets->starts[number + left / 2] <= time ? left / 2 : 0;
        return (int64_t)number - (time < buckets->starts[0]);
    }
    if (buckets->months == 0)
        return floor_divide(time - buckets->shift, buckets->width);
    return floor_divide(month_of(time - buckets->shift) - buckets->first_month, buckets->months);
}

Int128 bucket_start(const Buckets *buckets, int64_t number) {
    if (buckets->starts != NULL)
        return buckets->starts[number];
    if (buckets->months == 0)
        return (Int128)number * buckets->width + buckets->shift;
    return month_start(buckets->first_month + number * buckets->months) + buckets->shift;
}

static Bucket bucket_in_zone(const Buckets *buckets, int64_t time) {
    ZonePeriod period = time_zone_period(buckets->zone, time);
    Buckets fixed = at_offset(*buckets, period.offset);
    Bucket bucket = bucket_around(&fixed, time);
    if (!buckets_keep_offset(buckets) && bucket.start >= TIMESTAMP_MIN)
        bucket.start = time_zone_to_instant(buckets->zone, (int64_t)bucket.start + period.offset);
    return (Bucket){bucket.start, MAX(bucket.from, period.start), MIN(bucket.until, period.end)};
}

Bucket bucket_around(const Buckets *buckets, int64_t time) {
    if (buckets->zone.rules != NULL)
        return bucket_in_zone(buckets, time);
    if (buckets->months == 0) {
        int64_t into = floor_modulo(time, buckets->width) - buckets->shift;
        Int128 start = (Int128)time - (into < 0 ? into + buckets->width : into);
        return (Bucket){start, start, start + buckets->width};
    }
    int64_t number = bucket_number(buckets, time);
    Int128 start = bucket_start(buckets, number);
    return (Bucket){start, start, bucket_start(buckets, number + 1)};
}

/* Whether the clocks change only by whole buckets, from `period` up to `last`. */
static bool changes_by_whole_buckets(const Buckets *buckets, ZonePeriod period, int64_t last) {
    enum { MOST_CHANGES = 256 };
    int64_t offset = period.offset;
    for (size_t i = 0; i < MOST_CHANGES && period.end <= last && (period.offset - offset) % buckets->width == 0; i++)
        period = time_zone_period(buckets->zone, period.end);
    return period.end > last && (period.offset - offset) % buckets->width == 0;
}

bool buckets_drop_zone(Buckets *buckets, int64_t first, int64_t last) {
    if (buckets->zone.rules == NULL)
        return true;
    ZonePeriod period = time_zone_period(buckets->zone, first);
    Buckets fixed = at_offset(*buckets, period.offset);
    bool same = buckets_keep_offset(buckets)
                    ? changes_by_whole_buckets(buckets, period, last)
                    : last < period.end - ZONE_OFFSET_MAX && bucket_around(&fixed, first).start >= period.start;
    if (same)
        *buckets = fixed;
    return same;
}

bool buckets_list(Buckets *buckets, int64_t *first, int64_t last, uint64_t most, Arena *arena, const Cancel *cancel,
                  Error *err) {
    if (buckets->zone.rules == NULL || (buckets_keep_offset(buckets) && buckets_drop_zone(buckets, *first, last)))
        return true;
    if (last < *first || (uint64_t)((last - *first) / buckets_narrowest(buckets)) > most) {
        *buckets = at_offset(*buckets, time_zone_period(buckets->zone, *first).offset);
        return true;
    }
    int64_t *starts = NULL, start = 0;
    size_t count = 0;
    for (Int128 time = *first; time <= TIMESTAMP_MAX && (count == 0 || starts[count - 1] <= last);) {
        Bucket bucket = bucket_around(buckets, (int64_t)time);
        if (!timestamp_check(bucket.start, &start, err) || !cancel_check(cancel, err) ||
            ((count == 0 || start > starts[count - 1]) && !ARENA_PUSH(arena, starts, count, start, err)))
            return false;
        time = bucket.until;
    }
    *first = count > 0 ? starts[0] : *first;
    buckets->starts = starts;
    buckets->start_count = count;
    return true;
}
