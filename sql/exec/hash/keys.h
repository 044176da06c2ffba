/* Keys as hash tables hold them: each is a short row of 64-bit words, so that comparing two is comparing words.
 *
 *     | hash: 32 bits | a NULL bit for each column ... | column 0 | column 1 | ...
 *
 * Text of up to 15 bytes lies in its two words. Longer text is a pointer and a size, and needs a second look. */
#pragma once
#include "storage/base/vector.h"

typedef struct {
    const Type *types;
    uint32_t count;
    uint32_t words;
    bool needs_second_look; /* Equal keys may differ in their words. */
} KeyLayout;

/* Borrows `types`. */
KeyLayout key_layout(const Type *types, uint32_t count);
static inline uint32_t key_hash(const uint64_t *key) { return (uint32_t)key[0]; }
static inline bool key_is_null(const uint64_t *key, uint32_t column) { return mask_get(key, 32 + column); }

/* For the few words of a key or a state, where a call to memcpy would cost more than the copy. */
static ALWAYS_INLINE void words_copy(uint64_t *to, const uint64_t *from, size_t words) {
    size_t i = 0;
    for (; i + 2 <= words; i += 2)
        memcpy(to + i, from + i, 2 * sizeof *to);
    if (i < words)
        memcpy(to + i, from + i, sizeof *to);
}

/* Writes `rows` keys to `out`, from vectors of any shape. Long text is borrowed. */
MUST_USE bool keys_encode(const KeyLayout *layout, Vector *const *columns, uint32_t rows, Arena *scratch, uint64_t *out,
                          Error *err);
/* One column of `rows` keys that lie `stride` words apart. Text is borrowed from the keys. */
MUST_USE bool keys_decode(const KeyLayout *layout, uint32_t column, const uint64_t *keys, size_t stride, uint32_t rows,
                          Arena *arena, Vector *out, Error *err);
/* Gives `count` keys, `stride` words apart, their own copies of their long text. */
MUST_USE bool keys_keep(const KeyLayout *layout, uint64_t *keys, size_t stride, size_t count, Arena *arena, Error *err);
/* For keys whose words differ. */
bool key_equal_on_second_look(const KeyLayout *layout, const uint64_t *a, const uint64_t *b);

/* A batch's keys with the obvious repeats left out, and the way back to its rows, as in a vector. */
typedef struct {
    Shape shape;
    uint32_t count;
    uint16_t *map;
    uint64_t *keys;
    /* For a dictionary. */
    const uint16_t *row_counts; /* How many rows have each key. */
    uint32_t code_count;
    const uint16_t *key_of_code; /* If not NULL, `map` holds codes, and this gives each one's key. */
} BatchKeys;

/* Encodes a key once for each run where all columns are runs or constants, and once for each combination where they
 * have few values between them. Everything lives in `scratch`. */
MUST_USE bool batch_keys(const KeyLayout *layout, Vector *const *columns, uint32_t rows, Arena *scratch, BatchKeys *out,
                         Error *err);
/* The same, but it gives no keys if it finds neither runs nor up to `most_codes` combinations. It may also leave a
 * `key_of_code`, for callers that need only the counts, or map the codes themselves. */
MUST_USE bool batch_keys_repeated(const KeyLayout *layout, Vector *const *columns, uint32_t rows, uint32_t most_codes,
                                  Arena *scratch, BatchKeys *out, Error *err);
/* A flat vector as bounded integers, if it is of those, or of doubles such as floor() and round() give. Those are
 * multiplied by `*power`, into `room`. Any other comes back with no more bounds than it had. */
Vector key_as_integers(const Vector *column, int64_t *room, double *power);
/* A key for each row. */
MUST_USE bool batch_keys_flat(const KeyLayout *layout, Vector *const *columns, uint32_t rows, Arena *scratch,
                              BatchKeys *out, Error *err);
/* Encodes the `out->count` rows at `picks` as `out->keys`. */
MUST_USE bool batch_keys_encode_picked(const KeyLayout *layout, Vector *const *columns, uint32_t rows,
                                       const uint16_t *picks, Arena *scratch, BatchKeys *out, Error *err);
