#include "storage/write/fragment_cache.h"

FragmentCache fragment_cache_make(const Definition *definition, Budget *budget) {
    DecodedChunk empty = {NULL, NULL, {definition, budget}, {budget}};
    return (FragmentCache){empty, empty};
}

static void decoded_chunk_free(DecodedChunk *decoded) {
    shared_block_release(decoded->time);
    column_buffer_free(&decoded->rows);
    arena_reset(&decoded->text);
}

void fragment_cache_free(FragmentCache *cache) {
    decoded_chunk_free(&cache->chunk);
    decoded_chunk_free(&cache->pack);
}

/* Leaves room for the chunk's fields. */
static bool load_order(DecodedChunk *decoded, const Chunk *chunk, Error *err) {
    arena_rewind(&decoded->text, (ArenaMark){0});
    decoded->chunk = NULL;
    decoded->rows.rows = 0;
    if (chunk->time != NULL && chunk->time == decoded->time)
        return true;
    shared_block_release(decoded->time);
    decoded->time = NULL;
    if (!column_buffer_reserve(&decoded->rows, chunk->rows + OVERRUN_ROWS, err))
        return false;
    chunk_decode_order(chunk, 0, column_buffer_order(&decoded->rows));
    decoded->time = shared_block_retain(chunk->time);
    return true;
}

bool decoded_chunk_load(DecodedChunk *decoded, const Chunk *chunk, Error *err) {
    if (!load_order(decoded, chunk, err))
        return false;
    for (size_t i = 0; i < column_buffer_column_count(&decoded->rows); i++)
        decoded->rows.columns[i].has_nulls = false;
    if (column_buffer_decode_fields(&decoded->rows, chunk, &decoded->text, err))
        decoded->chunk = chunk;
    return decoded->chunk != NULL;
}

const BufferedColumn *fragment_cache_load_column(FragmentCache *cache, const Chunk *pack, size_t index, Error *err) {
    DecodedChunk *decoded = &cache->pack;
    if (!load_order(decoded, pack, err))
        return NULL;
    BufferedColumn *column = &decoded->rows.columns[index];
    column->has_nulls = false;
    return index == 0 || column_decode(column, 0, chunk_field(pack, index - 1),
                                       definition_field_type(decoded->rows.definition, index - 1), &decoded->text, err)
               ? column
               : NULL;
}
