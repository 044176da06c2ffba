/* Connections: opening, closing, and calling the back end on the connection's own stack. */
#include "client/library/library.h"
#include "client/library/regions.h"
#include "client/library/result.h"
#include <errno.h>

static_assert(sizeof(Error) == sizeof(counterdb_error) && offsetof(Error, hint) == offsetof(counterdb_error, hint),
              "errors are copied as they are");
static_assert((int)TRANSACTION_FAILED == (int)COUNTERDB_IN_FAILED_TRANSACTION, "states are passed on as they are");

Budget library_budget;

const char *counterdb_version(void) { return COUNTERDB_VERSION; }

bool report(const Error *err, counterdb_error *error) {
    if (error != NULL)
        memcpy(error, err, sizeof *error);
    return false;
}

bool error_adopt(Error *err, const counterdb_error *error) {
    memcpy(err, error, sizeof *err);
    err->position = 0;
    return false;
}

void handle_attach(Handle *handle, counterdb *db, void (*detach)(Handle *self)) {
    *handle = (Handle){.db = db, .detach = detach, .next = db->handles};
    if (db->handles != NULL)
        db->handles->previous = handle;
    db->handles = handle;
}

void handle_detach(Handle *handle) {
    if (handle->db == NULL)
        return;
    if (!library_is_inherited(handle->db))
        handle->detach(handle);
    *(handle->previous != NULL ? &handle->previous->next : &handle->db->handles) = handle->next;
    if (handle->next != NULL)
        handle->next->previous = handle->previous;
    handle->db = NULL;
}

bool library_check(const counterdb *db, Error *err) {
    if (db == NULL)
        return error_set(err, SQLSTATE_CONNECTION_CLOSED, "the connection is closed");
    if (!library_is_inherited(db))
        return true;
    error_set(err, SQLSTATE_CONNECTION_CLOSED, "the connection belongs to process %d, and cannot be used after a fork",
              db->process);
    return error_hint(err, "Call counterdb_open again in the child.");
}

bool library_check_cancel(const counterdb *db, Error *err) {
    return !db->cancelled || error_set(err, SQLSTATE_QUERY_CANCELED, "canceling statement due to user request");
}

bool library_claim(counterdb *db, Error *err) {
    if (!library_check(db, err))
        return false;
    if (coroutine_is_running(db->coroutine))
        return error_set(err, SQLSTATE_OBJECT_IN_USE, "a handler may not use the connection that called it");
    if (db->streaming != NULL)
        result_keep_rest(db->streaming);
    return true;
}

typedef struct {
    LibraryWork *work;
    Link *link;
    void *context;
    Error *err;
    bool succeeded;
} Job;

static void run_job(void *context) {
    Job *job = context;
    job->succeeded = job->work(job->link, job->context, job->err);
}

bool library_call(counterdb *db, LibraryWork *work, void *context, Error *err) {
    if (!library_claim(db, err))
        return false;
    Job job = {work, db->link, context, err};
    coroutine_start(db->coroutine, run_job, &job);
    return job.succeeded;
}

static const counterdb_handlers *handlers_of(Client *client) { return &((counterdb *)client)->handlers; }

static bool begin_stream(Client *client, ClientStream stream, uint32_t column_count, Error *err) {
    bool input = stream == CLIENT_INPUT;
    if (input ? handlers_of(client)->read != NULL : handlers_of(client)->write != NULL)
        return true;
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "this connection has no standard %s", input ? "input" : "output");
    return error_hint(err, "Name a file, or give it one with counterdb_set_handlers.");
}

static bool read_stream(Client *client, void *buffer, size_t capacity, size_t *size, Error *err) {
    const counterdb_handlers *handlers = handlers_of(client);
    ptrdiff_t count = handlers->read(handlers->context, buffer, capacity);
    *size = (size_t)MAX(count, 0);
    if (count < 0 && errno == EINTR)
        return error_set(err, SQLSTATE_QUERY_CANCELED, "canceling statement due to user request");
    return count >= 0 || error_set_errno(err, "could not read the input");
}

static bool write_stream(Client *client, const void *data, size_t size, Error *err) {
    const counterdb_handlers *handlers = handlers_of(client);
    return handlers->write(handlers->context, data, size) || error_set_errno(err, "could not write the output");
}

static void pass_notice(Client *client, const char *message) {
    const counterdb_handlers *handlers = handlers_of(client);
    if (handlers->notice != NULL)
        handlers->notice(handlers->context, message);
}

/* Either a location to open, or a link to the same database. */
typedef struct {
    counterdb *db;
    const char *location;
    counterdb_options options;
    Link *sibling;
} Opening;

static bool is_url(const char *location) {
    return location != NULL &&
           (strncmp(location, "postgresql://", 13) == 0 || strncmp(location, "postgres://", 11) == 0);
}

static bool open_link(Link *none, void *context, Error *err) {
    Opening *opening = context;
    counterdb *db = opening->db;
    if (opening->sibling != NULL)
        db->link = opening->sibling->backend->connect(opening->sibling, &db->client, err);
    else if (is_url(opening->location))
        db->link = remote_backend.open(opening->location, &opening->options, &db->client, err);
    else
        db->link = embedded_backend.open(opening->location, &opening->options, &db->client, err);
    return db->link != NULL;
}

static counterdb *open_connection(Opening *opening, counterdb_error *error) {
    Error err = {0};
    counterdb *db = opening->db = memory_zeroed(&library_budget, 1, sizeof *db, &err);
    if (db != NULL) {
        db->client = (Client){.begin = begin_stream, .read = read_stream, .write = write_stream, .notice = pass_notice};
        db->process = getpid();
        db->coroutine = coroutine_create(&library_budget, &err);
        if (db->coroutine != NULL && library_call(db, open_link, opening, &err))
            return db;
        coroutine_destroy(db->coroutine);
        memory_free(db);
    }
    report(&err, error);
    return NULL;
}

counterdb *counterdb_open(const char *location, const counterdb_options *options, counterdb_error *error) {
    Opening opening = {.location = location != NULL && location[0] != '\0' ? location : NULL};
    if (options != NULL)
        opening.options = *options;
    return open_connection(&opening, error);
}

counterdb *counterdb_connect(counterdb *db, counterdb_error *error) {
    Error err;
    if (!library_check(db, &err)) {
        report(&err, error);
        return NULL;
    }
    return open_connection(&(Opening){.sibling = db->link}, error);
}

static void close_link(void *link) { ((Link *)link)->backend->close(link); }

void counterdb_close(counterdb *db) {
    if (db == NULL || library_is_inherited(db))
        return;
    if (db->streaming != NULL)
        result_stop(db->streaming);
    regions_close(db);
    while (db->handles != NULL)
        handle_detach(db->handles);
    coroutine_start(db->coroutine, close_link, db->link);
    coroutine_destroy(db->coroutine);
    memory_free(db);
}

void counterdb_cancel(counterdb *db) {
    db->cancelled = true;
    if (!library_is_inherited(db))
        db->link->backend->cancel(db->link);
}

bool counterdb_is_remote(const counterdb *db) { return db->link->backend->remote; }

counterdb_state counterdb_get_state(const counterdb *db) { return (counterdb_state)db->link->backend->state(db->link); }

counterdb_progress counterdb_get_progress(const counterdb *db) { return db->link->backend->progress(db->link); }

void counterdb_set_handlers(counterdb *db, const counterdb_handlers *handlers) {
    db->handlers = handlers != NULL ? *handlers : (counterdb_handlers){0};
}
