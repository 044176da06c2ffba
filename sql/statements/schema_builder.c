/* From the syntax of columns, constraints and options to a Schema. */
#include "sql/bind/lookup.h"
#include "sql/parse/parser.h"
#include "sql/statements/definition.h"
#include "sql/statements/write.h"
#include "storage/base/calendar.h"
#include "storage/base/value_text.h"

bool schema_check_default(const Execution *x, const ColumnSchema *column, uint32_t position, Error *err) {
    BindTarget target;
    BindContext context = {x->session, x->arena, {.values = &(Value){.null = true}}};
    Value value;
    if (column_target(column, x->arena, &target, err) &&
        bind_constant(&context, target.default_value, &target.type, &value, err))
        return true;
    err->position = position;
    return false;
}

bool schema_make_column(const Execution *x, const AstColumn *ast, ColumnSchema *out, Error *err) {
    if (ast->type.type == TYPE_NULL)
        return sql_unknown_type(&ast->type, err);
    *out = (ColumnSchema){.name = ast->name.text,
                          .type = ast->type.type,
                          .not_null = ast->not_null,
                          .counter = ast->counter,
                          .over = NO_COLUMN,
                          .wraps_at = ast->wraps_at,
                          .max_length = ast->type.length,
                          .default_sql = ast->default_sql,
                          .digits = ast->type.digits,
                          .scale_plus_one = (uint16_t)(MIN(ast->type.scale, INT16_MAX) + 1)};
    return ast->default_sql == NULL || schema_check_default(x, out, ast->default_position, err);
}

bool schema_resolve_over(const Schema *schema, const AstColumn *ast, ColumnSchema *column, Error *err) {
    return ast->over.text == NULL || (column->over = lookup_column(schema, ast->over, err)) != NO_COLUMN;
}

static uint32_t *find_columns(const Execution *x, const Schema *schema, AstNames names, Error *err) {
    uint32_t *columns = ARENA_ARRAY(x->arena, uint32_t, names.count, err);
    for (uint32_t i = 0; columns != NULL && i < names.count; i++) {
        int32_t column = lookup_column(schema, names.items[i], err);
        if (column == NO_COLUMN)
            return NULL;
        columns[i] = (uint32_t)column;
    }
    return columns;
}

static bool make_not_null(const Execution *x, Schema *schema, const UniqueSchema *unique, Error *err) {
    ColumnSchema *columns = arena_copy(x->arena, schema->columns, schema->column_count * sizeof *columns, err);
    if (columns == NULL)
        return false;
    for (uint32_t i = 0; i < unique->column_count; i++)
        columns[unique->columns[i]].not_null = true;
    schema->columns = columns;
    return true;
}

bool schema_is_in_primary_key(const Schema *schema, uint32_t column) {
    for (uint32_t i = 0; i < schema->unique_count; i++)
        for (uint32_t j = 0; schema->uniques[i].primary && j < schema->uniques[i].column_count; j++)
            if (schema->uniques[i].columns[j] == column)
                return true;
    return false;
}

int32_t schema_find_unique(const Schema *schema, const char *name) {
    for (uint32_t i = 0; i < schema->unique_count; i++)
        if (strcmp(schema->uniques[i].name, name) == 0)
            return (int32_t)i;
    return -1;
}

static const char *unique_name(const Execution *x, const Schema *schema, const AstUnique *ast, Error *err) {
    if (ast->name != NULL && schema_find_unique(schema, ast->name) >= 0) {
        error_set(err, SQLSTATE_DUPLICATE_OBJECT, "constraint \"%s\" already exists", ast->name);
        return NULL;
    }
    const char *name = ast->name;
    for (unsigned attempt = 0; name == NULL || schema_find_unique(schema, name) >= 0; attempt++) {
        name = arena_printf(x->arena, err, "%.100s_%.100s%s%.0u", schema->name,
                            ast->primary ? "p" : ast->columns.items[0].text, ast->primary ? "key" : "_key", attempt);
        if (name == NULL)
            break;
    }
    return name;
}

bool schema_add_unique(const Execution *x, Schema *schema, const AstUnique *ast, Error *err) {
    enum { MAX_UNIQUES = 100 };
    AstName first = ast->columns.items[0];
    if (schema->unique_count == MAX_UNIQUES)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a table can have at most %d unique constraints", MAX_UNIQUES);
    UniqueSchema *uniques = ARENA_ARRAY(x->arena, UniqueSchema, schema->unique_count + 1, err);
    if (uniques == NULL)
        return false;
    for (uint32_t i = 0; i < schema->unique_count; i++) {
        uniques[i] = schema->uniques[i];
        if (ast->primary && uniques[i].primary) {
            error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION, "table \"%s\" can have only one primary key",
                      schema->name);
            return error_at(err, first.position);
        }
    }
    const char *name = unique_name(x, schema, ast, err);
    UniqueSchema *added = &uniques[schema->unique_count++];
    *added = (UniqueSchema){name, name != NULL ? find_columns(x, schema, ast->columns, err) : NULL, ast->columns.count,
                            ast->primary};
    schema->uniques = uniques;
    return added->columns != NULL && (!ast->primary || make_not_null(x, schema, added, err));
}

/* A name as an option's text holds it: in double quotes, or else as it is or in lower case. */
static const char *option_name(const Schema *schema, Text text, Arena *arena, Error *err) {
    text = text_trim(text);
    if (text.size >= 2 && text.data[0] == '"' && text.data[text.size - 1] == '"')
        return arena_string(arena, (Text){text.data + 1, text.size - 2}, err);
    const char *any_case = NULL;
    for (uint32_t i = 0; i < schema->column_count; i++) {
        const char *name = schema->columns[i].name;
        if (text_equal(text, text_of(name)))
            return name;
        any_case = any_case == NULL && text_is(text, name) ? name : any_case;
    }
    return any_case != NULL ? any_case : arena_string(arena, text, err);
}

static bool set_series(const Execution *x, Schema *schema, const char *list, Error *err) {
    AstNames names = {0};
    for (bool more = text_trim(text_of(list)).size > 0; more; list++) {
        Text item = {list, strcspn(list, ",")};
        AstName name = {option_name(schema, item, x->arena, err)};
        if (name.text == NULL || !ARENA_PUSH(x->arena, names.items, names.count, name, err))
            return false;
        list += item.size;
        more = *list != '\0' && names.count <= schema->column_count;
    }
    schema->key_count = names.count;
    return (schema->keys = find_columns(x, schema, names, err)) != NULL;
}

static bool set_time(const Execution *x, Schema *schema, const char *value, Error *err) {
    AstName name = {option_name(schema, text_of(value), x->arena, err)};
    return name.text != NULL && (schema->time = lookup_column(schema, name, err)) != NO_COLUMN;
}

static bool set_retention(const Execution *x, Schema *schema, const char *value, Error *err) {
    Datum datum = {0};
    bool has_unit = value[strspn(value, "0123456789. ")] != '\0';
    bool parsed = has_unit && datum_parse(TYPE_INTERVAL, text_of(value), &datum, err);
    /* A month counts as its longest, so that nothing goes before it is due. */
    Int128 span = interval_span(datum.interval) + (Int128)datum.interval.months * MICROS_PER_DAY;
    if (!parsed || span <= 0 || span > TIMESTAMP_MAX) {
        error_set(err, SQLSTATE_INVALID_PARAMETER, "retention must be a positive interval, not \"%s\"", value);
        return error_hint(err, "Write a number and its unit, such as retention = '7 days'.");
    }
    schema->retention = (int64_t)span;
    return true;
}

static bool set_time_unit(const Execution *x, Schema *schema, const char *value, Error *err) {
    for (TickUnit unit = TICK_SECOND; unit <= TICK_NANOSECOND; unit++) {
        if (text_is(text_trim(text_of(value)), tick_unit_name(unit))) {
            schema->time_unit = unit;
            return true;
        }
    }
    return error_set(err, SQLSTATE_INVALID_PARAMETER, "time_unit must be 's', 'ms', 'us' or 'ns', not \"%s\"", value);
}

/* pgbench and others give PostgreSQL these options, which mean nothing here. */
static bool ignore_option(const Execution *x, Schema *schema, const char *value, Error *err) { return true; }

static const struct {
    const char *name, *example;
    bool (*apply)(const Execution *x, Schema *schema, const char *value, Error *err);
} table_options[] = {{"series", "'host, event'", set_series},       {"time", "'ts'", set_time},
                     {"time_unit", "'ms'", set_time_unit},          {"retention", "'7 days'", set_retention},
                     {"fillfactor", "100", ignore_option},          {"parallel_workers", "4", ignore_option},
                     {"autovacuum_enabled", "false", ignore_option}};

static bool apply_option(const Execution *x, Schema *schema, const AstOption *option, Error *err) {
    Nearest nearest = {.wanted = text_of(option->name.text)};
    for (size_t i = 0; i < COUNT_OF(table_options); i++) {
        const char *name = table_options[i].name;
        nearest_offer(&nearest, name);
        if (strcmp(option->name.text, name) != 0)
            continue;
        if (option->value != NULL)
            return table_options[i].apply(x, schema, option->value, err) || error_at(err, option->value_position);
        error_set(err, SQLSTATE_INVALID_PARAMETER, "option \"%s\" needs a value", name);
        return error_hint(err, "For example: %s = %s.", name, table_options[i].example);
    }
    error_set(err, SQLSTATE_INVALID_PARAMETER, "unrecognized table option \"%s\"", option->name.text);
    if (nearest.best != NULL)
        return error_hint(err, "Did you mean \"%s\"?", nearest.best);
    return error_hint(err, "The options are series, time, time_unit and retention. List a key's columns in one string: "
                           "series = 'host, event'.");
}

bool schema_apply_options(const Execution *x, Schema *schema, AstOptions options, Error *err) {
    for (uint32_t i = 0; i < options.count; i++)
        if (!apply_option(x, schema, &options.items[i], err))
            return error_at(err, options.items[i].name.position);
    return schema->time_unit == TICK_UNSET ||
           (schema->time != NO_COLUMN && type_is_integer(schema->columns[schema->time].type)) ||
           error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION, "time_unit needs a time column of an integer type");
}
