/* Loads a store from its snapshot and the logs that follow it. */
#pragma once
#include "storage/disk/directory.h"

typedef struct {
    Store *store; /* Empty at first. It shows what has been loaded so far. */
    const HeldDirectory *held;
    Error *damage; /* If not NULL this is a salvage, which notes the first damage here and saves what it can. */
    uint64_t database, snapshot_record, snapshot_size;
    uint64_t record;           /* The last that was loaded. */
    uint64_t log_size;         /* Of all logs. */
    Log log;                   /* The last, left open. A torn record may follow its `size`. */
    bool snapshot_is_outdated; /* It has an earlier format. */
    bool lost_rows, lost_commits;
} Recovery;

/* The caller closes the log, even after a failure. */
MUST_USE bool recovery_run(Recovery *recovery, Error *err);
/* Loads just the snapshot that `file` holds. */
MUST_USE bool recovery_load_snapshot(Recovery *recovery, const DiskFile *file, ReadMode mode, Error *err);
