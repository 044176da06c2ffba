/* How time is cut into buckets, for time_bucket, date_bin, date_trunc and gap filling. */
#pragma once
#include "storage/base/arena.h"
#include "storage/base/cancel.h"
#include "storage/base/time_zone.h"

/* Buckets start `shift` after each multiple of `width`, or after the start of every `months`th month from
 * `first_month`, which counts from the year 0. With a zone, those are wall-clock times. */
typedef struct {
    int64_t width, shift;
    int64_t months, first_month;
    TimeZone zone;         /* Only one whose offset changes. A fixed offset is part of `shift`. */
    const int64_t *starts; /* From `buckets_list`. */
    size_t start_count;
} Buckets;

/* Monday 2000-01-03, so that weeks start on Mondays, and years in January. */
#define DEFAULT_BUCKET_ORIGIN INT64_C(946857600000000)

MUST_USE bool buckets_of_integer(int64_t width, int64_t origin, Buckets *out, Error *err);
/* Of an origin for months, only its month counts. */
MUST_USE bool buckets_of_interval(Interval width, int64_t origin, Buckets *out, Error *err);

void buckets_set_zone(Buckets *buckets, TimeZone zone);
bool width_not_positive(Error *err);

/* As with PostgreSQL's date_trunc, buckets of up to an hour take the offset of the time itself, so the hour that is
 * repeated in autumn makes buckets of its own. Wider ones follow the wall clock, so a day may have 23 or 25 hours. */
static inline bool buckets_keep_offset(const Buckets *buckets) {
    return buckets->months == 0 && buckets->width <= MICROS_PER_HOUR;
}
static inline int64_t buckets_narrowest(const Buckets *buckets) {
    return buckets->months == 0 ? buckets->width : 28 * MICROS_PER_DAY;
}
/* Replaces the zone by a fixed offset, if that is the same for these times. False if the zone stays. */
bool buckets_drop_zone(Buckets *buckets, int64_t first, int64_t last);

/* The times from `from` up to `until` are all in the bucket of `start`. That is the whole bucket, unless the clocks
 * change within it. These are wider than their type, whose range a bucket at either end may leave. */
typedef struct {
    Int128 start, from, until;
} Bucket;

Bucket bucket_around(const Buckets *buckets, int64_t time);

/* Numbering buckets in a zone takes a list of them. This makes one for the times from `*first`, which it may move to
 * its bucket's start, to `last`. Numbers are only rough if there would be more than `most`. */
MUST_USE bool buckets_list(Buckets *buckets, int64_t *first, int64_t last, uint64_t most, Arena *arena,
                           const Cancel *cancel, Error *err);
/* Buckets have consecutive numbers. `time` less the shift must not overflow, which no timestamp does. */
int64_t bucket_number(const Buckets *buckets, int64_t time);
Int128 bucket_start(const Buckets *buckets, int64_t number);
