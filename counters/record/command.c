#include "counters/record/command.h"
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

/* Other threads were lost in the fork, with whatever locks they held: only system calls are safe here. */
static _Noreturn void become(const char *const *arguments, const char *const *environment, int line) {
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            (void)signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    char go = 0;
    if (read(line, &go, 1) == 1)
        execvpe(arguments[0], (char *const *)arguments, (char *const *)environment);
    int failure = errno;
    send(line, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static bool hold(Command *command, const char *const *arguments, const char *const *environment, Error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set_errno(err, "could not start \"%s\"", arguments[0]);
    /* None of the host's handlers may run in the child. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        become(arguments, environment, ends[1]);
    }
    if (pid < 0) {
        error_set_errno(err, "could not start \"%s\"", arguments[0]);
        close(ends[0]);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    *command = (Command){.pid = MAX(pid, 0), .line = ends[0]};
    return pid > 0;
}

bool command_hold(Command *command, const char *const *arguments, const char *variable, Budget *budget, Error *err) {
    size_t count = 0, kept = 0;
    while (environ != NULL && environ[count] != NULL)
        count++;
    const char **environment = (const char **)memory_zeroed(budget, count + 2, sizeof *environment, err);
    if (environment == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], variable, strcspn(variable, "=") + 1) != 0)
            environment[kept++] = environ[i];
    environment[kept] = variable;
    bool ok = hold(command, arguments, environment, err);
    memory_free((void *)environment);
    return ok;
}

static void reap(Command *command, int options) {
    int status = 0;
    pid_t found = 0;
    while ((found = wait4(command->pid, &status, options, &command->usage)) < 0 && errno == EINTR) {
    }
    command->ended = found != 0;
    command->status = found <= 0 ? -1 : WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status);
}

bool command_release(Command *command, const char *program, Error *err) {
    int failure = 0;
    send(command->line, "", 1, MSG_NOSIGNAL);
    while (read(command->line, &failure, sizeof failure) < 0 && errno == EINTR) {
    }
    close(command->line);
    command->line = -1;
    if (failure == 0)
        return true;
    reap(command, 0);
    errno = failure;
    return error_set_errno(err, "could not run \"%s\"", program);
}

void command_check(Command *command) {
    if (!command->ended)
        reap(command, WNOHANG);
}

void command_end(Command *command) {
    if (command->pid == 0)
        return;
    if (command->line >= 0)
        close(command->line);
    command_check(command);
    if (!command->ended) {
        kill(command->pid, SIGKILL);
        reap(command, 0);
    }
}
