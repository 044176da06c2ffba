/* What the two halves of join planning share: joins.c takes one join at a time, and join_order.c a tree of inner
 * joins at once. */
#pragma once
#include "sql/plan/optimize.h"

/* Whether the join's inputs may be joined in any order with those of its neighbours. */
static inline bool is_plain_inner(const Plan *plan) {
    return plan->kind == PLAN_JOIN && plan->join.kind == JOIN_INNER && plan->join.asof == NULL;
}

/* An outer join need not add rows that one of `conditions` would drop for their NULLs. */
void reduce_outer_join(Planner *p, Plan *join, ExprList conditions);
/* If a condition only compares one column with constants, and so can neither fail nor tell equal values apart, that
 * column; else NULL. It then holds for any column that equals this one. */
const Expr *restricted_column(const Expr *condition);
MUST_USE Expr *restrict_instead(Planner *p, Expr *condition, Expr *column);

/* Like `push_down`, for a join that `is_plain_inner`. */
MUST_USE Plan *order_joins(Planner *p, Plan *join, ExprList conditions);

/* A join of fewer rows is left as written, so that they come in the order that its author expects. */
enum { WORTH_SWAPPING = 1000 };
/* Leaves the kind as it is. The join has no guard. */
void swap_join_inputs(Plan *node);
