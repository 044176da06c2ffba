/* Who may see which profiles. */
#include "sql/engine/connection.h"
#include <criterion/criterion.h>

static Connection *profile_as(Database *database, const char *user) {
    Error err = {0};
    Connection *connection = connection_open(database, &(ConnectionOptions){.user = user}, &err);
    cr_assert(connection != NULL &&
                  connection_run(connection, "SET profile_source = 'software'; EXPLAIN ANALYZE SELECT 1", NULL, &err),
              "%s", err.message);
    return connection;
}

/* -1 for an error. */
static int64_t rows_of(Connection *connection, const char *sql) {
    Error err = {0};
    Outcome outcome = {0};
    Statement *statement = statement_prepare(connection, text_of(sql), &(size_t){0}, &err);
    bool ok = statement != NULL && statement_execute(statement, NULL, 0, NULL, &outcome, &err);
    statement_free(statement);
    return ok ? (int64_t)outcome.rows : -1;
}

Test(profile, users_see_their_own_and_the_owner_sees_all) {
    Database *database = database_open(&(DatabaseOptions){.threads = 1}, &(Error){0});
    Connection *connections[] = {profile_as(database, NULL), profile_as(database, "reader"),
                                 profile_as(database, "reader"), profile_as(database, "writer")};
    static const int64_t visible[] = {4, 2, 2, 1};
    for (size_t i = 0; i < COUNT_OF(connections); i++) {
        cr_expect_eq(rows_of(connections[i], "SELECT DISTINCT query_id FROM sys.profile"), visible[i]);
        cr_expect_eq(rows_of(connections[i], "SELECT DISTINCT query_id FROM sys.profile_events"), visible[i]);
        cr_expect_eq(rows_of(connections[i], "SELECT DISTINCT query_id FROM sys.last_profile"), 1);
        /* The owner's profile is its second statement. */
        cr_expect_eq(rows_of(connections[i], "SELECT * FROM profile_diff(2, 2)") > 0, i == 0);
    }
    for (size_t i = 0; i < COUNT_OF(connections); i++)
        connection_close(connections[i]);
    cr_expect_eq(database_close(database), 0);
}
