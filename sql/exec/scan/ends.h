/* For a scan with `SeriesEnds`: finds out, as its rows go by, how far it must read. */
#pragma once
#include "sql/exec/scan/target.h"

/* What is still wanted of the series that is being read from one end, block by block. */
typedef struct {
    const SeriesEnds *ends;
    bool backward;
    uint32_t series; /* UINT32_MAX at first. */
    uint64_t rows;
    uint64_t values; /* A bit for each of `ends->values` that has only been NULL. */
} EndSearch;

/* Takes note of a batch of one series whose `mask` passed the filter, and may clear those that are too many. Returns
 * whether the series has now given enough. */
bool end_search_take(EndSearch *search, Worker *worker, uint32_t series, const Rows *rows, uint64_t *mask);

/* For ends that are counted in buckets: narrows the target's range to them. */
MUST_USE bool scan_narrow_to_buckets(Operator *scan, ScanTarget *target, Error *err);
