#include "server/remote_write/series_cache.h"
#include "sql/formats/prometheus/created.h"
#include "storage/base/hash.h"
#include "storage/base/text_scan.h"

enum { SHARE_OF_LIMIT = 16, FIRST_BUCKETS = 1024, MOST_SEGMENTS = UINT32_MAX / SEGMENT_UNITS };

void series_cache_init(SeriesCache *cache, Budget *budget) {
    *cache = (SeriesCache){PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP, {budget, budget->limit / SHARE_OF_LIMIT}};
}

static void forget_all(SeriesCache *cache) {
    while (cache->segment_count > 0)
        memory_free(cache->segments[--cache->segment_count]);
    memory_free(cache->segments);
    memory_free(cache->parts.buckets);
    memory_free(cache->series.buckets);
    cache->segments = NULL;
    cache->parts = cache->series = (CacheIndex){0};
    cache->numbering = cache->segment_capacity = 0;
    cache->end = cache->latest_series = 0;
}

void series_cache_clear(SeriesCache *cache) {
    pthread_rwlock_wrlock(&cache->lock);
    forget_all(cache);
    pthread_rwlock_unlock(&cache->lock);
}

/* Items */

static ItemName first_in_bucket(const CacheIndex *index, uint32_t hash) {
    return index->item_count > 0 ? index->buckets[hash & (index->bucket_count - 1)] : 0;
}

static void link_item(const SeriesCache *cache, CacheIndex *index, ItemName name) {
    CacheItem *item = cache_item(cache, name);
    ItemName *bucket = &index->buckets[item->hash & (index->bucket_count - 1)];
    item->chain = *bucket;
    *bucket = name;
}

static bool grow_index(SeriesCache *cache, CacheIndex *index, Error *err) {
    CacheIndex grown = {NULL, MAX(2 * index->bucket_count, FIRST_BUCKETS), index->item_count};
    if ((grown.buckets = memory_zeroed(&cache->budget, grown.bucket_count, sizeof *grown.buckets, err)) == NULL)
        return false;
    for (size_t i = 0; i < index->bucket_count; i++) {
        for (ItemName name = index->buckets[i], next = 0; name != 0; name = next) {
            next = ((const CacheItem *)cache_item(cache, name))->chain;
            link_item(cache, &grown, name);
        }
    }
    memory_free(index->buckets);
    *index = grown;
    return true;
}

static bool add_segment(SeriesCache *cache, Error *err) {
    size_t count = cache->segment_count;
    if (count == MOST_SEGMENTS ||
        !ARRAY_RESERVE(&cache->budget, cache->segments, cache->segment_capacity, count + 1, err) ||
        (cache->segments[count] = memory_alloc(&cache->budget, (size_t)SEGMENT_UNITS * CACHE_UNIT, err)) == NULL)
        return false;
    cache->end = (ItemName)(cache->segment_count++ * SEGMENT_UNITS + 1);
    return true;
}

/* The caller fills in all that follows the CacheItem. 0 for want of memory. */
static ItemName add_item(SeriesCache *cache, CacheIndex *index, uint32_t hash, size_t size) {
    size_t units = divide_up(size, CACHE_UNIT);
    Error err;
    if ((index->item_count == index->bucket_count && !grow_index(cache, index, &err)) ||
        (cache->end + units > cache->segment_count * SEGMENT_UNITS && !add_segment(cache, &err)))
        return 0;
    ItemName name = cache->end;
    cache->end += (ItemName)units;
    index->item_count++;
    ((CacheItem *)cache_item(cache, name))->hash = hash;
    link_item(cache, index, name);
    return name;
}

/* Series */

static ItemName keep_part(SeriesCache *cache, Text bytes) {
    uint32_t hash = (uint32_t)hash_text(bytes);
    ItemName name = first_in_bucket(&cache->parts, hash);
    for (const CachedPart *part = NULL; name != 0; name = part->item.chain) {
        part = cache_item(cache, name);
        if (part->item.hash == hash && text_equal((Text){part->bytes, part->size}, bytes))
            return name;
    }
    if ((name = add_item(cache, &cache->parts, hash, sizeof(CachedPart) + bytes.size)) != 0) {
        CachedPart *part = cache_item(cache, name);
        part->size = (uint32_t)bytes.size;
        memcpy(part->bytes, bytes.data, bytes.size);
    }
    return name;
}

/* Any cuts are right, and these only save memory: around the field of the label `instance`, or else of the first label,
 * which is mostly the name. A short field starts with a byte for its tag and one for its size. */
static void cut_labels(Text labels, Text parts[LABEL_PARTS]) {
    size_t found = text_search(labels, "\n\binstance"), begin = found >= 2 && found < labels.size ? found - 2 : 0;
    size_t end = MIN(begin + 2 + (uint8_t)labels.data[begin + 1], labels.size);
    parts[0] = (Text){labels.data, begin};
    parts[1] = (Text){labels.data + begin, end - begin};
    parts[2] = text_from(labels, end);
}

static ItemName find_series(const SeriesCache *cache, Text labels, uint32_t hash) {
    ItemName name = first_in_bucket(&cache->series, hash);
    for (const CachedSeries *series = NULL; name != 0; name = series->item.chain) {
        Text rest = labels;
        series = cache_item(cache, name);
        if (series->item.hash == hash && take_cached_labels(cache, series, &rest) && rest.size == 0)
            break;
    }
    return name;
}

ItemName series_cache_find(const SeriesCache *cache, Text labels) {
    return find_series(cache, labels, (uint32_t)hash_text(labels));
}

bool series_cache_add(SeriesCache *cache, uint64_t numbering, Text labels, Text name, uint32_t id) {
    if (cache->numbering != numbering)
        forget_all(cache);
    cache->numbering = numbering;
    CachedSeries series = {{0, (uint32_t)hash_text(labels)}, .id = id, tells_creation(name)};
    if (find_series(cache, labels, series.item.hash) != 0)
        return true;
    Text parts[LABEL_PARTS];
    cut_labels(labels, parts);
    for (size_t i = 0; i < LABEL_PARTS; i++)
        if ((series.parts[i] = keep_part(cache, parts[i])) == 0)
            return false;
    ItemName added = add_item(cache, &cache->series, series.item.hash, sizeof series);
    if (added == 0)
        return false;
    CachedSeries *place = cache_item(cache, added);
    series.item = place->item;
    *place = series;
    if (cache->latest_series != 0)
        ((CachedSeries *)cache_item(cache, cache->latest_series))->next = added;
    cache->latest_series = added;
    return true;
}
