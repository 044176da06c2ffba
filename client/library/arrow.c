/* A result as an Arrow stream. A consumer may move a child out of its parent, so each node owns its own memory. */
#include "client/library/arrow_abi.h"
#include "client/library/library.h"
#include "storage/base/buffer.h"
#include <errno.h>

/* Consumers pay for each array, so several batches go into one. */
enum { ARRAY_ROWS = 64 * BATCH_ROWS, ARRAY_BYTES = 64 << 20 };

typedef struct {
    counterdb_result *result;
    Error err;
} Stream;

typedef struct {
    Buffer validity, values, text;
    const void *buffers[3];
} ArrayData;

static void release_schema(ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release != NULL)
            schema->children[i]->release(schema->children[i]);
    memory_free(schema->children);
    memory_free(schema->private_data);
    schema->release = NULL;
}

static void release_array(ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release != NULL)
            array->children[i]->release(array->children[i]);
    memory_free(array->children);
    ArrayData *data = array->private_data;
    buffer_reset(&data->validity);
    buffer_reset(&data->values);
    buffer_reset(&data->text);
    memory_free(data);
    array->release = NULL;
}

/* One allocation: `count` pointers, then the zeroed structs that they point to. */
static void *make_children(size_t count, size_t size, Error *err) {
    char **children = memory_zeroed(&library_budget, count, sizeof *children + size, err);
    for (size_t i = 0; children != NULL && i < count; i++)
        children[i] = (char *)(children + count) + i * size;
    return children;
}

static bool describe_column(const char *name, Type type, ArrowSchema *schema, Error *err) {
    char *copy = memory_alloc(&library_budget, strlen(name) + 1, err);
    if (copy == NULL)
        return false;
    *schema = (ArrowSchema){.format = type_info(type)->arrow,
                            .name = memcpy(copy, name, strlen(name) + 1),
                            .flags = ARROW_NULLABLE,
                            .release = release_schema,
                            .private_data = copy};
    if (!type_is_array(type))
        return true;
    if ((schema->children = make_children(1, sizeof *schema, err)) == NULL)
        return false;
    schema->n_children = 1;
    return describe_column("item", type_element(type), schema->children[0], err);
}

static bool describe(const counterdb_result *result, ArrowSchema *schema, Error *err) {
    size_t count = counterdb_column_count(result);
    if ((schema->children = make_children(count, sizeof *schema, err)) == NULL)
        return false;
    schema->n_children = (int64_t)count;
    for (size_t i = 0; i < count; i++)
        if (!describe_column(counterdb_column_name(result, i), (Type)counterdb_column_type(result, i),
                             schema->children[i], err))
            return false;
    return true;
}

static int get_schema(ArrowArrayStream *stream, ArrowSchema *out) {
    Stream *self = stream->private_data;
    *out = (ArrowSchema){.format = "+s", .name = "", .release = release_schema};
    if (describe(self->result, out, &self->err))
        return 0;
    release_schema(out);
    return ENOMEM;
}

static bool start_array(ArrowArray *array, int64_t buffer_count, Error *err) {
    ArrayData *data = memory_zeroed(&library_budget, 1, sizeof *data, err);
    if (data == NULL)
        return false;
    data->validity.budget = data->values.budget = data->text.budget = &library_budget;
    *array = (ArrowArray){
        .n_buffers = buffer_count, .buffers = data->buffers, .release = release_array, .private_data = data};
    return true;
}

/* Text and lists begin with an offset of 0. */
static bool start_column(Type type, ArrowArray *array, Error *err) {
    if (!start_array(array, type == TYPE_NULL ? 0 : type == TYPE_TEXT ? 3 : 2, err))
        return false;
    ArrayData *data = array->private_data;
    if (type_is_varlen(type) && !buffer_append(&data->values, &(int32_t){0}, sizeof(int32_t), err))
        return false;
    data->buffers[1] = data->values.data;
    if (!type_is_array(type))
        return true;
    if ((array->children = make_children(1, sizeof *array, err)) == NULL)
        return false;
    array->n_children = 1;
    return start_column(type_element(type), array->children[0], err);
}

static bool start_columns(const counterdb_result *result, ArrowArray *array, Error *err) {
    size_t count = counterdb_column_count(result);
    if (!start_array(array, 1, err) || (array->children = make_children(count, sizeof *array, err)) == NULL)
        return false;
    array->n_children = (int64_t)count;
    for (size_t i = 0; i < count; i++)
        if (!start_column((Type)counterdb_column_type(result, i), array->children[i], err))
            return false;
    return true;
}

/* Grows a bitmap of `held` bits by `count` clear ones. */
static uint64_t *extend_bits(Buffer *bits, size_t held, size_t count, Error *err) {
    size_t more = mask_words(held + count) * sizeof(uint64_t) - bits->size;
    char *room = buffer_room(bits, more, err);
    if (room == NULL)
        return NULL;
    memset(room, 0, more);
    bits->size += more;
    return (uint64_t *)bits->data;
}

static bool add_validity(ArrowArray *array, const counterdb_column *column, size_t rows, Error *err) {
    size_t held = (size_t)array->length;
    uint64_t *bits = extend_bits(&((ArrayData *)array->private_data)->validity, held, rows, err);
    if (bits == NULL)
        return false;
    mask_set_range(bits, held, held + rows);
    for (size_t row = 0; column->nulls != NULL && (row = mask_next(column->nulls, row, rows)) < rows; row++) {
        mask_unset(bits, held + row);
        array->null_count++;
    }
    return true;
}

static bool add_booleans(ArrayData *data, size_t held, const int64_t *values, size_t rows, Error *err) {
    uint64_t *bits = extend_bits(&data->values, held, rows, err);
    for (size_t row = 0; bits != NULL && row < rows; row++)
        if (values[row] != 0)
            mask_set(bits, held + row);
    return bits != NULL;
}

static bool add_texts(ArrayData *data, const Text *values, size_t rows, Error *err) {
    for (size_t row = 0; row < rows; row++) {
        if (values[row].size > INT32_MAX - data->text.size)
            return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a batch holds more text than Arrow's 2 GB");
        if (!buffer_append(&data->text, values[row].data, values[row].size, err) ||
            !buffer_append(&data->values, &(int32_t){(int32_t)data->text.size}, sizeof(int32_t), err))
            return false;
    }
    return true;
}

static bool add_intervals(ArrayData *data, const Interval *values, size_t rows, Error *err) {
    for (size_t row = 0; row < rows; row++) {
        struct {
            int32_t months, days;
            int64_t nanoseconds;
        } interval = {values[row].months, values[row].days};
        if (__builtin_mul_overflow(values[row].micros, 1000, &interval.nanoseconds))
            return error_set(err, SQLSTATE_OUT_OF_RANGE, "an interval is too long for Arrow's nanoseconds");
        if (!buffer_append(&data->values, &interval, sizeof interval, err))
            return false;
    }
    return true;
}

static bool add_decimals(ArrayData *data, const Int128 *values, size_t rows, Error *err) {
    const Int128 limit = (Int128)UINT64_C(10000000000000000000) * UINT64_C(10000000000000000000);
    for (size_t row = 0; row < rows; row++)
        if (values[row] >= limit || values[row] <= -limit)
            return error_set(err, SQLSTATE_OUT_OF_RANGE, "a numeric has more than Arrow's 38 digits");
    return buffer_append(&data->values, values, rows * sizeof *values, err);
}

static bool add_narrowed(ArrayData *data, const counterdb_column *column, size_t rows, Error *err) {
    size_t width = column->type == COUNTERDB_SMALLINT ? 2 : 4;
    void *room = buffer_room(&data->values, rows * width, err);
    if (room == NULL)
        return false;
    for (size_t row = 0; row < rows; row++) {
        if (column->type == COUNTERDB_REAL)
            ((float *)room)[row] = (float)((const double *)column->values)[row];
        else if (width == 2)
            ((int16_t *)room)[row] = (int16_t)((const int64_t *)column->values)[row];
        else
            ((int32_t *)room)[row] = (int32_t)((const int64_t *)column->values)[row];
    }
    data->values.size += rows * width;
    return true;
}

static bool add_column(ArrowArray *array, const counterdb_column *column, size_t rows, Error *err);

static bool add_lists(ArrayData *data, ArrowArray *items, const counterdb_array *values, size_t rows, Error *err) {
    for (size_t row = 0; row < rows; row++) {
        if (values[row].count > (size_t)(INT32_MAX - items->length))
            return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a batch holds more elements than an Arrow list can");
        if ((values[row].count > 0 && !add_column(items, &values[row].elements, values[row].count, err)) ||
            !buffer_append(&data->values, &(int32_t){(int32_t)items->length}, sizeof(int32_t), err))
            return false;
    }
    return true;
}

static bool add_values(ArrowArray *array, const counterdb_column *column, size_t rows, Error *err) {
    ArrayData *data = array->private_data;
    if (type_is_array((Type)column->type))
        return add_lists(data, array->children[0], column->values, rows, err);
    switch (column->type) {
    case COUNTERDB_BOOLEAN: return add_booleans(data, (size_t)array->length, column->values, rows, err);
    case COUNTERDB_TEXT: return add_texts(data, column->values, rows, err);
    case COUNTERDB_INTERVAL: return add_intervals(data, column->values, rows, err);
    case COUNTERDB_NUMERIC: return add_decimals(data, column->values, rows, err);
    case COUNTERDB_SMALLINT:
    case COUNTERDB_INTEGER:
    case COUNTERDB_REAL:
    case COUNTERDB_DATE: return add_narrowed(data, column, rows, err);
    default: return buffer_append(&data->values, column->values, rows * sizeof(int64_t), err);
    }
}

static bool add_column(ArrowArray *array, const counterdb_column *column, size_t rows, Error *err) {
    ArrayData *data = array->private_data;
    if (column->type == COUNTERDB_NULL)
        array->null_count += (int64_t)rows;
    else if (!add_validity(array, column, rows, err) || !add_values(array, column, rows, err))
        return false;
    array->length += (int64_t)rows;
    data->buffers[0] = data->validity.data;
    data->buffers[1] = data->values.data;
    data->buffers[2] = data->text.data;
    return true;
}

static bool is_full(const ArrowArray *array) {
    const ArrayData *data = array->private_data;
    return data->text.size + data->values.size >= ARRAY_BYTES || (array->n_children > 0 && is_full(array->children[0]));
}

static bool fill_array(Stream *self, ArrowArray *array) {
    for (bool full = false; !full && array->length + BATCH_ROWS <= ARRAY_ROWS;) {
        size_t rows;
        const counterdb_column *columns;
        counterdb_error error;
        counterdb_step step = counterdb_next_batch(self->result, &rows, &columns, &error);
        if (step == COUNTERDB_FAILED)
            error_adopt(&self->err, &error);
        if (step != COUNTERDB_MORE)
            return step == COUNTERDB_DONE;
        for (int64_t i = 0; i < array->n_children; i++) {
            if (!add_column(array->children[i], &columns[i], rows, &self->err))
                return false;
            full |= is_full(array->children[i]);
        }
        array->length += (int64_t)rows;
    }
    return true;
}

/* A released array marks the end. After a failure rows are missing, so every later call fails too. */
static int get_next(ArrowArrayStream *stream, ArrowArray *out) {
    Stream *self = stream->private_data;
    *out = (ArrowArray){0};
    bool succeeded = !error_is_set(&self->err) && start_columns(self->result, out, &self->err) && fill_array(self, out);
    if ((!succeeded || out->length == 0) && out->release != NULL)
        release_array(out);
    return succeeded ? 0 : strcmp(self->err.sqlstate, SQLSTATE_OUT_OF_MEMORY) == 0 ? ENOMEM : EIO;
}

static const char *get_last_error(ArrowArrayStream *stream) {
    const Stream *self = stream->private_data;
    return error_is_set(&self->err) ? self->err.message : NULL;
}

static void release_stream(ArrowArrayStream *stream) {
    Stream *self = stream->private_data;
    counterdb_result_free(self->result);
    memory_free(self);
    stream->release = NULL;
}

bool counterdb_export_arrow(counterdb_result *result, ArrowArrayStream *stream, counterdb_error *error) {
    Error err;
    Stream *self = memory_zeroed(&library_budget, 1, sizeof *self, &err);
    if (self == NULL) {
        counterdb_result_free(result);
        return report(&err, error);
    }
    self->result = result;
    *stream = (ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    return true;
}
