/* \plot [stacked|heatmap|panels] [title TEXT] [> FILE.svg] [SQL] */
#include "client/shell/commands/commands.h"
#include "client/shell/plot/chart.h"

static const char *const STYLES[] = {
    [CHART_PANELS] = "panels", [CHART_STACKED] = "stacked", [CHART_HEAT_MAP] = "heatmap"};

/* Moves past the words before the SQL. No statement starts with one of them. */
static bool read_style(Shell *shell, const char **arguments, Chart *chart) {
    SCOPED String word = {0};
    for (const char *rest = *arguments; next_word(&rest, &word); *arguments = skip_space(rest)) {
        ChartStyle style = COUNT_OF(STYLES) - 1;
        while (style != CHART_PLAIN && strcasecmp(string_get(&word), STYLES[style]) != 0)
            style--;
        if (style != CHART_PLAIN)
            chart->style = style;
        else if (strcasecmp(string_get(&word), "title") != 0)
            break;
        else if (next_path(&rest, &word))
            string_put_one_line(&chart->title, string_get(&word));
        else
            return shell_fail(shell, "title needs its text, in quotes if it has several words");
    }
    return true;
}

bool present_chart(Shell *shell, counterdb_result *result, void *chart, counterdb_error *error) {
    return chart_read(chart, result, error);
}

static bool draw_chart(Shell *shell, counterdb_result *result, void *chart, counterdb_error *error) {
    if (!chart_read(chart, result, error))
        return false;
    chart_draw(chart, &shell->output);
    return true;
}

/* `path` is NULL for the terminal. */
static bool plot(Shell *shell, const char *sql, const char *path) {
    SCOPED String svg = {0};
    Chart chart = {0};
    const char *style = string_get(&shell->plot_style);
    bool ok = read_style(shell, &style, &chart) &&
              shell_present(shell, sql, sql, path != NULL ? present_chart : draw_chart, &chart);
    if (ok && path != NULL)
        chart_write_svg(&chart, &svg);
    chart_free(&chart);
    return ok && (path == NULL || shell_save(shell, path, svg.data));
}

static bool run_plot(Shell *shell, const char *sql) { return plot(shell, sql, NULL); }

bool shell_save(Shell *shell, const char *path, const char *text) {
    FILE *file = fopen(path, "we");
    bool written = file != NULL && fputs(text, file) >= 0;
    if (file == NULL || fclose(file) != 0 || !written)
        return shell_fail(shell, "could not write \"%s\": %m", path);
    shell_confirm(shell, "Wrote %s.", path);
    return true;
}

/* Keeps the words for \watch. */
static bool take_style(Shell *shell, const char **arguments) {
    Chart chart = {0};
    const char *start = *arguments;
    bool ok = read_style(shell, arguments, &chart);
    string_add(&shell->plot_style, start, (size_t)(*arguments - start));
    chart_free(&chart);
    return ok;
}

/* Where "> FILE.svg" starts, if the arguments end with it; else their end. */
static const char *find_final_redirection(const char *arguments) {
    const char *arrow = strrchr(arguments, '>');
    return arrow != NULL && ends_with(arguments, ".svg") ? arrow : arguments + strlen(arguments);
}

bool command_plot(Shell *shell, const char *arguments) {
    SCOPED String path = {0}, query = {0};
    string_clear(&shell->plot_style);
    if (!take_style(shell, &arguments))
        return false;
    bool leads = *arguments == '>';
    const char *arrow = leads ? arguments : find_final_redirection(arguments), *rest = arrow + (*arrow == '>');
    if (*arrow == '>' && !(next_path(&rest, &path) && ends_with(path.data, ".svg")))
        return shell_fail(shell, "a plot is saved as SVG: \\plot > FILE.svg [SQL]");
    if (!(leads ? take_style(shell, &rest) : expect_end(shell, rest)))
        return false;
    string_add(&query, leads ? rest : arguments, leads ? strlen(rest) : (size_t)(arrow - arguments));
    const char *sql = command_sql(shell, query.data);
    shell->last_runner = run_plot;
    return sql != NULL && plot(shell, sql, path.size > 0 ? path.data : NULL);
}
