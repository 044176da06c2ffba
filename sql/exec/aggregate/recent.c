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

static bool matches(const Recent *recent, ColumnList inputs, const Rows *rows, uint64_t identity) {
    if (recent->identity != identity || recent->grouping.rows == 0 ||
        (identity != 0 && recent->grouping.rows != rows->count))
        return false;
    for (uint32_t i = 0; i < inputs.count; i++)
        if (!same_input(&recent->inputs[i], rows->columns[inputs.ids[i]]))
            return false;
    return true;
}

static bool note_inputs(Recent *recent, ColumnList inputs, const Rows *rows, uint64_t identity, Error *err) {
    recent->identity = identity;
    if ((recent->inputs = arena_alloc(&recent->arena, inputs.count * sizeof(Vector), err)) == NULL)
        return false;
    for (uint32_t i = 0; i < inputs.count; i++) {
        Vector *input = rows->columns[inputs.ids[i]], *kept = &recent->inputs[i];
        if (vector_is_constant(input) && !vector_copy(input, 1, &recent->arena, kept, err))
            return false;
        kept->identity = vector_is_constant(input) ? 0 : input->identity;
    }
    return true;
}

bool recent_find(const Aggregation *aggregation, Local *local, const Rows *rows, Recent **out, Error *err) {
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
        for (size_t tried = 0; tried < RECENT_GROUPINGS; tried++) {
            *out = &local->recent[++local->last_hit % RECENT_GROUPINGS];
            if (matches(*out, inputs, rows, identity))
                return true;
        }
        local->last_hit = local->next_victim++;
        *out = &local->recent[local->last_hit % RECENT_GROUPINGS];
    }
    return recent_retire(aggregation, local, *out, err) && note_inputs(*out, inputs, rows, identity, err);
}

bool recent_keep(const Aggregation *aggregation, Recent *recent, const Grouping *grouping, Error *err) {
    Grouping kept = *grouping;
    recent->lanes = ARENA_ARRAY(&recent->arena, Lanes, aggregation->accumulator_count, err);
    kept.groups = arena_copy(&recent->arena, kept.groups, kept.slices * sizeof *kept.groups, err);
    if (recent->lanes == NULL || kept.groups == NULL ||
        (kept.ends != NULL &&
         (kept.ends = arena_copy(&recent->arena, kept.ends, kept.slices * sizeof *kept.ends, err)) == NULL))
        return false;
    recent->grouping = kept;
    return true;
}

bool recent_retire(const Aggregation *aggregation, Local *local, Recent *recent, Error *err) {
    for (uint32_t i = 0; recent->grouping.slices > 1 && i < aggregation->accumulator_count; i++)
        if (!accumulate_lanes(&aggregation->accumulators[i], local, &recent->grouping, &recent->lanes[i], err))
            return false;
    recent->grouping = (Grouping){0};
    arena_rewind(&recent->arena, (ArenaMark){0});
    return true;
}
