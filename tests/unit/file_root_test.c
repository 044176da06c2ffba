#include "sql/engine/connection.h"
#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[] = "/tmp/counterdb-root-XXXXXX";
static Database *database;
static Connection *connection;
static Error err;

static void write_file(const char *path) {
    FILE *file = fopen(path, "w");
    cr_assert(file != NULL && fputs("n\n1\n", file) >= 0 && fclose(file) == 0);
}

static void set_up(void) {
    cr_assert(mkdtemp(folder) != NULL && chdir(folder) == 0 && mkdir("root", S_IRWXU) == 0);
    write_file("private.csv");
    write_file("root/public.csv");
    cr_assert(symlink("../private.csv", "root/link") == 0 && symlink("..", "root/up") == 0 &&
              symlink("../new.csv", "root/dangling") == 0);
    char *root = realpath("root", NULL);
    database = database_open(&(DatabaseOptions){.threads = 1}, &err);
    connection =
        connection_open(database, &(ConnectionOptions){.file_access = FILES_UNDER_ROOT, .file_root = root}, &err);
    free(root);
    cr_assert(connection != NULL && connection_run(connection, "CREATE TABLE t (n INTEGER)", NULL, &err));
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) { return remove(path); }

static void tear_down(void) {
    connection_close(connection);
    cr_expect(database_close(database) == 0);
    nftw(folder, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

TestSuite(file_root, .init = set_up, .fini = tear_down);

static bool run(const char *before, const char *path, const char *after) {
    char sql[256];
    snprintf(sql, sizeof sql, "%s'%s'%s", before, path, after);
    return connection_run(connection, sql, NULL, &err);
}

Test(file_root, admits_what_is_under_it) {
    cr_expect(run("COPY t FROM ", "pub*.csv", ""), "%s", err.message);
    cr_expect(run("COPY t TO ", "out.csv", "") && access("root/out.csv", F_OK) == 0, "%s", err.message);
}

Test(file_root, keeps_every_reader_within) {
    static const char *const paths[] = {"../private.csv", "link", "up/private.csv", "../*.csv", "up/*.csv", "l*"};
    static const char *const readers[][2] = {{"COPY t FROM ", ""},
                                             {"IMPORT ", ""},
                                             {"SELECT * FROM read_csv(", ")"},
                                             {"SELECT * FROM read_perf(", ")"},
                                             {"SELECT * FROM read_prometheus(", ")"}};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        for (size_t j = 0; j < COUNT_OF(readers); j++) {
            cr_expect(!run(readers[j][0], paths[i], readers[j][1]) &&
                          strcmp(err.sqlstate, SQLSTATE_INSUFFICIENT_PRIVILEGE) == 0,
                      "%s%s: %s", readers[j][0], paths[i], err.message);
            cr_expect(strstr(paths[i], "private") != NULL || strstr(err.message, "private") == NULL);
        }
}

Test(file_root, keeps_the_writer_within) {
    cr_expect(!run("COPY t TO ", "../new.csv", "") && !run("COPY t TO ", "up/new.csv", "") &&
              !run("COPY t TO ", "link", ""));
    run("COPY t TO ", "dangling", "");
    cr_expect(access("new.csv", F_OK) != 0);
}
