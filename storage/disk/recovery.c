/* A record is written only once the one before it is synced. So a crash can tear just the last record of the last log,
 * which lies beyond what the header calls whole. Any other fault is damage. */
#include "storage/disk/recovery.h"
#include "storage/disk/replay.h"

/* In a salvage, notes damage and clears it. */
static bool tolerate(Recovery *recovery, Error *err) {
    bool is_damage =
        strcmp(err->sqlstate, SQLSTATE_DATA_CORRUPTED) == 0 || strcmp(err->sqlstate, SQLSTATE_UNDEFINED_FILE) == 0;
    if (recovery->damage == NULL || !is_damage)
        return false;
    if (!error_is_set(recovery->damage))
        *recovery->damage = *err;
    error_clear(err);
    return true;
}

static void note_loss(Recovery *recovery, Error *skipped) {
    recovery->lost_rows |= error_is_set(skipped) && tolerate(recovery, skipped);
}

static bool load_snapshot_record(Recovery *recovery, StreamIn *in, ReadMode mode, Error *err) {
    Store *store = recovery->store;
    Error skipped = {0};
    const Catalog *catalog = changes_read(in, store, store->visible, mode, &skipped, err);
    if (catalog == NULL)
        return false;
    store_publish(store, catalog);
    catalog_release(catalog);
    recovery->record = in->record;
    note_loss(recovery, &skipped);
    return true;
}

/* With a header that cannot be trusted, starts at the first section that is sound. */
static bool find_first_section(Recovery *recovery, StreamIn *in, Error *err) {
    bool found = false;
    if (recovery->database != 0) {
        in->database = recovery->database;
        in->record = recovery->record;
    }
    bool ok = stream_in_search(in, 0, &found, err);
    recovery->lost_rows = in->next != sizeof(FileHeader);
    return ok;
}

bool recovery_load_snapshot(Recovery *recovery, const DiskFile *file, ReadMode mode, Error *err) {
    FileHeader header;
    StreamIn in;
    bool sound = header_read(file, FILE_SNAPSHOT, &header, err);
    if ((!sound && !tolerate(recovery, err)) || !stream_in_open(&in, file, &header, recovery->store->budget, err))
        return false;
    bool ok = (sound || find_first_section(recovery, &in, err)) && load_snapshot_record(recovery, &in, mode, err);
    if (ok && in.next != in.size && !recovery->lost_rows)
        ok = error_damaged(err, file, in.next, "bytes follow its end") || tolerate(recovery, err);
    recovery->database = in.database;
    recovery->snapshot_record = recovery->record;
    recovery->snapshot_size = in.size;
    recovery->snapshot_is_outdated = header.version < FORMAT_VERSION;
    stream_in_close(&in);
    return ok;
}

/* After a record has failed to load: whether a crash explains that. */
static bool forgive_torn_record(const Log *log, StreamIn *in, Error *err) {
    Error failure;
    bool later = false;
    if (!in->torn || log->header.continued || log->size < log->header.whole)
        return false;
    if (!stream_in_search(in, in->record + 1, &later, &failure))
        *err = failure;
    else if (!later)
        error_clear(err);
    return !error_is_set(err);
}

void recovery_count_record(Recovery *recovery, uint64_t end) {
    uint64_t size = end - recovery->log.size;
    recovery->largest_record = MAX(recovery->largest_record, size);
    recovery->log_size += size;
    recovery->log.size = end;
}

static bool may_write(const Recovery *recovery) { return recovery->held->locks.read_only == 0; }

static bool publish_nothing(Store *store, Error *err) {
    const Catalog *empty = store_draft(store, NULL, err);
    if (empty != NULL)
        store_publish(store, empty);
    catalog_release(empty);
    return empty != NULL;
}

static bool read_records(Recovery *recovery, Replay *replay, StreamIn *in, Error *err) {
    for (Error skipped = {0}; recovery->log.size < in->size; error_clear(&skipped)) {
        if (!replay_record(replay, in, recovery->lost_rows ? READ_SALVAGING_LOG : READ_VERIFYING, &skipped, err))
            return replay->catalog != NULL && forgive_torn_record(&recovery->log, in, err);
        recovery->record = in->record++;
        recovery_count_record(recovery, in->next);
        note_loss(recovery, &skipped);
    }
    return true;
}

/* Shows the records that could be read. If even those cannot be merged, the next try starts where this one did. While
 * the whole store is being loaded it lets go of the old version, so that the replay need not keep a copy. */
static bool load_records(Recovery *recovery, StreamIn *in, Error *err) {
    Store *store = recovery->store;
    uint64_t record = recovery->record, size = recovery->log.size, log_size = recovery->log_size;
    Replay replay = replay_begin(store, store_snapshot(store));
    if (recovery->is_loading_all && !publish_nothing(store, err)) {
        catalog_release(replay.catalog);
        return false;
    }
    bool ok = read_records(recovery, &replay, in, err);
    size_t used = store->budget->used;
    const Catalog *catalog = replay_end(&replay, in, err);
    give_memory_back(store->budget, used);
    if (catalog != NULL) {
        store_publish(store, catalog);
        catalog_release(catalog);
        return ok;
    }
    recovery->record = record;
    recovery->log.size = size;
    recovery->log_size = log_size;
    if (recovery->is_loading_all)
        disk_file_close(&recovery->log.file);
    return false;
}

static bool replay(Recovery *recovery, Reach reach, Error *err) {
    Log *log = &recovery->log;
    StreamIn in;
    if (!stream_in_open(&in, &log->file, &log->header, recovery->store->budget, err))
        return false;
    in.database = recovery->database;
    in.record = recovery->record + 1;
    in.next = log->size;
    in.size = reach == REACH_WHOLE && !log->header.continued ? log->header.whole : in.size;
    /* A killed process may have left its last record or its seal unsynced, and nothing may be built on that. */
    bool unsynced = log->header.continued || in.size > MAX(log->header.whole, log->size);
    bool ok = !unsynced || disk_file_sync(&log->file, err) || !may_write(recovery);
    if (ok)
        error_clear(err);
    ok = ok && (log->size >= in.size || load_records(recovery, &in, err));
    stream_in_close(&in);
    return ok;
}

/* A read that meets another process's write of the header may get some of each. */
static bool read_log_header(const Recovery *recovery, Log *log, Error *err) {
    enum { TRIES = 100 };
    uint64_t first = log->header.record;
    FileHeader header;
    for (int tries = 1; !header_read(&log->file, FILE_LOG, &header, err); tries++, locks_pause()) {
        if (tries < TRIES && locks_marked_by_other(&recovery->held->locks, MARK_OPEN))
            continue;
        if (recovery->damage != NULL)
            log->header = header;
        return false;
    }
    error_clear(err);
    bool belongs = header.database == recovery->database && header.record == first;
    if (belongs || recovery->damage != NULL)
        log->header = header;
    return belongs || error_damaged(err, &log->file, 0, "it does not belong with the snapshot");
}

bool recovery_next_log(Recovery *recovery, Error *err) {
    Log next = {.header.record = recovery->record + 1, .size = sizeof(FileHeader)};
    if (!disk_file_open(&next.file, &recovery->held->directory, log_name(next.header.record).text, may_write(recovery),
                        err))
        return false;
    bool ok = recovery->damage != NULL || read_log_header(recovery, &next, err);
    disk_file_close(ok ? &recovery->log.file : &next.file);
    if (ok)
        recovery->log = next;
    return ok;
}

/* The rest of the log that is open. */
static bool load_log(Recovery *recovery, Reach reach, Error *err) {
    Log *log = &recovery->log;
    bool sound = read_log_header(recovery, log, err);
    if ((!sound && !tolerate(recovery, err)) || !replay(recovery, reach, err))
        return false;
    recovery->lost_commits |= !sound && log->size != log->header.whole;
    return !log->header.continued || log->size > sizeof(FileHeader) ||
           error_damaged(err, &log->file, log->size, "it has no records");
}

static bool load_logs(Recovery *recovery, Reach reach, Error *err) {
    while (load_log(recovery, reach, err)) {
        if (!recovery->log.header.continued)
            return recovery->held->listing.last_filled_log <= recovery->log.header.record ||
                   error_damaged(err, &recovery->log.file, recovery->log.size,
                                 "it does not lead on to the log after it");
        if (!recovery_next_log(recovery, err))
            break;
    }
    return false;
}

/* The first log's header tells a salvage what the snapshot's would, should that be lost. */
static void learn_from_log(Recovery *recovery) {
    const HeldDirectory *held = recovery->held;
    DiskFile file = NO_FILE;
    FileHeader header;
    Error ignored;
    if (disk_file_open(&file, &held->directory, log_name(held->listing.first_log).text, false, &ignored) &&
        header_read(&file, FILE_LOG, &header, &ignored)) {
        recovery->database = header.database;
        recovery->record = header.record - 1;
    }
    disk_file_close(&file);
}

/* So that the old contents and the new are never in memory together. */
static bool empty_store(Recovery *recovery, Error *err) {
    if (!publish_nothing(recovery->store, err))
        return false;
    disk_file_close(&recovery->log.file);
    recovery->log_size = recovery->largest_record = 0;
    return true;
}

static bool load_all(Recovery *recovery, Reach reach, Error *err) {
    DiskFile file = NO_FILE;
    ReadMode mode = recovery->damage != NULL ? READ_SALVAGING_SNAPSHOT : READ_VERIFYING;
    if (!empty_store(recovery, err))
        return false;
    if (recovery->damage != NULL)
        learn_from_log(recovery);
    bool opened = disk_file_open(&file, &recovery->held->directory, SNAPSHOT_NAME, false, err);
    bool ok =
        opened ? recovery_load_snapshot(recovery, &file, mode, err) : (recovery->lost_rows = tolerate(recovery, err));
    disk_file_close(&file);
    recovery->is_loading_all = recovery->damage == NULL;
    ok = ok && ((recovery_next_log(recovery, err) && load_logs(recovery, reach, err)) ||
                (recovery->lost_commits = tolerate(recovery, err)));
    recovery->is_loading_all = false;
    return ok;
}

/* A log is missing when another process's checkpoint has overtaken this one. It then asks that none be removed, or it
 * could be overtaken for ever. */
static bool load_missing(Recovery *recovery, Reach reach, Error *err) {
    const Locks *locks = &recovery->held->locks;
    if ((recovery->log.file.descriptor >= 0 ? load_logs : load_all)(recovery, reach, err))
        return true;
    if (locks->hold != HOLD_SHARED || strcmp(err->sqlstate, SQLSTATE_UNDEFINED_FILE) != 0)
        return false;
    error_clear(err);
    locks_mark(locks, MARK_LOADING, true);
    bool ok = load_all(recovery, reach, err);
    locks_mark(locks, MARK_LOADING, false);
    return ok;
}

/* A record's commit may have overdrawn the memory limit, and so may its replay. */
bool recovery_catch_up(Recovery *recovery, Reach reach, Error *err) {
    memory_overdraft_begin(recovery->store->budget);
    bool ok = load_missing(recovery, reach, err);
    memory_overdraft_end(recovery->store->budget);
    return ok;
}

bool recovery_is_current(const Recovery *recovery, Reach reach) {
    const Log *log = &recovery->log;
    FileHeader header;
    uint64_t size = 0;
    Error ignored;
    return disk_file_read(&log->file, &header, sizeof header, 0, &ignored) && !header.continued &&
           header.whole == log->header.whole && header.whole <= log->size && header.version == log->header.version &&
           (reach == REACH_WHOLE || (disk_file_size(&log->file, &size, &ignored) && size == log->size));
}
