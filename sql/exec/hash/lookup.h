/* Finds a batch's rows in finished hash tables, for joins and IN. */
#pragma once
#include "sql/exec/hash/bloom_kernels.h"
#include "sql/exec/hash/key_table.h"
#include "sql/exec/query.h"

typedef struct {
    KeyTable *tables; /* One for each partition. */
    unsigned partition_bits;
    BloomFilter filter; /* If it has words: of the values of one column of the keys. */
    uint32_t filtered_column;
} Lookup;

static inline bool lookup_can_filter(Type type) {
    return type_layout(type) == LAYOUT_INT || type_layout(type) == LAYOUT_FLOAT;
}
MUST_USE bool lookup_add_filter(Lookup *lookup, uint32_t column, Worker *worker, Error *err);
/* Gives each of the batch's keys its number in its partition's table, or NO_KEY. Only those found are sure to be in
 * `keys->keys`. */
MUST_USE bool lookup_find(const Lookup *lookup, Worker *worker, Vector *const *columns, uint32_t rows, BatchKeys *keys,
                          uint32_t *numbers, Error *err);
/* Frees the filter, and what the tables hold. */
void lookup_reset(Lookup *lookup);
