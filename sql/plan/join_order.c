/* Orders a tree of inner joins. It is taken apart into inputs and conditions. Conditions on one input go down into it.
 * Then, until one is left, the two parts that a condition links into the fewest rows are joined, the smaller on the
 * right. Only parts that nothing links are crossed. */
#include "sql/plan/joins.h"
#include "sql/session/optimizations.h"
#include <math.h>

/* A bit for each input. In a larger tree, the joins that do not fit are ordered apart, as one input. */
typedef UInt128 InputSet;
enum { MAX_INPUTS = 128 };

typedef struct {
    Expr *condition;
    InputSet inputs;
    InputSet sides[2]; /* For an equality, the inputs that each argument uses. */
    bool applied;
} Link;

typedef struct {
    Planner *planner;
    PlanList parts;    /* At first the inputs. Two that are joined take the place of the first, and leave a NULL. */
    InputSet *covered; /* By each part. */
    uint8_t part_of[MAX_INPUTS];
    uint32_t joins, first_label;
    ExprList conditions, pinned;
    Link *links;
    uint32_t link_count;
} JoinGraph;

static uint32_t first_input(InputSet set) {
    return (uint32_t)((uint64_t)set != 0 ? __builtin_ctzll((uint64_t)set)
                                         : 64 + __builtin_ctzll((uint64_t)(set >> 64)));
}

/* Deeper conditions go in front, since they may guard the others. */
static bool prepend_condition(JoinGraph *graph, Expr *condition) {
    Planner *p = graph->planner;
    ExprList own = {0}, all = {0};
    if (!push_condition(p, &own, condition))
        return false;
    if (own.count == 0)
        return true;
    for (uint32_t i = 0; i < own.count; i++)
        if (!push_expr(p, is_pinned(own.items[i]) ? &graph->pinned : &all, own.items[i]))
            return false;
    for (uint32_t i = 0; i < graph->conditions.count; i++)
        if (!push_expr(p, &all, graph->conditions.items[i]))
            return false;
    graph->conditions = all;
    return true;
}

static bool take_apart(JoinGraph *graph, Plan *plan) {
    if (plan->kind == PLAN_FILTER && !is_pinned(plan->filter))
        return prepend_condition(graph, plan->filter) && take_apart(graph, plan->children[0]);
    if (plan->kind == PLAN_JOIN)
        reduce_outer_join(graph->planner, plan, graph->conditions);
    if (!is_plain_inner(plan) || graph->joins + 1 == MAX_INPUTS)
        return LIST_PUSH(graph->planner, graph->parts, plan);
    graph->joins++;
    for (uint32_t i = plan->join.key_count; i-- > 0;) {
        JoinKey key = plan->join.keys[i];
        Expr *equality = make_compare(graph->planner, key.comparison, key.left, key.right);
        if (equality == NULL || !prepend_condition(graph, equality))
            return false;
    }
    return prepend_condition(graph, plan->join.condition) && take_apart(graph, plan->children[0]) &&
           take_apart(graph, plan->children[1]);
}

static bool equates_columns(const Expr *condition) {
    return condition->kind == EXPR_COMPARE && condition->comparison == COMPARE_EQUAL &&
           condition->args[0]->kind == EXPR_COLUMN && condition->args[1]->kind == EXPR_COLUMN;
}

/* Applies a restriction of one column to all that equal it, directly or not. */
static bool spread_restriction(JoinGraph *graph, Expr *restriction, ExprList equalities) {
    Planner *p = graph->planner;
    ColumnId start = restricted_column(restriction)->column;
    uint32_t reached = label_columns(p, (ColumnList){&start, 1});
    for (bool grew = true; grew;) {
        grew = false;
        for (uint32_t i = 0; i < equalities.count; i++) {
            Expr **args = equalities.items[i]->args;
            bool has_first = p->facts[args[0]->column].label == reached;
            if (has_first == (p->facts[args[1]->column].label == reached))
                continue;
            grew = true;
            p->facts[args[has_first]->column].label = reached;
            if (!push_expr(p, &graph->conditions, restrict_instead(p, restriction, args[has_first])))
                return false;
        }
    }
    return true;
}

static bool spread_restrictions(JoinGraph *graph) {
    enum { MOST_PAIRS = 50000 };
    ExprList written = graph->conditions, equalities = {0};
    graph->conditions = (ExprList){0};
    for (uint32_t i = 0; i < written.count; i++)
        if (!push_expr(graph->planner, &graph->conditions, written.items[i]) ||
            (equates_columns(written.items[i]) && !push_expr(graph->planner, &equalities, written.items[i])))
            return false;
    bool affordable = equalities.count > 0 && (uint64_t)equalities.count * written.count <= MOST_PAIRS;
    for (uint32_t i = 0; i < written.count && affordable; i++)
        if (restricted_column(written.items[i]) != NULL &&
            use_optimization(graph->planner->session, OPTIMIZE_IMPLIED_CONDITIONS) &&
            !spread_restriction(graph, written.items[i], equalities))
            return false;
    return true;
}

static InputSet inputs_of(const JoinGraph *graph, const Expr *expr) {
    InputSet set = 0;
    if (expr->kind == EXPR_COLUMN)
        set = (InputSet)1 << (graph->planner->facts[expr->column].label - graph->first_label);
    for (uint32_t i = 0; i < expr->arg_count; i++)
        set |= inputs_of(graph, expr->args[i]);
    return set;
}

/* What a condition that `simplify` has made of ANDs and ORs asks of one input alone; TRUE if nothing. It takes only
 * comparisons with constants, which cannot fail without their guards. */
static Expr *implied_for(const JoinGraph *graph, Expr *condition, InputSet input) {
    Planner *p = graph->planner;
    if (restricted_column(condition) != NULL && inputs_of(graph, condition) == input)
        return condition;
    if (condition->kind != EXPR_AND && condition->kind != EXPR_OR)
        return make_boolean(p, true);
    ExprList terms = {0};
    for (uint32_t i = 0; i < condition->arg_count; i++)
        if (!push_expr(p, &terms, implied_for(graph, condition->args[i], input)))
            return NULL;
    return make_junction(p, condition->kind, terms);
}

static bool add_link(JoinGraph *graph, Expr *condition, InputSet inputs, ExprList *filters) {
    Planner *p = graph->planner;
    Link link = {.condition = condition, .inputs = inputs};
    for (int side = 0; side < 2 && expr_is_equality(condition); side++)
        link.sides[side] = inputs_of(graph, condition->args[side]);
    bool implies = condition->kind == EXPR_OR && use_optimization(p->session, OPTIMIZE_IMPLIED_CONDITIONS);
    for (InputSet rest = inputs; rest != 0 && implies; rest &= rest - 1) {
        Expr *implied = simplify(p, implied_for(graph, condition, rest & -rest));
        if (implied == NULL || !push_condition(p, &filters[first_input(rest)], implied))
            return false;
    }
    return ARENA_PUSH(p->arena, graph->links, graph->link_count, link, p->err);
}

static bool optimize_inputs(JoinGraph *graph) {
    Planner *p = graph->planner;
    uint32_t count = graph->parts.count;
    ExprList *filters = PLANNER_ARRAY(p, ExprList, count);
    if (filters == NULL || (graph->covered = PLANNER_ARRAY(p, InputSet, count)) == NULL)
        return false;
    graph->first_label = p->last_label + 1;
    for (uint32_t i = 0; i < count; i++) {
        label_plan(p, graph->parts.items[i]);
        graph->covered[i] = (InputSet)1 << i;
        graph->part_of[i] = (uint8_t)i;
    }
    for (uint32_t c = 0; c < graph->conditions.count; c++) {
        Expr *condition = graph->conditions.items[c];
        InputSet inputs = inputs_of(graph, condition);
        bool links = (inputs & (inputs - 1)) != 0;
        if (links && !add_link(graph, condition, inputs, filters))
            return false;
        /* A constant condition goes to every input, so that if it is false no two are joined in vain. */
        InputSet takers = inputs != 0 ? inputs : condition->kind == EXPR_CONSTANT ? ~(InputSet)0 : 1;
        for (uint32_t i = 0; i < count && !links; i++)
            if ((takers >> i & 1) != 0 && !push_expr(p, &filters[i], condition))
                return false;
    }
    for (uint32_t i = 0; i < count; i++)
        if ((graph->parts.items[i] = push_down(p, graph->parts.items[i], filters[i])) == NULL)
            return false;
    return true;
}

static bool lies_within(InputSet set, InputSet whole) { return set != 0 && (set & ~whole) == 0; }

/* Which argument of an equality lies over `left`, with the other over `right`; -1 if it is no such key. */
static int key_side(const Link *link, InputSet left, InputSet right) {
    for (int side = 0; side < 2; side++)
        if (lies_within(link->sides[side], left) && lies_within(link->sides[!side], right))
            return side;
    return -1;
}

typedef struct {
    uint32_t a, b;
    double rows;
} Pair;

/* The two parts that a link would join; with infinite rows if it spans more. */
static Pair pair_of(const JoinGraph *graph, const Link *link) {
    Pair pair = {.a = graph->part_of[first_input(link->inputs)], .rows = INFINITY};
    InputSet others = link->inputs & ~graph->covered[pair.a];
    pair.b = graph->part_of[first_input(others)];
    if (!lies_within(others, graph->covered[pair.b]))
        return pair;
    double a = graph->parts.items[pair.a]->estimated_rows, b = graph->parts.items[pair.b]->estimated_rows;
    int side = key_side(link, graph->covered[pair.a], graph->covered[pair.b]);
    Expr **args = link->condition->args;
    /* Without a key every pair is tried, however few come out. */
    pair.rows = side >= 0 ? estimate_equijoin(graph->planner, args[side], a, args[!side], b) : a * b;
    return pair;
}

static Pair smallest_two(const JoinGraph *graph) {
    Plan *const *parts = graph->parts.items;
    uint32_t least = UINT32_MAX, next = UINT32_MAX;
    for (uint32_t i = 0; i < graph->parts.count; i++) {
        if (parts[i] == NULL)
            continue;
        if (least == UINT32_MAX || parts[i]->estimated_rows < parts[least]->estimated_rows) {
            next = least;
            least = i;
        } else if (next == UINT32_MAX || parts[i]->estimated_rows < parts[next]->estimated_rows) {
            next = i;
        }
    }
    return (Pair){.a = least, .b = next};
}

static Pair best_pair(const JoinGraph *graph) {
    Pair best = {.rows = INFINITY};
    for (uint32_t i = 0; i < graph->link_count; i++) {
        Pair pair = graph->links[i].applied ? best : pair_of(graph, &graph->links[i]);
        if (pair.rows < best.rows)
            best = pair;
    }
    return best.rows < INFINITY ? best : smallest_two(graph);
}

static bool join_pair(JoinGraph *graph, Pair pair) {
    Planner *p = graph->planner;
    Plan **parts = graph->parts.items;
    uint32_t first = MIN(pair.a, pair.b), second = MAX(pair.a, pair.b);
    bool swaps = parts[second]->estimated_rows > parts[first]->estimated_rows;
    uint32_t left = swaps ? second : first, right = swaps ? first : second;
    InputSet both = graph->covered[left] | graph->covered[right];
    Plan *node = make_join(p, JOIN_INNER, parts[left], parts[right], (ExprList){0});
    if (node == NULL)
        return false;
    ExprList rest = {0};
    for (uint32_t i = 0; i < graph->link_count; i++) {
        Link *link = &graph->links[i];
        if (link->applied || !lies_within(link->inputs, both))
            continue;
        link->applied = true;
        Expr *condition = link->condition;
        int side = key_side(link, graph->covered[left], graph->covered[right]);
        if (side < 0 ? !push_expr(p, &rest, condition)
                     : !ARENA_PUSH(p->arena, node->join.keys, node->join.key_count,
                                   ((JoinKey){condition->args[side], condition->args[!side], condition->comparison}),
                                   p->err))
            return false;
    }
    if (!expr_join_conjuncts(p->arena, rest, &node->join.condition, p->err))
        return false;
    for (InputSet moved = graph->covered[second]; moved != 0; moved &= moved - 1)
        graph->part_of[first_input(moved)] = (uint8_t)first;
    graph->covered[first] = both;
    parts[first] = estimate_node(p, node);
    parts[second] = NULL;
    return true;
}

Plan *order_joins(Planner *p, Plan *join, ExprList conditions) {
    JoinGraph graph = {.planner = p, .conditions = conditions};
    if (!take_apart(&graph, join) || !spread_restrictions(&graph) || !optimize_inputs(&graph))
        return NULL;
    for (uint32_t joined = 1; joined < graph.parts.count; joined++)
        if (!join_pair(&graph, best_pair(&graph)))
            return NULL;
    return filter_above(p, graph.parts.items[0], graph.pinned);
}
