/* Takes a date apart, however it is spelt, and puts it together as ISO 8601. */
#pragma once
#include "sql/formats/csv/spelling.h"
#include "storage/base/calendar.h"

enum { ISO_TEXT_MAX = 96 };

typedef struct {
    CivilDate dmy, mdy; /* The same unless the order matters. One that is impossible has a month of 0. */
    bool has_time;
    int hour;
    Text after_hour; /* Such as ":05:59.25". */
    Text zone;       /* An offset. */
    bool is_utc;     /* It says so. */
} SpeltDate;

/* False if it is no date in either order. */
bool date_take_apart(Text text, SpeltDate *out);
Text date_as_iso(const SpeltDate *spelt, CivilDate date, char buffer[ISO_TEXT_MAX]);
/* A time of day alone, such as "9:05:59.25 PM", as microseconds since midnight. False if it is none. */
bool clock_parse(Text text, int64_t *micros);
/* For text that the above has read. */
bool clock_names_zone(Text text);
