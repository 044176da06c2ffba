/* CTEs and views. Each use is bound afresh, so that it can be optimised for its place, unless that would repeat an
 * aggregation, could give other rows, or could double the plan at each level; then all uses read one shared plan.
 * Whether there will be a second use is not known at the first, so that always reads a shared plan, which the optimiser
 * inlines if it stays the only one. */
#include "sql/bind/binder.h"
#include "sql/plan/subqueries.h"

#define SQLSTATE_INVALID_RECURSION "42P19"

/* The most queries in a body that is bound again. */
enum { LARGEST_REBOUND = 32 };

typedef enum { CTE_UNBOUND, CTE_BOUND, CTE_READ } CteState;

struct Cte {
    Cte *next;
    AstCte ast;
    const char *schema; /* Of a view. */
    Scope home;
    bool is_view, may_recurse, being_bound;
    CteState state;
    Result body;
    Plan *shared; /* NULL if the body uses an outer row or a working table, and so cannot be. */
    bool must_share;
    uint32_t queries, unrepeatables;
    const Result *working; /* While its recursive part is bound, the columns that this reads. */
    uint32_t working_reads;
};

Cte *find_cte(const Scope *scope, const AstRelation *name) {
    for (Cte *cte = scope->ctes; cte != NULL && name->schema == NULL; cte = cte->next)
        if (strcmp(cte->ast.name.text, name->name) == 0)
            return cte;
    return NULL;
}

void offer_cte_names(const Scope *scope, Nearest *nearest) {
    for (const Cte *cte = scope->ctes; cte != NULL; cte = cte->next)
        nearest_offer(nearest, cte->ast.name.text);
}

static bool rename_columns(Planner *p, const Cte *cte, Result *result) {
    AstNames names = cte->ast.columns;
    if (names.count > result->count)
        return fail_at(p, cte->ast.name.position, "42P10", "\"%s\" has %u columns available but %u columns specified",
                       cte->ast.name.text, result->count, names.count);
    for (uint32_t i = 0; i < names.count; i++)
        result->items[i].name = names.items[i].text;
    return true;
}

static bool copy_columns(Planner *p, const Result *from, Result *out) { return united_columns(p, from, 1, "", out); }

static bool read_working_table(Scope *scope, Cte *cte, uint32_t position, Result *out) {
    Planner *p = scope->planner;
    const char *problem = cte->working == NULL              ? "outside the last part of a UNION"
                          : scope->depth != cte->home.depth ? "within a subquery"
                          : cte->working_reads > 0          ? "more than once"
                                                            : NULL;
    if (problem != NULL)
        return fail_at(p, position, SQLSTATE_INVALID_RECURSION, "recursive reference to \"%s\" must not appear %s",
                       cte->ast.name.text, problem);
    cte->working_reads++;
    scope->binder->working_table_reads++;
    if (!copy_columns(p, cte->working, out) || (out->plan = make_plan(p, PLAN_WORKING_TABLE, NULL, 0)) == NULL)
        return false;
    out->plan->working_table.owner = cte->working->items[0].expr->column;
    return column_ids(p, out, &out->plan->working_table.ids);
}

static bool same_types(const Result *a, const Result *b) {
    for (uint32_t i = 0; i < a->count; i++)
        if (a->items[i].expr->type != b->items[i].expr->type)
            return false;
    return true;
}

/* Binds the last part of the UNION, again with wider columns for as long as it gives wider ones than it reads. */
static bool bind_recursive_part(Scope *scope, Cte *cte, Result parts[2], Result *columns) {
    Planner *p = scope->planner;
    AstSetOperation set = cte->ast.query->set;
    Binder *binder = scope->binder;
    for (uint32_t repeating = binder->repeating;; binder->repeating = repeating + 1) {
        Result wider = {0};
        cte->working = columns;
        cte->working_reads = 0;
        bool bound = bind_any_query(scope_within(scope, false), set.inputs[set.input_count - 1], &parts[1]);
        cte->working = NULL;
        binder->working_table_reads -= cte->working_reads;
        binder->repeating = repeating;
        if (!bound ||
            !united_columns(p, (Result[]){cte->working_reads > 0 ? *columns : parts[0], parts[1]}, 2, "UNION", &wider))
            return false;
        if (same_types(columns, &wider))
            return true;
        *columns = wider;
        if (cte->working_reads == 0)
            return true;
    }
}

static bool bind_recursive(Cte *cte, Result *out) {
    Scope scope = scope_within(&cte->home, false);
    Planner *p = scope.planner;
    AstSetOperation set = cte->ast.query->set, first = set;
    Result parts[2] = {0};
    first.input_count--;
    if (!define_ctes(&scope, cte->ast.query) ||
        !(first.input_count > 1 ? bind_set_operation(&scope, first, &parts[0])
                                : bind_any_query(scope_within(&scope, false), set.inputs[0], &parts[0])) ||
        !rename_columns(p, cte, &parts[0]) || !copy_columns(p, &parts[0], out))
        return false;
    if (out->count == 0)
        return fail_at(p, cte->ast.name.position, SQLSTATE_SYNTAX_ERROR, "a recursive query needs a column");
    if (!bind_recursive_part(&scope, cte, parts, out))
        return false;
    bool recurses = cte->working_reads > 0;
    if ((out->plan = make_append(p, recurses ? PLAN_RECURSIVE : PLAN_APPEND, parts, 2, out)) == NULL)
        return false;
    out->plan->append.distinct = recurses && !set.all;
    return recurses || set.all || drop_duplicates(p, out);
}

static bool bind_body(Cte *cte, Result *out) {
    Planner *p = cte->home.planner;
    const AstQuery *query = cte->ast.query;
    bool may_recurse = cte->may_recurse && query->kind == QUERY_SET_OPERATION && query->set.operation == SET_UNION &&
                       query->order.count == 0 && query->limit == NULL && query->offset == NULL;
    cte->being_bound = true;
    bool bound = may_recurse ? bind_recursive(cte, out) : bind_any_query(scope_within(&cte->home, false), query, out);
    cte->being_bound = false;
    return bound && rename_columns(p, cte, out) && materialize(p, out);
}

static bool ends_in_aggregation(const Plan *plan) {
    while (plan->kind != PLAN_AGGREGATE && plan->child_count == 1)
        plan = plan->children[0];
    return plan->kind == PLAN_AGGREGATE;
}

static bool bind_first(Cte *cte) {
    Binder *binder = cte->home.binder, before = *binder;
    Planner *p = &binder->planner;
    ColumnList outer = {0};
    if (!bind_body(cte, &cte->body) || !collect_outer_columns(p, cte->body.plan, &outer))
        return false;
    cte->state = CTE_BOUND;
    cte->queries = MIN(binder->queries - before.queries, LARGEST_REBOUND + 1);
    cte->unrepeatables =
        binder->unrepeatables != before.unrepeatables || binder->volatile_calls != before.volatile_calls;
    cte->must_share = cte->queries > LARGEST_REBOUND ||
                      (!cte->is_view && (cte->unrepeatables > 0 || ends_in_aggregation(cte->body.plan)));
    if (outer.count > 0 || binder->working_table_reads != before.working_table_reads)
        return true;
    return (cte->shared = make_top(p, cte->body.plan, (ColumnList){0})) != NULL && LIST_PUSH(p, p->shared, cte->shared);
}

static bool read_shared(Planner *p, const Cte *cte, Result *out) {
    Plan *reader = make_plan(p, PLAN_SHARED, NULL, 0);
    if (reader == NULL || !column_ids(p, &cte->body, &reader->shared.inputs) ||
        !column_ids(p, out, &reader->shared.ids))
        return false;
    reader->shared.plan = cte->shared;
    reader->height = cte->shared->height;
    out->plan = reader;
    return LIST_PUSH(p, p->readers, reader);
}

bool read_cte(Scope *scope, Cte *cte, uint32_t position, Result *out) {
    Planner *p = scope->planner;
    Binder *binder = scope->binder;
    if (cte->being_bound)
        return read_working_table(scope, cte, position, out);
    if (cte->state == CTE_UNBOUND && !bind_first(cte))
        return false;
    if (cte->state == CTE_BOUND) {
        cte->state = CTE_READ;
        binder->queries += cte->queries;
        binder->unrepeatables += cte->unrepeatables;
        *out = cte->body;
        return cte->shared == NULL || read_shared(p, cte, out);
    }
    if (cte->must_share && cte->shared != NULL)
        return copy_columns(p, &cte->body, out) && read_shared(p, cte, out);
    binder->repeating++;
    bool bound = bind_body(cte, out);
    binder->repeating--;
    return bound;
}

bool define_ctes(Scope *scope, const AstQuery *query) {
    Planner *p = scope->planner;
    if (query->cte_count == 0)
        return true;
    Cte *ctes = PLANNER_ARRAY(p, Cte, query->cte_count);
    for (uint32_t i = 0; i < query->cte_count && ctes != NULL; i++) {
        AstName name = query->ctes[i].name;
        for (uint32_t j = 0; j < i; j++)
            if (strcmp(ctes[j].ast.name.text, name.text) == 0)
                return fail_at(p, name.position, "42712", "WITH query name \"%s\" specified more than once", name.text);
        ctes[i] = (Cte){.next = scope->ctes, .ast = query->ctes[i], .home = *scope, .may_recurse = query->recursive};
        scope->ctes = &ctes[i];
    }
    for (uint32_t i = 0; i < query->cte_count && ctes != NULL && query->recursive; i++)
        ctes[i].home.ctes = scope->ctes;
    for (uint32_t i = 0; i < query->cte_count; i++)
        if (ctes == NULL || (ctes[i].state == CTE_UNBOUND && !bind_first(&ctes[i])))
            return false;
    return true;
}

static bool is_view_named(const Cte *view, const AstRelation *name) {
    return strcmp(view->ast.name.text, name->name) == 0 &&
           strcmp(view->schema, name->schema != NULL ? name->schema : "") == 0;
}

bool read_view(Scope *scope, const AstRelation *name, const AstQuery *query, AstNames columns, Result *out) {
    Planner *p = scope->planner;
    Binder *binder = scope->binder;
    Cte *view = binder->views;
    while (view != NULL && !is_view_named(view, name))
        view = view->next;
    if (view == NULL) {
        if ((view = PLANNER_ARRAY(p, Cte, 1)) == NULL)
            return false;
        *view = (Cte){.next = binder->views,
                      .ast = {{name->name}, columns, (AstQuery *)query},
                      .schema = name->schema != NULL ? name->schema : "",
                      .home = {.binder = binder, .planner = p},
                      .is_view = true};
        binder->views = view;
    }
    if (view->being_bound)
        return fail_at(p, name->position, SQLSTATE_INVALID_RECURSION, "view \"%s\" is defined by way of itself",
                       name->name);
    uint32_t around = binder->view_position;
    binder->view_position = around != 0 ? around : name->position;
    bool read = read_cte(scope, view, name->position, out);
    binder->view_position = around;
    if (!read && around == 0) {
        p->err->position = name->position;
        if (strncmp(p->err->sqlstate, "42", 2) == 0)
            error_prefix(p->err, "view \"%s\"", name->name);
    }
    return read;
}
