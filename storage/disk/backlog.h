/* Changes to a table's rows that have been read from the log, and wait to be merged. Merging re-encodes a pack however
 * few rows it gains, so a replay gathers the appends and trims of many records and merges them once. */
#pragma once
#include "storage/disk/changes.h"
#include "storage/write/staging.h"

typedef struct {
    size_t batch_count, rows, bytes, trim_count;
} BacklogMark;

typedef struct {
    uint64_t table;
    Stage deleted, inserted; /* These never outlast their record. */
    Stage appended;          /* As steps. */
    RowRange *trims;
    size_t trim_count, trim_capacity;
    BacklogMark mark; /* Where the record in hand began. */
} Backlog;

Backlog backlog_make(uint64_t table, Budget *budget);
void backlog_free(Backlog *backlog);

void backlog_mark(Backlog *backlog);
/* Forgets what was added since the mark. */
void backlog_undo(Backlog *backlog);
static inline bool backlog_has_earlier_records(const Backlog *backlog) {
    return backlog->mark.rows + backlog->mark.trim_count > 0;
}
bool backlog_is_full(const Backlog *backlog);

/* Fails if `table` lacks those rows. Pages that a salvage has lost are left alone, here and below. */
MUST_USE bool backlog_delete(Backlog *backlog, const Table *table, const RowRange *ranges, size_t count, Error *err);

/* Merges the deletions and insertions. */
MUST_USE bool backlog_apply_edits(Backlog *backlog, Table *draft, Pool *pool, Error *err);
/* Merges everything. */
MUST_USE bool backlog_apply(Backlog *backlog, Table *draft, Pool *pool, Error *err);
