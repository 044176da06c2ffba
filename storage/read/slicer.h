/* Walks a list of series and chooses the rows of each batch: one fragment of a long series, or many short series. */
#pragma once
#include "storage/read/reader.h"
#include "storage/read/slice.h"

typedef struct {
    const ZoneFilter *zone_filter;
    Layout layout;
    bool of_time;
    uint32_t place; /* Among the keys or the fields. */
} ColumnZoneFilter;

typedef struct {
    ColumnZoneFilter *items;
    uint32_t count;
} ZoneFilterList;

typedef struct {
    uint32_t begin, end;
} Fragments;

enum { FETCHED_FIELDS = 6 };

/* Zero it up to `run_series`, and set `table`, `short_rows` and `times`, and then the range. */
typedef struct {
    const Table *table;
    TimeRange range;
    const TimeRange *series_ranges; /* Or NULL. */
    bool backward;                  /* These two are as in `reader_set_end`. */
    uint32_t end_rows;
    ZoneFilterList key_zone_filters, block_zone_filters;
    uint32_t short_rows; /* A series of up to so many shares its batch with others. */
    bool joins_ranges;   /* Whether a longer one does too, if few of its rows are in the range. */
    bool keeps_apart;    /* Whether each slice must be of one series. */
    bool reads_blocks;   /* Whether any column is more than a key. */
    bool offers_decimals;
    uint32_t fields[FETCHED_FIELDS], field_count; /* The places of the first that are read. */
    BlockCache times;
    BlockCounts counts;
    /* The series to come, and which of their fragments are wanted. */
    const uint32_t *series, *series_end;
    uint32_t begin, end;
    /* The current series, its range of time, and the fragments that are left of it. */
    const TablePage *page;
    uint32_t current, next_fragment, end_fragment;
    TimeRange current_range;
    /* Those that it has needed, and that the series before it did. The series to come will mostly need the same. */
    Fragments taken, likely;
    /* The batch in hand, with a run for each series. It has no slices if nothing but keys is wanted. */
    const Chunk *next; /* The one that will probably be read after it, or NULL. */
    bool is_chunk;     /* Whether it is exactly one chunk: of a long series, or a pack. */
    uint32_t rows, slice_count, run_count;
    uint32_t run_series[BATCH_ROWS];
    uint16_t run_ends[BATCH_ROWS];
    Slice slices[BATCH_ROWS];
} Slicer;

/* As for a reader. */
void slicer_set_range(Slicer *slicer, TimeRange range);
void slicer_seek(Slicer *slicer, const uint32_t *series, size_t count, uint32_t begin, uint32_t end);
void slicer_skip_series(Slicer *slicer);
/* `rows` is 0 at the end. */
void slicer_next(Slicer *slicer);

/* The end of the batch's slices that lie in the same chunk as this one. */
static inline const Slice *slicer_end_of_chunk(const Slicer *slicer, const Slice *slice) {
    const Slice *end = slice + 1;
    while (end < slicer->slices + slicer->slice_count && end->fragment.chunk == slice->fragment.chunk)
        end++;
    return end;
}

/* Sets the rows of `nulls` from `at` on that are NULL in the slice. `own` are its block's, as `mask_extract` reads
 * them. */
static inline void slice_copy_nulls(const Slice *slice, const void *own, uint64_t *nulls, size_t at) {
    uint64_t bits[MASK_WORDS];
    mask_extract(bits, own, slice->begin, slice_rows(slice));
    for (size_t word = 0; word < mask_words(slice_rows(slice)); word++) {
        uint64_t carried = bits[word] >> 1 >> (63 - at % 64);
        nulls[at / 64 + word] |= bits[word] << at % 64;
        if (at / 64 + word + 1 < MASK_WORDS)
            nulls[at / 64 + word + 1] |= carried;
    }
}

/* Appends slices of one decoded block to the `at` rows of `values` and `nulls`, and returns the new count. It copies
 * whole cache lines, so both `from` and `values` need one to spare. */
static inline size_t slices_copy(const Slice *slice, const Slice *end, const Vector *from, char *values,
                                 uint64_t *nulls, size_t at) {
    const uint64_t *own = from->nulls;
    for (size_t width = type_width(from->type); slice < end; at += slice_rows(slice++)) {
        const char *source = (const char *)from->values + slice->begin * width;
        char *target = values + at * width;
        for (size_t offset = 0, size = slice_rows(slice) * width; offset < size; offset += CACHE_LINE)
            memcpy(target + offset, source + offset, CACHE_LINE);
        if (own != NULL)
            slice_copy_nulls(slice, own, nulls, at);
    }
    return at;
}
