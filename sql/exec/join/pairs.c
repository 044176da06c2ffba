/* What each kind of join makes of the pairs that are proposed to it. */
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/join/join.h"

bool fill_with_nulls(Worker *worker, ColumnList ids, Rows *rows, Error *err) {
    static const Value null = {.null = true};
    Vector *vectors = arena_alloc(&worker->scratch, ids.count * sizeof *vectors, err);
    for (uint32_t i = 0; vectors != NULL && i < ids.count; i++) {
        vectors[i] = vector_constant(query_column_type(worker->query, ids.ids[i]), &null);
        rows->columns[ids.ids[i]] = &vectors[i];
    }
    return vectors != NULL;
}

static bool add_left_columns(const Probe *probe, const uint16_t *left_rows, Rows *pairs, Error *err) {
    ColumnList ids = probe->join->left_ids;
    Arena *scratch = &probe->worker->scratch;
    Vector *vectors = arena_alloc(scratch, ids.count * sizeof *vectors, err);
    /* One left row against many right ones, as in a cross join, is a constant. */
    bool one_row = left_rows != NULL && memcmp(left_rows, left_rows + 1, (pairs->count - 1) * sizeof *left_rows) == 0;
    for (uint32_t i = 0; vectors != NULL && i < ids.count; i++) {
        Vector *column = probe->left->columns[ids.ids[i]];
        pairs->columns[ids.ids[i]] = left_rows == NULL ? column : &vectors[i];
        if (left_rows == NULL)
            continue;
        if (!vector_gather(column, probe->left->count, left_rows, one_row ? 1 : pairs->count, scratch, &vectors[i],
                           err) ||
            (one_row && !vector_flatten(&vectors[i], 1, scratch, &vectors[i], err)))
            return false;
        if (one_row)
            vectors[i].shape = SHAPE_CONSTANT;
    }
    return vectors != NULL;
}

static bool note_matches(Probe *probe, const uint16_t *left_rows, uint32_t count, const uint64_t *mask, Error *err) {
    bool twice = false;
    if (left_rows == NULL) {
        for (size_t word = 0; word < mask_words(count); word++) {
            twice |= (probe->matched[word] & mask[word]) != 0;
            probe->matched[word] |= mask[word];
        }
    } else {
        FOR_MASK (pair, mask, count) {
            twice |= mask_get(probe->matched, left_rows[pair]);
            mask_set(probe->matched, left_rows[pair]);
        }
    }
    return !twice || probe->join->plan->kind != JOIN_SINGLE ||
           error_set(err, SQLSTATE_CARDINALITY_VIOLATION,
                     "more than one row returned by a subquery used as an expression");
}

bool probe_offer(Probe *probe, const uint16_t *left_rows, Rows *pairs, uint64_t *mask, Error *err) {
    const JoinPlan *plan = probe->join->plan;
    if (!cancel_check(probe->worker->query->cancel, err) || !add_left_columns(probe, left_rows, pairs, err) ||
        (plan->condition != NULL && !evaluate_condition(plan->condition, probe->worker, pairs, mask, err)))
        return false;
    return (!join_tracks_left(plan->kind) || note_matches(probe, left_rows, pairs->count, mask, err)) &&
           (!join_gives_pairs(plan->kind) || operator_emit_masked(&probe->join->base, probe->worker, pairs, mask, err));
}

bool probe_finish(Probe *probe, const uint64_t *unknown, Error *err) {
    Join *join = probe->join;
    Rows *left = probe->left;
    JoinKind kind = join->plan->kind;
    if (!join_tracks_left(kind))
        return true;
    if (kind == JOIN_EXISTS || kind == JOIN_IN) {
        left->columns[join->plan->mark] = booleans_from_masks(probe->worker, probe->matched, unknown, left->count, err);
        return left->columns[join->plan->mark] != NULL && operator_emit(&join->base, probe->worker, left, err);
    }
    if (kind != JOIN_SEMI)
        mask_invert(probe->matched, left->count);
    return (!join_gives_pairs(kind) || fill_with_nulls(probe->worker, join->right_ids, left, err)) &&
           operator_emit_masked(&join->base, probe->worker, left, probe->matched, err);
}

const uint16_t *key_of_each_row(const BatchKeys *keys, uint32_t rows, Arena *scratch, Error *err) {
    if (keys->shape == SHAPE_DICTIONARY)
        return keys->map;
    uint16_t *indexes = arena_alloc(scratch, rows * sizeof *indexes, err);
    if (indexes != NULL && keys->shape != SHAPE_FLAT)
        vector_index_rows(&(Vector){.shape = keys->shape, .size = keys->count, .map = keys->map}, rows, indexes);
    for (size_t row = 0; indexes != NULL && keys->shape == SHAPE_FLAT && row < rows; row++)
        indexes[row] = (uint16_t)row;
    return indexes;
}
