#include "storage/table/chunk.h"

bool chunk_parts_link(Buffer *parts, const SharedBlock *target, Error *err) {
    if (!buffer_append(parts, &(BlockLink){sizeof(BlockLink), target}, sizeof(BlockLink), err))
        return false;
    shared_block_retain(target);
    return true;
}

void chunk_parts_clear(Buffer *parts) {
    for (size_t offset = 0; offset < parts->size;) {
        const BlockLink *part = (const BlockLink *)(parts->data + offset);
        if (part->size == sizeof *part)
            shared_block_release(part->target);
        offset += part->size;
    }
    parts->size = 0;
}

const Chunk *chunk_create(const SharedBlock *time, uint32_t rows, Buffer *parts, uint32_t field_count, Error *err) {
    size_t offset = sizeof(Chunk) + field_count * sizeof(uint32_t), size = offset + parts->size;
    Chunk *chunk = size < IS_LINK ? memory_alloc(parts->budget, size + CODEC_SLACK, err) : NULL;
    if (size >= IS_LINK)
        error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a table has more than 2 GB within %d rows", BATCH_ROWS);
    if (chunk == NULL) {
        chunk_parts_clear(parts);
        return NULL;
    }
    *chunk = (Chunk){{1}, (uint16_t)rows, (uint16_t)field_count, shared_block_retain(time)};
    if (parts->size > 0)
        memcpy((char *)chunk + offset, parts->data, parts->size);
    memset((char *)chunk + size, 0, CODEC_SLACK);
    for (size_t field = 0; field < field_count; field++) {
        const BlockLink *part = (const BlockLink *)((char *)chunk + offset);
        chunk->offsets[field] = (uint32_t)offset | (part->size == sizeof *part ? IS_LINK : 0);
        offset += part->size;
    }
    parts->size = 0; /* The links' references are now the chunk's. */
    return chunk;
}

const Chunk *chunk_retain(const Chunk *chunk) {
    if (chunk != NULL)
        references_add(&chunk->references);
    return chunk;
}

void chunk_release(const Chunk *chunk) {
    if (chunk == NULL || !references_drop(&chunk->references))
        return;
    shared_block_release(chunk->time);
    for (size_t field = 0; field < chunk->field_count; field++)
        shared_block_release(chunk_shared_field(chunk, field));
    memory_free(chunk);
}
