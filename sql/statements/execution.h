/* One run of one statement, and what the handlers of each kind of statement share. */
#pragma once
#include "sql/bind/bind.h"
#include "sql/exec/operators/source.h"
#include "sql/statements/state.h"
#include "storage/base/buffer.h"

#define SQLSTATE_ACTIVE_TRANSACTION "25001"
#define SQLSTATE_NO_TRANSACTION "25P01"
#define SQLSTATE_UNDEFINED_SAVEPOINT "3B001"
#define SQLSTATE_UNDEFINED_SCHEMA "3F000"

typedef struct Cleanup Cleanup;
typedef struct Spool Spool;
typedef struct AwaitedInput AwaitedInput;

/* Rows that the statement brings with it, which its queries find by name in INPUT_SCHEMA. */
typedef struct NamedInput {
    const Source *source;
    const struct NamedInput *next;
} NamedInput;

/* A try at a write that takes the turn, and can give it back to wait for input. */
typedef struct {
    const Catalog *temporary; /* As it was before. */
    bool runs_query;          /* Otherwise it at most binds one, as CREATE VIEW does. */
    const char *awaited;      /* The pattern of the files for which it stopped; or NULL. */
} Attempt;

/* What a statement shares with those that it runs on the way. */
struct Scope {
    Session session;
    Reader reader; /* It has the statement's budget. It is listed only if the statement turns out to read. */
    bool reads;
    Arena arena;
    Cleanup *cleanups;
    int64_t query_id;
    const NamedInput *inputs; /* The latest first. */
    Attempt *attempt;         /* Or NULL. */
    AwaitedInput *awaited;
    Scope *next;
};

static inline Scope *scope_of(const Session *session) { return (Scope *)session; }

typedef enum {
    MODE_RUN,
    MODE_DESCRIBE, /* Binds, and tells the receiver the fields. */
    MODE_EXPLAIN,  /* Binds, and adds the plan to `explanation`. */
    MODE_PROFILE   /* Runs, and adds the profile. */
} ExecutionMode;

typedef struct {
    Scope *scope;
    const Session *session;
    Connection *connection;
    Arena *arena;
    const AstStatement *ast;
    Parameters parameters;
    Receiver *receiver; /* Or NULL. */
    ExecutionMode mode;
    Buffer *explanation;
    int64_t width;   /* Of a profile; 0 for the usual. */
    bool temporary;  /* What it writes to is. */
    bool trusted;    /* It is the engine's own step, which the user's access does not limit. */
    Spool *returned; /* For RETURNING: where the rows that it writes are kept. Or NULL. */
    /* The outcome. */
    const char *tag;
    bool tag_has_count;
    uint64_t rows, conflicts;
} Execution;

typedef bool Handler(Execution *x, Error *err);

/* scope.c */
void scope_begin(Scope *scope, Connection *connection, int64_t now);
void scope_end(Scope *scope);
/* Runs the cleanups that were deferred after `last_kept`. */
void scope_clean_up_to(Scope *scope, const Cleanup *last_kept);
/* From now on the statement gives way to writes. */
void scope_become_reader(Scope *scope);
/* Readies the session for a query, on the transaction's latest state. What it saw before stays valid. */
MUST_USE bool scope_refresh(Scope *scope, Error *err);

/* execution.c */
/* Checks that the transaction allows `x->ast`, and waits for the turn to write if it does that. */
MUST_USE bool execution_admit(Execution *x, Error *err);
MUST_USE bool execution_may_write(const Execution *x, Error *err);
/* For a statement that has input: waits for the turn to write, and gives the session its snapshot. */
MUST_USE bool execution_start_writing(const Execution *x, Error *err);
/* Admits it, and hands it to its handler. */
MUST_USE bool execute(Execution *x, Error *err);
/* Runs a statement of our own making, within `x`. `sink` and `parameters` may be NULL. */
MUST_USE bool execute_sql(const Execution *x, const char *sql, const Parameters *parameters, Sink *sink, Error *err);
/* Runs, explains or profiles the plan, as the mode asks. `rows` gets how many reached the sink. */
MUST_USE bool execute_plan(Execution *x, const QueryPlan *plan, Sink *sink, uint64_t *rows, Error *err);
MUST_USE bool add_input(const Execution *x, const Source *source, Error *err);
/* `SELECT * FROM source`, to be bound before another input of that name is added. */
MUST_USE const AstQuery *query_of_source(const Execution *x, const Source *source, Error *err);
/* `SELECT columns FROM name`; all of them if there are none. */
MUST_USE const AstQuery *query_of_relation(const AstRelation *name, AstNames columns, Arena *arena, Error *err);
/* The name of the table that it writes, for SQL of our own making. */
MUST_USE const char *target_sql(const Execution *x, const char *table, Error *err);

static inline bool execution_runs(const Execution *x) { return x->mode == MODE_RUN || x->mode == MODE_PROFILE; }
static inline BindContext bind_context(const Execution *x) {
    return (BindContext){x->session, x->arena, x->parameters, x->trusted};
}
static inline bool execution_only_inserts(const Execution *x) {
    return x->session->access == ACCESS_INSERT_ONLY && !x->trusted;
}
static inline Transaction *execution_writes(const Execution *x) {
    return x->temporary ? x->connection->block.temporary_writes : x->connection->block.writes;
}
/* The layer of the session's catalog that it writes to. */
static inline const Catalog *target_catalog(const Execution *x) {
    return catalog_layer(x->session->catalog, x->temporary);
}
/* For a statement that names several tables, before each. */
MUST_USE bool execution_turn_to(Execution *x, const AstRelation *name, Error *err);
static inline const char *string_or(const char *string, const char *otherwise) {
    return string != NULL ? string : otherwise;
}

/* query.c. These give rows to the receiver. */
MUST_USE bool return_query(Execution *x, const AstQuery *query, Error *err);
MUST_USE bool return_plan(Execution *x, const QueryPlan *plan, Error *err);
MUST_USE bool return_source(Execution *x, const Source *source, Error *err);
/* One column of text. */
MUST_USE bool return_texts(Execution *x, const char *heading, const Text *texts, size_t count, Error *err);
Handler execute_query, execute_explain;

/* insert.c and change.c */
/* Into the columns that the source's fields name. */
MUST_USE bool insert_source(Execution *x, const Table *table, const Source *source, Error *err);
MUST_USE bool insert_batches(Execution *x, const Table *table, Batch *batches, size_t batch_count, SeriesIds *ids,
                             Error *err);
Handler execute_insert, execute_change, execute_truncate;

/* awaited_input.c. `run` takes the turn to write, and is called again each time that it has stopped for input. */
MUST_USE bool execute_awaiting_input(Execution *x, Handler *run, bool runs_query, Error *err);

/* collector.c. Fails unless an INSERT ONLY user may run this CREATE TABLE or ALTER TABLE. */
MUST_USE bool check_collector_definition(const Execution *x, Error *err);
/* Fails if such a user's new table, even one that IMPORT makes, would hide a built-in one from every reader. */
MUST_USE bool check_collector_name(const Execution *x, Error *err);

/* files.c */
Handler execute_copy_from, execute_copy_to, execute_import, execute_checkpoint, execute_backup;
/* create_table.c, alter_table.c, view.c, index.c and drop.c */
Handler execute_create_table, execute_alter_table, execute_create_view, execute_create_index, execute_drop_index;
Handler execute_drop;
/* metric.c */
Handler execute_create_metric, execute_drop_metric;
/* transaction.c */
Handler execute_begin, execute_set_transaction, execute_commit, execute_rollback;
Handler execute_savepoint, execute_release, execute_rollback_to;
/* setting.c, temporary.c, prepared.c and cursor.c */
/* A NULL value is the default. A `local` one lasts until the transaction ends. */
MUST_USE bool setting_assign(Connection *connection, const char *name, const char *value, bool local, Error *err);
Handler execute_set, execute_show, execute_discard, execute_discard_temporary;
Handler execute_prepare, execute_prepared, execute_deallocate;
Handler execute_declare, execute_fetch, execute_close;
