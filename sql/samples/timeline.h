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
    Track *tracks;
    size_t track_count;
    const char *step; /* SQL for the step that a sample is in. */
    int64_t *steps;   /* Its value in each. */
} Timeline;

/* Narrows the analysis to the run that its option names, or else to the first that did not fail. */
MUST_USE bool timeline_choose_run(Analysis *self, Error *err);
/* With a step for each interval, or for each few if there are thousands; none if the run has no intervals. It has all
 * tracks but the metrics. */
MUST_USE bool timeline_load(const Analysis *self, Timeline *out, Error *err);
/* The same in longer steps: from the start, and from each of the `places`. */
MUST_USE bool timeline_merge(const Analysis *self, const Timeline *fine, const size_t *places, size_t count,
                             Timeline *out, Error *err);
MUST_USE bool timeline_add_metrics(const Analysis *self, Timeline *timeline, Error *err);
