/* A database: its tables, memory budget, threads and recent history. Any thread may use it. */
#pragma once
#include "sql/session/session.h"

typedef struct Store Store;
typedef struct SystemSchema SystemSchema; /* bind/system_tables.h */

#define COUNTERDB_DATABASE_NAME "counterdb"

/* All zero is a database in memory, with the defaults. */
typedef struct {
    const char *directory;
    bool exclusive;      /* Keeps other processes out of the directory. */
    size_t threads;      /* 0 for one for each CPU. */
    size_t memory_limit; /* 0 for a share of the machine's or the cgroup's memory. */
    /* A program's own system tables, views and functions. The array ends with {0}, and outlives the database. */
    const SystemSchema *schemas;
    void *host; /* For those, through `database_host`. */
    /* Optional: told of trouble that fails no statement. Without it, the connection that met it gets a notice. */
    void (*warn)(void *host, const char *message);
    /* Optional: makes the store in place of `directory`. The database then owns it. */
    Store *(*open_store)(void *host, Budget *budget, Pool *pool, Error *err);
} DatabaseOptions;

MUST_USE Database *database_open(const DatabaseOptions *options, Error *err);
/* Its connections must be closed. Accepts NULL. Gives the bytes that it leaked. */
size_t database_close(Database *database);

/* For rows that wait to be read. Writes come before it. */
Budget *database_reader_budget(Database *database);
Pool *database_pool(Database *database);
Store *database_store(Database *database);
void *database_host(const Database *database);
