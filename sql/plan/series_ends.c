/* Finds the nodes that need only the first or last rows of each series, and tells the scan beneath:
 *
 *     an aggregate    of min(ts), max(ts), first(x, ts), last(x, ts), and what is fixed within a series
 *     a filter        on a ranking by time, which DISTINCT ON and LATERAL with LIMIT become; or ts = max(ts) OVER (...)
 *     a top-N sort    by time; or by a bucket of time, above an aggregate
 *
 * Groups and partitions may be of many series, since their first rows are among those of their series. The nodes stay
 * as they are, so it does no harm if the scan gives more. */
#include "sql/functions/registry.h"
#include "sql/plan/node.h"
#include "sql/plan/optimize.h"
#include "sql/plan/properties.h"
#include "sql/session/optimizations.h"
#include "storage/table/table.h"

enum { LENGTHS_PER_END = 8, MAX_VALUES = 63 };

/* Whether it may differ within a series, by the labels that `scan_of_series` gave. */
static bool varies(const Planner *p, const Expr *expr) {
    return uses_label(p, expr, p->last_label) || expr_is_volatile(expr);
}

static bool column_varies(const Planner *p, ColumnId id) { return p->facts[id].label == p->last_label; }
static bool is_fixed_slot(Expr **slot, void *planner) { return !varies(planner, *slot); }

/* The scan beneath, if the nodes on the way treat all rows of a series alike; else NULL. It labels the columns that
 * vary within a series. */
static Plan *scan_of_series(Planner *p, Plan *node) {
    if (node->kind == PLAN_SCAN) {
        p->last_label++;
        for (uint32_t i = 0; i < node->scan.ids.count; i++)
            if (!scan_gives_key(&node->scan, node->scan.ids.ids[i]))
                label_column(node->scan.ids.ids[i], p);
        return node;
    }
    bool passes = node->kind == PLAN_PROJECT || node->kind == PLAN_FILTER || node->kind == PLAN_JOIN;
    Plan *scan = passes ? scan_of_series(p, node->children[0]) : NULL;
    if (scan == NULL || node->kind != PLAN_PROJECT)
        return scan != NULL && node_each_expr(node, is_fixed_slot, p) ? scan : NULL;
    for (uint32_t i = 0; i < node->project.ids.count; i++)
        if (varies(p, node->project.exprs[i]))
            label_column(node->project.ids.ids[i], p);
    return scan;
}

static bool ask_for_ends(const Planner *p, Plan *scan, SeriesEnds ends) {
    const Table *table = scan->scan.table;
    uint64_t rows = (uint64_t)MAX(ends.first, ends.last) * table_series_count(table);
    if (table_rows(table) / threshold(p->session, LENGTHS_PER_END, 1) < rows ||
        !use_optimization(p->session, OPTIMIZE_SERIES_ENDS))
        return false;
    scan->method = METHOD_SERIES_ENDS;
    scan->scan.ends = ends;
    scan->estimated_rows = MIN(scan->estimated_rows, (double)MAX(rows, 1));
    return true;
}

static bool is_time(const Plan *input, const Expr *expr) {
    return expr->kind == EXPR_COLUMN && plan_gives_time(input, expr->column);
}

static SeriesEnds one_end(bool last, uint64_t rows) {
    return (SeriesEnds){.first = last ? 0 : (uint32_t)rows, .last = last ? (uint32_t)rows : 0};
}

/* The key that orders a series' rows; or NULL. */
static const SortKey *leading_key(const Planner *p, const SortKey *keys, uint32_t count) {
    for (const SortKey *key = keys; key < keys + count; key++)
        if (column_varies(p, key->column))
            return key;
    return NULL;
}

/* Aggregates */

/* Adds what one call needs. False if that is more than the ends. */
static bool widen_for_call(Planner *p, const Plan *input, const ScanPlan *scan, const Aggregate *call,
                           SeriesEnds *ends) {
    Computation computes = call->function->computes;
    bool is_extreme = computes == COMPUTES_MIN || computes == COMPUTES_MAX, any_varies = false;
    bool is_timed = computes == COMPUTES_FIRST || computes == COMPUTES_LAST;
    for (uint32_t i = 0; i < call->arg_count; i++)
        any_varies |= varies(p, call->args[i]);
    if ((call->filter != NULL && varies(p, call->filter)) || (!is_extreme && !is_timed && !call->distinct))
        return false;
    if (!any_varies)
        return true;
    /* The extremes of a field come from summaries, in less time than it takes to see that it rises. */
    bool goes_by_time = is_timed
                            ? call->args[1]->kind == EXPR_COLUMN && plan_follows_time(p, input, call->args[1]->column)
                            : is_extreme && is_time(input, call->args[0]);
    if (!goes_by_time)
        return false;
    *(computes == COMPUTES_MAX || computes == COMPUTES_LAST ? &ends->last : &ends->first) = 1;
    Expr *value = call->args[0];
    if (!varies(p, value) || is_time(input, value))
        return true;
    if (!expr_uses_only(value, scan->ids) || expr_is_volatile(value) || expr_has_kind(value, EXPR_SUBQUERY) ||
        ends->value_count == MAX_VALUES)
        return false;
    ends->values[ends->value_count++] = value;
    return true;
}

static bool plan_for_aggregate(Planner *p, Plan *node) {
    const AggregatePlan *aggregate = &node->aggregate;
    Plan *input = node->children[0], *scan = aggregate->ordered ? NULL : scan_of_series(p, input);
    for (uint32_t i = 0; scan != NULL && i < aggregate->key_ids.count; i++)
        scan = varies(p, aggregate->keys[i]) ? NULL : scan;
    if (scan == NULL)
        return true;
    SeriesEnds ends = {.values = PLANNER_ARRAY(p, Expr *, aggregate->aggregate_count)};
    if (ends.values == NULL)
        return false;
    for (uint32_t i = 0; i < aggregate->aggregate_count; i++)
        if (!widen_for_call(p, input, &scan->scan, &aggregate->aggregates[i], &ends))
            return true;
    ends.first = ends.last == 0 ? 1 : ends.first;
    (void)ask_for_ends(p, scan, ends);
    return true;
}

/* Windows */

static bool equates_with_time(const Plan *input, const Expr *condition, ColumnId column) {
    Expr *const *args = condition->args;
    for (uint32_t i = 0; condition->kind == EXPR_AND && i < condition->arg_count; i++)
        if (equates_with_time(input, args[i], column))
            return true;
    for (int side = 0; side < 2 && expr_is_equality(condition); side++)
        if (args[side]->kind == EXPR_COLUMN && args[side]->column == column && is_time(input, args[!side]))
            return true;
    return false;
}

/* No rows are asked for if the filter may keep any. */
static SeriesEnds ends_of_window(Planner *p, const Plan *node, const Expr *filter) {
    const WindowPlan *window = &node->window;
    const WindowCall *call = window->calls;
    const Plan *input = node->children[0];
    Computation computes = call->function->computes;
    if (window->call_count == 1 && (computes == COMPUTES_MIN || computes == COMPUTES_MAX) && !call->filtered &&
        window_call_spans_partition(window, call) && plan_gives_time(input, call->args.ids[0]) &&
        equates_with_time(input, filter, call->id))
        return one_end(computes == COMPUTES_MAX, 1);
    const SortKey *key = leading_key(p, window->order, window->order_count);
    int64_t rows = window_rank_limit(window, filter, true);
    return key != NULL && rows <= UINT32_MAX && plan_follows_time(p, input, key->column)
               ? one_end(key->descending, (uint64_t)rows)
               : (SeriesEnds){0};
}

static bool is_no_field(const Expr *expr, void *scan) {
    return expr->kind != EXPR_COLUMN || scan_gives_key(scan, expr->column) || scan_gives_time(scan, expr->column);
}

static bool plan_for_window(Planner *p, Plan *node, const Expr *filter) {
    Plan *scan = scan_of_series(p, node->children[0]);
    for (uint32_t i = 0; scan != NULL && i < node->window.partition.count; i++)
        scan = column_varies(p, node->window.partition.ids[i]) ? NULL : scan;
    SeriesEnds ends = scan != NULL ? ends_of_window(p, node, filter) : (SeriesEnds){0};
    if (ends.first + ends.last == 0 || !ask_for_ends(p, scan, ends))
        return true;
    /* A search from the last block backwards gives a series' rows out of order. */
    if (ends.last > 0 && scan->scan.filter != NULL && !expr_walk(scan->scan.filter, is_no_field, &scan->scan))
        node->method = METHOD_SORTED;
    return derive_properties(p, node);
}

/* Sorts */

/* Whether it rounds the time down, the same way for every row. In a zone, a later time may have an earlier bucket. */
static bool is_bucket(const Plan *scan, const Expr *expr) {
    if (expr->kind != EXPR_CALL || expr->function->computes != COMPUTES_BUCKET)
        return is_time(scan, expr);
    for (uint32_t i = 0; i < expr->arg_count; i++)
        if (i != 1 && (expr->args[i]->kind != EXPR_CONSTANT || (i > 1 && expr->args[i]->type == TYPE_TEXT)))
            return false;
    return is_time(scan, expr->args[1]);
}

static bool cannot_fail(const Expr *key) {
    bool widens = key->kind == EXPR_CALL && function_is_cast(key->function) && key->type == TYPE_BIGINT &&
                  key->args[0]->type == TYPE_INTEGER;
    return (widens ? key->args[0] : key)->kind == EXPR_COLUMN;
}

/* Whether it keeps all the rows of a series or none, by keys that the scan can look up without fail. */
static bool drops_whole_series(const JoinPlan *join) {
    const SeriesMatch *match = &join->series_match;
    for (uint32_t i = 0; i < match->key_count; i++)
        if (!cannot_fail(match->keys[i].value))
            return false;
    return (join->kind == JOIN_INNER || join->kind == JOIN_SEMI) && join->condition == NULL && join->asof == NULL &&
           join->key_count > 0 && match->key_count == join->key_count;
}

/* The scan beneath, if the nodes on the way drop no rows but whole series; else NULL. Counts the joins that do that. */
static Plan *scan_past_joins(Plan *node, uint32_t *joins) {
    for (; node->kind == PLAN_PROJECT || node->kind == PLAN_JOIN; node = node->children[0]) {
        if (node->kind == PLAN_PROJECT || node->join.kind == JOIN_LEFT)
            continue;
        if (!drops_whole_series(&node->join))
            return NULL;
        ++*joins;
    }
    return node->kind == PLAN_SCAN ? node : NULL;
}

static void plan_for_buckets(const Planner *p, const SortPlan *sort, const Plan *node) {
    uint32_t joins = 0;
    Plan *scan = scan_past_joins(node->children[0], &joins);
    int key = column_list_find(node->aggregate.key_ids, sort->keys->column);
    if (scan == NULL || key < 0 || !is_bucket(scan, node->aggregate.keys[key]) ||
        (scan->scan.filter != NULL && expr_is_volatile(scan->scan.filter)) ||
        !use_optimization(p->session, OPTIMIZE_END_BUCKETS))
        return;
    scan->method = METHOD_END_BUCKETS;
    scan->scan.ends = one_end(sort->keys->descending, sort->limit);
    scan->scan.ends.bucket = node->aggregate.keys[key];
    scan->scan.ends.joins = joins;
}

static void plan_for_sort(Planner *p, Plan *node) {
    const SortPlan *sort = &node->sort;
    Plan *input = node->children[0], *scan = scan_of_series(p, input);
    const SortKey *key = scan != NULL ? leading_key(p, sort->keys, sort->key_count) : NULL;
    if (key != NULL && plan_gives_time(input, key->column))
        (void)ask_for_ends(p, scan, one_end(key->descending, sort->limit));
    else if (input->kind == PLAN_AGGREGATE && sort->key_count > 0)
        plan_for_buckets(p, sort, input);
}

bool plan_series_ends(Planner *p, Plan *node) {
    if (node->kind == PLAN_SORT && node->method == METHOD_TOP_N)
        plan_for_sort(p, node);
    else if (node->kind == PLAN_FILTER && node->children[0]->kind == PLAN_WINDOW)
        return plan_for_window(p, node->children[0], node->filter);
    return node->kind != PLAN_AGGREGATE || plan_for_aggregate(p, node);
}
