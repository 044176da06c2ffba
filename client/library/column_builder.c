#include "client/library/column_builder.h"
#include "client/library/convert.h"
#include "storage/base/value_range.h"
#include "storage/base/value_text.h"
#include "storage/base/vector_kernels.h"

void column_builder_init(ColumnBuilder *column, const char *name, Type type, Arena *arena) {
    column->name = name;
    column->type = type;
    column->arena = arena;
    column->least = (int64_t)type_range(type).min;
    column->greatest = (int64_t)type_range(type).max;
}

void column_builder_clear(ColumnBuilder *column) {
    if (column->entries > 0)
        memset(column->slots, 0, sizeof column->slots);
    memset(column->nulls, 0, sizeof column->nulls);
    column->entries = column->null_slot = 0;
}

bool column_builder_seal(ColumnBuilder *column, uint32_t rows, Vector *out, Error *err) {
    Arena *arena = column->arena;
    bool coded = type_is_varlen(column->type);
    uint32_t size = coded ? column->entries : rows;
    *out =
        vector_flat(column->type, arena_copy(arena, column->values, size * type_width(column->type), err), NULL, size);
    if (coded) {
        out->shape = size == 1 ? SHAPE_CONSTANT : SHAPE_DICTIONARY;
        if (size > 1 && (out->map = arena_copy(arena, column->map, rows * sizeof *column->map, err)) == NULL)
            return false;
    }
    if (size % 64 != 0)
        column->nulls[size / 64] &= UINT64_MAX >> (64 - size % 64); /* A refused row may have left a bit. */
    if (mask_any(column->nulls, size) &&
        (out->nulls = arena_copy(arena, column->nulls, mask_words(size) * sizeof *column->nulls, err)) == NULL)
        return false;
    return out->values != NULL;
}

static bool store_text(ColumnBuilder *column, uint32_t row, Value value, Error *err) {
    Text text = value.null ? (Text){0} : value.as.text;
    uint16_t *slot = value.null ? &column->null_slot : column_builder_find(column, text);
    if (*slot == 0) {
        if (value.null)
            mask_set(column->nulls, column->entries);
        else if ((column->type == TYPE_TEXT && !check_text(text, err)) ||
                 (text.data = arena_string(column->arena, text, err)) == NULL)
            return false;
        column->text_bytes += text.size;
        column->ends[column->entries] = ends_of(text);
        column->values[column->entries].text = text;
        *slot = (uint16_t)++column->entries;
    }
    column->map[row] = *slot - 1;
    return true;
}

bool column_builder_store_array(ColumnBuilder *column, uint32_t row, const counterdb_array *given, Error *err) {
    Arena scratch = {.budget = column->arena->budget};
    Value array = {0};
    bool stored = convert_array(given, column->type, &scratch, &array.as, err) && store_text(column, row, array, err);
    arena_reset(&scratch);
    return stored || error_prefix(err, "column \"%s\"", column->name);
}

static bool store_array_literal(ColumnBuilder *column, uint32_t row, Text literal, Error *err) {
    Arena scratch = {.budget = column->arena->budget};
    Value array = {0};
    bool stored = check_text(literal, err) && array_parse(column->type, literal, &scratch, &array.as, err) &&
                  store_text(column, row, array, err);
    arena_reset(&scratch);
    return stored || error_prefix(err, "column \"%s\"", column->name);
}

bool column_builder_store(ColumnBuilder *column, uint32_t row, Type type, Value value, Error *err) {
    if (!value.null && type == TYPE_TEXT && type_is_array(column->type))
        return store_array_literal(column, row, value.as.text, err);
    bool valid = value.null || (type == TYPE_TEXT && column->type == TYPE_TEXT) ||
                 (type == TYPE_TEXT ? datum_parse(column->type, value.as.text, &value.as, err)
                                    : convert_exactly(type, value.as, column->type, &value.as, err));
    if (valid && type_is_varlen(column->type)) {
        valid = store_text(column, row, value, err);
    } else if (valid) {
        mask_unset(column->nulls, row);
        values_store(column->type, column->values, column->nulls, row, value);
    }
    return valid || error_prefix(err, "column \"%s\"", column->name);
}

static bool try_numbers(ColumnBuilder *column, uint32_t row, const Vector *given, size_t first, uint32_t count) {
    bool are_integers = column_builder_takes_integers(column, given->type);
    if (!are_integers &&
        !(given->type == column->type && (column->type == TYPE_DOUBLE || column->type == TYPE_UBIGINT)))
        return false;
    const int64_t *values = (const int64_t *)given->values + first;
    int64_t least = column->least, greatest = column->greatest, *out = (int64_t *)column->values + row;
    if (are_integers && column->type != TYPE_BIGINT)
        vector_kernels()->bounds(values, count, &least, &greatest);
    if (least < column->least || greatest > column->greatest)
        return false;
    memcpy(out, values, count * sizeof *values);
    for (size_t stale = row; (stale = mask_next(column->nulls, stale, BATCH_ROWS)) < BATCH_ROWS;)
        mask_unset(column->nulls, stale);
    for (uint32_t i = 0; given->nulls != NULL && i < count; i++)
        if (mask_get(given->nulls, first + i))
            out[i] = 0, mask_set(column->nulls, row + i);
    return true;
}

/* Stores the leading texts that the dictionary already has, and gives their number. */
static uint32_t try_texts(ColumnBuilder *column, uint32_t row, const Vector *given, size_t first, uint32_t count) {
    const Text *texts = (const Text *)given->values + first;
    for (uint32_t i = 0; i < count; i++) {
        if (vector_is_null(given, first + i))
            return i;
        if (i > 0 && texts[i].data == texts[i - 1].data && texts[i].size == texts[i - 1].size)
            column->map[row + i] = column->map[row + i - 1];
        else if (!column_builder_try_text(column, row + i, texts[i]))
            return i;
    }
    return count;
}

static bool store_given(ColumnBuilder *column, uint32_t row, const Vector *given, size_t index, Error *err) {
    if (given->type == TYPE_NULL || vector_is_null(given, index))
        return column_builder_store(column, row, TYPE_NULL, (Value){.null = true}, err);
    if (type_is_array(given->type))
        return column_builder_store_array(column, row, (const counterdb_array *)given->values + index, err);
    return column_builder_store(column, row, given->type, vector_value(given, index), err);
}

bool column_builder_store_many(ColumnBuilder *column, uint32_t row, const counterdb_column *given, size_t first,
                               uint32_t count, size_t base, Error *err) {
    Vector vector = vector_flat((Type)given->type, given->values, given->nulls, 0);
    if (try_numbers(column, row, &vector, first, count))
        return true;
    for (uint32_t i = 0; i < count; i++) {
        if (vector.type == TYPE_TEXT && column->type == TYPE_TEXT &&
            (i += try_texts(column, row + i, &vector, first + i, count - i)) == count)
            break;
        if (!store_given(column, row + i, &vector, first + i, err))
            return error_prefix(err, "row %zu", base + first + i);
    }
    return true;
}
