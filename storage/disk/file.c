#include "storage/disk/file.h"
#include "storage/base/signals.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int open_within(int directory, const char *name, int flags) {
    int descriptor = openat(directory, name, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

static int create_private(int directory, const char *name) {
    return open_within(directory, name, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW);
}

static int rename_within(int directory, const char *from, const char *to) {
    return renameat(directory, from, directory, to);
}
static int remove_within(int directory, const char *name) { return unlinkat(directory, name, 0); }

static ssize_t write_quietly(int file, const void *data, size_t size, off_t offset) {
    sigset_t usual = signals_before_write();
    ssize_t count = pwrite(file, data, size, offset);
    signals_after_write(&usual, count < 0);
    return count;
}

FileCalls file_calls = {create_private, write_quietly, ftruncate, fsync, rename_within, remove_within};

static bool failed_to(const char *verb, const DiskFile *file, Error *err) {
    return error_set_errno(err, "could not %s file \"%s/%s\"", verb, FILE_ARGS(file));
}

static void name_file(DiskFile *file, const Directory *directory, const char *name) {
    file->directory = directory->path;
    snprintf(file->name, sizeof file->name, "%s", name);
}

bool disk_file_create(DiskFile *file, const Directory *directory, const char *name, Error *err) {
    name_file(file, directory, name);
    file->descriptor = file_calls.create(directory->descriptor, name);
    return file->descriptor >= 0 || failed_to("create", file, err);
}

bool disk_file_open(DiskFile *file, const Directory *directory, const char *name, bool writable, Error *err) {
    name_file(file, directory, name);
    file->descriptor = open_within(directory->descriptor, name, writable ? O_RDWR : O_RDONLY);
    return file->descriptor >= 0 || failed_to("open", file, err);
}

void disk_file_close(DiskFile *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

bool disk_file_size(const DiskFile *file, uint64_t *size, Error *err) {
    off_t end = lseek(file->descriptor, 0, SEEK_END); /* Cheaper than fstat, and nothing uses the file's position. */
    *size = (uint64_t)MAX(end, 0);
    return end >= 0 || failed_to("examine", file, err);
}

bool disk_file_exists(const DiskFile *file, Error *err) {
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return failed_to("examine", file, err);
    if (status.st_nlink > 0)
        return true;
    error_set(err, SQLSTATE_UNDEFINED_FILE, "file \"%s/%s\" was removed while in use", FILE_ARGS(file));
    return error_hint(err, "What was committed is still in memory. Save it with BACKUP TO.");
}

bool disk_file_read(const DiskFile *file, void *data, size_t size, uint64_t offset, Error *err) {
    for (size_t done = 0; done < size;) {
        errno = EIO; /* In case it just ends. */
        ssize_t count = pread(file->descriptor, (char *)data + done, size - done, (off_t)(offset + done));
        if (count <= 0 && errno != EINTR)
            return error_set_errno(err, "could not read file \"%s/%s\" at offset %lu", FILE_ARGS(file), offset + done);
        done += (size_t)MAX(count, 0);
    }
    return true;
}

bool disk_file_write(const DiskFile *file, const void *data, size_t size, uint64_t offset, Error *err) {
    for (size_t done = 0; done < size;) {
        errno = ENOSPC;
        ssize_t count =
            file_calls.write(file->descriptor, (const char *)data + done, size - done, (off_t)(offset + done));
        if (count <= 0 && errno != EINTR)
            return failed_to("write", file, err);
        done += (size_t)MAX(count, 0);
    }
    return true;
}

void disk_file_hurry(const DiskFile *file, uint64_t offset, size_t size) {
    sync_file_range(file->descriptor, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
}

bool disk_file_reserve(const DiskFile *file, uint64_t offset, uint64_t size, Error *err) {
    sigset_t usual = signals_before_write();
    bool failed = fallocate(file->descriptor, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size) != 0;
    signals_after_write(&usual, failed);
    return !failed || (errno != ENOSPC && errno != EDQUOT) || failed_to("write", file, err);
}

bool disk_file_truncate(const DiskFile *file, uint64_t size, Error *err) {
    return file_calls.truncate(file->descriptor, (off_t)size) == 0 || failed_to("truncate", file, err);
}

bool disk_file_sync(const DiskFile *file, Error *err) {
    return file_calls.sync(file->descriptor) == 0 || failed_to("sync", file, err);
}

bool disk_file_install(DiskFile *file, const Directory *directory, const char *name, Error *err) {
    if (!disk_file_sync(file, err))
        return false;
    if (file_calls.rename(directory->descriptor, file->name, name) != 0)
        return failed_to("rename", file, err);
    name_file(file, directory, name);
    return directory_sync(directory, err);
}

bool directory_sync(const Directory *directory, Error *err) {
    return file_calls.sync(directory->descriptor) == 0 ||
           error_set_errno(err, "could not sync directory \"%s\"", directory->path);
}
