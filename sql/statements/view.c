/* CREATE VIEW, and what keeps views working as tables change. A view is kept as text and bound at each use, so a view
 * depends on a change exactly if it bound before it and does not bind alike after it. */
#include "sql/bind/lookup.h"
#include "sql/bind/system_tables.h"
#include "sql/engine/lookup.h"
#include "sql/parse/parser.h"
#include "sql/statements/definition.h"

static bool keeps_columns(const Description *before, const Description *after) {
    bool same = after->fields != NULL && after->field_count >= before->field_count;
    for (uint32_t i = 0; same && i < before->field_count; i++)
        same = before->fields[i].type == after->fields[i].type;
    return same;
}

static bool is_broken(const Session *before, const Session *after, const AstRelation *view, bool may_differ,
                      bool *broken, Error *err) {
    Arena arena = {.budget = after->budget};
    Description was = {0}, is = {0};
    bool ok = lookup_view_fields(before, view, &arena, &was, err) && lookup_view_fields(after, view, &arena, &is, err);
    *broken = may_differ ? is.fields == NULL : was.fields != NULL && !keeps_columns(&was, &is);
    arena_reset(&arena);
    return ok;
}

static bool refuse_change(const Execution *x, const char *view, Error *err) {
    error_set(err, SQLSTATE_DEPENDENT_OBJECTS, "cannot do this, because view \"%s\" depends on what would change",
              view);
    if (x->ast->kind == STATEMENT_DROP_TABLE || x->ast->kind == STATEMENT_DROP_VIEW)
        return error_hint(err, "Use DROP ... CASCADE to drop the dependent views too.");
    return error_hint(err, "Drop the view first, and create it again afterwards.");
}

static bool drop_view(Execution x, const AstRelation *view, Error *err) {
    session_notice(x.session, "drop cascades to view %s", view->name);
    return execution_turn_to(&x, view, err) &&
           transaction_set_object(execution_writes(&x), (CatalogObject){OBJECT_VIEW, view->name}, err);
}

typedef struct {
    const char **names;
    size_t count;
} Names;

static bool add_if_mentions(Names *names, const char *view, const char *sql, const char *name, Arena *arena,
                            Error *err) {
    if (!sql_mentions(text_of(sql), name))
        return true;
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->names[i], view) == 0)
            return true;
    return ARENA_PUSH(arena, names->names, names->count, view, err);
}

/* Adds the views that speak of `name`, built-in ones too. Binding the rest would open their files for nothing. */
static bool add_suspects(const Execution *x, const char *name, Names *names, Error *err) {
    for (size_t i = 0; i < catalog_object_count(x->session->catalog); i++) {
        const CatalogObject *view = catalog_object_at(x->session->catalog, i);
        if (view->kind == OBJECT_VIEW && !add_if_mentions(names, view->name, view->text, name, x->arena, err))
            return false;
    }
    const SystemSchema *schema = NULL;
    for (size_t i = 0; (schema = system_schema_at(x->session->database, i)) != NULL; i++)
        for (const SystemTable *view = schema->tables; view != NULL && view->name != NULL; view++)
            if (view->sql != NULL && !add_if_mentions(names, view->name, view->sql, name, x->arena, err))
                return false;
    return true;
}

static bool check_view(const Execution *x, const Session *before, const char *view, Error *err) {
    bool broken = false, replaced = x->ast->kind == STATEMENT_CREATE_VIEW && strcmp(view, x->ast->table.name) == 0;
    if (catalog_find_object(x->session->catalog, OBJECT_VIEW, view) == NULL)
        return true;
    const Catalog *temporary = catalog_layer(x->session->catalog, true);
    bool is_own = temporary != NULL && catalog_find_object(temporary, OBJECT_VIEW, view) != NULL;
    AstRelation name = {is_own ? TEMPORARY_SCHEMA : "public", view};
    if (!is_broken(before, x->session, &name, replaced, &broken, err))
        return false;
    if (broken && replaced)
        return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION, "view \"%s\" would be defined in terms of itself",
                         view);
    return !broken || (x->ast->cascade ? drop_view(*x, &name, err) : refuse_change(x, view, err));
}

bool check_views(Execution *x, Error *err) {
    Session before = *x->session;
    Names suspects = {0};
    const AstRelation *changed = x->ast->relation_count > 0 ? x->ast->relations : &x->ast->table;
    bool ok = scope_refresh(x->scope, err);
    for (uint32_t i = 0; ok && i < MAX(x->ast->relation_count, 1); i++)
        ok = add_suspects(x, changed[i].name, &suspects, err);
    for (size_t i = 0; ok && i < suspects.count; i++)
        ok = cancel_check(before.cancel, err) && check_view(x, &before, suspects.names[i], err) &&
             add_suspects(x, suspects.names[i], &suspects, err);
    return ok && scope_refresh(x->scope, err);
}

static bool spell_view(const Execution *x, Buffer *sql, Error *err) {
    const AstStatement *ast = x->ast;
    const char *name = sql_quote_name(ast->table.name, x->arena, err);
    if (name == NULL || !buffer_printf(sql, err, "CREATE VIEW %s", name))
        return false;
    for (uint32_t i = 0; i < ast->columns.count; i++) {
        name = sql_quote_name(ast->columns.items[i].text, x->arena, err);
        if (name == NULL ||
            !buffer_printf(sql, err, "%s%s%s", i > 0 ? ", " : " (", name, i + 1 < ast->columns.count ? "" : ")"))
            return false;
    }
    return buffer_printf(sql, err, " AS %.*s", (int)ast->query_sql.size, ast->query_sql.data);
}

/* A view cannot outlast what it reads. */
static bool become_temporary(Execution *x, bool *exists, Error *err) {
    if (x->ast->table.schema != NULL)
        return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION, "a stored view cannot read a temporary table");
    session_notice(x->session, "view \"%s\" will be a temporary view", x->ast->table.name);
    x->temporary = true;
    return temporary_start_writing(x->connection, err) && check_new_name(x, &x->ast->table, exists, err);
}

bool execute_create_view(Execution *x, Error *err) {
    const AstStatement *ast = x->ast;
    bool exists = false;
    if (ast->parameter_count > 0)
        return error_set(err, SQLSTATE_UNDEFINED_PARAMETER, "a view cannot have parameters");
    BindContext context = bind_context(x);
    QueryPlan plan;
    Field *fields = NULL;
    bool reads_temporary = false;
    if (!check_new_name(x, &ast->table, &exists, err))
        return false;
    if (exists && !ast->or_replace)
        return true;
    if (!bind_view_query(&context, ast->query, &plan, &reads_temporary, err) ||
        (reads_temporary && !x->temporary && !become_temporary(x, &exists, err)))
        return false;
    if (exists && !ast->or_replace)
        return true;
    Buffer sql = {.budget = x->session->budget};
    bool ok = rename_fields(x, &plan, &fields, err) && spell_view(x, &sql, err) &&
              transaction_set_object(execution_writes(x), (CatalogObject){OBJECT_VIEW, ast->table.name, sql.data}, err);
    buffer_reset(&sql);
    return ok && (!exists || check_views(x, err));
}
