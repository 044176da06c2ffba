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
     * for, if any, and the plan is good only for its `fields`. */
    const Value *values;
} Parameters;

typedef struct {
    const Session *session;
    Arena *arena;
    Parameters parameters;
    bool trusted; /* The SQL is the engine's own, and may read what the user may not. */
} BindContext;

/* No column of the result has TYPE_NULL: as in PostgreSQL, it becomes TEXT. */
MUST_USE bool bind_query(const BindContext *context, const AstQuery *query, QueryPlan *out, Error *err);

/* The same, and tells whether it names a temporary table or view. */
MUST_USE bool bind_view_query(const BindContext *context, const AstQuery *query, QueryPlan *out, bool *reads_temporary,
                              Error *err);

/* copied_columns.c: the query of CREATE TABLE AS, and the stored columns that it copies unchanged. */
typedef struct {
    const Schema *schema; /* NULL for a column that is computed. */
    uint32_t column;
} CopiedColumn;

typedef struct {
    CopiedColumn *columns;
    bool is_subset; /* Its rows are rows of one table, each at most once. */
} Copied;

MUST_USE bool bind_copying_query(const BindContext *context, const AstQuery *query, QueryPlan *out, Copied *copied,
                                 Error *err);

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

/* What RETURNING may name: the columns of the written table, then those of FROM or USING. */
typedef struct {
    const char *table;
    Field field;
    bool merged; /* By a join's USING. */
} ReturnedColumn;

typedef struct {
    ReturnedColumn *items;
    uint32_t count;
} ReturnedColumns;

/* The statement's RETURNING list, over `rows`, which has those columns. */
MUST_USE bool bind_returning(const BindContext *context, const AstStatement *statement, Source *rows,
                             ReturnedColumns columns, QueryPlan *out, Error *err);

/* The rows that an UPDATE or a DELETE changes, each once. The first result column is the row's VIRTUAL_ROW. For an
 * UPDATE, all the columns of the new row follow; `targets` has an entry for each. A DELETE needs no `targets`.
 * With RETURNING, a DELETE's old row follows likewise, and then the columns of FROM, which are added to `returned`. */
MUST_USE bool bind_change(const BindContext *context, const AstStatement *statement, const BindTarget *targets,
                          ReturnedColumns *returned, QueryPlan *out, Error *err);

/* The value of an expression that uses no column. `*type` is the type to assign it to, or TYPE_NULL to learn its own.
 */
MUST_USE bool bind_constant(const BindContext *context, const Ast *expr, Type *type, Value *out, Error *err);
