/* The COPY sub-protocol: a statement's standard input and output, and column batches from our own client. */
#include "server/peer.h"
#include "sql/engine/kept_rows.h"
#include "sql/formats/binary_copy.h"

void copy_announce(Peer *peer, char type, bool binary, uint32_t column_count) {
    message_begin(&peer->channel, type);
    put_bytes(&peer->channel, &(char){binary}, 1);
    put_16(&peer->channel, column_count);
    for (uint32_t i = 0; i < column_count; i++)
        put_16(&peer->channel, binary);
    message_end(&peer->channel);
}

/* Waits for more bytes, or for the end. */
static bool refill(Peer *peer, Error *err) {
    CopyState *copy = &peer->copy;
    while (copy->reading && copy->unread.size == 0) {
        Message message;
        if (!peer_receive(peer, &message, err))
            return false;
        if (message.type == 'd')
            copy->unread = message.rest;
        else if (message.type == 'c')
            copy->reading = false;
        else if (message.type == 'f')
            return error_set(err, SQLSTATE_QUERY_CANCELED, "COPY from stdin failed: %s", get_string(&message));
        else if (message.type != 'H' && message.type != 'S')
            return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "unexpected message type %d during COPY from stdin",
                             (uint8_t)message.type);
    }
    return true;
}

static bool begin_input(Peer *peer, bool binary, uint32_t column_count, Error *err) {
    copy_announce(peer, 'G', binary, column_count);
    peer->copy.reading = true;
    /* At once, to pass over a Sync that the client sent before it knew of the COPY. It will send another. */
    return refill(peer, err);
}

static bool refuse_stream(Error *err) {
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "this statement cannot use the client's standard input or output");
    return error_hint(err, "Load the data first, with IMPORT or COPY.");
}

bool copy_give_way(Peer *peer, Error *err) {
    peer->copy.allowed = false;
    return !peer->copy.reading || refuse_stream(err);
}

static bool begin_stream(Client *client, ClientStream stream, uint32_t column_count, Error *err) {
    Peer *peer = (Peer *)client;
    if (!peer->copy.allowed)
        return refuse_stream(err);
    peer->copy.allowed = false;
    if (stream == CLIENT_INPUT)
        return begin_input(peer, peer->copy.binary, column_count, err);
    copy_announce(peer, 'H', peer->copy.binary, column_count);
    peer->copy.writing = true;
    return true;
}

static bool read_stream(Client *client, void *buffer, size_t capacity, size_t *size, Error *err) {
    Peer *peer = (Peer *)client;
    if (!refill(peer, err))
        return false;
    *size = MIN(capacity, peer->copy.unread.size);
    if (*size > 0)
        memcpy(buffer, peer->copy.unread.data, *size);
    peer->copy.unread = text_from(peer->copy.unread, *size);
    return true;
}

static size_t line_size(Text lines) {
    const char *end = memchr(lines.data, '\n', lines.size);
    return end != NULL ? (size_t)(end + 1 - lines.data) : lines.size;
}

/* Clients expect a message for each row, and the binary header in the first row's. */
static bool write_stream(Client *client, const void *data, size_t size, Error *err) {
    Peer *peer = (Peer *)client;
    CopyState *copy = &peer->copy;
    Text rest = {data, size};
    if (copy->binary && text_equal(rest, BINARY_COPY_HEADER)) {
        copy->header = BINARY_COPY_HEADER;
        return true;
    }
    for (size_t row = 0; rest.size > 0; rest = text_from(rest, row)) {
        row = copy->binary ? binary_copy_row_size(rest) : line_size(rest);
        message_begin(&peer->channel, 'd');
        put_bytes(&peer->channel, copy->header.data, copy->header.size);
        put_bytes(&peer->channel, rest.data, row);
        message_end(&peer->channel);
        copy->header.size = 0;
        if (!peer_flow(peer, err))
            return false;
    }
    return true;
}

Client copy_client(void) { return (Client){begin_stream, read_stream, write_stream, send_notice, .wants_zones = true}; }

bool copy_finish(Peer *peer, bool succeeded, Error *err) {
    /* The data may have ended early with \. and the client may yet call it off. */
    while (succeeded && peer->copy.reading) {
        peer->copy.unread.size = 0;
        succeeded = refill(peer, err);
    }
    if (succeeded && peer->copy.writing)
        message_send(&peer->channel, 'c', (Text){0});
    peer->copy = (CopyState){0};
    return succeeded;
}

static bool has_format(const AstStatement *ast, const char *format) {
    for (uint32_t i = 0; i < ast->options.count; i++) {
        const AstOption *option = &ast->options.items[i];
        if (strcmp(option->name.text, "format") == 0 && option->value != NULL && strcasecmp(option->value, format) == 0)
            return true;
    }
    return false;
}

void copy_allow(Peer *peer, const AstStatement *ast) {
    peer->copy.allowed = true;
    peer->copy.binary = has_format(ast, BINARY_COPY_NAME);
}

bool is_append(const AstStatement *ast) {
    return ast->kind == STATEMENT_COPY_FROM && ast->path == NULL && ast->table.schema == NULL &&
           ast->columns.count == 0 && ast->options.count == 1 && has_format(ast, BATCHES_FORMAT_NAME);
}

static bool append_frames(Peer *peer, const char *table, Text frames, Outcome *outcome, Error *err) {
    BatchCoder coder = batch_coder(peer->budget);
    KeptRows kept = {.arena.budget = peer->budget};
    bool ok = true;
    for (Batch batch; ok && frames.size > 0;)
        ok = batch_unpack(&coder, &frames, &batch, err) && kept_rows_add(&kept, &batch, err);
    ok = ok && connection_append(peer->connection, table, kept.batches, kept.count, outcome, err);
    batch_coder_reset(&coder);
    kept_rows_reset(&kept);
    return ok;
}

/* All of it arrives before the turn to write is taken, so a slow recorder keeps nobody waiting. */
bool copy_append(Peer *peer, const char *table, Outcome *outcome, Error *err) {
    Buffer frames = {.budget = peer->budget};
    CopyState *copy = &peer->copy;
    connection_restart_clock(peer->connection);
    bool ok = peer->access == ACCESS_READ_ONLY
                  ? connection_append(peer->connection, table, NULL, 0, outcome, err) /* To be refused. */
                  : begin_input(peer, true, 0, err);
    while (ok && copy->reading) {
        ok = buffer_append(&frames, copy->unread.data, copy->unread.size, err);
        copy->unread.size = 0;
        ok = ok && refill(peer, err);
    }
    ok = ok && append_frames(peer, table, buffer_text(&frames), outcome, err);
    buffer_reset(&frames);
    return ok;
}
