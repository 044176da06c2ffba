/* UNION is an append. INTERSECT and EXCEPT are joins on all columns, in which NULLs match; with ALL, the nth copy of a
 * row matches only the nth. */
#include "sql/bind/select.h"

bool united_columns(Planner *p, const Result *inputs, uint32_t count, const char *what, Result *out) {
    *out = (Result){0};
    for (uint32_t i = 1; i < count; i++)
        if (inputs[i].count != inputs[0].count)
            return fail_at(p, inputs[i].count > 0 ? inputs[i].items[0].expr->position : 0, SQLSTATE_SYNTAX_ERROR,
                           "each %s query must have the same number of columns", what);
    for (uint32_t column = 0; column < inputs[0].count; column++) {
        Type type = TYPE_NULL;
        bool wall_clock = true;
        for (uint32_t i = 0; i < count; i++) {
            Output input = inputs[i].items[column];
            wall_clock &= input.wall_clock || input.expr->type != TYPE_TIMESTAMP;
            if (!widen_type(p, &type, input.expr, what))
                return false;
        }
        const char *name = inputs[0].items[column].name;
        Output output = {name, new_column(p, name, type != TYPE_NULL ? type : TYPE_TEXT), wall_clock};
        if (output.expr == NULL || !LIST_PUSH(p, *out, output))
            return false;
    }
    return true;
}

static bool convert(Planner *p, Result *input, const Result *columns) {
    for (uint32_t i = 0; i < input->count; i++)
        if ((input->items[i].expr = make_cast(p, input->items[i].expr, columns->items[i].expr->type)) == NULL)
            return false;
    return materialize(p, input);
}

Plan *make_append(Planner *p, PlanKind kind, Result *inputs, uint32_t count, const Result *columns) {
    PlanList children = {0};
    AppendPlan append = {.inputs = PLANNER_ARRAY(p, ColumnList, count)};
    if (append.inputs == NULL || !column_ids(p, columns, &append.ids))
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        if (!convert(p, &inputs[i], columns) || !column_ids(p, &inputs[i], &append.inputs[i]) ||
            !LIST_PUSH(p, children, inputs[i].plan))
            return NULL;
    Plan *step = make_plan(p, kind, children.items, count);
    if (step != NULL)
        step->append = append;
    return step;
}

bool drop_duplicates(Planner *p, Result *result) {
    AggregatePlan aggregate = {0};
    for (uint32_t i = 0; i < result->count; i++) {
        Output *output = &result->items[i];
        if ((output->expr = add_group_key(p, &aggregate, settle_type(p, output->expr), output->name)) == NULL)
            return false;
    }
    result->plan = result->count > 0 ? make_aggregate(p, result->plan, aggregate) : make_limit(p, result->plan, 0, 1);
    return result->plan != NULL;
}

static Expr *number_copies(Planner *p, Result *rows) {
    WindowPlan window = {0};
    for (uint32_t i = 0; i < rows->count; i++)
        if (!project_partition(p, &(ProjectPlan){0}, (ExprList){&rows->items[i].expr, 1}, &window.partition))
            return NULL;
    return number_rows(p, &rows->plan, window);
}

static bool match_rows(Planner *p, AstSetOperation set, Result *left, Result *right) {
    ExprList conditions = {0};
    for (uint32_t i = 0; i < left->count; i++)
        if (!push_expr(p, &conditions,
                       make_compare(p, COMPARE_NOT_DISTINCT, left->items[i].expr, right->items[i].expr)))
            return false;
    if (set.all &&
        !push_expr(p, &conditions, make_compare(p, COMPARE_EQUAL, number_copies(p, left), number_copies(p, right))))
        return false;
    left->plan =
        make_join(p, set.operation == SET_INTERSECT ? JOIN_SEMI : JOIN_ANTI, left->plan, right->plan, conditions);
    return left->plan != NULL;
}

bool bind_set_operation(Scope *scope, AstSetOperation set, Result *out) {
    static const char *const names[] = {[SET_UNION] = "UNION", [SET_INTERSECT] = "INTERSECT", [SET_EXCEPT] = "EXCEPT"};
    Planner *p = scope->planner;
    Result *inputs = PLANNER_ARRAY(p, Result, set.input_count);
    for (uint32_t i = 0; i < set.input_count; i++)
        if (inputs == NULL || !bind_any_query(scope_within(scope, false), set.inputs[i], &inputs[i]))
            return false;
    if (inputs == NULL || !united_columns(p, inputs, set.input_count, names[set.operation], out))
        return false;
    if (set.operation == SET_UNION)
        return (out->plan = make_append(p, PLAN_APPEND, inputs, set.input_count, out)) != NULL &&
               (set.all || drop_duplicates(p, out));
    if (!convert(p, &inputs[0], out) || (!set.all && !drop_duplicates(p, &inputs[0])))
        return false;
    for (uint32_t i = 1; i < set.input_count; i++)
        if (!convert(p, &inputs[i], out) || !match_rows(p, set, &inputs[0], &inputs[i]))
            return false;
    *out = inputs[0];
    return true;
}
