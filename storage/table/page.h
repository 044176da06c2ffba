/* The rows of 64 series with consecutive ids. A series is a list of chunks in time order, then a head: its latest few
 * rows. The heads of neighbouring series are encoded end to end in a shared chunk, a pack. So a short series costs no
 * allocation of its own, and adding a row re-encodes one pack. One with a single chunk needs no list, and if that is
 * small it lies in the page's slab. Neither a page nor a list changes once it is shared, except that a page with
 * layers may be given its packs: see layer.h. */
#pragma once
#include "storage/table/chunk.h"

enum { PAGE_SERIES = 64, HEAD_ROWS = 64, MAX_PACKS = PAGE_SERIES * HEAD_ROWS / BATCH_ROWS };

typedef struct {
    References references;
    uint32_t count; /* At least 2. */
    uint64_t rows;
    const Chunk *chunks[];
} ChunkList;

/* What a page has for one series. It is NULL for one that is all head. */
typedef union {
    const ChunkList *list;
    const Chunk *sole;
} ListOrChunk;

/* A series' chunks, borrowed from their page. */
typedef struct {
    const Chunk *const *items;
    uint32_t count;
} Chunks;

/* What pages add up to. */
typedef struct {
    uint64_t rows;
    uint32_t series;  /* That have rows. */
    uint32_t layered; /* Pages that were made with layers, and may still have them. */
    int64_t min_time, max_time;
} Totals;

typedef struct Layer Layer;

#define NO_TOTALS ((Totals){.min_time = INT64_MAX, .max_time = INT64_MIN})

typedef struct {
    References references;
    uint8_t pack_shift; /* The head in a slot lies in pack `slot >> pack_shift`. */
    bool is_lost;       /* In a salvage: it stands for rows that could not be saved, and stays empty. */
    uint32_t arrivals;  /* Rows that it has been given, wrapping. It times the folding of heads. */
    uint64_t lineage;   /* A page has that of an earlier version only if rows were just appended in between. */
    uint64_t listed;    /* A bit for each slot that has chunks. Short series are read without a look at `lists`. */
    uint64_t sole;      /* And for each that has just one. */
    Totals totals;
    const Layer *_Atomic layers;   /* The top one. */
    const Chunk *packs[MAX_PACKS]; /* Once it has no layers. NULL where it would be empty. */
    uint8_t head_rows[PAGE_SERIES];
    uint16_t head_starts[PAGE_SERIES]; /* Within the pack. */
    ListOrChunk *lists;                /* For each slot. Versions that differ only in their heads share the array. */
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

/* Both accept NULL. */
const TablePage *page_retain(const TablePage *page);
void page_release(const TablePage *page);

/* An empty page. Give its series their chunks, fill in `head_rows`, call `page_lay_out`, fill in `packs`, and call
 * `page_gather_chunks` and `page_add_up`. */
MUST_USE TablePage *page_create(Budget *budget, Error *err);
/* Takes over the references to the chunks, unless it fails; it may then have exchanged some. */
MUST_USE bool page_set_chunks(TablePage *page, size_t slot, const Chunk **chunks, size_t count, Budget *budget,
                              Error *err);
void page_share_chunks(TablePage *page, size_t slot, const TablePage *from, size_t from_slot);
MUST_USE bool page_gather_chunks(TablePage *page, Budget *budget, Error *err);
/* Decides which heads share a pack. Stored files rely on its rule. */
void page_lay_out(TablePage *page);
uint32_t page_pack_rows(const TablePage *page, size_t pack);
void page_add_up(TablePage *page);

/* A page of the same lineage, with the same lists, in which the head in slot i has `starts[i + 1] - starts[i]` more
 * rows. Give it packs or a layer, and call `page_add_heads` with the number of those rows. */
MUST_USE TablePage *page_extend(const TablePage *old, const uint32_t *starts, Budget *budget, Error *err);
void page_add_heads(TablePage *page, uint32_t rows);

static inline bool page_is_packed(const TablePage *page) {
    return atomic_load_explicit(&((TablePage *)page)->layers, memory_order_acquire) == NULL;
}
/* For prefetching. NULL if the page has layers. */
static inline const Chunk *page_pack_if_ready(const TablePage *page, size_t pack) {
    return page_is_packed(page) ? page->packs[pack] : NULL;
}
static inline bool page_has_list(const TablePage *page, size_t slot) { return page->listed >> slot & 1; }
static inline bool page_has_sole_chunk(const TablePage *page, size_t slot) { return page->sole >> slot & 1; }
static inline Chunks page_chunks(const TablePage *page, size_t slot) {
    if (((page->listed & ~page->sole) >> slot & 1) == 0)
        return (Chunks){&page->lists[slot].sole, page_has_sole_chunk(page, slot)};
    return (Chunks){page->lists[slot].list->chunks, page->lists[slot].list->count};
}
static inline uint32_t page_chunk_count(const TablePage *page, size_t slot) { return page_chunks(page, slot).count; }
static inline uint32_t page_fragment_count(const TablePage *page, size_t slot) {
    return page_chunk_count(page, slot) + (page->head_rows[slot] > 0);
}
static inline uint64_t page_series_rows(const TablePage *page, size_t slot) {
    if (!page_has_list(page, slot))
        return page->head_rows[slot];
    ListOrChunk own = page->lists[slot];
    return (page_has_sole_chunk(page, slot) ? own.sole->rows : own.list->rows) + page->head_rows[slot];
}
static inline Fragment page_head(const TablePage *page, size_t slot) {
    ASSERT(page_is_packed(page));
    uint16_t start = page->head_starts[slot];
    return (Fragment){page->packs[slot >> page->pack_shift], start, (uint16_t)(start + page->head_rows[slot]), true};
}
static inline Fragment page_fragment(const TablePage *page, size_t slot, size_t index) {
    Chunks chunks = page_chunks(page, slot);
    return index < chunks.count ? (Fragment){chunks.items[index], 0, chunks.items[index]->rows} : page_head(page, slot);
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
