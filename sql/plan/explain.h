/* A plan in words, for EXPLAIN and for profiles. All text lives in `arena`. */
#pragma once
#include "sql/plan/plan.h"

/* "Scan", "Aggregate", "Join". */
const char *explain_name(const Plan *node);
/* One line, perhaps empty: the table, the keys, the condition. */
MUST_USE const char *explain_detail(const QueryPlan *query, const Plan *node, Arena *arena, Error *err);

typedef struct {
    const char **items;
    uint32_t count;
} Lines;

/* The whole tree with its subqueries: a line for each node, indented below its parent. */
MUST_USE bool explain_plan(const QueryPlan *query, Arena *arena, Lines *lines, Error *err);
