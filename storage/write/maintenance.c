/* Nearly every insert moves the time before which rows have expired, and each series has rows there. So expired rows
 * are first only hidden, by the table's horizon, and swept away once enough have gathered. */
#include "storage/write/maintenance.h"
#include "storage/base/value_text.h"
#include "storage/write/renumber.h"

enum { SWEEP_FRACTION = 8, SMALL_TABLE_ROWS = 4 * BATCH_ROWS, MANY_SERIES = 1 << 14 };

static int64_t find_horizon(const Table *table) {
    int64_t retention = table_schema(table)->retention, now = retention > 0 ? clock_timestamp() : 0, horizon = 0;
    if (retention == 0 || table->totals.rows == 0 ||
        __builtin_sub_overflow(MIN(now, table->totals.max_time), retention, &horizon))
        return table->horizon;
    return MAX(horizon, table->horizon);
}

static bool refuse_expired(const Table *table, int64_t time, int64_t horizon, Error *err) {
    char buffers[2][DATUM_TEXT_MAX];
    Text row = datum_format(TYPE_TIMESTAMP, (Datum){.i = time}, buffers[0]);
    Text oldest = datum_format(TYPE_TIMESTAMP, (Datum){.i = horizon}, buffers[1]);
    error_set(err, SQLSTATE_DATA_EXCEPTION,
              "a row at %.*s has already expired: the retention of table \"%s\" keeps nothing before %.*s",
              TEXT_ARGS(row), table_schema(table)->name, TEXT_ARGS(oldest));
    return error_hint(err, "Leave out the older rows, or give the table a longer retention.");
}

/* The last time block that was decoded, since a page's series often share them. */
typedef struct {
    const SharedBlock *block;
    int64_t values[BATCH_ROWS];
} DecodedTimes;

static uint32_t count_expired(Piece piece, int64_t horizon, DecodedTimes *times) {
    if (chunk_times(piece.chunk)->max < horizon)
        return piece.end - piece.begin;
    if (times->block != piece.chunk->time)
        block_present_values(chunk_times(piece.chunk), times->values);
    times->block = piece.chunk->time;
    uint32_t row = piece.begin;
    while (row < piece.end && times->values[row] < horizon)
        row++;
    return row - piece.begin;
}

static bool sweep(Edit *edit, int64_t horizon, Error *err) {
    DecodedTimes times = {0};
    for (uint32_t series = 0; series < edit->draft->series_count; series++) {
        const Page *page = table_page(edit->draft, series / PAGE_SERIES);
        if (page->totals.min_time >= horizon)
            continue;
        uint32_t slot = series % PAGE_SERIES, end = page_find_chunk(page, slot, horizon) + 1;
        if (slot == 0 && !cancel_check(edit->cancel, err))
            return false;
        for (uint32_t index = 0; index < MIN(end, page_piece_count(page, slot)); index++)
            if (!stage_delete_range(edit->stages, row_id(series, index, 0),
                                    count_expired(page_piece(page, slot, index), horizon, &times), err))
                return false;
    }
    return edit_apply(edit, err);
}

static bool expire(Edit *edit, Error *err) {
    Table *draft = edit->draft;
    int64_t horizon = find_horizon(draft);
    for (size_t i = 0; i < edit->worker_count; i++)
        if (edit->stages[i].min_time < horizon)
            return refuse_expired(draft, edit->stages[i].min_time, horizon, err);
    draft->horizon = INT64_MIN;
    if (draft->totals.min_time >= horizon)
        return true;
    uint64_t overdue = (uint64_t)horizon - (uint64_t)draft->totals.min_time;
    bool only_inserted = edit->inserted > 0 && edit->deleted == 0;
    if (!only_inserted || draft->totals.rows <= SMALL_TABLE_ROWS ||
        overdue > (uint64_t)table_schema(draft)->retention / SWEEP_FRACTION)
        return sweep(edit, horizon, err);
    draft->horizon = horizon;
    return true;
}

/* A query for one value of the first key should not decode the packs of all the others. It is worth it when series are
 * many and short, and is done each time that their number doubles, so that the cost stays in proportion. */
static bool wants_key_order(const Edit *edit) {
    const Table *draft = edit->draft;
    return draft->keys->column_count > 1 && draft->series_count >= MANY_SERIES &&
           bit_width(draft->series_count) > bit_width(edit->old_series_count) &&
           draft->totals.rows <= (uint64_t)draft->series_count * HEAD_ROWS;
}

bool maintenance_run(Edit *edit, Error *err) {
    if (!expire(edit, err))
        return false;
    bool mostly_empty = edit->draft->series_count > 2 * edit->draft->totals.series, by_key = wants_key_order(edit);
    if ((!mostly_empty && !by_key) || renumber_series(edit, by_key, err))
        return true;
    if (strcmp(err->sqlstate, SQLSTATE_OUT_OF_MEMORY) != 0)
        return false;
    error_clear(err); /* The rows are right as they are. */
    return true;
}
