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
    for (size_t row = 0; column->has_nulls && row < rows; row++)
        nulls[row / 64] |= (uint64_t)column->nulls[span.begin + row] << row % 64;
    for (size_t row = 0; row < rows; row++) {
        nonzero[row / 64] |= (uint64_t)(values[row] != 0) << row % 64;
        kept[count] = values[row];
        count += values[row] != 0;
    }
    write_mask(nulls, rows, out);
    write_mask(nonzero, rows, out);
    write_list(diff, kept, count, out);
}

static void write_field(RowDiff *diff, const ColumnBuffer *rows, size_t field, Span span, StreamOut *out) {
    const BufferedColumn *column = &rows->columns[field + 1];
    if (column->width == 8)
        write_numbers(diff, column, span, out);
    else if (!out->failed)
        out->failed = !block_encode(
            &diff->encoder, definition_field_type(rows->definition, field), column->values + span.begin * column->width,
            column->has_nulls ? column->nulls + span.begin : NULL, (uint32_t)span_rows(span), &out->plain, out->err);
}

static void write_rows(RowDiff *diff, RowList *list, ChangeKind kind, uint64_t table, StreamOut *out) {
    ColumnBuffer *rows = &list->rows;
    for (size_t begin = 0; begin < rows->rows; begin += BATCH_ROWS) {
        Span span = {begin, MIN(begin + BATCH_ROWS, rows->rows)};
        start_batch(out, kind, table, span_rows(span));
        write_list(diff, list->series + begin, span_rows(span), out);
        if (kind == CHANGE_INSERT || definition_has_time(rows->definition))
            write_list(diff, column_buffer_order(rows) + begin, span_rows(span), out);
        for (size_t field = 0; field < rows->definition->field_count; field++)
            write_field(diff, rows, field, span, out);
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
