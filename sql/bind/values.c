/* VALUES, and the DEFAULT that may stand in one of its cells. */
#include "sql/bind/binder.h"
#include "sql/plan/subqueries.h"

Expr *bind_default(Scope *scope, const BindTarget *target) {
    Planner *p = scope->planner;
    if (target->default_value == NULL)
        return make_null(p, target->type);
    /* Its positions are in the table's definition, not in this statement. */
    Scope empty = {.binder = scope->binder, .planner = p, .depth = scope->depth, .clause = "DEFAULT"};
    scope->binder->view_position = 1;
    Expr *value = assign_to(p, bind_expr(&empty, target->default_value), target);
    scope->binder->view_position = 0;
    if (value == NULL)
        p->err->position = 0;
    return value;
}

Expr *bind_assigned(Scope *scope, const Ast *cell, const BindTarget *target) {
    if (target != NULL && cell->kind == AST_DEFAULT)
        return bind_default(scope, target);
    Expr *value = bind_expr(scope, cell);
    return target != NULL ? assign_to(scope->planner, value, target) : value;
}

static bool add_values_column(Planner *p, ValuesPlan *values, uint32_t width, Result *out) {
    uint32_t column = values->ids.count;
    Type type = TYPE_NULL;
    Output output = {.wall_clock = are_wall_clock(values->cells + column, values->row_count, width)};
    for (size_t row = 0; row < values->row_count; row++)
        if (!widen_type(p, &type, values->cells[row * width + column], "VALUES"))
            return false;
    for (size_t row = 0; row < values->row_count && type_element(type) == TYPE_NUMERIC; row++)
        type = numeric_type_for(p, values->cells[row * width + column], type);
    type = type != TYPE_NULL ? type : TYPE_TEXT;
    for (size_t row = 0; row < values->row_count; row++) {
        Expr **cell = &values->cells[row * width + column];
        if ((*cell = make_cast(p, *cell, type)) == NULL || !plan_subqueries(p, NULL, *cell))
            return false;
    }
    output.name = arena_printf(p->arena, p->err, "column%u", column + 1);
    return output.name != NULL && (output.expr = new_column(p, output.name, type)) != NULL &&
           push_column(p, &values->ids, output.expr->column) && LIST_PUSH(p, *out, output);
}

/* It halves the range, so that a long list costs each row few comparisons. */
static Expr *choose_between(Planner *p, Expr *number, Expr *const *values, size_t stride, size_t begin, size_t end) {
    size_t middle = (begin + end) / 2;
    if (middle == begin)
        return values[begin * stride];
    Expr *is_early = make_compare(p, COMPARE_LESS, number, make_bigint(p, (int64_t)middle));
    Expr *early = is_early != NULL ? choose_between(p, number, values, stride, begin, middle) : NULL;
    return early != NULL ? make_case(p, is_early, early, choose_between(p, number, values, stride, middle, end)) : NULL;
}

/* A CASE that gives `values[number * stride]`, of which there is at least one. */
static Expr *choose_by_number(Planner *p, Expr *number, Expr *const *values, size_t count, size_t stride) {
    return choose_between(p, number, values, stride, 0, count);
}

/* Cells that use an outer row become outputs, which a LATERAL join can compute. The step only numbers the rows. */
static bool choose_cells_by_row(Planner *p, ValuesPlan *values, Result *out) {
    Expr *number = new_column(p, "row", TYPE_BIGINT);
    ExprList numbers = {0};
    for (size_t row = 0; row < values->row_count; row++)
        if (number == NULL || !push_expr(p, &numbers, make_bigint(p, (int64_t)row)))
            return false;
    for (uint32_t i = 0; i < out->count; i++)
        if ((out->items[i].expr = choose_by_number(p, number, values->cells + i, values->row_count, out->count)) ==
            NULL)
            return false;
    *values = (ValuesPlan){numbers.items, numbers.count, {&number->column, 1}};
    return true;
}

bool bind_values(Scope *outer, const AstValues *written, const BindTarget *targets, Result *out) {
    Scope scope = scope_for(outer, "VALUES");
    Planner *p = scope.planner;
    size_t count = written->row_count * written->width;
    *out = (Result){.plan = make_plan(p, PLAN_VALUES, NULL, 0)};
    ValuesPlan values = {out->plan != NULL ? PLANNER_ARRAY(p, Expr *, count) : NULL, written->row_count};
    if (values.cells == NULL)
        return false;
    bool correlated = false;
    for (size_t i = 0; i < count; i++) {
        if ((values.cells[i] = bind_assigned(&scope, written->cells[i],
                                             targets != NULL ? &targets[i % written->width] : NULL)) == NULL)
            return false;
        correlated = correlated || expr_has_kind(values.cells[i], EXPR_OUTER);
    }
    for (uint32_t column = 0; column < written->width; column++)
        if (!add_values_column(p, &values, written->width, out))
            return false;
    if (correlated && !choose_cells_by_row(p, &values, out))
        return false;
    out->plan->values = values;
    return true;
}
