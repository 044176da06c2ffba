/* Counts a list of events for one thread, process or CPU, through perf_event.
 *
 *     Counting counting = {0};                                 what to count; one serves many targets
 *     event_list_add(machine_here()->cpu, names, &counting.list, err);
 *     counting_prepare(&counting, THIS_THREAD, MODE_USER);     finds out what the kernel allows
 *     counter_set_open(&set, &counting, THIS_THREAD, err);
 *     counter_set_read(&set, before);  ...  counter_set_read(&set, after);
 *     why_not = count_estimate(&counting, i, count_since(before[i], after[i]), &value);
 *
 * counting.c prepares, counter_set.c opens and reads, count.c judges what was read, and refusal.c explains. */
#pragma once
#include "counters/perf/groups.h"
#include <errno.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;       /* A thread; 0 for the caller; -1 for all on the CPU. */
    int cpu;         /* -1 for any. */
    bool children;   /* Also the threads and processes that it starts from now on. */
    bool on_exec;    /* Counting starts when it runs a program. */
    bool with_rdpmc; /* Reads use rdpmc where that is allowed and faster. Only the counted thread may then read. */
} Target;

#define THIS_THREAD ((Target){.cpu = -1})

/* Where hardware events count, unless they end in :u or :k. Software events count all that they may. */
typedef enum { MODE_USER, MODE_ALL_ALLOWED } CountingMode;

/* A refusal that is not the kernel's: the event opens, but stays at zero in a loop that must cause it. */
enum { REFUSAL_FILTERED = ENODATA };

typedef struct {
    EventList list;
    const Machine *machine;
    int refusals[MAX_EVENTS]; /* The errno that keeps each event from being counted, or 0. */
    uint32_t with_kernel;     /* A bit for each event that counts in kernel mode too. */
    uint32_t unproven;        /* Likewise for those that no loop is known to cause, where others are filtered. */
    bool is_own;              /* The target is the thread that reads it. */
    GroupRequest request;
    GroupPlan plan;
} Counting;

/* Tries each event of `counting->list` on the target, then finds the largest groups that the PMU really runs. */
void counting_prepare(Counting *counting, Target target, CountingMode mode);
/* Plans for as many of the `wanted` events as the counters hold at once, and gives those. No set may be open. */
uint32_t counting_narrow(Counting *counting, uint32_t wanted);
/* Whether some kind of core cannot count the event. */
bool counting_is_partial(const Counting *counting, size_t event);
/* False if the kernel has no hardware counters at all. */
bool has_pmu(void);

/* Why the kernel gave an errno, as a clause in lower case, and what to do about it, as a sentence that may be empty. */
typedef struct {
    char reason[96], remedy[128];
} Refusal;

Refusal refusal_explain(int error_number, Target target);

/* A reading, or the difference of two. The times are nanoseconds for which the event was wanted, was counted, and
 * could not be because the thread was on a kind of core that lacks it. */
typedef struct {
    uint64_t value, enabled, running, elsewhere;
} Count;

static inline Count count_add(Count a, Count b) {
    return (Count){a.value + b.value, a.enabled + b.enabled, a.running + b.running, a.elsewhere + b.elsewhere};
}

static inline Count count_since(Count before, Count after) {
    /* Times that were brought forward with the CPU's clock can be a little ahead of the kernel's next word. */
    return (Count){after.value - before.value, after.enabled - MIN(before.enabled, after.enabled),
                   after.running - MIN(before.running, after.running),
                   after.elsewhere - MIN(before.elsewhere, after.elsewhere)};
}

static inline double count_running_pct(Count count) {
    return count.running >= count.enabled ? 100 : 100.0 * (double)count.running / (double)count.enabled;
}

/* These three take a difference, and give NULL or a clause in lower case that says why there is no figure. */

/* Checks that the count can be true. */
const char *count_flaw(const Counting *counting, size_t event, Count count);
/* Scales it up for the time that the event had to wait for a counter. */
const char *count_scale(const Counting *counting, size_t event, Count count, double *value);
/* Both. */
const char *count_estimate(const Counting *counting, size_t event, Count count, double *value);

typedef struct {
    const Counting *counting;
    size_t opened;
    int descriptors[MAX_COUNTERS];                    /* -1 for those of a PMU that the target CPU does not have. */
    struct perf_event_mmap_page *pages[MAX_COUNTERS]; /* For rdpmc, or NULL. */
} CounterSet;

/* Starts counting. `counting` must outlive the set. A failure leaves errno set, and the set closed. */
MUST_USE bool counter_set_open(CounterSet *set, const Counting *counting, Target target, Error *err);
/* Gives the running total of each event in the list; zeros for those that are not counted. */
void counter_set_read(const CounterSet *set, Count *counts);
/* Accepts a zeroed or closed set. */
void counter_set_close(CounterSet *set);

/* For trials: opens only so many planned counters, from a leader on, and gives an errno or 0. Runs `work`, unless that
 * is NULL, and gives the leader's count for it. */
typedef void TrialWork(Metric metric);
int counter_trial(const PlannedCounter *counters, size_t size, Target target, TrialWork *work, Metric metric,
                  Count *out);
