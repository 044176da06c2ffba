/* Applies staged rows and deletions to the draft of a table, its pages in parallel. */
#pragma once
#include "storage/write/staging.h"
#include "storage/write/writer.h"

typedef struct {
    Table *draft;
    Pool *pool;
    const Cancel *cancel;
    size_t worker_count;
    uint32_t old_series_count;
    bool memory_is_short; /* When it began. */
    bool only_merges;     /* Turns off the fast path of append.h. */
    bool allows_layers;   /* Turns on that of layering.h. */
    ConflictAction on_conflict;
    bool has_steps; /* The staged rows are appended, and hold steps in place of values. See steps.h. */
    Stage *stages;
    Merger **mergers; /* Like `makers`, made when first needed. */
    ChunkMaker **makers;
    uint64_t conflicts;
    uint64_t inserted, deleted, reopened; /* Rows so far. The last are old ones that were encoded again. */
} Edit;

/* Call `edit_end` even if it fails. */
MUST_USE bool edit_begin(Edit *edit, const Table *table, Pool *pool, const Cancel *cancel, Error *err);
/* The same, for a table that is a draft already. */
MUST_USE bool edit_begin_in_place(Edit *edit, Table *draft, Pool *pool, const Cancel *cancel, Error *err);
/* Releases the draft too. */
void edit_end(Edit *edit);

/* Merges all that is staged, which must have been settled. */
MUST_USE bool edit_apply(Edit *edit, Error *err);
/* Merges the rows alone, into another draft with the same keys. The deletions go on waiting. */
MUST_USE bool edit_apply_aside(Edit *edit, Table *aside, Error *err);
/* The calling thread's. */
MUST_USE Merger *edit_merger(Edit *edit, size_t worker, Error *err);
