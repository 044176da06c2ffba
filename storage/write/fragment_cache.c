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

bool decoded_chunk_load(DecodedChunk *decoded, const Chunk *chunk, Error *err) {
    arena_rewind(&decoded->text, (ArenaMark){0});
    decoded->rows.rows = 0;
    for (size_t i = 0; decoded->rows.columns != NULL && i < column_buffer_column_count(&decoded->rows); i++)
        decoded->rows.columns[i].has_nulls = false;
    bool ok = chunk->time != NULL && chunk->time == decoded->time
                  ? column_buffer_decode_fields(&decoded->rows, chunk, &decoded->text, err)
                  : column_buffer_reserve(&decoded->rows, chunk->rows + OVERRUN_ROWS, err) &&
                        column_buffer_decode(&decoded->rows, chunk, 0, &decoded->text, err);
    const SharedBlock *before = decoded->time;
    decoded->chunk = ok ? chunk : NULL;
    decoded->time = ok ? shared_block_retain(chunk->time) : NULL;
    shared_block_release(before);
    return ok;
}
