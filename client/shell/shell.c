/* The shell's life: its connection, Ctrl-C, and its exit status. */
#include "client/shell/shell.h"
#include "client/shell/output/progress.h"
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

volatile sig_atomic_t interrupted;
static _Atomic(counterdb *) cancellable;

/* A pipe that an IMPORT is reading: since when, or else 0; and how much has come. */
static _Atomic double pipe_opened; /* -1 once a Ctrl-C has been let pass. */
static atomic_size_t pipe_bytes;

void shell_note_import(size_t bytes) {
    if (pipe_opened == 0) {
        pipe_bytes = 0;
        pipe_opened = seconds_now();
    }
    pipe_bytes += bytes;
}

void shell_end_import(void) { pipe_opened = 0; }

/* Ctrl-C is how a live `perf stat` is ended, and what it gave must be kept. A file that was being poured in comes far
 * faster, and must not be half loaded. */
static bool is_importing_live(void) {
    enum { LIVE_BYTES_PER_SECOND = 1 << 20 };
    double seconds = seconds_now() - pipe_opened;
    return pipe_opened > 0 && seconds > 0.2 && (double)pipe_bytes < seconds * LIVE_BYTES_PER_SECOND;
}

static void on_interrupt(int number) {
    static const char WAITING[] = "\nNOTICE: Keeping what the pipe gives until it closes. Ctrl-C again discards it.\n";
    int saved = errno;
    if (is_importing_live()) {
        pipe_opened = -1;
        (void)!write(STDERR_FILENO, WAITING, sizeof WAITING - 1);
        errno = saved;
        return;
    }
    counterdb *db = cancellable;
    interrupted = true;
    if (db != NULL)
        counterdb_cancel(db); /* NOLINT(bugprone-signal-handler): it is made for this. */
    errno = saved;
}

/* Unlike ignoring the signal, this is not inherited by the programs that the shell starts. */
static void on_failed_write(int number) {}

/* A file of results would otherwise take a closed stream's number, and be sent its text. Using one still fails. */
static void reserve_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)!open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

void shell_init(Shell *shell) {
    reserve_standard_streams();
    *shell = (Shell){.expanded = EXPANDED_AUTO, .copy_fd = -1};
    output_open_standard(&shell->output);
    struct sigaction carry_on = {.sa_handler = on_failed_write, .sa_flags = SA_RESTART};
    sigaction(SIGPIPE, &carry_on, NULL);
    sigaction(SIGXFSZ, &carry_on, NULL);
}

static bool write_data(void *context, const void *data, size_t size) {
    Shell *shell = context;
    shell->copy_wrote = true;
    return output_data(&shell->output, data, size);
}

bool shell_connect(Shell *shell, const char *location) {
    counterdb_error error;
    counterdb *db = counterdb_open(location, &shell->options, &error);
    if (db == NULL)
        return shell_report(shell, &error, NULL);
    counterdb_set_handlers(db, &(counterdb_handlers){shell, shell_read_data, write_data, shell_notice});
    cancellable = db;
    counterdb_close(shell->db);
    shell->db = db;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    return true;
}

int shell_finish(Shell *shell) {
    cancellable = NULL;
    counterdb_close(shell->db);
    if (!output_close(&shell->output))
        shell_fail(shell, "could not write the output: %m");
    shell_free_variables(shell);
    string_free(&shell->null_text);
    string_free(&shell->query);
    string_free(&shell->last_query);
    string_free(&shell->plot_style);
    string_free(&shell->copy_line);
    return interrupted ? 128 + SIGINT : shell->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
