#include "counters/perf/counter_set.h"
#include "counters/perf/rdpmc.h"
#include "storage/base/clock.h"
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each event of each thread or CPU takes a descriptor, and the usual soft limit is only 1,024. The rest of the program
 * needs some too. */
static void allow_more_files(int highest) {
    enum { SPARE = 64 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < MIN((rlim_t)highest + SPARE, limit.rlim_max))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int open_counter(const PlannedCounter *counter, Target target, int leader) {
    struct perf_event_attr attr = counter->attr;
    attr.inherit = target.children;
    attr.enable_on_exec = target.on_exec && leader < 0;
    for (bool is_retry = false;; is_retry = true) {
        int descriptor = (int)syscall(SYS_perf_event_open, &attr, target.pid, target.cpu, leader, PERF_FLAG_FD_CLOEXEC);
        if (descriptor >= 0 || errno != EMFILE || is_retry)
            return descriptor;
        allow_more_files(INT_MAX);
    }
}

/* Adds a group to the set, but does not start it. Gives an errno, or 0. */
static int open_group(CounterSet *set, const PlannedCounter *counters, size_t size, Target target) {
    const int *leader = &set->descriptors[set->opened];
    for (size_t i = 0; i < size; i++) {
        int descriptor = open_counter(&counters[i], target, i == 0 ? -1 : *leader);
        if (descriptor < 0)
            return errno;
        set->descriptors[set->opened++] = descriptor;
    }
    allow_more_files(set->descriptors[set->opened - 1]);
    return 0;
}

static int open_groups(CounterSet *set, Target target) {
    const Counting *counting = set->counting;
    int failure = 0;
    while (failure == 0 && set->opened < counting->plan.count) {
        const PlannedCounter *counter = &counting->plan.counters[set->opened];
        /* A CPU has only one of the PMUs, and never leaves it. */
        if (target.cpu >= 0 && counter->is_hardware &&
            (counter->event == TIMEKEEPER || !pmu_has_cpu(&counting->machine->pmus[counter->pmu], target.cpu)))
            set->descriptors[set->opened++] = -1;
        else
            failure = open_group(set, counter, counter->group_size, target);
    }
    return failure;
}

static void map_pages(CounterSet *set) {
    for (size_t i = 0; i < set->opened; i++)
        if (set->counting->plan.counters[i].is_hardware && !set->counting->plan.counters[i].needs_read) {
            void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, set->descriptors[i], 0);
            set->pages[i] = page != MAP_FAILED ? page : NULL;
        }
}

static void unmap_pages(CounterSet *set) {
    for (size_t i = 0; i < set->opened; i++) {
        if (set->pages[i] != NULL)
            munmap(set->pages[i], (size_t)getpagesize());
        set->pages[i] = NULL;
    }
}

void counter_set_close(CounterSet *set) {
    unmap_pages(set);
    while (set->opened > 0)
        if (set->descriptors[--set->opened] >= 0)
            close(set->descriptors[set->opened]);
}

static void read_group(int leader, bool is_grouped, size_t size, Count *out) {
    uint64_t words[3 + MAX_EVENTS]; /* The value or the number of values, the two times, then a group's values. */
    ssize_t got = read(leader, words, sizeof words);
    /* A child that is forking has only a part of its group so far. */
    for (int tries = 0; got < 0 && errno == ECHILD && tries < 1000; tries++) {
        usleep(100);
        got = read(leader, words, sizeof words);
    }
    bool ok = got == (ssize_t)((3 + (is_grouped ? size : 0)) * sizeof words[0]);
    for (size_t i = 0; i < size; i++)
        out[i] = ok ? (Count){is_grouped ? words[3 + i] : words[0], words[1], words[2]} : (Count){0};
}

static bool read_pages(struct perf_event_mmap_page *const *pages, size_t size, Count *out) {
    for (size_t i = 0; i < size; i++)
        if (pages[i] == NULL || !rdpmc_read(pages[i], &out[i]))
            return false;
    return true;
}

static void add_to_counts(const GroupPlan *plan, const PlannedCounter *counter, Count part, Count *counts) {
    if (counter->event == TIMEKEEPER) {
        for (uint32_t left = plan->lacking[counter->pmu]; left != 0; left &= left - 1)
            counts[__builtin_ctz(left)].elsewhere += part.running;
        return;
    }
    /* On a hybrid each kind of core counts for a part of the same time. They are read one after another, and the time
     * between those reads must not pass for waiting. */
    Count *count = &counts[counter->event];
    count->value += part.value;
    count->running += part.running;
    count->enabled = MAX(count->enabled > 0 ? MIN(count->enabled, part.enabled) : part.enabled, count->running);
}

static void read_set(const CounterSet *set, bool with_rdpmc, Count *counts) {
    const GroupPlan *plan = &set->counting->plan;
    memset(counts, 0, set->counting->list.count * sizeof *counts);
    for (size_t first = 0; first < set->opened; first += plan->counters[first].group_size) {
        Count group[MAX_EVENTS];
        size_t size = plan->counters[first].group_size;
        if (set->descriptors[first] < 0)
            continue;
        if (!with_rdpmc || !read_pages(&set->pages[first], size, group))
            read_group(set->descriptors[first], size > 1, size, group);
        for (size_t i = 0; i < size; i++)
            add_to_counts(plan, &plan->counters[first + i], group[i], counts);
    }
}

void counter_set_read(const CounterSet *set, Count *counts) { read_set(set, true, counts); }

static int64_t time_reads(const CounterSet *set, bool with_rdpmc) {
    Count counts[MAX_EVENTS];
    int64_t best = INT64_MAX;
    for (int i = 0; i < 3; i++) {
        int64_t start = clock_ns();
        read_set(set, with_rdpmc, counts);
        int64_t taken = clock_ns() - start;
        best = MIN(best, taken);
    }
    return best;
}

static void start_groups(const CounterSet *set) {
    for (size_t i = 0; i < set->opened; i += set->counting->plan.counters[i].group_size)
        if (set->descriptors[i] >= 0)
            ioctl(set->descriptors[i], PERF_EVENT_IOC_ENABLE, 0);
}

bool counter_set_open(CounterSet *set, const Counting *counting, Target target, Error *err) {
    *set = (CounterSet){.counting = counting};
    int failure = open_groups(set, target);
    if (failure != 0) {
        size_t event = counting->plan.counters[set->opened].event;
        Refusal refusal = refusal_explain(failure, target);
        counter_set_close(set);
        error_set(err, SQLSTATE_SYSTEM_ERROR, "could not count %s: %s",
                  event != TIMEKEEPER ? counting->list.events[event].name : "cycles", refusal.reason);
        error_hint(err, "%s", refusal.remedy);
        errno = failure;
        return false;
    }
    /* Before they start. A read() of a running counter leaves the kernel's copy of it without its sign, and a page that
     * is mapped then has an offset 2^48 too low, until the next context switch. */
    bool is_mapped = HAS_RDPMC && target.with_rdpmc;
    if (is_mapped)
        map_pages(set);
    if (!target.on_exec)
        start_groups(set);
    if (is_mapped && time_reads(set, true) >= time_reads(set, false)) /* A hypervisor traps the instruction. */
        unmap_pages(set);
    return true;
}

int counter_trial(const PlannedCounter *counters, size_t size, Target target, TrialWork *work, Metric metric,
                  Count *out) {
    CounterSet set = {0};
    Count counts[MAX_EVENTS];
    int failure = open_group(&set, counters, size, target);
    if (failure == 0 && work != NULL) {
        ioctl(set.descriptors[0], PERF_EVENT_IOC_ENABLE, 0);
        work(metric);
        read_group(set.descriptors[0], counters[0].group_size > 1, size, counts);
        *out = counts[0];
    }
    counter_set_close(&set);
    return failure;
}
