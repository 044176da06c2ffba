/* The rows of 64 series with consecutive ids. A series is a list of chunks in time order, then a head: its latest few
 * rows. The heads of neighbouring series are encoded end to end in a shared chunk, a pack. So a short series costs no
 * allocation of its own, and adding a row re-encodes one pack. Neither a page nor a list changes once it is shared. */
#pragma once
#include "storage/table/chunk.h"

enum { PAGE_SERIES = 64, HEAD_ROWS = 64, MAX_PACKS = PAGE_SERIES * HEAD_ROWS / BATCH_ROWS };

typedef struct {
    References references;
    uint32_t count; /* At least 1. */
    uint64_t rows;
    const Chunk *chunks[];
} ChunkList;

/* What pages add up to. */
typedef struct {
    uint64_t rows;
    uint32_t series; /* That have rows. */
    int64_t min_time, max_time;
} Totals;

#define NO_TOTALS ((Totals){.min_time = INT64_MAX, .max_time = INT64_MIN})

typedef struct {
    References references;
    uint8_t pack_shift; /* The head in a slot lies in pack `slot >> pack_shift`. */
    bool is_lost;       /* In a salvage: it stands for rows that could not be saved, and stays empty. */
    uint32_t arrivals;  /* Rows that it has been given, wrapping. It times the folding of heads. */
    uint64_t lineage;   /* A page has that of an earlier version only if rows were just appended in between. */
    uint64_t listed;    /* A bit for each slot that has a list. Short series are read without a look at `lists`. */
    Totals totals;
    const Chunk *packs[MAX_PACKS]; /* NULL where it would be empty. */
    uint8_t head_rows[PAGE_SERIES];
    uint16_t head_starts[PAGE_SERIES]; /* Within the pack. */
    /* For each slot; NULL for a series that is all head. Versions that differ only in their heads share the array. */
    const ChunkList **lists;
} TablePage;

/* One chunk of a series, or its head. */
typedef struct {
    const Chunk *chunk;
    uint16_t begin, end;
    bool is_head;
} Fragment;

/* Stands for any page that has no rows. */
extern const TablePage EMPTY_PAGE;

void totals_add(Totals *totals, Totals more);

/* Takes over the references to the chunks, unless it fails. */
MUST_USE const ChunkList *chunk_list_create(const Chunk *const *chunks, size_t count, Budget *budget, Error *err);
/* These three accept NULL. */
const ChunkList *chunk_list_retain(const ChunkList *list);
const TablePage *page_retain(const TablePage *page);
void page_release(const TablePage *page);

/* An empty page. Fill in `lists` and `head_rows`, call `page_lay_out`, fill in `packs`, and call `page_add_up`. */
MUST_USE TablePage *page_create(Budget *budget, Error *err);
/* Decides which heads share a pack. Stored files rely on its rule. */
void page_lay_out(TablePage *page);
uint32_t page_pack_rows(const TablePage *page, size_t pack);
void page_add_up(TablePage *page);

/* A page of the same lineage, with the same lists. Fill in `head_rows`, call `page_lay_out`, fill in `packs`, and call
 * `page_add_heads` with the number of rows that the heads have gained. */
MUST_USE TablePage *page_extend(const TablePage *old, Budget *budget, Error *err);
void page_add_heads(TablePage *page, uint32_t rows);

/* These need a page that has been added up. */
static inline bool page_has_list(const TablePage *page, size_t slot) { return page->listed >> slot & 1; }
static inline uint32_t page_chunk_count(const TablePage *page, size_t slot) {
    return page_has_list(page, slot) ? page->lists[slot]->count : 0;
}
static inline uint32_t page_fragment_count(const TablePage *page, size_t slot) {
    return page_chunk_count(page, slot) + (page->head_rows[slot] > 0);
}
static inline uint64_t page_series_rows(const TablePage *page, size_t slot) {
    return (page_has_list(page, slot) ? page->lists[slot]->rows : 0) + page->head_rows[slot];
}
static inline Fragment page_head(const TablePage *page, size_t slot) {
    uint16_t start = page->head_starts[slot];
    return (Fragment){page->packs[slot >> page->pack_shift], start, (uint16_t)(start + page->head_rows[slot]), true};
}
static inline Fragment page_fragment(const TablePage *page, size_t slot, size_t index) {
    if (index < page_chunk_count(page, slot)) {
        const Chunk *chunk = page->lists[slot]->chunks[index];
        return (Fragment){chunk, 0, chunk->rows};
    }
    return page_head(page, slot);
}
/* For code that rewrites or compares one page after another. It does not look into the pack, which may be NULL or gone.
 */
static ALWAYS_INLINE void pack_prefetch(const Chunk *pack) {
    enum { USUAL_PACK_BYTES = 1536 };
    for (size_t offset = 0; pack != NULL && offset < USUAL_PACK_BYTES; offset += CACHE_LINE)
        __builtin_prefetch((const char *)pack + offset);
}
/* The first of a series' chunks that ends at or after `time`; their count if there is none. */
uint32_t page_find_chunk(const TablePage *page, size_t slot, int64_t time);

/* A row's id is its series, its fragment and its row within that. Ids rise in the table's order. */
enum { ROW_ID_FRAGMENT_SHIFT = 10, ROW_ID_SERIES_SHIFT = 36 };
_Static_assert(BATCH_ROWS == 1 << ROW_ID_FRAGMENT_SHIFT, "a full chunk's ids run on into the next chunk's");

static inline int64_t row_id(uint32_t series, uint32_t fragment, uint32_t row) {
    return (int64_t)(((uint64_t)series << ROW_ID_SERIES_SHIFT) + ((uint64_t)fragment << ROW_ID_FRAGMENT_SHIFT) + row);
}
static inline uint32_t row_id_series(int64_t id) { return (uint32_t)(id >> ROW_ID_SERIES_SHIFT); }
