/* What a window needs to know of `rate`. */
#pragma once
#include "sql/functions/aggregate.h"
#include "sql/functions/counter/rate_rule.h"

/* The arguments of `rate_of`, the aggregate that the planner calls for it. */
enum { RATE_INCREMENT, RATE_COVERED, RATE_TIME, RATE_SERIES };

/* The same aggregate with a state of a fixed size, for rows that all belong to one series. */
extern const AggregateClass rate_of_one_series;

/* `args` are flat. */
SeriesTally series_tally_of_row(const Vector *args, size_t row);
