/* What the files behind counterdb.h share: the connection, and the handles that depend on it. */
#pragma once
#include "client/library/backend.h"
#include "storage/base/coroutine.h"
#include <unistd.h>

#define SQLSTATE_CONNECTION_CLOSED "08003"
#define SQLSTATE_NULL_NOT_ALLOWED "22004"
#define SQLSTATE_INVALID_CURSOR_STATE "24000"

/* The start of a statement, a result or an appender. */
typedef struct Handle {
    counterdb *db; /* NULL once the connection is closed. */
    /* Gives up all that it holds of the database. */
    void (*detach)(struct Handle *self);
    struct Handle *previous, *next;
} Handle;

typedef struct Regions Regions;

struct counterdb {
    Client client; /* Calls `handlers`. */
    counterdb_handlers handlers;
    Link *link;
    pid_t process; /* That opened it. */
    Coroutine *coroutine;
    counterdb_result *streaming; /* The result whose statement is set aside on the coroutine, if any. */
    Handle *handles;
    Regions *regions;      /* NULL until the first. */
    atomic_bool cancelled; /* For the library's own long work, which clears it as it starts. */
};

/* Fills in the program's error, if it gave one. Returns false. */
bool report(const Error *err, counterdb_error *error);

/* The other way, for what the library calls of its own interface. Positions are in its own SQL, so they go. */
bool error_adopt(Error *err, const counterdb_error *error);

void handle_attach(Handle *handle, counterdb *db, void (*detach)(Handle *self));
/* Detaches it, unless its connection has. */
void handle_detach(Handle *handle);

/* A forked child has a copy of the connection, but not its threads, and its files and sockets are the parent's. */
static inline bool library_is_inherited(const counterdb *db) { return db->process != getpid(); }
/* Fails for a connection that is inherited, or closed and so NULL. */
MUST_USE bool library_check(const counterdb *db, Error *err);
MUST_USE bool library_check_cancel(const counterdb *db, Error *err);
/* Frees the coroutine for other work. Fails as above, and from within a handler. */
MUST_USE bool library_claim(counterdb *db, Error *err);
/* Claims the coroutine, and runs `work` there to its end. */
typedef bool LibraryWork(Link *link, void *context, Error *err);
MUST_USE bool library_call(counterdb *db, LibraryWork *work, void *context, Error *err);

/* Whether `sql` holds nothing but space, comments and semicolons. */
bool sql_is_blank(Text sql);
