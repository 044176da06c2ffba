/* Finds where the level of some series changes for good: the phases of a run, and the steps in a history.
 *
 * The method is seeded binary segmentation with greedy selection (Kovács, Bühlmann, Li and Munk, Biometrika 2023),
 * which takes O(n log n) time. A Hampel filter first takes out lone outliers. Afterwards each change must pass Welch's
 * test between the segments on its two sides, so a noisy stretch is judged by its own noise. */
#pragma once
#include "storage/base/arena.h"

typedef struct {
    const double *const *series; /* Measured together; a change in any counts. NaN is a missing value. */
    size_t series_count, length;
    size_t shortest;     /* The fewest points in a segment. Less than 3 means 3. */
    double least_change; /* As a fraction of the larger level. Smaller changes are ignored, however certain. */
    bool is_correlated;  /* Noise may carry over from point to point, as it does between a run's intervals. */
} ChangeSearch;

typedef struct {
    size_t *places; /* The first point of each segment but the first, in order. */
    size_t count;
} ChangePoints;

MUST_USE bool change_points_find(ChangeSearch search, Arena *arena, ChangePoints *out, Error *err);
