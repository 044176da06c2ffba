#include "storage/table/definition.h"

static bool is_key(const Schema *schema, size_t column, size_t among) {
    for (size_t i = 0; i < among; i++)
        if (schema->keys[i] == column)
            return true;
    return false;
}

static bool refuse(const ColumnSchema *column, const char *reason, Error *err) {
    return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION, "column \"%s\" %s", column->name, reason);
}

static bool check_column_number(const Schema *schema, int64_t column, Error *err) {
    return (column >= 0 && column < schema->column_count) ||
           error_set(err, SQLSTATE_UNDEFINED_COLUMN, "table \"%s\" refers to a column that it lacks", schema->name);
}

static bool check_counter(const Schema *schema, size_t index, Error *err) {
    const ColumnSchema *column = &schema->columns[index];
    if (column->counter > COUNTER_CUMULATIVE || !type_is_number(column->type))
        return refuse(column, "must be a number to be a counter", err);
    if (is_key(schema, index, schema->key_count) || (int32_t)index == schema->time)
        return refuse(column, "cannot be a counter, because it is the time or part of the series key", err);
    if (column->wraps_at > (UInt128)1 << 64)
        return refuse(column, "cannot wrap above 18446744073709551616", err);
    if (column->counter != COUNTER_DELTA || column->over == NO_COLUMN)
        return true;
    if (!check_column_number(schema, column->over, err))
        return false;
    const ColumnSchema *over = &schema->columns[column->over];
    return (over != column && column->over != schema->time && type_is_number(over->type)) ||
           refuse(over, "cannot follow DELTA OVER, which takes another column that holds a number of seconds", err);
}

static bool check_column(const Schema *schema, size_t index, Error *err) {
    const ColumnSchema *column = &schema->columns[index];
    for (size_t i = 0; i < index; i++)
        if (strcmp(schema->columns[i].name, column->name) == 0)
            return error_set(err, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" specified more than once", column->name);
    if (!type_is_valid(column->type))
        return refuse(column, "has no known type", err);
    return column->counter == COUNTER_NONE || check_counter(schema, index, err);
}

static bool check_time(const Schema *schema, Error *err) {
    const ColumnSchema *time = NULL;
    if (schema->time != NO_COLUMN) {
        if (!check_column_number(schema, schema->time, err))
            return false;
        time = &schema->columns[schema->time];
        if (type_layout(time->type) != LAYOUT_INT || time->type <= TYPE_BOOLEAN)
            return refuse(time, "must be a timestamp, a date or a signed integer to be the time", err);
        if (is_key(schema, (size_t)schema->time, schema->key_count))
            return refuse(time, "cannot be both the time and part of the series key", err);
    }
    if (schema->retention < 0)
        return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION, "retention must be positive");
    return schema->retention == 0 || (time != NULL && time->type == TYPE_TIMESTAMP) ||
           error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION, "retention needs a time column of type timestamp");
}

static bool check_schema(const Schema *schema, Error *err) {
    if (schema->column_count == 0 || schema->column_count > MAX_COLUMNS)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "tables must have from 1 to %d columns", MAX_COLUMNS);
    for (size_t i = 0; i < schema->key_count; i++) {
        if (!check_column_number(schema, schema->keys[i], err))
            return false;
        if (is_key(schema, schema->keys[i], i))
            return refuse(&schema->columns[schema->keys[i]], "is in the series key more than once", err);
    }
    for (size_t i = 0; i < schema->column_count; i++)
        if (!check_column(schema, i, err))
            return false;
    for (size_t i = 0; i < schema->unique_count; i++)
        for (size_t j = 0; j < schema->uniques[i].column_count; j++)
            if (!check_column_number(schema, schema->uniques[i].columns[j], err))
                return false;
    return check_time(schema, err);
}

/* The copy is laid out twice: without memory, to learn its size, and then for real. */
typedef struct {
    char *memory;
    size_t size;
} Copier;

/* NULL `data` is left for the caller to fill in. */
static void *copy_bytes(Copier *copier, const void *data, size_t size) {
    char *copy = copier->memory != NULL ? copier->memory + copier->size : NULL;
    copier->size += round_up(size, _Alignof(ColumnSchema));
    return copy != NULL && data != NULL ? memcpy(copy, data, size) : copy;
}

static const char *copy_string(Copier *copier, const char *string) {
    return string != NULL ? copy_bytes(copier, string, strlen(string) + 1) : NULL;
}

static const ColumnSchema *copy_columns(Copier *copier, const Schema *schema) {
    ColumnSchema *columns = copy_bytes(copier, NULL, schema->column_count * sizeof *columns);
    for (size_t i = 0; i < schema->column_count; i++) {
        ColumnSchema column = schema->columns[i];
        column.name = copy_string(copier, column.name);
        column.default_sql = copy_string(copier, column.default_sql);
        column.in_key = is_key(schema, i, schema->key_count);
        column.over = column.counter == COUNTER_DELTA ? column.over : NO_COLUMN;
        column.wraps_at = column.counter == COUNTER_CUMULATIVE ? column.wraps_at : 0;
        if (columns != NULL)
            columns[i] = column;
    }
    return columns;
}

static const UniqueSchema *copy_uniques(Copier *copier, const Schema *schema) {
    UniqueSchema *uniques = copy_bytes(copier, NULL, schema->unique_count * sizeof *uniques);
    for (size_t i = 0; i < schema->unique_count; i++) {
        UniqueSchema unique = schema->uniques[i];
        unique.name = copy_string(copier, unique.name);
        unique.columns = copy_bytes(copier, unique.columns, unique.column_count * sizeof *unique.columns);
        if (uniques != NULL)
            uniques[i] = unique;
    }
    return uniques;
}

static Definition *copy_definition(Copier *copier, const Schema *original) {
    Definition *definition = copy_bytes(copier, NULL, sizeof *definition);
    Schema schema = *original;
    schema.name = copy_string(copier, original->name);
    schema.columns = copy_columns(copier, original);
    schema.keys = copy_bytes(copier, original->keys, schema.key_count * sizeof *schema.keys);
    schema.uniques = copy_uniques(copier, original);
    uint32_t *fields = copy_bytes(copier, NULL, schema.column_count * sizeof *fields);
    uint32_t *places = copy_bytes(copier, NULL, schema.column_count * sizeof *places);
    if (definition == NULL)
        return NULL;
    *definition = (Definition){{1}, schema, 0, fields, places};
    for (uint32_t column = 0; column < schema.column_count; column++) {
        places[column] = definition->field_count;
        if (!schema.columns[column].in_key && (int32_t)column != schema.time)
            fields[definition->field_count++] = column;
    }
    for (uint32_t key = 0; key < schema.key_count; key++)
        places[schema.keys[key]] = key;
    return definition;
}

const Definition *definition_create(const Schema *schema, Budget *budget, Error *err) {
    if (!check_schema(schema, err))
        return NULL;
    Copier measure = {0};
    copy_definition(&measure, schema);
    Copier copier = {memory_alloc(budget, measure.size, err)};
    return copier.memory != NULL ? copy_definition(&copier, schema) : NULL;
}

const Definition *definition_retain(const Definition *definition) {
    references_add(&definition->references);
    return definition;
}

void definition_release(const Definition *definition) {
    if (definition != NULL && references_drop(&definition->references))
        memory_free(definition);
}
