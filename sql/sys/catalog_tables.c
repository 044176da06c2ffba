#include "sql/sys/catalog_tables.h"
#include "sql/engine/lookup.h"
#include "sql/functions/registry.h"
#include "sql/session/optimizations.h"
#include "sql/statements/definition.h"
#include "storage/base/buffer.h"
#include "storage/base/calendar.h"
#include "storage/catalog/catalog.h"

static const Value null = {.null = true};

static Value value_or_null(bool present, Value value) { return present ? value : null; }

static bool list_table(const Table *table, Buffer *series, RowList *rows, Error *err) {
    const Schema *schema = table_schema(table);
    series->size = 0;
    for (uint32_t i = 0; i < schema->key_count; i++)
        if (!buffer_printf(series, err, "%s%s", i > 0 ? ", " : "", schema->columns[schema->keys[i]].name))
            return false;
    Value row[] = {
        value_of_string("public"),
        value_of_string(schema->name),
        value_of_string("table"),
        value_of_int((int64_t)table_rows(table)),
        value_or_null(schema->key_count > 0, value_of_int(table_series_count(table))),
        value_or_null(schema->key_count > 0, (Value){.as.text = buffer_text(series)}),
        value_of_string(schema->time != NO_COLUMN ? schema->columns[schema->time].name : NULL),
        value_or_null(schema->retention > 0, (Value){.as.interval = interval_from_micros(schema->retention)}),
        null,
        null,
        value_of_string(tick_unit_name(schema->time_unit))};
    return row_list_add(rows, row, err);
}

static bool list_rowless(const Session *session, const char *schema, const SystemTable *table, RowList *rows,
                         Error *err) {
    Value row[] = {value_of_string(schema),
                   value_of_string(table->name),
                   value_of_string(table->sql != NULL ? "view" : "system table"),
                   null,
                   null,
                   null,
                   null,
                   null,
                   value_of_string(table->sql),
                   value_of_string(table->summary),
                   null};
    return row_list_add(rows, row, err);
}

typedef bool TableVisitor(const Session *session, const char *schema, const SystemTable *table, RowList *rows,
                          Error *err);

/* A built-in view among the user's tables is there only while it binds, and nothing of theirs has its name. */
static bool visit_public(const Session *session, const SystemTable *view, TableVisitor *visit, RowList *rows,
                         Error *err) {
    if (catalog_find_table(session->catalog, view->name) != NULL ||
        catalog_find_object(session->catalog, OBJECT_VIEW, view->name) != NULL)
        return true;
    Arena arena = {.budget = session->budget};
    Description description;
    bool ok = lookup_view_fields(session, &(AstRelation){.name = view->name}, &arena, &description, err);
    arena_reset(&arena);
    return ok && (description.fields == NULL || visit(session, "public", view, rows, err));
}

/* The user's views, then what is built in. */
static bool visit_others(const Session *session, TableVisitor *visit, RowList *rows, Error *err) {
    for (size_t i = 0; i < catalog_object_count(session->catalog); i++) {
        const CatalogObject *object = catalog_object_at(session->catalog, i);
        if (object->kind == OBJECT_VIEW &&
            !visit(session, "public", &(SystemTable){object->name, .sql = object->text}, rows, err))
            return false;
    }
    const SystemSchema *schema = NULL;
    for (size_t i = 0; (schema = system_schema_at(session->database, i)) != NULL; i++)
        for (const SystemTable *table = schema->tables; table != NULL && table->name != NULL; table++)
            if (!(strcmp(schema->name, "public") == 0 ? visit_public(session, table, visit, rows, err)
                                                      : visit(session, schema->name, table, rows, err)))
                return false;
    return true;
}

static bool list_tables(const Source *source, const Session *session, RowList *rows, Error *err) {
    Buffer series = {.budget = session->budget};
    bool ok = true;
    for (size_t i = 0; ok && i < catalog_table_count(session->catalog); i++)
        ok = list_table(catalog_table_at(session->catalog, i), &series, rows, err);
    buffer_reset(&series);
    return ok && visit_others(session, list_rowless, rows, err);
}

static bool list_column(const char *schema_name, const Schema *schema, const ColumnSchema *column, uint32_t index,
                        RowList *rows, Error *err) {
    static const char *const counters[] = {[COUNTER_DELTA] = "delta", [COUNTER_CUMULATIVE] = "cumulative"};
    bool has_over = column->counter == COUNTER_DELTA && column->over != NO_COLUMN;
    Value row[] = {value_of_string(schema_name),
                   value_of_string(schema->name),
                   value_of_string(column->name),
                   value_of_int(index + 1),
                   value_of_string(type_name(column->type)),
                   value_or_null(column->max_length > 0, value_of_int(column->max_length)),
                   value_of_int(column->not_null),
                   value_of_int(schema_is_in_primary_key(schema, index)),
                   value_of_string(column->default_sql),
                   value_of_string(column->in_key                   ? "series"
                                   : schema->time == (int32_t)index ? "time"
                                                                    : NULL),
                   value_of_string(counters[column->counter]),
                   value_of_string(has_over ? schema->columns[column->over].name : NULL),
                   value_or_null(column->wraps_at > 0, (Value){.as.wide = (Int128)column->wraps_at})};
    return row_list_add(rows, row, err);
}

/* A view that cannot be bound just now, say for want of its file, has no columns to list. */
static bool list_fields(const Session *session, const char *schema_name, const SystemTable *table, RowList *rows,
                        Error *err) {
    Arena arena = {.budget = session->budget};
    Description fields = {.fields = table->fields, .field_count = table->field_count};
    bool ok = table->sql == NULL ||
              lookup_view_fields(session, &(AstRelation){schema_name, table->name}, &arena, &fields, err);
    Schema schema = {.name = table->name, .time = NO_COLUMN};
    for (uint32_t i = 0; ok && i < fields.field_count; i++)
        ok = list_column(schema_name, &schema, &(ColumnSchema){fields.fields[i].name, fields.fields[i].type}, i, rows,
                         err);
    arena_reset(&arena);
    return ok;
}

static bool list_columns(const Source *source, const Session *session, RowList *rows, Error *err) {
    for (size_t i = 0; i < catalog_table_count(session->catalog); i++) {
        const Schema *schema = table_schema(catalog_table_at(session->catalog, i));
        for (uint32_t column = 0; column < schema->column_count; column++)
            if (!list_column("public", schema, &schema->columns[column], column, rows, err))
                return false;
    }
    return visit_others(session, list_fields, rows, err);
}

static bool list_storage(const Source *source, const Session *session, RowList *rows, Error *err) {
    for (size_t i = 0; i < catalog_table_count(session->catalog); i++) {
        const Table *table = catalog_table_at(session->catalog, i);
        const Schema *schema = table_schema(table);
        for (uint32_t column = 0; column < schema->column_count; column++) {
            ColumnStorage storage = table_column_storage(table, column);
            Value row[] = {value_of_string(schema->name), value_of_string(schema->columns[column].name),
                           value_of_int((int64_t)table_rows(table)), value_of_int((int64_t)storage.bytes),
                           value_of_string(storage.codecs)};
            if (!cancel_check(session->cancel, err) || !row_list_add(rows, row, err))
                return false;
        }
    }
    return true;
}

static bool list_settings(const Source *source, const Session *session, RowList *rows, Error *err) {
    const SettingInfo *setting = NULL;
    for (size_t i = 0; (setting = setting_at(i)) != NULL; i++) {
        Arena arena = {.budget = session->budget};
        const char *value = setting_show(setting, session->settings, &arena, err);
        Value row[] = {value_of_string(setting->name), value_of_string(value), value_of_string(setting->summary)};
        bool ok = value != NULL && row_list_add(rows, row, err);
        arena_reset(&arena);
        if (!ok)
            return false;
    }
    return true;
}

static bool list_optimizations(const Source *source, const Session *session, RowList *rows, Error *err) {
    for (Optimization i = 0; i < OPTIMIZATION_COUNT; i++) {
        Value row[] = {value_of_string(optimization_name(i)), value_of_int(optimization_enabled(session, i)),
                       value_of_int(atomic_load(&session->optimizations_used[i])),
                       value_of_string(optimization_summary(i))};
        if (!row_list_add(rows, row, err))
            return false;
    }
    return true;
}

static const char *function_kind(const Function *function) {
    if (function->aggregate != NULL || function->window != NULL)
        return function->aggregate != NULL ? "aggregate" : "window";
    return function->table != NULL                                ? "table"
           : function->name[0] >= 'a' && function->name[0] <= 'z' ? "scalar"
                                                                  : "operator";
}

static bool list_functions(const Source *source, const Session *session, RowList *rows, Error *err) {
    for (size_t i = 0; i < function_count(); i++) {
        const Function *function = function_at(i);
        const Function *described = function->summary != NULL ? function : function_find(function->name);
        char arguments[SIGNATURE_MAX];
        Value row[] = {value_of_string(function->name),
                       value_of_string(function_kind(function)),
                       value_of_string(function_arguments(function, arguments)),
                       value_of_string(function->table != NULL ? "table" : declared_type_name(function->result)),
                       value_of_string(described->summary),
                       value_of_string(described->example)};
        if (!function->hidden && !row_list_add(rows, row, err))
            return false;
    }
    return true;
}

static const Field table_fields[] = {
    {"schema_name", TYPE_TEXT},    {"table_name", TYPE_TEXT}, {"kind", TYPE_TEXT},     {"rows", TYPE_BIGINT},
    {"series_count", TYPE_BIGINT}, {"series", TYPE_TEXT},     {"time", TYPE_TEXT},     {"retention", TYPE_INTERVAL},
    {"definition", TYPE_TEXT},     {"summary", TYPE_TEXT},    {"time_unit", TYPE_TEXT}};
static const Field column_fields[] = {
    {"schema_name", TYPE_TEXT}, {"table_name", TYPE_TEXT},     {"column_name", TYPE_TEXT},
    {"position", TYPE_INTEGER}, {"type", TYPE_TEXT},           {"max_length", TYPE_INTEGER},
    {"not_null", TYPE_BOOLEAN}, {"primary_key", TYPE_BOOLEAN}, {"default_value", TYPE_TEXT},
    {"role", TYPE_TEXT},        {"counter", TYPE_TEXT},        {"over_column", TYPE_TEXT},
    {"wraps_at", TYPE_NUMERIC}};
static const Field storage_fields[] = {{"table_name", TYPE_TEXT},
                                       {"column_name", TYPE_TEXT},
                                       {"rows", TYPE_BIGINT},
                                       {"bytes", TYPE_BIGINT},
                                       {"codecs", TYPE_TEXT}};
static const Field setting_fields[] = {{"name", TYPE_TEXT}, {"setting", TYPE_TEXT}, {"description", TYPE_TEXT}};
static const Field optimization_fields[] = {
    {"name", TYPE_TEXT}, {"enabled", TYPE_BOOLEAN}, {"used", TYPE_BOOLEAN}, {"summary", TYPE_TEXT}};
static const Field function_fields[] = {{"name", TYPE_TEXT},   {"kind", TYPE_TEXT},    {"arguments", TYPE_TEXT},
                                        {"result", TYPE_TEXT}, {"summary", TYPE_TEXT}, {"example", TYPE_TEXT}};

const SystemTable catalog_tables[] = {
    {"tables", "Each table and view.", SYSTEM_FIELDS(table_fields), .list = list_tables},
    {"columns", "Each column of each table and view.", SYSTEM_FIELDS(column_fields), .list = list_columns,
     .open_to_all = true},
    {"storage", "The bytes and codecs of each column.", SYSTEM_FIELDS(storage_fields), .list = list_storage},
    {"settings", "This connection's settings.", SYSTEM_FIELDS(setting_fields), .list = list_settings,
     .open_to_all = true},
    {"optimizations", "Each fast path, and whether this connection has used it.", SYSTEM_FIELDS(optimization_fields),
     .list = list_optimizations},
    {"functions", "Each overload of each function and operator.", SYSTEM_FIELDS(function_fields),
     .list = list_functions},
    {0}};
