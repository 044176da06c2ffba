/* What can be done with a store's files. docs/storage.md describes them. */
#pragma once
#include "storage/catalog/catalog.h"

/* As `store_open`, but a directory that does not exist is created only by the first transaction or checkpoint. */
MUST_USE Store *store_open_lazily(const char *directory, Budget *budget, Pool *pool, Error *err);
/* The name of that directory, if it was still not there at the store's last read; or else NULL. */
const char *store_absent_directory(const Store *store);

/* Writes a new snapshot and empties the log; does nothing for a store in memory. Only committed data is written, so
 * the caller may be inside a transaction. `cancel` may be NULL, here and below. */
MUST_USE bool store_checkpoint(Store *store, const Cancel *cancel, Error *err);

typedef struct {
    int64_t ended; /* A timestamp; 0 if this process has made none. */
    Error failure; /* Not set if it succeeded. */
} CheckpointStatus;

CheckpointStatus store_last_checkpoint(Store *store);
/* True, once, after the failure of a checkpoint that ran by itself. */
bool store_checkpoint_failed_unasked(Store *store);

/* Writes what is committed as a database in `directory`, which must be new or empty. Nobody waits for it. */
MUST_USE bool store_backup(Store *store, const char *directory, const Cancel *cancel, Error *err);

/* Writes the views and tables to an empty file: the rows of `tables` only, or of all if it is NULL. */
MUST_USE bool catalog_export(const Catalog *catalog, const Table *const *tables, size_t table_count, int file,
                             Budget *budget, const Cancel *cancel, Error *err);
/* A store in memory, from a file that holds such an export. The caller still owns the file. */
MUST_USE Store *store_import(int file, Budget *budget, Pool *pool, Error *err);

typedef struct {
    uint64_t tables, rows; /* That are whole. */
    Error damage;          /* The first that was found, with its file and offset. Not set if all is well. */
    char lost[512];        /* With damage: what a salvage leaves out, as a sentence. */
} CheckReport;

/* Verifies a database that is not open, and changes nothing in it. If `salvage_to` is not NULL, what is whole is copied
 * to that new directory. Damage goes in the report: false means that the check itself could not be done. */
MUST_USE bool store_check(const char *directory, const char *salvage_to, Budget *budget, CheckReport *report,
                          Error *err);
