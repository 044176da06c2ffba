/* ASOF: each key's right rows are listed in order, and a left row searches its list from where the last one ended. */
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/join/join.h"
#include "sql/session/optimizations.h"
#include "storage/base/compare_kernels.h"
#include "storage/base/sorted.h"

static void rank_values(const Vector *flat, int64_t *out) {
    Layout layout = type_layout(flat->type);
    for (size_t row = 0; row < flat->size; row++)
        out[row] = rank_of(layout, (Datum){.u = ((const uint64_t *)flat->values)[row]});
}

static bool rank_batch(void *context, Worker *worker, size_t index, Error *err) {
    const Join *join = context;
    uint32_t first = (uint32_t)index * BATCH_ROWS, count = MIN(relation_size(join->right) - first, BATCH_ROWS);
    Vector values;
    if (!relation_read_flat(join->right, join->right_ids.count + join->plan->key_count, picks_from(first, count),
                            &worker->scratch, &values, err))
        return false;
    rank_values(&values, join->asof_ranks + first);
    return true;
}

bool asof_rank(Join *join, Error *err) {
    const Expr *value = join->plan->asof->right;
    if (type_width(value->type) != 8) {
        error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "ASOF JOIN cannot order by type %s", type_name(value->type));
        error_hint(err, "Compare timestamps, dates, integers or doubles.");
        return error_at(err, value->position);
    }
    size_t count = relation_size(join->right);
    join->asof_ranks = memory_alloc(&join->base.budget, count * sizeof *join->asof_ranks, err);
    return join->asof_ranks != NULL && operator_tasks(&join->base, divide_up(count, BATCH_ROWS), rank_batch, join, err);
}

bool asof_is_sorted(const Join *join) {
    for (size_t partition = 0; partition < (size_t)1 << join->index.hashed.partition_bits; partition++) {
        for (uint32_t key = 0; key < join->index.hashed.tables[partition].count; key++) {
            Matches list = matches_in(&join->index, key_table_payload(&join->index.hashed.tables[partition], key));
            for (size_t i = 1; i < list.count; i++)
                if (join->asof_ranks[list.rows[i - 1]] > join->asof_ranks[list.rows[i]])
                    return false;
        }
    }
    return true;
}

/* How many of the list precede `sought`, given that the first `known` do. */
static size_t count_preceding(const int64_t *ranks, Matches list, size_t known, int64_t sought, bool or_equal) {
    size_t low = known, high = known, step = 1;
    for (; high < list.count && precedes(ranks[list.rows[high]], sought, or_equal); high += step, step *= 2)
        low = high + 1;
    return FIRST_NOT_BEFORE(i, low, MIN(high, list.count), precedes(ranks[list.rows[i]], sought, or_equal));
}

typedef struct {
    int64_t sought[BATCH_ROWS];
    uint32_t places[BATCH_ROWS], rows[BATCH_ROWS];
} Search;

/* Rows in no order: all their searches go on a step at a time, so that their cache misses overlap. */
static void search_together(const Join *join, const Matches *matches, const uint16_t *key_of, size_t count,
                            bool or_equal, Search *search) {
    memset(search->places, 0, count * sizeof *search->places);
    for (uint32_t step = (uint32_t)((UINT64_C(1) << bit_width(join->index.longest)) / 2); step > 0; step /= 2) {
        for (size_t row = 0; row < count; row++) {
            Matches list = matches[key_of[row]];
            size_t next = (size_t)search->places[row] + step;
            search->rows[row] = next <= list.count ? list.rows[next - 1] : NO_ROW;
        }
        for (size_t row = 0; row < count; row++)
            if (search->rows[row] != NO_ROW)
                search->places[row] +=
                    step * precedes(join->asof_ranks[search->rows[row]], search->sought[row], or_equal);
    }
}

/* Leaves in `places` how many of its list precede each row. */
static void search_lists(const Join *join, const Matches *matches, const uint16_t *key_of, size_t count, bool or_equal,
                         Search *search) {
    uint32_t *goes_on = search->rows, restarts = 0;
    for (size_t row = 0; row < count; row++) {
        goes_on[row] = row > 0 && matches[key_of[row]].rows == matches[key_of[row - 1]].rows &&
                       search->sought[row] >= search->sought[row - 1];
        restarts += !goes_on[row];
    }
    if (restarts > count / 4 || !use_optimization(join->base.query->session, OPTIMIZE_ASOF_MERGE)) {
        search_together(join, matches, key_of, count, or_equal, search);
        return;
    }
    for (size_t row = 0; row < count; row++)
        search->places[row] =
            (uint32_t)count_preceding(join->asof_ranks, matches[key_of[row]],
                                      goes_on[row] ? search->places[row - 1] : 0, search->sought[row], or_equal);
}

bool asof_probe(Probe *probe, const BatchKeys *keys, const Bucket *buckets, Error *err) {
    const JoinKey *asof = probe->join->plan->asof;
    uint32_t count = probe->left->count;
    const Vector *values = evaluate_flat(asof->left, probe->worker, probe->left, err);
    const uint16_t *key_of = values != NULL ? key_of_each_row(keys, count, &probe->worker->scratch, err) : NULL;
    Search *search = key_of != NULL ? arena_alloc(&probe->worker->scratch, sizeof *search, err) : NULL;
    Matches *matches = search != NULL ? arena_alloc(&probe->worker->scratch, keys->count * sizeof *matches, err) : NULL;
    if (matches == NULL)
        return false;
    for (size_t i = 0; i < keys->count; i++)
        matches[i] = matches_in(&probe->join->index, &buckets[i]);
    bool looks_back = asof->comparison == COMPARE_GREATER || asof->comparison == COMPARE_GREATER_EQUAL;
    bool or_equal = asof->comparison == COMPARE_GREATER_EQUAL || asof->comparison == COMPARE_LESS;
    rank_values(values, search->sought);
    search_lists(probe->join, matches, key_of, count, or_equal, search);
    for (size_t row = 0; row < count; row++)
        search->places[row] = vector_is_null(values, row) ? NO_ROW : search->places[row] - looks_back;
    /* A row whose nearest fails the rest of the condition tries the next. Off either end, it is past the list. */
    for (uint64_t mask[MASK_WORDS];;) {
        memset(mask, 0, sizeof mask);
        for (size_t row = 0; row < count; row++) {
            Matches list = matches[key_of[row]];
            bool has_one = search->places[row] < list.count;
            search->rows[row] = has_one ? list.rows[search->places[row]] : 0;
            mask[row / 64] |= (uint64_t)has_one << (row % 64);
        }
        if (!mask_any(mask, count))
            return true;
        if (!probe_offer_each(probe, search->rows, mask, err))
            return false;
        if (probe->join->plan->condition == NULL)
            return true;
        for (size_t row = 0; row < count; row++)
            if (search->places[row] != NO_ROW)
                search->places[row] = mask_get(mask, row) ? NO_ROW
                                      : looks_back        ? search->places[row] - 1
                                                          : search->places[row] + 1;
    }
}
