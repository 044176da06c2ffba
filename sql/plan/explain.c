#include "sql/plan/explain.h"
#include "sql/exec/operators/source.h"
#include "sql/functions/aggregate.h"
#include "sql/functions/registry.h"
#include "sql/plan/planner.h"
#include "storage/base/value_text.h"
#include "storage/table/table.h"
#include <ctype.h>

enum { LONGEST_DETAIL = 1000 };

/* A line that is cut short when it is full. */
typedef struct {
    const Field *columns;
    char text[LONGEST_DETAIL];
    size_t size;
    bool cut;
} Line;

static void put_text(Line *line, Text text) {
    size_t size = MIN(text.size, LONGEST_DETAIL - line->size);
    for (size_t i = 0; i < size; i++)
        line->text[line->size++] = (unsigned char)text.data[i] < ' ' ? ' ' : text.data[i];
    line->cut |= size < text.size;
}

static void put(Line *line, const char *text) { put_text(line, text_of(text)); }
static void put_column(Line *line, ColumnId id) { put(line, line->columns[id].name); }
/* Starts item `index` of a list, after `heading` if it is the first. */
static void put_item(Line *line, uint32_t index, const char *heading) {
    put(line, index > 0 ? ", " : line->size > 0 && *heading != '\0' ? " " : "");
    put(line, index > 0 ? "" : heading);
}

static void put_value(Line *line, Type type, Value value) {
    char buffer[DATUM_TEXT_MAX];
    if (value.null || type == TYPE_BOOLEAN) {
        put(line, value.null ? "NULL" : value.as.i != 0 ? "true" : "false");
        return;
    }
    const char *quote = type_is_number(type) ? "" : "'";
    Text text = datum_format(type, value.as, buffer);
    put(line, quote);
    for (size_t i = 0; i < text.size && !line->cut; i++)
        put_text(line, text.data[i] == '\'' ? text_of("''") : (Text){text.data + i, 1});
    put(line, quote);
}

static void put_count(Line *line, uint64_t count) { put_value(line, TYPE_UBIGINT, (Value){.as.u = count}); }

static const char *comparison_symbol(Comparison comparison) {
    static const char *const symbols[] = {" = ", " <> ", " < ", " <= ", " > ", " >= ", " IS NOT DISTINCT FROM "};
    return symbols[comparison];
}

static bool is_operator(const Expr *expr) {
    return expr->kind == EXPR_CALL && !isalpha((unsigned char)expr->function->name[0]);
}

/* How tightly it holds together when written out. */
static int binding_power(const Expr *expr) {
    switch (expr->kind) {
    case EXPR_OR: return 1;
    case EXPR_AND: return 2;
    case EXPR_NOT: return 3;
    case EXPR_COMPARE:
    case EXPR_IS_NULL:
    case EXPR_IN: return 4;
    default: return is_operator(expr) ? 5 : 6;
    }
}

static void put_expr(Line *line, const Expr *expr);

static void put_operand(Line *line, const Expr *operand, int power) {
    bool wrapped = binding_power(operand) <= MIN(power, 5);
    put(line, wrapped ? "(" : "");
    put_expr(line, operand);
    put(line, wrapped ? ")" : "");
}

static void put_infix(Line *line, const Expr *expr, const char *symbol) {
    const char *space = is_operator(expr) ? " " : "";
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        if (i > 0) {
            put(line, space);
            put(line, symbol);
            put(line, space);
        }
        put_operand(line, expr->args[i], binding_power(expr));
    }
}

static void put_list(Line *line, Expr *const *exprs, uint32_t count, const char *heading) {
    for (uint32_t i = 0; i < count; i++) {
        put_item(line, i, heading);
        put_expr(line, exprs[i]);
    }
}

static void put_call(Line *line, const char *name, Expr *const *args, uint32_t count) {
    put(line, name);
    put(line, "(");
    put_list(line, args, count, "");
    put(line, ")");
}

static void put_function(Line *line, const Expr *expr) {
    if (function_is_cast(expr->function)) {
        put_operand(line, expr->args[0], binding_power(expr));
        put(line, "::");
        put(line, type_name(expr->type));
    } else if (is_operator(expr)) {
        put(line, expr->arg_count == 1 ? expr->function->name : "");
        put_infix(line, expr, expr->function->name);
    } else {
        put_call(line, expr->function->name, expr->args, expr->arg_count);
    }
}

static void put_case(Line *line, const Expr *expr) {
    put(line, "CASE");
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        put(line, i + 1 == expr->arg_count ? " ELSE " : i % 2 == 0 ? " WHEN " : " THEN ");
        put_expr(line, expr->args[i]);
    }
    put(line, " END");
}

static void put_expr(Line *line, const Expr *expr) {
    if (line->cut)
        return;
    switch (expr->kind) {
    case EXPR_CONSTANT: put_value(line, expr->type, expr->constant); break;
    case EXPR_OUTER: put(line, "$"); /* fall through */
    case EXPR_COLUMN: put_column(line, expr->column); break;
    case EXPR_CALL: put_function(line, expr); break;
    case EXPR_COMPARE: put_infix(line, expr, comparison_symbol(expr->comparison)); break;
    case EXPR_AND: put_infix(line, expr, " AND "); break;
    case EXPR_OR: put_infix(line, expr, " OR "); break;
    case EXPR_NOT:
        put(line, "NOT ");
        put_operand(line, expr->args[0], 5);
        break;
    case EXPR_IS_NULL:
        put_infix(line, expr, "");
        put(line, " IS NULL");
        break;
    case EXPR_IN:
        put_operand(line, expr->args[0], binding_power(expr));
        put_call(line, " IN ", expr->args + 1, expr->arg_count - 1);
        break;
    case EXPR_CASE: put_case(line, expr); break;
    case EXPR_COALESCE: put_call(line, "coalesce", expr->args, expr->arg_count); break;
    case EXPR_SUBQUERY: put_call(line, "subquery", expr->args, expr->arg_count); break;
    }
}

static void put_condition(Line *line, Expr *condition, const char *heading) {
    put_list(line, &condition, condition != NULL, heading);
}

static void put_columns(Line *line, ColumnList columns, const char *heading) {
    for (uint32_t i = 0; i < columns.count; i++) {
        put_item(line, i, heading);
        put_column(line, columns.ids[i]);
    }
}

static void put_order(Line *line, const SortKey *keys, uint32_t count, const char *heading) {
    for (uint32_t i = 0; i < count; i++) {
        put_item(line, i, heading);
        put_column(line, keys[i].column);
        put(line, keys[i].descending ? " DESC" : "");
        if (keys[i].nulls_first != keys[i].descending)
            put(line, keys[i].nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
}

static void put_aggregation(Line *line, const AggregatePlan *plan) {
    for (uint32_t i = 0; i < plan->aggregate_count; i++) {
        const Aggregate *call = &plan->aggregates[i];
        put_item(line, i, "");
        put(line, call->function->name);
        put(line, call->distinct ? "(DISTINCT " : call->arg_count == 0 ? "(*" : "(");
        for (uint32_t d = 0; d < call->function->aggregate->direct_args; d++) {
            put_value(line, call->function->args[d], call->direct[d]);
            put(line, ", ");
        }
        put_list(line, call->args, call->arg_count, "");
        put(line, ")");
        if (call->filter != NULL)
            put_call(line, " FILTER ", &call->filter, 1);
    }
    put_list(line, plan->keys, plan->key_ids.count, "by ");
}

static void put_window(Line *line, const WindowPlan *window) {
    for (uint32_t i = 0; i < window->call_count; i++) {
        put_item(line, i, "");
        put(line, window->calls[i].function->name);
        put(line, "(");
        put_columns(line, window->calls[i].args, "");
        put(line, ")");
    }
    put_columns(line, window->partition, "partition by ");
    put_order(line, window->order, window->order_count, "order by ");
}

static void put_key(Line *line, const JoinKey *key, uint32_t index, const char *heading) {
    put_item(line, index, heading);
    put_expr(line, key->left);
    put(line, comparison_symbol(key->comparison));
    put_expr(line, key->right);
}

static void put_join(Line *line, const JoinPlan *join) {
    static const char *const kinds[] = {"inner",  "left", "right",  "full",       "semi",      "anti",
                                        "exists", "in",   "single", "right semi", "right anti"};
    bool crosses = join->kind == JOIN_INNER && join->key_count == 0 && join->asof == NULL;
    put(line, crosses ? "cross" : kinds[join->kind]);
    for (uint32_t i = 0; i < join->key_count; i++)
        put_key(line, &join->keys[i], i, "on ");
    if (join->asof != NULL)
        put_key(line, join->asof, 0, "as of ");
    put_condition(line, join->condition, "where ");
}

static void put_projection(Line *line, const ProjectPlan *project) {
    for (uint32_t i = 0; i < project->ids.count; i++) {
        put_item(line, i, "");
        put_expr(line, project->exprs[i]);
        if (strcmp(line->columns[project->ids.ids[i]].name, "?column?") == 0)
            continue;
        put(line, " AS ");
        put_column(line, project->ids.ids[i]);
    }
}

static void put_limit(Line *line, LimitPlan limit) {
    if (limit.count == UINT64_MAX)
        put(line, "all");
    else
        put_count(line, limit.count);
    if (limit.offset > 0) {
        put(line, " after ");
        put_count(line, limit.offset);
    }
}

static void put_detail(Line *line, const Plan *step) {
    switch (step->kind) {
    case PLAN_SCAN:
        put(line, table_schema(step->scan.table)->name);
        put(line, " (");
        put_columns(line, step->outputs, "");
        put(line, ")");
        put_condition(line, step->scan.filter, "where ");
        break;
    case PLAN_SOURCE: put(line, step->source.source->name); break;
    case PLAN_VALUES:
        put_count(line, step->values.row_count);
        put(line, step->values.row_count == 1 ? " row" : " rows");
        break;
    case PLAN_FILTER: put_expr(line, step->filter); break;
    case PLAN_PROJECT: put_projection(line, &step->project); break;
    case PLAN_AGGREGATE: put_aggregation(line, &step->aggregate); break;
    case PLAN_GAPFILL:
        put_column(line, step->gapfill.bucket);
        put(line, " every ");
        put_value(line, step->gapfill.width_type, step->gapfill.width);
        put_columns(line, step->gapfill.groups, "by ");
        break;
    case PLAN_WINDOW: put_window(line, &step->window); break;
    case PLAN_JOIN: put_join(line, &step->join); break;
    case PLAN_SORT:
        put_order(line, step->sort.keys, step->sort.key_count, "by ");
        if (step->sort.limit != UINT64_MAX) {
            put(line, ", top ");
            put_count(line, step->sort.limit);
        }
        break;
    case PLAN_LATERAL:
        put(line, step->lateral.keeps_unmatched ? "left " : "inner ");
        put_expr(line, step->lateral.query);
        put_condition(line, step->lateral.condition, "where ");
        break;
    case PLAN_LIMIT: put_limit(line, step->limit); break;
    case PLAN_GENERATE_SERIES:
        put_list(line, (Expr *[]){step->series.start, step->series.stop, step->series.step}, 3, "");
        break;
    default: put_columns(line, step->outputs, "");
    }
}

const char *explain_name(const Plan *step) {
    static const char *const names[] = {
        [PLAN_SCAN] = "Scan",           [PLAN_SOURCE] = "Source",
        [PLAN_VALUES] = "Values",       [PLAN_FILTER] = "Filter",
        [PLAN_PROJECT] = "Project",     [PLAN_AGGREGATE] = "Aggregate",
        [PLAN_GAPFILL] = "Gapfill",     [PLAN_WINDOW] = "Window",
        [PLAN_JOIN] = "Join",           [PLAN_SORT] = "Sort",
        [PLAN_LIMIT] = "Limit",         [PLAN_APPEND] = "Append",
        [PLAN_RECURSIVE] = "Recursive", [PLAN_WORKING_TABLE] = "Working table",
        [PLAN_SHARED] = "Shared",       [PLAN_GENERATE_SERIES] = "Series",
        [PLAN_LATERAL] = "Lateral",
    };
    return names[step->kind];
}

const char *explain_detail(const QueryPlan *query, const Plan *step, Arena *arena, Error *err) {
    Line *line = ARENA_NEW(arena, Line, err);
    if (line == NULL)
        return NULL;
    line->columns = query->columns;
    put_detail(line, step);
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
    const char *line = detail == NULL
                           ? NULL
                           : arena_printf(e->arena, e->err, "%*s%s%s%s%s  (~%.0f rows)", e->indent, "", prefix,
                                          explain_name(step), *detail != '\0' ? " " : "", detail, step->estimated_rows);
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
