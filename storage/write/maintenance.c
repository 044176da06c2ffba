/* Nearly every insert moves the time before which rows have expired, and each series has rows there. So expired rows
 * are first only hidden, by the table's horizon, and swept away once enough have gathered. */
#include "storage/write/maintenance.h"
#include "storage/base/value_text.h"
#include "storage/write/layering.h"
#include "storage/write/renumber.h"

enum { SMALL_TABLE_ROWS = 4 * BATCH_ROWS, MANY_SERIES = 1 << 14 };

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

static uint32_t count_expired(Fragment fragment, int64_t horizon, DecodedTimes *times) {
    if (chunk_last_time(fragment.chunk) < horizon)
        return fragment.end - fragment.begin;
    if (times->block != fragment.chunk->time)
        block_present_values(chunk_times(fragment.chunk), times->values);
    times->block = fragment.chunk->time;
    uint32_t row = fragment.begin;
    while (row < fragment.end && times->values[row] < horizon)
        row++;
    return row - fragment.begin;
}

static bool stage_expired(Edit *edit, size_t index, int64_t horizon, DecodedTimes *times, Error *err) {
    const TablePage *page = table_page(edit->draft, index);
    if (!table_pack_page(edit->draft, index, err))
        return false;
    for (uint32_t slot = 0; slot < PAGE_SERIES; slot++) {
        uint32_t end = MIN(page_find_chunk(page, slot, horizon) + 1, page_fragment_count(page, slot));
        for (uint32_t fragment = 0; fragment < end; fragment++)
            if (!stage_delete_range(edit->stages, row_id((uint32_t)index * PAGE_SERIES + slot, fragment, 0),
                                    count_expired(page_fragment(page, slot, fragment), horizon, times), err))
                return false;
    }
    return cancel_check(edit->cancel, err);
}

/* How far a page's first row must lie before the horizon for the page to be swept. */
typedef struct {
    uint64_t may, must;
    size_t quota; /* Of pages that may. */
} SweepRule;

static uint64_t overdue(Totals totals, int64_t horizon) {
    return totals.min_time < horizon ? (uint64_t)horizon - (uint64_t)totals.min_time : 0;
}

/* A sweep copies the first chunk of each series, and the old ones stay until the commit. So an insert sweeps only a
 * share of the pages, unless they have fallen far behind. */
static SweepRule choose_rule(const Edit *edit) {
    enum { SWEEP_FRACTION = 8, HASTY_FRACTION = 64, SMALLEST_QUOTA = 4 };
    const Table *draft = edit->draft;
    uint64_t retention = (uint64_t)table_schema(draft)->retention;
    if (edit->inserted == 0 || edit->deleted > 0 || draft->totals.rows <= SMALL_TABLE_ROWS)
        return (SweepRule){0};
    return (SweepRule){retention / (edit->memory_is_short ? HASTY_FRACTION : SWEEP_FRACTION),
                       2 * retention / SWEEP_FRACTION, MAX(table_page_count(draft) / SWEEP_FRACTION, SMALLEST_QUOTA)};
}

/* The quota goes to the more overdue half of the pages that may be swept, so that none is passed over for good. */
static bool sweep(Edit *edit, int64_t horizon, SweepRule rule, Error *err) {
    DecodedTimes times = {0};
    uint64_t worst = overdue(edit->draft->totals, horizon);
    for (size_t index = 0; index < table_page_count(edit->draft); index++) {
        uint64_t late = overdue(table_page(edit->draft, index)->totals, horizon);
        bool takes_turn = late > rule.may + (worst - rule.may) / 2 && rule.quota > 0;
        rule.quota -= takes_turn;
        if ((takes_turn || late > rule.must) && !stage_expired(edit, index, horizon, &times, err))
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
    SweepRule rule = choose_rule(edit);
    if (overdue(draft->totals, horizon) > rule.may && !sweep(edit, horizon, rule, err))
        return false;
    draft->horizon = draft->totals.min_time < horizon ? horizon : INT64_MIN;
    return true;
}

/* A query for one value of the first key should not decode the packs of all the others. It is worth it when series are
 * many and short, and is done each time that their number doubles, so that the cost stays in proportion.
 *
 * But where each host of a fleet writes its own series, they must stay together, or every commit would encode every
 * pack. So a table with times is regrouped only by a write that is large enough to pay for that. */
static bool wants_key_order(const Edit *edit) {
    const Table *draft = edit->draft;
    if (definition_has_time(draft->definition) && edit->inserted < draft->series_count / 2)
        return false;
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
