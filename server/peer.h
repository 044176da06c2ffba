/* One client's connection, and what the files that serve it share. */
#pragma once
#include "server/channel.h"
#include "server/server.h"
#include "sql/engine/connection.h"
#include "sql/parse/parser.h"
#include "sql/wire/batches.h"

#define SQLSTATE_INVALID_AUTHORIZATION "28000"
#define SQLSTATE_INVALID_PASSWORD "28P01"
#define SQLSTATE_TOO_MANY_CONNECTIONS "53300"
#define SQLSTATE_ADMIN_SHUTDOWN "57P01"

typedef struct Parsed Parsed;
typedef struct Portal Portal;

/* What other threads may know of a peer. */
typedef struct {
    int64_t id; /* 0 until it is admitted. */
    uint32_t cancel_key;
    char user[MAX_NAME_SIZE + 1], application[SETTING_NAME_MAX], sql[256];
    bool tls, active, writing;
    bool stops_gently; /* See `server_cancel`. */
    TransactionState state;
    int64_t connected, changed;
} PeerStatus;

/* The stream of COPY FROM STDIN or TO STDOUT. */
typedef struct {
    bool allowed; /* While a statement runs, until it has begun a stream or its rows. */
    bool reading, writing, binary;
    Text unread;
    Text header; /* To be sent with the next row. */
} CopyState;

struct Peer {
    Client client;
    Server *server;
    Origin origin;
    Channel channel;
    Connection *connection;
    Budget own_budget, *budget; /* The second points to the first. */
    bool is_owner;
    AccessMode access;

    Parsed *statements;
    Portal *portals;
    bool skipping; /* After an error in the extended protocol, until Sync. */
    CopyState copy;
    /* The settings that the client has been told of, if it has. */
    Settings reported;
    bool has_reported;

    atomic_bool stop_wanted, terminated;
    PeerStatus shown;
    Peer *next;
};

/* server.c */
/* Counts it against the limit, and gives it its connection. */
MUST_USE bool server_admit(Peer *peer, const char *user, Error *err);
void server_cancel(Server *server, uint32_t id, uint32_t key);
/* With the lock held. */
void peer_terminate(Peer *peer);
/* `sql` is NULL once it is idle. */
void peer_show(Peer *peer, const Text *sql, bool stops_gently);
PRINTF_LIKE(2, 3) void peer_log(const Peer *peer, const char *format, ...);

/* startup.c. False with no error if the client wanted no session. */
MUST_USE bool peer_start(Peer *peer, Error *err);

/* peer.c */
void peer_serve(Peer *peer);
MUST_USE bool peer_flush_while_idle(Peer *peer, Error *err);
/* These three are for a statement that is running, and fail once that should stop. */
MUST_USE bool peer_receive(Peer *peer, Message *message, Error *err);
MUST_USE bool peer_flush(Peer *peer, Error *err);
MUST_USE static inline bool peer_flow(Peer *peer, Error *err) {
    return !channel_wants_flush(&peer->channel) || peer_flush(peer, err);
}
/* Reports it, and fails the transaction. `sql` is the text that its position counts in. */
void peer_fail(Peer *peer, const Error *err, Text sql);
/* Commits what is outside BEGIN. */
MUST_USE bool peer_commit(Peer *peer, Error *err);
/* Runs a statement with its COPY streams. */
MUST_USE bool peer_execute(Peer *peer, Statement *statement, const Parameter *parameters, uint32_t count,
                           Receiver *receiver, Outcome *outcome, Error *err);
void peer_show_running(Peer *peer, const Statement *statement, bool stops_gently);

/* reports.c */
void send_fatal(Peer *peer, const Error *err);
void send_error(Peer *peer, const Error *err, Text sql);
void send_notice(Client *client, const char *message);
void send_parameter(Peer *peer, const char *name, const char *value);
void send_changed_settings(Peer *peer);
void send_completion(Peer *peer, const Outcome *outcome);

/* simple_query.c. It reports its own errors. */
void handle_query(Peer *peer, Message *message);

/* prepared.c and portals.c. Each handles one message, and reports its own errors. */
typedef bool MessageHandler(Peer *peer, Message *message);
MessageHandler handle_parse, handle_bind, handle_describe, handle_execute, handle_close;
void portals_close(Peer *peer);
/* Ends the queries that are set aside. The client gets the reason when it asks for their next rows. */
void portals_fail(Peer *peer, const Error *reason);
/* They end with their transaction or savepoint, even if the next begins before the client hears of it. */
void portals_close_after(Peer *peer, StatementKind kind);
/* NULL for all that have a name. False if there is none. */
bool statements_close(Peer *peer, const char *name);
/* For `ConnectionOptions`. */
bool statements_find(Client *client, const char *name, NamedStatement *out);
/* SQL takes a portal for a cursor. All but the first of these need one that exists. */
bool portal_exists(Peer *peer, const char *name);
MUST_USE bool portal_describe(Peer *peer, const char *name, Arena *arena, Description *out, Error *err);
/* DECLARE, FETCH or CLOSE of a portal's name. `receiver` is a RowSender. */
MUST_USE bool portal_run_as_cursor(Peer *peer, const AstStatement *ast, Receiver *receiver, Outcome *outcome,
                                   Error *err);

/* copy.c */
Client copy_client(void);
/* Before a statement runs. */
void copy_allow(Peer *peer, const AstStatement *ast);
/* Ends the streams of a statement that has `succeeded` or not, and says whether it still has. */
MUST_USE bool copy_finish(Peer *peer, bool succeeded, Error *err);
/* Before rows are sent, which the protocol cannot mix with a stream. */
MUST_USE bool copy_give_way(Peer *peer, Error *err);
void copy_announce(Peer *peer, char type, bool binary, uint32_t column_count);
bool is_append(const AstStatement *ast);
MUST_USE bool copy_append(Peer *peer, const char *table, Outcome *outcome, Error *err);
