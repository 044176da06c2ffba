/* Any text as SQL, on a small database: no crash, no hang, no leak, and every failure is a proper error. */
#include "sql/engine/connection.h"
#include "sql/functions/registry.h"
#include "sql/parse/lexer.h"
#include "storage/base/value_text.h"
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

/* Both have the same columns, so that a query still binds when a mutation swaps them. */
static const char tables[] =
    "CREATE TABLE pmu (ts TIMESTAMP, host TEXT, event TEXT, value BIGINT DELTA, total BIGINT CUMULATIVE, note TEXT,"
    "  a INTEGER, x DOUBLE PRECISION) WITH (series = 'event, host', time = 'ts');"
    "INSERT INTO pmu VALUES ('2026-01-01 00:00:01', 'h0', 'cycles', 5, 5, '', 1, 0.5),"
    "  ('2026-01-01 00:00:02', 'h0', 'cycles', 9223372036854775807, 2, 'n\u00e9', 1, -1e300),"
    "  ('2026-01-01 00:00:01', NULL, 'instructions', NULL, 9, NULL, NULL, NULL);"
    "CREATE TABLE t AS TABLE pmu";

static const char *const operands[] = {"ts",
                                       "host",
                                       "event",
                                       "value",
                                       "total",
                                       "note",
                                       "a",
                                       "x",
                                       "t.a",
                                       "pmu.value",
                                       "NULL",
                                       "$1",
                                       "$2",
                                       "true",
                                       "0",
                                       "-1",
                                       "2",
                                       "''",
                                       "'%'",
                                       "'1 second'",
                                       "(-2147483648)",
                                       "9223372036854775807",
                                       "(-9223372036854775808)",
                                       "1e308",
                                       "'NaN'::float",
                                       "0xffffffffffffffff::ubigint",
                                       "0x7fffffffffffffffffffffffffffffff",
                                       "ts::date",
                                       "a::smallint",
                                       "(ts - ts)",
                                       "INTERVAL '-170000000 years'",
                                       "DATE '140000-01-01'",
                                       "count(*)",
                                       "sum(value)",
                                       "rate(total)",
                                       "increment(value)",
                                       "rank() OVER (ORDER BY a)",
                                       "(SELECT max(u.a) FROM t u WHERE u.host = host)",
                                       "(a IN (SELECT a FROM t))",
                                       "(a = total)",
                                       "abs(a)",
                                       "left(note, a)",
                                       "replace(note, host, event)"};
static const char *const relations[] = {"t",
                                        "pmu",
                                        "t, pmu p",
                                        "t FULL JOIN pmu USING (ts)",
                                        "(TABLE t UNION TABLE pmu) t",
                                        "(SELECT * FROM pmu WHERE false) t"};

static const char *replacement(const Token *before, const Token *after, unsigned *seed) {
    size_t pick = (size_t)rand_r(seed);
    if (strcmp(after->spelling, "(") == 0)
        return function_at(pick % function_count())->name;
    bool is_relation = strcmp(before->spelling, "from") == 0 || strcmp(before->spelling, "join") == 0;
    return is_relation ? relations[pick % COUNT_OF(relations)] : operands[pick % COUNT_OF(operands)];
}

/* Random bytes rarely get past the binder, so most mutations swap a name or a literal for another that exists. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    const char *text = (const char *)data, *end = text + size, *target = text + (size_t)rand_r(&seed) % (size + 1);
    Token before = {0}, token = {.text = {text, 0}}, after;
    do {
        before = token;
        lex(token_end(&before), end, &token);
    } while (token.kind != TOKEN_END &&
             (token_end(&token) < target || token.kind >= TOKEN_OPERATOR || is_reserved(token.spelling)));
    lex(token_end(&token), end, &after);
    Text other = text_of(replacement(&before, &after, &seed));
    if (token.kind == TOKEN_END || rand_r(&seed) % 4 == 0 || size - token.text.size + other.size > capacity)
        return LLVMFuzzerMutate(data, size, capacity);
    uint8_t *place = data + (token.text.data - text);
    memmove(place + other.size, token_end(&token), (size_t)(end - token_end(&token)));
    memcpy(place, other.data, other.size);
    return size - token.text.size + other.size;
}

static bool read_rows(Sink *self, Worker *worker, Batch *batch, Error *err) {
    for (uint32_t i = 0; i < batch->column_count; i++) {
        const Vector *column = vector_load(&batch->columns[i]);
        for (uint32_t row = 0; row < batch->rows; row++) {
            char buffer[DATUM_TEXT_MAX];
            Value value = vector_value(column, vector_index(column, row));
            Text text = value.null ? text_of("") : datum_format(column->type, value.as, buffer);
            assert(text_valid_prefix(text) == text.size);
        }
    }
    return true;
}

static void run_one(Connection *connection, Text sql, size_t *offset) {
    static const Parameter parameters[] = {
        {TYPE_BIGINT, {.as.i = 2}}, {TYPE_NULL, {.as.text = {"1", 1}}}, {TYPE_NULL, {.null = true}}};
    Receiver receiver = {{.name = "Result", .ordered = true, .take = read_rows}};
    Error err = {0};
    /* Anew each time, since the input may have changed them. */
    if (!connection_configure(connection, "statement_timeout", "50ms", &err) ||
        !connection_configure(connection, "profile_source", "software", &err))
        abort();
    Statement *statement = statement_prepare(connection, sql, offset, &err);
    Description description;
    bool ok =
        statement != NULL &&
        (statement_parameter_count(statement) == 0 || statement_describe(statement, NULL, 0, &description, &err)) &&
        statement_execute(statement, parameters, COUNT_OF(parameters), &receiver, NULL, &err);
    assert(ok || (error_is_set(&err) && err.message[0] != '\0' && err.position <= sql.size + 1));
    statement_free(statement);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { MEMORY_LIMIT = 64 << 20, MAX_STATEMENTS = 50 };
    Error err = {0};
    Database *database = database_open(&(DatabaseOptions){.threads = 1, .memory_limit = MEMORY_LIMIT}, &err);
    Connection *connection = database != NULL ? connection_open(database, &(ConnectionOptions){0}, &err) : NULL;
    if (connection == NULL || !connection_run(connection, tables, NULL, &err))
        abort();
    Text sql = {(const char *)data, size};
    for (size_t offset = 0, count = 0; offset < size && count < MAX_STATEMENTS; count++)
        run_one(connection, sql, &offset);
    connection_close(connection);
    if (database_close(database) != 0)
        abort();
    return 0;
}
