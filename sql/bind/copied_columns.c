/* Finds the stored columns that a query passes on unchanged, so that a copy of a counter stays one. */
#include "sql/bind/binder.h"
#include "storage/table/table.h"

static bool count_alike(CopiedColumn a, CopiedColumn b) {
    if (a.schema == NULL || b.schema == NULL)
        return false;
    const ColumnSchema *first = &a.schema->columns[a.column], *second = &b.schema->columns[b.column];
    return first->counter == second->counter && first->wraps_at == second->wraps_at;
}

static CopiedColumn find_origin(const Planner *p, const Plan *plan, ColumnId id);

static CopiedColumn origin_in_branches(const Planner *p, const Plan *append, int index) {
    CopiedColumn first = find_origin(p, append->children[0], append->append.inputs[0].ids[index]);
    for (uint32_t i = 1; i < append->child_count; i++)
        if (!count_alike(first, find_origin(p, append->children[i], append->append.inputs[i].ids[index])))
            return (CopiedColumn){0};
    return first;
}

static const Plan *only_input(const Plan *plan) {
    return plan->kind == PLAN_SHARED ? plan->shared.plan->children[0]
           : plan->child_count == 1  ? plan->children[0]
                                     : NULL;
}

static CopiedColumn find_origin(const Planner *p, const Plan *plan, ColumnId id) {
    const Plan *scan = p->facts[id].scan;
    if (scan != NULL) {
        ScanColumn read = scan->scan.columns[column_list_find(scan->scan.ids, id)];
        return (CopiedColumn){read.virtual_kind == VIRTUAL_NONE ? table_schema(scan->scan.table) : NULL, read.column};
    }
    for (; plan != NULL; plan = only_input(plan))
        if (plan->kind == PLAN_APPEND && column_list_find(plan->append.ids, id) >= 0)
            return origin_in_branches(p, plan, column_list_find(plan->append.ids, id));
    return (CopiedColumn){0};
}

static bool is_subset(const Plan *plan) {
    switch (plan->kind) {
    case PLAN_PROJECT:
    case PLAN_FILTER:
    case PLAN_SORT:
    case PLAN_LIMIT:
    case PLAN_WINDOW:
    case PLAN_SHARED: return is_subset(only_input(plan));
    case PLAN_JOIN:
        return plan->join.kind >= JOIN_SEMI && plan->join.kind <= JOIN_SINGLE && is_subset(plan->children[0]);
    default: return plan->kind == PLAN_SCAN;
    }
}

bool bind_copying_query(const BindContext *context, const AstQuery *query, QueryPlan *out, Copied *copied, Error *err) {
    Binder binder;
    Planner *p = &binder.planner;
    Result result = {0};
    if (!bind_any_query(binder_begin(context, &binder, "this place", err), query, &result))
        return false;
    *copied = (Copied){PLANNER_ARRAY(p, CopiedColumn, result.count), is_subset(result.plan)};
    for (uint32_t i = 0; copied->columns != NULL && i < result.count; i++)
        if (result.items[i].expr->kind == EXPR_COLUMN)
            copied->columns[i] = find_origin(p, result.plan, result.items[i].expr->column);
    return copied->columns != NULL && binder_finish(&binder, &result, out);
}
