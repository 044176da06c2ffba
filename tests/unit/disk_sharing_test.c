/* Several stores on one directory. Locks belong to a store, not to a process, so most tests need no fork. */
#include "tests/unit/disk_support.h"
#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static Budget budget;
static Error err;

static void set_up(void) { scratch_path(""); }
static void tear_down(void) { scratch_remove(""); }

TestSuite(disk_sharing, .init = set_up, .fini = tear_down);

static Store *open_store(void) {
    Store *store = store_open(scratch_path("db").text, &budget, NULL, &err);
    cr_assert_not_null(store, "%s", err.message);
    return store;
}

static Store *caught_up(Store *store) {
    const Catalog *catalog = store_latest(store, NULL, &err);
    cr_assert_not_null(catalog, "%s", err.message);
    catalog_release(catalog);
    return store;
}

Test(disk_sharing, stores_that_take_turns_at_random_all_see_every_commit) {
    enum { STEPS = 60, STORES = 3 };
    uint64_t digests[STEPS + 1];
    script_digests(digests, STEPS);
    Dice dice = {1};
    Store *stores[STORES] = {open_store(), open_store(), open_store()}, *idle = open_store();
    for (uint32_t step = 0; step < STEPS; step++) {
        Store **writer = &stores[dice_below(&dice, STORES)];
        cr_assert(script_step(*writer, step, &err), "%s", err.message);
        cr_assert_eq(store_digest(caught_up(stores[dice_below(&dice, STORES)])), digests[step + 1]);
        if (step % 9 == 0) {
            store_close(*writer);
            *writer = open_store();
        }
    }
    cr_assert_eq(store_digest(caught_up(idle)), digests[STEPS], "its logs are gone, so it starts from the snapshot");
    store_close(idle);
    for (size_t i = 0; i < STORES; i++)
        store_close(stores[i]);
    cr_assert_eq(budget.used, 0);
}

Test(disk_sharing, series_that_were_rolled_back_do_not_clash_with_anothers) {
    Store *first = open_store(), *second = open_store();
    cr_assert(sample_table_create(first, sample_schema("t", true, true), &err) &&
              samples_commit(first, "t", &(Sample){1, 1}, 1, &err));
    Transaction *transaction = transaction_begin(second, NULL, &err);
    cr_assert(samples_write(transaction, "t", &(Sample){2, 1}, NULL, 1, 1, NULL, &err));
    transaction_rollback(transaction);
    cr_assert(samples_commit(first, "t", &(Sample){3, 1}, 1, &err));
    cr_assert(samples_commit(second, "t", (Sample[]){{2, 2}, {3, 2}}, 2, &err), "%s", err.message);
    cr_assert_eq(store_digest(caught_up(first)), store_digest(second));
    store_close(first);
    store_close(second);
}

Test(disk_sharing, an_open_transaction_holds_up_writers_but_not_readers_or_newcomers) {
    Store *first = open_store();
    cr_assert(script_step(first, 0, &err));
    Transaction *transaction = transaction_begin(first, NULL, &err);
    cr_assert(transaction_drop_table(transaction, "main", &err));
    Store *second = open_store();
    cr_assert_eq(store_digest(caught_up(second)), store_digest(first));
    cr_assert_null(transaction_begin(second, &(Cancel){.deadline_ns = clock_ns() + 2000000}, &err));
    cr_assert_str_eq(err.sqlstate, SQLSTATE_QUERY_CANCELED);
    transaction_rollback(transaction);
    cr_assert(script_step(second, 1, &err));
    store_close(first);
    store_close(second);
}

Test(disk_sharing, a_writer_that_is_stopped_as_it_takes_the_turn_holds_up_no_newcomer) {
    Store *first = open_store();
    cr_assert(script_step(first, 0, &err));
    int directory = open(scratch_path("db").text, O_RDONLY);
    cr_assert_eq(flock(directory, LOCK_EX), 0);
    Store *second = open_store();
    cr_assert_eq(script_progress(second), 1);
    close(directory);
    store_close(first);
    store_close(second);
}

static Store *watcher;
static FileCalls real_calls;

static int look_and_fail(int file) {
    file_calls = real_calls;
    Store *newcomer = open_store();
    cr_assert(script_progress(caught_up(watcher)) == 1 && script_progress(caught_up(newcomer)) == 1);
    store_close(newcomer);
    return -1;
}

Test(disk_sharing, nobody_sees_a_record_before_it_is_synced) {
    Store *writer = open_store();
    watcher = open_store();
    cr_assert(script_step(writer, 0, &err));
    real_calls = file_calls;
    file_calls.sync = look_and_fail;
    cr_assert_not(script_step(writer, 1, &err));
    cr_assert_eq(script_progress(caught_up(watcher)), 1);
    cr_assert(script_step(watcher, 1, &err));
    cr_assert_eq(store_digest(caught_up(writer)), store_digest(watcher));
    store_close(writer);
    store_close(watcher);
}

Test(disk_sharing, each_allocation_may_fail_while_catching_up) {
    Store *writer = open_store(), *reader = open_store();
    size_t faults = 0;
    for (uint32_t step = 0; step < SCRIPT_STEPS; step++) {
        cr_assert(script_step(writer, step, &err));
        if (step > 5 && step < 16) /* Two checkpoints go by. */
            continue;
        const Catalog *catalog = NULL;
        for (size_t nth = 1; catalog == NULL; nth++, faults++) {
            budget.fail_in = nth;
            catalog = store_latest(reader, NULL, &err);
            cr_assert(catalog != NULL || strcmp(err.sqlstate, SQLSTATE_OUT_OF_MEMORY) == 0, "%s", err.message);
        }
        budget.fail_in = 0;
        catalog_release(catalog);
        cr_assert_eq(store_digest(reader), store_digest(writer));
    }
    store_close(writer);
    store_close(reader);
    cr_assert(faults > 100 && budget.used == 0);
}

enum { WRITERS = 4 };

/* Each commit adds a row, and counts itself in two places: its writer's count, and that of all. */
static uint64_t count_in(const Catalog *catalog, const char *name) {
    const CatalogObject *count = catalog_find_object(catalog, OBJECT_METADATA, name);
    return count != NULL ? strtoull(count->text, NULL, 10) : 0;
}

static bool count_one(Transaction *transaction, const char *name, uint64_t *count) {
    char text[24];
    *count = count_in(transaction_catalog(transaction), name) + 1;
    snprintf(text, sizeof text, "%lu", *count);
    return transaction_set_object(transaction, (CatalogObject){OBJECT_METADATA, name, text}, &err);
}

static void write_until_killed(size_t writer, _Atomic uint64_t *acknowledged) {
    Dice dice = {(uint64_t)getpid()};
    Store *store = store_open(scratch_path("db").text, &budget, NULL, &err);
    for (Transaction *transaction = NULL; store != NULL && (transaction = transaction_begin(store, NULL, &err));) {
        uint64_t own = 0, all = 0;
        if (!count_one(transaction, (char[]){(char)('a' + writer), 0}, &own) || !count_one(transaction, "all", &all) ||
            !samples_write(transaction, "t", &(Sample){(uint32_t)(all % 300), (int64_t)all}, NULL, 1, 1, NULL, &err) ||
            !transaction_commit(transaction, &err))
            break;
        acknowledged[writer] = own;
        if (dice_below(&dice, 8) == 0 && !store_checkpoint(store, NULL, &err))
            break;
    }
    fprintf(stderr, "%s\n", err.message);
    _exit(1);
}

static pid_t start_writer(size_t writer, _Atomic uint64_t *acknowledged) {
    pid_t child = fork();
    if (child == 0) {
        alarm(120); /* In case the test fails first. */
        write_until_killed(writer, acknowledged);
    }
    return child;
}

static void kill_writer(pid_t child) {
    int status = 0;
    cr_assert(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child && WIFSIGNALED(status));
}

static uint64_t expect_acknowledged(Store *store, const _Atomic uint64_t *acknowledged) {
    uint64_t expected[WRITERS], total = 0;
    for (size_t i = 0; i < WRITERS; i++)
        expected[i] = acknowledged[i];
    const Catalog *catalog = store_latest(store, NULL, &err);
    cr_assert_not_null(catalog, "%s", err.message);
    for (size_t i = 0; i < WRITERS; i++) {
        uint64_t count = count_in(catalog, (char[]){(char)('a' + i), 0});
        cr_assert_geq(count, expected[i]);
        total += count;
    }
    cr_assert(total == count_in(catalog, "all") && total == table_rows(catalog_find_table(catalog, "t")));
    catalog_release(catalog);
    return total;
}

Test(disk_sharing, four_processes_that_write_checkpoint_and_are_killed_lose_no_commit) {
    _Atomic uint64_t *acknowledged =
        mmap(NULL, WRITERS * sizeof *acknowledged, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Store *reader = open_store();
    cr_assert(sample_table_create(reader, sample_schema("t", true, true), &err));
    Dice dice = {1};
    pid_t children[WRITERS];
    for (size_t i = 0; i < WRITERS; i++)
        children[i] = start_writer(i, acknowledged);
    for (uint64_t kills = 0, commits = 0; kills < test_rounds(30); kills++) {
        for (uint64_t before = commits; (commits = expect_acknowledged(reader, acknowledged)) < before + 3;)
            cr_assert(usleep(200) == 0 && waitpid(-1, NULL, WNOHANG) == 0, "a writer has failed");
        usleep((useconds_t)dice_below(&dice, 5000));
        size_t victim = dice_below(&dice, WRITERS);
        kill_writer(children[victim]);
        children[victim] = start_writer(victim, acknowledged);
    }
    for (size_t i = 0; i < WRITERS; i++)
        kill_writer(children[i]);
    store_close(reader);
    reader = open_store();
    cr_log_info("%lu commits", expect_acknowledged(reader, acknowledged));
    store_close(reader);
}
