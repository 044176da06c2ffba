#include "storage/read/key_codes.h"
#include "storage/table/table_parts.h"

void table_series_codes(const Table *table, uint32_t column, const uint32_t *series, size_t count, uint32_t *out) {
    const Keys *keys = table->keys;
    size_t key = table->definition->places[column];
    for (size_t i = 0; i < count; i++)
        out[i] = *keys_code(keys, key, series[i]);
}

Value table_series_key(const Table *table, uint32_t column, uint32_t series) {
    return keys_value(table->keys, table->definition->places[column], series);
}
