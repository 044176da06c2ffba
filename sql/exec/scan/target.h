/* What a scan must read: its filter is split into a choice of series, a range of time, and a rest for the rows. */
#pragma once
#include "sql/exec/operator.h"
#include "sql/plan/properties.h"
#include "storage/read/reader.h"

/* Up to BATCH_ROWS of the chosen series, in ascending order. */
typedef struct {
    uint32_t *series;
    uint32_t count;
    uint64_t rows;
} SeriesPage;

/* Lets an operator above rule out series by their keys. */
typedef struct SeriesChooser {
    ColumnList used;
    /* `keys` has a row for each of a page's series. It clears those of `mask` that are not wanted, and, unless `ranges`
     * is NULL, sets the times that are wanted of the others. Any thread may call it. */
    bool (*choose)(const struct SeriesChooser *self, Worker *worker, const Rows *keys, uint64_t *mask,
                   TimeRange *ranges, Error *err);
    bool sets_ranges, one_instant; /* The second is whether each range is of a single time. */
    bool is_exact;                 /* Every series that it keeps has a match, unless the join has more to test. */
    const struct SeriesChooser *next;
} SeriesChooser;

typedef struct {
    SeriesPage *pages;
    size_t page_count;
    uint32_t series_count;
    uint64_t rows;
    TimeRange range;
    TimeRange *series_ranges; /* By id; or NULL. */
    bool is_short;            /* Each series has few rows in the range. All `rows` are then estimates of those. */
    bool one_instant;         /* As in a chooser. */
    Expr *rest;               /* Or NULL. */
    ZoneFilter *zone_filters; /* By ColumnId, from the rest. */
    uint32_t zone_filter_count;
} ScanTarget;

/* From the `run` of `op`, whose arena holds the result. `choosers` is a list, or NULL. */
MUST_USE bool scan_target(Operator *op, const ScanPlan *scan, const SeriesChooser *choosers, ScanTarget *out,
                          Error *err);
/* A reader of the scan's columns, with the target's range and zone-map filters. */
MUST_USE Reader *scan_reader(const ScanPlan *scan, const ScanTarget *target, Budget *budget, Error *err);
MUST_USE bool scan_add_zone_filters(const ScanPlan *scan, Reader *reader, const ZoneFilter *zone_filters,
                                    uint32_t count, Error *err);

/* A reader's batch as rows in the worker's scratch space, and those of them that meet `filter`, which may be NULL. */
MUST_USE bool scan_batch_rows(const ScanPlan *scan, const Expr *filter, Worker *worker, const Batch *batch, Rows *out,
                              uint64_t *mask, Error *err);

/* Rows that hold the `wanted` key columns of a page's series, deferred, in the worker's scratch space. The page is not
 * empty. */
MUST_USE bool scan_page_keys(const ScanPlan *scan, ColumnList wanted, const SeriesPage *page, Worker *worker, Rows *out,
                             Error *err);
