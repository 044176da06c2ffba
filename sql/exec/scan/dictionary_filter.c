#include "sql/exec/scan/dictionary_filter.h"
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/scan/dictionary_filter_kernels.h"
#include "sql/session/optimizations.h"

/* Fewer values make a small dictionary in each batch of keys, which is as quick. */
enum { FEWEST_VALUES = 64, FEWEST_SERIES_PER_VALUE = 2 };

typedef struct {
    ColumnId id;
    uint32_t column;
    ExprList tested, others;
} DictionaryFilter;

static bool is_no_other_column(const Expr *expr, void *id) {
    return expr->kind != EXPR_COLUMN || expr->column == *(const ColumnId *)id;
}

static bool tests_only(const Expr *conjunct, ColumnId id) {
    return expr_has_kind(conjunct, EXPR_COLUMN) && expr_walk(conjunct, is_no_other_column, &id);
}

/* The key with the fewest values, among those that suit and have a conjunct of their own. */
static bool find_key(const Session *session, const ScanPlan *scan, ExprList on_keys, DictionaryFilter *out) {
    uint64_t most = table_series_count(scan->table) / threshold(session, FEWEST_SERIES_PER_VALUE, 1);
    bool found = false;
    for (uint32_t i = 0; i < scan->ids.count; i++) {
        ColumnId id = scan->ids.ids[i];
        uint32_t column = scan->columns[i].column;
        uint64_t values = scan_gives_key(scan, id) ? table_column_stats(scan->table, column).distinct : 0;
        for (uint32_t c = 0; values >= threshold(session, FEWEST_VALUES, 1) && values <= most && c < on_keys.count;
             c++) {
            if (tests_only(on_keys.items[c], id)) {
                *out = (DictionaryFilter){id, column};
                most = values - 1;
                found = true;
            }
        }
    }
    return found;
}

static bool test_values(Operator *op, const Table *table, const DictionaryFilter *filter, CodeSet *out, Error *err) {
    Worker *worker = op->query->workers;
    uint32_t count = table_key_value_count(table, filter->column);
    Expr *condition = NULL;
    *out = (CodeSet){arena_alloc(&op->arena, mask_words(count) * sizeof *out->bits, err), UINT32_MAX, 0};
    if (out->bits == NULL || !expr_join_conjuncts(&op->arena, filter->tested, &condition, err))
        return false;
    ArenaMark mark = arena_mark(&worker->scratch);
    for (uint32_t first = 0; first < count; first += BATCH_ROWS, arena_rewind(&worker->scratch, mark)) {
        Rows rows;
        Vector values;
        uint64_t *mask = out->bits + first / 64;
        if (!cancel_check(op->query->cancel, err) || !rows_create(worker, MIN(count - first, BATCH_ROWS), &rows, err) ||
            !table_key_values(table, filter->column, first, rows.count, &worker->scratch, &values, err))
            return false;
        rows.columns[filter->id] = &values;
        mask_fill(mask, rows.count);
        if (!evaluate_condition(condition, worker, &rows, mask, err))
            return false;
    }
    FOR_MASK (code, out->bits, count) {
        out->low = MIN(out->low, (uint32_t)code);
        out->high = (uint32_t)code;
    }
    return true;
}

static uint32_t pick_series(const Table *table, uint32_t column, CodeSet set, SeriesSpan span, uint32_t *out) {
    uint32_t picked = 0;
    for (uint32_t first = span.begin, count = 0; first < span.end; first += count) {
        const uint32_t *codes = table_key_codes(table, column, first, &count);
        picked +=
            dictionary_filter_kernels()->pick(set, codes, first, count = MIN(count, span.end - first), out + picked);
    }
    return picked;
}

bool filter_dictionary(Operator *op, const ScanPlan *scan, ExprList *on_keys, SeriesSpan span, uint32_t **series,
                       uint32_t *count, Error *err) {
    DictionaryFilter filter;
    CodeSet set;
    *series = NULL;
    if (*count == 0 || !find_key(op->query->session, scan, *on_keys, &filter) ||
        !use_optimization(op->query->session, OPTIMIZE_DICTIONARY_FILTER))
        return true;
    for (uint32_t i = 0; i < on_keys->count; i++) {
        ExprList *list = tests_only(on_keys->items[i], filter.id) ? &filter.tested : &filter.others;
        if (!ARENA_PUSH(&op->arena, list->items, list->count, on_keys->items[i], err))
            return false;
    }
    if (!test_values(op, scan->table, &filter, &set, err)) {
        if (!error_is_about_data(err))
            return false;
        error_clear(err); /* The value at fault may be one that another conjunct rules out. */
        return true;
    }
    uint32_t first = set.low <= set.high ? table_first_series_from_code(scan->table, filter.column, set.low) : span.end;
    span.begin = MIN(MAX(span.begin, first), span.end);
    if ((*series = arena_alloc(&op->arena, (span.end - span.begin) * sizeof **series, err)) == NULL)
        return false;
    *count = pick_series(scan->table, filter.column, set, span, *series);
    *on_keys = filter.others;
    return true;
}
