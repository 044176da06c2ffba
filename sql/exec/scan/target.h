/* What a scan must read: its filter is split into a choice of series, a range of time, and a rest for the rows. */
#pragma once
#include "sql/exec/operator.h"
#include "sql/plan/properties.h"
#include "storage/read/reader.h"

/* The chosen series among BATCH_ROWS consecutive ids. */
typedef struct {
    uint32_t *series;
    uint32_t count;
    uint64_t rows;
} SeriesPage;

typedef struct {
    SeriesPage *pages;
    size_t page_count;
    uint32_t series_count;
    uint64_t rows;
    TimeRange range;
    Expr *rest;               /* Or NULL. */
    ZoneFilter *zone_filters; /* By ColumnId, from the rest. */
    uint32_t zone_filter_count;
} ScanTarget;

/* From the `run` of `op`, whose arena holds the result. */
MUST_USE bool scan_target(Operator *op, const ScanPlan *scan, ScanTarget *out, Error *err);
/* A reader of the scan's columns, with the target's range and zone-map filters. */
MUST_USE Reader *scan_reader(const ScanPlan *scan, const ScanTarget *target, Budget *budget, Error *err);
MUST_USE bool scan_add_zone_filters(const ScanPlan *scan, Reader *reader, const ZoneFilter *zone_filters,
                                    uint32_t count, Error *err);

/* Rows that hold the `wanted` key columns of one page's series, chosen or not, in the worker's scratch space. */
MUST_USE bool scan_page_keys(const ScanPlan *scan, ColumnList wanted, size_t page, Worker *worker, Rows *out,
                             Error *err);
