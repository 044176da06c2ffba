#include "storage/write/column_buffer.h"

void column_buffer_free(ColumnBuffer *buffer) {
    memory_free(buffer->columns);
    *buffer = (ColumnBuffer){buffer->definition, buffer->budget, buffer->cancel};
}

static size_t column_width(const ColumnBuffer *buffer, size_t column) {
    return column == 0 ? 8 : type_width(definition_field_type(buffer->definition, column - 1));
}

void column_buffer_allow_nulls(BufferedColumn *column, size_t rows) {
    if (!column->has_nulls)
        memset(column->nulls, 0, rows);
    column->has_nulls = true;
}

static ALWAYS_INLINE void copy_column(BufferedColumn *to, size_t at, const BufferedColumn *from, Span span) {
    size_t count = span_rows(span);
    if (count == 1 && to->width == 8) /* A sample for each series is the usual write. */
        memcpy(to->values + at * 8, from->values + span.begin * 8, 8);
    else
        memmove(to->values + at * to->width, from->values + span.begin * to->width, count * to->width);
    if (from->has_nulls) {
        column_buffer_allow_nulls(to, at);
        memmove(to->nulls + at, from->nulls + span.begin, count);
    } else if (to->has_nulls) {
        memset(to->nulls + at, 0, count);
    }
}

void column_copy(BufferedColumn *to, size_t at, const BufferedColumn *from, Span span) {
    copy_column(to, at, from, span);
}

bool column_buffer_grow(ColumnBuffer *buffer, size_t rows, Error *err) {
    size_t spare = buffer->rows > 0 ? buffer->capacity / 2 : buffer->capacity / 8; /* An empty one needs no copying. */
    size_t capacity = round_up(MAX(buffer->rows + rows, buffer->capacity + spare + 1), CACHE_LINE);
    size_t count = column_buffer_column_count(buffer), header = round_up(count * sizeof(BufferedColumn), CACHE_LINE),
           row_bytes = 0;
    for (size_t i = 0; i < count; i++)
        row_bytes += column_width(buffer, i) + 1;
    if (capacity > UINT32_MAX)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "too many rows of neighbouring series change at once");
    if (buffer->rows == 0)
        column_buffer_free(buffer);
    BufferedColumn *columns = memory_alloc(buffer->budget, header + capacity * row_bytes, err);
    if (columns == NULL)
        return false;
    char *next = (char *)columns + header;
    for (size_t i = 0; i < count; i++) {
        size_t width = column_width(buffer, i);
        columns[i] = (BufferedColumn){next, (uint8_t *)next + capacity * width, false, (uint8_t)width};
        next += capacity * (width + 1);
        for (size_t row = 0; row < buffer->rows; row += ROWS_PER_CHECK) {
            if (!cancel_check(buffer->cancel, err)) {
                memory_free(columns);
                return false;
            }
            copy_column(&columns[i], row, &buffer->columns[i], (Span){row, MIN(row + ROWS_PER_CHECK, buffer->rows)});
        }
    }
    memory_free(buffer->columns);
    buffer->columns = columns;
    buffer->capacity = capacity;
    return true;
}

bool column_buffer_copy(ColumnBuffer *buffer, const ColumnBuffer *from, Span span, Error *err) {
    if (span_rows(span) == 0)
        return true;
    if (!column_buffer_reserve(buffer, span_rows(span), err))
        return false;
    for (size_t i = 0; i < column_buffer_column_count(buffer); i++)
        copy_column(&buffer->columns[i], buffer->rows, &from->columns[i], span);
    buffer->rows += span_rows(span);
    return true;
}

void column_buffer_drop_front(ColumnBuffer *buffer, size_t begin) {
    for (size_t i = 0; begin > 0 && begin < buffer->rows && i < column_buffer_column_count(buffer); i++)
        copy_column(&buffer->columns[i], 0, &buffer->columns[i], (Span){begin, buffer->rows});
    buffer->rows -= begin;
}

static ALWAYS_INLINE void gather(void *to, const void *from, size_t width, const uint32_t *rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy((char *)to + i * width, (const char *)from + rows[i] * width, width);
}

bool column_buffer_gather(ColumnBuffer *buffer, const ColumnBuffer *from, const uint32_t *rows, size_t count,
                          Error *err) {
    if (!column_buffer_reserve(buffer, count, err))
        return false;
    for (size_t i = 0; i < column_buffer_column_count(buffer); i++) {
        BufferedColumn *to = &buffer->columns[i];
        const BufferedColumn *source = &from->columns[i];
        if (to->width == 8)
            gather(to->values + buffer->rows * 8, source->values, 8, rows, count);
        else
            gather(to->values + buffer->rows * 16, source->values, 16, rows, count);
        if (source->has_nulls) {
            column_buffer_allow_nulls(to, buffer->rows);
            gather(to->nulls + buffer->rows, source->nulls, 1, rows, count);
        } else if (to->has_nulls) {
            memset(to->nulls + buffer->rows, 0, count);
        }
    }
    buffer->rows += count;
    return true;
}

void column_fill(BufferedColumn *column, Span span, Value value) {
    if (value.null) {
        column_buffer_allow_nulls(column, span.begin);
        memset(column->values + span.begin * column->width, 0, span_rows(span) * column->width);
    } else {
        Text *texts = (Text *)column->values;
        for (size_t row = span.begin; row < span.end; row++)
            texts[row] = value.as.text;
    }
    if (column->has_nulls)
        memset(column->nulls + span.begin, value.null, span_rows(span));
}

static bool has_any(const BufferedColumn *column, Span span, bool null) {
    return column->has_nulls ? memchr(column->nulls + span.begin, null, span_rows(span)) != NULL
                             : !null && span_rows(span) > 0;
}

bool column_is_uniform(const BufferedColumn *column, Span span, Value value) {
    if (has_any(column, span, !value.null))
        return false;
    for (size_t row = span.begin; !value.null && row < span.end; row++)
        if (!text_equal(((const Text *)column->values)[row], value.as.text))
            return false;
    return true;
}

bool column_buffer_repeats_field(const ColumnBuffer *buffer, size_t field, Span span) {
    if (field == 0 ||
        definition_field_type(buffer->definition, field) != definition_field_type(buffer->definition, field - 1))
        return false;
    const BufferedColumn *a = &buffer->columns[field], *b = a + 1;
    bool same_nulls = a->has_nulls && b->has_nulls
                          ? memcmp(a->nulls + span.begin, b->nulls + span.begin, span_rows(span)) == 0
                          : !has_any(a, span, true) && !has_any(b, span, true);
    size_t offset = span.begin * a->width;
    return same_nulls && memcmp(a->values + offset, b->values + offset, span_rows(span) * a->width) == 0;
}

bool column_decode(BufferedColumn *column, size_t at, const Block *block, Type type, Arena *arena, Error *err) {
    Value value;
    if (block_is_uniform(block, &value)) {
        column_fill(column, (Span){at, at + block->rows}, value);
        return true;
    }
    uint64_t nulls[MASK_WORDS];
    uint16_t map[BATCH_ROWS];
    size_t characters = block_characters(block);
    BlockRoom room = {column->values + at * column->width, nulls, map};
    if (characters > 0 && (room.characters = arena_alloc(arena, characters, err)) == NULL)
        return false;
    Vector vector = {.type = type};
    block_decode_flat(block, &room, &vector);
    if (vector.nulls != NULL)
        column_buffer_allow_nulls(column, at);
    if (column->has_nulls)
        memset(column->nulls + at, 0, block->rows);
    if (vector.nulls != NULL)
        FOR_MASK (row, vector.nulls, block->rows)
            column->nulls[at + row] = true;
    return true;
}

void chunk_decode_order(const Chunk *chunk, int64_t first_id, int64_t *out) {
    if (chunk->time != NULL)
        block_present_values(chunk_times(chunk), out);
    else
        codec_kernels()->stride(out, chunk->rows, 1, first_id);
}

bool column_buffer_decode(ColumnBuffer *buffer, const Chunk *chunk, int64_t first_id, Arena *arena, Error *err) {
    if (!column_buffer_reserve(buffer, round_up(chunk->rows, 8), err))
        return false;
    chunk_decode_order(chunk, first_id, column_buffer_order(buffer) + buffer->rows);
    return column_buffer_decode_fields(buffer, chunk, arena, err);
}

bool column_buffer_decode_fields(ColumnBuffer *buffer, const Chunk *chunk, Arena *arena, Error *err) {
    for (size_t field = 0; field < chunk->field_count; field++) {
        BufferedColumn *column = &buffer->columns[field + 1];
        if (chunk_repeats_field(chunk, buffer->definition, field))
            copy_column(column, buffer->rows, column - 1, (Span){buffer->rows, buffer->rows + chunk->rows});
        else if (!column_decode(column, buffer->rows, chunk_field(chunk, field),
                                definition_field_type(buffer->definition, field), arena, err))
            return false;
    }
    buffer->rows += chunk->rows;
    return true;
}

Value column_buffer_field_value(const ColumnBuffer *buffer, size_t field, size_t row) {
    const BufferedColumn *column = &buffer->columns[field + 1];
    Value value = {.null = column->has_nulls && column->nulls[row]};
    memcpy(&value.as, column->values + row * column->width, column->width);
    return value;
}

int32_t column_buffer_compare(const ColumnBuffer *buffer, size_t a, size_t b) {
    for (uint32_t field = 0; field < buffer->definition->field_count; field++) {
        Value one = column_buffer_field_value(buffer, field, a), other = column_buffer_field_value(buffer, field, b);
        if (one.null != other.null ||
            (!one.null && datum_compare(definition_field_type(buffer->definition, field), one.as, other.as) != 0))
            return (int32_t)field;
    }
    return NO_COLUMN;
}
