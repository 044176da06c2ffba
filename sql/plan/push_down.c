/* Moves conditions towards the scans, through every node but a join. Those that were written nearer the scan stay
 * first, since they may guard the others against errors. */
#include "sql/functions/aggregate.h"
#include "sql/plan/node.h"
#include "sql/plan/optimize.h"
#include "sql/session/optimizations.h"

/* Copying an expression into its uses, node after node, could otherwise double it each time. */
enum { LARGEST_INLINED = 200 };

static bool is_movable(const Expr *expr, void *unused) {
    return !(expr->kind == EXPR_CALL && expr->function->per_row) &&
           !(expr->kind == EXPR_SUBQUERY && expr->arg_count > 0);
}

bool is_pinned(const Expr *condition) { return !expr_walk(condition, is_movable, NULL); }

Plan *filter_above(Planner *p, Plan *plan, ExprList conditions) {
    return conditions.count == 0 ? plan : estimate_node(p, make_filters(p, plan, conditions));
}

/* Optimises a node's only child, which takes `below`, and filters the node's own rows by `above`. */
static Plan *push_past(Planner *p, Plan *node, ExprList below, ExprList above) {
    if ((node->children[0] = push_down(p, node->children[0], below)) == NULL)
        return NULL;
    return filter_above(p, estimate_node(p, node), above);
}

static Plan *push_no_further(Planner *p, Plan *node, ExprList conditions) {
    for (uint32_t i = 0; i < node->child_count; i++)
        if ((node->children[i] = push_down(p, node->children[i], (ExprList){0})) == NULL)
            return NULL;
    return filter_above(p, estimate_node(p, node), conditions);
}

static Plan *push_into_scan(Planner *p, Plan *scan, ExprList conditions) {
    enum { COMPARED = 32 };
    ExprList distinct = {0};
    if (!push_conjuncts(p, &distinct, scan->scan.filter))
        return NULL;
    for (uint32_t i = 0; i < conditions.count; i++) {
        bool repeated = false;
        for (uint32_t j = 0; j < MIN(distinct.count, COMPARED) && !repeated; j++)
            repeated = expr_equal(distinct.items[j], conditions.items[i]);
        if (!repeated && !push_expr(p, &distinct, conditions.items[i]))
            return NULL;
    }
    return expr_join_conjuncts(p->arena, distinct, &scan->scan.filter, p->err) ? estimate_node(p, scan) : NULL;
}

static Plan *push_through_filter(Planner *p, Plan *filter, ExprList conditions) {
    ExprList own = {0}, below = {0}, pinned = {0};
    if (!push_condition(p, &own, filter->filter))
        return NULL;
    for (uint32_t i = 0; i < own.count; i++)
        if (!push_expr(p, is_pinned(own.items[i]) ? &pinned : &below, own.items[i]))
            return NULL;
    for (uint32_t i = 0; i < conditions.count; i++)
        if (!push_expr(p, &below, conditions.items[i]))
            return NULL;
    return filter_above(p, push_down(p, filter->children[0], below), pinned);
}

/* The columns that a node computes, and from what. */
typedef struct {
    ColumnList ids;
    Expr **exprs;
    size_t growth;
} Definitions;

static bool is_inlinable(const Expr *expr, void *context) {
    Definitions *definitions = context;
    int index = expr->kind == EXPR_COLUMN ? column_list_find(definitions->ids, expr->column) : -1;
    if (index < 0)
        return true;
    const Expr *definition = definitions->exprs[index];
    size_t size = expr_size(definition, LARGEST_INLINED);
    definitions->growth += size - 1;
    return definitions->growth < LARGEST_INLINED && !expr_is_volatile(definition) &&
           !expr_has_kind(definition, EXPR_SUBQUERY);
}

static bool can_inline(const Expr *expr, Definitions definitions) {
    return expr_walk(expr, is_inlinable, &definitions) &&
           (definitions.growth == 0 || expr_size(expr, LARGEST_INLINED) <= LARGEST_INLINED);
}

static Expr *inline_into(Planner *p, Expr *expr, Definitions definitions) {
    Expr *inlined = substitute(p, expr, EXPR_COLUMN, definitions.ids, definitions.exprs);
    return inlined == expr ? expr : simplify(p, inlined);
}

static bool push_inlined(Planner *p, ExprList *conditions, Expr *condition, Definitions definitions) {
    Expr *inlined = inline_into(p, condition, definitions);
    return inlined != NULL && push_condition(p, conditions, inlined);
}

static Plan *push_through_project(Planner *p, Plan *node, ExprList conditions) {
    Definitions definitions = {node->project.ids, node->project.exprs};
    ExprList below = {0}, above = {0};
    for (uint32_t i = 0; i < conditions.count; i++) {
        Expr *condition = conditions.items[i];
        if (!(can_inline(condition, definitions) ? push_inlined(p, &below, condition, definitions)
                                                 : push_expr(p, &above, condition)))
            return NULL;
    }
    return push_past(p, node, below, above);
}

typedef struct {
    Planner *planner;
    Definitions definitions;
} Inlining;

static bool can_inline_slot(Expr **slot, void *context) {
    return can_inline(*slot, ((Inlining *)context)->definitions);
}

static bool inline_slot(Expr **slot, void *context) {
    Inlining *inlining = context;
    return (*slot = inline_into(inlining->planner, *slot, inlining->definitions)) != NULL;
}

/* The executor does best when it sees how keys and arguments come from the scan's columns. */
static bool inline_projections(Planner *p, Plan *aggregate) {
    for (Plan *input = aggregate->children[0]; input->kind == PLAN_PROJECT; input = input->children[0]) {
        Inlining inlining = {p, {input->project.ids, input->project.exprs}};
        if (!node_each_expr(aggregate, can_inline_slot, &inlining) ||
            !use_optimization(p->session, OPTIMIZE_PROJECTION_INLINING))
            break;
        if (!node_each_expr(aggregate, inline_slot, &inlining))
            return false;
        aggregate->children[0] = input->children[0];
    }
    return true;
}

/* Sorting is in vain beneath an aggregation that takes no notice of the order. */
static void drop_needless_sort(const Planner *p, Plan *node) {
    for (uint32_t i = 0; i < node->aggregate.aggregate_count; i++)
        if (node->aggregate.aggregates[i].function->aggregate->order_matters)
            return;
    while (node->children[0]->kind == PLAN_PROJECT || node->children[0]->kind == PLAN_FILTER)
        node = node->children[0];
    if (node->children[0]->kind == PLAN_SORT && use_optimization(p->session, OPTIMIZE_SORT_REMOVAL))
        node->children[0] = node->children[0]->children[0];
}

static bool only_counts_distinct_text(const AggregatePlan *aggregate) {
    const Aggregate *calls = aggregate->aggregates;
    for (const Aggregate *call = calls; call != calls + aggregate->aggregate_count; call++)
        if (!call->distinct || call->function->computes != COMPUTES_COUNT || call->filter != NULL ||
            call->arg_count != 1 || !type_is_varlen(call->args[0]->type) || !expr_equal(call->args[0], calls->args[0]))
            return false;
    return aggregate->aggregate_count > 0;
}

/* One table of groups and texts is faster than a table of texts for each group, and is finished on all threads. */
static bool group_by_counted_text(Planner *p, Plan *node) {
    AggregatePlan *outer = &node->aggregate, inner = {0};
    if (!only_counts_distinct_text(outer) || !use_optimization(p->session, OPTIMIZE_DISTINCT_AS_GROUPS))
        return true;
    for (uint32_t i = 0; i < outer->key_ids.count; i++)
        if ((outer->keys[i] = add_group_key(p, &inner, outer->keys[i], p->columns[outer->key_ids.ids[i]].name)) == NULL)
            return false;
    Expr *text = add_group_key(p, &inner, outer->aggregates->args[0], "key");
    Expr **args = text != NULL ? arena_copy(p->arena, &text, sizeof(Expr *), p->err) : NULL;
    for (uint32_t i = 0; i < outer->aggregate_count; i++) {
        outer->aggregates[i].args = args;
        outer->aggregates[i].distinct = false;
    }
    return args != NULL && (node->children[0] = make_aggregate(p, node->children[0], inner)) != NULL;
}

static Plan *push_through_aggregate(Planner *p, Plan *node, ExprList conditions) {
    Definitions keys = {node->aggregate.key_ids, node->aggregate.keys};
    if (!group_by_counted_text(p, node))
        return NULL;
    drop_needless_sort(p, node);
    ExprList below = {0}, above = {0};
    for (uint32_t i = 0; i < conditions.count; i++) {
        Expr *condition = conditions.items[i];
        bool moves = keys.ids.count > 0 && expr_uses_only(condition, keys.ids) && can_inline(condition, keys);
        if (!(moves ? push_inlined(p, &below, condition, keys) : push_expr(p, &above, condition)))
            return NULL;
    }
    if ((node->children[0] = push_down(p, node->children[0], below)) == NULL || !inline_projections(p, node))
        return NULL;
    return filter_above(p, estimate_node(p, node), above);
}

/* Passes down the conditions that use only columns with the label. */
static Plan *push_labelled(Planner *p, Plan *node, ExprList conditions, uint32_t label) {
    ExprList below = {0}, above = {0};
    for (uint32_t i = 0; i < conditions.count; i++)
        if (!push_expr(p, uses_only_label(p, conditions.items[i], label) ? &below : &above, conditions.items[i]))
            return NULL;
    return push_past(p, node, below, above);
}

static Plan *push_into_branch(Planner *p, const Plan *append, uint32_t branch, ExprList conditions) {
    Definitions inputs = {append->append.ids, PLANNER_ARRAY(p, Expr *, append->append.ids.count)};
    if (inputs.exprs == NULL)
        return NULL;
    for (uint32_t i = 0; i < inputs.ids.count && conditions.count > 0; i++)
        if ((inputs.exprs[i] = make_column(p, append->append.inputs[branch].ids[i])) == NULL)
            return NULL;
    ExprList below = {0};
    for (uint32_t i = 0; i < conditions.count; i++)
        if (!push_inlined(p, &below, conditions.items[i], inputs))
            return NULL;
    return push_down(p, append->children[branch], below);
}

static Plan *push_through_append(Planner *p, Plan *node, ExprList conditions) {
    ExprList below = {0}, above = {0};
    for (uint32_t i = 0; i < conditions.count; i++)
        if (!push_expr(p, expr_has_kind(conditions.items[i], EXPR_SUBQUERY) ? &above : &below, conditions.items[i]))
            return NULL;
    for (uint32_t i = 0; i < node->child_count; i++)
        if ((node->children[i] = push_into_branch(p, node, i, below)) == NULL)
            return NULL;
    return filter_above(p, estimate_node(p, node), above);
}

static Plan *push_into_limit(Planner *p, Plan *node, ExprList conditions) {
    Plan *result = push_no_further(p, node, conditions), *input = node->children[0];
    if (result == NULL)
        return NULL;
    while (input->kind == PLAN_PROJECT)
        input = input->children[0];
    if (input->kind == PLAN_SORT && node->limit.count != UINT64_MAX)
        input->sort.limit = node->limit.offset + node->limit.count;
    return result;
}

/* Conditions always reach the scans and joins just beneath them, or a join would be a cross product. */
static bool may_pass(const Planner *p, const Plan *plan) {
    return plan->kind == PLAN_SCAN || plan->kind == PLAN_FILTER || plan->kind == PLAN_JOIN ||
           use_optimization(p->session, OPTIMIZE_FILTER_PUSHDOWN);
}

Plan *push_down(Planner *p, Plan *plan, ExprList conditions) {
    if (conditions.count > 0 && !may_pass(p, plan))
        return filter_above(p, push_down(p, plan, (ExprList){0}), conditions);
    switch (plan->kind) {
    case PLAN_SCAN: return push_into_scan(p, plan, conditions);
    case PLAN_FILTER: return push_through_filter(p, plan, conditions);
    case PLAN_PROJECT: return push_through_project(p, plan, conditions);
    case PLAN_AGGREGATE: return push_through_aggregate(p, plan, conditions);
    case PLAN_WINDOW: return push_labelled(p, plan, conditions, label_columns(p, plan->window.partition));
    case PLAN_JOIN: return push_into_join(p, plan, conditions);
    case PLAN_SORT: return push_past(p, plan, conditions, (ExprList){0});
    case PLAN_LIMIT: return push_into_limit(p, plan, conditions);
    case PLAN_SHARED:
        return expr_join_conjuncts(p->arena, conditions, &plan->shared.wanted, p->err)
                   ? push_no_further(p, plan, conditions)
                   : NULL;
    case PLAN_APPEND: return push_through_append(p, plan, conditions);
    default:
        return node_commutes_with_filters(plan) ? push_labelled(p, plan, conditions, label_plan(p, plan->children[0]))
                                                : push_no_further(p, plan, conditions);
    }
}
