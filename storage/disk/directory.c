#include "storage/disk/directory.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_PREFIX "counterdb.log."
#define NEW_SNAPSHOT_NAME "counterdb.new-snapshot"
#define NEW_LOG_NAME "counterdb.new-log"

FileName log_name(uint64_t record) {
    FileName name;
    snprintf(name.text, sizeof name.text, LOG_PREFIX "%lu", record);
    return name;
}

/* 0 if it is not a log's name. */
static uint64_t log_number(const char *name) {
    uint64_t number =
        strncmp(name, LOG_PREFIX, strlen(LOG_PREFIX)) == 0 ? strtoull(name + strlen(LOG_PREFIX), NULL, 10) : 0;
    return strcmp(name, log_name(number).text) == 0 ? number : 0;
}

static bool is_unfinished(const char *name) {
    return strcmp(name, NEW_SNAPSHOT_NAME) == 0 || strcmp(name, NEW_LOG_NAME) == 0;
}

static DIR *open_entries(const Directory *directory) {
    int descriptor = openat(directory->descriptor, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (entries == NULL && descriptor >= 0)
        close(descriptor);
    return entries;
}

static void list_entry(const Directory *directory, const char *name, Listing *listing) {
    static const char *const harmless[] = {".", "..", "lost+found", LOCK_NAME, NEW_SNAPSHOT_NAME, NEW_LOG_NAME};
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (strcmp(name, harmless[i]) == 0)
            return;
    uint64_t log = log_number(name);
    struct stat status;
    listing->last_log = MAX(listing->last_log, log);
    if (log > 0 && (listing->first_log == 0 || log < listing->first_log))
        listing->first_log = log;
    if (log > 0 &&
        (fstatat(directory->descriptor, name, &status, 0) != 0 || (size_t)status.st_size > sizeof(FileHeader)))
        listing->last_filled_log = MAX(listing->last_filled_log, log);
    if (strcmp(name, SNAPSHOT_NAME) == 0)
        listing->has_snapshot = true;
    else if (log == 0)
        snprintf(listing->stranger, sizeof listing->stranger, "%s", name);
}

bool directory_list(HeldDirectory *held, Error *err) {
    const Directory *directory = &held->directory;
    Listing *listing = &held->listing;
    DIR *entries = open_entries(directory);
    if (entries == NULL)
        return error_set_errno(err, "could not list directory \"%s\"", directory->path);
    *listing = (Listing){0};
    for (const struct dirent *entry = NULL; (entry = readdir(entries)) != NULL;)
        list_entry(directory, entry->d_name, listing);
    closedir(entries);
    return true;
}

void directory_tidy(const HeldDirectory *held, uint64_t first_log, uint64_t last_log) {
    const Directory *directory = &held->directory;
    first_log = locks_marked_by_other(&held->locks, MARK_LOADING) ? 0 : first_log;
    DIR *entries = open_entries(directory);
    if (entries == NULL)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(entries)) != NULL;) {
        uint64_t log = log_number(entry->d_name);
        if (is_unfinished(entry->d_name) || (log > 0 && (log < first_log || log > last_log)))
            file_calls.remove(directory->descriptor, entry->d_name);
    }
    closedir(entries);
}

static bool sync_parent(const Directory *directory, Error *err) {
    Directory parent = {openat(directory->descriptor, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC), directory->path};
    if (parent.descriptor < 0) /* One may write in a directory without the right to read it. */
        return true;
    bool ok = directory_sync(&parent, err);
    close(parent.descriptor);
    return ok;
}

/* After a run under sudo, the database's owner must still be able to open it. */
static void give_to_owner(const Directory *directory, int descriptor) {
    struct stat snapshot, file;
    if (geteuid() == 0 && fstatat(directory->descriptor, SNAPSHOT_NAME, &snapshot, AT_SYMLINK_NOFOLLOW) == 0 &&
        fstat(descriptor, &file) == 0 && file.st_nlink == 1 &&
        fchown(descriptor, snapshot.st_uid, snapshot.st_gid) != 0)
        errno = 0; /* Some file systems have no owners. */
}

static bool create_file(DiskFile *file, const Directory *directory, const char *name, Error *err) {
    if (!disk_file_create(file, directory, name, err))
        return false;
    give_to_owner(directory, file->descriptor);
    return true;
}

bool directory_hold(HeldDirectory *held, int base, const char *path, Hold hold, Error *err) {
    *held = (HeldDirectory){{-1, path}};
    if (hold != HOLD_TO_CHECK && mkdirat(base, path, S_IRWXU) != 0 && errno != EEXIST)
        return error_set_errno(err, "could not create directory \"%s\"", path);
    held->directory.descriptor = open_within(base, path, O_RDONLY | O_DIRECTORY);
    if (held->directory.descriptor < 0)
        return error_set_errno(err, "could not open directory \"%s\"", path);
    Listing *listing = &held->listing;
    if (!directory_list(held, err))
        return false;
    bool is_database = listing->has_snapshot || listing->last_log > 0;
    if (!is_database && hold == HOLD_TO_CHECK)
        return error_set(err, SQLSTATE_UNDEFINED_FILE, "directory \"%s\" is not a counterdb database", path);
    if (!is_database && listing->stranger[0] != '\0') {
        error_set(err, SQLSTATE_WRONG_OBJECT_TYPE,
                  "directory \"%s\" is not a counterdb database, and holds other files, such as \"%s\"", path,
                  listing->stranger);
        return error_hint(err, "Name a directory that is new or empty.");
    }
    if (!locks_open(&held->locks, &held->directory, hold, err))
        return false;
    if (held->locks.read_only == 0)
        give_to_owner(&held->directory, held->locks.file);
    return directory_list(held, err);
}

void directory_release(HeldDirectory *held) {
    locks_close(&held->locks);
    if (held->directory.descriptor >= 0)
        close(held->directory.descriptor);
}

bool log_create(Log *log, const Directory *directory, uint64_t database, uint64_t record, Error *err) {
    *log = (Log){NO_FILE,
                 {.version = FORMAT_VERSION,
                  .kind = FILE_LOG,
                  .database = database,
                  .record = record,
                  .whole = sizeof(FileHeader)},
                 sizeof(FileHeader)};
    if (create_file(&log->file, directory, NEW_LOG_NAME, err) && header_write(&log->file, log->header, err) &&
        disk_file_install(&log->file, directory, log_name(record).text, err))
        return true;
    disk_file_close(&log->file);
    return false;
}

bool log_mark_whole(Log *log, Error *err) {
    FileHeader header = log->header;
    header.whole = log->size;
    if (!header_write(&log->file, header, err))
        return false;
    log->header = header;
    return true;
}

bool log_seal(Log *log, Error *err) {
    log->reserved = 0;
    return disk_file_truncate(&log->file, log->size, err) && log_mark_whole(log, err) &&
           disk_file_sync(&log->file, err);
}

bool snapshot_write(StreamOut *out, const Catalog *catalog) {
    out->offset = sizeof(FileHeader);
    if (!changes_write(out, NULL, catalog))
        return false;
    FileHeader header = {.version = FORMAT_VERSION,
                         .kind = FILE_SNAPSHOT,
                         .database = out->database,
                         .record = out->record,
                         .whole = out->offset};
    return header_write(out->file, header, out->err);
}

bool snapshot_install(StreamOut *out, const Directory *directory, const Catalog *catalog) {
    DiskFile file = NO_FILE;
    out->file = &file;
    bool ok = create_file(&file, directory, NEW_SNAPSHOT_NAME, out->err) && snapshot_write(out, catalog) &&
              disk_file_install(&file, directory, SNAPSHOT_NAME, out->err);
    if (!ok)
        file_calls.remove(directory->descriptor, NEW_SNAPSHOT_NAME);
    disk_file_close(&file);
    out->file = NULL;
    return ok;
}

bool database_create(const Directory *directory, const Catalog *catalog, uint64_t record, const Cancel *cancel,
                     Error *err) {
    StreamOut out = stream_out_make(catalog->budget, err);
    out.record = record;
    out.cancel = cancel;
    Log log;
    if (getrandom(&out.database, sizeof out.database, 0) != sizeof out.database)
        return error_set_errno(err, "could not make up an identity for database \"%s\"", directory->path);
    if (!sync_parent(directory, err) || !log_create(&log, directory, out.database, record + 1, err))
        return false;
    disk_file_close(&log.file);
    return snapshot_install(&out, directory, catalog);
}
