/* CREATE TABLE, with or without AS. */
#include "sql/bind/lookup.h"
#include "sql/statements/definition.h"
#include "sql/statements/write.h"

bool check_new_name(const Execution *x, const AstRelation *name, bool *exists, Error *err) {
    const AstStatement *ast = x->ast;
    if (!is_public(name) && !is_temporary(NULL, name)) {
        error_set(err, SQLSTATE_UNDEFINED_SCHEMA, "cannot create anything in schema \"%s\"", name->schema);
        error_hint(err, "All tables and views are in the schema public, or are temporary.");
        return error_at(err, name->position);
    }
    const Catalog *catalog = target_catalog(x); /* NULL if a first temporary table is only being described. */
    bool is_table = catalog != NULL && catalog_find_table(catalog, name->name) != NULL;
    *exists = is_table || (catalog != NULL && catalog_find_object(catalog, OBJECT_VIEW, name->name) != NULL);
    if (!*exists || (ast->or_replace && is_table == (ast->kind != STATEMENT_CREATE_VIEW)))
        return true;
    if (ast->conditional && !ast->or_replace && ast->kind != STATEMENT_ALTER_TABLE) {
        if (execution_runs(x))
            session_notice(x->session, "relation \"%s\" already exists, skipping", name->name);
        return true;
    }
    error_set(err, SQLSTATE_DUPLICATE_TABLE, "relation \"%s\" already exists", name->name);
    return error_at(err, name->position);
}

static bool check_distinct_fields(const Field *fields, uint32_t count, Error *err) {
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t j = 0; j < i; j++) {
            if (strcmp(fields[i].name, fields[j].name) == 0) {
                error_set(err, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" specified more than once", fields[i].name);
                return error_hint(err, "Give each column its own name with AS.");
            }
        }
    }
    return true;
}

bool rename_fields(const Execution *x, const QueryPlan *plan, Field **out, Error *err) {
    AstNames names = x->ast->columns;
    uint32_t count = plan->root->outputs.count;
    if (names.count > count) {
        error_set(err, SQLSTATE_SYNTAX_ERROR, "there are more column names than the query has columns");
        return error_at(err, names.items[count].position);
    }
    Field *fields = *out = arena_copy(x->arena, plan->fields, count * sizeof *fields, err);
    for (uint32_t i = 0; fields != NULL && i < names.count; i++)
        fields[i].name = names.items[i].text;
    return fields != NULL && check_distinct_fields(fields, count, err);
}

/* The columns, counters, series and time; with INCLUDING ALL also the defaults, constraints and retention. */
static bool copy_definition(const Execution *x, Schema *schema, Error *err) {
    const Table *model = lookup_table(x->session, &x->ast->like, err);
    if (model == NULL)
        return false;
    *schema = *table_schema(model);
    schema->name = x->ast->table.name;
    if (x->ast->including_all)
        return true;
    ColumnSchema *columns = arena_copy(x->arena, schema->columns, schema->column_count * sizeof *columns, err);
    for (uint32_t i = 0; columns != NULL && i < schema->column_count; i++)
        columns[i].default_sql = NULL;
    schema->columns = columns;
    schema->unique_count = 0;
    schema->retention = 0;
    return columns != NULL;
}

static bool define_columns(const Execution *x, Schema *schema, Error *err) {
    if (x->ast->like.name != NULL)
        return copy_definition(x, schema, err);
    const AstTableDefinition *definition = &x->ast->definition;
    ColumnSchema *columns = ARENA_ARRAY(x->arena, ColumnSchema, definition->column_count, err);
    schema->columns = columns;
    schema->column_count = definition->column_count;
    bool ok = columns != NULL;
    for (uint32_t i = 0; ok && i < definition->column_count; i++)
        ok = schema_make_column(x, &definition->columns[i], &columns[i], err);
    for (uint32_t i = 0; ok && i < definition->column_count; i++)
        ok = schema_resolve_over(schema, &definition->columns[i], &columns[i], err);
    for (uint32_t i = 0; ok && i < definition->unique_count; i++)
        ok = schema_add_unique(x, schema, &definition->uniques[i], err);
    return ok;
}

static bool take_columns_from_query(const Execution *x, Schema *schema, QueryPlan *plan, Error *err) {
    BindContext context = bind_context(x);
    Field *fields = NULL;
    Copied copied;
    if (!bind_copying_query(&context, x->ast->query, plan, &copied, err) || !rename_fields(x, plan, &fields, err))
        return false;
    schema->column_count = plan->root->outputs.count;
    ColumnSchema *columns = ARENA_ARRAY(x->arena, ColumnSchema, schema->column_count, err);
    for (uint32_t i = 0; columns != NULL && i < schema->column_count; i++)
        columns[i] = (ColumnSchema){.name = fields[i].name, .type = fields[i].type, .over = NO_COLUMN};
    schema->columns = columns;
    return columns != NULL && schema_apply_options(x, schema, x->ast->options, err) &&
           schema_inherit(x, schema, columns, &copied, err);
}

static bool bind_to_columns(const Execution *x, const Schema *schema, QueryPlan *plan, Error *err) {
    BindTarget *targets = table_targets(x, schema, err);
    BindContext context = bind_context(x);
    return targets != NULL && bind_insert(&context, x->ast->query, targets, schema->column_count, 0, plan, err);
}

static bool create(Execution *x, const Schema *schema, bool replaces, Error *err) {
    Transaction *writes = execution_writes(x);
    if (replaces && !(transaction_drop_table(writes, schema->name, err) && move_indexes(x, schema->name, NULL, err)))
        return false;
    return transaction_create_table(writes, schema, err) &&
           (!x->temporary || temporary_set_commit_action(x->connection, schema->name, x->ast->on_commit, err)) &&
           (replaces ? check_views(x, err) : scope_refresh(x->scope, err));
}

bool execute_create_table(Execution *x, Error *err) {
    const AstStatement *ast = x->ast;
    bool exists = false;
    if (!check_new_name(x, &ast->table, &exists, err))
        return false;
    if (exists && !ast->or_replace)
        return true;
    if (!check_collector_name(x, err))
        return false;
    /* The query is bound first, so it reads the table that OR REPLACE replaces, and never the new one. */
    Schema schema = {.name = ast->table.name, .time = NO_COLUMN};
    QueryPlan plan;
    bool defined = ast->query != NULL && ast->definition.column_count == 0 && ast->like.name == NULL
                       ? take_columns_from_query(x, &schema, &plan, err)
                       : define_columns(x, &schema, err) && schema_apply_options(x, &schema, ast->options, err) &&
                             (ast->query == NULL || bind_to_columns(x, &schema, &plan, err));
    if (!defined)
        return false;
    if (execution_runs(x) && !create(x, &schema, exists, err))
        return false;
    if (ast->query == NULL || ast->with_no_data)
        return true;
    const Table *table = execution_runs(x) ? catalog_find_table(target_catalog(x), schema.name) : NULL;
    Write write;
    return write_begin(&write, x, table, WRITE_INSERT, err) && write_finish(&write, &plan, err);
}
