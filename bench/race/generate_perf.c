/* One large recording, as perf itself would print it. */
#include "bench/race/generate.h"
#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *name;
    double count; /* In 100 ms, on a busy CPU. */
} EVENTS[] = {
    {"cycles", 2.6e8},         {"instructions", 3.4e8},  {"branches", 6e7},        {"branch-misses", 7e5},
    {"cache-references", 4e6}, {"cache-misses", 6e5},    {"L1-dcache-loads", 9e7}, {"L1-dcache-load-misses", 4e6},
    {"LLC-loads", 1e6},        {"LLC-load-misses", 2e5}, {"dTLB-loads", 9e7},      {"dTLB-load-misses", 8e4}};

bool write_perf_stat(const Order *order) {
    Draws draws = {1};
    double elapsed = 0, *loads = calloc(order->units, sizeof *loads);
    for (size_t step = 0; loads != NULL && step < order->steps; step++) {
        char time[32];
        elapsed += 0.1003 - 5e-5 * log(1e-9 + uniform(&draws) * uniform(&draws));
        snprintf(time, sizeof time, "%16.9f", elapsed);
        for (size_t cpu = 0; cpu < order->units; cpu++)
            step_load(&draws, &loads[cpu]);
        for (size_t event = 0; event < COUNT_OF(EVENTS); event++)
            for (size_t cpu = 0; cpu < order->units; cpu++) {
                long count = (long)(loads[cpu] * EVENTS[event].count * exp(0.1 * normal(&draws)));
                double percent = 50 + 0.6 * normal(&draws);
                long hundredths = lround(percent * 100);
                printf("%s,CPU%zu,%ld,,%s,%ld,%ld.%02ld,,\n", time, cpu, count, EVENTS[event].name,
                       (long)(percent * 1003000), hundredths / 100, hundredths % 100);
            }
    }
    bool ok = loads != NULL;
    free(loads);
    return ok;
}
