#include "storage/table/page.h"

enum { WIDEST_PACK_SHIFT = 6, NARROWEST_PACK_SHIFT = 4, USUAL_PACK_ROWS = 768 };
_Static_assert(PAGE_SERIES == 1 << WIDEST_PACK_SHIFT && MAX_PACKS == PAGE_SERIES >> NARROWEST_PACK_SHIFT,
               "even full heads fit the narrowest packs");

const Page EMPTY_PAGE = {.pack_shift = WIDEST_PACK_SHIFT, .totals = {.min_time = INT64_MAX, .max_time = INT64_MIN}};

void totals_add(Totals *totals, Totals more) {
    totals->rows += more.rows;
    totals->series += more.series;
    totals->min_time = MIN(totals->min_time, more.min_time);
    totals->max_time = MAX(totals->max_time, more.max_time);
}

const ChunkList *chunk_list_create(const Chunk *const *chunks, size_t count, Budget *budget, Error *err) {
    ChunkList *list = memory_alloc(budget, sizeof *list + count * sizeof(Chunk *), err);
    if (list == NULL)
        return NULL;
    *list = (ChunkList){{1}, (uint32_t)count};
    for (size_t i = 0; i < count; i++) {
        list->chunks[i] = chunks[i];
        list->rows += chunks[i]->rows;
    }
    return list;
}

const ChunkList *chunk_list_retain(const ChunkList *list) {
    if (list != NULL)
        references_add(&list->references);
    return list;
}

static void chunk_list_release(const ChunkList *list) {
    if (list == NULL || !references_drop(&list->references))
        return;
    for (size_t i = 0; i < list->count; i++)
        chunk_release(list->chunks[i]);
    memory_free(list);
}

Page *page_create(Budget *budget, Error *err) {
    Page *page = memory_zeroed(budget, 1, sizeof *page, err);
    if (page != NULL)
        page->references = (References){1};
    return page;
}

const Page *page_retain(const Page *page) {
    if (page != NULL)
        references_add(&page->references);
    return page;
}

void page_release(const Page *page) {
    if (page == NULL || !references_drop(&page->references))
        return;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        chunk_list_release(page->lists[slot]);
    for (size_t pack = 0; pack < MAX_PACKS; pack++)
        chunk_release(page->packs[pack]);
    memory_free(page);
}

/* Returns the rows of the largest pack. */
static uint32_t place_heads(Page *page, unsigned shift) {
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

void page_lay_out(Page *page) {
    unsigned shift = WIDEST_PACK_SHIFT;
    while (place_heads(page, shift) > USUAL_PACK_ROWS && shift > NARROWEST_PACK_SHIFT)
        shift--;
}

uint32_t page_pack_rows(const Page *page, size_t pack) {
    size_t last = ((pack + 1) << page->pack_shift) - 1;
    return last < PAGE_SERIES ? (uint32_t)page->head_starts[last] + page->head_rows[last] : 0;
}

static void add_times(Totals *totals, const Chunk *earliest, const Chunk *latest) {
    if (earliest->time != NULL)
        totals_add(totals, (Totals){.min_time = chunk_times(earliest)->min, .max_time = chunk_times(latest)->max});
}

void page_add_up(Page *page) {
    page->totals = NO_TOTALS;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++) {
        const ChunkList *list = page->lists[slot];
        page->listed |= (uint64_t)(list != NULL) << slot;
        page->totals.rows += page_series_rows(page, slot);
        page->totals.series += page_piece_count(page, slot) > 0;
        if (list != NULL)
            add_times(&page->totals, list->chunks[0], list->chunks[list->count - 1]);
    }
    for (size_t pack = 0; pack < MAX_PACKS; pack++)
        if (page->packs[pack] != NULL)
            add_times(&page->totals, page->packs[pack], page->packs[pack]);
}

uint32_t page_find_chunk(const Page *page, size_t slot, int64_t time) {
    uint32_t low = 0, high = page_chunk_count(page, slot);
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (chunk_times(page->lists[slot]->chunks[middle])->max < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
