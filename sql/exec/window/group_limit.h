/* Where only each partition's first few rows are wanted, as with DISTINCT ON or a filter on row_number(), this keeps
 * most of the others away from the sort. It may let more through, never fewer. */
#pragma once
#include "sql/exec/window/evaluation.h"

typedef struct GroupLimit GroupLimit;

MUST_USE GroupLimit *group_limit_create(Operator *op, Error *err);
/* Accepts NULL. */
void group_limit_destroy(GroupLimit *group_limit);
/* Sets `mask` to the rows that are still in the running. */
MUST_USE bool group_limit_filter(GroupLimit *group_limit, Worker *worker, const Rows *rows, uint64_t *mask, Error *err);
