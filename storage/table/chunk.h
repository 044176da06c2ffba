/* Up to BATCH_ROWS rows: a shared block of times, and a block for each field (a column that is neither key nor time).
 * The fields' blocks lie within the chunk, but for any that it links to because they are shared. It never changes. */
#pragma once
#include "storage/table/shared_block.h"

typedef struct {
    union {
        References references;
        uint32_t slab_offset; /* If it lies in a slab, which counts the references. */
    };
    uint16_t rows;
    uint16_t field_count : 15, in_slab : 1;
    const SharedBlock *time; /* NULL if the table has no time column. */
    uint32_t offsets[];      /* From the start of the chunk, with IS_LINK. The blocks and links follow. */
} Chunk;

typedef struct __attribute__((packed)) {
    uint32_t size; /* As in a block, which is always larger. */
    const SharedBlock *target;
} BlockLink;

#define IS_LINK (UINT32_C(1) << 31)

/* A chunk's parts are gathered in a buffer: blocks, and links that each hold a reference until it is cleared. */
MUST_USE bool chunk_parts_link(Buffer *parts, const SharedBlock *target, Error *err);
/* Adds another chunk's link, or its block with a full header. */
MUST_USE bool chunk_parts_copy(Buffer *parts, const Chunk *from, size_t field, Error *err);
void chunk_parts_clear(Buffer *parts);

/* Copies the parts, retains `time`, and clears the buffer. */
MUST_USE const Chunk *chunk_create(const SharedBlock *time, uint32_t rows, Buffer *parts, uint32_t field_count,
                                   Error *err);
/* Both accept NULL. */
const Chunk *chunk_retain(const Chunk *chunk);
void chunk_release(const Chunk *chunk);
/* With its own blocks. */
size_t chunk_size(const Chunk *chunk);

/* A slab is one allocation for the chunks of neighbouring short series, whose bookkeeping would otherwise rival their
 * values. It holds them with narrowed headers, and equal ones, as of idle counters, once. It goes with the last. */
enum { SLAB_CHUNKS = 64, LARGEST_SLAB_CHUNK = 4096 };

/* Replaces up to SLAB_CHUNKS references by references into a new slab, unless nearly all are into one that has little
 * else. On failure they are unchanged. */
MUST_USE bool chunks_gather_in_slab(const Chunk **chunks, size_t count, Budget *budget, Error *err);
/* Replaces a reference into a slab by one to a copy with full headers. That is how it would be loaded, and a database
 * must not grow by being opened again. */
MUST_USE bool chunk_leave_slab(const Chunk **chunk, Budget *budget, Error *err);
/* A chunk keeps its address, except when it moves to a new slab. So there its bytes stand for it. */
bool chunks_are_same(const Chunk *a, const Chunk *b);
uint64_t chunk_fingerprint(const Chunk *chunk);

/* NULL if the chunk has the field's block to itself. */
static inline const SharedBlock *chunk_shared_field(const Chunk *chunk, size_t field) {
    uint32_t offset = chunk->offsets[field];
    return offset & IS_LINK ? ((const BlockLink *)((const char *)chunk + (offset - IS_LINK)))->target : NULL;
}
static inline const Block *chunk_field(const Chunk *chunk, size_t field) {
    uint32_t offset = chunk->offsets[field];
    return offset & IS_LINK ? shared_block_values(chunk_shared_field(chunk, field))
                            : (const Block *)((const char *)chunk + offset);
}
static inline const Block *chunk_times(const Chunk *chunk) { return shared_block_values(chunk->time); }
/* The earliest and the latest. Blocks of times are never narrowed. */
static inline int64_t chunk_first_time(const Chunk *chunk) { return chunk_times(chunk)->figures[FIGURE_MIN]; }
static inline int64_t chunk_last_time(const Chunk *chunk) { return chunk_times(chunk)->figures[FIGURE_MAX]; }
