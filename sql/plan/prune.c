/* Works out, from the top down, which columns each node must give, and drops whatever computes the others. */
#include "sql/plan/node.h"
#include "sql/plan/optimize.h"

/* A set of columns that is being gathered: those in the list have the label. */
typedef struct {
    Planner *planner;
    ColumnList list;
    uint32_t label;
} Needs;

static Needs no_needs(Planner *p) { return (Needs){p, {0}, ++p->last_label}; }

static bool need_column(ColumnId id, void *context) {
    Needs *needs = context;
    if (needs->planner->facts[id].label == needs->label)
        return true;
    needs->planner->facts[id].label = needs->label;
    return push_column(needs->planner, &needs->list, id);
}

static bool need_columns(Needs *needs, ColumnList columns) {
    for (uint32_t i = 0; i < columns.count; i++)
        if (!need_column(columns.ids[i], needs))
            return false;
    return true;
}

static bool need_expr(const Expr *expr, void *needs) {
    return expr->kind != EXPR_COLUMN || need_column(expr->column, needs);
}
static bool need_slot(Expr **slot, void *needs) { return expr_walk(*slot, need_expr, needs); }

/* Drops the entries of `items` that go with the `ids` that lack the label. It leaves the `ids` as they are. */
static uint32_t keep_labelled(const Planner *p, uint32_t label, ColumnList ids, void *items, size_t size) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < ids.count; i++)
        if (p->facts[ids.ids[i]].label == label)
            memmove((char *)items + kept++ * size, (char *)items + i * size, size);
    return kept;
}

static void keep_ids(const Planner *p, uint32_t label, ColumnList *ids) {
    ids->count = keep_labelled(p, label, *ids, ids->ids, sizeof(ColumnId));
}

static bool prune_scan(Planner *p, Plan *node) {
    ScanPlan *scan = &node->scan;
    Needs needs = no_needs(p);
    if (!need_columns(&needs, node->outputs) || !node_each_expr(node, need_slot, &needs))
        return false;
    keep_labelled(p, needs.label, scan->ids, (ScanColumn *)scan->columns, sizeof(ScanColumn));
    keep_ids(p, needs.label, &scan->ids);
    return true;
}

static bool prune_branches(Planner *p, Plan *node) {
    for (uint32_t i = 0; i < node->child_count; i++) {
        Needs needs = no_needs(p);
        if (!need_columns(&needs, node->append.inputs[i]) ||
            (node->children[i] = prune(p, node->children[i], needs.list)) == NULL)
            return false;
    }
    return true;
}

/* What a node needs of its inputs. Its own columns are labelled first, and so never listed. */
static bool find_needs(Planner *p, Plan *node, Needs *needs) {
    *needs = no_needs(p);
    node_visit(node, (PartVisitor){.made = label_column, .context = p});
    return node_visit(node, (PartVisitor){.read = need_column, .context = needs}) &&
           need_columns(needs, node->outputs) && node_each_expr(node, need_slot, needs);
}

static bool prune_join(Planner *p, Plan *node) {
    Needs needs;
    if (!find_needs(p, node, &needs))
        return false;
    uint32_t right = label_plan(p, node->children[1]);
    ColumnList sides[2] = {0};
    for (uint32_t i = 0; i < needs.list.count; i++)
        if (!push_column(p, &sides[p->facts[needs.list.ids[i]].label == right], needs.list.ids[i]))
            return false;
    for (int side = 0; side < 2; side++)
        if ((node->children[side] = prune(p, node->children[side], sides[side])) == NULL)
            return false;
    return true;
}

static bool prune_input(Planner *p, Plan *node) {
    Needs needs;
    return find_needs(p, node, &needs) && (node->children[0] = prune(p, node->children[0], needs.list)) != NULL;
}

/* Drops what the node computes in vain. False if nothing is left for it to do. */
static bool drop_unused(Planner *p, Plan *node) {
    uint32_t used = label_columns(p, node->outputs), kept = 0;
    switch (node->kind) {
    case PLAN_PROJECT:
        keep_labelled(p, used, node->project.ids, node->project.exprs, sizeof(Expr *));
        keep_ids(p, used, &node->project.ids);
        return node->project.ids.count > 0;
    case PLAN_AGGREGATE:
        for (uint32_t i = 0; i < node->aggregate.aggregate_count; i++)
            if (p->facts[node->aggregate.aggregates[i].id].label == used)
                node->aggregate.aggregates[kept++] = node->aggregate.aggregates[i];
        node->aggregate.aggregate_count = kept;
        return kept + node->aggregate.key_ids.count > 0;
    case PLAN_WINDOW:
        for (uint32_t i = 0; i < node->window.call_count; i++)
            if (p->facts[node->window.calls[i].id].label == used)
                node->window.calls[kept++] = node->window.calls[i];
        node->window.call_count = kept;
        return kept > 0;
    case PLAN_APPEND:
        for (ColumnList *input = node->append.inputs; input != node->append.inputs + node->child_count; input++)
            input->count = keep_labelled(p, used, node->append.ids, input->ids, sizeof(ColumnId));
        keep_ids(p, used, &node->append.ids);
        return true;
    case PLAN_SHARED:
        node->shared.inputs.count = keep_labelled(p, used, node->shared.ids, node->shared.inputs.ids, sizeof(ColumnId));
        keep_ids(p, used, &node->shared.ids);
        return true;
    case PLAN_JOIN: return !join_has_mark(node->join.kind) || p->facts[node->join.mark].label == used;
    default: return true;
    }
}

static bool prune_beneath(Planner *p, Plan *node) {
    switch (node->kind) {
    case PLAN_SCAN: return prune_scan(p, node);
    case PLAN_JOIN: return prune_join(p, node);
    case PLAN_APPEND:
    case PLAN_RECURSIVE: return prune_branches(p, node);
    case PLAN_PROJECT:
    case PLAN_AGGREGATE: return share_repeats(p, node) && prune_input(p, node);
    default: return node->child_count == 0 || prune_input(p, node);
    }
}

Plan *prune(Planner *p, Plan *plan, ColumnList needed) {
    plan->outputs = needed;
    if (!drop_unused(p, plan))
        return plan->kind == PLAN_AGGREGATE ? make_single_row(p) : prune(p, plan->children[0], needed);
    return prune_beneath(p, plan) ? plan : NULL;
}
