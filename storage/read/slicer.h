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

/* Zero it up to `run_series`, and set `table`, `short_rows` and `times`, and then the range. */
typedef struct {
    const Table *table;
    TimeRange range;
    const TimeRange *series_ranges; /* Or NULL. */
    bool backward;                  /* These two are as in `reader_set_end`. */
    uint32_t end_rows;
    ZoneFilterList key_zone_filters, block_zone_filters;
    uint32_t short_rows; /* A series of up to so many shares its batch with others. */
    bool keeps_apart;    /* Whether each slice must be of one series. */
    bool offers_decimals;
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
    /* The batch in hand, with a run for each series. */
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
