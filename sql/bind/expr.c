/* Binds expressions: the simple kinds here, and the rest by way of their own files. */
#include "sql/bind/binder.h"
#include "sql/bind/pg_columns.h"

static Expr *bind_node(Scope *scope, const Ast *ast, bool truth_only);

static Expr *bind_boolean(Scope *scope, const Ast *ast, const char *what, bool truth_only) {
    return require_type(scope->planner, bind_node(scope, ast, truth_only), TYPE_BOOLEAN, what);
}

Expr *bind_expr(Scope *scope, const Ast *ast) { return bind_node(scope, ast, false); }
Expr *bind_typed(Scope *scope, const Ast *ast) { return settle_type(scope->planner, bind_expr(scope, ast)); }
Expr *bind_condition(Scope *scope, const Ast *ast, const char *what) { return bind_boolean(scope, ast, what, true); }

static Expr *bind_literal(Planner *p, const Ast *ast) {
    if (ast->type == TYPE_NULL)
        return make_null(p, TYPE_NULL);
    return make_constant(p, ast->type == TYPE_TEXT ? TYPE_NULL : ast->type, ast->literal);
}

static Expr *bind_parameter(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    Parameters parameters = scope->binder->parameters;
    if (ast->parameter >= parameters.count || scope->binder->view_position != 0)
        return fail_at(p, ast->position, "42P02", "there is no parameter $%u", ast->parameter + 1);
    Type type = parameters.types[ast->parameter];
    Value value = parameters.values != NULL ? parameters.values[ast->parameter] : (Value){.null = true};
    if (value.null)
        value.as = (Datum){.wide = parameters.values == NULL && type == TYPE_NULL ? ast->parameter + 1 : 0};
    return expr_constant(p->arena, type, value, p->err);
}

static Expr *bind_junction(Scope *scope, const Ast *ast, bool truth_only) {
    Planner *p = scope->planner;
    bool all = ast->kind == AST_AND;
    Expr *expr = expr_new(p->arena, all ? EXPR_AND : EXPR_OR, TYPE_BOOLEAN, ast->args.count, p->err);
    for (uint32_t i = 0; i < ast->args.count && expr != NULL; i++)
        if ((expr->args[i] = bind_boolean(scope, ast->args.items[i], all ? "AND" : "OR", truth_only)) == NULL)
            return NULL;
    return expr;
}

static Expr *bind_not(Scope *scope, const Ast *operand) {
    if (operand->kind == AST_IS_NULL)
        return bind_null_test(scope, operand->args.items[0], true);
    return make_not(scope->planner, bind_boolean(scope, operand, "NOT", false));
}

static Expr *bind_case(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    uint32_t first = ast->kind == AST_CASE_OF, count = ast->args.count - first;
    Ast *const *args = ast->args.items + first;
    Expr *operand = first ? bind_expr(scope, ast->args.items[0]) : NULL;
    if (first && !reuse(scope, operand, count / 2))
        return NULL;
    Expr *expr = expr_new(p->arena, EXPR_CASE, TYPE_NULL, count, p->err);
    ExprList results = {0};
    for (uint32_t i = 0; i < count && expr != NULL; i += 2) {
        if (i + 1 < count) {
            expr->args[i] =
                first ? compare_values(p, COMPARE_EQUAL, operand, bind_expr(scope, args[i]), args[i]->position)
                      : bind_condition(scope, args[i], "CASE/WHEN");
            if (expr->args[i] == NULL)
                return NULL;
        }
        if (!push_expr(p, &results, bind_expr(scope, args[MIN(i + 1, count - 1)])))
            return NULL;
    }
    bool wall_clock = are_wall_clock(results.items, results.count, 1);
    if (expr == NULL || !unify_types(p, results.items, results.count, "CASE"))
        return NULL;
    for (uint32_t i = 0; i < results.count; i++)
        expr->args[MIN(2 * i + 1, count - 1)] = results.items[i];
    expr->type = results.items[0]->type;
    return mark_wall_clock(p, expr, wall_clock);
}

static Expr *bind_cast(Scope *scope, const Ast *ast) {
    const Ast *operand = ast->args.items[0];
    /* The function regclass turns a name into an OID and an OID into a name, so a second cast would undo the first. */
    if (operand->kind == AST_CAST && ast->cast->type == TYPE_NULL && operand->cast->type == TYPE_NULL &&
        strcmp(ast->cast->name.text, operand->cast->name.text) == 0)
        return bind_expr(scope, operand);
    bool casts_elements = operand->kind == AST_ARRAY && type_is_array(ast->cast->type);
    Expr *value = casts_elements ? bind_array(scope, operand, ast->cast) : bind_expr(scope, operand);
    value = int2vector_for_cast(scope->planner, operand, value, ast->cast->type);
    return cast_as_written(scope, value, ast->cast, ast->position);
}

/* ANY (ARRAY(query)) is bound as ANY (query), which can be a join, where an array would be searched for each row. */
static Expr *bind_any_or_all(Scope *scope, const Ast *ast, bool truth_only) {
    Ast test = *ast;
    if (ast->query == NULL && ast->args.count == 2 && ast->args.items[1]->kind == AST_ARRAY)
        test.query = ast->args.items[1]->query;
    if (test.query == NULL)
        return bind_array_test(scope, ast);
    test.args.count = 1;
    return bind_quantified(scope, &test, truth_only);
}

static Expr *bind_by_kind(Scope *scope, const Ast *ast, bool truth_only) {
    Planner *p = scope->planner;
    switch (ast->kind) {
    case AST_LITERAL: return bind_literal(p, ast);
    case AST_PARAMETER: return bind_parameter(scope, ast);
    case AST_COLUMN: return bind_column(scope, ast);
    case AST_CALL: return bind_call(scope, ast);
    case AST_CAST: return bind_cast(scope, ast);
    case AST_COMPARE: return bind_comparison(scope, ast);
    case AST_AND:
    case AST_OR: return bind_junction(scope, ast, truth_only);
    case AST_NOT: return bind_not(scope, ast->args.items[0]);
    case AST_IS_NULL: return bind_null_test(scope, ast->args.items[0], false);
    case AST_BETWEEN:
    case AST_BETWEEN_SYMMETRIC: return bind_between(scope, ast);
    case AST_IN: return bind_in_list(scope, ast);
    case AST_CASE:
    case AST_CASE_OF: return bind_case(scope, ast);
    case AST_SUBQUERY: return bind_scalar_subquery(scope, ast->query, 0, 1);
    case AST_EXISTS: return bind_exists(scope, ast->query);
    case AST_ANY:
    case AST_ALL: return bind_any_or_all(scope, ast, truth_only);
    case AST_ARRAY: return bind_array(scope, ast, NULL);
    case AST_ROW: return fail_at(p, ast->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "a row can only be compared");
    case AST_NAMED:
        return fail_at(p, ast->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "only table functions take named arguments");
    case AST_STAR:
        fail_at(p, ast->position, SQLSTATE_SYNTAX_ERROR, "* is not allowed here");
        error_hint(p->err, "A whole row can only be counted or tested for NULL. Name a column.");
        return NULL;
    default: return fail_at(p, ast->position, SQLSTATE_SYNTAX_ERROR, "DEFAULT is not allowed here");
    }
}

static Expr *bind_node(Scope *scope, const Ast *ast, bool truth_only) {
    Binder *binder = scope->binder;
    if (!enter(binder, ast->position, 1))
        return NULL;
    Expr *expr = bind_by_kind(scope, ast, truth_only);
    leave(binder);
    if (expr == NULL)
        return place_error(scope->planner, ast->position);
    expr->position = binder->view_position != 0 ? binder->view_position : ast->position;
    return expr;
}

/* NULL unless the expression has a name of its own, which then wins over that of a cast or a CASE around it. */
static const char *own_name(const Ast *ast) {
    switch (ast->kind) {
    case AST_COLUMN: return ast->column.name;
    case AST_CALL:
        if (ast->args.count > 0 && (is_call_of(ast, "array_element") || is_call_of(ast, "array_slice")))
            return own_name(ast->args.items[0]);
        return ast->call->is_operator ? NULL : ast->call->name;
    case AST_ARRAY: return "array";
    case AST_CAST: return own_name(ast->args.items[0]);
    case AST_CASE:
    case AST_CASE_OF: return own_name(ast->args.items[ast->args.count - 1]);
    case AST_EXISTS: return "exists";
    case AST_SUBQUERY: {
        const AstQuery *query = ast->query;
        while (query->kind == QUERY_SET_OPERATION)
            query = query->set.inputs[0];
        if (query->kind != QUERY_SELECT || query->select.target_count == 0)
            return NULL;
        const AstTarget *target = &query->select.targets[0];
        return target->alias != NULL ? target->alias : own_name(target->expr);
    }
    default: return NULL;
    }
}

const char *default_name(const Ast *ast) {
    const char *name = own_name(ast);
    if (name != NULL)
        return name;
    if (ast->kind != AST_CAST)
        return ast->kind == AST_CASE || ast->kind == AST_CASE_OF ? "case" : "?column?";
    if (ast->cast->digits > 0)
        return "numeric";
    Type type = type_element(ast->cast->type);
    return type == TYPE_BOOLEAN || type_is_number(type) ? type_info(type)->pg.name : ast->cast->name.text;
}
