#include "counters/record/sampler.h"
#include "counters/kernel_file.h"
#include "counters/record/setuid_watch.h"
#include "counters/record/system.h"
#include "storage/base/clock.h"
#include <math.h>
#include <sched.h>
#include <stdio.h>

static const char usual_software[] = "task-clock context-switches cpu-migrations page-faults";
static const char usual_software_for_cpus[] = "cpu-clock context-switches cpu-migrations page-faults";
static const char usual_hardware[] = "cycles instructions branches branch-misses cache-references cache-misses";

typedef enum { FROM_PERF, FROM_PROC, FROM_NOWHERE, LEFT_OUT } Supply;

/* A thread with what it starts, or a CPU. */
typedef struct {
    CounterSet counters;
    int cpu;
    Count last[MAX_EVENTS];
    double last_busy_ms; /* Of a CPU, from /proc. */
} Probe;

struct Sampler {
    Budget *budget;
    Subject subject;
    Target target;
    Counting counting;
    Supply supplies[MAX_EVENTS];
    bool uses_proc, has_baseline;
    Probe *probes;
    size_t probe_count, probe_capacity;
    ProcessTree tree;
    int64_t given[MAX_EVENTS]; /* The total of each event that comes from /proc, as of the last reading. */
    Buffer note, warning;
    SetuidWatch watch;
    int64_t next_look_ns;
};

static bool is_clock(const Event *event) {
    return event_is_software(event, PERF_COUNT_SW_TASK_CLOCK) || event_is_software(event, PERF_COUNT_SW_CPU_CLOCK);
}

/* A CPU's cpu-clock runs even while it idles. What /proc has is the time that it spent on tasks. */
static bool proc_has(const Sampler *sampler, const Event *event) {
    return usage_for_event((Usage){0}, event, &(int64_t){0}) &&
           !(sampler->subject == SUBJECT_ALL_CPUS && event_is_software(event, PERF_COUNT_SW_CPU_CLOCK));
}

/* Adds events, and counts in `supplied` those that can be had. Usual ones that cannot are left out. */
static bool add_events(Sampler *sampler, Text names, bool are_usual, size_t *supplied, Error *err) {
    EventList *list = &sampler->counting.list;
    size_t first = list->count;
    if (!event_list_add(machine_here()->cpu, names, list, err))
        return false;
    counting_prepare(&sampler->counting, sampler->target, MODE_ALL_ALLOWED);
    for (size_t i = first; i < list->count; i++) {
        Supply supply = sampler->counting.refusals[i] == 0    ? FROM_PERF
                        : proc_has(sampler, &list->events[i]) ? FROM_PROC
                        : are_usual                           ? LEFT_OUT
                                                              : FROM_NOWHERE;
        sampler->supplies[i] = supply;
        sampler->uses_proc |= supply == FROM_PROC;
        *supplied += supply == FROM_PERF || supply == FROM_PROC;
    }
    return true;
}

/* Where none of the events that were asked for can be had, the software ones are better than nothing. */
static bool choose_events(Sampler *sampler, Text names, Error *err) {
    enum { MOST_ADDED = 5 };
    size_t supplied = 0;
    bool for_cpus = sampler->subject == SUBJECT_ALL_CPUS;
    if (!add_events(sampler, names, false, &supplied, err))
        return false;
    bool is_default = sampler->counting.list.count == 0;
    if (supplied > 0 || sampler->counting.list.count + MOST_ADDED > MAX_EVENTS)
        return true;
    return add_events(sampler, text_of(for_cpus ? usual_software_for_cpus : usual_software), true, &supplied, err) &&
           (!for_cpus || !sampler->uses_proc || add_events(sampler, text_of("task-clock"), true, &supplied, err)) &&
           (!is_default || add_events(sampler, text_of(usual_hardware), true, &supplied, err));
}

static bool add_probe(Sampler *sampler, Target target, Error *err) {
    if (!ARRAY_RESERVE(sampler->budget, sampler->probes, sampler->probe_capacity, sampler->probe_count + 1, err))
        return false;
    Probe *probe = &sampler->probes[sampler->probe_count];
    *probe = (Probe){.cpu = target.cpu};
    if (counter_set_open(&probe->counters, &sampler->counting, target, err))
        sampler->probe_count++;
    else if (errno == ESRCH || (errno == ENODEV && target.cpu >= 0)) /* It has just ended, or gone offline. */
        error_clear(err);
    else
        return false;
    return true;
}

typedef struct {
    Budget *budget;
    pid_t *items;
    size_t count, capacity;
} Threads;

static bool list_thread(void *context, pid_t process, pid_t thread, Error *err) {
    Threads *threads = context;
    if (!ARRAY_RESERVE(threads->budget, threads->items, threads->capacity, threads->count + 1, err))
        return false;
    threads->items[threads->count++] = thread;
    return true;
}

/* All are listed first. A thread that starts later inherits its counters, and would be counted twice. */
static bool add_threads(Sampler *sampler, Error *err) {
    Threads threads = {sampler->budget};
    bool ok = process_each_thread(sampler->target.pid, list_thread, &threads, err);
    for (size_t i = 0; ok && i < threads.count; i++)
        ok = add_probe(sampler, (Target){.pid = threads.items[i], .cpu = -1, .children = true}, err);
    memory_free(threads.items);
    return ok;
}

static bool add_cpus(Sampler *sampler, Error *err) {
    Buffer *online = &sampler->tree.text;
    bool ok = kernel_file_load("/sys/devices/system/cpu/online", online, err);
    if (ok && online->size == 0)
        return error_set(err, SQLSTATE_SYSTEM_ERROR, "could not list the CPUs: /sys is not mounted");
    for (int cpu = 0; ok && (cpu = cpu_list_next(online->data, cpu)) >= 0; cpu++)
        ok = add_probe(sampler, (Target){.pid = -1, .cpu = cpu}, err);
    return ok;
}

static bool add_probes(Sampler *sampler, Error *err) {
    switch (sampler->subject) {
    case SUBJECT_COMMAND: return add_probe(sampler, sampler->target, err);
    case SUBJECT_PROCESS: return add_threads(sampler, err);
    default: return add_cpus(sampler, err);
    }
}

static bool note_names(Sampler *sampler, uint32_t events, Error *err) {
    bool ok = true;
    for (uint32_t left = events; ok && left != 0; left &= left - 1) {
        const char *before = left == events ? "" : (left & (left - 1)) != 0 ? ", " : " and ";
        ok =
            buffer_printf(&sampler->note, err, "%s%s", before, sampler->counting.list.events[__builtin_ctz(left)].name);
    }
    return ok;
}

static bool note_refusals(Sampler *sampler, uint32_t missing, Error *err) {
    const int *refusals = sampler->counting.refusals;
    while (missing != 0) {
        int failure = refusals[__builtin_ctz(missing)];
        uint32_t alike = 0;
        for (size_t i = 0; i < sampler->counting.list.count; i++)
            alike |= missing & (uint32_t)(refusals[i] == failure) << i;
        missing &= ~alike;
        Refusal refusal = refusal_explain(failure, sampler->target);
        if (!buffer_printf(&sampler->note, err, "\nNot counting ") || !note_names(sampler, alike, err) ||
            !buffer_printf(&sampler->note, err, ": %s. %s", refusal.reason, refusal.remedy))
            return false;
    }
    return true;
}

/* Whether hardware events were wanted, and none can be counted. */
static bool lacks_pmu(const Sampler *sampler) {
    bool is_wanted = false, is_counted = false;
    for (size_t i = 0; i < sampler->counting.list.count; i++) {
        bool is_hardware = event_is_hardware(&sampler->counting.list.events[i]);
        is_wanted |= is_hardware;
        is_counted |= is_hardware && sampler->supplies[i] == FROM_PERF;
    }
    return is_wanted && !is_counted;
}

static bool write_note(Sampler *sampler, Error *err) {
    uint32_t by_supply[LEFT_OUT + 1] = {0}, narrowed = 0, partial = 0;
    for (size_t i = 0; i < sampler->counting.list.count; i++) {
        const Event *event = &sampler->counting.list.events[i];
        by_supply[sampler->supplies[i]] |= UINT32_C(1) << i;
        narrowed |= (uint32_t)(sampler->supplies[i] == FROM_PERF && !event->user_only && !is_clock(event)) << i;
        partial |= (uint32_t)counting_is_partial(&sampler->counting, i) << i;
    }
    Buffer *note = &sampler->note;
    bool ok = buffer_printf(note, err, "Recording ") && note_names(sampler, by_supply[FROM_PERF], err);
    if ((narrowed & ~sampler->counting.with_kernel) != 0)
        ok = ok && buffer_printf(note, err, " in user mode only");
    if (sampler->uses_proc)
        ok = ok && buffer_printf(note, err, "%s", by_supply[FROM_PERF] != 0 ? ", and " : "") &&
             note_names(sampler, by_supply[FROM_PROC], err) && buffer_printf(note, err, " from /proc");
    if (partial != 0)
        ok =
            ok && buffer_printf(note, err, ".\nNot every kind of core can count ") && note_names(sampler, partial, err);
    return ok && buffer_printf(note, err, ".") &&
           note_refusals(sampler, by_supply[FROM_NOWHERE] | by_supply[LEFT_OUT], err) &&
           (sampler->subject != SUBJECT_COMMAND || !lacks_pmu(sampler) ||
            buffer_printf(note, err,
                          "\nWith --simulate, any machine gives instructions, and cache and branch misses."));
}

Sampler *sampler_create(Subject subject, pid_t pid, Text events, Budget *budget, Error *err) {
    Sampler *sampler = memory_zeroed(budget, 1, sizeof *sampler, err);
    if (sampler == NULL)
        return NULL;
    sampler->budget = sampler->note.budget = sampler->warning.budget = sampler->tree.text.budget = budget;
    sampler->subject = subject;
    sampler->target = subject == SUBJECT_ALL_CPUS
                          ? (Target){.pid = -1, .cpu = MAX(sched_getcpu(), 0)}
                          : (Target){pid, -1, .children = true, .on_exec = subject == SUBJECT_COMMAND};
    if (choose_events(sampler, events, err) && write_note(sampler, err) && add_probes(sampler, err))
        return sampler;
    sampler_destroy(sampler);
    return NULL;
}

void sampler_destroy(Sampler *sampler) {
    if (sampler == NULL)
        return;
    for (size_t i = 0; i < sampler->probe_count; i++)
        counter_set_close(&sampler->probes[i].counters);
    memory_free(sampler->probes);
    process_tree_reset(&sampler->tree);
    buffer_reset(&sampler->note);
    buffer_reset(&sampler->warning);
    memory_free(sampler);
}

const char *sampler_note(const Sampler *sampler) { return sampler->note.data; }

const char *sampler_warning(const Sampler *sampler) { return sampler->warning.size > 0 ? sampler->warning.data : ""; }

/* Once for each event and reason. */
static bool warn(Sampler *sampler, const Event *event, const char *reason, Error *err) {
    char line[EVENT_NAME_MAX + 128];
    snprintf(line, sizeof line, "Some samples of %s are NULL: %s.\n", event->name, reason);
    return !sampler->has_baseline || strstr(sampler_warning(sampler), line) != NULL ||
           buffer_printf(&sampler->warning, err, "%s", line);
}

/* Clocks come in nanoseconds. */
static bool add_sample(const Event *event, int cpu, double value, double running_pct, Samples *out, Error *err) {
    Sample sample = {SAMPLE_DELTA,
                     cpu,
                     NULL,
                     event->name,
                     is_clock(event) ? "msec" : NULL,
                     is_clock(event) ? round(value / 1e3) / 1e3 : round(value),
                     round(running_pct * 100) / 100};
    return (cpu < 0 || (sample.scope = arena_printf(&out->arena, err, "CPU%d", cpu)) != NULL) &&
           samples_add(out, sample, err);
}

/* What probes `first` to `end` have counted together, since they were last read. */
static void read_probes(Sampler *sampler, size_t first, size_t end, Count *sums) {
    Count now[MAX_EVENTS];
    memset(sums, 0, MAX_EVENTS * sizeof *sums);
    for (Probe *probe = sampler->probes + first; probe < sampler->probes + end; probe++) {
        counter_set_read(&probe->counters, now);
        for (size_t i = 0; i < sampler->counting.list.count; i++) {
            sums[i] = count_add(sums[i], count_since(probe->last[i], now[i]));
            probe->last[i] = now[i];
        }
    }
}

static bool add_count(Sampler *sampler, size_t index, Count count, int cpu, Samples *out, Error *err) {
    const Event *event = &sampler->counting.list.events[index];
    /* A CPU is never asleep, as a thread can be: an event that was not enabled there is one that it lacks. */
    if (sampler->supplies[index] == FROM_NOWHERE || (cpu >= 0 && count.enabled == 0))
        return add_sample(event, cpu, NAN, 0, out, err);
    double value = 0;
    const char *why_not = sampler->watch.is_blind ? "the kernel does not count a setuid program"
                                                  : count_estimate(&sampler->counting, index, count, &value);
    return why_not == NULL ? add_sample(event, cpu, value, count_running_pct(count), out, err)
                           : warn(sampler, event, why_not, err) && add_sample(event, cpu, NAN, 0, out, err);
}

static bool add_counts(Sampler *sampler, const Count *counts, int cpu, Samples *out, Error *err) {
    for (size_t i = 0; i < sampler->counting.list.count; i++)
        if ((sampler->supplies[i] == FROM_PERF || sampler->supplies[i] == FROM_NOWHERE) &&
            !add_count(sampler, i, counts[i], cpu, out, err))
            return false;
    return true;
}

static bool is_named(const Sample *sample, const char *name) { return strcmp(sample->event, name) == 0; }

static double busy_ms(const Samples *figures, int cpu) {
    double sum = 0;
    for (const Sample *figure = figures->items; figure < figures->items + figures->count; figure++)
        if (figure->cpu == cpu &&
            (is_named(figure, "stat.user") || is_named(figure, "stat.nice") || is_named(figure, "stat.system") ||
             is_named(figure, "stat.irq") || is_named(figure, "stat.softirq")))
            sum += figure->value;
    return sum;
}

static Usage machine_usage(const Samples *figures) {
    Usage usage = {0};
    for (const Sample *figure = figures->items; figure < figures->items + figures->count; figure++) {
        usage.context_switches += is_named(figure, "stat.ctxt") ? (int64_t)figure->value : 0;
        usage.minor_faults += is_named(figure, "vmstat.pgfault") ? (int64_t)figure->value : 0;
        usage.major_faults += is_named(figure, "vmstat.pgmajfault") ? (int64_t)figure->value : 0;
    }
    usage.minor_faults -= usage.major_faults;
    return usage;
}

static bool add_busy_times(Sampler *sampler, const Event *event, const Samples *figures, Samples *out, Error *err) {
    for (Probe *probe = sampler->probes; probe < sampler->probes + sampler->probe_count; probe++) {
        double before = probe->last_busy_ms, now = busy_ms(figures, probe->cpu);
        probe->last_busy_ms = MAX(now, before);
        if (!add_sample(event, probe->cpu, (probe->last_busy_ms - before) * 1e6, 100, out, err))
            return false;
    }
    return true;
}

/* `figures` are the machine's, or NULL for a process. */
static bool add_usage(Sampler *sampler, const Usage *usage, const Samples *figures, Samples *out, Error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < sampler->counting.list.count; i++) {
        const Event *event = &sampler->counting.list.events[i];
        int64_t before = sampler->given[i], total = 0;
        if (sampler->supplies[i] != FROM_PROC)
            continue;
        if (usage == NULL) {
            ok = add_sample(event, -1, NAN, 0, out, err);
        } else if (figures != NULL && is_clock(event)) {
            ok = add_busy_times(sampler, event, figures, out, err);
        } else if (usage_for_event(*usage, event, &total)) {
            sampler->given[i] = MAX(total, before);
            ok = add_sample(event, -1, (double)(sampler->given[i] - before), 100, out, err);
        }
    }
    return ok;
}

static bool read_cpus(Sampler *sampler, Samples *out, Error *err) {
    Count counts[MAX_EVENTS];
    bool ok = true;
    for (size_t i = 0; ok && i < sampler->probe_count; i++) {
        read_probes(sampler, i, i + 1, counts);
        ok = add_counts(sampler, counts, sampler->probes[i].cpu, out, err);
    }
    if (!ok || !sampler->uses_proc)
        return ok;
    Samples figures = {.arena.budget = sampler->budget};
    ok = system_read(PROC_STAT, &sampler->tree.text, &figures, err) &&
         system_read(PROC_VMSTAT, &sampler->tree.text, &figures, err);
    Usage usage = machine_usage(&figures);
    ok = ok && add_usage(sampler, figures.count > 0 ? &usage : NULL, &figures, out, err);
    arena_reset(&figures.arena);
    return ok;
}

/* Once the events have been lost, /proc stands in for them where it can. */
static void watch_for_setuid(Sampler *sampler, const Count *counts) {
    uint64_t counted_ns = 0;
    for (size_t i = 0; i < sampler->counting.list.count; i++)
        counted_ns = MAX(counted_ns, sampler->probes[0].last[i].enabled);
    setuid_watch_look(&sampler->watch, &sampler->tree, (int64_t)counted_ns);
    for (size_t i = 0; sampler->watch.is_blind && i < sampler->counting.list.count; i++)
        if (sampler->supplies[i] == FROM_PERF && proc_has(sampler, &sampler->counting.list.events[i])) {
            sampler->supplies[i] = FROM_PROC;
            sampler->given[i] = (int64_t)(sampler->probes[0].last[i].value - counts[i].value);
            sampler->uses_proc = true;
        }
}

static bool read_tree(Sampler *sampler, bool *alive, Error *err) {
    enum { THRIFT = 100 }; /* Merely watching may take one part in so many of the time. */
    int64_t start = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool ok = process_tree_read(&sampler->tree, sampler->target.pid, alive, err);
    sampler->next_look_ns = clock_ns() + THRIFT * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start);
    return ok;
}

bool sampler_check_command(Sampler *sampler, Error *err) {
    return sampler->subject != SUBJECT_COMMAND || read_tree(sampler, &(bool){0}, err);
}

static bool read_processes(Sampler *sampler, const struct rusage *last_usage, Samples *out, Error *err) {
    bool is_watched = sampler->subject == SUBJECT_COMMAND && sampler->probe_count > 0, alive = true;
    bool has_ended = sampler->subject == SUBJECT_COMMAND && last_usage != NULL;
    bool is_due = has_ended || sampler->uses_proc ||
                  (is_watched && (sampler->tree.has_changed_user || clock_ns() >= sampler->next_look_ns));
    if (has_ended)
        process_tree_settle(&sampler->tree, last_usage);
    else if (is_due && !read_tree(sampler, &alive, err))
        return false;
    Count counts[MAX_EVENTS];
    read_probes(sampler, 0, sampler->probe_count, counts);
    if (is_watched && is_due)
        watch_for_setuid(sampler, counts);
    return add_counts(sampler, counts, -1, out, err) &&
           add_usage(sampler, alive ? &sampler->tree.total : NULL, NULL, out, err);
}

bool sampler_read(Sampler *sampler, const struct rusage *last_usage, Samples *out, Error *err) {
    bool ok = sampler->subject == SUBJECT_ALL_CPUS ? read_cpus(sampler, out, err)
                                                   : read_processes(sampler, last_usage, out, err);
    sampler->has_baseline = true;
    return ok;
}
