/* The files of tzdata, as RFC 8536 describes them: a list of past changes of offset, and a yearly rule for the rest. */
#pragma once
#include "storage/base/time_zone.h"

/* When the clocks change each year: on weekday `day` (0 is Sunday) of `week` (5 is the last) of `month`; or with no
 * month, on that `day` of the year, from 0. */
typedef struct {
    int64_t month, week, day;
    bool skips_leap_day;
    int64_t time; /* By the clocks before the change. */
} YearlyChange;

struct ZoneRules {
    const char *times, *kinds, *offsets; /* In the file: each change's instant, its kind, and each kind's offset. */
    uint32_t change_count;
    bool has_summer; /* After the last listed change, the rule below applies. */
    int64_t standard_offset, summer_offset;
    YearlyChange to_summer, to_standard;
};

/* False if it is not such a file. The result borrows from it. */
bool tzif_parse(Text file, ZoneRules *out);
ZonePeriod tzif_period(const ZoneRules *rules, int64_t instant);
