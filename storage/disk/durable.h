/* A store's link to its directory: what store.c calls. */
#pragma once
#include "storage/catalog/store.h"

/* A commit that waits to be written and synced. It lives on its caller's stack. */
typedef struct Commit {
    struct Commit *next;
    Error *err;
    enum { COMMIT_WAITING, COMMIT_DURABLE, COMMIT_FAILED } state;
} Commit;

/* Locks the directory, loads it into the empty store, and sets `store->disk`. */
MUST_USE bool disk_open(Store *store, const char *directory, Error *err);
/* Accepts NULL. */
void disk_close(Disk *disk);

/* These two are for whoever has the turn to write. The latest version, to be released, may not be synced yet. */
const Catalog *disk_latest(Disk *disk);
MUST_USE bool disk_enqueue(Disk *disk, const Catalog *base, const Catalog *catalog, Commit *commit, Error *err);
/* Must follow a `disk_enqueue` that succeeded. Returns once the commit is durable and visible, or has been undone; its
 * error is then set. */
MUST_USE bool disk_await(Disk *disk, Commit *commit);
