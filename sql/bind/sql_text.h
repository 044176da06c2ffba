/* Composing SQL, and collecting the few rows that it gives. */
#pragma once
#include "sql/exec/query.h"

/* `text` as a string literal. */
MUST_USE const char *sql_literal(const char *text, Arena *arena, Error *err);

/* A sink that keeps its rows. Start from `collector(arena)`. */
typedef struct {
    Sink sink;
    Arena *arena;
    Value **rows; /* Their text ends in a NUL. */
    size_t count;
} Collector;

Collector collector(Arena *arena);
/* Binds a query against the session's snapshot. The plan lives in `arena`. */
MUST_USE bool sql_bind(const Session *session, const char *sql, Arena *arena, QueryPlan *out, Error *err);
/* Runs it on the threads of `pool`. */
MUST_USE bool sql_collect(const Session *session, Pool *pool, const QueryPlan *plan, Collector *out, Error *err);
