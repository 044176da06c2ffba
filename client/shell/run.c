/* Runs one statement, and shows its result in the chosen format. */
#include "client/shell/output/progress.h"
#include "client/shell/output/table.h"
#include <errno.h>

void shell_begin_output(Shell *shell) { output_begin(&shell->output, shell->interactive && !shell->no_pager); }

bool shell_end_output(Shell *shell) {
    if (!output_end(&shell->output))
        return shell_fail(shell, "could not write the output: %m");
    shell->finished |= shell->output.failure == EPIPE && shell->output.stream == NULL;
    return true;
}

static size_t first_line_size(const char *csv) {
    size_t size = 0;
    for (bool quoted = false; quoted || csv[size] != '\n'; size++)
        quoted ^= csv[size] == '"';
    return size + 1;
}

static bool present_csv(Shell *shell, counterdb_result *result, counterdb_error *error) {
    counterdb_text lines;
    counterdb_step step;
    bool skips_header = shell->rows_only;
    for (; (step = counterdb_next_lines(result, COUNTERDB_CSV, &lines, error)) == COUNTERDB_MORE;
         skips_header = false) {
        size_t skipped = skips_header ? first_line_size(lines.data) : 0;
        if (!output_data(&shell->output, lines.data + skipped, lines.size - skipped))
            break;
    }
    return step != COUNTERDB_FAILED;
}

/* Bare values with bars between, for `$(counterdb -At -c ...)`. */
static bool present_unaligned(Shell *shell, counterdb_result *result, counterdb_error *error) {
    size_t count = counterdb_column_count(result);
    counterdb_step step = shell->rows_only ? counterdb_next(result, error) : COUNTERDB_MORE;
    for (bool is_header = !shell->rows_only; step == COUNTERDB_MORE; is_header = false) {
        for (size_t i = 0; i < count; i++) {
            const char *text = is_header ? counterdb_column_name(result, i) : string_get(&shell->null_text);
            if (!counterdb_is_null(result, i) && !counterdb_get_text(result, i, &text, error))
                return false;
            if (!output_data(&shell->output, text, strlen(text)))
                return true;
            string_put(&shell->output.pending, i + 1 < count ? "|" : "\n");
        }
        step = counterdb_next(result, error);
    }
    return step == COUNTERDB_DONE;
}

/* An array with an object on each line. */
static bool present_json(Shell *shell, counterdb_result *result, counterdb_error *error) {
    Output *output = &shell->output;
    counterdb_text lines;
    counterdb_step step;
    const char *separator = "";
    string_put(&output->pending, "[");
    while ((step = counterdb_next_lines(result, COUNTERDB_JSON_LINES, &lines, error)) == COUNTERDB_MORE) {
        for (const char *line = lines.data, *end = line + lines.size; line < end; separator = ",\n ") {
            const char *newline = memchr(line, '\n', (size_t)(end - line));
            string_put(&output->pending, separator);
            if (!output_data(output, line, (size_t)(newline - line)))
                return true;
            line = newline + 1;
        }
    }
    string_put(&output->pending, step == COUNTERDB_DONE ? "]\n" : "\n");
    return step == COUNTERDB_DONE;
}

bool present_report(Shell *shell, counterdb_result *result, void *context, counterdb_error *error) {
    if (shell->format != FORMAT_TABLE)
        return present_result(shell, result, context, error);
    counterdb_step step;
    SCOPED String line = {0};
    while ((step = counterdb_next(result, error)) == COUNTERDB_MORE && output_drain(&shell->output)) {
        const char *text = "";
        if (!counterdb_is_null(result, 0) && !counterdb_get_text(result, 0, &text, error))
            return false;
        string_clear(&line);
        string_add_printable(&line, text, strlen(text));
        bool hottest = strstr(line.data, "◀") != NULL;
        if (hottest)
            output_styled(&shell->output, STYLE_BOLD, line.data);
        string_printf(&shell->output.pending, "%s\n", hottest ? "" : line.data);
    }
    string_put(&shell->output.pending, "\n");
    return step != COUNTERDB_FAILED;
}

bool present_result(Shell *shell, counterdb_result *result, void *context, counterdb_error *error) {
    size_t columns = counterdb_column_count(result);
    if (columns == 0) {
        progress_stop();
        if (counterdb_result_tag(result)[0] != '\0' && !shell->copy_wrote)
            shell_confirm(shell, "%s", counterdb_result_tag(result));
        return true;
    }
    switch (shell->format) {
    case FORMAT_CSV: return present_csv(shell, result, error);
    case FORMAT_JSON: return present_json(shell, result, error);
    case FORMAT_UNALIGNED: return present_unaligned(shell, result, error);
    case FORMAT_MARKDOWN: return table_print_markdown(shell, result, error);
    default:
        if (columns == 1 && strcmp(counterdb_column_name(result, 0), "QUERY PLAN") == 0)
            return present_report(shell, result, context, error);
        return table_print(shell, result, false, error);
    }
}

bool present_digest(Shell *shell, counterdb_result *result, void *context, counterdb_error *error) {
    return shell->format == FORMAT_TABLE ? table_print(shell, result, true, error)
                                         : present_result(shell, result, context, error);
}

static void print_time(const Shell *shell, double seconds) {
    FILE *stream = shell->format == FORMAT_TABLE ? stdout : stderr;
    fprintf(stream, "Time: %.3f ms\n", seconds * 1000);
    fflush(stream);
}

bool shell_present(Shell *shell, const char *sql, const char *typed, Presenter *presenter, void *context) {
    counterdb_error error;
    double started = seconds_now();
    shell_begin_output(shell);
    shell_begin_data(shell, sql);
    progress_start(shell->db);
    counterdb_result *result = counterdb_query(shell->db, sql, &error);
    bool succeeded = result != NULL && presenter(shell, result, context, &error);
    double elapsed = seconds_now() - started;
    progress_stop();
    if (!succeeded && !shell->output.begun)
        string_clear(&shell->output.pending); /* Show no part of a failed result. */
    succeeded |= shell->output.failure != 0;  /* A failed write is the real cause; see below. */
    bool written = shell_end_output(shell);
    counterdb_result_free(result);
    shell_end_data(shell);
    if (!succeeded) {
        size_t hidden = typed != NULL ? strlen(sql) - strlen(typed) : 0;
        error.position = error.position > hidden ? error.position - (uint32_t)hidden : 0;
        return shell_report(shell, &error, typed);
    }
    if (shell->timing)
        print_time(shell, elapsed);
    return written;
}

bool shell_run(Shell *shell, const char *sql) { return shell_present(shell, sql, sql, present_result, NULL); }

bool shell_run_generated(Shell *shell, const char *sql) {
    return shell_present(shell, sql, NULL, present_result, NULL);
}
