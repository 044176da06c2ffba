/* It learns of the table through SQL, which works on both back ends. */
#include "client/library/arrow_target.h"
#include "client/library/result.h"
#include "sql/parse/parser.h"
#include "storage/base/buffer.h"

/* Null `sql` stands for a failure that `err` already has. */
static counterdb_result *query(counterdb *db, const char *sql, Error *err) {
    counterdb_error error;
    counterdb_result *result = sql != NULL ? counterdb_query(db, sql, &error) : NULL;
    if (result != NULL && counterdb_result_keep(result, &error))
        return result;
    if (sql != NULL)
        error_adopt(err, &error);
    counterdb_result_free(result);
    return NULL;
}

static Value value_in(const counterdb_result *result, size_t column) {
    return vector_value(&result->vectors[column], result->row);
}

static bool take_constraints(counterdb_result *result, Arena *arena, Schema *schema, Error *err) {
    enum { NAME, NOT_NULL, MAX_LENGTH, WRAPS_AT, DEFAULT };
    ColumnSchema *columns = NULL;
    counterdb_error error;
    counterdb_step step;
    while ((step = counterdb_next(result, &error)) == COUNTERDB_MORE) {
        ColumnSchema column = {arena_string(arena, value_in(result, NAME).as.text, err),
                               .not_null = value_in(result, NOT_NULL).as.i != 0,
                               .max_length = (uint32_t)value_in(result, MAX_LENGTH).as.i,
                               .wraps_at = (UInt128)value_in(result, WRAPS_AT).as.wide,
                               .default_sql = arena_string(arena, value_in(result, DEFAULT).as.text, err)};
        if (column.name == NULL || column.default_sql == NULL ||
            !ARENA_PUSH(arena, columns, schema->column_count, column, err))
            return false;
    }
    schema->columns = columns;
    return step == COUNTERDB_DONE || error_adopt(err, &error);
}

/* Leaves the schema without columns if there is no such table. A temporary table hides any other. */
static bool read_constraints(counterdb *db, Arena *arena, Schema *schema, Error *err) {
    static const char sql[] =
        "SELECT column_name, not_null OR role = 'time', max_length, wraps_at, default_value FROM ("
        "SELECT *, min(schema_name) OVER () AS nearest FROM sys.columns WHERE table_name = $1 AND "
        "schema_name IN ('pg_temp', 'public')) c WHERE schema_name = nearest ORDER BY position";
    counterdb_error error;
    counterdb_statement *statement = counterdb_prepare(db, sql, &error);
    counterdb_result *result = statement != NULL && counterdb_bind_text(statement, 1, schema->name, &error)
                                   ? counterdb_run(statement, &error)
                                   : NULL;
    bool ok = result != NULL ? take_constraints(result, arena, schema, err) : error_adopt(err, &error);
    counterdb_result_free(result);
    counterdb_statement_free(statement);
    return ok;
}

static bool read_types(counterdb *db, const char *quoted, Arena *arena, Schema *schema, Error *err) {
    counterdb_result *result = query(db, arena_printf(arena, err, "SELECT * FROM %s LIMIT 0", quoted), err);
    bool ok = result != NULL && (result->field_count == schema->column_count ||
                                 error_set(err, SQLSTATE_SERIALIZATION_FAILURE, "table %s has just changed", quoted));
    for (uint32_t i = 0; ok && i < schema->column_count; i++)
        ((ColumnSchema *)schema->columns)[i].type = result->fields[i].type;
    counterdb_result_free(result);
    return ok;
}

static const char *name_of(const ArrowSchema *column) { return column->name != NULL ? column->name : ""; }

static const ArrowColumn *open_column(const ArrowSchema *column, Type target, Arena *arena, Error *err) {
    const ArrowColumn *opened = arrow_column(column, target, arena, err);
    if (opened == NULL)
        error_prefix(err, "column \"%s\"", name_of(column));
    return opened;
}

static bool define_column(Buffer *sql, const ArrowSchema *given, Arena *arena, Error *err) {
    if (name_of(given)[0] == '\0')
        return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION, "a column has no name");
    const ArrowColumn *column = open_column(given, TYPE_NULL, arena, err);
    const char *name = column != NULL ? sql_quote_name(given->name, arena, err) : NULL;
    return name != NULL &&
           buffer_printf(sql, err, "%s %s", name, type_name(column->type != TYPE_NULL ? column->type : TYPE_TEXT));
}

static bool create_table(counterdb *db, const char *quoted, const ArrowSchema *given, Arena *arena, Error *err) {
    Buffer sql = {.budget = arena->budget};
    bool ok = buffer_printf(&sql, err, "CREATE TABLE IF NOT EXISTS %s (", quoted);
    for (int64_t i = 0; ok && i < given->n_children; i++)
        ok = define_column(&sql, given->children[i], arena, err) &&
             buffer_printf(&sql, err, i + 1 < given->n_children ? ", " : ")");
    counterdb_error error;
    ok = ok && (counterdb_execute(db, sql.data, &error) || error_adopt(err, &error));
    buffer_reset(&sql);
    return ok;
}

/* The column with just that name, or else the first that differs only in case. */
static int32_t find_column(const Schema *schema, const char *name) {
    int32_t found = NO_COLUMN;
    for (uint32_t i = 0; i < schema->column_count; i++)
        if (strcmp(schema->columns[i].name, name) == 0 ||
            (found == NO_COLUMN && strcasecmp(schema->columns[i].name, name) == 0))
            found = (int32_t)i;
    return found;
}

static bool match_column(ArrowTarget *target, const ArrowSchema *given, int64_t child, Arena *arena, Error *err) {
    const char *name = name_of(given->children[child]);
    int32_t index = find_column(&target->schema, name);
    if (index == NO_COLUMN)
        return error_set(err, SQLSTATE_UNDEFINED_COLUMN, "table \"%s\" has no column \"%s\"", target->schema.name,
                         name);
    ColumnSource *source = &target->sources[index];
    if (source->arrow != NULL)
        return error_set(err, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" is given more than once", name);
    *source =
        (ColumnSource){open_column(given->children[child], target->schema.columns[index].type, arena, err), child};
    return source->arrow != NULL;
}

/* One value serves every row, so a default is tried on several, in case it is random. */
static bool evaluate_default(counterdb *db, const ColumnSchema *column, Arena *arena, Value *out, Error *err) {
    *out = (Value){.null = true};
    if (column->default_sql[0] == '\0')
        return true;
    const char *sql = arena_printf(arena, err, "SELECT DISTINCT (%s)::%s FROM generate_series(1, 100)",
                                   column->default_sql, type_name(column->type));
    counterdb_result *result = query(db, sql, err);
    counterdb_error error;
    bool ok = result != NULL && (counterdb_next(result, &error) == COUNTERDB_MORE || error_adopt(err, &error));
    if (ok && counterdb_result_rows(result) > 1)
        ok = error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                       "column \"%s\" must be given, because its default differs from row to row", column->name);
    if (ok)
        *out = value_in(result, 0);
    ok = ok && value_keep(column->type, out, arena, err);
    counterdb_result_free(result);
    return ok;
}

bool arrow_target_open(counterdb *db, const char *table, const ArrowSchema *given, Arena *arena, ArrowTarget *out,
                       Error *err) {
    if (strcmp(given->format, "+s") != 0 || given->n_children == 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "the data is not a table with named columns");
    *out = (ArrowTarget){{table, .time = NO_COLUMN}};
    Schema *schema = &out->schema;
    const char *quoted = sql_quote_name(table, arena, err);
    bool ok = quoted != NULL && read_constraints(db, arena, schema, err) &&
              (schema->column_count > 0 ||
               (create_table(db, quoted, given, arena, err) && read_constraints(db, arena, schema, err))) &&
              read_types(db, quoted, arena, schema, err) &&
              (out->sources = ARENA_ARRAY(arena, ColumnSource, schema->column_count, err)) != NULL;
    for (int64_t child = 0; ok && child < given->n_children; child++)
        ok = match_column(out, given, child, arena, err);
    for (uint32_t i = 0; ok && i < schema->column_count; i++)
        ok = out->sources[i].arrow != NULL ||
             evaluate_default(db, &schema->columns[i], arena, &out->sources[i].fallback, err);
    return ok;
}
