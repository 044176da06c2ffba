/* The optimiser. Its passes, in order:
 *
 *     simplify.c     folds constants, and puts conditions into the forms that the executor can prune by
 *     push_down.c    moves each condition as near to the scans as it may go, and estimates rows on the way back up
 *       joins.c      orders inner joins, finds keys, and carries conditions across them
 *     prune.c        drops the columns and nodes that nothing uses, and fills in `outputs`
 *       repeats.c    computes once what one node would compute twice
 *     physical.c     chooses each node's method, and what it asks of its inputs
 *       properties.c       works out what each node's rows keep of their series
 *       rate_methods.c     chooses the aggregate for `rate`
 *       series_ends.c      finds the scans of which only each series' first or last rows matter
 *       series_match.c     finds the join keys that can rule out series
 *       whole_partitions.c turns a window that needs no order into an aggregate and a join
 *
 * Subqueries have been turned into joins before that, clause by clause, by subqueries.c. A shared plan goes
 * through push_down.c a second time, with what its readers turned out to want. */
#pragma once
#include "sql/plan/planner.h"

/* Optimises the statement's plan, from `make_top`, with all its subqueries and shared plans. */
MUST_USE bool optimize(Planner *p, Plan *root, PlanList *tops);

/* An expression that fails when folded stays as it is, since it may never be reached. Accepts NULL as a failure. */
MUST_USE Expr *simplify(Planner *p, Expr *expr);
/* Adds the conjuncts of a simplified condition, without those that are always true, and with whatever all arms of an
 * OR have in common as conjuncts of their own. Accepts NULL for no condition. */
MUST_USE bool push_condition(Planner *p, ExprList *conjuncts, Expr *condition);

/* The optimised form of `plan` with only the rows that meet `conditions`, none of which `is_pinned`. */
MUST_USE Plan *push_down(Planner *p, Plan *plan, ExprList conditions);
MUST_USE Plan *push_into_join(Planner *p, Plan *join, ExprList conditions);
/* Whether a condition must stay where it was written: it is volatile, or runs a query for each row. */
bool is_pinned(const Expr *condition);
/* A filter above a plan that is already optimised. */
MUST_USE Plan *filter_above(Planner *p, Plan *plan, ExprList conditions);

/* The rows of an inner join on one equality. */
double estimate_equijoin(const Planner *p, const Expr *a, double a_rows, const Expr *b, double b_rows);
/* Sets `estimated_rows` from the node's children, and gives the node. Accepts NULL. */
Plan *estimate_node(Planner *p, Plan *node);

/* `needed` has each column once. */
MUST_USE Plan *prune(Planner *p, Plan *plan, ColumnList needed);
/* May put a projection beneath a projection or an aggregation. */
MUST_USE bool share_repeats(Planner *p, Plan *node);

/* For a pruned plan that will run on so many threads. */
MUST_USE bool plan_physically(Planner *p, Plan *top, Request request, size_t threads);
MUST_USE bool add_join_guards(Planner *p, Plan *node);
/* For an aggregation whose input has its properties. */
MUST_USE bool choose_rate_methods(Planner *p, Plan *node);
/* Both for a node that has its method, and whose inputs have their properties. The second is for a join. */
MUST_USE bool plan_series_ends(Planner *p, Plan *node);
MUST_USE bool plan_series_match(Planner *p, Plan *node);
/* The highest rank that `filter` keeps, if all the window's calls are rankings; else INT64_MAX. dense_rank is one only
 * if `dense`. */
int64_t window_rank_limit(const WindowPlan *window, const Expr *filter, bool dense);
bool window_call_spans_partition(const WindowPlan *window, const WindowCall *call);
/* For a window whose input has its properties. The second changes it in place. */
bool window_suits_join(Planner *p, Plan *node);
MUST_USE bool window_to_join(Planner *p, Plan *node);

typedef enum { STAGE_LOGICAL, STAGE_PRUNED, STAGE_PHYSICAL } PlanStage;
/* Asserts what must hold of a plan at that stage. It changes the columns' labels. */
void plan_verify(Planner *p, const Plan *node, PlanStage stage);
