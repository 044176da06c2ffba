/* Rows that wait to be merged into a table. Workers check and copy them; then one thread puts the copies in order of
 * arrival, gives new series their ids in that order, and sorts the rows by page. */
#pragma once
#include "storage/write/merge.h"
#include "storage/write/staged_runs.h"

typedef struct {
    Arena arena, unsettled, scratch; /* They last until the rows are merged, settled, and copied. */
    StagedBatch **batches;
    RowWord *deleted;
    size_t batch_count, batch_capacity, deleted_count, deleted_capacity;
    size_t settled_count; /* Batches whose series are known. */
    size_t rows, bytes;
    const uint32_t *last_series; /* Of the latest batch's rows, as they came. Valid once settled, until the next. */
    int64_t min_time;            /* Of all rows so far, if the table has a retention. */
} Stage;

Stage stage_make(Budget *budget);

/* These are for workers. `order` is the time column, row ids or NULL; `columns` are the table's. `series` is NULL, or
 * has each row's id, in place of the key columns. */
MUST_USE bool stage_rows(Stage *stage, const Table *table, uint64_t morsel, Vector *columns, Vector *order,
                         const uint32_t *series, uint32_t rows, Error *err);
MUST_USE bool stage_deletions(Stage *stage, Vector *ids, uint32_t rows, Error *err);
/* Rows of one fragment. */
MUST_USE bool stage_delete_range(Stage *stage, int64_t first_id, uint32_t rows, Error *err);

/* For rows that are already checked, and whose series are known: the caller fills a blank batch and then adds it. */
MUST_USE StagedBatch *stage_blank_batch(Stage *stage, const Definition *definition, uint32_t rows, Error *err);
MUST_USE bool stage_add_batch(Stage *stage, StagedBatch *batch, Error *err);
/* Memory that lasts as long as the rows. */
MUST_USE void *stage_alloc(Stage *stage, size_t size, Error *err);

/* How much may be staged at once: `wanted`, or less under a memory limit. */
size_t stage_most_bytes(const Budget *budget, size_t wanted);

/* Forgets the rows, but keeps their memory, and the deletions. */
void stage_clear(Stage *stage);
void stage_free(Stage *stage);

/* Gives ids to the new series among the batches that were staged since the last call. */
MUST_USE bool stages_settle(Stage *stages, size_t count, Table *draft, const Cancel *cancel, Error *err);
/* After that: all rows by page, and within a page in order of arrival. The caller frees `*out`. */
MUST_USE bool stages_list_runs(Stage *stages, size_t count, const Table *table, StagedRun **out, size_t *out_count,
                               Error *err);
/* All deletions. They lie in the first stage, until more are staged. */
MUST_USE bool stages_take_deletions(Stage *stages, size_t count, RowSet *out, Error *err);
