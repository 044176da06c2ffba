/* A record is written only once the one before it is synced. So a crash can tear just the last record of the last log,
 * which lies beyond what the header calls whole. Any other fault is damage. */
#include "storage/disk/recovery.h"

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

static bool load_record(Recovery *recovery, StreamIn *in, ReadMode mode, Error *err) {
    Store *store = recovery->store;
    Error skipped = {0};
    const Catalog *catalog = changes_read(in, store, store->visible, mode, &skipped, err);
    if (catalog == NULL)
        return false;
    store_publish(store, catalog);
    catalog_release(catalog);
    recovery->record = in->record++;
    recovery->lost_rows |= error_is_set(&skipped) && tolerate(recovery, &skipped);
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
    bool ok = (sound || find_first_section(recovery, &in, err)) && load_record(recovery, &in, mode, err);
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

static bool replay(Recovery *recovery, Error *err) {
    Log *log = &recovery->log;
    StreamIn in;
    if (!stream_in_open(&in, &log->file, &log->header, recovery->store->budget, err))
        return false;
    in.database = recovery->database;
    in.record = recovery->record + 1;
    bool ok = true;
    for (log->size = in.next; ok && log->size < in.size; log->size = ok ? in.next : log->size)
        ok = load_record(recovery, &in, recovery->lost_rows ? READ_SALVAGING_LOG : READ_VERIFYING, err);
    ok = ok || forgive_torn_record(log, &in, err);
    recovery->log_size += log->size;
    stream_in_close(&in);
    return ok;
}

static bool load_log(Recovery *recovery, Error *err) {
    Log *log = &recovery->log;
    bool writing = recovery->held->hold == HOLD_TO_WRITE;
    uint64_t first = recovery->record + 1;
    disk_file_close(&log->file);
    /* A process that was killed may have left it unsynced, and nothing may be built on that. */
    if (!disk_file_open(&log->file, &recovery->held->directory, log_name(first).text, writing, err) ||
        (writing && !disk_file_sync(&log->file, err)))
        return false;
    bool sound = header_read(&log->file, FILE_LOG, &log->header, err) &&
                 ((log->header.database == recovery->database && log->header.record == first) ||
                  error_damaged(err, &log->file, 0, "it does not belong with the snapshot"));
    if ((!sound && !tolerate(recovery, err)) || !replay(recovery, err))
        return false;
    recovery->lost_commits |= !sound && log->size != log->header.whole;
    return !log->header.continued || recovery->record >= first ||
           error_damaged(err, &log->file, log->size, "it has no records");
}

static bool load_logs(Recovery *recovery, Error *err) {
    do {
        if (!load_log(recovery, err))
            return false;
    } while (recovery->log.header.continued);
    uint64_t last = recovery->held->listing.last_filled_log;
    return last <= recovery->log.header.record ||
           error_damaged(err, &recovery->log.file, recovery->log.size, "it does not lead on to the log after it");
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

bool recovery_run(Recovery *recovery, Error *err) {
    DiskFile file = NO_FILE;
    recovery->log.file = NO_FILE;
    ReadMode mode = recovery->damage != NULL ? READ_SALVAGING_SNAPSHOT : READ_VERIFYING;
    if (recovery->damage != NULL)
        learn_from_log(recovery);
    bool opened = disk_file_open(&file, &recovery->held->directory, SNAPSHOT_NAME, false, err);
    bool ok =
        opened ? recovery_load_snapshot(recovery, &file, mode, err) : (recovery->lost_rows = tolerate(recovery, err));
    disk_file_close(&file);
    return ok && (load_logs(recovery, err) || (recovery->lost_commits = tolerate(recovery, err)));
}
