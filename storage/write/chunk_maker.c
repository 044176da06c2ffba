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
    return block->rows == rows && block_first(block) == values[0] && block_last(block) == values[rows - 1] &&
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

bool chunk_begin(ChunkMaker *maker, const int64_t *times, uint32_t rows, Error *err) {
    size_t size = rows * sizeof *times;
    bool has_times =
        times != NULL && maker->time != NULL && maker->rows == rows && memcmp(maker->times, times, size) == 0;
    chunk_parts_clear(&maker->parts);
    maker->rows = rows;
    maker->fields = 0;
    if (!has_times)
        maker->time = times != NULL ? encode_times(maker, memcpy(maker->times, times, size), rows, err) : NULL;
    return times == NULL || maker->time != NULL;
}

/* Returns where the field before it starts. */
static size_t start_field(ChunkMaker *maker) {
    size_t before = maker->last_part;
    maker->last_part = maker->parts.size;
    maker->fields++;
    return before;
}

bool chunk_add_column(ChunkMaker *maker, Type type, const BufferedColumn *column, size_t first_row,
                      const Chunk *earlier, Error *err) {
    const void *values = column->values + first_row * column->width;
    uint32_t rows = maker->rows;
    bool keeps_codec = earlier != NULL && bit_width(earlier->rows) == bit_width(rows);
    Codec known = keeps_codec ? block_packing(chunk_field(earlier, maker->fields)) : CODEC_UNKNOWN;
    start_field(maker);
    const SharedBlock *shared =
        column->width == 8 && !column->has_nulls ? find_recent(maker, &maker->recent_fields, type, values, rows) : NULL;
    if (shared == NULL) {
        if (!block_encode_as(&maker->encoder, type, values, column->has_nulls ? column->nulls + first_row : NULL, rows,
                             known, &maker->parts, err))
            return false;
        if (!comes_again(maker, (const Block *)(maker->parts.data + maker->last_part)))
            return true;
        shared = share(maker, &maker->recent_fields, type, maker->last_part, err);
    }
    return shared != NULL && chunk_parts_link(&maker->parts, shared, err);
}

bool chunk_add_uniform(ChunkMaker *maker, Type type, Value value, Error *err) {
    start_field(maker);
    return block_encode_uniform(&maker->encoder, type, value, maker->rows, &maker->parts, err);
}

/* A large block is shared, and both fields link to it. */
bool chunk_add_repeat(ChunkMaker *maker, Error *err) {
    Buffer *parts = &maker->parts;
    size_t before = start_field(maker), size = parts->size - before;
    if (size == sizeof(BlockLink))
        return chunk_parts_link(parts, ((const BlockLink *)(parts->data + before))->target, err);
    if (size < WORTH_SHARING) {
        char copy[WORTH_SHARING];
        return buffer_append(parts, memcpy(copy, parts->data + before, size), size, err);
    }
    const SharedBlock *shared = shared_block_get(maker->shared, (const Block *)(parts->data + before), err);
    parts->size = before;
    maker->last_part = before + sizeof(BlockLink);
    bool ok = shared != NULL;
    for (size_t links = 0; ok && links < 2; links++)
        ok = chunk_parts_link(parts, shared, err);
    shared_block_release(shared);
    return ok;
}

const Chunk *chunk_finish(ChunkMaker *maker, Error *err) {
    return chunk_create(maker->time, maker->rows, &maker->parts, maker->fields, err);
}

const Chunk *chunk_make(ChunkMaker *maker, const ColumnBuffer *buffer, Span span, const Chunk *earlier, Error *err) {
    const Definition *definition = buffer->definition;
    const int64_t *times = definition_has_time(definition) ? column_buffer_order(buffer) + span.begin : NULL;
    bool ok = chunk_begin(maker, times, (uint32_t)span_rows(span), err);
    for (size_t field = 0; ok && field < definition->field_count; field++)
        ok = column_buffer_repeats_field(buffer, field, span)
                 ? chunk_add_repeat(maker, err)
                 : chunk_add_column(maker, definition_field_type(definition, field), &buffer->columns[field + 1],
                                    span.begin, earlier, err);
    return ok ? chunk_finish(maker, err) : NULL;
}
