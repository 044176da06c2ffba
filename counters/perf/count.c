/* From what a counter says to a figure that can be believed. */
#include "counters/perf/counter_set.h"

/* Each is well beyond any CPU. Some native events add the length of a queue in each cycle. */
enum { MOST_CYCLES_PER_NS = 10, MOST_INSTRUCTIONS_PER_CYCLE = 16, MOST_EVENTS_PER_CYCLE = 1024 };
/* The kernel does not read a counter and its times at the same instant. */
enum { SKEW_NS = 1000000, SURELY_RAN_NS = 20000 };

static double most_per_ns(Metric metric) {
    return MOST_CYCLES_PER_NS * (metric == METRIC_CYCLES || metric == METRIC_STALL_CYCLES ? 1
                                 : metric != METRIC_NONE                                  ? MOST_INSTRUCTIONS_PER_CYCLE
                                                                                          : MOST_EVENTS_PER_CYCLE);
}

/* Another process may spend a whole interval in one mode, but a thread that reads its counters runs its own code. */
static bool must_have_counted(const Counting *counting, size_t index, Count count) {
    const Event *event = &counting->list.events[index];
    bool sees_work = !event->kernel_only && (has_bit(counting->with_kernel, index) || counting->is_own) &&
                     count.running >= count.enabled;
    return (event->metric == METRIC_CYCLES || event->metric == METRIC_INSTRUCTIONS) && sees_work &&
           count.running >= SURELY_RAN_NS;
}

const char *count_flaw(const Counting *counting, size_t index, Count count) {
    const Event *event = &counting->list.events[index];
    if (count.value > INT64_MAX)
        return "the counter ran backwards";
    if (event_is_hardware(event) &&
        (double)count.value > most_per_ns(event->metric) * ((double)count.running + SKEW_NS))
        return "the counter gave more than the time allows";
    if (count.value == 0 && must_have_counted(counting, index, count))
        return "the counter stood still while the CPU ran";
    return NULL;
}

const char *count_scale(const Counting *counting, size_t event, Count count, double *value) {
    uint64_t countable = count.enabled - MIN(count.elsewhere, count.enabled);
    *value = (double)count.value;
    if (counting->refusals[event] != 0)
        return "it could not be opened";
    if (count.running == 0 && count.enabled > 0)
        return count.elsewhere > countable ? "this kind of core has no such event"
                                           : "it never had its turn on a counter";
    if (count.value == 0 && count.running > 0 && has_bit(counting->unproven, event))
        return "it stayed at zero, on a machine that filters events";
    if (count.running < countable)
        *value *= (double)countable / (double)count.running;
    return NULL;
}

const char *count_estimate(const Counting *counting, size_t event, Count count, double *value) {
    const char *flaw = count_flaw(counting, event, count), *gap = count_scale(counting, event, count, value);
    return flaw != NULL ? flaw : gap;
}
