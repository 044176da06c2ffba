/* Reading a result: by row, by column batch, or as lines of text. */
#include "client/library/convert.h"
#include "client/library/lines.h"
#include "storage/base/value_text.h"

static_assert((int)COUNTERDB_INTERVAL == (int)TYPE_INTERVAL && COUNTERDB_INTERVAL + 1 == TYPE_COUNT &&
                  (int)COUNTERDB_ARRAY == (int)TYPE_ARRAY && sizeof(counterdb_text) == sizeof(Text) &&
                  sizeof(counterdb_interval) == sizeof(Interval),
              "columns are handed over as they are");

const char *counterdb_type_name(counterdb_type type) {
    return type_is_valid((unsigned)type) ? type_name((Type)type) : NULL;
}

size_t counterdb_column_count(const counterdb_result *result) { return result->field_count; }

const char *counterdb_column_name(const counterdb_result *result, size_t column) {
    return column < result->field_count ? result->fields[column].name : NULL;
}

counterdb_type counterdb_column_type(const counterdb_result *result, size_t column) {
    return column < result->field_count ? (counterdb_type)result->fields[column].type : COUNTERDB_NULL;
}

const char *counterdb_result_tag(const counterdb_result *result) { return result->outcome.tag; }

uint64_t counterdb_result_rows(const counterdb_result *result) { return result->outcome.rows; }

/* A batch was lost, so the rows after it must not be read as if nothing were missing. */
static counterdb_step fail_result(counterdb_result *result, const Error *err, counterdb_error *error) {
    result->handle.detach(&result->handle);
    result->failure = *err;
    report(err, error);
    return COUNTERDB_FAILED;
}

static bool adopt_batch(counterdb_result *result, Batch *batch, Error *err) {
    Arena *arena = &result->scratch;
    Vector *vectors = result->vectors = ARENA_ARRAY(arena, Vector, batch->column_count, err);
    if (vectors == NULL)
        return false;
    for (uint32_t i = 0; i < batch->column_count; i++)
        if (!vector_copy(&batch->columns[i], batch->rows, arena, &vectors[i], err) ||
            !vector_flatten(&vectors[i], batch->rows, arena, &vectors[i], err))
            return false;
    result->rows = batch->rows;
    result->row_mark = arena_mark(arena);
    return true;
}

static counterdb_step move_to_batch(counterdb_result *result, counterdb_error *error) {
    Batch *batch;
    Error err;
    counterdb_step step = result_pull(result, &batch, error);
    return step != COUNTERDB_MORE || adopt_batch(result, batch, &err) ? step : fail_result(result, &err, error);
}

counterdb_step counterdb_next(counterdb_result *result, counterdb_error *error) {
    if (result->row + 1 >= result->rows)
        return move_to_batch(result, error);
    result->row++;
    arena_rewind(&result->scratch, result->row_mark);
    return COUNTERDB_MORE;
}

/* Batches and lines would skip what is left of a batch that is being read by row. */
static bool check_between_batches(const counterdb_result *result, counterdb_error *error) {
    if (result->row + 1 >= result->rows)
        return true;
    Error err;
    error_set(&err, SQLSTATE_INVALID_CURSOR_STATE, "this result is being read by row");
    return report(&err, error);
}

counterdb_step counterdb_next_batch(counterdb_result *result, size_t *rows, const counterdb_column **columns,
                                    counterdb_error *error) {
    *rows = 0;
    counterdb_step step = check_between_batches(result, error) ? move_to_batch(result, error) : COUNTERDB_FAILED;
    if (step != COUNTERDB_MORE)
        return step;
    Error err;
    counterdb_column *list = ARENA_ARRAY(&result->scratch, counterdb_column, result->field_count, &err);
    *rows = result->rows;
    result->rows = 0;
    if (list == NULL)
        return fail_result(result, &err, error);
    for (uint32_t i = 0; i < result->field_count; i++)
        if (!column_of_vector(&result->vectors[i], &result->scratch, &list[i], &err))
            return fail_result(result, &err, error);
    *columns = list;
    return COUNTERDB_MORE;
}

counterdb_step counterdb_next_lines(counterdb_result *result, counterdb_format format, counterdb_text *lines,
                                    counterdb_error *error) {
    *lines = (counterdb_text){"", 0};
    Batch *batch = NULL;
    counterdb_step step = check_between_batches(result, error) ? result_pull(result, &batch, error) : COUNTERDB_FAILED;
    if (step == COUNTERDB_FAILED)
        return step;
    Error err;
    Text text;
    if (!lines_write(result, format == COUNTERDB_CSV ? ROWS_CSV : ROWS_JSON, batch, &text, &err))
        return fail_result(result, &err, error);
    if (text.size == 0)
        return COUNTERDB_DONE;
    *lines = (counterdb_text){text.data, text.size};
    return COUNTERDB_MORE;
}

bool counterdb_is_null(const counterdb_result *result, size_t column) {
    return result->rows == 0 || column >= result->field_count || vector_is_null(&result->vectors[column], result->row);
}

static bool current_datum(const counterdb_result *result, size_t column, Datum *datum, Error *err) {
    if (result->rows == 0)
        return error_set(err, SQLSTATE_INVALID_CURSOR_STATE, "the result is not on a row");
    if (column >= result->field_count)
        return error_set(err, SQLSTATE_UNDEFINED_COLUMN, "there is no column %zu: the result has %u, counted from 0",
                         column, result->field_count);
    Value value = vector_value(&result->vectors[column], result->row);
    *datum = value.as;
    return !value.null ||
           error_set(err, SQLSTATE_NULL_NOT_ALLOWED, "column \"%s\" is NULL", result->fields[column].name);
}

/* `out` takes the first `size` bytes of the datum. */
static bool get_as(const counterdb_result *result, size_t column, Type type, void *out, size_t size,
                   counterdb_error *error) {
    Error err;
    Datum datum = {0};
    if (!current_datum(result, column, &datum, &err))
        return report(&err, error);
    const Field *field = &result->fields[column];
    if (field->type != type && !convert_exactly(field->type, datum, type, &datum, &err)) {
        error_prefix(&err, "column \"%s\"", field->name);
        return report(&err, error);
    }
    memcpy(out, &datum, size);
    return true;
}

bool counterdb_get_bool(counterdb_result *result, size_t column, bool *value, counterdb_error *error) {
    return get_as(result, column, TYPE_BOOLEAN, value, sizeof *value, error);
}

bool counterdb_get_int64(counterdb_result *result, size_t column, int64_t *value, counterdb_error *error) {
    return get_as(result, column, TYPE_BIGINT, value, sizeof *value, error);
}

bool counterdb_get_uint64(counterdb_result *result, size_t column, uint64_t *value, counterdb_error *error) {
    return get_as(result, column, TYPE_UBIGINT, value, sizeof *value, error);
}

bool counterdb_get_double(counterdb_result *result, size_t column, double *value, counterdb_error *error) {
    return get_as(result, column, TYPE_DOUBLE, value, sizeof *value, error);
}

bool counterdb_get_timestamp(counterdb_result *result, size_t column, int64_t *microseconds, counterdb_error *error) {
    return get_as(result, column, TYPE_TIMESTAMP, microseconds, sizeof *microseconds, error);
}

bool counterdb_get_interval(counterdb_result *result, size_t column, counterdb_interval *value,
                            counterdb_error *error) {
    return get_as(result, column, TYPE_INTERVAL, value, sizeof *value, error);
}

bool counterdb_get_array(counterdb_result *result, size_t column, counterdb_array *value, counterdb_error *error) {
    Error err;
    Datum datum = {0};
    if (!current_datum(result, column, &datum, &err))
        return report(&err, error);
    const Field *field = &result->fields[column];
    return (type_is_array(field->type)
                ? unpack_array(field->type, datum, &result->scratch, value, &err)
                : error_set(&err, SQLSTATE_DATATYPE_MISMATCH, "column \"%s\" is not an array", field->name)) ||
           report(&err, error);
}

bool counterdb_get_text(counterdb_result *result, size_t column, const char **value, counterdb_error *error) {
    Error err;
    Datum datum = {0};
    char buffer[DATUM_TEXT_MAX];
    if (!current_datum(result, column, &datum, &err))
        return report(&err, error);
    Type type = result->fields[column].type;
    Text text = type_is_array(type) ? (Text){0} : datum_format(type, datum, buffer);
    if (type_is_array(type) && !datum_to_text(type, datum, &result->scratch, &text, &err))
        return report(&err, error);
    *value = arena_string(&result->scratch, text, &err);
    return *value != NULL || report(&err, error);
}
