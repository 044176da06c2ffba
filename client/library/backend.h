/* What the public library needs of a database, in this process or on a server.
 *
 * A back end blocks and pushes: the library calls it on a coroutine with a large stack, which it sets aside inside a
 * receiver's `take` until the program wants more rows. It never starts a second statement meanwhile. */
#pragma once
#include "client/counterdb.h"
#include "sql/engine/connection.h"

typedef struct Backend Backend;

/* The start of each back end's own connection. */
typedef struct {
    const Backend *backend;
    Budget *budget;        /* For the rows that the library holds on this connection's behalf. */
    Pool *pool;            /* For work on those rows. */
    Budget *result_budget; /* In place of `budget` for the rows of results, if it is not NULL. */
} Link;

/* The start of each back end's own statement. */
typedef struct {
    uint32_t parameter_count;
    bool is_query; /* It changes nothing, so it may be stopped at any row. */
} Prepared;

struct Backend {
    bool remote;
    /* `client` outlives the link, here and below. */
    Link *(*open)(const char *location, const counterdb_options *options, Client *client, Error *err);
    Link *(*connect)(Link *link, Client *client, Error *err);
    void (*close)(Link *link);
    /* These two are called from any thread, and the first from signal handlers too. */
    void (*cancel)(Link *link);
    counterdb_progress (*progress)(const Link *link);
    TransactionState (*state)(const Link *link);

    /* As `statement_prepare`. */
    Prepared *(*prepare)(Link *link, Text sql, size_t *offset, Error *err);
    /* May be called while another statement is set aside, and on the program's own stack. */
    void (*release)(Link *link, Prepared *prepared);
    /* As `statement_execute`. The receiver is ordered, and ignores the worker that it is given. */
    bool (*execute)(Link *link, Prepared *prepared, const Parameter *parameters, Receiver *receiver, Outcome *outcome,
                    Error *err);
    /* As `connection_append`. */
    bool (*append)(Link *link, const char *table, Batch *batches, size_t batch_count, Error *err);
};

extern const Backend embedded_backend, remote_backend;

/* Without a limit: for handles, and whatever else must outlive a database. */
extern Budget library_budget;
