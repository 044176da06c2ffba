/* Reads scripts by line, and the rows that follow a COPY FROM STDIN in them. */
#include "client/shell/output/progress.h"
#include "client/shell/shell.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { READ_SIZE = 64 << 10, NARROW_PIPE_SIZE = 64 << 10, WIDE_PIPE_SIZE = 1 << 20 };

/* False at the end of the input. */
static bool read_more(Input *input) {
    String *buffer = &input->buffer;
    char *room = string_room(buffer, READ_SIZE) - input->start;
    if (input->start > 0)
        memmove(buffer->data, buffer->data + input->start, buffer->size - input->start);
    buffer->size -= input->start;
    input->start = 0;
    ssize_t count;
    do
        count = read(input->fd, room, READ_SIZE);
    while (count < 0 && errno == EINTR && !interrupted);
    input->failure = count < 0 ? errno : buffer->size > MAX_QUERY_SIZE ? EFBIG : 0;
    string_resize(buffer, buffer->size + (count > 0 ? (size_t)count : 0));
    return count > 0 && input->failure == 0;
}

bool input_read_line(Input *input, String *line) {
    size_t size = 0;
    for (bool complete = false; !complete;) {
        const char *rest = string_get(&input->buffer) + input->start;
        size_t held = input->buffer.size - input->start;
        const char *newline = memchr(rest + size, '\n', held - size);
        size = newline != NULL ? (size_t)(newline + 1 - rest) : held;
        complete = newline != NULL || !read_more(input);
    }
    if (size == 0 || input->failure != 0)
        return false;
    string_add(line, input->buffer.data + input->start, size);
    input->start += size;
    input->line++;
    return true;
}

static bool read_typed_line(Shell *shell, String *line) {
    progress_stop();
    if (!shell->copy_begun)
        progress_print("Enter the rows, and end with \\. on a line of its own.\n");
    char *typed = prompt_read_line(">> ");
    if (typed != NULL)
        string_printf(line, "%s\n", typed);
    free(typed);
    return typed != NULL;
}

/* Adds one of the lines that follow the statement to `copy_line`, or finds their end. */
static void read_data_line(Shell *shell) {
    String *data = &shell->copy_line;
    size_t start = data->size;
    bool more = shell->script != NULL ? input_read_line(shell->script, data) : read_typed_line(shell, data);
    const char *line = string_get(data) + start;
    shell->copy_begun = true;
    shell->copy_ended = !more || (starts_with(line, "\\.") && line[2 + strspn(line + 2, "\r\n")] == '\0');
    if (shell->copy_ended)
        string_resize(data, start);
}

static ptrdiff_t read_directly(const Shell *shell, void *buffer, size_t capacity) {
    bool is_import = shell->copy_is_import && shell->copy_fd == STDIN_FILENO && !isatty(STDIN_FILENO);
    if (is_import)
        shell_note_import(0);
    ssize_t count;
    do
        count = read(shell->copy_fd, buffer, capacity);
    while (count < 0 && errno == EINTR && !interrupted);
    if (count == NARROW_PIPE_SIZE) /* A full pipe: with more room, its writer waits less often. */
        fcntl(shell->copy_fd, F_SETPIPE_SZ, WIDE_PIPE_SIZE);
    if (is_import && count > 0)
        shell_note_import((size_t)count);
    return count;
}

ptrdiff_t shell_read_data(void *context, void *buffer, size_t capacity) {
    Shell *shell = context;
    if (shell->copy_fd >= 0)
        return read_directly(shell, buffer, capacity);
    String *data = &shell->copy_line;
    while (!shell->copy_ended && data->size < lesser(capacity, READ_SIZE))
        read_data_line(shell);
    errno = interrupted ? EINTR : shell->script != NULL ? shell->script->failure : 0;
    if (errno != 0)
        return -1;
    size_t size = lesser(capacity, data->size);
    if (size > 0) {
        memcpy(buffer, data->data, size);
        memmove(data->data, data->data + size, data->size - size);
        string_resize(data, data->size - size);
    }
    return (ptrdiff_t)size;
}

static bool is_copy_from_stdin(const char *sql) {
    if (strncasecmp(skip_space(sql), "copy", 4) != 0)
        return false;
    size_t count;
    Token *tokens = scan_tokens(sql, &count);
    bool found = false;
    for (size_t i = 3; i < count && !token_is(tokens[1], "("); i++)
        found |= token_is(tokens[i - 1], "from") && token_is(tokens[i], "stdin");
    free(tokens);
    return found;
}

void shell_begin_data(Shell *shell, const char *sql) {
    bool commands_are_input = shell->script != NULL ? shell->script->name == NULL : shell->interactive;
    shell->copy_begun = shell->script != NULL && shell->copy_fd < 0 && is_copy_from_stdin(sql);
    shell->copy_ended = shell->copy_wrote = false;
    shell->copy_is_import = strncasecmp(skip_space(sql), "import", 6) == 0;
    if (shell->copy_fd < 0 && !commands_are_input && !shell->copy_begun)
        shell->copy_fd = STDIN_FILENO;
}

void shell_end_data(Shell *shell) {
    /* Rows that a failed statement left must not be run as SQL. */
    while (shell->copy_begun && !shell->copy_ended && shell->script != NULL) {
        string_clear(&shell->copy_line);
        read_data_line(shell);
    }
    string_clear(&shell->copy_line);
    shell->copy_fd = -1;
    shell_end_import();
}
