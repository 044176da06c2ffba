/* What it costs to bind and optimise a query that has been parsed. */
#include "sql/engine/connection.h"
#include "storage/base/buffer.h"
#include <stdio.h>

static bool time_planning(Connection *connection, const char *label, const char *sql, Error *err) {
    enum { ROUNDS = 300 };
    Statement *statement = statement_prepare(connection, text_of(sql), &(size_t){0}, err);
    bool planned = statement != NULL;
    int64_t best = INT64_MAX;
    for (int round = 0; round < ROUNDS && planned; round++) {
        int64_t start = clock_ns();
        planned = statement_describe(statement, NULL, 0, &(Description){0}, err);
        int64_t elapsed = clock_ns() - start;
        best = MIN(best, elapsed);
    }
    statement_free(statement);
    return planned && printf("planning %s: %.1f us\n", label, (double)best / 1e3) > 0;
}

static bool time_long_join(Connection *connection, Buffer *sql, Error *err) {
    enum { TABLES = 64 };
    bool written = buffer_printf(sql, err, "SELECT t0.host FROM hosts t0");
    for (int i = 1; i < TABLES && written; i++)
        written = buffer_printf(sql, err, " JOIN hosts t%d ON t%d.rack = t%d.slot", i, i, i / 2);
    return written && time_planning(connection, "a join of 64 tables", sql->data, err);
}

static bool time_all(Connection *connection, Buffer *scratch, Error *err) {
    static const char *const queries[][2] = {
        {"a grouping", "SELECT time_bucket('1 minute', ts), event, rate(value) FROM pmu "
                       "WHERE host = 'a' AND ts >= now() - INTERVAL '1 hour' GROUP BY 1, 2 ORDER BY 1, 2"},
        {"a self-join", "SELECT a.host, corr(a.value, b.value) FROM pmu a JOIN pmu b USING (host, cpu, ts) "
                        "WHERE a.event = 'cache-misses' AND b.event = 'cycles' GROUP BY a.host ORDER BY a.host"},
        {"a CTE with a window and subqueries",
         "WITH t AS (SELECT host, value - lag(value) OVER (PARTITION BY host, cpu ORDER BY ts) AS jump FROM pmu) "
         "SELECT host, (SELECT max(jump) FROM t WHERE t.host = h.host) FROM hosts h "
         "WHERE host IN (SELECT host FROM t WHERE jump > 1000)"}};
    bool done =
        connection_run(connection,
                       "CREATE TABLE pmu (ts TIMESTAMP, host TEXT, cpu INTEGER, event TEXT, value BIGINT DELTA) "
                       "WITH (series = 'event, host, cpu', time = 'ts');"
                       "CREATE TABLE hosts (host TEXT, rack INTEGER, slot INTEGER)",
                       NULL, err);
    for (size_t i = 0; i < COUNT_OF(queries) && done; i++)
        done = time_planning(connection, queries[i][0], queries[i][1], err);
    return done && time_long_join(connection, scratch, err);
}

int main(void) {
    Error err = {0};
    Database *database = database_open(&(DatabaseOptions){0}, &err);
    Connection *connection = database != NULL ? connection_open(database, &(ConnectionOptions){0}, &err) : NULL;
    Buffer scratch = {.budget = &(Budget){0}};
    bool done = connection != NULL && time_all(connection, &scratch, &err);
    if (!done)
        fprintf(stderr, "ERROR: %s\n", err.message);
    buffer_reset(&scratch);
    connection_close(connection);
    database_close(database);
    return !done;
}
