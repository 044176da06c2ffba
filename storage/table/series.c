/* What a scan can learn of a table's series before it reads them. */
#include "storage/codec/codec_kernels.h"
#include "storage/read/key_vector.h"
#include "storage/read/reader.h"
#include "storage/read/slice.h"

SeriesInfo table_series_info(const Table *table, uint32_t series) {
    const TablePage *page = table_page(table, series / PAGE_SERIES);
    size_t slot = series % PAGE_SERIES;
    SeriesInfo info = {page_series_rows(page, slot), page_fragment_count(page, slot)};
    info.time_block = info.rows > SHORT_SERIES_ROWS ? page_chunks(page, slot).items[0]->time : NULL;
    return info;
}

bool table_series_is_short(const Table *table, uint32_t series) {
    return page_series_rows(table_page(table, series / PAGE_SERIES), series % PAGE_SERIES) <= SHORT_SERIES_ROWS;
}

static bool overlaps(Totals totals, int64_t min_time, int64_t max_time) {
    return totals.min_time <= max_time && totals.max_time >= min_time;
}

/* How many pages can be passed over from `index`, which is `within` pages into its directory from that end. */
static size_t pages_outside(const Table *table, size_t index, size_t within, int64_t min_time, int64_t max_time) {
    const PageDirectory *directory =
        index / DIRECTORY_PAGES < table->directory_count ? table->directories[index / DIRECTORY_PAGES] : NULL;
    if (directory == NULL || !overlaps(directory->totals, min_time, max_time))
        return DIRECTORY_PAGES - within;
    return !overlaps(table_page(table, index)->totals, min_time, max_time);
}

SeriesSpan table_series_during(const Table *table, int64_t min_time, int64_t max_time) {
    size_t begin = 0, end = table_page_count(table), step = 0;
    while (begin < end && (step = pages_outside(table, begin, begin % DIRECTORY_PAGES, min_time, max_time)) > 0)
        begin += step;
    if (begin >= end)
        return (SeriesSpan){0};
    while ((step = pages_outside(table, end - 1, -end % DIRECTORY_PAGES, min_time, max_time)) > 0)
        end -= step;
    return (SeriesSpan){(uint32_t)begin * PAGE_SERIES, MIN((uint32_t)end * PAGE_SERIES, table->series_count)};
}

uint32_t table_first_series_from_code(const Table *table, uint32_t column, uint32_t code) {
    const StableArray *milestones = &table->keys->columns[table->definition->places[column]].milestones;
    size_t low = 0, high = divide_up(table->series_count, MILESTONE_SERIES);
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (*(const uint32_t *)stable_at(milestones, middle) <= code)
            low = middle;
        else
            high = middle;
    }
    return (uint32_t)low * MILESTONE_SERIES;
}

uint64_t table_series_rows(const Table *table, const uint32_t *series, size_t count) {
    enum { PAGES_AHEAD = 6 };
    uint64_t rows = 0;
    for (size_t i = 0; i < count;) {
        uint32_t first = series[i] / PAGE_SERIES * PAGE_SERIES;
        const TablePage *page = table_page(table, first / PAGE_SERIES);
        const TablePage *later = table_page(table, first / PAGE_SERIES + PAGES_AHEAD);
        __builtin_prefetch(later);
        __builtin_prefetch(later->head_rows);
        __builtin_prefetch(&later->head_rows[PAGE_SERIES - 1]);
        if (i + PAGE_SERIES <= count && series[i + PAGE_SERIES - 1] == first + PAGE_SERIES - 1) {
            rows += page->totals.rows;
            i += PAGE_SERIES;
        }
        for (; i < count && series[i] < first + PAGE_SERIES; i++)
            rows += page_series_rows(page, series[i] - first);
    }
    return rows;
}

/* As if each chunk's rows were evenly spaced. It stops once they are more than a short series has. */
static double estimate_rows_in(const TablePage *page, size_t slot, TimeRange range) {
    Chunks chunks = page_chunks(page, slot);
    double rows = 0;
    for (uint32_t i = page_find_chunk(page, slot, range.min); i < chunks.count && rows <= SHORT_SERIES_ROWS; i++) {
        double first = (double)chunk_first_time(chunks.items[i]), last = (double)chunk_last_time(chunks.items[i]);
        if (first > (double)range.max)
            return rows;
        double overlap = MIN(last, (double)range.max) - MAX(first, (double)range.min);
        rows += chunks.items[i]->rows * (overlap + 1) / (last - first + 1);
    }
    return rows + page->head_rows[slot];
}

double table_share_in_range(const Table *table, const uint32_t *series, size_t count, TimeRange range) {
    enum { SAMPLES = 16 };
    double within = 1, all = 1;
    for (size_t i = 0; i < count; i += count / SAMPLES + 1) {
        const TablePage *page = table_page(table, series[i] / PAGE_SERIES);
        double own = estimate_rows_in(page, series[i] % PAGE_SERIES, range);
        if (own > SHORT_SERIES_ROWS)
            return 1;
        within += own;
        all += (double)page_series_rows(page, series[i] % PAGE_SERIES);
    }
    return within / all;
}

Partitioning table_partitioning(const Table *table, uint64_t keys) {
    Partitioning by = {.combinations = 1};
    for (; keys != 0 && by.key_count < PARTITION_KEYS && by.combinations < MAX_PARTITIONS; keys &= keys - 1) {
        uint32_t key = by.keys[by.key_count] = (uint32_t)__builtin_ctzll(keys);
        by.combinations *= by.radices[by.key_count++] = table->keys->columns[key].count;
    }
    return by;
}

void table_partition(const Table *table, const Partitioning *by, const uint32_t *series, size_t count, uint16_t *out) {
    unsigned shift = bit_width((by->combinations - 1) / MAX_PARTITIONS);
    for (size_t i = 0; i < count; i++) {
        uint64_t combination = 0;
        for (size_t k = 0; k < by->key_count; k++)
            combination = combination * by->radices[k] + *keys_code(table->keys, by->keys[k], series[i]);
        out[i] = (uint16_t)(combination >> shift);
    }
}

bool table_series_keys(const Table *table, uint32_t column, const uint32_t *series, uint32_t count, Arena *arena,
                       Vector *out, Error *err) {
    KeyVector *room = arena_alloc(arena, sizeof *room, err);
    uint32_t key = table->definition->places[column];
    if (room != NULL)
        *out = series[count - 1] - series[0] == count - 1
                   ? key_vector_of_range(room, table->keys, key, series[0], count)
                   : key_vector_of_list(room, table->keys, key, series, count, NULL);
    return room != NULL;
}

const uint32_t *table_key_codes(const Table *table, uint32_t column, uint32_t first, uint32_t *count) {
    *count = (uint32_t)MIN(stable_segment_start(stable_segment(first) + 1), table->series_count) - first;
    return keys_code(table->keys, table->definition->places[column], first);
}

/* The dictionary's own count includes the values that a writer is adding, and may yet take back. But a value is there
 * to stay once this version knows a series that came after it. */
uint32_t table_key_value_count(const Table *table, uint32_t column) {
    const KeyDictionary *dictionary = &table->keys->columns[table->definition->places[column]];
    uint32_t most = dictionary->count;
    uint32_t found = dictionary->series_at_growth < table->series_count ? most : NULL_CODE + 1;
    for (uint32_t first = 0, count = 0; found < most && first < table->series_count; first += count) {
        uint16_t offsets[BATCH_ROWS];
        uint32_t low = 0, high = 0;
        const uint32_t *codes = table_key_codes(table, column, first, &count);
        codec_kernels()->code_offsets(codes, count = MIN(count, BATCH_ROWS), &low, &high, offsets);
        found = MAX(found, high + 1);
    }
    return found;
}

bool table_key_values(const Table *table, uint32_t column, uint32_t first, uint32_t count, Arena *arena, Vector *out,
                      Error *err) {
    KeyVector *room = arena_alloc(arena, sizeof *room, err);
    if (room != NULL)
        *out = key_vector_of_codes(room, table->keys, table->definition->places[column], first, count);
    return room != NULL;
}
