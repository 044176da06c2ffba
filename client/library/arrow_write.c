/* A consumer may move a child out of its parent, so each node owns its own memory. */
#include "client/library/arrow_write.h"
#include "client/library/library.h"
#include "storage/base/buffer.h"

enum { ARRAY_BYTES = 64 << 20 };

typedef struct {
    Buffer validity, values, text;
    const void *buffers[3];
    size_t failed_row; /* Among those being added. */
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

bool arrow_describe(const Field *fields, uint32_t count, ArrowSchema *out, Error *err) {
    *out = (ArrowSchema){.format = "+s", .name = "", .release = release_schema};
    bool ok = (out->children = make_children(count, sizeof *out, err)) != NULL;
    out->n_children = ok ? count : 0;
    for (uint32_t i = 0; ok && i < count; i++)
        ok = describe_column(fields[i].name, fields[i].type, out->children[i], err);
    if (!ok)
        release_schema(out);
    return ok;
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

static bool reserve_rows(Type type, ArrowArray *array, size_t rows, Error *err) {
    size_t width = type_is_varlen(type) ? sizeof(int32_t) : type == TYPE_BOOLEAN ? 0 : type_width(type);
    return buffer_room(&((ArrayData *)array->private_data)->values, rows * width, err) != NULL;
}

bool arrow_start(const Field *fields, uint32_t count, size_t rows, ArrowArray *out, Error *err) {
    *out = (ArrowArray){0};
    if (!start_array(out, 1, err) || (out->children = make_children(count, sizeof *out, err)) == NULL)
        return false;
    out->n_children = count;
    for (uint32_t i = 0; i < count; i++)
        if (!start_column(fields[i].type, out->children[i], err) ||
            !reserve_rows(fields[i].type, out->children[i], rows, err))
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
    size_t bytes = 0;
    for (size_t row = 0; row < rows; row++)
        bytes += values[row].size;
    if (bytes > INT32_MAX - data->text.size)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a batch holds more text than Arrow's 2 GB");
    int32_t *ends = (int32_t *)buffer_room(&data->values, rows * sizeof *ends, err);
    if (ends == NULL || buffer_room(&data->text, bytes, err) == NULL)
        return false;
    char *text = data->text.data;
    size_t size = data->text.size;
    for (size_t row = 0; row < rows; row++) {
        if (values[row].size > 0)
            memcpy(text + size, values[row].data, values[row].size);
        ends[row] = (int32_t)(size += values[row].size);
    }
    data->text.size = size;
    data->values.size += rows * sizeof *ends;
    return true;
}

static bool add_intervals(ArrayData *data, const Interval *values, size_t rows, Error *err) {
    for (size_t row = 0; row < rows; row++) {
        ArrowInterval interval = {values[row].months, values[row].days};
        data->failed_row = row;
        if (__builtin_mul_overflow(values[row].micros, 1000, &interval.nanoseconds))
            return error_set(err, SQLSTATE_OUT_OF_RANGE, "an interval is too long for Arrow's nanoseconds");
        if (!buffer_append(&data->values, &interval, sizeof interval, err))
            return false;
    }
    return true;
}

static bool add_decimals(ArrayData *data, const Int128 *values, size_t rows, Error *err) {
    const Int128 limit = (Int128)UINT64_C(10000000000000000000) * UINT64_C(10000000000000000000);
    for (size_t row = 0; row < rows; row++) {
        data->failed_row = row;
        if (values[row] >= limit || values[row] <= -limit)
            return error_set(err, SQLSTATE_OUT_OF_RANGE, "a numeric has more than Arrow's 38 digits");
    }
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
        data->failed_row = row;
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

bool arrow_add(ArrowArray *array, const Field *fields, const counterdb_column *columns, size_t rows, uint64_t first_row,
               Error *err) {
    for (int64_t i = 0; i < array->n_children; i++) {
        const ArrayData *data = array->children[i]->private_data;
        if (!add_column(array->children[i], &columns[i], rows, err))
            return error_is_about_data(err) &&
                   error_prefix(err, "row %zu: column \"%s\"", first_row + data->failed_row, fields[i].name);
    }
    array->length += (int64_t)rows;
    return true;
}

bool arrow_is_full(const ArrowArray *array) {
    const ArrayData *data = array->private_data;
    bool full = data->text.size + data->values.size >= ARRAY_BYTES;
    for (int64_t i = 0; !full && i < array->n_children; i++)
        full = arrow_is_full(array->children[i]);
    return full;
}
