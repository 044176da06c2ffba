/* Reads what `perf stat` prints, in any syntax, version and locale, from among other programs' output.
 * Give it a file's lines in order, and take samples as they become ready: it holds back a block or two intervals. */
#pragma once
#include "storage/base/arena.h"
#include "storage/base/time_zone.h"

/* What is counted, and where. Absent text is empty. */
typedef struct {
    Text scope, cgroup, event, unit;
    int32_t cpu; /* Negative if the scope is no single CPU. */
    uint32_t id; /* They count from 0 in each file. */
} PerfCounter;

/* A number that is absent is NaN. */
typedef struct {
    const PerfCounter *counter; /* Lasts as long as the reader. */
    uint32_t run, slot;
    int64_t ts;
    double elapsed, duration, value, running_pct, spread_pct;
} PerfSample;

/* What a file says of the command in one of its runs. */
typedef struct {
    uint32_t run;
    Text command;
    int signal; /* That killed it; or 0. */
} PerfCommand;

typedef struct {
    int64_t *undated_start; /* The time for the next run that names none; moved past each such run. */
    bool interpret;         /* Gives what the lines mean, as interpret.h describes, and not what they say. */
    TimeZone zone;          /* Of "# started on". */
} PerfOptions;

typedef struct PerfReader PerfReader;

MUST_USE PerfReader *perf_reader_create(PerfOptions options, Budget *budget, Error *err);
/* Accepts NULL. */
void perf_reader_destroy(PerfReader *self);

/* `cut` says that the file ends within this line. An error starts with "line N", and fails the whole file. */
MUST_USE bool perf_reader_add(PerfReader *self, Text line, bool cut, Error *err);
/* Makes the last samples ready. */
MUST_USE bool perf_reader_finish(PerfReader *self, Error *err);
/* Whether anything so far is surely perf's: a counter, or one of its headings. */
bool perf_reader_recognises(const PerfReader *self);

/* The samples that are ready. They last until the next call that changes the reader. */
const PerfSample *perf_reader_ready(const PerfReader *self, size_t *count);
void perf_reader_drop_ready(PerfReader *self);

/* How many runs there have been, and the commands of those that name one, in order. They last as long as the reader. */
uint32_t perf_reader_runs(const PerfReader *self, const PerfCommand **commands, size_t *command_count);

/* ---- Whole intervals at once: see pattern.h ---- */

typedef struct PerfPattern PerfPattern;
typedef struct PerfInterval PerfInterval;

/* Whether it is well into a run with intervals, and has no line in doubt. */
bool perf_reader_is_steady(const PerfReader *self);
/* Then: the time of the current interval, in nanoseconds. */
int64_t perf_reader_time(const PerfReader *self);
/* `text` has the lines that come next. The pattern has no counters if none could be learnt. */
MUST_USE bool perf_reader_learn(PerfReader *self, Text text, char newline, Arena *arena, PerfPattern *out, Error *err);
/* In place of the lines of the first interval, which come next, and of as many as it can of those that follow it
 * directly. It makes no samples for them; those that it makes ready come before them. */
MUST_USE bool perf_reader_take(PerfReader *self, const PerfPattern *pattern, PerfInterval *intervals, size_t count,
                               size_t *taken, Error *err);
