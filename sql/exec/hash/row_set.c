#include "sql/exec/hash/row_set.h"

typedef uint64_t Pattern; /* A bit for each field after the exact ones. */

/* The members, with one pattern blanked out. */
typedef struct {
    Pattern blanked;
    Pattern *patterns; /* Those that they then have. */
    uint32_t pattern_count;
    KeyTable keys;
    Lookup lookup;
} View;

enum { MAX_VIEWS = 16 }; /* Each may be as large as the set. */

struct RowSet {
    RowSetMembers members;
    KeyLayout layout;
    View views[MAX_VIEWS];
    size_t views_made; /* A new one takes the place of the oldest. */
};

RowSet *row_set_create(KeyLayout layout, RowSetMembers members, Budget *budget, Error *err) {
    ASSERT(layout.count - members.exact_fields <= 64);
    RowSet *set = memory_alloc(budget, sizeof *set, err);
    if (set == NULL)
        return NULL;
    *set = (RowSet){members, layout};
    for (size_t i = 0; i < MAX_VIEWS; i++) {
        set->views[i].keys = key_table(layout, 0, budget);
        set->views[i].keys.borrows_text = true;
    }
    return set;
}

void row_set_destroy(RowSet *set) {
    for (size_t i = 0; set != NULL && i < MAX_VIEWS; i++)
        lookup_reset(&set->views[i].lookup);
    memory_free(set);
}

/* False if no row has a NULL, and then `patterns` is not set. */
static bool find_patterns(const RowSet *set, Vector *const *fields, uint32_t rows, Pattern *patterns) {
    bool any = false;
    for (uint32_t exact = set->members.exact_fields, field = exact; field < set->layout.count; field++) {
        uint64_t nulls[MASK_WORDS];
        if (!vector_null_rows(fields[field], rows, nulls))
            continue;
        if (!any)
            memset(patterns, 0, rows * sizeof *patterns);
        any = true;
        FOR_MASK (row, nulls, rows)
            patterns[row] |= (Pattern)1 << (field - exact);
    }
    return any;
}

static Vector **blank(const RowSet *set, Vector *const *fields, Pattern pattern, Arena *scratch, Error *err) {
    static const Value null = {.null = true};
    Vector **out = arena_copy(scratch, fields, set->layout.count * sizeof(Vector *), err);
    for (; out != NULL && pattern != 0; pattern &= pattern - 1) {
        size_t field = set->members.exact_fields + (size_t)__builtin_ctzll(pattern);
        Vector constant = vector_constant(set->layout.types[field], &null);
        if ((out[field] = arena_copy(scratch, &constant, sizeof constant, err)) == NULL)
            return NULL;
    }
    return out;
}

static bool note_pattern(View *view, Pattern pattern, Error *err) {
    for (size_t i = 0; i < view->pattern_count; i++)
        if (view->patterns[i] == pattern)
            return true;
    return ARENA_PUSH(&view->keys.text, view->patterns, view->pattern_count, pattern, err);
}

static bool add_members(const RowSet *set, View *view, uint32_t first, uint32_t count, Arena *scratch, Error *err) {
    Vector **fields = arena_alloc(scratch, set->layout.count * sizeof(Vector *), err);
    for (uint32_t i = 0; fields != NULL && i < set->layout.count; i++)
        if ((fields[i] = arena_alloc(scratch, sizeof(Vector), err)) == NULL ||
            !set->members.read(set->members.source, i, first, count, scratch, fields[i], err))
            return false;
    BatchKeys keys;
    if (fields == NULL || (fields = blank(set, fields, view->blanked, scratch, err)) == NULL ||
        !batch_keys(&set->layout, fields, count, scratch, &keys, err))
        return false;
    uint32_t kept = 0, numbers[BATCH_ROWS], words = set->layout.words, exact = set->members.exact_fields;
    for (size_t i = 0; i < keys.count; i++) {
        const uint64_t *key = keys.keys + i * words;
        Pattern pattern = 0;
        for (uint32_t field = exact; field < set->layout.count; field++)
            pattern |= (Pattern)key_is_null(key, field) << (field - exact);
        if (pattern == 0 && set->members.only_nulls)
            continue;
        memmove(keys.keys + (size_t)kept++ * words, key, words * sizeof *key);
        if (!note_pattern(view, pattern, err))
            return false;
    }
    return key_table_add(&view->keys, keys.keys, kept, numbers, err);
}

static const View *view_without(RowSet *set, Pattern blanked, Worker *worker, Error *err) {
    for (size_t i = 0; i < MIN(set->views_made, MAX_VIEWS); i++)
        if (set->views[i].blanked == blanked)
            return &set->views[i];
    View *view = &set->views[set->views_made++ % MAX_VIEWS];
    lookup_reset(&view->lookup);
    *view = (View){blanked, .keys = view->keys, .lookup = {&view->keys}};
    ArenaMark mark = arena_mark(&worker->scratch);
    for (uint32_t first = 0; first < set->members.count; first += BATCH_ROWS) {
        if (!cancel_check(worker->query->cancel, err) ||
            !add_members(set, view, first, MIN(set->members.count - first, BATCH_ROWS), &worker->scratch, err))
            return NULL;
        arena_rewind(&worker->scratch, mark);
    }
    for (uint32_t field = 0; field < set->layout.count; field++)
        if (lookup_can_filter(set->layout.types[field]))
            return lookup_add_filter(&view->lookup, field, worker, err) ? view : NULL;
    return view;
}

/* Adds to `found` those of the rows in `sought` that the view has once `pattern` is blanked. */
static bool look_up(const RowSet *set, const View *view, Pattern pattern, Vector *const *fields, uint32_t rows,
                    const uint64_t *sought, Worker *worker, uint64_t *found, Error *err) {
    BatchKeys keys;
    uint32_t numbers[BATCH_ROWS];
    if ((fields = blank(set, fields, pattern, &worker->scratch, err)) == NULL ||
        !lookup_find(&view->lookup, worker, fields, rows, &keys, numbers, err))
        return false;
    uint64_t by_key[MASK_WORDS] = {0}, by_row[MASK_WORDS];
    for (size_t i = 0; i < keys.count; i++)
        by_key[i / 64] |= (uint64_t)(numbers[i] != NO_KEY) << (i % 64);
    vector_spread_mask(&(Vector){.shape = keys.shape, .size = keys.count, .map = keys.map}, rows, by_key, by_row);
    for (size_t word = 0; word < mask_words(rows); word++)
        found[word] |= by_row[word] & sought[word];
    return true;
}

/* Moves from `left` to `alike` the rows that have the pattern of its first, and gives that. */
static Pattern take_alike(const Pattern *patterns, uint32_t rows, uint64_t *left, uint64_t *alike) {
    const Pattern *first = NULL;
    memset(alike, 0, mask_words(rows) * sizeof *alike);
    FOR_MASK (row, left, rows) {
        first = first != NULL ? first : &patterns[row];
        alike[row / 64] |= (uint64_t)(patterns[row] == *first) << row % 64;
    }
    for (size_t word = 0; word < mask_words(rows); word++)
        left[word] &= ~alike[word];
    return first != NULL ? *first : 0;
}

bool row_set_find(RowSet *set, Worker *worker, Vector *const *fields, uint32_t rows, const uint64_t *sought,
                  uint64_t *equal, uint64_t *unknown, Error *err) {
    Pattern patterns[BATCH_ROWS];
    uint64_t left[MASK_WORDS], alike[MASK_WORDS];
    memcpy(left, sought, mask_words(rows) * sizeof *left);
    bool has_nulls = find_patterns(set, fields, rows, patterns);
    ArenaMark mark = arena_mark(&worker->scratch);
    for (bool more = mask_any(left, rows); more; more = has_nulls && mask_any(left, rows)) {
        const View *view = view_without(set, has_nulls ? take_alike(patterns, rows, left, alike) : 0, worker, err);
        if (view == NULL)
            return false;
        for (size_t i = 0; i < view->pattern_count; i++) {
            Pattern pattern = view->patterns[i];
            if (!look_up(set, view, pattern, fields, rows, has_nulls ? alike : left, worker,
                         pattern == 0 ? equal : unknown, err))
                return false;
            arena_rewind(&worker->scratch, mark);
        }
    }
    for (size_t word = 0; word < mask_words(rows); word++)
        unknown[word] &= ~equal[word];
    return true;
}
