/* Which series of the table the labels of a remote write stand for, by their bytes as they were sent. The table takes
 * those ids in place of keys, so a series that was seen before is neither parsed nor looked up. */
#pragma once
#include "storage/base/arena.h"
#include <pthread.h>

/* A series' labels in two parts: up to the end of its name, and the rest. Each is kept once, since many series have it.
 */
typedef struct {
    Text named, rest;
} SentLabels;

typedef struct CacheItem {
    struct CacheItem *chain; /* The next in its bucket. */
    uint32_t hash;
    uint32_t size; /* Of a part, whose bytes follow; or IS_SERIES. */
} CacheItem;

typedef struct CachedSeries {
    CacheItem item;
    const CacheItem *named, *rest;
    struct CachedSeries *_Atomic next; /* The one that last came after it in a request, or NULL. */
    uint32_t id;
} CachedSeries;

typedef struct {
    pthread_rwlock_t lock; /* Guards the rest. */
    Budget budget;
    Arena arena;
    uint64_t numbering; /* Of the table's series, as in SeriesIds; 0 while it is empty. */
    CacheItem **buckets;
    size_t bucket_count, count;
    CachedSeries *latest;
} SeriesCache;

/* It stops learning at a sixteenth of the budget's limit. */
void series_cache_init(SeriesCache *cache, Budget *budget);
/* Frees all its memory. It can be used again. */
void series_cache_clear(SeriesCache *cache);

/* With the lock held for writing. It forgets what it knew under another numbering. False for want of memory. */
bool series_cache_add(SeriesCache *cache, uint64_t numbering, SentLabels labels, uint32_t id);
/* With the lock held. NULL if it is not known. */
CachedSeries *series_cache_find(const SeriesCache *cache, Text labels);

static inline Text cached_part(const CacheItem *part) { return (Text){(const char *)(part + 1), part->size}; }
static inline size_t cached_series_size(const CachedSeries *series) {
    return (size_t)series->named->size + series->rest->size;
}
static inline bool cached_series_starts(const CachedSeries *series, Text bytes) {
    Text named = cached_part(series->named), rest = cached_part(series->rest);
    return bytes.size >= named.size + rest.size && memcmp(bytes.data, named.data, named.size) == 0 &&
           memcmp(bytes.data + named.size, rest.data, rest.size) == 0;
}
