/* The insides of stores, catalogs and transactions, for storage alone. */
#pragma once
#include "storage/catalog/catalog.h"
#include "storage/catalog/catalog_tree.h"
#include "storage/table/table_parts.h"

typedef struct Disk Disk;

struct Catalog {
    References references;
    uint64_t version;
    Budget *budget;
    Tree tables, tables_by_id, objects;
    const Catalog *stored, *temporary; /* Of an overlay. */
};

struct Transaction {
    Store *store;
    const Catalog *base, *catalog; /* What it began with, and what it has made of that. */
    const Cancel *cancel;
    bool overdraws;
};

struct Store {
    Budget *budget;
    Pool *pool;
    SharedBlocks shared;
    Disk *disk;           /* NULL in memory. */
    pthread_mutex_t lock; /* Guards `visible` and `writing`, and is held only for a moment. */
    pthread_cond_t turn_ended;
    const Catalog *visible;
    bool writing;
    atomic_bool unreported_checkpoint;
    /* These belong to whoever has the turn to write, or is catching up with other processes. */
    Transaction transaction;
    uint64_t last_version, last_table_id;
};

/* An empty store in memory. */
MUST_USE Store *store_create(Budget *budget, Pool *pool, Error *err);
/* For whoever has the turn to write: a draft with the next version number. */
MUST_USE Catalog *store_draft(Store *store, const Catalog *catalog, Error *err);
/* Waits, with `lock` held, for a flag that it guards to be cleared. */
MUST_USE bool wait_while(const bool *flag, pthread_cond_t *changed, pthread_mutex_t *lock, const Cancel *cancel,
                         Error *err);
/* Shows a version to readers. */
void store_publish(Store *store, const Catalog *catalog);

/* Returns free pages to the system, if the budget has fallen far enough below `used` for that to be worth its time. */
void give_memory_back(const Budget *budget, size_t used);

/* A copy that only its maker can see, and may change. NULL `catalog` stands for an empty one. */
MUST_USE Catalog *catalog_draft(const Catalog *catalog, Budget *budget, uint64_t version, Error *err);
uint64_t catalog_rows(const Catalog *catalog);
/* The next that `other` lacks, or has in another version; NULL after the last. `*cursor` starts at 0. */
const Table *catalog_next_changed_table(const Catalog *catalog, const Catalog *other, size_t *cursor);
const CatalogObject *catalog_next_changed_object(const Catalog *catalog, const Catalog *other, size_t *cursor);
/* The rows of those tables. */
uint64_t catalog_changed_rows(const Catalog *catalog, const Catalog *other);
/* Retains the table, in place of any with the same id. No other may have its name. */
MUST_USE bool catalog_put_table(Catalog *draft, const Table *table, Error *err);
MUST_USE bool catalog_remove_table(Catalog *draft, uint64_t id, Error *err);
/* NULL `text` removes it. */
MUST_USE bool catalog_set_object(Catalog *draft, CatalogObject object, Error *err);

/* Call it before each change. Old rows stay until the commit, so a change that frees memory needs more at first, and
 * may overdraw the limit until the transaction has ended or makes a change of the other kind. */
void transaction_expect(Transaction *transaction, bool frees_memory);
/* With an error if there is none. */
const Table *transaction_find_table(const Transaction *transaction, const char *name, Error *err);
MUST_USE bool transaction_put_table(Transaction *transaction, const Table *table, Error *err);
