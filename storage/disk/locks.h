/* How the processes that have a directory open keep out of each other's way. The kernel drops a process's locks when it
 * dies, and they need no right to write.
 *
 * The turn to write is an flock of the directory itself, since people remove lock files. Whatever else a process must
 * know of the others, they say by marks: shared locks on single bytes of the directory. Only a file's lock reaches
 * across a network, so each process also has an flock of the lock file. */
#pragma once
#include "storage/base/cancel.h"
#include "storage/disk/file.h"

#define LOCK_NAME "counterdb.lock"

typedef enum {
    HOLD_SHARED,    /* With other processes, unless it is on a network. Read-only if it cannot be written. */
    HOLD_EXCLUSIVE, /* Others are refused. */
    HOLD_TO_CHECK   /* Read-only, and only other checks are let in. */
} Hold;

typedef enum {
    MARK_OPEN,
    MARK_EXCLUSIVE,
    MARK_WAITING,       /* For the turn. */
    MARK_WRITING,       /* It has the turn, and the log's header covers every commit that has been acknowledged. */
    MARK_CHECKPOINTING, /* Set only by a process that has the turn, so by one at a time. */
    MARK_LOADING        /* It needs the logs that a checkpoint would remove. */
} Mark;

typedef struct Locks {
    int directory, file; /* Descriptors that serve nothing else. */
    const char *path;
    Hold hold;
    int read_only; /* The errno that says why the database cannot be written, or 0. */
    struct Locks *next;
} Locks;

/* `locks` must not move until `locks_close`, which follows even a failure. */
MUST_USE bool locks_open(Locks *locks, const Directory *directory, Hold hold, Error *err);
/* Accepts one that is all zero. */
void locks_close(Locks *locks);

/* Fills in the error for a write where `read_only` is set. Returns false. */
bool locks_refuse_writing(const Locks *locks, Error *err);

void locks_mark(const Locks *locks, Mark mark, bool set);
bool locks_marked_by_other(const Locks *locks, Mark mark);

bool locks_try_turn(const Locks *locks);
MUST_USE bool locks_await_turn(const Locks *locks, const Cancel *cancel, Error *err);
void locks_end_turn(const Locks *locks);
/* Sleeps between two tries. The kernel's own wait for a lock could not be cancelled. */
void locks_pause(void);
