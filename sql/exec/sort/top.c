/* Each worker keeps the keys of the best N rows that it has seen in a heap. The worst of those is a cut-off, and the
 * best cut-off of any worker is shared by all. A batch is held against it key by key: first by its bounds, so that most
 * batches are never decoded, and by later keys only while some rows are tied. The scan has it too, as a runtime
 * filter. */
#include "sql/exec/sort/top.h"
#include "sql/exec/scan/scan.h"
#include "sql/exec/sort/sort_kernels.h"
#include "storage/base/compare_kernels.h"
#include "storage/base/vector_kernels.h"

typedef struct {
    uint64_t morsel; /* The N rows that beat it are in this morsel or earlier ones. */
    Value keys[];
} Cutoff;

typedef struct {
    int64_t rank; /* A lower one means an earlier first key, so most comparisons need look no further. */
    Value *keys;
} Entry;

typedef struct {
    _Alignas(CACHE_LINE) Arena arena;
    Entry *heap; /* The worst row is on top. */
    size_t count, capacity;
    uint64_t rows_seen, rows_offered, latest_morsel;
} Best;

struct TopFilter {
    Operator *sort;
    const SortPlan *plan;
    uint32_t key_count; /* It goes by only so many of the keys, and leaves other ties to the sort. */
    Best *best;
    _Atomic(const Cutoff *) cutoff; /* NULL until a heap is full. A cut-off never changes, and lasts to the end. */
    ZoneFilter zone_filter;
};

TopFilter *top_filter_create(Operator *sort, Error *err) {
    TopFilter *filter = ARENA_NEW(&sort->arena, TopFilter, err);
    if (filter == NULL || (filter->best = operator_locals(sort, sizeof(Best), err)) == NULL)
        return NULL;
    filter->sort = sort;
    const SortPlan *plan = filter->plan = &sort->plan->sort;
    /* In a large heap, whole keys cost more than the ties that they would settle. */
    bool by_number = plan->key_count > 0 && type_is_number(query_column_type(sort->query, plan->keys[0].column));
    filter->key_count = by_number && plan->limit > BATCH_ROWS ? 1 : plan->key_count;
    if (plan->key_count > 0) {
        filter->zone_filter = (ZoneFilter){plan->keys->column, INT64_MIN, INT64_MAX, true};
        if (!scan_add_runtime_filter(sort->children[0], &filter->zone_filter, err))
            return NULL;
    }
    for (size_t i = 0; i < sort->query->worker_count; i++)
        filter->best[i].arena.budget = &sort->budget;
    return filter;
}

void top_filter_destroy(TopFilter *filter) {
    for (size_t i = 0; filter != NULL && i < filter->sort->query->worker_count; i++) {
        arena_reset(&filter->best[i].arena);
        memory_free(filter->best[i].heap);
    }
}

/* Comparing */

static int compare_values(Type type, SortKey key, const Value *a, const Value *b) {
    if (a->null || b->null)
        return key.nulls_first ? b->null - a->null : a->null - b->null;
    return key.descending ? datum_compare(type, b->as, a->as) : datum_compare(type, a->as, b->as);
}

static int compare_keys(const TopFilter *filter, const Value *a, const Value *b) {
    int order = 0;
    for (uint32_t i = 0; order == 0 && i < filter->key_count; i++) {
        SortKey key = filter->plan->keys[i];
        order = compare_values(query_column_type(filter->sort->query, key.column), key, &a[i], &b[i]);
    }
    return order;
}

/* Whether its bounds alone put every row after `limit`. */
static bool is_all_after(Vector *vector, uint32_t rows, SortKey key, const Value *limit) {
    uint64_t nulls[MASK_WORDS];
    Value min = {0}, max = {0};
    return vector_known_bounds(vector, &min.as, &max.as) &&
           compare_values(vector->type, key, key.descending ? &max : &min, limit) > 0 &&
           !((key.nulls_first || limit->null) && vector_null_rows(vector, rows, nulls));
}

static void compare_numbers(const Vector *vector, Datum limit, uint64_t *below, uint64_t *above) {
    Layout layout = type_layout(vector->type);
    if (layout == LAYOUT_WIDE) {
        sort_kernels()->compare_wide(vector->values, vector->size, limit.wide, below, above);
        return;
    }
    compare_kernels()->between(layout, vector->values, vector->size, rank_of(layout, limit), INT64_MAX, below);
    compare_kernels()->between(layout, vector->values, vector->size, INT64_MIN, rank_of(layout, limit), above);
    mask_invert(below, vector->size);
    mask_invert(above, vector->size);
}

/* Marks the rows that sort before `limit`, and those that sort after it. */
static void compare_vector(Vector *vector, uint32_t rows, SortKey key, const Value *limit, uint64_t *before,
                           uint64_t *after) {
    uint64_t early[MASK_WORDS] = {0}, late[MASK_WORDS] = {0};
    Layout layout = type_layout(vector_load(vector)->type);
    if (layout <= LAYOUT_WIDE && !limit->null) {
        compare_numbers(vector, limit->as, key.descending ? late : early, key.descending ? early : late);
        for (size_t word = 0; vector->nulls != NULL && word < mask_words(vector->size); word++) {
            (key.nulls_first ? early : late)[word] |= vector->nulls[word];
            (key.nulls_first ? late : early)[word] &= ~vector->nulls[word];
        }
    } else {
        for (size_t i = 0; i < vector->size; i++) {
            Value value = vector_value(vector, i);
            int order = compare_values(vector->type, key, &value, limit);
            if (order != 0)
                mask_set(order < 0 ? early : late, i);
        }
    }
    vector_spread_mask(vector, rows, early, before);
    vector_spread_mask(vector, rows, late, after);
}

/* Leaves in `mask` only the rows that sort before `limit`, or are equal to it if `keep_ties`. */
static void keep_before(const TopFilter *filter, const Rows *rows, const Value *limit, bool keep_ties, uint64_t *mask) {
    uint64_t tied[MASK_WORDS], before[MASK_WORDS], after[MASK_WORDS];
    size_t words = mask_words(rows->count);
    memcpy(tied, mask, words * sizeof *mask);
    memset(mask, 0, words * sizeof *mask);
    for (uint32_t i = 0; i < filter->key_count; i++) {
        SortKey key = filter->plan->keys[i];
        if (!mask_any(tied, rows->count) || is_all_after(rows->columns[key.column], rows->count, key, &limit[i]))
            return;
        compare_vector(rows->columns[key.column], rows->count, key, &limit[i], before, after);
        for (size_t word = 0; word < words; word++) {
            mask[word] |= tied[word] & before[word];
            tied[word] &= ~(before[word] | after[word]);
        }
    }
    for (size_t word = 0; keep_ties && word < words; word++)
        mask[word] |= tied[word];
}

/* The heap */

static void read_keys(const TopFilter *filter, const Rows *rows, size_t row, Value *out) {
    for (uint32_t i = 0; i < filter->key_count; i++)
        out[i] = vector_row(rows->columns[filter->plan->keys[i].column], row);
}

static bool copy_keys(const TopFilter *filter, const Value *keys, Arena *arena, Value *out, Error *err) {
    for (uint32_t i = 0; i < filter->key_count; i++) {
        out[i] = keys[i];
        if (type_is_varlen(query_column_type(filter->sort->query, filter->plan->keys[i].column)) &&
            (out[i].as.text.data = arena_copy(arena, keys[i].as.text.data, keys[i].as.text.size, err)) == NULL)
            return false;
    }
    return true;
}

static Entry entry_of(const TopFilter *filter, Value *keys) {
    SortKey key = filter->plan->keys[0];
    Layout layout = type_layout(query_column_type(filter->sort->query, key.column));
    int64_t rank = layout < LAYOUT_WIDE ? rank_of(layout, keys->as) : 0;
    return (Entry){keys->null ? key.nulls_first ? INT64_MIN : INT64_MAX : key.descending ? ~rank : rank, keys};
}

static ALWAYS_INLINE bool is_worse(const TopFilter *filter, Entry a, Entry b) {
    return LIKELY(a.rank != b.rank) ? a.rank > b.rank : compare_keys(filter, a.keys, b.keys) > 0;
}

static bool heap_offer(const TopFilter *filter, Best *best, Entry entry, Error *err) {
    Value *room = NULL;
    size_t at = 0;
    if (best->count < filter->plan->limit) {
        if ((room = arena_alloc(&best->arena, filter->key_count * sizeof *room, err)) == NULL ||
            !ARRAY_RESERVE(&filter->sort->budget, best->heap, best->capacity, best->count + 1, err))
            return false;
        at = best->count++;
    } else if (is_worse(filter, best->heap[0], entry)) {
        room = best->heap[0].keys;
        /* Most entries belong near the bottom, so the hole sinks all the way, and then rises. */
        for (size_t child = 1; child < best->count; at = child, child = 2 * at + 1) {
            child += child + 1 < best->count && is_worse(filter, best->heap[child + 1], best->heap[child]);
            best->heap[at] = best->heap[child];
        }
    } else {
        return true;
    }
    for (; at > 0 && is_worse(filter, entry, best->heap[(at - 1) / 2]); at = (at - 1) / 2)
        best->heap[at] = best->heap[(at - 1) / 2];
    best->heap[at] = (Entry){entry.rank, room};
    return copy_keys(filter, entry.keys, &best->arena, room, err);
}

/* Rows often come in the reverse of the wanted order, as with the latest times. So this starts from the better end, and
 * now and then drops the rest that are already beaten. */
static bool offer_rows(const TopFilter *filter, Best *best, Worker *worker, const Rows *rows, const uint64_t *mask,
                       Error *err) {
    uint32_t key_count = filter->key_count;
    Value *keys = arena_alloc(&worker->scratch, sizeof *keys * 2 * key_count, err);
    if (keys == NULL)
        return false;
    uint64_t open[MASK_WORDS];
    uint16_t picks[BATCH_ROWS];
    uint32_t count = vector_kernels()->positions(mask, rows->count, picks);
    memcpy(open, mask, mask_words(rows->count) * sizeof *open);
    read_keys(filter, rows, picks[0], keys);
    read_keys(filter, rows, picks[count - 1], keys + key_count);
    bool backwards = compare_keys(filter, keys, keys + key_count) > 0;
    for (size_t step = MAX(filter->plan->limit, 16); count > 0; step *= 2) {
        for (size_t i = 0; i < MIN(count, step); i++, best->rows_offered++) {
            size_t row = picks[backwards ? count - 1 - i : i];
            mask_unset(open, row);
            read_keys(filter, rows, row, keys);
            if (!heap_offer(filter, best, entry_of(filter, keys), err))
                return false;
        }
        if (count <= step)
            break;
        keep_before(filter, rows, best->heap[0].keys, false, open);
        count = vector_kernels()->positions(open, rows->count, picks);
    }
    return true;
}

/* Any cut-off is sound, so it does not matter if a worse one overtakes a better. */
static void narrow_zone_filter(TopFilter *filter, const Value *limit) {
    SortKey key = filter->plan->keys[0];
    Layout layout = type_layout(query_column_type(filter->sort->query, key.column));
    if (limit->null || !zone_filter_suits(layout))
        return;
    atomic_store(key.descending ? &filter->zone_filter.low : &filter->zone_filter.high,
                 zone_filter_rank(layout, limit->as));
    atomic_store(&filter->zone_filter.keeps_nulls, key.nulls_first);
}

static bool share_cutoff(TopFilter *filter, Best *best, Error *err) {
    size_t size = filter->key_count * sizeof(Value);
    Cutoff *mine = arena_alloc(&best->arena, sizeof *mine + size, err);
    if (mine == NULL)
        return false;
    mine->morsel = best->latest_morsel;
    memcpy(mine->keys, best->heap[0].keys, size);
    const Cutoff *shared = atomic_load(&filter->cutoff);
    while ((shared == NULL || compare_keys(filter, mine->keys, shared->keys) < 0) &&
           !atomic_compare_exchange_weak(&filter->cutoff, &shared, mine)) {
    }
    narrow_zone_filter(filter, atomic_load(&filter->cutoff)->keys);
    return true;
}

bool top_filter_apply(TopFilter *filter, Worker *worker, const Rows *rows, uint64_t *mask, Error *err) {
    Best *best = &filter->best[worker->index];
    const Cutoff *cutoff = atomic_load(&filter->cutoff);
    mask_fill(mask, rows->count);
    best->rows_seen += rows->count;
    best->latest_morsel = MAX(best->latest_morsel, worker->morsel);
    if (cutoff != NULL)
        keep_before(filter, rows, cutoff->keys,
                    filter->key_count < filter->plan->key_count || worker->morsel < cutoff->morsel, mask);
    /* Any N rows make a sound cut-off, so when nearly every row is a new best the heap sees only a sample. */
    bool overworked = best->rows_offered > 8 * filter->plan->limit + best->rows_seen / 32 + BATCH_ROWS;
    bool too_few = best->rows_seen <= 4 * filter->plan->limit; /* If no more come, sorting them all is cheaper. */
    if (overworked || too_few || !mask_any(mask, rows->count))
        return true;
    if (!offer_rows(filter, best, worker, rows, mask, err))
        return false;
    if (best->count < filter->plan->limit)
        return true;
    keep_before(filter, rows, best->heap[0].keys, true, mask);
    return share_cutoff(filter, best, err);
}
