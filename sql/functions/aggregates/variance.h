#pragma once
#include "sql/functions/aggregate.h"

/* The result of a function that has COMPUTES_VARIANCE, from the sum of squared deviations from the mean. */
MUST_USE bool variance_of_spread(const AggregateCall *call, int64_t count, double spread, Value *out, Error *err);
