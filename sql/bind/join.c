/* Joins in FROM. An inner join becomes a filter over a cross join, which the optimiser sorts out. */
#include "sql/bind/from.h"
#include "sql/plan/subqueries.h"

static bool check_table_names(Planner *p, Namespace left, Namespace right) {
    for (uint32_t r = 0; r < right.count; r++) {
        const char *table = right.items[r].table;
        if (table == NULL || (r > 0 && table == right.items[r - 1].table))
            continue;
        for (uint32_t l = 0; l < left.count; l++) {
            const char *other = left.items[l].table;
            if (other == NULL || (l > 0 && other == left.items[l - 1].table) || strcmp(other, table) != 0)
                continue;
            fail_at(p, 0, "42712", "table name \"%s\" specified more than once", table);
            return error_hint(p->err, "Give one of them an alias.");
        }
    }
    return true;
}

/* In a join, EXPLAIN and errors need the table to tell columns apart. */
static bool qualify_columns(Planner *p, Namespace names) {
    for (uint32_t i = 0; i < names.count; i++) {
        const Visible *column = &names.items[i];
        if (column->table == NULL || p->facts[column->id].qualified)
            continue;
        char *name = arena_alloc(p->arena, strlen(column->table) + strlen(column->name) + 2, p->err);
        if (name == NULL)
            return false;
        stpcpy(stpcpy(stpcpy(name, column->table), "."), column->name);
        p->columns[column->id].name = name;
        p->facts[column->id].qualified = true;
    }
    return true;
}

static Visible *find_shared(Planner *p, Namespace names, AstName name, const char *side) {
    Visible *found = NULL;
    Nearest nearest = {.wanted = text_of(name.text)};
    for (uint32_t i = 0; i < names.count; i++) {
        Visible *column = &names.items[i];
        if (column->merged || strcmp(column->name, name.text) != 0)
            continue;
        if (found != NULL)
            return fail_at(p, name.position, SQLSTATE_AMBIGUOUS_COLUMN,
                           "common column name \"%s\" appears more than once in %s table", name.text, side);
        found = column;
    }
    if (found != NULL)
        return found;
    for (uint32_t i = 0; i < names.count; i++)
        if (!names.items[i].merged)
            nearest_offer(&nearest, names.items[i].name);
    fail_at(p, name.position, SQLSTATE_UNDEFINED_COLUMN,
            "column \"%s\" specified in USING clause does not exist in %s table", name.text, side);
    return suggest(p, &nearest);
}

static bool find_common_names(Planner *p, Namespace left, Namespace right, AstNames *names) {
    for (uint32_t l = 0; l < left.count; l++) {
        bool common = false;
        for (uint32_t r = 0; r < right.count && !left.items[l].merged; r++)
            common |= !right.items[r].merged && strcmp(left.items[l].name, right.items[r].name) == 0;
        if (common && !LIST_PUSH(p, *names, ((AstName){left.items[l].name})))
            return false;
    }
    return true;
}

static bool bind_using(Planner *p, const AstJoin *join, Namespace left, Namespace right, JoinTerms *terms) {
    AstNames names = join->using;
    ExprList conditions = {0};
    if (join->natural && !find_common_names(p, left, right, &names))
        return false;
    for (uint32_t i = 0; i < names.count; i++) {
        AstName name = names.items[i];
        Visible *a = find_shared(p, left, name, "left"), *b = a != NULL ? find_shared(p, right, name, "right") : NULL;
        Comparison comparison = join->asof && i + 1 == names.count ? COMPARE_GREATER_EQUAL : COMPARE_EQUAL;
        Expr *test = b != NULL
                         ? compare_values(p, comparison, make_column(p, a->id), make_column(p, b->id), name.position)
                         : NULL;
        if (!push_expr(p, &conditions, test))
            return false;
        Expr *value = join->kind == JOIN_FULL ? make_coalesce(p, test->args[0], test->args[1])
                                              : test->args[join->kind == JOIN_RIGHT];
        const Expr *merged = add_projected(p, &terms->merged, value, name.text);
        if (merged == NULL ||
            !LIST_PUSH(p, terms->names, ((Visible){NULL, name.text, merged->column, a->wall_clock && b->wall_clock})))
            return false;
        a->merged = b->merged = true;
    }
    return (terms->condition = make_junction(p, EXPR_AND, conditions)) != NULL;
}

static bool add_names(Planner *p, Namespace *names, Namespace more) {
    for (uint32_t i = 0; i < more.count; i++)
        if (!LIST_PUSH(p, *names, more.items[i]))
            return false;
    return true;
}

bool bind_join_terms(Scope *scope, const AstJoin *join, Input left, Input right, JoinTerms *terms) {
    Planner *p = scope->planner;
    *terms = (JoinTerms){0};
    if (!check_table_names(p, left.names, right.names) || !qualify_columns(p, left.names) ||
        !qualify_columns(p, right.names) || !bind_using(p, join, left.names, right.names, terms))
        return false;
    if (terms->names.count == 0)
        terms->names = left.names;
    else if (!add_names(p, &terms->names, left.names))
        return false;
    if (!add_names(p, &terms->names, right.names))
        return false;
    if (join->on == NULL)
        return true;
    Scope on = scope_for(scope, "JOIN conditions");
    on.input = (Input){make_join(p, JOIN_INNER, left.plan, right.plan, (ExprList){0}), terms->names};
    return on.input.plan != NULL && (terms->condition = bind_condition(&on, join->on, "JOIN/ON")) != NULL;
}

/* How well a condition suits as an ASOF join's inequality: 0 if not at all, and 2 if it compares plain columns. */
static int asof_fitness(Planner *p, Expr *condition, const Plan *step, JoinKey *key) {
    if (condition->kind != EXPR_COMPARE || condition->comparison < COMPARE_LESS ||
        condition->comparison > COMPARE_GREATER_EQUAL)
        return 0;
    uint32_t left = label_plan(p, step->children[0]), right = label_plan(p, step->children[1]);
    *key = (JoinKey){condition->args[0], condition->args[1], condition->comparison};
    if (uses_label(p, key->left, right))
        *key = (JoinKey){key->right, key->left, comparison_mirrored(key->comparison)};
    if (!uses_label(p, key->left, left) || uses_label(p, key->left, right) || !uses_label(p, key->right, right) ||
        uses_label(p, key->right, left))
        return 0;
    return 1 + (key->left->kind == EXPR_COLUMN && key->right->kind == EXPR_COLUMN);
}

static bool take_asof_key(Planner *p, Plan *step) {
    ExprList conditions = {0};
    if (!push_conjuncts(p, &conditions, step->join.condition) ||
        (step->join.asof = PLANNER_ARRAY(p, JoinKey, 1)) == NULL)
        return false;
    int best = 0;
    uint32_t chosen = 0, ties = 0;
    for (uint32_t i = 0; i < conditions.count; i++) {
        JoinKey key = {0};
        int fitness = asof_fitness(p, conditions.items[i], step, &key);
        ties = fitness > best ? 0 : ties + (fitness == best);
        if (fitness > best) {
            best = fitness;
            chosen = i;
            *step->join.asof = key;
        }
    }
    if (best == 0 || ties > 0) {
        fail_at(p, step->join.condition->position, SQLSTATE_SYNTAX_ERROR,
                "an ASOF join needs exactly one inequality between its two sides");
        return error_hint(p->err, "For example, ON a.host = b.host AND a.ts >= b.ts.");
    }
    conditions.items[chosen] = conditions.items[--conditions.count];
    return expr_join_conjuncts(p->arena, conditions, &step->join.condition, p->err);
}

static Plan *plan_join(Planner *p, const AstJoin *join, Plan *left, Plan *right, Expr *condition) {
    if (join->kind == JOIN_INNER && !join->asof) {
        Plan *pairs = make_join(p, JOIN_INNER, left, right, (ExprList){0});
        bool always = join->on == NULL && condition->kind == EXPR_CONSTANT;
        return always ? pairs : filter_with_subqueries(p, pairs, condition);
    }
    if (!plan_subqueries_of_join(p, &left, &right, condition))
        return NULL;
    Plan *step = make_join(p, join->kind, left, right, (ExprList){&condition, 1});
    return step != NULL && (!join->asof || take_asof_key(p, step)) ? step : NULL;
}

bool join_inputs(Scope *scope, const AstJoin *join, Input *left, Input right) {
    Planner *p = scope->planner;
    JoinTerms terms;
    if (!bind_join_terms(scope, join, *left, right, &terms))
        return false;
    *left = (Input){make_project(p, plan_join(p, join, left->plan, right.plan, terms.condition), terms.merged),
                    terms.names};
    return left->plan != NULL;
}

bool join_item(Scope *scope, const AstJoin *join, const AstFrom *item, Input *left) {
    Input right = {0};
    if (item->kind == FROM_FUNCTION || (item->kind == FROM_QUERY && item->lateral))
        return join_lateral(scope, join, item, left);
    return bind_from_item(scope, item, &right) && join_inputs(scope, join, left, right);
}
