/* One run over time, with its CPUs and cgroups taken together: what phases are found in, and what a report draws. */
#pragma once
#include "sql/samples/analysis.h"

typedef enum { TRACK_METRIC, TRACK_SHARE, TRACK_RATE, TRACK_GAUGE } TrackKind;

typedef struct {
    const char *name, *scope, *unit; /* The last two may be empty. Only gauges have a scope, such as a disk. */
    TrackKind kind;
    double *values; /* For each step; NaN where there is none. */
} Track;

typedef struct {
    size_t length;
    double start, *ends; /* In elapsed seconds; in readings, where a tool printed no times. */
    Track *tracks;       /* In the order of their kinds. */
    size_t track_count;
} Timeline;

/* Narrows the analysis to the run that its option names, or else to the first that did not fail. */
MUST_USE bool timeline_choose_run(Analysis *self, Error *err);
/* With a step for each interval, or for each few if there are thousands. None if the run has no intervals. */
MUST_USE bool timeline_load(const Analysis *self, Timeline *out, Error *err);
/* With a step up to each of the `cuts`, and one after the last. */
MUST_USE bool timeline_load_between(const Analysis *self, const double *cuts, size_t count, Timeline *out, Error *err);
