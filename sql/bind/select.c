#include "sql/bind/select.h"
#include "sql/plan/subqueries.h"

bool is_alias(const Select *select, const char *name) {
    for (uint32_t i = 0; select != NULL && i < select->ast->target_count; i++)
        if (select->ast->targets[i].alias != NULL && strcmp(select->ast->targets[i].alias, name) == 0)
            return true;
    return false;
}

void offer_aliases(const Select *select, Nearest *nearest) {
    for (uint32_t i = 0; i < select->targets.count; i++)
        nearest_offer(nearest, select->targets.items[i].name);
}

static bool is_group_key(const Select *select, const Expr *expr) {
    for (uint32_t i = 0; i < select->aggregate.key_ids.count; i++)
        if (select->aggregate.keys[i] == expr)
            return true;
    return false;
}

const Target *find_usable_alias(const Select *select, const char *name) {
    for (uint32_t i = 0; select != NULL && i < select->targets.count; i++) {
        const Target *target = &select->targets.items[i];
        if (target->ast != NULL && strcmp(target->name, name) == 0)
            return !target->is_volatile || is_group_key(select, target->expr) ? target : NULL;
    }
    return NULL;
}

/* Binding it afresh checks that what it contains is allowed here. */
Expr *bind_alias(Scope *scope, const Target *target) {
    if (is_group_key(scope->select, target->expr))
        return reuse(scope, target->expr, 2) ? target->expr : NULL;
    Scope plain = *scope;
    plain.allows_aliases = target->many_rows;
    scope->binder->repeating++;
    Expr *expr = bind_expr(&plain, target->ast);
    scope->binder->repeating--;
    return expr;
}

static bool bind_target(Scope *scope, AstTarget written) {
    Planner *p = scope->planner;
    Select *select = scope->select;
    if (written.expr->kind == AST_STAR) {
        Result all = {0};
        bool added = expand_star(scope, written.expr, &all);
        for (uint32_t i = 0; i < all.count && added; i++)
            added = LIST_PUSH(p, select->targets,
                              ((Target){NULL, all.items[i].name, all.items[i].expr, all.items[i].expr->wall_clock}));
        return added;
    }
    uint32_t calls = select->many_row_calls, known = p->column_count, volatile_calls = scope->binder->volatile_calls;
    Target target = {written.expr, written.alias != NULL ? written.alias : default_name(written.expr)};
    if ((target.expr = bind_expr(scope, written.expr)) == NULL)
        return false;
    target.wall_clock = target.expr->wall_clock;
    target.many_rows = select->many_row_calls > calls;
    target.is_volatile = scope->binder->volatile_calls > volatile_calls;
    if (target.many_rows && target.expr->kind == EXPR_COLUMN && target.expr->column >= known)
        p->columns[target.expr->column].name = target.name;
    return LIST_PUSH(p, select->targets, target);
}

typedef struct {
    Planner *planner;
    Select *select;
    Plan *plan;
    Expr *where, *having, *qualify;
    Order distinct_on, order;
} Clauses;

static bool bind_clauses(Scope *scope, AstOrder order, Clauses *c) {
    const AstSelect *ast = c->select->ast;
    Scope where = scope_for(scope, "WHERE");
    if (ast->where != NULL && (c->where = bind_condition(&where, ast->where, "WHERE")) == NULL)
        return false;
    scope->allows_aggregates = scope->allows_windows = scope->allows_series = scope->allows_fills = true;
    for (uint32_t i = 0; i < ast->target_count; i++) {
        if (!bind_target(scope, ast->targets[i]))
            return false;
        if (c->select->targets.count > MAX_COLUMNS)
            return fail_at(c->planner, ast->targets[i].expr->position, SQLSTATE_LIMIT_EXCEEDED,
                           "a query can have at most %d columns", MAX_COLUMNS);
    }
    scope->allows_aliases = true;
    Scope having = scope_for(scope, "HAVING");
    having.allows_aggregates = true;
    c->select->grouped |= ast->having != NULL;
    if (!bind_group_by(scope) ||
        (ast->having != NULL && (c->having = bind_condition(&having, ast->having, "HAVING")) == NULL))
        return false;
    if (ast->qualify != NULL && (c->qualify = bind_condition(scope, ast->qualify, "QUALIFY")) == NULL)
        return false;
    for (uint32_t i = 0; i < ast->distinct_on.count; i++)
        if (!bind_order_key(scope, (AstSortKey){ast->distinct_on.items[i]}, true, &c->distinct_on))
            return false;
    return bind_order(scope, order, true, &c->order);
}

static bool each_fill(Clauses *c, SlotVisitor *visit) {
    for (uint32_t i = 0; i < c->select->fills.count; i++)
        if (!visit(&c->select->fills.items[i].from, c))
            return false;
    return true;
}

static bool each_window_part(Clauses *c, SlotVisitor *visit) {
    for (uint32_t i = 0; i < c->select->windows.count; i++)
        if (!window_each_expr(&c->select->windows.items[i], visit, c))
            return false;
    return true;
}

static bool each_key(Clauses *c, Order order, SlotVisitor *visit) {
    for (uint32_t i = 0; i < order.count; i++)
        if (!visit(&order.items[i].expr, c))
            return false;
    return true;
}

static bool each_result_part(Clauses *c, SlotVisitor *visit) {
    for (uint32_t i = 0; i < c->select->targets.count; i++)
        if (!visit(&c->select->targets.items[i].expr, c))
            return false;
    return each_key(c, c->distinct_on, visit) && each_key(c, c->order, visit);
}

static bool regroup_slot(Expr **slot, void *context) {
    Clauses *c = context;
    return regroup(c->planner, c->select, slot);
}

static bool plan_slot(Expr **slot, void *context) {
    Clauses *c = context;
    return plan_subqueries(c->planner, &c->plan, *slot);
}

static bool plan_grouping(Clauses *c) {
    Planner *p = c->planner;
    Select *select = c->select;
    if (!select->grouped)
        return true;
    GenerateSeriesPlan *series = &select->expansion.series;
    select->input_label = label_plan(p, c->plan);
    for (uint32_t i = 0; i < select->expansion.arrays.ids.count; i++)
        if (!regroup_slot(&select->expansion.arrays.exprs[i], c))
            return false;
    if ((c->having != NULL && !regroup_slot(&c->having, c)) || (c->qualify != NULL && !regroup_slot(&c->qualify, c)) ||
        !each_fill(c, regroup_slot) || !each_window_part(c, regroup_slot) || !each_result_part(c, regroup_slot) ||
        (select->has_series &&
         !(regroup_slot(&series->start, c) && regroup_slot(&series->stop, c) && regroup_slot(&series->step, c))))
        return false;
    return (c->plan = plan_aggregation(p, select, c->plan)) != NULL;
}

static bool order_has(Order order, const Expr *expr) {
    for (uint32_t i = 0; i < order.count; i++)
        if (expr_equal(order.items[i].expr, expr))
            return true;
    return false;
}

static void replace_keys(Order order, const Expr *old, Expr *new) {
    for (uint32_t i = 0; i < order.count; i++)
        if (expr_equal(order.items[i].expr, old))
            order.items[i].expr = new;
}

/* Computes the targets that are also keys, so that both have the same value. The rest can wait until after LIMIT. */
static bool compute_ordered_targets(Clauses *c, Result *result) {
    ProjectPlan project = {0};
    for (uint32_t i = 0; i < result->count; i++) {
        Output *output = &result->items[i];
        Expr *expr = output->expr;
        if (expr->type == TYPE_NULL || (!order_has(c->order, expr) && !order_has(c->distinct_on, expr)))
            continue;
        if ((output->expr = add_projected(c->planner, &project, expr, output->name)) == NULL)
            return false;
        replace_keys(c->order, expr, output->expr);
        replace_keys(c->distinct_on, expr, output->expr);
    }
    return (result->plan = make_project(c->planner, result->plan, project)) != NULL;
}

static bool plan_distinct(Clauses *c, Result *result) {
    Planner *p = c->planner;
    uint32_t *targets = PLANNER_ARRAY(p, uint32_t, c->order.count);
    for (uint32_t k = 0; k < c->order.count && targets != NULL; k++) {
        const Expr *key = c->order.items[k].expr;
        while (targets[k] < result->count && !expr_equal(result->items[targets[k]].expr, key))
            targets[k]++;
        if (targets[k] == result->count)
            return fail_at(p, key->position, "42P10",
                           "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
    }
    if (targets == NULL || !drop_duplicates(p, result))
        return false;
    for (uint32_t k = 0; k < c->order.count; k++)
        c->order.items[k].expr = result->items[targets[k]].expr;
    return true;
}

/* Keeps the first row of each partition by the keys of DISTINCT ON, as the rest of ORDER BY has it. */
static bool plan_distinct_on(Clauses *c, Result *result) {
    Planner *p = c->planner;
    uint32_t leading = 0;
    while (leading < c->order.count && order_has(c->distinct_on, c->order.items[leading].expr))
        leading++;
    ExprList keys = {0};
    for (uint32_t i = 0; i < c->distinct_on.count; i++) {
        Expr *key = c->distinct_on.items[i].expr;
        if (leading < c->order.count && !order_has((Order){c->order.items, leading}, key))
            return fail_at(p, key->position, "42P10",
                           "SELECT DISTINCT ON expressions must match initial ORDER BY expressions");
        if (!push_expr(p, &keys, key))
            return false;
    }
    ProjectPlan project = {0};
    WindowPlan window = {0};
    Order rest = {leading > 0 ? c->order.items + leading : c->order.items, c->order.count - leading};
    if (!project_partition(p, &project, keys, &window.partition) ||
        !project_order(p, &project, rest, &window.order, &window.order_count))
        return false;
    c->order.count = leading;
    return (result->plan = limit_partitions(p, make_project(p, result->plan, project), window, 0, 1)) != NULL;
}

static bool plan_result(Clauses *c, Result *result) {
    const Select *select = c->select;
    *result = (Result){.plan = c->plan};
    for (uint32_t i = 0; i < select->targets.count; i++) {
        Target target = select->targets.items[i];
        if (!LIST_PUSH(c->planner, *result, ((Output){target.name, target.expr, target.wall_clock})))
            return false;
    }
    if (!(select->ast->distinct ? plan_distinct(c, result) : compute_ordered_targets(c, result)) ||
        (c->distinct_on.count > 0 && !plan_distinct_on(c, result)))
        return false;
    return (result->plan = sort_by(c->planner, result->plan, c->order)) != NULL;
}

static bool plan_condition(Clauses *c, Expr *condition) {
    return condition == NULL || (c->plan = filter_with_subqueries(c->planner, c->plan, condition)) != NULL;
}

static bool plan_clauses(Clauses *c, Result *result) {
    Planner *p = c->planner;
    Select *select = c->select;
    if (!prepare_gapfill(p, select, c->where) || !plan_condition(c, c->where) || !plan_grouping(c) ||
        !plan_condition(c, c->having))
        return false;
    if (!each_fill(c, plan_slot) || (c->plan = plan_gapfill(p, select, c->plan)) == NULL)
        return false;
    if (!each_window_part(c, plan_slot) ||
        (c->plan = plan_windows(p, select->windows.items, select->windows.count, c->plan)) == NULL)
        return false;
    if (select->has_series && (c->plan = plan_expansion(p, select->expansion, c->plan)) == NULL)
        return false;
    return plan_condition(c, c->qualify) && each_result_part(c, plan_slot) && plan_result(c, result);
}

bool bind_select(Scope *scope, const AstQuery *query, Result *out) {
    Planner *p = scope->planner;
    Select *select = PLANNER_ARRAY(p, Select, 1);
    if (select == NULL || !bind_from(scope, query->select.from) ||
        (scope->input.plan == NULL && (scope->input.plan = make_single_row(p)) == NULL))
        return false;
    select->ast = &query->select;
    scope->select = select;
    Clauses clauses = {p, select, scope->input.plan};
    return bind_clauses(scope, query->order, &clauses) && plan_clauses(&clauses, out);
}

bool order_result(Scope *outer, AstOrder order, Result *result) {
    static const AstSelect no_clauses;
    Planner *p = outer->planner;
    Scope scope = scope_for(outer, "this ORDER BY");
    if (!materialize(p, result) || (scope.select = PLANNER_ARRAY(p, Select, 1)) == NULL)
        return false;
    scope.select->ast = &no_clauses;
    scope.input.plan = result->plan;
    for (uint32_t i = 0; i < result->count; i++) {
        Output output = result->items[i];
        if (!LIST_PUSH(p, scope.select->targets, ((Target){NULL, output.name, output.expr})) ||
            !LIST_PUSH(p, scope.input.names, ((Visible){NULL, output.name, output.expr->column})))
            return false;
    }
    Clauses clauses = {p, scope.select, result->plan};
    return bind_order(&scope, order, true, &clauses.order) && each_key(&clauses, clauses.order, plan_slot) &&
           (result->plan = sort_by(p, clauses.plan, clauses.order)) != NULL;
}
