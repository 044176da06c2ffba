/* From a syntax tree to a typed and optimised plan. Results live in the context's arena, and borrow from the tree, the
 * parameters and the session's snapshot. */
#pragma once
#include "sql/parse/statement_ast.h"
#include "sql/plan/plan.h"

typedef struct {
    uint32_t count;
    /* TYPE_NULL where the client gave none. The value is then text, read as a string literal would be. */
    Type *types;
    /* NULL to describe the statement: binding then replaces each TYPE_NULL above with the type that the context asks
     * for, or else TEXT, and the plan is good only for its `fields`. */
    const Value *values;
} Parameters;

typedef struct {
    const Session *session;
    Arena *arena;
    Parameters parameters;
} BindContext;

/* No column of the result has TYPE_NULL: as in PostgreSQL, it becomes TEXT. */
MUST_USE bool bind_query(const BindContext *context, const AstQuery *query, QueryPlan *out, Error *err);

/* A column that a statement writes. */
typedef struct {
    const char *name;
    Type type;
    const Ast *default_value; /* Or NULL. */
} BindTarget;

/* A plan with a result column for each target, of its type. The query's columns go to the first targets, and the rest
 * take their defaults; so do all if `query` is NULL. If the statement named its columns, `named` is their number,
 * which the query must match; else 0. */
MUST_USE bool bind_insert(const BindContext *context, const AstQuery *query, const BindTarget *targets,
                          uint32_t target_count, uint32_t named, QueryPlan *out, Error *err);

/* The rows that an UPDATE or a DELETE changes, each once. The first result column is the row's VIRTUAL_ROW. For an
 * UPDATE, all the columns of the new row follow; `targets` has an entry for each. A DELETE needs no `targets`. */
MUST_USE bool bind_change(const BindContext *context, const AstStatement *statement, const BindTarget *targets,
                          QueryPlan *out, Error *err);

/* The value of an expression that uses no column. `*type` is the type to assign it to, or TYPE_NULL to learn its own.
 */
MUST_USE bool bind_constant(const BindContext *context, const Ast *expr, Type *type, Value *out, Error *err);
