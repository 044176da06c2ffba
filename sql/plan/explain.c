#include "sql/plan/explain.h"
#include "sql/plan/node.h"
#include "sql/plan/planner.h"
#include "storage/base/value_text.h"

const char *explain_name(const Plan *step) { return node_class(step)->name; }

const char *explain_detail(const QueryPlan *query, const Plan *step, Arena *arena, Error *err) {
    PlanLine *line = ARENA_NEW(arena, PlanLine, err);
    if (line == NULL)
        return NULL;
    line->columns = query->columns;
    node_class(step)->describe(line, step);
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

static bool explain_step(Explainer *e, const Plan *step, const char *prefix);

static bool explain_once(Explainer *e, Plan *plan, const char *prefix) {
    for (uint32_t i = 0; i < e->shown.count; i++)
        if (e->shown.items[i] == plan)
            return true;
    return LIST_PUSH(e, e->shown, plan) && explain_step(e, plan, prefix);
}

static bool explain_subquery(const Expr *expr, void *explainer) {
    return expr->kind != EXPR_SUBQUERY || explain_once(explainer, expr->subquery.plan, "subquery: ");
}

static bool explain_subqueries(Expr **slot, void *explainer) { return expr_walk(*slot, explain_subquery, explainer); }

static bool explain_step(Explainer *e, const Plan *step, const char *prefix) {
    const char *detail = explain_detail(e->query, step, e->arena, e->err);
    const char *method = method_name(step->method);
    if (detail == NULL)
        return false;
    const char *line = arena_printf(e->arena, e->err, "%*s%s%s%s%s%s%s  (~%.0f rows)", e->indent, "", prefix,
                                    explain_name(step), *detail != '\0' ? " " : "", detail, method != NULL ? " · " : "",
                                    method != NULL ? method : "", step->estimated_rows);
    if (line == NULL || !LIST_PUSH(e, *e->lines, line))
        return false;
    e->indent += 2;
    bool done = step_each_expr((Plan *)step, explain_subqueries, e) &&
                (step->kind != PLAN_SHARED || explain_once(e, step->shared.plan, ""));
    for (uint32_t i = 0; i < step->child_count && done; i++)
        done = explain_step(e, step->children[i], "");
    e->indent -= 2;
    return done;
}

bool explain_plan(const QueryPlan *query, Arena *arena, Lines *lines, Error *err) {
    *lines = (Lines){0};
    return explain_step(&(Explainer){query, arena, err, lines}, query->root, "");
}
