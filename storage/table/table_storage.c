/* How much memory each column takes, and in which codecs. */
#include "storage/table/layer.h"
#include "storage/table/table_parts.h"
#include <stdio.h>

enum { ALLOCATION_OVERHEAD = 32 };

typedef struct {
    bool is_time;
    size_t field;
    double own_bytes, common_bytes; /* Common to the time and all fields. */
    uint64_t rows_by_codec[CODEC_COUNT];
} Tally;

static double footprint(const void *memory) { return (double)(memory_size(memory) + ALLOCATION_OVERHEAD); }

/* `share` is the part of it that falls to one series. */
static void tally_chunk(Tally *tally, const Chunk *chunk, double share) {
    const Block *block = tally->is_time ? chunk_times(chunk) : chunk_field(chunk, tally->field);
    const SharedBlock *shared = tally->is_time ? chunk->time : chunk_shared_field(chunk, tally->field);
    double common = chunk->in_slab ? (double)round_up(chunk_size(chunk), _Alignof(Chunk)) : footprint(chunk);
    for (size_t field = 0; field < chunk->field_count; field++)
        common -= chunk_shared_field(chunk, field) == NULL ? chunk_field(chunk, field)->size : 0;
    tally->own_bytes +=
        share * (shared != NULL ? footprint(shared) / references_count(&shared->references) : block->size);
    tally->common_bytes += share * common;
    tally->rows_by_codec[block->codec == CODEC_TEXT ? CODEC_DICTIONARY : block->codec] += block->rows;
}

/* The series whose sole chunk is that of this one. */
static unsigned count_twins(const TablePage *page, size_t slot) {
    unsigned count = 0;
    for (size_t other = 0; other < PAGE_SERIES; other++)
        count += page->lists[other].sole == page->lists[slot].sole;
    return count;
}

static void tally_packed_page(Tally *tally, const TablePage *page) {
    tally->common_bytes +=
        footprint(page) + (page->listed != 0 ? PAGE_SERIES * sizeof(ChunkList *) + ALLOCATION_OVERHEAD : 0);
    for (size_t pack = 0; pack < MAX_PACKS; pack++)
        if (page->packs[pack] != NULL)
            tally_chunk(tally, page->packs[pack], 1);
    for (size_t slot = 0; slot < PAGE_SERIES; slot++) {
        Chunks chunks = page_chunks(page, slot);
        tally->common_bytes += chunks.count > 1 ? footprint(page->lists[slot].list) : 0;
        for (size_t i = 0; i < chunks.count; i++)
            tally_chunk(tally, chunks.items[i], chunks.count == 1 ? 1.0 / count_twins(page, slot) : 1);
    }
}

static void tally_page(Tally *tally, const TablePage *page, SharedBlocks *shared) {
    const Layer *top = page_top_layer(page, shared);
    for (const Layer *layer = top; layer != NULL; layer = layer->under)
        tally->common_bytes += footprint(layer) + (layer == top ? footprint(page) : 0);
    tally_packed_page(tally, top != NULL ? top->base : page);
    layer_release(top);
}

static void list_codecs(Tally *tally, char *out, size_t capacity) {
    for (size_t size = 0;;) {
        size_t most = 0;
        for (size_t codec = 0; codec < CODEC_COUNT; codec++)
            most = tally->rows_by_codec[codec] > tally->rows_by_codec[most] ? codec : most;
        if (tally->rows_by_codec[most] == 0)
            return;
        size += (size_t)snprintf(out + size, capacity - size, "%s%s", size > 0 ? ", " : "", codec_name((Codec)most));
        tally->rows_by_codec[most] = 0;
    }
}

ColumnStorage table_column_storage(const Table *table, uint32_t column) {
    const Schema *schema = table_schema(table);
    size_t place = table->definition->places[column];
    if (schema->columns[column].in_key)
        return (ColumnStorage){keys_bytes(table->keys, place, table->series_count), "series key"};
    Tally tally = {.is_time = (int32_t)column == schema->time, .field = place};
    for (size_t index = 0; index < table_page_count(table); index++)
        if (table_page(table, index) != &EMPTY_PAGE)
            tally_page(&tally, table_page(table, index), table->shared);
    ColumnStorage storage = {
        (uint64_t)(tally.own_bytes + tally.common_bytes / (schema->column_count - schema->key_count))};
    list_codecs(&tally, storage.codecs, sizeof storage.codecs);
    return storage;
}
