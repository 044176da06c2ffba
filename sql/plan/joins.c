/* Plans a join whose place in the tree is fixed: an outer or ASOF join, or one that stands for a subquery. */
#include "sql/plan/joins.h"
#include "sql/session/optimizations.h"
#include "storage/table/table.h"

/* Whether the expression is NULL whenever all columns with the label are. */
static bool follows_nulls(const Planner *p, const Expr *expr, uint32_t label) {
    if (expr->kind == EXPR_COLUMN)
        return p->facts[expr->column].label == label;
    if (expr->kind == EXPR_NOT || expr->kind == EXPR_IN)
        return follows_nulls(p, expr->args[0], label);
    bool strict = (expr->kind == EXPR_CALL && !expr->function->sees_nulls) ||
                  (expr->kind == EXPR_COMPARE && expr->comparison != COMPARE_NOT_DISTINCT);
    for (uint32_t i = 0; i < expr->arg_count && strict; i++)
        if (follows_nulls(p, expr->args[i], label))
            return true;
    return false;
}

static bool rejects_nulls(const Planner *p, const Expr *condition, uint32_t label) {
    if (condition->kind == EXPR_NOT && condition->args[0]->kind == EXPR_IS_NULL)
        return follows_nulls(p, condition->args[0]->args[0], label);
    if (condition->kind != EXPR_AND && condition->kind != EXPR_OR)
        return follows_nulls(p, condition, label);
    uint32_t rejecting = 0;
    for (uint32_t i = 0; i < condition->arg_count; i++)
        rejecting += rejects_nulls(p, condition->args[i], label);
    return condition->kind == EXPR_AND ? rejecting > 0 : rejecting == condition->arg_count;
}

static bool any_rejects_nulls(Planner *p, ExprList conditions, const Plan *side) {
    uint32_t label = conditions.count > 0 ? label_plan(p, side) : 0;
    for (uint32_t i = 0; i < conditions.count; i++)
        if (rejects_nulls(p, conditions.items[i], label))
            return use_optimization(p->session, OPTIMIZE_OUTER_JOIN_REDUCTION);
    return false;
}

void reduce_outer_join(Planner *p, Plan *join, ExprList conditions) {
    JoinKind *kind = &join->join.kind;
    if ((*kind == JOIN_LEFT || *kind == JOIN_FULL) && any_rejects_nulls(p, conditions, join->children[1]))
        *kind = *kind == JOIN_FULL ? JOIN_RIGHT : JOIN_INNER;
    if ((*kind == JOIN_RIGHT || *kind == JOIN_FULL) && any_rejects_nulls(p, conditions, join->children[0]))
        *kind = *kind == JOIN_FULL ? JOIN_LEFT : JOIN_INNER;
}

const Expr *restricted_column(const Expr *condition) {
    bool compares = condition->kind == EXPR_COMPARE && condition->args[1]->kind == EXPR_CONSTANT;
    if (compares || condition->kind == EXPR_IN)
        return condition->args[0]->kind == EXPR_COLUMN ? condition->args[0] : NULL;
    if (condition->kind != EXPR_AND && condition->kind != EXPR_OR && condition->kind != EXPR_NOT)
        return NULL;
    const Expr *column = restricted_column(condition->args[0]);
    for (uint32_t i = 1; i < condition->arg_count && column != NULL; i++)
        if (!expr_equal(column, restricted_column(condition->args[i])))
            return NULL;
    return column;
}

Expr *restrict_instead(Planner *p, Expr *condition, Expr *column) {
    ColumnId restricted = restricted_column(condition)->column;
    return substitute(p, condition, EXPR_COLUMN, (ColumnList){&restricted, 1}, &column);
}

typedef struct {
    JoinPlan *join;
    uint32_t labels[2];
    ExprList sides[2], above, rest;
    JoinKey *keys;
    uint32_t key_count;
} Sorting;

static bool is_over(const Planner *p, const Expr *expr, uint32_t label) {
    return uses_only_label(p, expr, label) && uses_label(p, expr, label);
}

/* The side whose rows are never replaced by NULLs, and each kept or dropped regardless of the others. */
static int leading_side(JoinKind kind) {
    return kind == JOIN_RIGHT || kind == JOIN_RIGHT_SEMI || kind == JOIN_RIGHT_ANTI;
}

static bool sort_on_condition(Planner *p, Sorting *s, Expr *condition) {
    JoinKind kind = s->join->kind;
    if (is_pinned(condition))
        return push_expr(p, &s->rest, condition);
    int leading = leading_side(kind);
    if (kind != JOIN_FULL && uses_only_label(p, condition, s->labels[!leading]))
        return push_expr(p, &s->sides[!leading], condition);
    if ((kind == JOIN_SEMI || kind == JOIN_INNER) && uses_only_label(p, condition, s->labels[leading]))
        return push_expr(p, &s->sides[leading], condition);
    for (int left = 0; left < 2 && expr_is_equality(condition); left++) {
        JoinKey key = {condition->args[left], condition->args[!left], condition->comparison};
        if (is_over(p, key.left, s->labels[0]) && is_over(p, key.right, s->labels[1]))
            return ARENA_PUSH(p->arena, s->keys, s->key_count, key, p->err);
    }
    return push_expr(p, &s->rest, condition);
}

static bool sort_conditions(Planner *p, Sorting *s, ExprList conditions) {
    JoinPlan *join = s->join;
    ExprList on = {0};
    if (!push_condition(p, &on, join->condition))
        return false;
    for (uint32_t i = 0; i < on.count; i++)
        if (!sort_on_condition(p, s, on.items[i]))
            return false;
    int leading = leading_side(join->kind);
    for (uint32_t i = 0; i < conditions.count; i++) {
        bool moves = join->kind != JOIN_FULL && uses_only_label(p, conditions.items[i], s->labels[leading]);
        if (!push_expr(p, moves ? &s->sides[leading] : &s->above, conditions.items[i]))
            return false;
    }
    for (uint32_t i = 0; i < join->key_count; i++)
        if (!ARENA_PUSH(p->arena, s->keys, s->key_count, join->keys[i], p->err))
            return false;
    join->keys = s->keys;
    join->key_count = s->key_count;
    return expr_join_conjuncts(p->arena, s->rest, &join->condition, p->err);
}

/* Whatever the scan of a key on the leading side asks of it, its matches on the other side meet too. */
static bool carry_across_keys(Planner *p, const JoinPlan *join, ExprList *other_side) {
    bool from_right = leading_side(join->kind) == 1;
    for (uint32_t k = 0; k + join->in_keys < join->key_count && join->kind != JOIN_FULL; k++) {
        const JoinKey *key = &join->keys[k];
        Expr *from = from_right ? key->right : key->left, *to = from_right ? key->left : key->right;
        const Plan *scan = from->kind == EXPR_COLUMN ? p->facts[from->column].scan : NULL;
        if (key->comparison != COMPARE_EQUAL || scan == NULL || to->kind != EXPR_COLUMN)
            continue;
        ExprList known = {0};
        if (!push_conjuncts(p, &known, scan->scan.filter))
            return false;
        for (uint32_t i = 0; i < known.count; i++)
            if (expr_equal(restricted_column(known.items[i]), from) &&
                use_optimization(p->session, OPTIMIZE_IMPLIED_CONDITIONS) &&
                !push_expr(p, other_side, restrict_instead(p, known.items[i], to)))
                return false;
    }
    return true;
}

static bool is_series_time(const Planner *p, const Expr *key) {
    const Plan *scan = key->kind == EXPR_COLUMN ? p->facts[key->column].scan : NULL;
    int32_t time = scan != NULL ? table_schema(scan->scan.table)->time : NO_COLUMN;
    return time != NO_COLUMN && scan->scan.ids.ids[time] == key->column;
}

/* The executor then reads the right table's series in step with the left's, and holds neither. */
static bool joins_series(const Planner *p, const Plan *node) {
    for (uint32_t i = 0; i < node->join.key_count && node->children[1]->kind == PLAN_SCAN; i++)
        if (is_series_time(p, node->join.keys[i].left) && is_series_time(p, node->join.keys[i].right))
            return node->join.kind != JOIN_RIGHT && node->join.kind != JOIN_FULL;
    return false;
}

/* The kind that gives the same rows from swapped inputs, if that is no more work; else JOIN_INNER. */
static JoinKind mirrored_kind(const Planner *p, const Plan *node) {
    const JoinPlan *join = &node->join;
    /* Once swapped, a semi-join tries a row's other pairs even after one has met the condition. */
    double left = node->children[0]->estimated_rows, right = node->children[1]->estimated_rows;
    bool few_pairs = join->key_count > 0 &&
                     (join->condition == NULL ||
                      estimate_equijoin(p, join->keys[0].left, left, join->keys[0].right, right) <= 2 * right);
    switch (join->kind) {
    case JOIN_LEFT: return join->asof == NULL ? JOIN_RIGHT : JOIN_INNER;
    case JOIN_RIGHT: return JOIN_LEFT;
    case JOIN_FULL: return JOIN_FULL;
    case JOIN_SEMI: return few_pairs ? JOIN_RIGHT_SEMI : JOIN_INNER;
    case JOIN_ANTI: return few_pairs ? JOIN_RIGHT_ANTI : JOIN_INNER;
    default: return JOIN_INNER;
    }
}

void swap_join_inputs(Plan *node) {
    JoinPlan *join = &node->join;
    Plan *left = node->children[0];
    node->children[0] = node->children[1];
    node->children[1] = left;
    for (uint32_t i = 0; i < join->key_count; i++)
        join->keys[i] = (JoinKey){join->keys[i].right, join->keys[i].left, join->keys[i].comparison};
}

static void put_smaller_right(const Planner *p, Plan *node) {
    const Plan *left = node->children[0], *right = node->children[1];
    JoinKind kind = mirrored_kind(p, node);
    if (kind == JOIN_INNER || right->estimated_rows < 2 * left->estimated_rows + WORTH_SWAPPING ||
        joins_series(p, node) || !use_optimization(p->session, OPTIMIZE_JOIN_MIRRORING))
        return;
    swap_join_inputs(node);
    node->join.kind = kind;
}

static bool repeats_keys_often(const Planner *p, const JoinPlan *join, double rows) {
    enum { OFTEN = 8 };
    double keys = 1;
    for (uint32_t i = 0; i < join->key_count; i++) {
        const Expr *key = join->keys[i].right;
        keys *= key->kind == EXPR_COLUMN ? p->facts[key->column].distinct : 0;
    }
    return join->key_count > 0 && keys > 0 && keys * OFTEN < rows;
}

/* A join that only asks whether a key is there need hold each key once. */
static bool drop_repeated_keys(Planner *p, Plan *node) {
    JoinPlan *join = &node->join;
    Plan **right = &node->children[1];
    bool only_tests = join->kind == JOIN_SEMI || join->kind == JOIN_ANTI || join_has_mark(join->kind);
    if (!only_tests || join->condition != NULL || !repeats_keys_often(p, join, (*right)->estimated_rows) ||
        !use_optimization(p->session, OPTIMIZE_DISTINCT_JOIN_KEYS))
        return true;
    AggregatePlan distinct = {0};
    for (uint32_t i = 0; i < join->key_count; i++)
        if ((join->keys[i].right = add_group_key(p, &distinct, join->keys[i].right, "key")) == NULL)
            return false;
    return (*right = estimate_node(p, make_aggregate(p, *right, distinct))) != NULL;
}

/* A right row that an outer join preserves cannot be filtered out. But if it fails a condition of its own, it need not
 * be paired with any left row, so that condition becomes one more key. The executor does as much for left rows. */
bool add_join_guards(Planner *p, Plan *node) {
    JoinPlan *join = &node->join;
    ExprList conjuncts = {0}, own = {0};
    if (join->condition == NULL || join->asof != NULL)
        return true;
    if (!push_conjuncts(p, &conjuncts, join->condition))
        return false;
    uint32_t right = label_plan(p, node->children[1]);
    for (uint32_t i = 0; i < conjuncts.count; i++)
        if (!is_pinned(conjuncts.items[i]) && is_over(p, conjuncts.items[i], right) &&
            !push_expr(p, &own, conjuncts.items[i]))
            return false;
    if (own.count == 0 || !use_optimization(p->session, OPTIMIZE_JOIN_GUARDS))
        return true;
    JoinKey guard = {make_boolean(p, true), make_junction(p, EXPR_AND, own), COMPARE_EQUAL, .is_guard = true};
    return guard.left != NULL && guard.right != NULL &&
           ARENA_PUSH(p->arena, join->keys, join->key_count, guard, p->err);
}

Plan *push_into_join(Planner *p, Plan *join, ExprList conditions) {
    reduce_outer_join(p, join, conditions);
    if (is_plain_inner(join))
        return order_joins(p, join, conditions);
    Plan **inputs = join->children;
    Sorting s = {.join = &join->join};
    for (int side = 0; side < 2; side++)
        s.labels[side] = label_plan(p, inputs[side]);
    int first = leading_side(join->join.kind), second = !first;
    if (!sort_conditions(p, &s, conditions) || (inputs[first] = push_down(p, inputs[first], s.sides[first])) == NULL ||
        !carry_across_keys(p, &join->join, &s.sides[second]) ||
        (inputs[second] = push_down(p, inputs[second], s.sides[second])) == NULL || !drop_repeated_keys(p, join))
        return NULL;
    put_smaller_right(p, join);
    return filter_above(p, estimate_node(p, join), s.above);
}
