/* The values of one column that a query can use. A reader leaves out the blocks and long series that plainly have none,
 * at a fraction of the cost of a batch. It does not look at rows, so whoever set the zone-map filter must still test
 * them. */
#pragma once
#include "storage/base/types.h"

/* Its bounds are atomic, because a top-N sort narrows them while scans are running. */
typedef struct {
    uint32_t column;
    _Atomic int64_t low, high; /* Inclusive, by `zone_filter_rank`. */
    atomic_bool keeps_nulls;
} ZoneFilter;

static inline bool zone_filter_suits(Layout layout) { return layout < LAYOUT_WIDE || layout == LAYOUT_TEXT; }

/* A lower rank means a lower value. Text goes by its first eight bytes. */
static inline int64_t zone_filter_rank(Layout layout, Datum value) {
    if (layout != LAYOUT_TEXT)
        return rank_of(layout, value);
    uint64_t start = 0;
    for (size_t i = 0; i < sizeof start; i++)
        start = start << 8 | (i < value.text.size ? (uint8_t)value.text.data[i] : 0);
    return (int64_t)start ^ INT64_MIN;
}
