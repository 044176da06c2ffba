/* With -I, perf prints the same counters in the same order over and over. That order is a pattern. Threads use it to
 * find and read whole intervals in any part of a file, without the reader's state. The reader then takes those that
 * carry on from where it stands, and reads line by line whatever lies between them. */
#pragma once
#include "counters/perf_stat/runs.h"
#include "counters/perf_stat/stencil.h"

typedef struct {
    Stencil stencil;
    Reading reading; /* Of the stencil's model. */
    bool is_cycles;
} PatternLine;

struct PerfPattern {
    Habit habit;
    char decimal, newline;
    bool interpret;
    size_t interval_size; /* In bytes, of the one that it was learnt from. */
    size_t count;
    PatternLine *lines;
    PerfSample *samples; /* For each line: its counter and slot. */
    double *totals;      /* Scratch for the reader. */
};

struct PerfInterval {
    Text text;
    uint64_t lines;
    int64_t previous_ns, time_ns;
    double *values, *running_pcts; /* For each of the pattern's counters. */
    PerfSample sample;             /* Once it is taken: the run and the times. */
};

typedef struct {
    PerfInterval *items;
    size_t count;
} PerfIntervals;

/* Learns from the first interval that starts in `text`, given the first four members. It leaves `count` at 0 if that
 * interval has anything but perf's lines, or a counter that the reader has not met. */
MUST_USE bool perf_pattern_learn(PerfPattern *self, Runs *runs, KnownCounters *counters, Text text, Arena *arena,
                                 Error *err);

/* Any thread. Reads the intervals that fit the pattern, of those that start in one part of `text`. Parts that adjoin
 * share none. `time_ns` is that of the lines before `text`, which starts a line and is followed by STENCIL_SLACK. */
MUST_USE bool perf_pattern_read(const PerfPattern *self, Text text, int64_t time_ns, size_t begin, size_t end,
                                Arena *arena, PerfIntervals *out, Error *err);

/* Counts the intervals towards the totals that a summary is told by. */
void perf_pattern_add_totals(const PerfPattern *self, uint32_t run, const PerfInterval *intervals, size_t count);
