/* Decides what to ask perf_event_open for: which events share a group, and so count over the same instructions.
 * Nothing here calls the kernel. */
#pragma once
#include "counters/perf/machine.h"

/* Each PMU may have a timekeeper beside the events. */
enum { TIMEKEEPER = MAX_EVENTS, MAX_COUNTERS = (MAX_EVENTS + 1) * MAX_PMUS };

static inline bool has_bit(uint32_t bits, size_t place) { return (bits >> place & 1) != 0; }

/* One descriptor to be opened. */
typedef struct {
    struct perf_event_attr attr;
    uint8_t event;      /* Its place in the list, or TIMEKEEPER. */
    uint8_t pmu;        /* Its place in the machine's. */
    uint8_t group_size; /* Not 0 for a group's leader. Its members follow it. */
    bool is_hardware;
    bool needs_read; /* rdpmc would not give its count. */
} PlannedCounter;

typedef struct {
    PlannedCounter counters[MAX_COUNTERS];
    size_t count;
    uint32_t lacking[MAX_PMUS]; /* A bit for each event that other PMUs count, and this one does not. */
    uint32_t waiting;           /* Likewise for those that are not in their PMU's first group. */
} GroupPlan;

typedef struct {
    uint32_t wanted;            /* A bit for each event of the list. */
    uint32_t with_kernel;       /* Likewise: those that also count in kernel mode. */
    size_t group_limit;         /* The most events in one group. */
    uint32_t refused[MAX_PMUS]; /* The events that each PMU is known not to count. */
} GroupRequest;

/* Puts each event in the first group that still has a counter for it. Software events get a group of their own, so
 * that they never wait for a turn.
 *
 * To the kernel, time on a kind of core that lacks an event looks like time spent waiting for a counter. So such a PMU
 * gets a timekeeper: an event that always runs there, and whose running time tells the two apart. */
void groups_plan(const Machine *machine, const EventList *list, GroupRequest request, GroupPlan *out);
