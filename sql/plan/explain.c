#include "sql/plan/explain.h"
#include "sql/plan/node.h"
#include "sql/plan/planner.h"
#include "storage/base/value_text.h"

const char *explain_name(const Plan *node) { return node_class(node)->name; }

const char *explain_detail(const QueryPlan *query, const Plan *node, Arena *arena, Error *err) {
    PlanLine *line = ARENA_NEW(arena, PlanLine, err);
    if (line == NULL)
        return NULL;
    line->columns = query->columns;
    if (node_class(node)->describe != NULL)
        node_class(node)->describe(line, node);
    int size = (int)text_valid_prefix((Text){line->text, line->size});
    return arena_printf(arena, err, "%.*s%s", size, line->text, line->cut ? "..." : "");
}

typedef struct {
    const QueryPlan *query;
    Arena *arena;
    Error *err;
    Lines *lines;
    int indent;
    PlanList shown; /* Subqueries and shared plans, which appear only at their first use. */
} Explainer;

static bool explain_node(Explainer *e, const Plan *node, const char *prefix);

static bool explain_once(Explainer *e, Plan *plan, const char *prefix) {
    for (uint32_t i = 0; i < e->shown.count; i++)
        if (e->shown.items[i] == plan)
            return true;
    return LIST_PUSH(e, e->shown, plan) && explain_node(e, plan, prefix);
}

static bool explain_subquery(const Expr *expr, void *explainer) {
    return expr->kind != EXPR_SUBQUERY || explain_once(explainer, expr->subquery.plan, "subquery: ");
}

static bool explain_subqueries(Expr **slot, void *explainer) { return expr_walk(*slot, explain_subquery, explainer); }

static bool explain_node(Explainer *e, const Plan *node, const char *prefix) {
    const char *detail = explain_detail(e->query, node, e->arena, e->err);
    const char *method = method_name(node->method);
    if (detail == NULL)
        return false;
    const char *line = arena_printf(e->arena, e->err, "%*s%s%s%s%s%s%s  (~%.0f rows)", e->indent, "", prefix,
                                    explain_name(node), *detail != '\0' ? " " : "", detail, method != NULL ? " · " : "",
                                    method != NULL ? method : "", node->estimated_rows);
    if (line == NULL || !LIST_PUSH(e, *e->lines, line))
        return false;
    e->indent += 2;
    bool done = node_each_expr((Plan *)node, explain_subqueries, e) &&
                (node->kind != PLAN_SHARED || explain_once(e, node->shared.plan, ""));
    for (uint32_t i = 0; i < node->child_count && done; i++)
        done = explain_node(e, node->children[i], "");
    e->indent -= 2;
    return done;
}

bool explain_plan(const QueryPlan *query, Arena *arena, Lines *lines, Error *err) {
    *lines = (Lines){0};
    return explain_node(&(Explainer){query, arena, err, lines}, query->root, "");
}
