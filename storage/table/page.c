#include "storage/table/page.h"

enum { WIDEST_PACK_SHIFT = 6, NARROWEST_PACK_SHIFT = 4, USUAL_PACK_ROWS = 768 };
_Static_assert(PAGE_SERIES == 1 << WIDEST_PACK_SHIFT && MAX_PACKS == PAGE_SERIES >> NARROWEST_PACK_SHIFT,
               "even full heads fit the narrowest packs");

typedef struct {
    References references;
    const ChunkList *lists[PAGE_SERIES];
} ListArray;

static const ChunkList *no_lists[PAGE_SERIES]; /* For every page that has none. */

const TablePage EMPTY_PAGE = {
    .pack_shift = WIDEST_PACK_SHIFT, .totals = {.min_time = INT64_MAX, .max_time = INT64_MIN}, .lists = no_lists};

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

static ListArray *list_array_of(const TablePage *page) {
    return page->lists != no_lists ? (ListArray *)((char *)page->lists - offsetof(ListArray, lists)) : NULL;
}

static void list_array_release(const ListArray *array) {
    if (array == NULL || !references_drop(&array->references))
        return;
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        chunk_list_release(array->lists[slot]);
    memory_free(array);
}

static uint64_t new_lineage(void) {
    static _Atomic uint64_t last;
    return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

TablePage *page_create(Budget *budget, Error *err) {
    ListArray *array = memory_zeroed(budget, 1, sizeof *array, err);
    TablePage *page = array != NULL ? memory_alloc(budget, sizeof *page, err) : NULL;
    if (page == NULL) {
        memory_free(array);
        return NULL;
    }
    array->references = (References){1};
    *page = (TablePage){{1}, .lineage = new_lineage(), .lists = array->lists};
    return page;
}

TablePage *page_extend(const TablePage *old, Budget *budget, Error *err) {
    TablePage *page = memory_alloc(budget, sizeof *page, err);
    if (page == NULL)
        return NULL;
    *page = (TablePage){{1},
                        .arrivals = old->arrivals,
                        .lineage = old != &EMPTY_PAGE ? old->lineage : new_lineage(),
                        .listed = old->listed,
                        .totals = old->totals,
                        .lists = old->lists};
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
    list_array_release(list_array_of(page));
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
        totals_add(totals, (Totals){.min_time = chunk_times(earliest)->min, .max_time = chunk_times(latest)->max});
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
        const ChunkList *list = page->lists[slot];
        page->listed |= (uint64_t)(list != NULL) << slot;
        page->totals.rows += page_series_rows(page, slot);
        if (list != NULL)
            add_times(&page->totals, list->chunks[0], list->chunks[list->count - 1]);
    }
    count_series_and_pack_times(page);
    if (page->listed == 0) {
        list_array_release(list_array_of(page));
        page->lists = no_lists;
    }
}

void page_add_heads(TablePage *page, uint32_t rows) {
    page->arrivals += rows;
    page->totals.rows += rows;
    count_series_and_pack_times(page);
}

uint32_t page_find_chunk(const TablePage *page, size_t slot, int64_t time) {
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
