/* Encodes rows as chunks, and notices blocks that can be shared. One thread at a time. */
#pragma once
#include "storage/write/column_buffer.h"

/* Neighbouring series usually have the same times, and often the same values in a field. Those are encoded once. */
enum { RECENT_BLOCKS = 8 };
typedef struct {
    const SharedBlock *blocks[RECENT_BLOCKS];
    Type types[RECENT_BLOCKS];
    size_t next;
} RecentBlocks;

typedef struct {
    SharedBlocks *shared;
    Buffer parts;
    RecentBlocks recent_times, recent_fields;
    uint32_t seen[1024]; /* Hashes of fields' blocks. One that comes again is shared. */
    Encoder encoder;
} ChunkMaker;

MUST_USE ChunkMaker *chunk_maker_create(SharedBlocks *shared, Budget *budget, Error *err);
/* Accepts NULL. */
void chunk_maker_destroy(ChunkMaker *maker);
/* From 1 to BATCH_ROWS rows. `earlier` is NULL, or a chunk that these rows extend. Its codecs are kept until the rows
 * have doubled. */
MUST_USE const Chunk *chunk_make(ChunkMaker *maker, const ColumnBuffer *buffer, Span span, const Chunk *earlier,
                                 Error *err);
