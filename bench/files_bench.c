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

static void write_mpstat(FILE *file, int seconds, int cpus) {
    fputs("Linux 6.1.0 (node) \t2026-01-01 \t_x86_64_\t(64 CPU)\n", file);
    for (int second = 0; second < seconds; second++) {
        char clock[32];
        snprintf(clock, sizeof clock, "%02d:%02d:%02d", second / 3600 % 24, second / 60 % 60, second % 60);
        fprintf(
            file,
            "\n%s     CPU    %%usr   %%nice    %%sys %%iowait    %%irq   %%soft  %%steal  %%guest  %%gnice   %%idle",
            clock);
        for (int cpu = 0; cpu < cpus; cpu++) {
            fprintf(file, "\n%s    %4d", clock, cpu);
            for (int column = 0; column < 10; column++) {
                uint64_t random = hash_word(hash_word(second, cpu), column);
                fprintf(file, " %7.2f", (double)(random % (column % 9 == 0 ? 10000 : 300)) / 100);
            }
        }
        fputs("\n", file);
    }
}

static void write_pcm(FILE *file, int seconds, int cpus) {
    static const char *const names[] = {"EXEC",   "IPC",   "FREQ",  "AFREQ",  "L3MISS",
                                        "L2MISS", "L3HIT", "L2HIT", "C0res%", "TEMP"};
    static const double scales[] = {0.1, 3, 1, 1, 2e4, 2e4, 0.01, 1, 100, 70};
    fputs("System,System", file);
    for (int column = 0; column < 10 * cpus; column++)
        fprintf(file, ",Core%d (Socket 0)", column / 10);
    fputs("\nDate,Time", file);
    for (int column = 0; column < 10 * cpus; column++)
        fprintf(file, ",%s", names[column % 10]);
    for (int second = 0; second < seconds; second++) {
        fprintf(file, "\n2026-01-01,%02d:%02d:%02d.125", second / 3600 % 24, second / 60 % 60, second % 60);
        for (int column = 0; column < 10 * cpus; column++)
            fprintf(file, ",%.3g", (double)(hash_word(second, column) % 1000) / 1000 * scales[column % 10]);
    }
    fputs("\n", file);
}

/* The small memory limit shows that reading needs no more for a large file. */
static void time_tool(const char *tool, void (*write_file)(FILE *file, int seconds, int cpus)) {
    enum { SECONDS = 15000, CPUS = 64, VALUES = SECONDS * CPUS * 10 };
    char label[64];
    FILE *file = fopen("tool", "w");
    require(file != NULL);
    write_file(file, SECONDS, CPUS);
    require(fclose(file) == 0);
    Connection *usual = connection;
    Database *small = database_open(&(DatabaseOptions){.memory_limit = 16 << 20}, &err);
    require(small != NULL &&
            (connection = connection_open(small, &(ConnectionOptions){.file_access = FILES_ANY}, &err)) != NULL);
    snprintf(label, sizeof label, "read_tool, %s, in 16 MB", tool);
    measure(label, "", "SELECT * FROM read_tool('tool')", "tool", VALUES);
    connection_close(connection);
    require(database_close(small) == 0);
    connection = usual;
    snprintf(label, sizeof label, "IMPORT of %s", tool);
    measure(label, "DROP TABLE IF EXISTS tool_samples", "IMPORT 'tool'", "tool", VALUES);
    unlink("tool");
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

/* The argument "tools" leaves out the rest. */
int main(int argc, char **argv) {
    char folder[] = "/tmp/counterdb-bench-XXXXXX";
    Database *database = database_open(&(DatabaseOptions){0}, &err);
    require(database != NULL && mkdtemp(folder) != NULL && chdir(folder) == 0);
    connection = connection_open(database, &(ConnectionOptions){.file_access = FILES_ANY}, &err);
    require(connection != NULL);
    time_tool("mpstat", write_mpstat);
    time_tool("PCM", write_pcm);
    if (argc < 2 || strcmp(argv[1], "tools") != 0) {
        time_perf("read_perf, -x", "csv");
        time_perf("read_perf, text", "text");
        time_perf("read_perf, -j", "json");
        time_csv();
    }
    rmdir(folder);
    connection_close(connection);
    return database_close(database) != 0;
}
