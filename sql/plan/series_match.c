/* A join that needs a match has no use for a left series whose key has none. This follows its left keys down to the
 * scan, through the nodes for which leaving out all the rows with one value of a key changes no other row. */
#include "sql/plan/node.h"
#include "sql/plan/optimize.h"
#include "sql/plan/properties.h"
#include "sql/session/optimizations.h"
#include "storage/table/table.h"

enum { SHORTEST_SERIES = 8 }; /* Rows. For shorter ones, choosing costs as much as joining. */

/* Rewrites `*key` over the node's first input, or sets it to NULL if the node does not let it pass. */
static bool move_beneath(Planner *p, const Plan *node, Expr **key) {
    if (node->kind == PLAN_PROJECT)
        return (*key = substitute(p, *key, EXPR_COLUMN, node->project.ids, node->project.exprs)) != NULL;
    if (node->kind == PLAN_AGGREGATE && node->aggregate.key_ids.count > 0 &&
        expr_uses_only(*key, node->aggregate.key_ids))
        return (*key = substitute(p, *key, EXPR_COLUMN, node->aggregate.key_ids, node->aggregate.keys)) != NULL;
    bool passes = node->kind == PLAN_WINDOW ? expr_uses_only(*key, node->window.partition)
                                            : node->child_count > 0 && node_commutes_with_filters(node);
    *key = passes ? *key : NULL;
    return true;
}

/* Gives the key as an expression over the scan that lies beneath `input`, or NULL. */
static bool follow_key(Planner *p, const Plan *input, Expr **key) {
    enum { LARGEST_KEY = 32 }; /* Each substitution could double it. */
    for (; *key != NULL && input->kind != PLAN_SCAN; input = *key != NULL ? input->children[0] : NULL) {
        if (expr_size(*key, LARGEST_KEY) > LARGEST_KEY || expr_has_kind(*key, EXPR_SUBQUERY))
            *key = NULL;
        else if (!move_beneath(p, input, key))
            return false;
    }
    return true;
}

bool plan_series_match(Planner *p, Plan *node) {
    JoinPlan *join = &node->join;
    SeriesMatch *match = &join->series_match;
    const Plan *input = node->children[0], *scan = input;
    while (scan->child_count > 0)
        scan = scan->children[0];
    if (!join_needs_match(join->kind) || scan->kind != PLAN_SCAN || table_series_count(scan->scan.table) < 2 ||
        table_rows(scan->scan.table) < threshold(p->session, SHORTEST_SERIES, 0) * table_series_count(scan->scan.table))
        return true;
    match->table = scan->scan.table;
    for (uint32_t i = 0; i < join->key_count; i++) {
        Expr *key = join->keys[i].left;
        if (!follow_key(p, input, &key))
            return false;
        if (key != NULL && key->kind == EXPR_COLUMN && scan_gives_time(&scan->scan, key->column)) {
            match->has_time = true;
            match->time_key = i;
        } else if (key != NULL && !expr_has_kind(key, EXPR_SUBQUERY) && scan_fixes_by_series(&scan->scan, key) &&
                   !ARENA_PUSH(p->arena, match->keys, match->key_count, ((SeriesKey){key, i}), p->err)) {
            return false;
        }
    }
    return true;
}
