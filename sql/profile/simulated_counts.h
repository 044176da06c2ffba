/* From the costs of callgrind's accounts to each operator's counts. */
#pragma once
#include "counters/simulate/callgrind.h"
#include "sql/profile/findings.h"
#include "sql/profile/replay.h"

typedef enum { MODEL_CACHES, MODEL_TLBS, MODEL_COUNT } Model;

/* What one run under callgrind found. */
typedef struct {
    SimulatedCost *costs; /* For each account. */
    SampledAccount *samples;
    size_t sample_count;
} ModelResult;

/* Also gives the model that counts it. NULL if none can. TLB misses are those with small pages. */
const int64_t *simulated_count(Metric metric, const SimulatedCost *cost, Model *model);
/* With its samples scaled up, and with the pages that it got in the native run, which `profile` measured. */
double operator_count(const ModelResult *result, const Operator *op, const Profile *profile, Metric metric);
bool got_huge_pages(const ProfiledOperator *op);
/* Of the query's instructions. */
double share_simulated(const ModelResult *result, const Query *query);
