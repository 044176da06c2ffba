/* Up to BATCH_ROWS rows: a shared block of times, and a block for each field (a column that is neither key nor time).
 * The fields' blocks lie within the chunk, but for any that it links to because they are shared. It never changes. */
#pragma once
#include "storage/table/shared_block.h"

typedef struct {
    References references;
    uint16_t rows, field_count;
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
void chunk_parts_clear(Buffer *parts);

/* Copies the parts, retains `time`, and clears the buffer. */
MUST_USE const Chunk *chunk_create(const SharedBlock *time, uint32_t rows, Buffer *parts, uint32_t field_count,
                                   Error *err);
/* Both accept NULL. */
const Chunk *chunk_retain(const Chunk *chunk);
void chunk_release(const Chunk *chunk);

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
