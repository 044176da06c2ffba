/* Chooses the morsels that the simulator simulates. The others run natively, so that every operator still gets all its
 * rows, and each hash table its true size.
 *
 * The morsels that one operator runs with one function are a stratum. Its first is counted as it is, since it pays for
 * cold caches and empty tables. Of the rest an evenly spread share is simulated, on accounts of the stratum's own, and
 * each account is then scaled by its operator's rows in all those morsels over its rows in the sampled ones.
 *
 * Morsels without rows, such as those that merge partitions, have nothing to be scaled by and may differ a
 * hundredfold. As many of those count as they are as the time allows. */
#pragma once
#include "sql/exec/query.h"
#include "sql/profile/replay.h"

typedef struct {
    uint32_t account; /* 0 until it needs one. */
    double sampled_rows, all_rows;
} OperatorSample;

typedef struct {
    uint32_t operator_id;
    uintptr_t kind;
    uint64_t morsels, unscaled; /* Those that have begun; and how many of the first count as they are. */
    OperatorSample operators[MAX_SIMULATED_OPERATORS];
} Stratum;

enum { MAX_STRATA = 128 };

typedef struct {
    const Query *query;
    double share;
    Stratum strata[MAX_STRATA];
    size_t stratum_count;
    uint32_t sampled_accounts; /* Those given out, from FIRST_SAMPLED_ACCOUNT on. */
    Stratum *current;          /* While a sampled morsel runs. */
    bool is_skipping;          /* While a morsel runs natively. */
    bool has_skipped;          /* Since the caches were last warmed. */
} Sampler;

/* Runs a morsel of `op`, in the simulation or natively. */
MUST_USE bool sampler_run(Sampler *sampler, const Operator *op, uintptr_t kind, ProfiledWork *morsel, void *context);
/* The account that takes what the operator does now. */
uint32_t sampler_account(const Sampler *sampler, uint32_t operator_id);
/* Fills in one for each of `sampled_accounts`. */
void sampler_weigh(const Sampler *sampler, SampledAccount *out);
