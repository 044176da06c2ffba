/* Expressions over a batch. Results live in the worker's scratch space, or are the batch's own vectors. */
#pragma once
#include "sql/exec/operator.h"

/* The result may have any shape, and may not be loaded yet. NULL sets `err`. */
MUST_USE Vector *evaluate(const Expr *expr, Worker *worker, const Rows *rows, Error *err);
/* The same, loaded and flat. */
MUST_USE Vector *evaluate_flat(const Expr *expr, Worker *worker, const Rows *rows, Error *err);
/* Like `evaluate`, but only the rows in `active`, at least one, are right or can cause an error. */
MUST_USE Vector *evaluate_some(const Expr *expr, Worker *worker, const Rows *rows, const uint64_t *active, Error *err);
/* Clears the bits of `mask` for which `condition` is not true. Rows that are not in the mask cannot cause an error. */
MUST_USE bool evaluate_condition(const Expr *condition, Worker *worker, const Rows *rows, uint64_t *mask, Error *err);
/* For an expression with no column. */
MUST_USE bool evaluate_value(const Expr *expr, Worker *worker, Value *out, Error *err);
/* For an expression with no column and no subquery; text in the result lives in `arena`. `session` may be NULL if
 * no function in it is `per_query`. */
MUST_USE bool evaluate_constant(const Expr *expr, const Session *session, Arena *arena, Value *out, Error *err);

/* A BOOLEAN vector that is true in one mask and NULL in the other, which may itself be NULL. */
MUST_USE Vector *booleans_from_masks(Worker *worker, const uint64_t *yes, const uint64_t *unknown, uint32_t rows,
                                     Error *err);
