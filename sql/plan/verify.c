/* Checks, in the sanitizer build, what each pass promises to those after it and to the executor. */
#include "sql/plan/node.h"
#include "sql/plan/optimize.h"

static bool has_latest_label(ColumnId id, void *planner) {
    const Planner *p = planner;
    ASSERT(id < p->column_count && p->facts[id].label == p->last_label);
    return true;
}

static bool verify_expr(const Expr *expr, void *planner) {
    const Planner *p = planner;
    ASSERT(expr->kind != EXPR_SUBQUERY || expr->subquery.form == SUBQUERY_READY);
    ASSERT(expr->kind != EXPR_COMPARE || expr->args[0]->type == expr->args[1]->type);
    ASSERT(expr->kind != EXPR_COLUMN || expr->type == p->columns[expr->column].type);
    return expr->kind != EXPR_COLUMN || has_latest_label(expr->column, planner);
}

static bool verify_slot(Expr **slot, void *planner) { return expr_walk(*slot, verify_expr, planner); }

/* Until the plan is pruned, an input gives every column that it could. */
static void label_inputs(Planner *p, const Plan *node, PlanStage stage) {
    for (uint32_t i = 0; i < node->child_count; i++) {
        const Plan *input = node->children[i];
        if (stage == STAGE_LOGICAL)
            label_also(p, input);
        for (uint32_t c = 0; stage != STAGE_LOGICAL && c < input->outputs.count; c++)
            label_column(input->outputs.ids[c], p);
    }
}

static void verify_columns(Planner *p, const Plan *node, PlanStage stage) {
    p->last_label++;
    label_inputs(p, node, stage);
    node_visit(node, (PartVisitor){.read = has_latest_label, .context = p});
    node_visit(node, (PartVisitor){.made = label_column, .context = p});
    node_visit(node, (PartVisitor){.expr = verify_slot, .context = p});
    p->last_label += node_class(node)->passage == PASSES_NOTHING;
    node_visit(node, (PartVisitor){.made = label_column, .context = p});
    for (uint32_t i = 0; stage != STAGE_LOGICAL && i < node->outputs.count; i++)
        has_latest_label(node->outputs.ids[i], p);
}

static void verify_method(const Plan *node) {
    Request request = node->request;
    ASSERT(!request.any_order || !(request.serial || request.in_waves || request.whole_series));
    if (requests_partitions(request) || request.whole_series)
        ASSERT(node->properties.order == ORDER_SERIES);
    if (node->method == METHOD_STREAMING)
        ASSERT(node->properties.scan->request.whole_series);
    if (node->method == METHOD_PARTITIONWISE)
        ASSERT(requests_partitions(node->children[0]->properties.scan->request) && !request.serial);
    if (node->method == METHOD_SERIES_ENDS || node->method == METHOD_END_BUCKETS)
        ASSERT(node->scan.ends.first + node->scan.ends.last > 0 && !requests_partitions(request));
    if (node->method == METHOD_SERIES_JOIN)
        ASSERT(node->children[1]->kind == PLAN_SCAN && node->join.time_key < node->join.key_count);
}

void plan_verify(Planner *p, const Plan *node, PlanStage stage) {
    ASSERT((node->child_count == 0) == (node_class(node)->intake == TAKES_NOTHING));
    for (uint32_t i = 0; i < node->child_count; i++)
        plan_verify(p, node->children[i], stage);
    verify_columns(p, node, stage);
    if (stage == STAGE_PHYSICAL)
        verify_method(node);
}
