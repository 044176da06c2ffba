/* `avg(x) OVER (PARTITION BY k)` needs no order. Where its input is a scan, it is cheaper to read that twice, once to
 * aggregate and once to join the results back, than to hold and sort all the rows. */
#include "sql/functions/aggregate.h"
#include "sql/plan/optimize.h"
#include "sql/plan/properties.h"
#include "sql/session/optimizations.h"

enum { ROWS_WORTH_REREADING = 10000 };

static bool is_repeatable(Expr **slot, void *context) {
    return !expr_is_volatile(*slot) && !expr_has_kind(*slot, EXPR_SUBQUERY);
}

static bool can_reread(Plan *plan) {
    if (!node_each_expr(plan, is_repeatable, NULL))
        return false;
    return plan->kind == PLAN_SCAN ||
           ((plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT) && can_reread(plan->children[0]));
}

bool window_call_spans_partition(const WindowPlan *window, const WindowCall *call) {
    bool all_are_peers = window->order_count == 0 && call->unit != FRAME_ROWS;
    return call->function->aggregate != NULL && !call->function->aggregate->order_matters &&
           call->exclusion == EXCLUDE_NONE &&
           (call->start.kind == BOUND_UNBOUNDED || (call->start.kind == BOUND_CURRENT && all_are_peers)) &&
           (call->end.kind == BOUND_UNBOUNDED || (call->end.kind == BOUND_CURRENT && all_are_peers));
}

bool window_suits_join(Planner *p, Plan *node) {
    for (uint32_t i = 0; i < node->window.call_count; i++)
        if (!window_call_spans_partition(&node->window, &node->window.calls[i]))
            return false;
    return node->children[0]->estimated_rows > (double)threshold(p->session, ROWS_WORTH_REREADING, 4) &&
           can_reread(node->children[0]) &&
           window_series_order(p, node->children[0], &node->window) == SERIES_ORDER_NONE &&
           use_optimization(p->session, OPTIMIZE_WINDOW_AS_JOIN);
}

static bool add_call(Planner *p, Plan *grouped, const WindowCall *call) {
    Aggregate aggregate = {call->function,   PLANNER_ARRAY(p, Expr *, call->args.count),
                           call->args.count, call->direct,
                           call->distinct,   call->descending,
                           .id = call->id};
    if (aggregate.args == NULL || (call->filtered && (aggregate.filter = make_column(p, call->filter)) == NULL))
        return false;
    for (uint32_t i = 0; i < call->args.count; i++)
        if ((aggregate.args[i] = make_column(p, call->args.ids[i])) == NULL)
            return false;
    return ARENA_PUSH(p->arena, grouped->aggregate.aggregates, grouped->aggregate.aggregate_count, aggregate, p->err) &&
           push_column(p, &grouped->outputs, call->id);
}

static bool add_key(Planner *p, Plan *grouped, JoinPlan *join, ColumnId id) {
    JoinKey key = {make_column(p, id), .comparison = COMPARE_NOT_DISTINCT};
    key.right = add_group_key(p, &grouped->aggregate, key.left, p->columns[id].name);
    return key.right != NULL && ARENA_PUSH(p->arena, join->keys, join->key_count, key, p->err) &&
           (column_list_find(grouped->outputs, key.right->column) >= 0 ||
            push_column(p, &grouped->outputs, key.right->column));
}

/* For a chain of nodes that `can_reread`. The copy has the same column ids. */
static Plan *copy_chain(Planner *p, const Plan *plan) {
    Plan *copy = arena_copy(p->arena, plan, sizeof *plan, p->err);
    if (copy == NULL || plan->child_count == 0)
        return copy;
    Plan *input = copy_chain(p, plan->children[0]);
    return input != NULL && (copy->children = arena_copy(p->arena, &input, sizeof(Plan *), p->err)) != NULL ? copy
                                                                                                            : NULL;
}

bool window_to_join(Planner *p, Plan *node) {
    Plan *input = node->children[0], *grouped = make_aggregate(p, copy_chain(p, input), (AggregatePlan){0});
    Plan **children = PLANNER_ARRAY(p, Plan *, 2);
    JoinPlan join = {JOIN_LEFT};
    if (grouped == NULL || children == NULL)
        return false;
    grouped->estimated_rows = 1;
    for (uint32_t i = 0; i < node->window.partition.count; i++) {
        ColumnId id = node->window.partition.ids[i];
        grouped->estimated_rows = MIN(grouped->estimated_rows * MAX(p->facts[id].distinct, 1), input->estimated_rows);
        if (!add_key(p, grouped, &join, id))
            return false;
    }
    for (uint32_t i = 0; i < node->window.call_count; i++)
        if (!add_call(p, grouped, &node->window.calls[i]))
            return false;
    children[0] = input;
    children[1] = grouped;
    node->kind = PLAN_JOIN;
    node->children = children;
    node->child_count = 2;
    node->join = join;
    return true;
}
