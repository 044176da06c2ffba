#include "storage/read/lining_up.h"
#include "storage/base/sorted.h"
#include "storage/read/slice.h"

static Chunks chunks_of(const Table *table, uint32_t series) {
    return page_chunks(table_page(table, series / PAGE_SERIES), series % PAGE_SERIES);
}

uint32_t table_common_chunks(const Table *table, uint32_t a, uint32_t b) {
    Chunks one = chunks_of(table, a), other = chunks_of(table, b);
    if (!definition_has_time(table->definition))
        return 0;
    uint32_t count = 0;
    while (count < MIN(one.count, other.count) && one.items[count]->time == other.items[count]->time)
        count++;
    return count;
}

/* The first series to have a block keeps it to itself, so this looks at the last. */
bool table_column_is_shared(const Table *table, uint32_t column) {
    const Schema *schema = table_schema(table);
    Chunks chunks = table->series_count > 1 ? chunks_of(table, table->series_count - 1) : (Chunks){0};
    return chunks.count > 0 && !schema->columns[column].in_key && (int32_t)column != schema->time &&
           chunk_shared_field(chunks.items[0], table->definition->places[column]) != NULL;
}

/* One field, on the way through the table. */
typedef struct {
    size_t place;
    Layout layout;
    bool strictly;
    int64_t effort;  /* How many more values it may decode. */
    Chunks previous; /* Of a series that has passed; or none. */
    bool has_begun;
    int64_t rank;               /* Of the series' last value so far. */
    const Block *decoded;       /* Or NULL. */
    int64_t values[BATCH_ROWS]; /* Its own. */
    uint64_t falls[MASK_WORDS]; /* Its rows that do not follow on from the one before. */
} Climb;

static bool follows(const Climb *self, int64_t before, int64_t rank) {
    return self->strictly ? rank > before : rank >= before;
}

static int64_t rank_of_bits(const Climb *self, int64_t bits) { return rank_of(self->layout, (Datum){.i = bits}); }

/* Moves on past a fragment's rows, which have these ends. */
static bool climb_past(Climb *self, int64_t first, int64_t last) {
    bool rises = !self->has_begun || follows(self, self->rank, rank_of_bits(self, first));
    self->has_begun = true;
    self->rank = rank_of_bits(self, last);
    return rises;
}

/* Whether these rows of a block without NULLs rise. */
static bool rows_rise(Climb *self, const Block *block, uint32_t begin, uint32_t end) {
    if (self->decoded == NULL || !blocks_equal(self->decoded, block)) {
        if ((self->effort -= block_present_values(block, self->values)) < 0)
            return false;
        memset(self->falls, 0, sizeof self->falls);
        for (size_t row = 1; row < block->rows; row++)
            if (!follows(self, rank_of_bits(self, self->values[row - 1]), rank_of_bits(self, self->values[row])))
                mask_set(self->falls, row);
    }
    self->decoded = block;
    return mask_next(self->falls, begin + 1, end) >= end;
}

/* A summary does not tell of ties, so a block is decoded, unless the series before had it too. */
static bool chunk_rises(Climb *self, Chunks list, uint32_t index) {
    const Block *block = chunk_field(list.items[index], self->place);
    Chunks previous = self->previous;
    return block->ascending && block->present == block->rows &&
           climb_past(self, block_first(block), block_last(block)) &&
           (!self->strictly || (index < previous.count && chunk_field(previous.items[index], self->place) == block) ||
            rows_rise(self, block, 0, block->rows));
}

static bool climb_series(Climb *self, const TablePage *page, size_t slot) {
    self->has_begun = false;
    for (uint32_t i = 0; i < page_chunk_count(page, slot); i++)
        if (!chunk_rises(self, page_chunks(page, slot), i))
            return false;
    self->previous = page_has_list(page, slot) ? page_chunks(page, slot) : self->previous;
    if (page->head_rows[slot] == 0)
        return true;
    if (!page_is_packed(page)) /* Finding out would cost more than it could save. */
        return false;
    Fragment head = page_head(page, slot);
    const Block *pack = chunk_field(head.chunk, self->place);
    return pack->present == pack->rows && rows_rise(self, pack, head.begin, head.end) &&
           climb_past(self, self->values[head.begin], self->values[head.end - 1]);
}

static bool climb_table(const Table *table, uint32_t column, bool strictly, int64_t effort) {
    const ColumnSchema *field = &table_schema(table)->columns[column];
    if (field->in_key || (int32_t)column == table_schema(table)->time || type_width(field->type) != 8)
        return false;
    Climb climb = {table->definition->places[column], type_layout(field->type), strictly, effort};
    for (uint32_t series = 0; series < table->series_count; series++)
        if (!climb_series(&climb, table_page(table, series / PAGE_SERIES), series % PAGE_SERIES))
            return false;
    return true;
}

bool table_field_never_falls(const Table *table, uint32_t column) {
    return climb_table(table, column, false, INT64_MAX);
}

bool table_field_rises(const Table *table, uint32_t column, int64_t effort) {
    enum { EFFORT_PER_FRAGMENT = 16 };
    effort -= EFFORT_PER_FRAGMENT * (int64_t)(table->series_count + table_rows(table) / BATCH_ROWS);
    return effort >= 0 && climb_table(table, column, true, effort);
}

/* The first of the chunks that ends at or above `rank`; their count if there is none. */
static uint32_t find_rank(Chunks list, size_t place, Layout layout, int64_t rank) {
    return (uint32_t)FIRST_NOT_BEFORE(
        i, 0, list.count, rank_of(layout, (Datum){.i = block_last(chunk_field(list.items[i], place))}) < rank);
}

TimeRange table_times_around(const Table *table, uint32_t series, uint32_t column, int64_t low, int64_t high) {
    Chunks list = chunks_of(table, series);
    if (list.count == 0)
        return ALL_TIME;
    size_t place = table->definition->places[column];
    Layout layout = type_layout(table_schema(table)->columns[column].type);
    uint32_t first = find_rank(list, place, layout, low), last = find_rank(list, place, layout, high);
    int64_t end = chunk_last_time(list.items[list.count - 1]);
    return (TimeRange){first < list.count ? chunk_first_time(list.items[first]) : end + (end < INT64_MAX),
                       last < list.count ? chunk_last_time(list.items[last]) : INT64_MAX};
}

bool table_keys_tell_apart(const Table *table, uint64_t keys) {
    enum { MOST_COMBINATIONS = 1 << 18 };
    uint32_t radices[64], places[64], count = 0;
    uint64_t combinations = 1, seen[MOST_COMBINATIONS / 64];
    for (; keys != 0 && combinations <= MOST_COMBINATIONS; keys &= keys - 1, count++) {
        places[count] = (uint32_t)__builtin_ctzll(keys);
        combinations *= radices[count] = table->keys->columns[places[count]].count;
    }
    if (combinations > MOST_COMBINATIONS || combinations < table->series_count)
        return false;
    memset(seen, 0, mask_words(combinations) * sizeof *seen);
    for (uint32_t series = 0; series < table->series_count; series++) {
        size_t combination = 0;
        for (size_t i = 0; i < count; i++)
            combination = combination * radices[i] + *keys_code(table->keys, places[i], series);
        if (mask_get(seen, combination))
            return false;
        mask_set(seen, combination);
    }
    return true;
}
