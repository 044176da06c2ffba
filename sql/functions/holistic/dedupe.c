/* Values that lie close together are marked in a bitmap. Others go through a hash table that fits in the cache: one
 * table if that will do, and if not, one for each part of a split by hash. */
#include "sql/functions/holistic/dedupe.h"
#include "sql/functions/holistic/holistic_kernels.h"
#include "sql/functions/holistic/large_table.h"

enum {
    BITS_FOR_EACH_VALUE = 64, /* Up to here, a bitmap is no larger than a copy of the values. */
    ONE_TABLE_MAX = 1 << 14,
    FIRST_SLOT_BITS_MAX = 17,
    PART_VALUES = 2048,
    PART_BITS_MAX = 10,
    STRIPE_PIECES = 256,
    SHARED_MIN = 1 << 21 /* With fewer values, one thread does it all. */
};

/* Kept sparse, so that a search nearly always ends at the first slot and its branch is predicted. */
typedef struct {
    Arena *arena;
    uint32_t *slots; /* One more than an index into `values`; 0 if empty. */
    unsigned slot_bits;
    int64_t *values;
    uint64_t *counts; /* Or NULL. */
    size_t size;
} Table;

static bool table_rebuild(Table *table, unsigned slot_bits, Error *err) {
    if (slot_bits > 32)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "too many distinct values in one group");
    table->slot_bits = slot_bits;
    table->slots = ARENA_ARRAY(table->arena, uint32_t, (size_t)1 << slot_bits, err);
    for (size_t i = 0; table->slots != NULL && i < table->size; i++) {
        uint32_t at = 0;
        holistic_kernels()->hash(&table->values[i], 1, 0, slot_bits, &at);
        while (table->slots[at] != 0)
            at = (at + 1) & (((size_t)1 << slot_bits) - 1);
        table->slots[at] = (uint32_t)i + 1;
    }
    return table->slots != NULL;
}

static bool table_start(Table *table, size_t expected, Error *err) {
    return table_rebuild(table, MIN(bit_width(expected) + 3, FIRST_SLOT_BITS_MAX), err);
}

static ALWAYS_INLINE void insert(Table *table, const int64_t *values, const uint32_t *hashes, size_t count,
                                 bool counted) {
    uint32_t *slots = table->slots;
    int64_t *found = table->values;
    size_t size = table->size, mask = ((size_t)1 << table->slot_bits) - 1;
    for (size_t i = 0; i < count; i++) {
        int64_t value = found[size] = values[i];
        size_t at = hashes[i], number = 0;
        for (;; at = (at + 1) & mask) {
            number = slots[at];
            number |= (size + 1) & -(size_t)(number == 0); /* An empty slot finds the value that was just put last. */
            if (LIKELY(found[number - 1] == value))
                break;
        }
        slots[at] = (uint32_t)number;
        if (counted) {
            table->counts[size] = 0;
            table->counts[number - 1]++;
        }
        size += number > size;
    }
    table->size = size;
}

/* Takes up to BATCH_ROWS values, which may lie further on in the table's own array. */
static bool table_add(Table *table, const int64_t *values, size_t count, Error *err) {
    uint32_t hashes[BATCH_ROWS];
    if ((table->size + count) * 4 > (size_t)1 << table->slot_bits && !table_rebuild(table, table->slot_bits + 2, err))
        return false;
    holistic_kernels()->hash(values, count, 0, table->slot_bits, hashes);
    if (table->counts != NULL)
        insert(table, values, hashes, count, true);
    else
        insert(table, values, hashes, count, false);
    return true;
}

static bool hand_over(const Dedupe *how, const int64_t *values, const uint64_t *counts, size_t count, Error *err) {
    for (size_t done = 0; done < count; done += BATCH_ROWS)
        if (!how->take(how->context, values + done, counts != NULL ? counts + done : NULL,
                       MIN(count - done, BATCH_ROWS), err))
            return false;
    return true;
}

static bool check_now_and_then(const Dedupe *how, size_t step, Error *err) {
    return step % 64 != 63 || cancel_check(how->cancel, err);
}

static bool by_bitmap(const Pieces *pieces, const Dedupe *how, int64_t min, size_t words, Error *err) {
    int64_t buffer[2 * BATCH_ROWS + KERNEL_SLACK];
    uint64_t *bits = large_table(how->scratch, words * sizeof *bits, how->cancel, err);
    if (bits == NULL)
        return false;
    for (size_t i = 0; i < pieces->count; i++) {
        holistic_kernels()->mark(pieces_read(pieces, i, buffer), pieces->items[i]->count, min, bits);
        if (!check_now_and_then(how, i, err))
            return false;
    }
    for (size_t word = 0, count = 0; word < words; word += MASK_WORDS) {
        count += holistic_kernels()->list_marked(bits + word, MIN(words - word, MASK_WORDS),
                                                 (int64_t)((uint64_t)min + word * 64), buffer + count);
        if (count < BATCH_ROWS && word + MASK_WORDS < words)
            continue;
        if (!hand_over(how, buffer, NULL, count, err) || !cancel_check(how->cancel, err))
            return false;
        count = 0;
    }
    return true;
}

static bool allocate_lists(const Dedupe *how, size_t count, int64_t **values, uint64_t **counts, Error *err) {
    return (*values = arena_alloc(how->scratch, count * sizeof **values, err)) != NULL &&
           (!how->counted || (*counts = arena_alloc(how->scratch, count * sizeof **counts, err)) != NULL);
}

/* Gives up, and leaves `done` false, once the table outgrows the cache. */
static bool by_one_table(const Pieces *pieces, const Dedupe *how, bool *done, Error *err) {
    int64_t buffer[BATCH_ROWS];
    Table table = {.arena = how->scratch};
    if (!allocate_lists(how, MIN(pieces->values, ONE_TABLE_MAX + BATCH_ROWS), &table.values, &table.counts, err) ||
        !table_start(&table, pieces->values, err))
        return false;
    for (size_t i = 0; i < pieces->count; i++) {
        if (table.size > ONE_TABLE_MAX)
            return true;
        if (!table_add(&table, pieces_read(pieces, i, buffer), pieces->items[i]->count, err) ||
            !check_now_and_then(how, i, err))
            return false;
    }
    *done = true;
    return hand_over(how, table.values, table.counts, table.size, err);
}

typedef struct {
    size_t begin, count;
} Part;

typedef struct {
    const Pieces *pieces;
    const Dedupe *how;
    unsigned bits;
    bool placing;   /* The first pass only counts. */
    size_t *places; /* For each stripe and part: first a count, then where its next value goes. */
    Part *parts;
    int64_t *values;
    uint64_t *counts;
    Arena *arenas; /* For each helping thread. */
} Split;

static bool split_stripe(void *context, size_t stripe, size_t worker, Error *err) {
    const Split *split = context;
    size_t *places = split->places + (stripe << split->bits);
    int64_t buffer[BATCH_ROWS], *out = split->values;
    uint32_t parts[BATCH_ROWS];
    for (size_t i = stripe * STRIPE_PIECES; i < MIN((stripe + 1) * STRIPE_PIECES, split->pieces->count); i++) {
        const int64_t *values = pieces_read(split->pieces, i, buffer);
        size_t count = split->pieces->items[i]->count;
        holistic_kernels()->hash(values, count, 64 - split->bits, split->bits, parts);
        if (split->placing)
            for (size_t j = 0; j < count; j++)
                out[places[parts[j]]++] = values[j];
        else
            for (size_t j = 0; j < count; j++)
                places[parts[j]]++;
    }
    return cancel_check(split->how->cancel, err);
}

static void lay_out_parts(Split *split, size_t stripes) {
    for (size_t part = 0, next = 0; part < (size_t)1 << split->bits; part++) {
        split->parts[part].begin = next;
        for (size_t stripe = 0; stripe < stripes; stripe++) {
            size_t *place = &split->places[stripe << split->bits | part], count = *place;
            *place = next;
            next += count;
        }
        split->parts[part].count = next - split->parts[part].begin;
    }
    split->placing = true;
}

/* Leaves the part's distinct values at its start. */
static bool dedupe_part(void *context, size_t index, size_t worker, Error *err) {
    const Split *split = context;
    Part *part = &split->parts[index];
    Table table = {.arena = worker == 0 ? split->how->scratch : &split->arenas[worker],
                   .values = split->values + part->begin,
                   .counts = split->counts != NULL ? split->counts + part->begin : NULL};
    ArenaMark mark = arena_mark(table.arena);
    bool ok = table_start(&table, part->count, err) && cancel_check(split->how->cancel, err);
    for (size_t done = 0; ok && done < part->count; done += BATCH_ROWS)
        ok = table_add(&table, table.values + done, MIN(part->count - done, BATCH_ROWS), err) &&
             check_now_and_then(split->how, done / BATCH_ROWS, err);
    part->count = table.size;
    arena_rewind(table.arena, mark);
    return ok;
}

static bool by_parts(const Pieces *pieces, const Dedupe *how, Error *err) {
    Pool *pool = pieces->values >= SHARED_MIN ? how->pool : NULL;
    Split split = {pieces, how, .bits = MIN(bit_width(pieces->values / PART_VALUES), PART_BITS_MAX)};
    size_t stripes = divide_up(pieces->count, STRIPE_PIECES), parts = (size_t)1 << split.bits;
    if ((split.places = ARENA_ARRAY(how->scratch, size_t, stripes * parts, err)) == NULL ||
        (split.parts = ARENA_ARRAY(how->scratch, Part, parts, err)) == NULL ||
        (split.arenas = ARENA_ARRAY(how->scratch, Arena, pool_size(pool), err)) == NULL ||
        !allocate_lists(how, pieces->values, &split.values, &split.counts, err) ||
        !pool_run(pool, stripes, split_stripe, &split, err))
        return false;
    lay_out_parts(&split, stripes);
    for (size_t i = 0; i < pool_size(pool); i++)
        split.arenas[i].budget = how->scratch->budget;
    bool ok = pool_run(pool, stripes, split_stripe, &split, err) && pool_run(pool, parts, dedupe_part, &split, err);
    for (size_t i = 0; i < pool_size(pool); i++)
        arena_reset(&split.arenas[i]);
    for (const Part *part = split.parts; ok && part < split.parts + parts; part++)
        ok = hand_over(how, split.values + part->begin, how->counted ? split.counts + part->begin : NULL, part->count,
                       err) &&
             cancel_check(how->cancel, err);
    return ok;
}

/* Whether a bitmap from `min` to `max` would pay. */
static bool is_dense(const Pieces *pieces, int64_t *min, int64_t *max) {
    for (size_t i = 0; i < pieces->count; i++) {
        int64_t low = 0, high = 0;
        piece_bounds(pieces->items[i], &low, &high);
        *min = MIN(*min, low);
        *max = MAX(*max, high);
        if (((uint64_t)*max - (uint64_t)*min) / BITS_FOR_EACH_VALUE > pieces->values)
            return false;
    }
    return true;
}

bool pieces_dedupe(const Pieces *pieces, const Dedupe *how, Error *err) {
    int64_t min = INT64_MAX, max = INT64_MIN;
    bool done = false;
    if (pieces->count == 0)
        return true;
    if (!how->counted && is_dense(pieces, &min, &max))
        return by_bitmap(pieces, how, min, ((uint64_t)max - (uint64_t)min) / 64 + 1, err);
    return by_one_table(pieces, how, &done, err) && (done || by_parts(pieces, how, err));
}
