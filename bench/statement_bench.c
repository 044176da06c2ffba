/* What a statement costs apart from its rows, and how long a statement that is out of time takes to stop. */
#include "sql/engine/connection.h"
#include "storage/base/buffer.h"
#include <stdio.h>
#include <stdlib.h>

static Connection *connection;
static Error err;

static void require(bool ok) {
    if (!ok) {
        fprintf(stderr, "ERROR: %s\n", err.message);
        exit(1);
    }
}

static void run(const char *sql) { require(connection_run(connection, sql, NULL, &err)); }

static void parse_only(const char *sql) {
    size_t offset = 0;
    Statement *statement = statement_prepare(connection, text_of(sql), &offset, &err);
    require(statement != NULL);
    statement_free(statement);
}

static void time_statement(const char *label, void (*action)(const char *), const char *sql, int repeats) {
    enum { ROUNDS = 20 };
    int64_t best = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = clock_ns();
        for (int i = 0; i < repeats; i++)
            action(sql);
        int64_t elapsed = clock_ns() - start;
        best = MIN(best, elapsed);
    }
    printf("%s: %.1f us\n", label, (double)best / 1e3 / repeats);
}

static void time_statements(Budget *budget) {
    Buffer insert = {.budget = budget};
    require(buffer_printf(&insert, &err, "INSERT INTO pmu VALUES "));
    for (int i = 0; i < 1000; i++)
        require(buffer_printf(&insert, &err, "%s('2026-01-01 00:00:%02d', 'host-%d', %d, 'cycles', %d)",
                              i > 0 ? ", " : "", i / 100, i / 10 % 10, i % 10, i * 7919));
    run("CREATE TABLE pmu (ts TIMESTAMP, host TEXT, cpu INTEGER, event TEXT, value BIGINT DELTA) "
        "WITH (series = 'event, host, cpu', time = 'ts');"
        "CREATE TABLE plain (a INTEGER); CREATE TABLE keyed (a INTEGER PRIMARY KEY)");
    time_statement("SELECT 1", run, "SELECT 1", 1000);
    time_statement("one-row INSERT", run, "INSERT INTO plain VALUES (1)", 1000);
    time_statement("one-row INSERT with a primary key, and TRUNCATE", run,
                   "INSERT INTO keyed VALUES (1); TRUNCATE keyed", 200);
    time_statement("1,000-row INSERT, parsing alone", parse_only, insert.data, 10);
    require(buffer_printf(&insert, &err, "; TRUNCATE pmu"));
    time_statement("1,000-row INSERT into 100 new series, and TRUNCATE", run, insert.data, 10);
    buffer_reset(&insert);
}

/* Runs it whole, then lets its time run out at even steps through that. */
static void time_stopping(const char *label, const char *sql) {
    enum { STEPS = 8 };
    int64_t whole = 0, worst = 0;
    for (int step = 0; step < STEPS; step++) {
        char timeout[32];
        snprintf(timeout, sizeof timeout, "%f", (double)whole * step / STEPS / 1e6);
        require(connection_configure(connection, "statement_timeout", timeout, &err));
        run("BEGIN");
        int64_t start = clock_ns();
        bool finished = connection_run(connection, sql, NULL, &err);
        int64_t elapsed = clock_ns() - start;
        require(finished || strcmp(err.sqlstate, SQLSTATE_QUERY_CANCELED) == 0);
        run("ROLLBACK");
        whole = step == 0 ? elapsed : whole;
        worst = step == 0 ? 0 : MAX(worst, elapsed - whole * step / STEPS);
    }
    printf("slowest stop of %s (%.0f ms in all): %.1f ms\n", label, (double)whole / 1e6, (double)worst / 1e6);
}

static void time_stops(const char *only) {
    static const char *const queries[][2] = {
        {"aggregate", "SELECT k, count(*) FROM big GROUP BY k"},
        {"distinct", "SELECT count(DISTINCT k) FROM big"},
        {"median", "SELECT median(k) FROM big"},
        {"sort", "SELECT * FROM big ORDER BY k"},
        {"text sort", "SELECT s FROM big ORDER BY s"},
        {"join", "SELECT count(*) FROM big a JOIN big b USING (k)"},
        {"asof join", "SELECT count(*) FROM big a ASOF JOIN big b ON a.i > b.k"},
        {"window", "SELECT max(i) OVER (ORDER BY k ROWS 1000 PRECEDING) FROM big"},
        {"late insert", "CREATE TABLE late WITH (time = 'k') AS SELECT k FROM big"},
        {"update", "UPDATE big SET k = k + 1"}};
    run("CREATE TABLE big AS SELECT i, i * 2654435761 % 4294967296 AS k, (i * 2654435761 % 4294967296)::text AS s "
        "FROM generate_series(1::bigint, 8000000) g(i)");
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        if (strstr(queries[i][0], only) != NULL)
            time_stopping(queries[i][0], queries[i][1]);
}

/* An argument picks "statements", or the stops whose labels hold it. */
int main(int argc, char **argv) {
    const char *only = argc > 1 ? argv[1] : "";
    Database *database = database_open(&(DatabaseOptions){0}, &err);
    require(database != NULL && (connection = connection_open(database, &(ConnectionOptions){0}, &err)) != NULL);
    if (strstr("statements", only) != NULL)
        time_statements(database_budget(database));
    if (strcmp(only, "statements") != 0)
        time_stops(only);
    connection_close(connection);
    database_close(database);
    return 0;
}
