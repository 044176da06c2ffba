#include "storage/write/chunk_maker.h"
#include "storage/base/hash.h"

enum { WORTH_SHARING = 128 /* Bytes. */ };

ChunkMaker *chunk_maker_create(SharedBlocks *shared, Budget *budget, Error *err) {
    ChunkMaker *maker = memory_alloc(budget, sizeof *maker, err);
    if (maker != NULL) {
        memset(maker, 0, offsetof(ChunkMaker, encoder));
        maker->shared = shared;
        maker->parts.budget = budget;
    }
    return maker;
}

void chunk_maker_destroy(ChunkMaker *maker) {
    if (maker == NULL)
        return;
    for (size_t i = 0; i < RECENT_BLOCKS; i++) {
        shared_block_release(maker->recent_times.blocks[i]);
        shared_block_release(maker->recent_fields.blocks[i]);
    }
    chunk_parts_clear(&maker->parts);
    buffer_reset(&maker->parts);
    memory_free(maker);
}

static bool has_values(const Block *block, const int64_t *values, size_t rows, int64_t *scratch) {
    return block->rows == rows && block->first == values[0] && block->last == values[rows - 1] &&
           block_present_values(block, scratch) == rows && memcmp(scratch, values, rows * sizeof *values) == 0;
}

/* For 8-byte values without NULLs. Blocks from this and the next function are borrowed from the maker. */
static const SharedBlock *find_recent(ChunkMaker *maker, const RecentBlocks *recent, Type type, const void *values,
                                      size_t rows) {
    for (size_t i = 0; i < RECENT_BLOCKS && recent->blocks[i] != NULL; i++)
        if (recent->types[i] == type &&
            has_values(shared_block_values(recent->blocks[i]), values, rows, maker->encoder.halves[0]))
            return recent->blocks[i];
    return NULL;
}

/* Takes the last of the parts, which is at `start`, out of them. */
static const SharedBlock *share(ChunkMaker *maker, RecentBlocks *recent, Type type, size_t start, Error *err) {
    size_t oldest = recent->next++ % RECENT_BLOCKS;
    shared_block_release(recent->blocks[oldest]);
    recent->blocks[oldest] = shared_block_get(maker->shared, (const Block *)(maker->parts.data + start), err);
    recent->types[oldest] = type;
    maker->parts.size = start;
    return recent->blocks[oldest];
}

static const SharedBlock *encode_times(ChunkMaker *maker, const int64_t *times, uint32_t rows, Error *err) {
    const SharedBlock *known = find_recent(maker, &maker->recent_times, TYPE_BIGINT, times, rows);
    if (known != NULL || !block_encode(&maker->encoder, TYPE_BIGINT, times, NULL, rows, &maker->parts, err))
        return known;
    return share(maker, &maker->recent_times, TYPE_BIGINT, 0, err);
}

/* Whether the block is worth sharing, and has most likely been made before. */
static bool comes_again(ChunkMaker *maker, const Block *block) {
    if (block->size < WORTH_SHARING)
        return false;
    uint64_t hash = hash_text((Text){(const char *)block, block->size});
    uint32_t *seen = &maker->seen[hash % COUNT_OF(maker->seen)], before = *seen;
    return (*seen = (uint32_t)(hash >> 32)) == before;
}

static bool encode_field(ChunkMaker *maker, const BufferedColumn *column, Type type, Span span, Codec known,
                         Error *err) {
    const void *values = column->values + span.begin * column->width;
    uint32_t rows = (uint32_t)span_rows(span);
    size_t start = maker->parts.size;
    const SharedBlock *shared =
        column->width == 8 && !column->has_nulls ? find_recent(maker, &maker->recent_fields, type, values, rows) : NULL;
    if (shared == NULL) {
        if (!block_encode_as(&maker->encoder, type, values, column->has_nulls ? column->nulls + span.begin : NULL, rows,
                             known, &maker->parts, err))
            return false;
        if (!comes_again(maker, (const Block *)(maker->parts.data + start)))
            return true;
        shared = share(maker, &maker->recent_fields, type, start, err);
    }
    return shared != NULL && chunk_parts_link(&maker->parts, shared, err);
}

const Chunk *chunk_make(ChunkMaker *maker, const ColumnBuffer *buffer, Span span, const Chunk *earlier, Error *err) {
    const Definition *definition = buffer->definition;
    uint32_t rows = (uint32_t)span_rows(span);
    const SharedBlock *time = NULL;
    bool keeps_codecs = earlier != NULL && bit_width(earlier->rows) == bit_width(rows);
    chunk_parts_clear(&maker->parts);
    if (definition_has_time(definition) &&
        (time = encode_times(maker, column_buffer_order(buffer) + span.begin, rows, err)) == NULL)
        return NULL;
    for (size_t field = 0; field < definition->field_count; field++) {
        Codec known = keeps_codecs ? block_packing(chunk_field(earlier, field)) : CODEC_UNKNOWN;
        if (!encode_field(maker, &buffer->columns[field + 1], definition_field_type(definition, field), span, known,
                          err))
            return NULL;
    }
    return chunk_create(time, rows, &maker->parts, definition->field_count, err);
}
