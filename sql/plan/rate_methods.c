/* Chooses a faster aggregate for `rate`, where the rows come from a scan through filters and joins, and the group keys
 * allow it. */
#include "sql/functions/counter/rate.h"
#include "sql/functions/registry.h"
#include "sql/plan/node.h"
#include "sql/plan/optimize.h"
#include "sql/plan/properties.h"
#include "sql/session/optimizations.h"
#include "storage/base/text_scan.h"
#include "storage/read/lining_up.h"

static bool is_numeric(const Expr *expr) { return type_is_number(expr->type); }
static bool is_instant(const Expr *expr) { return expr->type == TYPE_TIMESTAMP || expr->type == TYPE_DATE; }

/* Which argument of the call its result moves steadily with, up or down, if the others are constant; or -1. */
static int monotonic_argument(const Expr *call) {
    static const char *const of_second[] = {"time_bucket", "date_bin", "date_trunc"};
    static const char *const of_first[] = {"/", "floor", "ceil", "round", "trunc", "to_timestamp"};
    static const char *const of_either[] = {"+", "-", "*"};
    Text name = text_of(call->function->name);
    Expr *const *args = call->args;
    if (call->arg_count == 0)
        return -1;
    if (function_is_cast(call->function))
        return (is_numeric(call) && is_numeric(args[0])) || (is_instant(call) && is_instant(args[0])) ? 0 : -1;
    if (text_is_among(name, of_second, COUNT_OF(of_second))) /* A time zone's clocks may go back. */
        return call->arg_count == 2 || args[2]->type != TYPE_TEXT ? 1 : -1;
    if (text_is(name, "extract") || text_is(name, "date_part"))
        return args[0]->kind == EXPR_CONSTANT && !args[0]->constant.null && text_is(args[0]->constant.as.text, "epoch")
                   ? 1
                   : -1;
    if (text_is_among(name, of_first, COUNT_OF(of_first)))
        return is_numeric(args[0]) ? 0 : -1;
    if (text_is_among(name, of_either, COUNT_OF(of_either)) && is_numeric(call))
        return call->arg_count == 2 && args[0]->kind == EXPR_CONSTANT;
    return -1;
}

/* The expression that a projection beneath gives a column, or else `expr` itself. */
static const Expr *definition_of(const Plan *input, const Expr *expr) {
    for (; expr->kind == EXPR_COLUMN && input->kind != PLAN_SCAN; input = input->children[0]) {
        int index = input->kind == PLAN_PROJECT ? column_list_find(input->project.ids, expr->column) : -1;
        expr = index >= 0 ? input->project.exprs[index] : expr;
    }
    return expr;
}

/* The column that the expression moves steadily with; or NULL. */
static const Expr *driving_column(const Plan *input, const Expr *expr) {
    expr = definition_of(input, expr);
    if (expr->kind == EXPR_COLUMN)
        return expr;
    int moving = expr->kind == EXPR_CALL ? monotonic_argument(expr) : -1;
    for (uint32_t i = 0; moving >= 0 && i < expr->arg_count; i++)
        if ((int)i != moving && expr->args[i]->kind != EXPR_CONSTANT)
            return NULL;
    return moving >= 0 ? driving_column(input, expr->args[moving]) : NULL;
}

typedef struct {
    const Plan *input;
    int *steps_left; /* Projections that each use a column twice would take exponential time. */
} Search;

static bool is_fixed_by_series(Search search, const Expr *expr);

/* A join's right columns are fixed if its keys are, provided that no key has two matches. The join checks that. */
static bool column_is_fixed(const Expr *expr, void *context) {
    Search search = *(Search *)context;
    if (expr->kind != EXPR_COLUMN)
        return true;
    for (const Plan *node = search.input; node->kind != PLAN_SCAN; node = search.input) {
        search.input = node->children[0];
        int index = node->kind == PLAN_PROJECT ? column_list_find(node->project.ids, expr->column) : -1;
        if (index >= 0)
            return is_fixed_by_series(search, node->project.exprs[index]);
        if (node->kind != PLAN_JOIN || column_list_find(node->children[1]->outputs, expr->column) < 0)
            continue;
        for (uint32_t i = 0; i < node->join.key_count; i++)
            if (!is_fixed_by_series(search, node->join.keys[i].left))
                return false;
        return true;
    }
    return scan_gives_key(&search.input->scan, expr->column);
}

static bool is_fixed_by_series(Search search, const Expr *expr) {
    return --*search.steps_left > 0 && !expr_is_volatile(expr) && expr_walk(expr, column_is_fixed, &search);
}

/* Finding out takes a look at every block of the table, which a scan of a small part would not repay. */
static bool never_falls(const Plan *scan, ColumnId id) {
    enum { SMALLEST_PART = 256 };
    const Table *table = scan->scan.table;
    int32_t column = scan_stored_column(&scan->scan, id);
    return column != NO_COLUMN && scan->estimated_rows * SMALLEST_PART >= (double)table_rows(table) &&
           table_field_never_falls(table, (uint32_t)column);
}

/* The function for a scan whose series each pass through the groups in order, and never return to one; or NULL. */
static const char *function_for_scan(const Plan *node) {
    const Plan *input = node->children[0], *scan = input->properties.scan;
    enum { MOST_STEPS = 256 };
    bool all_by_time = true;
    for (uint32_t i = 0; i < node->aggregate.key_ids.count; i++) {
        const Expr *key = node->aggregate.keys[i], *driver = driving_column(input, key);
        if (is_fixed_by_series((Search){input, &(int){MOST_STEPS}}, key) ||
            (driver != NULL && scan_gives_time(&scan->scan, driver->column)))
            continue;
        if (driver == NULL || !never_falls(scan, driver->column))
            return NULL;
        all_by_time = false;
    }
    return all_by_time ? "rate_of_scan" : "rate_of_visits";
}

static bool groups_are_within_series(const Plan *node) {
    ColumnId ids[64];
    ColumnList keys = {ids};
    for (uint32_t i = 0; i < node->aggregate.key_ids.count && keys.count < COUNT_OF(ids); i++) {
        const Expr *key = node->aggregate.keys[i];
        if (key->kind == EXPR_COLUMN && plan_key_bit(node->children[0], key->column) != 0)
            ids[keys.count++] = key->column;
    }
    return partitions_are_series(node->children[0], keys);
}

/* The column that a call of `rate` is about, if it is one of this scan's; else NULL. */
static const ColumnSchema *counter_of(const Aggregate *call, const ScanPlan *scan) {
    const Expr *covered = call->args[RATE_COVERED];
    int index = covered->kind == EXPR_COLUMN ? column_list_find(scan->ids, covered->column) : -1;
    return index >= 0 ? &table_schema(scan->table)->columns[scan->columns[index].column] : NULL;
}

static bool use_for_scan(Planner *p, const Plan *node, Aggregate *call, const ColumnSchema *counter) {
    /* A window that has become a join gives the unit as a column of the projection beneath. */
    const Expr *time = call->args[RATE_TIME], *unit = definition_of(node->children[0], call->args[RATE_UNIT]);
    const char *name =
        time->kind == EXPR_COLUMN && plan_gives_time(node->children[0], time->column) ? function_for_scan(node) : NULL;
    if (name == NULL || unit->kind != EXPR_CONSTANT || !use_optimization(p->session, OPTIMIZE_RATE_OF_SCAN))
        return true;
    Value direct[RATE_DIRECT_COUNT] = {
        [RATE_DIRECT_UNIT] = unit->constant, [RATE_DIRECT_HAS_OVER] = {.as.i = counter->over != NO_COLUMN}};
    call->function = function_find(name);
    call->arg_count = RATE_UNIT;
    return (call->direct = arena_copy(p->arena, direct, sizeof direct, p->err)) != NULL;
}

/* Whether the rows come from a scan, and nothing holds them back. Those that a right join adds have no increments. */
static bool passes_batches_on(const Plan *node) {
    for (; node->kind != PLAN_SCAN; node = node->children[0])
        if (node->properties.order == ORDER_NONE ||
            !(node_commutes_with_filters(node) || (node->kind == PLAN_JOIN && node->join.kind == JOIN_RIGHT)))
            return false;
    return true;
}

bool choose_rate_methods(Planner *p, Plan *node) {
    const Plan *input = node->children[0];
    if (!passes_batches_on(input))
        return true;
    bool reads_less = false;
    for (uint32_t i = 0; i < node->aggregate.aggregate_count; i++) {
        Aggregate *call = &node->aggregate.aggregates[i];
        const ColumnSchema *counter =
            call->function->computes == COMPUTES_RATE ? counter_of(call, &input->properties.scan->scan) : NULL;
        if (counter == NULL)
            continue;
        if (groups_are_within_series(node) && use_optimization(p->session, OPTIMIZE_RATE_OF_ONE_SERIES)) {
            call->function = function_find("rate_of_one_series");
            call->arg_count = RATE_COVERED + 1;
            reads_less = true;
        } else if (!use_for_scan(p, node, call, counter)) {
            return false;
        }
    }
    /* Any other input has properties that pruning would outdate. */
    return !reads_less || input->kind != PLAN_SCAN || prune(p, node, node->outputs) != NULL;
}
