/* The commands that handle the query being typed, scripts, and the world outside. */
#include "client/shell/commands/commands.h"
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

bool command_quit(Shell *shell, const char *arguments) {
    shell->finished = true;
    return true;
}

static void echo_to(FILE *stream, const char *arguments) {
    SCOPED String word = {0}, line = {0};
    bool newline = !starts_with(arguments, "-n ");
    arguments += newline ? 0 : 3;
    while (next_word(&arguments, &word)) {
        string_add_printable(&line, word.data, word.size);
        string_put(&line, *arguments != '\0' ? " " : "");
    }
    string_put(&line, newline ? "\n" : "");
    fputs(line.data, stream);
}

bool command_echo(Shell *shell, const char *arguments) {
    echo_to(stdout, arguments);
    if (fflush(stdout) == 0)
        return true;
    shell->finished |= errno == EPIPE;
    return errno == EPIPE || shell_fail(shell, "could not write the output: %m");
}

bool command_warn(Shell *shell, const char *arguments) {
    echo_to(stderr, arguments);
    return true;
}

bool command_include(Shell *shell, const char *arguments) {
    SCOPED String path = {0};
    if (!next_path(&arguments, &path))
        return shell_fail(shell, "\\i needs a file");
    return expect_end(shell, arguments) && shell_run_file(shell, path.data);
}

bool command_connect(Shell *shell, const char *arguments) {
    SCOPED String location = {0};
    if (!next_path(&arguments, &location))
        return shell_fail(shell, "\\c needs a directory or a URL");
    if (!expect_end(shell, arguments) || !shell_connect(shell, location.data))
        return false;
    shell_confirm(shell, "Connected.");
    return true;
}

bool command_cd(Shell *shell, const char *arguments) {
    SCOPED String path = {0};
    arguments = *arguments != '\0' ? arguments : "~";
    next_path(&arguments, &path);
    return expect_end(shell, arguments) &&
           (chdir(path.data) == 0 || shell_fail(shell, "could not change to \"%s\": %m", path.data));
}

bool command_system(Shell *shell, const char *arguments) {
    return system(*arguments != '\0' ? arguments : "exec \"${SHELL:-sh}\"") != -1 ||
           shell_fail(shell, "could not run the command: %m");
}

bool command_print(Shell *shell, const char *arguments) {
    const String *query = shell->query.size > 0 ? &shell->query : &shell->last_query;
    const char *text = query->size > 0 ? query->data : "Query buffer is empty.";
    shell_begin_output(shell);
    output_data(&shell->output, text, strlen(text));
    string_put(&shell->output.pending, ends_with(text, "\n") ? "" : "\n");
    return shell_end_output(shell);
}

bool command_reset(Shell *shell, const char *arguments) {
    shell_reset_query(shell);
    shell_confirm(shell, "Query buffer reset (cleared).");
    return true;
}

bool command_go(Shell *shell, const char *arguments) {
    const char *sql = command_sql(shell, "");
    if (sql == NULL || *arguments == '\0')
        return sql != NULL && shell_run(shell, sql);
    Output usual = shell->output, other;
    if (!shell_open_output(shell, arguments, &other))
        return false;
    shell->output = other;
    bool succeeded = shell_run(shell, sql);
    return shell_replace_output(shell, usual) && succeeded;
}

bool command_go_expanded(Shell *shell, const char *arguments) {
    Expanded usual = shell->expanded;
    shell->expanded = EXPANDED_ON;
    bool succeeded = command_go(shell, arguments);
    shell->expanded = usual;
    return succeeded;
}
