/* What CREATE TABLE AS takes over from the columns that it copies unchanged. */
#include "sql/statements/definition.h"

/* The new column that copies one of `model`, or NO_COLUMN. */
static int32_t find_copy(const Schema *schema, const Copied *copied, const Schema *model, int32_t column) {
    for (uint32_t i = 0; i < schema->column_count; i++)
        if (copied->columns[i].schema == model && (int32_t)copied->columns[i].column == column)
            return (int32_t)i;
    return NO_COLUMN;
}

static const ColumnSchema *find_counter(CopiedColumn copy) {
    const ColumnSchema *column = copy.schema != NULL ? &copy.schema->columns[copy.column] : NULL;
    return column != NULL && column->counter != COUNTER_NONE ? column : NULL;
}

/* Leaves the schema alone unless the whole key and the time were copied. `*whole` tells which. */
static bool inherit_series(const Execution *x, Schema *schema, const Copied *copied, const Schema *model, bool *whole,
                           Error *err) {
    uint32_t *keys = ARENA_ARRAY(x->arena, uint32_t, model->key_count, err);
    if (keys == NULL)
        return false;
    int32_t time = find_copy(schema, copied, model, model->time);
    *whole = time != NO_COLUMN || model->time == NO_COLUMN;
    for (uint32_t i = 0; *whole && i < model->key_count; i++) {
        int32_t key = find_copy(schema, copied, model, (int32_t)model->keys[i]);
        keys[i] = (uint32_t)key;
        *whole = key != NO_COLUMN;
    }
    if (*whole) {
        schema->keys = keys;
        schema->key_count = model->key_count;
        schema->time = time;
    }
    return true;
}

static bool is_key_or_time(const Schema *schema, uint32_t column) {
    bool found = (int32_t)column == schema->time;
    for (uint32_t i = 0; i < schema->key_count; i++)
        found |= schema->keys[i] == column;
    return found;
}

bool schema_inherit(const Execution *x, Schema *schema, ColumnSchema *columns, const Copied *copied, Error *err) {
    const Schema *model = NULL;
    for (uint32_t i = 0; i < schema->column_count; i++)
        model = find_counter(copied->columns[i]) != NULL ? copied->columns[i].schema : model;
    bool has_series = schema->time != NO_COLUMN || schema->key_count > 0;
    if (model != NULL && !has_series && copied->is_subset &&
        !inherit_series(x, schema, copied, model, &has_series, err))
        return false;
    for (uint32_t i = 0; i < schema->column_count; i++) {
        CopiedColumn copy = copied->columns[i];
        if ((int32_t)i == schema->time && schema->time_unit == TICK_UNSET && copy.schema != NULL &&
            (int32_t)copy.column == copy.schema->time)
            schema->time_unit = copy.schema->time_unit;
        const ColumnSchema *counter = find_counter(copy);
        /* A running total has increments only within its series, so in a table without them it is just a number. */
        if (counter == NULL || is_key_or_time(schema, i) || (counter->counter == COUNTER_CUMULATIVE && !has_series))
            continue;
        columns[i].counter = counter->counter;
        columns[i].wraps_at = counter->wraps_at;
        columns[i].over = find_copy(schema, copied, copy.schema, counter->over);
    }
    return true;
}
