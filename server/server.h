/* A database and the clients that are connected to it, each on a thread of its own. */
#pragma once
#include "server/scram.h"
#include "sql/engine/database.h"
#include <openssl/types.h>
#include <pthread.h>

typedef struct Peer Peer;
typedef struct Http Http;

typedef struct {
    DatabaseOptions database;
    const char *owner;     /* The name of the system user that runs the server. */
    const char *file_root; /* Absolute, with no links in it; or NULL. */
    SSL_CTX *tls;          /* Or NULL. */
    size_t max_connections, max_message_size;
    int64_t authentication_timeout, idle_write_timeout; /* Microseconds. */
    void (*log)(const char *line);                      /* Optional. */
} ServerOptions;

typedef struct {
    ServerOptions options;
    Database *database;
    Http *http;                     /* NULL unless it takes remote writes. */
    unsigned warned_tenths;         /* Of the memory limit, at the last warning. */
    Budget peer_budget;             /* For the peers themselves, whose number is limited. */
    uint8_t secret[SCRAM_KEY_SIZE]; /* For the salts of users that do not exist. */
    pthread_mutex_t lock;           /* Guards the rest, and each peer's `shown`. */
    Peer *peers;
    size_t peer_count, admitted_count, owner_count;
} Server;

/* Where a client comes from. */
typedef struct {
    char address[64]; /* Empty on the Unix socket. */
    bool is_owner;    /* The system vouches for it. */
    bool needs_tls;
} Origin;

/* What the options point to must outlive the server. */
MUST_USE bool server_open(Server *server, const ServerOptions *options, Error *err);
/* Ends every connection, rolling back what is not committed, then closes the database, as `database_close`. */
size_t server_close(Server *server);

/* Serves a non-blocking socket on a new thread, and closes it, also on failure. */
void server_accept(Server *server, int socket, const Origin *origin);
/* Cancels the statements of clients that have gone, and warns as memory fills. Call it every second or so. */
void server_watch(Server *server);
/* A line for the log, which begins with `who`. Clients may have chosen some of its text. */
PRINTF_LIKE(3, 4) void server_log(const Server *server, const char *who, const char *format, ...);
