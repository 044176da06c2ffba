/* Where only each partition's first few rows are wanted, as with DISTINCT ON or a filter on row_number(), this keeps
 * most of the others away from the sort. It may let more through, never fewer. */
#pragma once
#include "sql/exec/window/evaluation.h"

typedef struct Leaders Leaders;

/* Leaves `out` NULL if the window's rows are all wanted, or cannot be told apart cheaply. */
MUST_USE bool leaders_create(Window *window, Leaders **out, Error *err);
/* Accepts NULL. */
void leaders_destroy(Leaders *leaders);
/* Sets `mask` to the rows that are still in the running. */
MUST_USE bool leaders_filter(Leaders *leaders, Worker *worker, const Rows *rows, uint64_t *mask, Error *err);
