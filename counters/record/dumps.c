#include "counters/record/dumps.h"
#include "counters/kernel_file.h"
#include "storage/base/text_scan.h"
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

typedef struct SimulatedProcess {
    long pid;
    bool has_log, has_ended;
    bool expects_exec;      /* Its last dump was for one. */
    bool has_parents_cost;  /* It was forked with no dump first, and has not run another program since. */
    RegionLog *claimed_log; /* If its present program has regions. */
} Process;

#define NOT_WHOLE(err, ...) error_set(err, SQLSTATE_DATA_EXCEPTION, __VA_ARGS__)

bool dumps_open(Dumps *self, Budget *budget, Error *err) {
    *self = (Dumps){.watch = -1, .arena.budget = budget, .lines.arena.budget = budget};
    const char *parent = secure_getenv("TMPDIR");
    char path[PATH_MAX];
    /* The command may change its directory, and valgrind gives % a meaning. */
    parent = parent != NULL && *parent == '/' && strchr(parent, '%') == NULL ? parent : "/tmp";
    snprintf(path, sizeof path, "%s/counterdb-XXXXXX", parent);
    if (mkdtemp(path) == NULL)
        return error_set_errno(err, "could not make a directory in %s", parent);
    stpcpy(self->folder, path);
    return ((self->watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) >= 0 &&
            inotify_add_watch(self->watch, path, IN_CREATE | IN_OPEN | IN_CLOSE_WRITE | IN_MOVED_TO) >= 0) ||
           error_set_errno(err, "could not watch %s", path);
}

static void forget_processes(Dumps *self) {
    for (size_t i = 0; i < self->process_count; i++)
        region_log_close(self->processes[i].claimed_log);
    self->processes = NULL;
    self->process_count = self->expected_forks = 0;
}

void dumps_close(Dumps *self) {
    forget_processes(self);
    DIR *folder = self->folder[0] != '\0' ? opendir(self->folder) : NULL;
    if (folder != NULL) {
        for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
            unlinkat(dirfd(folder), entry->d_name, 0);
        closedir(folder);
        rmdir(self->folder);
    }
    if (self->watch >= 0)
        close(self->watch);
    arena_reset(&self->arena);
    arena_reset(&self->lines.arena);
}

static bool charge_object(Dumps *self, const CostLine *line, Error *err) {
    size_t i = 0;
    while (i < self->object_count && strcmp(self->objects[i].path, line->object) != 0)
        i++;
    const char *path = i < self->object_count ? NULL : arena_string(&self->arena, text_of(line->object), err);
    if (i == self->object_count &&
        (path == NULL || !ARENA_PUSH(&self->arena, self->objects, self->object_count, (SimulatedObject){path}, err)))
        return false;
    self->objects[i].instructions += line->cost.instructions;
    self->objects[i].with_function += line->function != NULL ? line->cost.instructions : 0;
    self->objects[i].with_line += line->line != 0 ? line->cost.instructions : 0;
    return true;
}

static bool add_lines(Dumps *self, CostFile *dump, Text text, Error *err) {
    for (CostLine line; text.size > 0;) {
        if (!cost_file_next(dump, &text, &line, err))
            return false;
        if (line.is_set && !line.is_call &&
            !(line_costs_add(&self->lines, &line, self->model, err) &&
              (line.object == NULL || charge_object(self, &line, err))))
            return false;
    }
    simulated_add(&self->totals[self->model], 1, &dump->total);
    return cost_file_finish(dump, err);
}

/* Valgrind logs a fatal signal, and then where it came: "at 0x1234: main (a.c:8)". Another process than the command's
 * own may crash by design, as in a test, so only this signal spoils the counts. */
static bool check_log(const char *log, const CostFile *dump, Error *err) {
    const char *death = strstr(log, "(SIGILL)"), *place = death != NULL ? strstr(death, "   at 0x") : NULL;
    if (place == NULL || strstr(log, "Unrecognised instruction") == NULL)
        return true;
    place += strcspn(place, ":") + (strchr(place, ':') != NULL);
    NOT_WHOLE(err, "\"%s\" used an instruction that valgrind does not know, in%.*s",
              dump->command != NULL ? dump->command : "the command", (int)strcspn(place, "\n"), place);
    return error_hint(err, "Valgrind lacks AVX-512 and SVE. Build without -march=native; -march=x86-64-v3 works.");
}

/* The log is renamed first, since to open it is the sign of an exec. */
static bool end_process(const Dumps *self, Process *process, const CostFile *dump, Buffer *text, Error *err) {
    char path[PATH_MAX + NAME_MAX], renamed[sizeof path];
    snprintf(path, sizeof path, "%s/" LOG_PREFIX "%ld", self->folder, process->pid);
    snprintf(renamed, sizeof renamed, "%s/ended", self->folder);
    process->has_ended = true;
    if (process->claimed_log != NULL)
        return region_log_finish(process->claimed_log, err) &&
               check_log(region_log_messages(process->claimed_log), dump, err);
    return rename(path, renamed) != 0 || (kernel_file_load(renamed, text, err) && check_log(text->data, dump, err));
}

static bool follow_trigger(Dumps *self, Process *process, const CostFile *dump, int64_t part, Error *err) {
    Text trigger = text_of(dump->trigger != NULL ? dump->trigger : "");
    if (text_take(&trigger, "--dump-before=")) {
        process->expects_exec = text_holds(trigger, "exec");
        self->expected_forks += !process->expects_exec;
    }
    return process->claimed_log == NULL || region_log_add_dump(process->claimed_log, part, &dump->total, err);
}

static bool ends_with_totals(Text text) {
    const char *last = text.size > 1 ? memrchr(text.data, '\n', text.size - 1) : NULL;
    return last != NULL && text_ends(text, "\n") && strncmp(last + 1, "totals:", strlen("totals:")) == 0;
}

/* A process makes its last dump's file, empty, when it starts. That one's `part` is 0. */
static bool read_dump(Dumps *self, Process *process, const char *name, int64_t part, Error *err) {
    bool is_last = part == 0;
    char path[PATH_MAX + NAME_MAX + 1];
    snprintf(path, sizeof path, "%s/%s", self->folder, name);
    Buffer text = {.budget = self->arena.budget};
    CostFile dump = {.arena.budget = self->arena.budget};
    bool ok = kernel_file_load(path, &text, err);
    if (ok && ends_with_totals(buffer_text(&text))) {
        unlink(path);
        ok =
            add_lines(self, &dump, buffer_text(&text), err) &&
            (is_last ? end_process(self, process, &dump, &text, err) : follow_trigger(self, process, &dump, part, err));
    } else if (ok && !is_last) {
        ok = NOT_WHOLE(err, "some counts of process %ld were lost before they could be read", process->pid) ||
             error_hint(err, "Is %s full, or the machine overloaded?", self->folder);
    }
    arena_reset(&dump.arena);
    buffer_reset(&text);
    return ok;
}

static Process *find_process(const Dumps *self, long pid) {
    for (size_t i = self->process_count; i-- > 0;)
        if (self->processes[i].pid == pid)
            return &self->processes[i];
    return NULL;
}

/* Callgrind finds forks and execs by the names of the C library's functions. */
static bool report_unseen(const Process *process, const char *what, Error *err) {
    return NOT_WHOLE(err, "process %ld %s that callgrind could not see", process->pid, what) ||
           error_hint(err, "Do not strip a statically linked program that starts others.");
}

static bool add_process(Dumps *self, long pid, Error *err) {
    Process process = {pid, .has_parents_cost = self->process_count > 0 && self->expected_forks == 0};
    self->expected_forks -= self->expected_forks > 0;
    return ARENA_PUSH(&self->arena, self->processes, self->process_count, process, err);
}

/* Valgrind opens the log when a process starts, and again for each program that it goes on to run. */
static bool follow_log(Process *process, Error *err) {
    bool is_exec = process->has_log, has_lost_cost = is_exec && !process->expects_exec && !process->has_parents_cost;
    process->has_log = true;
    process->expects_exec = false;
    process->has_parents_cost &= !is_exec;
    return !has_lost_cost || report_unseen(process, "lost its counts in an exec", err);
}

/* A new log is a new process's, unless a running one had claimed its own and has gone on to another program. */
static bool follow_new_log(Dumps *self, long pid, Error *err) {
    Process *process = find_process(self, pid);
    if (process == NULL || process->has_ended || process->claimed_log == NULL)
        return add_process(self, pid, err);
    RegionLog *log = process->claimed_log;
    process->claimed_log = NULL;
    return region_log_finish(log, err);
}

static bool follow_claim(Dumps *self, Process *process, const char *name, Error *err) {
    char path[PATH_MAX + NAME_MAX + 1];
    snprintf(path, sizeof path, "%s/%s", self->folder, name);
    region_log_close(process->claimed_log);
    return (process->claimed_log = region_log_open(path, &self->regions, self->model, &self->arena, err)) != NULL;
}

static bool handle_event(Dumps *self, const struct inotify_event *event, Error *err) {
    if ((event->mask & IN_Q_OVERFLOW) != 0)
        return NOT_WHOLE(err, "callgrind wrote its counts faster than they could be read");
    Text name = text_of(event->len > 0 ? event->name : "");
    bool is_log = text_take(&name, LOG_PREFIX), is_claim = text_take(&name, REGION_LOG_PREFIX);
    if (!is_log && !is_claim && !text_take(&name, DUMP_PREFIX))
        return true;
    char *end;
    long pid = strtol(name.data, &end, 10);
    if (is_log && (event->mask & IN_CREATE) != 0)
        return follow_new_log(self, pid, err);
    Process *process = find_process(self, pid);
    if (process == NULL || (event->mask & (is_log ? IN_OPEN : is_claim ? IN_MOVED_TO : IN_CLOSE_WRITE)) == 0)
        return true;
    return is_log     ? follow_log(process, err)
           : is_claim ? follow_claim(self, process, event->name, err)
                      : read_dump(self, process, event->name, *end == '.' ? strtoll(end + 1, NULL, 10) : 0, err);
}

void dumps_collect(Dumps *self) {
    _Alignas(struct inotify_event) char events[4096];
    for (ssize_t size; (size = read(self->watch, events, sizeof events)) > 0;)
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            Error err;
            if (!handle_event(self, event, &err) && !error_is_set(&self->fault))
                self->fault = err;
            at += sizeof *event + event->len;
        }
    for (size_t i = 0; i < self->process_count; i++) {
        RegionLog *log = self->processes[i].claimed_log;
        Error err;
        if (log != NULL && !region_log_read(log, &err) && !error_is_set(&self->fault))
            self->fault = err;
    }
}

/* If valgrind itself gave up, it said why. */
static bool report_unended(const Dumps *self, const Process *process, Error *err) {
    char log[4096];
    kernel_file_read(log, sizeof log, "%s/" LOG_PREFIX "%ld", self->folder, process->pid);
    const char *reason =
        strcasestr(process->claimed_log != NULL ? region_log_messages(process->claimed_log) : log, "valgrind: ");
    if (reason == NULL)
        return NOT_WHOLE(err, "process %ld was killed, or still ran when the command ended", process->pid) ||
               error_hint(err, "The command must wait for the processes that it starts.");
    NOT_WHOLE(err, "%.*s", (int)strcspn(reason, "\n"), reason);
    return strstr(reason, "debuginfo") != NULL && error_hint(err, "With clang, build with -gdwarf-4.");
}

bool dumps_end_run(Dumps *self, Error *err) {
    dumps_collect(self);
    for (size_t i = 0; i < self->process_count && !error_is_set(&self->fault); i++)
        if (!self->processes[i].has_ended)
            report_unended(self, &self->processes[i], &self->fault);
        else if (self->processes[i].has_parents_cost)
            report_unseen(&self->processes[i], "repeats its parent's counts, after a fork", &self->fault);
    if (self->process_count == 0)
        NOT_WHOLE(&self->fault, "valgrind could not start the command");
    forget_processes(self);
    *err = self->fault;
    return !error_is_set(err);
}
