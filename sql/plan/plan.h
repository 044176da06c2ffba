/* A plan: the tree of steps that answers a query. It lives in the statement's arena, and running it changes nothing
 * in it. Each step becomes one operator, and one line of EXPLAIN. */
#pragma once
#include "sql/plan/expr.h"
#include "storage/table/schema.h"

typedef struct Table Table;

typedef enum {
    PLAN_SCAN,
    PLAN_SOURCE, /* A table function, a file or a system table. */
    PLAN_VALUES,
    PLAN_FILTER,
    PLAN_PROJECT,
    PLAN_AGGREGATE, /* DISTINCT, UNION, INTERSECT and EXCEPT are built on it too. */
    PLAN_GAPFILL,
    PLAN_WINDOW,
    PLAN_JOIN,
    PLAN_SORT,
    PLAN_LIMIT,
    PLAN_APPEND, /* UNION ALL */
    PLAN_RECURSIVE,
    PLAN_WORKING_TABLE,
    PLAN_SHARED,
    PLAN_GENERATE_SERIES,
    PLAN_LATERAL
} PlanKind;

typedef struct {
    ColumnId *ids;
    uint32_t count;
} ColumnList;

/* Reads `columns[i]` of the table as `ids.ids[i]`. It gives one series after another, each in its stored order.
 * The scan itself sorts the filter's conjuncts into those on the series key, on time, and on the rest. */
typedef struct {
    const Table *table;
    const ScanColumn *columns;
    ColumnList ids;
    Expr *filter; /* Or NULL. */
} ScanPlan;

/* Gives the source's field i as `ids.ids[i]`. */
typedef struct {
    Source *source;
    ColumnList ids;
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
    Value start, finish; /* The range, without its end. NULL means the input's first or last bucket. */
    ColumnList groups;
    Fill *fills;
    uint32_t fill_count;
} GapfillPlan;

typedef enum { FRAME_ROWS, FRAME_RANGE, FRAME_GROUPS } FrameUnit;
typedef enum { BOUND_UNBOUNDED, BOUND_PRECEDING, BOUND_CURRENT, BOUND_FOLLOWING } BoundKind;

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
    ColumnId id;
} WindowCall;

/* Adds a column for each call. The input's columns pass through. */
typedef struct {
    ColumnList partition;
    SortKey *order;
    uint32_t order_count;
    WindowCall *calls;
    uint32_t call_count;
} WindowPlan;

typedef enum {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_SEMI,       /* Left rows that have a match. */
    JOIN_ANTI,       /* Left rows that have none. */
    JOIN_EXISTS,     /* Every left row, with `mark` telling whether it has one. */
    JOIN_IN,         /* The same, but by the rules of IN for the last key: NULL where NULLs leave the answer open. */
    JOIN_SINGLE,     /* A left join that fails on a second match. */
    JOIN_RIGHT_SEMI, /* Right rows that have a match. */
    JOIN_RIGHT_ANTI  /* Right rows that have none. */
} JoinKind;

static inline bool join_gives_pairs(JoinKind kind) { return kind <= JOIN_FULL || kind == JOIN_SINGLE; }
static inline bool join_tracks_right(JoinKind kind) {
    return kind == JOIN_RIGHT || kind == JOIN_FULL || kind >= JOIN_RIGHT_SEMI;
}
static inline bool join_tracks_left(JoinKind kind) {
    return kind != JOIN_INNER && kind != JOIN_RIGHT && kind < JOIN_RIGHT_SEMI;
}
static inline bool join_has_mark(JoinKind kind) { return kind == JOIN_EXISTS || kind == JOIN_IN; }

typedef struct {
    Expr *left, *right;    /* Of one type, each over its own input. */
    Comparison comparison; /* EQUAL or NOT_DISTINCT, except in `asof`. */
} JoinKey;

/* The right input is held in memory and the left streams past it, so the planner puts the smaller on the right.
 * With no keys, every pair is tried. */
typedef struct {
    JoinKind kind;
    JoinKey *keys;
    uint32_t key_count;
    Expr *condition; /* What else a match must meet, over both inputs; or NULL. */
    JoinKey *asof;   /* Or NULL. Of the matches that meet this inequality, only the nearest counts. INNER or LEFT. */
    ColumnId mark;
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
    Expr *wanted; /* For the optimiser: what the steps above ask of the rows; or NULL. */
} SharedPlan;

/* generate_series with arguments that depend on the row: repeats each input row for each value, given as `id`. The
 * bounds have the type of `id`, BIGINT or TIMESTAMP, and the step that type or INTERVAL. */
typedef struct {
    Expr *start, *stop, *step;
    ColumnId id;
} SeriesPlan;

/* A LATERAL join that no other join can stand for: runs `query`, an EXPR_SUBQUERY of any number of rows and columns,
 * for each input row, and gives the pairs that meet `condition`. The columns keep their ids. */
typedef struct {
    Expr *query, *condition;
    bool keeps_unmatched;
} LateralPlan;

struct Plan {
    PlanKind kind;
    Plan **children;
    uint32_t child_count;
    uint32_t height; /* Roughly, the steps on the longest path down; the planner's guard against deep recursion. */
    /* The columns that steps above use, each once, in no special order except at the top of a query or subquery. */
    ColumnList outputs;
    double estimated_rows;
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
        SeriesPlan series;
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
