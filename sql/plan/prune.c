/* Works out, from the top down, which columns each step must give, and drops whatever computes the others. */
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

static bool need_node(const Expr *expr, void *needs) {
    return expr->kind != EXPR_COLUMN || need_column(expr->column, needs);
}
static bool need_slot(Expr **slot, void *needs) { return expr_walk(*slot, need_node, needs); }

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

static bool prune_scan(Planner *p, Plan *step) {
    ScanPlan *scan = &step->scan;
    Needs needs = no_needs(p);
    if (!need_columns(&needs, step->outputs) || !step_each_expr(step, need_slot, &needs))
        return false;
    keep_labelled(p, needs.label, scan->ids, (ScanColumn *)scan->columns, sizeof(ScanColumn));
    keep_ids(p, needs.label, &scan->ids);
    return true;
}

static bool prune_branches(Planner *p, Plan *step) {
    for (uint32_t i = 0; i < step->child_count; i++) {
        Needs needs = no_needs(p);
        if (!need_columns(&needs, step->append.inputs[i]) ||
            (step->children[i] = prune(p, step->children[i], needs.list)) == NULL)
            return false;
    }
    return true;
}

/* What a node needs of its inputs. Its own columns are labelled first, and so never listed. */
static bool find_needs(Planner *p, Plan *step, Needs *needs) {
    *needs = no_needs(p);
    node_visit(step, (PartVisitor){.made = label_column, .context = p});
    return node_visit(step, (PartVisitor){.read = need_column, .context = needs}) &&
           need_columns(needs, step->outputs) && step_each_expr(step, need_slot, needs);
}

static bool prune_join(Planner *p, Plan *step) {
    Needs needs;
    if (!find_needs(p, step, &needs))
        return false;
    uint32_t right = label_plan(p, step->children[1]);
    ColumnList sides[2] = {0};
    for (uint32_t i = 0; i < needs.list.count; i++)
        if (!push_column(p, &sides[p->facts[needs.list.ids[i]].label == right], needs.list.ids[i]))
            return false;
    for (int side = 0; side < 2; side++)
        if ((step->children[side] = prune(p, step->children[side], sides[side])) == NULL)
            return false;
    return true;
}

static bool prune_input(Planner *p, Plan *step) {
    Needs needs;
    return find_needs(p, step, &needs) && (step->children[0] = prune(p, step->children[0], needs.list)) != NULL;
}

/* Drops what the step computes in vain. False if nothing is left for it to do. */
static bool drop_unused(Planner *p, Plan *step) {
    uint32_t used = label_columns(p, step->outputs), kept = 0;
    switch (step->kind) {
    case PLAN_PROJECT:
        keep_labelled(p, used, step->project.ids, step->project.exprs, sizeof(Expr *));
        keep_ids(p, used, &step->project.ids);
        return step->project.ids.count > 0;
    case PLAN_AGGREGATE:
        for (uint32_t i = 0; i < step->aggregate.aggregate_count; i++)
            if (p->facts[step->aggregate.aggregates[i].id].label == used)
                step->aggregate.aggregates[kept++] = step->aggregate.aggregates[i];
        step->aggregate.aggregate_count = kept;
        return kept + step->aggregate.key_ids.count > 0;
    case PLAN_WINDOW:
        for (uint32_t i = 0; i < step->window.call_count; i++)
            if (p->facts[step->window.calls[i].id].label == used)
                step->window.calls[kept++] = step->window.calls[i];
        step->window.call_count = kept;
        return kept > 0;
    case PLAN_APPEND:
        for (ColumnList *input = step->append.inputs; input != step->append.inputs + step->child_count; input++)
            input->count = keep_labelled(p, used, step->append.ids, input->ids, sizeof(ColumnId));
        keep_ids(p, used, &step->append.ids);
        return true;
    case PLAN_SHARED:
        step->shared.inputs.count = keep_labelled(p, used, step->shared.ids, step->shared.inputs.ids, sizeof(ColumnId));
        keep_ids(p, used, &step->shared.ids);
        return true;
    case PLAN_JOIN: return !join_has_mark(step->join.kind) || p->facts[step->join.mark].label == used;
    default: return true;
    }
}

static bool prune_beneath(Planner *p, Plan *step) {
    switch (step->kind) {
    case PLAN_SCAN: return prune_scan(p, step);
    case PLAN_JOIN: return prune_join(p, step);
    case PLAN_APPEND:
    case PLAN_RECURSIVE: return prune_branches(p, step);
    case PLAN_PROJECT:
    case PLAN_AGGREGATE: return share_repeats(p, step) && prune_input(p, step);
    default: return step->child_count == 0 || prune_input(p, step);
    }
}

Plan *prune(Planner *p, Plan *plan, ColumnList needed) {
    plan->outputs = needed;
    if (!drop_unused(p, plan))
        return plan->kind == PLAN_AGGREGATE ? make_single_row(p) : prune(p, plan->children[0], needed);
    return prune_beneath(p, plan) ? plan : NULL;
}
