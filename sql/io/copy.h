/* COPY: rows from a file or the client's stream, and rows to one. */
#pragma once
#include "sql/exec/operators/source.h"
#include "sql/exec/query.h"
#include "sql/io/options.h"
#include "sql/io/paths.h"

/* All that this points to must outlive the statement. */
typedef struct {
    const char *path;    /* NULL for the client's stream. COPY FROM also takes a glob. */
    const Field *fields; /* The table's columns that are named, or all of them; or those of the query. */
    uint32_t field_count;
    const bool *required; /* COPY FROM: for each field, whether it refuses NULL. May be NULL. */
    Files *files;         /* COPY FROM: what `path` names. They are found, unless they have been. */
    FileOptions options;
    const Session *session;
    Arena *arena; /* The statement's. The source or the sink lives here. */
} Copy;

/* A source with `copy->fields`. It checks the options, and reads nothing until it runs. */
MUST_USE Source *copy_from(const Copy *copy, Error *err);

/* A sink for batches of `copy->fields`. A file appears, whole, only when the sink finishes. */
MUST_USE Sink *copy_to(const Copy *copy, Error *err);
/* Frees what the sink holds, and discards an unfinished file. Gives the rows written. Accepts NULL. */
uint64_t copy_to_close(Sink *sink);
