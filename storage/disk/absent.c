/* A store whose directory does not exist yet. It is empty until it takes the turn to write, which creates the
 * directory, or until another process has done that. So a name that was mistyped leaves nothing behind. */
#include "storage/disk/disk_parts.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static bool is_missing(int base, const char *path) {
    return faccessat(base, path, F_OK, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT;
}

/* A directory that could not be made is an error at once. */
static bool may_be_made_later(const char *path) {
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%s", path);
    return *path != '\0' && is_missing(AT_FDCWD, path) &&
           faccessat(AT_FDCWD, dirname(parent), W_OK | X_OK, AT_EACCESS) == 0;
}

Store *store_open_lazily(const char *directory, Budget *budget, Pool *pool, Error *err) {
    if (directory == NULL || !may_be_made_later(directory))
        return store_open(directory, budget, pool, err);
    Store *store = store_create(budget, pool, err);
    Disk *disk = store != NULL ? disk_create(store, directory, err) : NULL;
    if (disk != NULL && (directory[0] == '/' || (disk->base = open_within(AT_FDCWD, ".", O_PATH)) >= 0 ||
                         error_set_errno(err, "could not open the working directory"))) {
        disk->is_absent = true;
        return store;
    }
    store_close(store);
    return NULL;
}

const char *store_absent_directory(const Store *store) {
    return store->disk != NULL && store->disk->is_absent ? store->disk->path : NULL;
}

/* A database that is still empty keeps its version, so that a transaction that has read it may go on to write. */
static bool load_or_stay_absent(Disk *disk, Error *err) {
    const Catalog *empty = store_snapshot(disk->store);
    bool ok = disk_load(disk, HOLD_SHARED, err);
    if (!ok || disk->loaded.record == 0)
        store_publish(disk->store, empty);
    if (!ok)
        disk_unload(disk);
    catalog_release(empty);
    return ok;
}

bool disk_appear(Disk *disk, bool creates, const Cancel *cancel, Error *err) {
    if (!disk->is_absent || (!creates && is_missing(disk->base, disk->path)))
        return true;
    pthread_mutex_lock(&disk->lock);
    bool ok = wait_while(&disk->catching_up, &disk->changed, &disk->lock, cancel, err);
    if (ok && disk->is_absent) {
        disk->catching_up = true;
        pthread_mutex_unlock(&disk->lock);
        ok = load_or_stay_absent(disk, err);
        pthread_mutex_lock(&disk->lock);
        disk->is_absent = !ok;
        disk->catching_up = false;
        pthread_cond_broadcast(&disk->changed);
    }
    pthread_mutex_unlock(&disk->lock);
    return ok;
}
