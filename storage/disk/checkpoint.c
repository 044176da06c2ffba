/* A checkpoint holds the log and the turn just long enough to start a new log, and writes the snapshot while commits go
 * on. One runs at a time, among all processes. */
#include "storage/disk/disk_parts.h"

enum { SMALLEST_CHECKPOINT_BYTES = 16 << 20, FEWEST_REPLAY_ROWS = 256 << 20, REPLAY_ROWS_PER_ROW = 16 };

/* A bulk load's record is as compact as a snapshot, so the largest record counts as part of that. */
bool checkpoint_is_due(Disk *disk) {
    const Recovery *loaded = &disk->loaded;
    uint64_t compact = loaded->snapshot_size + loaded->largest_record, rest = loaded->log_size - loaded->largest_record;
    disk->most_rows = MAX(disk->most_rows, disk->rows);
    bool log_is_large = rest > MAX(compact, SMALLEST_CHECKPOINT_BYTES);
    bool log_is_slow = disk->replay_rows > MAX(REPLAY_ROWS_PER_ROW * disk->rows, FEWEST_REPLAY_ROWS);
    bool frees_much = disk->lacks_room ? disk->rows < disk->most_rows - disk->most_rows / 4
                                       : disk->rows < disk->most_rows / 4 && compact + rest > SMALLEST_CHECKPOINT_BYTES;
    return loaded->snapshot_is_outdated || log_is_large || log_is_slow || frees_much;
}

/* The new log exists before the old one says so, and takes records only after that. Other processes may follow at once,
 * so there is no way back: if the seal fails, the next write tries it again. */
static bool start_new_log(Disk *disk, Error *err) {
    Log *log = &disk->loaded.log, next;
    if ((disk->log_in_doubt || log->reserved > 0) && !disk_seal(disk, err)) /* That frees the reserve. */
        return false;
    if (log->header.record > disk->loaded.record) /* An earlier checkpoint has started it already. */
        return true;
    if (!log_create(&next, &disk->held.directory, log->header.database, disk->loaded.record + 1, err))
        return false;
    disk_file_close(&next.file);
    log->header.continued = true;
    return disk_seal(disk, err);
}

/* With the log taken. It gives that back, and leaves the turn. */
static bool checkpoint(Disk *disk, const Cancel *cancel, Error *err) {
    Recovery *loaded = &disk->loaded;
    const Catalog *durable = store_snapshot(disk->store);
    StreamOut out = disk_stream_out(disk, loaded->record, err);
    out.cancel = cancel;
    bool ok = start_new_log(disk, err);
    loaded->log_size = loaded->largest_record = disk->replay_rows = 0;
    disk->most_rows = disk->rows;
    disk->lacks_room = false;
    loaded->snapshot_is_outdated = false;
    pthread_mutex_lock(&disk->lock);
    disk_leave_turn(disk, 1);
    disk->log_taken = false;
    pthread_cond_broadcast(&disk->changed);
    pthread_mutex_unlock(&disk->lock);
    if (ok && out.record > loaded->snapshot_record && (ok = snapshot_install(&out, &disk->held.directory, durable))) {
        loaded->snapshot_record = out.record;
        loaded->snapshot_size = out.offset;
        directory_tidy(&disk->held, out.record + 1, out.record + 1);
    }
    catalog_release(durable);
    return ok;
}

/* For a writer in the process's turn. Takes the log too. */
static bool try_to_start(Disk *disk) {
    pthread_mutex_lock(&disk->lock);
    bool starts = !disk->checkpointing && !locks_marked_by_other(&disk->held.locks, MARK_CHECKPOINTING);
    if (starts) {
        disk->checkpointing = true;
        locks_mark(&disk->held.locks, MARK_CHECKPOINTING, true);
        while (disk->log_taken)
            pthread_cond_wait(&disk->changed, &disk->lock);
        disk->log_taken = true;
    }
    pthread_mutex_unlock(&disk->lock);
    if (!starts)
        disk_abandon(disk);
    return starts;
}

static bool run_and_note(Disk *disk, const Cancel *cancel, bool was_asked, Error *err) {
    memory_overdraft_begin(disk->store->budget); /* For its buffers. */
    bool ok = checkpoint(disk, cancel, err);
    memory_overdraft_end(disk->store->budget);
    disk->lacks_room |= !ok && strcmp(err->sqlstate, SQLSTATE_DISK_FULL) == 0;
    pthread_mutex_lock(&disk->lock);
    disk->checkpoints.ended = clock_timestamp();
    disk->checkpoints.failure = ok ? (Error){0} : *err;
    disk->store->unreported_checkpoint = !ok && !was_asked;
    locks_mark(&disk->held.locks, MARK_CHECKPOINTING, false);
    disk->checkpointing = false;
    pthread_mutex_unlock(&disk->lock);
    return ok;
}

void checkpoint_after_commit(Disk *disk) {
    Error err; /* The commit stands, and a later one will try again. */
    if (try_to_start(disk))
        run_and_note(disk, NULL, false, &err);
}

bool store_checkpoint(Store *store, const Cancel *cancel, Error *err) {
    Disk *disk = store->disk;
    if (disk == NULL)
        return true;
    for (; cancel_check(cancel, err) && disk_join_turn(disk, cancel, err); locks_pause())
        if (try_to_start(disk))
            return run_and_note(disk, cancel, true, err);
    return false;
}

CheckpointStatus store_last_checkpoint(Store *store) {
    CheckpointStatus status = {0};
    if (store->disk != NULL) {
        pthread_mutex_lock(&store->disk->lock);
        status = store->disk->checkpoints;
        pthread_mutex_unlock(&store->disk->lock);
    }
    return status;
}

bool store_checkpoint_failed_unasked(Store *store) {
    return store->unreported_checkpoint && atomic_exchange(&store->unreported_checkpoint, false);
}
