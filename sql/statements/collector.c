/* The definitions that an INSERT ONLY user may make: those that the recorder and the library's regions send, word for
 * word. IMPORT and remote write make their tables themselves. */
#include "sql/bind/system_tables.h"
#include "sql/parse/parser.h"
#include "sql/samples/recordings.h"
#include "sql/statements/execution.h"
#include "storage/base/text_scan.h"

bool check_collector_definition(const Execution *x, Error *err) {
    const char *const layouts[] = {samples_table_sql, lines_table_sql, system_table_sql, regions_table_sql,
                                   run_log_sql};
    const char *name = sql_quote_name(x->ast->table.name, x->arena, err);
    if (name == NULL)
        return false;
    Text sql = text_trim(x->ast->sql);
    bool allowed = text_equal(sql, text_of(REGIONS_UPGRADE_SQL));
    if (text_take(&sql, "CREATE TABLE IF NOT EXISTS ") && text_take(&sql, name) && text_take(&sql, " "))
        for (size_t i = 0; i < COUNT_OF(layouts); i++)
            allowed |= text_equal(sql, text_of(layouts[i]));
    return allowed || session_refuse(x->session, err, "define tables of its own");
}

bool check_collector_name(const Execution *x, Error *err) {
    const char *name = x->ast->table.name;
    return x->session->access != ACCESS_INSERT_ONLY || system_table_find(x->session->database, NULL, name) == NULL ||
           session_refuse(x->session, err, "create a table that would hide the built-in \"%s\"", name);
}
