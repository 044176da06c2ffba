/* Range joins, such as samples to the phases that hold them: `ts >= start AND ts < stop`. Where the left column
 * ascends, each right row can match only one range of the batch, which a binary search finds. The whole condition is
 * still checked on the pairs that this leaves. */
#include "sql/exec/join/join.h"
#include "sql/plan/expr_tools.h"

static bool add_bound(Join *join, const Expr *left, Comparison comparison, const Expr *right, Error *err) {
    if (left->kind != EXPR_COLUMN || right->kind != EXPR_COLUMN || type_layout(left->type) != LAYOUT_INT ||
        column_list_find(join->left_ids, left->column) < 0)
        return true;
    int place = column_list_find(join->right_ids, right->column);
    BandBound bound = {left->column, comparison, (uint32_t)place};
    return place < 0 || ARENA_PUSH(&join->base.arena, join->bounds, join->bound_count, bound, err);
}

bool band_prepare(Join *join, Error *err) {
    ExprList conjuncts = {0};
    if (!expr_split_conjuncts(&join->base.arena, join->plan->condition, &conjuncts, err))
        return false;
    for (uint32_t i = 0; i < conjuncts.count; i++) {
        const Expr *test = conjuncts.items[i];
        if (test->kind == EXPR_COMPARE && test->comparison >= COMPARE_LESS &&
            test->comparison <= COMPARE_GREATER_EQUAL &&
            (!add_bound(join, test->args[0], test->comparison, test->args[1], err) ||
             !add_bound(join, test->args[1], comparison_mirrored(test->comparison), test->args[0], err)))
            return false;
    }
    return true;
}

bool band_applies(const Probe *probe) {
    for (uint32_t i = 0; i < probe->join->bound_count; i++)
        if (probe->left->columns[probe->join->bounds[i].left]->ascending)
            return true;
    return false;
}

/* How many of the ascending values are below `limit`, or no more than it. */
static ALWAYS_INLINE uint16_t count_below(const int64_t *values, size_t count, int64_t limit, bool or_equal) {
    if (!precedes(values[0], limit, or_equal) || precedes(values[count - 1], limit, or_equal))
        return precedes(values[0], limit, or_equal) ? (uint16_t)count : 0;
    size_t last = 0;
    for (size_t half = count / 2; count > 1; count -= half, half = count / 2)
        last += precedes(values[last + half], limit, or_equal) ? half : 0;
    return (uint16_t)(last + 1);
}

/* For each right row, the left rows from `begins` up to `ends`. */
typedef struct {
    uint16_t begins[BATCH_ROWS], ends[BATCH_ROWS];
} RowRanges;

static bool narrow_by(const Probe *probe, BandBound bound, Matches right, RowRanges *out, Error *err) {
    Arena *scratch = &probe->worker->scratch;
    Vector left, limits;
    if (!vector_flatten(probe->left->columns[bound.left], probe->left->count, scratch, &left, err) ||
        !relation_read_flat(probe->join->right, bound.right, picks_of(right.rows, right.count), scratch, &limits, err))
        return false;
    bool is_upper = bound.comparison == COMPARE_LESS || bound.comparison == COMPARE_LESS_EQUAL;
    bool or_equal = bound.comparison == COMPARE_LESS_EQUAL || bound.comparison == COMPARE_GREATER;
    for (size_t i = 0; i < right.count; i++) {
        if (out->begins[i] >= out->ends[i])
            continue;
        uint16_t below = count_below(left.values, left.size, ((const int64_t *)limits.values)[i], or_equal);
        if (is_upper)
            out->ends[i] = MIN(out->ends[i], below);
        else
            out->begins[i] = MAX(out->begins[i], below);
    }
    return true;
}

static bool find_ranges(const Probe *probe, Matches right, RowRanges *out, Error *err) {
    for (size_t i = 0; i < right.count; i++) {
        out->begins[i] = 0;
        out->ends[i] = (uint16_t)probe->left->count;
    }
    ArenaMark mark = arena_mark(&probe->worker->scratch);
    for (uint32_t i = 0; i < probe->join->bound_count; i++) {
        BandBound bound = probe->join->bounds[i];
        if (probe->left->columns[bound.left]->ascending && !narrow_by(probe, bound, right, out, err))
            return false;
    }
    arena_rewind(&probe->worker->scratch, mark);
    return cancel_check(probe->worker->query->cancel, err);
}

static bool pair_range(Probe *probe, PairList *list, uint32_t begin, uint32_t end, const uint32_t *right_row,
                       Error *err) {
    if (end - begin >= BATCH_ROWS / 4) { /* Long enough to be worth keeping the left vectors' shapes. */
        uint64_t mask[MASK_WORDS] = {0};
        mask_set_range(mask, begin, end);
        return probe_offer_one(probe, right_row, mask, err);
    }
    if (list->count + (end - begin) > BATCH_ROWS && !probe_offer_list(probe, list, err))
        return false;
    for (uint32_t row = begin, at = list->count; row < end; row++, at++) {
        list->left[at] = (uint16_t)row;
        list->right[at] = *right_row;
    }
    list->count += end - begin;
    return true;
}

bool band_probe(Probe *probe, Matches matches, Error *err) {
    RowRanges *ranges = arena_alloc(&probe->worker->scratch, sizeof *ranges, err);
    PairList *list = arena_alloc(&probe->worker->scratch, sizeof *list, err);
    if (ranges == NULL || list == NULL)
        return false;
    list->count = 0;
    for (uint32_t first = 0; first < matches.count && operator_is_wanted(&probe->join->base); first += BATCH_ROWS) {
        Matches some = {matches.rows + first, MIN(matches.count - first, BATCH_ROWS)};
        if (!find_ranges(probe, some, ranges, err))
            return false;
        for (size_t i = 0; i < some.count; i++)
            if (ranges->begins[i] < ranges->ends[i] &&
                !pair_range(probe, list, ranges->begins[i], ranges->ends[i], &some.rows[i], err))
                return false;
    }
    return probe_offer_list(probe, list, err);
}
