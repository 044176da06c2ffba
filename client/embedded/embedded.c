/* The back end for a database in this process. */
#include "client/library/backend.h"

/* A database, which its last link closes. */
typedef struct {
    Database *database;
    atomic_size_t links;
} Shared;

typedef struct {
    Link link;
    Shared *shared;
    Connection *connection;
} Embedded;

typedef struct {
    Prepared prepared;
    Statement *statement;
} EmbeddedStatement;

static Connection *connection_of(const Link *link) { return ((const Embedded *)link)->connection; }

static void release_shared(Shared *shared) {
    if (atomic_fetch_sub(&shared->links, 1) == 1) {
        database_close(shared->database);
        memory_free(shared);
    }
}

static Link *link_to(Shared *shared, Client *client, Error *err) {
    atomic_fetch_add(&shared->links, 1);
    Embedded *self = memory_alloc(&library_budget, sizeof *self, err);
    ConnectionOptions options = {.file_access = FILES_ANY, .client = client};
    Connection *connection = self != NULL ? connection_open(shared->database, &options, err) : NULL;
    if (connection == NULL) {
        memory_free(self);
        release_shared(shared);
        return NULL;
    }
    *self = (Embedded){{&embedded_backend, database_budget(shared->database), database_pool(shared->database),
                        database_reader_budget(shared->database)},
                       shared,
                       connection};
    return &self->link;
}

static Link *embedded_open(const char *location, const counterdb_options *options, Client *client, Error *err) {
    DatabaseOptions settings = {.directory = location, .threads = options->threads};
    if (options->memory_limit != NULL && !size_parse(text_of(options->memory_limit), &settings.memory_limit, err))
        return NULL;
    Shared *shared = memory_zeroed(&library_budget, 1, sizeof *shared, err);
    if (shared == NULL || (shared->database = database_open(&settings, err)) == NULL) {
        memory_free(shared);
        return NULL;
    }
    return link_to(shared, client, err);
}

static Link *embedded_connect(Link *link, Client *client, Error *err) {
    return link_to(((Embedded *)link)->shared, client, err);
}

static void embedded_close(Link *link) {
    Embedded *self = (Embedded *)link;
    connection_close(self->connection);
    release_shared(self->shared);
    memory_free(self);
}

static void embedded_cancel(Link *link) { connection_cancel(connection_of(link)); }

static counterdb_progress embedded_progress(const Link *link) {
    const Progress *progress = connection_progress(connection_of(link));
    uint64_t done = atomic_load(&progress->done), total = atomic_load(&progress->total);
    return (counterdb_progress){total == 0 ? -1 : (double)MIN(done, total) / (double)total,
                                atomic_load(&progress->phase)};
}

static TransactionState embedded_state(const Link *link) { return connection_state(connection_of(link)); }

static Prepared *embedded_prepare(Link *link, Text sql, size_t *offset, Error *err) {
    EmbeddedStatement *self = memory_alloc(&library_budget, sizeof *self, err);
    if (self == NULL || (self->statement = statement_prepare(connection_of(link), sql, offset, err)) == NULL) {
        memory_free(self);
        return NULL;
    }
    self->prepared =
        (Prepared){statement_parameter_count(self->statement), statement_kind(self->statement) == STATEMENT_QUERY};
    return &self->prepared;
}

static void embedded_release(Link *link, Prepared *prepared) {
    statement_free(((EmbeddedStatement *)prepared)->statement);
    memory_free(prepared);
}

static bool embedded_execute(Link *link, Prepared *prepared, const Parameter *parameters, Receiver *receiver,
                             Outcome *outcome, Error *err) {
    uint32_t count = parameters != NULL ? prepared->parameter_count : 0;
    return statement_execute(((EmbeddedStatement *)prepared)->statement, parameters, count, receiver, outcome, err);
}

static bool embedded_append(Link *link, const char *table, Batch *batches, size_t batch_count, Error *err) {
    Outcome outcome;
    return connection_append(connection_of(link), table, batches, batch_count, &outcome, err);
}

const Backend embedded_backend = {
    .open = embedded_open,
    .connect = embedded_connect,
    .close = embedded_close,
    .cancel = embedded_cancel,
    .progress = embedded_progress,
    .state = embedded_state,
    .prepare = embedded_prepare,
    .release = embedded_release,
    .execute = embedded_execute,
    .append = embedded_append,
};
