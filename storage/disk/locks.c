#include "storage/disk/locks.h"
#include "storage/base/signals.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { PAUSE_US = 250, EAGER_TRIES = 400, LONG_PAUSE_US = 2000 };

/* A forked child shares its parent's locks, and would keep them after the parent's death. So it closes them all. */
static struct {
    pthread_mutex_t lock;
    Locks *first;
} all = {PTHREAD_MUTEX_INITIALIZER};

static void close_descriptors(Locks *locks) {
    if (locks->directory >= 0)
        close(locks->directory);
    if (locks->file >= 0)
        close(locks->file);
    locks->directory = locks->file = -1;
}

static void lock_all(void) { pthread_mutex_lock(&all.lock); }
static void unlock_all(void) { pthread_mutex_unlock(&all.lock); }

static void close_all_in_child(void) {
    for (Locks *locks = all.first; locks != NULL; locks = locks->next)
        close_descriptors(locks);
    unlock_all();
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(lock_all, unlock_all, close_all_in_child); }

static bool set_marks(const Locks *locks, short type, off_t first, off_t count) {
    return fcntl(locks->directory, F_OFD_SETLK, &(struct flock){type, SEEK_SET, first, count}) == 0;
}

void locks_mark(const Locks *locks, Mark mark, bool set) { set_marks(locks, set ? F_RDLCK : F_UNLCK, mark, 1); }

bool locks_marked_by_other(const Locks *locks, Mark mark) {
    struct flock probe = {F_WRLCK, SEEK_SET, mark, 1};
    return fcntl(locks->directory, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}

bool locks_try_turn(const Locks *locks) { return flock(locks->directory, LOCK_EX | LOCK_NB) == 0; }
void locks_end_turn(const Locks *locks) { flock(locks->directory, LOCK_UN); }
void locks_pause(void) { usleep(PAUSE_US); }

bool locks_await_turn(const Locks *locks, const Cancel *cancel, Error *err) {
    if (locks_try_turn(locks))
        return true;
    bool ok = errno == EWOULDBLOCK || error_set_errno(err, "could not lock directory \"%s\"", locks->path);
    locks_mark(locks, MARK_WAITING, true);
    for (size_t tries = 0; ok && !locks_try_turn(locks) && (ok = cancel_check(cancel, err)); tries++)
        usleep(tries < EAGER_TRIES ? PAUSE_US : LONG_PAUSE_US);
    locks_mark(locks, MARK_WAITING, false);
    return ok;
}

bool locks_refuse_writing(const Locks *locks, Error *err) {
    errno = locks->read_only;
    error_set_errno(err, "cannot write to database \"%s\"", locks->path);
    memcpy(err->sqlstate, SQLSTATE_READ_ONLY_TRANSACTION, sizeof err->sqlstate);
    return false;
}

/* On a network, a directory's locks and a file's cached pages are each machine's own. */
static bool is_on_network(const Directory *directory) {
    enum { LUSTRE = 0x0bd00bd0, GPFS = 0x47504653, GFS2 = 0x01161970 };
    static const uint32_t kinds[] = {NFS_SUPER_MAGIC,
                                     CIFS_SUPER_MAGIC,
                                     SMB2_SUPER_MAGIC,
                                     CEPH_SUPER_MAGIC,
                                     V9FS_MAGIC,
                                     AFS_FS_MAGIC,
                                     OCFS2_SUPER_MAGIC,
                                     FUSE_SUPER_MAGIC,
                                     LUSTRE,
                                     GPFS,
                                     GFS2};
    struct statfs status = {0};
    fstatfs(directory->descriptor, &status);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((uint32_t)status.f_type == kinds[i])
            return true;
    return false;
}

static bool forbids_writing(int number) { return number == EROFS || number == EACCES || number == EPERM; }

static bool open_descriptors(Locks *locks, const Directory *directory, Error *err) {
    if ((locks->directory = open_within(directory->descriptor, ".", O_RDONLY | O_DIRECTORY)) < 0)
        return error_set_errno(err, "could not open directory \"%s\"", locks->path);
    if (locks->hold == HOLD_TO_CHECK)
        locks->read_only = EROFS;
    else if (faccessat(directory->descriptor, SNAPSHOT_NAME, W_OK, AT_EACCESS) != 0 && forbids_writing(errno))
        locks->read_only = errno;
    else if ((locks->file = open_within(directory->descriptor, LOCK_NAME, O_RDWR | O_CREAT | O_NOFOLLOW)) < 0)
        locks->read_only = forbids_writing(errno) ? errno : 0;
    if (locks->read_only != 0)
        locks->file = open_within(directory->descriptor, LOCK_NAME, O_RDONLY | O_NOFOLLOW);
    return locks->file >= 0 || (locks->read_only != 0 && (errno == ENOENT || errno == EACCES)) ||
           error_set_errno(err, "could not open file \"%s/" LOCK_NAME "\"", locks->path);
}

static bool report_holder(const Locks *locks, Error *err) {
    char holder[160] = "";
    bool is_named = pread(locks->file, holder, sizeof holder - 1, 0) > 0;
    holder[strcspn(holder, "\n")] = '\0';
    error_set(err, SQLSTATE_OBJECT_IN_USE, "database \"%s\" is in use by %s", locks->path,
              is_named ? holder : "another process");
    return error_hint(err, locks->hold == HOLD_SHARED
                               ? "A server keeps its directory to itself. Connect to it by its URL."
                               : "A server, a check, and a database on a network need the directory to themselves.");
}

/* The lock file names a process that keeps others out, for the message that they get. */
static void name_holder(const Locks *locks, bool named) {
    char host[80] = "", name[160];
    if (locks->read_only != 0 || (lseek(locks->file, 0, SEEK_END) > 0 && ftruncate(locks->file, 0) != 0) || !named)
        return;
    gethostname(host, sizeof host - 1);
    int size = snprintf(name, sizeof name, "process %d (%.40s) on %s\n", getpid(), program_invocation_short_name, host);
    sigset_t usual = signals_before_write();
    signals_after_write(&usual, pwrite(locks->file, name, (size_t)size, 0) < 0);
}

/* Each process sets its marks before it looks for the others', so of two that clash at least one finds out. */
static bool enter(const Locks *locks, Error *err) {
    bool opens = locks->hold != HOLD_TO_CHECK, excludes = locks->hold != HOLD_SHARED;
    int kind = excludes && locks->read_only == 0 ? LOCK_EX : LOCK_SH;
    if ((locks->file >= 0 && flock(locks->file, kind | LOCK_NB) != 0) ||
        (opens && !set_marks(locks, F_RDLCK, MARK_OPEN, 1)) ||
        (excludes && !set_marks(locks, F_RDLCK, MARK_EXCLUSIVE, 1)))
        return errno == EWOULDBLOCK ? report_holder(locks, err)
                                    : error_set_errno(err, "could not lock directory \"%s\"", locks->path);
    if ((opens && locks_marked_by_other(locks, MARK_EXCLUSIVE)) ||
        (excludes && locks_marked_by_other(locks, MARK_OPEN)))
        return report_holder(locks, err);
    name_holder(locks, excludes);
    return true;
}

bool locks_open(Locks *locks, const Directory *directory, Hold hold, Error *err) {
    hold = hold == HOLD_SHARED && is_on_network(directory) ? HOLD_EXCLUSIVE : hold;
    lock_all();
    *locks = (Locks){-1, -1, directory->path, hold, .next = all.first};
    all.first = locks;
    bool opened = open_descriptors(locks, directory, err);
    unlock_all();
    if (opened && enter(locks, err))
        return true;
    locks->hold = HOLD_SHARED; /* The name in the lock file is another's. */
    return false;
}

/* Closing alone would not do while a child has yet to exec. */
void locks_close(Locks *locks) {
    if (locks->path == NULL)
        return;
    if (locks->hold == HOLD_EXCLUSIVE)
        name_holder(locks, false);
    set_marks(locks, F_UNLCK, 0, 0);
    locks_end_turn(locks);
    flock(locks->file, LOCK_UN);
    lock_all();
    close_descriptors(locks);
    Locks **link = &all.first;
    while (*link != locks)
        link = &(*link)->next;
    *link = locks->next;
    unlock_all();
}
