/* Loops whose counts are known beforehand, against which any counter can be checked. */
#pragma once
#include "counters/counters.h"

/* The memory that a loop walks. Start it zeroed. */
typedef struct {
    char *memory;
    size_t size;
} LoopState;

typedef struct {
    Metric metric;
    double per_step, tolerance; /* Counts within that factor, either way, are right. */
} KnownCount;

enum { KNOWN_LOOPS = 4, COUNTS_PER_LOOP = 2 };

typedef struct {
    const char *name;
    size_t steps, least_steps; /* For a fair measure, and to cause each event at all. Both are powers of two. */
    KnownCount counts[COUNTS_PER_LOOP];
    bool (*prepare)(LoopState *state, size_t steps); /* May be NULL. False if there is no memory. */
    void (*run)(const LoopState *state, size_t steps);
} KnownLoop;

extern const KnownLoop known_loops[KNOWN_LOOPS];

void loop_state_reset(LoopState *state);
/* One that is sure to cause the metric, or NULL. */
const KnownLoop *known_loop_for(Metric metric);
/* Runs it for some microseconds. */
void known_loop_provoke(Metric metric);
