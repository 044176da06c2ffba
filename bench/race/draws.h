/* Random numbers that are the same on every machine. */
#pragma once
#include "storage/base/hash.h"
#include <math.h>

typedef struct {
    uint64_t seed, count;
} Draws;

static inline double uniform(Draws *draws) { return (double)(hash_word(draws->seed, draws->count++) >> 11) * 0x1p-53; }
/* Near enough to a normal distribution. */
static inline double normal(Draws *draws) { return (uniform(draws) + uniform(draws) + uniform(draws) - 1.5) * 2; }

/* A CPU's or a device's load changes about every 200 steps, and is more often near an end than in the middle. */
static inline double step_load(Draws *draws, double *load) {
    if (*load == 0 || uniform(draws) < 1.0 / 200)
        *load = fmax(0.003, 0.5 - 0.5 * cos(M_PI * uniform(draws)));
    return *load;
}
