/* What one run under callgrind models, and which of its counts stands for each portable metric. */
#pragma once
#include "counters/counters.h"
#include "counters/simulate/geometry.h"

/* The first has the caches and branches. The second treats the TLBs as caches of pages. */
typedef enum { MODEL_CACHES, MODEL_TLBS, MODEL_COUNT } Model;

typedef struct {
    int64_t instructions, branches, branch_misses;
    int64_t first_instruction_misses, first_data_misses, last_instruction_misses, last_data_misses;
} SimulatedCost;

Hierarchy hierarchy_of(Model model);
/* NULL if the metric cannot be simulated. TLB misses are those with small pages. */
const int64_t *simulated_count(Metric metric, const SimulatedCost *cost, Model *model);
/* Where one of callgrind's events, such as D1mr, is added; or NULL. */
int64_t *simulated_field(SimulatedCost *cost, Text event);
void simulated_add(SimulatedCost *total, int sign, const SimulatedCost *part);

/* Whether an event's or a metric's simulated value depends on the sizes of the machine's caches. */
bool simulation_depends_on_cpu(Text name);

/* What a simulated recording stores. */
enum { RECORDED_METRICS = 5 };
extern const Metric recorded_metrics[RECORDED_METRICS];
#define SIMULATED_SOURCE "simulated"
