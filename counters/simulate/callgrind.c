#include "counters/simulate/callgrind.h"
#include "counters/simulate/cost_file.h"
#include "storage/base/text_scan.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COSTS_FILE = FIRST_INPUT + CALLGRIND_INPUTS, LIFE_PIPE, PASSED_FILES };

bool callgrind_find_valgrind(char *path, size_t capacity) {
    const char *folders = secure_getenv("PATH");
    for (const char *at = folders != NULL ? folders : "/usr/local/bin:/usr/bin"; *at != '\0'; at += *at == ':') {
        int size = (int)strcspn(at, ":");
        snprintf(path, capacity, "%.*s/valgrind", size, at);
        if (at[0] == '/' && access(path, X_OK) == 0)
            return true;
        at += size;
    }
    return false;
}

/* Gives the child `files[i]` as descriptor i, and nothing else. They go by way of higher numbers, so that none is
 * overwritten before its turn. */
static int plan_files(posix_spawn_file_actions_t *actions, const int *files, int *copies) {
    int failure = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (int i = STDOUT_FILENO; i < PASSED_FILES && failure == 0; i++) {
        copies[i] = fcntl(files[i], F_DUPFD_CLOEXEC, PASSED_FILES);
        failure = copies[i] < 0 ? errno : posix_spawn_file_actions_adddup2(actions, copies[i], i);
    }
    return failure != 0 ? failure : posix_spawn_file_actions_addclosefrom_np(actions, PASSED_FILES);
}

/* The size of the environment moves the stack, and with it the counts; and it may hold secrets. */
static void choose_environment(char **out, size_t capacity) {
    static const char kept[][20] = {"PATH=", "LD_LIBRARY_PATH=", "VALGRIND_LIB=", "COUNTERDB_ISA=", "TMPDIR="};
    /* Valgrind runs REP STOSB and REP MOVSB a byte at a time, and counts an instruction for each. */
    static char no_string_instructions[] =
        "GLIBC_TUNABLES=glibc.cpu.x86_rep_stosb_threshold=0x7fffffff:glibc.cpu.x86_rep_movsb_threshold=0x7fffffff";
    /* For `guest_run_natively`: the lazy binder would save the real CPU's registers in room for valgrind's. */
    static char bind_now[] = "LD_BIND_NOW=1";
    size_t count = 0;
    out[count++] = no_string_instructions;
    out[count++] = bind_now;
    for (char **variable = environ; variable != NULL && *variable != NULL; variable++)
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            if (count + 1 < capacity && strncmp(*variable, kept[i], strlen(kept[i])) == 0)
                out[count++] = *variable;
    out[count] = NULL;
}

ModelOptions callgrind_model_options(Hierarchy hierarchy, bool with_branches) {
    static const char names[][3] = {"I1", "D1", "LL"};
    const CacheShape shapes[] = {hierarchy.instructions, hierarchy.data, hierarchy.last};
    ModelOptions options = {.with_branches = with_branches};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        snprintf(options.shapes[i], sizeof options.shapes[i], "--%s=%llu,%u,%u", names[i],
                 (unsigned long long)shapes[i].size, shapes[i].ways, shapes[i].line);
    return options;
}

static int spawn(Callgrind *run, const CallgrindJob *job, const posix_spawn_file_actions_t *actions) {
    ModelOptions model = callgrind_model_options(job->hierarchy, job->with_branches);
    char output[64];
    snprintf(output, sizeof output, "--callgrind-out-file=/proc/self/fd/%d", COSTS_FILE);
    const char *arguments[] = {job->valgrind,
                               CALLGRIND_OPTIONS(model),
                               "--valgrind-stacksize=10485760", /* The most that it takes. Native calls run there. */
                               "--instr-atstart=no",
                               output,
                               job->program,
                               NULL};
    char *environment[8];
    choose_environment(environment, COUNT_OF(environment));
    /* In a process group of its own, Ctrl-C at the terminal reaches it only through us. */
    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawn(&run->pid, job->valgrind, actions, &attributes, (char *const *)arguments, environment);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static void close_all(const int *files, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (files[i] >= 0)
            close(files[i]);
}

bool callgrind_start(Callgrind *run, const CallgrindJob *job, Error *err) {
    int life[2] = {-1, -1}, copies[PASSED_FILES];
    memset(copies, -1, sizeof copies);
    run->report = memfd_create("report", MFD_CLOEXEC);
    run->log = memfd_create("log", MFD_CLOEXEC);
    run->costs = memfd_create("costs", MFD_CLOEXEC);
    int failure = run->report < 0 || run->log < 0 || run->costs < 0 || pipe2(life, O_CLOEXEC) != 0 ? errno : 0;
    run->life = life[0];
    int files[PASSED_FILES] = {-1, run->report, run->log, job->inputs[0], job->inputs[1], run->costs, life[1]};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    failure = failure != 0 ? failure : plan_files(&actions, files, copies);
    failure = failure != 0 ? failure : spawn(run, job, &actions);
    posix_spawn_file_actions_destroy(&actions);
    close_all(copies, PASSED_FILES);
    close_all(&life[1], 1);
    if (failure == 0)
        return true;
    close_all((int[]){run->report, run->log, run->costs, run->life}, 4);
    run->pid = 0;
    errno = failure;
    return error_set_errno(err, "could not start valgrind");
}

bool callgrind_wait(const Callgrind *run, int milliseconds) {
    return run->pid == 0 || poll(&(struct pollfd){.fd = run->life, .events = POLLIN}, 1, milliseconds) > 0;
}

void callgrind_end(Callgrind *run) {
    if (run->pid == 0)
        return;
    if (!callgrind_wait(run, 0))
        kill(-run->pid, SIGKILL);
    while (waitpid(run->pid, NULL, 0) < 0 && errno == EINTR) {
    }
    close_all((int[]){run->report, run->log, run->costs, run->life}, 4);
    run->pid = 0;
}

bool callgrind_read(int file, Buffer *out, Error *err) {
    struct stat status;
    out->size = 0;
    if (fstat(file, &status) != 0)
        return error_set_errno(err, "could not read callgrind's output");
    char *room = buffer_room(out, (size_t)status.st_size, err);
    if (room == NULL)
        return false;
    ssize_t size = pread(file, room, (size_t)status.st_size, 0);
    out->size = (size_t)MAX(size, 0);
    room[out->size] = '\0';
    return true;
}

static long account_of(const char *function) {
    Text name = text_of(function != NULL ? function : "");
    return text_take(&name, ACCOUNT_PREFIX) ? strtol(name.data, NULL, 16) : -1;
}

bool callgrind_parse(const Buffer *output, SimulatedCost *costs, size_t count) {
    CostFile file = {.arena.budget = output->budget};
    Error err;
    bool ok = true, found = false;
    for (Text text = buffer_text(output); ok && text.size > 0;) {
        CostLine line;
        ok = cost_file_next(&file, &text, &line, &err);
        if (!ok || !line.is_set || !line.is_call)
            continue;
        long caller = account_of(line.function), callee = account_of(line.callee);
        if (caller < 0 || callee < 0)
            continue;
        found = true;
        if ((size_t)callee < count)
            simulated_add(&costs[callee], 1, &line.cost);
        if ((size_t)caller < count)
            simulated_add(&costs[caller], -1, &line.cost);
    }
    ok = ok && found && cost_file_finish(&file, &err);
    arena_reset(&file.arena);
    return ok;
}
