/* What blocks show of how series were sampled: which ones together, and which fields move with the time. */
#pragma once
#include "storage/read/reader.h"

/* How many chunks, from the first on, have the same times in both series. */
uint32_t table_common_chunks(const Table *table, uint32_t a, uint32_t b);
/* A guess, from one chunk, at whether series that line up also have the same values in this column. */
bool table_column_is_shared(const Table *table, uint32_t column);
/* Whether a field of 8-byte values has no NULL, and falls in no series. It visits every fragment. */
bool table_field_never_falls(const Table *table, uint32_t column);
/* The same, and it has no ties either, so it orders each series as the time does. It gives up, with false, after about
 * the time that it takes to decode `effort` values. */
bool table_field_rises(const Table *table, uint32_t column, int64_t effort);
/* For such a field: times that hold all of a series' rows with a `rank_of` from `low` to `high`, and few others. */
TimeRange table_times_around(const Table *table, uint32_t series, uint32_t column, int64_t low, int64_t high);

/* True only if no two series agree in these key columns, by their bits. It may visit every series. */
bool table_keys_tell_apart(const Table *table, uint64_t keys);
