/* What a reader works with: rows of one fragment, and decoded blocks that are kept in case they are needed again. */
#pragma once
#include "storage/table/table_parts.h"

/* A series of up to so many rows usually shares its batch with others. */
enum { SHORT_SERIES_ROWS = BATCH_ROWS / 4 };

typedef struct {
    const TablePage *page;
    uint32_t series, index; /* Of the fragment. */
    Fragment fragment;
    uint32_t begin, end; /* Within its chunk. */
} Slice;

/* It must be inlined, as must its callers: gcc drops a call to a function that only prefetches. */
static ALWAYS_INLINE void prefetch_lines(const void *memory, size_t size) {
    for (size_t offset = 0; memory != NULL && offset < size; offset += CACHE_LINE)
        __builtin_prefetch((const char *)memory + offset);
}

static inline uint32_t slice_rows(const Slice *slice) { return slice->end - slice->begin; }
static inline bool slice_is_chunk(const Slice *slice) {
    return !slice->fragment.is_head && slice_rows(slice) == slice->fragment.chunk->rows;
}

typedef struct {
    const Block *block; /* Or NULL. */
    Vector vector;      /* Flat. */
    BlockRoom room;
} Decoded;

MUST_USE bool decoded_init(Decoded *decoded, Type type, Arena *arena, Error *err);
/* For text, `room.characters` must have been set. */
static inline const Vector *decoded_get(Decoded *decoded, const Block *block) {
    if (decoded->block != block)
        block_decode_flat(block, &decoded->room, &decoded->vector);
    decoded->block = block;
    return &decoded->vector;
}

/* A pack serves many series, so the chunks that are read between their heads must not push it out. */
typedef struct {
    Decoded chunk, pack;
} BlockCache;

MUST_USE static inline bool block_cache_init(BlockCache *cache, Type type, Arena *arena, Error *err) {
    return decoded_init(&cache->chunk, type, arena, err) && decoded_init(&cache->pack, type, arena, err);
}
static inline Decoded *cache_for(BlockCache *cache, Fragment fragment) {
    return fragment.is_head ? &cache->pack : &cache->chunk;
}
static inline const Vector *cached_field(BlockCache *cache, Fragment fragment, size_t field) {
    return decoded_get(cache_for(cache, fragment), chunk_field(fragment.chunk, field));
}
static inline const int64_t *cached_times(BlockCache *cache, Fragment fragment) {
    return decoded_get(cache_for(cache, fragment), chunk_times(fragment.chunk))->values;
}
