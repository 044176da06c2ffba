/* Recognises a batch that will be grouped as an earlier one was, without looking at its rows. */
#include "sql/exec/aggregate/aggregation.h"

static bool matches(const CachedGrouping *cached, Vector *const *inputs, uint32_t count, uint32_t rows,
                    uint64_t identity) {
    return cached->grouping.rows > 0 && fingerprint_matches(&cached->inputs, inputs, count, rows, identity);
}

bool grouping_cache_find(const Aggregation *aggregation, Local *local, const Rows *rows, CachedGrouping **out,
                         Error *err) {
    enum { MOST_INPUTS = 64 };
    Vector *inputs[MOST_INPUTS];
    uint32_t count = aggregation->key_inputs.count;
    uint64_t identity = 0;
    *out = NULL;
    if (!aggregation->keys_repeat || count > MOST_INPUTS)
        return true;
    for (uint32_t i = 0; i < count; i++)
        inputs[i] = rows->columns[aggregation->key_inputs.ids[i]];
    if (!fingerprint_identity(inputs, count, &identity))
        return true;
    if (identity == 0) {
        *out = &local->constant;
        if (matches(*out, inputs, count, rows->count, 0))
            return true;
    } else {
        /* Each series goes through the same blocks in the same order, so the likeliest is the one after the last. */
        for (size_t tried = 0; tried < CACHED_GROUPINGS; tried++) {
            *out = &local->cache[++local->last_hit % CACHED_GROUPINGS];
            if (matches(*out, inputs, count, rows->count, identity))
                return true;
        }
        local->last_hit = local->next_victim++;
        *out = &local->cache[local->last_hit % CACHED_GROUPINGS];
    }
    return grouping_cache_evict(aggregation, local, *out, err) &&
           fingerprint_take(&(*out)->inputs, inputs, count, rows->count, identity, &(*out)->arena, err);
}

bool grouping_cache_keep(const Aggregation *aggregation, CachedGrouping *cached, const Grouping *grouping, Error *err) {
    /* Constant inputs give one group. It must be one slice too, since it will serve batches of other sizes. */
    uint16_t only_end = (uint16_t)grouping->rows;
    Grouping kept = cached->inputs.identity != 0 ? *grouping : (Grouping){only_end, 1, &only_end, grouping->groups};
    cached->lanes = ARENA_ARRAY(&cached->arena, Lanes, aggregation->accumulator_count, err);
    kept.groups = arena_copy(&cached->arena, kept.groups, kept.slices * sizeof *kept.groups, err);
    if (cached->lanes == NULL || kept.groups == NULL ||
        (kept.ends != NULL &&
         (kept.ends = arena_copy(&cached->arena, kept.ends, kept.slices * sizeof *kept.ends, err)) == NULL))
        return false;
    cached->grouping = kept;
    return true;
}

bool grouping_cache_evict(const Aggregation *aggregation, Local *local, CachedGrouping *cached, Error *err) {
    for (uint32_t i = 0; cached->grouping.rows > 0 && i < aggregation->accumulator_count; i++)
        if (!accumulate_lanes(&aggregation->accumulators[i], local, &cached->grouping, &cached->lanes[i], err))
            return false;
    cached->grouping = (Grouping){0};
    arena_rewind(&cached->arena, (ArenaMark){0});
    return true;
}
