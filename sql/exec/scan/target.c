#include "sql/exec/scan/target.h"
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/scan/dictionary_filter.h"
#include "sql/exec/scan/near_key.h"
#include "sql/session/optimizations.h"

bool scan_page_keys(const ScanPlan *scan, ColumnList wanted, const SeriesPage *page, Worker *worker, Rows *out,
                    Error *err) {
    Vector *vectors = arena_alloc(&worker->scratch, scan->ids.count * sizeof *vectors, err);
    if (vectors == NULL || !rows_create(worker, page->count, out, err))
        return false;
    for (uint32_t i = 0; i < scan->ids.count; i++) {
        out->columns[scan->ids.ids[i]] = &vectors[i];
        if (column_list_find(wanted, scan->ids.ids[i]) >= 0 && scan_gives_key(scan, scan->ids.ids[i]) &&
            !table_series_keys(scan->table, scan->columns[i].column, page->series, page->count, &worker->scratch,
                               &vectors[i], err))
            return false;
    }
    return true;
}

static ZoneFilter zone_filter_of(const Expr *column, Comparison comparison, Value limit) {
    Int128 low = INT64_MIN, high = INT64_MAX, rank = rank_of(type_layout(column->type), limit.as);
    if (comparison != COMPARE_LESS && comparison != COMPARE_LESS_EQUAL)
        low = rank + (comparison == COMPARE_GREATER);
    if (comparison != COMPARE_GREATER && comparison != COMPARE_GREATER_EQUAL)
        high = rank - (comparison == COMPARE_LESS);
    return limit.null || low > high ? (ZoneFilter){column->column, INT64_MAX, INT64_MIN}
                                    : (ZoneFilter){column->column, (int64_t)low, (int64_t)high};
}

/* Whether a conjunct compares a number or a time with something that is the same for every row. */
static bool find_bound(const Expr *conjunct, Worker *worker, ZoneFilter *out) {
    for (uint32_t side = 0; conjunct->kind == EXPR_COMPARE && conjunct->comparison != COMPARE_NOT_EQUAL && side < 2;
         side++) {
        const Expr *column = conjunct->args[side], *other = conjunct->args[1 - side];
        Value limit;
        Error ignored = {0}; /* The rest of the filter will meet it again, if there is any row. */
        if (column->kind == EXPR_COLUMN && type_width(column->type) == 8 && !expr_has_kind(other, EXPR_COLUMN) &&
            !expr_is_volatile(other) && evaluate_value(other, worker, &limit, &ignored)) {
            *out = zone_filter_of(column, side == 0 ? conjunct->comparison : comparison_mirrored(conjunct->comparison),
                                  limit);
            return !limit.null || conjunct->comparison != COMPARE_NOT_DISTINCT;
        }
    }
    return false;
}

typedef struct {
    const ScanPlan *scan;
    const SeriesChooser *choosers, *sets_ranges;
    ScanTarget *target;
    SeriesSpan span;
    uint32_t *candidates; /* NULL if they are all series of the span. */
    uint32_t candidate_count;
    Expr *by_series; /* What they have yet to meet; or NULL. */
    ColumnList used;
    size_t pages_per_task;
    uint32_t *series; /* Room for all, given out from the front so that little of it need be touched. */
    atomic_size_t chosen;
    atomic_bool undecided, any_passed;
} Choice;

static bool test_keys(Choice *choice, Worker *worker, const SeriesPage *candidates, uint64_t *mask, Error *err) {
    Rows keys;
    if (choice->by_series == NULL || (scan_page_keys(choice->scan, choice->used, candidates, worker, &keys, err) &&
                                      evaluate_condition(choice->by_series, worker, &keys, mask, err)))
        return true;
    if (!error_is_about_data(err))
        return false;
    /* The series at fault may have no row that gets this far in the filter. Its rows will tell. */
    error_clear(err);
    mask_fill(mask, candidates->count);
    atomic_store(&choice->undecided, true);
    return true;
}

static bool ask_choosers(const Choice *choice, Worker *worker, const SeriesPage *candidates, uint64_t *mask,
                         Error *err) {
    for (const SeriesChooser *chooser = choice->choosers; chooser != NULL && mask_any(mask, candidates->count);
         chooser = chooser->next) {
        TimeRange room[BATCH_ROWS], *ranges = chooser == choice->sets_ranges ? room : NULL;
        Rows keys;
        if (!scan_page_keys(choice->scan, chooser->used, candidates, worker, &keys, err) ||
            !chooser->choose(chooser, worker, &keys, mask, ranges, err))
            return false;
        if (ranges != NULL)
            FOR_MASK (row, mask, candidates->count)
                choice->target->series_ranges[candidates->series[row]] = ranges[row];
    }
    return true;
}

static bool choose_in_page(Choice *choice, Worker *worker, size_t index, Error *err) {
    uint32_t first = (uint32_t)index * BATCH_ROWS, consecutive[BATCH_ROWS];
    SeriesPage candidates = {choice->candidates != NULL ? choice->candidates + first : consecutive,
                             MIN(choice->candidate_count - first, BATCH_ROWS)};
    if (choice->candidates == NULL)
        for (uint32_t i = 0; i < BATCH_ROWS; i++)
            consecutive[i] = choice->span.begin + first + i;
    uint64_t mask[MASK_WORDS];
    mask_fill(mask, candidates.count);
    if (!test_keys(choice, worker, &candidates, mask, err))
        return false;
    if (mask_any(mask, candidates.count))
        atomic_store_explicit(&choice->any_passed, true, memory_order_relaxed);
    if (!ask_choosers(choice, worker, &candidates, mask, err))
        return false;
    uint16_t chosen[BATCH_ROWS];
    uint32_t count = vector_kernels()->positions(mask, candidates.count, chosen);
    uint32_t *series = choice->series + atomic_fetch_add(&choice->chosen, count);
    if (count == candidates.count)
        memcpy(series, candidates.series, count * sizeof *series);
    else
        for (uint32_t i = 0; i < count; i++)
            series[i] = candidates.series[chosen[i]];
    choice->target->pages[index] = (SeriesPage){series, count, table_series_rows(choice->scan->table, series, count)};
    return true;
}

static bool choose_in_pages(void *context, Worker *worker, size_t task, Error *err) {
    Choice *choice = context;
    ArenaMark mark = arena_mark(&worker->scratch);
    size_t first = task * choice->pages_per_task;
    for (size_t page = first; page < MIN(first + choice->pages_per_task, choice->target->page_count); page++) {
        if (!choose_in_page(choice, worker, page, err))
            return false;
        arena_rewind(&worker->scratch, mark);
    }
    return true;
}

/* A few series are left to the reader, whose profile then tells the blocks that it skipped. */
static SeriesSpan find_span(const Session *session, const Table *table, TimeRange range) {
    enum { MANY_SERIES = 2 * BATCH_ROWS };
    uint32_t count = range.min <= range.max ? table_series_count(table) : 0;
    bool is_bounded = range.min > INT64_MIN || range.max < INT64_MAX;
    return is_bounded && count >= threshold(session, MANY_SERIES, 1) ? table_series_during(table, range.min, range.max)
                                                                     : (SeriesSpan){0, count};
}

static bool choose_series(Operator *op, Choice *choice, ExprList on_keys, Error *err) {
    enum { PAGES_PER_TASK = 16 };
    ScanTarget *target = choice->target;
    choice->span = find_span(op->query->session, choice->scan->table, target->range);
    choice->candidate_count = choice->span.end - choice->span.begin;
    if (!filter_dictionary(op, choice->scan, &on_keys, choice->span, &choice->candidates, &choice->candidate_count,
                           err) ||
        !expr_join_conjuncts(&op->arena, on_keys, &choice->by_series, err) ||
        (choice->by_series != NULL && !expr_collect_columns(&op->arena, choice->by_series, &choice->used, err)))
        return false;
    /* The keys of filtered candidates lie far apart, so a page of them is enough work for a thread. */
    choice->pages_per_task = choice->candidates != NULL && choice->by_series != NULL ? 1 : PAGES_PER_TASK;
    target->page_count = divide_up(choice->candidate_count, BATCH_ROWS);
    return (target->pages = ARENA_ARRAY(&op->arena, SeriesPage, target->page_count, err)) != NULL &&
           (choice->series = arena_alloc(&op->arena, choice->candidate_count * sizeof(uint32_t), err)) != NULL &&
           (choice->sets_ranges == NULL ||
            (target->series_ranges = arena_alloc(&op->arena, choice->span.end * sizeof(TimeRange), err)) != NULL) &&
           operator_tasks(op, divide_up(target->page_count, choice->pages_per_task), choose_in_pages, choice, err);
}

/* A test of a column against constants. It cannot fail, so it may go before any other. */
static bool is_plain_test(const Expr *expr) {
    bool test = expr->kind == EXPR_IN || expr->kind == EXPR_IS_NULL ||
                (expr->kind == EXPR_COMPARE && expr->args[1]->kind == EXPR_CONSTANT);
    return test && expr->args[0]->kind == EXPR_COLUMN;
}

static void put_plain_tests_first(ExprList list) {
    for (uint32_t i = 0, plain = 0; i < list.count; i++) {
        Expr *conjunct = list.items[i];
        if (is_plain_test(conjunct)) {
            memmove(list.items + plain + 1, list.items + plain, (i - plain) * sizeof(Expr *));
            list.items[plain++] = conjunct;
        }
    }
}

static bool split_filter(Operator *op, const ScanPlan *scan, ExprList *on_keys, ScanTarget *target, Error *err) {
    const Session *session = op->query->session;
    ExprList all = {0}, rest = {0};
    if (!expr_split_conjuncts(&op->arena, scan->filter, &all, err))
        return false;
    for (uint32_t i = 0; i < all.count; i++) {
        ExprList *list = scan_fixes_by_series(scan, all.items[i]) && use_optimization(session, OPTIMIZE_KEY_FILTER)
                             ? on_keys
                             : &rest;
        ZoneFilter bound;
        bool bounded = list == &rest && find_bound(all.items[i], op->query->workers, &bound);
        if (bounded && scan_gives_time(scan, bound.column) && use_optimization(session, OPTIMIZE_TIME_RANGE)) {
            target->range = (TimeRange){MAX(target->range.min, bound.low), MIN(target->range.max, bound.high)};
        } else if (!ARENA_PUSH(&op->arena, list->items, list->count, all.items[i], err) ||
                   (bounded && use_optimization(session, OPTIMIZE_ZONE_MAPS) &&
                    !ARENA_PUSH(&op->arena, target->zone_filters, target->zone_filter_count, bound, err))) {
            return false;
        }
    }
    put_plain_tests_first(rest);
    return expr_join_conjuncts(&op->arena, rest, &target->rest, err);
}

bool scan_target(Operator *op, const ScanPlan *scan, const SeriesChooser *choosers, ScanTarget *out, Error *err) {
    *out = (ScanTarget){.range = ALL_TIME};
    ExprList on_keys = {0};
    Choice choice = {scan, choosers, choosers, out};
    while (choice.sets_ranges != NULL && !choice.sets_ranges->sets_ranges)
        choice.sets_ranges = choice.sets_ranges->next;
    out->one_instant = choice.sets_ranges != NULL && choice.sets_ranges->one_instant;
    if (!split_filter(op, scan, &on_keys, out, err) || !choose_series(op, &choice, on_keys, err))
        return false;
    out->series_count = (uint32_t)atomic_load(&choice.chosen);
    if (atomic_load(&choice.undecided))
        out->rest = scan->filter;
    for (size_t i = 0; i < out->page_count; i++)
        out->rows += out->pages[i].rows;
    bool may_find_none = on_keys.count > 0
                             ? !atomic_load(&choice.any_passed)
                             : scan->filter != NULL && !optimization_enabled(op->query->session, OPTIMIZE_KEY_FILTER);
    /* A subquery for each row runs on any thread, and would repeat its notice. */
    return !may_find_none || op->query->outer != NULL || scan_suggest_keys(op, scan, scan->filter, err);
}

bool scan_add_zone_filters(const ScanPlan *scan, Reader *reader, const ZoneFilter *zone_filters, uint32_t count,
                           Error *err) {
    for (uint32_t i = 0; i < count; i++) {
        int index = column_list_find(scan->ids, zone_filters[i].column);
        if (index >= 0 && !reader_add_zone_filter(reader, (uint32_t)index, &zone_filters[i], err))
            return false;
    }
    return true;
}

Reader *scan_reader(const ScanPlan *scan, const ScanTarget *target, Budget *budget, Error *err) {
    Reader *reader = reader_create(scan->table, scan->columns, scan->ids.count, target->range, budget, err);
    if (reader != NULL)
        reader_set_series_ranges(reader, target->series_ranges);
    if (reader != NULL && scan_add_zone_filters(scan, reader, target->zone_filters, target->zone_filter_count, err))
        return reader;
    reader_destroy(reader);
    return NULL;
}

bool scan_batch_rows(const ScanPlan *scan, const Expr *filter, Worker *worker, const Batch *batch, Rows *out,
                     uint64_t *mask, Error *err) {
    if (!rows_create(worker, batch->rows, out, err))
        return false;
    for (uint32_t i = 0; i < scan->ids.count; i++)
        out->columns[scan->ids.ids[i]] = &batch->columns[i];
    mask_fill(mask, batch->rows);
    return filter == NULL || evaluate_condition(filter, worker, out, mask, err);
}
