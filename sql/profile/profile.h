/* EXPLAIN ANALYZE: runs a query with each operator's own costs counted, remembers the result, and draws it. */
#pragma once
#include "sql/bind/system_tables.h"
#include "sql/exec/query.h"
#include "storage/base/buffer.h"

/* A database's latest profiles, which the sys tables show. Any thread may use it. */
MUST_USE ProfileHistory *profile_history_create(Budget *budget, Error *err);
/* Accepts NULL. */
void profile_history_destroy(ProfileHistory *history);

typedef struct {
    int64_t query_id; /* As in sys.queries. */
    /* The whole statement, EXPLAIN ANALYZE included, and its parameters: the simulator runs it again. */
    Text sql;
    const Type *parameter_types;
    const Value *parameters;
    uint32_t parameter_count;
    bool writes;   /* Then it is never run again. */
    int64_t width; /* The columns that the tree may take, which is held to between 80 and 100; 0 for 100. */
} ProfileRequest;

/* Takes the place of `query_run`. Adds the profile to the history, and appends the drawn tree to `out` as lines that
 * each end in a newline. The query's session gives the settings, the snapshot, the history and the user. */
MUST_USE bool profile_query(Query *query, const ProfileRequest *request, Buffer *out, Error *err);

/* sys.profile, sys.last_profile and sys.profile_events. */
extern const SystemTable profile_tables[];
/* sys.cpus, sys.events, sys.metrics and sys.event_aliases. */
extern const SystemTable cpu_tables[];
