/* A program that forks, has default signal handlers, and unloads the library. test_sharing.py runs its cases. */
#include "client/counterdb.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *library_path;
static void *library;
static counterdb_error error;

#define CALL(name) ((__typeof__(counterdb_##name) *)dlsym(library, "counterdb_" #name))

static void report(bool succeeded) {
    if (!succeeded)
        dprintf(STDOUT_FILENO, "%s\n", error.message);
}

static void run(counterdb *db, const char *sql) { report(CALL(execute)(db, sql, &error)); }

static counterdb *open_database(const char *location) { return CALL(open)(location, NULL, &error); }

static void await_close(const int *ends) {
    close(ends[1]);
    if (read(ends[0], &(char){0}, 1) != 0)
        _exit(1);
}

static int use_in_child(void) {
    counterdb *db = open_database("db");
    run(db, "CREATE TABLE t AS SELECT 1 AS n");
    counterdb_result *result = CALL(query)(db, "SELECT * FROM generate_series(1, 100000)", &error);
    int ends[2], status = 0;
    if (pipe(ends) == 0 && fork() == 0) {
        await_close(ends);
        run(db, "DELETE FROM t");
        report(CALL(next)(result, &error) != COUNTERDB_FAILED);
        report(CALL(connect)(db, &error) != NULL);
        CALL(result_free)(result);
        CALL(close)(db);
        run(open_database("db"), "INSERT INTO t VALUES (100)");
        return 0;
    }
    CALL(result_free)(result);
    run(db, "INSERT INTO t VALUES (10)");
    close(ends[1]);
    wait(&status);
    CALL(close)(db);
    return status != 0;
}

static int outlive_parent(void) {
    int ends[2];
    if (pipe(ends) == 0 && fork() == 0) {
        run(open_database("db"), "BEGIN; CREATE TABLE t (n INTEGER)");
        if (fork() == 0)
            await_close(ends);
        _exit(0);
    }
    wait(NULL);
    run(open_database("db"), "SET lock_timeout = '30s'; CREATE TABLE t (n INTEGER)");
    return puts("written") < 0;
}

static int raise_signals(void) {
    counterdb *db = open_database("db");
    int ends[2];
    char sql[100];
    if (pipe(ends) == 0 && fork() == 0)
        _exit(read(ends[0], sql, 1) != 1);
    close(ends[0]);
    snprintf(sql, sizeof sql, "COPY (SELECT * FROM generate_series(1, 1000000)) TO '/dev/fd/%d'", ends[1]);
    run(db, sql);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, 10000});
    run(db, "CREATE TABLE t AS SELECT random() FROM generate_series(1, 100000)");
    run(db, "COPY (SELECT * FROM generate_series(1, 100000)) TO 'rows.csv'");
    return 0;
}

static long mapped_bytes(void) {
    char line[100] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (file == NULL || fgets(line, sizeof line, file) == NULL)
        abort();
    fclose(file);
    return strtol(line, NULL, 10) * sysconf(_SC_PAGESIZE);
}

static int unload(void) {
    long before = 0;
    for (int round = 0; round < 8; round++) {
        counterdb *db = CALL(open)(NULL, &(counterdb_options){.threads = 1}, &error);
        run(db, "SELECT i::TEXT FROM generate_series(1, 200000) t (i) ORDER BY 1");
        CALL(close)(db);
        dlclose(library);
        library = dlopen(library_path, RTLD_NOW);
        before = round == 2 ? mapped_bytes() : before;
    }
    return printf("%ld\n", mapped_bytes() - before) < 0;
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        int (*run)(void);
    } cases[] = {{"fork", use_in_child}, {"orphan", outlive_parent}, {"signals", raise_signals}, {"unload", unload}};
    library = count == 3 ? dlopen(library_path = arguments[1], RTLD_NOW) : NULL;
    for (size_t i = 0; library != NULL && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(cases[i].name, arguments[2]) == 0)
            return cases[i].run();
    return 2;
}
