/* The functions of pg_catalog about types, functions and settings, and about things that counterdb does not have. */
#include "server/pg_catalog/pg_catalog.h"
#include "sql/functions/registry.h"
#include "sql/wire/types.h"
#include "storage/base/text_scan.h"

static Type type_named(Text name) {
    for (Type type = TYPE_NULL + 1; type < TYPE_COUNT; type++)
        if (text_is(name, type_name(type)) || text_is(name, type_name(TYPE_ARRAY | type)))
            return text_is(name, type_name(type)) ? type : TYPE_ARRAY | type;
    return TYPE_NULL;
}

static bool column_type(Call *call, const Value *args, Value *out, Error *err) {
    return result_is(out, (Datum){.i = args[1].as.i > 0 ? OID_VARCHAR : pg_oid_of(type_named(args[0].as.text))});
}

static bool column_modifier(Call *call, const Value *args, Value *out, Error *err) {
    return result_is(out, (Datum){.i = pg_type_modifier(type_named(args[0].as.text), (uint32_t)args[1].as.i)});
}

static bool format_type(Call *call, const Value *args, Value *out, Error *err) {
    const PgType *type = pg_type_by_oid((uint32_t)args[0].as.i);
    const PgType *element = pg_element_by_oid((uint32_t)args[0].as.i);
    if (element != NULL)
        return result_string(out, arena_printf(call->arena, err, "%s[]", element->sql_name));
    if (args[0].null || type == NULL)
        return args[0].null ? result_null(out) : result_string(out, "-");
    int modifier = call->arg_count > 1 && !args[1].null && args[1].as.i > 4 ? (int)(args[1].as.i - 4) : 0;
    if (modifier == 0)
        return result_string(out, type->sql_name);
    return result_string(out, type->type == TYPE_NUMERIC
                                  ? arena_printf(call->arena, err, "numeric(%d,%d)", modifier >> 16, modifier & 0xffff)
                                  : arena_printf(call->arena, err, "%s(%d)", type->sql_name, modifier));
}

static bool regtype_of_name(Call *call, const Value *args, Value *out, Error *err) {
    Text name = args[0].as.text;
    bool is_array = text_ends(name, "[]");
    name.size -= is_array ? strlen("[]") : 0;
    const PgType *type = NULL;
    for (size_t i = 0; (type = pg_type_at(i)) != NULL; i++)
        if (text_is(name, type->name) || text_is(name, type->sql_name))
            return result_is(out, (Datum){.i = is_array ? type->array_oid : type->oid});
    return result_null(out);
}

bool pg_list_types(const Source *source, const Session *session, RowList *rows, Error *err) {
    const PgType *type = NULL;
    for (size_t i = 0; (type = pg_type_at(i)) != NULL; i++) {
        Value row[] = {value_of_int(type->oid),
                       value_of_int(type->array_oid),
                       value_of_string(type->name),
                       value_of_int(type->size),
                       {.as.text = text_of(pg_type_category(type->type))}};
        if (!row_list_add(rows, row, err))
            return false;
    }
    return true;
}

/* A function's OID is its place in the registry, counted from above those of the types. */
enum { FIRST_FUNCTION = 10000 };

static const Function *function_with(int64_t oid) {
    return oid >= FIRST_FUNCTION && (size_t)(oid - FIRST_FUNCTION) < function_count()
               ? function_at((size_t)(oid - FIRST_FUNCTION))
               : NULL;
}

const char *pg_function_summary(int64_t oid) {
    const Function *function = function_with(oid);
    return function != NULL ? function_find(function->name)->summary : NULL;
}

bool pg_list_functions(const Source *source, const Session *session, RowList *rows, Error *err) {
    for (size_t i = 0; i < function_count(); i++) {
        const Function *function = function_at(i);
        bool is_named = !function->hidden && function->name[0] >= 'a' && function->name[0] <= 'z';
        Value row[] = {
            value_of_int(FIRST_FUNCTION + (int64_t)i),
            value_of_string(function->name),
            value_of_string(function->aggregate != NULL ? "a"
                            : function->window != NULL  ? "w"
                                                        : "f"),
            value_of_string(function->per_row     ? "v"
                            : function->per_query ? "s"
                                                  : "i"),
            value_of_int(declared_arg_count(function)),
            value_of_int(function->table == NULL && type_is_valid(function->result) ? pg_oid_of(function->result) : 0)};
        if (is_named && !row_list_add(rows, row, err))
            return false;
    }
    return true;
}

static bool arguments_of(Call *call, const Value *args, Value *out, Error *err) {
    const Function *function = function_with(args[0].as.i);
    if (function == NULL)
        return result_null(out);
    char *room = arena_alloc(call->arena, SIGNATURE_MAX, err);
    return room != NULL && result_string(out, function_arguments(function, room));
}

static bool result_of(Call *call, const Value *args, Value *out, Error *err) {
    const Function *function = function_with(args[0].as.i);
    return function == NULL
               ? result_null(out)
               : result_string(out, function->table != NULL ? "TABLE" : declared_type_name(function->result));
}

/* A column that refers to a function holds its bare name. */
static bool regproc_of_name(Call *call, const Value *args, Value *out, Error *err) {
    Text *parts = NULL;
    size_t count = 0;
    return pg_split_name(args[0].as.text, call->arena, &parts, &count, err) &&
           result_is(out, (Datum){.text = parts[count - 1]});
}

/* A query cannot change its own settings, but clients ask for values that they already have. */
static bool set_config(Call *call, const Value *args, Value *out, Error *err) {
    const Settings *current = call->session->settings;
    const SettingInfo *setting = setting_find(args[0].as.text, err);
    const char *value = setting != NULL ? arena_string(call->arena, args[1].as.text, err) : NULL;
    Settings wanted = *current;
    if (value == NULL || !setting_set(setting, &wanted, value, current, err) ||
        !result_string(out, setting_show(setting, &wanted, call->arena, err)))
        return false;
    const char *before = setting_show(setting, current, call->arena, err);
    if (before == NULL || text_equal(out->as.text, text_of(before)))
        return before != NULL;
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "set_config cannot change \"%s\"", setting->name);
    return error_hint(err, "Use SET.");
}

/* SQLAlchemy's queries name it for identity columns and collations, of which there are none. */
static bool refuse_json(Call *call, const Value *args, Value *out, Error *err) {
    return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "JSON is not supported");
}

/* Expressions are kept as their text. */
static bool first_argument(Call *call, const Value *args, Value *out, Error *err) { return result_is(out, args[0].as); }
static bool nothing(Call *call, const Value *args, Value *out, Error *err) { return result_null(out); }
static bool never(Call *call, const Value *args, Value *out, Error *err) { return true; }
static bool always(Call *call, const Value *args, Value *out, Error *err) { return result_is(out, (Datum){.i = true}); }
static bool encoding_name(Call *call, const Value *args, Value *out, Error *err) { return result_string(out, "UTF8"); }
/* Everyone may connect. The other privileges are to create things. */
static bool may_use_database(Call *call, const Value *args, Value *out, Error *err) {
    return result_is(out,
                     (Datum){.i = text_is(args[1].as.text, "connect") || call->session->access != ACCESS_READ_ONLY});
}

const Function pg_catalog_functions[] = {
    {"pg_column_type", {TYPE_TEXT, TYPE_INTEGER}, OID, .row = column_type},
    {"pg_column_modifier", {TYPE_TEXT, TYPE_INTEGER}, TYPE_INTEGER, .row = column_modifier},
    {"regtype", {TYPE_TEXT}, OID, .row = regtype_of_name},
    {"regtype", {OID}, TYPE_TEXT, .row = format_type},
    {"regproc", {TYPE_TEXT}, TYPE_TEXT, .row = regproc_of_name},
    {"to_regtype", {TYPE_TEXT}, OID, .row = regtype_of_name},
    {"format_type", {OID, TYPE_INTEGER}, TYPE_TEXT, .sees_nulls = true, .row = format_type},
    {"pg_get_function_arguments", {OID}, TYPE_TEXT, .row = arguments_of},
    {"pg_get_function_result", {OID}, TYPE_TEXT, .row = result_of},
    {"pg_function_is_visible", {OID}, TYPE_BOOLEAN, .row = always},
    {"pg_type_is_visible", {OID}, TYPE_BOOLEAN, .row = always},
    {"has_database_privilege", {TYPE_ANY, TYPE_TEXT}, TYPE_BOOLEAN, .per_query = true, .row = may_use_database},
    {"pg_get_expr", {TYPE_TEXT, OID}, TYPE_TEXT, .row = first_argument},
    {"pg_get_expr", {TYPE_TEXT, OID, TYPE_BOOLEAN}, TYPE_TEXT, .row = first_argument},
    {"pg_encoding_to_char", {TYPE_INTEGER}, TYPE_TEXT, .row = encoding_name},
    {"pg_collation_is_visible", {OID}, TYPE_BOOLEAN, .row = always},
    {"set_config",
     {TYPE_TEXT, TYPE_TEXT, TYPE_BOOLEAN},
     TYPE_TEXT,
     .per_query = true,
     .open_to_all = true,
     .row = set_config},
    /* About things that counterdb does not have. */
    {"shobj_description", {OID, TYPE_TEXT}, TYPE_TEXT, .row = nothing},
    {"pg_get_ruledef", {OID, TYPE_BOOLEAN}, TYPE_TEXT, .row = nothing},
    {"pg_get_function_sqlbody", {OID}, TYPE_TEXT, .row = nothing},
    {"pg_get_statisticsobjdef_columns", {OID}, TYPE_TEXT, .row = nothing},
    {"pg_relation_is_publishable", {OID}, TYPE_BOOLEAN, .row = never},
    {"pg_get_serial_sequence", {TYPE_TEXT, TYPE_TEXT}, TYPE_TEXT, .row = nothing},
    {"pg_partition_ancestors", {OID}, OID, .row = nothing},
    {"json_build_object", {TYPE_AS_TEXT}, TYPE_TEXT, .variadic = true, .row = refuse_json},
    {"pg_advisory_unlock_all", {0}, TYPE_TEXT, .row = nothing},
    {"pg_is_in_recovery", {0}, TYPE_BOOLEAN, .row = never},
    {0}};
