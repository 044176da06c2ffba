/* \plot [> FILE.svg] [SQL] */
#include "client/shell/commands/commands.h"
#include "client/shell/plot/chart.h"

/* `svg` is NULL for the terminal. */
static bool present_chart(Shell *shell, counterdb_result *result, void *svg, counterdb_error *error) {
    Chart chart = {0};
    bool succeeded = chart_read(&chart, result, error);
    if (succeeded && svg != NULL)
        chart_write_svg(&chart, svg);
    else if (succeeded)
        chart_draw(&chart, &shell->output);
    chart_free(&chart);
    return succeeded;
}

static bool run_plot(Shell *shell, const char *sql) { return shell_present(shell, sql, sql, present_chart, NULL); }

/* The file is touched only once there is a chart to put in it. */
static bool save_plot(Shell *shell, const char *sql, const char *path) {
    SCOPED String svg = {0};
    if (!shell_present(shell, sql, sql, present_chart, &svg))
        return false;
    FILE *file = fopen(path, "we");
    bool written = file != NULL && fputs(svg.data, file) >= 0;
    if (file == NULL || fclose(file) != 0 || !written)
        return shell_fail(shell, "could not write \"%s\": %m", path);
    shell_confirm(shell, "Wrote %s.", path);
    return true;
}

/* Where "> FILE.svg" starts, if the arguments end with it; else their end. */
static const char *find_final_redirection(const char *arguments) {
    const char *arrow = strrchr(arguments, '>');
    return arrow != NULL && ends_with(arguments, ".svg") ? arrow : arguments + strlen(arguments);
}

bool command_plot(Shell *shell, const char *arguments) {
    SCOPED String path = {0}, query = {0};
    bool leads = *arguments == '>';
    const char *arrow = leads ? arguments : find_final_redirection(arguments), *rest = arrow + (*arrow == '>');
    if (*arrow == '>' && !(next_path(&rest, &path) && ends_with(path.data, ".svg")))
        return shell_fail(shell, "a plot is saved as SVG: \\plot > FILE.svg [SQL]");
    if (!leads && !expect_end(shell, rest))
        return false;
    string_add(&query, leads ? rest : arguments, leads ? strlen(rest) : (size_t)(arrow - arguments));
    const char *sql = command_sql(shell, query.data);
    shell->last_runner = run_plot;
    return sql != NULL && (path.size > 0 ? save_plot(shell, sql, path.data) : run_plot(shell, sql));
}
