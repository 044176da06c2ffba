/* Remote write's cache of series gives the id that it was told, or none. */
#include "server/remote_write/series_cache.h"
#include "storage/base/hash.h"
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

enum { SERIES = 300000 }; /* Enough for some to have the same hash. */

static Text labels_of(uint32_t series, char buffer[64]) {
    return (Text){buffer, (size_t)sprintf(buffer, "metric %u\n\x12\n\binstance%8uafter", series % 1000, series / 1000)};
}

static int64_t find_id(const SeriesCache *cache, uint32_t series) {
    ItemName name = series_cache_find(cache, labels_of(series, (char[64]){0}));
    return name != 0 ? (int64_t)((const CachedSeries *)cache_item(cache, name))->id : -1;
}

static bool add(SeriesCache *cache, uint64_t numbering, uint32_t series) {
    return series_cache_add(cache, numbering, labels_of(series, (char[64]){0}), text_of("metric"), series);
}

static int compare_hashes(const void *a, const void *b) {
    return THREE_WAY(*(const uint32_t *)a, *(const uint32_t *)b);
}

Test(series_cache, tells_apart_series_with_one_hash_and_keeps_their_common_parts_once) {
    static uint32_t hashes[SERIES];
    Budget budget = {0};
    SeriesCache cache;
    size_t wrong = 0, collisions = 0;
    series_cache_init(&cache, &budget);
    for (uint32_t series = 0; series < SERIES; series++) {
        hashes[series] = (uint32_t)hash_text(labels_of(series, (char[64]){0}));
        wrong += find_id(&cache, series) != -1 || !add(&cache, 1, series);
    }
    qsort(hashes, SERIES, sizeof *hashes, compare_hashes);
    for (uint32_t series = 0; series < SERIES; series++) {
        wrong += find_id(&cache, series) != series;
        collisions += series > 0 && hashes[series] == hashes[series - 1];
    }
    cr_assert_eq(wrong, 0);
    cr_assert_gt(collisions, 0);
    cr_assert_lt(budget.used, (size_t)SERIES * 48);
    cr_assert(add(&cache, 2, 1) && find_id(&cache, 1) == 1 && find_id(&cache, 0) == -1);
    series_cache_clear(&cache);
    cr_assert_eq(budget.used, 0);
}

Test(series_cache, stops_learning_at_its_share_of_memory) {
    Budget budget = {.limit = 16 << 20};
    SeriesCache cache;
    uint32_t count = 0;
    series_cache_init(&cache, &budget);
    while (count < SERIES && add(&cache, 1, count))
        count++;
    cr_assert(count > 1000 && budget.used <= 1 << 20);
    cr_assert(find_id(&cache, count - 1) == count - 1 && find_id(&cache, count) == -1);
    series_cache_clear(&cache);
}
