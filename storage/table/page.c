#include "storage/table/page.h"
#include "storage/table/layer.h"

enum { WIDEST_PACK_SHIFT = 6, NARROWEST_PACK_SHIFT = 4, USUAL_PACK_ROWS = 768 };
_Static_assert(PAGE_SERIES == 1 << WIDEST_PACK_SHIFT && MAX_PACKS == PAGE_SERIES >> NARROWEST_PACK_SHIFT,
               "even full heads fit the narrowest packs");
_Static_assert(PAGE_SERIES <= (int)SLAB_CHUNKS, "one slab serves a page");

typedef struct {
    References references;
    ListOrChunk lists[PAGE_SERIES];
} ListArray;

static ListOrChunk no_lists[PAGE_SERIES]; /* For every page that has none. */

const TablePage EMPTY_PAGE = {
    .pack_shift = WIDEST_PACK_SHIFT, .totals = {.min_time = INT64_MAX, .max_time = INT64_MIN}, .lists = no_lists};

void totals_add(Totals *totals, Totals more) {
    totals->rows += more.rows;
    totals->series += more.series;
    totals->layered += more.layered;
    totals->min_time = MIN(totals->min_time, more.min_time);
    totals->max_time = MAX(totals->max_time, more.max_time);
}

/* Its chunks leave their slabs, which would else stay for as long as any one series keeps its first rows. */
static const ChunkList *chunk_list_create(const Chunk **chunks, size_t count, Budget *budget, Error *err) {
    uint64_t rows = 0;
    for (size_t i = 0; i < count; rows += chunks[i++]->rows)
        if (chunks[i]->in_slab && !chunk_leave_slab(&chunks[i], budget, err))
            return NULL;
    ChunkList *list = memory_alloc(budget, sizeof *list + count * sizeof(Chunk *), err);
    if (list == NULL)
        return NULL;
    *list = (ChunkList){{1}, (uint32_t)count, rows};
    memcpy(list->chunks, chunks, count * sizeof(Chunk *));
    return list;
}

static void chunk_list_release(const ChunkList *list) {
    if (list == NULL || !references_drop(&list->references))
        return;
    for (size_t i = 0; i < list->count; i++)
        chunk_release(list->chunks[i]);
    memory_free(list);
}

static ListArray *list_array_of(const TablePage *page) {
    return page->lists != no_lists ? (ListArray *)((char *)page->lists - offsetof(ListArray, lists)) : NULL;
}

static void release_lists(const TablePage *page) {
    const ListArray *array = list_array_of(page);
    if (array == NULL || !references_drop(&array->references))
        return;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++) {
        if (page_has_sole_chunk(page, slot))
            chunk_release(array->lists[slot].sole);
        else
            chunk_list_release(array->lists[slot].list);
    }
    memory_free(array);
}

static uint64_t new_lineage(void) {
    static _Atomic uint64_t last;
    return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

/* Zeroed memory does not come from glibc's cache of freed blocks. From there, each new page would take an old one's
 * place and keep the holes around it from joining. */
TablePage *page_create(Budget *budget, Error *err) {
    ListArray *array = memory_zeroed(budget, 1, sizeof *array, err);
    TablePage *page = array != NULL ? memory_zeroed(budget, 1, sizeof *page, err) : NULL;
    if (page == NULL) {
        memory_free(array);
        return NULL;
    }
    array->references = (References){1};
    *page = (TablePage){{1}, .lineage = new_lineage(), .lists = array->lists};
    return page;
}

bool page_set_chunks(TablePage *page, size_t slot, const Chunk **chunks, size_t count, Budget *budget, Error *err) {
    ASSERT(!page_has_list(page, slot));
    if (count == 1)
        page->lists[slot].sole = chunks[0];
    else if (count > 1 && (page->lists[slot].list = chunk_list_create(chunks, count, budget, err)) == NULL)
        return false;
    page->listed |= (uint64_t)(count > 0) << slot;
    page->sole |= (uint64_t)(count == 1) << slot;
    return true;
}

void page_share_chunks(TablePage *page, size_t slot, const TablePage *from, size_t from_slot) {
    ASSERT(!page_has_list(page, slot));
    if (!page_has_list(from, from_slot))
        return;
    page->lists[slot] = from->lists[from_slot];
    page->listed |= UINT64_C(1) << slot;
    page->sole |= (uint64_t)page_has_sole_chunk(from, from_slot) << slot;
    if (page_has_sole_chunk(page, slot))
        chunk_retain(page->lists[slot].sole);
    else
        references_add(&page->lists[slot].list->references);
}

bool page_gather_chunks(TablePage *page, Budget *budget, Error *err) {
    const Chunk *chunks[PAGE_SERIES];
    uint8_t slots[PAGE_SERIES];
    size_t count = 0;
    FOR_MASK (slot, &page->sole, PAGE_SERIES) {
        slots[count] = (uint8_t)slot;
        chunks[count] = page->lists[slot].sole;
        count += chunks[count]->in_slab || chunk_size(chunks[count]) <= LARGEST_SLAB_CHUNK;
    }
    if (!chunks_gather_in_slab(chunks, count, budget, err))
        return false;
    for (size_t i = 0; i < count; i++)
        page->lists[slots[i]].sole = chunks[i];
    return true;
}

TablePage *page_extend(const TablePage *old, const uint32_t *starts, Budget *budget, Error *err) {
    TablePage *page = memory_alloc(budget, sizeof *page, err);
    if (page == NULL)
        return NULL;
    *page = (TablePage){{1},
                        .arrivals = old->arrivals,
                        .lineage = old != &EMPTY_PAGE ? old->lineage : new_lineage(),
                        .listed = old->listed,
                        .sole = old->sole,
                        .totals = old->totals,
                        .lists = old->lists};
    page->totals.layered = 0;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        page->head_rows[slot] = (uint8_t)(old->head_rows[slot] + starts[slot + 1] - starts[slot]);
    page_lay_out(page);
    if (list_array_of(page) != NULL)
        references_add(&list_array_of(page)->references);
    return page;
}

const TablePage *page_retain(const TablePage *page) {
    if (page != NULL)
        references_add(&page->references);
    return page;
}

void page_release(const TablePage *page) {
    if (page == NULL || !references_drop(&page->references))
        return;
    release_lists(page);
    layer_release(page->layers);
    for (size_t pack = 0; pack < MAX_PACKS; pack++)
        chunk_release(page->packs[pack]);
    memory_free(page);
}

/* Returns the rows of the largest pack. */
static uint32_t place_heads(TablePage *page, unsigned shift) {
    uint32_t rows = 0, most = 0;
    page->pack_shift = (uint8_t)shift;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++) {
        rows = slot % (1U << shift) == 0 ? 0 : rows;
        page->head_starts[slot] = (uint16_t)rows;
        rows += page->head_rows[slot];
        most = MAX(most, rows);
    }
    return most;
}

void page_lay_out(TablePage *page) {
    unsigned shift = WIDEST_PACK_SHIFT;
    while (place_heads(page, shift) > USUAL_PACK_ROWS && shift > NARROWEST_PACK_SHIFT)
        shift--;
}

uint32_t page_pack_rows(const TablePage *page, size_t pack) {
    size_t last = ((pack + 1) << page->pack_shift) - 1;
    return last < PAGE_SERIES ? (uint32_t)page->head_starts[last] + page->head_rows[last] : 0;
}

static void add_times(Totals *totals, const Chunk *earliest, const Chunk *latest) {
    if (earliest->time != NULL)
        totals_add(totals, (Totals){.min_time = chunk_first_time(earliest), .max_time = chunk_last_time(latest)});
}

static void count_series_and_pack_times(TablePage *page) {
    page->totals.series = 0;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        page->totals.series += page_has_list(page, slot) || page->head_rows[slot] > 0;
    for (size_t pack = 0; pack < MAX_PACKS; pack++)
        if (page->packs[pack] != NULL)
            add_times(&page->totals, page->packs[pack], page->packs[pack]);
}

void page_add_up(TablePage *page) {
    page->totals = NO_TOTALS;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++) {
        Chunks chunks = page_chunks(page, slot);
        page->totals.rows += page_series_rows(page, slot);
        if (chunks.count > 0)
            add_times(&page->totals, chunks.items[0], chunks.items[chunks.count - 1]);
    }
    count_series_and_pack_times(page);
    if (page->listed == 0) {
        release_lists(page);
        page->lists = no_lists;
    }
}

void page_add_heads(TablePage *page, uint32_t rows) {
    page->arrivals += rows;
    page->totals.rows += rows;
    count_series_and_pack_times(page);
}

uint32_t page_find_chunk(const TablePage *page, size_t slot, int64_t time) {
    Chunks chunks = page_chunks(page, slot);
    uint32_t low = 0, high = chunks.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (chunk_last_time(chunks.items[middle]) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
