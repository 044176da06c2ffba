/* Calls with OVER, their frames, and the steps that compute them: one for each way of partitioning and ordering. */
#include "sql/bind/select.h"
#include "sql/functions/aggregate.h"

/* A window in the WINDOW clause sees only those before it. */
static const AstWindow *find_window(const AstSelect *select, const char *name, const AstWindow *from) {
    for (size_t i = from->name.text != NULL ? (size_t)(from - select->windows) : select->window_count; i-- > 0;)
        if (strcmp(select->windows[i].name.text, name) == 0)
            return &select->windows[i];
    return NULL;
}

static bool fail_unknown_window(Planner *p, const AstSelect *select, AstName name) {
    Nearest nearest = {.wanted = text_of(name.text)};
    for (uint32_t i = 0; i < select->window_count; i++)
        if (strcmp(select->windows[i].name.text, name.text) != 0)
            nearest_offer(&nearest, select->windows[i].name.text);
    fail_at(p, name.position, SQLSTATE_UNDEFINED_OBJECT, "window \"%s\" does not exist", name.text);
    return suggest(p, &nearest);
}

/* Fills in what a window takes from the one that it names, and so on. */
static bool resolve_window(Planner *p, const AstSelect *select, const AstWindow *written, AstWindow *window) {
    *window = *written;
    for (const AstWindow *last = written; last->base.text != NULL;) {
        AstName name = last->base;
        if ((last = find_window(select, name.text, last)) == NULL)
            return fail_unknown_window(p, select, name);
        const char *clause = window->partition.count > 0                        ? "PARTITION BY"
                             : window->order.count > 0 && last->order.count > 0 ? "ORDER BY"
                             : window->has_frame && last->has_frame             ? "frame"
                                                                                : NULL;
        if (clause != NULL)
            return fail_at(p, name.position, SQLSTATE_WINDOWING_ERROR, "cannot override %s clause of window \"%s\"",
                           clause, name.text);
        AstWindow own = *window;
        *window = last->has_frame ? *last : own;
        window->partition = last->partition;
        window->order = own.order.count > 0 ? own.order : last->order;
    }
    return true;
}

/* The type of a RANGE frame's offsets; TYPE_NULL if there can be none. */
static Type range_offset_type(Type ordered, Type offset) {
    if (ordered == TYPE_TIMESTAMP || ordered == TYPE_DATE || ordered == TYPE_INTERVAL)
        return TYPE_INTERVAL;
    if (!type_is_number(ordered))
        return TYPE_NULL;
    return type_is_integer(ordered) && (offset == TYPE_NULL || type_is_integer(offset)) ? TYPE_BIGINT : TYPE_DOUBLE;
}

static bool bind_bound(Scope *scope, AstBound written, const WindowUse *use, FrameBound *bound) {
    Planner *p = scope->planner;
    *bound = (FrameBound){.kind = written.kind, .type = TYPE_BIGINT};
    if (written.kind != BOUND_PRECEDING && written.kind != BOUND_FOLLOWING)
        return true;
    uint32_t position = written.offset->position;
    Expr *offset = bind_expr(scope, written.offset);
    if (offset == NULL)
        return false;
    if (use->unit == FRAME_RANGE && use->order.count != 1)
        return fail_at(p, position, SQLSTATE_WINDOWING_ERROR,
                       "RANGE with an offset requires exactly one ORDER BY column");
    if (use->unit == FRAME_RANGE &&
        (bound->type = range_offset_type(use->order.items[0].expr->type, offset->type)) == TYPE_NULL)
        return fail_at(p, position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                       "RANGE with an offset is not supported for column type %s",
                       type_name(use->order.items[0].expr->type));
    Value value = {0};
    offset = require_type(p, offset, bound->type, use->unit == FRAME_RANGE ? "RANGE" : "ROWS");
    if (!constant_value(p, offset, "a frame's offset", &value))
        return false;
    bound->offset = value.as;
    bool invalid = value.null ? p->parameter_types == NULL
                              : datum_compare(bound->type, value.as, (Datum){0}) < 0 ||
                                    (bound->type == TYPE_DOUBLE && value.as.f != value.as.f);
    return !invalid || fail_at(p, position, "22013", "a frame's offset must not be null or negative");
}

static bool bind_frame(Scope *scope, const AstWindow *window, uint32_t position, WindowUse *use) {
    use->unit = window->unit;
    use->exclusion = window->exclusion;
    if (use->unit == FRAME_GROUPS && use->order.count == 0)
        return fail_at(scope->planner, position, SQLSTATE_WINDOWING_ERROR, "GROUPS mode requires an ORDER BY clause");
    return bind_bound(scope, window->start, use, &use->start) && bind_bound(scope, window->end, use, &use->end);
}

static bool same_exprs(ExprList a, ExprList b) {
    for (uint32_t i = 0; i < a.count && a.count == b.count; i++)
        if (!expr_equal(a.items[i], b.items[i]))
            return false;
    return a.count == b.count;
}

static bool same_window(const WindowUse *a, const WindowUse *b) {
    return same_exprs(a->partition, b->partition) && same_order(a->order, b->order);
}

static bool same_bound(FrameBound a, FrameBound b) {
    return a.kind == b.kind && a.type == b.type && a.offset.wide == b.offset.wide;
}

static bool same_use(const WindowUse *a, const WindowUse *b) {
    return same_aggregate(&a->call, &b->call) && same_window(a, b) && a->unit == b->unit &&
           a->exclusion == b->exclusion && same_bound(a->start, b->start) && same_bound(a->end, b->end);
}

static bool check_place(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    if (ast->call->over == NULL)
        return fail_at(p, ast->position, SQLSTATE_WRONG_OBJECT_TYPE, "window function %s requires an OVER clause",
                       ast->call->name);
    if (scope->allows_windows)
        return true;
    fail_at(p, ast->position, SQLSTATE_WINDOWING_ERROR, "window functions are not allowed in %s", scope->clause);
    return error_hint(p->err, "QUALIFY filters by a window function.");
}

Expr *bind_window_call(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    Select *select = scope->select;
    Scope inner = scope_for(scope, "the arguments of a window function");
    inner.allows_aggregates = scope->allows_aggregates;
    inner.allows_fills = true;
    AstWindow window;
    AggregateUse call;
    if (!check_place(scope, ast) || !resolve_window(p, select->ast, ast->call->over, &window) ||
        !bind_aggregate_use(&inner, ast, &call))
        return NULL;
    if (call.order.count > 0)
        return fail_at(p, ast->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                       "aggregate ORDER BY is not implemented for window functions");
    WindowUse use = {.call = call.call};
    if (ast->call->ignores_nulls && (!reuse(scope, use.call.args[0], 2) ||
                                     (use.call.filter = make_not(p, make_is_null(p, use.call.args[0]))) == NULL))
        return NULL;
    inner.allows_aliases = true;
    for (uint32_t i = 0; i < window.partition.count; i++) {
        ExprList row = {0};
        bool bound = bind_row(&inner, window.partition.items[i], &row);
        for (uint32_t field = 0; field < row.count && bound; field++)
            bound = push_expr(p, &use.partition, row.items[field]);
        if (!bound)
            return NULL;
    }
    if (!bind_order(&inner, window.order, false, &use.order) || !bind_frame(&inner, &window, ast->position, &use))
        return NULL;
    select->many_row_calls++;
    for (uint32_t i = 0; i < MIN(select->windows.count, MOST_COMPARED); i++)
        if (same_use(&select->windows.items[i], &use))
            return mark_wall_clock(p, make_column(p, select->windows.items[i].call.id), call.wall_clock);
    Expr *column = new_column(p, ast->call->name, call.result);
    if (column == NULL)
        return NULL;
    use.call.id = column->column;
    return LIST_PUSH(p, select->windows, use) ? mark_wall_clock(p, column, call.wall_clock) : NULL;
}

bool window_each_expr(WindowUse *use, SlotVisitor *visit, void *context) {
    bool going = use->call.filter == NULL || visit(&use->call.filter, context);
    for (uint32_t i = 0; i < use->call.arg_count && going; i++)
        going = visit(&use->call.args[i], context);
    for (uint32_t i = 0; i < use->partition.count && going; i++)
        going = visit(&use->partition.items[i], context);
    for (uint32_t i = 0; i < use->order.count && going; i++)
        going = visit(&use->order.items[i].expr, context);
    return going;
}

static bool add_call(Planner *p, ProjectPlan *project, const WindowUse *use, WindowPlan *window) {
    const Aggregate *from = &use->call;
    WindowCall call = {.function = from->function,
                       .direct = from->direct,
                       .descending = from->descending,
                       .distinct = from->distinct,
                       .filtered = from->filter != NULL,
                       .unit = use->unit,
                       .start = use->start,
                       .end = use->end,
                       .exclusion = use->exclusion,
                       .id = from->id};
    for (uint32_t i = 0; i < from->arg_count; i++) {
        const Expr *arg = add_projected(p, project, from->args[i], "argument");
        if (arg == NULL || !push_column(p, &call.args, arg->column))
            return false;
    }
    if (call.filtered) {
        const Expr *filter = add_projected(p, project, from->filter, "filter");
        if (filter == NULL)
            return false;
        call.filter = filter->column;
    }
    return ARENA_PUSH(p->arena, window->calls, window->call_count, call, p->err);
}

Plan *plan_windows(Planner *p, WindowUse *uses, uint32_t count, Plan *input) {
    bool *planned = PLANNER_ARRAY(p, bool, count);
    for (uint32_t first = 0; first < count && planned != NULL && input != NULL; first++) {
        ProjectPlan project = {0};
        WindowPlan window = {0};
        if (planned[first])
            continue;
        if (!project_partition(p, &project, uses[first].partition, &window.partition) ||
            !project_order(p, &project, uses[first].order, &window.order, &window.order_count))
            return NULL;
        for (uint32_t i = first; i < count; i++) {
            bool belongs = !planned[i] && same_window(&uses[first], &uses[i]);
            if (belongs && !add_call(p, &project, &uses[i], &window))
                return NULL;
            planned[i] |= belongs;
        }
        if ((input = make_plan(p, PLAN_WINDOW, (Plan *[]){make_project(p, input, project)}, 1)) != NULL)
            input->window = window;
    }
    return planned != NULL ? input : NULL;
}
