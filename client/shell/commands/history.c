/* \history NAME [EVENT]: a plot of an event over a name's recordings, and a list of its lasting changes. */
#include "client/shell/commands/commands.h"
#include "client/shell/lookup.h"
#include "client/shell/output/digest.h"
#include "client/shell/plot/chart.h"
#include <stdlib.h>

/* The marks are the recordings at which a change began. */
static bool present_history(Shell *shell, counterdb_result *result, void *marks, counterdb_error *error) {
    const Words *recordings = marks;
    Chart chart = {0};
    bool ok = chart_read(&chart, result, error);
    double *places = NULL;
    for (size_t i = 0; i < recordings->count; i++)
        PUSH(places, chart.mark_count, strtod(recordings->items[i], NULL));
    chart.marks = places;
    if (ok) {
        chart_draw(&chart, &shell->output);
        string_put(&shell->output.pending, recordings->count == 0 ? "No lasting change.\n" : "");
    }
    chart_free(&chart);
    free(places);
    return ok;
}

static bool show_history(Shell *shell, const char *call, const char *event) {
    SCOPED String sql = {0};
    SCOPED_WORDS Words marks = {0};
    counterdb_error error;
    string_printf(&sql, "SELECT recording FROM %s WHERE change_pct IS NOT NULL", call);
    if (!lookup(shell, sql.data, NULL, &marks, &error))
        return shell_report(shell, &error, NULL);
    string_set(&sql, "SELECT recording, value AS ");
    string_put_name(&sql, event);
    string_printf(&sql, " FROM %s", call);
    if (!shell_present(shell, sql.data, NULL, present_history, &marks))
        return false;
    string_clear(&sql);
    string_printf(&sql,
                  "SELECT 'Lasting changes', recording::text, CASE WHEN started >= TIMESTAMP '2009-01-01' THEN"
                  " to_char(started, 'YYYY-MM-DD HH24:MI') END AS started, value, CASE WHEN change_pct > 0 THEN '+'"
                  " ELSE '' END || change_pct || '%%' AS change, nullif(tags, '') AS tags"
                  " FROM %s WHERE change_pct IS NOT NULL",
                  call);
    return marks.count == 0 || shell_present(shell, sql.data, NULL, present_sections, NULL);
}

bool command_history(Shell *shell, const char *arguments) {
    SCOPED String name = {0}, event = {0}, call = {0}, sql = {0};
    if (!next_word(&arguments, &name))
        return shell_fail(shell, "\\history needs the name of some recordings; \\recordings lists them");
    if (!next_word(&arguments, &event))
        string_set(&event, "instructions");
    string_put(&call, "history(");
    string_put_literal(&call, name.data);
    string_put(&call, ", ");
    string_put_literal(&call, event.data);
    string_put(&call, ")");
    string_printf(&sql, "SELECT * FROM %s", call.data);
    return expect_end(shell, arguments) && (shell->format == FORMAT_TABLE ? show_history(shell, call.data, event.data)
                                                                          : shell_run_generated(shell, sql.data));
}
