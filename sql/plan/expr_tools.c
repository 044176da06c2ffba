#include "sql/plan/expr_tools.h"

Expr *expr_new(Arena *arena, ExprKind kind, Type type, uint32_t arg_count, Error *err) {
    Expr *expr = arena_alloc(arena, sizeof(Expr) + arg_count * sizeof(Expr *), err);
    if (expr != NULL)
        *expr = (Expr){.kind = kind, .type = type, .arg_count = arg_count, .args = (Expr **)(expr + 1)};
    return expr;
}

Expr *expr_column(Arena *arena, ColumnId column, Type type, Error *err) {
    Expr *expr = expr_new(arena, EXPR_COLUMN, type, 0, err);
    if (expr != NULL)
        expr->column = column;
    return expr;
}

Expr *expr_constant(Arena *arena, Type type, Value value, Error *err) {
    Expr *expr = expr_new(arena, EXPR_CONSTANT, type, 0, err);
    if (expr != NULL)
        expr->constant = value;
    return expr;
}

Expr *expr_clone(Arena *arena, const Expr *expr, Error *err) {
    Expr *copy = expr_new(arena, expr->kind, expr->type, expr->arg_count, err);
    if (copy == NULL)
        return NULL;
    Expr **args = copy->args;
    *copy = *expr;
    copy->args = args;
    for (uint32_t i = 0; i < expr->arg_count; i++)
        args[i] = expr->args[i];
    return copy;
}

bool expr_walk(const Expr *expr, bool (*visit)(const Expr *expr, void *context), void *context) {
    if (!visit(expr, context))
        return false;
    for (uint32_t i = 0; i < expr->arg_count; i++)
        if (!expr_walk(expr->args[i], visit, context))
            return false;
    return true;
}

/* Stricter than SQL's equality: 0 and -0, or a month and 30 days, are different constants. */
static bool same_constant(Type type, const Value *a, const Value *b) {
    if (a->null || b->null)
        return a->null == b->null;
    return type_is_varlen(type) ? text_equal(a->as.text, b->as.text) : memcmp(&a->as, &b->as, type_width(type)) == 0;
}

static bool same_top(const Expr *a, const Expr *b) {
    if (a->kind != b->kind || a->type != b->type || a->arg_count != b->arg_count)
        return false;
    switch (a->kind) {
    case EXPR_CONSTANT: return same_constant(a->type, &a->constant, &b->constant);
    case EXPR_COLUMN:
    case EXPR_OUTER: return a->column == b->column;
    case EXPR_CALL: return a->function == b->function && !a->function->per_row;
    case EXPR_COMPARE: return a->comparison == b->comparison;
    case EXPR_ROW_IN: return a->width == b->width;
    case EXPR_SUBQUERY: return a->subquery.plan == b->subquery.plan;
    default: return true;
    }
}

bool expr_equal(const Expr *a, const Expr *b) {
    if (a == b)
        return true;
    if (a == NULL || b == NULL || !same_top(a, b))
        return false;
    for (uint32_t i = 0; i < a->arg_count; i++)
        if (!expr_equal(a->args[i], b->args[i]))
            return false;
    return true;
}

bool expr_has_kind(const Expr *expr, ExprKind kind) {
    bool found = expr->kind == kind;
    for (uint32_t i = 0; i < expr->arg_count && !found; i++)
        found = expr_has_kind(expr->args[i], kind);
    return found;
}

bool expr_is_volatile(const Expr *expr) {
    bool found = expr->kind == EXPR_CALL && expr->function->per_row;
    for (uint32_t i = 0; i < expr->arg_count && !found; i++)
        found = expr_is_volatile(expr->args[i]);
    return found;
}

size_t expr_size(const Expr *expr, size_t limit) {
    size_t size = 1;
    for (uint32_t i = 0; i < (in_list_width(expr) > 0 ? in_list_width(expr) : expr->arg_count) && size <= limit; i++)
        size += expr_size(expr->args[i], limit - size);
    return size;
}

int column_list_find(ColumnList list, ColumnId column) {
    for (uint32_t i = 0; i < list.count; i++)
        if (list.ids[i] == column)
            return (int)i;
    return -1;
}

bool expr_collect_columns(Arena *arena, const Expr *expr, ColumnList *columns, Error *err) {
    if (expr->kind == EXPR_COLUMN && column_list_find(*columns, expr->column) < 0)
        return ARENA_PUSH(arena, columns->ids, columns->count, expr->column, err);
    for (uint32_t i = 0; i < expr->arg_count; i++)
        if (!expr_collect_columns(arena, expr->args[i], columns, err))
            return false;
    return true;
}

bool expr_uses_only(const Expr *expr, ColumnList columns) {
    bool only = expr->kind != EXPR_COLUMN || column_list_find(columns, expr->column) >= 0;
    for (uint32_t i = 0; i < expr->arg_count && only; i++)
        only = expr_uses_only(expr->args[i], columns);
    return only;
}

bool expr_split_conjuncts(Arena *arena, Expr *condition, ExprList *conjuncts, Error *err) {
    if (condition == NULL)
        return true;
    if (condition->kind != EXPR_AND)
        return ARENA_PUSH(arena, conjuncts->items, conjuncts->count, condition, err);
    for (uint32_t i = 0; i < condition->arg_count; i++)
        if (!expr_split_conjuncts(arena, condition->args[i], conjuncts, err))
            return false;
    return true;
}

bool expr_join_conjuncts(Arena *arena, ExprList conjuncts, Expr **condition, Error *err) {
    if (conjuncts.count <= 1) {
        *condition = conjuncts.count == 1 ? conjuncts.items[0] : NULL;
        return true;
    }
    Expr *all = expr_new(arena, EXPR_AND, TYPE_BOOLEAN, conjuncts.count, err);
    if (all == NULL)
        return false;
    memcpy(all->args, conjuncts.items, conjuncts.count * sizeof(Expr *));
    *condition = all;
    return true;
}

Comparison comparison_mirrored(Comparison comparison) {
    switch (comparison) {
    case COMPARE_LESS: return COMPARE_GREATER;
    case COMPARE_LESS_EQUAL: return COMPARE_GREATER_EQUAL;
    case COMPARE_GREATER: return COMPARE_LESS;
    case COMPARE_GREATER_EQUAL: return COMPARE_LESS_EQUAL;
    default: return comparison;
    }
}

Comparison comparison_opposite(Comparison comparison) {
    static const Comparison opposites[] = {
        [COMPARE_EQUAL] = COMPARE_NOT_EQUAL,    [COMPARE_NOT_EQUAL] = COMPARE_EQUAL,
        [COMPARE_LESS] = COMPARE_GREATER_EQUAL, [COMPARE_LESS_EQUAL] = COMPARE_GREATER,
        [COMPARE_GREATER] = COMPARE_LESS_EQUAL, [COMPARE_GREATER_EQUAL] = COMPARE_LESS,
    };
    return opposites[comparison];
}

static bool walk_nodes(const Plan *node, bool (*visit)(const Plan *node, void *context), void *context) {
    bool going = visit(node, context);
    for (uint32_t i = 0; i < node->child_count && going; i++)
        going = walk_nodes(node->children[i], visit, context);
    return going;
}

bool plan_walk(const QueryPlan *query, bool (*visit)(const Plan *node, void *context), void *context) {
    for (uint32_t i = 0; i < query->top_count; i++)
        if (!walk_nodes(query->tops[i], visit, context))
            return false;
    return true;
}
