/* Group commit and checkpoints.
 *
 * A commit joins a queue and gives up its turn, so later transactions build on it before it is on disk. One waiting
 * thread takes the log, writes the difference between the durable version and the latest as a single record, syncs
 * it, and only then shows it to readers. If that fails, every commit that was built on it fails too.
 *
 * A checkpoint holds the log just long enough to start a new one, and writes the snapshot while commits go on. */
#include "storage/disk/durable.h"
#include "storage/disk/disk.h"
#include "storage/disk/recovery.h"

enum { SMALLEST_CHECKPOINT_BYTES = 16 << 20 };

struct Disk {
    Store *store;
    HeldDirectory held;
    pthread_mutex_t lock; /* Guards the next four. */
    pthread_cond_t changed;
    const Catalog *latest;
    Commit *queue;
    bool log_taken, checkpointing;
    /* These belong to whoever has taken the log. `store->visible` is the durable version. */
    Log log;
    bool log_in_doubt; /* After a failure: it must be sealed before it is written again. */
    bool snapshot_is_outdated;
    uint64_t record, rows;
    uint64_t logged_bytes, largest_record, most_rows; /* Since the last checkpoint began. */
    /* And these to whoever is checkpointing. */
    uint64_t snapshot_record;
    _Atomic uint64_t snapshot_size;
    char path[];
};

static bool load(Disk *disk, Error *err) {
    const Directory *directory = &disk->held.directory;
    const Listing *listing = &disk->held.listing;
    bool is_new = !listing->has_snapshot && listing->last_filled_log == 0 && listing->last_log <= 1;
    if (is_new ? !database_create(directory, disk->store->visible, 0, NULL, err) : !directory_sync(directory, err))
        return false;
    Recovery recovery = {disk->store, &disk->held};
    uint64_t size = 0;
    bool ok = recovery_run(&recovery, err) && disk_file_size(&recovery.log.file, &size, err) &&
              (size == recovery.log.header.whole || log_seal(&recovery.log, false, err));
    if (!ok) {
        disk_file_close(&recovery.log.file);
        return false;
    }
    directory_tidy(directory, recovery.snapshot_record + 1, recovery.log.header.record);
    disk->log = recovery.log;
    disk->record = recovery.record;
    disk->logged_bytes = recovery.log_size;
    disk->snapshot_record = recovery.snapshot_record;
    disk->snapshot_size = recovery.snapshot_size;
    disk->snapshot_is_outdated = recovery.snapshot_is_outdated;
    disk->latest = store_snapshot(disk->store);
    disk->most_rows = disk->rows = catalog_rows(disk->latest);
    return true;
}

bool disk_open(Store *store, const char *path, Error *err) {
    Disk *disk = store->disk = memory_zeroed(store->budget, 1, sizeof *disk + strlen(path) + 1, err);
    if (disk == NULL)
        return false;
    disk->store = store;
    disk->log.file = NO_FILE;
    pthread_mutex_init(&disk->lock, NULL);
    pthread_cond_init(&disk->changed, NULL);
    return directory_hold(&disk->held, memcpy(disk->path, path, strlen(path) + 1), HOLD_TO_WRITE, err) &&
           load(disk, err);
}

static bool seal(Disk *disk, bool continued, Error *err) {
    disk->log_in_doubt = !log_seal(&disk->log, continued, err);
    return !disk->log_in_doubt;
}

void disk_close(Disk *disk) {
    if (disk == NULL)
        return;
    Error ignored; /* Unsealed, the log is just as a crash would leave it. */
    if (disk->log_in_doubt || disk->log.size != disk->log.header.whole)
        seal(disk, false, &ignored);
    disk_file_close(&disk->log.file);
    directory_release(&disk->held);
    catalog_release(disk->latest);
    pthread_cond_destroy(&disk->changed);
    pthread_mutex_destroy(&disk->lock);
    memory_free(disk);
}

const Catalog *disk_latest(Disk *disk) {
    pthread_mutex_lock(&disk->lock);
    const Catalog *latest = catalog_retain(disk->latest);
    pthread_mutex_unlock(&disk->lock);
    return latest;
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
    return current || error_set(err, SQLSTATE_SERIALIZATION_FAILURE,
                                "could not commit, because an earlier transaction could not be written to disk");
}

static StreamOut stream_out_for(const Disk *disk, uint64_t record, Error *err) {
    StreamOut out = stream_out_make(disk->store->budget, err);
    out.database = disk->log.header.database;
    out.record = record;
    return out;
}

static bool append_record(Disk *disk, const Catalog *durable, const Catalog *latest, Error *err) {
    /* A log of an earlier format says that it has the new one, durably, before it gets a new record. */
    disk->log_in_doubt |= disk->log.header.version < FORMAT_VERSION;
    disk->log.header.version = FORMAT_VERSION;
    if (disk->log_in_doubt && !seal(disk, false, err))
        return false;
    StreamOut out = stream_out_for(disk, disk->record + 1, err);
    out.file = &disk->log.file;
    out.offset = disk->log.size;
    disk->log.header.whole = disk->log.size; /* So that after a crash, no record but this one can go unmissed. */
    if (!disk_file_exists(out.file, err) || !header_write(out.file, disk->log.header, err) ||
        !changes_write(&out, durable, latest) || !disk_file_sync(out.file, err)) {
        Error ignored;
        seal(disk, false, &ignored);
        return false;
    }
    disk->largest_record = MAX(disk->largest_record, out.offset - disk->log.size);
    disk->logged_bytes += out.offset - disk->log.size;
    disk->log.size = out.offset;
    disk->record++;
    disk->rows += catalog_changed_rows(latest, durable) - catalog_changed_rows(durable, latest);
    store_publish(disk->store, latest);
    return true;
}

/* When the log outgrows the snapshot, or most rows have gone. A bulk load's record is as compact as a snapshot, so the
 * largest record counts as part of that. */
static bool checkpoint_is_due(Disk *disk) {
    uint64_t compact = disk->snapshot_size + disk->largest_record, rest = disk->logged_bytes - disk->largest_record;
    disk->most_rows = MAX(disk->most_rows, disk->rows);
    return disk->snapshot_is_outdated || rest > MAX(compact, SMALLEST_CHECKPOINT_BYTES) ||
           (disk->rows < disk->most_rows / 4 && compact + rest > SMALLEST_CHECKPOINT_BYTES);
}

static void finish_commits(Commit *commits, const Error *failure) {
    for (Commit *commit = commits; commit != NULL; commit = commit->next) {
        commit->state = failure != NULL ? COMMIT_FAILED : COMMIT_DURABLE;
        if (failure != NULL)
            *commit->err = *failure;
    }
}

/* Called with the lock held, which it gives up meanwhile. Returns whether it is time for a checkpoint. */
static bool write_group(Disk *disk) {
    Commit *group = disk->queue;
    const Catalog *latest = catalog_retain(disk->latest), *durable = store_snapshot(disk->store);
    disk->queue = NULL;
    disk->log_taken = true;
    pthread_mutex_unlock(&disk->lock);
    Error err;
    bool ok = latest == durable || append_record(disk, durable, latest, &err), due = ok && checkpoint_is_due(disk);
    catalog_release(latest);
    if (ok)
        catalog_release(durable);
    pthread_mutex_lock(&disk->lock);
    finish_commits(group, ok ? NULL : &err);
    if (!ok) {
        finish_commits(disk->queue, &err);
        disk->queue = NULL;
        catalog_release(disk->latest);
        disk->latest = durable;
    }
    disk->log_taken = false;
    pthread_cond_broadcast(&disk->changed);
    return due && !disk->checkpointing;
}

bool disk_await(Disk *disk, Commit *commit) {
    bool checkpoint = false;
    pthread_mutex_lock(&disk->lock);
    while (commit->state == COMMIT_WAITING) {
        if (disk->log_taken)
            pthread_cond_wait(&disk->changed, &disk->lock);
        else
            checkpoint = write_group(disk);
    }
    pthread_mutex_unlock(&disk->lock);
    Error ignored; /* The commit stands, and a later one will try again. */
    if (checkpoint && !store_checkpoint(disk->store, NULL, &ignored))
        error_clear(&ignored);
    return commit->state == COMMIT_DURABLE;
}

static void give_back(Disk *disk, bool *role) {
    pthread_mutex_lock(&disk->lock);
    *role = false;
    pthread_cond_broadcast(&disk->changed);
    pthread_mutex_unlock(&disk->lock);
}

/* The new log exists before the old one says so, and takes records only after that. */
static bool start_new_log(Disk *disk, Error *err) {
    Log next;
    if (disk->log.header.record > disk->record) /* A checkpoint that failed has started it already. */
        return true;
    if (!log_create(&next, &disk->held.directory, disk->log.header.database, disk->record + 1, err))
        return false;
    bool sealed = seal(disk, true, err);
    disk_file_close(sealed ? &disk->log.file : &next.file);
    if (sealed)
        disk->log = next;
    return sealed;
}

static bool checkpoint(Disk *disk, const Cancel *cancel, Error *err) {
    const Catalog *durable = store_snapshot(disk->store);
    StreamOut out = stream_out_for(disk, disk->record, err);
    out.cancel = cancel;
    disk->logged_bytes = disk->largest_record = disk->most_rows = 0;
    disk->snapshot_is_outdated = false;
    bool ok = start_new_log(disk, err);
    give_back(disk, &disk->log_taken);
    if (ok && out.record > disk->snapshot_record && (ok = snapshot_install(&out, &disk->held.directory, durable))) {
        disk->snapshot_record = out.record;
        disk->snapshot_size = out.offset;
        directory_tidy(&disk->held.directory, out.record + 1, out.record + 1);
    }
    catalog_release(durable);
    return ok;
}

bool store_checkpoint(Store *store, const Cancel *cancel, Error *err) {
    Disk *disk = store->disk;
    if (disk == NULL)
        return true;
    pthread_mutex_lock(&disk->lock);
    bool ok = wait_while(&disk->checkpointing, &disk->changed, &disk->lock, cancel, err);
    disk->checkpointing |= ok;
    bool has_log = ok && wait_while(&disk->log_taken, &disk->changed, &disk->lock, cancel, err);
    disk->log_taken |= has_log;
    pthread_mutex_unlock(&disk->lock);
    bool done = has_log && checkpoint(disk, cancel, err);
    if (ok)
        give_back(disk, &disk->checkpointing);
    return done;
}
