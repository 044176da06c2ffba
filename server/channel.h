/* A client's socket, with or without TLS, as messages in and out.
 *
 * Writing never reports failure by itself. A failure of either direction breaks the channel, after which nothing more
 * is read or sent; `channel_flush` and `channel_receive` then say so. */
#pragma once
#include "sql/wire/message.h"
#include "storage/base/buffer.h"
#include <endian.h>
#include <openssl/types.h>

enum { FLUSH_SIZE = 64 << 10 };

typedef struct Channel {
    int socket; /* Non-blocking. */
    SSL *tls;
    Buffer in, out;
    size_t consumed;      /* Of `in`. */
    size_t message_start; /* In `out`. */
    size_t size_limit;
    int64_t deadline_ns; /* For all waits together; 0 for none. */
    int64_t patience_ns; /* For each wait; 0 for no limit. */
    /* Optional: asked now and then during a wait. Its failure is that of the flush or the receive, but does not break
     * the channel: the call can be made again. */
    bool (*may_wait)(struct Channel *self, Error *err);
    bool timed_out, interrupted;
    uint32_t sleeps_due, sleeps_after_miss; /* See `await_request`. */
    Error failure;
} Channel;

MUST_USE bool channel_open(Channel *channel, int socket, Budget *budget, Error *err);
/* Leaves the socket open. */
void channel_close(Channel *channel);
MUST_USE bool channel_start_tls(Channel *channel, SSL_CTX *context, Error *err);
/* Starts TLS if the client's first byte begins a handshake, as with sslnegotiation=direct. */
MUST_USE bool channel_accept_direct_tls(Channel *channel, SSL_CTX *context, Error *err);
/* Has `context` answer a client that names PostgreSQL's protocol in its handshake. */
void channel_offer_protocol(SSL_CTX *context);
static inline bool channel_is_broken(const Channel *channel) { return error_is_set(&channel->failure); }
/* Lets one last message be sent, to say why the connection ends. False if that would land inside another. */
bool channel_reopen(Channel *channel);

/* Discards input for a moment. Closing with some unread would reset the connection, and lose that last message. */
void channel_drain(Channel *channel);

/* Sends what has been written before it waits. Only the first message of a connection is not `typed`. A message
 * lasts until the next is received. */
MUST_USE bool channel_receive(Channel *channel, bool typed, Message *out, Error *err);
/* The next message if all of it has arrived, without taking it. */
bool channel_peek(const Channel *channel, Message *out);
static inline bool channel_has_input(const Channel *channel) { return channel->consumed < channel->in.size; }
MUST_USE bool channel_flush(Channel *channel, Error *err);
/* Whether enough has gathered to be worth sending, or a flush has a failure to report. */
static inline bool channel_wants_flush(const Channel *channel) {
    return channel->out.size >= FLUSH_SIZE || channel_is_broken(channel);
}

void message_begin(Channel *channel, char type);
void message_end(Channel *channel);
void message_send(Channel *channel, char type, Text body);
void put_bytes(Channel *channel, const void *data, size_t size);
static inline void put_string(Channel *channel, const char *string) { put_bytes(channel, string, strlen(string) + 1); }
static inline void put_16(Channel *channel, uint32_t value) {
    put_bytes(channel, &(uint16_t){htobe16((uint16_t)value)}, 2);
}
static inline void put_32(Channel *channel, uint32_t value) { put_bytes(channel, &(uint32_t){htobe32(value)}, 4); }
