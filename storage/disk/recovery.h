/* Loads a store from its snapshot and the logs that follow it, and later from what has been added to them. */
#pragma once
#include "storage/disk/directory.h"

typedef struct {
    Store *store; /* Empty at first. It shows what has been loaded so far. */
    const HeldDirectory *held;
    Error *damage; /* If not NULL this is a salvage, which notes the first damage here and saves what it can. */
    Log log;       /* The last, left open; NO_FILE at first. A torn record may follow its `size`. */
    uint64_t database, snapshot_record;
    _Atomic uint64_t snapshot_size;
    uint64_t record;                   /* The last that was loaded. */
    uint64_t log_size, largest_record; /* Of all logs. */
    bool snapshot_is_outdated;         /* It has an earlier format. */
    bool is_loading_all;               /* From the snapshot on, so nobody needs the versions on the way. */
    bool lost_rows, lost_commits;
} Recovery;

/* How far to read the last log. */
typedef enum {
    REACH_WHOLE, /* As far as its header vouches for. Another process may be writing beyond that. */
    REACH_END    /* Nobody else may be writing. */
} Reach;

/* Loads what the store lacks. If the logs that it needs are gone, it empties the store and starts from the snapshot.
 * It may be tried again after a failure. The caller closes the log in the end. */
MUST_USE bool recovery_catch_up(Recovery *recovery, Reach reach, Error *err);
/* A quick look: true if there is nothing to load. */
bool recovery_is_current(const Recovery *recovery, Reach reach);
/* Goes on to the start of the log that follows the last record. */
MUST_USE bool recovery_next_log(Recovery *recovery, Error *err);
/* The log has one more record, which ends at that offset. */
void recovery_count_record(Recovery *recovery, uint64_t end);
/* Loads just the snapshot that `file` holds. */
MUST_USE bool recovery_load_snapshot(Recovery *recovery, const DiskFile *file, ReadMode mode, Error *err);
