#include "server/remote_write/series_cache.h"
#include "storage/base/hash.h"

enum { SHARE_OF_LIMIT = 16, FIRST_BUCKETS = 1024 };
#define IS_SERIES UINT32_MAX

void series_cache_init(SeriesCache *cache, Budget *budget) {
    *cache = (SeriesCache){
        PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP, {budget, budget->limit / SHARE_OF_LIMIT}, {&cache->budget}};
}

static void forget_all(SeriesCache *cache) {
    arena_reset(&cache->arena);
    memory_free(cache->buckets);
    cache->buckets = NULL;
    cache->latest = NULL;
    cache->numbering = cache->bucket_count = cache->count = 0;
}

void series_cache_clear(SeriesCache *cache) {
    pthread_rwlock_wrlock(&cache->lock);
    forget_all(cache);
    pthread_rwlock_unlock(&cache->lock);
}

static CacheItem *first_in_bucket(const SeriesCache *cache, uint32_t hash) {
    return cache->count > 0 ? cache->buckets[hash & (cache->bucket_count - 1)] : NULL;
}

static void link_item(CacheItem **buckets, size_t count, CacheItem *item) {
    item->chain = buckets[item->hash & (count - 1)];
    buckets[item->hash & (count - 1)] = item;
}

static bool grow_buckets(SeriesCache *cache, Error *err) {
    size_t count = MAX(2 * cache->bucket_count, FIRST_BUCKETS);
    CacheItem **buckets = memory_zeroed(&cache->budget, count, sizeof(CacheItem *), err);
    if (buckets == NULL)
        return false;
    for (size_t i = 0; i < cache->bucket_count; i++) {
        for (CacheItem *item = cache->buckets[i], *next = NULL; item != NULL; item = next) {
            next = item->chain;
            link_item(buckets, count, item);
        }
    }
    memory_free(cache->buckets);
    cache->buckets = buckets;
    cache->bucket_count = count;
    return true;
}

/* `size` includes the header. */
static CacheItem *add_item(SeriesCache *cache, CacheItem header, size_t size) {
    Error err;
    bool has_room = cache->count < 2 * cache->bucket_count || grow_buckets(cache, &err);
    CacheItem *item = has_room ? arena_alloc(&cache->arena, size, &err) : NULL;
    if (item != NULL) {
        *item = header;
        link_item(cache->buckets, cache->bucket_count, item);
        cache->count++;
    }
    return item;
}

static const CacheItem *keep_part(SeriesCache *cache, Text bytes) {
    uint32_t hash = (uint32_t)hash_text(bytes);
    CacheItem *part = first_in_bucket(cache, hash);
    while (part != NULL && !(part->hash == hash && part->size != IS_SERIES && text_equal(cached_part(part), bytes)))
        part = part->chain;
    if (part == NULL &&
        (part = add_item(cache, (CacheItem){NULL, hash, (uint32_t)bytes.size}, sizeof *part + bytes.size)) != NULL)
        memcpy(part + 1, bytes.data, bytes.size);
    return part;
}

static CachedSeries *find_series(const SeriesCache *cache, Text labels, uint32_t hash) {
    for (CacheItem *item = first_in_bucket(cache, hash); item != NULL; item = item->chain) {
        CachedSeries *series = (CachedSeries *)item;
        if (item->hash == hash && item->size == IS_SERIES && cached_series_size(series) == labels.size &&
            cached_series_starts(series, labels))
            return series;
    }
    return NULL;
}

CachedSeries *series_cache_find(const SeriesCache *cache, Text labels) {
    return find_series(cache, labels, (uint32_t)hash_text(labels));
}

bool series_cache_add(SeriesCache *cache, uint64_t numbering, SentLabels labels, uint32_t id) {
    if (cache->numbering != numbering)
        forget_all(cache);
    cache->numbering = numbering;
    Text whole = {labels.named.data, labels.named.size + labels.rest.size};
    CacheItem header = {NULL, (uint32_t)hash_text(whole), IS_SERIES};
    if (find_series(cache, whole, header.hash) != NULL)
        return true;
    const CacheItem *named = keep_part(cache, labels.named),
                    *rest = named != NULL ? keep_part(cache, labels.rest) : NULL;
    CachedSeries *series = rest != NULL ? (CachedSeries *)add_item(cache, header, sizeof *series) : NULL;
    if (series == NULL)
        return false;
    *series = (CachedSeries){series->item, named, rest, NULL, id};
    if (cache->latest != NULL)
        cache->latest->next = series;
    cache->latest = series;
    return true;
}
