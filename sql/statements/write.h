/* The way from a statement's rows into a table. */
#pragma once
#include "sql/statements/execution.h"
#include "storage/write/writer.h"

/* The least and the greatest value that a statement wrote to a column. */
typedef struct {
    bool wanted, known;
    Datum min, max;
} WrittenRange;

/* A sink that stages its batches in a writer. */
typedef struct {
    Sink sink;
    Execution *x;
    const Schema *schema;
    Writer *writer;
    const uint32_t *origins; /* For each column that the writer takes, its place in a batch; NULL for the same. */
    WrittenRange *ranges;    /* For each column; NULL if no PRIMARY KEY or UNIQUE needs checking. */
    uint64_t offered, rows;  /* Exact repeats count only in the first, which needs a plan. */
    WriteMode mode;
} Write;

/* Unless the execution runs, this does no more than name the sink. */
MUST_USE bool write_begin(Write *write, Execution *x, const Table *table, WriteMode mode, Error *err);
/* For rows that come from no plan. They have the writer's columns. */
MUST_USE bool write_batch(Write *write, Batch *batch, Error *err);
/* Takes the rows of `plan`, unless that is NULL, then completes the write and checks the table's constraints. */
MUST_USE bool write_finish(Write *write, const QueryPlan *plan, Error *err);

/* In place of that, after a failure. */
void write_abandon(Write *write);

/* The column as a target, with its default parsed. */
MUST_USE bool column_target(const ColumnSchema *column, Arena *arena, BindTarget *out, Error *err);

/* insert.c. All the table's columns, in order. */
MUST_USE BindTarget *table_targets(const Execution *x, const Schema *schema, Error *err);

/* change.c. `returned` is as for `bind_change`. */
MUST_USE bool change_bind(Execution *x, const Table *table, ReturnedColumns *returned, QueryPlan *plan, Error *err);
MUST_USE bool change_run(Execution *x, const Table *table, const QueryPlan *plan, Error *err);

/* conflict.c: an INSERT with ON CONFLICT. `origins` is as in `Write`. */
MUST_USE bool insert_on_conflict(Execution *x, const Table *table, const QueryPlan *proposed, const uint32_t *origins,
                                 Error *err);

/* returning.c. Without RETURNING, these do nothing. */
typedef struct {
    ReturnedColumns columns;
    QueryPlan plan;
} Returning;

/* Lists the table's own columns. */
MUST_USE bool returning_begin(Returning *returning, const Execution *x, const Schema *schema, Error *err);
/* Before the write, whose rows it has kept from now on. */
MUST_USE bool returning_bind(Returning *returning, Execution *x, Error *err);
/* After the write, and the checks of its constraints. */
MUST_USE bool returning_finish(const Returning *returning, const Execution *x, Error *err);

/* values.c: VALUES that hold only literals and parameters need no plan. `columns[i]` is the table's column for
 * `targets[i]`. */
bool values_are_plain(const Execution *x, const AstQuery *query, const BindTarget *targets, uint32_t target_count);
MUST_USE bool write_values(Write *write, const AstValues *values, const BindTarget *targets, const uint32_t *columns,
                           Error *err);

/* unique.c */
/* Whether the series key and the time keep it true anyway. */
bool unique_is_implied(const Schema *schema, const UniqueSchema *unique);
MUST_USE bool ranges_widen(WrittenRange *ranges, const Schema *schema, Batch *batch, Arena *arena, Error *err);
/* Looks for a duplicate among the rows within `ranges`, or among all if that is NULL. */
MUST_USE bool unique_check(const Execution *x, const Schema *schema, const UniqueSchema *unique,
                           const WrittenRange *ranges, Error *err);

/* declared_scale.c. They round to the columns' declared scales, and refuse what has too many digits. The batch gets
 * vectors of its own in `arena` if it needs them. */
MUST_USE bool value_fit_scale(const ColumnSchema *column, Value *value, Error *err);
MUST_USE bool batch_fit_scales(const Schema *schema, Batch *batch, Arena *arena, Error *err);
