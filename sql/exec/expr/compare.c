/* Comparisons. Bounds answer for a whole block where they can, so that it is never decoded. */
#include "sql/exec/expr/internal.h"
#include "sql/plan/expr_tools.h"
#include "sql/session/optimizations.h"
#include "storage/base/compare_kernels.h"
#include "storage/base/decimals.h"

/* Every comparison with a constant asks whether a rank lies in a range, or outside it. */
typedef struct {
    int64_t low, high;
    bool outside;
} Range;

static Range range_for(Comparison comparison, int64_t rank) {
    switch (comparison) {
    case COMPARE_LESS: return (Range){rank, INT64_MAX, true};
    case COMPARE_LESS_EQUAL: return (Range){INT64_MIN, rank};
    case COMPARE_GREATER: return (Range){INT64_MIN, rank, true};
    case COMPARE_GREATER_EQUAL: return (Range){rank, INT64_MAX};
    default: return (Range){rank, rank, comparison == COMPARE_NOT_EQUAL};
    }
}

/* `yes` starts out clear. */
static void find_in_range(Vector *vector, Range range, uint32_t rows, uint64_t *yes) {
    Decimals *decimals = vector_decimals(vector);
    if (decimals != NULL) {
        vector = &decimals->digits;
        range.low = decimals_lower_bound(decimals, range.low);
        range.high = range.high < INT64_MAX ? decimals_lower_bound(decimals, range.high + 1) - 1 : vector->max;
    }
    if (range.low > range.high)
        return;
    uint64_t by_value[MASK_WORDS];
    vector_load(vector);
    compare_kernels()->between(type_layout(vector->type), vector->values, vector->size, range.low, range.high,
                               by_value);
    vector_spread_mask(vector, rows, by_value, yes);
}

static void compare_with_rank(Comparison comparison, Vector *vector, int64_t rank, uint32_t rows, const Worker *worker,
                              uint64_t *yes) {
    Range range = range_for(comparison, rank);
    Layout layout = type_layout(vector->type);
    Datum least = {0}, greatest = {0};
    bool known = vector_known_bounds(vector, &least, &greatest) &&
                 use_optimization(worker->query->session, OPTIMIZE_BOUNDS_SHORTCUTS);
    int64_t min = rank_of(layout, least), max = rank_of(layout, greatest);
    if (known && min >= range.low && max <= range.high)
        mask_fill(yes, rows);
    else if (!known || (max >= range.low && min <= range.high))
        find_in_range(vector, range, rows, yes);
    if (range.outside)
        mask_invert(yes, rows);
}

/* Digests and other ids are all of one length, but mostly differ in their first word. That spares a call. */
static ALWAYS_INLINE bool same_text(Text a, Text b) {
    return a.size == b.size && (a.size < 8 || memcmp(a.data, b.data, 8) == 0) && text_equal(a, b);
}

static ALWAYS_INLINE bool holds_wide(Layout layout, bool equality, const void *a, const void *b) {
    if (layout == LAYOUT_TEXT)
        return equality ? same_text(*(const Text *)a, *(const Text *)b)
                        : text_compare(*(const Text *)a, *(const Text *)b) < 0;
    Int128 x = 0, y = 0;
    if (layout == LAYOUT_INTERVAL) {
        x = interval_span(*(const Interval *)a);
        y = interval_span(*(const Interval *)b);
    } else {
        memcpy(&x, a, sizeof x);
        memcpy(&y, b, sizeof y);
    }
    return equality ? x == y : x < y;
}

static ALWAYS_INLINE void compare_as(Layout layout, bool equality, const Vector *left, const Vector *right,
                                     uint32_t count, uint64_t *mask) {
    const char *a = left->values, *b = right->values;
    size_t a_step = left->shape == SHAPE_FLAT ? 16 : 0, b_step = right->shape == SHAPE_FLAT ? 16 : 0;
    for (size_t first = 0; first < count; first += 64) {
        uint64_t bits = 0;
        for (size_t i = 0, end = MIN(count - first, 64); i < end; i++, a += a_step, b += b_step)
            bits |= (uint64_t)holds_wide(layout, equality, a, b) << i;
        mask[first / 64] = bits;
    }
}

static void compare_wide(bool equality, const Vector *left, const Vector *right, uint32_t count, uint64_t *mask) {
    if (type_is_varlen(left->type))
        compare_as(LAYOUT_TEXT, equality, left, right, count, mask);
    else if (left->type == TYPE_NUMERIC)
        compare_as(LAYOUT_WIDE, equality, left, right, count, mask);
    else
        compare_as(LAYOUT_INTERVAL, equality, left, right, count, mask);
}

/* Builds every comparison from "less" and "equal". */
static bool compare_values(Comparison comparison, Vector *left, Vector *right, uint32_t rows, Arena *scratch,
                           uint64_t *yes, Error *err) {
    bool swap = comparison == COMPARE_GREATER || comparison == COMPARE_LESS_EQUAL;
    bool equality =
        comparison == COMPARE_EQUAL || comparison == COMPARE_NOT_EQUAL || comparison == COMPARE_NOT_DISTINCT;
    Vector args[2] = {*vector_load(swap ? right : left), *vector_load(swap ? left : right)}, carrier;
    if (!align_arguments(args, 2, rows, false, scratch, &carrier, err))
        return false;
    uint64_t by_value[MASK_WORDS];
    if (type_width(left->type) == 16) {
        compare_wide(equality, &args[0], &args[1], carrier.size, by_value);
    } else {
        if (!vector_flatten(&args[0], carrier.size, scratch, &args[0], err) ||
            !vector_flatten(&args[1], carrier.size, scratch, &args[1], err))
            return false;
        (equality ? compare_kernels()->equal : compare_kernels()->less)(type_layout(left->type), args[0].values,
                                                                        args[1].values, carrier.size, by_value);
    }
    vector_spread_mask(&carrier, rows, by_value, yes);
    if (comparison == COMPARE_NOT_EQUAL || comparison == COMPARE_LESS_EQUAL || comparison == COMPARE_GREATER_EQUAL)
        mask_invert(yes, rows);
    return true;
}

bool compare_vectors(Comparison comparison, Vector *left, Vector *right, uint32_t rows, Worker *worker, Truth *out,
                     Error *err) {
    if (vector_is_constant(left) && !vector_is_constant(right))
        return compare_vectors(comparison_mirrored(comparison), right, left, rows, worker, out, err);
    truth_clear(out);
    if (type_width(left->type) == 8 && vector_is_constant(right))
        compare_with_rank(comparison, left, rank_of(type_layout(right->type), vector_value(right, 0).as), rows, worker,
                          out->yes);
    else if (!compare_values(comparison, left, right, rows, &worker->scratch, out->yes, err))
        return false;
    if (vector_has_no_nulls(left, rows) && vector_has_no_nulls(right, rows))
        return true;
    uint64_t left_nulls[MASK_WORDS] = {0}, right_nulls[MASK_WORDS] = {0};
    (void)vector_null_rows(left, rows, left_nulls);
    (void)vector_null_rows(right, rows, right_nulls);
    for (size_t word = 0; word < mask_words(rows); word++) {
        out->yes[word] &= ~(left_nulls[word] | right_nulls[word]);
        if (comparison == COMPARE_NOT_DISTINCT)
            out->yes[word] |= left_nulls[word] & right_nulls[word];
        else
            out->unknown[word] = left_nulls[word] | right_nulls[word];
    }
    return true;
}
