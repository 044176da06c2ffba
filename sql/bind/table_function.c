/* Functions that give rows. A table function learns its columns from its arguments, so those are evaluated here; but
 * generate_series and unnest can also take them from a row, and stand in the select list. */
#include "sql/bind/from.h"
#include "sql/bind/select.h"
#include "sql/exec/operators/query_source.h"
#include "sql/parse/parser.h"
#include "sql/plan/subqueries.h"

static Expr *make_series(Planner *p, Expr *start, Expr *stop, Expr *step, GenerateSeriesPlan *series) {
    Expr *column = start != NULL && stop != NULL && step != NULL ? new_column(p, "generate_series", start->type) : NULL;
    *series = (GenerateSeriesPlan){start, stop, step, column != NULL ? column->column : 0};
    return column;
}

/* Counts the steps, so that no rounding error builds up. */
static Expr *series_of_doubles(Planner *p, Expr *start, Expr *stop, Expr *step, GenerateSeriesPlan *series) {
    Expr *steps = make_operator(p, "/", make_operator(p, "-", stop, start), step);
    steps = make_operator(p, "+", steps, make_constant(p, TYPE_DOUBLE, (Datum){.f = 1e-9})); /* 0.3 / 0.1 is below 3. */
    Expr *last = make_cast(p, make_call(p, "floor", &steps, 1), TYPE_BIGINT);
    return make_operator(
        p, "+", start, make_operator(p, "*", make_series(p, make_bigint(p, 0), last, make_bigint(p, 1), series), step));
}

/* For arguments that need not be constant. It gives the value, over the step that `series` describes. */
static Expr *bind_series(Scope *scope, ExprList args, GenerateSeriesPlan *series) {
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

/* Makes the series long enough for one more array, which it gives in a form that costs nothing to evaluate again. */
static Expr *expand_array(Planner *p, Expansion *expansion, Expr *array) {
    if (array->kind != EXPR_CONSTANT) {
        Expr *column = mark_wall_clock(p, new_column(p, "array", array->type), array->wall_clock);
        if (column == NULL || !add_projected_as(p, &expansion->arrays, array, column->column))
            return NULL;
        array = column;
    }
    Expr *stop = make_cast(p, make_call(p, "cardinality", &array, 1), TYPE_BIGINT);
    if (expansion->place == NULL)
        expansion->place = make_series(p, make_bigint(p, 1), stop, make_bigint(p, 1), &expansion->series);
    else
        expansion->series.stop = make_operator(p, "greatest", expansion->series.stop, stop);
    return expansion->place != NULL && expansion->series.stop != NULL ? array : NULL;
}

bool expands_array(const Function *function) {
    return function != NULL && (function->per_element || function->unnested);
}

/* All the calls of one expansion go in step. */
static Expr *call_per_element(Planner *p, const Function *function, ExprList args, Expansion *expansion) {
    Expr *call = push_expr(p, &args, make_bigint(p, 0)) ? call_function(p, function, args) : NULL;
    if (call == NULL || (call->args[0] = expand_array(p, expansion, call->args[0])) == NULL)
        return NULL;
    return (call->args[args.count - 1] = make_column(p, expansion->series.id)) != NULL ? call : NULL;
}

static Expr *bind_per_element(Scope *scope, const Function *function, AstList asts, Expansion *expansion) {
    Planner *p = scope->planner;
    ExprList args = {0}, array = {0};
    if (!bind_arguments(scope, asts, &args))
        return NULL;
    if (function->per_element)
        return call_per_element(p, function, args, expansion);
    Expr *element = push_expr(p, &array, call_function(p, function, args))
                        ? call_per_element(p, find_function(scope, "unnest"), array, expansion)
                        : NULL;
    /* Arrays do not nest, so each match comes as the text of its array. */
    return strcmp(function->name, "regexp_matches") == 0 ? make_cast(p, element, TYPE_ARRAY | TYPE_TEXT) : element;
}

Expr *bind_series_target(Scope *scope, const Ast *call, const Function *function) {
    Planner *p = scope->planner;
    Select *select = scope->select;
    const char *name = call->call->name;
    bool fits =
        scope->allows_series && (expands_array(function) ? !select->has_series || select->expansion.place != NULL
                                                         : !select->has_series && strcmp(name, "generate_series") == 0);
    if (!fits) {
        fail_at(p, call->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "table function %s cannot be called here", name);
        error_hint(p->err, "Write SELECT * FROM %s(...).", name);
        return NULL;
    }
    select->many_row_calls++;
    ExprList args = {0};
    Scope inner = *scope;
    inner.allows_series = false;
    Expr *value = expands_array(function) ? bind_per_element(&inner, function, call->args, &select->expansion)
                  : bind_arguments(&inner, call->args, &args) ? bind_series(scope, args, &select->expansion.series)
                                                              : NULL;
    select->has_series = true;
    return value;
}

Plan *plan_expansion(Planner *p, Expansion expansion, Plan *input) {
    GenerateSeriesPlan series = expansion.series;
    for (uint32_t i = 0; i < expansion.arrays.ids.count; i++)
        if (!plan_subqueries(p, &input, expansion.arrays.exprs[i]))
            return NULL;
    input = make_project(p, input, expansion.arrays);
    if (!plan_subqueries(p, &input, series.start) || !plan_subqueries(p, &input, series.stop) ||
        !plan_subqueries(p, &input, series.step))
        return NULL;
    Plan *step = make_plan(p, PLAN_GENERATE_SERIES, &input, 1);
    if (step != NULL)
        step->series = series;
    return step;
}

static bool add_output(Planner *p, const char *name, Expr *value, Result *out) {
    return value != NULL && LIST_PUSH(p, *out, ((Output){name, value, value->wall_clock}));
}

static bool give_column(Planner *p, Plan *plan, const char *name, Expr *value, Result *out) {
    *out = (Result){.plan = plan};
    return plan != NULL && add_output(p, name, value, out);
}

/* In FROM, unnest takes several arrays, and gives a column for each. */
static bool expand_in_from(Scope *scope, const Ast *call, const Function *function, Result *out) {
    Planner *p = scope->planner;
    Expansion expansion = {0};
    bool several = function->per_element && declared_arg_count(function) == 2 && call->args.count > 1;
    *out = (Result){0};
    for (uint32_t i = 0; i < (several ? call->args.count : 1); i++) {
        Expr *value =
            bind_per_element(scope, function, several ? (AstList){&call->args.items[i], 1} : call->args, &expansion);
        if (!plan_subqueries(p, NULL, value) || !add_output(p, function->name, value, out))
            return false;
    }
    return (out->plan = plan_expansion(p, expansion, make_single_row(p))) != NULL;
}

/* Whoever may call the function may have what its query gives. */
static bool bind_function_query(Scope *scope, const Ast *call, const char *sql, Result *out) {
    const AstQuery *query = parse_query_text(text_of(sql), scope->planner->arena, scope->planner->err);
    /* Its text stands as its schema, so that only calls with the same query share a plan. */
    AstRelation name = {.schema = sql, .name = call->call->name, .position = call->position};
    bool withholds = scope->binder->withholds;
    scope->binder->withholds = false;
    bool bound = query != NULL && read_view(scope, &name, query, (AstNames){0}, out);
    scope->binder->withholds = withholds;
    return bound;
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
    if (source == NULL || source->run != NULL)
        return source != NULL && bind_source(p, source, out);
    return bind_function_query(scope, call, ((QuerySource *)source)->sql, out);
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
    if (expands_array(function))
        return expand_in_from(scope, call, function, out);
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
    Expansion expansion = {0};
    Expr *value = bind_series(scope, args, &expansion.series);
    return value != NULL && give_column(p, plan_expansion(p, expansion, make_single_row(p)), name, value, out);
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
    const Function *function = find_function(&scope, item->function->call->name);
    return add_output(p, "ordinality",
                      expands_array(function) ? make_column(p, out->plan->series.id)
                                              : number_rows(p, &out->plan, (WindowPlan){0}),
                      out);
}
