/* The items of FROM, and the names that they bring. */
#include "sql/bind/from.h"
#include "sql/bind/withheld.h"
#include "sql/exec/operators/source.h"
#include "storage/table/table.h"

static bool apply_aliases(Planner *p, const AstFrom *item, Namespace *names) {
    AstNames aliases = item->column_aliases;
    if (aliases.count > names->count)
        return fail_at(p, item->alias.position, "42P10",
                       "table \"%s\" has %u columns available but %u columns specified", item->alias.text, names->count,
                       aliases.count);
    for (uint32_t i = 0; i < names->count && item->alias.text != NULL; i++) {
        names->items[i].table = item->alias.text;
        if (i < aliases.count)
            names->items[i].name = aliases.items[i].text;
    }
    return true;
}

bool name_result(Planner *p, const AstFrom *item, const Result *result, Input *out) {
    const char *table = item->kind == FROM_TABLE      ? item->table.name
                        : item->kind == FROM_FUNCTION ? item->function->call->name
                                                      : NULL;
    *out = (Input){.plan = result->plan};
    for (const Output *output = result->items; output < result->items + result->count; output++)
        if (!LIST_PUSH(p, out->names, ((Visible){table, output->name, output->expr->column, output->wall_clock})))
            return false;
    return apply_aliases(p, item, &out->names);
}

bool bind_table(Scope *scope, const Table *table, const char *alias, Input *out) {
    Planner *p = scope->planner;
    const Schema *schema = table_schema(table);
    if (scope->binder->withholds) /* Then it is the target of an UPDATE or a DELETE. */
        return session_refuse(p->session, p->err, "change the rows of \"%s\"", schema->name);
    *out = (Input){.plan = make_plan(p, PLAN_SCAN, NULL, 0)};
    if (out->plan == NULL)
        return false;
    out->plan->scan.table = table;
    for (uint32_t i = 0; i < schema->column_count; i++) {
        const Expr *column = scan_column(p, out->plan, (ScanColumn){i, VIRTUAL_NONE});
        if (column == NULL || !LIST_PUSH(p, out->names, ((Visible){alias, schema->columns[i].name, column->column})))
            return false;
    }
    return true;
}

bool bind_source(Planner *p, Source *source, Result *out) {
    *out = (Result){.plan = make_plan(p, PLAN_SOURCE, NULL, 0)};
    if (out->plan == NULL)
        return false;
    out->plan->source.source = source;
    for (uint32_t i = 0; i < source->field_count; i++) {
        Field field = source->fields[i];
        Expr *column = new_column(p, field.name, field.type);
        if (column == NULL || !push_column(p, &out->plan->source.ids, column->column) ||
            !LIST_PUSH(p, *out, ((Output){field.name, column})))
            return false;
        p->facts[column->column].any_case = true;
    }
    return true;
}

static bool fail_unknown_relation(Scope *scope, const AstRelation *name) {
    Nearest nearest = {.wanted = text_of(name->name)};
    if (name->schema == NULL && strcmp(scope->planner->err->sqlstate, SQLSTATE_UNDEFINED_TABLE) == 0)
        offer_cte_names(scope, &nearest);
    return suggest(scope->planner, &nearest);
}

static bool bind_view(Scope *scope, AstRelation name, const Queryable *found, Result *out) {
    Binder *binder = scope->binder;
    bool around = binder->in_stored_view;
    binder->in_stored_view = !found->temporary;
    name.schema = found->temporary ? TEMPORARY_SCHEMA : name.schema;
    bool bound = read_view(scope, &name, found->view, found->view_columns, out);
    binder->in_stored_view = around;
    return bound;
}

static bool bind_named(Scope *scope, const AstFrom *item, Input *out) {
    Planner *p = scope->planner;
    const AstRelation *name = &item->table;
    Cte *cte = find_cte(scope, name);
    Queryable found = {0};
    if (cte == NULL && !lookup_queryable(p->session, name, scope->binder->in_stored_view, p->arena, &found, p->err))
        return fail_unknown_relation(scope, name);
    if (cte == NULL && scope->binder->withholds && !withhold_relation(p->session, name, &found, p->arena, p->err))
        return false;
    scope->binder->reads_temporary |= found.temporary;
    if (found.table != NULL)
        return bind_table(scope, found.table, name->name, out) && apply_aliases(p, item, &out->names);
    Result result = {0};
    bool bound = cte != NULL          ? read_cte(scope, cte, name->position, &result)
                 : found.view != NULL ? bind_view(scope, *name, &found, &result)
                                      : bind_source(p, found.source, &result);
    return bound && name_result(p, item, &result, out);
}

bool bind_derived(Scope scope, const AstFrom *item, Result *out) {
    return item->kind == FROM_FUNCTION ? bind_table_function(scope, item, out)
                                       : bind_any_query(scope, item->query, out);
}

static bool bind_joined(Scope *scope, const AstFrom *item, Input *out) {
    if (!bind_from_item(scope, item->join.left, out) || !join_item(scope, &item->join, item->join.right, out))
        return false;
    /* An alias hides the tables within, and so the columns that USING merged. */
    uint32_t kept = 0;
    for (uint32_t i = 0; i < out->names.count; i++)
        if (item->alias.text == NULL || !out->names.items[i].merged)
            out->names.items[kept++] = out->names.items[i];
    out->names.count = kept;
    return apply_aliases(scope->planner, item, &out->names);
}

static bool bind_by_kind(Scope *scope, const AstFrom *item, Input *out) {
    Result result = {0};
    switch (item->kind) {
    case FROM_TABLE: return bind_named(scope, item, out);
    case FROM_JOIN: return bind_joined(scope, item, out);
    default:
        return bind_derived(scope_within(scope, false), item, &result) && materialize(scope->planner, &result) &&
               name_result(scope->planner, item, &result, out);
    }
}

bool bind_from_item(Scope *scope, const AstFrom *item, Input *out) {
    if (!enter(scope->binder, item->position, 1))
        return false;
    bool bound = bind_by_kind(scope, item, out);
    leave(scope->binder);
    if (bound && (item->kind != FROM_JOIN || item->alias.text != NULL))
        bound = set_from_item(scope->planner, out);
    return bound || place_error(scope->planner, item->position);
}

/* Whether an item is a chain of joins that may look left past the comma before it, and can be done after that. */
static bool reaches_past_comma(const AstFrom *item) {
    bool lateral = false;
    for (; item->kind == FROM_JOIN; item = item->join.left) {
        const AstJoin *join = &item->join;
        if (item->alias.text != NULL || join->natural || join->using.count > 0 || join->kind > JOIN_LEFT)
            return false;
        lateral |= join->right->lateral || join->left->lateral;
    }
    return lateral;
}

static bool join_after_comma(Scope *scope, const AstFrom *item, Input *left) {
    static const AstJoin comma = {.kind = JOIN_INNER};
    if (!reaches_past_comma(item))
        return join_item(scope, &comma, item, left);
    return join_after_comma(scope, item->join.left, left) && join_item(scope, &item->join, item->join.right, left);
}

bool bind_from(Scope *scope, AstFromList from) {
    Input all = scope->input;
    scope->input = (Input){0};
    for (uint32_t i = 0; i < from.count; i++)
        if (!(all.plan == NULL ? bind_from_item(scope, from.items[i], &all)
                               : join_after_comma(scope, from.items[i], &all)))
            return place_error(scope->planner, from.items[i]->position);
    scope->input = all;
    return true;
}
