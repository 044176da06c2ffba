#include "storage/read/key_vector.h"
#include "storage/codec/codec_kernels.h"

static ALWAYS_INLINE bool copy_values(KeyVector *room, const uint32_t *codes, size_t count, size_t width) {
    const Datum *datum = NULL;
    bool any_null = false;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || codes[i] != codes[i - 1])
            datum = keys_datum(room->keys, room->key, codes[i]);
        memcpy((char *)room->values + i * width, datum, width);
        if (UNLIKELY(codes[i] == NULL_CODE)) {
            mask_set(room->nulls, i);
            any_null = true;
        }
    }
    return any_null;
}

static void look_up(KeyVector *room, const uint32_t *codes, uint32_t count, Shape shape, const uint16_t *map,
                    Vector *out) {
    memset(room->nulls, 0, sizeof room->nulls);
    bool any_null =
        type_width(out->type) == 8 ? copy_values(room, codes, count, 8) : copy_values(room, codes, count, 16);
    out->shape = count == 1 ? SHAPE_CONSTANT : shape;
    out->size = count;
    out->values = room->values;
    out->nulls = any_null ? room->nulls : NULL;
    out->map = count == 1 ? NULL : map;
}

static void look_up_range(KeyVector *room, uint32_t first, uint32_t count, Shape shape, const uint16_t *map,
                          Vector *out) {
    uint32_t codes[BATCH_ROWS];
    for (uint32_t i = 0; i < count; i++)
        codes[i] = first + i;
    look_up(room, codes, count, shape, map, out);
}

/* The series' dictionary codes. Those of consecutive series usually lie end to end already, and need no copy. */
static const uint32_t *find_codes(const KeyVector *room, uint32_t *copy) {
    if (room->series == NULL && stable_segment(room->first) == stable_segment(room->first + room->count - 1))
        return keys_code(room->keys, room->key, room->first);
    for (uint32_t i = 0; i < room->count; i++)
        copy[i] = *keys_code(room->keys, room->key, room->series != NULL ? room->series[i] : room->first + i);
    return copy;
}

/* Values get their codes as they first arrive, so neighbouring series tend to have few, and close together. */
static void load(Deferred *self, Vector *out) {
    KeyVector *room = (KeyVector *)self;
    uint32_t copy[BATCH_ROWS], low = 0, high = 0;
    const uint32_t *codes = find_codes(room, copy);
    codec_kernels()->code_offsets(codes, room->count, &low, &high, room->map);
    if (low < high && (room->run_ends != NULL || high - low > room->count / 2)) {
        look_up(room, codes, room->count, room->run_ends != NULL ? SHAPE_RUNS : SHAPE_FLAT, room->run_ends, out);
        return;
    }
    look_up_range(room, low, high - low + 1, SHAPE_DICTIONARY, room->map, out);
}

Vector key_vector_of_list(KeyVector *room, const Keys *keys, uint32_t key, const uint32_t *series, uint32_t count,
                          const uint16_t *run_ends) {
    room->deferred = (Deferred){load};
    room->keys = keys;
    room->key = key;
    room->series = series;
    room->count = count;
    room->run_ends = run_ends;
    return (Vector){.type = keys->columns[key].type, .deferred = &room->deferred};
}

Vector key_vector_of_range(KeyVector *room, const Keys *keys, uint32_t key, uint32_t first, uint32_t count) {
    room->first = first;
    return key_vector_of_list(room, keys, key, NULL, count, NULL);
}

Vector key_vector_of_codes(KeyVector *room, const Keys *keys, uint32_t key, uint32_t first, uint32_t count) {
    Vector values = {.type = keys->columns[key].type};
    room->keys = keys;
    room->key = key;
    look_up_range(room, first, count, SHAPE_FLAT, NULL, &values);
    return values;
}
