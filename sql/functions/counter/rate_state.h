/* What `rate` keeps of a group: sums for the series whose part in the result is known, and a log of the others. */
#pragma once
#include "sql/functions/counter/rate.h"

typedef struct {
    struct RateLog *log; /* NULL while all series last. */
    Lasting lasting;
} RateState;

/* Some of a series' rows in the group. `unit` is RATE_UNIT. */
MUST_USE bool rate_add_part(RateState *state, int64_t series, const SeriesTally *tally, int64_t unit, Arena *arena,
                            Error *err);
/* A series may have many parts. This adds those up, whenever the log has grown several times over. */
MUST_USE bool rate_condense(RateState *state, Arena *arena, Error *err);
/* All of a series' rows in the group. No row of any series can lie before `earliest` or after `latest`. */
MUST_USE bool rate_add_whole(RateState *state, const Extent *extent, int64_t earliest, int64_t latest, Arena *arena,
                             Error *err);
MUST_USE bool rate_merge(void *into, const void *from, const AggregateCall *call, Error *err);
MUST_USE bool rate_finish(const void *state, const AggregateCall *call, Value *out, Error *err);
