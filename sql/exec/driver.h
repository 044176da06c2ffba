/* The parts of the driver that only the executor's own plumbing needs. */
#pragma once
#include "sql/exec/operator.h"

/* Both work on the whole subtree. After `operator_close` it can be opened and run again; its counts go on. */
MUST_USE bool operator_open(Operator *self, Error *err);
void operator_close(Operator *self);

/* Runs its subqueries that need no outer row, then its `prepare`. `operator_run` does, unless that has been done. */
MUST_USE bool operator_prepare(Operator *self, Error *err);

#define DECLARE_OPERATOR_CLASS(kind, name) extern const OperatorClass name##_operator;
PLAN_NODES(DECLARE_OPERATOR_CLASS)
/* These have no node: they take the rows of the whole query, of a subquery and of a shared plan. */
extern const OperatorClass result_operator, subquery_operator, materialize_operator;

/* A query for one run of a subquery, on the calling thread alone. */
MUST_USE Query *query_create_nested(const QueryPlan *plan, struct Sink *sink, Query *around,
                                    const struct OuterRow *outer, Error *err);
