/* The aggregates that the planner calls for `rate`. */
#pragma once
#include "sql/functions/aggregate.h"
#include "sql/functions/counter/rate_rule.h"

/* Their arguments. The time is in the table's own unit, and the last is a constant: that unit in nanoseconds. */
enum { RATE_INCREMENT, RATE_COVERED, RATE_TIME, RATE_SERIES, RATE_CONTINUES, RATE_UNIT };

/* `rate_of_scan` and `rate_of_visits` take no RATE_UNIT. They have these direct arguments, about the counter. */
enum { RATE_DIRECT_UNIT, RATE_DIRECT_HAS_OVER, RATE_DIRECT_COUNT };

/* For groups of one series each. It takes only the first two arguments. */
extern const AggregateClass rate_of_one_series;
/* For rows straight from a scan, in groups that each hold one stretch of time. */
extern const AggregateClass rate_of_scan;
/* The same where the groups go by a field that never falls, such as the time since a run began. */
extern const AggregateClass rate_of_visits;

/* The general method. The arguments are flat. */
MUST_USE bool rate_update_in_any_order(const Slices *in, int64_t unit, Error *err);

static inline int64_t rate_direct_unit(const Slices *in) { return in->call->direct[RATE_DIRECT_UNIT].as.i; }
static inline Ticks rate_ticks(const Vector *args) { return ticks_of_unit(*(const int64_t *)args[RATE_UNIT].values); }
/* `args` are flat or constant, and the row has no NULL. */
double rate_increment(const Vector *args, size_t row);
/* `args` are flat. */
SeriesTally series_tally_of_row(const Vector *args, size_t row);
