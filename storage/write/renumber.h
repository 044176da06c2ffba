/* Numbers a table's series afresh, without the empty ones. Their chunks stay as they are, and their heads are packed
 * anew. */
#pragma once
#include "storage/write/edit.h"

/* With `by_key`, series that agree in their first key columns become neighbours; otherwise they keep their order.
 * It replaces `edit->draft`, and after a failure leaves it as it was. */
MUST_USE bool renumber_series(Edit *edit, bool by_key, Error *err);

/* New keys that hold only those series of the table, in that order. NULL `series` stands for its first `count`. */
MUST_USE Keys *keys_copy(const Table *table, const uint32_t *series, uint32_t count, const Cancel *cancel, Error *err);
