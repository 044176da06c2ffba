#include "sql/engine/connection.h"
#include "sql/statements/execution.h"
#include <stdlib.h>

Connection *connection_open(Database *database, const ConnectionOptions *options, Error *err) {
    const char *user = string_or(options->user, string_or(getenv("USER"), "owner"));
    const char *root = string_or(options->file_root, "");
    Budget *budget = options->budget != NULL ? options->budget : &database->budget;
    Connection *connection = memory_zeroed(budget, 1, sizeof *connection + strlen(user) + strlen(root) + 2, err);
    if (connection == NULL)
        return NULL;
    connection->database = database;
    connection->id = atomic_fetch_add(&database->last_connection_id, 1) + 1;
    connection->options = *options;
    connection->options.budget = budget;
    connection->options.is_owner |= options->user == NULL;
    if (options->access == ACCESS_INSERT_ONLY)
        connection->options.file_access = FILES_NONE;
    char *user_copy = (char *)(connection + 1), *root_copy = stpcpy(user_copy, user) + 1;
    stpcpy(root_copy, root);
    connection->options.user = user_copy;
    connection->options.file_root = root_copy;
    Settings *defaults = &connection->default_settings;
    settings_init(defaults);
    defaults->threads = (int64_t)pool_size(database->pool);
    defaults->memory_limit =
        (int64_t)(database->budget.limit > 1 << 26 ? database->budget.limit >> 20 << 20 : database->budget.limit);
    defaults->default_transaction_read_only = options->access == ACCESS_READ_ONLY;
    connection->settings = (SettingsState){*defaults, *defaults};
    connection->committed_settings = *defaults;
    return connection;
}

void connection_close(Connection *connection) {
    if (connection == NULL)
        return;
    block_rollback(connection);
    cursors_close_all(connection);
    prepared_free_all(connection);
    store_close(connection->temporary);
    memory_free(connection);
}

void connection_cancel(Connection *connection) { atomic_store(&connection->cancel.requested, true); }

void connection_restart_clock(Connection *connection) {
    int64_t timeout = connection->settings.current.statement_timeout;
    atomic_store_explicit(&connection->cancel.requested, false, memory_order_relaxed);
    connection->cancel.deadline_ns = timeout != 0 ? clock_ns() + timeout * 1000 : 0;
}

bool connection_check_cancel(const Connection *connection, Error *err) {
    return cancel_check(&connection->cancel, err);
}

bool connection_check_eviction(const Connection *connection, Error *err) {
    for (const Scope *scope = connection->reading_scopes; scope != NULL; scope = scope->next)
        if (reader_is_evicted(&scope->reader))
            return cancel_check(&(Cancel){.eviction = scope->reader.eviction}, err);
    return true;
}

const Progress *connection_progress(const Connection *connection) { return &connection->progress; }
int64_t connection_id(const Connection *connection) { return connection->id; }
const Settings *connection_settings(const Connection *connection) { return &connection->settings.current; }

bool connection_configure(Connection *connection, const char *name, const char *value, Error *err) {
    const SettingInfo *setting = setting_find(text_of(name), err);
    Settings *defaults = &connection->default_settings;
    return setting != NULL && setting_set(setting, defaults, value, defaults, err) &&
           setting_set(setting, &connection->settings.current, NULL, defaults, err) &&
           setting_set(setting, &connection->settings.after_commit, NULL, defaults, err) &&
           setting_set(setting, &connection->committed_settings, NULL, defaults, err);
}

TransactionState connection_state(const Connection *connection) {
    const TransactionBlock *block = &connection->block;
    return block->failed ? TRANSACTION_FAILED : block->explicit ? TRANSACTION_OPEN : TRANSACTION_IDLE;
}

bool connection_is_writing(const Connection *connection) { return connection->block.writes != NULL; }

void connection_begin_group(Connection *connection) { connection->grouping = true; }

bool connection_end_group(Connection *connection, Error *err) {
    connection->grouping = false;
    return block_leave(connection, true, err);
}

void connection_fail(Connection *connection) {
    bool succeeded = block_leave(connection, false, NULL);
    (void)succeeded;
}
