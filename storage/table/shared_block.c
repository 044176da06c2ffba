#include "storage/table/shared_block.h"
#include "storage/base/hash.h"

void shared_blocks_init(SharedBlocks *set, Budget *budget) {
    *set = (SharedBlocks){.budget = budget};
    pthread_mutex_init(&set->lock, NULL);
}

void shared_blocks_destroy(SharedBlocks *set) {
    ASSERT(set->count == 0);
    memory_free(set->buckets);
    pthread_mutex_destroy(&set->lock);
}

static SharedBlock **bucket_of(const SharedBlocks *set, uint32_t hash) {
    return &set->buckets[hash & (set->bucket_count - 1)];
}

static void link_block(SharedBlocks *set, SharedBlock *shared) {
    SharedBlock **bucket = bucket_of(set, shared->hash);
    shared->next = *bucket;
    *bucket = shared;
}

/* Takes `buckets`, unless another thread has grown the set meanwhile. Gives back the array that is not needed. */
static SharedBlock **rehash(SharedBlocks *set, SharedBlock **buckets, size_t count) {
    size_t old_count = set->bucket_count;
    SharedBlock **old = set->buckets;
    if (count <= old_count)
        return buckets;
    set->buckets = buckets;
    set->bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        for (SharedBlock *shared = old[i], *next = NULL; shared != NULL; shared = next) {
            next = shared->next;
            link_block(set, shared);
        }
    }
    return old;
}

static const SharedBlock *find(const SharedBlocks *set, const Block *block, uint32_t hash) {
    for (const SharedBlock *shared = set->count > 0 ? *bucket_of(set, hash) : NULL; shared != NULL;
         shared = shared->next)
        if (shared->hash == hash && shared_block_values(shared)->size == block->size &&
            memcmp(shared->bytes, block, block->size) == 0)
            return shared_block_retain(shared);
    return NULL;
}

/* It allocates outside the lock, because an allocation may evict a reader, and so release blocks. */
static const SharedBlock *add(SharedBlocks *set, const Block *block, uint32_t hash, size_t new_buckets, Error *err) {
    SharedBlock *shared = memory_alloc(set->budget, sizeof *shared + block->size + CODEC_SLACK, err), **buckets = NULL;
    if (shared == NULL ||
        (new_buckets > 0 && (buckets = memory_zeroed(set->budget, new_buckets, sizeof(SharedBlock *), err)) == NULL)) {
        memory_free(shared);
        return NULL;
    }
    *shared = (SharedBlock){{1}, hash, set};
    memset(mempcpy(shared->bytes, block, block->size), 0, CODEC_SLACK);
    pthread_mutex_lock(&set->lock);
    buckets = rehash(set, buckets, new_buckets);
    const SharedBlock *twin = find(set, block, hash);
    if (twin == NULL) {
        link_block(set, shared);
        set->count++;
    }
    pthread_mutex_unlock(&set->lock);
    memory_free(buckets);
    if (twin != NULL)
        memory_free(shared);
    return twin != NULL ? twin : shared;
}

const SharedBlock *shared_block_get(SharedBlocks *set, const Block *block, Error *err) {
    uint32_t hash = (uint32_t)hash_text((Text){(const char *)block, block->size});
    pthread_mutex_lock(&set->lock);
    const SharedBlock *shared = find(set, block, hash);
    size_t new_buckets = set->count >= set->bucket_count ? MAX(2 * set->bucket_count, 64) : 0;
    pthread_mutex_unlock(&set->lock);
    return shared != NULL ? shared : add(set, block, hash, new_buckets, err);
}

const SharedBlock *shared_block_retain(const SharedBlock *shared) {
    if (shared != NULL)
        references_add(&shared->references);
    return shared;
}

void shared_block_release(const SharedBlock *shared) {
    if (shared == NULL)
        return;
    atomic_uint *count = &((SharedBlock *)shared)->references.count;
    for (unsigned seen = atomic_load(count); seen > 1;)
        if (atomic_compare_exchange_weak(count, &seen, seen - 1))
            return;
    SharedBlocks *set = shared->set;
    pthread_mutex_lock(&set->lock);
    if (references_drop(&shared->references)) {
        SharedBlock **link = bucket_of(set, shared->hash);
        while (*link != shared)
            link = &(*link)->next;
        *link = shared->next;
        set->count--;
        memory_free(shared);
    }
    pthread_mutex_unlock(&set->lock);
}
