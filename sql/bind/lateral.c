/* LATERAL subqueries, and functions that use the row on their left. Most become joins, as other correlated subqueries
 * do. The rest run for each row. */
#include "sql/bind/from.h"
#include "sql/bind/select.h"
#include "sql/plan/subqueries.h"

typedef struct {
    Scope *scope; /* With the left input's columns. */
    const AstFrom *item;
    Result result;
    Correlated query;
} Lateral;

static bool find_correlation(Planner *p, Lateral *lateral) {
    Correlated *query = &lateral->query;
    ExprList args = {0};
    ColumnList outer = {0};
    query->plan = lateral->result.plan;
    for (uint32_t i = 0; i < lateral->result.count; i++)
        if (!push_expr(p, &query->values, settle_type(p, lateral->result.items[i].expr)))
            return false;
    Plan with_values = {PLAN_PROJECT, &query->plan, 1,
                        .project = {query->values.items, {.count = query->values.count}}};
    if (!collect_outer_columns(p, &with_values, &outer))
        return false;
    for (uint32_t i = 0; i < outer.count; i++)
        if (p->facts[outer.ids[i]].depth == lateral->scope->depth &&
            (!push_column(p, &query->outer, outer.ids[i]) || !push_expr(p, &args, make_column(p, outer.ids[i]))))
            return false;
    query->args = args.items;
    return true;
}

/* Gives each value a column. One of the right input's own serves as it is, unless it must be hidden at times. */
static bool name_values(Planner *p, Lateral *lateral, ProjectPlan *computed, Input *right) {
    uint32_t unnamed = label_plan(p, lateral->query.plan);
    for (uint32_t i = 0; i < lateral->result.count; i++) {
        Output *output = &lateral->result.items[i];
        Expr *value = lateral->query.values.items[i];
        bool serves = !lateral->query.one_row && value->kind == EXPR_COLUMN && uses_label(p, value, unnamed);
        output->expr = serves ? value : new_column(p, output->name, value->type);
        if (output->expr == NULL || (!serves && !add_projected_as(p, computed, value, output->expr->column)))
            return false;
        p->facts[output->expr->column].label = 0;
    }
    lateral->result.plan = lateral->query.plan;
    return name_result(p, lateral->item, &lateral->result, right);
}

static Plan *project_if(Planner *p, Plan *input, ProjectPlan computed, Expr *condition) {
    for (uint32_t i = 0; i < computed.ids.count; i++)
        if ((computed.exprs[i] = make_case(p, condition, computed.exprs[i], make_null(p, computed.exprs[i]->type))) ==
            NULL)
            return NULL;
    return make_project(p, input, computed);
}

static Plan *plan_inner(Planner *p, Plan *left, Correlated *query, ProjectPlan computed, Expr *on) {
    Plan *pairs = query->one_row
                      ? make_join(p, JOIN_LEFT, left, query->plan, query->conditions)
                      : make_filters(p, make_join(p, JOIN_INNER, left, query->plan, (ExprList){0}), query->conditions);
    return filter_with_subqueries(p, make_project(p, pairs, computed), on);
}

static Plan *plan_left(Planner *p, Plan *left, Correlated *query, ProjectPlan computed, Expr *on) {
    if (!plan_subqueries(p, NULL, on) || (on = substitute(p, on, EXPR_COLUMN, computed.ids, computed.exprs)) == NULL)
        return NULL;
    Expr *matched = query->one_row ? on : project_one(p, &query->plan, make_boolean(p, true), "matched");
    if (matched == NULL || (!query->one_row && !push_expr(p, &query->conditions, on)))
        return NULL;
    return project_if(p, make_join(p, JOIN_LEFT, left, query->plan, query->conditions), computed, matched);
}

static Plan *plan_as_join(Planner *p, Lateral *lateral, const AstJoin *join, Input left, JoinTerms *terms) {
    ProjectPlan computed = {0};
    Input right = {0};
    if (!decorrelate(p, &lateral->query) || !name_values(p, lateral, &computed, &right) ||
        !bind_join_terms(lateral->scope, join, left, right, terms))
        return NULL;
    return (join->kind == JOIN_INNER ? plan_inner : plan_left)(p, left.plan, &lateral->query, computed,
                                                               terms->condition);
}

static bool use_left_columns(Expr **slot, void *context) {
    const Lateral *lateral = context;
    return (*slot = substitute(lateral->scope->planner, *slot, EXPR_OUTER, lateral->query.outer,
                               lateral->query.args)) != NULL;
}

/* What lies beneath a function's generate_series, and beneath the arrays that it expands. */
static const Plan *series_input(const Plan *series) {
    const Plan *input = series->children[0];
    return input->kind == PLAN_PROJECT ? input->children[0] : input;
}

/* A generate_series takes the left input in place of its single row. */
static Plan *plan_as_series(Planner *p, Lateral *lateral, const AstJoin *join, Input left, JoinTerms *terms) {
    Result *result = &lateral->result;
    Plan *series = result->plan, *arrays = series->children[0];
    Input right = {0};
    if (!node_each_expr(series, use_left_columns, lateral) || !node_each_expr(arrays, use_left_columns, lateral))
        return NULL;
    for (uint32_t i = 0; i < result->count; i++)
        if (!use_left_columns(&result->items[i].expr, lateral))
            return NULL;
    Expansion expansion = {series->series, arrays->kind == PLAN_PROJECT ? arrays->project : (ProjectPlan){0}};
    if ((result->plan = plan_expansion(p, expansion, left.plan)) == NULL || !materialize(p, result) ||
        !name_result(p, lateral->item, result, &right) || !bind_join_terms(lateral->scope, join, left, right, terms))
        return NULL;
    return filter_with_subqueries(p, result->plan, terms->condition);
}

static Plan *plan_row_by_row(Planner *p, Lateral *lateral, const AstJoin *join, Input left, JoinTerms *terms) {
    Expr *query = make_lateral_query(lateral->scope, &lateral->result);
    Plan *step = query != NULL ? make_plan(p, PLAN_LATERAL, &left.plan, 1) : NULL;
    Input right = {0};
    if (step == NULL || !name_result(p, lateral->item, &lateral->result, &right))
        return NULL;
    step->lateral = (LateralPlan){query, .keeps_unmatched = join->kind == JOIN_LEFT};
    right.plan = step;
    if (!bind_join_terms(lateral->scope, join, left, right, terms) || !plan_subqueries(p, NULL, terms->condition))
        return NULL;
    step->lateral.condition = terms->condition;
    return step;
}

bool join_lateral(Scope *outer, const AstJoin *join, const AstFrom *item, Input *left) {
    Planner *p = outer->planner;
    Scope scope = scope_for(outer, "FROM");
    scope.input = *left;
    Lateral lateral = {outer, item};
    if (!bind_derived(scope_within(&scope, true), item, &lateral.result) || !find_correlation(p, &lateral))
        return false;
    if (lateral.query.outer.count == 0) {
        Input right = {0};
        return materialize(p, &lateral.result) && name_result(p, item, &lateral.result, &right) &&
               set_from_item(p, &right) && join_inputs(outer, join, left, right);
    }
    if (join->asof || (join->kind != JOIN_INNER && join->kind != JOIN_LEFT))
        return fail_at(p, item->position, "42P10", "a LATERAL reference needs an inner or a left join");
    JoinTerms terms = {0};
    bool is_series = item->kind == FROM_FUNCTION && lateral.result.plan->kind == PLAN_GENERATE_SERIES &&
                     series_input(lateral.result.plan)->kind == PLAN_VALUES;
    Plan *plan = is_series && join->kind == JOIN_INNER          ? plan_as_series(p, &lateral, join, *left, &terms)
                 : find_linkage(&lateral.query) != LINK_TANGLED ? plan_as_join(p, &lateral, join, *left, &terms)
                                                                : plan_row_by_row(p, &lateral, join, *left, &terms);
    *left = (Input){make_project(p, plan, terms.merged), terms.names};
    return left->plan != NULL;
}
