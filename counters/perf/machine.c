#include "counters/perf/machine.h"
#include "counters/kernel_file.h"
#include <glob.h>
#include <pthread.h>
#include <stdlib.h>

/* Arm's common events, the best for each metric first. A core may lack any, and its code then opens and stays at zero;
 * but the kernel lists only those that the core has. */
static const struct {
    Metric metric;
    char name[20];
} arm_events[] = {
    {METRIC_CYCLES, "cpu_cycles"},
    {METRIC_INSTRUCTIONS, "inst_retired"},
    {METRIC_L1D_MISSES, "l1d_cache_refill"},
    {METRIC_LLC_MISSES, "ll_cache_miss_rd"},
    {METRIC_LLC_MISSES, "ll_cache_miss"},
    {METRIC_LLC_MISSES, "l3d_cache_refill"},
    {METRIC_DTLB_MISSES, "dtlb_walk"},
    {METRIC_DTLB_MISSES, "l2d_tlb_refill"},
    {METRIC_BRANCH_MISSES, "br_mis_pred_retired"},
    {METRIC_BRANCH_MISSES, "br_mis_pred"},
    {METRIC_BRANCHES, "br_retired"},
    {METRIC_L1I_MISSES, "l1i_cache_refill"},
    {METRIC_L2_MISSES, "l2d_cache_refill"},
    {METRIC_LLC_REFERENCES, "ll_cache_rd"},
    {METRIC_ITLB_MISSES, "itlb_walk"},
    {METRIC_STALL_CYCLES, "stall_backend"},
};

static Machine here;

int cpu_list_next(const char *list, int first) {
    for (char *end = NULL; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        long low = strtol(list, &end, 10), high = *end == '-' ? strtol(end + 1, &end, 10) : low;
        if (first <= high)
            return (int)MAX(low, first);
    }
    return -1;
}

/* False if all of its cores are offline. */
static bool describe_pmu(Text folder, Pmu *out) {
    static const char prefix[] = "event=";
    *out = (Pmu){.type = (uint32_t)kernel_file_number(PERF_TYPE_RAW, "%.*s/type", (int)folder.size, folder.data)};
    kernel_file_read(out->cpus, sizeof out->cpus, "%.*s/cpus", (int)folder.size, folder.data);
    for (size_t i = 0; i < COUNT_OF(arm_events); i++) {
        uint16_t *code = &out->codes[arm_events[i].metric];
        char text[32];
        if (*code == 0 &&
            kernel_file_read(text, sizeof text, "%.*s/events/%s", (int)folder.size, folder.data, arm_events[i].name) &&
            strncmp(text, prefix, strlen(prefix)) == 0)
            *code = (uint16_t)strtoul(text + strlen(prefix), NULL, 16);
    }
    return cpu_list_next(out->cpus, 0) >= 0;
}

static void describe_machine(void) {
    here.cpu = cpu_for_id(cpu_identify());
    here.watchdog = kernel_file_number(0, "/proc/sys/kernel/nmi_watchdog") != 0;
    /* Arm's PMUs and a hybrid's have this file. The one PMU of any other CPU needs no description. */
    glob_t found;
    if (glob("/sys/bus/event_source/devices/*/cpus", 0, NULL, &found) == 0) {
        here.is_hybrid = found.gl_pathc > 1;
        for (size_t i = 0; i < found.gl_pathc && here.pmu_count < MAX_PMUS; i++) {
            Text folder = {found.gl_pathv[i], strlen(found.gl_pathv[i]) - strlen("/cpus")};
            here.pmu_count += describe_pmu(folder, &here.pmus[here.pmu_count]);
        }
        globfree(&found);
    }
    if (here.pmu_count == 0)
        here.pmus[here.pmu_count++] = (Pmu){.type = PERF_TYPE_RAW};
}

const Machine *machine_here(void) {
    static pthread_once_t described = PTHREAD_ONCE_INIT;
    pthread_once(&described, describe_machine);
    return &here;
}
