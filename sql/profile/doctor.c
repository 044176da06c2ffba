#include "sql/profile/doctor.h"
#include "sql/profile/events.h"
#include "sql/profile/page.h"
#include "sql/profile/simulate.h"
#include <math.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>

enum { TOPIC_END = 13, LOOP_END = 27, EXPECTED_END = 54, COUNTED_END = 66 };

typedef struct {
    Page page;
    Counting counting;
    bool is_sound;
} Doctor;

PRINTF_LIKE(3, 4) static void say(Doctor *doctor, const char *topic, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    page_put(&doctor->page, topic);
    for (const char *rest = text; *rest != '\0'; page_newline(&doctor->page)) {
        page_repeat(&doctor->page, " ", TOPIC_END);
        rest = page_fit(&doctor->page, rest, doctor->page.width);
    }
}

static void say_refusal(Doctor *doctor, const char *topic, const char *finding, int failure, Target target) {
    Refusal refusal = refusal_explain(failure, target);
    say(doctor, topic, "%s: %s.", finding, refusal.reason);
    say(doctor, "", "%s", refusal.remedy);
}

/* Gives the errno that keeps the event from being counted, or 0. */
static int prepare_event(Counting *counting, const char *name, Target target) {
    counting->list.count = 1;
    if (!event_resolve(machine_here()->cpu, text_of(name), &counting->list.events[0], &(Error){0}))
        return ENOENT;
    counting_prepare(counting, target, MODE_USER);
    return counting->refusals[0];
}

static void describe_cpu(Doctor *doctor) {
    const Machine *machine = machine_here();
    CpuId id = cpu_identify();
    if (machine->cpu != NULL)
        say(doctor, "CPU", "%s, with the built-in events of %s.", machine->cpu->title, machine->cpu->name);
    else if (id.vendor[0] != '\0')
        say(doctor, "CPU", "%s family %u model %u, with the kernel's generic events.", id.vendor, id.family, id.model);
    else
        say(doctor, "CPU", "Arm, with the common events that the kernel lists.");
    if (machine->is_hybrid)
        say(doctor, "", "It is a hybrid, with %zu kind%s of core online.", machine->pmu_count,
            machine->pmu_count == 1 ? "" : "s");
}

/* The names of the events that have this refusal, which is 0 for those that are counted. */
static const char *list_events(const Counting *counting, int refusal, char *names, size_t capacity) {
    size_t size = 0;
    names[0] = '\0';
    for (size_t i = 0; i < counting->list.count; i++)
        if (counting->refusals[i] == refusal)
            size += (size_t)snprintf(names + size, capacity - size, "%s%s", size > 0 ? ", " : "",
                                     counting->list.events[i].name);
    return names;
}

static void describe_runs(Doctor *doctor) {
    int runs = 0;
    for (uint32_t left = UINT32_MAX; left != 0; runs++)
        left &= ~counting_narrow(&doctor->counting, left);
    if (runs == 1)
        return;
    say(doctor, "Counters", "Too few for all of those at once: \\profile runs a query %d times.", runs);
    if (machine_here()->watchdog)
        say(doctor, "", "To free the NMI watchdog's: sudo sysctl kernel.nmi_watchdog=0");
}

/* Tells whether any of a profile's events is counted. */
static bool describe_hardware(Doctor *doctor) {
    Counting *counting = &doctor->counting;
    char names[128], finding[160];
    doctor->page.failed |= !profile_choose_events((Text){0}, &counting->list, doctor->page.err);
    counting_prepare(counting, THIS_THREAD, MODE_USER);
    if (counting->request.wanted == 0) {
        say_refusal(doctor, "Hardware", "No counts", counting->refusals[0], THIS_THREAD);
        return false;
    }
    say(doctor, "Hardware", "Counts %s.", list_events(counting, 0, names, sizeof names));
    for (size_t i = 0; i < counting->list.count; i++) {
        size_t first = 0;
        while (counting->refusals[first] != counting->refusals[i])
            first++;
        snprintf(finding, sizeof finding, "No %s", list_events(counting, counting->refusals[i], names, sizeof names));
        if (counting->refusals[i] != 0 && first == i)
            say_refusal(doctor, "", finding, counting->refusals[i], THIS_THREAD);
        if (counting_is_partial(counting, i))
            say(doctor, "", "Not every kind of core can count %s.", counting->list.events[i].name);
    }
    describe_runs(doctor);
    return true;
}

static void describe_permissions(Doctor *doctor) {
    const struct {
        const char *topic, *event;
        Target target;
        const char *allowed, *refused;
    } trials[] = {
        {"Processes", "page-faults:u", THIS_THREAD, "record can use perf_event.", "record has only /proc"},
        {"Kernel mode", "page-faults:k", THIS_THREAD, "Can be counted.", "Cannot be counted"},
        {"All CPUs",
         "cpu-clock",
         {.pid = -1, .cpu = MAX(sched_getcpu(), 0)},
         "record -a can use perf_event.",
         "record -a has only /proc"},
    };
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        int failure = prepare_event(&doctor->counting, trials[i].event, trials[i].target);
        if (failure != 0) { /* Each needs more than the one before. */
            say_refusal(doctor, trials[i].topic, trials[i].refused, failure, trials[i].target);
            return;
        }
        say(doctor, trials[i].topic, "%s", trials[i].allowed);
    }
}

static void draw_heading(Page *page, const char *source) {
    page_newline(page);
    page_put(page, "loop");
    page_repeat(page, " ", LOOP_END);
    page_put(page, "event");
    page_right(page, "expected", EXPECTED_END);
    page_right(page, source, COUNTED_END);
    page_newline(page);
    page_repeat(page, "─", page->width);
    page_newline(page);
}

/* `counted` is NaN if it was not. */
static void draw_check(Doctor *doctor, const KnownLoop *loop, const KnownCount *known, double counted) {
    Page *page = &doctor->page;
    double expected = known->per_step * (double)loop->steps;
    bool is_wrong = counted > expected * known->tolerance || counted < expected / known->tolerance;
    page_put(page, known == loop->counts ? loop->name : "");
    page_repeat(page, " ", LOOP_END);
    page_put(page, metric_name(known->metric));
    page_right(page, label("%.0f", expected).text, EXPECTED_END);
    page_right(page, isnan(counted) ? "-" : label("%.0f", counted).text, COUNTED_END);
    page_put(page, isnan(counted) ? "  not counted" : is_wrong ? "  WRONG" : "  ok");
    page_newline(page);
    doctor->is_sound &= !is_wrong;
}

/* One event at a time, so that none has to wait for a counter. It is read as a profile reads it. */
static double count_loop(Counting *counting, const KnownLoop *loop, Metric metric) {
    Target target = THIS_THREAD;
    target.with_rdpmc = true;
    LoopState state = {0};
    CounterSet set;
    double value = NAN;
    if (prepare_event(counting, metric_name(metric), target) == 0 &&
        (loop->prepare == NULL || loop->prepare(&state, loop->steps)) &&
        counter_set_open(&set, counting, target, &(Error){0})) {
        Count before, after;
        counter_set_read(&set, &before);
        loop->run(&state, loop->steps);
        counter_set_read(&set, &after);
        counter_set_close(&set);
        if (count_scale(counting, 0, count_since(before, after), &value) != NULL)
            value = NAN;
    }
    loop_state_reset(&state);
    return value;
}

/* With `simulated` counts, or else with the hardware's. */
static void check_loops(Doctor *doctor, const LoopCounts *simulated) {
    draw_heading(&doctor->page, simulated != NULL ? "simulated" : "counted");
    for (size_t i = 0; i < KNOWN_LOOPS; i++) {
        const KnownLoop *loop = &known_loops[i];
        for (size_t j = 0; j < COUNT_OF(loop->counts) && loop->counts[j].metric != METRIC_NONE; j++)
            draw_check(doctor, loop, &loop->counts[j],
                       simulated != NULL ? simulated->of[i][j]
                                         : count_loop(&doctor->counting, loop, loop->counts[j].metric));
    }
}

/* False if the thread may not run there. */
static bool move_to(const Pmu *pmu, const cpu_set_t *allowed) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (int cpu = 0; (cpu = cpu_list_next(pmu->cpus, cpu)) >= 0; cpu++)
        CPU_SET(cpu, &cpus);
    CPU_AND(&cpus, &cpus, allowed);
    return sched_setaffinity(0, sizeof cpus, &cpus) == 0;
}

static void check_hardware(Doctor *doctor) {
    const Machine *machine = machine_here();
    cpu_set_t allowed;
    if (machine->pmu_count == 1 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        check_loops(doctor, NULL);
        return;
    }
    for (const Pmu *pmu = machine->pmus; pmu < machine->pmus + machine->pmu_count; pmu++)
        if (move_to(pmu, &allowed)) {
            check_loops(doctor, NULL);
            page_paragraph(&doctor->page, "That was on CPUs %.*s.", (int)strcspn(pmu->cpus, "\n"), pmu->cpus);
        }
    sched_setaffinity(0, sizeof allowed, &allowed);
}

bool doctor_examine(Buffer *out, bool *is_sound, Error *err) {
    Doctor *doctor = memory_zeroed(out->budget, 1, sizeof *doctor, err);
    if (doctor == NULL)
        return false;
    doctor->page = (Page){out, err, NARROWEST_PAGE};
    doctor->is_sound = true;
    describe_cpu(doctor);
    bool has_hardware = describe_hardware(doctor);
    describe_permissions(doctor);
    Error why_not = {0};
    LoopCounts simulated;
    bool can_simulate = simulate_known_loops(has_hardware ? NULL : &simulated, out->budget, &why_not);
    if (can_simulate)
        say(doctor, "Simulation", "Gives instructions and misses, through valgrind.");
    else
        say(doctor, "Simulation", "None: %s.", why_not.message);
    say(doctor, "", "%s", why_not.hint);
    if (has_hardware)
        check_hardware(doctor);
    else if (can_simulate)
        check_loops(doctor, &simulated);
    if (!doctor->is_sound)
        page_paragraph(&doctor->page, "Do not trust the events marked WRONG on this machine.");
    *is_sound = doctor->is_sound;
    bool ok = !doctor->page.failed;
    memory_free(doctor);
    return ok;
}
