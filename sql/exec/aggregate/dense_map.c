#include "sql/exec/aggregate/dense_map.h"

/* A batch with a narrow span is cheap enough to group by its codes. */
enum { NARROW_SPAN = 96, LARGEST_SPAN = 1 << 17, ROWS_WORTH_MAPPING = 128 };

bool dense_map_cover(DenseMap *map, const Vector *key, Budget *budget) {
    if (key->shape != SHAPE_FLAT || !key->bounded || key->nulls != NULL || key->size < ROWS_WORTH_MAPPING ||
        (uint64_t)key->max - (uint64_t)key->min < NARROW_SPAN)
        return false;
    Int128 low = key->min, end = (Int128)key->max + 1, old_end = (Int128)map->base + (Int128)map->size;
    if (map->size > 0 && low >= map->base && end <= old_end)
        return true;
    if (map->size > 0) {
        low = MIN(low, map->base);
        end = MAX(end, old_end);
    }
    if (end - low > LARGEST_SPAN)
        return false;
    /* Room on either side, so that it is not copied for every batch. */
    Int128 margin = MIN(end - low, LARGEST_SPAN - (end - low)) / 2;
    DenseMap wider = {NULL, (int64_t)MAX(low - margin, INT64_MIN), (size_t)(end - low + 2 * margin)};
    Error ignored;
    if ((wider.numbers = memory_zeroed(budget, wider.size, sizeof *wider.numbers, &ignored)) == NULL)
        return false;
    if (map->size > 0)
        memcpy(wider.numbers + (map->base - wider.base), map->numbers, map->size * sizeof *map->numbers);
    dense_map_reset(map);
    *map = wider;
    return true;
}

bool dense_map_find(const DenseMap *map, const Vector *key, uint32_t *numbers) {
    const uint32_t *known = map->numbers;
    const int64_t *values = key->values, base = map->base;
    uint32_t least = UINT32_MAX;
    for (size_t row = 0, rows = key->size; row < rows; row++) {
        uint32_t found = known[values[row] - base];
        least = MIN(least, found);
        numbers[row] = found - 1;
    }
    return least != 0;
}

void dense_map_learn(DenseMap *map, const Vector *key, const uint32_t *numbers) {
    const int64_t *values = key->values;
    for (size_t row = 0; row < key->size; row++)
        map->numbers[values[row] - map->base] = numbers[row] + 1;
}

void dense_map_reset(DenseMap *map) {
    memory_free(map->numbers);
    *map = (DenseMap){0};
}
