/* Times as the tools print them in any locale, and the instants that they stand for. Often a row has only a time of
 * day, and the date is in a banner above. */
#pragma once
#include "sql/formats/csv/spelling.h"
#include "storage/base/time_zone.h"

typedef struct {
    CivilDate dmy, mdy; /* The same unless the order matters. One that is impossible has a month of 0. */
    bool has_short_year;
} PrintedDate;

typedef struct {
    PrintedDate date; /* Its year is 0 if none was printed. */
    bool has_date;
    bool has_offset; /* From UTC. */
    int64_t micros;  /* Since midnight; or, with an offset but no date, since 1970. */
    int64_t offset;
} PrintedTime;

/* Both take one from the start of `text`, or leave that alone and give false. */
bool date_take(Text *text, PrintedDate *out);
bool time_take(Text *text, PrintedTime *out);
/* From all of `text`, which may also name the month. */
bool date_parse(Text text, PrintedDate *out);

typedef struct {
    bool known;
    int64_t wall, instant; /* In a file without a date, from the midnight before its start. */
} Moment;

/* One file's. Start with the first three set, and the rest zero. */
typedef struct {
    TimeZone zone;
    DateOrder order; /* As the user said. */
    /* If the user did not: what the file's locale suggests for years of four digits and of two. Unknown to refuse. */
    DateOrder likely_order[2];

    bool has_guessed; /* An order. */
    CivilDate guess;  /* The date that needed it. */

    bool has_day, is_dated;
    PrintedDate day;               /* From the banner. */
    Moment start, restart, latest; /* Of the run; and the machine's last restart in it, or else its start. */
} Clock;

/* `day` may be NULL. */
void clock_begin_run(Clock *clock, const PrintedDate *day);
/* Moves `moment` on to `time`. Each section of a file has its own moment, since each may go over the same hours. */
MUST_USE bool clock_advance(Clock *clock, const PrintedTime *time, Moment *moment, Error *err);
