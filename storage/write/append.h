/* The fast path for the way that counters arrive: a few rows for each series, after all that it has. They go straight
 * into the page's packs, without a look at its chunks. merge.h is the general path. */
#pragma once
#include "storage/write/merge.h"

/* The new rows are in `merger->incoming`, those of slot i from `starts[i]` up to `starts[i + 1]`. Leaves `*page` NULL
 * unless they are in order and all fit in the heads. */
MUST_USE bool append_to_heads(Merger *merger, const TablePage *old, const uint32_t *starts, const TablePage **page,
                              Error *err);

/* Its two conditions, for such rows. The first is that each series' are in order, and fit in its head. The second is
 * that in `slots` they come after the old ones, which needs a page that is packed. */
bool rows_fit_heads(Merger *merger, const TablePage *old, const uint32_t *starts);
MUST_USE bool rows_follow_page(Merger *merger, const TablePage *old, const uint32_t *starts, uint64_t slots,
                               bool *follow, Error *err);
