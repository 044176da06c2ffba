#include "sql/plan/optimize.h"
#include "sql/plan/joins.h"
#include "sql/plan/subqueries.h"
#include "sql/session/session.h"

/* What the executor may have to recurse through. Running a subquery takes the stack of many nodes. */
enum { MAX_LEVELS = 4000, SUBQUERY_LEVELS = 32 };
/* It also walks a subquery once for each mention, and BETWEEN, for one, mentions its operand twice. */
enum { MAX_SUBQUERY_PARTS = 10000000 };

static bool simplify_slot(Expr **slot, void *planner) { return (*slot = simplify(planner, *slot)) != NULL; }

static uint32_t count_readers(const Planner *p, const Plan *shared) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < p->readers.count; i++)
        count += p->readers.items[i]->shared.plan == shared;
    return count;
}

/* A shared plan's first reader uses the plan's own ids, so if there is no other, the plan can take its place. */
static Plan *prepare(Planner *p, Plan *plan) {
    while (plan->kind == PLAN_SHARED && count_readers(p, plan->shared.plan) == 1)
        plan = plan->shared.plan->children[0];
    for (uint32_t i = 0; i < plan->child_count; i++)
        if ((plan->children[i] = prepare(p, plan->children[i])) == NULL)
            return NULL;
    return node_each_expr(plan, simplify_slot, p) ? plan : NULL;
}

static bool rewrite(Planner *p, Plan *top) {
    Plan *plan = prepare(p, top->children[0]);
    top->children[0] = plan != NULL ? push_down(p, plan, (ExprList){0}) : NULL;
    return top->children[0] != NULL && estimate_node(p, top);
}

static bool prune_top(Planner *p, Plan *top) {
    ColumnList outputs = top->outputs;
    const Plan *plan = prune(p, top->children[0], outputs);
    if (plan == NULL)
        return false;
    *top = *plan;
    top->outputs = outputs;
    return true;
}

/* What a reader asks of one of the shared plan's columns alone, over that column. */
static Expr *wanted_of(Planner *p, const SharedPlan *reader, ColumnId input) {
    int index = column_list_find(reader->inputs, input);
    ExprList all = {0}, own = {0};
    Expr *column = make_column(p, input);
    if (column == NULL || !push_conjuncts(p, &all, reader->wanted))
        return NULL;
    for (uint32_t i = 0; i < all.count && index >= 0; i++) {
        const Expr *restricted = restricted_column(all.items[i]);
        if (restricted != NULL && restricted->column == reader->ids.ids[index] &&
            !push_expr(p, &own, restrict_instead(p, all.items[i], column)))
            return NULL;
    }
    return make_junction(p, EXPR_AND, own);
}

/* A shared plan need not give the rows that none of its readers wants. */
static bool narrow_to_readers(Planner *p, Plan *shared) {
    PlanList readers = {0};
    for (uint32_t i = 0; i < p->readers.count; i++) {
        Plan *reader = p->readers.items[i];
        if (reader->shared.plan == shared && reader->shared.wanted == NULL)
            return true;
        if (reader->shared.plan == shared && !LIST_PUSH(p, readers, reader))
            return false;
    }
    ExprList conditions = {0};
    ColumnList columns = readers.count > 0 ? readers.items[0]->shared.inputs : (ColumnList){0};
    for (uint32_t c = 0; c < columns.count; c++) {
        ExprList choices = {0};
        for (uint32_t i = 0; i < readers.count; i++) {
            Expr *wanted = wanted_of(p, &readers.items[i]->shared, columns.ids[c]);
            if ((i == 0 || !expr_equal(wanted, choices.items[0])) && !push_expr(p, &choices, wanted))
                return false;
        }
        Expr *any = simplify(p, make_junction(p, EXPR_OR, choices));
        if (any == NULL || !push_condition(p, &conditions, any))
            return false;
    }
    return conditions.count == 0 || (shared->children[0] = push_down(p, shared->children[0], conditions)) != NULL;
}

static bool gather_readers_needs(Planner *p, Plan *shared) {
    ColumnList *needs = &shared->outputs;
    *needs = (ColumnList){0};
    for (uint32_t r = 0; r < p->readers.count; r++) {
        const SharedPlan *reader = &p->readers.items[r]->shared;
        for (uint32_t i = 0; i < reader->inputs.count && reader->plan == shared; i++)
            if (column_list_find(*needs, reader->inputs.ids[i]) < 0 && !push_column(p, needs, reader->inputs.ids[i]))
                return false;
    }
    return true;
}

/* The depth check keeps each shared plan's levels in its `height`, so as to visit it only once. */
typedef struct {
    uint32_t above, deepest, subqueries_above, subquery_parts;
} Depth;

static bool is_too_much(const Depth *depth) {
    return depth->deepest > MAX_LEVELS || depth->subquery_parts > MAX_SUBQUERY_PARTS;
}

static void measure_plan(Plan *plan, Depth *depth);

static bool measure_expr(Expr **slot, void *context) {
    Depth *depth = context;
    const Expr *expr = *slot;
    depth->deepest = MAX(depth->deepest, depth->above);
    depth->subquery_parts += depth->subqueries_above > 0;
    if (is_too_much(depth))
        return false;
    depth->above++;
    for (uint32_t i = 0; i < expr->arg_count; i++)
        measure_expr(&expr->args[i], depth);
    if (expr->kind == EXPR_SUBQUERY) {
        depth->above += SUBQUERY_LEVELS;
        depth->subqueries_above++;
        measure_plan(expr->subquery.plan, depth);
        depth->subqueries_above--;
        depth->above -= SUBQUERY_LEVELS;
    }
    depth->above--;
    return true;
}

static void measure_plan(Plan *plan, Depth *depth) {
    uint32_t beneath = plan->kind == PLAN_SHARED ? SUBQUERY_LEVELS + plan->shared.plan->height : 0;
    depth->deepest = MAX(depth->deepest, depth->above + beneath);
    depth->subquery_parts += depth->subqueries_above > 0;
    if (is_too_much(depth))
        return;
    depth->above++;
    node_each_expr(plan, measure_expr, depth);
    for (uint32_t i = 0; i < plan->child_count; i++)
        measure_plan(plan->children[i], depth);
    depth->above--;
}

static bool check_depth(Planner *p, Plan *top) {
    Depth depth = {0};
    measure_plan(top, &depth);
    top->height = depth.deepest;
    return !is_too_much(&depth) || fail_too_complex(p);
}

static void verify_all(Planner *p, PlanList tops, PlanStage stage) {
    for (uint32_t i = 0; CHECKS_ENABLED && i < tops.count; i++)
        plan_verify(p, tops.items[i], stage);
}

/* A shared plan's rows are held in any number of morsels, a subquery's value is taken on one thread, and the result's
 * rows are put in order. A subquery that runs for each outer row has only that row's thread. */
static bool plan_all_physically(Planner *p, PlanList tops, uint32_t shared_count) {
    for (uint32_t i = 0; i < tops.count; i++) {
        bool is_root = i + 1 == tops.count, is_subquery = i >= shared_count && !is_root;
        ColumnList outer = {0};
        if ((is_subquery && !collect_outer_columns(p, tops.items[i], &outer)) ||
            !plan_physically(p, tops.items[i], (Request){.serial = is_subquery, .in_waves = is_root},
                             outer.count > 0 ? 1 : pool_size(p->session->pool)))
            return false;
    }
    verify_all(p, tops, STAGE_PHYSICAL);
    return true;
}

bool optimize(Planner *p, Plan *root, PlanList *out) {
    PlanList tops = {0};
    for (uint32_t i = 0; i < p->shared.count; i++)
        if (count_readers(p, p->shared.items[i]) > 1 && !LIST_PUSH(p, tops, p->shared.items[i]))
            return false;
    uint32_t shared_count = tops.count;
    for (uint32_t i = 0; i < p->subqueries.count; i++)
        if (!LIST_PUSH(p, tops, p->subqueries.items[i]))
            return false;
    if (!LIST_PUSH(p, tops, root))
        return false;
    for (uint32_t i = 0; i < tops.count; i++)
        if (!rewrite(p, tops.items[i]))
            return false;
    verify_all(p, tops, STAGE_LOGICAL);
    /* Backwards, so that a shared plan comes after all its readers. */
    for (uint32_t i = shared_count; i-- > 0;)
        if (!narrow_to_readers(p, tops.items[i]))
            return false;
    for (uint32_t i = tops.count; i-- > 0;)
        if ((i < shared_count && !gather_readers_needs(p, tops.items[i])) || !prune_top(p, tops.items[i]))
            return false;
    verify_all(p, tops, STAGE_PRUNED);
    for (uint32_t i = 0; i < shared_count; i++)
        if (!check_depth(p, tops.items[i]))
            return false;
    *out = tops;
    return check_depth(p, root) && plan_all_physically(p, tops, shared_count);
}
