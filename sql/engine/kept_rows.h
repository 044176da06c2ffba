/* Copies of a result's fields and batches, for whoever holds them after the statement has moved on. */
#pragma once
#include "storage/base/vector.h"

MUST_USE Field *fields_copy(const Field *fields, uint32_t count, Arena *arena, Error *err);

/* Start from `(KeptRows){.arena.budget = b}`. */
typedef struct {
    Arena arena;
    Batch *batches;
    size_t count;
} KeptRows;

MUST_USE bool kept_rows_add(KeptRows *kept, Batch *batch, Error *err);
/* Leaves it empty, and fit for use. */
void kept_rows_reset(KeptRows *kept);
