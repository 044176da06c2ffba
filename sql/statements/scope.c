/* A statement's session, and what must be let go when it ends. */
#include "sql/statements/execution.h"

struct Cleanup {
    void (*run)(void *data);
    void *data;
    Cleanup *next;
};

static void reset_signals(Connection *connection) {
    connection_restart_clock(connection);
    atomic_store_explicit(&connection->progress.total, 0, memory_order_relaxed);
    atomic_store_explicit(&connection->progress.done, 0, memory_order_relaxed);
    atomic_store_explicit(&connection->progress.phase, NULL, memory_order_relaxed);
}

void scope_begin(Scope *scope, Connection *connection, int64_t now) {
    Database *database = connection->database;
    const ConnectionOptions *options = &connection->options;
    const Settings *settings = &connection->settings.current;
    now = options->fixed_time != 0 ? options->fixed_time : now;
    block_enter(connection, now);
    reset_signals(connection);
    bool has_own_limit = settings->memory_limit != connection->default_settings.memory_limit;
    Budget *budget = &scope->reader.budget;
    *scope = (Scope){.reader.budget = {&database->budget, has_own_limit ? (size_t)settings->memory_limit : 0,
                                       .reserve = options->budget->reserve},
                     .arena = {.budget = budget}};
    scope->session = (Session){.database = database,
                               .connection = connection,
                               .connection_id = connection->id,
                               .user = options->user,
                               .is_owner = options->is_owner,
                               .access = options->access,
                               .settings = settings,
                               .statement_start = now,
                               .transaction_start = connection->block.started,
                               .pool = database->pool,
                               .budget = budget,
                               .cancel = &connection->cancel,
                               .progress = &connection->progress,
                               .profiles = database->profiles,
                               .optimizations_used = connection->optimizations_used,
                               .client = options->client,
                               .file_access = options->file_access,
                               .file_root = options->file_root};
}

void scope_become_reader(Scope *scope) {
    if (scope->reads)
        return;
    scope->reads = true;
    scope->reader.eviction = "the query was stopped, because a write needed its memory";
    scope->reader.cancel.outer = scope->session.cancel;
    scope->session.cancel = &scope->reader.cancel;
    memory_yield(&scope->reader.budget);
    readers_add(&scope->session.database->readers, &scope->reader);
    scope->next = scope->session.connection->reading_scopes;
    scope->session.connection->reading_scopes = scope;
}

void scope_clean_up_to(Scope *scope, const Cleanup *last_kept) {
    for (; scope->cleanups != last_kept; scope->cleanups = scope->cleanups->next)
        scope->cleanups->run(scope->cleanups->data);
}

void scope_end(Scope *scope) {
    scope_clean_up_to(scope, NULL);
    arena_reset(&scope->arena);
    if (!scope->reads)
        return;
    readers_remove(&scope->session.database->readers, &scope->reader);
    Scope **link = &scope->session.connection->reading_scopes;
    while (*link != scope)
        link = &(*link)->next;
    *link = scope->next;
}

bool session_defer(const Session *session, void (*run)(void *data), void *data, Error *err) {
    Scope *scope = scope_of(session);
    Cleanup *cleanup = arena_copy(&scope->arena, &(Cleanup){run, data, scope->cleanups}, sizeof *cleanup, err);
    if (cleanup == NULL)
        run(data);
    else
        scope->cleanups = cleanup;
    return cleanup != NULL;
}

static void release_catalog(void *catalog) { catalog_release(catalog); }

static const Catalog *snapshot_with_temporary(Connection *connection, Error *err) {
    const Catalog *stored = block_snapshot(connection, err), *temporary = temporary_catalog(connection);
    if (stored == NULL || temporary == NULL)
        return stored;
    const Catalog *both = catalog_overlay(stored, temporary, err);
    catalog_release(stored);
    return both;
}

bool scope_refresh(Scope *scope, Error *err) {
    const Catalog *catalog = snapshot_with_temporary(scope->session.connection, err);
    if (catalog == NULL || !session_defer(&scope->session, release_catalog, (void *)catalog, err))
        return false;
    Session *session = &scope->session;
    session->catalog = catalog;
    if (scope->reader.version == 0)
        atomic_store_explicit(&scope->reader.version, catalog_version(catalog), memory_order_relaxed);
    size_t threads = (size_t)session->settings->threads;
    if (threads > 0 && threads < pool_size(session->pool))
        return (session->pool = pool_narrowed(session->pool, threads, &scope->arena, err)) != NULL;
    return true;
}
