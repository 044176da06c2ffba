#include "sql/engine/kept_rows.h"

Field *fields_copy(const Field *fields, uint32_t count, Arena *arena, Error *err) {
    Field *copies = arena_copy(arena, fields, count * sizeof *fields, err);
    for (uint32_t i = 0; copies != NULL && i < count; i++)
        if ((copies[i].name = arena_string(arena, text_of(fields[i].name), err)) == NULL)
            return NULL;
    return copies;
}

bool kept_rows_add(KeptRows *kept, Batch *batch, Error *err) {
    Batch copy = {batch->rows, batch->column_count, ARENA_ARRAY(&kept->arena, Vector, batch->column_count, err)};
    if (copy.columns == NULL)
        return false;
    for (uint32_t i = 0; i < batch->column_count; i++)
        if (!vector_copy(&batch->columns[i], batch->rows, &kept->arena, &copy.columns[i], err))
            return false;
    return ARENA_PUSH(&kept->arena, kept->batches, kept->count, copy, err);
}

void kept_rows_reset(KeptRows *kept) {
    arena_reset(&kept->arena);
    kept->batches = NULL;
    kept->count = 0;
}
