/* Costs added up by function and source line, over the many files that one simulated run makes. */
#pragma once
#include "counters/simulate/cost_file.h"

typedef struct LineCost {
    struct LineCost *next, *next_in_bucket;
    const char *function, *file; /* Either may be NULL. */
    int line;
    SimulatedCost costs[MODEL_COUNT];
} LineCost;

/* Start from `(LineCosts){.arena.budget = b}`, and end by resetting that arena. */
typedef struct {
    Arena arena;
    LineCost *first, **buckets;
} LineCosts;

MUST_USE bool line_costs_add(LineCosts *costs, const CostLine *line, Model model, Error *err);
