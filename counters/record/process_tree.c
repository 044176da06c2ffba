/* A process's faults and times include those of its ended threads, and of the children that it has waited for. Its
 * switches do not, so those are followed thread by thread. */
#include "counters/record/process_tree.h"
#include "counters/kernel_file.h"
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    ProcessTree *tree;
    pid_t *processes; /* Parents come first: a child that is reaped meanwhile is then missed once, not counted twice. */
    size_t count, capacity;
} Walk;

bool process_each_thread(pid_t process, ThreadVisitor *visit, void *context, Error *err) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *folder = opendir(path);
    bool ok = true;
    for (const struct dirent *entry = NULL; ok && folder != NULL && (entry = readdir(folder)) != NULL;)
        ok = entry->d_name[0] == '.' || visit(context, process, (pid_t)strtol(entry->d_name, NULL, 10), err);
    if (folder != NULL)
        closedir(folder);
    return ok;
}

static bool add_process(Walk *walk, pid_t process, Error *err) {
    if (!ARRAY_RESERVE(walk->tree->text.budget, walk->processes, walk->capacity, walk->count + 1, err))
        return false;
    walk->processes[walk->count++] = process;
    return true;
}

static bool load_thread_file(Buffer *text, pid_t process, pid_t thread, const char *name, Error *err) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", process, thread, name);
    return kernel_file_load(path, text, err);
}

static int64_t number_after(const char *text, const char *label) {
    const char *at = strstr(text, label);
    return at != NULL ? strtoll(at + strlen(label), NULL, 10) : 0;
}

/* The real id comes first on its line, then the effective one. */
static bool has_effective_id(const char *status, const char *label, unsigned id) {
    char *at = strstr(status, label);
    return at == NULL || (strtoll(at + strlen(label), &at, 10) >= 0 && strtoull(at, NULL, 10) == id);
}

static bool is_like_us(const char *status) {
    const char *capabilities = strstr(status, "\nCapPrm:");
    return has_effective_id(status, "\nUid:", getuid()) && has_effective_id(status, "\nGid:", getgid()) &&
           (getuid() == 0 || capabilities == NULL || strtoull(capabilities + strlen("\nCapPrm:"), NULL, 16) == 0);
}

static bool visit_thread(void *context, pid_t process, pid_t thread, Error *err) {
    Walk *walk = context;
    Buffer *text = &walk->tree->text;
    SeenThreads *seen = &walk->tree->now;
    if (!load_thread_file(text, process, thread, "status", err) ||
        !ARRAY_RESERVE(text->budget, seen->items, seen->capacity, seen->count + 1, err))
        return false;
    seen->items[seen->count++] = (SeenThread){thread, number_after(text->data, "\nvoluntary_ctxt_switches:") +
                                                          number_after(text->data, "\nnonvoluntary_ctxt_switches:")};
    walk->tree->has_changed_user |= !is_like_us(text->data);
    if (!load_thread_file(text, process, thread, "children", err))
        return false;
    char *at = text->data;
    for (long child = 0; (child = strtol(at, &at, 10)) > 0;)
        if (!add_process(walk, (pid_t)child, err))
            return false;
    return true;
}

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STATE = 3,
    MINOR_FAULTS = 10,
    CHILD_MINOR_FAULTS,
    MAJOR_FAULTS,
    CHILD_MAJOR_FAULTS,
    USER_TIME,
    SYSTEM_TIME,
    CHILD_USER_TIME,
    CHILD_SYSTEM_TIME,
    FIELDS
};

static bool read_process(pid_t process, Usage *out) {
    char text[1024];
    char *at = kernel_file_read(text, sizeof text, "/proc/%d/stat", process) ? strrchr(text, ')') : NULL;
    if (at == NULL || strlen(at) < sizeof ") S")
        return false;
    int64_t fields[FIELDS], tick_ns = 1000000000 / sysconf(_SC_CLK_TCK);
    at += strlen(") S");
    for (int i = STATE + 1; i < FIELDS; i++)
        fields[i] = strtoll(at, &at, 10);
    /* The process's own clock is far finer than the file's. */
    clockid_t clock = 0;
    struct timespec own = {0};
    bool has_clock = clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &own) == 0;
    int64_t own_ns =
        has_clock ? own.tv_sec * 1000000000 + own.tv_nsec : (fields[USER_TIME] + fields[SYSTEM_TIME]) * tick_ns;
    *out =
        (Usage){own_ns + (fields[CHILD_USER_TIME] + fields[CHILD_SYSTEM_TIME]) * tick_ns,
                fields[MINOR_FAULTS] + fields[CHILD_MINOR_FAULTS], fields[MAJOR_FAULTS] + fields[CHILD_MAJOR_FAULTS]};
    return true;
}

static int compare_threads(const void *a, const void *b) {
    return THREE_WAY(((const SeenThread *)a)->id, ((const SeenThread *)b)->id);
}

static int64_t count_new_switches(ProcessTree *tree) {
    SeenThreads before = tree->before, now = tree->now;
    int64_t switches = 0;
    for (const SeenThread *thread = now.items; now.count > 0 && thread < now.items + now.count; thread++) {
        const SeenThread *earlier =
            before.count > 0 ? bsearch(thread, before.items, before.count, sizeof *thread, compare_threads) : NULL;
        switches += MAX(thread->switches - (earlier != NULL ? earlier->switches : 0), 0);
    }
    if (now.count > 0)
        qsort(now.items, now.count, sizeof *now.items, compare_threads);
    tree->before = now;
    tree->now = (SeenThreads){before.items, 0, before.capacity};
    return switches;
}

static void raise_to(Usage *total, Usage usage) {
    *total =
        (Usage){MAX(total->cpu_ns, usage.cpu_ns), MAX(total->minor_faults, usage.minor_faults),
                MAX(total->major_faults, usage.major_faults), MAX(total->context_switches, usage.context_switches)};
}

bool process_tree_read(ProcessTree *tree, pid_t root, bool *alive, Error *err) {
    Walk walk = {.tree = tree};
    Usage sum = {0}, own;
    bool ok = add_process(&walk, root, err);
    *alive = false;
    for (size_t i = 0; ok && i < walk.count; i++)
        if (read_process(walk.processes[i], &own)) {
            *alive = true;
            sum = usage_add(sum, 1, own);
            ok = process_each_thread(walk.processes[i], visit_thread, &walk, err);
        }
    sum.context_switches = tree->total.context_switches + count_new_switches(tree);
    raise_to(&tree->total, sum);
    memory_free(walk.processes);
    return ok;
}

void process_tree_settle(ProcessTree *tree, const struct rusage *usage) {
    Usage sum = usage_of(usage);
    sum.cpu_ns = (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000000 +
                 (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
    raise_to(&tree->total, sum);
}

void process_tree_reset(ProcessTree *tree) {
    buffer_reset(&tree->text);
    memory_free(tree->before.items);
    memory_free(tree->now.items);
}
