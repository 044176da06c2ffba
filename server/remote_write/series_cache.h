/* Which series of the table the labels of a remote write stand for, by their bytes as they were sent. The table takes
 * those ids in place of keys, so a series that was seen before is neither parsed nor looked up. */
#pragma once
#include "storage/base/memory.h"
#include "storage/base/text.h"
#include <pthread.h>

/* Items lie in segments, and are named by their place there in units of 4 bytes. No item has the name 0. */
typedef uint32_t ItemName;
enum { CACHE_UNIT = 4, SEGMENT_UNITS = 1 << 14, MOST_CACHED_BYTES = SEGMENT_UNITS * CACHE_UNIT / 2 };

typedef struct {
    ItemName chain; /* The next in its bucket. */
    uint32_t hash;
} CacheItem;

typedef struct {
    ItemName *buckets;
    size_t bucket_count, item_count;
} CacheIndex;

/* A series' labels are held as three parts: its `instance`, and what comes before and after that. The hosts of a fleet
 * have the other two in common, and each part is kept once. */
enum { LABEL_PARTS = 3 };

typedef struct {
    CacheItem item;
    uint32_t size;
    char bytes[];
} CachedPart;

typedef struct {
    CacheItem item;
    ItemName parts[LABEL_PARTS];
    _Atomic ItemName next; /* The series that last came after it in a request. */
    uint32_t id : 31, tells_creation : 1;
} CachedSeries;

typedef struct {
    pthread_rwlock_t lock; /* Guards the rest. */
    Budget budget;
    uint64_t numbering; /* Of the table's series, as in SeriesIds; 0 while it is empty. */
    char **segments;
    size_t segment_count, segment_capacity;
    CacheIndex parts, series;
    ItemName end, latest_series;
} SeriesCache;

/* It stops learning at a sixteenth of the budget's limit. */
void series_cache_init(SeriesCache *cache, Budget *budget);
/* Frees all its memory. It can be used again. */
void series_cache_clear(SeriesCache *cache);

/* With the lock held for writing. It forgets what it knew under another numbering. `labels` has at most
 * MOST_CACHED_BYTES, and `name` is the metric's. False for want of memory. */
bool series_cache_add(SeriesCache *cache, uint64_t numbering, Text labels, Text name, uint32_t id);

/* The rest need the lock held for reading. */

/* 0 if it is not known. */
ItemName series_cache_find(const SeriesCache *cache, Text labels);

static inline void *cache_item(const SeriesCache *cache, ItemName name) {
    return cache->segments[name / SEGMENT_UNITS] + (size_t)(name % SEGMENT_UNITS) * CACHE_UNIT;
}

/* Moves past the series' labels, if the bytes start with them. */
static ALWAYS_INLINE bool take_cached_labels(const SeriesCache *cache, const CachedSeries *series, Text *bytes) {
    Text rest = *bytes;
    for (size_t i = 0; i < LABEL_PARTS; i++) {
        const CachedPart *part = cache_item(cache, series->parts[i]);
        if (rest.size < part->size || memcmp(rest.data, part->bytes, part->size) != 0)
            return false;
        rest = (Text){rest.data + part->size, rest.size - part->size};
    }
    *bytes = rest;
    return true;
}
