/* Constructors of nodes. */
#include "sql/functions/aggregate.h"
#include "sql/functions/registry.h"
#include "sql/plan/planner.h"

Plan *make_plan(Planner *p, PlanKind kind, Plan *const *children, uint32_t count) {
    uint32_t height = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (children[i] == NULL)
            return NULL;
        height = MAX(height, children[i]->height + 1);
    }
    if (height > MAX_PLAN_HEIGHT)
        return fail_too_complex(p);
    Plan *node = arena_zeroed(p->arena, 1, sizeof(Plan) + count * sizeof(Plan *), p->err);
    if (node == NULL)
        return NULL;
    node->kind = kind;
    node->children = (Plan **)(node + 1);
    node->child_count = count;
    node->height = height;
    node->estimated_rows = count > 0 ? children[0]->estimated_rows : 1;
    for (uint32_t i = 0; i < count; i++)
        node->children[i] = children[i];
    return node;
}

Plan *make_top(Planner *p, Plan *plan, ColumnList outputs) {
    Plan *top = make_plan(p, PLAN_PROJECT, &plan, 1);
    if (top != NULL)
        top->outputs = outputs;
    return top;
}

Plan *make_single_row(Planner *p) {
    Plan *node = make_plan(p, PLAN_VALUES, NULL, 0);
    if (node != NULL)
        node->values.row_count = 1;
    return node;
}

Plan *make_filter(Planner *p, Plan *input, Expr *condition) {
    Plan *node = condition != NULL ? make_plan(p, PLAN_FILTER, &input, 1) : NULL;
    if (node != NULL)
        node->filter = condition;
    return node;
}

Plan *make_filters(Planner *p, Plan *input, ExprList conditions) {
    return conditions.count == 0 ? input : make_filter(p, input, make_junction(p, EXPR_AND, conditions));
}

Plan *make_join(Planner *p, JoinKind kind, Plan *left, Plan *right, ExprList conditions) {
    Plan *node = make_plan(p, PLAN_JOIN, (Plan *[]){left, right}, 2);
    if (node == NULL || !expr_join_conjuncts(p->arena, conditions, &node->join.condition, p->err))
        return NULL;
    node->join.kind = kind;
    return node;
}

Plan *make_limit(Planner *p, Plan *input, uint64_t offset, uint64_t count) {
    Plan *node = make_plan(p, PLAN_LIMIT, &input, 1);
    if (node != NULL)
        node->limit = (LimitPlan){offset, count};
    return node;
}

Plan *make_sort(Planner *p, Plan *input, SortKey *keys, uint32_t count) {
    Plan *node = make_plan(p, PLAN_SORT, &input, 1);
    if (node != NULL)
        node->sort = (SortPlan){keys, count, UINT64_MAX};
    return node;
}

static bool append_named(Planner *p, Expr ***exprs, ColumnList *ids, Expr *expr, ColumnId id) {
    uint32_t count = ids->count;
    return expr != NULL && ARENA_PUSH(p->arena, *exprs, count, expr, p->err) && push_column(p, ids, id);
}

static Expr *find_or_append(Planner *p, Expr ***exprs, ColumnList *ids, uint32_t compared, Expr *expr,
                            const char *name) {
    for (uint32_t i = 0; i < MIN(ids->count, compared); i++)
        if (expr_equal((*exprs)[i], expr))
            return make_column(p, ids->ids[i]);
    Expr *column = new_column(p, expr->kind == EXPR_COLUMN ? p->columns[expr->column].name : name, expr->type);
    return column != NULL && append_named(p, exprs, ids, expr, column->column) ? column : NULL;
}

Expr *add_projected(Planner *p, ProjectPlan *project, Expr *expr, const char *name) {
    if (expr == NULL || expr->kind == EXPR_COLUMN)
        return expr;
    return find_or_append(p, &project->exprs, &project->ids, MOST_COMPARED, expr, name);
}

bool add_projected_as(Planner *p, ProjectPlan *project, Expr *expr, ColumnId id) {
    return append_named(p, &project->exprs, &project->ids, expr, id);
}

Expr *add_group_key(Planner *p, AggregatePlan *aggregate, Expr *key, const char *name) {
    return key != NULL ? find_or_append(p, &aggregate->keys, &aggregate->key_ids, UINT32_MAX, key, name) : NULL;
}

bool same_aggregate(const Aggregate *a, const Aggregate *b) {
    if (a->function != b->function || a->arg_count != b->arg_count || a->distinct != b->distinct ||
        a->descending != b->descending || !expr_equal(a->filter, b->filter))
        return false;
    for (uint32_t i = 0; i < a->arg_count; i++)
        if (!expr_equal(a->args[i], b->args[i]))
            return false;
    for (uint32_t i = 0; a->direct != NULL && i < a->function->aggregate->direct_args; i++)
        if (a->direct[i].null != b->direct[i].null || a->direct[i].as.wide != b->direct[i].as.wide)
            return false;
    return true;
}

Expr *add_aggregate(Planner *p, AggregatePlan *aggregate, Aggregate call, Type result) {
    for (uint32_t i = 0; i < MIN(aggregate->aggregate_count, MOST_COMPARED); i++)
        if (same_aggregate(&aggregate->aggregates[i], &call))
            return make_column(p, aggregate->aggregates[i].id);
    Expr *column = new_column(p, call.function->name, result);
    if (column == NULL)
        return NULL;
    call.id = column->column;
    return ARENA_PUSH(p->arena, aggregate->aggregates, aggregate->aggregate_count, call, p->err) ? column : NULL;
}

Expr *add_named_aggregate(Planner *p, AggregatePlan *aggregate, const char *name, Expr *arg) {
    Aggregate call = {.args = arena_copy(p->arena, &arg, sizeof(Expr *), p->err), .arg_count = arg != NULL};
    Type result = TYPE_NULL;
    if (call.args == NULL || (call.function = resolve_call(p, name, call.args, call.arg_count, &result)) == NULL)
        return NULL;
    return add_aggregate(p, aggregate, call, result);
}

Plan *make_project(Planner *p, Plan *input, ProjectPlan project) {
    if (project.ids.count == 0)
        return input;
    Plan *node = make_plan(p, PLAN_PROJECT, &input, 1);
    if (node != NULL)
        node->project = project;
    return node;
}

Plan *make_aggregate(Planner *p, Plan *input, AggregatePlan aggregate) {
    Plan *node = make_plan(p, PLAN_AGGREGATE, &input, 1);
    if (node != NULL)
        node->aggregate = aggregate;
    return node;
}

Expr *project_one(Planner *p, Plan **plan, Expr *expr, const char *name) {
    ProjectPlan project = {0};
    Expr *column = add_projected(p, &project, expr, name);
    return column != NULL && (*plan = make_project(p, *plan, project)) != NULL ? column : NULL;
}

Expr *rank_rows(Planner *p, Plan **plan, WindowPlan window, const char *function) {
    Expr *number = new_column(p, function, TYPE_BIGINT);
    WindowCall *call = number != NULL ? PLANNER_ARRAY(p, WindowCall, 1) : NULL;
    if (call == NULL || (*plan = make_plan(p, PLAN_WINDOW, plan, 1)) == NULL)
        return NULL;
    *call = (WindowCall){.function = function_find(function), .end.kind = BOUND_CURRENT, .id = number->column};
    window.calls = call;
    window.call_count = 1;
    (*plan)->window = window;
    return number;
}

Plan *limit_partitions(Planner *p, Plan *input, WindowPlan window, uint64_t offset, uint64_t count) {
    Expr *number = number_rows(p, &input, window);
    int64_t last = (int64_t)MIN((UInt128)offset + count, INT64_MAX);
    Expr *kept = make_compare(p, COMPARE_LESS_EQUAL, number, make_bigint(p, last));
    if (offset > 0)
        kept = make_and(p, make_compare(p, COMPARE_GREATER, number, make_bigint(p, (int64_t)offset)), kept);
    return make_filter(p, input, kept);
}
