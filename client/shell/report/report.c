/* \report [NAME [NAME]] > FILE.html: what \summary, \topdown, \phases, \plot and \compare show, as one page. */
#include "client/shell/commands/commands.h"
#include "client/shell/lookup.h"
#include "client/shell/plot/chart.h"
#include "client/shell/report/page.h"
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

typedef struct {
    Shell *shell;
    String html;
    String name;    /* Of the recording at hand, as an SQL literal; empty for the latest. */
    String notices; /* Of the last query. */
    double *cuts;   /* Between its phases. */
    size_t cut_count;
} Report;

static bool present_digest_only(Shell *shell, counterdb_result *result, void *digest, counterdb_error *error) {
    return digest_read(result, digest, error);
}

PRINTF_LIKE(4, 5) static bool query(Report *self, Presenter *presenter, void *context, const char *format, ...) {
    char *sql = NULL;
    va_list arguments;
    va_start(arguments, format);
    checked(vasprintf(&sql, format, arguments) < 0 ? NULL : sql);
    va_end(arguments);
    string_clear(&self->notices);
    bool ok = shell_present(self->shell, sql, NULL, presenter, context);
    free(sql);
    return ok;
}

#define SCOPED_DIGEST __attribute__((cleanup(digest_free)))
#define SCOPED_CHART __attribute__((cleanup(chart_free)))

static bool select_from(Report *self, const char *columns, const char *function, Digest *out) {
    return query(self, present_digest_only, out, "SELECT %s FROM %s(%s)", columns, function, string_get(&self->name));
}

static size_t row_count(const Digest *digest) { return digest->count / digest->columns - 1; }

static const char *cell(const Digest *digest, size_t row, size_t column) {
    return string_get(&digest->cells[(row + 1) * digest->columns + column]);
}

/* The first note says what the recording is of. The others are what its reader must know. */
static bool add_notes(Report *self) {
    SCOPED_DIGEST Digest notes = {0};
    if (!select_from(self, "kind, note", "summary_notes", &notes))
        return false;
    for (size_t i = 0; i < row_count(&notes); i++)
        page_element(&self->html, i == 0 ? "p class=\"aside\"" : "p class=\"caveat\"", cell(&notes, i, 1));
    return true;
}

static bool add_summary(Report *self) {
    SCOPED_DIGEST Digest events = {0}, metrics = {0};
    if (!select_from(self, EVENT_COLUMNS, "summary", &events) ||
        !select_from(self, METRIC_COLUMNS, "summary_metrics", &metrics))
        return false;
    string_put(&self->html, "\n<h3>Summary</h3>\n");
    page_tables(&self->html, &events, &metrics);
    return true;
}

/* A report is for a reader who did not record it, so one without top-down events is spared how to count them. */
static bool add_topdown(Report *self) {
    SCOPED_DIGEST Digest trees = {0};
    if (!select_from(self, TOPDOWN_COLUMNS, "topdown", &trees))
        return false;
    if (row_count(&trees) == 0)
        return true;
    string_put(&self->html, "<h3>Top-down</h3>\n<p class=\"aside\">What became of the slots in which the core could "
                            "have started an operation.</p>\n");
    page_trees(&self->html, &trees);
    if (self->notices.size > 0)
        page_element(&self->html, "pre", self->notices.data);
    return true;
}

static bool add_phases(Report *self) {
    SCOPED_DIGEST Digest phases = {0}, exact = {0};
    if (!select_from(self, PHASE_COLUMNS, "phases", &phases) || !select_from(self, "'', start::text", "phases", &exact))
        return false;
    self->cut_count = 0;
    for (size_t i = 1; i < row_count(&exact); i++)
        PUSH(self->cuts, self->cut_count, strtod(cell(&exact, i, 1), NULL));
    string_put(&self->html, row_count(&phases) > 0 ? "<h3>Phases</h3>\n" : "");
    if (row_count(&phases) == 1)
        string_put(&self->html, "<p>No lasting change was found: the run is one phase.</p>\n");
    else
        page_tables(&self->html, &phases, NULL);
    return true;
}

static Chart chart_for(const Report *self, ChartStyle style, const char *title) {
    Chart chart = {style, .marks = self->cuts, .mark_count = self->cut_count};
    string_put(&chart.title, title);
    return chart;
}

static void add_chart(Report *self, const Chart *chart) {
    if (chart->panel_count > 0 && chart->series_count > 1)
        chart_write_svg(chart, &self->html);
}

static bool add_shares(Report *self) {
    SCOPED_CHART Chart chart = chart_for(self, CHART_STACKED, "Top-down shares");
    bool ok = query(self, present_chart, &chart, "SELECT elapsed, series, value FROM timeline(%s) WHERE kind = 'share'",
                    string_get(&self->name));
    add_chart(self, &chart);
    return ok;
}

/* A small panel for each series that changes, with a line for each scope. A tool may print hundreds, so of those the
 * most varied come first. Each starts at zero, so that noise looks like noise. */
static bool add_series(Report *self) {
    SCOPED_CHART Chart chart = chart_for(self, CHART_PLAIN, "");
    if (!query(self, present_chart, &chart,
               "WITH points AS (SELECT *, coalesce(scope, '') AS line, row_number() OVER () AS place FROM timeline(%s)"
               "  WHERE kind <> 'share' AND series !~ '(^|/)(topdown-|slots)'),"
               " lines AS (SELECT series, line, count(*) OVER (PARTITION BY series) AS lines,"
               "  (percentile_cont(0.9) WITHIN GROUP (ORDER BY value) - percentile_cont(0.1) WITHIN GROUP (ORDER BY "
               "value))"
               "  / (max(abs(value)) + 1) AS variety"
               "  FROM points GROUP BY 1, 2 HAVING max(value) - min(value) > 1e-4 * abs(max(value))),"
               " named AS (SELECT *, concat_ws(' ', CASE lines WHEN 1 THEN scope END, series) AS title"
               "  FROM points JOIN lines USING (series, line))"
               " SELECT elapsed, CASE lines WHEN 1 THEN title ELSE coalesce(scope, 'all') END, title || CASE kind"
               "  WHEN 'rate' THEN coalesce(', ' || unit, '') || ' per second' ELSE coalesce(' (' || unit || ')', '') "
               "END AS unit,"
               " value FROM named ORDER BY CASE kind WHEN 'gauge' THEN -variety END, place",
               string_get(&self->name)))
        return false;
    string_put(&self->html, "<div class=\"charts\">\n");
    for (size_t i = 0; i < chart.panel_count; i++)
        chart.panels[i].y.least = fmin(chart.panels[i].y.least, 0);
    for (size_t i = 0; i < chart.panel_count; i++)
        panel_write_svg(&chart, &chart.panels[i], &self->html);
    string_put(&self->html, "</div>\n");
    if (chart.note.size > 0 || chart.panel_count == 0)
        page_element(&self->html, "p class=\"aside\"", chart.panel_count == 0 ? "Nothing changed." : chart.note.data);
    return true;
}

/* IPC if there is one; else the event or the column that varies most. */
static bool add_heat_map(Report *self, const char *run, bool of_tools) {
    SCOPED_CHART Chart ipc = chart_for(self, CHART_HEAT_MAP, "IPC of each CPU"),
                       other = chart_for(self, CHART_HEAT_MAP, "");
    const char *table = of_tools ? "tool_samples" : "samples", *name = of_tools ? "metric" : "event";
    if (!of_tools &&
        !query(self, present_chart, &ipc, "SELECT elapsed, cpu, ipc FROM metrics WHERE %s AND ipc IS NOT NULL", run))
        return false;
    if (ipc.series_count == 0 && !query(self, present_chart, &other,
                                        "SELECT elapsed, cpu, %s || ' of each CPU' AS unit, value FROM %s WHERE %s AND "
                                        "%s = (SELECT %s FROM %s WHERE %s"
                                        " GROUP BY 1 HAVING stddev(value) > 0 ORDER BY stddev(value) DESC, 1 LIMIT 1)",
                                        name, table, run, name, name, table, run))
        return false;
    add_chart(self, ipc.series_count > 0 ? &ipc : &other);
    return true;
}

static bool add_charts(Report *self) {
    SCOPED_DIGEST Digest about = {0};
    SCOPED String run = {0};
    if (!select_from(
            self,
            "min(recording)::text, min(run)::text, min(kind), CASE WHEN min(elapsed) < max(elapsed) THEN 'yes' END",
            "timeline", &about))
        return false;
    if (*cell(&about, 0, 3) == '\0')
        return true;
    long long number = strtoll(cell(&about, 0, 1), NULL, 10);
    bool of_tools = strcmp(cell(&about, 0, 2), "gauge") == 0;
    string_printf(&run, "recording = %lld AND run = %lld AND cpu IS NOT NULL%s", strtoll(cell(&about, 0, 0), NULL, 10),
                  number, of_tools ? " AND NOT since_boot" : "");
    string_printf(&self->html, "<h3>Over time</h3>\n<p class=\"aside\">Run %lld, by elapsed seconds%s.%s</p>\n", number,
                  of_tools ? ", or by reading where the file has no times" : "",
                  self->cut_count > 0 ? " Dashed lines part the phases." : "");
    return add_shares(self) && add_heat_map(self, run.data, of_tools) && add_series(self);
}

static bool add_recording(Report *self, const char *name) {
    string_clear(&self->name);
    if (name != NULL)
        string_put_literal(&self->name, name);
    return add_notes(self) && add_topdown(self) && add_summary(self) && add_phases(self) && add_charts(self);
}

static bool add_comparison(Report *self, const Words *names) {
    SCOPED_DIGEST Digest changes = {0};
    string_put_literal(&self->name, names->items[0]);
    string_put(&self->name, ", ");
    string_put_literal(&self->name, names->items[1]);
    if (!select_from(self, COMPARISON_COLUMNS, "compare", &changes))
        return false;
    string_put(&self->html, "\n<h3>Comparison</h3>\n<p class=\"aside\">Means for one run. ± is the 95% confidence "
                            "interval of the change.</p>\n");
    if (self->notices.size > 0)
        page_element(&self->html, "p class=\"caveat\"", self->notices.data);
    page_tables(&self->html, &changes, NULL);
    return true;
}

static bool write_report(Report *self, const Words *names) {
    SCOPED String title = {0};
    if (names->count == 0)
        string_put(&title, "Performance report");
    for (size_t i = names->count; i-- > 0;) {
        const char *name = names->items[i];
        string_put(&title, i + 1 == names->count ? "Performance of " : " compared with ");
        string_printf(&title, "%s%s", name[strspn(name, "0123456789")] == '\0' ? "recording " : "", name);
    }
    page_begin(&self->html, title.data);
    bool ok = names->count == 2 ? add_comparison(self, names)
                                : add_recording(self, names->count > 0 ? names->items[0] : NULL);
    for (size_t i = 0; ok && names->count == 2 && i < 2; i++) {
        string_clear(&title);
        string_printf(&title, "%s: %s", i == 0 ? "Before" : "After", names->items[i]);
        page_element(&self->html, "h2", title.data);
        ok = add_recording(self, names->items[i]);
    }
    page_end(&self->html);
    return ok;
}

bool command_report(Shell *shell, const char *arguments) {
    SCOPED String word = {0};
    SCOPED_WORDS Words names = {0};
    while (*(arguments = skip_space(arguments)) != '>' && next_word(&arguments, &word))
        words_add(&names, string_get(&word));
    if (names.count > 2 || *arguments++ != '>' || !next_path(&arguments, &word) ||
        !(ends_with(word.data, ".html") || ends_with(word.data, ".htm")))
        return shell_fail(shell, "a report is saved as HTML: \\report [NAME [NAME]] > FILE.html");
    Report report = {shell};
    bool timing = shell->timing;
    shell->notices = &report.notices;
    shell->timing = false;
    bool ok = expect_end(shell, arguments) && write_report(&report, &names);
    shell->notices = NULL;
    shell->timing = timing;
    ok = ok && shell_save(shell, word.data, report.html.data);
    string_free(&report.html);
    string_free(&report.name);
    string_free(&report.notices);
    free(report.cuts);
    return ok;
}
