/* Operators push rows up the plan's tree.
 *
 * `run` makes an operator give all its rows to its parent. A leaf cuts its work into morsels, which the pool's threads
 * carry up through each `consume` until an operator keeps them. That operator ran the leaf from its own `run`, so when
 * the leaf returns it has seen all its input, and becomes the source of morsels in turn.
 *
 * Rows have an order, though threads work on them at once: by `Worker.morsel`, then as emitted within the morsel.
 * An operator that passes rows on in that order has a `flush`. Morsels beneath it run in waves, and it is flushed
 * between waves, on the query's own thread. So no thread ever waits for another's turn, or for a slow client.
 *
 * Every call into an operator goes through the functions here, which is where profiling and cancellation hook in. */
#pragma once
#include "sql/plan/plan.h"
#include "storage/base/pool.h"
#include "storage/base/vector_verify.h"

typedef struct Operator Operator;
typedef struct Query Query;
typedef struct Profiler Profiler;

/* A batch within a query. `columns` has a place for every ColumnId, and is valid for the emitting node's outputs.
 * A consumer may fill in the places of its own columns, and pass the same array on. `count` is never 0. */
typedef struct {
    uint32_t count;
    Vector **columns;
} Rows;

/* One thread's part in a query. */
typedef struct {
    _Alignas(CACHE_LINE) Query *query;
    size_t index;    /* Below `query->worker_count`; 0 is the query's own thread. */
    uint64_t morsel; /* Its place in the order of rows. */
    bool leads;      /* It is the query's own thread, and all earlier morsels are complete and flushed. */
    Arena scratch;   /* Rewound when the `consume` or the morsel that allocated from it returns. */
    Arena lasting;
    struct Memos *memos;
    IdentityLog identities; /* For `vector_verify`. */
    bool retrying;          /* The evaluator met an error, and is finding out whether it was in a row that counts. */
} Worker;

typedef struct {
    const char *name;
    size_t size; /* Of the operator's own struct, which begins with an `Operator` and starts zeroed. */
    /* Optional: sets it up, once the children are open. */
    bool (*open)(Operator *self, Error *err);
    /* Optional: work before `run`, once its subqueries have their values, whose outcome its parent may ask for. */
    bool (*prepare)(Operator *self, Error *err);
    /* NULL runs each child in turn. It may be called again after `close`, on a struct zeroed and opened anew. */
    bool (*run)(Operator *self, Error *err);
    /* Takes rows from the child that is running; called by many threads at once. */
    bool (*consume)(Operator *self, Worker *worker, Rows *rows, Error *err);
    /* Optional: this worker's morsel has no more rows for it. It may still emit what it was holding back. */
    bool (*end_morsel)(Operator *self, Worker *worker, Error *err);
    /* Optional: every morsel so far is complete. */
    bool (*flush)(Operator *self, Error *err);
    /* Optional: frees what is not in `arena`. Also called after a failure, even of `open`. */
    void (*close)(Operator *self);
} OperatorClass;

/* Each worker's own, so that counting needs no atomics. */
typedef struct {
    _Alignas(CACHE_LINE) uint64_t rows_in;
    uint64_t rows_out;
    uint64_t blocks_read, blocks_skipped, blocks_summarised;
} OperatorCounts;

struct Operator {
    const OperatorClass *class;
    const Plan *plan; /* NULL for the operator that takes the query's result. */
    Query *query;
    Operator *parent, **children; /* Those of its plan, then the subqueries in its expressions that run only once. */
    uint32_t child_count;
    uint32_t id; /* Its index in `query->operators`. */
    bool is_open, is_prepared;
    /* Whether `consume` keeps the running child's rows instead of passing them on. Set it before running the child. */
    bool keeps_rows;
    bool scatters_rows; /* It may give a row twice, or one batch as several. Set it before running the first child. */
    atomic_bool satisfied; /* It wants no more rows. Operators beneath it stop early if they can. */
    size_t wave_size;      /* Kept from one `operator_produce` to the next. */
    const char *method;    /* For the profile: its plan's, unless the data made it take another; or NULL. */
    Budget budget;
    Arena arena; /* On `budget`; for `open` and `run`, not for workers. */
    OperatorCounts *counts;
};

struct Query {
    const QueryPlan *plan;
    struct Sink *sink;
    const Session *session;
    const Cancel *cancel;
    Pool *pool;
    Profiler *profiler; /* NULL unless the query is being profiled. */
    Budget budget;
    Arena arena;
    Worker *workers;
    size_t worker_count;
    uint64_t next_morsel;
    atomic_size_t rows_in_order; /* How many rows of this wave had to be kept in order. */
    Operator **operators;        /* Parents before their children. */
    uint32_t operator_count;
    struct OnceResult *once;      /* The results of subqueries that run only once. */
    const struct OuterRow *outer; /* Within a subquery, the values of its EXPR_OUTER columns. */
};

/* Does one morsel's work. It may emit rows. */
typedef bool Morsel(Operator *self, Worker *worker, size_t index, Error *err);

/* Has a child give all its rows to its parent. Only from `run`. */
MUST_USE bool operator_run(Operator *child, Error *err);
/* Runs `count` morsels that emit rows, on all threads. Only from `run`. It stops early, and succeeds, once the rows
 * are no longer wanted. */
MUST_USE bool operator_produce(Operator *self, size_t count, Morsel *morsel, Error *err);
/* The same for work that emits nothing: building, merging, sorting. */
MUST_USE bool operator_parallel(Operator *self, size_t count, Morsel *task, Error *err);
/* The same again, for code that serves an operator and has a context of its own. */
typedef bool Task(void *context, Worker *worker, size_t index, Error *err);
MUST_USE bool operator_tasks(Operator *self, size_t count, Task *task, void *context, Error *err);
/* Hands rows to the parent. Only within `operator_produce`, `consume`, `end_morsel` or `flush`. */
MUST_USE bool operator_emit(Operator *self, Worker *worker, Rows *rows, Error *err);
/* The same for a batch whose column i is `ids.ids[i]`. It may be empty. */
MUST_USE bool operator_emit_batch(Operator *self, Worker *worker, ColumnList ids, Batch *batch, Error *err);
/* The same for the rows that `mask` holds, if any. */
MUST_USE bool operator_emit_masked(Operator *self, Worker *worker, Rows *rows, const uint64_t *mask, Error *err);
/* Whether anyone above still wants rows. A loop that emits many should ask. */
bool operator_is_wanted(const Operator *self);

static inline Type query_column_type(const Query *query, ColumnId id) { return query->plan->columns[id].type; }
/* Zeroed room in the operator's arena for one `size` for each worker. Align the struct to CACHE_LINE. */
MUST_USE void *operator_locals(Operator *self, size_t size, Error *err);
/* Gives `out` a column array of its own, not filled in, from the worker's scratch space. */
MUST_USE bool rows_create(Worker *worker, uint32_t count, Rows *out, Error *err);
/* Sets the columns `ids` of `out` to those of `in`, with only the `out->count` rows that `mask` holds. */
MUST_USE bool rows_filter(Worker *worker, const Rows *in, ColumnList ids, const uint64_t *mask, Rows *out, Error *err);
