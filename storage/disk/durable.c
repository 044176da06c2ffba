/* Group commit.
 *
 * A commit joins a queue and gives up its turn, so later transactions build on it before it is on disk. One waiting
 * thread takes the log, writes the difference between the durable version and the latest as a single record, syncs
 * it, and only then shows it to readers. If that fails, every commit that was built on it fails too. */
#include "storage/disk/disk_parts.h"

bool disk_seal(Disk *disk, Error *err) {
    Log *log = &disk->loaded.log;
    disk->log_in_doubt = !log_seal(log, err) || (log->header.continued && !recovery_next_log(&disk->loaded, err));
    return !disk->log_in_doubt;
}

/* Even a commit that changed nothing queues, because what it saw may not be durable yet. */
bool disk_enqueue(Disk *disk, const Catalog *base, const Catalog *catalog, Commit *commit, Error *err) {
    pthread_mutex_lock(&disk->lock);
    bool current = disk->latest == base;
    if (current) {
        *commit = (Commit){disk->queue, err};
        disk->queue = commit;
        disk->latest = catalog_retain(catalog);
        catalog_release(base);
    }
    pthread_mutex_unlock(&disk->lock);
    if (!current)
        disk_abandon(disk);
    return current || error_set(err, SQLSTATE_SERIALIZATION_FAILURE,
                                "could not commit, because an earlier transaction could not be written to disk");
}

StreamOut disk_stream_out(const Disk *disk, uint64_t record, Error *err) {
    StreamOut out = stream_out_make(disk->store->budget, err);
    out.database = disk->loaded.database;
    out.record = record;
    return out;
}

/* Only a checkpoint frees disk space, and only after a DELETE or DROP, and all of those need some. So a commit that
 * removes nothing must leave a reserve after the log's end. */
static bool keep_reserve(Disk *disk, uint64_t end, Error *err) {
    enum { RESERVE = 2 << 20, STEP = 256 << 10 };
    Log *log = &disk->loaded.log;
    if (end + RESERVE <= log->reserved || disk->loaded.snapshot_size + end < RESERVE / 2)
        return true;
    if (!disk_file_reserve(&log->file, end, RESERVE + STEP, err))
        return false;
    log->reserved = end + RESERVE + STEP;
    return true;
}

static bool append_record(Disk *disk, const Catalog *durable, const Catalog *latest, Error *err) {
    Recovery *loaded = &disk->loaded;
    Log *log = &loaded->log;
    /* A log of an earlier format says that it has the new one, durably, before it gets a new record. */
    disk->log_in_doubt |= log->header.version < FORMAT_VERSION;
    log->header.version = FORMAT_VERSION;
    if (disk->log_in_doubt && !disk_seal(disk, err))
        return false;
    StreamOut out = disk_stream_out(disk, loaded->record + 1, err);
    out.file = &log->file;
    out.offset = log->size;
    uint64_t rows = disk->rows + catalog_changed_rows(latest, durable) - catalog_changed_rows(durable, latest);
    bool removes = rows < disk->rows || catalog_table_count(latest) < catalog_table_count(durable);
    /* The header is brought up to date so that after a crash, no record but this one can go unmissed. */
    if (!disk_file_exists(out.file, err) || !disk_mark_whole(disk, err) || !changes_write(&out, durable, latest) ||
        !(removes || keep_reserve(disk, out.offset, err)) || !disk_file_sync(out.file, err)) {
        Error ignored;
        disk->lacks_room |= strcmp(err->sqlstate, SQLSTATE_DISK_FULL) == 0;
        (void)!(disk_seal(disk, &ignored) && keep_reserve(disk, log->size, &ignored));
        return false;
    }
    recovery_count_record(loaded, out.offset);
    loaded->record++;
    disk->has_written = true;
    disk->rows = rows;
    disk->replay_rows += out.replay_rows;
    store_publish(disk->store, latest);
    return true;
}

/* Gives their number. */
static size_t finish_commits(Commit *commits, const Error *failure) {
    size_t count = 0;
    for (Commit *commit = commits; commit != NULL; commit = commit->next, count++) {
        commit->state = failure != NULL ? COMMIT_FAILED : COMMIT_DURABLE;
        if (failure != NULL)
            *commit->err = *failure;
    }
    return count;
}

/* Called with the lock held, which it gives up meanwhile. Returns whether it is time for a checkpoint, for which the
 * caller then stays in the process's turn. Freeing the replaced version takes a while, so the caller does that once the
 * log is free again; unless rows have gone, and others in the group count on their memory. */
static bool write_group(Disk *disk, const Catalog **replaced) {
    Commit *group = disk->queue;
    const Catalog *latest = catalog_retain(disk->latest), *durable = store_snapshot(disk->store);
    disk->queue = NULL;
    disk->log_taken = true;
    pthread_mutex_unlock(&disk->lock);
    Error err;
    uint64_t rows_before = disk->rows;
    bool ok = latest == durable || append_record(disk, durable, latest, &err), due = ok && checkpoint_is_due(disk);
    catalog_release(latest);
    if (ok && disk->rows > rows_before)
        *replaced = durable;
    else if (ok)
        catalog_release(durable);
    pthread_mutex_lock(&disk->lock);
    size_t finished = finish_commits(group, ok ? NULL : &err);
    if (!ok) {
        finished += finish_commits(disk->queue, &err);
        disk->queue = NULL;
        catalog_release(disk->latest);
        disk->latest = durable;
    }
    disk_leave_turn(disk, finished - due);
    disk->log_taken = false;
    pthread_cond_broadcast(&disk->changed);
    return due;
}

static void outlast_looks(void) {
    for (int64_t end = clock_ns() + LOOK_LASTS_NS; clock_ns() < end;)
        nanosleep(&(struct timespec){.tv_nsec = LOOK_LASTS_NS}, NULL);
}

bool disk_await(Disk *disk, Commit *commit) {
    const Catalog *replaced = NULL;
    bool checkpoint = false;
    pthread_mutex_lock(&disk->lock);
    while (commit->state == COMMIT_WAITING) {
        if (disk->log_taken)
            pthread_cond_wait(&disk->changed, &disk->lock);
        else
            checkpoint = write_group(disk, &replaced);
    }
    bool has_company = disk->has_company;
    pthread_mutex_unlock(&disk->lock);
    catalog_release(replaced);
    if (checkpoint)
        checkpoint_after_commit(disk);
    if (has_company)
        outlast_looks();
    return commit->state == COMMIT_DURABLE;
}
