/* Writes changes to rows, column by column in batches of up to BATCH_ROWS. rows_read.c reads them. */
#include "storage/disk/row_diff.h"

static void start_batch(StreamOut *out, ChangeKind kind, uint64_t table, size_t count) {
    stream_out_break(out);
    stream_out_number(out, kind);
    stream_out_number(out, (int64_t)table);
    stream_out_number(out, (int64_t)count);
}

static void write_list(RowDiff *diff, const int64_t *values, size_t count, StreamOut *out) {
    uint8_t *start = out->failed ? NULL : (uint8_t *)buffer_room(&out->plain, NUMBERS_BYTES_MAX, out->err);
    out->failed = start == NULL;
    if (start != NULL && count > 0)
        out->plain.size +=
            (size_t)(integers_write(&diff->encoder.numbers, values, count, CODEC_UNKNOWN, start) - start);
}

/* How many rows it has, and which unless that is none or all. */
static void write_mask(const uint64_t *mask, size_t rows, StreamOut *out) {
    size_t count = mask_count(mask, rows);
    stream_out_number(out, (int64_t)count);
    if (count > 0 && count < rows)
        stream_out_bytes(out, mask, divide_up(rows, 8));
}

/* Zeros cost a bit each, which is what makes a counter that stands still nearly free. */
static void write_numbers(RowDiff *diff, const BufferedColumn *column, Span span, StreamOut *out) {
    uint64_t nulls[MASK_WORDS] = {0}, nonzero[MASK_WORDS] = {0};
    const int64_t *values = (const int64_t *)column->values + span.begin;
    int64_t *kept = diff->encoder.halves[0];
    size_t rows = span_rows(span), count = 0;
    bool all_null = column_is_uniform(column, span, (Value){.null = true});
    if (all_null)
        mask_fill(nulls, rows);
    for (size_t row = 0; column->has_nulls && !all_null && row < rows; row++)
        nulls[row / 64] |= (uint64_t)column->nulls[span.begin + row] << row % 64;
    for (size_t row = 0; !all_null && row < rows; row++) {
        nonzero[row / 64] |= (uint64_t)(values[row] != 0) << row % 64;
        kept[count] = values[row];
        count += values[row] != 0;
    }
    write_mask(nulls, rows, out);
    write_mask(nonzero, rows, out);
    write_list(diff, kept, count, out);
}

static bool write_block(RowDiff *diff, const BufferedColumn *column, Type type, Span span, StreamOut *out) {
    const char *values = column->values + span.begin * column->width;
    Value first = {.as.text = *(const Text *)values};
    uint32_t rows = (uint32_t)span_rows(span);
    if (type_is_varlen(type) && column_is_uniform(column, span, first))
        return block_encode_uniform(&diff->encoder, type, first, rows, &out->plain, out->err);
    return block_encode(&diff->encoder, type, values, column->has_nulls ? column->nulls + span.begin : NULL, rows,
                        &out->plain, out->err);
}

/* The bytes from `start` on, once more. */
static void write_again(size_t start, StreamOut *out) {
    size_t size = out->plain.size - start;
    out->failed = buffer_room(&out->plain, size, out->err) == NULL; /* So that they do not move meanwhile. */
    stream_out_bytes(out, out->plain.data + start, size);
}

static void write_fields(RowDiff *diff, const ColumnBuffer *rows, Span span, StreamOut *out) {
    for (size_t field = 0, previous = 0; field < rows->definition->field_count && !out->failed; field++) {
        const BufferedColumn *column = &rows->columns[field + 1];
        size_t start = out->plain.size;
        if (column_buffer_repeats_field(rows, field, span))
            write_again(previous, out);
        else if (column->width == 8)
            write_numbers(diff, column, span, out);
        else
            out->failed = !write_block(diff, column, definition_field_type(rows->definition, field), span, out);
        previous = start;
    }
}

static void write_rows(RowDiff *diff, RowList *list, ChangeKind kind, uint64_t table, StreamOut *out) {
    ColumnBuffer *rows = &list->rows;
    for (size_t begin = 0; begin < rows->rows; begin += BATCH_ROWS) {
        Span span = {begin, MIN(begin + BATCH_ROWS, rows->rows)};
        start_batch(out, kind, table, span_rows(span));
        write_list(diff, list->series + begin, span_rows(span), out);
        if (kind == CHANGE_INSERT || definition_has_time(rows->definition))
            write_list(diff, column_buffer_order(rows) + begin, span_rows(span), out);
        write_fields(diff, rows, span, out);
    }
    rows->rows = 0;
}

static void write_ranges(RowDiff *diff, RangeList *list, ChangeKind kind, uint64_t table, StreamOut *out) {
    int64_t *series = (int64_t *)diff->encoder.present, *firsts = diff->encoder.halves[0],
            *counts = diff->encoder.halves[1];
    for (size_t begin = 0; begin < list->count; begin += BATCH_ROWS) {
        size_t count = MIN(list->count - begin, BATCH_ROWS);
        for (size_t i = 0; i < count; i++) {
            series[i] = list->items[begin + i].series;
            firsts[i] = (int64_t)list->items[begin + i].first;
            counts[i] = (int64_t)list->items[begin + i].count;
        }
        start_batch(out, kind, table, count);
        write_list(diff, series, count, out);
        write_list(diff, firsts, kind == CHANGE_DELETE ? count : 0, out);
        write_list(diff, counts, count, out);
    }
    list->count = 0;
}

void row_diff_write(RowDiff *diff, uint64_t table, StreamOut *out) {
    write_ranges(diff, &diff->deleted, CHANGE_DELETE, table, out);
    write_rows(diff, &diff->inserted, CHANGE_INSERT, table, out);
    write_ranges(diff, &diff->trimmed, CHANGE_TRIM, table, out);
    write_rows(diff, &diff->appended, CHANGE_APPEND, table, out);
    arena_rewind(&diff->text, (ArenaMark){0});
    out->replay_rows += diff->compared;
    diff->text_bytes = diff->compared = 0;
}
