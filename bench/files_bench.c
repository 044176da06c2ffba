/* How fast files are read and written. They are made here, in a temporary folder. */
#include "sql/engine/connection.h"
#include "storage/base/hash.h"
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CSV_ROWS = 10000000, PERF_LINES = 1000000, ROUNDS = 3 };

static const char *const events[] = {"cycles", "instructions", "cache-misses", "branch-misses",
                                     "L1-dcache-load-misses"};
static Connection *connection;
static Error err;

static void require(bool ok) {
    if (!ok) {
        fprintf(stderr, "ERROR: %s\n", error_is_set(&err) ? err.message : "the temporary folder cannot be written");
        exit(1);
    }
}

static void run(const char *sql) { require(connection_run(connection, sql, NULL, &err)); }

static void measure(const char *label, const char *before, const char *sql, const char *file, double rows) {
    int64_t best = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        run(before);
        int64_t start = clock_ns();
        run(sql);
        int64_t elapsed = clock_ns() - start;
        best = MIN(best, elapsed);
    }
    struct stat status;
    require(stat(file, &status) == 0);
    printf("%s: %.0f MB/s, %.1f ns a row\n", label, (double)status.st_size * 1e3 / (double)best, (double)best / rows);
}

static void time_perf(const char *label, const char *syntax) {
    FILE *file = fopen("perf", "w");
    require(file != NULL);
    for (int line = 0; line < PERF_LINES; line++) {
        int interval = line / 40 + 1, cpu = line % 8, count = (int)(hash_word(0, line) % 1000000000);
        const char *event = events[line / 8 % COUNT_OF(events)];
        if (strcmp(syntax, "csv") == 0)
            fprintf(file, "%16.9f,CPU%d,%d,,%s,100313262,62.50,1.003,M/sec\n", interval * 0.1003, cpu, count, event);
        else if (strcmp(syntax, "text") == 0)
            fprintf(file, "%16.9f CPU%-4d %10d,%03d,%03d      %-25s #    1.003 M/sec      (62.50%%)\n",
                    interval * 0.1003, cpu, count / 1000000 % 999 + 1, count / 1000 % 1000, count % 1000, event);
        else
            fprintf(file,
                    "{\"interval\" : %.9f, \"cpu\" : \"%d\", \"counter-value\" : \"%d.000000\", \"unit\" : \"\", "
                    "\"event\" : \"%s\", "
                    "\"event-runtime\" : 100313262, \"pcnt-running\" : 62.50, \"metric-value\" : 1.003000, "
                    "\"metric-unit\" : \"M/sec\"}\n",
                    interval * 0.1003, cpu, count, event);
    }
    require(fclose(file) == 0);
    measure(label, "", "SELECT * FROM read_perf('perf')", "perf", PERF_LINES);
    if (strcmp(syntax, "csv") == 0)
        measure("IMPORT of perf stat -x", "DROP TABLE IF EXISTS samples", "IMPORT 'perf'", "perf", PERF_LINES);
    unlink("perf");
}

static void time_csv(void) {
    run("CREATE TABLE made AS SELECT TIMESTAMP '2026-01-01' + n / 1600 * INTERVAL '1.000317 seconds' AS ts,"
        " 'node-' || n / 80 % 20 AS host, (n % 16)::integer AS cpu, 'event-' || n / 16 % 5 AS event,"
        " n * 2654435761 % 3000000019 AS value FROM generate_series(0, 9999999) AS n");
    measure("COPY TO JSON Lines", "", "COPY made TO 'rows' (FORMAT json)", "rows", CSV_ROWS);
    measure("COPY TO CSV", "", "COPY made TO 'rows' (FORMAT csv, HEADER)", "rows", CSV_ROWS);
    measure("read_csv, with guessing", "", "SELECT * FROM read_csv('rows')", "rows", CSV_ROWS);
    measure("COPY FROM CSV into a series table",
            "DROP TABLE IF EXISTS pmu; CREATE TABLE pmu (ts TIMESTAMP, host TEXT, cpu INTEGER, event TEXT, value "
            "BIGINT DELTA)"
            " WITH (series = 'event, host, cpu', time = 'ts')",
            "COPY pmu FROM 'rows' (FORMAT csv, HEADER)", "rows", CSV_ROWS);
    unlink("rows");
}

int main(void) {
    char folder[] = "/tmp/counterdb-bench-XXXXXX";
    Database *database = database_open(&(DatabaseOptions){0}, &err);
    require(database != NULL && mkdtemp(folder) != NULL && chdir(folder) == 0);
    connection = connection_open(database, &(ConnectionOptions){.file_access = FILES_ANY}, &err);
    require(connection != NULL);
    time_perf("read_perf, -x", "csv");
    time_perf("read_perf, text", "text");
    time_perf("read_perf, -j", "json");
    time_csv();
    rmdir(folder);
    connection_close(connection);
    return database_close(database) != 0;
}
