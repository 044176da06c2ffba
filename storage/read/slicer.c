#include "storage/read/slicer.h"

void slicer_set_range(Slicer *slicer, TimeRange range) {
    bool timed = definition_has_time(slicer->table->definition);
    slicer->range = timed ? (TimeRange){MAX(range.min, slicer->table->horizon), range.max} : ALL_TIME;
}

static const TablePage *page_of(const Slicer *slicer, uint32_t series) {
    return table_page(slicer->table, series / PAGE_SERIES);
}

/* Whether a block may pass. If it has `any_value`, their ranks lie from `low` to `high`. */
static ALWAYS_INLINE bool zone_filter_keeps(const ZoneFilter *zone_filter, bool any_null, bool any_value, int64_t low,
                                            int64_t high) {
    return (any_null && atomic_load_explicit(&zone_filter->keeps_nulls, memory_order_relaxed)) ||
           (any_value && high >= atomic_load_explicit(&zone_filter->low, memory_order_relaxed) &&
            low <= atomic_load_explicit(&zone_filter->high, memory_order_relaxed));
}

static ALWAYS_INLINE bool is_filtered_out(const Slicer *slicer, const Chunk *chunk) {
    for (size_t i = 0; i < slicer->block_zone_filters.count; i++) {
        const ColumnZoneFilter *by = &slicer->block_zone_filters.items[i];
        const Block *block = by->of_time ? chunk_times(chunk) : chunk_field(chunk, by->place);
        bool any_null = block->present < block->rows;
        if (!zone_filter_keeps(by->zone_filter, any_null, block->present > 0,
                               rank_of(by->layout, (Datum){.i = block_min(block)}),
                               rank_of(by->layout, (Datum){.i = block_max(block)})))
            return true;
    }
    return false;
}

static bool key_is_filtered_out(const Slicer *slicer, uint32_t series) {
    for (size_t i = 0; i < slicer->key_zone_filters.count; i++) {
        const ColumnZoneFilter *by = &slicer->key_zone_filters.items[i];
        Value key = keys_value(slicer->table->keys, by->place, series);
        int64_t rank = zone_filter_rank(by->layout, key.as);
        if (!zone_filter_keeps(by->zone_filter, key.null, !key.null, rank, rank))
            return true;
    }
    return false;
}

/* As `page_find_chunk`. Each step of that search misses the cache, so it tries a guess first. */
static ALWAYS_INLINE uint32_t find_chunk(const TablePage *page, uint32_t slot, int64_t time, uint32_t guess) {
    Chunks chunks = page_chunks(page, slot);
    const Chunk *chunk = guess < chunks.count ? chunks.items[guess] : NULL;
    bool is_right = chunk != NULL && chunk_first_time(chunk) <= time && time <= chunk_last_time(chunk);
    return is_right ? guess : page_find_chunk(page, slot, time);
}

static ALWAYS_INLINE void enter_series(Slicer *slicer, const TablePage *page) {
    uint32_t series = *slicer->series++, slot = series % PAGE_SERIES, count = page_fragment_count(page, slot);
    uint32_t end = MIN(slicer->end, count), begin = MIN(slicer->begin, end), first = begin, stop = end;
    TimeRange range = slicer->range, own = slicer->series_ranges != NULL ? slicer->series_ranges[series] : range;
    range = (TimeRange){MAX(range.min, own.min), MIN(range.max, own.max)};
    slicer->likely = slicer->taken.end > 0 ? slicer->taken : slicer->likely;
    slicer->taken = (Fragments){UINT32_MAX, 0};
    if (range.min > range.max || key_is_filtered_out(slicer, series)) {
        first = end;
    } else if (slicer->backward && range.max < page->totals.max_time) {
        uint32_t found = find_chunk(page, slot, range.max, slicer->likely.end - 1);
        stop = MAX(begin, MIN(found + 1, end));
    } else if (!slicer->backward && range.min > page->totals.min_time) {
        uint32_t found = find_chunk(page, slot, range.min, slicer->likely.begin);
        first = MAX(begin, MIN(found, end));
    }
    slicer->page = page;
    slicer->current = series;
    slicer->current_range = range;
    slicer->next_fragment = first;
    slicer->end_fragment = stop;
    slicer->counts.skipped += (end - begin) - (stop - first);
}

void slicer_skip_series(Slicer *slicer) {
    slicer->counts.skipped += slicer->end_fragment - slicer->next_fragment;
    slicer->next_fragment = slicer->end_fragment;
}

/* The first of the rows from `low` up to `high` whose time is above `limit`. */
static uint32_t first_after(const int64_t *times, uint32_t low, uint32_t high, int64_t limit) {
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (times[middle] <= limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool needs_trimming(TimeRange range, const TablePage *page) {
    return range.min > page->totals.min_time || range.max < page->totals.max_time;
}

static void trim(Slicer *slicer, Slice *slice) {
    int64_t first = chunk_first_time(slice->fragment.chunk), last = chunk_last_time(slice->fragment.chunk);
    TimeRange range = slicer->current_range;
    if (!slice->fragment.is_head && (slicer->backward ? first <= range.min : last >= range.max))
        slicer_skip_series(slicer);
    if (first > range.max || last < range.min) {
        slice->end = slice->begin;
    } else if (!slice->fragment.is_head && last == range.min) {
        slice->begin = slice->end - 1;
    } else if (!slice->fragment.is_head && first == range.max) {
        slice->end = slice->begin + 1;
    } else if (first < range.min || last > range.max) {
        const int64_t *times = cached_times(&slicer->times, slice->fragment);
        if (first < range.min)
            slice->begin = first_after(times, slice->begin, slice->end, range.min - 1);
        slice->end = first_after(times, slice->begin, slice->end, range.max);
    }
}

/* Adds the current series' next fragment to the batch, if any of it is in the range. */
static ALWAYS_INLINE void take_fragment(Slicer *slicer) {
    const TablePage *page = slicer->page;
    uint32_t index = slicer->backward ? --slicer->end_fragment : slicer->next_fragment++;
    Fragment fragment = page_fragment(page, slicer->current % PAGE_SERIES, index);
    Slice *slice = &slicer->slices[slicer->slice_count];
    *slice = (Slice){page, slicer->current, index, fragment, fragment.begin, fragment.end};
    slicer->taken = (Fragments){MIN(slicer->taken.begin, index), MAX(slicer->taken.end, index + 1)};
    if (is_filtered_out(slicer, fragment.chunk))
        slice->end = slice->begin;
    else if (needs_trimming(slicer->current_range, page))
        trim(slicer, slice);
    if (slice->begin == slice->end) {
        slicer->counts.skipped++;
        return;
    }
    slicer->rows += slice_rows(slice);
    slicer->slice_count++;
    slicer->counts.read++;
}

/* Adds up to `wanted` rows from the end at which the series is entered, in their stored order. */
static ALWAYS_INLINE void take_rows(Slicer *slicer, uint32_t wanted) {
    uint32_t limit = slicer->rows + wanted, first = slicer->slice_count;
    while (slicer->rows < limit && slicer->next_fragment < slicer->end_fragment)
        take_fragment(slicer);
    slicer_skip_series(slicer);
    if (slicer->rows > limit) {
        Slice *last = &slicer->slices[slicer->slice_count - 1];
        last->begin += slicer->backward ? slicer->rows - limit : 0;
        last->end -= slicer->backward ? 0 : slicer->rows - limit;
        slicer->rows = limit;
    }
    for (uint32_t end = slicer->slice_count; slicer->backward && first + 1 < end; first++) {
        Slice later = slicer->slices[first];
        slicer->slices[first] = slicer->slices[--end];
        slicer->slices[end] = later;
    }
}

static void end_run(Slicer *slicer, uint32_t series) {
    slicer->run_series[slicer->run_count] = series;
    slicer->run_ends[slicer->run_count++] = (uint16_t)slicer->rows;
}

/* Prefetches the pages that follow, since short series are mostly read in the order of their ids. */
static void fetch_next_pages(Slicer *slicer, size_t index) {
    enum { PACKS_AHEAD = 4 };
    prefetch_lines(table_page(slicer->table, index + 2 * (size_t)PACKS_AHEAD), offsetof(TablePage, lists) + CACHE_LINE);
    prefetch_lines(page_pack_if_ready(table_page(slicer->table, index + PACKS_AHEAD), 0), 2 * (size_t)CACHE_LINE);
    slicer->next = page_pack_if_ready(table_page(slicer->table, index + 1), 0);
}

/* How many of a head's times lie below `limit`. Neighbours mostly agree in that, so it first tries `guess`. */
static ALWAYS_INLINE uint32_t count_below(const int64_t *times, uint32_t rows, int64_t limit, uint32_t guess) {
    guess = MIN(guess, rows);
    if ((guess == 0 || times[guess - 1] < limit) && (guess == rows || times[guess] >= limit))
        return guess;
    uint32_t count = 0; /* Heads are so short that counting beats a binary search. */
    for (size_t row = 0; row < rows; row++)
        count += times[row] < limit;
    return count;
}

/* Takes the series that come next, while each has only a head, lies in this pack, and fits the batch. */
static ALWAYS_INLINE void take_heads(Slicer *slicer, const TablePage *page, const int64_t *times) {
    const uint32_t *next = slicer->series, shift = page->pack_shift, pack = *next >> shift;
    const Chunk *chunk = page->packs[*next % PAGE_SERIES >> shift];
    Slice *first = slicer->slices + slicer->slice_count, *slice = first;
    uint32_t rows = slicer->rows, runs = slicer->run_count, joint = UINT32_MAX, early = 0, timely = HEAD_ROWS;
    for (; next < slicer->series_end && *next >> shift == pack && !page_has_list(page, *next % PAGE_SERIES); next++) {
        uint32_t start = page->head_starts[*next % PAGE_SERIES], stop = start + page->head_rows[*next % PAGE_SERIES];
        if (times != NULL && slicer->range.min > page->totals.min_time)
            early = count_below(times + start, stop - start, slicer->range.min, early);
        if (times != NULL && slicer->range.max < page->totals.max_time)
            timely = count_below(times + start, stop - start, slicer->range.max + 1, timely);
        uint32_t begin = start + early, end = MAX(MIN(start + timely, stop), begin);
        if (rows + end - begin > BATCH_ROWS)
            break;
        if (begin == end)
            continue;
        if (begin == joint)
            slice[-1].end = end;
        else
            *slice++ = (Slice){page, *next, 0, {chunk, (uint16_t)start, (uint16_t)stop, true}, begin, end};
        joint = slicer->keeps_apart ? UINT32_MAX : end;
        rows += end - begin;
        slicer->run_series[runs] = *next;
        slicer->run_ends[runs++] = (uint16_t)rows;
    }
    slicer->counts.read += slice > first;
    slicer->series = next;
    slicer->slice_count = (uint32_t)(slice - slicer->slices);
    slicer->rows = rows;
    slicer->run_count = runs;
}

/* Whether the series that come next are exactly those of one pack. */
static bool is_whole_pack(const Slicer *slicer, const TablePage *page) {
    uint32_t first = *slicer->series, count = 1U << page->pack_shift, strays = 0;
    if (page->listed != 0 || first % count != 0 || slicer->series_end - slicer->series < count)
        return false;
    for (uint32_t i = 0; i < count; i += PAGE_SERIES / MAX_PACKS)
        for (uint32_t lane = 0; lane < PAGE_SERIES / MAX_PACKS; lane++)
            strays |= slicer->series[i + lane] ^ (first + i + lane);
    return strays == 0;
}

static void take_whole_pack(Slicer *slicer, const TablePage *page, const Chunk *pack) {
    uint32_t first = *slicer->series, slot = first % PAGE_SERIES, count = 1U << page->pack_shift, runs = 0;
    for (uint32_t i = 0; i < count; i++) {
        slicer->run_series[runs] = first + i;
        slicer->run_ends[runs] = page->head_starts[slot + i] + page->head_rows[slot + i];
        runs += page->head_rows[slot + i] > 0;
    }
    slicer->slices[slicer->slice_count++] =
        (Slice){page, slicer->run_series[0], 0, {pack, 0, pack->rows, true}, 0, pack->rows};
    slicer->series += count;
    slicer->rows = pack->rows;
    slicer->run_count = runs;
    slicer->is_chunk = true;
    slicer->counts.read++;
}

/* For a series that has only a head. Returns whether the batch may take more. A pack of a good size that is wanted
 * whole is a batch of its own, so that its summaries can stand for it. */
static bool take_pack(Slicer *slicer, const TablePage *page) {
    const uint32_t *start = slicer->series, shift = page->pack_shift;
    const Chunk *pack = page->packs[*start % PAGE_SERIES >> shift];
    const Block *times = pack != NULL && needs_trimming(slicer->range, page) ? chunk_times(pack) : NULL;
    bool whole = is_whole_pack(slicer, page);
    fetch_next_pages(slicer, *start / PAGE_SERIES);
    if (pack == NULL || slicer->begin > 0 || slicer->end == 0 || is_filtered_out(slicer, pack) ||
        (times != NULL && (block_min(times) > slicer->range.max || block_max(times) < slicer->range.min))) {
        slicer->counts.skipped += pack != NULL && slicer->begin == 0;
        slicer->series += whole ? 1U << shift : 1;
        while (slicer->series < slicer->series_end && *slicer->series >> shift == *start >> shift &&
               !page_has_list(page, *slicer->series % PAGE_SERIES))
            slicer->series++;
    } else if (times != NULL) {
        take_heads(slicer, page, cached_times(&slicer->times, (Fragment){pack, .is_head = true}));
    } else if (!whole || pack->rows < BATCH_ROWS / 3) {
        take_heads(slicer, page, NULL);
    } else if (slicer->rows == 0 && slicer->keeps_apart) {
        take_heads(slicer, page, NULL);
        slicer->is_chunk = true;
    } else if (slicer->rows == 0) {
        take_whole_pack(slicer, page, pack);
    }
    return slicer->series > start && !slicer->is_chunk;
}

/* The chunk that will probably be read next; NULL if none is in sight. */
static const Chunk *peek(const Slicer *slicer) {
    uint32_t index = slicer->backward ? slicer->end_fragment - 1 : slicer->next_fragment;
    if (slicer->next_fragment < slicer->end_fragment)
        return page_fragment(slicer->page, slicer->current % PAGE_SERIES, index).chunk;
    if (slicer->series == slicer->series_end)
        return NULL;
    const TablePage *page = page_of(slicer, *slicer->series);
    uint32_t slot = *slicer->series % PAGE_SERIES;
    index = slicer->backward ? slicer->taken.end - 1 : slicer->taken.begin;
    return index < page_fragment_count(page, slot) ? page_fragment(page, slot, index).chunk : NULL;
}

static Chunks chunks_ahead(const Slicer *slicer, ptrdiff_t distance) {
    if (slicer->series_end - slicer->series <= distance)
        return (Chunks){0};
    return page_chunks(page_of(slicer, slicer->series[distance]), slicer->series[distance] % PAGE_SERIES);
}

/* Within a series, each chunk's first summary is fetched so many chunks before its turn. */
enum { CHUNKS_AHEAD = 8, SERIES_AHEAD = 4, SUMMARY_BYTES = 2 * CACHE_LINE };

static ALWAYS_INLINE uint32_t end_of_likely(const Slicer *slicer, Chunks chunks) {
    return MIN(MIN(slicer->likely.end, slicer->likely.begin + CHUNKS_AHEAD), chunks.count);
}

static ALWAYS_INLINE void fetch_likely_chunks(const Slicer *slicer, ptrdiff_t distance) {
    Chunks chunks = chunks_ahead(slicer, distance);
    for (uint32_t index = slicer->likely.begin, end = end_of_likely(slicer, chunks); index < end; index++)
        prefetch_lines(chunks.items[index], SUMMARY_BYTES);
}

static ALWAYS_INLINE void fetch_likely_fields(const Slicer *slicer, ptrdiff_t distance) {
    Chunks chunks = chunks_ahead(slicer, distance);
    const Chunk *chunk =
        slicer->likely.begin < end_of_likely(slicer, chunks) ? chunks.items[slicer->likely.begin] : NULL;
    for (uint32_t i = 0; chunk != NULL && i < slicer->field_count; i++)
        prefetch_lines((const char *)chunk + (chunk->offsets[slicer->fields[i]] & ~IS_LINK), SUMMARY_BYTES);
}

/* Prefetches in stages, since each pointer needs the one before: the page of a far series, the list of chunks of a
 * nearer one, then the likely chunks, the fields of the first, and in the nearest series their times. */
static ALWAYS_INLINE void fetch_next_series(const Slicer *slicer) {
    if (slicer->series_end - slicer->series > 4 * (ptrdiff_t)SERIES_AHEAD) {
        uint32_t series = slicer->series[4 * (size_t)SERIES_AHEAD];
        __builtin_prefetch(page_of(slicer, series));
        __builtin_prefetch(&page_of(slicer, series)->lists[series % PAGE_SERIES]);
    }
    if (slicer->series_end - slicer->series > 3 * (ptrdiff_t)SERIES_AHEAD) {
        uint32_t series = slicer->series[3 * (size_t)SERIES_AHEAD];
        prefetch_lines(page_of(slicer, series)->lists[series % PAGE_SERIES].list, 2 * (size_t)CACHE_LINE);
    }
    fetch_likely_chunks(slicer, 2 * (ptrdiff_t)SERIES_AHEAD);
    fetch_likely_fields(slicer, SERIES_AHEAD);
    Chunks chunks = chunks_ahead(slicer, 0);
    for (uint32_t index = slicer->likely.begin, end = end_of_likely(slicer, chunks); index < end; index++)
        prefetch_lines(chunks.items[index]->time, SUMMARY_BYTES);
}

void slicer_seek(Slicer *slicer, const uint32_t *series, size_t count, uint32_t begin, uint32_t end) {
    slicer->series = series;
    slicer->series_end = count > 0 ? series + count : series;
    slicer->begin = begin;
    slicer->end = end;
    slicer->next_fragment = slicer->end_fragment = 0;
    for (ptrdiff_t distance = 0; count > 1 && distance <= 2 * (ptrdiff_t)SERIES_AHEAD; distance++)
        fetch_likely_chunks(slicer, distance);
}

static ALWAYS_INLINE void fetch_later_chunk(const Slicer *slicer) {
    uint32_t slot = slicer->current % PAGE_SERIES, index = slicer->next_fragment + CHUNKS_AHEAD;
    if (index < MIN(slicer->end_fragment, page_chunk_count(slicer->page, slot)))
        prefetch_lines(page_chunks(slicer->page, slot).items[index], SUMMARY_BYTES);
}

static bool only_lists_series(const Slicer *slicer) {
    return !slicer->reads_blocks && slicer->end_rows == 1 && slicer->series_ranges == NULL &&
           slicer->key_zone_filters.count == 0 && slicer->begin == 0 && slicer->end > 0;
}

/* Takes a row for each series that has any, while their pages lie within the range. It looks at no chunk. */
static void list_series(Slicer *slicer) {
    const uint32_t *next = slicer->series;
    uint32_t count = 0;
    while (next < slicer->series_end && count < BATCH_ROWS && !needs_trimming(slicer->range, page_of(slicer, *next))) {
        const TablePage *page = page_of(slicer, *next);
        uint32_t number = *next / PAGE_SERIES;
        for (; next < slicer->series_end && count < BATCH_ROWS && *next / PAGE_SERIES == number; next++) {
            slicer->run_series[count] = *next;
            slicer->run_ends[count] = (uint16_t)(count + 1);
            count += page_has_list(page, *next % PAGE_SERIES) || page->head_rows[*next % PAGE_SERIES] > 0;
        }
    }
    slicer->series = next;
    slicer->rows = slicer->run_count = count;
}

/* Adds all that the next series has in the range, if that is little and fits the batch. If not, it changes nothing. */
static bool take_short_range(Slicer *slicer, const TablePage *page) {
    uint32_t rows = slicer->rows, slice_count = slicer->slice_count,
             most = MIN(rows + SHORT_SERIES_ROWS, BATCH_ROWS - 1);
    BlockCounts counts = slicer->counts;
    enter_series(slicer, page);
    fetch_next_series(slicer);
    while (slicer->rows <= most && slicer->next_fragment < slicer->end_fragment)
        take_fragment(slicer);
    if (slicer->rows <= most) {
        if (slicer->rows > rows)
            end_run(slicer, slicer->current);
        return true;
    }
    slicer->series--;
    slicer->next_fragment = slicer->end_fragment;
    slicer->rows = rows;
    slicer->slice_count = slice_count;
    slicer->counts = counts;
    return false;
}

void slicer_next(Slicer *slicer) {
    slicer->rows = slicer->slice_count = slicer->run_count = 0;
    slicer->next = NULL;
    slicer->is_chunk = false;
    if (only_lists_series(slicer))
        list_series(slicer);
    if (slicer->rows > 0)
        return;
    for (;;) {
        while (slicer->next_fragment < slicer->end_fragment) { /* Of a long series. */
            fetch_later_chunk(slicer);
            take_fragment(slicer);
            if (slicer->rows > 0) {
                end_run(slicer, slicer->current);
                slicer->is_chunk = slice_is_chunk(slicer->slices);
                slicer->next = peek(slicer);
                return;
            }
        }
        if (slicer->series == slicer->series_end)
            return;
        const TablePage *page = page_of(slicer, *slicer->series);
        if (slicer->end_rows == 0 && !page_has_list(page, *slicer->series % PAGE_SERIES)) {
            if (!take_pack(slicer, page))
                return;
            continue;
        }
        uint64_t rows = slicer->end_rows > 0 ? slicer->end_rows : page_series_rows(page, *slicer->series % PAGE_SERIES);
        uint32_t before = slicer->rows;
        bool is_short = slicer->end_rows > 0 || rows <= slicer->short_rows;
        if (slicer->joins_ranges && slicer->end_rows == 0 && take_short_range(slicer, page))
            continue;
        if (before > 0 && (!is_short || before + rows > BATCH_ROWS))
            return;
        enter_series(slicer, page);
        fetch_next_series(slicer);
        if (is_short)
            take_rows(slicer, (uint32_t)rows);
        if (slicer->rows > before)
            end_run(slicer, slicer->current);
    }
}
