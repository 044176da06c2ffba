/* From the path that a user gave to the files that it names. Every file is found here, within the session's bounds. */
#pragma once
#include "sql/session/session.h"
#include "storage/base/text_scan.h"

typedef struct {
    const char *name;        /* As the user knows it. */
    const char *path;        /* To open; NULL for the client's stream. */
    bool regular;            /* So it can be read more than once. */
    int copy;                /* A descriptor for the bytes that `files_keep` saved; else -1. */
    uint64_t size;           /* 0 if it is unknown. */
    int64_t modified;        /* A timestamp. A stream's is the statement's start. */
    uint32_t stream_columns; /* What to tell the client when its stream begins. */
} File;

typedef struct {
    File *items;
    uint32_t count;
    uint64_t size;
    bool repeatable; /* Another process would read the same bytes. */
} Files;

/* Finds one file or more, in the order in which a person would number them. NULL and "-" are the client's stream. */
MUST_USE bool files_find(const Session *session, const char *pattern, Arena *arena, Files *out, Error *err);
/* The path to open for a single file, which need not exist. */
MUST_USE const char *file_resolve(const Session *session, const char *name, Arena *arena, Error *err);
/* Opens what the functions above gave, without waiting for a pipe's other end. Negative sets `errno`. */
int file_open(const Session *session, const char *path, int flags);
/* Waits until a pipe has the poll `events`, or the statement is cancelled. */
MUST_USE bool file_wait(const Session *session, int descriptor, short events, Error *err);
MUST_USE bool file_write(const Session *session, int descriptor, Text bytes, const char *name, Error *err);

/* Without its folders. */
const char *file_base_name(const char *name);
/* What follows the last dot, before any ".gz" or ".lz4"; or empty text at that place if there is no dot. */
Text file_extension(const char *name);
