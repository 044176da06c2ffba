/* A session's loop, and the running of statements that both query protocols share. */
#include "server/peer.h"
#include "server/users.h"

#define SQLSTATE_IDLE_TIMEOUT "25P03"
#define SQLSTATE_IDLE_SESSION_TIMEOUT "57P05"

static const Connection *connection_of(const Channel *channel) {
    return ((const Peer *)((const char *)channel - offsetof(Peer, channel)))->connection;
}

static bool is_not_cancelled(Channel *channel, Error *err) {
    return connection_check_cancel(connection_of(channel), err);
}
static bool is_not_evicted(Channel *channel, Error *err) {
    return connection_check_eviction(connection_of(channel), err);
}
static bool is_not_stopped(Channel *channel, Error *err) {
    return is_not_cancelled(channel, err) && is_not_evicted(channel, err);
}

static bool is_in_transaction(const Peer *peer) {
    return connection_is_writing(peer->connection) || connection_state(peer->connection) != TRANSACTION_IDLE;
}

/* The server's timeout is for a client that keeps other writers waiting, and the session's for any that is idle. */
static Channel *patient_channel(Peer *peer, bool is_idle, bool (*may_wait)(Channel *channel, Error *err)) {
    bool writing = connection_is_writing(peer->connection);
    int64_t limit = writing ? peer->server->options.idle_write_timeout : 0;
    const Settings *settings = connection_settings(peer->connection);
    int64_t own =
        is_in_transaction(peer) ? settings->idle_in_transaction_session_timeout : settings->idle_session_timeout;
    if (own != 0 && (writing || is_idle))
        limit = limit == 0 ? own : MIN(own, limit);
    peer->channel.patience_ns = limit * 1000;
    peer->channel.may_wait = may_wait;
    return &peer->channel;
}

bool peer_receive(Peer *peer, Message *message, Error *err) {
    return channel_receive(patient_channel(peer, false, is_not_cancelled), true, message, err);
}

bool peer_flush(Peer *peer, Error *err) { return channel_flush(patient_channel(peer, false, is_not_stopped), err); }

/* Between statements: receives a message, or without one only flushes. A write may evict the portals meanwhile. */
static bool wait_while_idle(Peer *peer, Message *message, Error *err) {
    for (;;) {
        Channel *channel = patient_channel(peer, true, peer->portals != NULL ? is_not_evicted : NULL);
        if (message != NULL ? channel_receive(channel, true, message, err) : channel_flush(channel, err))
            return true;
        if (channel_is_broken(channel))
            return false;
        portals_fail(peer, err);
        error_clear(err);
    }
}

bool peer_flush_while_idle(Peer *peer, Error *err) { return wait_while_idle(peer, NULL, err); }

void peer_fail(Peer *peer, const Error *err, Text sql) {
    connection_fail(peer->connection);
    send_error(peer, err, sql);
}

/* The connection is always inside a group, but for this moment. So a portal that ends late commits nothing. */
bool peer_commit(Peer *peer, Error *err) {
    if (connection_state(peer->connection) == TRANSACTION_IDLE)
        portals_close(peer);
    bool committed = connection_end_group(peer->connection, err);
    connection_begin_group(peer->connection);
    return committed;
}

static void become_ready(Peer *peer) {
    static const char states[] = {[TRANSACTION_IDLE] = 'I', [TRANSACTION_OPEN] = 'T', [TRANSACTION_FAILED] = 'E'};
    Error err = {0};
    if (channel_is_broken(&peer->channel) || atomic_load(&peer->terminated))
        return; /* Nobody would hear of the commit. */
    if (!peer_commit(peer, &err))
        send_error(peer, &err, (Text){0});
    peer->skipping = false;
    peer_show(peer, NULL, false);
    send_changed_settings(peer);
    message_send(&peer->channel, 'Z', (Text){&states[connection_state(peer->connection)], 1});
}

/* Parse and PREPARE share their names. */
static bool deallocate(Peer *peer, const AstStatement *ast, Outcome *outcome) {
    *outcome = (Outcome){"DEALLOCATE"};
    return ast->kind == STATEMENT_DEALLOCATE && ast->name.text != NULL && statements_close(peer, ast->name.text);
}

bool peer_execute(Peer *peer, Statement *statement, const Parameter *parameters, uint32_t count, Receiver *receiver,
                  Outcome *outcome, Error *err) {
    const AstStatement *ast = statement_syntax(statement);
    if (deallocate(peer, ast, outcome))
        return true;
    bool names_cursor = ast->kind >= STATEMENT_DECLARE && ast->kind <= STATEMENT_CLOSE && ast->name.text != NULL;
    if (names_cursor && portal_exists(peer, ast->name.text))
        return portal_run_as_cursor(peer, ast, receiver, outcome, err);
    copy_allow(peer, ast);
    bool succeeded = is_append(ast) ? copy_append(peer, ast->table.name, outcome, err)
                                    : statement_execute(statement, parameters, count, receiver, outcome, err);
    if (succeeded && (ast->kind == STATEMENT_DISCARD || (ast->kind == STATEMENT_DEALLOCATE && ast->name.text == NULL)))
        statements_close(peer, NULL);
    return copy_finish(peer, succeeded, err);
}

void peer_show_running(Peer *peer, const Statement *statement, bool stops_gently) {
    const AstStatement *ast = statement_syntax(statement);
    /* The others are over at once, or may hold a password. */
    bool is_shown = (ast->kind == STATEMENT_EXPLAIN ? ast->inner : ast)->kind <= STATEMENT_CREATE_TABLE_AS;
    peer_show(peer, is_shown ? &ast->sql : &(Text){0}, stops_gently);
}

static MessageHandler *extended_handler(char type) {
    switch (type) {
    case 'P': return handle_parse;
    case 'B': return handle_bind;
    case 'D': return handle_describe;
    case 'E': return handle_execute;
    case 'C': return handle_close;
    default: return NULL;
    }
}

/* False ends the session. */
static bool handle_message(Peer *peer, Message *message, Error *err) {
    if (message->type == 'Q' || message->type == 'E')
        if (!peer->is_owner && !user_is_unchanged(peer->server, peer->shown.user, peer->access, err))
            return false;
    MessageHandler *handler = extended_handler(message->type);
    if (handler != NULL) {
        peer->skipping = peer->skipping || !handler(peer, message);
        return true;
    }
    switch (message->type) {
    case 'Q':
        if (!peer->skipping) {
            handle_query(peer, message);
            become_ready(peer);
        }
        return true;
    case 'S': become_ready(peer); return true;
    case 'H': return peer_flush_while_idle(peer, err);
    case 'X': return false;
    case 'F':
        peer_fail(peer, &(Error){SQLSTATE_FEATURE_NOT_SUPPORTED, .message = "function calls are not supported"},
                  (Text){0});
        become_ready(peer);
        return true;
    case 'd':
    case 'c':
    case 'f': return true; /* The rest of a COPY that has failed. */
    default: return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid message type %d", (uint8_t)message->type);
    }
}

static void send_farewell(Peer *peer, Error *err) {
    bool terminated = atomic_load(&peer->terminated),
         was_lost = strcmp(err->sqlstate, SQLSTATE_CONNECTION_FAILURE) == 0;
    if (terminated)
        error_set(err, SQLSTATE_ADMIN_SHUTDOWN, "terminating connection due to administrator command");
    else if (peer->channel.timed_out && peer->shown.id == 0)
        error_set(err, SQLSTATE_QUERY_CANCELED, "canceling authentication due to timeout");
    else if (peer->channel.timed_out && !peer->shown.writing && peer->shown.state == TRANSACTION_IDLE &&
             !peer->shown.active)
        error_set(err, SQLSTATE_IDLE_SESSION_TIMEOUT, "terminating connection due to idle-session timeout");
    else if (peer->channel.timed_out)
        error_set(err, SQLSTATE_IDLE_TIMEOUT, "terminating connection due to idle-in-transaction timeout%s",
                  peer->shown.writing ? ": it kept other writers waiting" : "");
    else if (was_lost)
        return;
    if (error_is_set(err) && !terminated)
        peer_log(peer, "%s", err->message);
    if (!channel_reopen(&peer->channel))
        return;
    if (error_is_set(err))
        send_fatal(peer, err);
    bool is_still_sending = strcmp(err->sqlstate, SQLSTATE_LIMIT_EXCEEDED) == 0;
    if (channel_flush(&peer->channel, err) && is_still_sending)
        channel_drain(&peer->channel);
}

void peer_serve(Peer *peer) {
    Error err = {0};
    if (peer_start(peer, &err)) {
        become_ready(peer);
        Message message;
        while (!atomic_load(&peer->terminated) && wait_while_idle(peer, &message, &err) &&
               handle_message(peer, &message, &err)) {
        }
        portals_close(peer);
        statements_close(peer, NULL);
        statements_close(peer, "");
        connection_fail(peer->connection);
    }
    send_farewell(peer, &err);
}
