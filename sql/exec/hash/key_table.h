/* A hash table that numbers distinct keys from 0, in the order in which they came, and keeps some bytes with each.
 * Grouping, joins, IN lists and remembered subqueries all use it. One thread adds; any number may then find. */
#pragma once
#include "sql/exec/hash/keys.h"

#define NO_KEY UINT32_MAX

typedef struct {
    KeyLayout layout;
    uint32_t stride; /* Words in an entry: the key, then its payload. */
    uint32_t count;
    uint64_t *entries;
    size_t capacity;
    uint64_t *slots; /* | hash: 32 | entry + 1: 32 |, by linear probing; 0 is empty. */
    size_t slot_mask;
    bool borrows_text; /* The keys' long text outlives the table, so need not be copied. */
    bool appends;      /* `key_table_add` takes every key as new, without looking. Change it only while empty. */
    Arena text;
} KeyTable;

KeyTable key_table(KeyLayout layout, size_t payload_size, Budget *budget);
/* Frees its memory. It can be used again. */
void key_table_reset(KeyTable *table);
/* Forgets its keys, and keeps its memory. */
void key_table_clear(KeyTable *table);
/* Makes room for `more` keys, which saves growing step by step. */
MUST_USE bool key_table_reserve(KeyTable *table, size_t more, Error *err);

/* Gives each of up to BATCH_ROWS keys its number. A new key's payload is zero. Entries may move. */
MUST_USE bool key_table_add(KeyTable *table, const uint64_t *keys, uint32_t count, uint32_t *numbers, Error *err);
/* The same for keys that lie `step` words apart. It leaves a new key's payload unset, and its long text borrowed. */
MUST_USE bool key_table_number(KeyTable *table, const uint64_t *keys, size_t step, uint32_t count, uint32_t *numbers,
                               Error *err);
/* Gives each key its number, or NO_KEY. Each is sought in the table of its `key_partition`. */
void key_tables_find(const KeyTable *tables, unsigned partition_bits, const uint64_t *keys, uint32_t count,
                     uint32_t *numbers);
/* Encodes and adds the rows of a batch. */
MUST_USE bool key_table_add_rows(KeyTable *table, Vector *const *columns, uint32_t rows, Arena *scratch,
                                 uint32_t *numbers, Error *err);

/* Slots go by a hash's low bits, and partitions by its high ones. */
static inline size_t key_partition(const uint64_t *key, unsigned bits) {
    return (uint64_t)key_hash(key) >> (32 - bits);
}
static inline uint64_t *key_table_entry(const KeyTable *table, size_t number) {
    return table->entries + number * table->stride;
}
static inline void *key_table_payload(const KeyTable *table, size_t number) {
    return key_table_entry(table, number) + table->layout.words;
}
