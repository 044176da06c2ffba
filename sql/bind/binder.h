/* What the binder's files share. It builds a plan that is plainly right, clause by clause, and leaves speed to the
 * optimiser. Failures are as in planner.h. */
#pragma once
#include "sql/bind/bind.h"
#include "sql/plan/planner.h"

typedef struct Cte Cte;       /* cte.c */
typedef struct Select Select; /* select.h */

typedef struct {
    Planner planner;
    Parameters parameters;
    uint32_t nesting;
    uint32_t view_position; /* While a view is bound, where the statement names it. */
    Cte *views;
    bool in_stored_view; /* It means the same to every connection, so temporary tables are hidden from it. */
    bool reads_temporary;
    bool withholds; /* See withheld.h. */
    /* Text that is bound more than once could multiply without end, so that work has a limit. */
    uint32_t repeating;
    size_t repeated_work;
    /* Running counts, by which a CTE or a target learns what it has. */
    uint32_t queries, volatile_calls, unrepeatables, working_table_reads;
} Binder;

/* The rows of one item of FROM. */
typedef struct {
    const Plan *plan;
    Expr *present; /* Once it is wanted: a column that is NULL only where an outer join found no row. */
} FromItem;

/* A column that a name can refer to. */
typedef struct {
    const char *table; /* Or NULL. */
    const char *name;
    ColumnId id;
    bool wall_clock;
    bool merged;         /* By USING, so that only its qualified name finds it. */
    FromItem *from_item; /* Of `table`. NULL if a LATERAL reference has mixed its rows with others. */
} Visible;

typedef struct {
    Visible *items;
    uint32_t count;
} Namespace;

/* What FROM gives. */
typedef struct {
    Plan *plan;
    Namespace names;
} Input;

typedef struct {
    const char *name;
    Expr *expr;
    bool wall_clock; /* Kept here because planning replaces `expr`. */
} Output;

/* A bound query. Its outputs are still to be computed from the plan's columns, and constants may still lack a type. */
typedef struct {
    Plan *plan;
    Output *items;
    uint32_t count;
} Result;

typedef struct Scope {
    Binder *binder;
    Planner *planner;
    struct Scope *parent;
    uint32_t depth; /* How many subqueries enclose it. Columns of a lesser depth are EXPR_OUTER. */
    Input input;
    Cte *ctes; /* The nearest first. */
    Select *select;
    const char *clause; /* For errors. */
    bool allows_aggregates, allows_windows, allows_series, allows_fills, allows_aliases;
} Scope;

/* scope.c */

/* An empty scope for a query within `parent`. `deeper` is for one that runs for each of the parent's rows. */
Scope scope_within(Scope *parent, bool deeper);
/* A copy for one clause, in which aggregates and the like are not allowed. */
Scope scope_for(const Scope *scope, const char *clause);
/* Guards a recursion, which costs as much `work` as so many expression nodes. After success, call `leave`. */
MUST_USE bool enter(Binder *binder, uint32_t position, size_t work);
static inline void leave(Binder *binder) { binder->nesting--; }
/* Accounts for an expression that is about to be used several times. */
MUST_USE bool reuse(Scope *scope, const Expr *expr, size_t times);
MUST_USE Expr *bind_column(Scope *scope, const Ast *ast);
/* Adds an output for each column of `*` or `t.*`. */
MUST_USE bool expand_star(Scope *scope, const Ast *star, Result *result);
bool scope_has_column(const Scope *scope, const char *name);
/* A column of `owner`, as `scope` refers to it. */
MUST_USE Expr *refer_to(const Scope *scope, const Scope *owner, ColumnId id);

/* whole_row.c: `t.*`, or `t` where no column has that name. */

/* Notes that all the input's names come from its plan. */
MUST_USE bool set_from_item(Planner *p, Input *input);
bool is_whole_row(const Scope *scope, const Ast *ast);
MUST_USE bool bind_whole_row(Scope *scope, const Ast *ast, ExprList *fields);
/* True, or NULL where an outer join found no row. */
MUST_USE Expr *bind_row_presence(Scope *scope, const Ast *ast);

/* expr.c. Only a constant that has no type yet has TYPE_NULL. */

MUST_USE Expr *bind_expr(Scope *scope, const Ast *ast);
/* The same, with TEXT for what has no type. */
MUST_USE Expr *bind_typed(Scope *scope, const Ast *ast);
/* For a BOOLEAN of which only truth matters, so that NULL and false are alike. `what` names its place in errors. */
MUST_USE Expr *bind_condition(Scope *scope, const Ast *ast, const char *what);
/* The name that PostgreSQL gives a result column that has no alias. */
const char *default_name(const Ast *ast);

/* coerce.c. These accept NULL as a failure. */

MUST_USE Expr *settle_type(Planner *p, Expr *expr);
MUST_USE Expr *require_type(Planner *p, Expr *expr, Type type, const char *what);
/* Widens `*type` to take `expr` too. `what` is as in "CASE types ... cannot be matched". */
MUST_USE bool widen_type(Planner *p, Type *type, const Expr *expr, const char *what);
Type numeric_type_for(Planner *p, const Expr *expr, Type numeric);
/* Casts them all to the type that they have in common. */
MUST_USE bool unify_types(Planner *p, Expr **exprs, uint32_t count, const char *what);
MUST_USE Expr *assign_to(Planner *p, Expr *expr, const BindTarget *target);
MUST_USE Expr *cast_as_written(Scope *scope, Expr *expr, const AstType *type, uint32_t position);
/* Folds an expression that must be constant, and reports what goes wrong with it. */
MUST_USE bool constant_value(Planner *p, Expr *expr, const char *what, Value *out);

/* compare.c */

MUST_USE Expr *compare_values(Planner *p, Comparison comparison, Expr *a, Expr *b, uint32_t position);
MUST_USE Expr *compare_rows(Scope *scope, Comparison comparison, ExprList a, ExprList b, uint32_t position);
/* The fields of `(a, b)`, or else the one value. */
MUST_USE bool bind_row(Scope *scope, const Ast *ast, ExprList *row);
MUST_USE Expr *bind_comparison(Scope *scope, const Ast *ast);
MUST_USE Expr *bind_between(Scope *scope, const Ast *ast);
MUST_USE Expr *bind_in_list(Scope *scope, const Ast *ast);
/* ANY or ALL over an array. */
MUST_USE Expr *bind_array_test(Scope *scope, const Ast *ast);
/* With `negated`, IS NOT NULL, which for a row is not the opposite. */
MUST_USE Expr *bind_null_test(Scope *scope, const Ast *operand, bool negated);

/* array.c */

/* An AST_ARRAY. `cast` is the array type written after it, which its elements then take; or NULL. */
MUST_USE Expr *bind_array(Scope *scope, const Ast *ast, const AstType *cast);
/* Adds a constant array's elements, or one NULL for a NULL. `untyped` makes its strings like string literals. */
MUST_USE bool list_elements(Planner *p, const Expr *array, bool untyped, ExprList *elements);

/* time_zone.c */

/* Whether a value made from these, before they are cast, is a wall-clock time. One instant among them makes it none. */
bool are_wall_clock(Expr *const *exprs, size_t count, size_t stride);
bool gives_wall_clock(const char *function, ExprList args);
/* Gives a copy if the mark must change. Only timestamps take it. */
MUST_USE Expr *mark_wall_clock(Planner *p, Expr *expr, bool wall_clock);
MUST_USE Expr *bind_at_time_zone(Scope *scope, const Ast *ast);
MUST_USE Expr *bind_time_bucket(Scope *scope, const Ast *ast);
/* The arguments after a bucket's width and time, by name or in order. The first is a zone, and may be skipped. */
MUST_USE bool bind_optional_arguments(Scope *scope, const Ast *ast, const char *const names[3], Expr *out[3]);

/* subquery.c */

/* The query of a subquery. It must have `width` columns, unless that is 0. */
MUST_USE bool bind_subquery_rows(Scope *scope, const AstQuery *query, uint32_t width, Result *result);
MUST_USE Expr *make_scalar_subquery(Scope *scope, Plan *plan, Expr *value);
/* The value of a query that has `width` columns and at most one row. */
MUST_USE Expr *bind_scalar_subquery(Scope *scope, const AstQuery *query, uint32_t column, uint32_t width);
MUST_USE Expr *bind_exists(Scope *scope, const AstQuery *query);
/* For a PLAN_LATERAL; it materializes `result`. */
MUST_USE Expr *make_lateral_query(Scope *scope, Result *result);
/* ANY or ALL over a query. `truth_only` is as for `bind_condition`. */
MUST_USE Expr *bind_quantified(Scope *scope, const Ast *ast, bool truth_only);

/* call.c */

bool is_call_of(const Ast *ast, const char *name);
MUST_USE Expr *bind_call(Scope *scope, const Ast *ast);
MUST_USE bool bind_arguments(Scope *scope, AstList asts, ExprList *args);
/* Among the functions that users may call; NULL, with no error, if there is none. */
const Function *find_function(const Scope *scope, const char *name);
/* Like `resolve_call`, for what `find_function` gave. */
MUST_USE const Function *choose_overload(Planner *p, const Function *first, ExprList args, Type *result);
MUST_USE Expr *call_function(Planner *p, const Function *first, ExprList args);
void *fail_unknown_function(Planner *p, const Ast *call);

/* counters.c */

bool is_counter_function(const char *name);
/* For `increment`, the value; for the others, the arguments of the aggregate that `*aggregate` names. */
MUST_USE bool bind_counter_arguments(Scope *scope, const Ast *call, ExprList *args, const char **aggregate);
/* Has a scan read one more thing, unless it does already. */
MUST_USE Expr *scan_column(Planner *p, Plan *scan, ScanColumn column);

/* from.c */

/* Joins the items onto `scope->input`, which may have no plan yet. */
MUST_USE bool bind_from(Scope *scope, AstFromList from);
MUST_USE bool bind_table(Scope *scope, const Table *table, const char *alias, Input *out);

/* bind.c */

/* The outermost scope of a statement. */
Scope binder_begin(const BindContext *context, Binder *binder, const char *clause, Error *err);
MUST_USE bool binder_finish(Binder *binder, Result *result, QueryPlan *out);

/* values.c */

/* With `targets`, each cell is assigned to its column, and may be DEFAULT. */
MUST_USE bool bind_values(Scope *scope, const AstValues *values, const BindTarget *targets, Result *out);
MUST_USE Expr *bind_default(Scope *scope, const BindTarget *target);
/* A value for `target`, which may be NULL for any. */
MUST_USE Expr *bind_assigned(Scope *scope, const Ast *cell, const BindTarget *target);

/* query.c, set_operation.c, select.c */

/* `scope` is the query's own, from `scope_within`. */
MUST_USE bool bind_any_query(Scope scope, const AstQuery *query, Result *out);
/* Has the plan compute the outputs, which become columns, each another. */
MUST_USE bool materialize(Planner *p, Result *result);
MUST_USE bool column_ids(Planner *p, const Result *materialized, ColumnList *ids);
MUST_USE bool bind_set_operation(Scope *scope, AstSetOperation set, Result *out);
/* Puts the outputs of each input, as the types of `columns`, into a step of PLAN_APPEND or PLAN_RECURSIVE. */
MUST_USE Plan *make_append(Planner *p, PlanKind kind, Result *inputs, uint32_t count, const Result *columns);
/* New columns, named after the first input's, of the types that the inputs have in common. */
MUST_USE bool united_columns(Planner *p, const Result *inputs, uint32_t count, const char *what, Result *out);
MUST_USE bool drop_duplicates(Planner *p, Result *result);
/* With its ORDER BY, but not its LIMIT. */
MUST_USE bool bind_select(Scope *scope, const AstQuery *query, Result *out);
/* Sorts the result of VALUES or of a set operation. */
MUST_USE bool order_result(Scope *scope, AstOrder order, Result *result);

/* cte.c */

MUST_USE bool define_ctes(Scope *scope, const AstQuery *query);
/* NULL, with no error, if there is none. */
Cte *find_cte(const Scope *scope, const AstRelation *name);
void offer_cte_names(const Scope *scope, Nearest *nearest);
/* The outputs of these two are columns. */
MUST_USE bool read_cte(Scope *scope, Cte *cte, uint32_t position, Result *out);
MUST_USE bool read_view(Scope *scope, const AstRelation *name, const AstQuery *query, AstNames columns, Result *out);
