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

/* One field, on the way through a page. */
typedef struct {
    size_t place;
    Layout layout;
    int64_t rank; /* Of the series' last value so far. */
    const Block *pack;
    int64_t values[BATCH_ROWS]; /* Of `pack`. */
} Climb;

static bool climb_to(Climb *self, int64_t bits) {
    int64_t before = self->rank;
    return (self->rank = rank_of(self->layout, (Datum){.i = bits})) >= before;
}

static bool climb_series(Climb *self, const TablePage *page, size_t slot) {
    bool rises = true;
    self->rank = INT64_MIN;
    for (uint32_t i = 0; rises && i < page_chunk_count(page, slot); i++) {
        const Block *block = chunk_field(page->lists[slot]->chunks[i], self->place);
        rises = block->ascending && block->present == block->rows && climb_to(self, block->first) &&
                climb_to(self, block->last);
    }
    if (!rises || page->head_rows[slot] == 0)
        return rises;
    Fragment head = page_head(page, slot);
    const Block *pack = chunk_field(head.chunk, self->place);
    if (self->pack != pack && block_present_values(pack, self->values) < pack->rows)
        return false;
    self->pack = pack;
    for (size_t row = head.begin; row < head.end; row++)
        rises &= climb_to(self, self->values[row]);
    return rises;
}

bool table_field_never_falls(const Table *table, uint32_t column) {
    const ColumnSchema *field = &table_schema(table)->columns[column];
    if (field->in_key || (int32_t)column == table_schema(table)->time || type_width(field->type) != 8)
        return false;
    Climb climb = {table->definition->places[column], type_layout(field->type)};
    for (uint32_t series = 0; series < table->series_count; series++)
        if (!climb_series(&climb, table_page(table, series / PAGE_SERIES), series % PAGE_SERIES))
            return false;
    return true;
}
