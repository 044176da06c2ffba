#include "sql/plan/properties.h"
#include "sql/functions/registry.h"
#include "sql/plan/node.h"
#include "sql/session/optimizations.h"
#include "storage/read/lining_up.h"

int32_t scan_stored_column(const ScanPlan *scan, ColumnId id) {
    int i = column_list_find(scan->ids, id);
    return i >= 0 && scan->columns[i].virtual_kind == VIRTUAL_NONE ? (int32_t)scan->columns[i].column : NO_COLUMN;
}

bool scan_gives_time(const ScanPlan *scan, ColumnId id) {
    int32_t column = scan_stored_column(scan, id);
    return column != NO_COLUMN && column == table_schema(scan->table)->time;
}

bool scan_gives_key(const ScanPlan *scan, ColumnId id) {
    int32_t column = scan_stored_column(scan, id);
    return column != NO_COLUMN && table_schema(scan->table)->columns[column].in_key;
}

static bool is_key_or_no_column(const Expr *expr, void *scan) {
    return expr->kind != EXPR_COLUMN || scan_gives_key(scan, expr->column);
}

bool scan_fixes_by_series(const ScanPlan *scan, const Expr *expr) {
    return expr_walk(expr, is_key_or_no_column, (void *)scan) && !expr_is_volatile(expr);
}

/* The scan's column that one of the node's equals, or else that column itself. */
static ColumnId original_of(const Plan *node, ColumnId id) {
    int i = column_list_find(node->properties.copies, id);
    return i >= 0 ? node->properties.originals[i] : id;
}

/* The lists may be shared with the node beneath, which counts fewer of their entries. */
static bool note_copy(Planner *p, Plan *node, ColumnId copy, ColumnId of) {
    Properties *properties = &node->properties;
    ColumnId original = original_of(node, of);
    uint32_t count = properties->copies.count;
    if (scan_stored_column(&properties->scan->scan, original) == NO_COLUMN)
        return true;
    return ARENA_PUSH(p->arena, properties->originals, count, original, p->err) &&
           push_column(p, &properties->copies, copy);
}

bool derive_properties(Planner *p, Plan *node) {
    Passage passage =
        node->method == METHOD_STREAMING || node->method == METHOD_NUMBERING ? PASSES_ROWS : node_class(node)->passage;
    Properties *properties = &node->properties;
    *properties = node->kind == PLAN_SCAN ? (Properties){node, ORDER_SERIES, .row_wise = true} : (Properties){0};
    if (passage == PASSES_NOTHING || node->children[0]->properties.scan == NULL)
        return true;
    *properties = node->children[0]->properties;
    properties->row_wise &= node_commutes_with_filters(node);
    if (passage != PASSES_ROWS)
        properties->order = node->kind == PLAN_JOIN ? MIN(properties->order, ORDER_RUNS) : ORDER_NONE;
    for (uint32_t i = 0; node->kind == PLAN_PROJECT && i < node->project.ids.count; i++)
        if (node->project.exprs[i]->kind == EXPR_COLUMN &&
            !note_copy(p, node, node->project.ids.ids[i], node->project.exprs[i]->column))
            return false;
    const JoinKey *times = node->method == METHOD_SERIES_JOIN ? &node->join.keys[node->join.time_key] : NULL;
    return times == NULL || times->left->kind != EXPR_COLUMN ||
           note_copy(p, node, times->right->column, times->left->column);
}

bool plan_gives_time(const Plan *node, ColumnId id) {
    return node->properties.order != ORDER_NONE && scan_gives_time(&node->properties.scan->scan, original_of(node, id));
}

bool plan_follows_time(Planner *p, const Plan *node, ColumnId id) {
    enum { EFFORT_PER_ROW = 16 }; /* Sorting or hashing a row takes longer than decoding so many values. */
    if (node->properties.order == ORDER_NONE)
        return false;
    if (plan_gives_time(node, id))
        return true;
    const Plan *scan = node->properties.scan;
    const Table *table = scan->scan.table;
    int32_t column = scan_stored_column(&scan->scan, original_of(node, id));
    if (column == NO_COLUMN || table_schema(table)->time == NO_COLUMN ||
        !optimization_enabled(p->session, OPTIMIZE_RISING_FIELDS))
        return false;
    if (p->last_field.table != table || p->last_field.column != column) {
        int64_t effort = (int64_t)scan->estimated_rows * (int64_t)threshold(p->session, EFFORT_PER_ROW, BATCH_ROWS);
        p->last_field.table = table;
        p->last_field.column = column;
        p->last_field.rises = table_field_rises(table, (uint32_t)column, effort);
    }
    return p->last_field.rises && use_optimization(p->session, OPTIMIZE_RISING_FIELDS);
}

uint64_t plan_key_bit(const Plan *node, ColumnId id) {
    if (node->properties.scan == NULL)
        return 0;
    const ScanPlan *scan = &node->properties.scan->scan;
    const Schema *schema = table_schema(scan->table);
    int32_t column = scan_stored_column(scan, original_of(node, id));
    for (uint32_t key = 0; key < MIN(schema->key_count, 64); key++)
        if ((int32_t)schema->keys[key] == column)
            return UINT64_C(1) << key;
    return 0;
}

/* A cast between integers keeps different values different. */
static bool is_column(const ScanPlan *scan, const Expr *expr, uint32_t column) {
    if (expr->kind == EXPR_CALL && function_is_cast(expr->function) && type_is_integer(expr->type) &&
        type_is_integer(expr->args[0]->type))
        expr = expr->args[0];
    return expr->kind == EXPR_COLUMN && scan_stored_column(scan, expr->column) == (int32_t)column;
}

static bool is_fixed(const Expr *expr) { return expr->kind == EXPR_CONSTANT || expr->kind == EXPR_OUTER; }

static bool fixes(const ScanPlan *scan, const Expr *condition, uint32_t column) {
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

/* Finds the key columns, by their bits, in which the rows of one partition agree: its own, and those that an equality
 * fixes. False if a partition may hold only a part of a series. */
static bool find_settled_keys(const Plan *input, ColumnList partition, uint64_t *keys, bool *all) {
    const ScanPlan *scan = &input->properties.scan->scan;
    const Schema *schema = table_schema(scan->table);
    for (uint32_t i = 0; i < partition.count; i++)
        if (!scan_gives_key(scan, original_of(input, partition.ids[i])))
            return false;
    *keys = 0;
    *all = true;
    for (uint32_t k = 0; k < schema->key_count; k++) {
        uint32_t column = schema->keys[k];
        bool settled = scan->filter != NULL && fixes(scan, scan->filter, column);
        for (uint32_t i = 0; i < partition.count && !settled; i++)
            settled = scan_stored_column(scan, original_of(input, partition.ids[i])) == (int32_t)column;
        /* Values such as 0 and -0 are equal without being the same. */
        Layout layout = type_layout(schema->columns[column].type);
        settled &= layout != LAYOUT_FLOAT && layout != LAYOUT_INTERVAL;
        *keys |= settled && k < 64 ? UINT64_C(1) << k : 0;
        *all &= settled;
    }
    return true;
}

bool partitions_are_series(const Plan *input, ColumnList partition) {
    uint64_t keys;
    bool all;
    return find_settled_keys(input, partition, &keys, &all) && all;
}

/* As `partitions_are_series`, but the table's data may show it too: most columns of a wide key, such as that of
 * `samples`, are the same in all series or follow from the others. */
static bool partitions_turn_out_series(const Planner *p, const Plan *input, ColumnList partition) {
    const Plan *scan = input->properties.scan;
    uint64_t keys;
    bool all;
    if (!find_settled_keys(input, partition, &keys, &all))
        return false;
    return all ||
           (scan->estimated_rows >= table_series_count(scan->scan.table) &&
            table_keys_tell_apart(scan->scan.table, keys) && use_optimization(p->session, OPTIMIZE_IMPLIED_KEYS));
}

/* Key columns are constant within a series, so they add nothing to an order; and times are unique within one, so
 * nothing after the time does. */
SeriesOrder window_series_order(Planner *p, const Plan *input, const WindowPlan *window) {
    if (input->properties.order != ORDER_SERIES || !partitions_turn_out_series(p, input, window->partition))
        return SERIES_ORDER_NONE;
    for (uint32_t i = 0; i < window->order_count; i++) {
        SortKey key = window->order[i];
        if (plan_follows_time(p, input, key.column))
            return key.descending ? SERIES_ORDER_BACKWARD : SERIES_ORDER_FORWARD;
        if (!scan_gives_key(&input->properties.scan->scan, original_of(input, key.column)))
            return SERIES_ORDER_NONE;
    }
    return SERIES_ORDER_PEERS;
}
