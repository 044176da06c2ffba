/* A stable, parallel radix sort of row numbers by keys that are strings of bits, of any length.
 *
 * Keys are fetched a word at a time, and later words only for rows that are still tied. */
#pragma once
#include "sql/exec/relation/relation.h"
#include "sql/exec/task_runner.h"

/* How a row's key differs from that of the row before it. The first row has CHANGE_PREFIX. */
typedef enum __attribute__((packed)) { CHANGE_NONE, CHANGE_REST, CHANGE_PREFIX } Change;

typedef struct {
    uint32_t *rows;
    Change *changes;
} Sorted;

typedef struct RadixKeys {
    uint32_t count;
    uint32_t wanted;    /* Only so many of the first rows need be found. */
    unsigned word_bits; /* At most `radix_word_bits(count)`. */
    size_t words;       /* 0 for text, where a word whose last byte is 0 is the last. */
    size_t prefix_bits;
    /* Gives a word of each picked row's key, in the low bits. Called by many threads at once. */
    bool (*fetch)(const struct RadixKeys *self, size_t word, Picks picks, Arena *scratch, uint64_t *out, Error *err);
} RadixKeys;

/* A word shares 64 bits with its row's number. */
static inline unsigned radix_word_bits(uint32_t count) { return 64 - bit_width(MAX(count, 1)); }

/* The result is in `arena`. */
MUST_USE bool radix_sort(TaskRunner runner, const RadixKeys *keys, Arena *arena, Sorted *out, Error *err);
MUST_USE bool radix_sort_texts(TaskRunner runner, Type type, const Text *texts, uint32_t count, Arena *arena,
                               Sorted *out, Error *err);
