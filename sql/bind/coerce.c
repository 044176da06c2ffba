/* Gives expressions the types that their places ask for. */
#include "sql/bind/binder.h"
#include "sql/exec/expr/evaluate.h"
#include "sql/functions/registry.h"
#include "sql/parse/parser.h"
#include "sql/plan/optimize.h"
#include "storage/base/value_text.h"

Expr *settle_type(Planner *p, Expr *expr) {
    return expr != NULL && expr->type == TYPE_NULL ? make_cast(p, expr, TYPE_TEXT) : expr;
}

static bool casts_by(const Expr *expr, Type type, CastKind least) {
    return expr->type == type || expr->type == TYPE_NULL || cast_kind(expr->type, type) >= least;
}

Expr *require_type(Planner *p, Expr *expr, Type type, const char *what) {
    bool numbers = expr != NULL && type_is_number(expr->type) && type_is_number(type);
    if (expr != NULL && !casts_by(expr, type, numbers ? CAST_ASSIGNMENT : CAST_IMPLICIT))
        return fail_at(p, expr->position, SQLSTATE_DATATYPE_MISMATCH, "argument of %s must be type %s, not type %s",
                       what, type_name(type), type_name(expr->type));
    return make_cast(p, expr, type);
}

bool widen_type(Planner *p, Type *type, const Expr *expr, const char *what) {
    Type common = *type;
    if (expr->type != *type && !common_type(*type, expr->type, &common))
        return fail_at(p, expr->position, SQLSTATE_DATATYPE_MISMATCH, "%s types %s and %s cannot be matched", what,
                       type_name(*type), type_name(expr->type));
    *type = common;
    return true;
}

/* NUMERIC holds only whole numbers, so a string that spells another number makes it a DOUBLE. */
Type numeric_type_for(Planner *p, const Expr *expr, Type numeric) {
    Datum whole;
    Error not_whole;
    if (expr->type == TYPE_NULL && !expr->constant.null &&
        !datum_from_text(numeric, expr->constant.as.text, p->arena, &whole, &not_whole) &&
        error_is_about_data(&not_whole))
        return cast_target(TYPE_DOUBLE, numeric);
    return cast_target(expr->type, numeric);
}

bool unify_types(Planner *p, Expr **exprs, uint32_t count, const char *what) {
    Type type = TYPE_NULL;
    for (uint32_t i = 0; i < count; i++)
        if (exprs[i] == NULL || !widen_type(p, &type, exprs[i], what))
            return false;
    for (uint32_t i = 0; i < count && type_element(type) == TYPE_NUMERIC; i++)
        type = numeric_type_for(p, exprs[i], type);
    for (uint32_t i = 0; i < count; i++)
        if ((exprs[i] = make_cast(p, exprs[i], type != TYPE_NULL ? type : TYPE_TEXT)) == NULL)
            return false;
    return true;
}

Expr *assign_to(Planner *p, Expr *expr, const BindTarget *target) {
    if (expr == NULL || casts_by(expr, target->type, CAST_ASSIGNMENT))
        return make_cast(p, expr, target->type);
    fail_at(p, expr->position, SQLSTATE_DATATYPE_MISMATCH, "column \"%s\" is of type %s but expression is of type %s",
            target->name, type_name(target->type), type_name(expr->type));
    hint_conversion(expr->type, target->type, "You will need to rewrite or cast the expression.", p->err);
    return NULL;
}

/* A type that we lack, such as regclass, is cast to by the function of its name, if the host program has one. */
static Expr *cast_by_function(Scope *scope, Expr *expr, const AstType *type) {
    const Function *function = find_function(scope, type->name.text);
    if (function != NULL && (function->row != NULL || function->vector != NULL))
        return call_function(scope->planner, function, (ExprList){&expr, 1});
    sql_unknown_type(type, scope->planner->err);
    return NULL;
}

/* What the numbers in a type's parentheses ask for. */
static Expr *apply_modifiers(Planner *p, Expr *expr, const AstType *type) {
    if (type->length > 0)
        return make_operator(p, "left", expr, make_bigint(p, type->length));
    if (type->scale < 0)
        return expr;
    Expr *scale = make_bigint(p, type->scale);
    if (type->digits == 0)
        return make_operator(p, "round_seconds", expr, scale);
    Expr *args[] = {make_operator(p, "round", expr, scale), make_bigint(p, type->digits), scale};
    return make_cast(p, make_call(p, "check_digits", args, COUNT_OF(args)), type->type);
}

Expr *cast_as_written(Scope *scope, Expr *expr, const AstType *type, uint32_t position) {
    Planner *p = scope->planner;
    if (expr == NULL)
        return NULL;
    if (type->type == TYPE_NULL)
        return cast_by_function(scope, expr, type);
    Type target = type_element(type->type) == TYPE_NUMERIC ? numeric_type_for(p, expr, type->type) : type->type;
    if (casts_by(expr, target, CAST_EXPLICIT))
        return mark_wall_clock(p, apply_modifiers(p, make_cast(p, expr, target), type), !type->with_zone);
    fail_at(p, position, SQLSTATE_CANNOT_COERCE, "cannot cast type %s to %s", type_name(expr->type), type_name(target));
    hint_conversion(expr->type, target, NULL, p->err);
    return NULL;
}

static bool is_constant_node(const Expr *expr, void *unused) {
    return expr->kind != EXPR_COLUMN && expr->kind != EXPR_OUTER && expr->kind != EXPR_SUBQUERY;
}

bool constant_value(Planner *p, Expr *expr, const char *what, Value *out) {
    if (expr == NULL)
        return false;
    if (!expr_walk(expr, is_constant_node, NULL))
        return fail_at(p, expr->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s must be a constant", what);
    if (expr->kind == EXPR_CONSTANT) {
        *out = expr->constant;
        return true;
    }
    return evaluate_constant(expr, p->session, p->arena, out, p->err) || place_error(p, expr->position);
}
