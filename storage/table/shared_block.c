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

static bool grow(SharedBlocks *set, Error *err) {
    size_t old_count = set->bucket_count, count = MAX(2 * old_count, 64);
    SharedBlock **old = set->buckets, **buckets = memory_zeroed(set->budget, count, sizeof(SharedBlock *), err);
    if (buckets == NULL)
        return false;
    set->buckets = buckets;
    set->bucket_count = count;
    for (size_t i = 0; i < old_count; i++) {
        for (SharedBlock *shared = old[i], *next = NULL; shared != NULL; shared = next) {
            next = shared->next;
            link_block(set, shared);
        }
    }
    memory_free(old);
    return true;
}

static const SharedBlock *find_or_add(SharedBlocks *set, const Block *block, uint32_t hash, Error *err) {
    if (set->count == set->bucket_count && !grow(set, err))
        return NULL;
    for (const SharedBlock *shared = *bucket_of(set, hash); shared != NULL; shared = shared->next)
        if (shared->hash == hash && shared_block_values(shared)->size == block->size &&
            memcmp(shared->bytes, block, block->size) == 0)
            return shared_block_retain(shared);
    SharedBlock *shared = memory_alloc(set->budget, sizeof *shared + block->size + CODEC_SLACK, err);
    if (shared == NULL)
        return NULL;
    *shared = (SharedBlock){{1}, hash, set};
    memset(mempcpy(shared->bytes, block, block->size), 0, CODEC_SLACK);
    link_block(set, shared);
    set->count++;
    return shared;
}

const SharedBlock *shared_block_get(SharedBlocks *set, const Block *block, Error *err) {
    uint32_t hash = (uint32_t)hash_text((Text){(const char *)block, block->size});
    pthread_mutex_lock(&set->lock);
    const SharedBlock *shared = find_or_add(set, block, hash, err);
    pthread_mutex_unlock(&set->lock);
    return shared;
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
