/* Finds out by trial what can be counted. That an event opens does not show that it will count, nor does a group's. */
#include "counters/known_loops.h"
#include "counters/perf/counter_set.h"
#include <stdatomic.h>

/* A PMU that is missing stays so. Any other answer may change with the permissions, and is asked for again. */
bool has_pmu(void) {
    static atomic_bool is_missing;
    PlannedCounter cycles = {.attr = {.size = sizeof cycles.attr, .disabled = true, .exclude_kernel = true}};
    int failure = is_missing ? ENOENT : counter_trial(&cycles, 1, THIS_THREAD, NULL, METRIC_NONE, NULL);
    if (failure == ENOENT || failure == EOPNOTSUPP || failure == ENODEV)
        is_missing = true;
    return !is_missing;
}

/* One CPU stands for all that have the same PMU. */
static Target target_for(const Machine *machine, const PlannedCounter *counter, Target target) {
    const Pmu *pmu = &machine->pmus[counter->pmu];
    if (target.cpu >= 0 && counter->is_hardware && !pmu_has_cpu(pmu, target.cpu))
        target.cpu = cpu_list_next(pmu->cpus, 0);
    return target;
}

/* A hypervisor may let an event be programmed, and never count it. A loop that missed its turn shows nothing. */
static bool is_filtered(PlannedCounter counter, Metric metric) {
    Count count = {0};
    counter.attr.exclude_user = false;
    counter.attr.exclude_kernel = counter.attr.exclude_hv = true;
    return counter.is_hardware && known_loop_for(metric) != NULL &&
           counter_trial(&counter, 1, THIS_THREAD, known_loop_provoke, metric, &count) == 0 && count.value == 0 &&
           count.running > 0 && count.running == count.enabled;
}

/* On each PMU. Gives an errno if none counts it, or 0. */
static int try_alone(Counting *counting, size_t event, bool with_kernel, Target target) {
    uint32_t bit = UINT32_C(1) << event;
    GroupPlan *plan = &counting->plan;
    groups_plan(counting->machine, &counting->list, (GroupRequest){bit, with_kernel ? UINT32_MAX : 0, 1}, plan);
    int least = ENOENT;
    for (const PlannedCounter *counter = plan->counters; counter < plan->counters + plan->count;
         counter += counter->group_size) {
        if (counter->event == TIMEKEEPER)
            continue;
        int failure =
            counter_trial(counter, counter->group_size, target_for(counting->machine, counter, target), NULL, 0, NULL);
        if (failure == 0 && is_filtered(*counter, counting->list.events[event].metric))
            failure = REFUSAL_FILTERED;
        uint32_t *refused = &counting->request.refused[counter->pmu];
        *refused = failure != 0 ? *refused | bit : *refused & ~bit;
        least = least == ENOENT || failure == 0 ? failure : least;
    }
    return least;
}

static int try_event(Counting *counting, size_t index, Target target, CountingMode mode) {
    const Event *event = &counting->list.events[index];
    if (!event->user_only && (event->kernel_only || mode == MODE_ALL_ALLOWED || !event_is_hardware(event))) {
        int failure = try_alone(counting, index, true, target);
        counting->with_kernel |= (uint32_t)(failure == 0) << index;
        /* Some events happen only in the kernel. Without it they would open, and stay at a false zero. */
        if (failure != EACCES || event->kernel_only || event->type == PERF_TYPE_TRACEPOINT ||
            event_is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
            event_is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS))
            return failure;
    }
    return try_alone(counting, index, false, target);
}

/* Uses the plan as scratch. */
static bool filters_any_metric(Counting *counting) {
    EventList list = {.count = 1};
    for (Metric metric = 0; metric < (Metric)MAIN_METRICS; metric++) {
        if (!event_resolve(counting->machine->cpu, text_of(metric_name(metric)), &list.events[0], &(Error){0}))
            continue;
        groups_plan(counting->machine, &list, (GroupRequest){.wanted = 1, .group_limit = 1}, &counting->plan);
        for (size_t i = 0; i < counting->plan.count; i++)
            if (counting->plan.counters[i].event != TIMEKEEPER && is_filtered(counting->plan.counters[i], metric))
                return true;
    }
    return false;
}

/* The answer takes a millisecond, and does not change. */
static bool machine_filters(Counting *counting) {
    static atomic_int answer = -1;
    if (answer < 0)
        answer = filters_any_metric(counting);
    return answer;
}

static void do_nothing(Metric metric) {}

static bool runs(const PlannedCounter *leader, size_t size, Target target, int *failure) {
    Count count = {0};
    *failure = counter_trial(leader, size, target, do_nothing, METRIC_NONE, &count);
    return count.running > 0;
}

/* The kernel checks a group against an empty PMU. One that needs a counter that others hold opens, and never runs. If
 * its leader does not run alone either, then this is another kind of core. Gives the size of such a group, or 0. */
static size_t find_oversized_group(const Counting *counting, Target target) {
    const PlannedCounter *leader = counting->plan.counters, *end = leader + counting->plan.count;
    for (; leader < end; leader += leader->group_size) {
        Target there = target_for(counting->machine, leader, target);
        int failure = 0;
        if (leader->group_size > 1 && !leader->needs_read && !runs(leader, leader->group_size, there, &failure) &&
            (failure != 0 || (leader->is_hardware && runs(leader, 1, there, &failure))))
            return leader->group_size;
    }
    return 0;
}

void counting_prepare(Counting *counting, Target target, CountingMode mode) {
    GroupRequest *request = &counting->request;
    /* Reading a group that children inherit can fail while one of them forks. */
    *request = (GroupRequest){.group_limit = target.children ? 1 : MAX_EVENTS};
    counting->machine = machine_here();
    counting->is_own = target.pid == 0;
    counting->with_kernel = 0;
    bool lacks_pmu = counting->list.count > 0 && !has_pmu();
    uint32_t untried = 0;
    for (size_t i = 0; i < counting->list.count; i++) {
        const Event *event = &counting->list.events[i];
        bool needs_pmu =
            event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE || event->type == PERF_TYPE_RAW;
        counting->refusals[i] = needs_pmu && lacks_pmu ? ENOENT : try_event(counting, i, target, mode);
        request->wanted |= (uint32_t)(counting->refusals[i] == 0) << i;
        untried |= (uint32_t)(event_is_hardware(event) && known_loop_for(event->metric) == NULL) << i;
    }
    counting->unproven = (untried & request->wanted) != 0 && machine_filters(counting) ? untried : 0;
    request->with_kernel = counting->with_kernel;
    for (size_t oversized = request->group_limit + 1; oversized > 0;
         oversized = find_oversized_group(counting, target)) {
        request->group_limit = oversized - 1;
        groups_plan(counting->machine, &counting->list, *request, &counting->plan);
    }
}

uint32_t counting_narrow(Counting *counting, uint32_t wanted) {
    GroupRequest request = counting->request;
    request.wanted &= wanted;
    groups_plan(counting->machine, &counting->list, request, &counting->plan);
    wanted &= ~counting->plan.waiting;
    request.wanted &= wanted;
    groups_plan(counting->machine, &counting->list, request, &counting->plan);
    return wanted;
}

bool counting_is_partial(const Counting *counting, size_t event) {
    for (size_t pmu = 0; pmu < counting->machine->pmu_count; pmu++)
        if (has_bit(counting->plan.lacking[pmu], event))
            return true;
    return false;
}
