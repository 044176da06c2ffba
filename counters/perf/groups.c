#include "counters/perf/groups.h"

/* Counters are bits: the general ones, then Intel's fixed ones. */
enum { FIXED_INSTRUCTIONS = 32, FIXED_CYCLES = 33, COUNTER_BITS = 34, PMU_TYPE_SHIFT = 32 };

/* A Pentium 4 feeds each block of counters through a few selection registers, which its two threads split, so only
 * one event in a block is sure to fit. The block's first counter stands for it. */
static uint64_t netburst_blocks(uint32_t counters) {
    uint64_t blocks = 0;
    for (unsigned counter = 0; counter < 18; counter++)
        if (counters == 0 || (counters >> counter & 1) != 0)
            blocks |= UINT64_C(1) << MIN(counter & ~3U, 12);
    return blocks;
}

static uint64_t counters_for(const Cpu *cpu, const Event *event) {
    if (cpu == NULL)
        return UINT32_MAX;
    if (cpu->style == STYLE_NETBURST)
        return netburst_blocks(event->counters);
    uint64_t counters = event->counters != 0 ? event->counters : (UINT32_C(1) << cpu->counters) - 1;
    if (cpu->style == STYLE_FIXED && event->metric == METRIC_CYCLES)
        counters |= UINT64_C(1) << FIXED_CYCLES;
    if (cpu->style == STYLE_FIXED && event->metric == METRIC_INSTRUCTIONS)
        counters |= UINT64_C(1) << FIXED_INSTRUCTIONS;
    return counters;
}

typedef struct {
    uint64_t holders[COUNTER_BITS]; /* For each counter in use, the counters that its event would fit. */
    uint8_t events[MAX_EVENTS];
    size_t size;
} Group;

/* Finds a counter for an event, moving others to their alternatives if it must: a bipartite matching. */
static bool place(Group *group, uint64_t fits, uint64_t *tried) {
    for (uint64_t left = fits & ~*tried; left != 0; left = fits & ~*tried) {
        int counter = __builtin_ctzll(left);
        *tried |= UINT64_C(1) << counter;
        if (group->holders[counter] == 0 || place(group, group->holders[counter], tried)) {
            group->holders[counter] = fits;
            return true;
        }
    }
    return false;
}

/* The watchdog is pinned, so it takes the counter that the kernel prefers, and never moves. */
static Group empty_group(const Machine *machine, const Cpu *cpu) {
    Group group = {0};
    if (machine->watchdog && cpu != NULL) {
        /* On a Pentium 4 it gives way to another cycles event by moving to the last block. */
        int counter = cpu->style == STYLE_FIXED ? FIXED_CYCLES : cpu->style == STYLE_PLAIN ? cpu->counters - 1 : 0;
        group.holders[counter] = UINT64_C(1) << counter | (cpu->style == STYLE_NETBURST ? 1U << 12 : 0);
    }
    return group;
}

static bool is_generic(const Event *event) {
    return event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
}

/* The event as the given PMU is to count it. False if it cannot. */
static bool event_on_pmu(const Machine *machine, const Pmu *pmu, const Event *event, Event *out) {
    *out = *event;
    bool is_intel_small_core = machine->is_hybrid && pmu->type != PERF_TYPE_RAW && pmu->codes[METRIC_CYCLES] == 0;
    if (event->is_portable && pmu->codes[event->metric] != 0) {
        out->type = PERF_TYPE_RAW;
        out->config = pmu->codes[event->metric];
    } else if (is_intel_small_core && event->type == PERF_TYPE_RAW) { /* The code is the big cores'. */
        event_use_generic(machine->cpu, event->metric, out);
    }
    if (machine->is_hybrid && out->type == PERF_TYPE_RAW)
        out->type = pmu->type;
    else if (machine->is_hybrid && is_generic(out))
        out->config |= (uint64_t)pmu->type << PMU_TYPE_SHIFT;
    else if (machine->is_hybrid && event_is_hardware(out)) /* libpfm4 has chosen the PMU. */
        return out->type == pmu->type;
    return out->type != EVENT_TYPE_ABSENT;
}

typedef struct {
    const Machine *machine;
    const EventList *list;
    GroupRequest request;
    GroupPlan *plan;
} Planner;

static PlannedCounter *add_counter(const Planner *planner, uint8_t pmu, const Event *named, bool with_kernel) {
    Event event;
    event_on_pmu(planner->machine, &planner->machine->pmus[pmu], named, &event);
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = event.type,
        .config = event.config,
        .config1 = event.config1,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_user = named->kernel_only,
        .exclude_kernel = !with_kernel,
        .exclude_hv = !with_kernel,
    };
    PlannedCounter *counter = &planner->plan->counters[planner->plan->count++];
    *counter = (PlannedCounter){attr, .pmu = pmu, .is_hardware = event_is_hardware(named)};
    counter->needs_read =
        event_is_slots(planner->machine->cpu, named) || event_is_part_of_slots(planner->machine->cpu, named);
    return counter;
}

static void add_group(const Planner *planner, uint8_t pmu, const Group *group) {
    for (size_t i = 0; i < group->size; i++) {
        uint8_t event = group->events[i];
        PlannedCounter *counter =
            add_counter(planner, pmu, &planner->list->events[event], has_bit(planner->request.with_kernel, event));
        counter->event = event;
        counter->group_size = i == 0 ? (uint8_t)group->size : 0;
        counter->attr.disabled = i == 0;
        counter->attr.read_format |= group->size > 1 ? PERF_FORMAT_GROUP : 0;
    }
}

/* On Intel, reference cycles have a counter that nothing else can use. */
static void add_timekeeper(const Planner *planner, uint8_t pmu) {
    Event event = {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_REF_CPU_CYCLES, .is_portable = true};
    event.metric = METRIC_CYCLES;
    PlannedCounter *counter = add_counter(planner, pmu, &event, false);
    counter->event = TIMEKEEPER;
    counter->group_size = 1;
    counter->attr.disabled = counter->attr.pinned = true;
}

/* `slots` and its parts use no counter that other events could, so their group never waits. Gives the events that are
 * left. `slots` leads even if it was not asked for. */
static uint32_t add_slots_group(const Planner *planner, uint8_t pmu, const Cpu *cpu, uint32_t left) {
    const EventList *list = planner->list;
    Group group = {.size = 1};
    while (group.events[0] < list->count && !event_is_slots(cpu, &list->events[group.events[0]]))
        group.events[0]++;
    if (group.events[0] == list->count)
        return left;
    uint32_t taken = left & UINT32_C(1) << group.events[0];
    for (uint8_t i = 0; i < list->count; i++)
        if (has_bit(left, i) && event_is_part_of_slots(cpu, &list->events[i])) {
            group.events[group.size++] = i;
            taken |= UINT32_C(1) << i;
        }
    if (taken != 0)
        add_group(planner, pmu, &group);
    return left & ~taken;
}

/* Fills one group after another from the events that are left. Gives those that the first had no room for. */
static uint32_t add_groups(const Planner *planner, uint8_t pmu, const Cpu *cpu, uint32_t left) {
    uint32_t waiting = 0;
    while (left != 0) {
        Group group = empty_group(planner->machine, cpu);
        for (uint8_t i = 0; i < planner->list->count && group.size < planner->request.group_limit; i++)
            if (has_bit(left, i) &&
                (place(&group, counters_for(cpu, &planner->list->events[i]), &(uint64_t){0}) || group.size == 0)) {
                group.events[group.size++] = i;
                left &= ~(UINT32_C(1) << i);
            }
        add_group(planner, pmu, &group);
        waiting |= left;
    }
    return waiting;
}

void groups_plan(const Machine *machine, const EventList *list, GroupRequest request, GroupPlan *out) {
    Planner planner = {machine, list, request, out};
    uint32_t software = 0, hardware = 0, on_pmu[MAX_PMUS] = {0};
    for (size_t i = 0; i < list->count; i++) {
        uint32_t bit = request.wanted & UINT32_C(1) << i;
        software |= event_is_hardware(&list->events[i]) ? 0 : bit;
        for (size_t pmu = 0; pmu < machine->pmu_count; pmu++) {
            Event event;
            if (event_on_pmu(machine, &machine->pmus[pmu], &list->events[i], &event))
                on_pmu[pmu] |= bit & ~software & ~request.refused[pmu];
            hardware |= on_pmu[pmu];
        }
    }
    out->count = out->waiting = 0;
    for (uint8_t pmu = 0; pmu < machine->pmu_count; pmu++) {
        const Cpu *cpu = machine->pmus[pmu].type == PERF_TYPE_RAW ? machine->cpu : NULL;
        out->waiting |= add_groups(&planner, pmu, cpu, add_slots_group(&planner, pmu, cpu, on_pmu[pmu]));
        out->lacking[pmu] = hardware & ~on_pmu[pmu];
        if (out->lacking[pmu] != 0)
            add_timekeeper(&planner, pmu);
    }
    add_groups(&planner, 0, NULL, software);
}
