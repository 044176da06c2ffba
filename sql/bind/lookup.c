#include "sql/bind/lookup.h"
#include "sql/bind/system_tables.h"
#include "sql/parse/parser.h"
#include "storage/catalog/catalog.h"

bool is_public(const AstRelation *name) { return name->schema == NULL || strcmp(name->schema, "public") == 0; }

bool is_temporary(const Catalog *temporary, const AstRelation *name) {
    if (name->schema != NULL)
        return strcmp(name->schema, TEMPORARY_SCHEMA) == 0;
    return temporary != NULL && (catalog_find_table(temporary, name->name) != NULL ||
                                 catalog_find_object(temporary, OBJECT_VIEW, name->name) != NULL ||
                                 catalog_find_object(temporary, OBJECT_INDEX, name->name) != NULL);
}

static const Catalog *choose_layer(const Catalog *catalog, const AstRelation *name) {
    bool temporary = is_temporary(catalog_layer(catalog, true), name);
    return temporary || is_public(name) ? catalog_layer(catalog, temporary) : NULL;
}

const Catalog *catalog_for_name(const Session *session, const AstRelation *name) {
    return choose_layer(session->catalog, name);
}

static void suggest_relation(const Session *session, const AstRelation *name, Error *err) {
    Nearest nearest = {.wanted = text_of(name->name)};
    for (size_t i = 0; i < catalog_table_count(session->catalog); i++)
        nearest_offer(&nearest, table_schema(catalog_table_at(session->catalog, i))->name);
    for (size_t i = 0; i < catalog_object_count(session->catalog); i++)
        if (catalog_object_at(session->catalog, i)->kind == OBJECT_VIEW)
            nearest_offer(&nearest, catalog_object_at(session->catalog, i)->name);
    const SystemSchema *schema = NULL, *home = NULL;
    for (size_t i = 0; (schema = system_schema_at(session->database, i)) != NULL; i++) {
        for (const SystemTable *table = schema->tables; table != NULL && table->name != NULL; table++) {
            const char *before = nearest.best;
            if (name->schema != NULL || text_distance(nearest.wanted, text_of(table->name)) <= 1)
                nearest_offer(&nearest, table->name);
            home = nearest.best != before ? schema : home;
        }
    }
    if (home != NULL && strcmp(home->name, "public") != 0)
        error_hint(err, "Did you mean %s.%s?", home->name, nearest.best);
    else if (nearest.best != NULL)
        error_hint(err, "Did you mean \"%s\"?", nearest.best);
    else if (strcmp(name->name, "samples") == 0)
        error_hint(err, "Importing or recording counters creates it: try \\import FILE.");
}

static bool no_such_relation(const Session *session, const AstRelation *name, Error *err) {
    error_set(err, SQLSTATE_UNDEFINED_TABLE, "relation \"%s%s%s\" does not exist",
              name->schema != NULL ? name->schema : "", name->schema != NULL ? "." : "", name->name);
    suggest_relation(session, name, err);
    return error_at(err, name->position);
}

static const CatalogObject *find_view(const Catalog *layer, const AstRelation *name) {
    return layer != NULL ? catalog_find_object(layer, OBJECT_VIEW, name->name) : NULL;
}

/* A view is kept as the statement that would create it. */
static bool parse_view(const CatalogObject *view, Arena *arena, Queryable *out, Error *err) {
    size_t offset = 0;
    const AstStatement *statement = parse_statement(text_of(view->text), &offset, arena, err);
    if (statement == NULL)
        return false;
    if (statement->kind != STATEMENT_CREATE_VIEW)
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "the definition of view \"%s\" is damaged", view->name);
    out->view = statement->query;
    out->view_columns = statement->columns;
    return true;
}

bool lookup_queryable(const Session *session, const AstRelation *name, bool only_stored, Arena *arena, Queryable *out,
                      Error *err) {
    const Catalog *stored = catalog_layer(session->catalog, false);
    const Catalog *layer = choose_layer(only_stored ? stored : session->catalog, name);
    *out = (Queryable){.temporary = layer != NULL && layer != stored};
    if ((out->source = lookup_input(session, name)) != NULL)
        return out->open_to_all = true;
    out->table = layer != NULL ? catalog_find_table(layer, name->name) : NULL;
    if (out->table != NULL)
        return true;
    const CatalogObject *view = find_view(layer, name);
    if (view != NULL)
        return parse_view(view, arena, out, err);
    const SystemTable *built_in = system_table_find(session->database, name->schema, name->name);
    if (built_in == NULL)
        return no_such_relation(session, name, err);
    out->open_to_all = built_in->open_to_all || built_in->sql != NULL; /* What a view reads is checked in turn. */
    if (built_in->sql != NULL)
        return (out->view = parse_query_text(text_of(built_in->sql), arena, err)) != NULL;
    return (out->source = system_table_source(built_in, name->schema, arena, err)) != NULL;
}

const Table *lookup_table(const Session *session, const AstRelation *name, Error *err) {
    const Catalog *layer = catalog_for_name(session, name);
    const Table *table = layer != NULL ? catalog_find_table(layer, name->name) : NULL;
    if (table != NULL)
        return table;
    if (find_view(layer, name) != NULL)
        error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is a view, not a table", name->name);
    else if (system_table_find(session->database, name->schema, name->name) != NULL)
        error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is built in, and cannot be changed", name->name);
    else
        no_such_relation(session, name, err);
    error_at(err, name->position);
    return NULL;
}

int32_t lookup_column(const Schema *schema, AstName name, Error *err) {
    int32_t column = schema_find_column(schema, name.text);
    if (column != NO_COLUMN)
        return column;
    Nearest nearest = {.wanted = text_of(name.text)};
    for (uint32_t i = 0; i < schema->column_count; i++)
        nearest_offer(&nearest, schema->columns[i].name);
    error_set(err, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" of relation \"%s\" does not exist", name.text,
              schema->name);
    if (nearest.best != NULL)
        error_hint(err, "Did you mean \"%s\"?", nearest.best);
    error_at(err, name.position);
    return NO_COLUMN;
}
