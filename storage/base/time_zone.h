/* Time zones by name, from the system's tzdata. An *instant* is a timestamp in UTC, and a *wall-clock time* is what the
 * clocks of a zone show then. Any thread may call these. */
#pragma once
#include "storage/base/calendar.h"

typedef struct ZoneRules ZoneRules;

/* It owns nothing, and may be copied. All zero is UTC. */
typedef struct {
    const ZoneRules *rules; /* NULL for a zone that is always `offset` east of UTC. */
    int64_t offset;
} TimeZone;

/* No zone is further from UTC. */
#define ZONE_OFFSET_MAX MICROS_PER_DAY

/* Takes a name of tzdata's or a common abbreviation, in any case. A zone's file is read once in a process's life. */
MUST_USE bool time_zone_find(Text name, TimeZone *out, Error *err);

/* The instants from `start` up to `end`, throughout which the clocks are `offset` ahead of UTC. The first period starts
 * at INT64_MIN, and the last ends at INT64_MAX. */
typedef struct {
    int64_t start, end, offset;
} ZonePeriod;

ZonePeriod time_zone_period(TimeZone zone, int64_t instant);
/* As in PostgreSQL, a time that the clocks show twice is in the later period, and one that they skip in the earlier. */
ZonePeriod time_zone_period_of_wall_clock(TimeZone zone, int64_t wall_clock);

static inline int64_t time_zone_to_instant(TimeZone zone, int64_t wall_clock) {
    return wall_clock - time_zone_period_of_wall_clock(zone, wall_clock).offset;
}

/* For a log's times, in order: an hour that the clocks show twice is in its first pass until they have gone back.
 * `previous` is the instant before, or INT64_MIN. */
int64_t time_zone_to_instant_after(TimeZone zone, int64_t wall_clock, int64_t previous);

typedef enum { TO_INSTANT = -1, TO_WALL_CLOCK = 1 } ZoneDirection;

/* Converts `count` times, of which none that matters is after `latest`. `out` may not be `times`. */
void time_zone_convert(TimeZone zone, ZoneDirection direction, const int64_t *times, size_t count, int64_t latest,
                       int64_t *out);
