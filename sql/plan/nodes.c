/* The classes of the nodes for which the planner has rules of its own. The others lie beside their operators. */
#include "sql/functions/holistic/holistic.h"
#include "sql/plan/node.h"
#include "sql/plan/source.h"
#include "storage/table/table.h"

const NodeClass *node_class(const Plan *node) {
#define NODE_CLASS_ENTRY(kind, name) [kind] = &name##_node,
    static const NodeClass *const classes[] = {PLAN_NODES(NODE_CLASS_ENTRY)};
    return classes[node->kind];
}

bool node_each_expr(Plan *node, SlotVisitor *visit, void *context) {
    return node_visit(node, (PartVisitor){.expr = visit, .context = context});
}

bool visit_exprs(const PartVisitor *visitor, Expr **exprs, size_t count) {
    for (size_t i = 0; visitor->expr != NULL && i < count; i++)
        if (exprs[i] != NULL && !visitor->expr(&exprs[i], visitor->context))
            return false;
    return true;
}

bool visit_made(const PartVisitor *visitor, const ColumnId *ids, size_t count) {
    for (size_t i = 0; visitor->made != NULL && i < count; i++)
        if (!visitor->made(ids[i], visitor->context))
            return false;
    return true;
}

bool visit_read(const PartVisitor *visitor, const ColumnId *ids, size_t count) {
    return visit_made(&(PartVisitor){.made = visitor->read, .context = visitor->context}, ids, count);
}

static bool makes(const PartVisitor *v, ColumnList list) { return visit_made(v, list.ids, list.count); }
static bool reads(const PartVisitor *v, ColumnList list) { return visit_read(v, list.ids, list.count); }

static bool sorts_by(const PartVisitor *v, const SortKey *keys, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (!visit_read(v, &keys[i].column, 1))
            return false;
    return true;
}

static void describe_outputs(PlanLine *line, const Plan *node) { line_columns(line, node->outputs, ""); }

static bool scan_parts(Plan *node, const PartVisitor *v) {
    return makes(v, node->scan.ids) && visit_exprs(v, &node->scan.filter, 1);
}

static void describe_scan(PlanLine *line, const Plan *node) {
    line_text(line, table_schema(node->scan.table)->name);
    line_text(line, " (");
    describe_outputs(line, node);
    line_text(line, ")");
    line_condition(line, node->scan.filter, "where ");
}

static bool source_parts(Plan *node, const PartVisitor *v) { return makes(v, node->source.ids); }
static void describe_source(PlanLine *line, const Plan *node) { line_text(line, node->source.source->name); }

static bool values_parts(Plan *node, const PartVisitor *v) {
    ValuesPlan *values = &node->values;
    return makes(v, values->ids) && visit_exprs(v, values->cells, values->row_count * values->ids.count);
}

static void describe_values(PlanLine *line, const Plan *node) {
    line_count(line, node->values.row_count);
    line_text(line, node->values.row_count == 1 ? " row" : " rows");
}

static bool filter_parts(Plan *node, const PartVisitor *v) { return visit_exprs(v, &node->filter, 1); }
static void describe_filter(PlanLine *line, const Plan *node) { line_expr(line, node->filter); }

static bool project_parts(Plan *node, const PartVisitor *v) {
    return makes(v, node->project.ids) && visit_exprs(v, node->project.exprs, node->project.ids.count);
}

static void describe_project(PlanLine *line, const Plan *node) {
    const ProjectPlan *project = &node->project;
    for (uint32_t i = 0; i < project->ids.count; i++) {
        line_item(line, i, "");
        line_expr(line, project->exprs[i]);
        if (strcmp(line->columns[project->ids.ids[i]].name, "?column?") == 0)
            continue;
        line_text(line, " AS ");
        line_column(line, project->ids.ids[i]);
    }
}

const AggregateClass *aggregate_class_of(const Aggregate *call) {
    return call->distinct ? distinct_class(call->function, call->args[0]->type) : call->function->aggregate;
}

static bool aggregate_parts(Plan *node, const PartVisitor *v) {
    AggregatePlan *plan = &node->aggregate;
    for (uint32_t i = 0; i < plan->aggregate_count; i++) {
        Aggregate *call = &plan->aggregates[i];
        if (!visit_made(v, &call->id, 1) || !visit_exprs(v, call->args, call->arg_count) ||
            !visit_exprs(v, &call->filter, 1))
            return false;
    }
    return makes(v, plan->key_ids) && visit_exprs(v, plan->keys, plan->key_ids.count);
}

static void describe_aggregate(PlanLine *line, const Plan *node) {
    const AggregatePlan *plan = &node->aggregate;
    for (uint32_t i = 0; i < plan->aggregate_count; i++) {
        const Aggregate *call = &plan->aggregates[i];
        line_item(line, i, "");
        line_text(line, call->function->name);
        line_text(line, call->distinct ? "(DISTINCT " : call->arg_count == 0 ? "(*" : "(");
        for (uint32_t d = 0; d < call->function->aggregate->direct_args; d++) {
            line_value(line, call->function->args[d], call->direct[d]);
            line_text(line, ", ");
        }
        line_list(line, call->args, call->arg_count, "");
        line_text(line, ")");
        if (call->filter != NULL)
            line_call(line, " FILTER ", &call->filter, 1);
    }
    line_list(line, plan->keys, plan->key_ids.count, "by ");
}

static bool window_parts(Plan *node, const PartVisitor *v) {
    const WindowPlan *window = &node->window;
    for (uint32_t i = 0; i < window->call_count; i++) {
        const WindowCall *call = &window->calls[i];
        if (!visit_made(v, &call->id, 1) || !reads(v, call->args) || !visit_read(v, &call->filter, call->filtered))
            return false;
    }
    return reads(v, window->partition) && sorts_by(v, window->order, window->order_count);
}

static void describe_window(PlanLine *line, const Plan *node) {
    const WindowPlan *window = &node->window;
    for (uint32_t i = 0; i < window->call_count; i++) {
        line_item(line, i, "");
        line_text(line, window->calls[i].function->name);
        line_text(line, "(");
        line_columns(line, window->calls[i].args, "");
        line_text(line, ")");
    }
    line_columns(line, window->partition, "partition by ");
    line_order(line, window->order, window->order_count, "order by ");
}

static bool key_parts(JoinKey *key, const PartVisitor *v) {
    return visit_exprs(v, &key->left, 1) && visit_exprs(v, &key->right, 1);
}

static bool join_parts(Plan *node, const PartVisitor *v) {
    JoinPlan *join = &node->join;
    for (uint32_t i = 0; i < join->key_count; i++)
        if (!key_parts(&join->keys[i], v))
            return false;
    return (join->asof == NULL || key_parts(join->asof, v)) && visit_exprs(v, &join->condition, 1) &&
           visit_made(v, &join->mark, join_has_mark(join->kind));
}

static void put_key(PlanLine *line, const JoinKey *key, uint32_t index, const char *heading) {
    line_item(line, index, heading);
    line_expr(line, key->left);
    line_comparison(line, key->comparison);
    line_expr(line, key->right);
}

static void describe_join(PlanLine *line, const Plan *node) {
    const JoinPlan *join = &node->join;
    static const char *const kinds[] = {"inner",  "left", "right",  "full",       "semi",      "anti",
                                        "exists", "in",   "single", "right semi", "right anti"};
    bool crosses = join->kind == JOIN_INNER && join->key_count == 0 && join->asof == NULL;
    line_text(line, crosses ? "cross" : kinds[join->kind]);
    for (uint32_t i = 0; i < join->key_count; i++)
        put_key(line, &join->keys[i], i, "on ");
    if (join->asof != NULL)
        put_key(line, join->asof, 0, "as of ");
    line_condition(line, join->condition, "where ");
}

static bool sort_parts(Plan *node, const PartVisitor *v) { return sorts_by(v, node->sort.keys, node->sort.key_count); }

static void describe_sort(PlanLine *line, const Plan *node) {
    line_order(line, node->sort.keys, node->sort.key_count, "by ");
    if (node->sort.limit != UINT64_MAX) {
        line_text(line, ", top ");
        line_count(line, node->sort.limit);
    }
}

static void describe_limit(PlanLine *line, const Plan *node) {
    LimitPlan limit = node->limit;
    if (limit.count == UINT64_MAX)
        line_text(line, "all");
    else
        line_count(line, limit.count);
    if (limit.offset > 0) {
        line_text(line, " after ");
        line_count(line, limit.offset);
    }
}

static bool append_parts(Plan *node, const PartVisitor *v) {
    for (uint32_t i = 0; i < node->child_count; i++)
        if (!reads(v, node->append.inputs[i]))
            return false;
    return makes(v, node->append.ids);
}

static bool working_table_parts(Plan *node, const PartVisitor *v) { return makes(v, node->working_table.ids); }
static bool shared_parts(Plan *node, const PartVisitor *v) { return makes(v, node->shared.ids); }

const NodeClass scan_node = NODE_CLASS("Scan", TAKES_NOTHING, PASSES_NOTHING, scan_parts, describe_scan, 1);
const NodeClass source_node = NODE_CLASS("Source", TAKES_NOTHING, PASSES_NOTHING, source_parts, describe_source, 1);
const NodeClass values_node = NODE_CLASS("Values", TAKES_NOTHING, PASSES_NOTHING, values_parts, describe_values, 1);
const NodeClass filter_node = NODE_CLASS("Filter", TAKES_ROWS_SINGLY, PASSES_ROWS, filter_parts, describe_filter, 1);
const NodeClass project_node =
    NODE_CLASS("Project", TAKES_ROWS_SINGLY, PASSES_ROWS, project_parts, describe_project, 1);
const NodeClass aggregate_node =
    NODE_CLASS("Aggregate", TAKES_ALL, PASSES_NOTHING, aggregate_parts, describe_aggregate, 1);
const NodeClass window_node = NODE_CLASS("Window", TAKES_ALL, PASSES_COLUMNS, window_parts, describe_window, 1);
const NodeClass join_node = NODE_CLASS("Join", TAKES_ROWS_SINGLY, PASSES_COLUMNS, join_parts, describe_join, 1);
const NodeClass sort_node = NODE_CLASS("Sort", TAKES_ALL, PASSES_COLUMNS, sort_parts, describe_sort, 1);
const NodeClass limit_node = NODE_CLASS("Limit", TAKES_IN_ORDER, PASSES_COLUMNS, NULL, describe_limit, 1);
const NodeClass append_node =
    NODE_CLASS("Append", TAKES_ROWS_SINGLY, PASSES_NOTHING, append_parts, describe_outputs, 1);
const NodeClass recursive_node =
    NODE_CLASS("Recursive", TAKES_SERIALLY, PASSES_NOTHING, append_parts, describe_outputs, 10);
const NodeClass working_table_node =
    NODE_CLASS("Working table", TAKES_NOTHING, PASSES_NOTHING, working_table_parts, describe_outputs, 1);
const NodeClass shared_node = NODE_CLASS("Shared", TAKES_NOTHING, PASSES_NOTHING, shared_parts, describe_outputs, 1);
