/* Cuts what a scan is to read into morsels: some short series, or some blocks of long ones. */
#pragma once
#include "sql/exec/scan/target.h"

/* Of each of these series, the blocks from `begin` up to `end`. */
typedef struct {
    const uint32_t *series;
    uint32_t count, begin, end;
} Tile;

typedef struct {
    Tile *tiles;
    size_t count;
    bool any_order;      /* The steps above do not mind in which order the rows come. */
    bool groups_by_time; /* They use the time too, so series that line up are worth reading together. */
} ScanMorsels;

/* From the scan's `run`. It may reorder the series within the target's pages. */
MUST_USE bool scan_cut_morsels(Operator *scan, ScanTarget *target, ScanMorsels *out, Error *err);
/* For `wants_keys_together`. It gives no tiles if they would not keep all threads busy, or would not pay. */
MUST_USE bool scan_cut_by_keys(Operator *scan, const ScanTarget *target, uint64_t keys, ScanMorsels *out, Error *err);
