/* A client's connection to a database, and its statements. One thread at a time may use a connection, except where
 * it says otherwise. Parsing, binding and running recurse, so they need a stack of POOL_STACK_SIZE.
 *
 * While a query's receiver holds on to a batch, say on a coroutine that was set aside, the connection may run other
 * statements; the query keeps its snapshot. */
#pragma once
#include "sql/engine/database.h"
#include "sql/exec/query.h"
#include "sql/parse/statement_ast.h"
#include "sql/wire/types.h"

#define SQLSTATE_UNDEFINED_PREPARED "26000"
#define SQLSTATE_UNDEFINED_CURSOR "34000"
#define SQLSTATE_UNDEFINED_PARAMETER "42P02"
#define SQLSTATE_DUPLICATE_CURSOR "42P03"
#define SQLSTATE_DUPLICATE_PREPARED "42P05"
#define SQLSTATE_WRONG_STATE "55000"
#define SQLSTATE_LOCK_NOT_AVAILABLE "55P03"

typedef struct SeriesIds SeriesIds;
typedef struct Statement Statement;
typedef struct Transaction Transaction;

/* What a prepared statement's name stands for. */
typedef struct {
    Text sql;
    const Type *parameter_types;
    uint32_t parameter_count;
} NamedStatement;

/* All zero is the owner, with no access to files. The strings are copied. */
typedef struct {
    const char *user; /* NULL for the database's owner. */
    bool is_owner;    /* For a named user. */
    AccessMode access;
    bool skips_conflicts; /* An INSERT leaves out a row that differs from one of the same series and time. */
    FileAccess file_access;
    const char *file_root;
    Client *client; /* Or NULL. It must outlive the connection. */
    /* Optional: carries out CREATE, ALTER and DROP USER. */
    bool (*manage_user)(const Session *session, Transaction *transaction, const AstStatement *statement, Error *err);
    /* Optional: finds a statement that the client named without PREPARE, for EXECUTE to run too. */
    bool (*find_statement)(Client *client, const char *name, NamedStatement *out);
    /* Optional: pays for the connection and its parsed statements, in place of the database's budget, which must be
     * its parent. Each running statement gets the same reserve. */
    Budget *budget;
    int64_t fixed_time; /* If not 0, what now() always gives. */
} ConnectionOptions;

typedef enum { TRANSACTION_IDLE, TRANSACTION_OPEN, TRANSACTION_FAILED } TransactionState;

MUST_USE Connection *connection_open(Database *database, const ConnectionOptions *options, Error *err);
/* Rolls back what is open. Its statements must be freed. Accepts NULL. */
void connection_close(Connection *connection);

/* Stops the statement that is running, if there is one. Any thread, or a signal handler, may call it. */
void connection_cancel(Connection *connection);
/* Forgets a cancellation, and gives the whole of statement_timeout again: for a query that was set aside. */
void connection_restart_clock(Connection *connection);
/* For code that waits for the client. The first fails once the statement is cancelled or out of time, and the second
 * once a write needs the memory of a query, even of one that is set aside. */
MUST_USE bool connection_check_cancel(const Connection *connection, Error *err);
MUST_USE bool connection_check_eviction(const Connection *connection, Error *err);
/* Of the latest statement. Any thread may read it for as long as the connection is open. */
const Progress *connection_progress(const Connection *connection);
int64_t connection_id(const Connection *connection);
const Settings *connection_settings(const Connection *connection);
/* As SET does, but RESET comes back to this value. */
MUST_USE bool connection_configure(Connection *connection, const char *name, const char *value, Error *err);

TransactionState connection_state(const Connection *connection);
/* Whether its transaction has written, and so keeps other writers waiting. */
bool connection_is_writing(const Connection *connection);
/* Outside BEGIN each statement commits by itself, but those between these two calls commit together, as those of one
 * message do in PostgreSQL's protocol. A failure rolls them back. */
void connection_begin_group(Connection *connection);
MUST_USE bool connection_end_group(Connection *connection, Error *err);
/* The number of the latest savepoint that stands, or 0. Numbers rise within a transaction. So ROLLBACK TO has undone
 * whatever was made under a number that is at least the one that it leaves. */
uint64_t connection_savepoint(const Connection *connection);
/* Has an error of the caller's own fail the transaction, as a statement's would. */
void connection_fail(Connection *connection);

/* What PREPARE and DECLARE have named. Each is false if there is none of that name. */
bool connection_find_statement(Connection *connection, const char *name, NamedStatement *out);
bool connection_drop_statement(Connection *connection, const char *name);
bool connection_has_cursor(Connection *connection, const char *name);
bool connection_drop_cursor(Connection *connection, const char *name);

/* Parses the statement that starts at `*offset`, and moves that to the next one, also after a failure. Positions in
 * its errors, now and later, count from the start of `sql`, which need not outlive the call. */
MUST_USE Statement *statement_prepare(Connection *connection, Text sql, size_t *offset, Error *err);
/* Accepts NULL. It may not be running. */
void statement_free(Statement *statement);
const AstStatement *statement_syntax(const Statement *statement);
/* STATEMENT_EMPTY if there were only comments and space. */
StatementKind statement_kind(const Statement *statement);
uint32_t statement_parameter_count(const Statement *statement);

/* Valid until the statement is described again or freed. */
typedef struct {
    const Type *parameter_types; /* TEXT where nothing says otherwise. */
    uint32_t parameter_count;
    bool returns_rows;
    const Field *fields;
    uint32_t field_count;
} Description;

/* Binds without running. `types` are those of the first parameters, with TYPE_NULL for one to infer. */
MUST_USE bool statement_describe(Statement *statement, const Type *types, uint32_t type_count, Description *out,
                                 Error *err);

/* What a receiver fails with when it wants no more rows. The statement then ends early, and succeeds. */
#define SQLSTATE_NO_DATA "02000"

/* Takes a statement's rows. */
typedef struct Receiver {
    Sink sink;
    /* Optional. Called before the sink, if the statement is of a kind that returns rows, even if there are none.
     * `fields` last until the execution ends. */
    bool (*begin)(struct Receiver *self, const Field *fields, uint32_t field_count, Error *err);
} Receiver;

typedef struct {
    char tag[48];       /* As in PostgreSQL: "INSERT 0 3", "CREATE TABLE". Empty for an empty statement. */
    uint64_t rows;      /* Returned, written or copied. */
    uint64_t conflicts; /* Rows that were left out under `skips_conflicts`. */
} Outcome;

/* Binds against the tables as they are now, and runs; as often as you like. A NULL receiver discards the rows. */
MUST_USE bool statement_execute(Statement *statement, const Parameter *parameters, uint32_t parameter_count,
                                Receiver *receiver, Outcome *outcome, Error *err);

/* Runs each statement in `sql`, up to the first that fails. */
MUST_USE bool connection_run(Connection *connection, const char *sql, Receiver *receiver, Error *err);

/* One INSERT of rows that are at hand, which needs no plan. They have all the table's columns, in its types. */
MUST_USE bool connection_append(Connection *connection, const char *table, Batch *batches, size_t batch_count,
                                Outcome *outcome, Error *err);
/* The same, with the rows' series ids going in or coming out, as for `writer_use_ids`. `ids` may be NULL. */
MUST_USE bool connection_append_series(Connection *connection, const char *table, Batch *batches, size_t batch_count,
                                       SeriesIds *ids, Outcome *outcome, Error *err);
