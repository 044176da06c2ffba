/* Calls of functions and operators. */
#include "sql/bind/select.h"
#include "sql/bind/system_tables.h"
#include "sql/bind/withheld.h"
#include "sql/functions/registry.h"
#include "sql/parse/parser.h"
#include "sql/session/session.h"

bool is_call_of(const Ast *ast, const char *name) {
    return ast->kind == AST_CALL && strcmp(ast->call->name, name) == 0;
}

bool bind_arguments(Scope *scope, AstList asts, ExprList *args) {
    for (uint32_t i = 0; i < asts.count; i++)
        if (!push_expr(scope->planner, args, bind_expr(scope, asts.items[i])))
            return false;
    return true;
}

const Function *find_function(const Scope *scope, const char *name) {
    const Function *function = function_find(name);
    if (function != NULL)
        return function->hidden ? NULL : function;
    const SystemSchema *schema = NULL;
    for (size_t i = 0; (schema = system_schema_at(scope->planner->session->database, i)) != NULL; i++)
        for (function = schema->functions; function != NULL && function->name != NULL; function++)
            if (strcmp(function->name, name) == 0)
                return function;
    return NULL;
}

static Type taken_type(const Function *function, uint32_t index) {
    return function->args[MIN(index, (uint32_t)declared_arg_count(function) - 1)];
}

static bool takes(const Function *function, ExprList args) {
    bool fits =
        function->variadic ? args.count >= declared_arg_count(function) : args.count == declared_arg_count(function);
    for (uint32_t i = 0; fits && i < args.count; i++)
        fits = !type_is_valid(taken_type(function, i)) ||
               cast_kind(args.items[i]->type, taken_type(function, i)) == CAST_IMPLICIT;
    return fits;
}

/* A host program's functions are few and plain, so the first overload that fits will do. */
static const Function *choose_host_overload(Planner *p, const Function *first, ExprList args) {
    for (const Function *function = first; function->name != NULL; function++) {
        if (strcmp(function->name, first->name) != 0 || !takes(function, args))
            continue;
        for (uint32_t i = 0; i < args.count; i++)
            if ((args.items[i] =
                     make_cast(p, args.items[i],
                               type_is_valid(taken_type(function, i)) ? taken_type(function, i) : TYPE_TEXT)) == NULL)
                return NULL;
        return function;
    }
    return fail_at(p, 0, SQLSTATE_UNDEFINED_FUNCTION, "function %s does not take these arguments", first->name);
}

const Function *choose_overload(Planner *p, const Function *first, ExprList args, Type *result) {
    if (!check_may_call(p->session, first, p->err))
        return NULL;
    if (function_find(first->name) != NULL)
        return resolve_call(p, first->name, args.items, args.count, result);
    const Function *function = choose_host_overload(p, first, args);
    *result = function != NULL ? function->result : TYPE_NULL;
    return function;
}

Expr *call_function(Planner *p, const Function *first, ExprList args) {
    Type result = TYPE_NULL;
    bool wall_clock = gives_wall_clock(first->name, args);
    const Function *function = choose_overload(p, first, args, &result);
    Expr *call = function != NULL ? make_expr(p, EXPR_CALL, result, args.items, args.count) : NULL;
    if (call != NULL)
        call->function = function;
    return mark_wall_clock(p, call, wall_clock);
}

static Expr *bind_coalesce(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    ExprList args = {0};
    if (ast->args.count == 0)
        return fail_at(p, ast->position, SQLSTATE_SYNTAX_ERROR, "coalesce needs an argument");
    if (!bind_arguments(scope, ast->args, &args))
        return NULL;
    bool wall_clock = are_wall_clock(args.items, args.count, 1);
    if (!unify_types(p, args.items, args.count, "COALESCE"))
        return NULL;
    return mark_wall_clock(p, make_expr(p, EXPR_COALESCE, args.items[0]->type, args.items, args.count), wall_clock);
}

static Expr *bind_increment(Scope *scope, const Ast *ast) {
    ExprList args = {0};
    return bind_counter_arguments(scope, ast, &args, &(const char *){NULL}) ? args.items[0] : NULL;
}

/* make_interval is mostly called with names, as in make_interval(secs => 5). */
static Expr *bind_make_interval(Scope *scope, const Ast *ast) {
    static const char *const parts[] = {"years", "months", "weeks", "days", "hours", "mins", "secs"};
    Planner *p = scope->planner;
    Expr *args[COUNT_OF(parts)] = {0};
    for (uint32_t i = 0; i < ast->args.count; i++) {
        const Ast *arg = ast->args.items[i];
        size_t part = arg->kind == AST_NAMED ? 0 : i;
        while (arg->kind == AST_NAMED && part < COUNT_OF(parts) && strcmp(parts[part], arg->name) != 0)
            part++;
        if (part >= COUNT_OF(parts) || args[part] != NULL)
            return fail_at(p, arg->position, SQLSTATE_UNDEFINED_FUNCTION,
                           "make_interval takes years, months, weeks, days, hours, mins and secs, each once");
        if ((args[part] = bind_expr(scope, arg->kind == AST_NAMED ? arg->args.items[0] : arg)) == NULL)
            return NULL;
    }
    for (size_t part = 0; part < COUNT_OF(parts); part++)
        if (args[part] == NULL)
            args[part] = make_constant(p, TYPE_INTEGER, (Datum){0});
    return make_call(p, "make_interval", args, COUNT_OF(parts));
}

static bool check_plain(Planner *p, const Ast *ast) {
    const AstCall *call = ast->call;
    const char *extra = call->star              ? "*"
                        : call->distinct        ? "DISTINCT"
                        : call->within_group    ? "WITHIN GROUP"
                        : call->order.count > 0 ? "ORDER BY"
                        : call->filter != NULL  ? "FILTER"
                        : call->over != NULL    ? "OVER"
                                                : NULL;
    return extra == NULL || fail_at(p, ast->position, SQLSTATE_WRONG_OBJECT_TYPE,
                                    "%s specified, but %s is not an aggregate function", extra, call->name);
}

/* Those that the binder works out itself. */
typedef Expr *SpecialCall(Scope *scope, const Ast *ast);

static const struct {
    const char *name;
    SpecialCall *bind;
} specials[] = {
    {"coalesce", bind_coalesce},
    {"grouping", bind_grouping},
    {"increment", bind_increment},
    {"interpolate", bind_fill},
    {"locf", bind_fill},
    {"make_interval", bind_make_interval},
    {"time_bucket", bind_time_bucket},
    {"time_bucket_gapfill", bind_gapfill},
    {"timezone", bind_at_time_zone},
};

static SpecialCall *find_special(const char *name) {
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        if (strcmp(specials[i].name, name) == 0)
            return specials[i].bind;
    return NULL;
}

/* For the functions of other engines. */
static const char *substitute_for(const char *name) {
    static const char *const substitutes[][2] = {
        {" quantile quantile_cont approx_quantile percentile ", "percentile_cont(0.9) WITHIN GROUP (ORDER BY x)"},
        {" quantile_disc ", "percentile_disc(0.9) WITHIN GROUP (ORDER BY x)"},
        {" approx_count_distinct uniq ", "count(DISTINCT x)"},
        {" count_if countif ", "count(*) FILTER (WHERE condition)"},
        {" max_by min_by argmax argmin ", "arg_max or arg_min"},
        {" geomean ", "exp(avg(ln(x)))"},
        {" group_concat listagg ", "string_agg"},
        {" list grouparray ", "array_agg"},
        {" if iif ", "CASE WHEN condition THEN a ELSE b END"},
        {" ifnull nvl ", "coalesce"},
        {" epoch epoch_ms year month day hour minute second ", "extract(field FROM ts)"},
        {" date_diff datediff ", "extract(epoch FROM b - a)"},
        {" strftime printf ", "to_char"},
        {" strptime ", "to_timestamp(text, pattern)"},
        {" range ", "generate_series"},
        {" delta irate derivative ", "increment, increase or rate"}};
    return sql_find_listed(name, substitutes, COUNT_OF(substitutes));
}

void *fail_unknown_function(Planner *p, const Ast *call) {
    const char *name = call->call->name, *substitute = substitute_for(name);
    if (call->call->is_operator)
        return fail_at(p, call->position, SQLSTATE_UNDEFINED_FUNCTION, "operator does not exist: %s", name);
    fail_at(p, call->position, SQLSTATE_UNDEFINED_FUNCTION, "function %s does not exist", name);
    if (substitute != NULL) {
        error_hint(p->err, "Use %s.", substitute);
        return NULL;
    }
    Nearest nearest = {.wanted = text_of(name)};
    for (size_t i = 0; i < COUNT_OF(specials); i++)
        nearest_offer(&nearest, specials[i].name);
    for (size_t i = 0; i < function_count(); i++)
        if (!function_at(i)->hidden)
            nearest_offer(&nearest, function_at(i)->name);
    error_hint(p->err, "sys.functions lists the functions.");
    return suggest(p, &nearest);
}

/* A type's name serves as a function that casts to it, as in date(ts). */
static Expr *bind_cast_call(Scope *scope, const Ast *ast) {
    AstType type = {sql_type_called(ast->call->name), .with_zone = is_call_of(ast, "timestamptz"), .scale = -1};
    if (type.type == TYPE_NULL || ast->args.count != 1)
        return fail_unknown_function(scope->planner, ast);
    return check_plain(scope->planner, ast)
               ? cast_as_written(scope, bind_expr(scope, ast->args.items[0]), &type, ast->position)
               : NULL;
}

Expr *bind_call(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    const AstCall *call = ast->call;
    SpecialCall *special = call->is_operator ? NULL : find_special(call->name);
    if (special != NULL)
        return check_plain(p, ast) ? special(scope, ast) : NULL;
    const Function *function = find_function(scope, call->name);
    if (is_counter_function(call->name) || (function != NULL && function->aggregate != NULL))
        return call->over != NULL ? bind_window_call(scope, ast) : bind_aggregate(scope, ast);
    if (function == NULL)
        return bind_cast_call(scope, ast);
    if (function->window != NULL)
        return bind_window_call(scope, ast);
    if (!check_plain(p, ast))
        return NULL;
    if (function->table != NULL || expands_array(function))
        return bind_series_target(scope, ast, function);
    ExprList args = {0};
    Expr *expr = bind_arguments(scope, ast->args, &args) ? call_function(p, function, args) : NULL;
    scope->binder->volatile_calls += expr != NULL && expr->function->per_row;
    return expr;
}
