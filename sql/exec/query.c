/* Turns a plan into operators. */
#include "sql/exec/query.h"
#include "sql/exec/driver.h"
#include "sql/exec/expr/internal.h"
#include "sql/exec/expr/subquery.h"
#include "sql/plan/expr_tools.h"

static const OperatorClass *class_for(const Plan *plan) {
#define OPERATOR_CLASS_ENTRY(kind, name) [kind] = &name##_operator,
    static const OperatorClass *const classes[] = {PLAN_NODES(OPERATOR_CLASS_ENTRY)};
    return classes[plan->kind];
}

static Operator *add_operator(Query *query, Operator *parent, const OperatorClass *class, const Plan *plan,
                              Error *err) {
    Operator *op = arena_lines(&query->arena, 1, class->size, err);
    OperatorCounts *counts = arena_lines(&query->arena, query->worker_count, sizeof *counts, err);
    if (op == NULL || counts == NULL)
        return NULL;
    *op = (Operator){class,
                     plan,
                     query,
                     parent,
                     .id = query->operator_count,
                     .method = plan != NULL ? method_name(plan->method) : NULL,
                     .budget.parent = &query->budget,
                     .arena.budget = &op->budget,
                     .counts = counts};
    return ARENA_PUSH(&query->arena, query->operators, query->operator_count, op, err) ? op : NULL;
}

/* Once its subtree is built, so that a shared CTE comes after those that it reads. */
static bool adopt(Operator *op, Error *err) {
    Operator *parent = op->parent;
    if (!ARENA_PUSH(&op->query->arena, parent->children, parent->child_count, op, err))
        return false;
    if (op->plan != NULL && op->plan == op->query->plan->root) { /* The input goes before them. */
        memmove(parent->children + 1, parent->children, (parent->child_count - 1) * sizeof(Operator *));
        parent->children[0] = op;
    }
    return true;
}

static bool build(Operator *parent, const Plan *plan, Error *err);
static bool build_subqueries(Operator *owner, const Plan *plan, bool whole_tree, Error *err);

typedef struct {
    Operator *owner;
    Error *err;
} Search;

static bool build_once(Operator *owner, const OperatorClass *class, const Plan *plan, uint32_t position, Error *err) {
    Query *query = owner->query;
    if (once_result_of(query, plan) != NULL)
        return true;
    OnceResult *once = ARENA_NEW(&query->arena, OnceResult, err);
    Operator *op = once != NULL ? add_operator(query, owner, class, NULL, err) : NULL;
    if (op == NULL)
        return false;
    *once = (OnceResult){query->once, plan, op, position};
    query->once = once;
    return build(op, plan, err) && adopt(op, err);
}

static bool build_if_subquery(const Expr *expr, void *context) {
    const Search *search = context;
    if (expr->kind != EXPR_SUBQUERY)
        return true;
    if (expr->arg_count > 0) /* It runs many times, but may hold one that need not. */
        return build_subqueries(search->owner, expr->subquery.plan, true, search->err);
    return build_once(search->owner, &subquery_operator, expr->subquery.plan, expr->position, search->err);
}

static bool search_expr(Expr **expr, void *search) { return expr_walk(*expr, build_if_subquery, search); }

static bool build_subqueries(Operator *owner, const Plan *plan, bool whole_tree, Error *err) {
    for (uint32_t i = 0; whole_tree && i < plan->child_count; i++)
        if (!build_subqueries(owner, plan->children[i], true, err))
            return false;
    if (plan->kind == PLAN_SHARED)
        return build_once(owner->query->operators[0], &materialize_operator, plan->shared.plan, 0, err);
    return node_each_expr((Plan *)plan, search_expr, &(Search){owner, err});
}

static bool build(Operator *parent, const Plan *plan, Error *err) {
    Operator *op = add_operator(parent->query, parent, class_for(plan), plan, err);
    for (uint32_t i = 0; op != NULL && i < plan->child_count; i++)
        if (!build(op, plan->children[i], err))
            return false;
    return op != NULL && build_subqueries(op, plan, false, err) && adopt(op, err);
}

static Query *create(const QueryPlan *plan, Sink *sink, QuerySetting setting, OnceResult *once,
                     const struct OuterRow *outer, Error *err) {
    Query *query = memory_alloc(setting.budget, sizeof *query, err);
    if (query == NULL)
        return NULL;
    *query = (Query){plan,
                     sink,
                     setting.session,
                     setting.cancel,
                     setting.pool,
                     .budget.parent = setting.budget,
                     .arena.budget = &query->budget,
                     .once = once,
                     .outer = outer};
    query->workers = arena_lines(&query->arena, pool_size(setting.pool), sizeof(Worker), err);
    for (size_t i = 0; query->workers != NULL && i < pool_size(setting.pool); i++)
        query->workers[query->worker_count++] =
            (Worker){query, i, .scratch.budget = &query->budget, .lasting.budget = &query->budget};
    Operator *result = query->workers != NULL ? add_operator(query, NULL, &result_operator, NULL, err) : NULL;
    if (result != NULL && build(result, plan->root, err))
        return query;
    query_destroy(query);
    return NULL;
}

Query *query_create(const QueryPlan *plan, Sink *sink, QuerySetting setting, Error *err) {
    return create(plan, sink, setting, NULL, NULL, err);
}

Query *query_create_nested(const QueryPlan *plan, Sink *sink, Query *around, const struct OuterRow *outer, Error *err) {
    QuerySetting setting = {around->session, around->cancel, .budget = &around->budget};
    return create(plan, sink, setting, around->once, outer, err);
}

bool query_run(Query *query, Error *err) {
    Operator *result = query->operators[0];
    bool done = operator_open(result, err) && operator_run(result, err);
    operator_close(result);
    return done;
}

void query_destroy(Query *query) {
    if (query == NULL)
        return;
    for (size_t i = 0; i < query->worker_count; i++)
        worker_reset(&query->workers[i]);
    arena_reset(&query->arena);
    memory_free(query);
}
