#include "sql/exec/scan/series_order.h"
#include "sql/functions/registry.h"
#include "sql/plan/expr_tools.h"
#include "storage/table/table.h"

enum { LONG_SERIES = 1 << 18 };

/* The scan beneath steps that keep its order; or NULL. */
static const Plan *find_scan(const Plan *step, size_t workers) {
    while (step->kind == PLAN_FILTER || step->kind == PLAN_PROJECT)
        step = step->children[0];
    if (step->kind == PLAN_WINDOW ? window_series_order(step, workers) == SERIES_ORDER_NONE : step->kind != PLAN_SCAN)
        return NULL;
    while (step->kind != PLAN_SCAN)
        step = step->children[0];
    return step;
}

/* The table's column that `id` is a plain copy of; or NO_COLUMN. */
static int32_t stored_column(const Plan *step, ColumnId id) {
    for (; step->kind != PLAN_SCAN; step = step->children[0]) {
        int position = step->kind == PLAN_PROJECT ? column_list_find(step->project.ids, id) : -1;
        if (position >= 0 && step->project.exprs[position]->kind == EXPR_COLUMN)
            id = step->project.exprs[position]->column;
    }
    int position = column_list_find(step->scan.ids, id);
    bool plain = position >= 0 && step->scan.columns[position].virtual_kind == VIRTUAL_NONE;
    return plain ? (int32_t)step->scan.columns[position].column : NO_COLUMN;
}

/* A cast between integers keeps different values different. */
static bool is_column(const Plan *scan, const Expr *expr, uint32_t column) {
    if (expr->kind == EXPR_CALL && function_is_cast(expr->function) && type_is_integer(expr->type) &&
        type_is_integer(expr->args[0]->type))
        expr = expr->args[0];
    return expr->kind == EXPR_COLUMN && stored_column(scan, expr->column) == (int32_t)column;
}

static bool is_fixed(const Expr *expr) { return expr->kind == EXPR_CONSTANT || expr->kind == EXPR_OUTER; }

static bool fixes(const Plan *scan, const Expr *condition, uint32_t column) {
    Expr *const *args = condition->args;
    switch (condition->kind) {
    case EXPR_AND:
        for (uint32_t i = 0; i < condition->arg_count; i++)
            if (fixes(scan, args[i], column))
                return true;
        return false;
    case EXPR_COMPARE:
        return expr_is_equality(condition) && ((is_column(scan, args[0], column) && is_fixed(args[1])) ||
                                               (is_column(scan, args[1], column) && is_fixed(args[0])));
    case EXPR_IN: return condition->arg_count == 2 && is_column(scan, args[0], column);
    case EXPR_IS_NULL: return is_column(scan, args[0], column);
    default: return false;
    }
}

static bool is_key(const Schema *schema, int32_t column) {
    return column != NO_COLUMN && schema->columns[column].in_key;
}

static bool partitions_are_series(const Plan *window, const Plan *scan) {
    const Schema *schema = table_schema(scan->scan.table);
    ColumnList partition = window->window.partition;
    for (uint32_t i = 0; i < partition.count; i++)
        if (!is_key(schema, stored_column(window, partition.ids[i])))
            return false;
    for (uint32_t k = 0; k < schema->key_count; k++) {
        uint32_t column = schema->keys[k];
        bool covered = scan->scan.filter != NULL && fixes(scan, scan->scan.filter, column);
        for (uint32_t i = 0; i < partition.count && !covered; i++)
            covered = stored_column(window, partition.ids[i]) == (int32_t)column;
        /* Values such as 0 and -0 are equal without being the same. */
        Layout layout = type_layout(schema->columns[column].type);
        if (!covered || layout == LAYOUT_FLOAT || layout == LAYOUT_INTERVAL)
            return false;
    }
    return true;
}

static bool has_too_few_series(const Plan *scan, size_t workers) {
    const Table *table = scan->scan.table;
    double length = (double)table_rows(table) / MAX(table_series_count(table), 1);
    return workers > 1 && length >= LONG_SERIES && scan->estimated_rows >= LONG_SERIES &&
           scan->estimated_rows < length * (double)workers * 0.75;
}

SeriesOrder window_series_order(const Plan *window, size_t workers) {
    const Plan *scan = find_scan(window->children[0], workers);
    if (scan == NULL || !partitions_are_series(window, scan) || has_too_few_series(scan, workers))
        return SERIES_ORDER_NONE;
    const Schema *schema = table_schema(scan->scan.table);
    for (uint32_t i = 0; i < window->window.order_count; i++) {
        SortKey key = window->window.order[i];
        int32_t column = stored_column(window, key.column);
        if (column != NO_COLUMN && column == schema->time)
            return key.descending ? SERIES_ORDER_BACKWARD : SERIES_ORDER_FORWARD;
        if (!is_key(schema, column))
            return SERIES_ORDER_NONE;
    }
    return SERIES_ORDER_PEERS;
}
