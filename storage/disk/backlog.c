#include "storage/disk/backlog.h"
#include "storage/table/series_cursor.h"
#include "storage/write/edit.h"
#include "storage/write/layering.h"

Backlog backlog_make(uint64_t table, Budget *budget) {
    return (Backlog){table, stage_make(budget), stage_make(budget), stage_make(budget)};
}

void backlog_free(Backlog *backlog) {
    stage_free(&backlog->deleted);
    stage_free(&backlog->inserted);
    stage_free(&backlog->appended);
    memory_free(backlog->trims);
}

void backlog_mark(Backlog *backlog) {
    const Stage *appended = &backlog->appended;
    backlog->mark = (BacklogMark){appended->batch_count, appended->rows, appended->bytes, backlog->trim_count};
}

void backlog_undo(Backlog *backlog) {
    backlog->deleted.deleted_count = 0;
    stage_clear(&backlog->inserted);
    backlog->appended.batch_count = backlog->mark.batch_count;
    backlog->appended.rows = backlog->mark.rows;
    backlog->appended.bytes = backlog->mark.bytes;
    backlog->trim_count = backlog->mark.trim_count;
}

bool backlog_is_full(const Backlog *backlog) {
    enum { MOST_BYTES = 32 << 20 };
    size_t bytes = backlog->appended.bytes + backlog->inserted.bytes + backlog->trim_count * sizeof(RowRange);
    return bytes > stage_most_bytes(backlog->appended.arena.budget, MOST_BYTES);
}

/* Turns positions into row ids. It is quickest if they rise. */
typedef struct {
    const Table *table;
    uint32_t series;
    SeriesCursor cursor;
} RowFinder;

static bool is_lost(const Table *table, uint32_t series) { return table_page(table, series / PAGE_SERIES)->is_lost; }

static bool find_rows(RowFinder *finder, RowRange range, Error *err) {
    SeriesCursor *cursor = &finder->cursor;
    if (!table_pack_page(finder->table, range.series / PAGE_SERIES, err))
        return false;
    if (cursor->page == NULL || finder->series != range.series || range.first < cursor->position)
        *cursor =
            series_cursor_first(table_page(finder->table, range.series / PAGE_SERIES), range.series % PAGE_SERIES);
    finder->series = range.series;
    if (range.first > cursor->rows || range.count > cursor->rows - range.first)
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "a record refers to rows that do not exist");
    series_cursor_advance(cursor, range.first - cursor->position);
    return true;
}

static int64_t found_row_id(const RowFinder *finder) {
    return row_id(finder->series, finder->cursor.index, finder->cursor.row - finder->cursor.fragment.begin);
}

static bool delete_range(Stage *stage, RowFinder *finder, RowRange range, Error *err) {
    if (is_lost(finder->table, range.series))
        return true;
    if (!find_rows(finder, range, err))
        return false;
    for (uint32_t rows = 0; range.count > 0; range.count -= rows) {
        rows = (uint32_t)MIN(range.count, series_cursor_left_in_fragment(&finder->cursor));
        if (!stage_delete_range(stage, found_row_id(finder), rows, err))
            return false;
        series_cursor_advance(&finder->cursor, rows);
    }
    return true;
}

bool backlog_delete(Backlog *backlog, const Table *table, const RowRange *ranges, size_t count, Error *err) {
    RowFinder finder = {table};
    for (size_t i = 0; i < count; i++)
        if (!delete_range(&backlog->deleted, &finder, ranges[i], err))
            return false;
    return true;
}

/* In a table without time, an inserted row replaces the one at its position. */
static bool find_replaced_rows(Stage *inserted, const Table *table, Error *err) {
    RowFinder finder = {table};
    for (size_t i = 0; i < inserted->batch_count; i++) {
        const StagedBatch *batch = inserted->batches[i];
        int64_t *order = batch->columns[0].array.data;
        for (size_t row = 0; row < batch->rows; row++) {
            if (is_lost(table, batch->series[row]))
                continue;
            if (!find_rows(&finder, (RowRange){batch->series[row], (uint64_t)order[row], 1}, err) ||
                !stage_delete_range(inserted, order[row] = found_row_id(&finder), 1, err))
                return false;
        }
    }
    return true;
}

static bool apply_stage(Stage *stage, bool as_steps, Table *draft, Pool *pool, Error *err) {
    if (stage->rows == 0 && stage->deleted_count == 0)
        return true;
    Edit edit;
    bool ok = edit_begin_in_place(&edit, draft, pool, NULL, err);
    if (ok) {
        Stage own = edit.stages[0];
        edit.stages[0] = *stage;
        edit.has_steps = as_steps;
        ok = edit_apply(&edit, err);
        *stage = edit.stages[0];
        edit.stages[0] = own;
    }
    edit_end(&edit);
    return ok;
}

bool backlog_apply_edits(Backlog *backlog, Table *draft, Pool *pool, Error *err) {
    return apply_stage(&backlog->deleted, false, draft, pool, err) &&
           (definition_has_time(draft->definition) || find_replaced_rows(&backlog->inserted, draft, err)) &&
           apply_stage(&backlog->inserted, false, draft, pool, err);
}

static bool stage_trims(Backlog *backlog, const Table *table, Error *err) {
    uint64_t *totals = memory_zeroed(table->budget, table->series_count, sizeof *totals, err);
    bool ok = totals != NULL;
    for (size_t i = 0; ok && i < backlog->trim_count; i++)
        totals[backlog->trims[i].series] += backlog->trims[i].count;
    RowFinder finder = {table};
    for (uint32_t series = 0; ok && series < table->series_count; series++)
        ok =
            totals[series] == 0 || delete_range(&backlog->deleted, &finder, (RowRange){series, 0, totals[series]}, err);
    memory_free(totals);
    backlog->trim_count = 0;
    return ok;
}

bool backlog_apply(Backlog *backlog, Table *draft, Pool *pool, Error *err) {
    backlog->mark = (BacklogMark){0};
    return backlog_apply_edits(backlog, draft, pool, err) && apply_stage(&backlog->appended, true, draft, pool, err) &&
           (backlog->trim_count == 0 ||
            (stage_trims(backlog, draft, err) && apply_stage(&backlog->deleted, false, draft, pool, err)));
}
