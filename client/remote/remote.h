/* The back end for a database on a server. */
#pragma once
#include "client/library/backend.h"
#include "client/remote/libpq.h"
#include "sql/wire/batches.h"

typedef struct {
    Link link;
    Client *client;
    PGconn *connection;
    PGcancel *canceller;
    atomic_bool running, cancelled, in_transaction;
    BatchCoder coder;
    char url[];
} Remote;

/* One statement, to its end. */
typedef struct {
    Remote *remote;
    Text sql;
    uint32_t offset; /* Of `sql` in the text that the program gave. */
    const Parameter *parameters;
    uint32_t parameter_count;
    Receiver *receiver; /* Or NULL. */
    Batch *batches;     /* For an append. */
    size_t batch_count;
    Outcome *outcome;
    bool is_copy; /* The program's own, so binary data is PostgreSQL's format, not column batches. */
    /* exchange.c's own. */
    bool stopped;
    Error failure;
} Exchange;

/* `exchange->sql` ends in a NUL. */
MUST_USE bool exchange_run(Exchange *exchange, Error *err);
/* With libpq's own account of it. */
bool remote_fail(const Remote *remote, const char *sqlstate, Error *err);
/* Safe in a signal handler. A gentle request ends a result and spares its transaction. */
void remote_interrupt(Remote *remote, bool gently);
