/* Cuts lines from any source into statements and commands, and runs them. */
#include "client/shell/commands/commands.h"
#include <fcntl.h>
#include <unistd.h>

enum { MAX_SCRIPT_DEPTH = 64 };

/* A closed pipe must not end the shell in the middle of a group of statements. */
static bool should_stop(const Shell *shell) { return (shell->finished && !shell->in_group) || interrupted; }

void shell_reset_query(Shell *shell) {
    string_clear(&shell->query);
    shell->scanner = (Scanner){0};
}

bool shell_take_query(Shell *shell) {
    if (shell->query.size > 0) {
        shell_expand_variables(shell, &shell->query);
        String older = shell->last_query;
        shell->last_query = shell->query;
        shell->query = older;
        shell->last_runner = shell_run;
        shell_reset_query(shell);
    }
    return shell->last_query.size > 0;
}

static void echo_input(Shell *shell, const char *text) {
    if (!shell->echo_input || shell->interactive)
        return;
    SCOPED String printable = {0};
    string_add_printable(&printable, text, strlen(text));
    shell_begin_output(shell);
    output_styled(&shell->output, STYLE_BOLD, printable.data);
    string_put(&shell->output.pending, ends_with(text, "\n") ? "" : "\n");
    shell_end_output(shell);
}

static bool run_unseen(Shell *shell, const char *sql) {
    counterdb_error error;
    return counterdb_execute(shell->db, sql, &error) || shell_report(shell, &error, NULL);
}

static bool commit_group(Shell *shell) {
    bool was_in_group = shell->in_group;
    shell->in_group = false;
    return !was_in_group || run_unseen(shell, "COMMIT");
}

static bool holds_a_statement(const char *text) {
    Scanner scanner = {0};
    for (Token token; *text != '\0'; text += token.size)
        if ((token = scanner_next(&scanner, text)).kind != TOKEN_SPACE && !token_is(token, ";"))
            return !token_is(token, "\\");
    return false;
}

/* As in psql, the statements of one -c commit together. Their group opens at the first that may write, if `rest` has
 * more, and commits before anything that must see it committed. */
static bool join_group(Shell *shell, const char *sql, const char *rest) {
    if (shell->script != NULL || shell->interactive)
        return true;
    Token verb = scanner_next(&(Scanner){0}, sql);
    if (token_is_among(verb, " begin start backup checkpoint discard "))
        return commit_group(shell);
    if (counterdb_get_state(shell->db) != COUNTERDB_IDLE || !holds_a_statement(rest) ||
        token_is_among(verb, " select table values show set reset commit end rollback abort savepoint "))
        return true;
    return shell->in_group = run_unseen(shell, "BEGIN");
}

/* `rest` is the text that follows it. */
static bool run_query(Shell *shell, const char *rest) {
    if (shell->query.size == 0)
        return true;
    shell_take_query(shell);
    const char *sql = shell->last_query.data;
    echo_input(shell, sql);
    bool succeeded = join_group(shell, sql, rest) && shell_run(shell, sql);
    shell->in_group &= counterdb_get_state(shell->db) != COUNTERDB_IDLE;
    return succeeded;
}

static bool run_command_line(Shell *shell, const char *text, size_t size) {
    SCOPED String line = {0};
    string_add(&line, text, size);
    if (shell->echo_input && !starts_with(line.data, "\\echo")) {
        SCOPED String typed = {0};
        string_printf(&typed, "%s%s", string_get(&shell->query), line.data);
        echo_input(shell, typed.data);
    }
    return commit_group(shell) && command_run(shell, line.data);
}

bool shell_feed(Shell *shell, const char *lines) {
    bool succeeded = true;
    const char *kept = lines; /* From here to `at` belongs to the query, and is added in one go. */
    const char *at = lines;
    while (*at != '\0' && !should_stop(shell) && (succeeded || !shell->stop_on_error)) {
        Token token = scanner_next(&shell->scanner, at);
        bool first = shell->query.size == 0 && kept == at;
        char symbol = token.kind == TOKEN_SYMBOL ? *at : '\0';
        if (first && shell->script != NULL)
            shell->query_line = shell->script->line;
        if (first && (token.kind == TOKEN_SPACE || symbol == ';')) {
            kept = at += token.size;
        } else if (symbol == ';') {
            string_add(&shell->query, kept, (size_t)(++at - kept));
            succeeded &= run_query(shell, at);
            kept = at;
        } else if (symbol == '\\') {
            string_add(&shell->query, kept, (size_t)(at - kept));
            kept = strchrnul(at, '\n');
            succeeded &= run_command_line(shell, at, (size_t)(kept - at));
            at = kept;
        } else {
            at += token.size;
        }
    }
    string_add(&shell->query, kept, (size_t)(at - kept));
    return succeeded;
}

/* The last statement needs no semicolon. */
static bool finish_input(Shell *shell, bool succeeded) {
    if (!should_stop(shell) && (succeeded || !shell->stop_on_error)) {
        if (shell->query.size == 0 && shell->scanner.comment_depth > 0)
            succeeded = shell_fail(shell, "unterminated /* comment");
        succeeded &= run_query(shell, "");
    }
    shell_reset_query(shell);
    return succeeded;
}

bool shell_run_text(Shell *shell, const char *text) {
    const char *start = skip_space(text);
    bool is_command = *start == '\\';
    bool succeeded = is_command ? run_command_line(shell, start, strlen(start)) : shell_feed(shell, text);
    if (finish_input(shell, succeeded) && !interrupted)
        return commit_group(shell);
    if (shell->in_group)
        shell_notice(shell, "the statements of one -c commit together, so the earlier ones are rolled back");
    return false;
}

static bool run_lines(Shell *shell, Input *input) {
    SCOPED String line = {0};
    bool succeeded = true;
    while (!should_stop(shell) && (succeeded || !shell->stop_on_error) && input_read_line(input, &line)) {
        if (strlen(line.data) != line.size || shell->query.size > MAX_QUERY_SIZE) {
            shell_reset_query(shell);
            shell->query_line = input->line;
            return shell_fail(shell,
                              strlen(line.data) != line.size ? "line %zu has a NUL byte: the input is not UTF-8 text"
                                                             : "the statement at line %zu is longer than 256 MB",
                              input->line);
        }
        succeeded &=
            shell_feed(shell, line.data + (input->line == 1 && starts_with(line.data, "\xEF\xBB\xBF") ? 3 : 0));
        string_clear(&line);
    }
    if (input->failure != 0 && !interrupted) {
        shell_reset_query(shell);
        return shell_fail(shell, "could not read the input: %s", strerror(input->failure));
    }
    return finish_input(shell, succeeded);
}

bool shell_run_file(Shell *shell, const char *path) {
    if (shell->script_depth == MAX_SCRIPT_DEPTH)
        return shell_fail(shell, "scripts include one another more than %d deep", MAX_SCRIPT_DEPTH);
    Input input = {.fd = path != NULL ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO, .name = path};
    if (input.fd < 0)
        return shell_fail(shell, "could not open \"%s\": %m", path);
    Input *outer = shell->script;
    shell->script = &input;
    shell->script_depth++;
    bool succeeded = run_lines(shell, &input);
    shell->script_depth--;
    shell->script = outer;
    string_free(&input.buffer);
    if (path != NULL)
        close(input.fd);
    return succeeded;
}
