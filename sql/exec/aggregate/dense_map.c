#include "sql/exec/aggregate/dense_map.h"

enum { MOST_CELLS = 1 << 18, ROWS_WORTH_MAPPING = 128, KEYS_IN_CACHE = 1 << 14 };

/* A key's values, not its rows, as flat and bounded integers. */
typedef struct {
    Vector integers;
    double power;
    int64_t room[BATCH_ROWS];
} Coordinates;

static bool find_coordinates(const Vector *key, Coordinates *out) {
    Vector values = *key;
    values.shape = SHAPE_FLAT;
    out->integers = key_as_integers(&values, out->room, &out->power);
    return (key->shape == SHAPE_FLAT || key->shape == SHAPE_DICTIONARY) && out->integers.bounded &&
           out->integers.min <= out->integers.max;
}

static Int128 axis_end(Axis axis) { return (Int128)axis.base + axis.size - 1; }

static bool axis_covers(Axis axis, const Coordinates *key) {
    return axis.power == key->power && key->integers.min >= axis.base && key->integers.max < axis_end(axis);
}

/* With room on either side, so that it is not widened for every batch. Its size is 0 if it would be too long. */
static Axis axis_widened(Axis axis, const Coordinates *key) {
    Int128 low = key->integers.min, end = (Int128)key->integers.max + 1;
    if (axis.size > 0 && axis.power == key->power) {
        low = MIN(low, axis.base);
        end = MAX(end, axis_end(axis));
    }
    Int128 margin = (end - low) / 4, size = end - low + 2 * margin + 1;
    return (Axis){(int64_t)MAX(low - margin, INT64_MIN), size <= MOST_CELLS ? (uint32_t)size : 0, key->power};
}

/* A wider map starts empty. One with more decimal places is not given up for a batch that has fewer. */
static bool cover(DenseMap *map, const Coordinates *keys, uint32_t key_count, Budget *budget) {
    DenseMap wider = {NULL};
    uint64_t cells = 1;
    bool covered = true;
    for (uint32_t i = 0; i < key_count; i++) {
        bool fits = axis_covers(map->axes[i], &keys[i]);
        wider.axes[i] = fits ? map->axes[i] : axis_widened(map->axes[i], &keys[i]);
        cells *= keys[i].power >= map->axes[i].power ? wider.axes[i].size : 0;
        covered &= fits;
    }
    Error ignored;
    if (covered || cells == 0 || cells > MOST_CELLS ||
        (wider.numbers = memory_zeroed(budget, cells, sizeof *wider.numbers, &ignored)) == NULL)
        return covered;
    dense_map_reset(map);
    *map = wider;
    return true;
}

/* Appends a key's place on its axis to each row's cell, as one more digit. */
static void add_axis(Axis axis, const Vector *key, const Vector *integers, uint32_t rows, uint32_t *restrict cells) {
    uint32_t places[BATCH_ROWS], origin = (uint32_t)axis.base - 1;
    const uint64_t *values = integers->values;
    for (size_t i = 0, count = integers->size; i < count; i++)
        places[i] = (uint32_t)values[i] - origin;
    if (key->nulls != NULL) {
        FOR_MASK (i, key->nulls, key->size)
            places[i] = 0;
    }
    const uint16_t *map = key->shape == SHAPE_DICTIONARY ? key->map : NULL;
    for (size_t row = 0; map != NULL && row < rows; row++)
        cells[row] = cells[row] * axis.size + places[map[row]];
    for (size_t row = 0; map == NULL && row < rows; row++)
        cells[row] = cells[row] * axis.size + places[row];
}

bool dense_map_locate(DenseMap *map, Vector *const *keys, uint32_t key_count, uint32_t rows, Budget *budget,
                      uint32_t *cells) {
    Coordinates coordinates[MAX_AXES];
    if (key_count == 0 || key_count > MAX_AXES || rows < ROWS_WORTH_MAPPING)
        return false;
    for (uint32_t i = 0; i < key_count; i++)
        if (!find_coordinates(keys[i], &coordinates[i]))
            return false;
    if (!cover(map, coordinates, key_count, budget))
        return false;
    memset(cells, 0, rows * sizeof *cells);
    for (uint32_t i = 0; i < key_count; i++)
        add_axis(map->axes[i], keys[i], &coordinates[i].integers, rows, cells);
    return true;
}

/* Returns whether it knew every cell. */
static bool look_up(const DenseMap *map, const uint32_t *cells, uint32_t rows, uint32_t *restrict numbers) {
    const uint32_t *known = map->numbers;
    uint32_t least = UINT32_MAX;
    for (size_t row = 0; row < rows; row++) {
        least = MIN(least, known[cells[row]]);
        numbers[row] = known[cells[row]] - 1;
    }
    return least != 0;
}

bool dense_map_add(DenseMap *map, KeyTable *table, Vector *const *keys, uint32_t rows, const uint32_t *cells,
                   Arena *scratch, uint32_t *numbers, Error *err) {
    bool knew_all = look_up(map, cells, rows, numbers);
    for (size_t row = 0; table->count > KEYS_IN_CACHE && row < rows; row++) /* The caller is about to update them. */
        __builtin_prefetch(key_table_payload(table, numbers[row] + (numbers[row] == NO_KEY)), 1, 2);
    if (knew_all)
        return true;
    uint16_t picks[BATCH_ROWS];
    uint32_t found[BATCH_ROWS];
    BatchKeys unknown = {SHAPE_FLAT};
    for (uint32_t row = 0; row < rows; row++) {
        picks[unknown.count] = (uint16_t)row;
        unknown.count += numbers[row] == NO_KEY;
    }
    if (!batch_keys_encode_picked(&table->layout, keys, rows, picks, scratch, &unknown, err) ||
        !key_table_add(table, unknown.keys, unknown.count, found, err))
        return false;
    for (size_t i = 0; i < unknown.count; i++)
        map->numbers[cells[picks[i]]] = (numbers[picks[i]] = found[i]) + 1;
    return true;
}

void dense_map_reset(DenseMap *map) {
    memory_free(map->numbers);
    *map = (DenseMap){0};
}
