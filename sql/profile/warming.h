/* What natively run morsels wrote would be in the cache when the next step reads it, but the simulation has not seen
 * it. So the simulator notes the query's allocations, and reads the latest of them between steps. */
#pragma once
#include "storage/base/compiler.h"

enum { NOTED_ALLOCATIONS = 1 << 14 };

typedef struct {
    const char *start;
    size_t size;
} Allocation;

typedef struct {
    Allocation latest[NOTED_ALLOCATIONS]; /* A ring. Some have been freed. */
    size_t count;
    size_t cache_size; /* Nothing is noted while this is 0. */
    size_t bytes_read;
} Warmer;

/* Gives `memory`, which may be NULL. */
static inline void *warmer_note(Warmer *warmer, void *memory, size_t size) {
    if (warmer->cache_size != 0 && memory != NULL && size >= 1024)
        warmer->latest[warmer->count++ % NOTED_ALLOCATIONS] = (Allocation){memory, size};
    return memory;
}

/* Reads each line of the pages that were written last, as many as the cache holds. Never fails. */
bool warm_cache(void *warmer);
