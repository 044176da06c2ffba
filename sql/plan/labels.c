/* Sets of columns, kept as a label on each column, so that making one or asking about one allocates nothing. */
#include "sql/plan/node.h"
#include "sql/plan/planner.h"

bool label_column(ColumnId id, void *planner) {
    Planner *p = planner;
    p->facts[id].label = p->last_label;
    return true;
}

void label_also(Planner *p, const Plan *plan) {
    node_visit(plan, (PartVisitor){.made = label_column, .context = p});
    for (uint32_t i = 0; node_class(plan)->passage != PASSES_NOTHING && i < plan->child_count; i++)
        label_also(p, plan->children[i]);
}

uint32_t label_plan(Planner *p, const Plan *plan) {
    p->last_label++;
    label_also(p, plan);
    return p->last_label;
}

uint32_t label_columns(Planner *p, ColumnList columns) {
    p->last_label++;
    for (uint32_t i = 0; i < columns.count; i++)
        label_column(columns.ids[i], p);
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
