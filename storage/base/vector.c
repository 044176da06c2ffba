#include "storage/base/vector.h"
#include "storage/base/code_kernels.h"
#include "storage/base/decimals.h"
#include "storage/base/sorted.h"

Vector vector_constant(Type type, const Value *value) {
    static const uint64_t first_is_null = 1;
    static const Datum zero;
    bool integer = type_layout(type) == LAYOUT_INT && !value->null;
    return (Vector){.type = type,
                    .shape = SHAPE_CONSTANT,
                    .bounded = integer,
                    .ascending = integer,
                    .size = 1,
                    .values = value->null ? &zero : &value->as,
                    .nulls = value->null ? &first_is_null : NULL,
                    .min = value->as.i,
                    .max = value->as.i};
}

bool vector_has_valid_shape(const Vector *vector, uint32_t rows) {
    bool valid = true;
    switch (vector->shape) {
    case SHAPE_FLAT: return vector->size == rows;
    case SHAPE_CONSTANT: return vector->size == 1;
    case SHAPE_RUNS:
        for (uint32_t i = 0; i < vector->size; i++)
            valid &= vector->map[i] > (i > 0 ? vector->map[i - 1] : 0);
        return valid && vector->map[vector->size - 1] == rows;
    case SHAPE_DICTIONARY:
        for (uint32_t row = 0; row < rows; row++)
            valid &= vector->map[row] < vector->size;
        return valid;
    default: return false;
    }
}

size_t vector_index(const Vector *vector, size_t row) {
    if (vector->shape != SHAPE_RUNS)
        return vector->shape == SHAPE_FLAT ? row : vector->shape == SHAPE_CONSTANT ? 0 : vector->map[row];
    return FIRST_NOT_BEFORE(run, 0, vector->size - 1, vector->map[run] <= row);
}

void vector_spread_mask(const Vector *vector, uint32_t rows, const uint64_t *by_value, uint64_t *by_row) {
    if (vector->shape == SHAPE_FLAT) {
        memcpy(by_row, by_value, mask_words(rows) * sizeof *by_row);
        return;
    }
    memset(by_row, 0, mask_words(rows) * sizeof *by_row);
    if (vector->shape == SHAPE_DICTIONARY) {
        code_kernels()->in_set(vector->map, rows, by_value, vector->size, by_row);
    } else if (vector->shape == SHAPE_RUNS) {
        for (size_t run = 0; run < vector->size; run++)
            if (mask_get(by_value, run))
                mask_set_range(by_row, run > 0 ? vector->map[run - 1] : 0, vector->map[run]);
    } else if (mask_get(by_value, 0)) {
        mask_fill(by_row, rows);
    }
}

bool vector_null_rows(Vector *vector, uint32_t rows, uint64_t *by_row) {
    if (vector_has_no_nulls(vector, rows))
        return false;
    if (vector->deferred != NULL && vector->deferred->null_rows != NULL) {
        mask_extract(by_row, vector->deferred->null_rows, 0, rows);
        return mask_any(by_row, rows);
    }
    Decimals *decimals = vector_decimals(vector);
    vector = decimals != NULL ? &decimals->digits : vector_load(vector);
    if (vector->nulls == NULL)
        return false;
    vector_spread_mask(vector, rows, vector->nulls, by_row);
    return mask_any(by_row, rows);
}

bool value_keep(Type type, Value *value, Arena *arena, Error *err) {
    if (!type_is_varlen(type) || value->null)
        return true;
    value->as.text.data = arena_copy(arena, value->as.text.data, value->as.text.size, err);
    return value->as.text.data != NULL;
}

void vector_bound(Vector *vector) {
    ASSERT(type_layout(vector->type) == LAYOUT_INT);
    if (!vector->bounded) {
        vector_load(vector);
        vector_kernels()->bounds(vector->values, vector->size, &vector->min, &vector->max);
        vector->bounded = true;
    }
}

static void *alloc_values(Type type, size_t count, Arena *arena, Error *err) {
    return arena_alloc(arena, (count + KERNEL_SLACK) * type_width(type), err);
}

static uint16_t *alloc_map(size_t count, Arena *arena, Error *err) {
    return arena_alloc(arena, (count + KERNEL_SLACK) * sizeof(uint16_t), err);
}

/* Replaces a vector's values with those at `indexes`. Its shape and map are the caller's business. */
static bool pick_values(Vector *vector, const uint16_t *indexes, uint32_t count, Arena *arena, Error *err) {
    void *values = alloc_values(vector->type, count, arena, err);
    if (values == NULL)
        return false;
    if (type_width(vector->type) == 8) {
        for (size_t i = 0; i < count; i++)
            memcpy((char *)values + i * 8, (const char *)vector->values + (size_t)indexes[i] * 8, 8);
    } else {
        for (size_t i = 0; i < count; i++)
            memcpy((char *)values + i * 16, (const char *)vector->values + (size_t)indexes[i] * 16, 16);
    }
    if (vector->nulls != NULL) {
        uint64_t *nulls = arena_alloc(arena, mask_words(count) * sizeof *nulls, err);
        if (nulls == NULL)
            return false;
        code_kernels()->in_set(indexes, count, vector->nulls, vector->size, nulls);
        vector->nulls = mask_any(nulls, count) ? nulls : NULL;
    }
    vector->values = values;
    vector->size = count;
    return true;
}

void vector_index_rows(const Vector *vector, uint32_t rows, uint16_t *indexes) {
    for (size_t run = 0, row = 0; run < vector->size; run++)
        for (size_t end = vector->shape == SHAPE_RUNS ? vector->map[run] : rows; row < end; row++)
            indexes[row] = (uint16_t)run;
}

bool vector_flatten(Vector *in, uint32_t rows, Arena *arena, Vector *out, Error *err) {
    Vector flat = *vector_load(in);
    uint16_t indexes[BATCH_ROWS];
    if (flat.shape == SHAPE_DICTIONARY) {
        if (!pick_values(&flat, flat.map, rows, arena, err))
            return false;
    } else if (flat.shape != SHAPE_FLAT && type_width(flat.type) == 8 && flat.nulls == NULL) {
        uint64_t *values = alloc_values(flat.type, rows, arena, err);
        if (values == NULL)
            return false;
        uint16_t only_end = (uint16_t)rows;
        vector_kernels()->expand_runs(flat.values, flat.shape == SHAPE_RUNS ? flat.map : &only_end, flat.size, values);
        flat.values = values;
    } else if (flat.shape != SHAPE_FLAT) {
        vector_index_rows(&flat, rows, indexes);
        if (!pick_values(&flat, indexes, rows, arena, err))
            return false;
    }
    flat.shape = SHAPE_FLAT;
    flat.size = rows;
    flat.map = NULL;
    *out = flat;
    return true;
}

/* Gives a vector of runs new ends, and drops the runs that they leave empty. */
static bool move_run_ends(Vector *vector, uint16_t *ends, Arena *arena, Error *err) {
    uint16_t survivors[BATCH_ROWS];
    uint32_t count = 0;
    for (size_t run = 0, previous = 0; run < vector->size; run++) {
        uint16_t end = ends[run];
        survivors[count] = (uint16_t)run;
        ends[count] = end;
        count += end > previous;
        previous = end;
    }
    vector->map = count > 1 ? ends : NULL;
    vector->shape = count > 1 ? SHAPE_RUNS : SHAPE_CONSTANT;
    return count == vector->size || pick_values(vector, survivors, count, arena, err);
}

bool vector_filter(Vector *in, uint32_t rows, const uint64_t *mask, uint32_t kept, Arena *arena, Vector *out,
                   Error *err) {
    const VectorKernels *kernels = vector_kernels();
    Decimals *decimals = vector_decimals(in);
    if (decimals != NULL)
        return decimals_filter(decimals, mask, kept, arena, out, err);
    *out = *vector_load(in);
    out->identity = 0;
    if (out->shape == SHAPE_CONSTANT)
        return true;
    if (out->shape == SHAPE_RUNS) {
        uint16_t *ends = alloc_map(out->size, arena, err);
        if (ends == NULL)
            return false;
        kernels->rank(mask, out->map, out->size, ends);
        return move_run_ends(out, ends, arena, err);
    }
    if (out->shape == SHAPE_FLAT && type_width(out->type) == 8) {
        uint64_t *values = alloc_values(out->type, kept, arena, err), *nulls = NULL;
        if (values == NULL ||
            (out->nulls != NULL && (nulls = ARENA_ARRAY(arena, uint64_t, mask_words(kept), err)) == NULL))
            return false;
        kernels->compact(out->values, mask, rows, values);
        out->nulls = nulls != NULL && kernels->compact_bits(out->nulls, mask, rows, nulls) ? nulls : NULL;
        out->values = values;
        out->size = kept;
        return true;
    }
    uint16_t picks[BATCH_ROWS];
    bool ascending = out->ascending;
    if (!vector_gather(out, rows, picks, kernels->positions(mask, rows, picks), arena, out, err))
        return false;
    out->ascending = ascending;
    return true;
}

bool vector_slice(Vector *in, uint32_t begin, uint32_t count, Arena *arena, Vector *out, Error *err) {
    *out = *vector_load(in);
    out->identity = 0;
    if (out->shape == SHAPE_DICTIONARY) {
        out->map += begin;
    } else if (out->shape == SHAPE_RUNS) {
        uint16_t *ends = alloc_map(out->size, arena, err);
        if (ends == NULL)
            return false;
        for (size_t run = 0; run < out->size; run++)
            ends[run] = (uint16_t)MIN(MAX(out->map[run], begin) - begin, count);
        return move_run_ends(out, ends, arena, err);
    } else if (out->shape == SHAPE_FLAT && out->nulls != NULL) {
        uint16_t picks[BATCH_ROWS];
        for (size_t i = 0; i < count; i++)
            picks[i] = (uint16_t)(begin + i);
        return pick_values(out, picks, count, arena, err);
    } else if (out->shape == SHAPE_FLAT) {
        out->values = (const char *)out->values + begin * type_width(out->type);
        out->size = count;
    }
    return true;
}

bool vector_gather(Vector *in, uint32_t rows, const uint16_t *picks, uint32_t count, Arena *arena, Vector *out,
                   Error *err) {
    *out = *vector_load(in);
    out->identity = 0;
    if (out->shape == SHAPE_CONSTANT)
        return true;
    out->ascending = false;
    if (out->shape == SHAPE_FLAT)
        return pick_values(out, picks, count, arena, err);
    uint16_t indexes[BATCH_ROWS], *map = alloc_map(count, arena, err);
    if (map == NULL)
        return false;
    if (out->shape == SHAPE_RUNS)
        vector_index_rows(out, rows, indexes);
    const uint16_t *index_of_row = out->shape == SHAPE_RUNS ? indexes : out->map;
    for (size_t i = 0; i < count; i++)
        map[i] = index_of_row[picks[i]];
    out->shape = SHAPE_DICTIONARY;
    out->map = map;
    return true;
}

static bool copy_characters(Text *texts, size_t count, Arena *arena, Error *err) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += texts[i].size;
    char *next = arena_alloc(arena, total, err);
    if (next == NULL)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (texts[i].size > 0) {
            texts[i].data = memcpy(next, texts[i].data, texts[i].size);
            next += texts[i].size;
        }
    }
    return true;
}

bool vector_copy(Vector *in, uint32_t rows, Arena *arena, Vector *out, Error *err) {
    *out = *vector_load(in);
    if (out->size > rows && !vector_flatten(out, rows, arena, out, err)) /* Do not copy unused entries. */
        return false;
    void *values = arena_copy(arena, out->values, out->size * type_width(out->type), err);
    if (values == NULL || (type_is_varlen(out->type) && !copy_characters(values, out->size, arena, err)))
        return false;
    out->values = values;
    if (out->nulls != NULL) {
        out->nulls = arena_copy(arena, out->nulls, mask_words(out->size) * sizeof *out->nulls, err);
        if (out->nulls == NULL)
            return false;
    }
    if (out->shape != SHAPE_RUNS && out->shape != SHAPE_DICTIONARY)
        return true;
    out->map = arena_copy(arena, out->map, (out->shape == SHAPE_RUNS ? out->size : rows) * sizeof *out->map, err);
    return out->map != NULL;
}
