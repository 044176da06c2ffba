/* Decoded rows for code that walks the series of a page. It keeps the last chunk and the last pack, so that the heads
 * of neighbouring series cost one decoding between them. */
#pragma once
#include "storage/table/page.h"
#include "storage/write/column_buffer.h"

typedef struct {
    const Chunk *chunk;
    const SharedBlock *time; /* Retained: the times in `rows`, which the next chunk often shares. */
    ColumnBuffer rows;
    Arena text;
} DecodedChunk;

typedef struct {
    DecodedChunk chunk, pack;
} FragmentCache;

FragmentCache fragment_cache_make(const Definition *definition, Budget *budget);
void fragment_cache_free(FragmentCache *cache);
/* Call it once the chunks that were loaded may have been freed, since they are known by their addresses. */
static inline void fragment_cache_forget(FragmentCache *cache) { cache->chunk.chunk = cache->pack.chunk = NULL; }

MUST_USE bool decoded_chunk_load(DecodedChunk *decoded, const Chunk *chunk, Error *err);

/* All rows of the fragment's chunk, valid until the next load. Without a time column, their order means nothing. */
MUST_USE static inline const ColumnBuffer *fragment_cache_load(FragmentCache *cache, Fragment fragment, Error *err) {
    DecodedChunk *decoded = fragment.is_head ? &cache->pack : &cache->chunk;
    return decoded->chunk == fragment.chunk || decoded_chunk_load(decoded, fragment.chunk, err) ? &decoded->rows : NULL;
}
/* The same for one column of a pack, numbered as in a ColumnBuffer. */
MUST_USE const BufferedColumn *fragment_cache_load_column(FragmentCache *cache, const Chunk *pack, size_t index,
                                                          Error *err);
