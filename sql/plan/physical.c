/* The physical pass. From the leaves up, it chooses each node's method from the properties of its inputs. Then, from
 * the top down, it works out what each node asks of its inputs. An operator may still fall back on the general method
 * when it sees the data. */
#include "sql/functions/aggregate.h"
#include "sql/functions/holistic/holistic.h"
#include "sql/plan/joins.h"
#include "sql/plan/node.h"
#include "sql/plan/optimize.h"
#include "sql/plan/properties.h"
#include "sql/plan/source.h"
#include "sql/session/optimizations.h"
#include "storage/table/table.h"

enum {
    MAX_TOP_N = 1 << 17,   /* Beyond this limit, filtering costs as much as it saves. */
    MAX_GROUP_LIMIT = 100, /* A partition's best rows are kept in a sorted array. */
    MIN_JOINED_SERIES = 3, /* Rows. Shorter series cost more to seek than to hash. */
    LONG_SERIES = 1 << 18  /* Rows. A longer series fills several morsels. */
};

const char *method_name(Method method) {
    switch (method) {
    case METHOD_ONLY: break;
    case METHOD_HASH: return "hash";
    case METHOD_PARTITIONWISE: return "morsel by morsel";
    case METHOD_TOTALS: return "from the table's totals";
    case METHOD_SERIES_ENDS: return "ends of series";
    case METHOD_END_BUCKETS: return "buckets at one end";
    case METHOD_NESTED_LOOP: return "nested loop";
    case METHOD_ASOF: return "asof";
    case METHOD_SERIES_JOIN: return "series in step";
    case METHOD_NUMBERING: return "numbering";
    case METHOD_STREAMING: return "in series order";
    case METHOD_SORTED: return "sorted";
    case METHOD_GROUP_LIMIT: return "sorted, first rows only";
    case METHOD_RADIX: return "radix";
    case METHOD_TOP_N: return "top rows";
    }
    return NULL;
}

/* Aggregates */

static bool is_in_totals(const Aggregate *call, const ScanPlan *scan) {
    Fold fold = call->function->aggregate->fold;
    if (call->filter != NULL || call->distinct || (fold != FOLD_COUNT && fold != FOLD_MIN && fold != FOLD_MAX))
        return false;
    return call->arg_count == 0 || (call->args[0]->kind == EXPR_COLUMN && scan_gives_time(scan, call->args[0]->column));
}

/* A table's totals include the rows that its retention hides. */
static bool totals_suffice(const AggregatePlan *aggregate, const Plan *input) {
    if (aggregate->key_ids.count > 0 || input->kind != PLAN_SCAN || input->scan.filter != NULL ||
        table_schema(input->scan.table)->retention != 0 || table_rows(input->scan.table) == 0)
        return false;
    for (uint32_t i = 0; i < aggregate->aggregate_count; i++)
        if (!is_in_totals(&aggregate->aggregates[i], &input->scan))
            return false;
    return true;
}

static bool needs_rows_in_order(const AggregatePlan *aggregate) {
    for (uint32_t i = 0; i < aggregate->aggregate_count; i++)
        if (aggregate_class_of(&aggregate->aggregates[i])->order_matters)
            return true;
    return aggregate->ordered;
}

/* Whether the series are long enough to be cut into ranges of time. A rate forbids it, since it needs a series' rows
 * in the groups before and after. */
static bool may_cut_series(const Planner *p, const AggregatePlan *aggregate, const Table *table) {
    for (uint32_t i = 0; i < aggregate->aggregate_count; i++)
        if (aggregate->aggregates[i].function->computes == COMPUTES_RATE ||
            aggregate_class_of(&aggregate->aggregates[i])->compares_groups)
            return false;
    return table_rows(table) >
           table_series_count(table) * threshold(p->session, LONGEST_PARTITIONED_SERIES, BATCH_ROWS);
}

/* Asks for morsels that share no group, if there may be so many groups that finishing them morsel by morsel pays. */
static Request request_for_groups(const Planner *p, const Plan *node) {
    const Plan *input = node->children[0], *scan = input->properties.scan;
    Request plain = {.any_order = true}, request = plain;
    if (input->properties.order != ORDER_SERIES || !input->properties.row_wise || node->request.serial ||
        scan->method != METHOD_ONLY || table_rows(scan->scan.table) < threshold(p->session, MIN_PARTITIONED_ROWS, 1) ||
        !optimization_enabled(p->session, OPTIMIZE_PARTITIONWISE_AGGREGATION))
        return plain;
    bool many_groups = node->estimated_rows > (double)threshold(p->session, GROUPS_IN_CACHE, 1);
    for (uint32_t i = 0; i < node->aggregate.key_ids.count; i++) {
        const Expr *key = node->aggregate.keys[i];
        many_groups |= !scan_fixes_by_series(&scan->scan, key);
        if (key->kind != EXPR_COLUMN)
            continue;
        request.partition_keys |= plan_key_bit(input, key->column);
        request.partition_times |= plan_gives_time(input, key->column) &&
                                   may_cut_series(p, &node->aggregate, scan->scan.table) &&
                                   optimization_enabled(p->session, OPTIMIZE_TIME_PARTITIONS);
    }
    return many_groups ? request : plain;
}

/* Its method depends on what is asked of it, and so is chosen on the way down. */
static Request plan_aggregate(const Planner *p, Plan *node) {
    node->method = node->aggregate.key_ids.count > 0 ? METHOD_HASH : METHOD_ONLY;
    if (needs_rows_in_order(&node->aggregate))
        return (Request){.serial = true};
    if (totals_suffice(&node->aggregate, node->children[0]) && use_optimization(p->session, OPTIMIZE_TABLE_TOTALS))
        node->children[0]->method = METHOD_TOTALS;
    Request request = request_for_groups(p, node);
    if (requests_partitions(request))
        node->method = METHOD_PARTITIONWISE;
    return request;
}

/* Joins */

Method join_general_method(const JoinPlan *join) {
    return join->asof != NULL ? METHOD_ASOF : join->key_count > 0 ? METHOD_HASH : METHOD_NESTED_LOOP;
}

/* Whether it is a column that follows the time, or a shift or a bucket of one, and so will mostly ascend. */
static bool tracks_time(Planner *p, const Plan *input, const Expr *expr) {
    if (expr->kind != EXPR_CALL)
        return expr->kind == EXPR_COLUMN && plan_follows_time(p, input, expr->column);
    const char *name = expr->function->name;
    bool is_bucket = expr->function->computes == COMPUTES_BUCKET;
    if (!is_bucket && (expr->arg_count != 2 || (strcmp(name, "+") != 0 && strcmp(name, "-") != 0)))
        return false;
    uint32_t time = is_bucket ? 1 : 0; /* A bucket's width comes first. */
    for (uint32_t i = 0; i < expr->arg_count; i++)
        if (i != time && expr->args[i]->kind != EXPR_CONSTANT)
            return false;
    return tracks_time(p, input, expr->args[time]);
}

/* The key that equates two series' times, or fields that rise with them, if all the others go by the right table's
 * series; else -1. */
static int find_time_key(Planner *p, const Plan *node) {
    const JoinPlan *join = &node->join;
    const ScanPlan *scan = &node->children[1]->scan;
    if (node->children[1]->kind != PLAN_SCAN || join->asof != NULL || join_tracks_right(join->kind) ||
        join->kind == JOIN_IN ||
        table_rows(scan->table) < (uint64_t)MIN_JOINED_SERIES * table_series_count(scan->table))
        return -1;
    int time_key = -1;
    for (uint32_t i = 0; i < join->key_count; i++) {
        if (scan_fixes_by_series(scan, join->keys[i].right))
            continue;
        if (time_key >= 0)
            return -1;
        time_key = (int)i;
    }
    const JoinKey *key = time_key >= 0 ? &join->keys[time_key] : NULL;
    bool in_step = key != NULL && key->right->kind == EXPR_COLUMN && type_layout(key->right->type) != LAYOUT_UINT &&
                   plan_follows_time(p, node->children[1], key->right->column) &&
                   tracks_time(p, node->children[0], key->left);
    return in_step ? time_key : -1;
}

/* Only the left time may be shifted, so a join of two scans of much the same size is also tried the other way round. */
static bool may_turn_round(const Planner *p, const Plan *node) {
    const JoinPlan *join = &node->join;
    double left = node->children[0]->estimated_rows, right = node->children[1]->estimated_rows;
    for (uint32_t i = 0; i < join->key_count; i++)
        if (join->keys[i].is_guard)
            return false;
    return join->kind == JOIN_INNER && join->asof == NULL && node->children[1]->kind == PLAN_SCAN &&
           left <= 2 * right && right > (double)threshold(p->session, WORTH_SWAPPING, 0);
}

static Method choose_join(Planner *p, Plan *node) {
    if (!optimization_enabled(p->session, OPTIMIZE_SERIES_JOIN))
        return join_general_method(&node->join);
    int time_key = find_time_key(p, node);
    if (time_key < 0 && may_turn_round(p, node)) {
        swap_join_inputs(node);
        if ((time_key = find_time_key(p, node)) < 0)
            swap_join_inputs(node);
    }
    if (time_key < 0)
        return join_general_method(&node->join);
    node->join.time_key = (uint32_t)time_key;
    return METHOD_SERIES_JOIN;
}

/* Windows */

/* Whether the series are so long and so few that a thread for each would leave most threads idle. */
static bool has_too_few_series(const Plan *scan, size_t threads) {
    const Table *table = scan->scan.table;
    double length = (double)table_rows(table) / MAX(table_series_count(table), 1);
    return threads > 1 && length >= LONG_SERIES && scan->estimated_rows >= LONG_SERIES &&
           scan->estimated_rows < length * (double)threads * 0.75;
}

static Method choose_window(Planner *p, Plan *node, size_t threads) {
    WindowPlan *window = &node->window;
    if (window->partition.count + window->order_count == 0 && window->call_count == 1 &&
        window->calls[0].function->computes == COMPUTES_ROW_NUMBER &&
        use_optimization(p->session, OPTIMIZE_WINDOW_NUMBERING))
        return METHOD_NUMBERING;
    SeriesOrder order = window_series_order(p, node->children[0], window);
    if (order == SERIES_ORDER_NONE || has_too_few_series(node->children[0]->properties.scan, threads) ||
        !use_optimization(p->session, OPTIMIZE_WINDOW_STREAMING))
        return METHOD_SORTED;
    window->series_order = order;
    return METHOD_STREAMING;
}

/* A number, at least 1, that the condition plainly lets no value of `column` exceed. */
static int64_t upper_limit(const Expr *condition, ColumnId column) {
    int64_t limit = INT64_MAX;
    Expr *const *args = condition->args;
    for (uint32_t i = 0; condition->kind == EXPR_AND && i < condition->arg_count; i++) {
        int64_t own = upper_limit(args[i], column);
        limit = MIN(limit, own);
    }
    if (condition->kind != EXPR_COMPARE || args[0]->kind != EXPR_COLUMN || args[0]->column != column ||
        args[1]->kind != EXPR_CONSTANT)
        return limit;
    Comparison comparison = condition->comparison;
    bool limits = comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL || comparison == COMPARE_EQUAL;
    return limits ? MAX(args[1]->constant.as.i, 1) : INT64_MAX;
}

int64_t window_rank_limit(const WindowPlan *window, const Expr *filter, bool dense) {
    int64_t wanted = INT64_MAX;
    for (const WindowCall *call = window->calls; call != window->calls + window->call_count; call++) {
        Computation computes = call->function->computes;
        if (computes != COMPUTES_ROW_NUMBER && computes != COMPUTES_RANK && (computes != COMPUTES_DENSE_RANK || !dense))
            return INT64_MAX;
        int64_t limit = upper_limit(filter, call->id);
        wanted = MIN(wanted, limit);
    }
    return wanted;
}

/* A ranking depends only on the rows before, so dropping the later ones that `filter` rejects changes none. */
static void limit_groups(const Planner *p, Plan *node, const Expr *filter) {
    WindowPlan *window = &node->window;
    int64_t wanted = window_rank_limit(window, filter, false);
    if (wanted <= MAX_GROUP_LIMIT && window->order_count > 0 &&
        type_width(p->columns[window->order[0].column].type) == 8 &&
        use_optimization(p->session, OPTIMIZE_WINDOW_GROUP_LIMIT)) {
        window->group_limit = (uint32_t)wanted;
        node->method = METHOD_GROUP_LIMIT;
    }
}

/* Sorts */

static Method choose_sort(const Planner *p, const SortPlan *sort) {
    bool few = sort->limit > 0 && sort->limit <= MAX_TOP_N;
    return few && use_optimization(p->session, OPTIMIZE_TOP_N) ? METHOD_TOP_N : METHOD_RADIX;
}

/* An ordinary table is mostly filled in the order of its timestamps. But where series are many, each morsel spans all
 * times, and running them backwards only makes the sort keep more ties. */
static bool wants_latest(const Planner *p, const Plan *node) {
    const SortKey *key = node->sort.keys;
    const Plan *input = node->children[0];
    if (node->method != METHOD_TOP_N || node->sort.key_count == 0 || !key->descending ||
        p->columns[key->column].type != TYPE_TIMESTAMP)
        return false;
    const Table *table = plan_gives_time(input, key->column) ? input->properties.scan->scan.table : NULL;
    return (table == NULL || table_rows(table) >= threshold(p->session, LONG_SERIES, 1) * table_series_count(table)) &&
           use_optimization(p->session, OPTIMIZE_LATEST_FIRST);
}

/* The two walks */

static bool choose_methods(Planner *p, Plan *node, size_t threads) {
    for (uint32_t i = 0; i < node->child_count; i++)
        if (!choose_methods(p, node->children[i], threads))
            return false;
    if (node->kind == PLAN_WINDOW && window_suits_join(p, node))
        return window_to_join(p, node) && choose_methods(p, node, threads);
    if (node->kind == PLAN_JOIN && !add_join_guards(p, node))
        return false;
    if (node->kind == PLAN_AGGREGATE && !choose_rate_methods(p, node))
        return false;
    Plan *input = node->child_count > 0 ? node->children[0] : NULL;
    if (node->kind == PLAN_JOIN)
        node->method = choose_join(p, node);
    else if (node->kind == PLAN_WINDOW)
        node->method = choose_window(p, node, threads);
    else if (node->kind == PLAN_SORT)
        node->method = choose_sort(p, &node->sort);
    else if (node->kind == PLAN_FILTER && input->method == METHOD_SORTED)
        limit_groups(p, input, node->filter);
    else if (node->kind == PLAN_FILTER && input->kind == PLAN_SOURCE && input->source.source->table != NULL &&
             use_optimization(p->session, OPTIMIZE_SOURCE_FILTER))
        input->source.filter = node->filter;
    return plan_series_ends(p, node) && (node->kind != PLAN_JOIN || plan_series_match(p, node)) &&
           derive_properties(p, node);
}

static Intake intake_of(const Plan *node, uint32_t child) {
    if (node->kind == PLAN_JOIN && child == 1)
        return TAKES_ALL;
    return node->method == METHOD_NUMBERING   ? TAKES_SERIALLY
           : node->method == METHOD_STREAMING ? TAKES_ROWS_SINGLY
                                              : node_class(node)->intake;
}

/* A node that passes rows on asks for whatever is asked of it, and for what it needs itself. */
static Request request_of(const Planner *p, Plan *node, uint32_t child) {
    if (node->kind == PLAN_AGGREGATE)
        return plan_aggregate(p, node);
    Intake intake = intake_of(node, child);
    if (intake == TAKES_ALL)
        return (Request){.last_first = node->kind == PLAN_SORT && wants_latest(p, node)};
    Request request = node->request;
    request.serial |= intake == TAKES_SERIALLY;
    request.in_waves |= intake == TAKES_IN_ORDER;
    request.whole_series |= node->method == METHOD_STREAMING;
    request.any_order &= intake == TAKES_ROWS_SINGLY && !request.whole_series;
    return request;
}

static void make_requests(const Planner *p, Plan *node, Request request) {
    node->request = request;
    for (uint32_t i = 0; i < node->child_count; i++)
        make_requests(p, node->children[i], request_of(p, node, i));
}

bool plan_physically(Planner *p, Plan *top, Request request, size_t threads) {
    if (!choose_methods(p, top, threads))
        return false;
    make_requests(p, top, request);
    return true;
}
