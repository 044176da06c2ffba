/* Sorts counter lines into runs and intervals, and gives them their times.
 * Start from `(Runs){budget, undated_start, counters}`. */
#pragma once
#include "counters/perf_stat/known_counters.h"

typedef struct {
    KnownCounter *counter;
    int64_t time_ns; /* Negative if the line has none. */
    double value, running_pct, spread_pct, run_ns;
    char doubtful_mark;
    bool not_counted;
    bool after_gap; /* Something other than perf's lines comes just before it. */
} Reading;

static inline Reading reading_of(const PerfLine *line, KnownCounter *counter, bool after_gap) {
    return (Reading){
        counter,      line->timed ? line->time_ns : -1, line->count.value,       line->running_pct, line->spread_pct,
        line->run_ns, line->count.doubtful_mark,        line->count.not_counted, after_gap};
}

/* Its value in a run with this decimal mark. */
static inline double reading_value(const Reading *reading, char decimal) {
    return reading->doubtful_mark != '\0' && reading->doubtful_mark == decimal ? reading->value / 1000 : reading->value;
}

typedef struct {
    Budget *budget;
    int64_t *undated_start;
    KnownCounters *counters; /* If not NULL, samples are interpreted. */
    char decimal;            /* The mark of the current run, once a line has shown it. */

    Reading *waiting; /* Either all with times, or all without. */
    size_t waiting_count, waiting_room, split_at;
    PerfSample *ready;
    size_t ready_count, ready_room;

    bool dated;
    bool headed;         /* No run has begun since the last "# started on". */
    int64_t dated_start; /* For the next run. */
    uint32_t run;
    int64_t start;

    uint64_t interval;      /* Rises through the file. */
    uint64_t run_intervals; /* So far in the current run; 0 if that has no times. */
    int64_t time_ns, settled_ns;
    bool after_intervals; /* A run with times has just ended, so its summary may follow. */
} Runs;

MUST_USE bool runs_add(Runs *self, Reading reading, Error *err);
/* Whether the current run has had enough intervals for each further one to cover the time since the one before. */
bool runs_are_steady(const Runs *self);
/* In such a run: makes all that waits ready, and accounts for a later interval whose samples the caller makes. */
MUST_USE bool runs_pass_interval(Runs *self, int64_t time_ns, PerfSample *times, Error *err);
/* Ends the current run, or several if lines without times repeat themselves. */
MUST_USE bool runs_end(Runs *self, Error *err);
/* Ends a block of text, which is one run. `seconds` is NaN if its footer is missing. */
MUST_USE bool runs_end_block(Runs *self, double seconds, Error *err);
/* For "# started on", after ending the run before. */
void runs_start_at(Runs *self, int64_t timestamp);
void runs_reset(Runs *self);
