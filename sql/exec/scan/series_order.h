/* When a window's input already comes partition by partition and in order, so that nothing need be sorted.
 *
 * A scan gives one series after another, each in time order, and filters, projections and such windows keep that order.
 * The series are exactly the partitions if every partition column is a key column, and every other key column is
 * fixed by an equality. Key columns are constant within a series, so they add nothing to an order; and times are unique
 * within one, so nothing after the time column does. */
#pragma once
#include "sql/plan/plan.h"

typedef enum {
    SERIES_ORDER_NONE,     /* The input must be sorted. */
    SERIES_ORDER_PEERS,    /* The window asks for no order within a series. */
    SERIES_ORDER_FORWARD,  /* By time. */
    SERIES_ORDER_BACKWARD, /* By time, descending. */
} SeriesOrder;

/* It is NONE too where the series are so long and so few that a thread for each would leave most of `workers` idle. */
SeriesOrder window_series_order(const Plan *window, size_t workers);
