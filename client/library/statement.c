/* Prepared statements and their parameters. */
#include "client/library/convert.h"
#include "client/library/regions.h"
#include "client/library/result.h"

typedef struct {
    Parameter parameter; /* It owns its text. */
    bool bound;
} Binding;

struct counterdb_statement {
    Handle handle;
    Prepared *prepared;
    Binding *bindings;
    uint32_t parameter_count;
    bool names_regions;
};

typedef struct {
    Text sql;
    Prepared *prepared;
} Preparing;

static bool prepare_one(Link *link, void *context, Error *err) {
    Preparing *preparing = context;
    size_t offset = 0;
    if ((preparing->prepared = link->backend->prepare(link, preparing->sql, &offset, err)) == NULL)
        return false;
    if (sql_is_blank(text_from(preparing->sql, offset)))
        return true;
    link->backend->release(link, preparing->prepared);
    error_set(err, SQLSTATE_SYNTAX_ERROR, "cannot prepare more than one statement at a time");
    return error_at(err, (uint32_t)offset + 1);
}

static void detach_statement(Handle *handle) {
    Prepared *prepared = ((counterdb_statement *)handle)->prepared;
    counterdb *db = handle->db;
    if (db->streaming != NULL && db->streaming->prepared == prepared)
        db->streaming->owns_prepared = true;
    else
        db->link->backend->release(db->link, prepared);
}

counterdb_statement *counterdb_prepare(counterdb *db, const char *sql, counterdb_error *error) {
    Error err = {0};
    Preparing preparing = {text_of(sql)};
    counterdb_statement *statement = memory_zeroed(&library_budget, 1, sizeof *statement, &err);
    if (statement != NULL && library_call(db, prepare_one, &preparing, &err)) {
        handle_attach(&statement->handle, db, detach_statement);
        statement->names_regions = sql_names_regions(sql);
        statement->prepared = preparing.prepared;
        uint32_t count = preparing.prepared->parameter_count;
        if ((statement->bindings = memory_zeroed(&library_budget, count, sizeof(Binding), &err)) != NULL) {
            statement->parameter_count = count;
            return statement;
        }
    }
    counterdb_statement_free(statement);
    report(&err, error);
    return NULL;
}

static bool holds_text(const Parameter *parameter) {
    return (parameter->type == TYPE_NULL || type_is_varlen(parameter->type)) && !parameter->value.null;
}

static void unbind(Binding *binding) {
    if (binding->bound && holds_text(&binding->parameter))
        memory_free(binding->parameter.value.as.text.data);
    binding->bound = false;
}

void counterdb_statement_free(counterdb_statement *statement) {
    if (statement == NULL)
        return;
    handle_detach(&statement->handle);
    for (uint32_t i = 0; i < statement->parameter_count; i++)
        unbind(&statement->bindings[i]);
    memory_free(statement->bindings);
    memory_free(statement);
}

size_t counterdb_parameter_count(const counterdb_statement *statement) { return statement->parameter_count; }

static bool own_bytes(Text *bytes, Error *err) {
    char *copy = memory_alloc(&library_budget, bytes->size + 1, err);
    if (copy != NULL)
        bytes->data = memcpy(copy, bytes->data, bytes->size);
    return copy != NULL;
}

/* It leaves the parameter unbound, so that after a failure the statement cannot run with an old value. */
static Binding *start_binding(counterdb_statement *statement, size_t number, Error *err) {
    if (number < 1 || number > statement->parameter_count) {
        error_set(err, SQLSTATE_UNDEFINED_PARAMETER, "there is no parameter $%zu", number);
        return NULL;
    }
    unbind(&statement->bindings[number - 1]);
    return &statement->bindings[number - 1];
}

static bool bind_value(counterdb_statement *statement, size_t number, Type type, Value value, counterdb_error *error) {
    Error err;
    Binding *binding = start_binding(statement, number, &err);
    if (binding == NULL)
        return report(&err, error);
    binding->parameter = (Parameter){type, value};
    Datum *datum = &binding->parameter.value.as;
    binding->bound = holds_text(&binding->parameter) ? check_text(datum->text, &err) && own_bytes(&datum->text, &err)
                                                     : convert_exactly(type, value.as, type, datum, &err);
    return binding->bound || report(&err, error);
}

bool counterdb_bind_array(counterdb_statement *statement, size_t parameter, const counterdb_array *value,
                          counterdb_error *error) {
    if (value == NULL)
        return counterdb_bind_null(statement, parameter, error);
    Error err;
    Binding *binding = start_binding(statement, parameter, &err);
    if (binding == NULL)
        return report(&err, error);
    Type element = (Type)value->elements.type;
    Arena scratch = {.budget = &library_budget};
    binding->parameter = (Parameter){TYPE_ARRAY | (element != TYPE_NULL && element < TYPE_COUNT ? element : TYPE_TEXT)};
    Datum *datum = &binding->parameter.value.as;
    binding->bound =
        convert_array(value, binding->parameter.type, &scratch, datum, &err) && own_bytes(&datum->text, &err);
    arena_reset(&scratch);
    return binding->bound || report(&err, error);
}

bool counterdb_bind_value(counterdb_statement *statement, size_t parameter, counterdb_type type, const void *value,
                          counterdb_error *error) {
    Error err;
    if (!type_is_valid((unsigned)type)) {
        error_set(&err, SQLSTATE_INVALID_PARAMETER, "there is no type %d", type);
        return report(&err, error);
    }
    if (value == NULL || type == COUNTERDB_NULL)
        return counterdb_bind_null(statement, parameter, error);
    if (type_is_array((Type)type))
        return counterdb_bind_array(statement, parameter, value, error);
    Vector vector = vector_flat((Type)type, value, NULL, 1);
    return bind_value(statement, parameter, vector.type == TYPE_TEXT ? TYPE_NULL : vector.type,
                      vector_value(&vector, 0), error);
}

bool counterdb_bind_null(counterdb_statement *statement, size_t parameter, counterdb_error *error) {
    return bind_value(statement, parameter, TYPE_NULL, (Value){.null = true}, error);
}

bool counterdb_bind_bool(counterdb_statement *statement, size_t parameter, bool value, counterdb_error *error) {
    return bind_value(statement, parameter, TYPE_BOOLEAN, (Value){.as.i = value}, error);
}

bool counterdb_bind_int64(counterdb_statement *statement, size_t parameter, int64_t value, counterdb_error *error) {
    return bind_value(statement, parameter, TYPE_BIGINT, (Value){.as.i = value}, error);
}

bool counterdb_bind_uint64(counterdb_statement *statement, size_t parameter, uint64_t value, counterdb_error *error) {
    return bind_value(statement, parameter, TYPE_UBIGINT, (Value){.as.u = value}, error);
}

bool counterdb_bind_double(counterdb_statement *statement, size_t parameter, double value, counterdb_error *error) {
    return bind_value(statement, parameter, TYPE_DOUBLE, (Value){.as.f = value}, error);
}

bool counterdb_bind_timestamp(counterdb_statement *statement, size_t parameter, int64_t microseconds,
                              counterdb_error *error) {
    return bind_value(statement, parameter, TYPE_TIMESTAMP, (Value){.as.i = microseconds}, error);
}

bool counterdb_bind_text(counterdb_statement *statement, size_t parameter, const char *value, counterdb_error *error) {
    if (value == NULL)
        return counterdb_bind_null(statement, parameter, error);
    return bind_value(statement, parameter, TYPE_NULL, (Value){.as.text = text_of(value)}, error);
}

/* The program may bind again while it reads the result. */
static bool copy_parameters(const counterdb_statement *statement, counterdb_result *result, Error *err) {
    if ((result->parameters = ARENA_ARRAY(&result->arena, Parameter, statement->parameter_count, err)) == NULL)
        return false;
    for (uint32_t i = 0; i < statement->parameter_count; i++) {
        if (!statement->bindings[i].bound)
            return error_set(err, SQLSTATE_UNDEFINED_PARAMETER, "parameter $%u has no value", i + 1);
        Parameter *parameter = &result->parameters[i];
        *parameter = statement->bindings[i].parameter;
        Text *text = &parameter->value.as.text;
        if (holds_text(parameter) && (text->data = arena_string(&result->arena, *text, err)) == NULL)
            return false;
    }
    return true;
}

counterdb_result *counterdb_run(counterdb_statement *statement, counterdb_error *error) {
    Error err;
    counterdb_result *result = result_create(statement->handle.db, statement->names_regions, &err);
    if (result == NULL || !copy_parameters(statement, result, &err)) {
        counterdb_result_free(result);
        report(&err, error);
        return NULL;
    }
    result->prepared = statement->prepared;
    return result_start(result, error);
}
