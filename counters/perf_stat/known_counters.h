/* Keeps each different counter of a file once. Start from `(KnownCounters){.arena.budget = b}`. */
#pragma once
#include "counters/perf_stat/line.h"
#include "counters/perf_stat/reader.h"
#include "storage/base/arena.h"

typedef struct KnownCounter {
    PerfCounter counter; /* As it was printed, but with valid UTF-8. */
    PerfCounter printed;
    uint64_t hash;
    struct KnownCounter *follower; /* The one that came after it last time, and most likely will again. */

    /* For runs.c. */
    uint64_t interval; /* In which it was printed last, */
    uint32_t slot;     /* and how often. */
    uint32_t run;      /* The last run with intervals that had it, */
    double total;      /* and its first slot's total there. */

    /* For interpret.c. */
    bool classified, is_cycles;
    Text side;                       /* Its PMU. In `both_sides`, the one that marked it. */
    struct KnownCounter *both_sides; /* On a hybrid CPU: stands for the event in this place, on whichever side. */
    struct KnownCounter *place;      /* Stands for all events in this scope and cgroup. */
    struct KnownCounter *repeat;     /* The name of its last repeat within an interval, */
    uint32_t repeat_slot;            /* and which one that was. */
    uint64_t marked;                 /* The last interval in which the one that stands for others was marked. */
} KnownCounter;

typedef struct {
    Arena arena;
    KnownCounter **slots, *last;
    uint32_t count, slot_count;
} KnownCounters;

bool known_counter_is_of(const KnownCounter *known, const PerfLine *line);

/* Notes that it was printed in an interval, and gives how often it has been. */
static inline uint32_t known_counter_next_slot(KnownCounter *known, uint64_t interval) {
    known->slot = known->interval == interval ? known->slot + 1 : 1;
    known->interval = interval;
    return known->slot;
}

static inline void known_counter_add_to_total(KnownCounter *known, uint32_t run, double value) {
    known->total = (known->run == run ? known->total : 0) + (isnan(value) ? 0 : value);
    known->run = run;
}

/* NULL if it is not known. */
KnownCounter *known_counters_find(const KnownCounters *self, const PerfLine *line);
MUST_USE KnownCounter *known_counters_add(KnownCounters *self, const PerfLine *line, Error *err);
/* The counter that differs from `known` in its event, and in having no unit unless `same_unit`. */
MUST_USE KnownCounter *known_counters_vary(KnownCounters *self, const KnownCounter *known, Text event, bool same_unit,
                                           Error *err);
void known_counters_reset(KnownCounters *self);
