/* Runs a plan. */
#pragma once
#include "sql/exec/operator.h"

/* Where a query's rows go. Batches have the result's columns, of any shape and perhaps not loaded. */
typedef struct Sink {
    const char *name; /* For the profile: "Result", "Insert". */
    /* If set, `take` gets the rows in order, on the query's own thread, which it may keep as long as it likes.
     * If not, all workers call it at once, and the order is that of `worker->morsel`. */
    bool ordered;
    bool (*take)(struct Sink *self, Worker *worker, Batch *batch, Error *err);
    /* Optional, for an unordered sink: every morsel so far is complete. On the query's own thread. */
    bool (*flush)(struct Sink *self, Error *err);
    /* Optional: there are no more rows. */
    bool (*finish)(struct Sink *self, Error *err);
} Sink;

typedef struct {
    const Session *session;
    const Cancel *cancel;
    Pool *pool;
    Budget *budget;
} QuerySetting;

/* Builds the operators. `plan` and `sink` must outlive the query. */
MUST_USE Query *query_create(const QueryPlan *plan, Sink *sink, QuerySetting setting, Error *err);
/* Once. Afterwards the operators' counts, methods and peaks can still be read. */
MUST_USE bool query_run(Query *query, Error *err);
/* Accepts NULL. */
void query_destroy(Query *query);

/* The profiler's hooks. This one runs `work` on the given worker's thread, and charges what it costs to the operator,
 * less what nested calls charge to others. */
typedef bool ProfiledWork(void *context);
bool profiler_charge(Profiler *profiler, size_t worker, uint32_t operator_id, ProfiledWork *work, void *context);
/* Runs a whole morsel or task of `op`. Those of one `kind` do like work, so a simulation may take a sample of them. */
bool profiler_run_morsel(Profiler *profiler, const Operator *op, uintptr_t kind, ProfiledWork *work, void *context);
/* After the last of them. */
void profiler_end_morsels(Profiler *profiler);
