#include "client/shell/output/output.h"
#include "client/shell/output/progress.h"
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Small enough that a reader works while we do, and large enough that system calls do not show. */
enum { DRAIN_SIZE = 32 << 10, PIPE_SIZE = 1 << 20 };

static void attach(Output *output, int fd) {
    struct stat status;
    bool known = fstat(fd, &status) == 0;
    output->fd = fd;
    output->is_file = known && S_ISREG(status.st_mode);
    output->terminal = isatty(fd);
    output->colour = output->terminal && display_has_colour(fd);
    output->is_narrow_pipe = known && S_ISFIFO(status.st_mode);
}

void output_open_standard(Output *output) {
    *output = (Output){0};
    attach(output, STDOUT_FILENO);
}

bool output_open(Output *output, const char *target) {
    bool is_command = target[0] == '|';
    FILE *stream = is_command ? popen(target + 1, "we") : fopen(target, "we");
    if (stream == NULL)
        return false;
    *output = (Output){.stream = stream, .is_command = is_command};
    attach(output, fileno(stream));
    return true;
}

bool output_close(Output *output) {
    string_free(&output->pending);
    return output->stream == NULL || (output->is_command ? pclose(output->stream) : fclose(output->stream)) != -1;
}

void output_begin(Output *output, bool may_page) {
    struct winsize size = {0};
    output->columns = output->rows = SIZE_MAX;
    if (output->terminal) {
        ioctl(output->fd, TIOCGWINSZ, &size);
        output->columns = size.ws_col > 0 ? size.ws_col : 80;
        output->rows = size.ws_row > 0 ? size.ws_row : 24;
    }
    output->may_page = may_page && output->terminal;
    output->begun = false;
    output->failure = 0;
}

static bool outgrows_screen(const Output *output) {
    const char *at = string_get(&output->pending);
    size_t lines = 0;
    while (lines + 1 < output->rows && (at = strchr(at, '\n')) != NULL)
        at++, lines++;
    return lines + 1 >= output->rows || output->pending.size >= DRAIN_SIZE;
}

static FILE *start_pager(void) {
    const char *command = getenv("COUNTERDB_PAGER");
    if (command == NULL)
        command = getenv("PAGER");
    if (command == NULL)
        command = "for pager in less more cat; do command -v $pager >/dev/null && exec $pager; done";
    setenv("LESS", "FRSX", false);
    setenv("LESSCHARSET", "utf-8", false);
    return *skip_space(command) != '\0' ? popen(command, "we") : NULL;
}

static void write_all(Output *output, const char *data, size_t size) {
    int fd = output->pager != NULL ? fileno(output->pager) : output->fd;
    for (size_t done = 0; done < size && output->failure == 0;) {
        ssize_t count = write(fd, data + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            output->failure = errno;
    }
}

static void write_pending(Output *output) {
    if (output->pending.size > 0 && !output->is_file)
        progress_stop();
    if (output->is_narrow_pipe && output->pending.size >= DRAIN_SIZE) {
        fcntl(output->fd, F_SETPIPE_SZ, PIPE_SIZE);
        output->is_narrow_pipe = false;
    }
    if (output->may_page && outgrows_screen(output))
        output->pager = start_pager();
    output->may_page = false;
    output->begun = true;
    write_all(output, output->pending.data, output->pending.size);
    string_clear(&output->pending);
}

bool output_drain(Output *output) {
    if (output->pending.size >= DRAIN_SIZE)
        write_pending(output);
    errno = output->failure;
    return output->failure == 0;
}

bool output_data(Output *output, const char *data, size_t size) {
    if (output->terminal)
        string_add_printable(&output->pending, data, size);
    else if (output->begun && output->pending.size == 0 && size >= DRAIN_SIZE)
        write_all(output, data, size);
    else
        string_add(&output->pending, data, size);
    return output_drain(output);
}

bool output_end(Output *output) {
    write_pending(output);
    if (output->pager != NULL) {
        pclose(output->pager);
        output->pager = NULL;
        output->failure = 0;
    }
    errno = output->failure;
    return output->failure == 0 || output->failure == EPIPE;
}

void output_styled(Output *output, const char *style, const char *text) {
    string_put(&output->pending, output->colour ? style : "");
    string_put(&output->pending, text);
    string_put(&output->pending, output->colour ? STYLE_PLAIN : "");
}
