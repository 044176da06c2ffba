#include "storage/read/lining_up.h"
#include "storage/read/slice.h"

static const ChunkList *list_of(const Table *table, uint32_t series) {
    const TablePage *page = table_page(table, series / PAGE_SERIES);
    return page_has_list(page, series % PAGE_SERIES) ? page->lists[series % PAGE_SERIES] : NULL;
}

uint32_t table_common_chunks(const Table *table, uint32_t a, uint32_t b) {
    const ChunkList *one = list_of(table, a), *other = list_of(table, b);
    if (one == NULL || other == NULL || !definition_has_time(table->definition))
        return 0;
    uint32_t count = 0;
    while (count < MIN(one->count, other->count) && one->chunks[count]->time == other->chunks[count]->time)
        count++;
    return count;
}

/* The first series to have a block keeps it to itself, so this looks at the last. */
bool table_column_is_shared(const Table *table, uint32_t column) {
    const Schema *schema = table_schema(table);
    const ChunkList *list = table->series_count > 1 ? list_of(table, table->series_count - 1) : NULL;
    return list != NULL && !schema->columns[column].in_key && (int32_t)column != schema->time &&
           chunk_shared_field(list->chunks[0], table->definition->places[column]) != NULL;
}
