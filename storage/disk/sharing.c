/* One directory, several processes.
 *
 * Each process holds the whole database in its own memory, and catches up with the others from the log. A reader does
 * that without a lock, as far as the log's header calls whole: those records are synced, and never change. A writer
 * first takes the directory's turn. Then nobody else is writing, so it also reads what lies beyond, where a process
 * that was killed may have left a record, whole or torn.
 *
 * The turn is the process's: it lasts while any of its threads needs it, so that their commits can share a sync. */
#include "storage/disk/disk_parts.h"

static bool is_shared(const Disk *disk) { return disk_locks(disk)->hold == HOLD_SHARED; }

bool disk_catch_up(Disk *disk, Reach reach, Error *err) {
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
            ok = disk_catch_up(disk, REACH_WHOLE, err);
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

bool disk_cut_torn_record(Disk *disk, Error *err) {
    return recovery_is_current(&disk->loaded, REACH_END) || log_seal(&disk->loaded.log, err);
}

/* With the directory's turn just taken. */
static bool prepare_to_write(Disk *disk, Error *err) {
    bool is_current = recovery_is_current(&disk->loaded, REACH_END) ||
                      (disk_catch_up(disk, REACH_END, err) && disk_cut_torn_record(disk, err));
    if (!is_current || !disk_mark_whole(disk, err))
        return false;
    locks_mark(disk_locks(disk), MARK_WRITING, true);
    return true;
}

/* Called with the lock held, which it gives up meanwhile. Readers go on while it waits for another process. */
static bool take_turn(Disk *disk, const Cancel *cancel, Error *err) {
    bool has_company = disk->has_company;
    disk->awaiting_turn = true;
    pthread_mutex_unlock(&disk->lock);
    for (int i = 0; i < 2 && has_company && locks_marked_by_other(disk_locks(disk), MARK_WAITING); i++)
        locks_pause(); /* Those that wait go first, but one that has been stopped must not hold up the rest. */
    bool locked = locks_await_turn(disk_locks(disk), cancel, err);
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
        locks_end_turn(disk_locks(disk));
    disk->awaiting_turn = false;
    pthread_cond_broadcast(&disk->changed);
    return disk->has_turn;
}

bool disk_join_turn(Disk *disk, const Cancel *cancel, Error *err) {
    if (!disk_appear(disk, true, cancel, err))
        return false;
    if (disk_locks(disk)->read_only != 0)
        return locks_refuse_writing(disk_locks(disk), err);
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
        locks_mark(disk_locks(disk), MARK_WRITING, false);
    else
        (void)!disk_mark_whole(disk, &ignored);
    if ((disk->has_company = locks_marked_by_other(disk_locks(disk), MARK_OPEN)))
        (void)!disk_mark_whole(disk, &ignored);
    if (!ends)
        return;
    locks_end_turn(disk_locks(disk));
    catalog_release(disk->latest); /* Never the last reference: it is the visible version. */
    disk->latest = NULL;
    disk->has_turn = false;
}

/* Threads that keep overlapping would never let the process's turn end. */
static void let_others_in(Disk *disk) {
    pthread_mutex_lock(&disk->lock);
    if (disk->writers > 0 && is_shared(disk) && locks_marked_by_other(disk_locks(disk), MARK_WAITING))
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
