/* GROUP BY. With several grouping sets, each input row is repeated for each set, the keys that the set leaves out
 * become NULL, and the set is one more key. */
#include "sql/bind/select.h"
#include "storage/table/table.h"

enum { MAX_GROUPING_SETS = 4096, MAX_SET_KEYS = 48 };

/* Each set has a bit for each of its keys. */
typedef struct {
    uint64_t *items;
    uint32_t count;
} Sets;

static bool add_key(Scope *scope, Expr *key, const char *name, uint64_t *keys) {
    AggregatePlan *aggregate = &scope->select->aggregate;
    bool is_key = key != NULL && key->kind == EXPR_COLUMN && column_list_find(aggregate->key_ids, key->column) >= 0;
    const Expr *column =
        is_key ? key : add_group_key(scope->planner, aggregate, settle_type(scope->planner, key), name);
    if (column != NULL)
        *keys |= UINT64_C(1) << MIN(column_list_find(aggregate->key_ids, column->column), 63);
    return column != NULL;
}

/* The target that an item of GROUP BY names by its alias or position; or NULL. */
static bool find_named_target(Scope *scope, const Ast *item, const Target **target) {
    *target = NULL;
    return (item->kind == AST_COLUMN && scope_has_column(scope, item->column.name)) ||
           find_target(scope, item, "GROUP BY", target);
}

static bool makes_sets(const Ast *item) {
    return is_call_of(item, "rollup") || is_call_of(item, "cube") || is_call_of(item, "grouping sets");
}

static int key_index(const AggregatePlan *aggregate, const Expr *expr) {
    for (uint32_t i = 0; i < aggregate->key_ids.count; i++)
        if (expr_equal(aggregate->keys[i], expr))
            return (int)i;
    return -1;
}

/* A grouping set may have one of two targets with equal expressions and lack the other. So the second to be named gets
 * a key of its own, and becomes that key's column. `named` has a flag for each target. */
static bool separate_equal_targets(Scope *scope, const Ast *item, bool *named) {
    Planner *p = scope->planner;
    Select *select = scope->select;
    const Target *found = NULL;
    if (item->kind == AST_ROW || makes_sets(item)) {
        for (uint32_t i = 0; i < item->args.count; i++)
            if (!separate_equal_targets(scope, item->args.items[i], named))
                return false;
        return true;
    }
    if (!find_named_target(scope, item, &found))
        return false;
    if (found == NULL || found->many_rows || named[found - select->targets.items])
        return true;
    Target *target = &select->targets.items[found - select->targets.items];
    AggregatePlan *aggregate = &select->aggregate;
    named[found - select->targets.items] = true;
    Expr *key = settle_type(p, target->expr);
    if (key == NULL || key_index(aggregate, key) < 0)
        return add_group_key(p, aggregate, key, target->name) != NULL;
    uint32_t count = aggregate->key_ids.count;
    return (target->expr = new_column(p, target->name, key->type)) != NULL &&
           ARENA_PUSH(p->arena, aggregate->keys, count, key, p->err) &&
           push_column(p, &aggregate->key_ids, target->expr->column);
}

static bool separate_targets(Scope *scope, AstList items) {
    bool any_sets = false;
    for (uint32_t i = 0; i < items.count; i++)
        any_sets |= makes_sets(items.items[i]);
    if (!any_sets)
        return true;
    bool *named = ARENA_ARRAY(scope->planner->arena, bool, scope->select->targets.count, scope->planner->err);
    return named != NULL && separate_equal_targets(scope, &(Ast){AST_ROW, .args = items}, named);
}

static bool bind_keys(Scope *scope, const Ast *item, uint64_t *keys) {
    if (item->kind == AST_ROW) {
        for (uint32_t i = 0; i < item->args.count; i++)
            if (!bind_keys(scope, item->args.items[i], keys))
                return false;
        return true;
    }
    const Target *target = NULL;
    if (!find_named_target(scope, item, &target))
        return false;
    if (target == NULL)
        return add_key(scope, bind_expr(scope, item), "key", keys);
    if (target->many_rows)
        return fail_at(scope->planner, item->position, SQLSTATE_GROUPING_ERROR,
                       "aggregate, window and table functions are not allowed in GROUP BY");
    return add_key(scope, target->expr, target->name, keys);
}

static bool add_set(Planner *p, Sets *sets, uint64_t keys) {
    if (sets->count == MAX_GROUPING_SETS)
        return fail_at(p, 0, SQLSTATE_TOO_COMPLEX, "too many grouping sets; the limit is %d", MAX_GROUPING_SETS);
    return LIST_PUSH(p, *sets, keys);
}

/* Adds the sets that one item of GROUP BY stands for. */
static bool bind_sets(Scope *scope, const Ast *item, Sets *sets) {
    Planner *p = scope->planner;
    bool cube = is_call_of(item, "cube");
    uint64_t keys = 0;
    if (is_call_of(item, "grouping sets")) {
        for (uint32_t i = 0; i < item->args.count; i++)
            if (!bind_sets(scope, item->args.items[i], sets))
                return false;
        return true;
    }
    if (!cube && !is_call_of(item, "rollup"))
        return bind_keys(scope, item, &keys) && add_set(p, sets, keys);
    uint32_t first = sets->count;
    if (!add_set(p, sets, 0))
        return false;
    for (uint32_t i = 0; i < item->args.count; i++) {
        keys = 0;
        if (!bind_keys(scope, item->args.items[i], &keys))
            return false;
        for (uint32_t end = sets->count, from = cube ? first : end - 1; from < end; from++)
            if (!add_set(p, sets, sets->items[from] | keys))
                return false;
    }
    return true;
}

static bool keep_sets(Planner *p, Select *select, Sets sets) {
    uint32_t key_count = select->aggregate.key_ids.count;
    if (key_count > MAX_SET_KEYS)
        return fail_at(p, 0, SQLSTATE_TOO_COMPLEX, "grouping sets can have at most %d keys", MAX_SET_KEYS);
    /* Its number, in the high bits, keeps apart two sets of the same keys. */
    for (uint64_t i = sets.count; i-- > 0;)
        if (!LIST_PUSH(p, select->sets, (~sets.items[i] & ((UINT64_C(1) << key_count) - 1)) | i << MAX_SET_KEYS))
            return false;
    return true;
}

static bool group_by_all(Scope *scope) {
    const Select *select = scope->select;
    for (uint32_t i = 0; i < select->targets.count; i++) {
        const Target *target = &select->targets.items[i];
        bool varies = expr_has_kind(target->expr, EXPR_COLUMN) || target->is_volatile;
        if (!target->many_rows && varies && !add_key(scope, target->expr, target->name, &(uint64_t){0}))
            return false;
    }
    return true;
}

bool bind_group_by(Scope *outer) {
    Scope scope = scope_for(outer, "GROUP BY");
    Planner *p = scope.planner;
    Select *select = scope.select;
    AstList items = select->ast->group_by;
    select->grouped |= select->ast->group_by_all || items.count > 0;
    if (select->ast->group_by_all)
        return group_by_all(&scope);
    if (!separate_targets(&scope, items))
        return false;
    Sets product = {&(uint64_t){0}, 1};
    for (uint32_t i = 0; i < items.count; i++) {
        Sets own = {0}, combined = {0};
        if (!bind_sets(&scope, items.items[i], &own))
            return place_error(p, items.items[i]->position);
        for (uint32_t k = 0; k < product.count * own.count; k++)
            if (!add_set(p, &combined, product.items[k / own.count] | own.items[k % own.count]))
                return place_error(p, items.items[i]->position);
        product = combined;
    }
    return product.count == 1 || keep_sets(p, select, product);
}

/* GROUP BY may not be bound yet, so the call stands as a marker that `regroup` works out. */
static const Function grouping_marker = {.name = "grouping", .result = TYPE_INTEGER};

Expr *bind_grouping(Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    ExprList args = {0};
    if (!scope->allows_aggregates)
        return fail_at(p, ast->position, SQLSTATE_GROUPING_ERROR, "grouping() is not allowed in %s", scope->clause);
    if (ast->args.count == 0 || ast->args.count > 31)
        return fail_at(p, ast->position, SQLSTATE_SYNTAX_ERROR, "grouping() takes 1 to 31 arguments");
    scope->select->grouped = true;
    scope->select->many_row_calls++;
    Expr *call =
        bind_arguments(scope, ast->args, &args) ? make_expr(p, EXPR_CALL, TYPE_INTEGER, args.items, args.count) : NULL;
    if (call != NULL)
        call->function = &grouping_marker;
    return call;
}

static Expr *set_key(Planner *p, Select *select) {
    if (select->set_key == NULL)
        select->set_key = new_column(p, "grouping_set", TYPE_BIGINT);
    return select->set_key;
}

static Expr *leaves_out(Planner *p, Expr *set, int key) {
    return make_compare(p, COMPARE_NOT_EQUAL, make_operator(p, "&", set, make_bigint(p, INT64_C(1) << key)),
                        make_bigint(p, 0));
}

static Expr *grouping_bits(Planner *p, Select *select, const Expr *call) {
    Expr *bits = make_bigint(p, 0);
    for (uint32_t i = 0; i < call->arg_count; i++) {
        int key = key_index(&select->aggregate, call->args[i]);
        if (key < 0)
            return fail_at(p, call->args[i]->position, SQLSTATE_GROUPING_ERROR,
                           "arguments of grouping() must be group keys");
        Expr *bit = make_bigint(p, INT64_C(1) << (call->arg_count - 1 - i));
        if (select->sets.count > 0)
            bits = make_operator(p, "+", bits,
                                 make_case(p, leaves_out(p, set_key(p, select), key), bit, make_bigint(p, 0)));
    }
    return make_cast(p, bits, TYPE_INTEGER);
}

/* Whether the keys have the primary key of the column's table, and so leave it one value in each group. */
static bool follows_from_keys(const Planner *p, const Select *select, ColumnId column) {
    const Plan *step = p->facts[column].scan;
    if (step == NULL || select->sets.count > 0 || select->bucket != NULL)
        return false;
    const Schema *schema = table_schema(step->scan.table);
    for (uint32_t u = 0; u < schema->unique_count; u++) {
        const UniqueSchema *unique = &schema->uniques[u];
        bool grouped = unique->primary;
        for (uint32_t i = 0; i < unique->column_count && grouped; i++) {
            ColumnId id = step->scan.ids.ids[unique->columns[i]];
            grouped = key_index(&select->aggregate, &(Expr){EXPR_COLUMN, p->columns[id].type, .column = id}) >= 0;
        }
        if (grouped)
            return true;
    }
    return false;
}

static Expr *regroup_column(Planner *p, Select *select, Expr *column) {
    const char *name = p->columns[column->column].name;
    if (follows_from_keys(p, select, column->column))
        return add_group_key(p, &select->aggregate, column, name);
    return fail_at(p, column->position, SQLSTATE_GROUPING_ERROR,
                   "column \"%s\" must appear in the GROUP BY clause or be used in an aggregate function", name);
}

static void *fail_in_subquery(Planner *p, const Select *select, const Expr *subquery) {
    for (uint32_t i = 0; i < select->aggregate.key_ids.count; i++)
        if (expr_has_kind(select->aggregate.keys[i], EXPR_SUBQUERY))
            error_hint(p->err, "To group by a subquery of the select list, name it by its alias or position.");
    return place_error(p, subquery->position);
}

static Expr *regroup_node(Planner *p, Expr *expr, void *context) {
    Select *select = context;
    if (expr->kind == EXPR_CONSTANT && select->sets.count == 0)
        return expr;
    int key = key_index(&select->aggregate, expr);
    if (key >= 0)
        return make_column(p, select->aggregate.key_ids.ids[key]);
    if (expr->kind == EXPR_COLUMN && p->facts[expr->column].label == select->input_label)
        return regroup_column(p, select, expr);
    if (expr->kind == EXPR_CALL && expr->function == &grouping_marker)
        return grouping_bits(p, select, expr);
    if (expr->kind != EXPR_SUBQUERY)
        return map_arguments(p, expr, regroup_node, select);
    /* A copy of a node that is used twice would have its plan planned twice. */
    for (uint32_t i = 0; i < expr->arg_count; i++)
        if ((expr->args[i] = regroup_node(p, expr->args[i], select)) == NULL)
            return fail_in_subquery(p, select, expr);
    return expr;
}

bool regroup(Planner *p, Select *select, Expr **expr) {
    return !select->grouped || (*expr = regroup_node(p, *expr, select)) != NULL;
}

static Plan *list_sets(Planner *p, Select *select) {
    Plan *values = make_plan(p, PLAN_VALUES, NULL, 0);
    ExprList cells = {0};
    if (values == NULL || (select->set_column = new_column(p, "grouping_set", TYPE_BIGINT)) == NULL)
        return NULL;
    for (uint32_t i = 0; i < select->sets.count; i++)
        if (!push_expr(p, &cells, make_bigint(p, (int64_t)select->sets.items[i])))
            return NULL;
    values->values = (ValuesPlan){cells.items, cells.count, {&select->set_column->column, 1}};
    return values;
}

static bool also_require(Planner *p, Aggregate *call, Expr *condition) {
    return (call->filter = call->filter != NULL ? make_and(p, condition, call->filter) : condition) != NULL;
}

/* The join is an outer one, since the set of no keys has its row even if the input has none. */
Plan *repeat_for_sets(Planner *p, Select *select, Plan *input) {
    AggregatePlan *aggregate = &select->aggregate;
    Expr *present = select->present = project_one(p, &input, make_boolean(p, true), "present");
    Plan *sets = present != NULL ? list_sets(p, select) : NULL;
    if (sets == NULL || set_key(p, select) == NULL)
        return NULL;
    for (uint32_t i = 0; i < aggregate->aggregate_count; i++)
        if (!also_require(p, &aggregate->aggregates[i], present))
            return NULL;
    for (uint32_t i = 0; i < select->arranged.count; i++)
        if (!also_require(p, &select->arranged.items[i].call, present))
            return NULL;
    ExprList keys = {0};
    for (uint32_t i = 0; i < aggregate->key_ids.count; i++) {
        Expr *key = aggregate->keys[i];
        if (!push_expr(p, &keys, make_case(p, leaves_out(p, select->set_column, (int)i), make_null(p, key->type), key)))
            return NULL;
    }
    if (!push_expr(p, &keys, select->set_column) || !push_column(p, &aggregate->key_ids, select->set_key->column))
        return NULL;
    aggregate->keys = keys.items;
    return make_join(p, JOIN_RIGHT, input, sets, (ExprList){0});
}

Plan *aggregate_by_sets(Planner *p, Select *select, Plan *input) {
    Expr *all_keys = make_bigint(p, (INT64_C(1) << (select->aggregate.key_ids.count - 1)) - 1);
    Expr *is_total = make_compare(p, COMPARE_EQUAL, make_operator(p, "&", select->set_key, all_keys), all_keys);
    Expr *rows = add_named_aggregate(p, &select->aggregate, "count", select->present);
    Expr *kept = make_or(p, is_total, make_compare(p, COMPARE_GREATER, rows, make_bigint(p, 0)));
    return make_filter(p, make_aggregate(p, input, select->aggregate), kept);
}
