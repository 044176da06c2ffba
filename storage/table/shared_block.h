/* Series that are read together have the same times, and often other columns in common too, such as a duration. A
 * store keeps each such block once, so equal pointers mean equal values. Any thread may use the set. */
#pragma once
#include "storage/codec/block.h"
#include "storage/table/references.h"
#include <pthread.h>

typedef struct SharedBlock SharedBlock;

typedef struct {
    Budget *budget;
    pthread_mutex_t lock; /* Guards the rest, each block's `next`, and its count's passing to or from 0. */
    SharedBlock **buckets;
    size_t bucket_count, count;
} SharedBlocks;

struct SharedBlock {
    References references;
    uint32_t hash;
    SharedBlocks *set;
    SharedBlock *next;
    uint8_t bytes[];
};

static inline const Block *shared_block_values(const SharedBlock *shared) { return (const Block *)shared->bytes; }

void shared_blocks_init(SharedBlocks *set, Budget *budget);
/* Every block must have been released. */
void shared_blocks_destroy(SharedBlocks *set);

/* The set's copy of `block`, which the caller releases. */
MUST_USE const SharedBlock *shared_block_get(SharedBlocks *set, const Block *block, Error *err);
/* Both accept NULL. */
const SharedBlock *shared_block_retain(const SharedBlock *shared);
void shared_block_release(const SharedBlock *shared);
