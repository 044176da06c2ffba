/* Joins series to series on their keys and their time, without holding any rows.
 *
 * Only the right table's series keys are indexed. For each segment, a run of left rows with one key and rising times,
 * the matching right series are read over the same time; short ones are read many at once. If both sides have the same
 * times the rows pair up as they lie; otherwise the times are merged.
 *
 * A field that rises in every series may take the place of the time. The "times" are then the ranks of its values. */
#pragma once
#include "sql/exec/join/join.h"
#include "sql/exec/scan/scan.h"

struct SeriesJoin {
    const ScanPlan *scan;
    const ScanTarget *target;
    JoinKey *keys; /* The join's, without the time. They make up the index. */
    Reader **readers;
};

/* series_index.c. Leaves `join->series` NULL if the inputs do not suit it. */
MUST_USE bool series_join_prepare(Join *join, Error *err);
void series_join_close(Join *join);

/* series_probe.c */
MUST_USE bool series_join_probe(Probe *probe, Error *err);
