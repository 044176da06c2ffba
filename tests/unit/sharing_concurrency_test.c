/* Threads of databases that share a directory, and readers that are evicted while they work. */
#include "client/counterdb.h"
#include "tests/unit/disk_support.h"
#include <criterion/criterion.h>
#include <pthread.h>

static atomic_bool done;

static void tear_down(void) { scratch_remove(""); }

TestSuite(sharing_concurrency, .fini = tear_down);

static void run(counterdb *db, const char *sql) {
    counterdb_error error;
    cr_assert(counterdb_execute(db, sql, &error), "%s: %s", sql, error.message);
}

static int64_t number_of(counterdb *db, const char *sql) {
    counterdb_error error;
    int64_t number = 0;
    counterdb_result *result = counterdb_query(db, sql, &error);
    cr_assert(result != NULL && counterdb_next(result, &error) == COUNTERDB_MORE &&
                  counterdb_get_int64(result, 0, &number, &error),
              "%s: %s", sql, error.message);
    counterdb_result_free(result);
    return number;
}

enum { WRITERS = 4, COMMITS = 20 };

static atomic_int acknowledged;

static void *count_up(void *db) {
    for (int i = 0; i < COMMITS; i++) {
        run(db, "INSERT INTO t SELECT count(*) % 7, count(*) FROM t");
        acknowledged++;
        run(db, i % 8 == 7 ? "CHECKPOINT" : "BEGIN; INSERT INTO t VALUES (100, 0); ROLLBACK");
    }
    counterdb_close(db);
    return NULL;
}

static void *watch(void *db) {
    while (!done) {
        int64_t least = acknowledged;
        cr_assert_geq(number_of(db, "SELECT count(*) FROM t"), least);
    }
    counterdb_close(db);
    return NULL;
}

Test(sharing_concurrency, every_thread_of_every_opener_sees_what_has_been_acknowledged) {
    counterdb *openers[3];
    pthread_t watchers[COUNT_OF(openers)], writers[WRITERS];
    for (size_t i = 0; i < COUNT_OF(openers); i++)
        openers[i] = counterdb_open(scratch_path("db").text, NULL, NULL);
    run(openers[0], "CREATE TABLE t (k BIGINT, n BIGINT) WITH (series = 'k', time = 'n')");
    for (size_t i = 0; i < COUNT_OF(openers); i++)
        pthread_create(&watchers[i], NULL, watch, counterdb_connect(openers[i], NULL));
    for (size_t i = 0; i < WRITERS; i++)
        pthread_create(&writers[i], NULL, count_up, counterdb_connect(openers[i % 2], NULL));
    for (size_t i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
    done = true;
    for (size_t i = 0; i < COUNT_OF(openers); i++) {
        pthread_join(watchers[i], NULL);
        cr_assert_eq(number_of(openers[i], "SELECT count(DISTINCT n) FROM t"), (int64_t)WRITERS * COMMITS);
        counterdb_close(openers[i]);
    }
}

static void *take_memory(void *db) {
    static const char *const statements[] = {
        "DECLARE a CURSOR WITH HOLD FOR SELECT *, v + 1, v + 2 FROM t",
        "BEGIN ISOLATION LEVEL REPEATABLE READ; DECLARE b CURSOR FOR SELECT * FROM t ORDER BY v", "FETCH 50000 FROM a",
        "SELECT count(*) FROM (SELECT DISTINCT a.v, b.v FROM t a, t b)", "ROLLBACK; CLOSE ALL"};
    counterdb_error error;
    for (size_t i = 0; !done; i++)
        cr_assert(counterdb_execute(db, statements[i % COUNT_OF(statements)], &error) ||
                      strstr("53200 25P02 34000", error.sqlstate) != NULL,
                  "%s", error.message);
    counterdb_close(db);
    return NULL;
}

Test(sharing_concurrency, no_write_fails_beside_readers_that_take_all_the_memory) {
    counterdb *db = counterdb_open(NULL, &(counterdb_options){.threads = 2, .memory_limit = "24MB"}, NULL);
    run(db, "CREATE TABLE t WITH (series = 'k', time = 'ts') AS "
            "SELECT i % 50 AS k, i / 50 AS ts, random() AS v FROM generate_series(1, 100000) s (i)");
    pthread_t readers[3];
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        pthread_create(&readers[i], NULL, take_memory, counterdb_connect(db, NULL));
    for (int i = 0; i < 20; i++)
        run(db, "UPDATE t SET v = random()");
    done = true;
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        pthread_join(readers[i], NULL);
    counterdb_close(db);
}
