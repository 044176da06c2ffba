/* Constructors of expressions. */
#include "sql/functions/registry.h"
#include "sql/plan/planner.h"
#include "storage/base/value_text.h"

Expr *new_column(Planner *p, const char *name, Type type) {
    ColumnId id = p->column_count;
    if (id == MAX_PLAN_COLUMNS)
        return fail_too_complex(p);
    if (!arena_make_room(p->arena, &p->facts, id, sizeof *p->facts, p->err) ||
        !ARENA_PUSH(p->arena, p->columns, p->column_count, ((Field){name, type}), p->err))
        return NULL;
    p->facts[id] = (PlannedColumn){0};
    return make_column(p, id);
}

Expr *make_column(Planner *p, ColumnId id) { return expr_column(p->arena, id, p->columns[id].type, p->err); }
Expr *make_constant(Planner *p, Type type, Datum datum) {
    return expr_constant(p->arena, type, (Value){.as = datum}, p->err);
}
Expr *make_null(Planner *p, Type type) { return expr_constant(p->arena, type, (Value){.null = true}, p->err); }
Expr *make_boolean(Planner *p, bool value) { return make_constant(p, TYPE_BOOLEAN, (Datum){.wide = value}); }
Expr *make_bigint(Planner *p, int64_t value) { return make_constant(p, TYPE_BIGINT, (Datum){.i = value}); }

Expr *make_expr(Planner *p, ExprKind kind, Type type, Expr *const *args, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (args[i] == NULL)
            return NULL;
    Expr *expr = expr_new(p->arena, kind, type, count, p->err);
    if (expr != NULL && count > 0) {
        memcpy(expr->args, args, count * sizeof(Expr *));
        expr->position = args[0]->position;
    }
    return expr;
}

Expr *make_not(Planner *p, Expr *arg) { return make_expr(p, EXPR_NOT, TYPE_BOOLEAN, &arg, 1); }
Expr *make_is_null(Planner *p, Expr *arg) { return make_expr(p, EXPR_IS_NULL, TYPE_BOOLEAN, &arg, 1); }
Expr *make_and(Planner *p, Expr *a, Expr *b) { return make_expr(p, EXPR_AND, TYPE_BOOLEAN, (Expr *[]){a, b}, 2); }
Expr *make_or(Planner *p, Expr *a, Expr *b) { return make_expr(p, EXPR_OR, TYPE_BOOLEAN, (Expr *[]){a, b}, 2); }

Expr *make_junction(Planner *p, ExprKind kind, ExprList terms) {
    if (terms.count == 0)
        return make_boolean(p, kind == EXPR_AND);
    return terms.count == 1 ? terms.items[0] : make_expr(p, kind, TYPE_BOOLEAN, terms.items, terms.count);
}

Expr *make_compare(Planner *p, Comparison comparison, Expr *a, Expr *b) {
    Expr *expr = make_expr(p, EXPR_COMPARE, TYPE_BOOLEAN, (Expr *[]){a, b}, 2);
    if (expr != NULL)
        expr->comparison = comparison;
    return expr;
}

Expr *make_case(Planner *p, Expr *when, Expr *then, Expr *otherwise) {
    return then != NULL ? make_expr(p, EXPR_CASE, then->type, (Expr *[]){when, then, otherwise}, 3) : NULL;
}

Expr *make_coalesce(Planner *p, Expr *a, Expr *b) {
    return a != NULL ? make_expr(p, EXPR_COALESCE, a->type, (Expr *[]){a, b}, 2) : NULL;
}

/* Leaves `*out` as it is unless the text names a time by the clock. */
static bool read_relative_time(Planner *p, Text text, Type type, Expr **out) {
    static const char *const days[] = {"yesterday", "today", "tomorrow"};
    size_t day = 0;
    while (day < COUNT_OF(days) && !text_is(text, days[day]))
        day++;
    if (day == COUNT_OF(days) && !text_is(text, "now"))
        return true;
    Expr *time = make_call(p, "now", NULL, 0);
    if (day < COUNT_OF(days))
        time = make_operator(p, "+", make_cast(p, time, TYPE_DATE), make_bigint(p, (int64_t)day - 1));
    return (*out = make_cast(p, time, type)) != NULL;
}

static Expr *give_type(Planner *p, const Expr *untyped, Type type) {
    Value value = {.null = untyped->constant.null};
    if (value.null && untyped->constant.as.u > 0)
        p->parameter_types[untyped->constant.as.u - 1] = type;
    Expr *relative = NULL;
    if (!value.null && (type == TYPE_TIMESTAMP || type == TYPE_DATE) &&
        (!read_relative_time(p, text_trim(untyped->constant.as.text), type, &relative) || relative != NULL))
        return relative;
    if (!value.null && !datum_from_text(type, untyped->constant.as.text, p->arena, &value.as, p->err))
        return place_error(p, untyped->position);
    Expr *typed = expr_constant(p->arena, type, value, p->err);
    if (typed != NULL)
        typed->position = untyped->position;
    return typed;
}

Expr *make_cast(Planner *p, Expr *expr, Type type) {
    if (expr == NULL || expr->type == type)
        return expr;
    if (expr->type == TYPE_NULL)
        return give_type(p, expr, type);
    Expr *cast = make_expr(p, EXPR_CALL, type, &expr, 1);
    if (cast != NULL)
        cast->function = cast_function(expr->type, type);
    return cast;
}

/* A mask such as 0x8000000000000000 is a NUMERIC, which cannot narrow to a BIGINT but can to a UBIGINT. */
static bool needs_unsigned(const Expr *arg, Type wanted) {
    return wanted == TYPE_BIGINT && arg->type == TYPE_NUMERIC && arg->kind == EXPR_CONSTANT && !arg->constant.null &&
           arg->constant.as.wide > INT64_MAX && arg->constant.as.wide <= UINT64_MAX;
}

const Function *resolve_call(Planner *p, const char *name, Expr **args, uint32_t count, Type *result) {
    Type *types = PLANNER_ARRAY(p, Type, count);
    for (uint32_t i = 0; i < count && types != NULL; i++) {
        if (args[i] == NULL)
            return NULL;
        types[i] = args[i]->type;
    }
    const Function *function = types != NULL ? function_resolve(name, types, count, result, p->err) : NULL;
    for (uint32_t i = 0; i < count && function != NULL; i++) {
        if (needs_unsigned(args[i], types[i])) {
            args[i] = make_cast(p, args[i], TYPE_UBIGINT);
            return resolve_call(p, name, args, count, result);
        }
    }
    for (uint32_t i = 0; i < count && function != NULL; i++)
        if ((args[i] = make_cast(p, args[i], types[i] != TYPE_NULL ? types[i] : TYPE_TEXT)) == NULL)
            return NULL;
    return function;
}

Expr *make_call(Planner *p, const char *name, Expr **args, uint32_t count) {
    Type result = TYPE_NULL;
    const Function *function = resolve_call(p, name, args, count, &result);
    Expr *call = function != NULL ? make_expr(p, EXPR_CALL, result, args, count) : NULL;
    if (call != NULL)
        call->function = function;
    return call;
}

Expr *make_operator(Planner *p, const char *symbol, Expr *a, Expr *b) {
    return make_call(p, symbol, (Expr *[]){a, b}, 2);
}

Expr *map_arguments(Planner *p, Expr *expr, ExprChange *change, void *context) {
    Expr *result = expr;
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        Expr *arg = change(p, expr->args[i], context);
        if (arg == NULL)
            return NULL;
        if (arg == expr->args[i])
            continue;
        if (result == expr && (result = expr_clone(p->arena, expr, p->err)) == NULL)
            return NULL;
        result->args[i] = arg;
    }
    return result;
}

typedef struct {
    ExprKind kind;
    ColumnList ids;
    Expr *const *values;
} Substitution;

static Expr *substitute_node(Planner *p, Expr *expr, void *context) {
    const Substitution *substitution = context;
    int index = expr->kind == substitution->kind ? column_list_find(substitution->ids, expr->column) : -1;
    return index >= 0 ? substitution->values[index] : map_arguments(p, expr, substitute_node, context);
}

Expr *substitute(Planner *p, Expr *expr, ExprKind kind, ColumnList ids, Expr *const *values) {
    return expr != NULL ? substitute_node(p, expr, &(Substitution){kind, ids, values}) : NULL;
}
