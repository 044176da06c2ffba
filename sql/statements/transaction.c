/* Transactions and savepoints.
 *
 * Under READ COMMITTED each statement sees the latest commit; once it has written, nobody else can commit. The
 * stricter levels keep their first snapshot, and may write only while that is still the latest, so both serialise. */
#include "sql/statements/execution.h"
#include "storage/disk/disk.h"

enum { MAX_SAVEPOINTS = 10000 };

struct Savepoint {
    Savepoint *previous;
    size_t depth;
    uint64_t number;
    const Catalog *catalog, *temporary; /* Each is NULL if nothing had been written there. */
    int64_t rows_written;
    SettingsState settings;
    char name[];
};

void block_enter(Connection *connection, int64_t now) {
    if (connection->block.active)
        return;
    connection->block = (TransactionBlock){.active = true, .started = now};
    Settings *settings = &connection->settings.current;
    settings->transaction_isolation = settings->default_transaction_isolation;
    settings->transaction_read_only = settings->default_transaction_read_only;
}

static void release_snapshot(Reader *reader) {
    PinnedSnapshot *pinned = (PinnedSnapshot *)reader;
    catalog_release(pinned->catalog);
    pinned->catalog = NULL;
}

static void pin_snapshot(Connection *connection, const Catalog *catalog) {
    connection->pinned = (PinnedSnapshot){
        {.eviction = "the transaction's snapshot was dropped, because a write needed the memory of its old rows",
         .version = catalog_version(catalog),
         .let_go = release_snapshot},
        catalog_retain(catalog),
        catalog_version(catalog)};
    readers_add(&connection->database->readers, &connection->pinned.reader);
}

static void unpin_snapshot(Connection *connection) {
    if (connection->pinned.version == 0)
        return;
    readers_remove(&connection->database->readers, &connection->pinned.reader);
    release_snapshot(&connection->pinned.reader);
    connection->pinned.version = 0;
}

static const Catalog *pinned_snapshot(Connection *connection, Error *err) {
    Readers *readers = &connection->database->readers;
    if (!readers_use(readers, &connection->pinned.reader, err))
        return NULL;
    const Catalog *catalog = catalog_retain(connection->pinned.catalog);
    readers_end_use(readers, &connection->pinned.reader);
    return catalog;
}

const Catalog *block_snapshot(Connection *connection, Error *err) {
    if (connection->block.writes != NULL)
        return catalog_retain(transaction_catalog(connection->block.writes));
    bool pins = connection->settings.current.transaction_isolation != ISOLATION_READ_COMMITTED;
    if (pins && connection->pinned.version != 0)
        return pinned_snapshot(connection, err);
    const Catalog *catalog = store_latest(connection->database->store, &connection->cancel, err);
    if (pins && catalog != NULL)
        pin_snapshot(connection, catalog);
    return catalog;
}

static Transaction *wait_for_turn(Connection *connection, Error *err) {
    int64_t timeout = connection->settings.current.lock_timeout, usual = connection->cancel.deadline_ns;
    int64_t start = clock_ns(), deadline = timeout != 0 ? start + timeout * 1000 : 0;
    bool sooner = deadline != 0 && (usual == 0 || deadline < usual);
    connection->cancel.deadline_ns = sooner ? deadline : usual;
    Transaction *writes = transaction_begin(connection->database->store, &connection->cancel, err);
    connection->cancel.deadline_ns = usual;
    connection->database->write_wait_ns += clock_ns() - start;
    if (writes == NULL && sooner && clock_ns() > deadline) {
        error_set(err, SQLSTATE_LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout");
        error_hint(err, "Another transaction has written, and has not ended.");
    }
    return writes;
}

static void drop_writes(TransactionBlock *block) {
    transaction_rollback(block->writes);
    block->writes = NULL;
}

void block_stop_writing(Connection *connection) {
    drop_writes(&connection->block);
    connection->block.rows_written = 0;
}

bool block_start_writing(Connection *connection, Error *err) {
    TransactionBlock *block = &connection->block;
    if (block->writes != NULL)
        return true;
    block->writes = wait_for_turn(connection, err);
    if (block->writes == NULL)
        return false;
    uint64_t pinned = connection->pinned.version;
    if (pinned == 0 || pinned == catalog_version(transaction_catalog(block->writes)))
        return true;
    drop_writes(block);
    error_set(err, SQLSTATE_SERIALIZATION_FAILURE, "could not serialize access due to concurrent update");
    return error_hint(err, "Another transaction committed after this one first read. Run this one again.");
}

uint64_t connection_savepoint(const Connection *connection) {
    return connection->block.savepoints != NULL ? connection->block.savepoints->number : 0;
}

static void pop_savepoints(TransactionBlock *block, const Savepoint *last_kept) {
    while (block->savepoints != last_kept) {
        Savepoint *top = block->savepoints;
        block->savepoints = top->previous;
        catalog_release(top->catalog);
        catalog_release(top->temporary);
        memory_free(top);
    }
}

static void end_block(Connection *connection, bool committed) {
    TransactionBlock *block = &connection->block;
    pop_savepoints(block, NULL);
    unpin_snapshot(connection);
    drop_writes(block);
    temporary_end(connection, committed);
    if (committed)
        cursors_keep_held(connection);
    cursors_close_since(connection, 0);
    if (block->settings_changed) {
        if (committed)
            connection->committed_settings = connection->settings.after_commit;
        connection->settings = (SettingsState){connection->committed_settings, connection->committed_settings};
    }
    *block = (TransactionBlock){0};
}

void block_rollback(Connection *connection) { end_block(connection, false); }

static void report_failed_checkpoint(const Connection *connection) {
    const Database *database = connection->database;
    Client *client = connection->options.client;
    Error failure = store_last_checkpoint(database->store).failure;
    error_prefix(&failure, "a checkpoint failed, so the log keeps growing");
    if (database->warn != NULL)
        database->warn(database->host, failure.message);
    else if (client != NULL && client->notice != NULL)
        client->notice(client, failure.message);
}

static void count_commit(const Connection *connection) {
    connection->database->commits++;
    connection->database->rows_written += connection->block.rows_written;
    if (store_checkpoint_failed_unasked(connection->database->store))
        report_failed_checkpoint(connection);
}

static bool commit(Connection *connection, Error *err) {
    if (!temporary_prepare_commit(connection, err)) {
        block_rollback(connection);
        return false;
    }
    Transaction *writes = connection->block.writes;
    connection->block.writes = NULL;
    bool ok = writes == NULL || transaction_commit(writes, err);
    if (ok && writes != NULL)
        count_commit(connection);
    end_block(connection, ok);
    return ok;
}

bool block_commit_group(Connection *connection, Error *err) {
    return connection->block.explicit || commit(connection, err);
}

bool block_leave(Connection *connection, bool succeeded, Error *err) {
    TransactionBlock *block = &connection->block;
    if (succeeded)
        return block->explicit || connection->grouping || commit(connection, err);
    block->failed = true;
    if (!block->explicit)
        block_rollback(connection);
    else if (block->savepoints == NULL) /* It can only roll back now, so others need not wait for that. */
        drop_writes(block);
    return false;
}

bool execute_begin(Execution *x, Error *err) {
    if (x->connection->block.explicit)
        session_notice(x->session, "there is already a transaction in progress");
    x->connection->block.explicit = true;
    return execute_set_transaction(x, err);
}

static bool set_mode(Execution *x, const char *name, const char *value, Error *err) {
    bool for_session = x->ast->kind == STATEMENT_SET_TRANSACTION && !x->ast->local;
    return setting_assign(x->connection, for_session ? name : name + strlen("default_"), value, !for_session, err);
}

bool execute_set_transaction(Execution *x, Error *err) {
    const AstStatement *ast = x->ast;
    return (ast->isolation == NULL || set_mode(x, "default_transaction_isolation", ast->isolation, err)) &&
           (ast->access == ACCESS_UNSTATED ||
            set_mode(x, "default_transaction_read_only", ast->access == ACCESS_READ_ONLY ? "on" : "off", err));
}

bool execute_rollback(Execution *x, Error *err) {
    if (!x->connection->block.explicit)
        session_notice(x->session, "there is no transaction in progress");
    x->tag = "ROLLBACK";
    block_rollback(x->connection);
    return true;
}

bool execute_commit(Execution *x, Error *err) {
    if (x->connection->block.failed) {
        session_notice(x->session, "the transaction had failed, so it was rolled back");
        return execute_rollback(x, err);
    }
    if (!x->connection->block.explicit)
        session_notice(x->session, "there is no transaction in progress");
    return commit(x->connection, err);
}

static bool check_in_block(const Execution *x, Error *err) {
    return x->connection->block.explicit ||
           error_set(err, SQLSTATE_NO_TRANSACTION, "savepoints can only be used in transaction blocks");
}

static const Catalog *mark_of(const Transaction *writes) {
    return writes != NULL ? catalog_retain(transaction_catalog(writes)) : NULL;
}

bool execute_savepoint(Execution *x, Error *err) {
    TransactionBlock *block = &x->connection->block;
    size_t depth = block->savepoints != NULL ? block->savepoints->depth + 1 : 1, size = strlen(x->ast->name.text) + 1;
    if (!check_in_block(x, err))
        return false;
    if (depth > MAX_SAVEPOINTS)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a transaction can have at most %d savepoints", MAX_SAVEPOINTS);
    Savepoint *savepoint = memory_alloc(&x->connection->database->budget, sizeof *savepoint + size, err);
    if (savepoint == NULL)
        return false;
    *savepoint = (Savepoint){block->savepoints,
                             depth,
                             ++block->savepoints_made,
                             mark_of(block->writes),
                             mark_of(block->temporary_writes),
                             block->rows_written,
                             x->connection->settings};
    memcpy(savepoint->name, x->ast->name.text, size);
    block->savepoints = savepoint;
    return true;
}

static const Savepoint *find_savepoint(const Execution *x, Error *err) {
    if (!check_in_block(x, err))
        return NULL;
    for (const Savepoint *point = x->connection->block.savepoints; point != NULL; point = point->previous)
        if (strcmp(point->name, x->ast->name.text) == 0)
            return point;
    error_set(err, SQLSTATE_UNDEFINED_SAVEPOINT, "savepoint \"%s\" does not exist", x->ast->name.text);
    error_at(err, x->ast->name.position);
    return NULL;
}

bool execute_release(Execution *x, Error *err) {
    const Savepoint *savepoint = find_savepoint(x, err);
    if (savepoint != NULL)
        pop_savepoints(&x->connection->block, savepoint->previous);
    return savepoint != NULL;
}

bool execute_rollback_to(Execution *x, Error *err) {
    TransactionBlock *block = &x->connection->block;
    const Savepoint *savepoint = find_savepoint(x, err);
    if (savepoint == NULL)
        return false;
    pop_savepoints(block, savepoint);
    cursors_close_since(x->connection, savepoint->number);
    if (savepoint->catalog != NULL)
        transaction_restore(block->writes, savepoint->catalog);
    else
        drop_writes(block);
    if (savepoint->temporary != NULL)
        transaction_restore(block->temporary_writes, savepoint->temporary);
    else
        temporary_end(x->connection, false);
    x->connection->settings = savepoint->settings;
    block->rows_written = savepoint->rows_written;
    block->failed = false;
    return true;
}
