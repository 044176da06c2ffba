/* What binding, functions, sources and system tables may see of the statement that is running. Nothing in it changes
 * while a query runs, so every worker may read it. */
#pragma once
#include "sql/session/access.h"
#include "sql/session/settings.h"
#include "storage/base/cancel.h"
#include "storage/base/pool.h"
#include "storage/base/vector.h"

typedef struct Session Session;
typedef struct Catalog Catalog;
typedef struct Database Database;
typedef struct Connection Connection;
typedef struct ProfileHistory ProfileHistory;

/* How far a statement has come, for another thread to show. Whoever knows of work to do adds to `total`, and to
 * `done` as it goes, in one unit: a scan's rows or a file's bytes. A total of 0 means that the end is unknown. */
typedef struct {
    atomic_uint_fast64_t done, total;
    _Atomic(const char *) phase; /* A static word or two, such as "simulating"; or NULL. */
} Progress;

typedef enum { CLIENT_INPUT, CLIENT_OUTPUT } ClientStream;

/* The client's side of COPY FROM STDIN, COPY TO STDOUT and the path '-'. Any function may be NULL. They are called
 * on the statement's own thread. */
typedef struct Client {
    /* Before a stream's first use by a statement. */
    bool (*begin)(struct Client *self, ClientStream stream, uint32_t column_count, Error *err);
    /* Waits for at least one byte. A `*size` of 0 is the end. */
    bool (*read)(struct Client *self, void *buffer, size_t capacity, size_t *size, Error *err);
    bool (*write)(struct Client *self, const void *data, size_t size, Error *err);
    /* Something that the user should know, though nothing failed. */
    void (*notice)(struct Client *self, const char *message);
    bool wants_zones; /* It is sent timestamps with their +00. */
} Client;

typedef enum { FILES_NONE, FILES_UNDER_ROOT, FILES_ANY } FileAccess;

struct Session {
    Database *database;
    Connection *connection;
    int64_t connection_id;
    const char *user;
    bool is_owner;     /* May see every user's queries and profiles. */
    AccessMode access; /* The user's. */
    const Settings *settings;

    const Catalog *catalog;                     /* The snapshot, with the transaction's own earlier changes. */
    int64_t statement_start, transaction_start; /* Timestamps. now() is the second. */

    Pool *pool;
    Budget *budget; /* The statement's. For what must outlive it there is `database_budget`. */
    const Cancel *cancel;
    Progress *progress; /* Never NULL. */
    ProfileHistory *profiles;
    atomic_bool *optimizations_used; /* The connection's, by Optimization. */

    Client *client; /* Or NULL. Use it through the functions below. */
    FileAccess file_access;
    const char *file_root; /* For FILES_UNDER_ROOT: absolute, with no links in it. */
};

Budget *database_budget(Database *database);

/* Has `cleanup` called when the statement ends, however it does, and before its arena goes. If this fails, it has been
 * called already. Only on the statement's own thread. */
MUST_USE bool session_defer(const Session *session, void (*cleanup)(void *data), void *data, Error *err);

/* Fails with "permission denied". The format says what an INSERT ONLY user cannot do, as in "read %s". */
PRINTF_LIKE(3, 4) bool session_refuse(const Session *session, Error *err, const char *format, ...);

/* The path to open in place of one that a user gave, which need not exist yet; or an error if it is out of bounds.
 * Under a root, a relative path starts there, and links are followed before the check. For a glob, expand what
 * this gives for the pattern, and pass each match through here too. */
MUST_USE const char *session_file_path(const Session *session, const char *path, Arena *arena, Error *err);
/* Both are absolute, with no links in them. */
bool path_is_under(const char *root, const char *path);

/* Call this once before reading or writing; it fails if the client has no such stream. Only on the statement's own
 * thread, like the three after it. */
MUST_USE bool session_begin_stream(const Session *session, ClientStream stream, uint32_t column_count, Error *err);
MUST_USE bool session_read(const Session *session, void *buffer, size_t capacity, size_t *size, Error *err);
MUST_USE bool session_write(const Session *session, const void *data, size_t size, Error *err);
PRINTF_LIKE(2, 3) void session_notice(const Session *session, const char *format, ...);

static inline void progress_expect(Progress *progress, uint64_t work) {
    atomic_fetch_add_explicit(&progress->total, work, memory_order_relaxed);
}
static inline void progress_advance(Progress *progress, uint64_t work) {
    atomic_fetch_add_explicit(&progress->done, work, memory_order_relaxed);
}
