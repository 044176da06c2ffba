/* What the statements that create, alter and drop share. */
#pragma once
#include "sql/statements/execution.h"

/* schema_builder.c. Each of these gives `schema` new arrays, in the statement's arena, for what it changes. */
MUST_USE bool schema_make_column(const Execution *x, const AstColumn *ast, ColumnSchema *out, Error *err);
/* Finds the column of DELTA OVER. */
MUST_USE bool schema_resolve_over(const Schema *schema, const AstColumn *ast, ColumnSchema *column, Error *err);
/* A primary key makes its columns NOT NULL. */
MUST_USE bool schema_add_unique(const Execution *x, Schema *schema, const AstUnique *unique, Error *err);
bool schema_is_in_primary_key(const Schema *schema, uint32_t column);
/* Its index, or -1. */
int32_t schema_find_unique(const Schema *schema, const char *name);
/* series, time, time_unit and retention. */
MUST_USE bool schema_apply_options(const Execution *x, Schema *schema, AstOptions options, Error *err);
MUST_USE bool schema_check_default(const Execution *x, const ColumnSchema *column, uint32_t position, Error *err);

/* alter_table.c: adds the constraint to a table that may have rows, and checks them. */
MUST_USE bool table_add_unique(Execution *x, const Schema *schema, const AstUnique *unique, Error *err);

MUST_USE bool table_check_not_null(const Execution *x, const Schema *schema, const char *column, Error *err);
/* Does nothing if the table has no such constraint. */
MUST_USE bool table_drop_unique(const Execution *x, const Schema *schema, const char *name, Error *err);

/* alter_column.c */
MUST_USE bool alter_column(Execution *x, const Schema *schema, const AstAlteration *change, Error *err);
/* Writes the table anew, for a change that storage cannot make in place. `change`, if not NULL, may have a USING. */
MUST_USE bool table_rebuild(Execution *x, const Schema *old, const Schema *schema, const AstAlteration *change,
                            Error *err);

/* copied_schema.c. Gives the columns of CREATE TABLE AS the counters, series and time of those that they copy. The
 * statement's own options have been applied. */
MUST_USE bool schema_inherit(const Execution *x, Schema *schema, ColumnSchema *columns, const Copied *copied,
                             Error *err);

/* create_table.c */
/* Fails unless the statement may create something called `name`. With IF NOT EXISTS it sets `exists` instead. */
MUST_USE bool check_new_name(const Execution *x, const AstRelation *name, bool *exists, Error *err);
/* The fields of the plan, under the names that the statement lists. No two may be the same. */
MUST_USE bool rename_fields(const Execution *x, const QueryPlan *plan, Field **out, Error *err);

/* view.c. After the statement has changed the tables or views that it names, which the session does not see yet: fails
 * if that broke a view, or with CASCADE drops that too. */
MUST_USE bool check_views(Execution *x, Error *err);

/* index.c: has the indexes of a table follow it to `new_name`, or go if that is NULL. */
MUST_USE bool move_indexes(const Execution *x, const char *table, const char *new_name, Error *err);
/* Drops the unique indexes whose constraints the table had `before`, and no longer has as the session sees it. */
MUST_USE bool drop_stale_indexes(const Execution *x, const Schema *before, Error *err);
