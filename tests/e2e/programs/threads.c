/* Regions that each do a whole number of units of work, while other threads and processes do more. */
#include "counterdb.h"
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void work(int units) {
    for (volatile int i = 0; i < units * 200000; i++) {
    }
}

static counterdb *begin(const char *region) {
    counterdb *db = counterdb_open(NULL, NULL, NULL);
    if (db == NULL || !counterdb_region_begin(db, region, NULL))
        exit(1);
    return db;
}

static void end_after(counterdb *db, int units) {
    work(units);
    if (!counterdb_region_end(db, NULL))
        exit(1);
}

static void run_child(void) {
    if (fork() == 0) {
        end_after(begin("in the child"), 1);
        _exit(0);
    }
    wait(NULL);
}

static void *run_thread(void *unused) {
    work(5);
    end_after(begin("other thread"), 3);
    return unused;
}

int main(int count, char **arguments) {
    end_after(begin(count > 1 ? "after exec" : "alone"), 1);
    if (count > 1)
        return 0;

    counterdb *db = begin("forks");
    work(1);
    run_child();
    end_after(db, 1);

    pthread_t thread;
    db = begin("waits");
    if (pthread_create(&thread, NULL, run_thread, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    end_after(db, 1);

    db = begin("forks among threads");
    if (fork() == 0)
        _exit(0);
    wait(NULL);
    end_after(db, 1);
    return execl(arguments[0], arguments[0], "again", NULL);
}
