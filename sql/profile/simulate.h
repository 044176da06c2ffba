/* Counts for machines without a PMU: the statement runs again, in a program of ours under callgrind. */
#pragma once
#include "counters/known_loops.h"
#include "sql/profile/findings.h"

/* Fills in the profile's figures for the events that can be simulated, or has it say why not. A cancellation is one
 * such reason. It fails only if there is no memory even for that. */
MUST_USE bool simulate_query(const Query *query, const ProfileRequest *request, Profile *profile, Arena *scratch,
                             Error *err);

typedef struct {
    double of[KNOWN_LOOPS][COUNTS_PER_LOOP];
} LoopCounts;

/* Fails if nothing can be simulated here, and says why. If `out` is NULL, it only checks that. */
MUST_USE bool simulate_known_loops(LoopCounts *out, Budget *budget, Error *err);
