/* A plan: the tree of nodes that answers a query. It lives in the statement's arena, and running it changes nothing
 * in it. Each node becomes one operator, and one line of EXPLAIN. */
#pragma once
#include "sql/plan/expr.h"
#include "storage/base/time_zone.h"
#include "storage/table/schema.h"

typedef struct Table Table;

/* Every kind of node. X(PLAN_LIMIT, limit) stands for the planner's `limit_node` (node.h) and the executor's
 * `limit_operator` (exec/operator.h); without either, the program does not link. */
#define PLAN_NODES(X)                                                                             \
    X(PLAN_SCAN, scan)                                                                            \
    X(PLAN_SOURCE, source) /* A table function, a file or a system table. */                      \
    X(PLAN_VALUES, values)                                                                        \
    X(PLAN_FILTER, filter)                                                                        \
    X(PLAN_PROJECT, project)                                                                      \
    X(PLAN_AGGREGATE, aggregate) /* DISTINCT, UNION, INTERSECT and EXCEPT are built on it too. */ \
    X(PLAN_GAPFILL, gapfill)                                                                      \
    X(PLAN_WINDOW, window)                                                                        \
    X(PLAN_JOIN, join)                                                                            \
    X(PLAN_SORT, sort)                                                                            \
    X(PLAN_LIMIT, limit)                                                                          \
    X(PLAN_APPEND, append) /* UNION ALL */                                                        \
    X(PLAN_RECURSIVE, recursive)                                                                  \
    X(PLAN_WORKING_TABLE, working_table)                                                          \
    X(PLAN_SHARED, shared)                                                                        \
    X(PLAN_GENERATE_SERIES, generate_series)                                                      \
    X(PLAN_LATERAL, lateral)

#define PLAN_KIND(kind, name) kind,
typedef enum { PLAN_NODES(PLAN_KIND) } PlanKind;

typedef struct {
    ColumnId *ids;
    uint32_t count;
} ColumnList;

/* Of the rows of each series that meet a scan's filter, only so many of the first and of the last matter. */
typedef struct {
    uint32_t first, last;
    Expr **values; /* And from there on, those up to one where each of these is not NULL. */
    uint32_t value_count;
    Expr *bucket;   /* If not NULL, what is counted is instead its values, over all series together. */
    uint32_t joins; /* For a bucket: how many joins above drop whole series. */
} SeriesEnds;

/* Reads `columns[i]` of the table as `ids.ids[i]`. It gives one series after another, each in its stored order.
 * The scan itself sorts the filter's conjuncts into those on the series key, on time, and on the rest. */
typedef struct {
    const Table *table;
    const ScanColumn *columns;
    ColumnList ids;
    Expr *filter;    /* Or NULL. */
    SeriesEnds ends; /* For METHOD_SERIES_ENDS and METHOD_END_BUCKETS. */
} ScanPlan;

/* Gives the source's field i as `ids.ids[i]`. */
typedef struct {
    Source *source;
    ColumnList ids;
    Expr *filter; /* Or NULL. A source that reads a table may skip rows that fail it; the node above drops them. */
} SourcePlan;

/* `cells` go row by row and use no column. A SELECT without FROM is one row of no columns. */
typedef struct {
    Expr **cells;
    size_t row_count;
    ColumnList ids;
} ValuesPlan;

/* Adds `exprs[i]` as the new column `ids.ids[i]`. The input's columns pass through. */
typedef struct {
    Expr **exprs;
    ColumnList ids;
} ProjectPlan;

typedef struct {
    ColumnId column;
    bool descending, nulls_first;
} SortKey;

typedef struct {
    const Function *function;
    Expr **args; /* Without the direct ones. */
    uint32_t arg_count;
    const Value *direct;
    bool distinct, descending;
    Expr *filter; /* Or NULL. */
    ColumnId id;
} Aggregate;

/* Gives `keys[i]` as `key_ids.ids[i]`. With no keys there is always one row. For an aggregate with an ORDER BY of its
 * own, the planner sorts the input and sets `ordered`. */
typedef struct {
    Expr **keys;
    ColumnList key_ids;
    Aggregate *aggregates;
    uint32_t aggregate_count;
    bool ordered;
} AggregatePlan;

typedef enum { FILL_LOCF, FILL_INTERPOLATE } FillMethod;

typedef struct {
    FillMethod method;
    ColumnId from, id;
} Fill;

/* Adds a row for each bucket that a group lacks, with NULL in the other columns, then computes `fills`. */
typedef struct {
    ColumnId bucket;
    Type width_type; /* INTERVAL for buckets of timestamps, or BIGINT for buckets of that type. */
    Value width;
    TimeZone zone;
    Value start, finish; /* The range, without its end. NULL means the input's first or last bucket. */
    ColumnList groups;
    Fill *fills;
    uint32_t fill_count;
} GapfillPlan;

typedef struct {
    BoundKind kind;
    Type type; /* BIGINT, or for RANGE also DOUBLE or INTERVAL, to suit the order's column. */
    Datum offset;
} FrameBound;

typedef struct {
    const Function *function; /* A window function or an aggregate. */
    ColumnList args;
    const Value *direct;
    bool descending, distinct, filtered;
    ColumnId filter; /* A BOOLEAN column, if `filtered`. */
    FrameUnit unit;
    FrameBound start, end;
    FrameExclusion exclusion;
    ColumnId id;
} WindowCall;

/* How the order of series serves a window. */
typedef enum {
    SERIES_ORDER_NONE,     /* The input must be sorted. */
    SERIES_ORDER_PEERS,    /* The window asks for no order within a series. */
    SERIES_ORDER_FORWARD,  /* By time. */
    SERIES_ORDER_BACKWARD, /* By time, descending. */
} SeriesOrder;

/* Adds a column for each call. The input's columns pass through. */
typedef struct {
    ColumnList partition;
    SortKey *order;
    uint32_t order_count;
    WindowCall *calls;
    uint32_t call_count;
    SeriesOrder series_order; /* For METHOD_STREAMING. */
    uint32_t group_limit;     /* For METHOD_GROUP_LIMIT: the rows that are wanted of each partition. */
} WindowPlan;

static inline bool join_gives_pairs(JoinKind kind) { return kind <= JOIN_FULL || kind == JOIN_SINGLE; }
static inline bool join_tracks_right(JoinKind kind) {
    return kind == JOIN_RIGHT || kind == JOIN_FULL || kind >= JOIN_RIGHT_SEMI;
}
static inline bool join_tracks_left(JoinKind kind) {
    return kind != JOIN_INNER && kind != JOIN_RIGHT && kind < JOIN_RIGHT_SEMI;
}
/* Whether a left row without a match has no effect. */
static inline bool join_needs_match(JoinKind kind) {
    return kind == JOIN_INNER || kind == JOIN_RIGHT || kind == JOIN_SEMI || kind >= JOIN_RIGHT_SEMI;
}
static inline bool join_has_mark(JoinKind kind) { return kind == JOIN_EXISTS || kind == JOIN_IN; }

typedef struct {
    Expr *left, *right;    /* Of one type, each over its own input. */
    Comparison comparison; /* EQUAL or NOT_DISTINCT, except in `asof`. */
    bool is_guard; /* It equates a part of the condition with TRUE. Rows for which that fails are left to the condition.
                    */
} JoinKey;

/* A join's left key `index`, over the key columns of the scan at the end of its chain of first inputs. */
typedef struct {
    Expr *value;
    uint32_t index;
} SeriesKey;

/* What the join's keys say about which series of that scan, and which of their times, can match. */
typedef struct {
    const Table *table;
    SeriesKey *keys;
    uint32_t key_count, time_key;
    bool has_time;
} SeriesMatch;

/* The right input is held in memory and the left streams past it, so the planner puts the smaller on the right.
 * With no keys, every pair is tried. */
typedef struct {
    JoinKind kind;
    JoinKey *keys;
    uint32_t key_count;
    Expr *condition; /* What else a match must meet, over both inputs; or NULL. */
    JoinKey *asof;   /* Or NULL. Of the matches that meet this inequality, only the nearest counts. INNER or LEFT. */
    ColumnId mark;
    uint32_t in_keys;  /* For JOIN_IN: how many of the keys, the last, follow the rules of IN. */
    uint32_t time_key; /* For METHOD_SERIES_JOIN: the key that equates the times. */
    SeriesMatch series_match;
} JoinPlan;

typedef struct {
    SortKey *keys;
    uint32_t key_count;
    uint64_t limit; /* Only so many rows are wanted; UINT64_MAX for all. A PLAN_LIMIT above does the cutting. */
} SortPlan;

typedef struct {
    uint64_t offset, count;
} LimitPlan;

/* Gives column `inputs[c].ids[i]` of child c as `ids.ids[i]`. A PLAN_RECURSIVE runs its first child, then its second
 * again and again with the last round's rows as the working table, until a round gives none. */
typedef struct {
    ColumnList *inputs;
    ColumnList ids;
    bool distinct; /* PLAN_RECURSIVE only: drops rows that were seen before. */
} AppendPlan;

/* Gives column i of the nearest PLAN_RECURSIVE above, whose `append.ids.ids[0]` is `owner`, as `ids.ids[i]`. */
typedef struct {
    ColumnId owner;
    ColumnList ids;
} WorkingTablePlan;

/* A leaf that gives output `inputs.ids[i]` of `plan` as `ids.ids[i]`. Several leaves, in subqueries too, have the same
 * `plan`, which uses no EXPR_OUTER. It runs once in the statement, and they all get the same rows in the same order. */
typedef struct {
    Plan *plan;
    ColumnList inputs, ids;
    Expr *wanted; /* For the optimiser: what the nodes above ask of the rows; or NULL. */
} SharedPlan;

/* generate_series with arguments that depend on the row: repeats each input row for each value, given as `id`. The
 * bounds have the type of `id`, BIGINT or TIMESTAMP, and the step that type or INTERVAL. */
typedef struct {
    Expr *start, *stop, *step;
    ColumnId id;
} GenerateSeriesPlan;

/* A LATERAL join that no other join can stand for: runs `query`, an EXPR_SUBQUERY of any number of rows and columns,
 * for each input row, and gives the pairs that meet `condition`. The columns keep their ids. */
typedef struct {
    Expr *query, *condition;
    bool keeps_unmatched;
} LateralPlan;

/* How an operator does its job. */
typedef enum {
    METHOD_ONLY, /* There was nothing to choose. */
    METHOD_HASH,
    METHOD_PARTITIONWISE,
    METHOD_TOTALS, /* Of a scan: the aggregate above needs none of its rows. */
    METHOD_SERIES_ENDS,
    METHOD_END_BUCKETS,
    METHOD_NESTED_LOOP,
    METHOD_ASOF,
    METHOD_SERIES_JOIN,
    METHOD_NUMBERING,
    METHOD_STREAMING,
    METHOD_SORTED,
    METHOD_GROUP_LIMIT,
    METHOD_RADIX,
    METHOD_TOP_N
} Method;

/* For EXPLAIN and profiles. NULL for METHOD_ONLY. */
const char *method_name(Method method);
/* What a series join falls back on. */
Method join_general_method(const JoinPlan *join);
/* The DISTINCT form of its function's class, if it is called so. */
const AggregateClass *aggregate_class_of(const Aggregate *call);

/* Sizes that the planner and the executor both go by: the groups whose table fits the cache, and the rows that give a
 * few morsels of a useful size. */
enum { GROUPS_IN_CACHE = 15 * BATCH_ROWS, MIN_PARTITIONED_ROWS = 96 * BATCH_ROWS };
/* The rows of a longer series are not put in one morsel for the sake of its groups. */
enum { LONGEST_PARTITIONED_SERIES = 16 * BATCH_ROWS };

typedef enum {
    ORDER_NONE,
    ORDER_RUNS,  /* Time mostly ascends in long runs, as after a join. Only speed may depend on that. */
    ORDER_SERIES /* The scan's rows, each at most once. They come series by series, in time order, if that is requested.
                  */
} RowOrder;

/* What a node's rows still have of the series that they came from. */
typedef struct {
    const Plan *scan; /* The one at the end of the chain of first inputs, if its columns get this far; else NULL. */
    RowOrder order;
    bool row_wise;     /* If the scan left a row out, only the rows made from that one would be missing here. */
    ColumnList copies; /* Columns that equal the scan's `originals`. */
    ColumnId *originals;
} Properties;

/* What the nodes above ask of the morsels in which a node's rows come. */
typedef struct {
    bool serial;             /* One at a time, in order. */
    bool in_waves;           /* Their rows wait to be put in order, so they should be small. */
    bool any_order;          /* Nothing depends on the order of the rows. */
    bool whole_series;       /* No series is divided between two. */
    bool last_first;         /* The last are the likeliest to matter, and should run first. They keep their numbers. */
    uint64_t partition_keys; /* Series that agree in these key columns, by their bits, should share one. */
    bool partition_times;    /* If not, then at least their rows of one time should. */
} Request;

static inline bool requests_partitions(Request request) {
    return request.partition_keys != 0 || request.partition_times;
}

struct Plan {
    PlanKind kind;
    Plan **children;
    uint32_t child_count;
    uint32_t height; /* Roughly, the nodes on the longest path down; the planner's guard against deep recursion. */
    /* The columns that nodes above use, each once, in no special order except at the top of a query or subquery. */
    ColumnList outputs;
    double estimated_rows;
    /* These three are set by the physical pass. */
    Method method;
    Properties properties;
    Request request;
    union {
        ScanPlan scan;
        SourcePlan source;
        ValuesPlan values;
        Expr *filter;
        ProjectPlan project;
        AggregatePlan aggregate;
        GapfillPlan gapfill;
        WindowPlan window;
        JoinPlan join;
        SortPlan sort;
        LimitPlan limit;
        AppendPlan append;
        WorkingTablePlan working_table;
        SharedPlan shared;
        GenerateSeriesPlan series;
        LateralPlan lateral;
    };
};

/* A whole statement's plan. Result column i is `root->outputs.ids[i]`, and is called `fields[i].name`. */
typedef struct {
    Plan *root;
    const Field *fields;
    const Field *columns; /* The type of each ColumnId, and its name for EXPLAIN. */
    uint32_t column_count;
    Plan **tops; /* Of the shared plans and the subqueries, then the root. */
    uint32_t top_count;
} QueryPlan;
