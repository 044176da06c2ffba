/* Pulls the conditions that use an outer row out of a subquery, so that it can run once for all outer rows.
 *
 * A condition rises freely through filters, projections, sorts and inner joins. Past a node that looks at many rows at
 * once, only `inner = outer` can: the node then works on each value of `inner` apart. An aggregation gains it as a
 * key, a window as a partition, and a limit becomes a window that numbers each partition's rows. */
#include "sql/functions/aggregate.h"
#include "sql/plan/node.h"
#include "sql/plan/subqueries.h"

static bool uses_outer(const Expr *expr, const Correlated *query) {
    bool found = expr->kind == EXPR_OUTER && column_list_find(query->outer, expr->column) >= 0;
    for (uint32_t i = 0; i < expr->arg_count && !found; i++)
        found = uses_outer(expr->args[i], query);
    return found;
}

static bool is_plain_slot(Expr **slot, void *query) { return !uses_outer(*slot, query); }

/* For `inner = outer`, the index of the inner argument; else -1. */
static int inner_side(const Expr *condition, const Correlated *query) {
    for (int side = 0; side < 2 && expr_is_equality(condition); side++)
        if (!uses_outer(condition->args[side], query) && !expr_has_kind(condition->args[!side], EXPR_COLUMN))
            return side;
    return -1;
}

static Linkage condition_linkage(const Expr *condition, const Correlated *query) {
    Linkage linkage = LINK_NONE;
    if (condition->kind == EXPR_AND) {
        for (uint32_t i = 0; i < condition->arg_count; i++) {
            Linkage part = condition_linkage(condition->args[i], query);
            linkage = MAX(linkage, part);
        }
    } else if (uses_outer(condition, query)) {
        bool keyed = inner_side(condition, query) >= 0 || !expr_has_kind(condition, EXPR_COLUMN);
        linkage = expr_is_volatile(condition) ? LINK_TANGLED : keyed ? LINK_KEYS : LINK_CONDITIONS;
    }
    return linkage;
}

/* The most that can rise from one of a node's children past the node. */
static Linkage what_passes(const Plan *node, uint32_t child) {
    switch (node->kind) {
    case PLAN_LATERAL: return LINK_NONE; /* Its query would run for rows that the condition guards it from. */
    case PLAN_SORT: return LINK_CONDITIONS;
    case PLAN_AGGREGATE: return gives_one_row(node) ? LINK_NONE : LINK_KEYS;
    case PLAN_WINDOW:
    case PLAN_LIMIT: return LINK_KEYS;
    case PLAN_JOIN: {
        JoinKind kind = node->join.kind;
        bool passes =
            child == 0 ? kind != JOIN_RIGHT && kind != JOIN_FULL : kind == JOIN_INNER && node->join.asof == NULL;
        return passes ? LINK_CONDITIONS : LINK_NONE;
    }
    default: return node_commutes_with_filters(node) ? LINK_CONDITIONS : LINK_NONE;
    }
}

static Linkage plan_linkage(Plan *plan, const Correlated *query) {
    if (plan->kind != PLAN_FILTER && !node_each_expr(plan, is_plain_slot, (void *)query))
        return LINK_TANGLED;
    Linkage linkage = plan->kind == PLAN_FILTER ? condition_linkage(plan->filter, query) : LINK_NONE;
    for (uint32_t i = 0; i < plan->child_count; i++) {
        Linkage child = plan_linkage(plan->children[i], query);
        if (child > what_passes(plan, i))
            return LINK_TANGLED;
        linkage = MAX(linkage, child);
    }
    return linkage;
}

Linkage find_linkage(const Correlated *query) {
    if (query->outer.count == 0)
        return LINK_NONE;
    if (!gives_one_row(query->plan))
        return plan_linkage(query->plan, query);
    Linkage linkage = plan_linkage(query->plan->children[0], query);
    return linkage <= LINK_KEYS && node_each_expr(query->plan, is_plain_slot, (void *)query) ? linkage : LINK_TANGLED;
}

/* Moves the inner argument of each equality, from `first` on, into a column of an aggregation or else of a
 * projection, and adds those columns to `partition`. */
static bool name_inner_sides(Planner *p, Correlated *query, uint32_t first, AggregatePlan *aggregate,
                             ProjectPlan *project, ColumnList *partition) {
    for (uint32_t i = first; i < query->conditions.count; i++) {
        Expr **condition = &query->conditions.items[i];
        int side = inner_side(*condition, query);
        if (side < 0)
            continue;
        Expr *inner = (*condition)->args[side], *outer = (*condition)->args[!side];
        Expr *column =
            aggregate != NULL ? add_group_key(p, aggregate, inner, "key") : add_projected(p, project, inner, "key");
        if ((*condition = make_compare(p, (*condition)->comparison, column, outer)) == NULL ||
            (column_list_find(*partition, column->column) < 0 && !push_column(p, partition, column->column)))
            return false;
    }
    return true;
}

static Plan *partition_by_keys(Planner *p, Correlated *query, uint32_t first, Plan *input, ColumnList *partition) {
    ProjectPlan project = {0};
    return name_inner_sides(p, query, first, NULL, &project, partition) ? make_project(p, input, project) : NULL;
}

static Plan *limit_each_key(Planner *p, Correlated *query, uint32_t first, const Plan *limit) {
    Plan *input = limit->children[0];
    WindowPlan window = {0};
    if (input->kind == PLAN_SORT) {
        window = (WindowPlan){.order = input->sort.keys, .order_count = input->sort.key_count};
        input = input->children[0];
    }
    input = partition_by_keys(p, query, first, input, &window.partition);
    return limit_partitions(p, input, window, limit->limit.offset, limit->limit.count);
}

static Plan *pull_from_filter(Planner *p, Correlated *query, const Plan *filter) {
    ExprList conjuncts = {0}, kept = {0};
    if (!push_conjuncts(p, &conjuncts, filter->filter))
        return NULL;
    for (uint32_t i = 0; i < conjuncts.count; i++)
        if (!push_expr(p, uses_outer(conjuncts.items[i], query) ? &query->conditions : &kept, conjuncts.items[i]))
            return NULL;
    return make_filters(p, filter->children[0], kept);
}

static Plan *pull_conditions(Planner *p, Correlated *query, Plan *plan) {
    uint32_t first = query->conditions.count;
    for (uint32_t i = 0; i < plan->child_count; i++)
        if ((plan->children[i] = pull_conditions(p, query, plan->children[i])) == NULL)
            return NULL;
    if (plan->kind == PLAN_FILTER)
        return pull_from_filter(p, query, plan);
    if (query->conditions.count == first)
        return plan;
    switch (plan->kind) {
    case PLAN_AGGREGATE:
        return name_inner_sides(p, query, first, &plan->aggregate, NULL, &(ColumnList){0}) ? plan : NULL;
    case PLAN_LIMIT: return limit_each_key(p, query, first, plan);
    case PLAN_WINDOW:
        plan->children[0] = partition_by_keys(p, query, first, plan->children[0], &plan->window.partition);
        return plan->children[0] != NULL ? plan : NULL;
    default: return plan;
    }
}

/* An aggregate's column as it must read where a left join found no group: count, for one, is then 0 and not NULL. */
static Expr *with_empty_result(Planner *p, const Aggregate *aggregate) {
    const AggregateClass *class = aggregate->function->aggregate;
    Expr *column = make_column(p, aggregate->id);
    const void *state = column != NULL ? arena_zeroed(p->arena, 1, class->state_size, p->err) : NULL;
    if (state == NULL)
        return NULL;
    AggregateCall call = {.function = aggregate->function,
                          .arg_type = aggregate->arg_count > 0 ? aggregate->args[0]->type : TYPE_NULL,
                          .result_type = column->type,
                          .direct = aggregate->direct,
                          .arena = p->arena};
    Value empty = {0};
    if (!class->finish(state, &call, &empty, p->err))
        return NULL;
    return empty.null ? column : make_coalesce(p, column, make_constant(p, column->type, empty.as));
}

static bool substitute_all(Planner *p, ExprList exprs, ExprKind kind, ColumnList ids, Expr *const *values) {
    for (uint32_t i = 0; i < exprs.count; i++)
        if ((exprs.items[i] = substitute(p, exprs.items[i], kind, ids, values)) == NULL)
            return false;
    return true;
}

bool decorrelate(Planner *p, Correlated *query) {
    query->one_row = gives_one_row(query->plan);
    for (uint32_t i = 0; query->one_row && i < query->plan->aggregate.aggregate_count; i++) {
        Aggregate *aggregate = &query->plan->aggregate.aggregates[i];
        Expr *value = with_empty_result(p, aggregate);
        if (value == NULL || !substitute_all(p, query->values, EXPR_COLUMN, (ColumnList){&aggregate->id, 1}, &value))
            return false;
    }
    if (query->outer.count > 0 && (query->plan = pull_conditions(p, query, query->plan)) == NULL)
        return false;
    return substitute_all(p, query->conditions, EXPR_OUTER, query->outer, query->args) &&
           substitute_all(p, query->values, EXPR_OUTER, query->outer, query->args);
}
