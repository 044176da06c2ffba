#include "storage/write/column_buffer.h"

void sheet_free(Sheet *sheet) {
    memory_free(sheet->columns);
    *sheet = (Sheet){sheet->definition, sheet->budget, sheet->cancel};
}

static size_t column_width(const Sheet *sheet, size_t column) {
    return column == 0 ? 8 : type_width(definition_field_type(sheet->definition, column - 1));
}

void sheet_allow_nulls(SheetColumn *column, size_t rows) {
    if (!column->has_nulls)
        memset(column->nulls, 0, rows);
    column->has_nulls = true;
}

static ALWAYS_INLINE void copy_column(SheetColumn *to, size_t at, const SheetColumn *from, Span span) {
    size_t count = span_rows(span);
    memmove(to->values + at * to->width, from->values + span.begin * to->width, count * to->width);
    if (from->has_nulls) {
        sheet_allow_nulls(to, at);
        memmove(to->nulls + at, from->nulls + span.begin, count);
    } else if (to->has_nulls) {
        memset(to->nulls + at, 0, count);
    }
}

bool sheet_grow(Sheet *sheet, size_t rows, Error *err) {
    size_t capacity = round_up(MAX(sheet->rows + rows, sheet->capacity * 3 / 2 + 1), CACHE_LINE);
    size_t count = sheet_column_count(sheet), header = round_up(count * sizeof(SheetColumn), CACHE_LINE), row_bytes = 0;
    for (size_t i = 0; i < count; i++)
        row_bytes += column_width(sheet, i) + 1;
    if (capacity > UINT32_MAX)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "too many rows of neighbouring series change at once");
    if (sheet->rows == 0)
        sheet_free(sheet);
    SheetColumn *columns = memory_alloc(sheet->budget, header + capacity * row_bytes, err);
    if (columns == NULL)
        return false;
    char *next = (char *)columns + header;
    for (size_t i = 0; i < count; i++) {
        size_t width = column_width(sheet, i);
        columns[i] = (SheetColumn){next, (uint8_t *)next + capacity * width, false, (uint8_t)width};
        next += capacity * (width + 1);
        for (size_t row = 0; row < sheet->rows; row += ROWS_PER_CHECK) {
            if (!cancel_check(sheet->cancel, err)) {
                memory_free(columns);
                return false;
            }
            copy_column(&columns[i], row, &sheet->columns[i], (Span){row, MIN(row + ROWS_PER_CHECK, sheet->rows)});
        }
    }
    memory_free(sheet->columns);
    sheet->columns = columns;
    sheet->capacity = capacity;
    return true;
}

bool sheet_copy(Sheet *sheet, const Sheet *from, Span span, Error *err) {
    if (span_rows(span) == 0)
        return true;
    if (!sheet_reserve(sheet, span_rows(span), err))
        return false;
    for (size_t i = 0; i < sheet_column_count(sheet); i++)
        copy_column(&sheet->columns[i], sheet->rows, &from->columns[i], span);
    sheet->rows += span_rows(span);
    return true;
}

void sheet_drop_front(Sheet *sheet, size_t begin) {
    for (size_t i = 0; begin > 0 && begin < sheet->rows && i < sheet_column_count(sheet); i++)
        copy_column(&sheet->columns[i], 0, &sheet->columns[i], (Span){begin, sheet->rows});
    sheet->rows -= begin;
}

static ALWAYS_INLINE void gather(void *to, const void *from, size_t width, const uint32_t *rows, size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy((char *)to + i * width, (const char *)from + rows[i] * width, width);
}

bool sheet_gather(Sheet *sheet, const Sheet *from, const uint32_t *rows, size_t count, Error *err) {
    if (!sheet_reserve(sheet, count, err))
        return false;
    for (size_t i = 0; i < sheet_column_count(sheet); i++) {
        SheetColumn *to = &sheet->columns[i];
        const SheetColumn *source = &from->columns[i];
        if (to->width == 8)
            gather(to->values + sheet->rows * 8, source->values, 8, rows, count);
        else
            gather(to->values + sheet->rows * 16, source->values, 16, rows, count);
        if (source->has_nulls) {
            sheet_allow_nulls(to, sheet->rows);
            gather(to->nulls + sheet->rows, source->nulls, 1, rows, count);
        } else if (to->has_nulls) {
            memset(to->nulls + sheet->rows, 0, count);
        }
    }
    sheet->rows += count;
    return true;
}

static bool decode_column(SheetColumn *column, size_t at, const Block *block, Type type, Arena *arena, Error *err) {
    uint64_t nulls[MASK_WORDS];
    uint16_t map[BATCH_ROWS];
    size_t characters = block_characters(block);
    BlockRoom room = {column->values + at * column->width, nulls, map};
    if (characters > 0 && (room.characters = arena_alloc(arena, characters, err)) == NULL)
        return false;
    Vector vector = {.type = type};
    block_decode_flat(block, &room, &vector);
    if (vector.nulls != NULL)
        sheet_allow_nulls(column, at);
    for (size_t row = 0; column->has_nulls && row < block->rows; row++)
        column->nulls[at + row] = vector_is_null(&vector, row);
    return true;
}

bool sheet_decode(Sheet *sheet, const Chunk *chunk, int64_t first_id, Arena *arena, Error *err) {
    if (!sheet_reserve(sheet, round_up(chunk->rows, 8), err))
        return false;
    if (chunk->time != NULL)
        block_present_values(chunk_times(chunk), sheet_order(sheet) + sheet->rows);
    else
        codec_kernels()->stride(sheet_order(sheet) + sheet->rows, chunk->rows, 1, first_id);
    for (size_t field = 0; field < chunk->field_count; field++)
        if (!decode_column(&sheet->columns[field + 1], sheet->rows, chunk_field(chunk, field),
                           definition_field_type(sheet->definition, field), arena, err))
            return false;
    sheet->rows += chunk->rows;
    return true;
}

Value sheet_field_value(const Sheet *sheet, size_t field, size_t row) {
    const SheetColumn *column = &sheet->columns[field + 1];
    Value value = {.null = column->has_nulls && column->nulls[row]};
    memcpy(&value.as, column->values + row * column->width, column->width);
    return value;
}

int32_t sheet_compare(const Sheet *sheet, size_t a, size_t b) {
    for (uint32_t field = 0; field < sheet->definition->field_count; field++) {
        Value one = sheet_field_value(sheet, field, a), other = sheet_field_value(sheet, field, b);
        if (one.null != other.null ||
            (!one.null && datum_compare(definition_field_type(sheet->definition, field), one.as, other.as) != 0))
            return (int32_t)field;
    }
    return NO_COLUMN;
}
