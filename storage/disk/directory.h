/* A database's directory: what its files are called, and how new files are put in place. */
#pragma once
#include "storage/disk/changes.h"
#include "storage/disk/locks.h"

typedef struct {
    char text[FILE_NAME_MAX];
} FileName;

/* A log is named after its first record. */
FileName log_name(uint64_t record);

typedef struct {
    bool has_snapshot;
    uint64_t last_filled_log; /* The latest that holds records; 0 if none does. */
    uint64_t first_log, last_log;
    char stranger[256]; /* One file that is not ours, or empty. */
} Listing;

typedef struct {
    Directory directory;
    Locks locks;
    Listing listing; /* From just after it was locked. */
} HeldDirectory;

/* Unless it is to check, creates it if need be, but refuses one that holds other files and no database. `path` is
 * borrowed, and starts at `base`, as in openat. Call `directory_release` even after a failure. */
MUST_USE bool directory_hold(HeldDirectory *held, int base, const char *path, Hold hold, Error *err);
void directory_release(HeldDirectory *held);
/* Brings the listing up to date. */
MUST_USE bool directory_list(HeldDirectory *held, Error *err);
/* Removes unfinished files, and logs that start outside these records. What cannot be removed is only wasted space. */
void directory_tidy(const HeldDirectory *held, uint64_t first_log, uint64_t last_log);

/* A log that is open for writing. */
typedef struct {
    DiskFile file;
    FileHeader header; /* As last written. */
    uint64_t size;     /* Up to the end of its last record, all of which is synced. */
    uint64_t reserved; /* The offset up to which this process has set disk space aside for it. */
} Log;

MUST_USE bool log_create(Log *log, const Directory *directory, uint64_t database, uint64_t record, Error *err);
/* Notes in the header that its records are whole. */
MUST_USE bool log_mark_whole(Log *log, Error *err);
/* The same, synced, with whatever follows the last record cut off. */
MUST_USE bool log_seal(Log *log, Error *err);

/* Writes a whole snapshot file from `out`'s settings, and leaves its size in `out->offset`. */
MUST_USE bool snapshot_write(StreamOut *out, const Catalog *catalog);
/* The same, but synced and in place of the directory's snapshot. */
MUST_USE bool snapshot_install(StreamOut *out, const Directory *directory, const Catalog *catalog);
/* Makes an empty directory a database whose snapshot is `catalog`, as of `record`. */
MUST_USE bool database_create(const Directory *directory, const Catalog *catalog, uint64_t record, const Cancel *cancel,
                              Error *err);
