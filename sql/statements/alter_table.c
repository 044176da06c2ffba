/* ALTER TABLE. */
#include "sql/bind/lookup.h"
#include "sql/functions/registry.h"
#include "sql/parse/parser.h"
#include "sql/statements/definition.h"
#include "sql/statements/write.h"

typedef struct {
    Sink sink;
    const char *column;
} NullReporter;

static bool report_null(Sink *self, Worker *worker, Batch *batch, Error *err) {
    return error_set(err, SQLSTATE_NOT_NULL_VIOLATION, "column \"%s\" contains null values",
                     ((NullReporter *)self)->column);
}

bool table_check_not_null(const Execution *x, const Schema *schema, const char *column, Error *err) {
    const char *table = target_sql(x, schema->name, err);
    const char *name = table != NULL ? sql_quote_name(column, x->arena, err) : NULL;
    const char *sql =
        name != NULL ? arena_printf(x->arena, err, "SELECT 1 FROM %s WHERE %s IS NULL", table, name) : NULL;
    NullReporter reporter = {{.name = "Check", .take = report_null}, column};
    return sql != NULL && execute_sql(x, sql, NULL, &reporter.sink, err);
}

bool table_add_unique(Execution *x, const Schema *schema, const AstUnique *unique, Error *err) {
    Schema changed = *schema;
    if (!schema_add_unique(x, &changed, unique, err))
        return false;
    for (uint32_t i = 0; unique->primary && i < unique->columns.count; i++)
        if (!table_check_not_null(x, schema, unique->columns.items[i].text, err))
            return false;
    return unique_check(x, &changed, &changed.uniques[schema->unique_count], NULL, err) &&
           transaction_alter_table(execution_writes(x), schema->name, &changed, err);
}

bool table_drop_unique(const Execution *x, const Schema *schema, const char *name, Error *err) {
    int32_t dropped = schema_find_unique(schema, name);
    if (dropped < 0)
        return true;
    Schema changed = *schema;
    UniqueSchema *kept = arena_copy(x->arena, schema->uniques, schema->unique_count * sizeof *kept, err);
    if (kept == NULL)
        return false;
    kept[dropped] = kept[--changed.unique_count];
    changed.uniques = kept;
    return transaction_alter_table(execution_writes(x), schema->name, &changed, err);
}

static bool drop_constraint(const Execution *x, const Schema *schema, const AstAlteration *change, Error *err) {
    if (change->conditional || schema_find_unique(schema, change->column.text) >= 0)
        return table_drop_unique(x, schema, change->column.text, err);
    error_set(err, SQLSTATE_UNDEFINED_OBJECT, "constraint \"%s\" of relation \"%s\" does not exist",
              change->column.text, schema->name);
    return error_at(err, change->column.position);
}

static bool add_uniques(Execution *x, const char *table, const AstTableDefinition *definition, Error *err) {
    for (uint32_t i = 0; i < definition->unique_count; i++)
        if (!scope_refresh(x->scope, err) ||
            !table_add_unique(x, table_schema(catalog_find_table(target_catalog(x), table)), &definition->uniques[i],
                              err))
            return false;
    return true;
}

static bool has_column(const Schema *schema, AstName name) {
    Error ignored;
    return lookup_column(schema, name, &ignored) != NO_COLUMN;
}

static bool column_exists(const Schema *schema, AstName name, Error *err) {
    error_set(err, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" of relation \"%s\" already exists", name.text,
              schema->name);
    return error_at(err, name.position);
}

static bool differs_by_row(const Ast *ast) {
    const Function *function = ast->kind == AST_CALL ? function_find(ast->call->name) : NULL;
    bool differs = function != NULL && function->per_row;
    for (uint32_t i = 0; !differs && i < ast->args.count; i++)
        differs = differs_by_row(ast->args.items[i]);
    return differs;
}

/* Storage gives all rows the same value, which will not do for a default such as random(). */
static bool vary_default(const Execution *x, const Schema *schema, const BindTarget *target, Error *err) {
    if (target->default_value == NULL || !differs_by_row(target->default_value))
        return true;
    const char *table = target_sql(x, schema->name, err);
    const char *name = table != NULL ? sql_quote_name(target->name, x->arena, err) : NULL;
    const char *sql = name != NULL ? arena_printf(x->arena, err, "UPDATE %s SET %s = DEFAULT", table, name) : NULL;
    return sql != NULL && execute_sql(x, sql, NULL, NULL, err);
}

static bool add_column(Execution *x, const Schema *schema, const AstAlteration *change, Error *err) {
    const AstColumn *ast = &change->definition.columns[0];
    if (has_column(schema, ast->name) && change->conditional) {
        session_notice(x->session, "column \"%s\" already exists, skipping", ast->name.text);
        return true;
    }
    if (has_column(schema, ast->name))
        return column_exists(schema, ast->name, err);
    ColumnSchema column;
    BindTarget target;
    BindContext context = bind_context(x);
    Value fill = {.null = true};
    return schema_make_column(x, ast, &column, err) && schema_resolve_over(schema, ast, &column, err) &&
           column_target(&column, x->arena, &target, err) &&
           (target.default_value == NULL || bind_constant(&context, target.default_value, &target.type, &fill, err)) &&
           value_fit_scale(&column, &fill, err) &&
           transaction_add_column(execution_writes(x), schema->name, &column, fill, err) && check_views(x, err) &&
           vary_default(x, schema, &target, err) && add_uniques(x, schema->name, &change->definition, err);
}

static bool change_column(Execution *x, const Schema *schema, const AstAlteration *change, Error *err) {
    if (change->conditional && !has_column(schema, change->column)) {
        session_notice(x->session, "column \"%s\" does not exist, skipping", change->column.text);
        return true;
    }
    int32_t column = lookup_column(schema, change->column, err);
    if (column == NO_COLUMN)
        return false;
    if (change->kind == ALTER_RENAME_COLUMN && has_column(schema, change->new_name))
        return column_exists(schema, change->new_name, err);
    Transaction *writes = execution_writes(x);
    bool ok = change->kind == ALTER_DROP_COLUMN
                  ? transaction_drop_column(writes, schema->name, (uint32_t)column, err)
                  : transaction_rename_column(writes, schema->name, (uint32_t)column, change->new_name.text, err);
    return (ok && check_views(x, err)) || error_at(err, change->column.position);
}

static bool rename_table(Execution *x, const Schema *schema, AstName name, Error *err) {
    bool exists = false;
    return check_new_name(x, &(AstRelation){.name = name.text, .position = name.position}, &exists, err) &&
           transaction_rename_table(execution_writes(x), schema->name, name.text, err) &&
           move_indexes(x, schema->name, name.text, err) && check_views(x, err);
}

static bool change_options(Execution *x, const Schema *schema, const AstAlteration *change, Error *err) {
    Schema changed = *schema;
    for (uint32_t i = 0; change->kind == ALTER_RESET_OPTIONS && i < change->options.count; i++) {
        AstName name = change->options.items[i].name;
        if (strcmp(name.text, "retention") == 0) {
            changed.retention = 0;
        } else if (strcmp(name.text, "time_unit") == 0) {
            changed.time_unit = TICK_UNSET;
        } else {
            error_set(err, SQLSTATE_INVALID_PARAMETER, "only the options retention and time_unit can be reset");
            return error_at(err, name.position);
        }
    }
    if (change->kind == ALTER_SET_OPTIONS && !schema_apply_options(x, &changed, change->options, err))
        return false;
    bool same_series = changed.time == schema->time && changed.key_count == schema->key_count &&
                       memcmp(changed.keys, schema->keys, schema->key_count * sizeof *schema->keys) == 0;
    return same_series ? transaction_alter_table(execution_writes(x), schema->name, &changed, err)
                       : table_rebuild(x, schema, &changed, NULL, err);
}

static bool alter(Execution *x, const Schema *schema, const AstAlteration *change, Error *err) {
    switch (change->kind) {
    case ALTER_ADD_COLUMN: return add_column(x, schema, change, err);
    case ALTER_DROP_COLUMN:
    case ALTER_RENAME_COLUMN: return change_column(x, schema, change, err);
    case ALTER_COLUMN_TYPE:
    case ALTER_COLUMN_DEFAULT:
    case ALTER_COLUMN_NOT_NULL:
    case ALTER_COLUMN_COUNTER: return alter_column(x, schema, change, err);
    case ALTER_RENAME_TABLE: return rename_table(x, schema, change->new_name, err);
    case ALTER_ADD_UNIQUE: return add_uniques(x, schema->name, &change->definition, err);
    case ALTER_DROP_CONSTRAINT: return drop_constraint(x, schema, change, err);
    default: return change_options(x, schema, change, err);
    }
}

bool execute_alter_table(Execution *x, Error *err) {
    const AstStatement *ast = x->ast;
    const Catalog *catalog = catalog_for_name(x->session, &ast->table);
    if (ast->conditional && (catalog == NULL || catalog_find_table(catalog, ast->table.name) == NULL)) {
        session_notice(x->session, "relation \"%s\" does not exist, skipping", ast->table.name);
        return true;
    }
    for (uint32_t i = 0; i < ast->alteration_count; i++) {
        const Table *table = lookup_table(x->session, &ast->table, err);
        if (table == NULL || !alter(x, table_schema(table), &ast->alterations[i], err) ||
            !scope_refresh(x->scope, err) || !drop_stale_indexes(x, table_schema(table), err))
            return false;
    }
    return true;
}
