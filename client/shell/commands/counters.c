/* The commands about events and profiles. Each is a query underneath. */
#include "client/shell/commands/commands.h"

bool present_call(Shell *shell, const char *select, const char *function, const char *arguments, size_t most,
                  Presenter *presenter) {
    SCOPED String sql = {0}, word = {0};
    string_printf(&sql, "SELECT %s FROM %s(", select, function);
    for (size_t i = 0; i < most && next_word(&arguments, &word); i++) {
        string_put(&sql, i > 0 ? ", " : "");
        string_put_literal(&sql, word.data);
    }
    string_put(&sql, ")");
    return expect_end(shell, arguments) && shell_present(shell, sql.data, NULL, presenter, NULL);
}

size_t count_words(const char *arguments) {
    SCOPED String word = {0};
    size_t count = 0;
    while (next_word(&arguments, &word))
        count++;
    return count;
}

bool command_events(Shell *shell, const char *arguments) {
    return present_call(shell, "name, kind, code, available, note, cpu", "event_list",
                        *arguments != '\0' ? arguments : "''", 1, present_result);
}

static bool run_profiled(Shell *shell, const char *query) {
    enum { PROFILE_WIDTH = 100 };
    SCOPED String sql = {0};
    output_begin(&shell->output, false);
    if (shell->output.columns < PROFILE_WIDTH)
        string_printf(&sql, "EXPLAIN (ANALYZE, WIDTH %zu) %s", shell->output.columns, query);
    else
        string_printf(&sql, "EXPLAIN ANALYZE %s", query);
    return shell_present(shell, sql.data, query, present_report, NULL);
}

bool command_profile(Shell *shell, const char *arguments) {
    SCOPED String word = {0};
    const char *rest = arguments;
    if (next_word(&rest, &word) && strcasecmp(word.data, "diff") == 0) {
        if (count_words(rest) == 1)
            return shell_fail(shell, "\\profile diff takes two query ids from sys.profile, or none");
        return present_call(shell, "*", "profile_diff", rest, 2, present_report);
    }
    const char *sql = command_sql(shell, arguments);
    shell->last_runner = run_profiled;
    return sql != NULL && run_profiled(shell, sql);
}
