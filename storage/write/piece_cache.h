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
} PieceCache;

PieceCache piece_cache_make(const Definition *definition, Budget *budget);
void piece_cache_free(PieceCache *cache);
/* Call it once the chunks that were loaded may have been freed, since they are known by their addresses. */
static inline void piece_cache_forget(PieceCache *cache) { cache->chunk.chunk = cache->pack.chunk = NULL; }

MUST_USE bool decoded_chunk_load(DecodedChunk *decoded, const Chunk *chunk, Error *err);

/* All rows of the piece's chunk, valid until the next load. Without a time column, their order means nothing. */
MUST_USE static inline const ColumnBuffer *piece_cache_load(PieceCache *cache, Piece piece, Error *err) {
    DecodedChunk *decoded = piece.is_head ? &cache->pack : &cache->chunk;
    return decoded->chunk == piece.chunk || decoded_chunk_load(decoded, piece.chunk, err) ? &decoded->rows : NULL;
}
