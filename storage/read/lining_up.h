/* Which series were sampled together, as their shared blocks show. */
#pragma once
#include "storage/table/table.h"

/* How many chunks, from the first on, have the same times in both series. */
uint32_t table_common_chunks(const Table *table, uint32_t a, uint32_t b);
/* A guess, from one chunk, at whether series that line up also have the same values in this column. */
bool table_column_is_shared(const Table *table, uint32_t column);
