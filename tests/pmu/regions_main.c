/* Counts a long region, and a short one after it, into the database that it is given, and prints their CPU times. It
 * may be given events too. */
#include "client/counterdb.h"
#include "storage/base/clock.h"
#include <inttypes.h>
#include <stdio.h>

static bool spin(counterdb *db, const char *name, int64_t cpu_ns, counterdb_error *error) {
    if (!counterdb_region_begin(db, name, error))
        return false;
    int64_t start = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), taken = 0;
    while (taken < cpu_ns)
        taken = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start;
    return counterdb_region_end(db, error) && printf("%" PRId64 "\n", taken) > 0;
}

int main(int argc, char **argv) {
    counterdb_error error;
    counterdb *db = counterdb_open(argv[1], NULL, &error);
    bool ok = db != NULL && (argc < 3 || counterdb_region_events(db, argv[2], &error)) &&
              spin(db, "long", 24000000, &error) && spin(db, "short", 100000, &error) &&
              counterdb_execute(db, "SELECT 1", &error);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    counterdb_close(db);
    return !ok;
}
