#include "storage/table/keys.h"
#include "storage/base/hash.h"
#include "storage/table/table.h"

static const uint32_t UNKNOWN = UINT32_MAX;

/* Room for the item after the last, at `index`. */
static void *stable_extend(StableArray *array, size_t index, Budget *budget, Error *err) {
    size_t segment = stable_segment(index);
    if (array->segments[segment] == NULL)
        array->segments[segment] = memory_alloc(
            budget, array->item_size * (stable_segment_start(segment + 1) - stable_segment_start(segment)), err);
    return array->segments[segment] != NULL ? stable_at(array, index) : NULL;
}

static void stable_free(StableArray *array) {
    for (size_t segment = 0; segment < MAX_SEGMENTS; segment++)
        memory_free(array->segments[segment]);
}

typedef uint64_t ItemHash(const void *owner, uint32_t item);

/* The first slot on the probe path of `hash` that holds `content`. */
static uint32_t *index_probe(const KeyIndex *index, uint64_t hash, uint32_t content) {
    while (index->slots[hash & (index->capacity - 1)] != content)
        hash++;
    return &index->slots[hash & (index->capacity - 1)];
}

/* Items always go in by rising number, so the latest can be taken out again just by clearing its slot. */
static bool index_make_room(KeyIndex *index, uint32_t first, uint32_t count, ItemHash *hash, const void *owner,
                            Budget *budget, Error *err) {
    if (count < index->capacity / 2)
        return true;
    KeyIndex grown = {.capacity = MAX((size_t)2 << bit_width(count), 64)};
    grown.slots = memory_zeroed(budget, grown.capacity, sizeof *grown.slots, err);
    if (grown.slots == NULL)
        return false;
    for (uint32_t item = first; item < count; item++)
        *index_probe(&grown, hash(owner, item), 0) = item + 1;
    memory_free(index->slots);
    *index = grown;
    return true;
}

static uint64_t hash_value(const void *owner, uint32_t code) {
    const KeyDictionary *dictionary = owner;
    return hash_datum(dictionary->type, *(const Datum *)stable_at(&dictionary->values, code));
}

static uint64_t hash_series(const void *owner, uint32_t series) {
    const Keys *keys = owner;
    uint64_t hash = 0;
    for (size_t key = 0; key < keys->column_count; key++)
        hash = hash_word(hash, *keys_code(keys, key, series));
    return hash;
}

static bool dictionary_init(KeyDictionary *dictionary, Type type, Budget *budget, Error *err) {
    dictionary->type = type;
    dictionary->values.item_size = sizeof(Datum);
    dictionary->codes.item_size = dictionary->milestones.item_size = sizeof(uint32_t);
    Datum *null = stable_extend(&dictionary->values, NULL_CODE, budget, err);
    if (null == NULL)
        return false;
    *null = (Datum){0};
    dictionary->count = 1;
    return index_make_room(&dictionary->index, 1, 1, hash_value, dictionary, budget, err);
}

Keys *keys_create(const Schema *schema, Budget *budget, Error *err) {
    static _Atomic uint64_t last_numbering;
    Keys *keys = memory_zeroed(budget, 1, sizeof *keys + schema->key_count * sizeof *keys->columns, err);
    if (keys == NULL)
        return NULL;
    keys->references = (References){1};
    keys->budget = keys->text.budget = budget;
    keys->numbering = ++last_numbering;
    keys->column_count = schema->key_count;
    bool ok = index_make_room(&keys->index, 0, 0, hash_series, keys, budget, err);
    for (size_t key = 0; ok && key < keys->column_count; key++)
        ok = dictionary_init(&keys->columns[key], schema->columns[schema->keys[key]].type, budget, err);
    if (!ok)
        keys_release(keys);
    return ok ? keys : NULL;
}

Keys *keys_retain(Keys *keys) {
    references_add(&keys->references);
    return keys;
}

void keys_release(Keys *keys) {
    if (keys == NULL || !references_drop(&keys->references))
        return;
    for (size_t key = 0; key < keys->column_count; key++) {
        stable_free(&keys->columns[key].values);
        stable_free(&keys->columns[key].codes);
        stable_free(&keys->columns[key].milestones);
        memory_free(keys->columns[key].index.slots);
    }

    memory_free(keys->index.slots);
    arena_reset(&keys->text);
    memory_free(keys);
}

/* One pass over a batch. With `err` it adds what is new; without, it stops there. */
typedef struct {
    Keys *keys;
    Error *err;
} Lookup;

static uint32_t add_value(Keys *keys, KeyDictionary *dictionary, Datum datum, uint64_t hash, Error *err) {
    uint32_t code = dictionary->count;
    Datum *stored = stable_extend(&dictionary->values, code, keys->budget, err);
    if (stored == NULL || !index_make_room(&dictionary->index, 1, code, hash_value, dictionary, keys->budget, err))
        return UNKNOWN;
    if (type_is_varlen(dictionary->type)) {
        datum.text.data = arena_copy(&keys->text, datum.text.data, datum.text.size, err);
        if (datum.text.data == NULL)
            return UNKNOWN;
        dictionary->text_bytes += round_up(datum.text.size, sizeof datum);
    }
    *stored = datum;
    *index_probe(&dictionary->index, hash, 0) = code + 1;
    dictionary->series_at_growth = keys->count;
    dictionary->count = code + 1;
    return code;
}

static ALWAYS_INLINE bool same_datum(Type type, const Datum *a, const Datum *b) {
    return type_is_varlen(type) ? text_equal(a->text, b->text) : a->wide == b->wide || datum_compare(type, *a, *b) == 0;
}

/* Keys mostly come round in the order in which they were first seen, so it first tries the code after `previous`. */
static uint32_t code_of(Lookup lookup, KeyDictionary *dictionary, const Vector *column, size_t index,
                        uint32_t previous) {
    Value value = vector_value(column, index);
    if (value.null)
        return NULL_CODE;
    Type type = dictionary->type;
    if (previous + 1 < dictionary->count && same_datum(type, stable_at(&dictionary->values, previous + 1), &value.as))
        return previous + 1;
    uint64_t hash = type_is_varlen(type) ? hash_text(value.as.text) : hash_datum(type, value.as);
    const KeyIndex *slots = &dictionary->index;
    for (uint64_t probe = hash, content = 0; (content = slots->slots[probe & (slots->capacity - 1)]) != 0; probe++)
        if (same_datum(type, stable_at(&dictionary->values, content - 1), &value.as))
            return (uint32_t)content - 1;
    return lookup.err != NULL ? add_value(lookup.keys, dictionary, value.as, hash, lookup.err) : UNKNOWN;
}

/* For a flat column without NULLs whose values go on in the order in which they were first seen: gives the rows from
 * `row` on the codes after that of the row before, and returns the first that has another. */
static ALWAYS_INLINE size_t code_successors(const KeyDictionary *dictionary, const Vector *column, size_t row,
                                            size_t rows, uint32_t *codes, size_t words) {
    uint32_t code = codes[row - 1] + 1,
             end = (uint32_t)MIN(stable_segment_start(stable_segment(code) + 1), dictionary->count);
    const Datum *known = code < end ? stable_at(&dictionary->values, code) : NULL;
    for (; row < rows && code < end; row++, known++) {
        if (words == 1 ? known->u != ((const uint64_t *)column->values)[row]
                       : !same_datum(column->type, known, (const Datum *)column->values + row))
            break;
        codes[row] = code++;
    }
    return row;
}

/* Remembers recent values by their bits, which for text are where it lies. */
static ALWAYS_INLINE bool code_flat_column(Lookup lookup, size_t key, const Vector *column, uint32_t rows,
                                           uint32_t *codes, size_t words) {
    enum { RECENT_BITS = 8 };
    uint16_t recent[1 << RECENT_BITS] = {0}; /* Rows. */
    const uint64_t *values = column->values;
    KeyDictionary *dictionary = &lookup.keys->columns[key];
    for (size_t row = 0; row < rows; row++) {
        uint16_t *line = &recent[values[row * words] * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
        size_t seen = *line;
        bool same = memcmp(&values[row * words], &values[seen * words], words * 8) == 0;
        if (!same && type_is_varlen(column->type)) /* Sorted rows repeat the last one, wherever their bytes lie. */
            same = text_equal(((const Text *)values)[row], ((const Text *)values)[seen = row - 1]);
        if (row > 0 && same && vector_is_null(column, row) == vector_is_null(column, seen)) {
            codes[row] = codes[seen];
            continue;
        }
        if ((codes[row] = code_of(lookup, dictionary, column, row, row > 0 ? codes[row - 1] : NULL_CODE)) == UNKNOWN)
            return false;
        *line = (uint16_t)row;
        if (row >= 2 && column->nulls == NULL && codes[row] == codes[row - 2] + 2 &&
            dictionary->count > COUNT_OF(recent))
            row = code_successors(dictionary, column, row + 1, rows, codes, words) - 1;
    }
    return true;
}

/* Looks up each value once, and only if a row has it. The first `done` rows have its first values, and their codes. */
static bool code_mapped_column(Lookup lookup, size_t key, const Vector *column, uint32_t done, uint32_t rows,
                               uint32_t *codes) {
    uint32_t known[BATCH_ROWS];
    size_t index = 0;
    memset(known, 0xff, MIN(column->size, BATCH_ROWS) * sizeof *known);
    memcpy(known, codes, done * sizeof *known);
    for (size_t row = done; row < rows; row++) {
        if (column->shape == SHAPE_DICTIONARY)
            index = column->map[row];
        else if (column->shape == SHAPE_RUNS)
            index += row == column->map[index];
        uint32_t code = index < BATCH_ROWS ? known[index] : UNKNOWN;
        if (UNLIKELY(code == UNKNOWN)) {
            if ((code = code_of(lookup, &lookup.keys->columns[key], column, index,
                                row > 0 ? codes[row - 1] : NULL_CODE)) == UNKNOWN)
                return false;
            if (index < BATCH_ROWS)
                known[index] = code;
        }
        codes[row] = code;
    }
    return true;
}

static bool code_column(Lookup lookup, size_t key, const Vector *column, uint32_t rows, uint32_t *codes) {
    uint32_t flat = column->shape == SHAPE_FLAT ? rows : 0;
    while (column->shape == SHAPE_DICTIONARY && flat < rows && column->map[flat] == flat)
        flat++;
    return (flat == 0 || (type_width(column->type) == 8 ? code_flat_column(lookup, key, column, flat, codes, 1)
                                                        : code_flat_column(lookup, key, column, flat, codes, 2))) &&
           (flat == rows || code_mapped_column(lookup, key, column, flat, rows, codes));
}

static size_t common_prefix(const uint32_t *a, const uint32_t *b, size_t count) {
    enum { STEP = 8 };
    size_t same = 0;
    while (same + STEP <= count && memcmp(a + same, b + same, STEP * sizeof *a) == 0)
        same += STEP;
    while (same < count && a[same] == b[same])
        same++;
    return same;
}

/* In what follows, `codes` points at a row's code for the first key, and those for the others lie `rows` apart. */

/* How many of `count` rows are of the series from `first` on, in that order. */
static size_t count_successors(const Keys *keys, uint32_t first, const uint32_t *codes, size_t rows, size_t count) {
    count = MIN(count, MIN(stable_segment_start(stable_segment(first) + 1), keys->count) - first);
    for (size_t key = 0; key < keys->column_count && count > 0; key++)
        count = common_prefix(keys_code(keys, key, first), codes + key * rows, count);
    return count;
}

/* How many of the `count` rows after this one are of its series. */
static size_t count_repeats(const Keys *keys, const uint32_t *codes, size_t rows, size_t count) {
    for (size_t key = 0; key < keys->column_count && count > 0; key++)
        if (codes[key * rows] != codes[key * rows + 1])
            return 0;
    for (size_t key = 0; key < keys->column_count; key++)
        count = common_prefix(codes + key * rows, codes + key * rows + 1, count);
    return count;
}

static bool pass_milestone(Keys *keys, Error *err) {
    for (KeyDictionary *dictionary = keys->columns; dictionary < keys->columns + keys->column_count; dictionary++) {
        uint32_t *count = stable_extend(&dictionary->milestones, keys->count / MILESTONE_SERIES, keys->budget, err);
        if (count == NULL)
            return false;
        *count = dictionary->count;
    }
    return true;
}

static uint32_t add_series(Keys *keys, const uint32_t *codes, size_t rows, uint64_t hash, Error *err) {
    if (keys->count == MAX_SERIES) {
        error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a table can have at most %d series", MAX_SERIES);
        error_hint(err, "Does the series key hold a column that differs in every row?");
        return UNKNOWN;
    }
    if (!index_make_room(&keys->index, 0, keys->count, hash_series, keys, keys->budget, err) ||
        (keys->count > 0 && keys->count % MILESTONE_SERIES == 0 && !pass_milestone(keys, err)))
        return UNKNOWN;
    for (size_t key = 0; key < keys->column_count; key++) {
        uint32_t *code = stable_extend(&keys->columns[key].codes, keys->count, keys->budget, err);
        if (code == NULL)
            return UNKNOWN;
        *code = codes[key * rows];
    }
    *index_probe(&keys->index, hash, 0) = keys->count + 1;
    return keys->count++;
}

static bool is_series(const Keys *keys, uint32_t series, const uint32_t *codes, size_t rows) {
    for (size_t key = 0; key < keys->column_count; key++)
        if (*keys_code(keys, key, series) != codes[key * rows])
            return false;
    return true;
}

static uint32_t series_of(Lookup lookup, const uint32_t *codes, size_t rows) {
    const Keys *keys = lookup.keys;
    uint64_t hash = 0;
    for (size_t key = 0; key < keys->column_count; key++)
        hash = hash_word(hash, codes[key * rows]);
    const KeyIndex *slots = &keys->index;
    if (UNLIKELY(slots->capacity == 0))
        return UNKNOWN;
    for (uint64_t probe = hash, content = 0; (content = slots->slots[probe & (slots->capacity - 1)]) != 0; probe++)
        if (is_series(keys, (uint32_t)content - 1, codes, rows))
            return (uint32_t)content - 1;
    return lookup.err != NULL ? add_series(lookup.keys, codes, rows, hash, lookup.err) : UNKNOWN;
}

/* Rows in time order go through the series in the order that they first came, and sorted rows stay on one. So after
 * each look-up, the rows that follow are compared with those two guesses. Once series have been regrouped by key, those
 * of a fleet come a constant distance apart, which is tried before the index. */
static bool look_up_codes(Lookup lookup, const uint32_t *codes, uint32_t rows, uint32_t *series) {
    const Keys *keys = lookup.keys;
    for (size_t row = 0; row < rows;) {
        uint32_t guess = row >= 2 ? 2 * series[row - 1] - series[row - 2] : UNKNOWN;
        if (guess < keys->count && is_series(keys, guess, codes + row, rows) && guess != series[row - 1]) {
            size_t count =
                guess == series[row - 1] + 1 ? count_successors(keys, guess, codes + row, rows, rows - row) : 1;
            for (size_t end = row + count; row < end; row++)
                series[row] = guess++;
            continue;
        }
        uint32_t found = series_of(lookup, codes + row, rows), next = found + 1;
        if (found == UNKNOWN)
            return false;
        for (size_t end = row + 1 + count_repeats(keys, codes + row, rows, rows - row - 1); row < end; row++)
            series[row] = found;
        if (row < rows && next < keys->count && is_series(keys, next, codes + row, rows))
            for (size_t end = row + count_successors(keys, next, codes + row, rows, rows - row); row < end; row++)
                series[row] = next++;
    }
    return true;
}

/* If all columns are constant or have the same runs: one with those runs, or else a constant one. Otherwise NULL. */
static const Vector *shared_shape(const Vector *columns, size_t count) {
    const Vector *shape = columns;
    for (const Vector *column = columns; column < columns + count; column++) {
        shape = shape->shape == SHAPE_CONSTANT ? column : shape;
        if (column->shape != SHAPE_CONSTANT && (column->shape != SHAPE_RUNS || column->size != shape->size ||
                                                memcmp(column->map, shape->map, shape->size * sizeof *shape->map) != 0))
            return NULL;
    }
    return shape;
}

/* Keys that change only together, in runs, are looked up once a run. */
static bool look_up(Lookup lookup, const Vector *columns, uint32_t rows, uint32_t *codes, uint32_t *series) {
    size_t key_count = lookup.keys->column_count;
    const Vector *shape = shared_shape(columns, key_count);
    uint32_t count = shape == NULL ? rows : shape->shape == SHAPE_RUNS ? shape->size : 1;
    for (size_t key = 0; key < key_count; key++) {
        Vector column = columns[key];
        column.shape = shape != NULL && column.shape == SHAPE_RUNS ? SHAPE_FLAT : column.shape;
        if (!code_column(lookup, key, &column, count, codes + key * count))
            return false;
    }
    if (!look_up_codes(lookup, codes, count, series))
        return false;
    for (size_t run = count, row = rows; shape != NULL && run-- > 0;)
        for (uint32_t found = series[run], begin = run > 0 ? shape->map[run - 1] : 0; row > begin;)
            series[--row] = found;
    return true;
}

bool keys_find(const Keys *keys, const Vector *columns, uint32_t rows, uint32_t *codes, uint32_t *series) {
    if (keys->column_count > 0)
        return look_up((Lookup){(Keys *)keys, NULL}, columns, rows, codes, series);
    memset(series, 0, rows * sizeof *series);
    return keys->count > 0;
}

bool keys_add(Keys *keys, const Vector *columns, uint32_t rows, uint32_t *codes, uint32_t *series, Error *err) {
    if (keys->column_count > 0)
        return index_make_room(&keys->index, 0, keys->count, hash_series, keys, keys->budget, err) &&
               look_up((Lookup){keys, err}, columns, rows, codes, series);
    keys->count = 1;
    return keys_find(keys, columns, rows, codes, series);
}

bool keys_lead_to(const Keys *keys, uint32_t series) {
    uint32_t codes[MAX_COLUMNS];
    for (size_t key = 0; key < keys->column_count; key++)
        codes[key] = *keys_code(keys, key, series);
    return keys->index.capacity == 0 ||
           series == (keys->column_count > 0 ? series_of((Lookup){(Keys *)keys, NULL}, codes, 1) : 0);
}

void keys_mark(Keys *keys) {
    keys->marked_count = keys->count;
    keys->marked_text = arena_mark(&keys->text);
    for (size_t key = 0; key < keys->column_count; key++) {
        keys->columns[key].marked_count = keys->columns[key].count;
        keys->columns[key].marked_text_bytes = keys->columns[key].text_bytes;
    }
}

void keys_shed_index(Keys *keys, uint32_t old_count) {
    enum { WORTH_SHEDDING = 1 << 14 };
    if (keys->count < WORTH_SHEDDING || keys->count < 2 * old_count)
        return;
    memory_free(keys->index.slots);
    keys->index = (KeyIndex){0};
}

void keys_undo(Keys *keys) {
    for (; keys->column_count > 0 && keys->count > keys->marked_count; keys->count--)
        *index_probe(&keys->index, hash_series(keys, keys->count - 1), keys->count) = 0;
    for (size_t key = 0; key < keys->column_count; key++) {
        KeyDictionary *dictionary = &keys->columns[key];
        for (uint32_t count = dictionary->count; count > dictionary->marked_count; count--)
            *index_probe(&dictionary->index, hash_value(dictionary, count - 1), count) = 0;
        dictionary->count = dictionary->marked_count;
        dictionary->text_bytes = dictionary->marked_text_bytes;
    }
    arena_rewind(&keys->text, keys->marked_text);
}

size_t keys_bytes(const Keys *keys, size_t key, uint32_t series_count) {
    /* An index is a quarter to a half full. One that was shed counts too. */
    enum { SLOT_BYTES = 3 * sizeof(uint32_t) };
    const KeyDictionary *dictionary = &keys->columns[key];
    return dictionary->count * (sizeof(Datum) + SLOT_BYTES) + dictionary->text_bytes +
           series_count * (sizeof(uint32_t) + SLOT_BYTES / keys->column_count);
}
