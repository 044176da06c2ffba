/* Finds the repeats among a batch's keys that its vectors' shapes and bounds give away. */
#include "sql/exec/hash/keys.h"
#include "storage/base/code_kernels.h"
#include "storage/base/compare_kernels.h"

bool batch_keys_encode_picked(const KeyLayout *layout, Vector *const *columns, uint32_t rows, const uint16_t *picks,
                              Arena *scratch, BatchKeys *out, Error *err) {
    Vector *picked = arena_alloc(scratch, layout->count * sizeof *picked, err);
    Vector **pointers = arena_alloc(scratch, layout->count * sizeof(Vector *), err);
    out->keys = arena_alloc(scratch, (size_t)out->count * layout->words * sizeof *out->keys, err);
    if (picked == NULL || pointers == NULL || out->keys == NULL)
        return false;
    for (uint32_t i = 0; i < layout->count; i++) {
        picked[i] = *columns[i];
        pointers[i] = &picked[i];
        if (picked[i].shape == SHAPE_RUNS && out->shape == SHAPE_RUNS && picked[i].size == out->count)
            picked[i].shape = SHAPE_FLAT; /* Its runs are the keys' runs. */
        else if (!vector_gather(columns[i], rows, picks, out->count, scratch, &picked[i], err))
            return false;
    }
    return keys_encode(layout, pointers, out->count, scratch, out->keys, err);
}

/* Marks those of the first `count` rows that differ from the next. False if that is not easily told. */
static bool mark_changes(const Vector *column, uint32_t count, uint64_t *changes) {
    uint64_t same[MASK_WORDS];
    if (column->shape == SHAPE_DICTIONARY)
        code_kernels()->equal(column->map, column->map + 1, count, same);
    else if (type_width(column->type) == 8 && column->nulls == NULL)
        compare_kernels()->equal(LAYOUT_INT, column->values, (const int64_t *)column->values + 1, count, same);
    else
        return false;
    mask_invert(same, count);
    for (size_t word = 0; word < mask_words(count); word++)
        changes[word] |= same[word];
    return true;
}

/* A key lasts until any column changes. Picks each run's last row; gives none if finding them would not pay. */
static uint32_t find_runs(Vector *const *columns, uint32_t count, uint32_t rows, uint16_t *ends, uint16_t *picks) {
    enum { SHORTEST_RUN = 6, GLANCE = 64 };
    uint64_t last_rows[MASK_WORDS] = {0};
    for (uint32_t i = 0; i < count; i++) {
        const Vector *column = columns[i];
        for (size_t run = 0; column->shape == SHAPE_RUNS && run < column->size; run++)
            mask_set(last_rows, column->map[run] - 1U);
        if (column->shape == SHAPE_RUNS || column->shape == SHAPE_CONSTANT)
            continue;
        if (rows <= GLANCE || !mark_changes(column, GLANCE, last_rows) || mask_count(last_rows, GLANCE) > GLANCE / 3 ||
            !mark_changes(column, rows - 1, last_rows) || mask_count(last_rows, rows) > rows / SHORTEST_RUN)
            return 0;
    }
    mask_set(last_rows, rows - 1);
    uint32_t runs = vector_kernels()->positions(last_rows, rows, picks);
    for (size_t run = 0; run < runs; run++)
        ends[run] = picks[run] + 1;
    return runs;
}

/* How many codes a column's rows can have; more than BATCH_ROWS if it has no small codes. */
static uint64_t code_count(const Vector *column) {
    if (column->shape != SHAPE_FLAT)
        return column->size;
    uint64_t span = (uint64_t)column->max - (uint64_t)column->min;
    return column->bounded && span < BATCH_ROWS ? span + 1 + (column->nulls != NULL) : BATCH_ROWS + 1;
}

/* Appends a column's code to each row's, as one more digit. */
static void add_codes(const Vector *column, uint32_t rows, uint16_t *codes) {
    uint16_t radix = (uint16_t)code_count(column), own[BATCH_ROWS];
    const uint16_t *digits = column->shape == SHAPE_DICTIONARY ? column->map : own;
    if (column->shape == SHAPE_RUNS) {
        vector_index_rows(column, rows, own);
    } else if (column->shape == SHAPE_FLAT) {
        code_kernels()->narrow(column->values, rows, column->min, own);
        if (column->nulls != NULL) {
            FOR_MASK (row, column->nulls, rows)
                own[row] = radix - 1;
        }
    }
    code_kernels()->add_digits(codes, radix, digits, rows);
}

Vector key_as_integers(const Vector *column, int64_t *room, double *power) {
    enum { GLANCE = 16 };
    static const double powers[] = {1, 10, 100, 1000};
    Vector twin = *column;
    *power = 0;
    if (column->shape == SHAPE_FLAT && type_layout(column->type) == LAYOUT_FLOAT) {
        for (size_t i = 0; i < COUNT_OF(powers) && !twin.bounded; i++) {
            *power = powers[i];
            twin.bounded =
                code_kernels()->whole_numbers(column->values, MIN(column->size, GLANCE), powers[i], room, &twin.min,
                                              &twin.max) &&
                code_kernels()->whole_numbers(column->values, column->size, powers[i], room, &twin.min, &twin.max);
        }
        twin.values = room;
    } else if (column->shape == SHAPE_FLAT && type_layout(column->type) == LAYOUT_INT && !column->bounded) {
        vector_bound(&twin);
    }
    return twin;
}

/* Gives each row a small code, such that rows with one code have the same values in all the loaded `columns`.
 * Returns how many codes there can be, or 0 if their shapes and bounds do not keep that within `most`. */
static uint32_t code_rows(Vector *const *columns, uint32_t count, uint32_t rows, uint32_t most, uint16_t *codes) {
    int64_t integers[BATCH_ROWS];
    uint64_t combinations = 1;
    memset(codes, 0, rows * sizeof *codes);
    for (uint32_t i = 0; i < count; i++) {
        Vector column = key_as_integers(columns[i], integers, &(double){0});
        if ((combinations *= code_count(&column)) > most)
            return 0;
        if (column.shape != SHAPE_CONSTANT)
            add_codes(&column, rows, codes);
    }
    return (uint32_t)combinations;
}

/* Picks a row for each code that occurs. */
static bool find_used(uint32_t rows, uint32_t kinds, uint16_t *picks, Arena *scratch, BatchKeys *out, Error *err) {
    uint16_t *counts = arena_alloc(scratch, 2 * (size_t)kinds * sizeof *counts, err), *key_of_code = counts + kinds;
    if (counts == NULL)
        return false;
    code_kernels()->tally(out->map, rows, kinds, counts, picks);
    uint32_t found = 0;
    for (size_t code = 0; code < kinds; code++) {
        uint16_t count = counts[code];
        key_of_code[code] = (uint16_t)found;
        picks[found] = picks[code];
        counts[found] = count;
        found += count > 0;
    }
    out->count = found;
    out->row_counts = counts;
    out->code_count = kinds;
    out->key_of_code = found < kinds ? key_of_code : NULL;
    return true;
}

/* A function of a sorted dictionary, such as the bucket of some times, gives many neighbours the same value. */
static Vector *without_repeats(Vector *column, uint32_t rows, Arena *scratch, Error *err) {
    if (column->shape != SHAPE_DICTIONARY || type_width(column->type) != 8 || column->nulls != NULL ||
        column->size > rows)
        return column;
    const int64_t *old = column->values;
    uint16_t codes[BATCH_ROWS], last = 0;
    for (size_t i = 0; i < column->size; i++)
        codes[i] = last += i > 0 && old[i] != old[i - 1];
    if (last >= column->size / 2)
        return column;
    Vector *fewer = arena_alloc(scratch, sizeof *fewer + (last + 1U) * sizeof *old + rows * sizeof *codes, err);
    if (fewer == NULL)
        return NULL;
    int64_t *values = (int64_t *)(fewer + 1);
    uint16_t *map = (uint16_t *)(values + last + 1);
    for (size_t i = 0; i < column->size; i++)
        values[codes[i]] = old[i];
    for (size_t row = 0; last > 0 && row < rows; row++)
        map[row] = codes[column->map[row]];
    *fewer = (Vector){column->type, last > 0 ? SHAPE_DICTIONARY : SHAPE_CONSTANT, .size = last + 1U, .values = values,
                      .map = last > 0 ? map : NULL};
    return fewer;
}

bool batch_keys_flat(const KeyLayout *layout, Vector *const *columns, uint32_t rows, Arena *scratch, BatchKeys *out,
                     Error *err) {
    *out = (BatchKeys){SHAPE_FLAT, rows};
    out->keys = arena_alloc(scratch, (size_t)rows * layout->words * sizeof *out->keys, err);
    return out->keys != NULL && keys_encode(layout, columns, rows, scratch, out->keys, err);
}

bool batch_keys_repeated(const KeyLayout *layout, Vector *const *given, uint32_t rows, uint32_t most_codes,
                         Arena *scratch, BatchKeys *out, Error *err) {
    Vector **columns = arena_alloc(scratch, layout->count * sizeof(Vector *), err);
    bool constant = true;
    for (uint32_t i = 0; i < layout->count; i++) {
        if (columns == NULL || (columns[i] = without_repeats(vector_load(given[i]), rows, scratch, err)) == NULL)
            return false;
        constant &= columns[i]->shape == SHAPE_CONSTANT;
    }
    uint16_t picks[BATCH_ROWS], *map = NULL;
    uint32_t count = 0;
    if (constant) {
        bool encoded = batch_keys_flat(layout, columns, 1, scratch, out, err);
        out->shape = SHAPE_CONSTANT;
        return encoded;
    }
    if ((map = arena_alloc(scratch, rows * sizeof *map, err)) == NULL)
        return false;
    if ((count = find_runs(columns, layout->count, rows, map, picks)) > 0) {
        *out = (BatchKeys){SHAPE_RUNS, count, map};
    } else if ((count = code_rows(columns, layout->count, rows, most_codes, map)) > 0) {
        *out = (BatchKeys){SHAPE_DICTIONARY, .map = map};
        if (!find_used(rows, count, picks, scratch, out, err))
            return false;
    } else {
        *out = (BatchKeys){0};
        return true;
    }
    return batch_keys_encode_picked(layout, columns, rows, picks, scratch, out, err);
}

bool batch_keys(const KeyLayout *layout, Vector *const *columns, uint32_t rows, Arena *scratch, BatchKeys *out,
                Error *err) {
    if (!batch_keys_repeated(layout, columns, rows, rows, scratch, out, err))
        return false;
    if (out->count == 0)
        return batch_keys_flat(layout, columns, rows, scratch, out, err);
    const uint16_t *key_of_code = out->key_of_code;
    for (size_t row = 0; key_of_code != NULL && row < rows; row++)
        out->map[row] = key_of_code[out->map[row]];
    out->key_of_code = NULL;
    return true;
}
