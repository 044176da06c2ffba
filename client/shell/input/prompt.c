/* The prompt: line editing with readline, and a history in which each entry is a whole statement. */
#include "client/shell/shell.h"
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <readline/history.h>
#include <readline/readline.h>
#include <stdlib.h>
#include <unistd.h>

/* The file has a line for each entry, so an entry's own newlines are stored as this byte, as psql stores them. */
enum { HISTORY_ENTRIES = 5000, STORED_NEWLINE = '\001' };
enum { SIGNAL_CHECK_MS = 250 };

static String history_path;
static char *accepted_line;
static bool line_is_complete;

static void replace_bytes(char *text, char from, char to) {
    while ((text = strchr(text, from)) != NULL)
        *text++ = to;
}

static void load_history(void) {
    const char *chosen = getenv("COUNTERDB_HISTORY"), *home = getenv("HOME");
    if (chosen == NULL && home == NULL)
        return;
    string_printf(&history_path, "%s%s", chosen != NULL ? chosen : home, chosen != NULL ? "" : "/.counterdb_history");
    read_history(history_path.data);
    if (history_length > 2 * HISTORY_ENTRIES)
        history_truncate_file(history_path.data, HISTORY_ENTRIES);
    for (HIST_ENTRY **entry = history_list(); entry != NULL && *entry != NULL; entry++)
        replace_bytes((*entry)->line, STORED_NEWLINE, '\n');
}

/* The word itself, or a URL's user:password@. */
static bool may_hold_password(const char *text) {
    for (const char *url = text; (url = strstr(url, "://")) != NULL;) {
        url += strlen("://");
        if (url[strcspn(url, ":/ ")] == ':' && url[strcspn(url, "@ \n")] == '@')
            return true;
    }
    return strcasestr(text, "passw") != NULL;
}

/* Appending each entry at once loses nothing to a crash or to another shell. */
static void store_entry(String *entry) {
    int fd = open(history_path.data, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    replace_bytes(entry->data, '\n', STORED_NEWLINE);
    dprintf(fd, "%s\n", entry->data);
    close(fd);
}

void prompt_remember(const Shell *shell, const char *text) {
    SCOPED String entry = {0};
    string_put(&entry, text);
    while (ends_with(entry.data, "\n"))
        string_resize(&entry, entry.size - 1);
    const HIST_ENTRY *latest = history_get(history_base + history_length - 1);
    if (!shell->interactive || *skip_space(entry.data) == '\0' ||
        (latest != NULL && strcmp(latest->line, entry.data) == 0))
        return;
    add_history(entry.data);
    if (history_path.size > 0 && entry.data[0] != ' ' && !may_hold_password(entry.data))
        store_entry(&entry);
}

static void accept_line(char *line) {
    accepted_line = line;
    line_is_complete = true;
    rl_callback_handler_remove();
}

static void abandon_line(void) {
    rl_free_line_state();
    rl_callback_sigcleanup();
    rl_point = rl_end;
    rl_redisplay();
    rl_crlf();
    rl_callback_handler_remove();
}

char *prompt_read_line(const char *prompt) {
    accepted_line = NULL;
    line_is_complete = false;
    rl_callback_handler_install(prompt, accept_line);
    while (!line_is_complete && !interrupted) {
        /* Readline notes signals, and passes them on here. The time-out is for one that did not end the wait. */
        int ready = poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, SIGNAL_CHECK_MS);
        rl_check_signals();
        if (ready > 0 && !interrupted)
            rl_callback_read_char();
    }
    if (!line_is_complete)
        abandon_line();
    return accepted_line;
}

static void make_prompt(const Shell *shell, String *prompt) {
    static const char *const MARKS[] = {"", "*", "!"};
    const Scanner *scanner = &shell->scanner;
    int state = scanner->comment_depth > 0   ? '*'
                : scanner->closer[0] != '\0' ? scanner->closer[0]
                : shell->query.size > 0      ? '-'
                                             : '=';
    bool colour = display_has_colour(STDOUT_FILENO);
    string_clear(prompt);
    string_printf(prompt, "%scounterdb%c%s>%s ", colour ? "\001" STYLE_BOLD "\002" : "", state,
                  MARKS[counterdb_get_state(shell->db)], colour ? "\001" STYLE_PLAIN "\002" : "");
}

static bool is_midway(const Shell *shell) { return shell->query.size > 0 || scanner_is_open(&shell->scanner); }

/* The words that people try first. */
static const char *translate(const Shell *shell, const char *line) {
    if (is_midway(shell))
        return line;
    size_t size = strcspn(line, " ;");
    Token word = {TOKEN_WORD, line, line[size + strspn(line + size, " ;")] == '\0' ? size : 0};
    return token_is(word, "quit") || token_is(word, "exit") ? "\\q" : token_is(word, "help") ? "\\?" : line;
}

static void start_readline(Shell *shell) {
    setlocale(LC_CTYPE, "");
    if (MB_CUR_MAX == 1)
        setenv("LC_CTYPE", "C.UTF-8", true); /* Statements are UTF-8, and readline goes by the environment. */
    rl_readline_name = "counterdb";
    rl_outstream = stdout;
    rl_persistent_signal_handlers = true;
    rl_change_environment = false;
    completion_install(shell);
    load_history();
}

void shell_interact(Shell *shell) {
    SCOPED String prompt = {0}, entry = {0}, typed = {0};
    shell->interactive = true;
    shell->stop_on_error = false;
    start_readline(shell);
    while (!shell->finished) {
        make_prompt(shell, &prompt);
        interrupted = false;
        char *line = prompt_read_line(prompt.data);
        if (line != NULL) {
            string_printf(&entry, "%s\n", line);
            string_clear(&typed);
            string_printf(&typed, "%s\n", translate(shell, line));
            shell_feed(shell, typed.data);
            free(line);
        } else if (!interrupted) {
            puts("\\q");
            shell->finished = true;
        }
        if (interrupted)
            shell_reset_query(shell);
        if (!is_midway(shell) || shell->finished) {
            prompt_remember(shell, string_get(&entry));
            string_clear(&entry);
        }
    }
    string_free(&history_path);
    interrupted = false;
    shell->failed = false; /* The user has seen each error. */
}
