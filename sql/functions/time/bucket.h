/* How time is cut into buckets, for time_bucket, date_bin, date_trunc and gap filling. */
#pragma once
#include "storage/base/calendar.h"

/* Buckets start `shift` after each multiple of `width`, or after the start of every `months`th month from
 * `first_month`, which counts from the year 0. */
typedef struct {
    int64_t width, shift;
    int64_t months, first_month;
} Buckets;

/* Monday 2000-01-03, so that weeks start on Mondays, and years in January. */
#define DEFAULT_BUCKET_ORIGIN INT64_C(946857600000000)

MUST_USE bool buckets_of_integer(int64_t width, int64_t origin, Buckets *out, Error *err);
/* Of an origin for months, only its month counts. */
MUST_USE bool buckets_of_interval(Interval width, int64_t origin, Buckets *out, Error *err);

/* Wider than their type, whose range a bucket at either end may leave. */
typedef struct {
    Int128 start, end;
} Bucket;

Bucket bucket_around(const Buckets *buckets, int64_t time);
/* Buckets have consecutive numbers. `time` less the shift must not overflow, which no timestamp does. */
int64_t bucket_number(const Buckets *buckets, int64_t time);
Int128 bucket_start(const Buckets *buckets, int64_t number);
