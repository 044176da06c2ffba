/* The state that one statement's binding and optimising share, and the constructors that both use.
 *
 * A NULL result means that `err` is set, and every constructor gives NULL when handed one, so calls may nest and be
 * checked once. Expressions may be shared, so a change makes a copy; nodes have one parent, and change in place. */
#pragma once
#include "sql/plan/expr_tools.h"

/* MAX_CALLS bounds a SELECT's aggregates and window functions, and a statement's subqueries. */
enum { MAX_PLAN_HEIGHT = 2000, MAX_PLAN_COLUMNS = 1 << 20, MAX_CALLS = 10000 };
/* A new call is compared with only the first so many, to see if it repeats one. */
enum { MOST_COMPARED = 256 };

typedef struct {
    Plan *scan;      /* That reads it; or NULL. */
    double distinct; /* An estimate of how many values it has; 0 if unknown. */
    uint32_t depth;  /* For an EXPR_OUTER column: how many subqueries enclose the query that has it. */
    uint32_t label;  /* Scratch: columns with the same fresh label form a set. */
    bool any_case;   /* Named by a file, whose author did not think of SQL's quotes. */
    bool qualified;  /* Its name for EXPLAIN has its table's in front. */
} PlannedColumn;

typedef struct {
    Plan **items;
    uint32_t count;
} PlanList;

typedef struct {
    const Session *session;
    Arena *arena;
    Error *err;
    /* The executor's `evaluate_constant`, for folding. */
    bool (*evaluate)(const Expr *expr, const Session *session, Arena *arena, Value *out, Error *err);
    Field *columns; /* By ColumnId, like `facts`. Both move as they grow. */
    PlannedColumn *facts;
    uint32_t column_count, last_label;
    Type *parameter_types; /* Set while a statement is only being described. */
    PlanList subqueries;   /* The plans of finished EXPR_SUBQUERYs. */
    PlanList shared;       /* The plans of PLAN_SHARED nodes, each after those that it reads. */
    PlanList readers;      /* Those nodes. */
    /* The last field that `plan_follows_time` looked at, since it is often asked about twice. */
    struct {
        const Table *table;
        int32_t column;
        bool rises;
    } last_field;
} Planner;

#define PLANNER_ARRAY(p, T, count) ARENA_ARRAY((p)->arena, T, count, (p)->err)
/* For any of the structs of `items` and `count`. */
#define LIST_PUSH(p, list, item) ARENA_PUSH((p)->arena, (list).items, (list).count, item, (p)->err)

MUST_USE static inline bool push_expr(Planner *p, ExprList *list, Expr *expr) {
    return expr != NULL && LIST_PUSH(p, *list, expr);
}
MUST_USE static inline bool push_column(Planner *p, ColumnList *list, ColumnId id) {
    return ARENA_PUSH(p->arena, list->ids, list->count, id, p->err);
}
MUST_USE static inline bool push_conjuncts(Planner *p, ExprList *list, Expr *condition) {
    return expr_split_conjuncts(p->arena, condition, list, p->err);
}

/* Sets the error, at a place in the statement or 0, and gives NULL. */
PRINTF_LIKE(4, 5) void *fail_at(Planner *p, uint32_t position, const char *sqlstate, const char *format, ...);
/* These two add to the error that is set, and give NULL. `nearest` may have found nothing. */
void *place_error(Planner *p, uint32_t position);
void *suggest(Planner *p, const Nearest *nearest);
void *fail_too_complex(Planner *p);

/* Expressions. A constant of TYPE_NULL has no type yet: it is NULL, a string, or a parameter that is being described,
 * whose number from 1 is in `as.u`. `make_cast` gives it one. */

/* A reference to a column that did not exist before. */
MUST_USE Expr *new_column(Planner *p, const char *name, Type type);
MUST_USE Expr *make_column(Planner *p, ColumnId id);
MUST_USE Expr *make_constant(Planner *p, Type type, Datum datum);
MUST_USE Expr *make_null(Planner *p, Type type);
MUST_USE Expr *make_boolean(Planner *p, bool value);
MUST_USE Expr *make_bigint(Planner *p, int64_t value);
MUST_USE Expr *make_expr(Planner *p, ExprKind kind, Type type, Expr *const *args, uint32_t count);
MUST_USE Expr *make_not(Planner *p, Expr *arg);
MUST_USE Expr *make_is_null(Planner *p, Expr *arg);
MUST_USE Expr *make_and(Planner *p, Expr *a, Expr *b);
MUST_USE Expr *make_or(Planner *p, Expr *a, Expr *b);
/* An EXPR_AND or EXPR_OR of any number of terms, even none. */
MUST_USE Expr *make_junction(Planner *p, ExprKind kind, ExprList terms);
MUST_USE Expr *make_compare(Planner *p, Comparison comparison, Expr *a, Expr *b);
MUST_USE Expr *make_case(Planner *p, Expr *when, Expr *then, Expr *otherwise);
MUST_USE Expr *make_coalesce(Planner *p, Expr *a, Expr *b);
/* The cast must exist. */
MUST_USE Expr *make_cast(Planner *p, Expr *expr, Type type);
/* Picks the overload, and casts `args` to suit it. */
MUST_USE const Function *resolve_call(Planner *p, const char *name, Expr **args, uint32_t count, Type *result);
MUST_USE Expr *make_call(Planner *p, const char *name, Expr **args, uint32_t count);
MUST_USE Expr *make_operator(Planner *p, const char *symbol, Expr *a, Expr *b);

/* `expr` with each argument passed through `change`; a copy only if one changed. */
typedef Expr *ExprChange(Planner *p, Expr *expr, void *context);
MUST_USE Expr *map_arguments(Planner *p, Expr *expr, ExprChange *change, void *context);
/* Puts `values[i]` in place of each expression of `kind`, EXPR_COLUMN or EXPR_OUTER, that names `ids.ids[i]`. */
MUST_USE Expr *substitute(Planner *p, Expr *expr, ExprKind kind, ColumnList ids, Expr *const *values);

/* Nodes. */

MUST_USE Plan *make_plan(Planner *p, PlanKind kind, Plan *const *children, uint32_t count);
/* The top of the statement's plan, a subquery's or a shared one. Others may point to it, and in the end the optimiser
 * puts the real top node in its place. */
MUST_USE Plan *make_top(Planner *p, Plan *plan, ColumnList outputs);
/* One row of no columns. */
MUST_USE Plan *make_single_row(Planner *p);
MUST_USE Plan *make_filter(Planner *p, Plan *input, Expr *condition);
/* Gives `input` itself if there are no conditions. */
MUST_USE Plan *make_filters(Planner *p, Plan *input, ExprList conditions);
MUST_USE Plan *make_join(Planner *p, JoinKind kind, Plan *left, Plan *right, ExprList conditions);
MUST_USE Plan *make_limit(Planner *p, Plan *input, uint64_t offset, uint64_t count);
MUST_USE Plan *make_sort(Planner *p, Plan *input, SortKey *keys, uint32_t count);

/* These build up a node's contents, starting from zero, and give a reference to the column that has the value. They
 * reuse an equal one; a projection also passes a plain column through. */
MUST_USE Expr *add_projected(Planner *p, ProjectPlan *project, Expr *expr, const char *name);
MUST_USE Expr *add_group_key(Planner *p, AggregatePlan *aggregate, Expr *key, const char *name);
MUST_USE Expr *add_aggregate(Planner *p, AggregatePlan *aggregate, Aggregate call, Type result);
/* The same for a plain call by name. `arg` may be NULL for none, so check it first. */
MUST_USE Expr *add_named_aggregate(Planner *p, AggregatePlan *aggregate, const char *name, Expr *arg);
bool same_aggregate(const Aggregate *a, const Aggregate *b);
/* Always a new column. */
MUST_USE bool add_projected_as(Planner *p, ProjectPlan *project, Expr *expr, ColumnId id);
/* Gives `input` itself if there is nothing to compute. */
MUST_USE Plan *make_project(Planner *p, Plan *input, ProjectPlan project);
MUST_USE Plan *make_aggregate(Planner *p, Plan *input, AggregatePlan aggregate);
/* Has `*plan` compute one expression, and gives a reference to it. */
MUST_USE Expr *project_one(Planner *p, Plan **plan, Expr *expr, const char *name);
/* Has `*plan` compute a ranking function over `window`, which has no calls yet, and gives a reference to it. */
MUST_USE Expr *rank_rows(Planner *p, Plan **plan, WindowPlan window, const char *function);
MUST_USE static inline Expr *number_rows(Planner *p, Plan **plan, WindowPlan window) {
    return rank_rows(p, plan, window, "row_number");
}
/* Keeps `count` rows of each partition, after the first `offset`. */
MUST_USE Plan *limit_partitions(Planner *p, Plan *input, WindowPlan window, uint64_t offset, uint64_t count);

/* Gives a fresh label to every column that `plan` could give, or that is in the list. */
uint32_t label_plan(Planner *p, const Plan *plan);
uint32_t label_columns(Planner *p, ColumnList columns);
/* These two add to the latest set. The second always gives true, to serve a `PartVisitor`. */
void label_also(Planner *p, const Plan *plan);
bool label_column(ColumnId id, void *planner);
bool uses_label(const Planner *p, const Expr *expr, uint32_t label);
bool uses_only_label(const Planner *p, const Expr *expr, uint32_t label);
