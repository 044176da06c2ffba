/* Reads many records in a row, much faster than `changes_read` would one by one, and in the memory of one version.
 * The versions in between are never made, so it is for a catalog that nobody else holds. */
#pragma once
#include "storage/disk/backlog.h"

enum { REPLAY_TABLES = 16 };

typedef struct {
    Store *store;
    const Catalog *catalog; /* It lacks the backlogs' rows. NULL after a failure that spoilt it. */
    Backlog backlogs[REPLAY_TABLES];
    size_t backlog_count;
} Replay;

/* Takes over the reference to `catalog`. */
static inline Replay replay_begin(Store *store, const Catalog *catalog) { return (Replay){store, catalog}; }
/* As `changes_read`. After a failure, the records before this one still stand. */
MUST_USE bool replay_record(Replay *replay, StreamIn *in, ReadMode mode, Error *damage, Error *err);
/* The version after the last record, which the caller releases. If `replay_record` has already spoilt it, this is NULL
 * and `err` is left alone. */
MUST_USE const Catalog *replay_end(Replay *replay, const StreamIn *in, Error *err);
