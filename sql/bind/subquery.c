/* Subqueries in expressions. Each becomes one or more EXPR_SUBQUERY nodes in the forms that `plan_subqueries` knows:
 * a value, EXISTS, or IN. */
#include "sql/bind/binder.h"
#include "sql/plan/subqueries.h"

/* Values that the subquery's plan takes from the outer row, beyond the columns that its text names. */
typedef struct {
    ColumnList ids;
    ExprList values;
} Passed;

bool bind_subquery_rows(Scope *scope, const AstQuery *query, uint32_t width, Result *result) {
    if (!bind_any_query(scope_within(scope, true), query, result))
        return false;
    if (width == 0 || result->count == width)
        return true;
    return fail_at(scope->planner, query->position, SQLSTATE_SYNTAX_ERROR, "subquery has too %s columns",
                   result->count > width ? "many" : "few");
}

/* There are no `outputs` for EXISTS, and `tested` values only for IN. */
static Expr *make_subquery(Scope *scope, Plan *plan, ExprList outputs, ExprList tested, Passed passed) {
    Planner *p = scope->planner;
    ColumnList outer = {0}, columns = {0};
    if (plan == NULL)
        return NULL;
    for (uint32_t i = 0; i < outputs.count; i++) {
        const Expr *column = project_one(p, &plan, outputs.items[i], "subquery");
        if (column == NULL || !push_column(p, &columns, column->column))
            return NULL;
    }
    if (outputs.count > 0)
        plan->outputs = columns;
    if (!collect_outer_columns(p, plan, &outer))
        return NULL;
    SubqueryForm form = outputs.count == 0 ? SUBQUERY_EXISTS : tested.count > 0 ? SUBQUERY_IN : SUBQUERY_SCALAR;
    Type type = form == SUBQUERY_SCALAR ? outputs.items[0]->type : TYPE_BOOLEAN;
    Expr *node = expr_new(p->arena, EXPR_SUBQUERY, type, outer.count + tested.count, p->err);
    for (uint32_t i = 0; i < outer.count && node != NULL; i++) {
        int index = column_list_find(passed.ids, outer.ids[i]);
        Scope owner = {.depth = p->facts[outer.ids[i]].depth};
        if ((node->args[i] = index >= 0 ? passed.values.items[index] : refer_to(scope, &owner, outer.ids[i])) == NULL)
            return NULL;
    }
    if (node == NULL)
        return NULL;
    for (uint32_t i = 0; i < tested.count; i++) {
        node->args[outer.count] = tested.items[i];
        if (!push_column(p, &outer, 0)) /* A tested value gets its id only if it needs one. */
            return NULL;
    }
    node->subquery = (Subquery){plan, outer.ids, form, (uint8_t)tested.count};
    return node;
}

static Expr *make_exists(Scope *scope, Plan *plan, Passed passed) {
    return make_subquery(scope, plan, (ExprList){0}, (ExprList){0}, passed);
}

Expr *make_scalar_subquery(Scope *scope, Plan *plan, Expr *value) {
    return value != NULL ? make_subquery(scope, plan, (ExprList){&value, 1}, (ExprList){0}, (Passed){0}) : NULL;
}

Expr *bind_scalar_subquery(Scope *scope, const AstQuery *query, uint32_t column, uint32_t width) {
    Result result = {0};
    if (!bind_subquery_rows(scope, query, width, &result))
        return NULL;
    Expr *value = make_scalar_subquery(scope, result.plan, settle_type(scope->planner, result.items[column].expr));
    return mark_wall_clock(scope->planner, value, result.items[column].wall_clock);
}

Expr *make_lateral_query(Scope *scope, Result *result) {
    Planner *p = scope->planner;
    ColumnList outputs = {0};
    if (!materialize(p, result) || !column_ids(p, result, &outputs))
        return NULL;
    Expr *node = make_exists(scope, make_top(p, result->plan, outputs), (Passed){0});
    if (node == NULL || !LIST_PUSH(p, p->subqueries, node->subquery.plan))
        return NULL;
    node->subquery.form = SUBQUERY_READY;
    return node;
}

Expr *bind_exists(Scope *scope, const AstQuery *query) {
    Result result = {0};
    return bind_subquery_rows(scope, query, 0, &result) ? make_exists(scope, result.plan, (Passed){0}) : NULL;
}

/* `row comparison ANY (query)`, with both sides bound and of the same types. */
typedef struct {
    Scope *scope;
    const Ast *ast;
    Comparison comparison;
    Plan *plan;
    ExprList items; /* Over the plan. */
    Passed row;
    ExprList row_inside; /* As the plan sees it. */
} Any;

static bool bind_sides(Any *any) {
    Planner *p = any->scope->planner;
    Result result = {0};
    *any = (Any){any->scope, any->ast, any->comparison};
    ExprList *row = &any->row.values;
    if (!bind_row(any->scope, any->ast->args.items[0], row) ||
        !bind_subquery_rows(any->scope, any->ast->query, row->count, &result))
        return false;
    any->plan = result.plan;
    for (uint32_t i = 0; i < row->count; i++) {
        const Expr *test = compare_values(p, any->comparison, row->items[i], result.items[i].expr, any->ast->position);
        Expr *inside =
            test != NULL && reuse(any->scope, test->args[0], 3) ? new_column(p, "value", test->args[0]->type) : NULL;
        if (inside == NULL)
            return false;
        inside->kind = EXPR_OUTER;
        row->items[i] = test->args[0];
        if (!push_column(p, &any->row.ids, inside->column) || !push_expr(p, &any->row_inside, inside) ||
            !push_expr(p, &any->items, test->args[1]))
            return false;
    }
    return true;
}

static Expr *row_test(const Any *any) {
    return compare_rows(any->scope, any->comparison, any->row_inside, any->items, any->ast->position);
}

static Expr *exists_where(const Any *any, Expr *condition) {
    return make_exists(any->scope, make_filter(any->scope->planner, any->plan, condition), any->row);
}

static Expr *has_null(Planner *p, ExprList row) {
    ExprList terms = {0};
    for (uint32_t i = 0; i < row.count; i++)
        if (!push_expr(p, &terms, make_is_null(p, row.items[i])))
            return NULL;
    return make_junction(p, EXPR_OR, terms);
}

/* For an inequality, the least and the greatest item speak for all. */
static Expr *any_by_extremes(const Any *any) {
    Planner *p = any->scope->planner;
    Comparison comparison = any->comparison;
    Expr *value = any->row_inside.items[0], *item = any->items.items[0];
    AggregatePlan aggregate = {0};
    ExprList terms = {0};
    if (comparison != COMPARE_LESS && comparison != COMPARE_LESS_EQUAL &&
        !push_expr(p, &terms, make_compare(p, comparison, value, add_named_aggregate(p, &aggregate, "min", item))))
        return NULL;
    if (comparison != COMPARE_GREATER && comparison != COMPARE_GREATER_EQUAL &&
        !push_expr(p, &terms, make_compare(p, comparison, value, add_named_aggregate(p, &aggregate, "max", item))))
        return NULL;
    Expr *rows = add_named_aggregate(p, &aggregate, "count", NULL);
    Expr *some_null = make_compare(p, COMPARE_LESS, add_named_aggregate(p, &aggregate, "count", item), rows);
    if (!push_expr(p, &terms, make_and(p, some_null, make_null(p, TYPE_BOOLEAN))))
        return NULL;
    Expr *answer =
        make_and(p, make_compare(p, COMPARE_GREATER, rows, make_bigint(p, 0)), make_junction(p, EXPR_OR, terms));
    return answer != NULL ? make_subquery(any->scope, make_aggregate(p, any->plan, aggregate), (ExprList){&answer, 1},
                                          (ExprList){0}, any->row)
                          : NULL;
}

/* A row without a match is unknown, not false, if some comparison is. That takes a NULL on one side or the other, and
 * looking at each side's NULLs apart keeps the usual case from trying every pair. */
static Expr *any_of_rows(Any *any) {
    Planner *p = any->scope->planner;
    Expr *found = exists_where(any, row_test(any));
    if (found == NULL || !bind_sides(any))
        return NULL;
    Expr *null_inside = exists_where(any, make_and(p, has_null(p, any->items), make_is_null(p, row_test(any))));
    if (null_inside == NULL || !bind_sides(any))
        return NULL;
    Expr *null_outside = exists_where(any, make_is_null(p, row_test(any)));
    if (null_outside == NULL)
        return NULL;
    null_outside->subquery.form = SUBQUERY_RARE_EXISTS;
    Expr *unknown = make_or(p, null_inside, make_and(p, has_null(p, any->row.values), null_outside));
    return make_or(p, found, make_and(p, unknown, make_null(p, TYPE_BOOLEAN)));
}

static bool suits_hashing(const Any *any, const Correlated *query) {
    for (uint32_t i = 0; i < any->items.count; i++)
        if (expr_has_kind(any->items.items[i], EXPR_OUTER))
            return false;
    return any->comparison == COMPARE_EQUAL && any->items.count <= MAX_IN_WIDTH && find_linkage(query) <= LINK_KEYS;
}

static Expr *bind_any(Any *any, bool truth_only) {
    if (!bind_sides(any))
        return NULL;
    if (any->items.count == 1 && any->comparison != COMPARE_EQUAL)
        return any_by_extremes(any);
    if (truth_only)
        return exists_where(any, row_test(any));
    Correlated query = {.plan = any->plan};
    if (!collect_outer_columns(any->scope->planner, any->plan, &query.outer))
        return NULL;
    if (any->items.count == 1 || suits_hashing(any, &query))
        return make_subquery(any->scope, any->plan, any->items, any->row.values, (Passed){0});
    any->scope->binder->repeating++;
    Expr *answer = any_of_rows(any);
    any->scope->binder->repeating--;
    return answer;
}

Expr *bind_quantified(Scope *scope, const Ast *ast, bool truth_only) {
    if (ast->kind == AST_ANY)
        return bind_any(&(Any){scope, ast, ast->comparison}, truth_only);
    return make_not(scope->planner, bind_any(&(Any){scope, ast, comparison_opposite(ast->comparison)}, false));
}
