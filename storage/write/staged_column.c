#include "storage/write/staged_column.h"
#include "storage/base/mask.h"

enum { WORTH_NARROWING = 64 /* Rows. */, ROWS_PER_ENTRY = 4 };

static bool copy_dictionary(const Vector *vector, uint32_t rows, Arena *arena, StagedColumn *out, Error *err) {
    size_t map_size = round_up(rows * sizeof *vector->map, sizeof(uint64_t)), size = vector->size * sizeof(uint64_t);
    char *copy = arena_alloc(arena, map_size + size, err);
    if (copy == NULL)
        return false;
    *out = (StagedColumn){.array = {copy, map_size, sizeof *vector->map}, .form = STAGED_DICTIONARY};
    memcpy(copy, vector->map, rows * sizeof *vector->map);
    memcpy(copy + map_size, vector->values, size);
    return true;
}

static void read_dictionary(const Narrow *array, size_t begin, size_t count, uint64_t *restrict out) {
    const uint16_t *map = (const uint16_t *)array->data + begin;
    const uint64_t *dictionary = (const uint64_t *)((const char *)array->data + array->base);
    for (size_t i = 0; i < count; i++)
        out[i] = dictionary[map[i]];
}

/* Chooses the form for flat values of 8 bytes, and gives the integers to be stored. They may lie in `room`. */
static const uint64_t *choose_form(const Vector *flat, int64_t *room, StagedColumn *out) {
    bool is_double = type_layout(flat->type) == LAYOUT_FLOAT;
    const int64_t *integers = is_double ? room : flat->values;
    int64_t min = 0, max = 0;
    if (is_double && !narrow_kernels()->from_doubles(flat->values, flat->size, room))
        return flat->values;
    vector_kernels()->bounds(integers, flat->size, &min, &max);
    out->array.width = narrow_width((uint64_t)max - (uint64_t)min);
    if (out->array.width == sizeof(uint64_t))
        return flat->values;
    out->form = is_double ? STAGED_WHOLE : STAGED_INTEGERS;
    out->array.base = (uint64_t)min;
    return (const uint64_t *)integers;
}

bool staged_column_copy(Vector *vector, uint32_t rows, bool may_narrow, Arena *arena, Arena *scratch, StagedColumn *out,
                        Error *err) {
    int64_t room[BATCH_ROWS];
    Vector flat;
    *out = (StagedColumn){.form = STAGED_NULL};
    if (vector_is_constant(vector) && vector_is_null(vector, 0))
        return true;
    may_narrow &= rows >= WORTH_NARROWING && type_width(vector->type) == sizeof(uint64_t);
    if (may_narrow && vector->shape == SHAPE_DICTIONARY && vector->nulls == NULL &&
        vector->size <= rows / ROWS_PER_ENTRY)
        return copy_dictionary(vector, rows, arena, out, err);
    if (!vector_flatten(vector, rows, scratch, &flat, err))
        return false;
    *out = (StagedColumn){.array.width = (uint8_t)type_width(flat.type)};
    const uint64_t *values = may_narrow ? choose_form(&flat, room, out) : flat.values;
    if ((out->array.data = arena_alloc(arena, (size_t)rows * out->array.width, err)) == NULL)
        return false;
    if (out->form == STAGED_PLAIN)
        memcpy(out->array.data, values, (size_t)rows * out->array.width);
    else
        narrow_kernels()->write(out->array, 0, values, rows);
    return flat.nulls == NULL || !mask_any(flat.nulls, rows) ||
           (out->nulls = arena_copy(arena, flat.nulls, mask_words(rows) * sizeof *flat.nulls, err)) != NULL;
}

const void *staged_column_read(const StagedColumn *column, size_t begin, size_t count, size_t width, void *room) {
    switch (column->form) {
    case STAGED_PLAIN: return (const char *)column->array.data + begin * width;
    case STAGED_INTEGERS: narrow_kernels()->read(column->array, begin, count, room); break;
    case STAGED_WHOLE: narrow_kernels()->read_as_doubles(column->array, begin, count, room); break;
    case STAGED_DICTIONARY: read_dictionary(&column->array, begin, count, room); break;
    case STAGED_NULL: memset(room, 0, count * width); break;
    }
    return room;
}
