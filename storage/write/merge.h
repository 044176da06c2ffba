/* Merges new rows into a series and takes deleted rows out, keeping every chunk that neither touches. */
#pragma once
#include "storage/base/cancel.h"
#include "storage/base/pool.h"
#include "storage/table/table_parts.h"
#include "storage/write/fragment_cache.h"
#include "storage/write/page_builder.h"
#include "storage/write/writer.h"

/* In a table without time, the order of a row that goes at the end of its series. */
#define ORDER_LAST INT64_MAX

/* Some of the 64 row ids from `first` on, which is a multiple of 64. */
typedef struct {
    int64_t first;
    uint64_t bits;
} RowWord;

typedef struct {
    const RowWord *begin, *end; /* Ascending, and none empty. */
} RowSet;

/* So many that a commit which gives each a row is slow unless it spreads the folding of heads over time. */
static inline bool has_many_series(const Table *table) { return table->series_count > 32 * PAGE_SERIES; }

/* One thread's means for rebuilding pages. */
typedef struct {
    const Table *table;
    const Cancel *cancel;
    Pool *pool;          /* If not NULL, its threads share the encoding of a long run of new rows. */
    ChunkMaker **makers; /* One for each worker, made when first needed. */
    size_t worker;
    PageBuilder builder;
    ColumnBuffer incoming; /* The caller puts the page's new rows here. */
    ColumnBuffer merged;   /* Rows of the current series that are not yet in a chunk. */
    FragmentCache old_fragments;
    uint64_t repeats, reopened; /* Rows that were skipped, and old rows that were encoded again. */
    uint64_t conflicts;         /* Those of the skipped rows that differed. */
    ConflictAction on_conflict;
    bool saves_memory;  /* Starts a new chunk rather than copy a large one to extend it. */
    bool folds_heads;   /* Of the current page's long series, even those that have room. */
    bool only_appended; /* To the current page. */
    uint32_t *picks;
    size_t pick_capacity;
} Merger;

Merger merger_make(const Table *table, ChunkMaker **makers, size_t worker, const Cancel *cancel);
void merger_free(Merger *merger);
MUST_USE ChunkMaker *merger_maker(Merger *merger, size_t worker, Error *err);

/* Gives the builder the series' new contents. `rows` of `incoming` are in order of arrival. */
MUST_USE bool merge_series(Merger *merger, uint32_t series, Span rows, RowSet deleted, Error *err);
