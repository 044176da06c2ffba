/* A table function, a file or a system table, once bound. exec/operators/source.h has what its `run` needs. */
#pragma once
#include "sql/plan/plan.h"

typedef struct Operator Operator;

/* The start of each source's own struct. */
struct Source {
    const char *name; /* For EXPLAIN. */
    const Field *fields;
    uint32_t field_count;
    double estimated_rows;
    bool repeatable;    /* Another process, in the same working directory, would get the same rows. */
    const Table *table; /* That it reads for itself, or NULL. */
    /* Gives all its rows, through `operator_produce` (as often as it likes) and `source_emit`, and frees what it took.
     * A subquery may run it again, even on several threads at once, so state goes in `source_set_state`. */
    bool (*run)(const Source *self, Operator *op, Error *err);
};
