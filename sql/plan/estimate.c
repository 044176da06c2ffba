/* Row estimates. Tables know their size, their keys' distinct values and their time range; the rest is guessed. They
 * only have to tell a join's larger side from its smaller. */
#include "sql/plan/node.h"
#include "sql/plan/optimize.h"
#include "sql/plan/source.h"
#include "storage/table/table.h"
#include <math.h>

static const double EQUAL_SHARE = 0.1, RANGE_SHARE = 0.33, UNKNOWN_SHARE = 0.5;

static double distinct_values(const Planner *p, const Expr *expr) {
    return expr->kind == EXPR_COLUMN ? p->facts[expr->column].distinct : 0;
}

static double equal_share(const Planner *p, const Expr *expr) {
    double distinct = distinct_values(p, expr);
    return distinct > 0 ? 1 / distinct : EQUAL_SHARE;
}

/* The scan that reads an expression as a plain column, and the column's index there; or NULL. */
static const ScanPlan *scan_of(const Planner *p, const Expr *expr, int *index) {
    const Plan *producer = expr->kind == EXPR_COLUMN ? p->facts[expr->column].scan : NULL;
    if (producer == NULL)
        return NULL;
    *index = column_list_find(producer->scan.ids, expr->column);
    return *index >= 0 && producer->scan.columns[*index].virtual_kind == VIRTUAL_NONE ? &producer->scan : NULL;
}

static double range_share(const Planner *p, const Expr *compare) {
    int index = 0;
    const ScanPlan *scan = scan_of(p, compare->args[0], &index);
    if (scan == NULL || compare->args[1]->kind != EXPR_CONSTANT)
        return RANGE_SHARE;
    ColumnStats stats = table_column_stats(scan->table, scan->columns[index].column);
    if (!stats.bounded || stats.max == stats.min)
        return RANGE_SHARE;
    double min = (double)stats.min, below = ((double)compare->args[1]->constant.as.i - min) / ((double)stats.max - min);
    bool less = compare->comparison == COMPARE_LESS || compare->comparison == COMPARE_LESS_EQUAL;
    return fmin(fmax(less ? below : 1 - below, 0.001), 1);
}

/* The share of rows that meet a condition. Accepts NULL. */
static double estimate_selectivity(const Planner *p, const Expr *condition) {
    if (condition == NULL)
        return 1;
    double share = 1;
    switch (condition->kind) {
    case EXPR_CONSTANT: return condition->constant.as.i != 0;
    case EXPR_NOT: return 1 - estimate_selectivity(p, condition->args[0]);
    case EXPR_IS_NULL: return EQUAL_SHARE;
    case EXPR_IN: return fmin(equal_share(p, condition->args[0]) * (condition->arg_count - 1), 1);
    case EXPR_ROW_IN:
        for (uint32_t i = 0; i < condition->width; i++)
            share *= equal_share(p, condition->args[i]);
        return fmin(share * (condition->arg_count - condition->width) / condition->width, 1);
    case EXPR_AND:
        for (uint32_t i = 0; i < condition->arg_count; i++)
            share *= estimate_selectivity(p, condition->args[i]);
        return share;
    case EXPR_OR:
        for (uint32_t i = 0; i < condition->arg_count; i++)
            share *= 1 - estimate_selectivity(p, condition->args[i]);
        return 1 - share;
    case EXPR_COMPARE:
        if (expr_is_equality(condition))
            return equal_share(p, condition->args[0]);
        return condition->comparison == COMPARE_NOT_EQUAL ? 1 - equal_share(p, condition->args[0])
                                                          : range_share(p, condition);
    default: return UNKNOWN_SHARE;
    }
}

static double rows_before_filters(const Planner *p, const Expr *key, double rows) {
    int index = 0;
    const ScanPlan *scan = scan_of(p, key, &index);
    return scan != NULL ? fmax((double)table_rows(scan->table), 1) : rows;
}

/* Takes the key to be unique in the smaller table, so that a filter there thins out the other. */
double estimate_equijoin(const Planner *p, const Expr *a, double a_rows, const Expr *b, double b_rows) {
    double keys = fmin(rows_before_filters(p, a, a_rows), rows_before_filters(p, b, b_rows));
    double known = fmax(distinct_values(p, a), distinct_values(p, b));
    if (distinct_values(p, a) > 0 && distinct_values(p, b) > 0)
        keys = fmin(keys, known);
    return fmax(a_rows * b_rows / fmax(keys, 1), fmin(a_rows, b_rows));
}

static double estimate_join(const Planner *p, const Plan *node) {
    const JoinPlan *join = &node->join;
    double left = node->children[0]->estimated_rows, right = node->children[1]->estimated_rows, rows = left * right;
    for (uint32_t i = 0; i < join->key_count; i++)
        rows = fmin(rows, estimate_equijoin(p, join->keys[i].left, left, join->keys[i].right, right));
    rows = join->asof != NULL ? left : rows * estimate_selectivity(p, join->condition);
    switch (join->kind) {
    case JOIN_INNER: return rows;
    case JOIN_LEFT: return fmax(rows, left);
    case JOIN_RIGHT: return fmax(rows, right);
    case JOIN_FULL: return fmax(rows, fmax(left, right));
    case JOIN_SEMI:
    case JOIN_ANTI: return left * UNKNOWN_SHARE;
    case JOIN_RIGHT_SEMI:
    case JOIN_RIGHT_ANTI: return right * UNKNOWN_SHARE;
    default: return left;
    }
}

static double estimate_groups(Planner *p, const AggregatePlan *aggregate, double rows) {
    double groups = 1;
    for (uint32_t i = 0; i < aggregate->key_ids.count; i++) {
        double distinct = distinct_values(p, aggregate->keys[i]);
        p->facts[aggregate->key_ids.ids[i]].distinct = distinct;
        groups = fmin(groups * (distinct > 0 ? distinct : sqrt(rows)), rows);
    }
    return groups;
}

static double estimate_scan(Planner *p, const ScanPlan *scan) {
    for (uint32_t i = 0; i < scan->ids.count; i++)
        if (scan->columns[i].virtual_kind == VIRTUAL_NONE)
            p->facts[scan->ids.ids[i]].distinct =
                (double)table_column_stats(scan->table, scan->columns[i].column).distinct;
    return (double)table_rows(scan->table) * estimate_selectivity(p, scan->filter);
}

static double estimate_rows(Planner *p, const Plan *node) {
    enum { WORKING_ROWS = 10 };
    double input = 0;
    for (uint32_t i = 0; i < node->child_count; i++)
        input += node->children[i]->estimated_rows;
    switch (node->kind) {
    case PLAN_SCAN: return estimate_scan(p, &node->scan);
    case PLAN_SOURCE: return node->source.source->estimated_rows;
    case PLAN_VALUES: return (double)node->values.row_count;
    case PLAN_SHARED: return node->shared.plan->estimated_rows;
    case PLAN_WORKING_TABLE: return WORKING_ROWS;
    case PLAN_FILTER: return input * estimate_selectivity(p, node->filter);
    case PLAN_AGGREGATE: return estimate_groups(p, &node->aggregate, input);
    case PLAN_JOIN: return estimate_join(p, node);
    case PLAN_LIMIT: return fmin(input, (double)node->limit.count);
    default: return input * node_class(node)->fan_out;
    }
}

Plan *estimate_node(Planner *p, Plan *node) {
    if (node != NULL)
        node->estimated_rows = fmin(fmax(estimate_rows(p, node), 1), 1e18);
    return node;
}
