/* One key of a list of series, as a vector that is looked up only if someone loads it. */
#pragma once
#include "storage/table/keys.h"

typedef struct {
    Deferred deferred;
    const Keys *keys;
    uint32_t key;
    const uint32_t *series; /* If NULL, those from `first` on. */
    uint32_t first, count;
    const uint16_t *run_ends; /* If NULL, each series has one row. */
    uint64_t nulls[MASK_WORDS];
    uint16_t map[BATCH_ROWS];
    Datum values[BATCH_ROWS];
} KeyVector;

/* Both borrow their lists, and give a vector that is valid until `room` is used again. */
Vector key_vector_of_range(KeyVector *room, const Keys *keys, uint32_t key, uint32_t first, uint32_t count);
Vector key_vector_of_list(KeyVector *room, const Keys *keys, uint32_t key, const uint32_t *series, uint32_t count,
                          const uint16_t *run_ends);
/* The key's own values, from the code `first` on. It is loaded. */
Vector key_vector_of_codes(KeyVector *room, const Keys *keys, uint32_t key, uint32_t first, uint32_t count);
