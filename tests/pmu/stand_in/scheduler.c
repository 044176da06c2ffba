/* Time passes only when somebody looks: each look replays the timer ticks since the last one. */
#include "counters/perf/ticks.h"
#include "tests/pmu/stand_in/stand_in.h"
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { TICK_NS = 1000000, BREAKDOWN_NS = 2000000, EXEC_NS = 20000, PREEMPTED_NS = 50000, MOST_CONTEXTS = 1024 };

static const double per_ns[] = {
    [CYCLES] = 3,         [INSTRUCTIONS] = 6,     [L1D_MISSES] = 0.5, [BRANCH_MISSES] = 0.05,
    [LLC_MISSES] = 0.005, [TLB_WALKS] = 0.02,     [L2_MISSES] = 0.2,  [L1_TLB_MISSES] = 1.5,
    [NANOSECONDS] = 1,    [SOMETHING_ELSE] = 0.1, [NOTHING] = 0,
};

struct Context {
    pid_t pid; /* -1 for a CPU. */
    int cpu;
    bool is_own, has_ended;
    clockid_t clock;
    int64_t now, until_tick, time_away;
    unsigned ticks;
    PerfEvent *events;
};

static Context contexts[MOST_CONTEXTS];

static uint64_t counter_mask(void) { return (UINT64_C(1) << model()->width) - 1; }

void event_update(PerfEvent *event) {
    if (!event->is_running)
        return;
    event->count += (event->hardware - event->previous) & counter_mask();
    event->previous = event->hardware; /* Without the sign that `start` gave it. */
}

void event_publish(PerfEvent *event) {
    struct perf_event_mmap_page *page = event->page;
    if (page == NULL)
        return;
    page->lock++;
    page->index = event->is_running ? FIRST_RDPMC_INDEX + (uint32_t)event->descriptor + 1 : 0;
    page->offset = (int64_t)(event->count - (event->is_running ? event->previous : 0));
    page->pmc_width = (uint16_t)model()->width;
    page->cap_user_rdpmc = model()->has_rdpmc;
    page->cap_user_time = true;
    page->time_enabled = event->enabled_ns;
    page->time_running = event->running_ns;
    page->time_shift = 24;
    page->time_mult = (uint32_t)((1 << 24) / ticks_per_ns());
    page->time_offset = -(uint64_t)((UInt128)ticks_now() * page->time_mult >> 24);
    page->lock++;
}

/* x86_perf_event_set_period: a counter starts half way below its overflow. */
static void start(PerfEvent *event) {
    uint64_t period = counter_mask() >> 1;
    event->previous = -(period - event->count % period);
    event->hardware = event->previous & counter_mask();
    event->is_running = true;
}

PerfEvent *next_in_group(const PerfEvent *event) {
    PerfEvent *next = event->next;
    while (next != NULL && next->leader != event->leader)
        next = next->next;
    return next;
}

/* What each event on a PMU would fit. */
typedef struct {
    uint64_t fits[64];
    size_t count;
} Demand;

/* perf_assign_events: the most constrained first, and each on a fixed counter if it can. It never goes back. */
static bool can_assign(const Demand *demand) {
    uint64_t used = 0;
    for (int weight = 1; weight <= 64; weight++)
        for (size_t i = 0; i < demand->count; i++) {
            uint64_t spare = demand->fits[i] & ~used, best = spare >> 32 != 0 ? spare >> 32 << 32 : spare;
            if (__builtin_popcountll(demand->fits[i]) != weight)
                continue;
            if (best == 0)
                return false;
            used |= best & -best;
        }
    return true;
}

static bool add_group(Demand *demand, const PerfEvent *leader) {
    Demand more = *demand;
    for (const PerfEvent *event = leader; event != NULL; event = next_in_group(event))
        if (event->pmu != NULL)
            more.fits[more.count++] = event->fits;
    bool fits = can_assign(&more);
    *demand = fits ? more : *demand;
    return fits;
}

static const ModelPmu *current_pmu(const Context *context) {
    const ModelPmu *pmus = model()->pmus;
    if (context->cpu >= 0)
        return &pmus[(pmus[0].cpu_mask >> context->cpu & 1) == 0];
    /* Three ticks at a time, so as not to beat with the turns of two groups. */
    return &pmus[has_option("small") || (has_option("roaming") && context->ticks / 3 % 2 == 1)];
}

static bool wants_turn(const PerfEvent *event, const ModelPmu *pmu) {
    return event->leader == event && event->is_enabled && !event->is_running && event->pmu == pmu;
}

/* Pinned groups first, then the one that has waited longest. */
static PerfEvent *next_in_queue(const Context *context, const ModelPmu *pmu) {
    PerfEvent *best = NULL;
    for (PerfEvent *event = context->events; event != NULL; event = event->next)
        if (wants_turn(event, pmu) && (best == NULL || event->attr.pinned > best->attr.pinned ||
                                       (!best->attr.pinned && event->last_turn < best->last_turn)))
            best = event;
    return best;
}

/* Stops at the first group that does not fit. Gives the one that should then go to the back, or NULL. */
static PerfEvent *schedule_pmu(const Context *context, const ModelPmu *pmu) {
    Demand demand = {0};
    if (pmu != NULL && has_option("watchdog")) /* Each PMU's first code is cycles. */
        demand.fits[demand.count++] = pmu->codes[0].counters != 0 ? pmu->codes[0].counters : pmu->general;
    PerfEvent *first = NULL;
    for (PerfEvent *leader = NULL; (leader = next_in_queue(context, pmu)) != NULL;) {
        first = first == NULL && !leader->attr.pinned ? leader : first;
        if (!add_group(&demand, leader))
            return first;
        for (PerfEvent *event = leader; event != NULL; event = next_in_group(event))
            start(event);
    }
    return NULL;
}

static void switch_context(Context *context, bool is_tick) {
    for (PerfEvent *event = context->events; event != NULL; event = event->next) {
        event_update(event);
        event->is_running = false;
    }
    schedule_pmu(context, NULL);
    PerfEvent *longest = schedule_pmu(context, current_pmu(context));
    if (is_tick && longest != NULL)
        longest->last_turn = context->ticks;
    for (PerfEvent *event = context->events; event != NULL; event = event->next)
        event_publish(event);
}

static void run_event(PerfEvent *event, uint64_t ns) {
    uint64_t before = event->running_ns, after = before + ns;
    double rate = event->quantity == AS_GIVEN ? event->per_ns : per_ns[event->quantity];
    bool breaks = event->pmu != NULL && before <= BREAKDOWN_NS && after > BREAKDOWN_NS;
    event->running_ns = after;
    if (event->pmu != NULL && has_option("stuck")) {
        before = MIN(before, BREAKDOWN_NS);
        after = MIN(after, BREAKDOWN_NS);
    }
    event->hardware += (uint64_t)((double)after * rate + 0.999) - (uint64_t)((double)before * rate + 0.999);
    event->hardware &= counter_mask();
    event->count += breaks && has_option("runaway") ? UINT64_C(1) << 48 : 0;
}

static void run_until(Context *context, int64_t end) {
    while (context->now < end) {
        int64_t ns = MIN(end - context->now, context->until_tick);
        for (PerfEvent *event = context->events; event != NULL; event = event->next) {
            event->enabled_ns += event->leader->is_enabled ? (uint64_t)ns : 0;
            if (event->is_running)
                run_event(event, (uint64_t)ns);
        }
        context->now += ns;
        context->until_tick -= ns;
        if (context->until_tick == 0) {
            context->until_tick = TICK_NS;
            context->ticks++;
            switch_context(context, true);
        }
    }
}

/* A held command uses no time, so any time that passes is its program's. */
static void exec_program(Context *context, int64_t end) {
    bool is_first = false;
    for (PerfEvent *event = context->events; event != NULL; event = event->next) {
        is_first |= event->attr.enable_on_exec;
        event->is_enabled |= event->attr.enable_on_exec;
        event->attr.enable_on_exec = false;
    }
    if (!is_first)
        return;
    switch_context(context, false);
    if (has_option("setuid")) {
        run_until(context, MIN(end, context->now + EXEC_NS));
        context->has_ended = true;
    }
}

static void advance_to(Context *context, int64_t end) {
    if (end > context->now)
        exec_program(context, end);
    if (!context->has_ended)
        run_until(context, end);
}

static int64_t read_clock(const Context *context) {
    struct timespec time = {0};
    clock_gettime(context->clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

void scheduler_advance(Context *context) {
    advance_to(context, read_clock(context));
    int64_t time_away = clock_ns() - context->now;
    if (context->is_own && time_away > context->time_away + PREEMPTED_NS) {
        context->time_away = time_away;
        switch_context(context, false);
    }
}

void scheduler_end_process(pid_t pid, int64_t cpu_ns) {
    for (Context *context = contexts; context < contexts + MOST_CONTEXTS; context++)
        if (context->events != NULL && context->pid == pid) {
            advance_to(context, cpu_ns);
            context->has_ended = true;
        }
}

/* The kernel's name for a thread's CPU clock. */
static clockid_t clock_of_thread(pid_t thread) { return (clockid_t)(~(unsigned)thread << 3 | 6); }

static Context *context_for(pid_t pid, int cpu) {
    Context made = {pid == 0 ? gettid() : pid, cpu, pid == 0, .clock = CLOCK_MONOTONIC, .until_tick = TICK_NS};
    Context *spare = NULL;
    for (Context *context = contexts; context < contexts + MOST_CONTEXTS; context++) {
        if (context->events != NULL && context->pid == made.pid && context->cpu == cpu)
            return context;
        spare = spare == NULL && context->events == NULL ? context : spare;
    }
    if (pid == 0)
        made.clock = clock_of_thread(made.pid);
    if (spare == NULL || (pid > 0 && clock_getcpuclockid(pid, &made.clock) != 0))
        return NULL;
    made.now = read_clock(&made);
    made.time_away = clock_ns() - made.now;
    *spare = made;
    return spare;
}

int scheduler_add(PerfEvent *event, pid_t pid, int cpu) {
    if ((event->context = context_for(pid, cpu)) == NULL)
        return ESRCH;
    PerfEvent **end = &event->context->events;
    while (*end != NULL)
        end = &(*end)->next;
    *end = event;
    if (add_group(&(Demand){0}, event->leader))
        return 0;
    *end = NULL;
    return EINVAL;
}

void scheduler_remove(PerfEvent *event) {
    PerfEvent **link = &event->context->events;
    for (PerfEvent *other = *link; other != NULL; other = other->next)
        other->leader = other->leader == event ? other : other->leader;
    while (*link != event)
        link = &(*link)->next;
    *link = event->next;
}

void scheduler_enable(PerfEvent *leader) {
    scheduler_advance(leader->context);
    leader->is_enabled = true;
    switch_context(leader->context, false);
}
