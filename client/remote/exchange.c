/* Sends one statement, and takes all that the server answers. Whatever fails on this side, the rest of the answer is
 * still read, so that the connection stays usable. */
#include "client/remote/remote.h"
#include "sql/wire/types.h"
#include "storage/base/utf8.h"
#include "storage/base/value_text.h"
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHUNK_SIZE = 256 << 10, RESEND_CANCEL_MS = 200 };

static bool has_failed(const Exchange *x) { return error_is_set(&x->failure); }

static bool lost(Exchange *x) {
    return !has_failed(x) && remote_fail(x->remote, SQLSTATE_CONNECTION_FAILURE, &x->failure);
}

static bool send_statement(Exchange *x, Arena *arena, Error *err) {
    Oid *types = ARENA_ARRAY(arena, Oid, x->parameter_count, err);
    const char **values = types != NULL ? ARENA_ARRAY(arena, const char *, x->parameter_count, err) : NULL;
    if (values == NULL)
        return false;
    for (uint32_t i = 0; i < x->parameter_count; i++) {
        Type type = x->parameters[i].type;
        Value value = x->parameters[i].value;
        const PgType *pg = &type_info(type_element(type))->pg;
        types[i] = type == TYPE_NULL ? 0 : type_is_array(type) ? pg->array_oid : pg->oid;
        Text text;
        if (!value.null && (!datum_to_text(type != TYPE_NULL ? type : TYPE_TEXT, value.as, arena, &text, err) ||
                            (values[i] = arena_string(arena, text, err)) == NULL))
            return false;
    }
    return pq.sendQueryParams(x->remote->connection, x->sql.data, (int)x->parameter_count, types, values, NULL, NULL,
                              FORMAT_BATCHES) ||
           lost(x);
}

/* The server gives an error's position in characters, and ours is in bytes. */
static uint32_t byte_position(const Exchange *x, const char *position) {
    unsigned long character = strtoul(position, NULL, 10);
    return x->offset + (uint32_t)utf8_offset(x->sql, character - (character > 0)) + 1;
}

static void take_error(Exchange *x, const PGresult *result) {
    const char *sqlstate = pq.resultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = pq.resultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *hint = pq.resultErrorField(result, PG_DIAG_MESSAGE_HINT);
    const char *position = pq.resultErrorField(result, PG_DIAG_STATEMENT_POSITION);
    if (sqlstate == NULL || strlen(sqlstate) != 5 || message == NULL) {
        lost(x);
        return;
    }
    if (has_failed(x) || (x->stopped && strcmp(sqlstate, SQLSTATE_QUERY_CANCELED) == 0))
        return;
    error_set(&x->failure, sqlstate, "%s", message);
    if (hint != NULL)
        error_hint(&x->failure, "%s", hint);
    x->failure.position = position != NULL ? byte_position(x, position) : 0;
}

static void take_tag(Exchange *x, PGresult *result) {
    const char *tag = pq.cmdStatus(result), *last_word = strrchr(tag, ' ');
    snprintf(x->outcome->tag, sizeof x->outcome->tag, "%s", tag);
    x->outcome->rows = last_word != NULL ? strtoull(last_word, NULL, 10) : 0;
}

/* Asks the server to stop, unless the end is already here. Again now and then, in case it had not yet begun. */
static void discard_rest(Exchange *x) {
    PGconn *connection = x->remote->connection;
    for (int64_t asked = 0;;) {
        char *data = NULL;
        int size = pq.getCopyData(connection, &data, true);
        pq.freemem(data);
        if (size < 0)
            return;
        if (size > 0)
            continue;
        if (asked == 0 || (!x->stopped && clock_ns() - asked > (int64_t)RESEND_CANCEL_MS * 1000000)) {
            remote_interrupt(x->remote, x->stopped);
            asked = clock_ns();
        }
        poll(&(struct pollfd){pq.socket(connection), POLLIN}, 1, RESEND_CANCEL_MS);
        if (!pq.consumeInput(connection))
            return;
    }
}

/* Takes one message of a COPY OUT. */
typedef struct {
    Exchange *exchange;
    bool in_batches;
    Arena arena;
    Field *fields;
    uint32_t field_count;
    bool has_fields;
} Download;

static bool take_batch(Download *download, Text frame, Error *err) {
    Exchange *x = download->exchange;
    Batch batch;
    if (!batch_unpack(&x->remote->coder, &frame, &batch, err))
        return false;
    bool fits = batch.column_count == download->field_count;
    for (uint32_t i = 0; fits && i < batch.column_count; i++)
        fits = batch.columns[i].type == download->fields[i].type;
    if (!fits)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "the server sent other columns than it described");
    x->outcome->rows += batch.rows;
    return x->receiver->sink.take(&x->receiver->sink, NULL, &batch, err);
}

static bool take_data(Download *download, Text data, Error *err) {
    Exchange *x = download->exchange;
    Receiver *receiver = x->receiver;
    /* The first batch may be the answer to the cancellation: a profile without its simulation. */
    if (atomic_load(&x->remote->cancelled) && (!download->in_batches || x->outcome->rows > 0))
        return error_set(err, SQLSTATE_QUERY_CANCELED, "canceling statement due to user request");
    if (!download->in_batches)
        return x->remote->client->write(x->remote->client, data.data, data.size, err);
    if (receiver == NULL)
        return true;
    if (download->has_fields)
        return take_batch(download, data, err);
    download->has_fields = true;
    return fields_unpack(data, &download->arena, &download->fields, &download->field_count, err) &&
           (receiver->begin == NULL || receiver->begin(receiver, download->fields, download->field_count, err));
}

static void download(Exchange *x, const PGresult *result) {
    Remote *remote = x->remote;
    Download download = {x, pq.binaryTuples(result) && !x->is_copy, {.budget = remote->link.budget}};
    bool ok = download.in_batches ||
              remote->client->begin(remote->client, CLIENT_OUTPUT, (uint32_t)pq.nfields(result), &x->failure);
    char *data = NULL;
    for (int size = 0; ok && (size = pq.getCopyData(remote->connection, &data, false)) > 0; pq.freemem(data))
        ok = take_data(&download, (Text){data, (size_t)size}, &x->failure);
    arena_reset(&download.arena);
    if (ok)
        return;
    if ((x->stopped = strcmp(x->failure.sqlstate, SQLSTATE_NO_DATA) == 0))
        error_clear(&x->failure);
    discard_rest(x);
}

static bool send_chunks(Exchange *x, Text data) {
    for (size_t size = 0; data.size > 0; data = text_from(data, size)) {
        size = MIN(data.size, (size_t)CHUNK_SIZE);
        if (atomic_load(&x->remote->cancelled))
            return error_set(&x->failure, SQLSTATE_QUERY_CANCELED, "canceling statement due to user request");
        if (pq.putCopyData(x->remote->connection, data.data, (int)size) != 1)
            return lost(x);
    }
    return true;
}

static bool send_batches(Exchange *x, Buffer *buffer) {
    for (Batch *batch = x->batches; batch < x->batches + x->batch_count; batch++) {
        buffer->size = 0;
        if (batch->rows > 0 &&
            !(batch_pack(&x->remote->coder, batch, buffer, &x->failure) && send_chunks(x, buffer_text(buffer))))
            return false;
    }
    return true;
}

static bool send_input(Exchange *x, uint32_t column_count, Buffer *buffer) {
    Client *client = x->remote->client;
    char *room = buffer_room(buffer, CHUNK_SIZE, &x->failure);
    bool ok = room != NULL && client->begin(client, CLIENT_INPUT, column_count, &x->failure);
    for (size_t size = 1; ok && size > 0;)
        ok = client->read(client, room, CHUNK_SIZE, &size, &x->failure) && send_chunks(x, (Text){room, size});
    return ok;
}

static void upload(Exchange *x, const PGresult *result) {
    Buffer buffer = {.budget = x->remote->link.budget};
    bool sent = pq.binaryTuples(result) && !x->is_copy ? x->batch_count == 0 || send_batches(x, &buffer)
                                                       : send_input(x, (uint32_t)pq.nfields(result), &buffer);
    buffer_reset(&buffer);
    if (pq.putCopyEnd(x->remote->connection, sent ? NULL : x->failure.message) != 1)
        lost(x);
}

static void take_answers(Exchange *x) {
    PGconn *connection = x->remote->connection;
    for (PGresult *result = NULL; (result = pq.getResult(connection)) != NULL;) {
        switch (pq.resultStatus(result)) {
        case PGRES_COMMAND_OK: take_tag(x, result); break;
        case PGRES_EMPTY_QUERY: break;
        case PGRES_COPY_OUT: download(x, result); break;
        case PGRES_COPY_IN: upload(x, result); break;
        default: take_error(x, result);
        }
        pq.clear(result);
        /* Without its last message, nothing says that the statement was committed. */
        if (pq.status(connection) != CONNECTION_OK) {
            lost(x);
            return;
        }
    }
}

bool exchange_run(Exchange *x, Error *err) {
    Remote *remote = x->remote;
    Arena arena = {.budget = remote->link.budget};
    *x->outcome = (Outcome){0};
    atomic_store(&remote->in_transaction, pq.transactionStatus(remote->connection) == PQTRANS_INTRANS);
    atomic_store(&remote->cancelled, false);
    atomic_store(&remote->running, true);
    bool sent = send_statement(x, &arena, &x->failure);
    arena_reset(&arena);
    if (sent)
        take_answers(x);
    atomic_store(&remote->running, false);
    if (has_failed(x))
        *err = x->failure;
    return !has_failed(x);
}
