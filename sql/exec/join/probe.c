/* Pairs a left batch with the right rows that the index finds for it. Where it can, it leaves the left vectors as they
 * are, so that a series joined to a dimension table is still runs, summaries and all. */
#include "sql/exec/expr/evaluate.h"
#include "sql/exec/hash/row_set.h"
#include "sql/exec/join/join.h"
#include "sql/session/optimizations.h"

enum { ROWS_WORTH_REPEATING = 128 };

/* The left rows whose key has a match. */
static void rows_with_matches(const BatchKeys *keys, const Bucket *buckets, uint32_t rows, uint64_t *mask) {
    uint64_t by_key[MASK_WORDS];
    join_kernels()->mark_matched(buckets, keys->count, by_key);
    vector_spread_mask(&(Vector){.shape = keys->shape, .size = keys->count, .map = keys->map}, rows, by_key, mask);
}

/* Reads a right row for each of `shape`'s keys, as vectors of that shape. */
static bool read_right(const Probe *probe, const uint32_t *rows, const BatchKeys *shape, Rows *pairs, Error *err) {
    const Join *join = probe->join;
    Arena *scratch = &probe->worker->scratch;
    Vector *vectors = arena_alloc(scratch, join->right_ids.count * sizeof *vectors, err);
    for (uint32_t i = 0; vectors != NULL && i < join->right_ids.count; i++) {
        Vector *vector = pairs->columns[join->right_ids.ids[i]] = &vectors[i];
        bool flat = shape->shape == SHAPE_FLAT;
        if (!(flat ? relation_read : relation_read_flat)(join->right, i, picks_of(rows, shape->count), scratch, vector,
                                                         err))
            return false;
        if (!flat) {
            vector->shape = shape->shape;
            vector->map = shape->map;
            vector->ascending = false;
        }
    }
    return vectors != NULL;
}

/* Returns whether the row was unmarked. Looking first keeps threads from fighting over the cache line. */
static bool mark_right(const Join *join, uint32_t row) {
    if (atomic_load_explicit(&join->right_matched[row], memory_order_relaxed))
        return false;
    atomic_store_explicit(&join->right_matched[row], true, memory_order_relaxed);
    return true;
}

/* With no condition a key's rows match together, so whoever marks the first marks them all. */
static void mark_all_right(const Join *join, const Bucket *buckets, uint32_t count) {
    for (const Bucket *bucket = buckets; bucket < buckets + count; bucket++) {
        Matches list = matches_in(&join->index, bucket);
        if (list.count > 0 && mark_right(join, list.rows[0]))
            for (size_t i = 1; i < list.count; i++)
                (void)mark_right(join, list.rows[i]);
    }
}

/* Offers `count` pairs. Their right rows are `right_rows` in the given shape. */
static bool offer(Probe *probe, const uint16_t *left_rows, const uint32_t *right_rows, const BatchKeys *shape,
                  uint32_t count, uint64_t *mask, Error *err) {
    Worker *worker = probe->worker;
    ArenaMark mark = arena_mark(&worker->scratch);
    Rows pairs;
    if (!rows_create(worker, count, &pairs, err) || !read_right(probe, right_rows, shape, &pairs, err) ||
        !probe_offer(probe, left_rows, &pairs, mask, err))
        return false;
    if (probe->join->right_matched != NULL && shape->count == 1) {
        if (mask_any(mask, count))
            (void)mark_right(probe->join, right_rows[0]);
    } else if (probe->join->right_matched != NULL) {
        const uint16_t *key_of = key_of_each_row(shape, count, &worker->scratch, err);
        if (key_of == NULL)
            return false;
        FOR_MASK (pair, mask, count)
            (void)mark_right(probe->join, right_rows[key_of[pair]]);
    }
    arena_rewind(&worker->scratch, mark);
    return true;
}

bool probe_offer_each(Probe *probe, const uint32_t *rows, uint64_t *mask, Error *err) {
    uint32_t count = probe->left->count;
    return offer(probe, NULL, rows, &(BatchKeys){SHAPE_FLAT, count}, count, mask, err);
}

bool probe_offer_one(Probe *probe, const uint32_t *row, uint64_t *mask, Error *err) {
    return offer(probe, NULL, row, &(BatchKeys){SHAPE_CONSTANT, 1}, probe->left->count, mask, err);
}

/* No key has more than one match. */
static bool pair_in_place(Probe *probe, const BatchKeys *keys, const Bucket *buckets, Error *err) {
    Join *join = probe->join;
    Rows *left = probe->left;
    uint32_t *rows = arena_alloc(&probe->worker->scratch, keys->count * sizeof *rows, err), some_row = NO_ROW;
    if (rows == NULL)
        return false;
    bool keeps_all =
        join->plan->condition == NULL && (join->plan->kind == JOIN_LEFT || join->plan->kind == JOIN_SINGLE);
    for (size_t i = 0; !keeps_all && some_row == NO_ROW && i < keys->count; i++)
        some_row = buckets[i].count > 0 ? buckets[i].first : NO_ROW; /* Reading any row is faster than a NULL. */
    join_kernels()->only_rows(buckets, keys->count, some_row, rows);
    if (keeps_all)
        return read_right(probe, rows, keys, left, err) && operator_emit(&join->base, probe->worker, left, err);
    uint64_t mask[MASK_WORDS];
    rows_with_matches(keys, buckets, left->count, mask);
    return (some_row == NO_ROW || offer(probe, NULL, rows, keys, left->count, mask, err)) &&
           probe_finish(probe, NULL, err);
}

static bool is_settled(const Probe *probe, size_t row) {
    return !join_gives_pairs(probe->join->plan->kind) && mask_get(probe->matched, row);
}

/* All left rows have the same matches: the whole batch goes with each in turn. */
static bool pair_by_repeating(Probe *probe, Matches matches, const uint64_t *eligible, Error *err) {
    uint32_t count = probe->left->count;
    bool gives_pairs = join_gives_pairs(probe->join->plan->kind);
    for (size_t i = 0; i < matches.count && operator_is_wanted(&probe->join->base); i++) {
        uint64_t mask[MASK_WORDS];
        memcpy(mask, eligible, sizeof mask);
        for (size_t word = 0; !gives_pairs && word < mask_words(count); word++)
            mask[word] &= ~probe->matched[word];
        if (!mask_any(mask, count))
            break;
        if (!probe_offer_one(probe, &matches.rows[i], mask, err))
            return false;
    }
    return true;
}

bool probe_offer_list(Probe *probe, PairList *list, Error *err) {
    uint64_t mask[MASK_WORDS];
    uint32_t count = list->count;
    list->count = 0;
    mask_fill(mask, count);
    return count == 0 || offer(probe, list->left, list->right, &(BatchKeys){SHAPE_FLAT, count}, count, mask, err);
}

static bool pair_by_listing(Probe *probe, const BatchKeys *keys, const Bucket *buckets, const uint64_t *eligible,
                            Error *err) {
    Arena *scratch = &probe->worker->scratch;
    const uint16_t *key_of = key_of_each_row(keys, probe->left->count, scratch, err);
    PairList *list = arena_alloc(scratch, sizeof *list, err);
    if (key_of == NULL || list == NULL)
        return false;
    list->count = 0;
    FOR_MASK (row, eligible, probe->left->count) {
        for (Matches rest = matches_in(&probe->join->index, &buckets[key_of[row]]); rest.count > 0;) {
            uint32_t taken = MIN(rest.count, BATCH_ROWS - list->count);
            for (size_t i = 0, at = list->count; i < taken; i++) {
                list->left[at + i] = (uint16_t)row;
                list->right[at + i] = rest.rows[i];
            }
            list->count += taken;
            rest = (Matches){rest.rows + taken, rest.count - taken};
            if (list->count < BATCH_ROWS)
                continue;
            if (!probe_offer_list(probe, list, err))
                return false;
            if (!operator_is_wanted(&probe->join->base))
                return true;
            rest.count = is_settled(probe, row) ? 0 : rest.count;
        }
    }
    return probe_offer_list(probe, list, err);
}

static bool find_any(Probe *probe, Error *err) {
    BatchKeys keys;
    uint32_t count = probe->left->count;
    const Bucket *buckets = probe_find(probe, &keys, err);
    if (buckets != NULL)
        rows_with_matches(&keys, buckets, count, probe->matched);
    return buckets != NULL;
}

static bool read_key(const void *source, uint32_t key, uint32_t first, uint32_t count, Arena *scratch, Vector *out,
                     Error *err) {
    const Join *join = source;
    return relation_read(join->right, join->right_ids.count + key, picks_from(first, count), scratch, out, err);
}

/* The rows without a match for which IN may yet be unknown. That takes a NULL on one side or the other. */
static void find_open_rows(const Probe *probe, uint64_t *open) {
    const Join *join = probe->join;
    uint32_t count = probe->left->count, exact = join->plan->key_count - join->plan->in_keys;
    uint64_t settled[MASK_WORDS];
    memcpy(settled, probe->matched, sizeof settled);
    for (uint32_t i = 0; i < join->plan->key_count; i++) {
        uint64_t nulls[MASK_WORDS];
        if (i >= exact && relation_facts(join->right, join->right_ids.count + i)->has_nulls)
            mask_fill(open, count);
        if (join->plan->keys[i].comparison == COMPARE_EQUAL && vector_null_rows(probe->keys[i], count, nulls))
            for (size_t word = 0; word < mask_words(count); word++)
                (i < exact ? settled : open)[word] |= nulls[word];
    }
    for (size_t word = 0; word < mask_words(count); word++)
        open[word] &= ~settled[word];
}

static bool finish_in(Probe *probe, Error *err) {
    Join *join = probe->join;
    Worker *worker = probe->worker;
    uint64_t open[MASK_WORDS] = {0}, unknown[MASK_WORDS] = {0};
    find_open_rows(probe, open);
    if (mask_any(open, probe->left->count)) {
        RowSet **set = &join->null_matches[worker->index];
        RowSetMembers members = {read_key, join, relation_size(join->right),
                                 join->plan->key_count - join->plan->in_keys, .only_nulls = true};
        if ((*set == NULL && (*set = row_set_create(join->index.layout, members, &join->base.budget, err)) == NULL) ||
            !row_set_find(*set, worker, probe->keys, probe->left->count, open, probe->matched, unknown, err))
            return false;
    }
    return probe_finish(probe, unknown, err);
}

/* Clears the rows that fail the guard. If it raises an error, that is left to the pairs, which may never meet it. */
static bool apply_left_guard(const Probe *probe, uint64_t *eligible, Error *err) {
    uint64_t passed[MASK_WORDS];
    if (probe->join->left_guard == NULL || !use_optimization(probe->worker->query->session, OPTIMIZE_JOIN_GUARDS))
        return true;
    memcpy(passed, eligible, sizeof passed);
    if (evaluate_condition(probe->join->left_guard, probe->worker, probe->left, passed, err))
        memcpy(eligible, passed, sizeof passed);
    else if (!error_is_about_data(err))
        return false;
    error_clear(err);
    return true;
}

/* Some keys have several matches. */
static bool pair_with_many(Probe *probe, const BatchKeys *keys, const Bucket *buckets, Error *err) {
    const Join *join = probe->join;
    const Session *session = probe->worker->query->session;
    uint64_t eligible[MASK_WORDS] = {0}, enough = threshold(session, ROWS_WORTH_REPEATING, 2);
    uint32_t count = probe->left->count;
    rows_with_matches(keys, buckets, count, eligible);
    if (!apply_left_guard(probe, eligible, err))
        return false;
    if (!mask_any(eligible, count))
        return true;
    /* With one bound, a search for any match ends sooner by itself. */
    if (keys->count == 1 && count >= enough && band_applies(probe) &&
        (join_gives_pairs(join->plan->kind) || join->bound_count > 1) && use_optimization(session, OPTIMIZE_BAND_JOIN))
        return band_probe(probe, matches_in(&join->index, buckets), err);
    if (keys->count == 1 && mask_count(eligible, count) >= enough && use_optimization(session, OPTIMIZE_JOIN_IN_PLACE))
        return pair_by_repeating(probe, matches_in(&join->index, buckets), eligible, err);
    return pair_by_listing(probe, keys, buckets, eligible, err);
}

bool probe_index(Probe *probe, Error *err) {
    const Join *join = probe->join;
    const JoinPlan *plan = join->plan;
    if (join->index.only_tests)
        return find_any(probe, err) && (plan->kind == JOIN_IN ? finish_in(probe, err) : probe_finish(probe, NULL, err));
    BatchKeys keys;
    const Bucket *buckets = probe_find(probe, &keys, err);
    if (buckets == NULL)
        return false;
    if (plan->kind >= JOIN_RIGHT_SEMI && plan->condition == NULL) {
        mark_all_right(join, buckets, keys.count);
        return true;
    }
    if (plan->asof != NULL)
        return asof_probe(probe, &keys, buckets, err) && probe_finish(probe, NULL, err);
    const Session *session = probe->worker->query->session;
    if ((join->index.longest <= 1 || (keys.count == 1 && buckets->count <= 1)) &&
        use_optimization(session, OPTIMIZE_JOIN_IN_PLACE))
        return pair_in_place(probe, &keys, buckets, err);
    return pair_with_many(probe, &keys, buckets, err) && probe_finish(probe, NULL, err);
}
