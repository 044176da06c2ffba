/* What `rate` keeps of a group: one sum for the series that are known to last, and a log of tallies for the others. */
#pragma once
#include "sql/functions/counter/rate.h"

/* In place of a series' id: the tally is all that the group has of its series, so no other will be added to it. */
enum { WHOLE_SERIES = -1 };

/* A log, since series mostly come one after another, and a hash table in each of many groups would miss the cache at
 * every series. */
typedef struct {
    struct TallyPage *first, *last; /* Pages after the last are empty. */
    size_t count;
    size_t condensed_count;
    int64_t unit; /* RATE_UNIT, once there is a tally. */
    Lasting lasting;
} RateState;

MUST_USE bool rate_log(RateState *state, int64_t series, const SeriesTally *tally, int64_t unit, Arena *arena,
                       Error *err);
/* A series may be in the log many times. This adds those up, whenever the log has grown fourfold. */
MUST_USE bool rate_condense(RateState *state, Arena *arena, Error *err);
MUST_USE bool rate_merge(void *into, const void *from, const AggregateCall *call, Error *err);
MUST_USE bool rate_finish(const void *state, const AggregateCall *call, Value *out, Error *err);
