/* Layers: a table that takes its rows as layers holds what one that merges them does, whoever packs them and when. */
#include "sql/engine/connection.h"
#include "tests/unit/disk_support.h"
#include <criterion/criterion.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

typedef struct {
    Database *database;
    Connection *connection;
} Opened;

static Error err;
static Opened layered[2], merged; /* The first two share a directory, and so replay each other's commits. */
static size_t writing;            /* Which of those is in use. */

static Opened open_database(const char *directory, const char *settings) {
    Opened opened = {database_open(&(DatabaseOptions){.directory = directory, .threads = 2}, &err)};
    cr_assert_not_null(opened.database, "%s", err.message);
    opened.connection = connection_open(opened.database, &(ConnectionOptions){.skips_conflicts = true}, &err);
    cr_assert(connection_run(opened.connection, settings, NULL, &err), "%s", err.message);
    return opened;
}

static void close_database(Opened opened) {
    connection_close(opened.connection);
    cr_assert_eq(database_close(opened.database), 0);
}

static PRINTF_LIKE(1, 2) void run(const char *format, ...) {
    char sql[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    cr_assert(connection_run(layered[writing].connection, sql, NULL, &err) &&
                  connection_run(merged.connection, sql, NULL, &err),
              "%s: %s", sql, err.message);
}

static uint64_t digest(Opened opened) {
    const Catalog *catalog = store_latest(database_store(opened.database), NULL, &err);
    cr_assert_not_null(catalog, "%s", err.message);
    uint64_t hash = catalog_digest(catalog);
    catalog_release(catalog);
    return hash;
}

static size_t pages_with_layers(Opened opened) {
    const Catalog *catalog = store_latest(database_store(opened.database), NULL, &err);
    size_t count = table_pages_with_layers(catalog_find_table(catalog, "t"));
    catalog_release(catalog);
    return count;
}

static void start(void) {
    for (size_t i = 0; i < COUNT_OF(layered); i++)
        layered[i] = open_database(scratch_path("db").text, "SET debug_small_thresholds = on");
    merged = open_database(NULL, "SET disabled_optimizations = 'head_append'");
    writing = 0;
    run("CREATE TABLE t (ts TIMESTAMP, k BIGINT, rare BIGINT, note TEXT, a DOUBLE PRECISION, b DOUBLE PRECISION,"
        " span INTERVAL) WITH (series = 'k', time = 'ts')");
}

static void finish(void) {
    uint64_t expected = digest(merged);
    for (size_t i = 0; i < COUNT_OF(layered); i++) {
        cr_assert_eq(digest(layered[i]), expected);
        close_database(layered[i]);
    }
    Opened again = open_database(scratch_path("db").text, "");
    cr_assert_eq(digest(again), expected);
    close_database(again);
    close_database(merged);
    scratch_remove("db");
}

static void remove_scratch(void) { scratch_remove(""); }

TestSuite(layers, .fini = remove_scratch);

/* Fields are nearly always NULL, one string, or the same as the field before, and now and then something else. */
static void insert(Dice *dice, int64_t time, int64_t ticks, const char *keys) {
    static const char *const fields[] = {"NULL, 'same', k * n / 4.0, k * n / 4.0, NULL",
                                         "nullif(k % 3, 0) * n, '', 7, nullif(k % 5, 1), NULL",
                                         "5, NULL, NULL, -0.0::float8, NULL",
                                         "NULL, 'n' || k / 100, k, k, NULL",
                                         "NULL, repeat('long', 1100), 1, 2, NULL",
                                         "NULL, 'same', n, n, CASE k WHEN 70 THEN INTERVAL '1 day' END"};
    uint64_t kind = dice_below(dice, 8) > 0 ? 0 : dice_below(dice, COUNT_OF(fields));
    run("INSERT INTO t (ts, k, rare, note, a, b, span) SELECT to_timestamp(n + k %% %d / 10.0), k, %s"
        " FROM generate_series(%ld, %ld) n, generate_series(%s) k ORDER BY n, k",
        dice_below(dice, 4) > 0 ? 1 : 3, fields[kind], time, time + ticks - 1, keys);
}

static void scrape(Dice *dice, int64_t *clock, uint32_t series) {
    uint64_t shards = dice_below(dice, 4) > 0 ? 1 : 3, grouped = dice_below(dice, 8) == 0;
    int64_t ticks = dice_below(dice, 8) > 0 ? 1 : 1 + (int64_t)dice_below(dice, 6);
    char keys[64];
    if (grouped)
        run("BEGIN");
    for (uint64_t shard = 0; shard < shards; shard++) {
        snprintf(keys, sizeof keys, "%lu, %ld, %lu", shard, series + *clock / 8, shards);
        insert(dice, *clock, ticks, keys);
    }
    *clock += ticks;
    if (grouped) {
        run("SAVEPOINT s");
        insert(dice, *clock, 2, "0, 99");
        run(dice_below(dice, 2) ? "ROLLBACK TO s; COMMIT" : "COMMIT");
    }
}

static void disturb(Dice *dice, int64_t clock, uint32_t series) {
    uint32_t key = (uint32_t)dice_below(dice, series);
    switch (dice_below(dice, 10)) {
    case 0: return insert(dice, clock - 1 - (int64_t)dice_below(dice, 3), 1, "0, 140, 7"); /* Late, or repeated. */
    case 1: return run("SELECT sum(a) FROM t WHERE k = %u", key);
    case 2: return run("DELETE FROM t WHERE k = %u AND ts > to_timestamp(%ld)", key, clock - 3);
    case 3: return run("UPDATE t SET a = 1 WHERE k = %u AND ts > to_timestamp(%ld)", key, clock - 3);
    case 4: return run("ALTER TABLE t ADD extra BIGINT DEFAULT 1; ALTER TABLE t DROP extra");
    case 5: return run("CHECKPOINT");
    case 6: return run("SELECT sum(bytes) FROM sys.storage");
    case 7: return run("DELETE FROM t WHERE k > %u", series < 1000 ? series / 3 : series);
    default: writing = !writing;
    }
}

Test(layers, hold_the_rows_that_merging_gives) {
    for (uint64_t seed = 0; seed < test_rounds(6); seed++) {
        Dice dice = {seed << 32};
        uint32_t series = seed % 6 == 0 ? 2100 : 200; /* Only so many take turns to fold. */
        size_t seen = 0;
        start();
        for (int64_t clock = 1000; clock < 1120;) {
            scrape(&dice, &clock, series);
            if (dice_below(&dice, 2 + 3 * (5 - seed % 6)) == 0)
                disturb(&dice, clock, series);
            seen += pages_with_layers(layered[writing]) > 0;
        }
        cr_assert_gt(seen, 30);
        finish();
    }
}

Test(layers, expire_like_other_rows) {
    start();
    run("ALTER TABLE t SET (retention = '40 seconds')");
    for (int64_t clock = 1000; clock < 1100; clock++)
        insert(&(Dice){0}, clock, 1, clock < 1030 ? "0, 499" : "0, 199");
    cr_assert_gt(pages_with_layers(layered[0]), 0);
    finish();
}

static void *read_until_told(void *stop) {
    Error failure;
    Connection *connection = connection_open(layered[0].database, &(ConnectionOptions){0}, &failure);
    bool ok = true;
    while (ok && !*(atomic_bool *)stop) /* It divides by zero unless it sees whole commits. */
        ok = connection_run(connection, "SELECT 1 / (count(*) = count(DISTINCT ts) * 300)::int, sum(a) FROM t", NULL,
                            &failure);
    connection_close(connection);
    return ok ? stop : NULL;
}

TestSuite(layers_concurrently, .fini = remove_scratch);

Test(layers_concurrently, are_packed_by_readers_while_a_writer_adds_more) {
    atomic_bool stop = false;
    pthread_t readers[2];
    start();
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        pthread_create(&readers[i], NULL, read_until_told, &stop);
    for (size_t clock = 0; clock < test_rounds(100); clock++)
        run("INSERT INTO t (ts, k, a) SELECT to_timestamp(%zu), k, k * %zu FROM generate_series(1, 300) k", clock,
            clock);
    stop = true;
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        void *result = NULL;
        pthread_join(readers[i], &result);
        cr_assert_not_null(result);
    }
    finish();
}
