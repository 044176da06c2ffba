/* Each series is walked in both versions at once. Chunks that they share are passed over, and the rest are decoded and
 * compared: by time, or in a table without time by position. Pages of one lineage need no comparing at all. */
#include "storage/disk/row_diff.h"
#include "storage/disk/layer_steps.h"
#include "storage/table/series_cursor.h"
#include "storage/write/layering.h"
#include "storage/write/steps.h"

RowDiff *row_diff_create(const Definition *definition, Budget *budget, Error *err) {
    RowDiff *diff = memory_alloc(budget, sizeof *diff + definition->field_count * sizeof *diff->previous, err);
    if (diff == NULL)
        return NULL;
    memset(diff, 0, offsetof(RowDiff, encoder));
    diff->budget = diff->text.budget = budget;
    diff->inserted.rows = diff->appended.rows = (ColumnBuffer){definition, budget};
    diff->old_fragments = diff->new_fragments = fragment_cache_make(definition, budget);
    return diff;
}

void row_diff_destroy(RowDiff *diff) {
    if (diff == NULL)
        return;
    memory_free(diff->deleted.items);
    memory_free(diff->trimmed.items);
    memory_free(diff->inserted.series);
    memory_free(diff->appended.series);
    column_buffer_free(&diff->inserted.rows);
    column_buffer_free(&diff->appended.rows);
    arena_reset(&diff->text);
    fragment_cache_free(&diff->old_fragments);
    fragment_cache_free(&diff->new_fragments);
    memory_free(diff);
}

static bool add_range(RowDiff *diff, RangeList *list, RowRange range, Error *err) {
    RowRange *last = list->count > 0 ? &list->items[list->count - 1] : NULL;
    if (last != NULL && last->series == range.series && last->first + last->count == range.first) {
        last->count += range.count;
        return true;
    }
    if (!ARRAY_RESERVE(diff->budget, list->items, list->capacity, list->count + 1, err))
        return false;
    list->items[list->count++] = range;
    return true;
}

/* Text that was decoded lasts only until the next fragment is. It stops at the limit, where the page is given up. */
static bool keep_text(RowDiff *diff, const ColumnBuffer *rows, size_t field, Span span, Error *err) {
    if (!type_is_varlen(definition_field_type(rows->definition, field)))
        return true;
    Text *texts = (Text *)rows->columns[field + 1].values, last = {0};
    for (size_t row = span.begin; row < span.end && diff->text_bytes <= diff->text_limit; row++) {
        Text text = texts[row];
        if (text.size > 0) {
            bool repeats = text.data == last.data && text.size == last.size;
            texts[row].data = repeats ? texts[row - 1].data : arena_copy(&diff->text, text.data, text.size, err);
            if (texts[row].data == NULL)
                return false;
        }
        diff->text_bytes += text.size;
        last = text;
    }
    return true;
}

static bool add_rows(RowDiff *diff, RowList *list, uint32_t series, const ColumnBuffer *from, Span span, Error *err) {
    size_t first = list->rows.rows;
    if (span_rows(span) == 0)
        return true;
    if (!ARRAY_RESERVE(diff->budget, list->series, list->capacity, first + span_rows(span), err) ||
        !column_buffer_copy(&list->rows, from, span, err))
        return false;
    for (size_t row = first; row < list->rows.rows; row++)
        list->series[row] = series;
    for (size_t field = 0; field < from->definition->field_count; field++)
        if (!keep_text(diff, &list->rows, field, (Span){first, list->rows.rows}, err))
            return false;
    return true;
}

/* The last `count` rows of the series. */
static bool add_appended(RowDiff *diff, const TablePage *page, uint32_t series, uint64_t count, Error *err) {
    uint32_t slot = series % PAGE_SERIES;
    ColumnBuffer *appended = &diff->appended.rows;
    bool has_previous = count < page_series_rows(page, slot);
    SeriesCursor cursor = series_cursor_last(page, slot, count + has_previous);
    size_t first = appended->rows;
    if (!has_previous)
        memset(diff->previous, 0, appended->definition->field_count * sizeof *diff->previous);
    for (; series_cursor_left(&cursor) > 0; has_previous = false) {
        const ColumnBuffer *rows = fragment_cache_load(&diff->new_fragments, cursor.fragment, err);
        if (rows == NULL ||
            !add_rows(diff, &diff->appended, series, rows, (Span){cursor.row + has_previous, cursor.fragment.end}, err))
            return false;
        if (has_previous)
            steps_start_from(diff->previous, rows, cursor.row);
        series_cursor_advance(&cursor, series_cursor_left_in_fragment(&cursor));
    }
    steps_take(diff->previous, appended, (Span){first, appended->rows});
    return true;
}

/* Where only heads have grown, the new rows are taken from each pack a column at a time. */

typedef struct {
    RowDiff *diff;
    const Chunk *pack;
    Span span;                 /* Of `diff->appended`. */
    uint16_t rows[BATCH_ROWS]; /* The same rows in the pack. */
    /* Those that start a head, and so step from a chunk's last row or from nothing. */
    struct {
        size_t row;
        const Chunk *before;
    } starts[PAGE_SERIES];
    size_t start_count;
} Growth;

static void pick_steps(const Growth *growth, size_t field, const BufferedColumn *from, int64_t *steps) {
    const int64_t *values = (const int64_t *)from->values;
    size_t count = span_rows(growth->span);
    for (size_t i = 0; i < count; i++)
        steps[i] = minus(values[growth->rows[i]], values[MAX(growth->rows[i], 1) - 1]);
    for (size_t i = 0; i < growth->start_count; i++) {
        const Chunk *before = growth->starts[i].before;
        size_t row = growth->starts[i].row;
        steps[row] =
            minus(values[growth->rows[row]], before != NULL ? block_last_number(chunk_field(before, field)) : 0);
    }
    for (size_t i = 0; from->has_nulls && i < count; i++)
        steps[i] = from->nulls[growth->rows[i]] ? 0 : steps[i];
}

static bool pick_field(const Growth *growth, size_t field, Error *err) {
    RowDiff *diff = growth->diff;
    ColumnBuffer *appended = &diff->appended.rows;
    BufferedColumn *to = &appended->columns[field + 1];
    Span span = growth->span;
    Value value;
    if (block_is_uniform(chunk_field(growth->pack, field), &value)) {
        column_fill(to, span, value);
        return keep_text(diff, appended, field, span, err);
    }
    if (growth->start_count == 0 && chunk_repeats_field(growth->pack, appended->definition, field) && to->width == 8) {
        column_copy(to, span.begin, to - 1, span);
        return true;
    }
    const BufferedColumn *from = fragment_cache_load_column(&diff->new_fragments, growth->pack, field + 1, err);
    if (from == NULL)
        return false;
    if (from->has_nulls)
        column_buffer_allow_nulls(to, span.begin);
    for (size_t i = 0; to->has_nulls && i < span_rows(span); i++)
        to->nulls[span.begin + i] = from->has_nulls && from->nulls[growth->rows[i]];
    if (to->width == 8)
        pick_steps(growth, field, from, (int64_t *)to->values + span.begin);
    for (size_t i = 0; to->width != 8 && i < span_rows(span); i++)
        ((Datum *)to->values)[span.begin + i] = ((const Datum *)from->values)[growth->rows[i]];
    return keep_text(diff, appended, field, span, err);
}

/* Returns how many rows the pack has gained, and notes their series. */
static size_t list_growth(Growth *growth, size_t index, const TablePage *old, const TablePage *page, size_t pack) {
    int64_t *series = growth->diff->appended.series + growth->diff->appended.rows.rows;
    size_t count = 0;
    growth->start_count = 0;
    for (size_t slot = pack << page->pack_shift; slot < (pack + 1) << page->pack_shift; slot++) {
        if (old->head_rows[slot] == 0 && page->head_rows[slot] > 0) {
            uint32_t chunks = page_chunk_count(page, slot);
            growth->starts[growth->start_count].row = count;
            growth->starts[growth->start_count++].before =
                chunks > 0 ? page_chunks(page, slot).items[chunks - 1] : NULL;
        }
        for (size_t row = old->head_rows[slot]; row < page->head_rows[slot]; row++) {
            series[count] = (int64_t)(index * PAGE_SERIES + slot);
            growth->rows[count++] = (uint16_t)(page->head_starts[slot] + row);
        }
    }
    return count;
}

static bool add_grown_pack(RowDiff *diff, size_t index, const TablePage *old, const TablePage *page, size_t pack,
                           Error *err) {
    ColumnBuffer *appended = &diff->appended.rows;
    Growth growth;
    growth.diff = diff;
    growth.pack = page->packs[pack];
    growth.span = (Span){appended->rows, appended->rows + list_growth(&growth, index, old, page, pack)};
    if (span_rows(growth.span) == 0)
        return true;
    const BufferedColumn *order = fragment_cache_load_column(&diff->new_fragments, growth.pack, 0, err);
    if (order == NULL)
        return false;
    for (size_t i = 0; i < span_rows(growth.span); i++)
        column_buffer_order(appended)[appended->rows + i] = ((const int64_t *)order->values)[growth.rows[i]];
    for (size_t field = 0; field < appended->definition->field_count; field++)
        if (!pick_field(&growth, field, err))
            return false;
    appended->rows = growth.span.end;
    return true;
}

static bool add_grown_heads(RowDiff *diff, size_t index, const TablePage *old, const TablePage *page, Error *err) {
    RowList *list = &diff->appended;
    size_t count = page->totals.rows - old->totals.rows;
    if (count == 0)
        return true;
    bool ok = ARRAY_RESERVE(diff->budget, list->series, list->capacity, list->rows.rows + count, err) &&
              column_buffer_reserve(&list->rows, count, err);
    for (size_t pack = 0; ok && pack < (size_t)PAGE_SERIES >> page->pack_shift; pack++)
        ok = add_grown_pack(diff, index, old, page, pack, err);
    return ok;
}

/* Layers hold just the new rows. */

/* For rows that all have one string, which the row before them mostly has too. */
static bool keep_one_text(RowDiff *diff, BufferedColumn *column, Span span, Error *err) {
    const Text *texts = (const Text *)column->values;
    Text text = texts[span.begin];
    bool is_kept = span.begin > 0 && text_equal(texts[span.begin - 1], text);
    diff->text_bytes += text.size * span_rows(span);
    if (text.size > 0 &&
        (text.data = is_kept ? texts[span.begin - 1].data : arena_copy(&diff->text, text.data, text.size, err)) == NULL)
        return false;
    column_fill(column, span, (Value){.as.text = text});
    return true;
}

/* The last `count` rows, from the lowest layer up. */
static bool add_layers(RowDiff *diff, size_t index, const Layer *layer, uint64_t count, Error *err) {
    RowList *list = &diff->appended;
    if (count > layer->rows && !add_layers(diff, index, layer->under, count - layer->rows, err))
        return false;
    Span span = {list->rows.rows, list->rows.rows + layer->rows};
    if (!ARRAY_RESERVE(diff->budget, list->series, list->capacity, span.end, err) ||
        !layer_read(layer, &list->rows, err) || !layer_take_steps(layer, &list->rows, &diff->new_fragments, err))
        return false;
    const uint8_t *slots = layer_slots(layer);
    for (size_t row = 0, rows = layer->rows; row < rows; row++)
        list->series[span.begin + row] = (int64_t)(index * PAGE_SERIES + slots[row]);
    for (size_t field = 1; field <= list->rows.definition->field_count; field++)
        if (layer->columns[field].kind == LAYER_TEXT && !keep_one_text(diff, &list->rows.columns[field], span, err))
            return false;
    return true;
}

bool row_diff_add_layers(RowDiff *diff, const Table *table, size_t index, const TablePage *old, bool *added,
                         Error *err) {
    const TablePage *page = table_page(table, index);
    const Layer *top = page_top_layer(page, table->shared);
    uint64_t count = page->totals.rows - old->totals.rows;
    *added = top != NULL && page->lineage == old->lineage && count <= top->pile_rows;
    bool ok = !*added || count == 0 || add_layers(diff, index, top, count, err);
    layer_release(top);
    return ok;
}

/* The rest compares two versions of one series. */

typedef struct {
    RowDiff *diff;
    uint32_t series;
    bool has_time;
    SeriesCursor old, new;
    uint64_t decoded;
} Comparison;

/* By their bits: -0 does not equal 0 here, nor 30 days a month. */
static size_t count_equal_values(const BufferedColumn *a, size_t i, const BufferedColumn *b, size_t j, Type type,
                                 size_t most) {
    size_t width = a->width, same = 0;
    const char *one = a->values + i * width, *other = b->values + j * width;
    if (type_is_varlen(type))
        while (same < most && text_equal(((const Text *)one)[same], ((const Text *)other)[same]))
            same++;
    else if (memcmp(one, other, most * width) == 0)
        same = most;
    else
        while (memcmp(one + same * width, other + same * width, width) == 0)
            same++;
    for (size_t row = 0; (a->has_nulls || b->has_nulls) && row < same; row++)
        if ((a->has_nulls && a->nulls[i + row]) != (b->has_nulls && b->nulls[j + row]))
            return row;
    return same;
}

static size_t count_equal_rows(const Comparison *walk, const ColumnBuffer *old, const ColumnBuffer *new) {
    enum { WINDOW = 256 }; /* Each column is compared this far, even if a later one differs at once. */
    size_t same =
        MIN(MIN(series_cursor_left_in_fragment(&walk->old), series_cursor_left_in_fragment(&walk->new)), WINDOW);
    for (size_t i = column_buffer_column_count(old); i-- > !walk->has_time && same > 0;)
        same = count_equal_values(&old->columns[i], walk->old.row, &new->columns[i], walk->new.row,
                                  i > 0 ? definition_field_type(old->definition, i - 1) : TYPE_BIGINT, same);
    return same;
}

static bool delete_rows(Comparison *walk, uint64_t count, Error *err) {
    RowRange range = {walk->series, walk->old.position, count};
    series_cursor_advance(&walk->old, count);
    return add_range(walk->diff, &walk->diff->deleted, range, err);
}

static bool insert_row(Comparison *walk, const ColumnBuffer *rows, Error *err) {
    RowList *inserted = &walk->diff->inserted;
    if (!add_rows(walk->diff, inserted, walk->series, rows, (Span){walk->new.row, walk->new.row + 1}, err))
        return false;
    if (!walk->has_time)
        column_buffer_order(&inserted->rows)[inserted->rows.rows - 1] = (int64_t)walk->new.position;
    series_cursor_advance(&walk->new, 1);
    return true;
}

/* Takes one step past rows that differ. Without times, only the lengths tell a deletion from a replacement. */
static bool note_difference(Comparison *walk, const ColumnBuffer *old, const ColumnBuffer *new, Error *err) {
    if (walk->has_time)
        return column_buffer_order(old)[walk->old.row] <= column_buffer_order(new)[walk->new.row]
                   ? delete_rows(walk, 1, err)
                   : insert_row(walk, new, err);
    if (series_cursor_left(&walk->old) > series_cursor_left(&walk->new))
        return delete_rows(walk, 1, err);
    series_cursor_advance(&walk->old, 1);
    return insert_row(walk, new, err);
}

/* Whether the old version's chunk is missing from the new, as far as can be told without decoding it. */
static bool chunk_is_gone(const Comparison *walk) {
    if (!series_cursor_starts_chunk(&walk->old) || !series_cursor_starts_chunk(&walk->new))
        return false;
    if (walk->has_time)
        return chunk_last_time(walk->old.fragment.chunk) < chunk_first_time(walk->new.fragment.chunk);
    return series_cursor_left(&walk->old) >= series_cursor_left(&walk->new) + walk->old.fragment.end &&
           page_fragment(walk->old.page, walk->old.slot, walk->old.index + 1).chunk == walk->new.fragment.chunk;
}

static bool compare_step(Comparison *walk, Error *err) {
    size_t same = walk->old.fragment.end;
    if (chunk_is_gone(walk))
        return delete_rows(walk, walk->old.fragment.end, err);
    if (walk->old.fragment.chunk != walk->new.fragment.chunk || !series_cursor_starts_chunk(&walk->old) ||
        !series_cursor_starts_chunk(&walk->new)) {
        const ColumnBuffer *old = fragment_cache_load(&walk->diff->old_fragments, walk->old.fragment, err);
        const ColumnBuffer *new =
            old != NULL ? fragment_cache_load(&walk->diff->new_fragments, walk->new.fragment, err) : NULL;
        if (new == NULL)
            return false;
        if ((same = count_equal_rows(walk, old, new)) == 0)
            return note_difference(walk, old, new, err);
        walk->decoded += same;
    }
    series_cursor_advance(&walk->old, same);
    series_cursor_advance(&walk->new, same);
    return true;
}

/* Stops early once the diff has outgrown `limit`. Leaves the number of rows that follow all old ones in `*appended`. */
static bool compare_series(RowDiff *diff, const TablePage *old, const TablePage *page, uint32_t series, size_t limit,
                           uint64_t *appended, Error *err) {
    uint32_t slot = series % PAGE_SERIES;
    Comparison walk = {diff, series, definition_has_time(diff->appended.rows.definition),
                       series_cursor_first(old, slot), series_cursor_first(page, slot)};
    size_t ranges = diff->deleted.count, inserted = diff->inserted.rows.rows;
    while (series_cursor_left(&walk.old) > 0 && row_diff_size(diff) <= limit)
        if (!(series_cursor_left(&walk.new) > 0 ? compare_step(&walk, err)
                                                : delete_rows(&walk, series_cursor_left(&walk.old), err)))
            return false;
    *appended = series_cursor_left(&walk.new);
    ranges = diff->deleted.count - ranges;
    inserted = diff->inserted.rows.rows - inserted;
    const RowRange *only = ranges == 1 && inserted == 0 ? &diff->deleted.items[diff->deleted.count - 1] : NULL;
    if (only != NULL && only->first == 0 && only->count < walk.old.rows)
        return add_range(diff, &diff->trimmed, diff->deleted.items[--diff->deleted.count], err);
    diff->compared += ranges + inserted > 0 ? walk.decoded + HEAD_ROWS : 0;
    return true;
}

enum { MOST_TEXT_BYTES = 16 << 20 };

bool row_diff_add_page(RowDiff *diff, size_t index, const TablePage *old, const TablePage *page, size_t most,
                       bool *fits, Error *err) {
    size_t deleted = diff->deleted.count, trimmed = diff->trimmed.count, inserted = diff->inserted.rows.rows,
           appended = diff->appended.rows.rows, limit = row_diff_size(diff) + most;
    uint64_t compared = diff->compared;
    bool only_grew = old == &EMPTY_PAGE || old->lineage == page->lineage;
    bool only_heads_grew = only_grew && page->lists == old->lists;
    diff->text_limit = diff->text_bytes + MOST_TEXT_BYTES;
    *fits = page->totals.rows <= old->totals.rows + most;
    if (*fits && only_heads_grew && !add_grown_heads(diff, index, old, page, err))
        return false;
    for (uint32_t slot = 0; slot < PAGE_SERIES && *fits && !only_heads_grew; slot++) {
        uint32_t series = (uint32_t)index * PAGE_SERIES + slot;
        uint64_t count = page_series_rows(page, slot) - page_series_rows(old, slot);
        if (!only_grew && !compare_series(diff, old, page, series, limit, &count, err))
            return false;
        *fits = row_diff_size(diff) + count <= limit && diff->text_bytes <= diff->text_limit;
        if (*fits && count > 0 && !add_appended(diff, page, series, count, err))
            return false;
    }
    *fits &= diff->text_bytes <= diff->text_limit;
    if (!*fits) {
        diff->deleted.count = deleted;
        diff->trimmed.count = trimmed;
        diff->inserted.rows.rows = inserted;
        diff->appended.rows.rows = appended;
        diff->compared = compared;
    }
    return true;
}
