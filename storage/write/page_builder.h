/* Makes the next version of a page from the old one and new contents for some of its series. Packs whose heads have
 * not changed are kept. One builder serves many pages in turn. */
#pragma once
#include "storage/table/page.h"
#include "storage/write/chunk_maker.h"

/* A last chunk with more values than this is better encoded at once than copied. */
enum { MOST_TAIL_VALUES = 4 * BATCH_ROWS };

/* Start from `page_builder()`. */
typedef struct {
    const TablePage *old;
    TablePage *page;
    uint64_t changed;            /* A bit for each slot. */
    Span tails[PAGE_SERIES];     /* Of changed slots, in `rows`: the head, or else the last chunk. */
    Span new_lists[PAGE_SERIES]; /* Of changed slots, in `chunks`. */
    const Chunk **chunks;
    size_t chunk_count, chunk_capacity, listed_count;
    Span packs[MAX_PACKS]; /* The old ones, in `rows`; empty until they are needed. */
    ColumnBuffer rows, pack;
    Arena text; /* Rewound for each page. */
} PageBuilder;

PageBuilder page_builder(const Definition *definition, Budget *budget);
void page_builder_free(PageBuilder *builder);

MUST_USE bool page_builder_begin(PageBuilder *builder, const TablePage *old, Error *err);
/* Appends a series' old head to `buffer`. In a table without time, its rows are numbered from `first_id`. */
MUST_USE bool page_builder_read_head(PageBuilder *builder, size_t slot, int64_t first_id, ColumnBuffer *buffer,
                                     Error *err);
/* Room for more chunks of the series that will be set next, which the builder then owns. They start out NULL. */
MUST_USE const Chunk **page_builder_add_chunks(PageBuilder *builder, size_t count, Error *err);
/* Gives a series the chunks that were just added, unless it was given old ones with `page_share_chunks`; and then the
 * rows of `tail`, as its head or as one more chunk. */
MUST_USE bool page_builder_set(PageBuilder *builder, size_t slot, const ColumnBuffer *tail, bool as_head, Error *err);
/* The caller releases the page, which is NULL if it has no rows. */
MUST_USE bool page_builder_finish(PageBuilder *builder, ChunkMaker *maker, const TablePage **page, Error *err);
