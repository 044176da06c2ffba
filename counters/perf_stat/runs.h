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
/* Ends the current run, or several if lines without times repeat themselves. */
MUST_USE bool runs_end(Runs *self, Error *err);
/* Ends a block of text, which is one run. `seconds` is NaN if its footer is missing. */
MUST_USE bool runs_end_block(Runs *self, double seconds, Error *err);
/* For "# started on", after ending the run before. */
void runs_start_at(Runs *self, int64_t timestamp);
void runs_reset(Runs *self);
