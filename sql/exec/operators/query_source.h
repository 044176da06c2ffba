/* A table function may stand for a query of its own making, which is then bound in its place, as a view's is. */
#pragma once
#include "sql/exec/operators/source.h"

typedef struct {
    Source source; /* With no `run`. */
    const char *sql;
} QuerySource;

/* NULL for `sql` passes an error on. */
MUST_USE static inline Source *query_source(const SourceCall *call, const char *sql, Error *err) {
    return sql == NULL ? NULL : arena_copy(call->arena, &(QuerySource){.sql = sql}, sizeof(QuerySource), err);
}
