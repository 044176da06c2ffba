/* A slicer chooses each batch's rows, and the column readers make their vectors. */
#include "storage/read/column_reader.h"
#include "storage/write/layering.h"

struct Reader {
    Arena arena, scratch; /* The second lasts for one batch. */
    ColumnReader *columns;
    Vector *vectors;
    uint32_t column_count;
    bool has_moved; /* To series whose pages may have layers. */
    Slicer slicer;
};

Reader *reader_create(const Table *table, const ScanColumn *columns, uint32_t column_count, TimeRange range,
                      Budget *budget, Error *err) {
    Reader *reader = memory_alloc(budget, sizeof *reader, err);
    if (reader == NULL)
        return NULL;
    memset(reader, 0, offsetof(Reader, slicer.run_series));
    reader->arena.budget = reader->scratch.budget = budget;
    reader->column_count = column_count;
    reader->slicer.table = table;
    reader->slicer.short_rows = SHORT_SERIES_ROWS;
    reader_set_range(reader, range);
    bool ok = (reader->columns = columns_open(columns, column_count, &reader->slicer, &reader->arena, err)) != NULL &&
              (reader->vectors = ARENA_ARRAY(&reader->arena, Vector, column_count, err)) != NULL &&
              block_cache_init(&reader->slicer.times, TYPE_BIGINT, &reader->arena, err);
    if (!ok)
        reader_destroy(reader);
    return ok ? reader : NULL;
}

Reader *reader_of_values(const Table *table, Error *err) {
    uint32_t count = table_schema(table)->column_count;
    ScanColumn *columns = memory_zeroed(table->budget, count, sizeof *columns, err);
    for (uint32_t column = 0; columns != NULL && column < count; column++)
        columns[column].column = column;
    Reader *reader = columns != NULL ? reader_create(table, columns, count, ALL_TIME, table->budget, err) : NULL;
    memory_free(columns);
    return reader;
}

void reader_destroy(Reader *reader) {
    if (reader == NULL)
        return;
    arena_reset(&reader->arena);
    arena_reset(&reader->scratch);
    memory_free(reader);
}

void reader_set_range(Reader *reader, TimeRange range) { slicer_set_range(&reader->slicer, range); }

void reader_set_series_ranges(Reader *reader, const TimeRange *ranges) { reader->slicer.series_ranges = ranges; }

void reader_set_end(Reader *reader, bool backward, uint32_t rows) {
    ASSERT(rows <= MAX_END_ROWS);
    reader->slicer.backward = backward;
    reader->slicer.end_rows = rows;
}

void reader_skip_series(Reader *reader) { slicer_skip_series(&reader->slicer); }

void reader_prefer_blocks(Reader *reader) { reader->slicer.short_rows = HEAD_ROWS; }

void reader_join_short_ranges(Reader *reader) { reader->slicer.joins_ranges = true; }

void reader_offer_decimals(Reader *reader) { reader->slicer.offers_decimals = true; }

bool reader_add_zone_filter(Reader *reader, uint32_t index, const ZoneFilter *zone_filter, Error *err) {
    return columns_add_zone_filter(reader->columns, index, zone_filter, &reader->arena, err);
}

void reader_seek(Reader *reader, const uint32_t *series, size_t count, uint32_t begin, uint32_t end) {
    slicer_seek(&reader->slicer, series, count, begin, end);
    reader->has_moved = count > 0;
}

BlockCounts reader_take_counts(Reader *reader) {
    BlockCounts counts = reader->slicer.counts;
    reader->slicer.counts = (BlockCounts){0};
    return counts;
}

SeriesRuns reader_runs(const Reader *reader) {
    return (SeriesRuns){reader->slicer.run_series, reader->slicer.run_ends, reader->slicer.run_count};
}

bool reader_next(Reader *reader, Batch *batch, Error *err) {
    const Slicer *slicer = &reader->slicer;
    if (reader->has_moved &&
        !table_pack_series(slicer->table, slicer->series, (size_t)(slicer->series_end - slicer->series), err))
        return false;
    reader->has_moved = false;
    slicer_next(&reader->slicer);
    *batch = (Batch){reader->slicer.rows, reader->column_count, reader->vectors};
    arena_rewind(&reader->scratch, (ArenaMark){0});
    return batch->rows == 0 || columns_read(reader->columns, &reader->scratch, batch, err);
}
