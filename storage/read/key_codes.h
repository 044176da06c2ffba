/* A key column of any series, for code that sorts many series by their keys. Two series have the same code in a column
 * exactly if they have the same value there. */
#pragma once
#include "storage/base/types.h"
#include "storage/table/table.h"

void table_series_codes(const Table *table, uint32_t column, const uint32_t *series, size_t count, uint32_t *out);
/* Its text lasts as long as the table. */
Value table_series_key(const Table *table, uint32_t column, uint32_t series);
