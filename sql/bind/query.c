/* What every kind of query has: WITH, ORDER BY and LIMIT. */
#include "sql/bind/binder.h"
#include "sql/plan/subqueries.h"
#include "sql/session/session.h"

bool materialize(Planner *p, Result *result) {
    ProjectPlan project = {0};
    uint32_t taken = label_columns(p, (ColumnList){0});
    for (uint32_t i = 0; i < result->count; i++) {
        Output *output = &result->items[i];
        Expr *value = settle_type(p, output->expr);
        if (value == NULL)
            return false;
        bool serves = value->kind == EXPR_COLUMN && !uses_label(p, value, taken);
        output->expr = serves ? value : new_column(p, output->name, value->type);
        if (output->expr == NULL || (!serves && !add_projected_as(p, &project, value, output->expr->column)))
            return false;
        output->expr->position = value->position;
        p->facts[output->expr->column].label = taken;
    }
    return (result->plan = make_project(p, result->plan, project)) != NULL;
}

bool column_ids(Planner *p, const Result *materialized, ColumnList *ids) {
    *ids = (ColumnList){0};
    for (uint32_t i = 0; i < materialized->count; i++)
        if (!push_column(p, ids, materialized->items[i].expr->column))
            return false;
    return true;
}

/* Leaves `*count` as it is for NULL, which means no bound. If it is not a constant, sets `*expr` instead. */
static bool bind_count(Scope *scope, const Ast *ast, const char *clause, uint64_t *count, Expr **expr) {
    Planner *p = scope->planner;
    Value value = {.null = true};
    scope->clause = clause;
    Expr *bound = ast != NULL ? require_type(p, bind_expr(scope, ast), TYPE_BIGINT, clause) : NULL;
    if (ast != NULL && bound == NULL)
        return false;
    if (bound != NULL && (expr_has_kind(bound, EXPR_SUBQUERY) || expr_has_kind(bound, EXPR_OUTER)))
        return plan_subqueries(p, NULL, *expr = bound);
    if (bound != NULL && !constant_value(p, bound, clause, &value))
        return false;
    if (!value.null && value.as.i < 0)
        return fail_at(p, ast->position, *clause == 'L' ? "2201W" : "2201X", "%s must not be negative", clause);
    *count = value.null ? *count : value.as.u;
    return true;
}

/* For bounds that only running the query can tell. */
static Plan *limit_by_row_number(Planner *p, Plan *input, Expr *offset, Expr *count) {
    Expr *number = number_rows(p, &input, (WindowPlan){0});
    Expr *rank =
        project_one(p, &input, make_operator(p, "-", number, make_coalesce(p, offset, make_bigint(p, 0))), "rank");
    Expr *within = make_compare(p, COMPARE_LESS_EQUAL, rank, make_coalesce(p, count, make_bigint(p, INT64_MAX)));
    return make_filter(p, input, make_and(p, make_compare(p, COMPARE_GREATER, rank, make_bigint(p, 0)), within));
}

/* Has the sort take only the rows that rank within the limit. */
static Plan *limit_with_ties(Planner *p, Plan *sort, LimitPlan limit) {
    Plan *input = sort->children[0];
    Expr *rank =
        rank_rows(p, &input, (WindowPlan){.order = sort->sort.keys, .order_count = sort->sort.key_count}, "rank");
    int64_t last = limit.count == 0 ? 0 : (int64_t)MIN((UInt128)limit.offset + limit.count, INT64_MAX);
    input = make_filter(p, input, make_compare(p, COMPARE_LESS_EQUAL, rank, make_bigint(p, last)));
    return make_limit(p, make_sort(p, input, sort->sort.keys, sort->sort.key_count), limit.offset, UINT64_MAX);
}

static bool bind_limit(Scope scope, const AstQuery *query, Result *result) {
    Planner *p = scope.planner;
    LimitPlan limit = {0, UINT64_MAX};
    Expr *offset = NULL, *count = NULL;
    if (!bind_count(&scope, query->offset, "OFFSET", &limit.offset, &offset) ||
        !bind_count(&scope, query->limit, "LIMIT", &limit.count, &count))
        return false;
    scope.binder->unrepeatables++;
    bool varies = offset != NULL || count != NULL;
    if (query->with_ties && (varies || result->plan->kind != PLAN_SORT))
        return fail_at(p, query->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                       "WITH TIES needs ORDER BY and constant bounds");
    if (query->with_ties)
        result->plan = limit_with_ties(p, result->plan, limit);
    else if (varies)
        result->plan =
            limit_by_row_number(p, result->plan, offset != NULL ? offset : make_bigint(p, (int64_t)limit.offset),
                                count != NULL ? count : make_bigint(p, (int64_t)MIN(limit.count, INT64_MAX)));
    else if (limit.offset > 0 || limit.count != UINT64_MAX)
        result->plan = make_limit(p, result->plan, limit.offset, limit.count);
    return result->plan != NULL;
}

static bool bind_body(Scope scope, const AstQuery *query, Result *out) {
    if (query->kind == QUERY_SELECT)
        return bind_select(&scope, query, out);
    if (!(query->kind == QUERY_VALUES ? bind_values(&scope, &query->values, NULL, out)
                                      : bind_set_operation(&scope, query->set, out)))
        return false;
    return query->order.count == 0 || order_result(&scope, query->order, out);
}

bool bind_any_query(Scope scope, const AstQuery *query, Result *out) {
    enum { QUERY_WORK = 32 };
    Binder *binder = scope.binder;
    if (!cancel_check(scope.planner->session->cancel, scope.planner->err) ||
        !enter(binder, query->position, QUERY_WORK))
        return false;
    binder->queries++;
    bool bound = define_ctes(&scope, query) && bind_body(scope, query, out) &&
                 ((query->limit == NULL && query->offset == NULL) || bind_limit(scope, query, out));
    leave(binder);
    return bound;
}
