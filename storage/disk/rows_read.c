/* Reads changes to rows into the table's backlog. */
#include "storage/disk/change_reader.h"

static bool read_list(ChangeReader *reader, size_t count, int64_t *out, Error *err) {
    Cursor *at = &reader->in->at;
    return (!at->failed && (count == 0 || numbers_read(at, count, out))) || invalid(reader, "a list is not valid", err);
}

static bool read_series(ChangeReader *reader, size_t count, uint32_t *series, Error *err) {
    int64_t *values = reader->encoder.halves[0];
    if (!read_list(reader, count, values, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        if ((uint64_t)values[i] >= reader->table->series_count)
            return invalid(reader, "a series has no key", err);
        series[i] = (uint32_t)values[i];
    }
    return true;
}

/* 0 after a failure. */
static uint32_t read_batch_size(ChangeReader *reader, Error *err) {
    uint32_t count = (uint32_t)cursor_count(&reader->in->at, BATCH_ROWS);
    return count > 0 ? count : invalid(reader, "a change has no rows", err);
}

static bool make_room(ChangeReader *reader, Error *err) {
    return !backlog_is_full(reader->backlog) ||
           (rows_are_merged(reader) &&
            (backlog_apply(reader->backlog, reader->table, reader->store->pool, err) || blame_file(reader->in, err)));
}

bool read_ranges(ChangeReader *reader, ChangeKind kind, Error *err) {
    Backlog *backlog = reader->backlog;
    uint32_t series[BATCH_ROWS], count = read_batch_size(reader, err);
    int64_t *firsts = reader->encoder.halves[0], *counts = reader->encoder.halves[1];
    if (count == 0 || !read_series(reader, count, series, err) ||
        !read_list(reader, kind == CHANGE_DELETE ? count : 0, firsts, err) || !read_list(reader, count, counts, err) ||
        !ARRAY_RESERVE(reader->store->budget, backlog->trims, backlog->trim_capacity, backlog->trim_count + count, err))
        return false;
    RowRange *ranges = backlog->trims + backlog->trim_count; /* Deletions only borrow the room. */
    for (size_t i = 0; i < count; i++)
        ranges[i] = (RowRange){series[i], kind == CHANGE_DELETE ? (uint64_t)firsts[i] : 0, (uint64_t)counts[i]};
    if (kind == CHANGE_DELETE)
        return rows_are_merged(reader) &&
               (backlog_delete(backlog, reader->table, ranges, count, err) || blame_file(reader->in, err));
    backlog->trim_count += count;
    return make_room(reader, err);
}

/* Returns the number of rows in it. */
static size_t read_mask(Cursor *at, size_t rows, uint64_t *mask) {
    size_t count = cursor_count(at, rows), size = divide_up(rows, 8);
    const uint8_t *bytes = count > 0 && count < rows ? cursor_take(at, size) : NULL;
    memset(mask, 0, MASK_WORDS * sizeof *mask);
    if (bytes != NULL)
        memcpy(mask, bytes, size);
    else if (count == rows)
        mask_fill(mask, rows);
    return mask_count(mask, BATCH_ROWS) == count ? count : cursor_fail(at);
}

static bool set_nulls(Stage *stage, StagedColumn *column, const uint64_t *nulls, size_t rows, Error *err) {
    if (nulls == NULL || !mask_any(nulls, rows))
        return true;
    void *copy = stage_alloc(stage, mask_words(rows) * sizeof *nulls, err);
    column->nulls = copy != NULL ? memcpy(copy, nulls, mask_words(rows) * sizeof *nulls) : NULL;
    return copy != NULL;
}

static bool read_numbers(ChangeReader *reader, Stage *stage, StagedColumn *column, size_t rows, Error *err) {
    uint64_t nulls[MASK_WORDS], nonzero[MASK_WORDS];
    int64_t *values = column->array.data;
    read_mask(&reader->in->at, rows, nulls);
    size_t count = read_mask(&reader->in->at, rows, nonzero);
    if (!read_list(reader, count, values, err))
        return false;
    for (size_t row = rows; row > count;) {
        row--;
        values[row] = mask_get(nonzero, row) ? values[--count] : 0;
    }
    return set_nulls(stage, column, nulls, rows, err);
}

static bool read_wide_values(ChangeReader *reader, Stage *stage, StagedColumn *column, Type type, uint32_t rows,
                             Error *err) {
    uint64_t nulls[MASK_WORDS];
    uint16_t map[BATCH_ROWS];
    const Block *stored = read_block(reader, type, rows, err);
    char *copy = stored != NULL ? stage_alloc(stage, stored->size + CODEC_SLACK + block_characters(stored), err) : NULL;
    if (copy == NULL)
        return false;
    const Block *block = memcpy(copy, stored, stored->size); /* Text will point into it. */
    Vector vector = {.type = type};
    block_decode_flat(block, &(BlockRoom){column->array.data, nulls, map, copy + block->size + CODEC_SLACK}, &vector);
    return set_nulls(stage, column, vector.nulls, rows, err);
}

bool read_rows(ChangeReader *reader, ChangeKind kind, Error *err) {
    const Definition *definition = reader->table->definition;
    Stage *stage = kind == CHANGE_APPEND ? &reader->backlog->appended : &reader->backlog->inserted;
    uint32_t rows = kind == CHANGE_APPEND || rows_are_merged(reader) ? read_batch_size(reader, err) : 0;
    StagedBatch *batch = rows > 0 ? stage_blank_batch(stage, definition, rows, err) : NULL;
    if (batch == NULL || !read_series(reader, rows, batch->series, err))
        return false;
    int64_t *order = batch->columns[0].array.data;
    if (kind == CHANGE_APPEND && !definition_has_time(definition))
        codec_kernels()->stride(order, rows, 0, ORDER_LAST);
    else if (!read_list(reader, rows, order, err))
        return false;
    for (size_t field = 0; field < definition->field_count; field++) {
        StagedColumn *column = &batch->columns[field + 1];
        if (!(column->array.width == 8
                  ? read_numbers(reader, stage, column, rows, err)
                  : read_wide_values(reader, stage, column, definition_field_type(definition, field), rows, err)))
            return false;
    }
    return stage_add_batch(stage, batch, err) && make_room(reader, err);
}
