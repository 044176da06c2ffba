/* Files within a directory. Every call that changes one goes through `file_calls`, where tests make it fail, or note
 * what a loss of power would keep. */
#pragma once
#include "storage/base/error.h"
#include <sys/types.h>

typedef struct {
    int (*create)(int directory, const char *name);
    ssize_t (*write)(int file, const void *data, size_t size, off_t offset);
    int (*truncate)(int file, off_t size);
    int (*sync)(int file); /* Or directory. */
    int (*rename)(int directory, const char *from, const char *to);
    int (*remove)(int directory, const char *name);
} FileCalls;

extern FileCalls file_calls;

typedef struct {
    int descriptor;   /* Negative while closed. */
    const char *path; /* Borrowed, for messages. */
} Directory;

#define SNAPSHOT_NAME "counterdb.snapshot"

enum { FILE_NAME_MAX = 48 };

typedef struct {
    int descriptor;
    const char *directory; /* Its path. */
    char name[FILE_NAME_MAX];
} DiskFile;

#define NO_FILE ((DiskFile){-1})
/* The two arguments for "%s/%s" in a message. */
#define FILE_ARGS(file) (file)->directory, (file)->name

/* As openat, but never in the place of a closed standard stream, where the program's messages would overwrite it. */
int open_within(int directory, const char *name, int flags);

/* Private to its owner, and empty. */
MUST_USE bool disk_file_create(DiskFile *file, const Directory *directory, const char *name, Error *err);
MUST_USE bool disk_file_open(DiskFile *file, const Directory *directory, const char *name, bool writable, Error *err);
/* Accepts one that is closed. */
void disk_file_close(DiskFile *file);

MUST_USE bool disk_file_size(const DiskFile *file, uint64_t *size, Error *err);
/* Fails if it has been removed, so that what is written to it will be lost. */
MUST_USE bool disk_file_exists(const DiskFile *file, Error *err);
MUST_USE bool disk_file_read(const DiskFile *file, void *data, size_t size, uint64_t offset, Error *err);
MUST_USE bool disk_file_write(const DiskFile *file, const void *data, size_t size, uint64_t offset, Error *err);
/* Lets the disk start on bytes that a later sync will wait for. */
void disk_file_hurry(const DiskFile *file, uint64_t offset, size_t size);
/* Sets space aside beyond the file's end, until it is truncated. It fails only if the disk is full: a file system that
 * cannot do it is no error. */
MUST_USE bool disk_file_reserve(const DiskFile *file, uint64_t offset, uint64_t size, Error *err);
MUST_USE bool disk_file_truncate(const DiskFile *file, uint64_t size, Error *err);
MUST_USE bool disk_file_sync(const DiskFile *file, Error *err);
/* Syncs the file, and then gives it its real name for good, in one step. */
MUST_USE bool disk_file_install(DiskFile *file, const Directory *directory, const char *name, Error *err);
MUST_USE bool directory_sync(const Directory *directory, Error *err);
