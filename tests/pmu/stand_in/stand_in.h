/* A stand-in for the kernel's PMU driver, linked below the product's own object files with ld's --wrap.
 *
 * Each quantity grows at a fixed rate with its target's CPU time, and the rates lie far apart, so a test can tell from
 * a count both what was programmed and whether the arithmetic was right.
 *
 *     machines.c    the CPUs, as data
 *     scheduler.c   counters, groups, turns and the mapped page, after Linux's kernel/events and arch/x86/events
 *     calls.c       perf_event_open and the calls on its descriptors; rdpmc
 *     files.c       /sys and /proc
 *
 * The variable STAND_IN has a machine's name, then any of these words:
 *
 *     watchdog           the NMI watchdog holds a counter
 *     small, roaming     on a hybrid, threads run on the small cores, or change their kind at each tick
 *     trapped            rdpmc is slower than read(), as under a hypervisor
 *     filtered           only cycles and instructions count, though every event opens
 *     stuck, runaway     hardware counters stop, or gain 2^48, once they have run for a while
 *     smt                cores run two threads
 *     setuid             a command's program is setuid
 *
 * On exit it prints how often rdpmc was used. */
#pragma once
#include "counters/counters.h"
#include <linux/perf_event.h>
#include <sys/types.h>

typedef enum {
    CYCLES = 1,
    INSTRUCTIONS,
    L1D_MISSES,
    LLC_MISSES,
    TLB_WALKS,
    BRANCH_MISSES,
    L2_MISSES,
    L1_TLB_MISSES,
    AS_GIVEN,
    NANOSECONDS,
    SOMETHING_ELSE,
    NOTHING,
} Quantity;

/* Counters are bits: the general ones, then the fixed ones. */
#define FIXED(number) (UINT64_C(1) << (32 + (number)))

typedef struct {
    Quantity quantity; /* 0 ends a list. */
    uint64_t config;
    uint64_t counters;  /* Those that it fits; 0 for the general ones. */
    const char *listed; /* Its name in the PMU's events folder, or NULL. */
    uint64_t leader;    /* The code that must lead its group, or 0. */
    double per_ns;      /* For AS_GIVEN. */
} Code;

/* One of the kernel's portable events, and the code that it stands for. */
typedef struct {
    uint32_t type;
    uint64_t config, code; /* A code of 0 ends a list. */
} GenericCode;

typedef struct {
    const char *name;
    uint32_t type;
    const char *cpus;  /* NULL if it has no such file. */
    uint64_t cpu_mask; /* The same as bits; all if it has no such file. */
    uint64_t general;  /* Its general counters. */
    const Code *codes;
    const GenericCode *generics;
    const Code *topdown; /* More codes; or NULL. */
} ModelPmu;

typedef struct {
    const char *name;
    CpuId id;
    unsigned width; /* Of a counter. */
    bool has_rdpmc;
    Quantity unknown_code; /* What any other raw code counts. */
    ModelPmu pmus[2];
} Model;

/* Every machine has these CPUs, and room for more that are absent. */
#define ONLINE_CPUS "0-1,3"
enum { ONLINE_MASK = 0xb, POSSIBLE_CPUS = 8 };

const Model *model(void);
bool has_option(const char *word);

/* A thread, a process or a CPU, with the events that count it. */
typedef struct Context Context;

typedef struct PerfEvent {
    struct perf_event_attr attr;
    int descriptor;
    Context *context;
    const ModelPmu *pmu; /* NULL for a software event. */
    Quantity quantity;
    double per_ns; /* For AS_GIVEN. */
    uint64_t fits;
    struct PerfEvent *leader, *next; /* The context's next, in the order of opening. */
    bool is_enabled, is_running;
    unsigned last_turn; /* Of a leader: the tick at which it went to the back of the queue. */
    uint64_t count, enabled_ns, running_ns;
    uint64_t hardware, previous; /* The counter itself, and what the kernel last saw there. */
    struct perf_event_mmap_page *page;
} PerfEvent;

/* The caller holds the one lock for all of these. */

/* Gives an errno if its group would not fit even on an empty PMU, or 0. */
int scheduler_add(PerfEvent *event, pid_t pid, int cpu);
void scheduler_remove(PerfEvent *event);
void scheduler_enable(PerfEvent *leader);
/* Lets the time pass that its target has used since the last call. */
void scheduler_advance(Context *context);
/* The process has ended, after so much CPU time. */
void scheduler_end_process(pid_t pid, int64_t cpu_ns);
/* x86_perf_event_update: takes what the counter has gained into `count`. */
void event_update(PerfEvent *event);
/* perf_event_update_userpage. */
void event_publish(PerfEvent *event);
PerfEvent *next_in_group(const PerfEvent *event);

/* Any PMU refuses to read a counter from here on, so rdpmc faults on every machine. */
enum { FIRST_RDPMC_INDEX = 0x10000 };
