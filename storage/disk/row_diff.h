/* Finds the rows in which two versions of a page differ, so that a small commit is logged as what it wrote and not as
 * the chunks that it made. */
#pragma once
#include "storage/disk/changes.h"
#include "storage/write/fragment_cache.h"

typedef struct {
    ColumnBuffer rows;
    int64_t *series;
    size_t capacity;
} RowList;

typedef struct {
    RowRange *items;
    size_t count, capacity;
} RangeList;

/* The changes that have been found, and wait to be written. changes.h says what each list means. */
typedef struct {
    Budget *budget;
    RangeList deleted, trimmed;
    RowList inserted, appended;
    Arena text; /* Of those rows. */
    size_t text_bytes, text_limit;
    uint64_t compared; /* Rows that were decoded in series with deletions or insertions, which a replay must redo. */
    FragmentCache old_fragments, new_fragments;
    Encoder encoder;
    int64_t previous[];
} RowDiff;

MUST_USE RowDiff *row_diff_create(const Definition *definition, Budget *budget, Error *err);
/* Accepts NULL. */
void row_diff_destroy(RowDiff *diff);

static inline size_t row_diff_size(const RowDiff *diff) {
    return diff->deleted.count + diff->trimmed.count + diff->inserted.rows.rows + diff->appended.rows.rows;
}

/* Adds the changes to the table's page `index` if they all lie in its layers. `*added` says whether they do. */
MUST_USE bool row_diff_add_layers(RowDiff *diff, const Table *table, size_t index, const TablePage *old, bool *added,
                                  Error *err);
/* This needs the page to be packed, and the old one too unless it has the same lineage.
 * It adds the changes to the table's page `index`, unless they are more than `most` rows and ranges, or hold much text.
 * `*fits` says which. */
MUST_USE bool row_diff_add_page(RowDiff *diff, size_t index, const TablePage *old, const TablePage *page, size_t most,
                                bool *fits, Error *err);
/* Writes the changes to a record, and forgets them. */
void row_diff_write(RowDiff *diff, uint64_t table, StreamOut *out);
