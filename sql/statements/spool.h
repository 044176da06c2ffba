/* Rows that one step of a statement keeps for a later one. They last until the statement ends. */
#pragma once
#include "sql/engine/kept_rows.h"
#include "sql/statements/execution.h"

struct Spool {
    Source source;     /* Gives the rows, in order. */
    Receiver receiver; /* Takes them, and sets the source's fields. */
    KeptRows rows;
    uint64_t row_count;
};

MUST_USE Spool *spool_create(const Execution *x, const char *name, Error *err);
/* `batch` has a column for each field. */
MUST_USE bool spool_add(Spool *spool, Batch *batch, Error *err);
