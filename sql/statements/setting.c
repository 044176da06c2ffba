/* SET, RESET, SHOW and DISCARD ALL. */
#include "sql/statements/execution.h"

bool setting_assign(Connection *connection, const char *name, const char *value, bool local, Error *err) {
    const SettingInfo *setting = setting_find(text_of(name), err);
    SettingsState *state = &connection->settings;
    if (setting == NULL || !setting_set(setting, &state->current, value, &connection->default_settings, err))
        return false;
    int64_t threads = (int64_t)pool_size(connection->database->pool);
    if (state->current.threads == 0 || state->current.threads > threads)
        state->current.threads = threads;
    connection->block.settings_changed = true;
    return local || setting_set(setting, &state->after_commit, NULL, &state->current, err);
}

static bool reset_all(Connection *connection, Error *err) {
    for (size_t i = 0; setting_at(i) != NULL; i++)
        if (strncmp(setting_at(i)->name, "transaction_", strlen("transaction_")) != 0 &&
            !setting_assign(connection, setting_at(i)->name, NULL, false, err))
            return false;
    return true;
}

bool execute_set(Execution *x, Error *err) {
    const AstStatement *ast = x->ast;
    if (ast->name.text == NULL)
        return reset_all(x->connection, err);
    if (ast->local && !x->connection->block.explicit)
        session_notice(x->session, "SET LOCAL can only be used in transaction blocks");
    return setting_assign(x->connection, ast->name.text, ast->value, ast->local, err) ||
           error_at(err, ast->name.position);
}

static bool show_all(Execution *x, Error *err) {
    const AstQuery *query = query_of_relation(&(AstRelation){"sys", "settings"}, (AstNames){0}, x->arena, err);
    return query != NULL && return_query(x, query, err);
}

bool execute_show(Execution *x, Error *err) {
    AstName name = x->ast->name;
    if (name.text == NULL)
        return show_all(x, err);
    const SettingInfo *setting = setting_find(text_of(name.text), err);
    if (setting == NULL && strcmp(name.text, "tables") == 0)
        error_hint(err, "To list the tables, use \\d or SELECT * FROM sys.tables.");
    const char *value = setting != NULL ? setting_show(setting, x->session->settings, x->arena, err) : NULL;
    if (value == NULL)
        return error_at(err, name.position);
    Text text = text_of(value);
    return return_texts(x, setting->name, &text, 1, err);
}

bool execute_discard(Execution *x, Error *err) {
    if (x->connection->block.explicit)
        return error_set(err, SQLSTATE_ACTIVE_TRANSACTION, "DISCARD ALL cannot run inside a transaction block");
    cursors_close_all(x->connection);
    prepared_free_all(x->connection);
    return execute_discard_temporary(x, err) && reset_all(x->connection, err);
}
