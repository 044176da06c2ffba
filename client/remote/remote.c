/* Connections to a server, and statements. Those are parsed here only to learn where they end and what they take. */
#include "client/remote/remote.h"
#include "sql/parse/parser.h"
#include <errno.h>
#include <stdio.h>

#define SQLSTATE_CANNOT_CONNECT "08001"

typedef struct {
    Prepared prepared;
    bool is_copy;
    uint32_t offset;
    size_t size;
    char sql[];
} RemoteStatement;

bool remote_fail(const Remote *remote, const char *sqlstate, Error *err) {
    const char *account = pq.errorMessage(remote->connection);
    size_t first_line = strcspn(account, "\n");
    Text rest = text_trim(text_of(account + first_line));
    error_set(err, sqlstate, "%.*s", (int)first_line, first_line > 0 ? account : "");
    if (first_line == 0)
        error_set(err, sqlstate, "the connection to the server was lost");
    return rest.size > 0 && error_hint(err, "%.*s", (int)strcspn(rest.data, "\n"), rest.data);
}

/* A FATAL that comes while no statement runs arrives here too. The next statement then finds the connection lost. */
static void pass_notice(void *context, const PGresult *result) {
    Client *client = ((Remote *)context)->client;
    const char *message = pq.resultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (message != NULL)
        client->notice(client, message);
}

static void remote_close(Link *link) {
    Remote *self = (Remote *)link;
    pq.freeCancel(self->canceller);
    pq.finish(self->connection);
    batch_coder_reset(&self->coder);
    pool_destroy(link->pool);
    memory_free(self);
}

static bool check_connected(Remote *self, Error *err) {
    if (self->connection == NULL)
        return error_set(err, SQLSTATE_OUT_OF_MEMORY, "out of memory");
    if (pq.status(self->connection) != CONNECTION_OK)
        return remote_fail(self, SQLSTATE_CANNOT_CONNECT, err);
    const char *version = pq.parameterStatus(self->connection, "server_version");
    if (version == NULL || strstr(version, "counterdb") == NULL)
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "the server at that address is not counterdb-server");
    return (self->canceller = pq.getCancel(self->connection)) != NULL ||
           error_set(err, SQLSTATE_OUT_OF_MEMORY, "out of memory");
}

static Link *connect_to(const char *url, size_t threads, Client *client, Error *err) {
    /* The URL comes last, so that it can override the rest. With these a server that vanishes is soon an error. */
    static const char *const keys[] = {
        "fallback_application_name", "connect_timeout", "keepalives_idle", "keepalives_interval",
        "tcp_user_timeout",          "client_encoding", "dbname",          NULL};
    const char *values[] = {"counterdb", "10", "10", "5", "30000", "UTF8", url, NULL};
    size_t size = strlen(url) + 1;
    Remote *self = libpq_load(err) ? memory_alloc(&library_budget, sizeof *self + size, err) : NULL;
    if (self == NULL)
        return NULL;
    *self = (Remote){{&remote_backend, &library_budget},
                     client,
                     pq.connectdbParams(keys, values, true),
                     .coder = batch_coder(&library_budget)};
    memcpy(self->url, url, size);
    if (!check_connected(self, err) || (self->link.pool = pool_create(&library_budget, threads, err)) == NULL) {
        remote_close(&self->link);
        return NULL;
    }
    pq.setNoticeReceiver(self->connection, pass_notice, self);
    return &self->link;
}

static bool run_own(Link *link, const char *sql, Batch *batches, size_t batch_count, Error *err) {
    Exchange exchange = {(Remote *)link, text_of(sql), .batches = batches, .batch_count = batch_count,
                         .outcome = &(Outcome){.rows = 0}};
    if (exchange_run(&exchange, err))
        return true;
    err->position = 0;
    return false;
}

/* The server's own limits hold too. */
static bool apply_options(Link *link, const counterdb_options *options, Error *err) {
    char sql[64];
    size_t bytes = 0;
    snprintf(sql, sizeof sql, "SET threads = %zu", MIN(options->threads, (size_t)POOL_MAX_THREADS));
    if (options->threads != 0 && !run_own(link, sql, NULL, 0, err))
        return false;
    if (options->memory_limit == NULL)
        return true;
    if (!size_parse(text_of(options->memory_limit), &bytes, err))
        return false;
    snprintf(sql, sizeof sql, "SET memory_limit = %zu", bytes);
    return run_own(link, sql, NULL, 0, err);
}

static Link *remote_open(const char *location, const counterdb_options *options, Client *client, Error *err) {
    Link *link = connect_to(location, options->threads, client, err);
    if (link == NULL || apply_options(link, options, err))
        return link;
    remote_close(link);
    return NULL;
}

static Link *remote_connect(Link *link, Client *client, Error *err) {
    return connect_to(((Remote *)link)->url, pool_size(link->pool), client, err);
}

void remote_interrupt(Remote *remote, bool gently) {
    int saved = errno;
    char ignored[256];
    for (int requests = !gently && atomic_load(&remote->in_transaction) ? 2 : 1; requests > 0; requests--)
        pq.cancel(remote->canceller, ignored, sizeof ignored);
    errno = saved;
}

static void remote_cancel(Link *link) {
    Remote *self = (Remote *)link;
    if (!atomic_load(&self->running))
        return;
    atomic_store(&self->cancelled, true);
    remote_interrupt(self, false);
}

static counterdb_progress remote_progress(const Link *link) { return (counterdb_progress){-1}; }

static TransactionState remote_state(const Link *link) {
    const Remote *self = (const Remote *)link;
    switch (pq.transactionStatus(self->connection)) {
    case PQTRANS_INTRANS: return TRANSACTION_OPEN;
    case PQTRANS_INERROR: return TRANSACTION_FAILED;
    case PQTRANS_ACTIVE: return atomic_load(&self->in_transaction) ? TRANSACTION_OPEN : TRANSACTION_IDLE;
    default: return TRANSACTION_IDLE;
    }
}

static void remote_release(Link *link, Prepared *prepared) { memory_free(prepared); }

static bool remote_execute(Link *link, Prepared *prepared, const Parameter *parameters, Receiver *receiver,
                           Outcome *outcome, Error *err) {
    const RemoteStatement *statement = (const RemoteStatement *)prepared;
    if (parameters == NULL && prepared->parameter_count > 0)
        return error_set(err, SQLSTATE_UNDEFINED_PARAMETER, "there is no value for parameter $1");
    Exchange exchange = {(Remote *)link,     {statement->sql, statement->size}, statement->offset,
                         parameters,         prepared->parameter_count,         receiver,
                         .outcome = outcome, .is_copy = statement->is_copy};
    return exchange_run(&exchange, err);
}

static Prepared *remote_prepare(Link *link, Text sql, size_t *offset, Error *err) {
    Arena arena = {.budget = link->budget};
    size_t start = *offset;
    const AstStatement *ast = parse_statement(sql, offset, &arena, err);
    Prepared facts = ast != NULL ? (Prepared){ast->parameter_count, ast->kind == STATEMENT_QUERY} : (Prepared){0};
    bool is_copy = ast != NULL && (ast->kind == STATEMENT_COPY_FROM || ast->kind == STATEMENT_COPY_TO);
    arena_reset(&arena);
    if (ast == NULL) {
        /* The fault must fail the transaction there too. */
        if (remote_state(link) == TRANSACTION_OPEN)
            run_own(link, "'a statement that the client could not parse'", NULL, 0, &(Error){0});
        return NULL;
    }
    size_t size = *offset - start;
    RemoteStatement *self = memory_alloc(&library_budget, sizeof *self + size + 1, err);
    if (self == NULL)
        return NULL;
    *self = (RemoteStatement){facts, is_copy, (uint32_t)start, size};
    *(char *)mempcpy(self->sql, sql.data + start, size) = '\0';
    return &self->prepared;
}

static bool remote_append(Link *link, const char *table, Batch *batches, size_t batch_count, Error *err) {
    Arena arena = {.budget = link->budget};
    const char *name = sql_quote_name(table, &arena, err);
    const char *sql =
        name != NULL ? arena_printf(&arena, err, "COPY %s FROM STDIN (FORMAT " BATCHES_FORMAT_NAME ")", name) : NULL;
    bool appended = sql != NULL && run_own(link, sql, batches, batch_count, err);
    arena_reset(&arena);
    return appended;
}

const Backend remote_backend = {
    .remote = true,
    .open = remote_open,
    .connect = remote_connect,
    .close = remote_close,
    .cancel = remote_cancel,
    .progress = remote_progress,
    .state = remote_state,
    .prepare = remote_prepare,
    .release = remote_release,
    .execute = remote_execute,
    .append = remote_append,
};
