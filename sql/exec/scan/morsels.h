/* Cuts what a scan is to read into morsels: some short series, or some blocks of long ones. */
#pragma once
#include "sql/exec/scan/scan.h"

/* Of each of these series, the blocks from `begin` up to `end`. */
typedef struct {
    const uint32_t *series;
    uint32_t count, begin, end;
    const TimeRange *times; /* If any of a scan's tiles has one, all do. It takes the place of the target's. */
} Tile;

typedef struct {
    Tile *tiles;
    size_t count;
} ScanMorsels;

/* Whether the nodes above use the time but not the order, so that series which line up are worth reading together. */
bool scan_groups_by_time(const Plan *plan);
/* Finds out whether the target `is_short`. The last minutes of a long history are then cut into morsels and batches by
 * their own size, not by that of their series. */
MUST_USE bool scan_measure_range(Operator *scan, ScanTarget *target, Error *err);
/* It may reorder the series of the target. */
MUST_USE bool scan_cut_morsels(Operator *scan, ScanTarget *target, ScanMorsels *out, Error *err);

/* partitions.c. For a request for partitions. It gives no tiles if they would not keep all threads busy, or
 * would not pay. */
MUST_USE bool scan_cut_partitions(Operator *scan, const ScanTarget *target, ScanMorsels *out, Error *err);
/* Reorders the target, so that series which agree in the keys that the query uses, and so may share a group, are
 * neighbours. A page then no longer goes by ids, and its rows are an estimate. */
MUST_USE bool scan_cluster_series(Operator *scan, ScanTarget *target, Error *err);
