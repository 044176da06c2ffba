/* One version of a table. It never changes, so any thread may read it for as long as its catalog is held. */
#pragma once
#include "storage/table/schema.h"

typedef struct Table Table;

enum { MAX_SERIES = 1 << 27 };

const Schema *table_schema(const Table *table);
/* Exact, except that under `retention` it may still count rows that have expired. Readers never give those. */
uint64_t table_rows(const Table *table);
/* Series ids are below this, in order of first arrival until maintenance sorts them. Some series may be empty. A table
 * without a key has one, or none while it has no rows. */
uint32_t table_series_count(const Table *table);

/* Series ids, from `begin` up to `end`. */
typedef struct {
    uint32_t begin, end;
} SeriesSpan;

/* Series come and go, as recordings do. These two leave out those at either end that surely have no row from `min_time`
 * to `max_time`, or no value of a key column with at least this code. */
SeriesSpan table_series_during(const Table *table, int64_t min_time, int64_t max_time);
uint32_t table_first_series_from_code(const Table *table, uint32_t column, uint32_t code);

/* Estimates for the planner, found in constant time. */
typedef struct {
    uint64_t distinct; /* Known for key columns; else 0. */
    bool bounded;      /* Known for the time column of a table that has rows. */
    int64_t min, max;
} ColumnStats;

ColumnStats table_column_stats(const Table *table, uint32_t column);

/* For sys.storage. The columns' bytes add up to the table's, directory included. */
typedef struct {
    uint64_t bytes;
    char codecs[128]; /* Such as "delta, constant", the most used first. */
} ColumnStorage;

/* Visits each of the column's blocks. */
ColumnStorage table_column_storage(const Table *table, uint32_t column);
