#include "sql/engine/database.h"
#include "sql/profile/profile.h"
#include "sql/session/machine_memory.h"
#include "sql/statements/state.h"
#include "storage/disk/disk.h"
#include <stdlib.h>

/* The rest is for the program around us, and for what the allocator wastes. */
enum { DEFAULT_MEMORY_PERCENT = 75, OVERDRAFT_PERCENT = 60 };

/* An overdraft may double the limit, but takes only part of what the machine has left. */
static void set_limits(Budget *budget, size_t limit) {
    size_t machine = machine_memory();
    budget->limit = limit != 0 ? limit : machine / 100 * DEFAULT_MEMORY_PERCENT;
    size_t left = machine - MIN(budget->limit, machine);
    budget->ceiling = budget->limit + MIN(budget->limit, left / 100 * OVERDRAFT_PERCENT);
}

static Store *open_store(Database *database, const DatabaseOptions *options, Error *err) {
    if (options->open_store != NULL)
        return options->open_store(options->host, &database->budget, database->pool, err);
    return (options->exclusive ? store_open_exclusive : store_open_lazily)(options->directory, &database->budget,
                                                                           database->pool, err);
}

Database *database_open(const DatabaseOptions *options, Error *err) {
    memory_prepare();
    Database *database = calloc(1, sizeof *database); /* It holds the budget, so none can pay for it. */
    if (database == NULL) {
        error_set_errno(err, "could not open the database");
        return NULL;
    }
    Budget *budget = &database->budget;
    set_limits(budget, options->memory_limit);
    database->log = (QueryLog){.budget = budget, .lock = PTHREAD_MUTEX_INITIALIZER};
    database->schemas = options->schemas;
    database->host = options->host;
    database->warn = options->warn;
    database->pool = pool_create(budget, options->threads, err);
    database->profiles = database->pool != NULL ? profile_history_create(budget, err) : NULL;
    database->store = database->profiles != NULL ? open_store(database, options, err) : NULL;
    if (database->store == NULL) {
        database_close(database);
        return NULL;
    }
    readers_init(&database->readers, budget, database->store);
    return database;
}

size_t database_close(Database *database) {
    if (database == NULL)
        return 0;
    query_log_reset(&database->log);
    profile_history_destroy(database->profiles);
    store_close(database->store);
    pool_destroy(database->pool);
    size_t leaked = atomic_load(&database->budget.used);
    free(database);
    return leaked;
}

Budget *database_budget(Database *database) { return &database->budget; }
Budget *database_reader_budget(Database *database) { return &database->readers.budget; }
Pool *database_pool(Database *database) { return database->pool; }
Store *database_store(Database *database) { return database->store; }
void *database_host(const Database *database) { return database->host; }
