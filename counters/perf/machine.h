/* The PMUs of the machine that this runs on, as the kernel describes them in /sys. */
#pragma once
#include "counters/event.h"

enum { MAX_PMUS = 4 };

/* Counts for one kind of core. A hybrid CPU has several. */
typedef struct {
    uint32_t type;               /* For perf_event_attr. The CPU table describes the PMU whose type is PERF_TYPE_RAW. */
    char cpus[256];              /* The online ones that have it, such as "0-7,16"; empty if all do. */
    uint16_t codes[METRIC_NONE]; /* The event that the kernel lists for each metric, as it does on Arm; or 0. */
} Pmu;

typedef struct {
    const Cpu *cpu; /* NULL if it is not in the table. */
    bool watchdog;  /* The kernel's NMI watchdog keeps a counter busy with cycles. */
    bool is_hybrid; /* Then each event must name its PMU, even if only one kind of core is online. */
    Pmu pmus[MAX_PMUS];
    size_t pmu_count; /* At least 1, even if it counts nothing. */
} Machine;

const Machine *machine_here(void);
/* The lowest CPU from `first` on in one of the kernel's lists, such as "0-7,16"; or -1. */
int cpu_list_next(const char *list, int first);

static inline bool pmu_has_cpu(const Pmu *pmu, int cpu) {
    return pmu->cpus[0] == '\0' || cpu_list_next(pmu->cpus, cpu) == cpu;
}
