/* The public library. With COUNTERDB_TEST_URL set, it runs against that server. */
#include "client/library/arrow_abi.h"
#include "client/library/backend.h"
#include <criterion/criterion.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static counterdb *db;
static counterdb_error error;

static void must(bool succeeded, int line) {
    if (!succeeded)
        cr_assert_fail("line %d: %s", line, error.message);
}

static void must_fail(bool succeeded, const char *code, int line) {
    if (succeeded || strcmp(error.sqlstate, code) != 0)
        cr_assert_fail("line %d: expected %s, got %s %s", line, code, succeeded ? "success after" : error.sqlstate,
                       error.message);
}

#define MUST(call) must(call, __LINE__)
#define MUST_FAIL(call, code) must_fail(call, code, __LINE__)

static void open_database(void) {
    db = counterdb_open(getenv("COUNTERDB_TEST_URL"), NULL, &error);
    MUST(db);
    MUST(counterdb_execute(db, "DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS regions", &error));
}

static void close_database(void) { counterdb_close(db); }

TestSuite(library, .init = open_database, .fini = close_database);
TestSuite(library_concurrency, .init = open_database, .fini = close_database);

static void run(const char *sql) { MUST(counterdb_execute(db, sql, &error)); }

static counterdb_result *first_row(const char *sql) {
    counterdb_result *result = counterdb_query(db, sql, &error);
    MUST(result != NULL && counterdb_next(result, &error) == COUNTERDB_MORE);
    return result;
}

static int64_t integer_at(counterdb_result *result, size_t column) {
    int64_t value = 0;
    MUST(counterdb_get_int64(result, column, &value, &error));
    return value;
}

static counterdb_step read_to_end(counterdb_result *result) {
    counterdb_step step = COUNTERDB_MORE;
    while (step == COUNTERDB_MORE)
        step = counterdb_next(result, &error);
    return step;
}

/* The rows as CSV, without the header. */
static void expect_rows(const char *sql, const char *expected) {
    char text[2048] = "";
    counterdb_text lines;
    counterdb_result *result = counterdb_query(db, sql, &error);
    MUST(result);
    while (counterdb_next_lines(result, COUNTERDB_CSV, &lines, &error) == COUNTERDB_MORE)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%.*s", (int)lines.size, lines.data);
    cr_assert_str_eq(strchr(text, '\n') + 1, expected, "%s gave %s", sql, text);
    counterdb_result_free(result);
}

Test(library, describes_and_reads_every_type) {
    counterdb_result *result =
        first_row("SELECT true AS b, 7::smallint, 2.5, 'é', DATE '1970-01-03', "
                  "TIMESTAMP '1970-01-01 00:00:01', INTERVAL '1 month 2 days 3 seconds', NULL::int");
    cr_assert_eq(counterdb_column_count(result), 8);
    cr_assert_str_eq(counterdb_column_name(result, 0), "b");
    cr_assert_null(counterdb_column_name(result, 8));
    cr_assert_eq(counterdb_column_type(result, 1), COUNTERDB_SMALLINT);
    bool flag = false;
    double number = 0;
    int64_t micros = 0;
    const char *text = NULL;
    counterdb_interval interval;
    MUST(counterdb_get_bool(result, 0, &flag, &error) && flag);
    MUST(counterdb_get_double(result, 1, &number, &error) && number == 7);
    MUST(counterdb_get_text(result, 2, &text, &error) && strcmp(text, "2.5") == 0);
    MUST(counterdb_get_text(result, 3, &text, &error) && strcmp(text, "é") == 0);
    MUST(counterdb_get_timestamp(result, 4, &micros, &error) && micros == 2 * 86400000000);
    MUST(counterdb_get_timestamp(result, 5, &micros, &error) && micros == 1000000);
    MUST(counterdb_get_interval(result, 6, &interval, &error));
    cr_assert(interval.months == 1 && interval.days == 2 && interval.microseconds == 3000000);
    cr_assert(counterdb_is_null(result, 7) && !counterdb_is_null(result, 6));
    cr_assert_eq(counterdb_next(result, &error), COUNTERDB_DONE);
    cr_assert_str_eq(counterdb_result_tag(result), "SELECT 1");
    counterdb_result_free(result);
}

Test(library, never_gives_a_wrong_number) {
    counterdb_result *result = first_row("SELECT 2.5, -1, 9223372036854775808::ubigint, 9007199254740993, '12', "
                                         "NULL::int, 'NaN'::double precision, 4.0");
    int64_t signed_value;
    uint64_t unsigned_value;
    double number;
    MUST_FAIL(counterdb_get_int64(result, 0, &signed_value, &error), "22003");
    MUST_FAIL(counterdb_get_uint64(result, 1, &unsigned_value, &error), "22003");
    MUST_FAIL(counterdb_get_int64(result, 2, &signed_value, &error), "22003");
    MUST_FAIL(counterdb_get_double(result, 3, &number, &error), "22003");
    MUST_FAIL(counterdb_get_int64(result, 4, &signed_value, &error), "42804");
    MUST_FAIL(counterdb_get_int64(result, 5, &signed_value, &error), "22004");
    MUST_FAIL(counterdb_get_int64(result, 6, &signed_value, &error), "22003");
    MUST_FAIL(counterdb_get_int64(result, 8, &signed_value, &error), "42703");
    MUST(counterdb_get_uint64(result, 2, &unsigned_value, &error) && unsigned_value == UINT64_C(1) << 63);
    cr_assert_eq(integer_at(result, 7), 4);
    cr_assert_eq(counterdb_next(result, &error), COUNTERDB_DONE);
    MUST_FAIL(counterdb_get_int64(result, 7, &signed_value, &error), "24000");
    counterdb_result_free(result);
}

Test(library, errors_have_a_code_and_a_position_in_the_whole_text) {
    MUST_FAIL(counterdb_execute(db, "SELECT 1; SELECT nope", &error), "42703");
    cr_assert_eq(error.position, 18);
    cr_assert_null(counterdb_query(db, "SELEC", NULL));
}

Test(library, a_query_gives_its_last_statement) {
    expect_rows("CREATE TABLE t (a int); INSERT INTO t VALUES (4); SELECT a FROM t; ; -- done", "4\n");
}

Test(library, a_late_error_comes_after_the_rows_before_it) {
    counterdb_result *result =
        first_row("SELECT (i * 200)::int FROM generate_series(1::bigint, 20000000) AS g(i) WHERE i % 1000 = 0");
    MUST_FAIL(read_to_end(result) != COUNTERDB_FAILED, "22003");
    cr_assert_eq(counterdb_next(result, &error), COUNTERDB_FAILED);
    counterdb_result_free(result);
}

Test(library, an_open_result_survives_other_statements) {
    run("CREATE TABLE t AS SELECT i, 'row ' || i AS name FROM generate_series(1, 50000) AS g(i)");
    counterdb_result *result = first_row("SELECT i, name FROM t");
    const char *name;
    MUST(counterdb_get_text(result, 1, &name, &error));
    run("DROP TABLE t");
    cr_assert_str_eq(name, "row 1");
    int64_t rows = 1;
    while (counterdb_next(result, &error) == COUNTERDB_MORE)
        MUST(integer_at(result, 0) == ++rows);
    cr_assert_eq(rows, 50000);
    counterdb_result_free(result);
}

Test(library, dropping_a_result_stops_it_and_spares_the_transaction) {
    run("BEGIN; CREATE TABLE t (a int); INSERT INTO t VALUES (1)");
    counterdb_result_free(first_row("SELECT i FROM generate_series(1, 1000000000000) AS g(i)"));
    cr_assert_eq(counterdb_get_state(db), COUNTERDB_IN_TRANSACTION);
    expect_rows("COMMIT; SELECT a FROM t", "1\n");
}

Test(library, closing_a_connection_flushes_its_appenders_or_says_why_not) {
    run("CREATE TABLE t (a int NOT NULL)");
    counterdb *other = counterdb_connect(db, &error);
    counterdb_appender *good = counterdb_appender_open(other, "t", &error);
    counterdb_appender *bad = counterdb_appender_open(other, "t", &error);
    MUST(counterdb_append_int64(good, 7, &error) && counterdb_append_null(bad, &error));
    counterdb_close(other);
    expect_rows("SELECT a FROM t", "7\n");
    MUST(counterdb_appender_close(good, &error));
    MUST_FAIL(counterdb_appender_close(bad, &error), "23502");
}

Test(library, handles_may_outlive_their_connection) {
    run("CREATE TABLE t (a int)");
    counterdb_statement *statement = counterdb_prepare(db, "SELECT 1", &error);
    counterdb_appender *appender = counterdb_appender_open(db, "t", &error);
    MUST(counterdb_append_int64(appender, 1, &error));
    counterdb_result *result = first_row("SELECT i FROM generate_series(1, 100000) AS g(i)");
    counterdb_close(db);
    db = NULL;
    MUST_FAIL(read_to_end(result) != COUNTERDB_FAILED, "08003");
    MUST_FAIL(counterdb_run(statement, &error), "08003");
    MUST_FAIL(counterdb_append_int64(appender, 2, &error), "08003");
    MUST(counterdb_appender_close(appender, &error));
    counterdb_statement_free(statement);
    counterdb_result_free(result);
}

Test(library, parameters_are_values_never_sql) {
    run("CREATE TABLE t (ts timestamp, name text, n ubigint, x double precision, b boolean)");
    counterdb_statement *insert = counterdb_prepare(db, "INSERT INTO t VALUES ($1, $2, $3, $4, $5);", &error);
    MUST(insert != NULL && counterdb_parameter_count(insert) == 5);
    MUST_FAIL(counterdb_run(insert, &error), "42P02");
    MUST_FAIL(counterdb_bind_int64(insert, 6, 1, &error), "42P02");
    MUST_FAIL(counterdb_bind_text(insert, 2, "\xff", &error), "22021");
    MUST(counterdb_bind_timestamp(insert, 1, 0, &error) && counterdb_bind_text(insert, 2, "'); --", &error) &&
         counterdb_bind_uint64(insert, 3, UINT64_MAX, &error) && counterdb_bind_double(insert, 4, 0.5, &error) &&
         counterdb_bind_bool(insert, 5, true, &error));
    counterdb_result_free(counterdb_run(insert, &error));
    MUST(counterdb_bind_text(insert, 1, "2020-01-02", &error) && counterdb_bind_null(insert, 2, &error));
    counterdb_result *result = counterdb_run(insert, &error);
    MUST(result != NULL && counterdb_result_rows(result) == 1);
    counterdb_result_free(result);
    counterdb_statement_free(insert);
    expect_rows("SELECT ts::date, name, n, x, b::int FROM t",
                "1970-01-01,'); --,18446744073709551615,0.5,1\n2020-01-02,,18446744073709551615,0.5,1\n");
    MUST_FAIL(counterdb_prepare(db, "SELECT 1; SELECT 2", &error), "42601");
}

Test(library, a_statement_may_be_run_again_or_freed_while_its_result_is_open) {
    counterdb_statement *statement =
        counterdb_prepare(db, "SELECT $1 || i FROM generate_series(1, 5000) AS g(i)", &error);
    counterdb_result *results[2];
    for (size_t i = 0; i < 2; i++)
        MUST(counterdb_bind_text(statement, 1, i == 0 ? "a" : "b", &error) &&
             (results[i] = counterdb_run(statement, &error)));
    counterdb_statement_free(statement);
    for (size_t i = 0; i < 2; i++) {
        const char *text;
        for (size_t row = 0; row < 5000; row++)
            MUST(counterdb_next(results[i], &error) == COUNTERDB_MORE);
        MUST(counterdb_get_text(results[i], 0, &text, &error));
        cr_assert_str_eq(text, i == 0 ? "a5000" : "b5000");
        counterdb_result_free(results[i]);
    }
}

Test(library, the_appender_refuses_a_bad_row_and_keeps_the_others) {
    run("CREATE TABLE t (name text, n smallint, ts timestamp)");
    counterdb_appender *appender = counterdb_appender_open(db, "t", &error);
    for (int i = 0; i < 3000; i++) {
        char name[32];
        snprintf(name, sizeof name, "name %d", i);
        MUST(counterdb_append_text(appender, i % 10 == 0 ? NULL : name, &error));
        if (i % 3 == 1)
            MUST_FAIL(counterdb_append_int64(appender, 40000, &error), "22003");
        else if (i % 3 == 2)
            MUST_FAIL(counterdb_append_null(appender, &error) && counterdb_append_double(appender, 1, &error), "42804");
        else
            MUST(counterdb_append_double(appender, i, &error) && counterdb_append_text(appender, "2020-01-01", &error));
    }
    MUST(counterdb_append_text(appender, "left over", &error));
    MUST_FAIL(counterdb_appender_close(appender, &error), "55000");
    expect_rows("SELECT count(*), count(n), count(name), count(*) FILTER (WHERE name = 'name ' || n) FROM t",
                "1000,1000,900,900\n");
    MUST_FAIL(counterdb_appender_open(db, "missing", &error), "42P01");
}

Test(library, columns_are_appended_whole_or_not_at_all) {
    enum { ROWS = 2500 };
    static int64_t numbers[ROWS];
    static counterdb_text names[ROWS];
    static uint64_t nulls[ROWS / 64 + 1];
    for (size_t i = 0; i < ROWS; i++) {
        numbers[i] = (int64_t)i;
        names[i] = (counterdb_text){"abc", i % 4};
        nulls[i / 64] |= (uint64_t)(i % 5 == 0) << i % 64;
    }
    run("CREATE TABLE t (n integer, name text, x double precision)");
    counterdb_column columns[] = {
        {COUNTERDB_BIGINT, numbers}, {COUNTERDB_TEXT, names, nulls}, {COUNTERDB_BIGINT, numbers, nulls}};
    counterdb_appender *appender = counterdb_appender_open(db, "t", &error);
    MUST(counterdb_append_columns(appender, columns, 3, ROWS, &error));
    MUST_FAIL(counterdb_append_columns(appender, columns, 2, ROWS, &error), "22023");
    for (size_t bad = 2407; bad < ROWS; bad -= 2400) {
        numbers[bad] = INT64_C(1) << 40;
        MUST_FAIL(counterdb_append_columns(appender, columns, 3, ROWS, &error), "22003");
        numbers[bad] = (int64_t)bad;
    }
    MUST(counterdb_append_columns(appender, columns, 3, ROWS, &error) && counterdb_appender_close(appender, &error));
    expect_rows(
        "SELECT count(*), sum(n), count(name), count(x), count(*) FILTER (WHERE length(name) = n % 4 AND x = n) FROM t",
        "5000,6247500,4000,4000,4000\n");
}

Test(library, a_failed_flush_adds_nothing) {
    run("CREATE TABLE t (ts timestamp, n bigint) WITH (time = 'ts')");
    counterdb_appender *appender = counterdb_appender_open(db, "t", &error);
    for (int64_t i = 0; i < 3; i++)
        MUST(counterdb_append_timestamp(appender, i / 2, &error) && counterdb_append_int64(appender, i, &error));
    MUST_FAIL(counterdb_appender_flush(appender, &error), "23505");
    MUST(counterdb_append_timestamp(appender, 9, &error) && counterdb_append_int64(appender, 9, &error));
    MUST(counterdb_appender_close(appender, &error));
    expect_rows("SELECT n FROM t", "9\n");
}

Test(library, an_appender_notices_that_its_table_has_changed) {
    run("CREATE TABLE t (a bigint)");
    counterdb_appender *appender = counterdb_appender_open(db, "t", &error);
    MUST(counterdb_append_int64(appender, 1, &error));
    run("DROP TABLE t; CREATE TABLE t (a text, b text)");
    cr_assert(!counterdb_appender_close(appender, &error));
    expect_rows("SELECT count(*) FROM t", "0\n");
}

Test(library, batches_go_from_a_result_straight_to_an_appender) {
    const char *query =
        "SELECT i, nullif(i % 7, 0)::text AS s, i * 0.5 AS x, i * INTERVAL '1 hour' AS d, sum(i::bigint) AS w "
        "FROM generate_series(1, 5000) AS g(i) GROUP BY i";
    run("CREATE TABLE t (i bigint, s text, x real, d interval, w bigint)");
    counterdb_appender *appender = counterdb_appender_open(db, "t", &error);
    counterdb_result *result = counterdb_query(db, query, &error);
    MUST(result);
    const counterdb_column *columns;
    for (size_t rows; counterdb_next_batch(result, &rows, &columns, &error) == COUNTERDB_MORE;)
        MUST(counterdb_append_columns(appender, columns, 5, rows, &error) &&
             counterdb_appender_flush(appender, &error));
    counterdb_result_free(result);
    MUST(counterdb_appender_close(appender, &error));
    expect_rows("SELECT count(s), sum(w), count(*) FILTER (WHERE x * 2 = i AND d = i * INTERVAL '1 hour') FROM t",
                "4286,12502500,5000\n");
}

Test(library, arrow_arrays_outlive_their_stream) {
    ArrowArrayStream stream;
    ArrowSchema schema;
    ArrowArray array, end;
    const char *sql = "SELECT nullif(i, 2)::int AS n, repeat('x', i::int) AS s FROM generate_series(1, 3) AS g(i)";
    MUST(counterdb_export_arrow(counterdb_query(db, sql, &error), &stream, &error));
    MUST(stream.get_schema(&stream, &schema) == 0 && stream.get_next(&stream, &array) == 0);
    MUST(stream.get_next(&stream, &end) == 0 && end.release == NULL);
    stream.release(&stream);
    cr_assert(schema.n_children == 2 && strcmp(schema.children[0]->format, "i") == 0 &&
              strcmp(schema.children[1]->name, "s") == 0);
    schema.release(&schema);
    ArrowArray moved = *array.children[1];
    array.children[1]->release = NULL;
    cr_assert(array.length == 3 && array.children[0]->null_count == 1 &&
              *(const uint8_t *)array.children[0]->buffers[0] == 5);
    cr_assert_eq(((const int32_t *)array.children[0]->buffers[1])[2], 3);
    array.release(&array);
    const int32_t offsets[] = {0, 1, 3, 6};
    cr_assert_arr_eq(moved.buffers[1], offsets, sizeof offsets);
    moved.release(&moved);
}

Test(library, arrays_go_in_and_come_out) {
    const int64_t numbers[] = {7, 0, 70000};
    const uint64_t second_is_null = 2;
    const counterdb_array fits = {{COUNTERDB_BIGINT, numbers, &second_is_null}, 2},
                          wide = {{COUNTERDB_BIGINT, numbers}, 3};
    run("CREATE TABLE t (a SMALLINT[])");
    counterdb_appender *appender = counterdb_appender_open(db, "t", &error);
    MUST(appender != NULL && counterdb_append_array(appender, &fits, &error) &&
         counterdb_append_text(appender, "{}", &error));
    MUST_FAIL(counterdb_append_array(appender, &wide, &error), "22003");
    MUST_FAIL(counterdb_append_text(appender, "", &error), "22P02");
    MUST_FAIL(counterdb_append_int64(appender, 1, &error), "42804");
    counterdb_column column = {COUNTERDB_ARRAY | COUNTERDB_BIGINT, (counterdb_array[]){fits, wide}, &second_is_null};
    MUST(counterdb_append_columns(appender, &column, 1, 2, &error) && counterdb_appender_close(appender, &error));
    expect_rows("SELECT 1, a FROM t", "1,\"{7,NULL}\"\n1,{}\n1,\"{7,NULL}\"\n1,\n");

    counterdb_statement *statement = counterdb_prepare(db, "SELECT $1 || 1", &error);
    MUST(statement != NULL && counterdb_bind_array(statement, 1, &fits, &error));
    counterdb_result *result = counterdb_run(statement, &error);
    counterdb_array got = {0};
    MUST(result != NULL && counterdb_next(result, &error) == COUNTERDB_MORE &&
         counterdb_get_array(result, 0, &got, &error));
    cr_assert_str_eq(counterdb_type_name(counterdb_column_type(result, 0)), "bigint[]");
    cr_assert(got.count == 3 && *got.elements.nulls == 2 && ((const int64_t *)got.elements.values)[2] == 1);
    counterdb_result_free(result);
    counterdb_statement_free(statement);
}

Test(library, an_array_becomes_an_arrow_list) {
    ArrowArrayStream stream;
    ArrowSchema schema;
    ArrowArray array;
    const char *sql = "VALUES (ARRAY['ab', NULL]), (NULL), ('{}'), ('{c}')";
    MUST(counterdb_export_arrow(counterdb_query(db, sql, &error), &stream, &error));
    MUST(stream.get_schema(&stream, &schema) == 0 && stream.get_next(&stream, &array) == 0);
    stream.release(&stream);
    cr_assert_str_eq(schema.children[0]->format, "+l");
    cr_assert_str_eq(schema.children[0]->children[0]->format, "u");
    const ArrowArray *lists = array.children[0], *items = lists->children[0];
    const int32_t list_offsets[] = {0, 2, 2, 2, 3}, item_offsets[] = {0, 2, 2, 3};
    cr_assert(lists->length == 4 && lists->null_count == 1 && items->length == 3 && items->null_count == 1);
    cr_assert_arr_eq(lists->buffers[1], list_offsets, sizeof list_offsets);
    cr_assert_arr_eq(items->buffers[1], item_offsets, sizeof item_offsets);
    cr_assert_arr_eq(items->buffers[2], "abc", 3);
    schema.release(&schema);
    array.release(&array);
}

Test(library, regions_nest_and_survive_a_rollback) {
    static volatile char memory[4 << 20];
    MUST_FAIL(counterdb_region_end(db, &error), "55000");
    cr_assert(!counterdb_region_events(db, "no-such-event", &error));
    MUST(counterdb_region_events(db, "page-faults,task-clock", &error));
    run("BEGIN");
    MUST(counterdb_region_begin(db, "outer", &error) && counterdb_region_begin(db, "inner", &error));
    for (size_t i = 0; i < sizeof memory; i += 4096)
        memory[i] = 1;
    MUST(counterdb_region_end(db, &error) && counterdb_region_end(db, &error));
    run("ROLLBACK");
    expect_rows("SELECT region, depth, event FROM regions WHERE value > 0 AND duration > 0 ORDER BY 1, 3",
                "inner,1,page-faults\ninner,1,task-clock\nouter,0,page-faults\nouter,0,task-clock\n");
}

Test(library, a_region_that_has_ended_does_not_make_a_query_wait_for_a_writer) {
    counterdb *writer = counterdb_connect(db, &error);
    MUST(counterdb_execute(writer, "BEGIN; CREATE TABLE t (a int)", &error));
    MUST(counterdb_region_begin(db, "early", &error) && counterdb_region_end(db, &error));
    expect_rows("SHOW lock_timeout", "0\n");
    counterdb_close(writer);
    expect_rows("SELECT DISTINCT region FROM regions", "early\n");
}

static ptrdiff_t give_rows(void *context, void *buffer, size_t capacity) {
    MUST_FAIL(counterdb_execute(db, "SELECT 1", &error), "55006");
    return (ptrdiff_t)fread(buffer, 1, capacity, context);
}

Test(library, copy_reads_through_a_handler) {
    run("CREATE TABLE t (a int)");
    MUST_FAIL(counterdb_execute(db, "COPY t FROM STDIN", &error), "0A000");
    FILE *rows = fmemopen("1\n2\n", 4, "r");
    counterdb_set_handlers(db, &(counterdb_handlers){.context = rows, .read = give_rows});
    run("COPY t FROM STDIN");
    fclose(rows);
    expect_rows("SELECT sum(a) FROM t", "3\n");
}

static bool use_every_handle(void) {
    counterdb *other = counterdb_connect(db, &error);
    counterdb_statement *statement =
        other != NULL ? counterdb_prepare(other, "SELECT $1 || a AS s FROM t", &error) : NULL;
    counterdb_appender *appender = statement != NULL ? counterdb_appender_open(other, "t", &error) : NULL;
    counterdb_result *result = NULL;
    ArrowArrayStream stream = {0};
    ArrowSchema schema = {0};
    ArrowArray array = {0};
    bool succeeded = appender != NULL && counterdb_append_int64(appender, 1, &error) &&
                     counterdb_appender_flush(appender, &error) && counterdb_bind_text(statement, 1, "x", &error) &&
                     (result = counterdb_run(statement, &error)) != NULL &&
                     counterdb_export_arrow(result, &stream, &error) && stream.get_schema(&stream, &schema) == 0 &&
                     stream.get_next(&stream, &array) == 0;
    if (array.release != NULL)
        array.release(&array);
    if (schema.release != NULL)
        schema.release(&schema);
    if (stream.release != NULL)
        stream.release(&stream);
    MUST(counterdb_appender_close(appender, &error));
    counterdb_statement_free(statement);
    counterdb_close(other);
    return succeeded;
}

Test(library, each_allocation_may_fail_without_a_leak) {
    run("CREATE TABLE t (a int)");
    size_t used = library_budget.used, failures = 0;
    for (library_budget.fail_in = 1; !use_every_handle(); library_budget.fail_in = ++failures + 1)
        cr_assert(strcmp(error.sqlstate, "53200") == 0 && library_budget.used == used, "allocation %zu", failures + 1);
    library_budget.fail_in = 0;
    cr_assert(failures > 15 && library_budget.used == used);
}

Test(library, text_that_a_batch_repeats_counts_against_the_memory_limit) {
    counterdb *small = counterdb_open(NULL, &(counterdb_options){.memory_limit = "32MB"}, &error);
    counterdb_result *result =
        counterdb_query(small, "SELECT repeat('x', 1000000) FROM generate_series(1, 1000)", &error);
    MUST(result);
    MUST_FAIL(counterdb_next_lines(result, COUNTERDB_CSV, &(counterdb_text){0}, &error) != COUNTERDB_FAILED, "53200");
    counterdb_result_free(result);
    counterdb_close(small);
}

static void *do_nothing(void *unused) { return NULL; }

static void *run_nested_sql(void *sql) { return counterdb_execute(db, sql, &error) ? sql : NULL; }

Test(library_concurrency, a_small_stack_is_enough_for_deep_sql) {
    enum { DEPTH = 400 };
    static char sql[16 + 5 * DEPTH];
    char *end = stpcpy(sql, "SELECT ");
    for (size_t i = 0; i < DEPTH; i++)
        end = stpcpy(end, "abs(");
    memset(stpcpy(end, "1"), ')', DEPTH);
    pthread_attr_t small;
    pthread_t thread;
    void *outcome = NULL;
    pthread_attr_init(&small);
    /* A thread's stack also holds the thread-local variables of all the other tests. */
    for (size_t size = 32 << 10;
         pthread_attr_setstacksize(&small, size) != 0 || pthread_create(&thread, &small, do_nothing, NULL) != 0;
         size += 16 << 10)
        MUST(size < 1 << 20);
    size_t least = 0;
    pthread_join(thread, NULL);
    pthread_attr_getstacksize(&small, &least);
    pthread_attr_setstacksize(&small, least + (16 << 10));
    MUST(pthread_create(&thread, &small, run_nested_sql, sql) == 0 && pthread_join(thread, &outcome) == 0);
    MUST(outcome);
}

static void *cancel_until_done(void *done) {
    for (; !atomic_load((atomic_bool *)done); usleep(2000))
        if (counterdb_get_progress(db).fraction <= 1)
            counterdb_cancel(db);
    return NULL;
}

Test(library_concurrency, another_thread_cancels_a_statement) {
    atomic_bool done = false;
    pthread_t thread;
    pthread_create(&thread, NULL, cancel_until_done, &done);
    MUST_FAIL(counterdb_execute(db, "SELECT sum(i % 7) FROM generate_series(1, 1000000000000) AS g(i)", &error),
              "57014");
    done = true;
    pthread_join(thread, NULL);
    expect_rows("SELECT 1", "1\n");
}

static void *append_and_count(void *connection) {
    counterdb_appender *appender = counterdb_appender_open(connection, "t", NULL);
    bool succeeded = appender != NULL;
    for (int i = 0; succeeded && i < 50; i++)
        succeeded = counterdb_append_int64(appender, 1, NULL) && counterdb_appender_flush(appender, NULL) &&
                    counterdb_execute(connection, "SELECT sum(a) FROM t", NULL);
    succeeded &= counterdb_appender_close(appender, NULL);
    counterdb_close(connection);
    return succeeded ? &db : NULL;
}

Test(library_concurrency, connections_share_a_database) {
    run("CREATE TABLE t (a int)");
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, append_and_count, counterdb_connect(db, &error));
    for (size_t i = 0; i < 4; i++) {
        void *outcome = NULL;
        pthread_join(threads[i], &outcome);
        cr_expect_not_null(outcome);
    }
    expect_rows("SELECT sum(a) FROM t", "200\n");
}
