#include "storage/write/constraints.h"
#include "storage/base/utf8.h"
#include "storage/base/value_range.h"
#include "storage/base/value_text.h"

static bool check_length(const ColumnSchema *column, Text text, Error *err) {
    return text.size <= column->max_length || utf8_length(text) <= column->max_length ||
           error_set(err, "22001", "value too long for column \"%s\" of type character varying(%u)", column->name,
                     column->max_length);
}

static bool check_wrap(const ColumnSchema *column, Datum datum, Error *err) {
    bool fits = type_layout(column->type) == LAYOUT_FLOAT
                    ? !(datum.f < 0 || datum.f > (double)column->wraps_at)
                    : (UInt128)datum_to_integer(column->type, datum) <= column->wraps_at;
    if (fits)
        return true;
    char buffers[2][DATUM_TEXT_MAX];
    Text value = datum_format(column->type, datum, buffers[0]);
    Text limit = datum_format(TYPE_NUMERIC, (Datum){.wide = (Int128)column->wraps_at}, buffers[1]);
    return error_set(err, SQLSTATE_OUT_OF_RANGE, "value %.*s is out of range for column \"%s\", which wraps at %.*s",
                     TEXT_ARGS(value), column->name, TEXT_ARGS(limit));
}

bool constraints_check(const Schema *schema, uint32_t index, Vector *values, uint32_t rows, Error *err) {
    const ColumnSchema *column = &schema->columns[index];
    bool is_time = (int32_t)index == schema->time, has_length = column->max_length > 0 && column->type == TYPE_TEXT;
    uint64_t nulls[MASK_WORDS];
    vector_load(values);
    if ((column->not_null || is_time) && vector_null_rows(values, rows, nulls)) {
        error_set(err, SQLSTATE_NOT_NULL_VIOLATION,
                  "null value in column \"%s\" of table \"%s\" violates not-null constraint", column->name,
                  schema->name);
        return is_time && error_hint(err, "It is the table's time column, which every row must have.");
    }
    if (!has_length && column->wraps_at == 0)
        return true;
    for (size_t i = 0, count = values->shape == SHAPE_DICTIONARY ? rows : values->size; i < count; i++) {
        Datum datum = vector_value(values, values->shape == SHAPE_DICTIONARY ? values->map[i] : i).as;
        if (!(has_length ? check_length(column, datum.text, err) : check_wrap(column, datum, err)))
            return false;
    }
    return true;
}
