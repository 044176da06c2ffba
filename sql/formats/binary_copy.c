#include "sql/formats/binary_copy.h"
#include "sql/functions/registry.h"
#include "sql/io/compression.h"
#include "sql/io/input.h"
#include "sql/io/pg_values.h"
#include "sql/io/raw_input.h"
#include "sql/wire/message.h"

enum { SIGNATURE_SIZE = 11, END_OF_ROWS = UINT16_MAX, FLUSH_BYTES = 1 << 20 };

bool is_binary_copy(const Copy *copy) {
    const FileOption *format = option_find(copy->options, "format");
    return format != NULL && format->value != NULL && text_is(text_of(format->value), BINARY_COPY_NAME);
}

bool binary_copy_check(const Copy *copy, Error *err) {
    static const char *const known[] = {"format", "freeze", NULL};
    if (copy->field_count > INT16_MAX)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "binary COPY can have at most %d columns", INT16_MAX);
    if (copy->path != NULL && compression_of_name(copy->path) != COMPRESSION_NONE)
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "binary COPY does not take compressed files");
    return options_check(copy->options, known, NULL, err);
}

static bool write_row(const Vector *columns, uint32_t count, uint32_t row, Buffer *out, Error *err) {
    size_t size = 2;
    for (const Vector *column = columns; column < columns + count; column++)
        size += 4 + (column->type == TYPE_TEXT ? ((const Text *)column->values)[row].size : WIRE_VALUE_MAX);
    if (size > INT32_MAX)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a row of more than 2 GB cannot be written");
    char *start = buffer_room(out, size, err);
    if (start == NULL)
        return false;
    char *at = write_big_endian(start, count, 2);
    for (const Vector *column = columns; column < columns + count; column++) {
        bool is_null = vector_is_null(column, row);
        char *end = is_null ? at + 4 : value_write(at + 4, column, row, true);
        write_big_endian(at, is_null ? UINT32_MAX : (uint64_t)(end - at - 4), 4);
        at = end;
    }
    out->size += (size_t)(at - start);
    return true;
}

bool binary_copy_rows(Batch *batch, Arena *scratch, Buffer *out, Error *err) {
    ArenaMark mark = arena_mark(scratch);
    Vector *columns = ARENA_ARRAY(scratch, Vector, batch->column_count, err);
    bool ok = columns != NULL;
    for (uint32_t i = 0; ok && i < batch->column_count; i++) {
        columns[i] = *vector_load(&batch->columns[i]);
        ok = (!type_is_array(columns[i].type) || arrays_write(&columns[i], true, scratch, err)) &&
             vector_flatten(&columns[i], batch->rows, scratch, &columns[i], err);
    }
    for (uint32_t row = 0; ok && row < batch->rows; row++)
        ok = write_row(columns, batch->column_count, row, out, err);
    arena_rewind(scratch, mark);
    return ok;
}

size_t binary_copy_row_size(Text bytes) {
    Message row = {.rest = bytes};
    uint32_t count = get_16(&row);
    size_t size = 2;
    for (uint32_t i = 0; count != END_OF_ROWS && i < count && !row.overrun; i++) {
        uint32_t length = get_32(&row);
        length = length == UINT32_MAX ? 0 : length;
        size += 4 + (size_t)length;
        get_bytes(&row, length);
    }
    return size;
}

typedef struct {
    Source source;
    Files files;
    const bool *required;
} BinarySource;

typedef struct {
    const BinarySource *source;
    RawInput input;
    Buffer bytes;
    size_t consumed;
    Arena scratch;
    size_t unflushed; /* Bytes of the rows that are listed. */
} Reader;

static Text unread(const Reader *self) { return text_from(buffer_text(&self->bytes), self->consumed); }

/* Reads until so many bytes are at hand, or all that there are. */
static bool fill(Reader *self, size_t wanted, Error *err) {
    if (wanted > MAX_LINE_SIZE)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "it is longer than %d MB", MAX_LINE_SIZE >> 20);
    for (size_t got = 1; got > 0 && unread(self).size < wanted; self->bytes.size += got) {
        if (self->consumed > 0)
            memmove(self->bytes.data, unread(self).data, unread(self).size);
        self->bytes.size -= self->consumed;
        self->consumed = 0;
        char *room = buffer_room(&self->bytes, READ_SIZE, err);
        if (room == NULL || !raw_read(&self->input, room, READ_SIZE, &got, err))
            return false;
    }
    return true;
}

static bool skip_header(Reader *self, Error *err) {
    size_t size = BINARY_COPY_HEADER.size;
    if (!fill(self, size, err))
        return false;
    Message header = {.rest = unread(self)};
    if (!text_equal(get_bytes(&header, SIGNATURE_SIZE), (Text){BINARY_COPY_HEADER.data, SIGNATURE_SIZE}))
        return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "it does not start with the signature of binary COPY");
    if (get_32(&header) >> 16 != 0)
        return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "its header has flags that are not supported");
    size += get_32(&header);
    if (!fill(self, size, err))
        return false;
    self->consumed = MIN(size, self->bytes.size);
    return self->consumed == size || error_set(err, SQLSTATE_BAD_FILE_FORMAT, "it ends within its header");
}

/* Empty at the end, where the trailer may be missing. */
static bool next_row(Reader *self, Text *row, Error *err) {
    *row = (Text){0};
    size_t size;
    while ((size = binary_copy_row_size(unread(self))) > unread(self).size) {
        if (!fill(self, size, err))
            return false;
        if (unread(self).size < size)
            return unread(self).size == 0 || error_set(err, SQLSTATE_BAD_FILE_FORMAT, "the data ends within it");
    }
    *row = (Text){unread(self).data, size};
    self->consumed += row->size;
    if (!text_equal(*row, BINARY_COPY_TRAILER))
        return true;
    row->size = 0;
    return fill(self, 1, err) &&
           (unread(self).size == 0 || error_set(err, SQLSTATE_BAD_FILE_FORMAT, "there is data after the trailer"));
}

/* A numeric comes as the type that holds it best, which need not be the column's. */
static bool read_value(Message *row, Type type, bool is_required, Arena *arena, Value *out, Error *err) {
    uint32_t size = get_32(row);
    *out = (Value){.null = size == UINT32_MAX};
    if (out->null)
        return !is_required || error_set(err, SQLSTATE_NOT_NULL_VIOLATION, "null value violates not-null constraint");
    Parameter given;
    if (!parameter_read(pg_oid_of(type), get_bytes(row, size), true, arena, &given, err))
        return false;
    *out = given.value;
    return given.type == type || type == TYPE_TEXT || cast_datum(given.type, type, out->as, arena, &out->as, err);
}

static bool take_row(Reader *self, Text bytes, RowList *rows, Error *err) {
    const Source *source = &self->source->source;
    const bool *required = self->source->required;
    Message row = {.rest = bytes};
    uint32_t count = get_16(&row);
    if (count != source->field_count)
        return error_set(err, SQLSTATE_BAD_FILE_FORMAT, "it has %u values, not %u", count, source->field_count);
    arena_rewind(&self->scratch, (ArenaMark){0});
    Value *values = arena_alloc(&self->scratch, count * sizeof *values, err);
    for (uint32_t i = 0; values != NULL && i < count; i++)
        if (!read_value(&row, source->fields[i].type, required != NULL && required[i], &self->scratch, &values[i], err))
            return error_prefix(err, "column \"%s\"", source->fields[i].name);
    self->unflushed += bytes.size;
    return values != NULL && row_list_add(rows, values, err);
}

static bool read_rows(Reader *self, const char *name, RowList *rows, Error *err) {
    if (!skip_header(self, err))
        return error_prefix(err, "%s", name);
    Text row = {.size = 1};
    for (size_t number = 1; row.size > 0; number++) {
        if (!next_row(self, &row, err) || (row.size > 0 && !take_row(self, row, rows, err)))
            return error_prefix(err, "%s, row %zu", name, number);
        if (self->unflushed >= FLUSH_BYTES && !row_list_flush(rows, err))
            return false;
        self->unflushed = self->unflushed >= FLUSH_BYTES ? 0 : self->unflushed;
    }
    return true;
}

static bool list_rows(const Source *source, const Session *session, RowList *rows, Error *err) {
    const BinarySource *self = (const BinarySource *)source;
    progress_expect(session->progress, self->files.size);
    bool ok = true;
    for (const File *file = self->files.items; ok && file < self->files.items + self->files.count; file++) {
        Reader reader = {self, .bytes.budget = session->budget, .scratch.budget = session->budget};
        ok = raw_open(&reader.input, session, file, err) && read_rows(&reader, file->name, rows, err);
        raw_close(&reader.input);
        buffer_reset(&reader.bytes);
        arena_reset(&reader.scratch);
    }
    return ok;
}

static bool run(const Source *source, Operator *op, Error *err) { return source_list_rows(op, list_rows, err); }

Source *binary_copy_from(const Copy *copy, Error *err) {
    enum { USUAL_VALUE_SIZE = 12 };
    BinarySource *self = ARENA_NEW(copy->arena, BinarySource, err);
    if (self == NULL || !binary_copy_check(copy, err) ||
        (copy->files->count == 0 && !files_find(copy->session, copy->path, copy->arena, copy->files, err)))
        return NULL;
    copy->files->items[0].stream_columns = copy->field_count;
    *self = (BinarySource){{.name = "copy",
                            .fields = copy->fields,
                            .field_count = copy->field_count,
                            .estimated_rows = (double)copy->files->size / USUAL_VALUE_SIZE / copy->field_count + 1,
                            .repeatable = copy->files->repeatable,
                            .run = run},
                           *copy->files,
                           copy->required};
    return &self->source;
}
