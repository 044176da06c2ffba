/* \recordings, \summary and \compare. In the table format they are laid out for reading: a heading for each command
 * and cgroup, numbers such as 503.5 G, and nothing wider than the terminal. */
#include "client/shell/commands/commands.h"
#include <math.h>
#include <stdlib.h>

enum { MOST_COLUMNS = 10, USUAL_WIDTH = 80, NARROWEST_NAME = 12 };

/* A result as text. Its first column is a heading for the rows that share it, and its second a name. */
typedef struct {
    String *cells;                               /* Row after row; the first row has the columns' names. */
    size_t count, columns, widths[MOST_COLUMNS]; /* A width of 0 hides a column that has no values. */
    bool is_number[MOST_COLUMNS];
} Digest;

static size_t width_of(const String *text) { return display_width(string_get(text), text->size); }

static size_t line_width(const Shell *shell) {
    return shell->output.columns == SIZE_MAX ? USUAL_WIDTH : shell->output.columns;
}

/* Up to five digits in full, and else four and a prefix. */
static void put_magnitude(String *out, double number) {
    static const char prefixes[] = "kMGTPE";
    if (fabs(number) < 99999.5 || !isfinite(number)) {
        string_printf(out, fabs(number) < 1000 ? "%.4g" : "%.0f", number);
        return;
    }
    size_t prefix = 0;
    while (fabs(number /= 1000) >= 999.95 && prefixes[prefix + 1] != '\0')
        prefix++;
    string_printf(out, "%#.4g %c", number, prefixes[prefix]);
}

/* Breaks it at spaces, and within a word that is longer than a line. */
static void put_wrapped(Shell *shell, const char *text, const char *indent) {
    String *out = &shell->output.pending;
    for (const char *margin = ""; *text != '\0'; margin = indent) {
        size_t left = strlen(text),
               size = display_prefix(text, left, greater(line_width(shell), NARROWEST_NAME) - strlen(margin));
        const char *space = size < left ? memrchr(text, ' ', size + 1) : NULL;
        size = space != NULL && space > text ? (size_t)(space - text) : size;
        string_printf(out, "%s%.*s\n", margin, (int)size, text);
        text += size + (text[size] == ' ');
    }
}

static bool read_cell(counterdb_result *result, size_t column, Digest *digest, counterdb_error *error) {
    const char *text;
    PUSH(digest->cells, digest->count, (String){0});
    String *cell = &digest->cells[digest->count - 1];
    if (counterdb_is_null(result, column))
        return true;
    if (!counterdb_get_text(result, column, &text, error))
        return false;
    if (digest->is_number[column])
        put_magnitude(cell, strtod(text, NULL));
    else
        string_put_one_line(cell, text);
    digest->widths[column] = greater(digest->widths[column], greater(width_of(cell), width_of(&digest->cells[column])));
    return true;
}

static bool read_digest(counterdb_result *result, Digest *digest, counterdb_error *error) {
    digest->columns = counterdb_column_count(result);
    for (size_t i = 0; i < digest->columns; i++) {
        PUSH(digest->cells, digest->count, (String){0});
        string_put(&digest->cells[i], counterdb_column_name(result, i));
        digest->is_number[i] = counterdb_column_type(result, i) != COUNTERDB_TEXT;
    }
    counterdb_step step;
    while ((step = counterdb_next(result, error)) == COUNTERDB_MORE)
        for (size_t i = 0; i < digest->columns; i++)
            if (!read_cell(result, i, digest, error))
                return false;
    return step == COUNTERDB_DONE;
}

/* A name that is too long for its column gets a line of its own. */
static void put_row(Shell *shell, const Digest *digest, const String *row) {
    String *out = &shell->output.pending;
    bool fits = width_of(&row[1]) <= digest->widths[1];
    if (!fits) {
        SCOPED String name = {0};
        string_printf(&name, " %s", row[1].data);
        put_wrapped(shell, name.data, " ");
    }
    for (size_t i = 1; i < digest->columns; i++) {
        if (digest->widths[i] == 0)
            continue;
        const char *text = i > 1 || fits ? string_get(&row[i]) : "";
        string_put(out, i == 1 ? " " : shell->output.terminal ? " │ " : " | ");
        size_t padding = digest->widths[i] - display_width(text, strlen(text));
        string_repeat(out, " ", digest->is_number[i] ? padding : 0);
        string_put(out, text);
        string_repeat(out, " ", digest->is_number[i] ? 0 : padding);
    }
    while (out->data[out->size - 1] == ' ')
        string_resize(out, out->size - 1);
    string_put(out, "\n");
}

static void put_heading(Shell *shell, const Digest *digest, const String *title) {
    put_wrapped(shell, string_get(title), "  ");
    if (shell->rows_only)
        return;
    const char *rule = shell->output.terminal ? "─" : "-";
    put_row(shell, digest, digest->cells);
    for (size_t i = 1; i < digest->columns; i++)
        if (digest->widths[i] > 0) {
            string_put(&shell->output.pending, i == 1 ? rule : shell->output.terminal ? "─┼─" : "-+-");
            string_repeat(&shell->output.pending, rule, digest->widths[i]);
        }
    string_put(&shell->output.pending, "\n");
}

static void put_digest(Shell *shell, Digest *digest) {
    size_t others = 1, columns = digest->columns;
    for (size_t i = 2; i < columns; i++)
        others += digest->widths[i] > 0 ? digest->widths[i] + strlen(" | ") : 0;
    digest->widths[1] = lesser(digest->widths[1], greater(line_width(shell), others + NARROWEST_NAME) - others);
    for (const String *row = digest->cells + columns, *end = digest->cells + digest->count; row < end; row += columns) {
        if (row == digest->cells + columns || strcmp(string_get(row), string_get(row - columns)) != 0)
            put_heading(shell, digest, row);
        put_row(shell, digest, row);
        if (row + columns == end || strcmp(string_get(row), string_get(row + columns)) != 0)
            string_put(&shell->output.pending, "\n");
    }
}

static bool present_sections(Shell *shell, counterdb_result *result, void *context, counterdb_error *error) {
    Digest digest = {0};
    bool ok = read_digest(result, &digest, error);
    if (ok)
        put_digest(shell, &digest);
    while (digest.count > 0)
        string_free(&digest.cells[--digest.count]);
    free(digest.cells);
    return ok;
}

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

static bool show(Shell *shell, const char *function, const char *columns, const char *arguments, size_t most) {
    bool for_reading = shell->format == FORMAT_TABLE;
    return present_call(shell, for_reading ? columns : "*", function, arguments, most,
                        for_reading ? present_sections : present_result);
}

bool command_summary(Shell *shell, const char *arguments) {
    return present_call(shell, "note", "summary_notes", arguments, 1, present_notes) &&
           show(shell, "summary",
                "concat_ws(', ', " COMMAND_TITLE
                ", 'cgroup ' || cgroup, section, scope), event || coalesce(' (' || unit || ')', '') AS event, total,"
                " CASE WHEN max(runs) OVER () > 1 THEN runs END AS runs, CASE WHEN runs > 1 THEN per_run END AS "
                "per_run, per_second,"
                " CASE WHEN min(running_pct) OVER () < 100 THEN running_pct END AS running_pct, mean, minimum, maximum",
                arguments, 1) &&
           show(shell, "summary_metrics",
                "concat_ws(', ', " COMMAND_TITLE ", 'cgroup ' || cgroup, section, scope), metric, value, pmu, mode",
                arguments, 1);
}

bool command_compare(Shell *shell, const char *arguments) {
    if (count_words(arguments) != 2)
        return shell_fail(shell, "\\compare needs two recordings, each by its name, its number or a tag");
    return show(shell, "compare",
                "command, event, \"before\", \"after\", CASE WHEN change_pct > 0 THEN '+' ELSE '' END || "
                "round(change_pct, 1) || "
                "'%' || coalesce(' ±' || round((high_pct - low_pct) / 2, 1), '') AS change,"
                " verdict",
                arguments, 2);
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
