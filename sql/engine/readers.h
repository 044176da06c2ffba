/* Writers come first. Readers may use whatever memory is free, but a write that reaches the limit evicts them: those
 * that hold the most, or else those that keep the oldest versions of the tables alive. */
#pragma once
#include "storage/catalog/catalog.h"
#include <pthread.h>

/* A running query, a cursor, or a transaction's snapshot. */
typedef struct Reader {
    Budget budget;
    Cancel cancel;            /* Fails once it has been evicted. */
    const char *eviction;     /* The message for that. */
    _Atomic uint64_t version; /* Of the catalog that it holds, or 0. */
    /* Frees what it holds. Any thread may call it, while the reader is not in use. NULL for a query, which frees its
     * memory as it fails. */
    void (*let_go)(struct Reader *self);
    size_t uses;
    struct Reader *next, **link;
} Reader;

typedef struct {
    Budget budget; /* For readers' memory that cannot be evicted. Writes may overdraw by so much. */
    Store *store;
    pthread_mutex_t lock; /* Guards the list, and each reader's `uses`. Nothing is allocated under it. */
    Reader *first;
} Readers;

/* From now on the database's budget evicts them. */
void readers_init(Readers *readers, Budget *database_budget, Store *store);
void readers_add(Readers *readers, Reader *reader);
void readers_remove(Readers *readers, Reader *reader);
/* Keeps what it holds in place until `readers_end_use`. Fails if it has been evicted. */
MUST_USE bool readers_use(Readers *readers, Reader *reader, Error *err);
void readers_end_use(Readers *readers, Reader *reader);

static inline bool reader_is_evicted(const Reader *reader) { return reader->cancel.eviction != NULL; }
