/* The latest statements, for sys.queries. Any thread may use it. */
#pragma once
#include "sql/bind/system_tables.h"
#include <pthread.h>

enum { QUERY_LOG_ENTRIES = 1000, QUERY_LOG_SQL_SIZE = 4096 };

typedef struct {
    int64_t query_id, connection_id;
    int64_t started, wall_ns;
    uint64_t rows;
    Text user, sql;
    Text error; /* Empty if it succeeded. */
} LoggedQuery;

/* Start from `(QueryLog){.budget = b, .lock = PTHREAD_MUTEX_INITIALIZER}`. */
typedef struct {
    Budget *budget;
    pthread_mutex_t lock;  /* For all below. */
    LoggedQuery **entries; /* A ring. Each is one allocation, with its text behind it. */
    size_t capacity;
    uint64_t added;
} QueryLog;

/* Copies the query. It goes unrecorded if there is no memory for it. */
void query_log_add(QueryLog *log, LoggedQuery query);
void query_log_reset(QueryLog *log);

extern const SystemTable query_log_tables[];
