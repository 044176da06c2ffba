/* IMPORT 'path' [INTO table] [WITH (...)]: recognises a file's format, and loads it into a table that suits it. */
#pragma once
#include "sql/exec/operators/source.h"
#include "sql/exec/query.h"
#include "sql/io/options.h"
#include "storage/table/schema.h"

typedef struct Import Import;

/* All that this points to must outlive the statement. */
struct Import {
    const char *path;  /* A file or a glob; NULL or "-" for the client's stream. */
    const char *table; /* NULL for the format's default. */
    FileOptions options;
    const Session *session; /* Of a statement that may write. */
    Arena *arena;           /* The statement's. */

    /* What the statement does for the import, all within its own transaction, each seeing the earlier ones' work. */
    void *context;
    /* Waits for the turn to write. It comes before the rest, but after all waiting for input. */
    bool (*start_writing)(const Import *self, Error *err);
    /* The table's schema, or NULL if there is no such table. */
    const Schema *(*find_table)(const Import *self, const char *table);
    /* Runs one statement. A query's rows go to `sink`, which is NULL for CREATE and INSERT. */
    bool (*execute)(const Import *self, const char *sql, Sink *sink, Error *err);
    /* As COPY would: inserts the source's rows into the columns that its fields name, which have the same types. */
    bool (*insert)(const Import *self, const char *table, const Source *source, uint64_t *rows, Error *err);
};

typedef struct {
    uint64_t rows;
    const char *summary; /* In the arena: a sentence for the user that says what was loaded, and where. */
} ImportResult;

MUST_USE bool import_run(const Import *import, ImportResult *result, Error *err);
