/* Sets of columns, kept as a label on each column, so that making one or asking about one allocates nothing. */
#include "sql/plan/planner.h"

static void set_labels(Planner *p, ColumnList columns, uint32_t label) {
    for (uint32_t i = 0; i < columns.count; i++)
        p->facts[columns.ids[i]].label = label;
}

/* Labels the columns that one step makes. True if its inputs' columns pass through it too. */
static bool label_step(Planner *p, const Plan *step, uint32_t label) {
    switch (step->kind) {
    case PLAN_SCAN: set_labels(p, step->scan.ids, label); return false;
    case PLAN_SOURCE: set_labels(p, step->source.ids, label); return false;
    case PLAN_VALUES: set_labels(p, step->values.ids, label); return false;
    case PLAN_WORKING_TABLE: set_labels(p, step->working_table.ids, label); return false;
    case PLAN_SHARED: set_labels(p, step->shared.ids, label); return false;
    case PLAN_APPEND:
    case PLAN_RECURSIVE: set_labels(p, step->append.ids, label); return false;
    case PLAN_AGGREGATE:
        set_labels(p, step->aggregate.key_ids, label);
        for (uint32_t i = 0; i < step->aggregate.aggregate_count; i++)
            p->facts[step->aggregate.aggregates[i].id].label = label;
        return false;
    case PLAN_PROJECT: set_labels(p, step->project.ids, label); return true;
    case PLAN_LATERAL: set_labels(p, step->lateral.query->subquery.plan->outputs, label); return true;
    case PLAN_GENERATE_SERIES: p->facts[step->series.id].label = label; return true;
    case PLAN_GAPFILL:
        for (uint32_t i = 0; i < step->gapfill.fill_count; i++)
            p->facts[step->gapfill.fills[i].id].label = label;
        return true;
    case PLAN_WINDOW:
        for (uint32_t i = 0; i < step->window.call_count; i++)
            p->facts[step->window.calls[i].id].label = label;
        return true;
    case PLAN_JOIN:
        if (join_has_mark(step->join.kind))
            p->facts[step->join.mark].label = label;
        return true;
    default: return true;
    }
}

static void label_tree(Planner *p, const Plan *plan, uint32_t label) {
    if (label_step(p, plan, label))
        for (uint32_t i = 0; i < plan->child_count; i++)
            label_tree(p, plan->children[i], label);
}

uint32_t label_plan(Planner *p, const Plan *plan) {
    label_tree(p, plan, ++p->last_label);
    return p->last_label;
}

uint32_t label_columns(Planner *p, ColumnList columns) {
    set_labels(p, columns, ++p->last_label);
    return p->last_label;
}

bool uses_label(const Planner *p, const Expr *expr, uint32_t label) {
    bool found = expr->kind == EXPR_COLUMN && p->facts[expr->column].label == label;
    for (uint32_t i = 0; i < expr->arg_count && !found; i++)
        found = uses_label(p, expr->args[i], label);
    return found;
}

bool uses_only_label(const Planner *p, const Expr *expr, uint32_t label) {
    bool only = expr->kind != EXPR_COLUMN || p->facts[expr->column].label == label;
    for (uint32_t i = 0; i < expr->arg_count && only; i++)
        only = uses_only_label(p, expr->args[i], label);
    return only;
}
