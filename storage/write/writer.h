/* One statement's changes to the rows of one table. Workers stage rows at once; the transaction sees nothing until
 * `writer_finish`, and nothing at all after a failure, when the writer can only be destroyed. */
#pragma once
#include "storage/base/vector.h"
#include "storage/catalog/catalog.h"

typedef struct Writer Writer;

/* What a batch's columns are. Row ids (VIRTUAL_ROW) must come from the transaction's current version of the table. */
typedef enum {
    WRITE_INSERT, /* The table's, in its order and of its types. */
    WRITE_DELETE, /* Row ids alone. */
    WRITE_UPDATE  /* The table's, then the id of the row that they replace. Without a time column it keeps its place. */
} WriteMode;

/* What becomes of a row that differs from an earlier one of its series and time. */
typedef enum {
    CONFLICT_FAIL,
    CONFLICT_FAIL_WITHOUT_VALUES, /* The error shows nothing of the stored row. */
    CONFLICT_SKIP                 /* It is left out, and counted. */
} ConflictAction;

/* The transaction must make no other change to the table until the writer is done. `cancel` may be NULL. */
MUST_USE Writer *writer_create(Transaction *transaction, const char *table, WriteMode mode, const Cancel *cancel,
                               Error *err);
/* Accepts NULL. A writer that has not finished must be destroyed before its transaction changes again or ends. */
void writer_destroy(Writer *writer);

/* Turns off the fast path for rows that only extend their series. */
void writer_always_merge(Writer *writer);
/* Turns on the one that leaves a few such rows unencoded for a while. It is for a table that has a time. */
void writer_allow_layers(Writer *writer);
void writer_on_conflict(Writer *writer, ConflictAction action);
uint64_t writer_conflicts(const Writer *writer);

/* The series of an insert's rows, one after another. An id stands for its key for as long as the table's series keep
 * their numbering, which no other table ever has. */
typedef struct SeriesIds {
    uint64_t numbering;
    uint32_t *series;
} SeriesIds;

/* For a lone caller, before it stages. If `ids->numbering` is 0, the writer fills in both members, which hold once it
 * has committed. Otherwise it goes by the ids, and ignores the key columns; or, if they are out of date, fails with a
 * serialization failure. */
MUST_USE bool writer_use_ids(Writer *writer, SeriesIds *ids, Error *err);

/* Copies the rows, which may have any shape. Many threads may call it at once, each with its own `worker` below the
 * size of the store's pool. Rows arrive in the order of `morsel`, then of the calls; a lone caller may pass 0 and 0. */
MUST_USE bool writer_stage(Writer *writer, size_t worker, uint64_t morsel, Batch *batch, Error *err);
/* Says that every morsel so far is complete, while no thread is staging. Call it often: it is cheap until enough is
 * staged to be worth encoding, and it is what bounds the memory of a load. */
MUST_USE bool writer_settle(Writer *writer, Error *err);
/* Puts the changed table in the transaction. `rows`, if not NULL, gets the number inserted (not counting the exact
 * repeats that were skipped), deleted or updated. */
MUST_USE bool writer_finish(Writer *writer, uint64_t *rows, Error *err);
/* True only if the rows staged are sure to break no PRIMARY KEY or UNIQUE constraint. Otherwise the caller must look.
 */
bool writer_keys_are_new(const Writer *writer);
