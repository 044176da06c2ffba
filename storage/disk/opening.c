/* Opens and closes a directory that other processes may be using at that moment. */
#include "storage/disk/disk_parts.h"
#include <fcntl.h>
#include <unistd.h>

static bool is_new(const Listing *listing) {
    return !listing->has_snapshot && listing->last_filled_log == 0 && listing->last_log <= 1;
}

/* Of processes that find the directory empty together, the first to get the turn makes the database. */
static bool create_if_new(Disk *disk, Error *err) {
    HeldDirectory *held = &disk->held;
    bool has_turn = false;
    while (is_new(&held->listing) && !has_turn) {
        if (held->locks.read_only != 0)
            return locks_refuse_writing(&held->locks, err);
        if (!(has_turn = locks_try_turn(&held->locks)))
            locks_pause();
        if (!directory_list(held, err))
            return false;
    }
    bool ok = !is_new(&held->listing) || database_create(&held->directory, disk->store->visible, 0, NULL, err);
    locks_end_turn(&held->locks);
    return ok;
}

/* Removes what a crash left. A process that was killed may not have synced the names that make it needless. */
static bool tidy(Disk *disk, Error *err) {
    if (!disk_cut_torn_record(disk, err) || !directory_sync(&disk->held.directory, err))
        return false;
    if (!locks_marked_by_other(disk_locks(disk), MARK_CHECKPOINTING))
        directory_tidy(&disk->held, disk->loaded.snapshot_record + 1, disk->loaded.log.header.record);
    return true;
}

/* A record beyond `whole` may have been acknowledged, unless a process that is writing says otherwise. One that has the
 * turn and says nothing for long has been stopped, or is catching up. Either way it is adding no record. */
static bool load_last_record(Disk *disk, Error *err) {
    enum { PATIENCE_NS = 200000000 };
    const Locks *locks = disk_locks(disk);
    for (int64_t start = clock_ns(); !locks_try_turn(locks); locks_pause()) {
        if (locks_marked_by_other(locks, MARK_WRITING))
            return disk_catch_up(disk, REACH_WHOLE, err);
        if (clock_ns() - start > PATIENCE_NS)
            return disk_catch_up(disk, REACH_END, err);
    }
    bool ok = disk_catch_up(disk, REACH_END, err) && (locks->read_only != 0 || tidy(disk, err));
    locks_end_turn(locks);
    return ok;
}

/* Loading may overdraw the limit, but what is loaded must be within it. Replaying a log may share fewer equal blocks
 * than its commits did, so the limit then gives way by an eighth. The budget words the error. */
static bool fits_limit(const Disk *disk, Error *err) {
    Budget *budget = disk->store->budget;
    size_t wider = budget->limit + budget->limit / 8;
    if (disk->loaded.log.size > sizeof(FileHeader) && budget->used >= budget->limit && budget->used < wider)
        budget->limit = wider;
    void *probe = memory_alloc(budget, 1, err);
    memory_free(probe);
    return probe != NULL;
}

static void hold_nothing(Disk *disk) {
    disk->held = (HeldDirectory){.directory.descriptor = -1};
    disk->loaded = (Recovery){disk->store, &disk->held, .log.file = NO_FILE};
}

Disk *disk_create(Store *store, const char *path, Error *err) {
    Disk *disk = store->disk = memory_zeroed(store->budget, 1, sizeof *disk + strlen(path) + 1, err);
    if (disk == NULL)
        return NULL;
    disk->store = store;
    disk->base = AT_FDCWD;
    memcpy(disk->path, path, strlen(path) + 1);
    hold_nothing(disk);
    pthread_mutex_init(&disk->lock, NULL);
    pthread_cond_init(&disk->changed, NULL);
    return disk;
}

bool disk_load(Disk *disk, Hold hold, Error *err) {
    return directory_hold(&disk->held, disk->base, disk->path, hold, err) && create_if_new(disk, err) &&
           disk_catch_up(disk, REACH_WHOLE, err) && load_last_record(disk, err) && fits_limit(disk, err);
}

void disk_unload(Disk *disk) {
    disk_file_close(&disk->loaded.log.file);
    directory_release(&disk->held);
    hold_nothing(disk);
}

bool disk_open(Store *store, const char *path, Hold hold, Error *err) {
    return disk_create(store, path, err) != NULL && disk_load(store->disk, hold, err);
}

/* Unsealed, the log is just as a crash would leave it. */
static void seal_if_last_writer(Disk *disk) {
    Log *log = &disk->loaded.log;
    Error ignored;
    if (disk->log_in_doubt || (disk->has_written && log->size != log->header.whole &&
                               locks_try_turn(disk_locks(disk)) && recovery_is_current(&disk->loaded, REACH_END)))
        (void)!log_seal(log, &ignored);
}

void disk_close(Disk *disk) {
    if (disk == NULL)
        return;
    seal_if_last_writer(disk);
    disk_unload(disk);
    if (disk->base >= 0)
        close(disk->base);
    catalog_release(disk->latest);
    pthread_cond_destroy(&disk->changed);
    pthread_mutex_destroy(&disk->lock);
    memory_free(disk);
}
