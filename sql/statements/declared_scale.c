/* A column of NUMERIC(p, s), TIMESTAMP(s) or INTERVAL(s) holds what a cast to that type would give. */
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/registry.h"
#include "sql/statements/write.h"

/* The function that such a cast ends with; NULL for a column that declares no scale. */
static RowFunction *find_fitter(const ColumnSchema *column) {
    bool is_time = column->type == TYPE_TIMESTAMP || column->type == TYPE_INTERVAL;
    if (column->scale_plus_one == 0 || !(is_time || column->type == TYPE_DOUBLE || column->type == TYPE_NUMERIC))
        return NULL;
    return function_find(is_time ? "round_seconds" : "check_digits")->row;
}

static bool fit(RowFunction *fitter, const ColumnSchema *column, Value *value, Error *err) {
    if (fitter == NULL || value->null)
        return true;
    Value scale = {.as.i = column->scale_plus_one - 1}, args[] = {*value, scale, scale};
    if (column->type == TYPE_DOUBLE)
        args[0].as.f = round_to_places(value->as.f, scale.as.i, true);
    if (type_is_number(column->type))
        args[1].as.i = column->digits;
    return fitter(&(Call){.result_type = column->type}, args, value, err) ||
           error_prefix(err, "column \"%s\"", column->name);
}

bool value_fit_scale(const ColumnSchema *column, Value *value, Error *err) {
    return fit(find_fitter(column), column, value, err);
}

static bool fit_vector(const ColumnSchema *column, Vector *vector, uint32_t rows, Arena *arena, Error *err) {
    RowFunction *fitter = find_fitter(column);
    size_t width = type_width(column->type);
    char *values = arena_alloc(arena, BATCH_ROWS * width + CACHE_LINE, err);
    if (values == NULL || !vector_flatten(vector, rows, arena, vector, err))
        return false;
    for (size_t row = 0; row < rows; row++) {
        Value value = vector_value(vector, row);
        if (!fit(fitter, column, &value, err))
            return false;
        memcpy(values + row * width, &value.as, width);
    }
    *vector = vector_flat(column->type, values, vector->nulls, rows);
    return true;
}

bool batch_fit_scales(const Schema *schema, Batch *batch, Arena *arena, Error *err) {
    const Vector *given = batch->columns;
    for (uint32_t i = 0; i < schema->column_count; i++) {
        if (schema->columns[i].scale_plus_one == 0)
            continue;
        vector_load(&batch->columns[i]);
        if ((batch->columns == given &&
             (batch->columns = arena_copy(arena, given, batch->column_count * sizeof *given, err)) == NULL) ||
            !fit_vector(&schema->columns[i], &batch->columns[i], batch->rows, arena, err))
            return false;
    }
    return true;
}
