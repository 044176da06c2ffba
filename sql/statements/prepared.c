/* PREPARE, EXECUTE and DEALLOCATE. */
#include "sql/parse/parser.h"
#include "sql/statements/execution.h"

enum { MAX_PREPARED = 10000 };

static Statement **find_link(Connection *connection, const char *name) {
    Statement **link = &connection->prepared;
    while (*link != NULL && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    return link;
}

static bool no_such_statement(AstName name, Error *err) {
    error_set(err, SQLSTATE_UNDEFINED_PREPARED, "prepared statement \"%s\" does not exist", name.text);
    return error_at(err, name.position);
}

static void let_go(void *data) {
    Statement *statement = data;
    if (--statement->users == 0)
        statement_free(statement);
}

static void unlink_statement(Statement **link) {
    Statement *statement = *link;
    *link = statement->next;
    let_go(statement);
}

void prepared_free_all(Connection *connection) {
    while (connection->prepared != NULL)
        unlink_statement(&connection->prepared);
}

bool connection_find_statement(Connection *connection, const char *name, NamedStatement *out) {
    const Statement *statement = *find_link(connection, name);
    if (statement != NULL)
        *out = (NamedStatement){statement->ast->sql, statement->declared_types, statement->declared_count};
    return statement != NULL;
}

bool connection_drop_statement(Connection *connection, const char *name) {
    Statement **link = find_link(connection, name);
    if (*link == NULL)
        return false;
    unlink_statement(link);
    return true;
}

static bool client_has_named(const Execution *x, NamedStatement *out) {
    const ConnectionOptions *options = &x->connection->options;
    return options->find_statement != NULL && options->find_statement(options->client, x->ast->name.text, out);
}

/* Binds the statement, so that its faults show now and every parameter has a type. */
static bool infer_types(const Execution *x, Statement *statement, Error *err) {
    uint32_t count = MAX(x->ast->parameter_type_count, statement->ast->parameter_count);
    Type *types = ARENA_ARRAY(&statement->arena, Type, count, err);
    if (types == NULL)
        return false;
    for (uint32_t i = 0; i < x->ast->parameter_type_count; i++) {
        const AstType *declared = &x->ast->parameter_types[i];
        if (declared->type == TYPE_NULL)
            return sql_unknown_type(declared, err);
        types[i] = declared->type;
    }
    statement->declared_types = types;
    statement->declared_count = count;
    Execution inner = {x->scope,      x->session,     x->connection,        x->arena,
                       x->ast->inner, {count, types}, .mode = MODE_DESCRIBE};
    bool ok = execute(&inner, err);
    for (uint32_t i = 0; i < count; i++)
        types[i] = types[i] != TYPE_NULL ? types[i] : TYPE_TEXT;
    return ok;
}

bool execute_prepare(Execution *x, Error *err) {
    AstName name = x->ast->name;
    if (x->ast->inner->kind == STATEMENT_EXECUTE)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "EXECUTE cannot be prepared");
    Statement **link = find_link(x->connection, name.text);
    if (*link != NULL || client_has_named(x, &(NamedStatement){0})) {
        error_set(err, SQLSTATE_DUPLICATE_PREPARED, "prepared statement \"%s\" already exists", name.text);
        return error_at(err, name.position);
    }
    size_t offset = 0, count = 0;
    for (const Statement *other = x->connection->prepared; other != NULL; other = other->next)
        count++;
    if (count == MAX_PREPARED)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "too many prepared statements: the limit is %d", MAX_PREPARED);
    Statement *statement = statement_parse(x->connection, x->ast->inner->sql, &offset, err);
    if (statement == NULL || !infer_types(x, statement, err) ||
        (statement->name = arena_string(&statement->arena, text_of(name.text), err)) == NULL) {
        statement_free(statement);
        return false;
    }
    statement->users = 1;
    *link = statement;
    return true;
}

static bool evaluate_arguments(const Execution *x, const Statement *statement, Parameters *out, Error *err) {
    AstList arguments = x->ast->arguments;
    if (arguments.count != statement->declared_count)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "prepared statement \"%s\" takes %u parameters, not %u",
                         statement->name, statement->declared_count, arguments.count);
    Type *types = arena_copy(x->arena, statement->declared_types, arguments.count * sizeof *types, err);
    Value *values = types != NULL ? ARENA_ARRAY(x->arena, Value, arguments.count, err) : NULL;
    if (values == NULL)
        return false;
    BindContext context = bind_context(x);
    for (uint32_t i = 0; i < arguments.count; i++)
        if (!bind_constant(&context, arguments.items[i], &types[i], &values[i], err))
            return false;
    *out = (Parameters){arguments.count, types, x->mode != MODE_DESCRIBE ? values : NULL};
    return true;
}

/* The client may close its statement at any time, so EXECUTE runs a copy. */
static Statement *copy_from_client(const Execution *x, Error *err) {
    NamedStatement named;
    if (!client_has_named(x, &named)) {
        no_such_statement(x->ast->name, err);
        return NULL;
    }
    const Type *types = arena_copy(x->arena, named.parameter_types, named.parameter_count * sizeof *types, err);
    Statement *statement = types != NULL ? statement_parse(x->connection, named.sql, &(size_t){0}, err) : NULL;
    if (statement != NULL) {
        statement->name = x->ast->name.text;
        statement->declared_types = types;
        statement->declared_count = named.parameter_count;
    }
    return statement;
}

bool execute_prepared(Execution *x, Error *err) {
    Statement *statement = *find_link(x->connection, x->ast->name.text);
    if (statement == NULL && (statement = copy_from_client(x, err)) == NULL)
        return false;
    statement->users++;
    if (!session_defer(x->session, let_go, statement, err) || !evaluate_arguments(x, statement, &x->parameters, err))
        return false;
    x->ast = statement->ast;
    if (execute(x, err))
        return true;
    err->position = 0; /* It is in the text of the PREPARE. */
    return false;
}

bool execute_deallocate(Execution *x, Error *err) {
    if (x->ast->name.text == NULL) {
        x->tag = "DEALLOCATE ALL";
        prepared_free_all(x->connection);
        return true;
    }
    return connection_drop_statement(x->connection, x->ast->name.text) || no_such_statement(x->ast->name, err);
}
