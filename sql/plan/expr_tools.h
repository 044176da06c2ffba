/* Building, comparing and looking into expressions. The binder bounds their depth, so these may recurse. None of them
 * looks into a subquery's plan, whose only link to the rows outside is the expression's arguments. */
#pragma once
#include "sql/plan/plan.h"

typedef struct {
    Expr **items;
    uint32_t count;
} ExprList;

/* An expression with room for its arguments, which the caller fills in. */
MUST_USE Expr *expr_new(Arena *arena, ExprKind kind, Type type, uint32_t arg_count, Error *err);
MUST_USE Expr *expr_column(Arena *arena, ColumnId column, Type type, Error *err);
MUST_USE Expr *expr_constant(Arena *arena, Type type, Value value, Error *err);
/* A shallow copy, with its own array of the same arguments. */
MUST_USE Expr *expr_clone(Arena *arena, const Expr *expr, Error *err);

/* Visits parents before their arguments, until `visit` returns false; then so does this. */
bool expr_walk(const Expr *expr, bool (*visit)(const Expr *expr, void *context), void *context);
/* Whether they are the same tree. Two calls of a `per_row` function are never equal, unless they are one object. */
bool expr_equal(const Expr *a, const Expr *b);
bool expr_has_kind(const Expr *expr, ExprKind kind);
/* Whether it calls a `per_row` function, so that it must be neither moved, repeated nor shared. */
bool expr_is_volatile(const Expr *expr);
/* The expressions that a walk would visit, without the constants of IN lists. It stops counting soon after `limit`. */
size_t expr_size(const Expr *expr, size_t limit);

/* How many of the first arguments an IN list tests; 0 for any other expression. */
static inline uint32_t in_list_width(const Expr *expr) {
    return expr->kind == EXPR_ROW_IN ? expr->width : expr->kind == EXPR_IN;
}

static inline bool expr_is_equality(const Expr *expr) {
    return expr->kind == EXPR_COMPARE &&
           (expr->comparison == COMPARE_EQUAL || expr->comparison == COMPARE_NOT_DISTINCT);
}

/* The position of `column` in the list, or -1. */
int column_list_find(ColumnList list, ColumnId column);
/* Adds the columns that `expr` uses and `columns` lacks. The list starts empty and grows by ARENA_PUSH. */
MUST_USE bool expr_collect_columns(Arena *arena, const Expr *expr, ColumnList *columns, Error *err);
bool expr_uses_only(const Expr *expr, ColumnList columns);

/* Adds the parts of `condition` that must all be true. Accepts NULL. The list grows by ARENA_PUSH. */
MUST_USE bool expr_split_conjuncts(Arena *arena, Expr *condition, ExprList *conjuncts, Error *err);
/* The reverse. No conjuncts give NULL. */
MUST_USE bool expr_join_conjuncts(Arena *arena, ExprList conjuncts, Expr **condition, Error *err);

/* The comparison that gives the same answer when its arguments change places. */
Comparison comparison_mirrored(Comparison comparison);
/* The one that gives the opposite answer; not for COMPARE_NOT_DISTINCT. */
Comparison comparison_opposite(Comparison comparison);

/* Calls `visit` on the place of each expression of one node, until it returns false. */
typedef bool SlotVisitor(Expr **slot, void *context);
bool node_each_expr(Plan *node, SlotVisitor *visit, void *context);
/* Visits each node once, those of subqueries and shared plans too, until `visit` returns false. */
bool plan_walk(const QueryPlan *query, bool (*visit)(const Plan *node, void *context), void *context);
