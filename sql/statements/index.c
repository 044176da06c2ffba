/* CREATE INDEX and DROP INDEX, so that scripts written for other databases run. Series keys and block bounds do an
 * index's work, so nothing is built: the catalog keeps its name and its table, and a unique one is a constraint. */
#include "sql/bind/lookup.h"
#include "sql/samples/recordings.h"
#include "sql/statements/definition.h"

static bool set_index(const Execution *x, const char *name, const char *table, Error *err) {
    return transaction_set_object(execution_writes(x), (CatalogObject){OBJECT_INDEX, name, table}, err);
}

/* What the run log says of a table's recordings goes with the table, or another of its name would inherit it. */
static bool move_runs(const Execution *x, const char *table, const char *new_name, Error *err) {
    if (x->temporary || strcmp(table, RUN_LOG) == 0 ||
        !recordings_have_log(transaction_catalog(execution_writes(x)), RUN_LOG))
        return true;
    SqlWriter sql = sql_writer(x->session, err);
    SQL_WRITE(&sql, new_name == NULL ? "DELETE FROM " RUN_LOG : "UPDATE " RUN_LOG " SET table_name = ");
    if (new_name != NULL)
        sql_write_quoted(&sql, new_name, '\'');
    SQL_WRITE(&sql, " WHERE table_name = ");
    sql_write_quoted(&sql, table, '\'');
    const char *text = sql_finish(&sql, x->arena);
    const Catalog *before = x->session->catalog; /* check_views will compare the changed catalog with this one. */
    bool ok = text != NULL && execute_sql(x, text, NULL, NULL, err);
    x->scope->session.catalog = before;
    return ok;
}

bool move_indexes(const Execution *x, const char *table, const char *new_name, Error *err) {
    for (size_t i = 0; i < catalog_object_count(target_catalog(x)); i++) {
        const CatalogObject *index = catalog_object_at(target_catalog(x), i);
        if (index->kind == OBJECT_INDEX && strcmp(index->text, table) == 0 && !set_index(x, index->name, new_name, err))
            return false;
    }
    return move_runs(x, table, new_name, err);
}

bool drop_stale_indexes(const Execution *x, const Schema *before, Error *err) {
    const Table *table = catalog_find_table(target_catalog(x), before->name);
    for (uint32_t i = 0; table != NULL && i < before->unique_count; i++) {
        const CatalogObject *index = catalog_find_object(target_catalog(x), OBJECT_INDEX, before->uniques[i].name);
        if (index != NULL && strcmp(index->text, before->name) == 0 &&
            schema_find_unique(table_schema(table), index->name) < 0 && !set_index(x, index->name, NULL, err))
            return false;
    }
    return true;
}

/* A constraint's name is taken too, or dropping the index would drop that. */
static bool is_taken(const Execution *x, const Schema *schema, const char *name) {
    return catalog_find_object(target_catalog(x), OBJECT_INDEX, name) != NULL || schema_find_unique(schema, name) >= 0;
}

static const char *invent_name(const Execution *x, const Schema *schema, Error *err) {
    const char *name = NULL;
    for (unsigned attempt = 0; attempt == 0 || (name != NULL && is_taken(x, schema, name)); attempt++)
        name = arena_printf(x->arena, err, "%.100s_%.100s_idx%.0u", x->ast->table.name, x->ast->columns.items[0].text,
                            attempt);
    return name;
}

bool execute_create_index(Execution *x, Error *err) {
    const AstStatement *ast = x->ast;
    const Table *table = lookup_table(x->session, &ast->table, err);
    if (table == NULL)
        return false;
    const Schema *schema = table_schema(table);
    const char *name = ast->name.text != NULL ? ast->name.text : invent_name(x, schema, err);
    if (name == NULL)
        return false;
    if (is_taken(x, schema, name) && ast->conditional) {
        session_notice(x->session, "index \"%s\" already exists, skipping", name);
        return true;
    }
    if (is_taken(x, schema, name)) {
        error_set(err, SQLSTATE_DUPLICATE_TABLE, "index \"%s\" already exists", name);
        return error_at(err, ast->name.position);
    }
    for (uint32_t i = 0; i < ast->columns.count; i++)
        if (lookup_column(schema, ast->columns.items[i], err) == NO_COLUMN)
            return false;
    if (!ast->unique)
        session_notice(x->session, "no index is built: scans skip rows by series key, by time and by block bounds");
    return set_index(x, name, schema->name, err) &&
           (!ast->unique || table_add_unique(x, schema, &(AstUnique){.name = name, .columns = ast->columns}, err));
}

static bool drop_unique(const Execution *x, const CatalogObject *index, Error *err) {
    const Table *table = catalog_find_table(target_catalog(x), index->text);
    return table == NULL || table_drop_unique(x, table_schema(table), index->name, err);
}

bool execute_drop_index(Execution *x, Error *err) {
    for (const AstRelation *name = x->ast->relations; name < x->ast->relations + x->ast->relation_count; name++) {
        if (!execution_turn_to(x, name, err))
            return false;
        const CatalogObject *index = catalog_for_name(x->session, name) != NULL
                                         ? catalog_find_object(target_catalog(x), OBJECT_INDEX, name->name)
                                         : NULL;
        if (index == NULL && x->ast->conditional) {
            session_notice(x->session, "index \"%s\" does not exist, skipping", name->name);
        } else if (index == NULL) {
            error_set(err, SQLSTATE_UNDEFINED_OBJECT, "index \"%s\" does not exist", name->name);
            return error_at(err, name->position);
        } else if (!drop_unique(x, index, err) || !set_index(x, index->name, NULL, err) ||
                   !scope_refresh(x->scope, err)) {
            return false;
        }
    }
    return true;
}
