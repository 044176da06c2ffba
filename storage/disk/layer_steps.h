#pragma once
#include "storage/table/layer.h"
#include "storage/write/fragment_cache.h"

/* Turns a layer's rows, which are the last of `rows`, into the steps that the log holds. See write/steps.h. */
MUST_USE bool layer_take_steps(const Layer *layer, ColumnBuffer *rows, FragmentCache *cache, Error *err);

/* As a step counts it. */
static inline int64_t block_last_number(const Block *block) {
    return block_is_null(block, block->rows - 1U) ? 0 : block_last(block);
}
