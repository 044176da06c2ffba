#include "sql/engine/connection.h"
#include "sql/session/machine_memory.h"
#include "storage/disk/file.h"
#include <criterion/criterion.h>
#include <errno.h>
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static Database *database;
static Connection *connection;
static Error err;
static char directory[] = "/tmp/counterdb-connection-XXXXXX";

static void run(Connection *on, const char *sql) {
    cr_assert(connection_run(on, sql, NULL, &err), "%s: %s", sql, err.message);
}

static void expect_failure(Connection *on, const char *sql, const char *sqlstate) {
    cr_assert_not(connection_run(on, sql, NULL, &err), "%s", sql);
    cr_expect_str_eq(err.sqlstate, sqlstate, "%s: %s", sql, err.message);
}

static void set_up(void) {
    cr_assert(mkdtemp(directory) != NULL && chdir(directory) == 0);
    database = database_open(&(DatabaseOptions){.threads = 3}, &err);
    cr_assert_not_null(database);
    connection = connection_open(database, &(ConnectionOptions){0}, &err);
    run(connection, "CREATE TABLE t (a INTEGER, ts TIMESTAMP)");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    return remove(path);
}

static void tear_down(void) {
    nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    connection_close(connection);
    cr_assert_eq(database_close(database), 0);
}

TestSuite(connection, .init = set_up, .fini = tear_down);
TestSuite(concurrent_connection, .init = set_up, .fini = tear_down);

static bool keep_first(Sink *self, Worker *worker, Batch *batch, Error *failure) {
    const Vector *column = vector_load(&batch->columns[0]);
    *(int64_t *)((Receiver *)self + 1) = vector_value(column, vector_index(column, 0)).as.i;
    return error_set(failure, SQLSTATE_NO_DATA, "enough");
}

static int64_t first_value(Connection *on, const char *sql) {
    struct {
        Receiver receiver;
        int64_t value;
    } keeper = {{{.name = "Result", .ordered = true, .take = keep_first}}, -1};
    cr_assert(connection_run(on, sql, &keeper.receiver, &err), "%s: %s", sql, err.message);
    return keeper.value;
}

static Statement *prepare(const char *sql) {
    size_t offset = 0;
    Statement *statement = statement_prepare(connection, text_of(sql), &offset, &err);
    cr_assert_not_null(statement, "%s", err.message);
    return statement;
}

static void write_file(const char *path, const char *content) {
    FILE *file = fopen(path, "w");
    cr_assert(file != NULL && fputs(content, file) >= 0 && fclose(file) == 0);
}

Test(connection, describes_without_running) {
    Statement *insert = prepare("INSERT INTO t VALUES ($2, $1)"), *select = prepare("SELECT a + $1 AS sum, $2 FROM t");
    Description description;
    cr_assert(statement_describe(insert, NULL, 0, &description, &err), "%s", err.message);
    cr_expect(!description.returns_rows && description.parameter_count == 2);
    cr_expect(description.parameter_types[0] == TYPE_TIMESTAMP && description.parameter_types[1] == TYPE_INTEGER);
    cr_assert(statement_describe(select, (Type[]){TYPE_DOUBLE}, 1, &description, &err), "%s", err.message);
    cr_assert(description.returns_rows && description.field_count == 2);
    cr_expect_str_eq(description.fields[0].name, "sum");
    cr_expect(description.fields[0].type == TYPE_DOUBLE && description.parameter_types[1] == TYPE_TEXT);
    cr_expect_eq(first_value(connection, "SELECT count(*) FROM t"), 0);
    statement_free(insert);
    statement_free(select);
}

Test(connection, converts_and_checks_parameters) {
    Statement *insert = prepare("INSERT INTO t VALUES ($1, $2)");
    Parameter parameters[] = {{TYPE_BIGINT, {.as.i = 7}}, {TYPE_NULL, {.as.text = text_of("2026-01-01")}}};
    Outcome outcome;
    cr_assert(statement_execute(insert, parameters, 2, NULL, &outcome, &err), "%s", err.message);
    cr_expect_str_eq(outcome.tag, "INSERT 0 1");
    parameters[0].value.as.i = INT64_MAX;
    cr_expect(!statement_execute(insert, parameters, 2, NULL, NULL, &err) &&
              strcmp(err.sqlstate, SQLSTATE_OUT_OF_RANGE) == 0);
    parameters[0] = (Parameter){TYPE_TEXT, {.as.text = text_of("\xc3")}};
    cr_expect(!statement_execute(insert, parameters, 2, NULL, NULL, &err) &&
              strcmp(err.sqlstate, SQLSTATE_INVALID_ENCODING) == 0);
    cr_expect_eq(first_value(connection, "SELECT sum(a)::bigint FROM t WHERE ts = '2026-01-01'"), 7);
    statement_free(insert);
}

Test(connection, commits_a_group_whole_or_not_at_all) {
    connection_begin_group(connection);
    expect_failure(connection, "INSERT INTO t VALUES (1); SELECT nothing", SQLSTATE_UNDEFINED_COLUMN);
    cr_assert(connection_end_group(connection, &err));
    connection_begin_group(connection);
    run(connection, "INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)");
    cr_expect(connection_is_writing(connection) && connection_state(connection) == TRANSACTION_IDLE);
    cr_assert(connection_end_group(connection, &err));
    cr_expect_not(connection_is_writing(connection));
    cr_expect_eq(first_value(connection, "SELECT min(a) FROM t"), 2);
}

Test(connection, lets_a_receiver_stop_without_failing_the_transaction) {
    cr_expect_eq(first_value(connection, "BEGIN; SELECT * FROM generate_series(5, 1000000000000)"), 5);
    cr_expect_eq(connection_state(connection), TRANSACTION_OPEN);
}

static bool fail_another(Sink *self, Worker *worker, Batch *batch, Error *failure) {
    expect_failure(connection, "SELECT nothing", SQLSTATE_UNDEFINED_COLUMN);
    return true;
}

Test(connection, keeps_a_write_apart_from_what_runs_while_its_rows_are_read) {
    Receiver receiver = {{.name = "Result", .ordered = true, .take = fail_another}};
    run(connection, "SET profile_source = software");
    Error own = {0};
    cr_assert(connection_run(connection, "EXPLAIN ANALYZE INSERT INTO t VALUES (1)", &receiver, &own), "%s",
              own.message);
    cr_expect_eq(first_value(connection, "SELECT count(*) FROM t"), 1);
}

Test(connection, appends_only_batches_that_fit_the_table) {
    Value one = {.as.i = 1};
    Vector columns[] = {vector_constant(TYPE_INTEGER, &one), vector_constant(TYPE_TIMESTAMP, &one)};
    Batch batches[] = {{10, 2, columns}, {5, 2, columns}};
    Outcome outcome;
    cr_assert(connection_append(connection, "t", batches, 2, &outcome, &err), "%s", err.message);
    cr_expect_eq(outcome.rows, 15);
    batches[1].column_count = 1;
    cr_expect_not(connection_append(connection, "t", batches, 2, &outcome, &err));
    cr_expect_eq(first_value(connection, "SELECT count(*) FROM t"), 15);
}

Test(connection, keeps_a_read_only_user_from_writing_and_from_others_queries) {
    ConnectionOptions options = {.user = "reader", .access = ACCESS_READ_ONLY, .file_access = FILES_ANY};
    Connection *reader = connection_open(database, &options, &err);
    run(reader, "SET default_transaction_read_only = off");
    static const char *const writes[] = {"INSERT INTO t VALUES (1)",
                                         "DROP TABLE t",
                                         "EXPLAIN ANALYZE DELETE FROM t",
                                         "COPY t TO 'out.csv'",
                                         "BACKUP TO 'backup'",
                                         "CHECKPOINT",
                                         "DROP USER reader",
                                         "PREPARE p AS DELETE FROM t; EXECUTE p"};
    for (size_t i = 0; i < COUNT_OF(writes); i++)
        expect_failure(reader, writes[i], SQLSTATE_INSUFFICIENT_PRIVILEGE);
    cr_expect_eq(first_value(reader, "SELECT count(*) FROM sys.queries WHERE user_name <> 'reader'"), 0);
    cr_expect_gt(first_value(connection, "SELECT count(*) FROM sys.queries WHERE user_name = 'reader'"), 0);
    connection_close(reader);
}

static off_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

static struct {
    bool fails;
    off_t draft, named_at_draft, named_at_folder; /* The sizes of the draft and of out.csv, when each was synced. */
} syncs;

static int watch_sync(int file) {
    struct stat status;
    fstat(file, &status);
    *(S_ISDIR(status.st_mode) ? &syncs.named_at_folder : &syncs.named_at_draft) = size_of("out.csv");
    syncs.draft = S_ISDIR(status.st_mode) ? syncs.draft : status.st_size;
    errno = EIO;
    return syncs.fails ? -1 : 0;
}

Test(connection, syncs_a_copy_before_it_replaces_the_old_file_and_the_folder_after) {
    Connection *writer = connection_open(database, &(ConnectionOptions){.file_access = FILES_ANY}, &err);
    run(writer, "COPY (SELECT 1) TO 'out.csv' (HEADER false)");
    file_calls.sync = watch_sync;
    run(writer, "COPY (SELECT 1234) TO 'out.csv' (HEADER false)");
    cr_expect(syncs.draft == 5 && syncs.named_at_draft == 2 && syncs.named_at_folder == 5);
    syncs.fails = true;
    expect_failure(writer, "COPY (SELECT 12345678) TO 'out.csv'", SQLSTATE_IO_ERROR);
    cr_expect_eq(size_of("out.csv"), 5);
    connection_close(writer);
}

Test(connection, keeps_files_under_the_root) {
    cr_assert(mkdir("root", 0700) == 0 && mkdir("root-not", 0700) == 0);
    write_file("root/in.csv", "a\n1\n");
    write_file("root-not/out.csv", "a\n2\n");
    cr_assert(symlink("../root-not", "root/link") == 0 && symlink("../root-not/new.csv", "root/dangling") == 0);
    char *root = realpath("root", NULL);
    Connection *client =
        connection_open(database, &(ConnectionOptions){.file_access = FILES_UNDER_ROOT, .file_root = root}, &err);
    cr_expect_eq(first_value(client, "COPY t TO 'made.csv'; SELECT a FROM read_csv('i*.csv')"), 1);
    cr_expect_eq(access("root/made.csv", F_OK), 0);
    static const char *const outside[] = {"SELECT * FROM read_csv('../root-not/out.csv')",
                                          "COPY t FROM 'link/out.csv'",
                                          "SELECT * FROM read_csv('l*/out.csv')",
                                          "IMPORT '../*/out.csv'",
                                          "COPY t TO 'dangling'",
                                          "COPY t TO 'missing/../../x.csv'",
                                          "BACKUP TO 'link/b'"};
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        expect_failure(client, outside[i], SQLSTATE_INSUFFICIENT_PRIVILEGE);
    expect_failure(connection, "SELECT * FROM read_csv('root/in.csv')", SQLSTATE_INSUFFICIENT_PRIVILEGE);
    connection_close(client);
    free(root);
}

Test(connection, keeps_only_the_latest_queries) {
    for (int i = 0; i < 1100; i++)
        run(connection, "RESET threads");
    cr_expect_eq(first_value(connection, "SELECT max(query_id) - min(query_id) + 1 FROM sys.queries"), 1000);
}

Test(connection, takes_the_tightest_cgroup_limit) {
    cr_assert(mkdir("a", 0700) == 0 && mkdir("a/b", 0700) == 0 && mkdir("memory", 0700) == 0);
    write_file("a/b/memory.max", "max\n");
    write_file("a/memory.max", "2000\n");
    write_file("memory/memory.limit_in_bytes", "3000\n");
    write_file("version_2", "0::/a/b\n");
    write_file("version_1", "5:cpu:/a\n4:memory:/not/mounted\n");
    cr_expect_eq(machine_memory_within("version_2", "."), 2000);
    cr_expect_eq(machine_memory_within("version_1", "."), 3000);
    cr_expect_gt(machine_memory_within("missing", "."), 1 << 20);
}

/* None of these ends by itself. Some are stuck in the operator's input, and some in its own work. */
#define ENDLESS "generate_series(1, 1000000000000000) g(i)"
static const char *const endless[] = {
    "SELECT md5(i::text) FROM " ENDLESS " WHERE i % 7 = 9",
    "SELECT i % 100, count(DISTINCT i % 3), median(i) FROM " ENDLESS " GROUP BY 1",
    "SELECT i FROM " ENDLESS " ORDER BY -i",
    "SELECT i FROM " ENDLESS " ORDER BY i % 10 LIMIT 1",
    "SELECT i FROM " ENDLESS " OFFSET 999999999999999",
    "SELECT sum(i) OVER (ORDER BY i) FROM " ENDLESS,
    "SELECT 1 UNION SELECT i % 5 FROM " ENDLESS,
    "SELECT count(*) FROM many x, many y, many z WHERE x.n + y.n + z.n < 0",
    "SELECT count(*) FROM many x JOIN many y ON x.zero = y.zero JOIN many z ON y.zero = z.zero",
    "SELECT count(*) FROM many x FULL JOIN many y ON x.zero = y.zero AND md5(x.n::text || y.n) = ''",
    "SELECT count(*) FROM " ENDLESS " ASOF JOIN many ON i >= n",
    "SELECT (SELECT max(i) FROM " ENDLESS " WHERE i > n) FROM many",
    "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i FROM r) SELECT count(*) FROM r",
    "INSERT INTO t (a) SELECT i % 10 FROM " ENDLESS,
    "CREATE TABLE u AS SELECT i FROM " ENDLESS,
    "UPDATE many SET n = 0 WHERE n IN (SELECT i % 2 FROM " ENDLESS ")",
    "EXPLAIN ANALYZE SELECT max(i % 2) FROM " ENDLESS,
};

static void create_many(void) {
    run(connection,
        "SET profile_source = software; CREATE TABLE many AS SELECT n, 0 AS zero FROM generate_series(1, 100000) g(n)");
}

Test(connection, times_out_in_every_operator) {
    create_many();
    run(connection, "SET statement_timeout = '20ms'");
    for (size_t i = 0; i < COUNT_OF(endless); i++)
        expect_failure(connection, endless[i], SQLSTATE_QUERY_CANCELED);
    cr_expect_eq(first_value(connection, "RESET statement_timeout; SELECT count(*) FROM t"), 0);
}

static void *keep_canceling(void *done) {
    while (!atomic_load((atomic_bool *)done)) {
        usleep(20000);
        connection_cancel(connection);
    }
    return NULL;
}

Test(concurrent_connection, is_canceled_in_every_operator_and_while_waiting_to_write) {
    create_many();
    Connection *writer = connection_open(database, &(ConnectionOptions){0}, &err);
    atomic_bool done = false;
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, keep_canceling, &done), 0);
    for (size_t i = 0; i < COUNT_OF(endless); i++)
        expect_failure(connection, endless[i], SQLSTATE_QUERY_CANCELED);
    run(writer, "BEGIN; TRUNCATE many");
    expect_failure(connection, "TRUNCATE t", SQLSTATE_QUERY_CANCELED);
    atomic_store(&done, true);
    pthread_join(thread, NULL);
    connection_close(writer);
    cr_expect_eq(first_value(connection, "SELECT min(n) FROM many"), 1);
}
