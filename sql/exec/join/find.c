/* Finds a batch's keys in a join's index. */
#include "sql/exec/join/join.h"

static const Bucket no_rows;

static const Bucket *find_in_array(const JoinIndex *index, Vector *key, Arena *scratch, BatchKeys *keys, Error *err) {
    int64_t min = (int64_t)index->integers.min, max = min + (index->integers.size - 1);
    bool is_plain = grid_is_plain(&index->grid);
    if (is_plain && key->bounded && (key->max < min || key->min > max)) {
        *keys = (BatchKeys){SHAPE_CONSTANT, 1};
        return &no_rows;
    }
    vector_load(key);
    *keys = (BatchKeys){key->shape, key->size, (uint16_t *)key->map};
    uint32_t numbers[BATCH_ROWS];
    uint64_t positions[BATCH_ROWS];
    if (!is_plain)
        grid_kernels()->place(&index->grid, key->values, key->size, positions);
    join_kernels()->number(&index->integers, is_plain ? key->values : positions, key->size, numbers);
    if (key->nulls != NULL) {
        FOR_MASK (i, key->nulls, key->size)
            numbers[i] = index->integers.count;
    }
    const Bucket *array = index->array;
    Bucket *buckets = arena_alloc(scratch, keys->count * sizeof *buckets, err);
    for (size_t i = 0, count = buckets != NULL ? keys->count : 0; i < count; i++)
        buckets[i] = array[numbers[i]];
    return buckets;
}

const Bucket *join_index_find(const JoinIndex *index, Worker *worker, Vector *const *columns, uint32_t rows,
                              BatchKeys *keys, Error *err) {
    if (index->array != NULL)
        return find_in_array(index, columns[0], &worker->scratch, keys, err);
    const Lookup *hashed = &index->hashed;
    uint32_t numbers[BATCH_ROWS];
    if (!lookup_find(hashed, worker, columns, rows, keys, numbers, err))
        return NULL;
    Bucket *buckets = arena_alloc(&worker->scratch, keys->count * sizeof *buckets, err);
    for (size_t i = 0; buckets != NULL && i < keys->count; i++) {
        buckets[i] = no_rows;
        if (numbers[i] == NO_KEY)
            continue;
        size_t partition = key_partition(keys->keys + i * index->layout.words, hashed->partition_bits);
        buckets[i] = *(const Bucket *)key_table_payload(&hashed->tables[partition], numbers[i]);
    }
    return buckets;
}
