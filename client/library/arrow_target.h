/* The table that an Arrow stream is appended to, and where each of its columns comes from. */
#pragma once
#include "client/library/arrow_read.h"
#include "storage/base/vector.h"
#include "storage/table/schema.h"

typedef struct {
    const ArrowColumn *arrow; /* NULL if the stream lacks the column. */
    int64_t child;            /* Its place in the stream. */
    Value fallback;           /* Its default, if the stream lacks it. */
} ColumnSource;

typedef struct {
    Schema schema; /* With as much as `constraints_check` needs. */
    ColumnSource *sources;
} ArrowTarget;

/* Creates the table if there is none. The target lives in `arena`. */
MUST_USE bool arrow_target_open(counterdb *db, const char *table, const ArrowSchema *given, Arena *arena,
                                ArrowTarget *out, Error *err);
