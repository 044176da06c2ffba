/* The simple query protocol: one message of any number of statements. */
#include "server/rows.h"

/* A message with a syntax error anywhere runs nothing, or a COMMIT before the error would leave it half applied. */
static bool check_syntax(Peer *peer, Text sql, size_t offset, Error *err) {
    while (text_trim(text_from(sql, offset)).size > 0) {
        Statement *statement = statement_prepare(peer->connection, sql, &offset, err);
        if (statement == NULL)
            return false;
        statement_free(statement);
    }
    return true;
}

static bool run_simple(Peer *peer, Text sql, size_t *offset, bool *answered, Error *err) {
    bool is_first = *offset == 0;
    Statement *statement = statement_prepare(peer->connection, sql, offset, err);
    if (statement == NULL)
        return false;
    bool is_last = text_trim(text_from(sql, *offset)).size == 0;
    bool ok = !is_first || check_syntax(peer, sql, *offset, err);
    if (ok && (statement_kind(statement) != STATEMENT_EMPTY || (is_last && !*answered))) {
        RowSender sender = row_sender(peer);
        sender.owes_description = true;
        Outcome outcome;
        peer_show_running(peer, statement, false);
        ok = peer_execute(peer, statement, NULL, 0, &sender.receiver, &outcome, err) &&
             (!is_last || peer_commit(peer, err));
        row_sender_reset(&sender);
        if (ok)
            send_completion(peer, &outcome);
        if (ok || connection_state(peer->connection) == TRANSACTION_IDLE)
            portals_close_after(peer, statement_kind(statement));
        *answered = true;
    }
    statement_free(statement);
    return ok;
}

void handle_query(Peer *peer, Message *message) {
    Error err = {0};
    Text sql = text_of(get_string(message));
    /* COPY reads further messages over this one. */
    char *copy = message_check_end(message, &err) ? memory_alloc(peer->budget, sql.size + 1, &err) : NULL;
    bool ok = copy != NULL, answered = false;
    if (ok) {
        sql.data = memcpy(copy, sql.data, sql.size + 1);
        size_t offset = 0;
        do
            ok = run_simple(peer, sql, &offset, &answered, &err) &&
                 (!channel_wants_flush(&peer->channel) || peer_flush_while_idle(peer, &err));
        while (ok && !atomic_load(&peer->terminated) && text_trim(text_from(sql, offset)).size > 0);
    }
    if (!ok)
        peer_fail(peer, &err, sql);
    memory_free(copy);
}
