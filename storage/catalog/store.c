/* Which version is current, and whose turn it is to write. */
#include "storage/catalog/store.h"
#include "storage/disk/durable.h"

enum { CANCEL_POLL_NS = 10000000 };

Store *store_create(Budget *budget, Pool *pool, Error *err) {
    Store *store = memory_zeroed(budget, 1, sizeof *store, err);
    if (store == NULL)
        return NULL;
    store->budget = budget;
    store->pool = pool;
    shared_blocks_init(&store->shared, budget);
    pthread_mutex_init(&store->lock, NULL);
    pthread_cond_init(&store->turn_ended, NULL);
    store->visible = store_draft(store, NULL, err);
    if (store->visible != NULL)
        return store;
    store_close(store);
    return NULL;
}

static Store *open_held(const char *directory, Hold hold, Budget *budget, Pool *pool, Error *err) {
    Store *store = store_create(budget, pool, err);
    if (store == NULL || directory == NULL || disk_open(store, directory, hold, err))
        return store;
    store_close(store);
    return NULL;
}

Store *store_open(const char *directory, Budget *budget, Pool *pool, Error *err) {
    return open_held(directory, HOLD_SHARED, budget, pool, err);
}

Store *store_open_exclusive(const char *directory, Budget *budget, Pool *pool, Error *err) {
    return open_held(directory, HOLD_EXCLUSIVE, budget, pool, err);
}

Store *store_open_temporary(Budget *budget, Pool *pool, Error *err) {
    enum { FIRST_TEMPORARY_ID = 1 << 22 }; /* Small enough for the server to make an OID of. */
    Store *store = store_create(budget, pool, err);
    if (store != NULL)
        store->last_table_id = FIRST_TEMPORARY_ID;
    return store;
}

bool store_has_table(const Store *store, const Table *table) {
    return store != NULL && table->shared == &store->shared;
}

void store_close(Store *store) {
    if (store == NULL)
        return;
    ASSERT(!store->writing);
    disk_close(store->disk);
    catalog_release(store->visible);
    shared_blocks_destroy(&store->shared);
    pthread_cond_destroy(&store->turn_ended);
    pthread_mutex_destroy(&store->lock);
    memory_free(store);
}

const Catalog *store_snapshot(Store *store) {
    pthread_mutex_lock(&store->lock);
    const Catalog *catalog = catalog_retain(store->visible);
    pthread_mutex_unlock(&store->lock);
    return catalog;
}

uint64_t store_version(Store *store) {
    pthread_mutex_lock(&store->lock);
    uint64_t version = store->visible->version;
    pthread_mutex_unlock(&store->lock);
    return version;
}

const Catalog *store_latest(Store *store, const Cancel *cancel, Error *err) {
    return store->disk != NULL ? disk_read(store->disk, cancel, err) : store_snapshot(store);
}

void store_publish(Store *store, const Catalog *catalog) {
    pthread_mutex_lock(&store->lock);
    const Catalog *old = store->visible;
    store->visible = catalog_retain(catalog);
    pthread_mutex_unlock(&store->lock);
    catalog_release(old);
}

Catalog *store_draft(Store *store, const Catalog *catalog, Error *err) {
    return catalog_draft(catalog, store->budget, ++store->last_version, err);
}

bool wait_while(const bool *flag, pthread_cond_t *changed, pthread_mutex_t *lock, const Cancel *cancel, Error *err) {
    while (*flag) {
        if (!cancel_check(cancel, err))
            return false;
        int64_t wake = clock_ns() + CANCEL_POLL_NS;
        if (cancel != NULL && cancel->deadline_ns != 0)
            wake = MIN(wake, cancel->deadline_ns);
        pthread_cond_clockwait(changed, lock, CLOCK_MONOTONIC,
                               &(struct timespec){wake / 1000000000, wake % 1000000000});
    }
    return true;
}

static bool take_turn(Store *store, const Cancel *cancel, Error *err) {
    pthread_mutex_lock(&store->lock);
    bool ok = wait_while(&store->writing, &store->turn_ended, &store->lock, cancel, err);
    store->writing = true;
    pthread_mutex_unlock(&store->lock);
    return ok;
}

static void give_up_turn(Store *store) {
    pthread_mutex_lock(&store->lock);
    store->writing = false;
    pthread_mutex_unlock(&store->lock);
    pthread_cond_signal(&store->turn_ended);
}

Transaction *transaction_begin(Store *store, const Cancel *cancel, Error *err) {
    if (!take_turn(store, cancel, err))
        return NULL;
    const Catalog *base = store->disk != NULL ? disk_begin(store->disk, cancel, err) : store_snapshot(store);
    if (base == NULL) {
        give_up_turn(store);
        return NULL;
    }
    store->transaction = (Transaction){store, base, catalog_retain(base), cancel};
    return &store->transaction;
}

void transaction_expect(Transaction *transaction, bool frees_memory) {
    if (transaction->overdraws != frees_memory)
        (frees_memory ? memory_overdraft_begin : memory_overdraft_end)(transaction->store->budget);
    transaction->overdraws = frees_memory;
}

static void end_turn(Transaction *transaction) {
    Transaction ended = *transaction;
    give_up_turn(ended.store);
    catalog_release(ended.base);
    catalog_release(ended.catalog);
}

void transaction_rollback(Transaction *transaction) {
    if (transaction == NULL)
        return;
    transaction_expect(transaction, false);
    if (transaction->store->disk != NULL)
        disk_abandon(transaction->store->disk);
    end_turn(transaction);
}

/* The turn ends before the wait for the disk, so that the next commits can share one sync. */
static bool publish(Transaction *transaction, Error *err) {
    Store *store = transaction->store;
    if (store->disk == NULL) {
        store_publish(store, transaction->catalog);
        end_turn(transaction);
        return true;
    }
    Commit commit;
    bool queued = disk_enqueue(store->disk, transaction->base, transaction->catalog, &commit, err);
    end_turn(transaction);
    return queued && disk_await(store->disk, &commit);
}

bool transaction_commit(Transaction *transaction, Error *err) {
    Transaction ended = *transaction; /* The next may begin before this returns. */
    bool ok = publish(transaction, err);
    transaction_expect(&ended, false);
    return ok;
}

const Catalog *transaction_catalog(const Transaction *transaction) { return transaction->catalog; }

void transaction_restore(Transaction *transaction, const Catalog *savepoint) {
    const Catalog *old = transaction->catalog;
    transaction->catalog = catalog_retain(savepoint);
    catalog_release(old);
}
