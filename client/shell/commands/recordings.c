/* \recordings, \summary, \phases and \compare. In the table format they are laid out for reading, as a Digest. */
#include "client/shell/commands/commands.h"
#include "client/shell/output/digest.h"

/* Other formats are for programs, so there only the warnings are shown, on standard error. */
static bool present_notes(Shell *shell, counterdb_result *result, void *context, counterdb_error *error) {
    SCOPED String line = {0};
    counterdb_step step;
    const char *note;
    for (size_t row = 0; (step = counterdb_next(result, error)) == COUNTERDB_MORE; row++) {
        if (!counterdb_get_text(result, 0, &note, error))
            return false;
        string_clear(&line);
        string_put_one_line(&line, note);
        if (shell->format == FORMAT_TABLE && !shell->rows_only)
            put_wrapped(shell, line.data, "  ");
        else if (row > 0)
            shell_notice(shell, note);
    }
    if (step == COUNTERDB_DONE && shell->format == FORMAT_TABLE && !shell->rows_only)
        string_put(&shell->output.pending, "\n");
    return step == COUNTERDB_DONE;
}

/* The command is a heading only where there are several. */
#define COMMAND_TITLE                                                                                               \
    "CASE WHEN min(coalesce(command, '')) OVER () < max(coalesce(command, '')) OVER () THEN coalesce(command, 'no " \
    "command') END"

#define GROUP_TITLE "concat_ws(', ', " COMMAND_TITLE ", 'region ' || region, 'cgroup ' || cgroup, section, scope)"

const char EVENT_COLUMNS[] =
    GROUP_TITLE ", event || coalesce(' (' || unit || ')', '') AS event, total,"
                " CASE WHEN max(runs) OVER () > 1 THEN runs END AS runs,"
                " CASE WHEN runs > 1 THEN per_run END AS per_run, per_second,"
                " CASE WHEN min(running_pct) OVER () < 100 THEN running_pct END AS running_pct, mean, minimum, maximum";
const char METRIC_COLUMNS[] = GROUP_TITLE ", metric, value, pmu, mode";
const char COMPARISON_COLUMNS[] = "concat_ws(', ', command, 'region ' || region), event, \"before\", \"after\","
                                  " CASE WHEN change_pct > 0 THEN '+' ELSE '' END || round(change_pct, 1) || '%'"
                                  " || coalesce(' ±' || round((high_pct - low_pct) / 2, 1), '') AS change, verdict";
const char PHASE_COLUMNS[] = "'', phase::text, start, finish, round(ipc, 2) AS ipc, bottleneck, changed";

bool present_analysis(Shell *shell, const char *select, const char *function, const char *arguments, const char *option,
                      Presenter *presenter) {
    SCOPED String sql = {0}, word = {0};
    string_printf(&sql, "SELECT %s FROM %s(", select, function);
    if (next_word(&arguments, &word))
        string_put_literal(&sql, word.data);
    if (next_word(&arguments, &word)) {
        string_printf(&sql, ", %s => ", option);
        string_put_literal(&sql, word.data);
    }
    string_put(&sql, ")");
    return expect_end(shell, arguments) && shell_present(shell, sql.data, NULL, presenter, NULL);
}

static bool show(Shell *shell, const char *function, const char *columns, const char *arguments, size_t most) {
    bool for_reading = shell->format == FORMAT_TABLE;
    return present_call(shell, for_reading ? columns : "*", function, arguments, most,
                        for_reading ? present_sections : present_result);
}

bool command_summary(Shell *shell, const char *arguments) {
    return present_call(shell, "note", "summary_notes", arguments, 1, present_notes) &&
           show(shell, "summary", EVENT_COLUMNS, arguments, 1) &&
           show(shell, "summary_metrics", METRIC_COLUMNS, arguments, 1);
}

bool command_phases(Shell *shell, const char *arguments) {
    bool for_reading = shell->format == FORMAT_TABLE;
    return present_analysis(shell, for_reading ? PHASE_COLUMNS : "*", "phases", arguments, "run",
                            for_reading ? present_sections : present_result);
}

bool command_compare(Shell *shell, const char *arguments) {
    if (count_words(arguments) != 2)
        return shell_fail(shell, "\\compare needs two recordings, each by its name, its number or a tag");
    return show(shell, "compare", COMPARISON_COLUMNS, arguments, 2);
}

/* A line for the runs that share a recording, name, command and exit status. sys.recordings has one for each run. */
bool command_recordings(Shell *shell, const char *arguments) {
    if (shell->format != FORMAT_TABLE)
        return present_call(shell, "*", "recordings", arguments, 1, present_result);
    SCOPED String sql = {0}, word = {0};
    string_put(&sql, "SELECT nullif(table_name, 'samples') AS table_name, recording::text, name, count(*) AS runs,"
                     " CASE WHEN min(started) >= TIMESTAMP '2009-01-01' THEN to_char(min(started), 'YYYY-MM-DD "
                     "HH24:MI') END AS started,"
                     " command, exit_status, nullif(tags, '') AS tags FROM recordings(");
    if (next_word(&arguments, &word))
        string_put_literal(&sql, word.data);
    string_put(&sql, ") AS r GROUP BY r.table_name, r.recording, name, command, exit_status, r.tags"
                     " ORDER BY r.table_name, r.recording, name, min(run)");
    return expect_end(shell, arguments) && shell_present(shell, sql.data, NULL, present_digest, NULL);
}
