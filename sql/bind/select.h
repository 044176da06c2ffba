/* One SELECT while it is bound. All its clauses are first bound over the columns of FROM; an aggregate, a window
 * function or a fill is noted here and stands there as the column that will hold it. Then the steps are stacked:
 *
 *     FROM, WHERE, grouping, HAVING, gap filling, windows, generate_series, QUALIFY, DISTINCT, ORDER BY
 *
 * and each expression above the grouping is rewritten over the group keys. */
#pragma once
#include "sql/bind/binder.h"

typedef struct {
    const Ast *ast; /* NULL for a column of `*`. */
    const char *name;
    Expr *expr;
    bool wall_clock;
    bool many_rows; /* It has an aggregate, a window function or a fill. */
    bool is_volatile;
} Target;

typedef struct {
    Expr *expr;
    bool descending, nulls_first;
} OrderKey;

typedef struct {
    OrderKey *items;
    uint32_t count;
} Order;

/* A call of an aggregate or a window function, with its overload chosen. */
typedef struct {
    Aggregate call;
    Type result;
    bool wall_clock;
    Order order;           /* Of its input, if that matters. */
    ExprList distinct_row; /* For count(DISTINCT (a, b)). */
} AggregateUse;

typedef struct {
    Aggregate call;
    ExprList partition;
    Order order;
    FrameUnit unit;
    FrameBound start, end;
    FrameExclusion exclusion;
} WindowUse;

typedef struct {
    FillMethod method;
    Expr *from;
    ColumnId id;
} FillUse;

/* A generate_series. For unnest and its kin it counts the places of arrays, which are computed beneath it. */
typedef struct {
    GenerateSeriesPlan series;
    ProjectPlan arrays;
    Expr *place; /* NULL for a plain generate_series. */
} Expansion;

struct Select {
    const AstSelect *ast;
    struct {
        Target *items;
        uint32_t count;
    } targets;
    uint32_t many_row_calls;

    bool grouped;
    AggregatePlan aggregate;
    /* Those that need their input arranged first. */
    struct {
        AggregateUse *items;
        uint32_t count;
    } arranged;
    /* With ROLLUP or CUBE, for each grouping set a bit for each key that it leaves out. */
    struct {
        uint64_t *items;
        uint32_t count;
    } sets;
    Expr *set_column, *set_key; /* Beneath the aggregation, and above. */
    Expr *present;              /* NULL in the row that stands in for an empty input. */
    uint32_t input_label;

    struct {
        WindowUse *items;
        uint32_t count;
    } windows;

    /* time_bucket_gapfill: the call of time_bucket that it stands for, or NULL. */
    Expr *bucket;
    GapfillPlan gapfill;
    struct {
        FillUse *items;
        uint32_t count;
    } fills;

    bool has_series;
    Expansion expansion;
};

/* select.c. The first two accept a NULL `select`. */

bool is_alias(const Select *select, const char *name);
const Target *find_usable_alias(const Select *select, const char *name);
void offer_aliases(const Select *select, Nearest *nearest);
MUST_USE Expr *bind_alias(Scope *scope, const Target *target);

/* order.c */

/* The target that an item of `clause` names by its position or its bare name; else NULL in `*target`. */
MUST_USE bool find_target(Scope *scope, const Ast *item, const char *clause, const Target **target);
/* With `by_target`, as at the end of a query, items may name targets. */
MUST_USE bool bind_order(Scope *scope, AstOrder order, bool by_target, Order *out);
MUST_USE bool bind_order_key(Scope *scope, AstSortKey key, bool by_target, Order *out);
bool same_order(Order a, Order b);
/* Leaves out keys that cannot matter. */
MUST_USE bool project_order(Planner *p, ProjectPlan *project, Order order, SortKey **keys, uint32_t *count);
MUST_USE bool project_partition(Planner *p, ProjectPlan *project, ExprList exprs, ColumnList *partition);
MUST_USE Plan *sort_by(Planner *p, Plan *input, Order order);

/* aggregate.c */

/* What aggregates and window functions have in common. `scope` is the one for the arguments. */
MUST_USE bool bind_aggregate_use(Scope *scope, const Ast *ast, AggregateUse *use);
MUST_USE Expr *bind_aggregate(Scope *scope, const Ast *ast);
MUST_USE Plan *plan_aggregation(Planner *p, Select *select, Plan *input);

/* group.c */

MUST_USE bool bind_group_by(Scope *scope);
MUST_USE Expr *bind_grouping(Scope *scope, const Ast *ast);
/* Rewrites an expression over the group keys, if there is grouping; `input_label` must be set. */
MUST_USE bool regroup(Planner *p, Select *select, Expr **expr);
MUST_USE Plan *aggregate_by_sets(Planner *p, Select *select, Plan *input);
MUST_USE Plan *repeat_for_sets(Planner *p, Select *select, Plan *input);

/* window.c */

MUST_USE Expr *bind_window_call(Scope *scope, const Ast *ast);
bool window_each_expr(WindowUse *use, SlotVisitor *visit, void *context);
MUST_USE Plan *plan_windows(Planner *p, WindowUse *uses, uint32_t count, Plan *input);

/* gapfill.c */

MUST_USE Expr *bind_gapfill(Scope *scope, const Ast *ast);
MUST_USE Expr *bind_fill(Scope *scope, const Ast *ast);
/* Before regrouping: checks the bucket, and takes the range that the call left open from `where`, which may be NULL. */
MUST_USE bool prepare_gapfill(Planner *p, Select *select, Expr *where);
MUST_USE Plan *plan_gapfill(Planner *p, Select *select, Plan *input);

/* table_function.c */

/* A table function in the select list. */
bool expands_array(const Function *function);
MUST_USE Expr *bind_series_target(Scope *scope, const Ast *call, const Function *function);
MUST_USE Plan *plan_expansion(Planner *p, Expansion expansion, Plan *input);
