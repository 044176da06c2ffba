#include "sql/plan/subqueries.h"
#include "sql/session/optimizations.h"

typedef struct {
    Planner *planner;
    ColumnList *outer;
} Collection;

static bool collect_node(const Expr *expr, void *context) {
    Collection *collection = context;
    return expr->kind != EXPR_OUTER || column_list_find(*collection->outer, expr->column) >= 0 ||
           push_column(collection->planner, collection->outer, expr->column);
}

static bool collect_slot(Expr **slot, void *collection) { return expr_walk(*slot, collect_node, collection); }

bool collect_outer_columns(Planner *p, Plan *plan, ColumnList *outer) {
    for (uint32_t i = 0; i < plan->child_count; i++)
        if (!collect_outer_columns(p, plan->children[i], outer))
            return false;
    return node_each_expr(plan, collect_slot, &(Collection){p, outer});
}

/* Where a subquery stands. */
typedef struct {
    Plan **input;   /* NULL if it cannot be joined to anything. */
    bool sometimes; /* Not every row reaches it, so it must not fail for those that do not. */
    bool required;  /* Only rows for which it is `wanted` are kept. */
    bool wanted;
} Place;

static bool become(Expr *expr, const Expr *value) {
    if (value != NULL)
        *expr = *value;
    return value != NULL;
}

static Correlated correlated_of(const Expr *expr) {
    uint32_t outer_count = expr->arg_count - expr->subquery.tested;
    return (Correlated){
        .plan = expr->subquery.plan, .outer = {(ColumnId *)expr->subquery.outer, outer_count}, .args = expr->args};
}

/* Without a join, an IN that is not correlated would be run again for each value that it tests. */
static bool may_join(const Planner *p, Place place, const Correlated *query) {
    return place.input != NULL && (query->outer.count == 0 || use_optimization(p->session, OPTIMIZE_DECORRELATION));
}

/* Leaves the subquery to the executor, as a plan that gives `value`. */
static bool finish(Planner *p, Expr *expr, Plan *plan, Expr *value) {
    if (p->subqueries.count >= MAX_CALLS)
        return fail_too_complex(p);
    Expr *column = project_one(p, &plan, value, "subquery");
    if (column == NULL || (plan = make_top(p, plan, (ColumnList){0})) == NULL)
        return false;
    expr->subquery.plan = plan;
    expr->subquery.form = SUBQUERY_READY;
    return push_column(p, &plan->outputs, column->column) && LIST_PUSH(p, p->subqueries, plan);
}

static bool finish_exists(Planner *p, Expr *expr, Plan *plan) {
    AggregatePlan aggregate = {0};
    Expr *found =
        make_compare(p, COMPARE_GREATER, add_named_aggregate(p, &aggregate, "count", NULL), make_bigint(p, 0));
    return finish(p, expr, make_aggregate(p, make_limit(p, plan, 0, 1), aggregate), found);
}

/* The best of the rows' answers decides: 2 for a match, 1 for an unknown, and 0 or no row for neither. */
static bool finish_in(Planner *p, Expr *expr, const JoinKey *keys) {
    ExprList fields = {0};
    for (uint32_t i = 0, first = expr->arg_count - expr->subquery.tested; i < expr->subquery.tested; i++) {
        Expr *tested = new_column(p, "value", keys[i].right->type);
        if (tested == NULL || !push_expr(p, &fields, make_compare(p, COMPARE_EQUAL, keys[i].right, tested)))
            return false;
        tested->kind = EXPR_OUTER;
        ((ColumnId *)expr->subquery.outer)[first + i] = tested->column;
    }
    Expr *equal = make_junction(p, EXPR_AND, fields), *one = make_bigint(p, 1), *two = make_bigint(p, 2);
    Expr *answer = make_case(p, equal, two, make_case(p, make_not(p, equal), make_bigint(p, 0), one));
    AggregatePlan aggregate = {0};
    Expr *best = answer != NULL ? add_named_aggregate(p, &aggregate, "max", answer) : NULL;
    Expr *result = make_case(p, make_compare(p, COMPARE_EQUAL, best, one), make_null(p, TYPE_BOOLEAN),
                             make_compare(p, COMPARE_NOT_DISTINCT, best, two));
    return finish(p, expr, make_aggregate(p, expr->subquery.plan, aggregate), result);
}

static bool join_with_mark(Planner *p, Expr *expr, Plan **input, JoinKind kind, const Correlated *query) {
    Expr *mark = new_column(p, kind == JOIN_IN ? "in" : "exists", TYPE_BOOLEAN);
    if (mark == NULL || (*input = make_join(p, kind, *input, query->plan, query->conditions)) == NULL)
        return false;
    (*input)->join.mark = mark->column;
    return become(expr, mark);
}

/* The nodes at the top that cannot change whether there is a row. */
static Plan *without_trimmings(Plan *plan) {
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_SORT ||
           (plan->kind == PLAN_LIMIT && plan->limit.offset == 0 && plan->limit.count > 0))
        plan = plan->children[0];
    return plan;
}

static bool plan_exists(Planner *p, Expr *expr, Place place) {
    Correlated query = correlated_of(expr);
    query.plan = without_trimmings(query.plan);
    if (gives_one_row(query.plan))
        return become(expr, make_boolean(p, true));
    Linkage linkage = find_linkage(&query);
    if (linkage == LINK_NONE || linkage == LINK_TANGLED || !may_join(p, place, &query))
        return finish_exists(p, expr, query.plan);
    if (!decorrelate(p, &query))
        return false;
    if (!place.required)
        return join_with_mark(p, expr, place.input, JOIN_EXISTS, &query);
    *place.input = make_join(p, place.wanted ? JOIN_SEMI : JOIN_ANTI, *place.input, query.plan, query.conditions);
    return *place.input != NULL && become(expr, make_boolean(p, place.wanted));
}

/* A JOIN_IN has only keys, so a condition on the outer row alone must equal TRUE. */
static JoinKey as_key(Planner *p, Expr *condition, uint32_t inner_label) {
    if (!uses_label(p, condition, inner_label))
        return (JoinKey){condition, make_boolean(p, true), COMPARE_EQUAL};
    bool inner_first = uses_label(p, condition->args[0], inner_label);
    return (JoinKey){condition->args[inner_first], condition->args[!inner_first], condition->comparison};
}

static bool plan_in(Planner *p, Expr *expr, Place place) {
    Correlated query = correlated_of(expr);
    JoinKey keys[MAX_IN_WIDTH];
    uint32_t width = expr->subquery.tested;
    for (uint32_t i = 0; i < width; i++) {
        keys[i] =
            (JoinKey){expr->args[query.outer.count + i], make_column(p, query.plan->outputs.ids[i]), COMPARE_EQUAL};
        if (keys[i].right == NULL)
            return false;
    }
    Linkage linkage = find_linkage(&query);
    if (linkage > LINK_KEYS || (linkage == LINK_KEYS && gives_one_row(query.plan)) || !may_join(p, place, &query))
        return finish_in(p, expr, keys);
    if (!decorrelate(p, &query))
        return false;
    ExprList conditions = query.conditions;
    query.conditions = (ExprList){0};
    if (!join_with_mark(p, expr, place.input, JOIN_IN, &query))
        return false;
    JoinPlan *join = &(*place.input)->join;
    uint32_t inner = label_plan(p, query.plan);
    for (uint32_t i = 0; i < conditions.count + width; i++) {
        JoinKey key = i < conditions.count ? as_key(p, conditions.items[i], inner) : keys[i - conditions.count];
        if (key.right == NULL || !ARENA_PUSH(p->arena, join->keys, join->key_count, key, p->err))
            return false;
    }
    join->in_keys = width;
    return true;
}

static bool gives_at_most_one_row(const Plan *plan) {
    while (plan->kind == PLAN_PROJECT)
        plan = plan->children[0];
    return gives_one_row(plan) || (plan->kind == PLAN_LIMIT && plan->limit.count <= 1);
}

static bool plan_scalar(Planner *p, Expr *expr, Place place) {
    Correlated query = correlated_of(expr);
    Plan *whole = query.plan;
    Expr *output = make_column(p, whole->outputs.ids[0]), *value = output;
    if (output == NULL)
        return false;
    int computed = whole->kind == PLAN_PROJECT ? column_list_find(whole->project.ids, output->column) : -1;
    if (computed >= 0 && gives_one_row(whole->children[0])) {
        value = whole->project.exprs[computed];
        query.plan = whole->children[0];
    }
    query.values = (ExprList){&value, 1};
    Linkage linkage = find_linkage(&query);
    bool joins = linkage == LINK_KEYS || (linkage == LINK_NONE && query.outer.count > 0 && gives_one_row(query.plan));
    if (!joins || (place.sometimes && !gives_at_most_one_row(whole)) || !may_join(p, place, &query))
        return finish(p, expr, whole, output);
    JoinKind kind = gives_at_most_one_row(whole) ? JOIN_LEFT : JOIN_SINGLE;
    return decorrelate(p, &query) &&
           (*place.input = make_join(p, kind, *place.input, query.plan, query.conditions)) != NULL &&
           become(expr, value);
}

static bool plan_subquery(Planner *p, Expr *expr, Place place) {
    switch (expr->subquery.form) {
    case SUBQUERY_EXISTS: return plan_exists(p, expr, place);
    case SUBQUERY_RARE_EXISTS: return finish_exists(p, expr, expr->subquery.plan);
    case SUBQUERY_IN: return plan_in(p, expr, place);
    case SUBQUERY_SCALAR: return plan_scalar(p, expr, place);
    default: return true;
    }
}

/* `CASE random() ... WHEN` has one call in all its conditions, and must make it once. */
static bool compute_volatile_calls(Planner *p, Plan **input, Expr *expr) {
    if (expr->kind == EXPR_CALL && expr->function->per_row) {
        Expr *call = expr_clone(p->arena, expr, p->err);
        return become(expr, project_one(p, input, call, expr->function->name));
    }
    for (uint32_t i = 0; i < expr->arg_count; i++)
        if (!compute_volatile_calls(p, input, expr->args[i]))
            return false;
    return true;
}

static bool plan_within(Planner *p, Expr *expr, Place place) {
    bool lazy =
        expr->kind == EXPR_AND || expr->kind == EXPR_OR || expr->kind == EXPR_CASE || expr->kind == EXPR_COALESCE;
    bool passes_on = expr->kind == EXPR_NOT || (expr->kind == EXPR_AND && place.wanted);
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        Place inner = {place.input, place.sometimes || (lazy && i > 0), place.required && passes_on,
                       place.wanted != (expr->kind == EXPR_NOT)};
        /* The optimiser applies the other conjuncts of a filter before any join. */
        if (inner.required)
            inner.sometimes = false;
        if (!plan_within(p, expr->args[i], inner))
            return false;
    }
    if (expr->kind == EXPR_CASE && place.input != NULL && !compute_volatile_calls(p, place.input, expr->args[0]))
        return false;
    return expr->kind != EXPR_SUBQUERY || plan_subquery(p, expr, place);
}

bool plan_subqueries(Planner *p, Plan **input, Expr *expr) {
    return expr != NULL && plan_within(p, expr, (Place){.input = input});
}

Plan *filter_with_subqueries(Planner *p, Plan *input, Expr *condition) {
    if (input == NULL || condition == NULL || !plan_within(p, condition, (Place){&input, false, true, true}))
        return NULL;
    return make_filter(p, input, condition);
}

bool plan_subqueries_of_join(Planner *p, Plan **left, Plan **right, Expr *condition) {
    for (uint32_t i = 0; i < condition->arg_count; i++)
        if (!plan_subqueries_of_join(p, left, right, condition->args[i]))
            return false;
    if (condition->kind != EXPR_SUBQUERY)
        return true;
    Place place = {.input = left, .sometimes = true};
    if (!uses_only_label(p, condition, label_plan(p, *left)))
        place.input = uses_only_label(p, condition, label_plan(p, *right)) ? right : NULL;
    return plan_subquery(p, condition, place);
}
