/* One directory, several processes.
 *
 * Each process holds the whole database in its own memory, and catches up with the others from the log. A reader does
 * that without a lock, as far as the log's header calls whole: those records are synced, and never change. A writer
 * first takes the directory's turn. Then nobody else is writing, so it also reads what lies beyond, where a process
 * that was killed may have left a record, whole or torn.
 *
 * The turn is the process's: it lasts while any of its threads needs it, so that their commits can share a sync. */
#include "storage/disk/disk_parts.h"
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const Locks *locks_of(const Disk *disk) { return &disk->held.locks; }
static bool is_shared(const Disk *disk) { return locks_of(disk)->hold == HOLD_SHARED; }

static bool catch_up(Disk *disk, Reach reach, Error *err) {
    Recovery *loaded = &disk->loaded;
    uint64_t record = loaded->record, log = loaded->log.header.record;
    bool ok = recovery_catch_up(loaded, reach, err);
    if (log != 0 && loaded->log.header.record != log) { /* Another process has begun a checkpoint. */
        loaded->log_size = loaded->log.size;
        loaded->largest_record = MIN(loaded->largest_record, loaded->log_size);
        disk->most_rows = 0;
    }
    if (loaded->record != record)
        disk->rows = catalog_rows(disk->store->visible);
    disk->most_rows = MAX(disk->most_rows, disk->rows);
    return ok;
}

const Catalog *disk_read(Disk *disk, const Cancel *cancel, Error *err) {
    if (!disk_appear(disk, false, cancel, err))
        return NULL;
    if (disk->is_absent)
        return store_snapshot(disk->store);
    pthread_mutex_lock(&disk->lock);
    bool ok = wait_while(&disk->catching_up, &disk->changed, &disk->lock, cancel, err);
    int64_t now = ok && !disk->has_turn ? clock_ns() : 0;
    if (now >= disk->looked_ns + LOOK_LASTS_NS) {
        if (!recovery_is_current(&disk->loaded, REACH_WHOLE)) {
            disk->catching_up = true;
            pthread_mutex_unlock(&disk->lock);
            ok = catch_up(disk, REACH_WHOLE, err);
            pthread_mutex_lock(&disk->lock);
            disk->catching_up = false;
            pthread_cond_broadcast(&disk->changed);
        }
        disk->looked_ns = ok ? now : 0;
    }
    const Catalog *catalog = ok ? store_snapshot(disk->store) : NULL;
    pthread_mutex_unlock(&disk->lock);
    return catalog;
}

bool disk_mark_whole(Disk *disk, Error *err) {
    Log *log = &disk->loaded.log;
    return log->header.whole == log->size || log_mark_whole(log, err);
}

static bool cut_torn_record(Disk *disk, Error *err) {
    return recovery_is_current(&disk->loaded, REACH_END) || log_seal(&disk->loaded.log, err);
}

/* With the directory's turn just taken. */
static bool prepare_to_write(Disk *disk, Error *err) {
    bool is_current =
        recovery_is_current(&disk->loaded, REACH_END) || (catch_up(disk, REACH_END, err) && cut_torn_record(disk, err));
    if (!is_current || !disk_mark_whole(disk, err))
        return false;
    locks_mark(locks_of(disk), MARK_WRITING, true);
    return true;
}

/* Called with the lock held, which it gives up meanwhile. Readers go on while it waits for another process. */
static bool take_turn(Disk *disk, const Cancel *cancel, Error *err) {
    bool has_company = disk->has_company;
    disk->awaiting_turn = true;
    pthread_mutex_unlock(&disk->lock);
    for (int i = 0; i < 2 && has_company && locks_marked_by_other(locks_of(disk), MARK_WAITING); i++)
        locks_pause(); /* Those that wait go first, but one that has been stopped must not hold up the rest. */
    bool locked = locks_await_turn(locks_of(disk), cancel, err);
    pthread_mutex_lock(&disk->lock);
    if (locked && wait_while(&disk->catching_up, &disk->changed, &disk->lock, cancel, err)) {
        disk->catching_up = true;
        pthread_mutex_unlock(&disk->lock);
        bool ready = prepare_to_write(disk, err);
        pthread_mutex_lock(&disk->lock);
        disk->catching_up = false;
        disk->has_turn = ready;
        disk->looked_ns = 0;
        disk->latest = ready ? store_snapshot(disk->store) : NULL;
    }
    if (locked && !disk->has_turn)
        locks_end_turn(locks_of(disk));
    disk->awaiting_turn = false;
    pthread_cond_broadcast(&disk->changed);
    return disk->has_turn;
}

static bool refuse_writing(const Locks *locks, Error *err) {
    errno = locks->read_only;
    error_set_errno(err, "cannot write to database \"%s\"", locks->path);
    memcpy(err->sqlstate, SQLSTATE_READ_ONLY_TRANSACTION, sizeof err->sqlstate);
    return false;
}

bool disk_join_turn(Disk *disk, const Cancel *cancel, Error *err) {
    if (!disk_appear(disk, true, cancel, err))
        return false;
    if (locks_of(disk)->read_only != 0)
        return refuse_writing(locks_of(disk), err);
    pthread_mutex_lock(&disk->lock);
    bool ok = wait_while(&disk->awaiting_turn, &disk->changed, &disk->lock, cancel, err) &&
              (disk->has_turn || take_turn(disk, cancel, err));
    disk->writers += ok;
    pthread_mutex_unlock(&disk->lock);
    return ok;
}

/* A process that is alone leaves its last record beyond `whole`, which saves a write. A newcomer finds it there. */
void disk_leave_turn(Disk *disk, size_t writers) {
    disk->writers -= writers;
    if (!is_shared(disk))
        return;
    Error ignored; /* The commit stands, and others see it once any of them writes. */
    bool ends = disk->writers == 0 && !disk->log_in_doubt;
    if (ends)
        locks_mark(locks_of(disk), MARK_WRITING, false);
    else
        (void)!disk_mark_whole(disk, &ignored);
    if ((disk->has_company = locks_marked_by_other(locks_of(disk), MARK_OPEN)))
        (void)!disk_mark_whole(disk, &ignored);
    if (!ends)
        return;
    locks_end_turn(locks_of(disk));
    catalog_release(disk->latest); /* Never the last reference: it is the visible version. */
    disk->latest = NULL;
    disk->has_turn = false;
}

/* Threads that keep overlapping would never let the process's turn end. */
static void let_others_in(Disk *disk) {
    pthread_mutex_lock(&disk->lock);
    if (disk->writers > 0 && is_shared(disk) && locks_marked_by_other(locks_of(disk), MARK_WAITING))
        while (disk->queue != NULL || disk->log_taken)
            pthread_cond_wait(&disk->changed, &disk->lock);
    pthread_mutex_unlock(&disk->lock);
}

const Catalog *disk_begin(Disk *disk, const Cancel *cancel, Error *err) {
    let_others_in(disk);
    if (!disk_join_turn(disk, cancel, err))
        return NULL;
    pthread_mutex_lock(&disk->lock);
    const Catalog *latest = catalog_retain(disk->latest);
    pthread_mutex_unlock(&disk->lock);
    return latest;
}

void disk_abandon(Disk *disk) {
    pthread_mutex_lock(&disk->lock);
    if (disk->log_taken) /* By another writer, which will leave later. */
        disk->writers--;
    else
        disk_leave_turn(disk, 1);
    pthread_mutex_unlock(&disk->lock);
}

static bool is_new(const Listing *listing) {
    return !listing->has_snapshot && listing->last_filled_log == 0 && listing->last_log <= 1;
}

/* Of processes that find the directory empty together, the first to get the turn makes the database. */
static bool create_if_new(Disk *disk, Error *err) {
    HeldDirectory *held = &disk->held;
    bool has_turn = false;
    while (is_new(&held->listing) && !has_turn) {
        if (held->locks.read_only != 0)
            return refuse_writing(&held->locks, err);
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
    if (!cut_torn_record(disk, err) || !directory_sync(&disk->held.directory, err))
        return false;
    if (!locks_marked_by_other(locks_of(disk), MARK_CHECKPOINTING))
        directory_tidy(&disk->held, disk->loaded.snapshot_record + 1, disk->loaded.log.header.record);
    return true;
}

/* A record beyond `whole` may have been acknowledged, unless a process that is writing says otherwise. One that has the
 * turn and says nothing for long has been stopped, or is catching up. Either way it is adding no record. */
static bool load_last_record(Disk *disk, Error *err) {
    enum { PATIENCE_NS = 200000000 };
    const Locks *locks = locks_of(disk);
    for (int64_t start = clock_ns(); !locks_try_turn(locks); locks_pause()) {
        if (locks_marked_by_other(locks, MARK_WRITING))
            return catch_up(disk, REACH_WHOLE, err);
        if (clock_ns() - start > PATIENCE_NS)
            return catch_up(disk, REACH_END, err);
    }
    bool ok = catch_up(disk, REACH_END, err) && (locks->read_only != 0 || tidy(disk, err));
    locks_end_turn(locks);
    return ok;
}

/* Loading may overdraw the limit, but what is loaded must be within it. The budget words the error. */
static bool fits_limit(Budget *budget, Error *err) {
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
           catch_up(disk, REACH_WHOLE, err) && load_last_record(disk, err) && fits_limit(disk->store->budget, err);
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
    if (disk->log_in_doubt || (disk->has_written && log->size != log->header.whole && locks_try_turn(locks_of(disk)) &&
                               recovery_is_current(&disk->loaded, REACH_END)))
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
