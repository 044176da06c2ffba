/* Calls of aggregates, and the step that computes them. */
#include "sql/functions/aggregate.h"
#include "sql/bind/select.h"
#include "sql/functions/registry.h"
#include "sql/plan/subqueries.h"

static bool bind_within_group(Scope *scope, const Ast *ast, ExprList *args, Aggregate *call) {
    AstOrder order = ast->call->order;
    if (order.count != 1)
        return fail_at(scope->planner, ast->position, SQLSTATE_SYNTAX_ERROR, "WITHIN GROUP must order by one value");
    call->descending = order.keys[0].descending;
    return push_expr(scope->planner, args, bind_expr(scope, order.keys[0].expr));
}

static bool check_form(Planner *p, const Ast *ast, const Function *function) {
    const AstCall *call = ast->call;
    uint32_t direct = function->aggregate != NULL ? function->aggregate->direct_args : 0;
    const char *problem = NULL;
    if (call->within_group &&
        (function->aggregate == NULL || direct != ast->args.count || (direct == 0 && !function->aggregate->holistic)))
        problem = "cannot have WITHIN GROUP in this form";
    else if (!call->within_group && direct > 0)
        problem = "needs WITHIN GROUP (ORDER BY ...)";
    else if (function->aggregate == NULL && (call->distinct || call->filter != NULL || call->order.count > 0))
        problem = "is not an aggregate, so it cannot have DISTINCT, ORDER BY or FILTER";
    else if (function->aggregate != NULL && ast->args.count == 0 && !call->star && !call->within_group)
        problem = "needs an argument, or *";
    return problem == NULL || fail_at(p, ast->position, SQLSTATE_WRONG_OBJECT_TYPE, "%s %s", call->name, problem);
}

static bool take_direct_arguments(Planner *p, ExprList args, Aggregate *call) {
    uint32_t count = call->function->aggregate != NULL ? call->function->aggregate->direct_args : 0;
    Value *direct = count > 0 ? PLANNER_ARRAY(p, Value, count) : NULL;
    for (uint32_t i = 0; i < count; i++)
        if (direct == NULL || !constant_value(p, args.items[i], "an argument before WITHIN GROUP", &direct[i]))
            return false;
    call->direct = direct;
    call->args = count > 0 ? args.items + count : args.items;
    call->arg_count = args.count - count;
    return true;
}

/* count(t.*), count(DISTINCT t.*) or count(DISTINCT (a, b)). */
static bool counts_rows(const Scope *scope, const Ast *ast) {
    if (strcmp(ast->call->name, "count") != 0 || ast->args.count != 1 ||
        (ast->call->distinct && ast->call->over != NULL))
        return false;
    return is_whole_row(scope, ast->args.items[0]) || (ast->call->distinct && ast->args.items[0]->kind == AST_ROW);
}

static bool bind_counted_rows(Scope *scope, const Ast *ast, AggregateUse *use, ExprList *args) {
    const Ast *row = ast->args.items[0];
    use->call.distinct = false;
    if (row->kind == AST_ROW)
        return bind_row(scope, row, &use->distinct_row);
    Expr *present = bind_row_presence(scope, row);
    return push_expr(scope->planner, args, present) &&
           (!ast->call->distinct ||
            (push_expr(scope->planner, &use->distinct_row, present) && bind_whole_row(scope, row, &use->distinct_row)));
}

bool bind_aggregate_use(Scope *scope, const Ast *ast, AggregateUse *use) {
    Planner *p = scope->planner;
    const AstCall *call = ast->call;
    const char *name = call->name;
    ExprList args = {0};
    if (scope->select != NULL && scope->select->many_row_calls >= MAX_CALLS)
        return fail_too_complex(p);
    *use = (AggregateUse){.call.distinct = call->distinct};
    if (!(is_counter_function(name) ? bind_counter_arguments(scope, ast, &args, &name)
          : counts_rows(scope, ast) ? bind_counted_rows(scope, ast, use, &args)
                                    : bind_arguments(scope, ast->args, &args)) ||
        !(call->within_group ? bind_within_group(scope, ast, &args, &use->call)
                             : bind_order(scope, call->order, false, &use->order)) ||
        (call->filter != NULL && (use->call.filter = bind_condition(scope, call->filter, "FILTER")) == NULL))
        return false;
    use->wall_clock = args.count > 0 && args.items[call->within_group ? args.count - 1 : 0]->wall_clock;
    const Function *first = name != call->name ? function_find(name) : find_function(scope, name);
    const Function *function = use->call.function = choose_overload(p, first, args, &use->result);
    if (function == NULL || !check_form(p, ast, function))
        return false;
    if (function->aggregate == NULL || !function->aggregate->order_matters)
        use->order.count = 0;
    /* PostgreSQL sorts to find the distinct values, and programs rely on that order. */
    if (call->distinct && call->over == NULL && use->order.count == 0 && function == function_find("array_agg") &&
        !LIST_PUSH(p, use->order, ((OrderKey){args.items[0]})))
        return false;
    /* A sum of doubles depends on the order in which the threads happen to add them up. */
    scope->binder->unrepeatables += type_layout(use->result) == LAYOUT_FLOAT;
    return take_direct_arguments(p, args, &use->call);
}

static bool any_has_kind(const Aggregate *call, ExprKind kind) {
    bool found = call->filter != NULL && expr_has_kind(call->filter, kind);
    for (uint32_t i = 0; i < call->arg_count && !found; i++)
        found = expr_has_kind(call->args[i], kind);
    return found;
}

/* An aggregate of only an outer query's columns belongs to that query. */
static Expr *bind_in_outer_query(Scope *scope, const Ast *ast) {
    Scope *owner = scope;
    while (owner->depth == scope->depth)
        owner = owner->parent;
    scope->binder->repeating++;
    const Expr *column = bind_aggregate(owner, ast);
    scope->binder->repeating--;
    if (column == NULL || column->kind == EXPR_OUTER)
        return (Expr *)column;
    return refer_to(scope, owner, column->column);
}

static Expr *add_arranged(Planner *p, Select *select, AggregateUse use) {
    Expr *column = new_column(p, use.call.function->name, use.result);
    if (column == NULL)
        return NULL;
    use.call.id = column->column;
    return LIST_PUSH(p, select->arranged, use) ? column : NULL;
}

Expr *bind_aggregate(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    Scope inner = scope_for(scope, "the arguments of an aggregate");
    AggregateUse use;
    if (!bind_aggregate_use(&inner, ast, &use))
        return NULL;
    if (any_has_kind(&use.call, EXPR_OUTER) && !any_has_kind(&use.call, EXPR_COLUMN))
        return bind_in_outer_query(scope, ast);
    if (!scope->allows_aggregates) {
        fail_at(p, ast->position, SQLSTATE_GROUPING_ERROR, "aggregate functions are not allowed in %s", scope->clause);
        if (strcmp(scope->clause, "WHERE") == 0)
            error_hint(p->err, "HAVING filters groups.");
        return NULL;
    }
    Select *select = scope->select;
    select->grouped = true;
    select->many_row_calls++;
    if (use.order.count > 0 || use.distinct_row.count > 0)
        return mark_wall_clock(p, add_arranged(p, select, use), use.wall_clock);
    uint32_t known = select->aggregate.aggregate_count;
    Expr *column = add_aggregate(p, &select->aggregate, use.call, use.result);
    if (column != NULL && select->aggregate.aggregate_count > known)
        p->columns[column->column].name = ast->call->name;
    return mark_wall_clock(p, column, use.wall_clock);
}

typedef struct {
    Planner *planner;
    Plan *input;
} Beneath;

static bool plan_slot(Expr **slot, void *context) {
    Beneath *beneath = context;
    return *slot == NULL || plan_subqueries(beneath->planner, &beneath->input, *slot);
}

/* Numbers the rows that agree in the group keys and in `more`, and tells which is the first. */
static Expr *is_first_of(Planner *p, const Select *select, ExprList more, Plan **input) {
    ExprList keys = {select->aggregate.keys, select->aggregate.key_ids.count};
    ProjectPlan project = {0};
    WindowPlan window = {0};
    if (!project_partition(p, &project, keys, &window.partition) ||
        !project_partition(p, &project, more, &window.partition))
        return NULL;
    *input = make_project(p, *input, project);
    Expr *number = number_rows(p, input, window);
    return make_compare(p, COMPARE_EQUAL, number, make_bigint(p, 1));
}

static bool count_first_rows(Planner *p, const Select *select, AggregateUse *use, Plan **input) {
    Expr *filter = use->call.filter;
    for (uint32_t i = 0; i < use->distinct_row.count; i++)
        if ((use->distinct_row.items[i] = settle_type(p, use->distinct_row.items[i])) == NULL)
            return false;
    if (filter != NULL && !push_expr(p, &use->distinct_row, filter))
        return false;
    Expr *first = is_first_of(p, select, use->distinct_row, input);
    use->call.filter = filter != NULL ? make_and(p, first, filter) : first;
    return use->call.filter != NULL;
}

/* The input can be sorted in only one way. An aggregate that wants another runs as a window over each whole group. Its
 * value may be as long as the group, so only the first row carries it on. */
static bool aggregate_as_window(Planner *p, const Select *select, AggregateUse *use, Plan **input) {
    Expr *value = new_column(p, use->call.function->name, use->result);
    Expr *number = value != NULL ? new_column(p, "row_number", TYPE_BIGINT) : NULL;
    if (number == NULL)
        return false;
    ExprList keys = {select->aggregate.keys, select->aggregate.key_ids.count};
    WindowUse windows[] = {{use->call, keys, use->order},
                           {{.function = function_find("row_number"), .id = number->column}, keys, use->order}};
    windows[0].call.id = value->column;
    if ((*input = plan_windows(p, windows, COUNT_OF(windows), *input)) == NULL)
        return false;
    Expr *is_first = make_compare(p, COMPARE_EQUAL, number, make_bigint(p, 1));
    Expr *once = project_one(p, input, make_case(p, is_first, value, make_null(p, use->result)), "once");
    AggregatePlan pick = {0};
    if (once == NULL || add_named_aggregate(p, &pick, "any_value", once) == NULL)
        return false;
    pick.aggregates[0].id = use->call.id;
    use->call = pick.aggregates[0];
    return true;
}

static Plan *arrange_input(Planner *p, Select *select, Plan *input) {
    AggregatePlan *aggregate = &select->aggregate;
    Order order = {0};
    for (uint32_t i = 0; i < select->arranged.count && input != NULL; i++) {
        AggregateUse *use = &select->arranged.items[i];
        if (order.count == 0)
            order = use->order;
        if (use->distinct_row.count > 0
                ? !count_first_rows(p, select, use, &input)
                : !same_order(order, use->order) && !aggregate_as_window(p, select, use, &input))
            return NULL;
        if (!ARENA_PUSH(p->arena, aggregate->aggregates, aggregate->aggregate_count, use->call, p->err))
            return NULL;
    }
    aggregate->ordered = order.count > 0;
    return sort_by(p, input, order);
}

/* Whether the rows must be sorted for aggregates that all ignore repeats, as in string_agg(DISTINCT x ORDER BY x). */
static bool sorts_repeats(const Select *select) {
    bool repeats = select->arranged.count > 0 && select->sets.count == 0;
    for (uint32_t i = 0; i < select->arranged.count; i++)
        repeats &= select->arranged.items[i].call.distinct && select->arranged.items[i].distinct_row.count == 0;
    for (uint32_t i = 0; i < select->aggregate.aggregate_count; i++)
        repeats &= select->aggregate.aggregates[i].distinct;
    return repeats;
}

typedef struct {
    Planner *planner;
    AggregatePlan distinct;
} Repeats;

static bool make_slot_distinct(Expr **slot, void *context) {
    Repeats *repeats = context;
    return *slot == NULL || (*slot)->kind == EXPR_CONSTANT ||
           (*slot = add_group_key(repeats->planner, &repeats->distinct, *slot, "value")) != NULL;
}

static bool each_aggregate_expr(Select *select, SlotVisitor *visit, void *context) {
    if (!node_each_expr(&(Plan){PLAN_AGGREGATE, .aggregate = select->aggregate}, visit, context))
        return false;
    for (uint32_t i = 0; i < select->arranged.count; i++) {
        AggregateUse *use = &select->arranged.items[i];
        WindowUse parts = {.call = use->call, .partition = use->distinct_row, .order = use->order};
        if (!window_each_expr(&parts, visit, context))
            return false;
        use->call = parts.call;
    }
    return true;
}

Plan *plan_aggregation(Planner *p, Select *select, Plan *input) {
    Beneath beneath = {p, input};
    if (!each_aggregate_expr(select, plan_slot, &beneath))
        return NULL;
    if (sorts_repeats(select)) {
        Repeats repeats = {p};
        if (!each_aggregate_expr(select, make_slot_distinct, &repeats) ||
            (repeats.distinct.key_ids.count > 0 &&
             (beneath.input = make_aggregate(p, beneath.input, repeats.distinct)) == NULL))
            return NULL;
    }
    input = select->sets.count > 0 ? repeat_for_sets(p, select, beneath.input) : beneath.input;
    if ((input = arrange_input(p, select, input)) == NULL)
        return NULL;
    return select->sets.count > 0 ? aggregate_by_sets(p, select, input) : make_aggregate(p, input, select->aggregate);
}
