/* Builds a join's index. Each thread takes one partition of the keys, by hash or by range, so there is nothing to lock
 * or to merge. It counts the rows of each key, and then lists those of the keys that have several. */
#include "sql/exec/join/join.h"
#include "sql/session/optimizations.h"
#include "storage/base/sorted.h"

enum { ROWS_WORTH_THREADS = 1 << 15, MAX_PARTITION_BITS = 5, AHEAD = 32 };

typedef struct Build Build;

/* One partition, while it is being built. */
typedef struct {
    size_t number;
    Bucket *buckets; /* That of its key i is `buckets[i * stride]`. */
    size_t stride, key_count;
    uint32_t longest;
    struct Member {
        uint32_t row, key;
    } * members;
    size_t member_count, capacity;
} Partition;

struct Build {
    JoinIndex *index;
    Budget *budget;
    size_t partitions;
    bool (*count_keys)(Build *build, Worker *worker, Partition *partition, Error *err);
    atomic_uint lists_used;
    uint32_t longest[1 << MAX_PARTITION_BITS];
    /* For hash tables. */
    IndexInput input;
    uint64_t *no_nulls; /* The bits of a key's first words that must be clear. */
    size_t null_words;
    /* For an array. */
    const Relation *relation;
    uint32_t column;
};

/* Buckets and lists */

static bool count_rows(const Build *build, Partition *partition, const uint32_t *rows, const uint32_t *keys,
                       size_t count, Error *err) {
    uint32_t longest = partition->longest;
    for (size_t i = 0, stride = partition->stride; i < count; i++) {
        __builtin_prefetch(&partition->buckets[keys[MIN(i + AHEAD, count - 1)] * stride], 1);
        Bucket *bucket = &partition->buckets[keys[i] * stride];
        *bucket = (Bucket){rows[i], bucket->count + 1};
        longest = MAX(longest, bucket->count);
    }
    partition->longest = longest;
    if (build->index->only_tests)
        return true;
    if (!ARRAY_RESERVE(build->budget, partition->members, partition->capacity, partition->member_count + count, err))
        return false;
    for (size_t i = 0, at = partition->member_count; i < count; i++)
        partition->members[at + i] = (struct Member){rows[i], keys[i]};
    partition->member_count += count;
    return true;
}

/* Branches on a bucket's count would be mispredicted, so there are none. */
static bool list_rows(Build *build, const Partition *partition, const Cancel *cancel, Error *err) {
    size_t stride = partition->stride;
    Bucket *buckets = partition->buckets;
    uint32_t listed = 0, *lists = build->index->lists;
    for (size_t i = 0; i < partition->key_count; i++)
        listed += buckets[i * stride].count & -(uint32_t)(buckets[i * stride].count > 1);
    uint32_t next = atomic_fetch_add(&build->lists_used, listed + 1), spare = next++;
    for (size_t i = 0; i < partition->key_count; i++) { /* A list is filled from its end. */
        Bucket *bucket = &buckets[i * stride];
        uint32_t several = -(uint32_t)(bucket->count > 1);
        next += bucket->count & several;
        bucket->first = (next & several) | (bucket->first & ~several);
    }
    const struct Member *members = partition->members;
    for (size_t i = partition->member_count; i-- > 0;) {
        if (i % BATCH_ROWS == 0 && !cancel_check(cancel, err))
            return false;
        __builtin_prefetch(&buckets[members[MAX(i, AHEAD) - AHEAD].key * stride]);
        Bucket *bucket = &buckets[members[i].key * stride];
        uint32_t several = -(uint32_t)(bucket->count > 1), place = bucket->first += several;
        lists[(place & several) | (spare & ~several)] = members[i].row;
    }
    return true;
}

static bool build_partition(void *context, Worker *worker, size_t number, Error *err) {
    Build *build = context;
    Partition partition = {number};
    bool done =
        build->count_keys(build, worker, &partition, err) && (partition.longest <= 1 || build->index->only_tests ||
                                                              list_rows(build, &partition, worker->query->cancel, err));
    build->longest[number] = partition.longest;
    memory_free(partition.members);
    return done;
}

static bool build_partitions(Build *build, Operator *op, uint32_t rows, Error *err) {
    JoinIndex *index = build->index;
    size_t places = index->only_tests ? 1 : rows + build->partitions; /* Each partition has one to spare. */
    bool done = (index->lists = memory_alloc(&op->budget, places * sizeof *index->lists, err)) != NULL &&
                operator_tasks(op, build->partitions, build_partition, build, err);
    for (size_t i = 0; i < build->partitions; i++)
        index->longest = MAX(index->longest, build->longest[i]);
    return done;
}

static unsigned partition_bits(const Query *query, uint32_t rows) {
    unsigned bits = rows < threshold(query->session, ROWS_WORTH_THREADS, 16) ? 0 : bit_width(query->worker_count - 1);
    return MIN(bits, MAX_PARTITION_BITS);
}

/* Hash tables */

/* The partition's rows among the next BATCH_ROWS of the input. */
static uint32_t pick_rows(const Build *build, size_t partition, size_t first, uint32_t *restrict rows) {
    const IndexInput input = build->input;
    size_t words = build->index->layout.words, end = MIN(first + BATCH_ROWS, input.count);
    unsigned bits = build->index->hashed.partition_bits;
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

static bool count_by_hashing(Build *build, Worker *worker, Partition *partition, Error *err) {
    KeyTable *table = &build->index->hashed.tables[partition->number];
    size_t words = table->layout.words, bits = build->index->hashed.partition_bits;
    uint64_t *keys = arena_alloc(&worker->scratch, MIN(build->input.count, BATCH_ROWS) * words * sizeof *keys, err);
    if (keys == NULL || !key_table_reserve(table, 1, err))
        return false;
    partition->stride = table->stride * sizeof *table->entries / sizeof(Bucket);
    uint32_t rows[BATCH_ROWS], numbers[BATCH_ROWS];
    for (size_t first = 0; first < build->input.count; first += BATCH_ROWS) {
        /* If nearly every row so far had a new key, room is made for the rest at once. */
        if (first == ROWS_WORTH_THREADS && table->count > (first >> bits) * 7 / 8 &&
            !key_table_reserve(
                table, (size_t)((double)table->count / (double)first * (double)(build->input.count - first) * 1.05),
                err))
            return false;
        uint32_t count = pick_rows(build, partition->number, first, rows);
        for (size_t i = 0; i < count; i++)
            words_copy(keys + i * words, build->input.keys + rows[i] * words, words);
        for (size_t i = 0; build->input.ids != NULL && i < count; i++)
            rows[i] = build->input.ids[rows[i]];
        if (!cancel_check(worker->query->cancel, err) || !key_table_add(table, keys, count, numbers, err))
            return false;
        partition->buckets = key_table_payload(table, 0);
        partition->key_count = table->count;
        if (!count_rows(build, partition, rows, numbers, count, err))
            return false;
    }
    return true;
}

bool join_index_build(JoinIndex *index, Operator *op, IndexInput input, Error *err) {
    index->hashed.partition_bits = partition_bits(op->query, input.count);
    Build build = {index,
                   &op->budget,
                   (size_t)1 << index->hashed.partition_bits,
                   count_by_hashing,
                   .input = input,
                   .null_words = mask_words(32 + index->layout.count)};
    if ((build.no_nulls = ARENA_ARRAY(&op->arena, uint64_t, build.null_words, err)) == NULL ||
        (index->hashed.tables = arena_lines(&op->arena, build.partitions, sizeof(KeyTable), err)) == NULL)
        return false;
    for (uint32_t i = 0; i < index->layout.count; i++)
        if (input.rules[i].comparison == COMPARE_EQUAL)
            mask_set(build.no_nulls, 32 + i);
    for (size_t i = 0; i < build.partitions; i++) {
        index->hashed.tables[i] = key_table(index->layout, sizeof(Bucket), &op->budget);
        index->hashed.tables[i].borrows_text = true;
    }
    return build_partitions(&build, op, input.count, err);
}

/* The array. Its partitions are ranges of whole RankedBits. */

/* Up to this many positions a row, its bits take less memory than a hash table. */
enum { POSITIONS_PER_ROW = 128, ALWAYS_NARROW = 1 << 16 };

bool join_array_suits(const Session *session, const Relation *rows, const Grid *grid) {
    uint64_t size = relation_size(rows),
             widest = threshold(session, size * POSITIONS_PER_ROW + ALWAYS_NARROW, 2 * size);
    return grid->last < MIN(widest, INT32_MAX);
}

typedef struct {
    size_t begin, end;
} Blocks;

/* The rows of one batch whose keys lie in some blocks. */
typedef struct {
    uint64_t values[BATCH_ROWS];
    uint32_t rows[BATCH_ROWS], count;
} Picked;

static bool pick_range(const Build *build, Worker *worker, uint32_t first, Blocks blocks, Picked *out, Error *err) {
    uint32_t size = MIN(relation_size(build->relation) - first, BATCH_ROWS), count = 0;
    ArenaMark mark = arena_mark(&worker->scratch);
    Vector key;
    if (!cancel_check(worker->query->cancel, err) ||
        !relation_read_flat(build->relation, build->column, picks_from(first, size), &worker->scratch, &key, err))
        return false;
    const uint64_t *values = key.values, low = build->index->integers.min + 32 * blocks.begin;
    if (!grid_is_plain(&build->index->grid)) {
        grid_kernels()->place(&build->index->grid, values, size, out->values);
        values = out->values;
    }
    for (size_t i = 0, width = 32 * (blocks.end - blocks.begin); i < size; i++) {
        uint64_t value = out->values[count] = values[i];
        out->rows[count] = first + (uint32_t)i;
        count += (value - low < width) & !vector_is_null(&key, i);
    }
    out->count = count;
    arena_rewind(&worker->scratch, mark);
    return true;
}

static bool mark_integers(void *context, Worker *worker, size_t partition, Error *err) {
    const Build *build = context;
    const IntegerSet set = build->index->integers;
    size_t total = set.size / 32 + 1;
    Blocks blocks = {total * partition / build->partitions, total * (partition + 1) / build->partitions};
    Picked picked;
    for (uint32_t first = 0; first < relation_size(build->relation); first += BATCH_ROWS) {
        if (!pick_range(build, worker, first, blocks, &picked, err))
            return false;
        for (size_t i = 0, count = picked.count; i < count; i++)
            set.bits[(picked.values[i] - set.min) / 32].bits |= 1U << (picked.values[i] - set.min) % 32;
    }
    return true;
}

/* The first block of a partition, such that all have about as many keys; past the last block for the one after them. */
static size_t first_block(const Build *build, size_t partition) {
    const IntegerSet *set = &build->index->integers;
    size_t keys_before = set->count * partition / build->partitions;
    return FIRST_NOT_BEFORE(block, 0, set->size / 32 + 1, set->bits[block].before < keys_before);
}

static uint32_t keys_before(const IntegerSet *set, size_t block) {
    return block > set->size / 32 ? set->count : set->bits[block].before;
}

static bool count_by_array(Build *build, Worker *worker, Partition *partition, Error *err) {
    const IntegerSet *set = &build->index->integers;
    Blocks blocks = {first_block(build, partition->number), first_block(build, partition->number + 1)};
    uint32_t first_key = keys_before(set, blocks.begin), numbers[BATCH_ROWS];
    partition->buckets = build->index->array + first_key;
    partition->stride = 1;
    partition->key_count = keys_before(set, blocks.end) - first_key;
    Picked picked;
    for (uint32_t first = 0; first < relation_size(build->relation); first += BATCH_ROWS) {
        if (!pick_range(build, worker, first, blocks, &picked, err))
            return false;
        join_kernels()->number(set, picked.values, picked.count, numbers);
        for (size_t i = 0; i < picked.count; i++)
            numbers[i] -= first_key;
        if (!count_rows(build, partition, picked.rows, numbers, picked.count, err))
            return false;
    }
    return true;
}

bool join_index_build_array(JoinIndex *index, Operator *op, const Relation *rows, uint32_t column, Error *err) {
    Build build = {index,          &op->budget,      (size_t)1 << partition_bits(op->query, relation_size(rows)),
                   count_by_array, .relation = rows, .column = column};
    IntegerSet *set = &index->integers;
    *set =
        (IntegerSet){.min = grid_is_plain(&index->grid) ? index->grid.min : 0, .size = (uint32_t)index->grid.last + 1};
    if ((set->bits = memory_zeroed(&op->budget, set->size / 32 + 1, sizeof *set->bits, err)) == NULL ||
        !operator_tasks(op, build.partitions, mark_integers, &build, err))
        return false;
    join_kernels()->seal(set);
    return (index->array = memory_zeroed(&op->budget, (size_t)set->count + 1, sizeof(Bucket), err)) != NULL &&
           build_partitions(&build, op, relation_size(rows), err);
}

void join_index_reset(JoinIndex *index) {
    lookup_reset(&index->hashed);
    memory_free(index->lists);
    memory_free(index->integers.bits);
    memory_free(index->array);
    *index = (JoinIndex){index->layout, index->only_tests};
}
