/* A store's link to its directory: what store.c calls. */
#pragma once
#include "storage/catalog/store.h"
#include "storage/disk/locks.h"

/* A commit that waits to be written and synced. It lives on its caller's stack. */
typedef struct Commit {
    struct Commit *next;
    Error *err;
    enum { COMMIT_WAITING, COMMIT_DURABLE, COMMIT_FAILED } state;
} Commit;

/* Loads the directory into the empty store, and sets `store->disk`. */
MUST_USE bool disk_open(Store *store, const char *directory, Hold hold, Error *err);
/* Accepts NULL. */
void disk_close(Disk *disk);
/* As `store_latest`. */
MUST_USE const Catalog *disk_read(Disk *disk, const Cancel *cancel, Error *err);

/* These three are for whoever has the store's turn to write. The first waits for other processes, and gives the latest
 * version, which the caller releases. It may not be synced yet. One of the other two must follow. */
MUST_USE const Catalog *disk_begin(Disk *disk, const Cancel *cancel, Error *err);
void disk_abandon(Disk *disk);
MUST_USE bool disk_enqueue(Disk *disk, const Catalog *base, const Catalog *catalog, Commit *commit, Error *err);
/* Must follow a `disk_enqueue` that succeeded. Returns once the commit is durable and visible, or has been undone; its
 * error is then set. */
MUST_USE bool disk_await(Disk *disk, Commit *commit);
