/* What it costs that a directory can be shared: a process that has it to itself, and then several together.
 *
 * It uses only counterdb.h, so it can be linked with another release, and `alone` as its argument stops it before the
 * sharing. The directory is under TMPDIR. Each figure is the best of several rounds' means. */
#include "client/counterdb.h"
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 10, COMMITS = 200, WRITERS = 4 };

static const char INSERT[] = "INSERT INTO t VALUES (1)";
static char directory[256];
static counterdb_error error;
static counterdb *db, *other;

static void require(bool ok) {
    if (!ok) {
        fprintf(stderr, "ERROR: %s\n", error.message);
        exit(1);
    }
}

static counterdb *open_database(void) {
    counterdb *opened = counterdb_open(directory, NULL, &error);
    require(opened != NULL);
    return opened;
}

static double now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void run(const char *sql) { require(counterdb_execute(db, sql, &error)); }

static void run_then_read_elsewhere(const char *sql) {
    run(sql);
    require(counterdb_execute(other, "SELECT count(*) FROM t", &error));
}

static void run_in_processes(const char *sql) {
    fflush(stdout);
    for (int i = 0; i < WRITERS; i++) {
        if (fork() != 0)
            continue;
        db = open_database();
        for (int commit = 0; commit < COMMITS; commit++)
            run(sql);
        _exit(0);
    }
    for (int status = 0; wait(&status) > 0;)
        require(status == 0);
    run("TRUNCATE t; CHECKPOINT");
}

static double time_us(void (*action)(const char *sql), const char *sql, int repeats) {
    double best = 1e18;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now_us();
        for (int i = 0; i < repeats; i++)
            action(sql);
        double mean = (now_us() - start) / repeats;
        best = mean < best ? mean : best;
    }
    return best;
}

static void time_alone(void) {
    printf("alone, SELECT 1: %.2f us\n", time_us(run, "SELECT 1", 5000));
    printf("alone, one series' sum: %.2f us\n", time_us(run, "SELECT sum(v) FROM m WHERE k = 7", 2000));
    printf("alone, a one-row commit: %.1f us\n", time_us(run, INSERT, COMMITS));
}

static void time_together(void) {
    other = open_database();
    printf("beside an idle opener, a one-row commit: %.1f us\n", time_us(run, INSERT, COMMITS));
    printf("that, and the other's query that sees it: %.1f us\n", time_us(run_then_read_elsewhere, INSERT, COMMITS));
    counterdb_close(other);
    run("TRUNCATE t; CHECKPOINT");
    printf("%d processes, each commit: %.1f us\n", WRITERS, time_us(run_in_processes, INSERT, 1) / WRITERS / COMMITS);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    return remove(path);
}

int main(int count, char **arguments) {
    snprintf(directory, sizeof directory, "%s/counterdb-XXXXXX",
             getenv("TMPDIR") != NULL ? getenv("TMPDIR") : P_tmpdir);
    require(mkdtemp(directory) != NULL);
    db = open_database();
    run("CREATE TABLE t (n INTEGER); CREATE TABLE m WITH (series = 'k', time = 'ts') AS "
        "SELECT i % 100 AS k, i / 100 AS ts, i AS v FROM generate_series(0, 99999) s (i)");
    time_alone();
    if (count < 2 || strcmp(arguments[1], "alone") != 0)
        time_together();
    counterdb_close(db);
    return nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
