/* The OIDs of schemas, relations and keys, and the functions that take them. None is stored, yet all survive a restart:
 * a table's comes from its id, and a view's is a hash of its name. */
#include "server/pg_catalog/pg_catalog.h"
#include "sql/parse/parser.h"
#include "storage/base/hash.h"
#include "storage/base/value_text.h"
#include "storage/catalog/catalog.h"

/* A table's OID is followed by those of its keys. */
enum { FIRST_TABLE = 1 << 30, OIDS_PER_TABLE = 128 };

/* Each schema's views have OIDs in a range of its own. */
static const struct {
    const char *name;
    int64_t oid, first_view, views;
    bool visible;
} schemas[] = {{"public", 2200, 3 << 24, FIRST_TABLE - (3 << 24), true},
               {"pg_catalog", 11, 1 << 14, (1 << 24) - (1 << 14), true},
               {"sys", 12, 1 << 24, 1 << 24},
               {"information_schema", 13, 2 << 24, 1 << 24}};

enum { PUBLIC = 0, NO_SCHEMA = COUNT_OF(schemas) };

static size_t schema_named(Text name) {
    size_t schema = 0;
    while (schema < NO_SCHEMA && !text_equal(name, text_of(schemas[schema].name)))
        schema++;
    return schema;
}

static int64_t view_oid(size_t schema, Text name) {
    return schemas[schema].first_view + (int64_t)(hash_text(name) % (uint64_t)schemas[schema].views);
}

static int64_t table_oid(const Table *table) { return FIRST_TABLE + (int64_t)catalog_table_id(table) * OIDS_PER_TABLE; }

static bool relation_oid(const Call *call, size_t schema, Text name, Value *out, Error *err) {
    const char *string = arena_string(call->arena, name, err);
    const Table *table = string != NULL && schema == PUBLIC ? catalog_find_table(call->session->catalog, string) : NULL;
    out->as.i = table != NULL ? table_oid(table) : view_oid(schema, name);
    return string != NULL;
}

typedef struct {
    const char *name; /* NULL if there is no such relation. */
    size_t schema;
    const Table *table;
    const char *definition, *summary;
    const Schema *keyed; /* For a key: the table that has it. */
    const UniqueSchema *key;
} Relation;

static Relation table_or_key(const Catalog *catalog, uint64_t offset) {
    const Table *table = catalog_table_by_id(catalog, offset / OIDS_PER_TABLE);
    size_t key = offset % OIDS_PER_TABLE;
    if (table == NULL || key > table_schema(table)->unique_count)
        return (Relation){0};
    const Schema *schema = table_schema(table);
    return key == 0 ? (Relation){schema->name, .table = table}
                    : (Relation){schema->uniques[key - 1].name, .keyed = schema, .key = &schema->uniques[key - 1]};
}

static Relation relation_with(const Session *session, int64_t oid) {
    const Catalog *catalog = session->catalog;
    if (oid >= FIRST_TABLE)
        return table_or_key(catalog, (uint64_t)(oid - FIRST_TABLE));
    for (size_t i = 0; i < catalog_object_count(catalog); i++) {
        const CatalogObject *view = catalog_object_at(catalog, i);
        if (view->kind == OBJECT_VIEW && view_oid(PUBLIC, text_of(view->name)) == oid)
            return (Relation){view->name, .definition = view->text};
    }
    const SystemSchema *built_in = NULL;
    for (size_t i = 0; (built_in = system_schema_at(session->database, i)) != NULL; i++) {
        size_t schema = schema_named(text_of(built_in->name));
        for (const SystemTable *table = built_in->tables; table != NULL && table->name != NULL; table++)
            if (schema != NO_SCHEMA && view_oid(schema, text_of(table->name)) == oid)
                return (Relation){table->name, schema, NULL, table->sql, table->summary};
    }
    return (Relation){0};
}

static bool oid_of_relation(Call *call, const Value *args, Value *out, Error *err) {
    size_t schema = schema_named(args[0].as.text);
    return schema == NO_SCHEMA ? result_null(out) : relation_oid(call, schema, args[1].as.text, out, err);
}

static bool to_regclass(Call *call, const Value *args, Value *out, Error *err) {
    Text *parts = NULL;
    size_t count = 0;
    if (datum_parse(TYPE_BIGINT, args[0].as.text, &out->as, &(Error){0}))
        return true;
    if (!pg_split_name(args[0].as.text, call->arena, &parts, &count, err))
        return false;
    Text name = parts[count - 1];
    for (size_t schema = 0; schema < NO_SCHEMA; schema++) {
        if (count > 1 ? schema != schema_named(parts[count - 2]) : !schemas[schema].visible)
            continue;
        if (!relation_oid(call, schema, name, out, err))
            return false;
        const char *found = relation_with(call->session, out->as.i).name;
        if (found != NULL && text_equal(text_of(found), name))
            return true;
    }
    return result_null(out);
}

static bool regclass_of_name(Call *call, const Value *args, Value *out, Error *err) {
    return to_regclass(call, args, out, err) &&
           (!out->null ||
            error_set(err, SQLSTATE_UNDEFINED_TABLE, "relation \"%.*s\" does not exist", TEXT_ARGS(args[0].as.text)));
}

static bool regclass_of_oid(Call *call, const Value *args, Value *out, Error *err) {
    Relation relation = relation_with(call->session, args[0].as.i);
    if (relation.name == NULL || schemas[relation.schema].visible)
        return result_string(out, relation.name != NULL ? relation.name : "-");
    return result_string(out, arena_printf(call->arena, err, "%s.%s", schemas[relation.schema].name, relation.name));
}

static bool regnamespace_of_name(Call *call, const Value *args, Value *out, Error *err) {
    size_t schema = schema_named(args[0].as.text);
    return schema == NO_SCHEMA ? result_null(out) : result_is(out, (Datum){.i = schemas[schema].oid});
}

static bool regnamespace_of_oid(Call *call, const Value *args, Value *out, Error *err) {
    for (size_t schema = 0; schema < NO_SCHEMA; schema++)
        if (schemas[schema].oid == args[0].as.i)
            return result_string(out, schemas[schema].name);
    return result_string(out, "-");
}

static bool is_visible(Call *call, const Value *args, Value *out, Error *err) {
    int64_t oid = args[0].as.i;
    out->as.i = oid >= FIRST_TABLE;
    for (size_t schema = 0; schema < NO_SCHEMA; schema++)
        out->as.i |= schemas[schema].visible && oid >= schemas[schema].first_view &&
                     oid - schemas[schema].first_view < schemas[schema].views;
    return true;
}

static bool view_definition(Call *call, const Value *args, Value *out, Error *err) {
    return result_string(out, relation_with(call->session, args[0].as.i).definition) || result_null(out);
}

static bool object_summary(Call *call, const Value *args, Value *out, Error *err) {
    const char *summary = pg_function_summary(args[0].as.i);
    return result_string(out, summary != NULL ? summary : relation_with(call->session, args[0].as.i).summary) ||
           result_null(out);
}

/* What PostgreSQL's types cannot say of a column. */
static bool column_summary(Call *call, const Value *args, Value *out, Error *err) {
    const Table *table = relation_with(call->session, args[0].as.i).table;
    if (table == NULL || args[1].as.i < 1 || args[1].as.i > table_schema(table)->column_count)
        return result_null(out);
    const ColumnSchema *column = &table_schema(table)->columns[args[1].as.i - 1];
    return column->counter == COUNTER_NONE
               ? result_null(out)
               : result_string(out, column->counter == COUNTER_DELTA ? "DELTA" : "CUMULATIVE");
}

static uint64_t table_bytes(const Table *table) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; table != NULL && i < table_schema(table)->column_count; i++)
        bytes += table_column_storage(table, i).bytes;
    return bytes;
}

static bool relation_size(Call *call, const Value *args, Value *out, Error *err) {
    return result_is(out, (Datum){.u = table_bytes(relation_with(call->session, args[0].as.i).table)});
}

static bool database_size(Call *call, const Value *args, Value *out, Error *err) {
    for (size_t i = 0; i < catalog_table_count(call->session->catalog); i++)
        out->as.u += table_bytes(catalog_table_at(call->session->catalog, i));
    return true;
}

/* The key's columns from `first` up to `end`, as SQL lists them. */
static const char *spell_columns(Relation of, uint32_t first, uint32_t end, Arena *arena, Error *err) {
    const char *list = "";
    for (uint32_t i = first; list != NULL && i < MIN(end, of.key->column_count); i++) {
        const char *name = sql_quote_name(of.keyed->columns[of.key->columns[i]].name, arena, err);
        list = name != NULL ? arena_printf(arena, err, "%s%s%s", list, i > first ? ", " : "", name) : NULL;
    }
    return list;
}

static bool key_definition(Call *call, const Value *args, Value *out, Error *err) {
    Relation relation = relation_with(call->session, args[0].as.i);
    if (relation.key == NULL)
        return result_null(out);
    const char *columns = spell_columns(relation, 0, MAX_COLUMNS, call->arena, err);
    return columns != NULL &&
           result_string(out, arena_printf(call->arena, err, "%s (%s)",
                                           relation.key->primary ? "PRIMARY KEY" : "UNIQUE", columns));
}

/* With a column's place in the key, only that column. */
static bool index_definition(Call *call, const Value *args, Value *out, Error *err) {
    Relation relation = relation_with(call->session, args[0].as.i);
    uint32_t place = call->arg_count > 1 ? (uint32_t)args[1].as.i : 0;
    if (relation.key == NULL)
        return result_null(out);
    if (place > 0)
        return result_string(out, spell_columns(relation, place - 1, place, call->arena, err));
    const char *columns = spell_columns(relation, 0, MAX_COLUMNS, call->arena, err);
    const char *name = columns != NULL ? sql_quote_name(relation.name, call->arena, err) : NULL;
    const char *table = name != NULL ? sql_quote_name(relation.keyed->name, call->arena, err) : NULL;
    return table != NULL &&
           result_string(out, arena_printf(call->arena, err, "CREATE UNIQUE INDEX %s ON public.%s USING counterdb (%s)",
                                           name, table, columns));
}

static bool list_key(const Table *table, uint32_t index, RowList *rows, Error *err) {
    const Schema *schema = table_schema(table);
    const UniqueSchema *key = &schema->uniques[index];
    for (uint32_t i = 0; i < key->column_count; i++) {
        Value row[] = {value_of_int(table_oid(table) + 1 + index),
                       value_of_string(key->name),
                       value_of_int(key->primary),
                       value_of_int(table_oid(table)),
                       value_of_string(schema->name),
                       value_of_int(i + 1),
                       value_of_int(key->columns[i] + 1),
                       value_of_string(schema->columns[key->columns[i]].name)};
        if (!row_list_add(rows, row, err))
            return false;
    }
    return true;
}

bool pg_list_keys(const Source *source, const Session *session, RowList *rows, Error *err) {
    for (size_t i = 0; i < catalog_table_count(session->catalog); i++) {
        const Table *table = catalog_table_at(session->catalog, i);
        for (uint32_t key = 0; key < table_schema(table)->unique_count; key++)
            if (!list_key(table, key, rows, err))
                return false;
    }
    return true;
}

const Function pg_relation_functions[] = {
    {"pg_relation_oid", {TYPE_TEXT, TYPE_TEXT}, OID, .per_query = true, .row = oid_of_relation},
    /* Casts: of a name to its OID, and of an OID to its name. */
    {"regclass", {TYPE_TEXT}, OID, .per_query = true, .row = regclass_of_name},
    {"regclass", {OID}, TYPE_TEXT, .per_query = true, .row = regclass_of_oid},
    {"regnamespace", {TYPE_TEXT}, OID, .row = regnamespace_of_name},
    {"regnamespace", {OID}, TYPE_TEXT, .row = regnamespace_of_oid},
    {"to_regclass", {TYPE_TEXT}, OID, .per_query = true, .row = to_regclass},
    {"pg_table_is_visible", {OID}, TYPE_BOOLEAN, .row = is_visible},
    {"pg_get_viewdef", {OID}, TYPE_TEXT, .per_query = true, .row = view_definition},
    {"pg_get_viewdef", {OID, TYPE_BOOLEAN}, TYPE_TEXT, .per_query = true, .row = view_definition},
    {"obj_description", {OID}, TYPE_TEXT, .per_query = true, .row = object_summary},
    {"obj_description", {OID, TYPE_TEXT}, TYPE_TEXT, .per_query = true, .row = object_summary},
    {"col_description", {OID, TYPE_INTEGER}, TYPE_TEXT, .per_query = true, .row = column_summary},
    {"pg_relation_size", {OID}, TYPE_BIGINT, .per_query = true, .row = relation_size},
    {"pg_table_size", {OID}, TYPE_BIGINT, .per_query = true, .row = relation_size},
    {"pg_total_relation_size", {OID}, TYPE_BIGINT, .per_query = true, .row = relation_size},
    {"pg_database_size", {TYPE_ANY}, TYPE_BIGINT, .per_query = true, .row = database_size},
    {"pg_get_indexdef", {OID}, TYPE_TEXT, .per_query = true, .row = index_definition},
    {"pg_get_indexdef", {OID, TYPE_BIGINT, TYPE_BOOLEAN}, TYPE_TEXT, .per_query = true, .row = index_definition},
    {"pg_get_constraintdef", {OID}, TYPE_TEXT, .per_query = true, .row = key_definition},
    {"pg_get_constraintdef", {OID, TYPE_BOOLEAN}, TYPE_TEXT, .per_query = true, .row = key_definition},
    {0}};
