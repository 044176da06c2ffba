/* Finds what a column's name refers to, and keeps the binder's work within bounds. */
#include "sql/bind/select.h"

enum { MAX_NESTING = 2 * MAX_DEPTH, MAX_REPEATED_WORK = 1000000 };

Scope scope_within(Scope *parent, bool deeper) {
    return (Scope){.binder = parent->binder,
                   .planner = parent->planner,
                   .parent = parent,
                   .depth = parent->depth + deeper,
                   .ctes = parent->ctes,
                   .clause = "this place"};
}

Scope scope_for(const Scope *scope, const char *clause) {
    Scope copy = *scope;
    copy.clause = clause;
    copy.allows_aggregates = copy.allows_windows = copy.allows_series = copy.allows_fills = false;
    return copy;
}

static bool charge(Binder *binder, size_t work) {
    binder->repeated_work += work;
    return binder->repeated_work <= MAX_REPEATED_WORK || fail_too_complex(&binder->planner);
}

bool enter(Binder *binder, uint32_t position, size_t work) {
    if (binder->nesting == MAX_NESTING)
        fail_too_complex(&binder->planner);
    else if (charge(binder, binder->repeating > 0 ? work : 0))
        return ++binder->nesting;
    return place_error(&binder->planner, position);
}

static bool count_node(const Expr *expr, void *count) { return ++*(size_t *)count <= MAX_REPEATED_WORK; }

bool reuse(Scope *scope, const Expr *expr, size_t times) {
    enum { HARMLESS_SIZE = 8 };
    size_t size = 0;
    if (expr == NULL)
        return false;
    expr_walk(expr, count_node, &size);
    return size <= HARMLESS_SIZE || times <= 1 || charge(scope->binder, size * (times - 1));
}

static bool in_table(const Visible *column, const char *table) {
    return table == NULL ? !column->merged : column->table != NULL && strcmp(column->table, table) == 0;
}

static bool has_table(Namespace names, const char *table) {
    for (uint32_t i = 0; i < names.count; i++)
        if (in_table(&names.items[i], table))
            return true;
    return false;
}

typedef struct {
    const Visible *first, *second;
} Matches;

static Matches match_exactly_or_not(const Scope *scope, const char *table, const char *name, bool exactly) {
    Namespace names = scope->input.names;
    Matches matches = {0};
    for (uint32_t i = 0; i < names.count && matches.second == NULL; i++) {
        const Visible *column = &names.items[i];
        bool same = exactly ? column->name[0] == name[0] && strcmp(column->name, name) == 0
                            : scope->planner->facts[column->id].any_case && text_is(text_of(column->name), name);
        if (same && in_table(column, table))
            *(matches.first == NULL ? &matches.first : &matches.second) = column;
    }
    return matches;
}

static Matches match(const Scope *scope, const char *table, const char *name) {
    Matches matches = match_exactly_or_not(scope, table, name, true);
    return matches.first != NULL ? matches : match_exactly_or_not(scope, table, name, false);
}

bool scope_has_column(const Scope *scope, const char *name) { return match(scope, NULL, name).first != NULL; }

Expr *refer_to(const Scope *scope, const Scope *owner, ColumnId id) {
    Expr *column = make_column(scope->planner, id);
    if (column != NULL && owner->depth < scope->depth) {
        column->kind = EXPR_OUTER;
        scope->planner->facts[id].depth = owner->depth;
    }
    return column;
}

static void *fail_ambiguous(Planner *p, const Ast *ast, Matches matches) {
    const char *name = ast->column.name, *first = matches.first->table, *second = matches.second->table;
    fail_at(p, ast->position, SQLSTATE_AMBIGUOUS_COLUMN, "column reference \"%s\" is ambiguous", name);
    if (first != NULL && second != NULL && first != second)
        error_hint(p->err, "Write %s.%s or %s.%s.", first, name, second, name);
    return NULL;
}

static void *fail_unknown_table(const Scope *scope, const Ast *ast) {
    Nearest nearest = {.wanted = text_of(ast->column.table)};
    const char *only = NULL;
    bool several = false;
    for (const Scope *level = scope; level != NULL; level = level->parent) {
        for (uint32_t i = 0; i < level->input.names.count; i++) {
            const char *table = level->input.names.items[i].table;
            if (table == NULL || table == only)
                continue;
            several = only != NULL;
            only = table;
            nearest_offer(&nearest, table);
        }
    }
    if (nearest.best == NULL && !several)
        nearest.best = only;
    fail_at(scope->planner, ast->position, SQLSTATE_UNDEFINED_TABLE, "missing FROM-clause entry for table \"%s\"",
            ast->column.table);
    return suggest(scope->planner, &nearest);
}

static void *fail_unknown_column(const Scope *scope, const Ast *ast) {
    Planner *p = scope->planner;
    const char *table = ast->column.table, *name = ast->column.name;
    Nearest nearest = {.wanted = text_of(name)};
    for (const Scope *level = scope; level != NULL; level = level->parent)
        for (uint32_t i = 0; i < level->input.names.count; i++)
            if (in_table(&level->input.names.items[i], table))
                nearest_offer(&nearest, level->input.names.items[i].name);
    if (table != NULL) {
        fail_at(p, ast->position, SQLSTATE_UNDEFINED_COLUMN, "column %s.%s does not exist", table, name);
        return suggest(p, &nearest);
    }
    if (scope->allows_aliases)
        offer_aliases(scope->select, &nearest);
    fail_at(p, ast->position, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" does not exist", name);
    if (!is_alias(scope->select, name))
        return suggest(p, &nearest);
    error_hint(p->err, "An alias cannot be used here. Repeat its expression, or name it in a subquery.");
    return NULL;
}

Expr *bind_column(Scope *scope, const Ast *ast) {
    const char *table = ast->column.table, *name = ast->column.name;
    for (const Scope *owner = scope; owner != NULL; owner = owner->parent) {
        Matches matches = match(owner, table, name);
        if (matches.second != NULL)
            return fail_ambiguous(scope->planner, ast, matches);
        if (matches.first != NULL)
            return mark_wall_clock(scope->planner, refer_to(scope, owner, matches.first->id),
                                   matches.first->wall_clock);
        if (table != NULL && has_table(owner->input.names, table))
            return fail_unknown_column(owner, ast);
    }
    if (table != NULL)
        return fail_unknown_table(scope, ast);
    const Target *aliased = scope->allows_aliases ? find_usable_alias(scope->select, name) : NULL;
    if (aliased != NULL)
        return bind_alias(scope, aliased);
    if (strcmp(name, "user") == 0)
        return make_call(scope->planner, "current_user", NULL, 0);
    return fail_unknown_column(scope, ast);
}

bool expand_star(Scope *scope, const Ast *star, Result *result) {
    Planner *p = scope->planner;
    const char *table = star->column.table;
    const Scope *owner = scope;
    while (table != NULL && owner != NULL && !has_table(owner->input.names, table))
        owner = owner->parent;
    if (owner == NULL)
        return fail_unknown_table(scope, star);
    if (owner->input.names.count == 0)
        return fail_at(p, star->position, SQLSTATE_SYNTAX_ERROR, "SELECT * with no tables specified is not valid");
    for (uint32_t i = 0; i < owner->input.names.count; i++) {
        const Visible *column = &owner->input.names.items[i];
        if (!in_table(column, table))
            continue;
        Output output = {column->name, mark_wall_clock(p, refer_to(scope, owner, column->id), column->wall_clock)};
        if (output.expr == NULL || !LIST_PUSH(p, *result, output))
            return false;
        output.expr->position = star->position;
    }
    return true;
}
