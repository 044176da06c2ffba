/* Rows that come in a scan's order, in groups that a series passes through and never returns to. Call its rows in one
 * group a visit. A visit with other rows of the series on both sides is whole. Just the visits at the two ends of a
 * long series' batch may be parts.
 *
 * If each group holds one stretch of time, those other rows also bound the group, so they show whether the series
 * lasts. It nearly always does, and then only adds to a sum; if not, the bounds from all series mostly settle it.
 * Groups that go by a field that never falls have no such bounds. Their visits go to the log, which keeps one entry for
 * all that line up. */
#pragma once
#include "sql/functions/aggregates/statistics_kernels.h"
#include "sql/functions/counter/rate_state.h"

/* A batch, flat. A row that covers no known time has zero for that. */
typedef struct {
    const Slices *in;
    double *increments;
    const double *micros;
    const int64_t *times, *continues;
    bool has_holes; /* Whether any such row is not its series' first here. Then all have zero increments. */
    Ticks ticks;
} Samples;

/* In place of a series' id: the batch has all its rows. */
enum { WHOLE_SERIES = -1 };

/* Some rows of one series, and the slice that holds the first. */
typedef struct {
    int64_t series;
    uint16_t begin, end, slice; /* So small that it is passed in registers. */
} Run;

static ALWAYS_INLINE double sum_of(const double *values, size_t count) {
    enum { WORTH_A_KERNEL = 12 };
    if (count >= WORTH_A_KERNEL)
        return statistics_kernels()->sum(values, count);
    double sum = values[0];
    for (size_t i = 1; i < count; i++)
        sum += values[i];
    return sum;
}

/* Flattens the first two arguments. `room` gets the increments, with zero where the time that they cover is unknown. */
MUST_USE bool load_increments(const Slices *in, double *room, Error *err);
/* `room` is for the increments. */
MUST_USE bool load_samples(const Slices *in, double *room, Samples *out, Error *err);

/* The first and last visits in a batch of one series. The second is empty if there is only one. */
void find_outer_visits(const Slices *in, int64_t series, Run *head, Run *tail);
/* Takes the visits that have rows of `run` on both sides, and gives the two that do not. */
MUST_USE bool take_inner_visits(const Samples *samples, Run run, Run *head, Run *tail, Error *err);
MUST_USE bool take_outer_visits(const Samples *samples, Run head, Run tail, Error *err);
/* Whole series, each up to its place in `ends`. It overwrites the increments. */
MUST_USE bool take_short_series(const Samples *samples, const uint16_t *ends, size_t count, Error *err);
/* Any batch, row by row. */
MUST_USE bool take_rows(const Slices *in, Error *err);
