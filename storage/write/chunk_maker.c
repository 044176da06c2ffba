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
    for (size_t i = 0; i < COUNT_OF(maker->recent_times); i++)
        shared_block_release(maker->recent_times[i]);
    chunk_parts_clear(&maker->parts);
    buffer_reset(&maker->parts);
    memory_free(maker);
}

static bool has_times(const SharedBlock *time, const int64_t *times, size_t rows, int64_t *scratch) {
    const Block *block = shared_block_values(time);
    return block->rows == rows && block->first == times[0] && block->last == times[rows - 1] &&
           block_present_values(block, scratch) == rows && memcmp(scratch, times, rows * sizeof *times) == 0;
}

/* Borrowed from the maker. */
static const SharedBlock *encode_times(ChunkMaker *maker, const int64_t *times, uint32_t rows, Error *err) {
    for (size_t i = 0; i < COUNT_OF(maker->recent_times); i++)
        if (maker->recent_times[i] != NULL && has_times(maker->recent_times[i], times, rows, maker->encoder.halves[0]))
            return maker->recent_times[i];
    if (!block_encode(&maker->encoder, TYPE_BIGINT, times, NULL, rows, &maker->parts, err))
        return NULL;
    const SharedBlock **oldest = &maker->recent_times[maker->next_recent++ % COUNT_OF(maker->recent_times)];
    shared_block_release(*oldest);
    *oldest = shared_block_get(maker->shared, (const Block *)maker->parts.data, err);
    maker->parts.size = 0;
    return *oldest;
}

/* For the last of the parts, which is at `start`. */
static bool share_if_seen(ChunkMaker *maker, size_t start, Error *err) {
    const Block *block = (const Block *)(maker->parts.data + start);
    if (block->size < WORTH_SHARING)
        return true;
    uint64_t hash = hash_text((Text){(const char *)block, block->size});
    uint32_t *seen = &maker->seen[hash % COUNT_OF(maker->seen)];
    if (*seen != hash >> 32) {
        *seen = (uint32_t)(hash >> 32);
        return true;
    }
    const SharedBlock *shared = shared_block_get(maker->shared, block, err);
    maker->parts.size = start;
    bool ok = shared != NULL && chunk_parts_link(&maker->parts, shared, err);
    shared_block_release(shared);
    return ok;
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
        const BufferedColumn *column = &buffer->columns[field + 1];
        size_t start = maker->parts.size;
        Codec known = keeps_codecs ? block_packing(chunk_field(earlier, field)) : CODEC_UNKNOWN;
        if (!block_encode_as(&maker->encoder, definition_field_type(definition, field),
                             column->values + span.begin * column->width,
                             column->has_nulls ? column->nulls + span.begin : NULL, rows, known, &maker->parts, err) ||
            !share_if_seen(maker, start, err))
            return NULL;
    }
    return chunk_create(time, rows, &maker->parts, definition->field_count, err);
}
