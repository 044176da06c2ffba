/* From the costs of callgrind's accounts to each operator's counts. */
#pragma once
#include "counters/simulate/callgrind.h"
#include "sql/profile/findings.h"
#include "sql/profile/replay.h"

/* What one run under callgrind found. */
typedef struct {
    SimulatedCost *costs; /* For each account. */
    SampledAccount *samples;
    size_t sample_count;
} ModelResult;

/* With its samples scaled up, and with the pages that it got in the native run, which `profile` measured. */
double operator_count(const ModelResult *result, const Operator *op, const Profile *profile, Metric metric);
bool got_huge_pages(const ProfiledOperator *op);
/* Of the query's instructions. */
double share_simulated(const ModelResult *result, const Query *query);
