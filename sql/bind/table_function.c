/* Functions that give rows. A table function learns its columns from its arguments, so those are evaluated here; but
 * generate_series and unnest can also take them from a row, and stand in the select list. */
#include "sql/bind/from.h"
#include "sql/bind/select.h"
#include "sql/exec/operators/source.h"
#include "sql/plan/subqueries.h"

static Expr *make_series(Planner *p, Expr *start, Expr *stop, Expr *step, SeriesPlan *series) {
    Expr *column = start != NULL && stop != NULL && step != NULL ? new_column(p, "generate_series", start->type) : NULL;
    *series = (SeriesPlan){start, stop, step, column != NULL ? column->column : 0};
    return column;
}

/* Counts the steps, so that no rounding error builds up. */
static Expr *series_of_doubles(Planner *p, Expr *start, Expr *stop, Expr *step, SeriesPlan *series) {
    Expr *steps = make_operator(p, "/", make_operator(p, "-", stop, start), step);
    steps = make_operator(p, "+", steps, make_constant(p, TYPE_DOUBLE, (Datum){.f = 1e-9})); /* 0.3 / 0.1 is below 3. */
    Expr *last = make_cast(p, make_call(p, "floor", &steps, 1), TYPE_BIGINT);
    return make_operator(
        p, "+", start, make_operator(p, "*", make_series(p, make_bigint(p, 0), last, make_bigint(p, 1), series), step));
}

/* For arguments that need not be constant. It gives the value, over the step that `series` describes. */
static Expr *bind_series(Scope *scope, ExprList args, SeriesPlan *series) {
    static const char name[] = "generate_series";
    Planner *p = scope->planner;
    if (args.count != 2 && args.count != 3)
        return fail_at(p, 0, SQLSTATE_UNDEFINED_FUNCTION, "%s takes (start, stop [, step])", name);
    bool numbers = args.count == 2 || type_is_number(args.items[0]->type) || type_is_number(args.items[1]->type);
    if (numbers && !unify_types(p, args.items, args.count, name))
        return NULL;
    Type type = !numbers                                           ? TYPE_TIMESTAMP
                : type_layout(args.items[0]->type) == LAYOUT_FLOAT ? TYPE_DOUBLE
                                                                   : TYPE_BIGINT;
    Expr *start = require_type(p, args.items[0], type, name), *stop = require_type(p, args.items[1], type, name);
    Expr *step =
        require_type(p, args.count == 3 ? args.items[2] : make_bigint(p, 1), numbers ? type : TYPE_INTERVAL, name);
    if (type != TYPE_DOUBLE)
        return mark_wall_clock(p, make_series(p, start, stop, step, series), are_wall_clock(args.items, 2, 1));
    return reuse(scope, start, 2) && reuse(scope, step, 2) ? series_of_doubles(p, start, stop, step, series) : NULL;
}

static bool bind_elements(Scope *scope, const Ast *call, ExprList *elements, Expr **as_text) {
    if (call->args.count != 1)
        return fail_at(scope->planner, call->position, SQLSTATE_UNDEFINED_FUNCTION, "unnest takes one array");
    const Ast *array = call->args.items[0];
    if (!bind_array(scope, array, elements, as_text))
        return false;
    const Type *declared = array->kind == AST_PARAMETER ? scope->binder->parameters.element_types : NULL;
    for (uint32_t i = 0; declared != NULL && declared[array->parameter] != TYPE_NULL && i < elements->count; i++)
        if ((elements->items[i] = make_cast(scope->planner, elements->items[i], declared[array->parameter])) == NULL)
            return false;
    return unify_types(scope->planner, elements->items, elements->count, "ARRAY");
}

/* Over each place in one of pg_catalog's arrays, which are text. */
static Expr *series_of_places(Scope *scope, Expr *array, SeriesPlan *series) {
    Planner *p = scope->planner;
    Expr *sized[] = {array, make_constant(p, TYPE_INTEGER, (Datum){.i = 1})};
    Expr *size = sized[1] != NULL ? call_function(p, find_function(scope, "array_upper"), (ExprList){sized, 2}) : NULL;
    return make_series(p, make_bigint(p, 1), make_cast(p, size, TYPE_BIGINT), make_bigint(p, 1), series);
}

/* JDBC expands one array twice in a select list, and both calls go in step. */
static Expr *bind_expansion(Scope *scope, const Ast *call) {
    Planner *p = scope->planner;
    Select *select = scope->select;
    SeriesPlan series = {0};
    Expr *array = bind_typed(scope, call->args.items[0]);
    if (array == NULL || !reuse(scope, array, 2) || series_of_places(scope, array, &series) == NULL)
        return NULL;
    if (select->has_series && !expr_equal(select->series.stop, series.stop))
        return fail_at(p, call->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "a select list can expand only one array");
    select->series = select->has_series ? select->series : series;
    select->has_series = true;
    select->many_row_calls++;
    Expr *args[] = {array, make_column(p, select->series.id)};
    return args[1] != NULL ? call_function(p, find_function(scope, call->call->name), (ExprList){args, 2}) : NULL;
}

Expr *bind_series_target(Scope *scope, const Ast *call) {
    Planner *p = scope->planner;
    Select *select = scope->select;
    const char *name = call->call->name;
    if (scope->allows_windows && call->args.count == 1 && strcmp(name, "_pg_expandarray") == 0)
        return bind_expansion(scope, call);
    bool counts = strcmp(name, "generate_series") == 0;
    if (!scope->allows_windows || select->has_series || (!counts && strcmp(name, "unnest") != 0)) {
        fail_at(p, call->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "table function %s cannot be called here", name);
        error_hint(p->err, "Write SELECT * FROM %s(...).", name);
        return NULL;
    }
    select->has_series = true;
    select->many_row_calls++;
    ExprList args = {0};
    if (counts)
        return bind_arguments(scope, call->args, &args) ? bind_series(scope, args, &select->series) : NULL;
    if (!bind_elements(scope, call, &args, NULL))
        return NULL;
    Expr *number =
        make_series(p, make_bigint(p, 0), make_bigint(p, (int64_t)args.count - 1), make_bigint(p, 1), &select->series);
    if (number == NULL)
        return NULL;
    return args.count > 0 ? choose_by_number(p, number, args.items, args.count, 1) : make_null(p, TYPE_TEXT);
}

Plan *plan_generate_series(Planner *p, SeriesPlan series, Plan *input) {
    if (!plan_subqueries(p, &input, series.start) || !plan_subqueries(p, &input, series.stop) ||
        !plan_subqueries(p, &input, series.step))
        return NULL;
    Plan *step = make_step(p, PLAN_GENERATE_SERIES, &input, 1);
    if (step != NULL)
        step->series = series;
    return step;
}

static bool give_column(Planner *p, Plan *plan, const char *name, Expr *value, Result *out) {
    *out = (Result){.plan = plan};
    return plan != NULL && value != NULL && LIST_PUSH(p, *out, ((Output){name, value, value->wall_clock}));
}

/* One of pg_catalog's arrays, which are text. */
static bool unnest_text(Scope *scope, Expr *array, Result *out) {
    Planner *p = scope->planner;
    if (!reuse(scope, array, 2) || !plan_subqueries(p, NULL, array))
        return false;
    SeriesPlan series = {0};
    Expr *picked[] = {array, series_of_places(scope, array, &series)};
    return picked[1] != NULL &&
           give_column(p, plan_generate_series(p, series, make_single_row(p)), "unnest",
                       call_function(p, find_function(scope, "array_element"), (ExprList){picked, 2}), out);
}

static bool bind_unnest(Scope *scope, const Ast *call, Result *out) {
    Planner *p = scope->planner;
    ExprList elements = {0};
    Expr *as_text = NULL;
    if (!bind_elements(scope, call, &elements, find_array_holds(scope) != NULL ? &as_text : NULL))
        return false;
    if (as_text != NULL)
        return unnest_text(scope, as_text, out);
    for (uint32_t i = 0; i < elements.count; i++)
        if (!plan_subqueries(p, NULL, elements.items[i]))
            return false;
    Expr *column = new_column(p, "unnest", elements.count > 0 ? elements.items[0]->type : TYPE_TEXT);
    Plan *values = column != NULL ? make_step(p, PLAN_VALUES, NULL, 0) : NULL;
    if (values == NULL)
        return false;
    values->values = (ValuesPlan){elements.items, elements.count, {&column->column, 1}};
    return give_column(p, values, "unnest", column, out);
}

static bool open_source(Scope *scope, const Ast *call, const Function *function, ExprList args, Result *out) {
    Planner *p = scope->planner;
    SourceArg *values = PLANNER_ARRAY(p, SourceArg, call->args.count);
    if (values == NULL || (function = choose_overload(p, function, args, &(Type){TYPE_NULL})) == NULL)
        return false;
    for (uint32_t i = 0; i < call->args.count; i++) {
        const Ast *arg = call->args.items[i];
        if (i >= args.count && arg->kind != AST_NAMED)
            return fail_at(p, arg->position, SQLSTATE_SYNTAX_ERROR, "positional argument cannot follow named argument");
        Expr *value = i < args.count ? args.items[i] : bind_typed(scope, arg->args.items[0]);
        if (!constant_value(p, value, "an argument of a table function", &values[i].value))
            return false;
        values[i].name = i < args.count ? NULL : arg->name;
        values[i].type = value->type;
    }
    Source *source = function->table(&(SourceCall){function, values, call->args.count, p->session, p->arena}, p->err);
    return source != NULL && bind_source(p, source, out);
}

static bool bind_scalar(Scope *scope, const Ast *call, Result *out) {
    Planner *p = scope->planner;
    Expr *value = bind_typed(scope, call);
    return plan_subqueries(p, NULL, value) && give_column(p, make_single_row(p), call->call->name, value, out);
}

static bool bind_function_rows(Scope *scope, const Ast *call, Result *out) {
    Planner *p = scope->planner;
    const char *name = call->call->name;
    const Function *function = find_function(scope, name);
    if (strcmp(name, "unnest") == 0)
        return bind_unnest(scope, call, out);
    if (function == NULL || function->table == NULL)
        return bind_scalar(scope, call, out);
    AstList positional = {call->args.items, 0};
    while (positional.count < call->args.count && call->args.items[positional.count]->kind != AST_NAMED)
        positional.count++;
    ExprList args = {0};
    if (!bind_arguments(scope, positional, &args))
        return false;
    bool varies = false;
    for (uint32_t i = 0; i < args.count; i++)
        varies |= expr_has_kind(args.items[i], EXPR_OUTER) || expr_has_kind(args.items[i], EXPR_SUBQUERY);
    if (strcmp(name, "generate_series") != 0)
        return open_source(scope, call, function, args, out);
    if (!varies) {
        bool wall_clock = are_wall_clock(args.items, args.count, 1);
        if (!open_source(scope, call, function, args, out))
            return false;
        out->items->wall_clock = wall_clock;
        return true;
    }
    SeriesPlan series = {0};
    Expr *value = bind_series(scope, args, &series);
    return value != NULL && give_column(p, plan_generate_series(p, series, make_single_row(p)), name, value, out);
}

bool bind_table_function(Scope scope, const AstFrom *item, Result *out) {
    Planner *p = scope.planner;
    scope.clause = "functions in FROM";
    if (!bind_function_rows(&scope, item->function, out))
        return place_error(p, item->position);
    Output *first = out->items;
    if (out->count == 1 && item->alias.text != NULL && strcmp(first->name, item->function->call->name) == 0) {
        first->name = item->column_aliases.count > 0 ? item->column_aliases.items[0].text : item->alias.text;
        if (first->expr->kind == EXPR_COLUMN)
            p->columns[first->expr->column].name = first->name;
    }
    if (!item->with_ordinality)
        return true;
    Expr *number = number_rows(p, &out->plan, (WindowPlan){0});
    return number != NULL && LIST_PUSH(p, *out, ((Output){"ordinality", number}));
}
