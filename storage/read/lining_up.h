/* What blocks show of how series were sampled: which ones together, and which fields move with the time. */
#pragma once
#include "storage/table/table.h"

/* How many chunks, from the first on, have the same times in both series. */
uint32_t table_common_chunks(const Table *table, uint32_t a, uint32_t b);
/* A guess, from one chunk, at whether series that line up also have the same values in this column. */
bool table_column_is_shared(const Table *table, uint32_t column);
/* Whether a field of 8-byte values has no NULL, and falls in no series. It visits every fragment. */
bool table_field_never_falls(const Table *table, uint32_t column);
