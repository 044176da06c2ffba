/* Each thread builds the table of one partition of the hashes, so there is nothing to lock or to merge. */
#include "sql/exec/join/join.h"
#include "sql/session/optimizations.h"

enum { ROWS_WORTH_THREADS = 1 << 15, MAX_PARTITION_BITS = 5 };

typedef struct {
    JoinIndex *index;
    IndexInput input;
    uint64_t *no_nulls; /* The bits of a key's first words that must be clear. */
    size_t null_words;
    atomic_uint lists_used;
    uint32_t longest[1 << MAX_PARTITION_BITS];
} Build;

/* One partition's rows, each with its key's number. */
typedef struct {
    struct Member {
        uint32_t row, key;
    } * items;
    size_t count, capacity;
} Members;

/* The partition's rows among the next BATCH_ROWS of the input. */
static uint32_t pick_rows(const Build *build, size_t partition, size_t first, uint32_t *restrict rows) {
    const IndexInput input = build->input;
    size_t words = build->index->layout.words, end = MIN(first + BATCH_ROWS, input.count);
    unsigned bits = build->index->partition_bits;
    uint32_t count = 0;
    for (size_t i = first; i < end; i++) {
        uint32_t row = input.order != NULL ? input.order[i] : (uint32_t)i;
        const uint64_t *key = input.keys + row * words;
        uint64_t nulls = key[0] & build->no_nulls[0];
        for (size_t word = 1; UNLIKELY(word < build->null_words); word++)
            nulls |= key[word] & build->no_nulls[word];
        rows[count] = row;
        count += (nulls | (key_partition(key, bits) ^ partition)) == 0;
    }
    return count;
}

static bool count_keys(Build *build, Worker *worker, size_t partition, Members *members, Error *err) {
    KeyTable *table = &build->index->tables[partition];
    size_t words = table->layout.words, bits = build->index->partition_bits;
    uint64_t *keys = arena_alloc(&worker->scratch, MIN(build->input.count, BATCH_ROWS) * words * sizeof *keys, err);
    if (keys == NULL || !key_table_reserve(table, 1, err))
        return false;
    uint32_t longest = 0, rows[BATCH_ROWS], numbers[BATCH_ROWS];
    for (size_t first = 0; first < build->input.count; first += BATCH_ROWS) {
        /* If nearly every row so far had a new key, room is made for the rest at once. */
        if (first == ROWS_WORTH_THREADS && table->count > (first >> bits) * 7 / 8 &&
            !key_table_reserve(
                table, (size_t)((double)table->count / (double)first * (double)(build->input.count - first) * 1.05),
                err))
            return false;
        uint32_t count = pick_rows(build, partition, first, rows);
        for (size_t i = 0; i < count; i++)
            words_copy(keys + i * words, build->input.keys + rows[i] * words, words);
        if (!cancel_check(worker->query->cancel, err) || !key_table_add(table, keys, count, numbers, err) ||
            !ARRAY_RESERVE(table->text.budget, members->items, members->capacity, members->count + count, err))
            return false;
        for (size_t i = 0; i < count; i++) {
            Bucket *bucket = key_table_payload(table, numbers[i]);
            *bucket = (Bucket){rows[i], bucket->count + 1};
            longest = MAX(longest, bucket->count);
            members->items[members->count++] = (struct Member){rows[i], numbers[i]};
        }
    }
    build->longest[partition] = longest;
    return true;
}

static bool list_rows(Build *build, Worker *worker, size_t partition, Members members, Error *err) {
    enum { AHEAD = 16 };
    const KeyTable *table = &build->index->tables[partition];
    uint32_t listed = 0;
    for (size_t i = 0; i < table->count; i++) {
        const Bucket *bucket = key_table_payload(table, i);
        listed += bucket->count > 1 ? bucket->count : 0;
    }
    uint32_t next = atomic_fetch_add(&build->lists_used, listed);
    for (size_t i = 0; i < table->count; i++) {
        Bucket *bucket = key_table_payload(table, i);
        if (bucket->count > 1) /* It is filled from its end, which leaves `first` at its start. */
            bucket->first = next += bucket->count;
    }
    for (size_t i = members.count; i-- > 0;) {
        if (i % BATCH_ROWS == 0 && !cancel_check(worker->query->cancel, err))
            return false;
        __builtin_prefetch(key_table_payload(table, members.items[MAX(i, AHEAD) - AHEAD].key));
        Bucket *bucket = key_table_payload(table, members.items[i].key);
        if (bucket->count > 1)
            build->index->lists[--bucket->first] = members.items[i].row;
    }
    return true;
}

static bool build_partition(void *context, Worker *worker, size_t partition, Error *err) {
    Build *build = context;
    Members members = {0};
    bool done = count_keys(build, worker, partition, &members, err) &&
                (build->longest[partition] <= 1 || list_rows(build, worker, partition, members, err));
    memory_free(members.items);
    return done;
}

bool join_index_build(JoinIndex *index, Operator *op, IndexInput input, Error *err) {
    unsigned bits = input.count < threshold(op->query->session, ROWS_WORTH_THREADS, 16)
                        ? 0
                        : bit_width(op->query->worker_count - 1);
    index->partition_bits = MIN(bits, MAX_PARTITION_BITS);
    size_t partitions = (size_t)1 << index->partition_bits;
    Build build = {index, input, .null_words = mask_words(32 + index->layout.count)};
    if ((build.no_nulls = ARENA_ARRAY(&op->arena, uint64_t, build.null_words, err)) == NULL ||
        (index->tables = arena_lines(&op->arena, partitions, sizeof(KeyTable), err)) == NULL)
        return false;
    for (uint32_t i = 0; i < index->layout.count; i++)
        if (input.rules[i].comparison == COMPARE_EQUAL)
            mask_set(build.no_nulls, 32 + i);
    for (size_t i = 0; i < partitions; i++) {
        index->tables[i] = key_table(index->layout, sizeof(Bucket), &op->budget);
        index->tables[i].borrows_text = true;
    }
    bool done = (index->lists = memory_alloc(&op->budget, input.count * sizeof(uint32_t), err)) != NULL &&
                operator_tasks(op, partitions, build_partition, &build, err);
    for (size_t i = 0; i < partitions; i++)
        index->longest = MAX(index->longest, build.longest[i]);
    return done;
}

static uint64_t scramble(uint64_t value) { return value * UINT64_C(0x9e3779b97f4a7c15); }
static uint64_t filter_bits(uint64_t scrambled) {
    return UINT64_C(1) << (scrambled >> 20 & 63) | UINT64_C(1) << (scrambled >> 26 & 63);
}

static bool note_integers(JoinIndex *index, const KeyTable *table, const Cancel *cancel, Error *err) {
    for (size_t i = 0; i < table->count; i++) {
        uint64_t value = key_table_entry(table, i)[1];
        if (i % BATCH_ROWS == 0 && !cancel_check(cancel, err))
            return false;
        if (index->dense != NULL)
            index->dense[value - (uint64_t)index->dense_min] = *(const Bucket *)key_table_payload(table, i);
        else
            index->filter[scramble(value) >> index->filter_shift] |= filter_bits(scramble(value));
    }
    return true;
}

bool join_index_integers(JoinIndex *index, Operator *op, int64_t min, int64_t max, Error *err) {
    enum { ALWAYS_SMALL = 1 << 12, FITS_CACHE = 1 << 19, KEYS_IN_A_WORD = 4 };
    size_t partitions = (size_t)1 << index->partition_bits, keys = 0;
    for (size_t i = 0; i < partitions; i++)
        keys += index->tables[i].count;
    if (keys == 0)
        return true;
    const Session *session = op->query->session;
    uint64_t widest = threshold(session, MAX(MAX(2 * keys, ALWAYS_SMALL), MIN(16 * keys, FITS_CACHE)), keys);
    if ((uint64_t)max - (uint64_t)min < widest && use_optimization(session, OPTIMIZE_JOIN_ARRAY)) {
        index->dense_min = min;
        index->dense_size = (size_t)(max - min) + 1;
        index->dense = memory_zeroed(&op->budget, index->dense_size + 1, sizeof(Bucket), err);
    } else if (!use_optimization(session, OPTIMIZE_BLOOM_FILTER)) {
        return true;
    } else {
        unsigned bits = bit_width(MAX(keys / KEYS_IN_A_WORD, MIN(keys, ALWAYS_SMALL - 1)));
        index->filter_shift = 64 - bits;
        index->filter = memory_zeroed(&op->budget, (size_t)1 << bits, sizeof *index->filter, err);
    }
    bool ok = index->dense != NULL || index->filter != NULL;
    for (size_t i = 0; ok && i < partitions; i++)
        ok = note_integers(index, &index->tables[i], op->query->cancel, err);
    return ok;
}

static Matches matches_in(const JoinIndex *index, const Bucket *bucket) {
    return (Matches){bucket->count > 1 ? index->lists + bucket->first : &bucket->first, bucket->count};
}

Matches join_index_matches(const JoinIndex *index, size_t partition, uint32_t number) {
    return matches_in(index, key_table_payload(&index->tables[partition], number));
}

static Matches *find_dense(const JoinIndex *shared, const Vector *key, Arena *scratch, BatchKeys *keys, Error *err) {
    const JoinIndex index = *shared;
    const uint64_t *values = key->values;
    uint64_t min = (uint64_t)index.dense_min;
    bool all_outside = key->bounded && (key->max < index.dense_min ||
                                        (key->min > index.dense_min && (uint64_t)key->min - min >= index.dense_size));
    *keys = all_outside ? (BatchKeys){SHAPE_CONSTANT, 1} : (BatchKeys){SHAPE_FLAT, key->size};
    Matches *matches = arena_alloc(scratch, keys->count * sizeof *matches, err);
    if (matches == NULL)
        return NULL;
    for (size_t row = 0, rows = keys->count; row < rows; row++)
        matches[row] = matches_in(&index, &index.dense[MIN(values[row] - min, index.dense_size)]);
    if (all_outside) { /* The first row may be a NULL, whose zero is not outside. */
        matches[0] = (Matches){0};
    } else if (key->nulls != NULL) {
        FOR_MASK (row, key->nulls, key->size)
            matches[row] = (Matches){0};
    }
    return matches;
}

static void look_up(const JoinIndex *index, const uint64_t *keys, uint32_t count, Matches *matches) {
    uint32_t numbers[BATCH_ROWS];
    key_tables_find(index->tables, index->partition_bits, keys, count, numbers);
    for (size_t i = 0; i < count; i++) {
        size_t partition = key_partition(keys + i * index->layout.words, index->partition_bits);
        matches[i] = numbers[i] != NO_KEY ? join_index_matches(index, partition, numbers[i]) : (Matches){0};
    }
}

/* Lists the rows, of the first `count`, that the filter lets through. */
static uint32_t pick_candidates(const JoinIndex *index, const uint64_t *values, size_t count, uint16_t *picks) {
    const uint64_t *filter = index->filter;
    uint32_t picked = 0;
    for (size_t row = 0, shift = index->filter_shift; row < count; row++) {
        uint64_t scrambled = scramble(values[row]);
        picks[picked] = (uint16_t)row;
        picked += (filter_bits(scrambled) & ~filter[scrambled >> shift]) == 0;
    }
    return picked;
}

static bool filter_pays(const JoinIndex *index, const Vector *key) {
    enum { GLANCE = 32 };
    uint16_t picks[GLANCE];
    return key->size > GLANCE && pick_candidates(index, key->values, GLANCE, picks) < GLANCE * 2 / 3;
}

/* Gives a dictionary: a key for each candidate, then one for any other rows. */
static Matches *find_candidates(const JoinIndex *index, Vector *key, Arena *scratch, BatchKeys *keys, Error *err) {
    uint16_t picks[BATCH_ROWS];
    uint32_t rows = key->size, count = pick_candidates(index, key->values, rows, picks);
    Matches *matches = arena_alloc(scratch, (count + 1) * sizeof *matches, err);
    *keys = (BatchKeys){count > 0 ? SHAPE_DICTIONARY : SHAPE_CONSTANT, count + (count < rows)};
    if (matches == NULL)
        return NULL;
    matches[count] = (Matches){0};
    if (count == 0)
        return matches;
    Vector candidates;
    uint16_t *map = keys->map = arena_alloc(scratch, round_up(rows, 32) * sizeof *map, err);
    uint64_t *encoded = map != NULL ? arena_alloc(scratch, sizeof *encoded * count * index->layout.words, err) : NULL;
    if (encoded == NULL || !vector_gather(key, rows, picks, count, scratch, &candidates, err) ||
        !keys_encode(&index->layout, &(Vector *){&candidates}, count, scratch, encoded, err))
        return NULL;
    for (size_t row = 0; row < round_up(rows, 32); row++)
        map[row] = (uint16_t)count;
    for (size_t i = 0; i < count; i++)
        map[picks[i]] = (uint16_t)i;
    look_up(index, encoded, count, matches);
    return matches;
}

Matches *join_index_find(const JoinIndex *index, Worker *worker, Vector *const *columns, uint32_t rows, BatchKeys *keys,
                         Error *err) {
    if ((index->dense != NULL || index->filter != NULL) && vector_load(columns[0])->shape == SHAPE_FLAT) {
        if (index->dense != NULL)
            return find_dense(index, columns[0], &worker->scratch, keys, err);
        if (filter_pays(index, columns[0]))
            return find_candidates(index, columns[0], &worker->scratch, keys, err);
    }
    if (!batch_keys(&index->layout, columns, rows, &worker->scratch, keys, err))
        return NULL;
    Matches *matches = arena_alloc(&worker->scratch, keys->count * sizeof *matches, err);
    if (matches != NULL)
        look_up(index, keys->keys, keys->count, matches);
    return matches;
}

void join_index_reset(JoinIndex *index) {
    for (size_t i = 0; index->tables != NULL && i < (size_t)1 << index->partition_bits; i++)
        key_table_reset(&index->tables[i]);
    memory_free(index->lists);
    memory_free(index->dense);
    memory_free(index->filter);
    *index = (JoinIndex){index->layout};
}
