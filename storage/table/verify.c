#include "storage/table/verify.h"
#include "storage/table/layer.h"
#include "storage/table/table_parts.h"

typedef struct {
    const Table *table;
    Budget budget;
    const char *broken;
    Encoder encoder;
} Verifier;

static bool holds(Verifier *verifier, bool condition, const char *promise) {
    if (!condition && verifier->broken == NULL)
        verifier->broken = promise;
    return condition;
}

static void verify_block(Verifier *verifier, const Block *block, Type type, uint32_t rows) {
    Error err;
    holds(verifier, block->rows == rows, "a block has as many rows as its chunk");
    holds(verifier, block_verify(block, type, &verifier->encoder, &verifier->budget, &err),
          "a block decodes, to values that its summary describes");
}

static void verify_chunk(Verifier *verifier, const Chunk *chunk) {
    const Definition *definition = verifier->table->definition;
    if (!holds(verifier,
               chunk->field_count == definition->field_count &&
                   (chunk->time != NULL) == definition_has_time(definition),
               "a chunk has the table's columns"))
        return;
    if (chunk->time != NULL) {
        verify_block(verifier, chunk_times(chunk), TYPE_BIGINT, chunk->rows);
        holds(verifier, chunk_times(chunk)->present == chunk->rows, "every row has a time");
    }
    for (size_t field = 0; field < chunk->field_count; field++)
        verify_block(verifier, chunk_field(chunk, field), definition_field_type(definition, field), chunk->rows);
}

static void verify_order(Verifier *verifier, Fragment fragment) {
    int64_t *times = verifier->encoder.halves[0];
    if (fragment.chunk->time == NULL)
        return;
    block_present_values(chunk_times(fragment.chunk), times);
    for (size_t row = fragment.begin + 1U; row < fragment.end; row++)
        holds(verifier, times[row - 1] < times[row], "a series' times rise");
}

static void verify_list(Verifier *verifier, Chunks list, Chunks verified) {
    for (size_t i = 0; i < list.count; i++) {
        const Chunk *chunk = list.items[i];
        holds(verifier, list.count == 1 || !chunk->in_slab, "a slab holds only sole chunks");
        if (i >= verified.count || verified.items[i] != chunk) {
            verify_chunk(verifier, chunk);
            verify_order(verifier, (Fragment){chunk, 0, chunk->rows});
        }
        if (i > 0 && chunk->time != NULL)
            holds(verifier, chunk_last_time(list.items[i - 1]) < chunk_first_time(chunk),
                  "a series' chunks are in order");
    }
}

static void verify_packs(Verifier *verifier, const TablePage *page, const TablePage *verified) {
    TablePage laid_out = {0}; /* A copy of the whole would race with changes to its count of references. */
    memcpy(laid_out.head_rows, page->head_rows, sizeof page->head_rows);
    page_lay_out(&laid_out);
    holds(verifier,
          laid_out.pack_shift == page->pack_shift &&
              memcmp(laid_out.head_starts, page->head_starts, sizeof page->head_starts) == 0,
          "heads lie end to end, by the rule of page_lay_out");
    for (size_t index = 0; index < MAX_PACKS; index++) {
        const Chunk *pack = page->packs[index];
        holds(verifier, (pack != NULL ? pack->rows : 0) == page_pack_rows(page, index), "a pack holds just its heads");
        if (pack != NULL && pack != page_pack_if_ready(verified, index))
            verify_chunk(verifier, pack);
    }
}

/* Returns the series' totals. `times` are those of its pack. */
static Totals verify_series(Verifier *verifier, const TablePage *page, size_t slot, const int64_t *times) {
    Chunks list = page_chunks(page, slot);
    Fragment head = page_head(page, slot);
    Totals totals = NO_TOTALS;
    totals.rows = page->head_rows[slot];
    for (size_t i = 0; i < list.count; i++)
        totals.rows += list.items[i]->rows;
    totals.series = totals.rows > 0;
    holds(verifier, totals.rows == page_series_rows(page, slot), "a list counts its rows");
    holds(verifier,
          (list.count > 0) == (page->lists[slot].list != NULL) && (list.count == 1) == page_has_sole_chunk(page, slot),
          "a page knows which series have lists");
    holds(verifier, page->head_rows[slot] <= HEAD_ROWS, "a head is short");
    if (!definition_has_time(verifier->table->definition))
        return totals;
    if (list.count > 0) {
        totals.min_time = chunk_first_time(list.items[0]);
        totals.max_time = chunk_last_time(list.items[list.count - 1]);
    }
    for (size_t row = head.begin; row < head.end; row++) {
        holds(verifier, (list.count == 0 && row == head.begin) || times[row] > totals.max_time,
              "a head's times rise, and follow the series' chunks");
        totals_add(&totals, (Totals){.min_time = times[row], .max_time = times[row]});
    }
    return totals;
}

static bool totals_equal(Totals a, Totals b) {
    return a.rows == b.rows && a.series == b.series && a.min_time == b.min_time && a.max_time == b.max_time;
}

static void verify_packed_page(Verifier *verifier, size_t index, const TablePage *page, const TablePage *verified) {
    int64_t *times = verifier->encoder.halves[1];
    Totals totals = NO_TOTALS;
    verify_packs(verifier, page, verified);
    for (size_t slot = 0; slot < PAGE_SERIES; slot++)
        if (page->lists[slot].list != verified->lists[slot].list)
            verify_list(verifier, page_chunks(page, slot), page_chunks(verified, slot));
    for (size_t slot = 0; slot < PAGE_SERIES && verifier->broken == NULL; slot++) {
        const Chunk *pack = page_head(page, slot).chunk;
        if (slot % (1U << page->pack_shift) == 0 && pack != NULL && pack->time != NULL)
            block_present_values(chunk_times(pack), times);
        Totals series = verify_series(verifier, page, slot, times);
        holds(verifier, series.rows == 0 || index * PAGE_SERIES + slot < verifier->table->series_count,
              "a series with rows has a key");
        totals_add(&totals, series);
    }
    holds(verifier, totals_equal(totals, page->totals), "a page's totals are those of its series");
}

/* That its rows follow those of the base is checked when they are packed. */
static void verify_layers(Verifier *verifier, const TablePage *page, const Layer *top) {
    uint8_t head_rows[PAGE_SERIES];
    memcpy(head_rows, top->base->head_rows, sizeof head_rows);
    for (const Layer *layer = top; layer != NULL; layer = layer->under)
        for (size_t row = 0; row < layer->rows; row++)
            head_rows[layer_slots(layer)[row]]++;
    holds(verifier,
          memcmp(head_rows, page->head_rows, sizeof head_rows) == 0 && page->lists == top->base->lists &&
              page->totals.rows == top->base->totals.rows + top->pile_rows && page->totals.layered == 1,
          "a page with layers has their rows, and those of their base");
}

static void verify_page(Verifier *verifier, size_t index, const TablePage *verified) {
    const TablePage *page = table_page(verifier->table, index);
    const Layer *top = page_top_layer(page, verifier->table->shared);
    if (top != NULL)
        verify_layers(verifier, page, top);
    if (top == NULL || top->under == NULL || verified == &EMPTY_PAGE)
        verify_packed_page(verifier, index, top != NULL ? top->base : page, verified);
    for (size_t slot = 0; page->lineage == verified->lineage && slot < PAGE_SERIES; slot++)
        holds(verifier, page_series_rows(page, slot) >= page_series_rows(verified, slot),
              "within a lineage, series only grow");
    layer_release(top);
}

static void verify_keys(Verifier *verifier, uint32_t first) {
    const Table *table = verifier->table;
    const Keys *keys = table->keys;
    if (!holds(verifier, table->series_count <= keys->count, "every series has a key"))
        return;
    for (size_t key = 0; key < keys->column_count; key++)
        for (uint32_t series = first; series < table->series_count; series++)
            holds(verifier, *keys_code(keys, key, series) < keys->columns[key].count, "a key's codes have values");
    for (uint32_t series = first; series < table->series_count; series++)
        holds(verifier, keys_lead_to(keys, series), "no two series have the same key");
}

static void verify_table(Verifier *verifier, const Table *verified) {
    const Table *table = verifier->table;
    Totals totals = NO_TOTALS;
    verify_keys(verifier, verified != NULL && verified->keys == table->keys ? verified->series_count : 0);
    for (size_t index = 0; index < table_page_count(table) && verifier->broken == NULL; index++) {
        const TablePage *page = table_page(table, index),
                        *old = verified != NULL ? table_page(verified, index) : &EMPTY_PAGE;
        if (page != old && page != &EMPTY_PAGE)
            verify_page(verifier, index, old);
        totals_add(&totals, page->totals);
    }
    holds(verifier, totals_equal(totals, table->totals), "a table's totals are those of its pages");
    holds(verifier, table->horizon == INT64_MIN || table_schema(table)->retention > 0, "only retention hides rows");
}

const char *table_verify(const Table *table, const Table *verified) {
    Budget budget = {0};
    Error err;
    Verifier *verifier = memory_alloc(&budget, sizeof *verifier, &err);
    if (verifier == NULL)
        return NULL;
    memset(verifier, 0, offsetof(Verifier, encoder));
    verifier->table = table;
    verify_table(verifier, verified != NULL && verified->definition == table->definition ? verified : NULL);
    const char *broken = verifier->broken;
    memory_free(verifier);
    return broken;
}
