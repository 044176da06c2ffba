#include "storage/table/chunk.h"
#include "storage/base/hash.h"

typedef struct {
    References references;
    uint32_t made_for; /* So many references. */
    size_t size;       /* With this header. Its chunks follow, each aligned. */
} Slab;

bool chunk_parts_link(Buffer *parts, const SharedBlock *target, Error *err) {
    if (!buffer_append(parts, &(BlockLink){sizeof(BlockLink), target}, sizeof(BlockLink), err))
        return false;
    shared_block_retain(target);
    return true;
}

bool chunk_parts_copy(Buffer *parts, const Chunk *from, size_t field, Error *err) {
    if (chunk_shared_field(from, field) != NULL)
        return chunk_parts_link(parts, chunk_shared_field(from, field), err);
    const Block *block = chunk_field(from, field), header = block_full_header(block);
    char *copy = buffer_room(parts, header.size, err);
    if (copy == NULL)
        return false;
    memcpy(mempcpy(copy, &header, sizeof header), block_data(block), header.size - sizeof header);
    parts->size += header.size;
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
    *chunk = (Chunk){{{1}}, (uint16_t)rows, (uint16_t)field_count, .time = shared_block_retain(time)};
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

/* A block or a link. */
static const BlockLink *part_of(const Chunk *chunk, size_t field) {
    return (const BlockLink *)((const char *)chunk + (chunk->offsets[field] & ~IS_LINK));
}

size_t chunk_size(const Chunk *chunk) {
    if (chunk->field_count == 0)
        return sizeof *chunk;
    const BlockLink *last = part_of(chunk, chunk->field_count - 1U);
    return (size_t)((const char *)last - (const char *)chunk) + last->size;
}

static size_t aligned_size(const Chunk *chunk) { return round_up(chunk_size(chunk), _Alignof(Chunk)); }
static const Chunk *chunk_at(const Slab *slab, size_t offset) { return (const Chunk *)((const char *)slab + offset); }

static const Slab *slab_of(const Chunk *chunk) {
    return chunk->in_slab ? (const Slab *)((const char *)chunk - chunk->slab_offset) : NULL;
}

static void retain_blocks(const Chunk *chunk) {
    shared_block_retain(chunk->time);
    for (size_t field = 0; field < chunk->field_count; field++)
        shared_block_retain(chunk_shared_field(chunk, field));
}

static void release_blocks(const Chunk *chunk) {
    shared_block_release(chunk->time);
    for (size_t field = 0; field < chunk->field_count; field++)
        shared_block_release(chunk_shared_field(chunk, field));
}

static void slab_release(const Slab *slab) {
    if (!references_drop(&slab->references))
        return;
    for (size_t offset = sizeof *slab; offset < slab->size; offset += aligned_size(chunk_at(slab, offset)))
        release_blocks(chunk_at(slab, offset));
    memory_free(slab);
}

const Chunk *chunk_retain(const Chunk *chunk) {
    if (chunk != NULL)
        references_add(chunk->in_slab ? &slab_of(chunk)->references : &chunk->references);
    return chunk;
}

void chunk_release(const Chunk *chunk) {
    if (chunk != NULL && chunk->in_slab) {
        slab_release(slab_of(chunk));
    } else if (chunk != NULL && references_drop(&chunk->references)) {
        release_blocks(chunk);
        memory_free(chunk);
    }
}

static Text contents_of(const Chunk *chunk) {
    return (Text){(const char *)&chunk->rows, chunk_size(chunk) - offsetof(Chunk, rows)};
}

bool chunks_are_same(const Chunk *a, const Chunk *b) {
    return a == b || (a->in_slab && b->in_slab && text_equal(contents_of(a), contents_of(b)));
}

uint64_t chunk_fingerprint(const Chunk *chunk) {
    return chunk->in_slab ? hash_text(contents_of(chunk)) | 1 : (uintptr_t)chunk;
}

/* To the slab's end, which does not move yet. The copy holds no references. */
static const Chunk *copy_narrowed(const Chunk *chunk, Slab *slab) {
    Chunk *copy = (Chunk *)chunk_at(slab, slab->size);
    *copy = (Chunk){{.slab_offset = (uint32_t)slab->size}, chunk->rows, chunk->field_count, true, chunk->time};
    char *end = (char *)&copy->offsets[chunk->field_count];
    for (size_t field = 0; field < chunk->field_count; field++) {
        uint32_t link = chunk->offsets[field] & IS_LINK;
        copy->offsets[field] = (uint32_t)(end - (char *)copy) | link;
        end = link != 0 ? mempcpy(end, part_of(chunk, field), sizeof(BlockLink))
                        : block_copy_narrowed(chunk_field(chunk, field), end);
    }
    return copy;
}

/* Gives where each chunk has come to lie. */
static void fill_slab(Slab *slab, const Chunk *const *chunks, size_t count, uint32_t *offsets) {
    uint32_t seen[4 * SLAB_CHUNKS] = {0}; /* Offsets, by fingerprint. */
    *slab = (Slab){{(unsigned)count}, (uint32_t)count, sizeof *slab};
    for (size_t i = 0; i < count; i++) {
        const Chunk *copy = copy_narrowed(chunks[i], slab);
        size_t probe = chunk_fingerprint(copy) / 2 % COUNT_OF(seen);
        while (seen[probe] != 0 && !chunks_are_same(chunk_at(slab, seen[probe]), copy))
            probe = (probe + 1) % COUNT_OF(seen);
        if (seen[probe] == 0) {
            seen[probe] = copy->slab_offset;
            slab->size += aligned_size(copy);
        }
        offsets[i] = seen[probe];
    }
    memset((char *)slab + slab->size, 0, CODEC_SLACK);
}

/* The chunks that lie outside the first slab among them, and those of that slab that are no longer among them. */
static size_t count_strays(const Chunk *const *chunks, size_t count) {
    const Slab *slab = NULL;
    size_t inside = 0;
    for (size_t i = 0; i < count; i++) {
        slab = slab != NULL ? slab : slab_of(chunks[i]);
        inside += slab != NULL && slab == slab_of(chunks[i]);
    }
    return count - inside + (slab != NULL && slab->made_for > inside ? slab->made_for - inside : 0);
}

bool chunks_gather_in_slab(const Chunk **chunks, size_t count, Budget *budget, Error *err) {
    enum { STRAY_FRACTION = 8 };
    ASSERT(count <= SLAB_CHUNKS);
    if (count_strays(chunks, count) <= count / STRAY_FRACTION)
        return true;
    uint32_t offsets[SLAB_CHUNKS];
    size_t most = sizeof(Slab) + CODEC_SLACK;
    for (size_t i = 0; i < count; i++)
        most += aligned_size(chunks[i]);
    Slab *roomy = memory_alloc(budget, most, err);
    if (roomy == NULL)
        return false;
    fill_slab(roomy, chunks, count, offsets);
    const Slab *slab = memory_resize(budget, roomy, roomy->size + CODEC_SLACK, err);
    if (slab == NULL) {
        memory_free(roomy);
        return false;
    }
    for (size_t offset = sizeof *slab; offset < slab->size; offset += aligned_size(chunk_at(slab, offset)))
        retain_blocks(chunk_at(slab, offset));
    for (size_t i = 0; i < count; i++) {
        chunk_release(chunks[i]);
        chunks[i] = chunk_at(slab, offsets[i]);
    }
    return true;
}

bool chunk_leave_slab(const Chunk **chunk, Budget *budget, Error *err) {
    const Chunk *old = *chunk;
    Buffer parts = {.budget = budget};
    bool ok = true;
    for (size_t field = 0; ok && field < old->field_count; field++)
        ok = chunk_parts_copy(&parts, old, field, err);
    const Chunk *copy = ok ? chunk_create(old->time, old->rows, &parts, old->field_count, err) : NULL;
    chunk_parts_clear(&parts);
    buffer_reset(&parts);
    if (copy == NULL)
        return false;
    chunk_release(old);
    *chunk = copy;
    return true;
}
