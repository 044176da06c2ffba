/* Tab completion: joins readline to the table of commands and to complete_sql. */
#include "client/shell/commands/commands.h"
#include "client/shell/commands/topics.h"
#include "client/shell/input/complete_sql.h"
#include <readline/readline.h>

static Completion current; /* Readline's callbacks take no context. */

/* The backslash of the command that the line holds before `end`; or NULL. */
static const char *find_command(const char *line, size_t end) {
    Scanner scanner = current.shell->scanner;
    const char *found = NULL;
    for (const char *at = line; at < line + end;) {
        Token token = scanner_next(&scanner, at);
        if (found == NULL && token_is(token, "\\"))
            found = at;
        else if (token.kind == TOKEN_SPACE && memchr(at, '\n', token.size) != NULL)
            found = NULL;
        at += token.size;
    }
    return found;
}

static const Command *command_of(const char *backslash) {
    return command_find(backslash + 1, strcspn(backslash + 1, " \t"));
}

static char *choose_word_breaks(void) {
    static char between_arguments[] = " \t\n'\"", within_sql[] = " \t\n'\"(),;:=<>+-*/|!~%";
    const char *backslash = find_command(rl_line_buffer, (size_t)rl_point);
    const Command *command = backslash != NULL ? command_of(backslash) : NULL;
    const char *last_word = memrchr(rl_line_buffer, ' ', (size_t)rl_point);
    bool takes_sql = command != NULL && command->takes == TAKES_SQL && last_word > backslash &&
                     !(command->run == command_copy && strpbrk(last_word, "(,") == NULL);
    return backslash == NULL || takes_sql ? within_sql : between_arguments;
}

static void complete_command_name(void) {
    const Command *command;
    for (size_t i = 0; (command = command_at(i)) != NULL; i++) {
        SCOPED String name = {0};
        string_printf(&name, "\\%s", command->name != NULL ? command->name : "");
        if (command->name != NULL && command->summary != NULL && starts_with(name.data, current.word))
            words_add(&current.matches, name.data);
    }
}

/* `start` is where the SQL begins in the line, and `end` where the word or its quote does. */
static void complete_statement(const char *earlier, const char *start, const char *end) {
    SCOPED String before = {0}, whole = {0};
    string_put(&before, earlier);
    string_add(&before, start, (size_t)(end - start));
    /* Without the word, whose open quote would hide the rest of the line. */
    const char *rest = rl_line_buffer + rl_point;
    string_printf(&whole, "%s x %s", before.data, rest + (current.quote != '\0' && *rest == current.quote));
    complete_sql(&current, before.data, whole.data);
}

static void complete_argument(const Command *command, const char *arguments, const char *end) {
    SCOPED String before = {0};
    string_add(&before, arguments, (size_t)(end - arguments));
    bool is_first = *skip_space(before.data) == '\0';
    if (command->run == command_copy && (ends_with(before.data, " from ") || ends_with(before.data, " to ")))
        current.wants_files = true;
    else if (command->takes == TAKES_SQL)
        complete_statement(command->run == command_copy ? "COPY " : "", arguments, end);
    else if (command->takes == TAKES_TABLE || (command->run == command_import && !is_first))
        offer_tables(&current);
    else if (command->takes == TAKES_FILE)
        current.wants_files = true;
    else if (command->takes == TAKES_RECORDING)
        offer_recordings(&current);
    else if (command->run == command_events || ends_with(before.data, " -e "))
        offer_events(&current);
    else if (command->takes == TAKES_FUNCTION || (command->takes == TAKES_TOPIC && *current.word != '\0'))
        offer_functions(&current, "scalar aggregate window table", "");
    for (size_t i = 0; command->takes == TAKES_TOPIC && is_first && topic_at(i) != NULL; i++)
        offer_word(&current, topic_at(i)->name);
    if (command->choices != NULL && is_first)
        offer_words(&current, command->choices, ' ');
}

/* Readline frees each. */
static char *next_match(const char *word, int index) {
    return current.matches.count > 0 ? current.matches.items[--current.matches.count] : NULL;
}

static char **complete(const char *word, int start, int end) {
    current = (Completion){current.shell, word, (char)rl_completion_quote_character};
    const char *word_start = rl_line_buffer + start - (current.quote != '\0');
    const char *backslash = find_command(rl_line_buffer, (size_t)end);
    const Command *command = backslash != NULL ? command_of(backslash) : NULL;
    if (backslash != NULL && backslash >= word_start)
        complete_command_name();
    else if (command != NULL)
        complete_argument(command, backslash + 1 + strlen(command->name), word_start);
    else if (backslash == NULL)
        complete_statement(string_get(&current.shell->query), rl_line_buffer, word_start);
    rl_attempted_completion_over = !current.wants_files;
    char **matches = rl_completion_matches(word, next_match);
    words_free(&current.matches);
    if (matches != NULL && (ends_with(matches[0], "(") || ends_with(matches[0], ".")))
        rl_completion_suppress_append = true;
    return matches;
}

void completion_install(Shell *shell) {
    current.shell = shell;
    rl_attempted_completion_function = complete;
    rl_completion_word_break_hook = choose_word_breaks;
    rl_completer_quote_characters = "'\"";
    rl_filename_quote_characters = " ";
}
