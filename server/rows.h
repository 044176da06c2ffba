/* Sends a statement's rows: as DataRow messages, or to our own client as column batches. */
#pragma once
#include "server/peer.h"
#include "storage/base/coroutine.h"

/* The format codes of a Bind: none for text, one for all, or one for each. */
typedef struct {
    const uint16_t *codes;
    uint32_t count;
} Formats;

static inline uint16_t format_at(Formats formats, uint32_t index) {
    return formats.count == 0 ? 0 : formats.codes[formats.count == 1 ? 0 : index];
}
static inline bool formats_are_batches(Formats formats) {
    return formats.count == 1 && formats.codes[0] == FORMAT_BATCHES;
}

typedef struct {
    Receiver receiver;
    Peer *peer;
    Formats formats;
    bool owes_description;
    uint32_t int2vector; /* The column that is sent as one, counted from 1; or 0. */
    bool in_copy;        /* Batches have begun, and CopyDone is due. */
    /* The columns that the client was told of earlier, and will read the rows by; or NULL. */
    const Description *promised;
    /* If given, and as yet without rows, it is set to this result, whose fields are copied to `first_arena`. */
    Description *first;
    Arena *first_arena;
    /* With a coroutine, it yields when a row is due beyond those that are `wanted`, until there are more or `stop`. */
    Coroutine *coroutine;
    uint64_t wanted, sent;
    bool stop;
    int64_t flushed_ns;
    BatchCoder coder;
} RowSender;

RowSender row_sender(Peer *peer);
void row_sender_reset(RowSender *sender);
/* RowDescription, or NoData. */
MUST_USE bool send_description(Peer *peer, const Description *description, Formats formats, Error *err);
