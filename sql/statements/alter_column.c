/* ALTER COLUMN, and the rewriting of a table that some changes need. */
#include "sql/bind/lookup.h"
#include "sql/parse/parser.h"
#include "sql/statements/definition.h"
#include "sql/statements/write.h"

static bool bind_old_rows(const Execution *x, const Schema *schema, const AstAlteration *change, QueryPlan *plan,
                          Error *err) {
    AstNames names = {ARENA_ARRAY(x->arena, AstName, schema->column_count, err), schema->column_count};
    for (uint32_t i = 0; names.items != NULL && i < names.count; i++)
        names.items[i].text = schema->columns[i].name;
    const AstQuery *query = names.items != NULL ? query_of_relation(&x->ast->table, names, x->arena, err) : NULL;
    BindTarget *targets = query != NULL ? table_targets(x, schema, err) : NULL;
    if (targets == NULL)
        return false;
    if (change != NULL && change->using != NULL)
        query->select.targets[lookup_column(schema, change->column, err)].expr = change->using;
    BindContext context = bind_context(x);
    if (bind_insert(&context, query, targets, schema->column_count, 0, plan, err))
        return true;
    if (change != NULL && change->using == NULL && strcmp(err->sqlstate, SQLSTATE_DATATYPE_MISMATCH) == 0)
        error_hint(err, "Say how to convert it, as in USING %s::%s.", change->column.text,
                   type_name(change->altered.type.type));
    return false;
}

bool table_rebuild(Execution *x, const Schema *old, const Schema *schema, const AstAlteration *change, Error *err) {
    QueryPlan plan; /* It reads the old rows from the session's snapshot. */
    Write write;
    Transaction *writes = execution_writes(x);
    const Table *table = catalog_find_table(target_catalog(x), old->name);
    if (!bind_old_rows(x, schema, change, &plan, err) || !transaction_drop_table(writes, old->name, err) ||
        !transaction_create_table(writes, schema, err) ||
        (x->temporary && !temporary_keep_commit_action(x->connection, catalog_table_id(table), old->name, err)) ||
        !check_views(x, err) ||
        !write_begin(&write, x, catalog_find_table(target_catalog(x), old->name), WRITE_INSERT, err) ||
        !write_finish(&write, &plan, err))
        return false;
    if (old->retention == 0 && write.offered != table_rows(table))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "USING must give one value for each row");
    if (write.rows == write.offered)
        return true;
    error_set(err, SQLSTATE_UNIQUE_VIOLATION,
              "rows of \"%s\" would be lost, because they would share a series and a time", old->name);
    return false;
}

static bool set_not_null(const Execution *x, const Schema *schema, uint32_t index, bool not_null, Error *err) {
    const char *name = schema->columns[index].name;
    if (not_null)
        return table_check_not_null(x, schema, name, err);
    if ((int32_t)index != schema->time && !schema_is_in_primary_key(schema, index))
        return true;
    return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION, "column \"%s\" is %s", name,
                     (int32_t)index == schema->time ? "the table's time" : "in a primary key");
}

static bool set_type(const Execution *x, Schema *schema, ColumnSchema *column, const AstColumn *ast, Error *err) {
    ColumnSchema typed;
    if (!schema_make_column(x, ast, &typed, err))
        return false;
    column->type = typed.type;
    column->max_length = typed.max_length;
    column->digits = typed.digits;
    column->scale_plus_one = typed.scale_plus_one;
    if (column - schema->columns == schema->time && !type_is_integer(column->type))
        schema->time_unit = TICK_UNSET;
    return column->default_sql == NULL || schema_check_default(x, column, ast->name.position, err) ||
           error_prefix(err, "default for column \"%s\"", column->name);
}

bool alter_column(Execution *x, const Schema *old, const AstAlteration *change, Error *err) {
    const AstColumn *ast = &change->altered;
    int32_t index = lookup_column(old, change->column, err);
    ColumnSchema *columns =
        index != NO_COLUMN ? arena_copy(x->arena, old->columns, old->column_count * sizeof *columns, err) : NULL;
    if (columns == NULL)
        return false;
    ColumnSchema *column = &columns[index];
    Schema schema = *old;
    schema.columns = columns;
    switch (change->kind) {
    case ALTER_COLUMN_TYPE:
        return set_type(x, &schema, column, ast, err) && table_rebuild(x, old, &schema, change, err);
    case ALTER_COLUMN_COUNTER:
        column->counter = ast->counter;
        column->wraps_at = ast->wraps_at;
        column->over = NO_COLUMN;
        return schema_resolve_over(old, ast, column, err) && table_rebuild(x, old, &schema, NULL, err);
    case ALTER_COLUMN_NOT_NULL:
        column->not_null = ast->not_null;
        return set_not_null(x, old, (uint32_t)index, ast->not_null, err) &&
               transaction_alter_table(execution_writes(x), old->name, &schema, err);
    default:
        column->default_sql = ast->default_sql;
        return (ast->default_sql == NULL || schema_check_default(x, column, ast->default_position, err)) &&
               transaction_alter_table(execution_writes(x), old->name, &schema, err);
    }
}
