/* \d and its kin: queries on the sys tables. */
#include "client/shell/commands/commands.h"
#include "client/shell/lookup.h"

#define QUALIFIED_NAME "CASE WHEN schema_name = 'public' THEN '' ELSE schema_name || '.' END || table_name"

/* psql's patterns as LIKE's: * and ? are wild, and what is not in double quotes is in lower case. */
static void put_like_pattern(String *like, const char *pattern) {
    bool quoted = false;
    string_set(like, *pattern == '\0' ? "%" : "");
    for (const char *at = pattern; *at != '\0'; at++) {
        if (*at == '"' && !(quoted && at[1] == '"')) {
            quoted = !quoted;
        } else if (!quoted && (*at == '*' || *at == '?')) {
            string_put(like, *at == '*' ? "%" : "_");
        } else {
            at += *at == '"';
            string_put(like, strchr("%_\\", *at) != NULL ? "\\" : "");
            string_add(like, &(char){!quoted && *at >= 'A' && *at <= 'Z' ? (char)(*at - 'A' + 'a') : *at}, 1);
        }
    }
}

/* A pattern without a schema is for the user's own tables. */
static void put_table_condition(String *sql, const char *pattern) {
    SCOPED String like = {0};
    put_like_pattern(&like, pattern);
    string_put(sql, "((schema_name = 'public' AND table_name LIKE ");
    string_put_literal(sql, like.data);
    string_printf(sql, ") OR (%s AND schema_name || '.' || table_name LIKE ",
                  strchr(pattern, '.') != NULL ? "true" : "false");
    string_put_literal(sql, like.data);
    string_put(sql, "))");
}

static bool list_tables(Shell *shell, const char *select, const char *condition, const char *pattern) {
    SCOPED String sql = {0};
    string_printf(&sql, "SELECT " QUALIFIED_NAME " AS name, %s WHERE %s AND ", select, condition);
    put_table_condition(&sql, pattern);
    string_put(&sql, " ORDER BY 1");
    return shell_run_generated(shell, sql.data);
}

bool command_tables(Shell *shell, const char *arguments) {
    if (strchr(arguments, '.') != NULL && !starts_with(arguments, "public."))
        return list_tables(shell, "summary FROM sys.tables", "true", arguments);
    return list_tables(shell, "\"rows\", series_count AS series, series AS series_key, \"time\" FROM sys.tables",
                       "kind = 'table'", arguments);
}

bool command_table_sizes(Shell *shell, const char *arguments) {
    return list_tables(
        shell,
        "\"rows\", series_count AS series, bytes, round(bytes::double precision / \"rows\", 2) AS bytes_per_sample, "
        "retention FROM sys.tables JOIN (SELECT table_name, sum(bytes) AS bytes FROM sys.storage GROUP BY 1) "
        "AS sizes USING (table_name)",
        "kind = 'table'", arguments);
}

bool command_views(Shell *shell, const char *arguments) {
    return list_tables(shell, "definition FROM sys.tables", "kind = 'view'", arguments);
}

static const char COLUMNS_QUERY[] =
    "SELECT column_name AS \"column\", type || coalesce('(' || max_length || ')', '') AS type, "
    "concat_ws(', ', CASE role WHEN 'series' THEN 'series key' ELSE role END, "
    "counter || coalesce(' over ' || over_column, '') || coalesce(', wraps at ' || wraps_at, ''), "
    "CASE WHEN primary_key THEN 'primary key' WHEN not_null THEN 'not null' END, 'default ' || default_value) AS "
    "properties";

static bool describe_table(Shell *shell, const char *schema, const char *table, const char *about, bool with_storage) {
    SCOPED String sql = {0};
    string_printf(&sql, "%s%s FROM sys.columns %s WHERE schema_name = ", COLUMNS_QUERY,
                  with_storage ? ", bytes, codecs" : "",
                  with_storage ? "LEFT JOIN sys.storage USING (table_name, column_name)" : "");
    string_put_literal(&sql, schema);
    string_put(&sql, " AND table_name = ");
    string_put_literal(&sql, table);
    string_put(&sql, " ORDER BY \"position\"");
    shell_confirm(shell, "%s", about);
    return shell_run_generated(shell, sql.data);
}

static bool describe_matches(Shell *shell, const char *pattern, bool with_storage) {
    SCOPED String sql = {0};
    SCOPED_WORDS Words found = {0};
    counterdb_error error;
    string_put(&sql,
               "SELECT schema_name, table_name, concat_ws(', ', " QUALIFIED_NAME " || ': ' || coalesce(summary, kind), "
               "\"rows\" || CASE \"rows\" WHEN 1 THEN ' row' ELSE ' rows' END, series_count || ' series', "
               "'time in ' || time_unit, 'retention ' || retention) FROM sys.tables WHERE ");
    put_table_condition(&sql, pattern);
    string_put(&sql, " ORDER BY 1, 2");
    if (!lookup(shell, sql.data, NULL, &found, &error))
        return shell_report(shell, &error, NULL);
    bool succeeded = found.count > 0 || shell_fail(shell, "there is no table or view \"%s\"; \\d lists them", pattern);
    for (size_t i = 0; succeeded && i < found.count; i += 3)
        succeeded = describe_table(shell, found.items[i], found.items[i + 1], found.items[i + 2],
                                   with_storage && strcmp(found.items[i], "public") == 0);
    return succeeded;
}

bool command_describe(Shell *shell, const char *arguments) {
    return *arguments != '\0' ? describe_matches(shell, arguments, false)
                              : list_tables(shell, "kind, \"rows\" FROM sys.tables", "true", "");
}

bool command_describe_storage(Shell *shell, const char *arguments) {
    return *arguments != '\0' ? describe_matches(shell, arguments, true) : command_table_sizes(shell, "");
}

bool command_functions(Shell *shell, const char *arguments) {
    SCOPED String sql = {0}, like = {0};
    put_like_pattern(&like, arguments);
    string_put(&sql, *arguments == '\0' ? "SELECT DISTINCT name, kind, summary"
                                        : "SELECT name || '(' || arguments || ')' AS function, result, summary");
    string_put(&sql, " FROM sys.functions WHERE kind <> 'operator' AND name LIKE ");
    string_put_literal(&sql, like.data);
    string_put(&sql, " ORDER BY 1, 2");
    return shell_run_generated(shell, sql.data);
}
