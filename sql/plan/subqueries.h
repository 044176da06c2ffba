/* Turns subqueries into joins where it can, and finishes the rest for the executor to run row by row. */
#pragma once
#include "sql/plan/planner.h"

/* Adds the EXPR_OUTER columns that `outer` lacks. */
MUST_USE bool collect_outer_columns(Planner *p, Plan *plan, ColumnList *outer);

/* Plans each subquery in `expr`, which is evaluated over the rows of `*input`. They change in place, and joins are
 * put on top of `*input`. With a NULL `input` there are no joins. */
MUST_USE bool plan_subqueries(Planner *p, Plan **input, Expr *expr);
/* The same, then keeps the rows that meet `condition`. */
MUST_USE Plan *filter_with_subqueries(Planner *p, Plan *input, Expr *condition);
/* The same for the condition of a join that is not inner, where a subquery can be joined only to one side. */
MUST_USE bool plan_subqueries_of_join(Planner *p, Plan **left, Plan **right, Expr *condition);

/* A query within another, in which EXPR_OUTER column `outer.ids[i]` stands for `args[i]` of the other's row. */
typedef struct {
    Plan *plan;
    ExprList values; /* Over its rows. */
    ColumnList outer;
    Expr **args;
    /* After `decorrelate`: what a row of the plan must meet to belong to an outer row. */
    ExprList conditions;
    /* After `decorrelate`: each outer row has exactly one. The values hold also where a left join finds none. */
    bool one_row;
} Correlated;

typedef enum {
    LINK_NONE,
    LINK_KEYS,       /* Only equalities link the inner rows to the outer row. */
    LINK_CONDITIONS, /* Other conditions do too. */
    LINK_TANGLED     /* No join can stand for the query. */
} Linkage;

Linkage find_linkage(const Correlated *query);
/* Rids a query that is not LINK_TANGLED of its outer columns, which its values and conditions then use directly. */
MUST_USE bool decorrelate(Planner *p, Correlated *query);
/* Whether it is an aggregation without groups. */
static inline bool gives_one_row(const Plan *plan) {
    return plan->kind == PLAN_AGGREGATE && plan->aggregate.key_ids.count == 0;
}
