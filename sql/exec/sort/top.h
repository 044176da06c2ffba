/* Keeps rows that cannot be among the first N away from a sort. It may let more through, never fewer. */
#pragma once
#include "sql/exec/operator.h"

typedef struct TopFilter TopFilter;

/* For the keys and the limit, at least 1, of the operator's plan. */
MUST_USE TopFilter *top_filter_create(Operator *sort, Error *err);
/* Accepts NULL. */
void top_filter_destroy(TopFilter *filter);
/* Sets `mask` to the rows that are still in the running. */
MUST_USE bool top_filter_apply(TopFilter *filter, Worker *worker, const Rows *rows, uint64_t *mask, Error *err);
