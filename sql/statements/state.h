/* The insides of a database, a connection and a statement, for the code that carries statements out. */
#pragma once
#include "sql/engine/connection.h"
#include "sql/engine/readers.h"
#include "sql/sys/query_log.h"
#include "storage/catalog/catalog.h"

struct Database {
    Budget budget;
    Pool *pool;
    Store *store;
    Readers readers;
    ProfileHistory *profiles;
    QueryLog log;
    const SystemSchema *schemas;
    void *host;
    atomic_int_fast64_t last_connection_id, last_query_id;
    atomic_int_fast64_t commits, rows_written, write_wait_ns;
    void (*warn)(void *host, const char *message);
};

struct Statement {
    Connection *connection;
    Arena arena;
    const AstStatement *ast;
    Arena description;
    /* For one that PREPARE made. */
    const char *name;
    const Type *declared_types;
    uint32_t declared_count;
    Statement *next;
    uint32_t users; /* The list, and each EXECUTE under way. The last frees it. */
};

/* SET changes both, and SET LOCAL only the first. */
typedef struct {
    Settings current, after_commit;
} SettingsState;

typedef struct Savepoint Savepoint;
typedef struct Cursor Cursor;
typedef struct Scope Scope;

/* Above READ COMMITTED: what a transaction's first statement saw. */
typedef struct {
    Reader reader;
    const Catalog *catalog; /* NULL once it has been evicted. */
    uint64_t version;       /* 0 until there is one. */
} PinnedSnapshot;

/* A transaction as SQL sees it. It takes the store's turn to write only when it first writes. */
typedef struct {
    bool active;
    bool explicit; /* BEGIN started it. */
    bool failed;
    int64_t started;
    Transaction *writes;           /* Or NULL. */
    Transaction *temporary_writes; /* Or NULL. The same for the connection's own store. */
    int64_t rows_written;
    Savepoint *savepoints; /* The latest first. */
    uint64_t savepoints_made;
    bool settings_changed;
} TransactionBlock;

struct Connection {
    Database *database;
    int64_t id;
    ConnectionOptions options;
    Cancel cancel;
    Progress progress;
    atomic_bool optimizations_used[MAX_OPTIMIZATIONS];
    bool grouping;
    bool knows_of_absence; /* It has been told that the database's directory does not exist. */
    TransactionBlock block;
    PinnedSnapshot pinned;
    Scope *reading_scopes; /* Of the query that runs, and of those that are set aside. */
    SettingsState settings;
    Settings committed_settings, default_settings;
    Statement *prepared;
    Cursor *cursors;
    Store *temporary; /* Its temporary tables and views; NULL until it makes one. */
};

/* Parses, with no effect on the transaction or the log. */
MUST_USE Statement *statement_parse(Connection *connection, Text sql, size_t *offset, Error *err);

/* transaction.c */
/* Starts a transaction, unless one is active. */
void block_enter(Connection *connection, int64_t now);
/* Undoes all that the transaction has written to the database, and gives up the turn. */
void block_stop_writing(Connection *connection);
/* What the next statement sees. The caller releases it. */
MUST_USE const Catalog *block_snapshot(Connection *connection, Error *err);
/* Waits for the turn to write. */
MUST_USE bool block_start_writing(Connection *connection, Error *err);
/* Outside BEGIN, commits what the earlier statements of a group wrote. */
MUST_USE bool block_commit_group(Connection *connection, Error *err);
/* After a statement: ends or fails the transaction, as is due. False if the statement or its commit failed. */
MUST_USE bool block_leave(Connection *connection, bool succeeded, Error *err);
void block_rollback(Connection *connection);

/* temporary.c */
/* The connection's temporary tables as its transaction sees them, borrowed; or NULL. */
const Catalog *temporary_catalog(const Connection *connection);
MUST_USE bool temporary_start_writing(Connection *connection, Error *err);
MUST_USE bool temporary_set_commit_action(Connection *connection, const char *table, CommitAction action, Error *err);
/* For a table that has been written anew, and had `old_id`. */
MUST_USE bool temporary_keep_commit_action(Connection *connection, uint64_t old_id, const char *table, Error *err);
/* Carries out ON COMMIT. After this, `temporary_end` cannot fail. */
MUST_USE bool temporary_prepare_commit(Connection *connection, Error *err);
void temporary_end(Connection *connection, bool committed);

/* prepared.c and cursor.c */
void prepared_free_all(Connection *connection);
/* At a commit: those WITH HOLD no longer belong to the transaction. */
void cursors_keep_held(Connection *connection);
/* Those that the transaction has declared since that savepoint; with 0, all that it has. */
void cursors_close_since(Connection *connection, uint64_t savepoint);
void cursors_close_all(Connection *connection);
