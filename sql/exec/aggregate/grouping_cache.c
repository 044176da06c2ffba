/* Recognises a batch that will be grouped as an earlier one was, without looking at its rows. */
#include "sql/exec/aggregate/aggregation.h"

static bool same_input(const Vector *kept, const Vector *input) {
    if (!vector_is_constant(input))
        return kept->identity == input->identity;
    if (kept->identity != 0 || vector_is_null(kept, 0) != vector_is_null(input, 0))
        return false;
    if (type_is_varlen(input->type))
        return text_equal(*(const Text *)kept->values, *(const Text *)input->values);
    return type_width(input->type) == 8 ? memcmp(kept->values, input->values, 8) == 0
                                        : memcmp(kept->values, input->values, 16) == 0;
}

static bool matches(const CachedGrouping *cached, ColumnList inputs, const Rows *rows, uint64_t identity) {
    if (cached->identity != identity || cached->grouping.rows == 0 ||
        (identity != 0 && cached->grouping.rows != rows->count))
        return false;
    for (uint32_t i = 0; i < inputs.count; i++)
        if (!same_input(&cached->inputs[i], rows->columns[inputs.ids[i]]))
            return false;
    return true;
}

static bool note_inputs(CachedGrouping *cached, ColumnList inputs, const Rows *rows, uint64_t identity, Error *err) {
    cached->identity = identity;
    if ((cached->inputs = arena_alloc(&cached->arena, inputs.count * sizeof(Vector), err)) == NULL)
        return false;
    for (uint32_t i = 0; i < inputs.count; i++) {
        Vector *input = rows->columns[inputs.ids[i]], *kept = &cached->inputs[i];
        if (vector_is_constant(input) && !vector_copy(input, 1, &cached->arena, kept, err))
            return false;
        kept->identity = vector_is_constant(input) ? 0 : input->identity;
    }
    return true;
}

bool grouping_cache_find(const Aggregation *aggregation, Local *local, const Rows *rows, CachedGrouping **out,
                         Error *err) {
    ColumnList inputs = aggregation->key_inputs;
    uint64_t identity = 0;
    *out = NULL;
    if (!aggregation->keys_repeat)
        return true;
    for (uint32_t i = 0; i < inputs.count; i++) {
        const Vector *input = rows->columns[inputs.ids[i]];
        if (!vector_is_constant(input) && (identity = input->identity) == 0)
            return true;
    }
    if (identity == 0) {
        *out = &local->constant;
        if (matches(*out, inputs, rows, 0))
            return true;
    } else {
        /* Each series goes through the same blocks in the same order, so the likeliest is the one after the last. */
        for (size_t tried = 0; tried < CACHED_GROUPINGS; tried++) {
            *out = &local->cache[++local->last_hit % CACHED_GROUPINGS];
            if (matches(*out, inputs, rows, identity))
                return true;
        }
        local->last_hit = local->next_victim++;
        *out = &local->cache[local->last_hit % CACHED_GROUPINGS];
    }
    return grouping_cache_evict(aggregation, local, *out, err) && note_inputs(*out, inputs, rows, identity, err);
}

bool grouping_cache_keep(const Aggregation *aggregation, CachedGrouping *cached, const Grouping *grouping, Error *err) {
    Grouping kept = *grouping;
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
    for (uint32_t i = 0; cached->grouping.slices > 1 && i < aggregation->accumulator_count; i++)
        if (!accumulate_lanes(&aggregation->accumulators[i], local, &cached->grouping, &cached->lanes[i], err))
            return false;
    cached->grouping = (Grouping){0};
    arena_rewind(&cached->arena, (ArenaMark){0});
    return true;
}
