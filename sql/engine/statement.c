/* A statement's life: parsed, described, run and logged. */
#include "sql/bind/lookup.h"
#include "sql/engine/kept_rows.h"
#include "sql/parse/parser.h"
#include "sql/statements/execution.h"
#include "storage/base/value_text_parts.h"

/* A statement that may hold a password leaves only its first two words in the log, and its error, which may quote it,
 * only its SQLSTATE. One that does not parse is judged by its words. */
static bool may_hold_password(Text sql) {
    for (size_t i = 0; i + 4 <= MIN(sql.size, QUERY_LOG_SQL_SIZE); i++) {
        Text word = {sql.data + i, 4};
        if (text_is(word, "pass") || text_is(word, "user") || text_is(word, "role"))
            return true;
    }
    return false;
}

static Text first_words(Text sql) {
    size_t size = 0;
    for (int spaces = 0; size < sql.size && (sql.data[size] == ' ' ? ++spaces < 2 : (sql.data[size] | 0x20) >= 'a');)
        size++;
    return (Text){sql.data, size};
}

static void log_statement(Connection *connection, LoggedQuery query, bool secret, const Error *failure) {
    query.connection_id = connection->id;
    query.user = text_of(connection->options.user);
    if (failure != NULL)
        query.error = text_of(secret ? failure->sqlstate : failure->message);
    if (secret)
        query.sql = first_words(query.sql);
    query_log_add(&connection->database->log, query);
}

static int64_t next_query_id(Connection *connection) {
    return atomic_fetch_add(&connection->database->last_query_id, 1) + 1;
}

/* Points the tree's borrowed text at a copy. */
static bool keep_text(AstStatement *ast, Arena *arena, Error *err) {
    const char *old = ast->sql.data, *copy = arena_string(arena, ast->sql, err);
    for (; copy != NULL && ast != NULL; ast = ast->inner) {
        ast->sql.data = copy + (ast->sql.data - old);
        if (ast->query_sql.data != NULL)
            ast->query_sql.data = copy + (ast->query_sql.data - old);
    }
    return copy != NULL;
}

Statement *statement_parse(Connection *connection, Text sql, size_t *offset, Error *err) {
    Arena arena = {.budget = connection->options.budget};
    AstStatement *ast = parse_statement(sql, offset, &arena, err);
    Statement *statement = ast != NULL && keep_text(ast, &arena, err) ? ARENA_NEW(&arena, Statement, err) : NULL;
    if (statement != NULL)
        *statement = (Statement){connection, arena, ast, .description = {.budget = arena.budget}};
    else
        arena_reset(&arena);
    return statement;
}

/* A statement that was set aside has only rows left to give. What comes next must not share its transaction. */
static bool settle_earlier(Connection *connection, Error *err) {
    return !connection->block.active || block_leave(connection, true, err);
}

Statement *statement_prepare(Connection *connection, Text sql, size_t *offset, Error *err) {
    size_t start = *offset;
    Statement *statement = statement_parse(connection, sql, offset, err);
    if (!settle_earlier(connection, err)) {
        statement_free(statement);
        return NULL;
    }
    if (statement == NULL) {
        Text text = text_trim(text_from((Text){sql.data, *offset}, start));
        LoggedQuery query = {.query_id = next_query_id(connection), .started = clock_timestamp(), .sql = text};
        log_statement(connection, query, may_hold_password(text), err);
        connection_fail(connection);
    }
    return statement;
}

void statement_free(Statement *statement) {
    if (statement == NULL)
        return;
    Arena arena = statement->arena; /* The statement lives in it. */
    arena_reset(&statement->description);
    arena_reset(&arena);
}

const AstStatement *statement_syntax(const Statement *statement) { return statement->ast; }
StatementKind statement_kind(const Statement *statement) { return statement->ast->kind; }
uint32_t statement_parameter_count(const Statement *statement) { return statement->ast->parameter_count; }

static Execution execution_in(Scope *scope, const AstStatement *ast) {
    return (Execution){scope, &scope->session, scope->session.connection, &scope->arena, ast, .tag = ""};
}

typedef struct {
    Receiver receiver;
    Arena *arena;
    Description *out;
} FieldKeeper;

static bool keep_fields(Receiver *self, const Field *fields, uint32_t count, Error *err) {
    FieldKeeper *keeper = (FieldKeeper *)self;
    Field *copies = fields_copy(fields, count, keeper->arena, err);
    keeper->out->returns_rows = true;
    keeper->out->fields = copies;
    keeper->out->field_count = count;
    return copies != NULL;
}

bool statement_describe(Statement *statement, const Type *types, uint32_t type_count, Description *out, Error *err) {
    arena_reset(&statement->description);
    uint32_t count = MAX(type_count, statement->ast->parameter_count);
    Type *inferred = ARENA_ARRAY(&statement->description, Type, count, err);
    if (inferred == NULL || !settle_earlier(statement->connection, err))
        return false;
    for (uint32_t i = 0; i < type_count; i++)
        inferred[i] = types[i];
    *out = (Description){inferred, count};
    FieldKeeper keeper = {{.begin = keep_fields}, &statement->description, out};
    Scope scope;
    scope_begin(&scope, statement->connection, clock_timestamp());
    Execution x = execution_in(&scope, statement->ast);
    x.mode = MODE_DESCRIBE;
    x.receiver = &keeper.receiver;
    x.parameters = (Parameters){count, inferred};
    bool ok = execute(&x, err);
    scope_end(&scope);
    for (uint32_t i = 0; i < count; i++)
        inferred[i] = inferred[i] != TYPE_NULL ? inferred[i] : TYPE_TEXT;
    return block_leave(statement->connection, ok, err);
}

/* What a statement does, once it has a scope. */
typedef bool Work(Execution *x, const void *context, Error *err);

static void write_outcome(const Execution *x, Outcome *outcome) {
    char *end = stpcpy(outcome->tag, x->tag), count[DATUM_TEXT_MAX];
    outcome->rows = x->rows;
    outcome->conflicts = x->conflicts;
    if (x->tag_has_count) {
        *end++ = ' ';
        *(char *)mempcpy(end, count, (size_t)(write_unsigned(count, x->rows) - count)) = '\0';
    }
}

static bool run_statement(Connection *connection, const AstStatement *ast, Work *work, const void *context,
                          Outcome *outcome, Error *err) {
    if (!settle_earlier(connection, err))
        return false;
    int64_t start_ns = clock_ns(), started = clock_timestamp();
    Scope scope;
    scope_begin(&scope, connection, started);
    scope.query_id = next_query_id(connection);
    Execution x = execution_in(&scope, ast);
    bool ok = work(&x, context, err);
    scope_end(&scope);
    ok = block_leave(connection, ok, err);
    if (outcome != NULL)
        write_outcome(&x, outcome);
    LoggedQuery query = {.query_id = scope.query_id,
                         .started = started,
                         .wall_ns = clock_ns() - start_ns,
                         .rows = ok ? x.rows : 0,
                         .sql = ast->sql};
    if (ast->sql.size > 0)
        log_statement(connection, query, ast->kind == STATEMENT_CREATE_USER || ast->kind == STATEMENT_ALTER_USER,
                      ok ? NULL : err);
    return ok;
}

typedef struct {
    const Parameter *parameters;
    uint32_t count;
    Receiver *receiver;
} Arguments;

static bool run_with_arguments(Execution *x, const void *context, Error *err) {
    const Arguments *arguments = context;
    if (arguments->count < x->ast->parameter_count)
        return error_set(err, SQLSTATE_UNDEFINED_PARAMETER, "there is no value for parameter $%u",
                         arguments->count + 1);
    Type *types = ARENA_ARRAY(x->arena, Type, arguments->count, err);
    Value *values = types != NULL ? ARENA_ARRAY(x->arena, Value, arguments->count, err) : NULL;
    if (values == NULL)
        return false;
    for (uint32_t i = 0; i < arguments->count; i++) {
        types[i] = arguments->parameters[i].type;
        values[i] = arguments->parameters[i].value.null ? (Value){.null = true} : arguments->parameters[i].value;
        bool is_text = types[i] == TYPE_TEXT || types[i] == TYPE_NULL;
        if (is_text && text_valid_prefix(values[i].as.text) < values[i].as.text.size)
            return error_set(err, SQLSTATE_INVALID_ENCODING, "parameter $%u is not valid UTF-8", i + 1);
    }
    x->parameters = (Parameters){arguments->count, types, values};
    x->receiver = arguments->receiver;
    return execute(x, err);
}

bool statement_execute(Statement *statement, const Parameter *parameters, uint32_t parameter_count, Receiver *receiver,
                       Outcome *outcome, Error *err) {
    Arguments arguments = {parameters, parameter_count, receiver};
    return run_statement(statement->connection, statement->ast, run_with_arguments, &arguments, outcome, err);
}

bool connection_run(Connection *connection, const char *sql, Receiver *receiver, Error *err) {
    Text text = text_of(sql);
    bool ok = true;
    for (size_t offset = 0; ok && offset < text.size;) {
        Statement *statement = statement_prepare(connection, text, &offset, err);
        ok = statement != NULL && statement_execute(statement, NULL, 0, receiver, NULL, err);
        statement_free(statement);
    }
    return ok;
}

typedef struct {
    Batch *batches;
    size_t count;
    SeriesIds *ids;
} Append;

static bool run_append(Execution *x, const void *context, Error *err) {
    const Append *append = context;
    const Table *table = execution_admit(x, err) ? lookup_table(x->session, &x->ast->table, err) : NULL;
    return table != NULL && insert_batches(x, table, append->batches, append->count, append->ids, err);
}

bool connection_append_series(Connection *connection, const char *table, Batch *batches, size_t batch_count,
                              SeriesIds *ids, Outcome *outcome, Error *err) {
    AstStatement ast = {STATEMENT_INSERT, .table = {.name = table}};
    return run_statement(connection, &ast, run_append, &(Append){batches, batch_count, ids}, outcome, err);
}

bool connection_append(Connection *connection, const char *table, Batch *batches, size_t batch_count, Outcome *outcome,
                       Error *err) {
    return connection_append_series(connection, table, batches, batch_count, NULL, outcome, err);
}
