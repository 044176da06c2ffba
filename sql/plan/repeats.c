/* Finds the calls that one node would make twice for each row, and moves them to a projection beneath it. Only calls
 * that every row reaches count, so none is made that could fail where the original would not. */
#include "sql/functions/registry.h"
#include "sql/plan/optimize.h"
#include "sql/session/optimizations.h"

enum { MOST_CALLS = 128 };

typedef struct {
    Planner *planner;
    Expr *seen[MOST_CALLS];
    uint32_t seen_count;
    ProjectPlan repeated;
} Repeats;

/* A cast of a column, or a call on nothing, costs less than another node. */
static bool is_worth_sharing(const Expr *expr) {
    return expr->kind == EXPR_CALL && expr->arg_count > 0 &&
           !(function_is_cast(expr->function) && expr->args[0]->arg_count == 0) && expr_has_kind(expr, EXPR_COLUMN);
}

static bool find_repeats(Repeats *repeats, Expr *expr) {
    if (repeats->seen_count == MOST_CALLS)
        return true;
    if (is_worth_sharing(expr)) {
        for (uint32_t i = 0; i < repeats->seen_count; i++)
            if (expr_equal(repeats->seen[i], expr))
                return add_projected(repeats->planner, &repeats->repeated, expr, "common") != NULL;
        repeats->seen[repeats->seen_count++] = expr;
    }
    bool lazy = expr->kind == EXPR_AND || expr->kind == EXPR_OR || expr->kind == EXPR_CASE ||
                expr->kind == EXPR_COALESCE || in_list_width(expr) > 0;
    for (uint32_t i = 0; i < (lazy ? 1 : expr->arg_count); i++)
        if (!find_repeats(repeats, expr->args[i]))
            return false;
    return true;
}

static Expr *use_repeats(Planner *p, Expr *expr, void *context) {
    const ProjectPlan *repeated = context;
    for (uint32_t i = 0; i < repeated->ids.count; i++)
        if (expr_equal(repeated->exprs[i], expr))
            return make_column(p, repeated->ids.ids[i]);
    return map_arguments(p, expr, use_repeats, context);
}

static bool find_in_slot(Expr **slot, void *repeats) { return find_repeats(repeats, *slot); }

static bool use_in_slot(Expr **slot, void *context) {
    Repeats *repeats = context;
    return (*slot = use_repeats(repeats->planner, *slot, &repeats->repeated)) != NULL;
}

/* Group keys stay as they are, for the executor to recognise. Only some rows reach the arguments of a FILTER. */
static bool each_shareable(Plan *node, SlotVisitor *visit, Repeats *repeats) {
    if (node->kind == PLAN_PROJECT)
        return node_each_expr(node, visit, repeats);
    for (uint32_t a = 0; a < node->aggregate.aggregate_count; a++) {
        Aggregate *call = &node->aggregate.aggregates[a];
        for (uint32_t i = 0; i < call->arg_count && call->filter == NULL; i++)
            if (!visit(&call->args[i], repeats))
                return false;
    }
    return true;
}

bool share_repeats(Planner *p, Plan *node) {
    Repeats repeats = {.planner = p};
    if (!each_shareable(node, find_in_slot, &repeats))
        return false;
    return repeats.repeated.ids.count == 0 || !use_optimization(p->session, OPTIMIZE_COMMON_EXPRESSIONS) ||
           (each_shareable(node, use_in_slot, &repeats) &&
            (node->children[0] = make_project(p, node->children[0], repeats.repeated)) != NULL);
}
