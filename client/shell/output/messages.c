/* Errors, notices and confirmations. They quote users' text, so all of it is made printable. */
#include "client/shell/output/progress.h"
#include "client/shell/shell.h"
#include <stdarg.h>
#include <unistd.h>

/* How much of a long line is shown, in bytes before the fault and in columns after it. */
enum { BYTES_BEFORE = 60, COLUMNS_AFTER = 40 };

static void put_labelled(String *text, const char *style, const char *label, const char *message) {
    bool colour = display_has_colour(STDERR_FILENO);
    string_printf(text, "%s%s:%s ", colour ? style : "", label, colour ? STYLE_PLAIN : "");
    string_add_printable(text, message, strlen(message));
    string_put(text, "\n");
}

static void put_source(String *text, const char *begin, const char *end) {
    while (begin < end) {
        size_t size = lesser(strcspn(begin, "\t\r"), (size_t)(end - begin));
        string_add_printable(text, begin, size);
        begin += size;
        if (begin < end)
            string_put(text, " "), begin++;
    }
}

static void put_caret(String *text, const char *sql, size_t offset) {
    const char *fault = sql + offset, *line = sql;
    size_t number = 1;
    for (const char *at = sql; at < fault; at++)
        if (*at == '\n')
            line = at + 1, number++;
    const char *begin = fault - line > BYTES_BEFORE + 10 ? fault - BYTES_BEFORE : line, *end = strchrnul(fault, '\n');
    while (begin < fault && (*begin & 0xC0) == 0x80)
        begin++;
    size_t start = text->size;
    string_printf(text, "LINE %zu: %s", number, begin > line ? "..." : "");
    put_source(text, begin, fault);
    size_t column = display_width(text->data + start, text->size - start);
    const char *cut = fault + display_prefix(fault, (size_t)(end - fault),
                                             COLUMNS_AFTER + BYTES_BEFORE - lesser(column, BYTES_BEFORE));
    put_source(text, fault, cut);
    string_printf(text, "%s\n%*s^\n", cut < end ? "..." : "", (int)column, "");
}

bool shell_report(Shell *shell, const counterdb_error *error, const char *sql) {
    SCOPED String text = {0};
    put_labelled(&text, STYLE_ERROR, "ERROR", error->message);
    if (sql != NULL && error->position > 0)
        put_caret(&text, sql, lesser(error->position - 1, strlen(sql)));
    if (error->hint[0] != '\0')
        put_labelled(&text, STYLE_BOLD, "HINT", error->hint);
    if (shell->script != NULL && shell->script->name != NULL && shell->script->line > 0) {
        SCOPED String place = {0};
        string_printf(&place, "%s, line %zu", shell->script->name, shell->query_line);
        put_labelled(&text, STYLE_BOLD, "CONTEXT", place.data);
    }
    progress_print(text.data);
    shell->failed = true;
    return false;
}

bool shell_fail(Shell *shell, const char *format, ...) {
    counterdb_error error = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    return shell_report(shell, &error, NULL);
}

bool shell_refuse_option(Shell *shell, int problem, char **argv, const char *program) {
    const char letter[] = {'-', (char)optopt, '\0'};
    const char *option = starts_with(argv[optind - 1], "--") || optopt == 0 ? argv[optind - 1] : letter;
    return shell_fail(shell, "option %s %s; see %s --help", option, problem == ':' ? "needs a value" : "is not known",
                      program);
}

bool refuse(counterdb_error *error, const char *format, ...) {
    *error = (counterdb_error){0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

void shell_notice(void *shell, const char *message) {
    String *gathered = ((Shell *)shell)->notices;
    if (gathered != NULL) {
        string_printf(gathered, "%s\n", message);
        return;
    }
    SCOPED String text = {0};
    put_labelled(&text, STYLE_BOLD, "NOTICE", message);
    bool is_profile_so_far = strncmp(message, "simulating ", strlen("simulating ")) == 0;
    (is_profile_so_far ? progress_preview : progress_print)(text.data);
}

void shell_confirm(Shell *shell, const char *format, ...) {
    if (shell->quiet || (shell->format != FORMAT_TABLE && !shell->interactive))
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    SCOPED String text = {0};
    string_add_printable(&text, message, strlen(message));
    puts(text.data);
    fflush(stdout);
}
