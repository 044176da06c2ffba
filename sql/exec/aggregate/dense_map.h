/* A shortcut past the hash table for a few keys whose values lie close together: an array of what was found, with an
 * axis for each key. */
#pragma once
#include "sql/exec/hash/key_table.h"

enum { MAX_AXES = 3 };

/* Place 0 is for NULL, and place 1 for `base`. */
typedef struct {
    int64_t base;
    uint32_t size;
    double power; /* As in `key_as_integers`. */
} Axis;

typedef struct {
    uint32_t *numbers; /* For each cell, one more than its key's number; 0 while that is unknown. */
    Axis axes[MAX_AXES];
} DenseMap;

/* Gives each row its cell, and widens the map as needed. The keys are loaded. False if they are no integers or short
 * decimals, or the map would not pay, or would outgrow the cache or the budget. */
bool dense_map_locate(DenseMap *map, Vector *const *keys, uint32_t key_count, uint32_t rows, Budget *budget,
                      uint32_t *cells);
/* As `key_table_add_rows`, which it calls only for rows whose cells it does not know. */
MUST_USE bool dense_map_add(DenseMap *map, KeyTable *table, Vector *const *keys, uint32_t rows, const uint32_t *cells,
                            Arena *scratch, uint32_t *numbers, Error *err);
void dense_map_reset(DenseMap *map);
