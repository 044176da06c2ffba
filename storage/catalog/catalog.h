/* A database's contents. A Catalog is one immutable version of all of it; a Store knows which version is current.
 * Readers take that version and never wait. One transaction at a time builds the next, and commits it whole. */
#pragma once
#include "storage/base/cancel.h"
#include "storage/base/pool.h"
#include "storage/table/table.h"

typedef struct Store Store;
typedef struct Catalog Catalog;
typedef struct Transaction Transaction;

/* Stored files hold these numbers: add at the end. Each kind has names of its own, apart from the tables'. */
typedef enum { OBJECT_VIEW, OBJECT_USER, OBJECT_METADATA, OBJECT_INDEX, OBJECT_METRIC, OBJECT_KIND_COUNT } ObjectKind;

/* Named text that is kept with the tables. */
typedef struct {
    ObjectKind kind;
    const char *name, *text;
} CatalogObject;

/* `directory` is created if need be; NULL keeps everything in memory. `budget` and `pool` must outlive the store. */
MUST_USE Store *store_open(const char *directory, Budget *budget, Pool *pool, Error *err);
/* The same, but other processes are refused for as long as it is open. */
MUST_USE Store *store_open_exclusive(const char *directory, Budget *budget, Pool *pool, Error *err);
/* Accepts NULL. No transaction may be open, and no catalog held. */
void store_close(Store *store);
/* The latest version that any process has committed, which the caller releases. Any thread may ask. */
MUST_USE const Catalog *store_latest(Store *store, const Cancel *cancel, Error *err);
/* The same, for a store that shares no directory, or for whoever has the turn to write. */
const Catalog *store_snapshot(Store *store);
/* Its `catalog_version`. */
uint64_t store_version(Store *store);

const Catalog *catalog_retain(const Catalog *catalog);
/* Accepts NULL. */
void catalog_release(const Catalog *catalog);
/* Differs between any two versions of one store's contents. */
uint64_t catalog_version(const Catalog *catalog);
/* Tables are listed by name, and objects by kind and name. Names match exactly; NULL if there is none. */
size_t catalog_table_count(const Catalog *catalog);
const Table *catalog_table_at(const Catalog *catalog, size_t index);
const Table *catalog_find_table(const Catalog *catalog, const char *name);
/* A table keeps its id when it is changed or renamed, and when the store is opened again. */
uint64_t catalog_table_id(const Table *table);
const Table *catalog_table_by_id(const Catalog *catalog, uint64_t id);
size_t catalog_object_count(const Catalog *catalog);
const CatalogObject *catalog_object_at(const Catalog *catalog, size_t index);
const CatalogObject *catalog_find_object(const Catalog *catalog, ObjectKind kind, const char *name);

/* For a connection's temporary tables: a store in memory, whose ids keep clear of those of any other. */
MUST_USE Store *store_open_temporary(Budget *budget, Pool *pool, Error *err);
bool store_has_table(const Store *store, const Table *table);
/* For reading only: `stored` with the tables and views of `temporary`, which hide their namesakes. */
MUST_USE const Catalog *catalog_overlay(const Catalog *stored, const Catalog *temporary, Error *err);
/* One of those two. Any other catalog is its own stored layer, and gives NULL for the temporary one. */
const Catalog *catalog_layer(const Catalog *catalog, bool temporary);

/* Waits for the turn to write. `cancel`, if not NULL, stops that and later changes. Any thread may go on with it. */
MUST_USE Transaction *transaction_begin(Store *store, const Cancel *cancel, Error *err);
/* Both end the transaction; a commit that fails has rolled back. In a directory, success means that it is on disk. */
MUST_USE bool transaction_commit(Transaction *transaction, Error *err);
/* Accepts NULL. */
void transaction_rollback(Transaction *transaction);
/* The contents with the changes so far. Borrowed until the next change: retain it to read while writing. */
const Catalog *transaction_catalog(const Transaction *transaction);
/* Goes back to a savepoint: an earlier `transaction_catalog` that the caller retained, and still must release. */
void transaction_restore(Transaction *transaction, const Catalog *savepoint);

/* Each change copies its arguments, and leaves the transaction as it was if it fails. For rows, see writer.h. */

/* Sets `in_key` from `keys`. `over` counts only for a DELTA column. Refuses a schema that contradicts itself. */
MUST_USE bool transaction_create_table(Transaction *transaction, const Schema *schema, Error *err);
MUST_USE bool transaction_drop_table(Transaction *transaction, const char *table, Error *err);
MUST_USE bool transaction_rename_table(Transaction *transaction, const char *table, const char *name, Error *err);
MUST_USE bool transaction_truncate(Transaction *transaction, const char *table, Error *err);
/* Adds a last column, outside the key. The rows that exist get `fill`. */
MUST_USE bool transaction_add_column(Transaction *transaction, const char *table, const ColumnSchema *column,
                                     Value fill, Error *err);
/* Refuses a key column, the time column, one that DELTA OVER names, and the only one. Uniques that hold it go too. */
MUST_USE bool transaction_drop_column(Transaction *transaction, const char *table, uint32_t column, Error *err);
MUST_USE bool transaction_rename_column(Transaction *transaction, const char *table, uint32_t column, const char *name,
                                        Error *err);
/* Gives the table a schema that differs only in names, retention, uniques, defaults, or NOT NULL (which the caller
 * has checked against the rows). */
MUST_USE bool transaction_alter_table(Transaction *transaction, const char *table, const Schema *schema, Error *err);
/* Creates or replaces the object. NULL `text` drops it, if it exists. */
MUST_USE bool transaction_set_object(Transaction *transaction, CatalogObject object, Error *err);
