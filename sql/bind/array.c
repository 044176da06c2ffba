/* ARRAY[...], ARRAY(query), and the elements of arrays that are known when the statement is bound. */
#include "storage/base/array.h"
#include "sql/bind/binder.h"

static Expr *collect_rows(Scope *scope, const AstQuery *query) {
    Planner *p = scope->planner;
    Result rows = {0};
    if (!bind_subquery_rows(scope, query, 1, &rows))
        return NULL;
    AggregatePlan aggregate = {.ordered = true};
    Expr *element = settle_type(p, rows.items[0].expr);
    Expr *array = element != NULL ? add_named_aggregate(p, &aggregate, "array_agg", element) : NULL;
    if (array == NULL)
        return NULL;
    return make_scalar_subquery(scope, make_aggregate(p, rows.plan, aggregate),
                                make_coalesce(p, array, make_constant(p, array->type, (Datum){.text = text_of("")})));
}

Expr *bind_array(Scope *scope, const Ast *ast, const AstType *cast) {
    Planner *p = scope->planner;
    if (ast->query != NULL)
        return collect_rows(scope, ast->query);
    if (ast->args.count == 0) /* Like this literal, it takes its type from its place. */
        return make_constant(p, TYPE_NULL, (Datum){.text = text_of("{}")});
    ExprList elements = {0};
    if (!bind_arguments(scope, ast->args, &elements))
        return NULL;
    AstType each = cast != NULL ? *cast : (AstType){0};
    each.type = type_element(each.type);
    for (uint32_t i = 0; cast != NULL && i < elements.count; i++)
        if (!type_is_array(elements.items[i]->type) &&
            (elements.items[i] = cast_as_written(scope, elements.items[i], &each, ast->position)) == NULL)
            return NULL;
    bool wall_clock = are_wall_clock(elements.items, elements.count, 1);
    if (!unify_types(p, elements.items, elements.count, "ARRAY"))
        return NULL;
    return mark_wall_clock(p, make_call(p, "array", elements.items, elements.count), wall_clock);
}

bool list_elements(Planner *p, const Expr *array, bool untyped, ExprList *elements) {
    Type type = untyped ? TYPE_NULL : type_element(array->type);
    if (array->constant.null)
        return push_expr(p, elements, make_null(p, type));
    Array rest = array_open(array->type, array->constant.as);
    for (Value value; array_next(&rest, &value);)
        if (!push_expr(p, elements, expr_constant(p->arena, type, value, p->err)))
            return false;
    return true;
}
