/* Staged rows reach their pages in runs. Long runs cost less, and regular ones need no look at each row's series. */
#pragma once
#include "storage/base/pool.h"
#include "storage/table/page.h"
#include "storage/write/column_buffer.h"
#include "storage/write/staged_column.h"

/* A copy of one batch. */
typedef struct {
    uint64_t morsel;
    uint32_t rows, run_count; /* The runs may be left to be found later. */
    const struct StagedRun *runs;
    uint32_t *series;       /* NULL if the runs tell them all. */
    Vector *keys;           /* Kept only if some series is new, and `series` is not yet known. */
    StagedColumn columns[]; /* As in a column buffer. Row ids are always plain. */
} StagedBatch;

/* How a run goes through the series. Sorted rows stay on one, and rows in time order take them in turn. */
typedef enum { RUN_IRREGULAR, RUN_ONE_SERIES, RUN_IN_TURN } RunOrder;

/* Consecutive rows of a batch that belong to one page. */
typedef struct StagedRun {
    const StagedBatch *batch;
    uint32_t page : 24, slot : 6; /* Of its first row. */
    RunOrder order : 2;
    uint16_t begin, end;
} StagedRun;

/* Whether rows jump to and fro among a few pages. Then `order` lists them by page, and within one as they came. */
bool rows_order_by_page(const uint32_t *series, uint32_t rows, uint16_t *order);
/* `out` needs room for a run for each row. Returns their number. */
uint32_t runs_find(const StagedBatch *batch, StagedRun *out);
/* A stable radix sort, which may replace the array. */
MUST_USE bool runs_sort_by_page(StagedRun **runs, size_t count, size_t page_count, Budget *budget, Error *err);

/* Fills `buffer` with one page's rows, by series. Those of slot i lie from `starts[i]` up to `starts[i + 1]`. */
MUST_USE bool staged_runs_gather(const StagedRun *runs, size_t count, Pool *pool, const Cancel *cancel,
                                 ColumnBuffer *buffer, uint32_t starts[PAGE_SERIES + 1], Error *err);
