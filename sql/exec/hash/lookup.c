#include "sql/exec/hash/lookup.h"
#include "sql/functions/aggregates/reduce_kernels.h"
#include "sql/session/optimizations.h"

static KeyTable *end_of_tables(const Lookup *lookup) { return lookup->tables + ((size_t)1 << lookup->partition_bits); }

/* Equal doubles may differ in their bits, so the filter goes by their ranks. */
static const uint64_t *filtered_words(const Vector *column, uint32_t count, int64_t *room) {
    if (type_layout(column->type) != LAYOUT_FLOAT)
        return column->values;
    reduce_kernels()->rank_doubles(column->values, count, room);
    return (const uint64_t *)room;
}

bool lookup_add_filter(Lookup *lookup, uint32_t column, Worker *worker, Error *err) {
    enum { ALWAYS_SMALL = 1 << 12, KEYS_IN_A_WORD = 4 };
    size_t keys = 0;
    for (const KeyTable *table = lookup->tables; table < end_of_tables(lookup); table++)
        keys += table->count;
    if (keys == 0 || !use_optimization(worker->query->session, OPTIMIZE_BLOOM_FILTER))
        return true;
    unsigned bits = bit_width(MAX(keys / KEYS_IN_A_WORD, MIN(8 * keys, ALWAYS_SMALL - 1)));
    uint64_t *words = memory_zeroed(lookup->tables->text.budget, (size_t)1 << bits, sizeof *words, err);
    lookup->filter = (BloomFilter){words, 64 - bits};
    lookup->filtered_column = column;
    ArenaMark mark = arena_mark(&worker->scratch);
    for (const KeyTable *table = lookup->tables; words != NULL && table < end_of_tables(lookup); table++) {
        for (uint32_t first = 0; first < table->count; first += BATCH_ROWS) {
            Vector values;
            int64_t room[BATCH_ROWS];
            if (!cancel_check(worker->query->cancel, err) ||
                !keys_decode(&table->layout, column, key_table_entry(table, first), table->stride,
                             MIN(table->count - first, BATCH_ROWS), &worker->scratch, &values, err))
                return false;
            bloom_kernels()->add(lookup->filter, filtered_words(&values, values.size, room), values.size);
            arena_rewind(&worker->scratch, mark);
        }
    }
    return words != NULL;
}

static bool filter_pays(const Lookup *lookup, const Vector *column) {
    enum { GLANCE = 32 };
    uint16_t picks[GLANCE];
    int64_t room[GLANCE];
    return column->shape == SHAPE_FLAT && column->size > GLANCE &&
           bloom_kernels()->pick(lookup->filter, filtered_words(column, GLANCE, room), GLANCE, picks) < GLANCE * 2 / 3;
}

/* Gives a dictionary: a key for each row that the filter lets through, then one for any other rows. */
static bool find_filtered(const Lookup *lookup, Vector *const *columns, uint32_t rows, Arena *scratch, BatchKeys *keys,
                          uint32_t *numbers, Error *err) {
    uint16_t picks[BATCH_ROWS];
    int64_t room[BATCH_ROWS];
    uint32_t count = bloom_kernels()->pick(lookup->filter, filtered_words(columns[lookup->filtered_column], rows, room),
                                           rows, picks);
    *keys = (BatchKeys){count > 0 ? SHAPE_DICTIONARY : SHAPE_CONSTANT, count};
    if (count > 0) {
        uint16_t *map = keys->map = arena_alloc(scratch, round_up(rows, 32) * sizeof *map, err);
        if (map == NULL || !batch_keys_encode_picked(&lookup->tables->layout, columns, rows, picks, scratch, keys, err))
            return false;
        for (size_t row = 0; row < round_up(rows, 32); row++)
            map[row] = (uint16_t)count;
        for (size_t i = 0; i < count; i++)
            map[picks[i]] = (uint16_t)i;
        key_tables_find(lookup->tables, lookup->partition_bits, keys->keys, count, numbers);
    }
    if (count < rows)
        numbers[keys->count++] = NO_KEY;
    return true;
}

bool lookup_find(const Lookup *lookup, Worker *worker, Vector *const *columns, uint32_t rows, BatchKeys *keys,
                 uint32_t *numbers, Error *err) {
    const KeyLayout *layout = &lookup->tables->layout;
    Arena *scratch = &worker->scratch;
    if (lookup->filter.words != NULL && filter_pays(lookup, vector_load(columns[lookup->filtered_column])))
        return find_filtered(lookup, columns, rows, scratch, keys, numbers, err);
    if (!(use_optimization(worker->query->session, OPTIMIZE_KEY_SHAPES) ? batch_keys : batch_keys_flat)(
            layout, columns, rows, scratch, keys, err))
        return false;
    key_tables_find(lookup->tables, lookup->partition_bits, keys->keys, keys->count, numbers);
    return true;
}

void lookup_reset(Lookup *lookup) {
    for (KeyTable *table = lookup->tables; table != NULL && table < end_of_tables(lookup); table++)
        key_table_reset(table);
    memory_free(lookup->filter.words);
    lookup->filter = (BloomFilter){0};
}
