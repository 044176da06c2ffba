#include "sql/exec/hash/key_table.h"

/* Past this many slots the table leaves the cache, and lookups fetch ahead: first the slot, then its entry. */
enum { NEAREST_SLOTS = 1 << 12, CACHED_SLOTS = 1 << 16, SLOT_LEAD = 24, ENTRY_LEAD = 12, MAX_KEYS = 1 << 30 };

KeyTable key_table(KeyLayout layout, size_t payload_size, Budget *budget) {
    return (KeyTable){layout, layout.words + (uint32_t)divide_up(payload_size, 8), .text = {.budget = budget}};
}

void key_table_reset(KeyTable *table) {
    memory_free(table->entries);
    memory_free(table->slots);
    arena_reset(&table->text);
    *table = (KeyTable){table->layout, table->stride, .borrows_text = table->borrows_text, .text = table->text};
}

void key_table_clear(KeyTable *table) {
    if (table->count > 0 && !table->appends)
        memset(table->slots, 0, (table->slot_mask + 1) * sizeof *table->slots);
    table->count = 0;
}

/* A collision is a mispredicted branch, so a table that fits the cache is kept a quarter full; others, half. */
static size_t slots_for(size_t keys) { return MAX(2 * keys, MIN(4 * keys, CACHED_SLOTS)); }

static bool grow_slots(KeyTable *table, size_t needed, Error *err) {
    size_t size = (size_t)1 << bit_width(slots_for(needed) - 1);
    size = MAX(size, MIN(4 * (table->slot_mask + 1), CACHED_SLOTS)); /* Fewer steps while it is cheap. */
    uint64_t *slots = memory_zeroed(table->text.budget, size, sizeof *slots, err);
    if (slots == NULL)
        return false;
    for (size_t i = 0; table->count > 0 && i <= table->slot_mask; i++) {
        if (table->slots[i] == 0)
            continue;
        size_t at = (table->slots[i] >> 32) & (size - 1);
        while (slots[at] != 0)
            at = (at + 1) & (size - 1);
        slots[at] = table->slots[i];
    }
    memory_free(table->slots);
    table->slots = slots;
    table->slot_mask = size - 1;
    return true;
}

bool key_table_reserve(KeyTable *table, size_t more, Error *err) {
    size_t needed = table->count + more;
    if (needed > MAX_KEYS)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "more than %d distinct keys in one hash table", MAX_KEYS);
    return (slots_for(needed) <= table->slot_mask + 1 || grow_slots(table, needed, err)) &&
           (needed <= table->capacity || memory_reserve(table->text.budget, &table->entries, &table->capacity, needed,
                                                        table->stride * sizeof *table->entries, err));
}

/* The slot that holds `key`, or else the empty one where it belongs. */
static ALWAYS_INLINE uint64_t *probe(const KeyTable *table, const uint64_t *key, size_t words) {
    for (size_t at = key_hash(key);; at++) {
        uint64_t *slot = &table->slots[at & table->slot_mask];
        if (*slot == 0)
            return slot;
        if (*slot >> 32 != key_hash(key))
            continue;
        const uint64_t *entry = key_table_entry(table, (uint32_t)*slot - 1);
        uint64_t difference = 0;
        for (size_t i = 0; i < words; i++)
            difference |= entry[i] ^ key[i];
        if (LIKELY(difference == 0) ||
            (table->layout.needs_second_look && key_equal_on_second_look(&table->layout, entry, key)))
            return slot;
    }
}

static ALWAYS_INLINE void fetch_ahead(const KeyTable *tables, unsigned bits, const uint64_t *key, size_t left,
                                      size_t words) {
    if (left <= SLOT_LEAD)
        return;
    const uint64_t *far = key + SLOT_LEAD * words, *near = key + ENTRY_LEAD * words;
    const KeyTable *table = &tables[key_partition(far, bits)];
    __builtin_prefetch(&table->slots[key_hash(far) & table->slot_mask]);
    table = &tables[key_partition(near, bits)];
    size_t at = key_hash(near) & table->slot_mask;
    uint64_t slot = table->slots[at], next = table->slots[(at + 1) & table->slot_mask];
    slot = slot >> 32 == key_hash(near) ? slot : next;
    size_t entry = (slot >> 32 == key_hash(near)) * (size_t)(uint32_t)slot;
    __builtin_prefetch(key_table_entry(table, entry - (entry != 0)));
}

/* `words` is a constant in most callers, so each width gets its own loop. */
static ALWAYS_INLINE void add(KeyTable *shared, const uint64_t *key, size_t step, uint32_t count, uint32_t *numbers,
                              size_t words) {
    const KeyTable table = *shared; /* In registers, whatever the stores below might alias. */
    uint32_t used = table.count;
    for (size_t i = 0; i < count; i++, key += step) {
        if (table.slot_mask >= CACHED_SLOTS)
            fetch_ahead(&table, 0, key, count - i, step);
        else if (table.slot_mask >= NEAREST_SLOTS && i + ENTRY_LEAD < count)
            __builtin_prefetch(&table.slots[key_hash(key + ENTRY_LEAD * step) & table.slot_mask]);
        uint64_t *slot = probe(&table, key, words);
        if (*slot == 0) {
            uint64_t *entry = key_table_entry(&table, used++);
            words_copy(entry, key, words);
            *slot = (uint64_t)key_hash(key) << 32 | used;
        }
        numbers[i] = (uint32_t)*slot - 1;
    }
    shared->count = used;
}

bool key_table_number(KeyTable *table, const uint64_t *keys, size_t step, uint32_t count, uint32_t *numbers,
                      Error *err) {
    if (!key_table_reserve(table, count, err))
        return false;
    switch (table->layout.words) {
    case 2: add(table, keys, step, count, numbers, 2); break;
    case 3: add(table, keys, step, count, numbers, 3); break;
    case 4: add(table, keys, step, count, numbers, 4); break;
    case 5: add(table, keys, step, count, numbers, 5); break;
    default: add(table, keys, step, count, numbers, table->layout.words); break;
    }
    return true;
}

static bool append(KeyTable *table, const uint64_t *keys, uint32_t count, uint32_t *numbers, Error *err) {
    if (!key_table_reserve(table, count, err))
        return false;
    for (size_t i = 0, words = table->layout.words, first = table->count; i < count; i++)
        words_copy(key_table_entry(table, numbers[i] = (uint32_t)(first + i)), keys + i * words, words);
    table->count += count;
    return true;
}

bool key_table_add(KeyTable *table, const uint64_t *keys, uint32_t count, uint32_t *numbers, Error *err) {
    uint32_t first_new = table->count;
    if (!(table->appends ? append(table, keys, count, numbers, err)
                         : key_table_number(table, keys, table->layout.words, count, numbers, err)))
        return false;
    for (size_t word = table->layout.words; word < table->stride; word++)
        for (size_t i = first_new, end = table->count, stride = table->stride; i < end; i++)
            table->entries[i * stride + word] = 0;
    bool keeps_text = table->layout.needs_second_look && !table->borrows_text;
    return !keeps_text || keys_keep(&table->layout, key_table_entry(table, first_new), table->stride,
                                    table->count - first_new, &table->text, err);
}

static ALWAYS_INLINE void find(const KeyTable *tables, unsigned bits, const uint64_t *key, uint32_t count,
                               uint32_t *numbers, size_t words) {
    bool large = tables->slot_mask << bits >= CACHED_SLOTS;
    for (size_t i = 0; i < count; i++, key += words) {
        if (large)
            fetch_ahead(tables, bits, key, count - i, words);
        numbers[i] = (uint32_t)*probe(&tables[key_partition(key, bits)], key, words) - 1;
    }
}

void key_tables_find(const KeyTable *tables, unsigned partition_bits, const uint64_t *keys, uint32_t count,
                     uint32_t *numbers) {
    ASSERT(tables->slots != NULL); /* Each table has had room reserved, even if it stayed empty. */
    switch (tables->layout.words) {
    case 2: find(tables, partition_bits, keys, count, numbers, 2); break;
    case 3: find(tables, partition_bits, keys, count, numbers, 3); break;
    default: find(tables, partition_bits, keys, count, numbers, tables->layout.words); break;
    }
}

bool key_table_add_rows(KeyTable *table, Vector *const *columns, uint32_t rows, Arena *scratch, uint32_t *numbers,
                        Error *err) {
    uint64_t *keys = arena_alloc(scratch, (size_t)rows * table->layout.words * sizeof *keys, err);
    return keys != NULL && keys_encode(&table->layout, columns, rows, scratch, keys, err) &&
           key_table_add(table, keys, rows, numbers, err);
}
