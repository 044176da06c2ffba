/* The insides of a store's link to its directory, for the files that are named below. */
#pragma once
#include "storage/disk/disk.h"
#include "storage/disk/durable.h"
#include "storage/disk/recovery.h"

struct Disk {
    Store *store;
    HeldDirectory held;
    int base;              /* Where a relative `path` starts, even if the program moves to another directory. */
    atomic_bool is_absent; /* Then nothing is held or loaded. */

    pthread_mutex_t lock; /* Guards this group. */
    pthread_cond_t changed;
    const Catalog *latest; /* NULL unless the process has the turn. */
    Commit *queue;
    bool log_taken, checkpointing;
    bool has_turn, awaiting_turn, catching_up;
    size_t writers;    /* The transaction, the queued commits and the checkpoint that need the process's turn. */
    bool has_company;  /* Another process had the directory open at the end of the last commit. */
    int64_t looked_ns; /* What other processes had committed by then is loaded. */
    CheckpointStatus checkpoints;

    /* These belong to whoever has taken the log, or is catching up. `store->visible` is the durable version. */
    Recovery loaded;   /* Its snapshot's record belongs to whoever is checkpointing. */
    bool log_in_doubt; /* After a failure: it must be sealed before it is written again, by any process. */
    bool has_written;
    uint64_t rows, most_rows; /* The most since the last checkpoint began. */
    uint64_t replay_rows;     /* Since then: the work that this process's records make for a replay. */
    atomic_bool lacks_room;   /* Since then, a commit or that checkpoint has found the disk full. */
    char path[];
};

static inline const Locks *disk_locks(const Disk *disk) { return &disk->held.locks; }

/* durable.c */
StreamOut disk_stream_out(const Disk *disk, uint64_t record, Error *err);
/* Seals the log, and goes on to the next if it is marked as continued. */
MUST_USE bool disk_seal(Disk *disk, Error *err);

/* absent.c. Loads a directory that was absent, if it is there by now or is to be created. */
MUST_USE bool disk_appear(Disk *disk, bool creates, const Cancel *cancel, Error *err);

/* opening.c */
/* Sets `store->disk`, with nothing loaded. */
MUST_USE Disk *disk_create(Store *store, const char *path, Error *err);
/* Holds the directory, and loads it. Even after a failure, `disk_unload` undoes that. */
MUST_USE bool disk_load(Disk *disk, Hold hold, Error *err);
void disk_unload(Disk *disk);

/* sharing.c */
/* Loads what other processes have committed. */
MUST_USE bool disk_catch_up(Disk *disk, Reach reach, Error *err);
/* With the turn, and caught up to the end: removes what a killed process left of its last record. */
MUST_USE bool disk_cut_torn_record(Disk *disk, Error *err);
/* Waits until the process has the turn and has caught up, and counts one more writer. */
MUST_USE bool disk_join_turn(Disk *disk, const Cancel *cancel, Error *err);
/* With the lock held, and the log taken or idle: counts fewer writers, and shows other processes what is durable. */
void disk_leave_turn(Disk *disk, size_t writers);
/* Moves the header's `whole` up to the end of the last record. */
MUST_USE bool disk_mark_whole(Disk *disk, Error *err);

/* How long a process relies on its last look at the log. A commit waits so long before it is acknowledged, if the
 * directory is shared. So every statement sees all that was acknowledged before it, yet few need a system call. */
enum { LOOK_LASTS_NS = 50000 };

/* checkpoint.c */
/* For whoever has taken the log. */
bool checkpoint_is_due(Disk *disk);
/* For a writer in the process's turn, which it leaves. It gives way to a checkpoint that is under way. */
void checkpoint_after_commit(Disk *disk);
