/* Reads a table as batches: one series after another, each in its stored order. A reader belongs to one thread, and
 * the batch that it gives is valid until its next call. */
#pragma once
#include "storage/base/vector.h"
#include "storage/codec/present_values.h"
#include "storage/read/zone_filter.h"
#include "storage/table/table.h"

typedef struct Reader Reader;

/* Inclusive. A table without a time column ignores it. */
typedef struct {
    int64_t min, max;
} TimeRange;

#define ALL_FRAGMENTS UINT32_MAX
#define ALL_TIME ((TimeRange){INT64_MIN, INT64_MAX})

typedef struct {
    uint64_t rows;
    uint32_t fragments;     /* Its chunks, and its head if it has one. */
    const void *time_block; /* Equal for series that share their first time block. NULL for a short series. */
} SeriesInfo;

SeriesInfo table_series_info(const Table *table, uint32_t series);
/* Whether a reader gives the series whole, in one batch with other short series. */
bool table_series_is_short(const Table *table, uint32_t series);

/* How many rows these series have together. `series` is in ascending order. */
uint64_t table_series_rows(const Table *table, const uint32_t *series, size_t count);

/* About what share of these series' rows lie in a range of time, going by a few of them. It is 1 if one of those has
 * more there than a short series would. */
double table_share_in_range(const Table *table, const uint32_t *series, size_t count, TimeRange range);

/* Puts series into up to MAX_PARTITIONS partitions, so that those which agree in some key columns share one. Series
 * that arrived together tend to have neighbouring partitions. */
enum { MAX_PARTITIONS = 1 << 14, PARTITION_KEYS = 4 };

typedef struct {
    uint32_t key_count, keys[PARTITION_KEYS], radices[PARTITION_KEYS];
    uint64_t combinations;
} Partitioning;

/* Bit i of `keys` chooses key column i. Only the first 64 can be chosen. */
Partitioning table_partitioning(const Table *table, uint64_t keys);
void table_partition(const Table *table, const Partitioning *by, const uint32_t *series, size_t count, uint16_t *out);

/* One key column of up to BATCH_ROWS series, a row for each. `series` is in ascending order. Deferred. */
MUST_USE bool table_series_keys(const Table *table, uint32_t column, const uint32_t *series, uint32_t count,
                                Arena *arena, Vector *out, Error *err);

/* Each value of a key column has a code, from 0 up to this count. A value may be one that no series has, such as NULL.
 */
uint32_t table_key_value_count(const Table *table, uint32_t column);
/* The values of up to BATCH_ROWS codes from `first` on. */
MUST_USE bool table_key_values(const Table *table, uint32_t column, uint32_t first, uint32_t count, Arena *arena,
                               Vector *out, Error *err);
/* The codes of the series from `first` on, as many as lie end to end. */
const uint32_t *table_key_codes(const Table *table, uint32_t column, uint32_t first, uint32_t *count);

static inline Type increment_type(Type counter) { return type_layout(counter) == LAYOUT_INT ? TYPE_BIGINT : counter; }
Type scan_column_type(const Schema *schema, ScanColumn column);

/* Column i of each batch is `columns[i]`; there may be none. `table` must outlive the reader. */
MUST_USE Reader *reader_create(const Table *table, const ScanColumn *columns, uint32_t column_count, TimeRange range,
                               Budget *budget, Error *err);
/* A reader of every column and every time, charged to the table's own budget. */
MUST_USE Reader *reader_of_values(const Table *table, Error *err);
/* Accepts NULL. */
void reader_destroy(Reader *reader);

/* From now on only the very shortest series share a batch, so that more batches show by their identity that they have
 * the same times. */
void reader_prefer_blocks(Reader *reader);
/* From now on a long series counts as short if few of its rows are in the range. */
void reader_join_short_ranges(Reader *reader);
/* From now on a deferred vector of doubles may have `vector_decimals`. */
void reader_offer_decimals(Reader *reader);
/* Borrows a zone-map filter for the reader's column `index`. It has an effect only on keys and on 8-byte values. */
MUST_USE bool reader_add_zone_filter(Reader *reader, uint32_t index, const ZoneFilter *zone_filter, Error *err);

/* Starts on these series, in this order: of each, the fragments from `begin` up to `end`, which may be ALL_FRAGMENTS.
 * The list is borrowed until they have been read. */
void reader_seek(Reader *reader, const uint32_t *series, size_t count, uint32_t begin, uint32_t end);
/* Replaces the time range for what is read from now on. */
void reader_set_range(Reader *reader, TimeRange range);

/* Narrows that for each long series, to `ranges[series]`. The array is borrowed. */
void reader_set_series_ranges(Reader *reader, const TimeRange *ranges);

enum { MAX_END_ROWS = BATCH_ROWS / 4 };

/* From now on it starts each series from its last rows in the range if `backward`. Unless `rows` is 0 it gives only so
 * many, up to MAX_END_ROWS, as if they were a short series. The rows within a batch stay in their stored order.
 * If it gives one row of each and only keys, they may have any shape. */
void reader_set_end(Reader *reader, bool backward, uint32_t rows);
/* Leaves out the rest of the last batch's series. */
void reader_skip_series(Reader *reader);

/* `batch->rows` is 0 at the end. A fragment of a long series is one batch: its keys and VIRTUAL_SERIES are constant,
 * and unless the time range cuts it, its other vectors are deferred. Short series come whole, many to a batch, with
 * those columns as deferred runs: one for each series, the same in all of them. A key that they share is constant.
 * Whatever the shape of the times, those of one series lie end to end among its values. */
MUST_USE bool reader_next(Reader *reader, Batch *batch, Error *err);

/* The series of the last batch, and the row where each ends. */
typedef struct {
    const uint32_t *series;
    const uint16_t *ends;
    uint32_t count;
} SeriesRuns;

SeriesRuns reader_runs(const Reader *reader);

typedef struct {
    uint64_t read, skipped;
} BlockCounts;

/* The blocks read and skipped since the last call. */
BlockCounts reader_take_counts(Reader *reader);
