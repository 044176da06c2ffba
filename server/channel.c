#include "server/channel.h"
#include "storage/base/clock.h"
#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

enum { LEAST_ROOM = 8 << 10, KEPT_CAPACITY = 1 << 20, FAREWELL_NS = 200000000, DRAIN_NS = 2000000000 };
enum { PROMPT_NS = 60000, MOST_SLEEPS = 1024, CHECK_MS = 50 };

bool channel_open(Channel *channel, int socket, Budget *budget, Error *err) {
    *channel = (Channel){socket, .in.budget = budget, .out.budget = budget};
    /* With these in hand, a full database can still be told to drop a table. */
    return buffer_room(&channel->in, LEAST_ROOM, err) != NULL && buffer_room(&channel->out, LEAST_ROOM, err) != NULL;
}

void channel_close(Channel *channel) {
    if (channel->tls != NULL && SSL_is_init_finished(channel->tls))
        SSL_shutdown(channel->tls);
    SSL_free(channel->tls);
    buffer_reset(&channel->in);
    buffer_reset(&channel->out);
}

static bool pass_failure(Channel *channel, Error *err) {
    *err = channel->failure;
    if (channel->interrupted)
        error_clear(&channel->failure);
    channel->interrupted = false;
    return false;
}

static bool wait_for(Channel *channel, short event) {
    int64_t end = channel->deadline_ns != 0   ? channel->deadline_ns
                  : channel->patience_ns != 0 ? clock_ns() + channel->patience_ns
                                              : INT64_MAX;
    int64_t longest_ms = channel->may_wait != NULL ? CHECK_MS : INT32_MAX;
    do {
        if (channel->may_wait != NULL && (channel->interrupted = !channel->may_wait(channel, &channel->failure)))
            return false;
        int64_t left_ms = MAX(end - clock_ns(), 0) / 1000000 + 1;
        if (poll(&(struct pollfd){channel->socket, event}, 1, (int)MIN(left_ms, longest_ms)) != 0)
            return true;
    } while (clock_ns() < end);
    channel->timed_out = true;
    return error_set(&channel->failure, SQLSTATE_CONNECTION_FAILURE, "the client took too long");
}

/* After a call that moved no bytes: waits until it is worth trying again. */
static bool may_retry(Channel *channel, ssize_t result, short event) {
    if (channel->tls != NULL) {
        int reason = SSL_get_error(channel->tls, (int)result);
        ERR_clear_error();
        if (reason == SSL_ERROR_WANT_READ || reason == SSL_ERROR_WANT_WRITE)
            return wait_for(channel, reason == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT);
    } else if (result < 0 && (errno == EAGAIN || errno == EINTR)) {
        return wait_for(channel, event);
    }
    return error_set(&channel->failure, SQLSTATE_CONNECTION_FAILURE, "the connection to the client was lost");
}

bool channel_start_tls(Channel *channel, SSL_CTX *context, Error *err) {
    if (!channel_flush(channel, err))
        return false;
    if ((channel->tls = SSL_new(context)) == NULL || SSL_set_fd(channel->tls, channel->socket) != 1)
        return error_set(err, SQLSTATE_OUT_OF_MEMORY, "could not start TLS");
    SSL_set_mode(channel->tls, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER); /* It may grow after an interruption. */
    for (int result = 0; (result = SSL_accept(channel->tls)) != 1;)
        if (!may_retry(channel, result, POLLIN))
            return pass_failure(channel, err);
    return true;
}

static int select_protocol(SSL *tls, const unsigned char **out, unsigned char *size, const unsigned char *offered,
                           unsigned offered_size, void *context) {
    static const unsigned char ours[] = "\012postgresql";
    int match = SSL_select_next_proto((unsigned char **)out, size, ours, sizeof ours - 1, offered, offered_size);
    return match == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

void channel_offer_protocol(SSL_CTX *context) { SSL_CTX_set_alpn_select_cb(context, select_protocol, NULL); }

/* The client must name the protocol, or a connection that was meant for another service could be led here. */
bool channel_accept_direct_tls(Channel *channel, SSL_CTX *context, Error *err) {
    char first = 0;
    for (ssize_t count = 0; (count = recv(channel->socket, &first, 1, MSG_PEEK)) != 1;)
        if (!may_retry(channel, count, POLLIN))
            return pass_failure(channel, err);
    if (first != SSL3_RT_HANDSHAKE)
        return true;
    if (!channel_start_tls(channel, context, err))
        return false;
    unsigned size = 0;
    SSL_get0_alpn_selected(channel->tls, &(const unsigned char *){NULL}, &size);
    return size > 0 || error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "direct TLS needs the ALPN protocol \"postgresql\"");
}

bool channel_reopen(Channel *channel) {
    if (channel_is_broken(channel) && channel->out.size > 0)
        return false;
    error_clear(&channel->failure);
    channel->may_wait = NULL;
    channel->deadline_ns = clock_ns() + FAREWELL_NS;
    return true;
}

void channel_drain(Channel *channel) {
    channel->deadline_ns = 0;
    channel->patience_ns = FAREWELL_NS;
    for (int64_t end = clock_ns() + DRAIN_NS; clock_ns() < end && wait_for(channel, POLLIN);)
        if (recv(channel->socket, channel->in.data, channel->in.capacity, 0) <= 0)
            return;
}

bool channel_flush(Channel *channel, Error *err) {
    Buffer *out = &channel->out;
    size_t sent = 0;
    while (sent < out->size && !channel_is_broken(channel)) {
        size_t size = MIN(out->size - sent, (size_t)INT32_MAX);
        ssize_t count = channel->tls != NULL ? SSL_write(channel->tls, out->data + sent, (int)size)
                                             : send(channel->socket, out->data + sent, size, MSG_NOSIGNAL);
        if (count > 0)
            sent += (size_t)count;
        else
            may_retry(channel, count, POLLOUT);
    }
    if (channel->interrupted) {
        out->size -= sent;
        memmove(out->data, out->data + sent, out->size);
    }
    if (channel_is_broken(channel))
        return pass_failure(channel, err);
    out->size = 0;
    return true;
}

/* One large message must not cost its memory for the rest of the connection. */
static void shrink(Buffer *buffer) {
    Error ignored;
    char *data = buffer->size == 0 && buffer->capacity > KEPT_CAPACITY
                     ? memory_resize(buffer->budget, buffer->data, FLUSH_SIZE, &ignored)
                     : NULL;
    if (data != NULL)
        *buffer = (Buffer){buffer->budget, data, 0, FLUSH_SIZE};
}

/* Waking a thread costs more than a small query. So a client that has been asking again at once is waited for awake.
 * If that fails, as it does for a slow client or on a busy machine, it is tried ever more rarely. */
static bool await_request(Channel *channel) {
    if (channel->sleeps_due > 0) {
        channel->sleeps_due--;
        return wait_for(channel, POLLIN);
    }
    for (int64_t end = clock_ns() + PROMPT_NS; clock_ns() < end;) {
        if (poll(&(struct pollfd){channel->socket, POLLIN}, 1, 0) > 0) {
            channel->sleeps_after_miss -= channel->sleeps_after_miss > 0;
            return true;
        }
    }
    channel->sleeps_due = channel->sleeps_after_miss = MIN(4 * channel->sleeps_after_miss + 4, MOST_SLEEPS);
    return wait_for(channel, POLLIN);
}

/* Memory follows the bytes that arrive, not the size that a message claims. */
static bool fill(Channel *channel, size_t wanted, Error *err) {
    Buffer *in = &channel->in;
    if (in->size - channel->consumed >= wanted)
        return true;
    in->size -= channel->consumed;
    memmove(in->data, in->data + channel->consumed, in->size);
    channel->consumed = 0;
    bool has_answered = channel->out.size > 0;
    if (!channel_flush(channel, err))
        return false;
    if (has_answered) {
        shrink(in);
        shrink(&channel->out);
    }
    bool ok = !has_answered || channel->tls != NULL || await_request(channel);
    while (ok && in->size < wanted && buffer_room(in, LEAST_ROOM / 2, &channel->failure) != NULL) {
        size_t room = MIN(in->capacity - in->size, (size_t)INT32_MAX);
        ssize_t count = channel->tls != NULL ? SSL_read(channel->tls, in->data + in->size, (int)room)
                                             : recv(channel->socket, in->data + in->size, room, 0);
        in->size += (size_t)MAX(count, 0);
        ok = count > 0 || may_retry(channel, count, POLLIN);
    }
    return in->size >= wanted || pass_failure(channel, err);
}

static Message unread(const Channel *channel) {
    return (Message){.rest = text_from(buffer_text(&channel->in), channel->consumed)};
}

bool channel_receive(Channel *channel, bool typed, Message *out, Error *err) {
    if ((channel_wants_flush(channel) && !channel_flush(channel, err)) || !fill(channel, typed + 4, err))
        return false;
    Message header = unread(channel);
    char type = (char)get_unsigned(&header, typed);
    size_t size = get_32(&header);
    if (size < 4) {
        error_set(&channel->failure, SQLSTATE_PROTOCOL_VIOLATION, "invalid message length");
    } else if (size > channel->size_limit) {
        error_set(&channel->failure, SQLSTATE_LIMIT_EXCEEDED, "a message of %zu bytes is over the limit of %zu", size,
                  channel->size_limit);
        error_hint(&channel->failure, "Send large data with COPY, or raise the server's --max-message-size.");
    }
    if (channel_is_broken(channel)) {
        Error failure = channel->failure; /* The answers so far are still owed. */
        error_clear(&channel->failure);
        if (channel_flush(channel, err))
            channel->failure = failure;
        return pass_failure(channel, err);
    }
    if (!fill(channel, typed + size, err))
        return false;
    *out = (Message){type, .rest = {channel->in.data + channel->consumed + typed + 4, size - 4}};
    channel->consumed += typed + size;
    return true;
}

bool channel_peek(const Channel *channel, Message *out) {
    Message all = unread(channel);
    *out = (Message){.type = (char)get_unsigned(&all, 1)};
    out->rest = get_bytes(&all, get_32(&all) - 4);
    return !all.overrun;
}

void put_bytes(Channel *channel, const void *data, size_t size) {
    bool fits = size == 0 || channel_is_broken(channel) || buffer_append(&channel->out, data, size, &channel->failure);
    (void)fits;
}

void message_begin(Channel *channel, char type) {
    channel->message_start = channel->out.size;
    put_bytes(channel, (char[5]){type}, 5);
}

void message_end(Channel *channel) {
    uint32_t size = htobe32((uint32_t)(channel->out.size - channel->message_start - 1));
    if (!channel_is_broken(channel))
        memcpy(channel->out.data + channel->message_start + 1, &size, sizeof size);
}

void message_send(Channel *channel, char type, Text body) {
    message_begin(channel, type);
    put_bytes(channel, body.data, body.size);
    message_end(channel);
}
