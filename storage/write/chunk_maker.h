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
    uint32_t seen[1024];     /* Hashes of fields' blocks. One that comes again is shared. */
    const SharedBlock *time; /* Of the latest chunk, and one of `recent_times`; or NULL. */
    uint32_t rows, fields;   /* Of the chunk in hand. */
    size_t last_part;        /* Where its latest field starts. */
    Encoder encoder;
    int64_t times[BATCH_ROWS]; /* The values of `time`. */
} ChunkMaker;

MUST_USE ChunkMaker *chunk_maker_create(SharedBlocks *shared, Budget *budget, Error *err);
/* Accepts NULL. */
void chunk_maker_destroy(ChunkMaker *maker);
/* From 1 to BATCH_ROWS rows. `earlier` is NULL, or a chunk that these rows extend. Its codecs are kept until the rows
 * have doubled. */
MUST_USE const Chunk *chunk_make(ChunkMaker *maker, const ColumnBuffer *buffer, Span span, const Chunk *earlier,
                                 Error *err);

/* The same a field at a time: begin, add each field in one of three ways, and finish. `times` is NULL without a time
 * column. `value` is that of a uniform block, and a repeat is the field before it over again. */
MUST_USE bool chunk_begin(ChunkMaker *maker, const int64_t *times, uint32_t rows, Error *err);
MUST_USE bool chunk_add_column(ChunkMaker *maker, Type type, const BufferedColumn *column, size_t first_row,
                               const Chunk *earlier, Error *err);
MUST_USE bool chunk_add_uniform(ChunkMaker *maker, Type type, Value value, Error *err);
MUST_USE bool chunk_add_repeat(ChunkMaker *maker, Error *err);
MUST_USE const Chunk *chunk_finish(ChunkMaker *maker, Error *err);
