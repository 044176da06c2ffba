/* Up to BATCH_ROWS values of one column, encoded, after a summary of them. A block is plain bytes, and must be followed
 * by CODEC_SLACK bytes that can be read. It is made and stored with a full header, which memory may hold narrowed. */
#pragma once
#include "storage/base/buffer.h"
#include "storage/base/decimals.h"
#include "storage/codec/numbers.h"
#include "storage/codec/present_values.h"

enum { MAX_BLOCK_TEXT = 1 << 30 };

/* The summary is for 8-byte types, and leaves out NULLs. A double is held as its bits, and its sum in the low ones. */
typedef enum { FIGURE_SUM_LOW, FIGURE_MIN, FIGURE_MAX, FIGURE_FIRST, FIGURE_LAST, FIGURE_SPREAD, FIGURE_COUNT } Figure;

/* After the header come a bit for each row that is NULL, if some but not all are, and then the other rows' values. */
typedef struct __attribute__((packed)) Block {
    uint32_t size; /* In bytes, with this header. */
    uint16_t rows, present;
    Codec codec;           /* The outermost. */
    uint8_t ascending : 1; /* Whether no value is below the one before it. */
    /* These three are 0 in a full header. */
    uint8_t spared : 3;      /* Bytes that are cut off each figure but the spread. */
    uint8_t ends_at_max : 1; /* No figure follows the maximum. That is the last value, and the minimum the first. */
    uint8_t is_level : 3;    /* If so: whether the spread is 0, and not unknown. */
    int16_t sum_high;
    int64_t figures[FIGURE_COUNT]; /* As in a full header. The functions below read any. */
} Block;

static inline size_t block_figure_size(const Block *block) { return sizeof(int64_t) - block->spared; }
static inline size_t block_header_size(const Block *block) {
    return offsetof(Block, figures) + (block->ends_at_max ? FIGURE_FIRST * block_figure_size(block)
                                                          : FIGURE_SPREAD * block_figure_size(block) + sizeof(double));
}
static inline const uint8_t *block_data(const Block *block) {
    return (const uint8_t *)block + block_header_size(block);
}

/* The word that ends with the figure. */
static inline uint64_t block_figure_word(const Block *block, Figure figure) {
    return load_word((const char *)block + offsetof(Block, figures) + figure * block_figure_size(block) -
                     block->spared);
}
static inline int64_t block_figure(const Block *block, Figure figure) {
    if (LIKELY(block->spared == 0))
        return block->figures[figure];
    return (int64_t)block_figure_word(block, figure) >> 8 * block->spared;
}
static inline int64_t block_min(const Block *block) { return block_figure(block, FIGURE_MIN); }
static inline int64_t block_max(const Block *block) { return block_figure(block, FIGURE_MAX); }
static inline int64_t block_first(const Block *block) {
    return block_figure(block, block->ends_at_max ? FIGURE_MIN : FIGURE_FIRST);
}
static inline int64_t block_last(const Block *block) {
    return block_figure(block, block->ends_at_max ? FIGURE_MAX : FIGURE_LAST);
}
static inline Int128 block_sum(const Block *block) {
    return (Int128)((UInt128)(Int128)block->sum_high << 64 | block_figure_word(block, FIGURE_SUM_LOW)) >>
           8 * block->spared;
}
/* The sum of squared deviations from the mean; negative if unknown. */
static inline double block_spread(const Block *block) {
    if (block->ends_at_max)
        return block->is_level ? 0 : -1;
    return (Datum){.u = load_word(block_data(block) - sizeof(double))}.f;
}

/* Copies a block with as narrow a header as its summary fits, and returns the end of the copy, which is no longer. A
 * block that goes from its minimum to its maximum, as a running total does, loses its spread. */
char *block_copy_narrowed(const Block *block, char *out);
/* The header that the block has when it is not narrowed. */
Block block_full_header(const Block *block);

/* Scratch space for one thread. It needs no initialisation. */
typedef struct {
    NumberEncoder numbers;
    Datum present[BATCH_ROWS];
    int64_t halves[2][BATCH_ROWS];
} Encoder;

/* Appends a block to `out`, or nothing. `nulls` has a byte for each row, or is NULL. `known` is CODEC_UNKNOWN, or the
 * `block_packing` of a block of much the same values. */
MUST_USE bool block_encode_as(Encoder *encoder, Type type, const void *values, const uint8_t *nulls, uint32_t rows,
                              Codec known, Buffer *out, Error *err);
MUST_USE static inline bool block_encode(Encoder *encoder, Type type, const void *values, const uint8_t *nulls,
                                         uint32_t rows, Buffer *out, Error *err) {
    return block_encode_as(encoder, type, values, nulls, rows, CODEC_UNKNOWN, out, err);
}
Codec block_packing(const Block *block);

/* A uniform block is all NULL, or has one string in every row. It is made and read in constant time. */
MUST_USE bool block_encode_uniform(Encoder *encoder, Type type, Value value, uint32_t rows, Buffer *out, Error *err);
bool block_is_uniform(const Block *block, Value *value);

static inline bool blocks_equal(const Block *a, const Block *b) {
    return a == b || (a->size == b->size && memcmp(a, b, a->size) == 0);
}

/* Where a block is decoded to. Text points into the block itself, or into `characters`. */
typedef struct {
    void *values;      /* BATCH_ROWS of the type's width. */
    uint64_t *nulls;   /* MASK_WORDS. */
    uint16_t *map;     /* BATCH_ROWS, for text only. */
    char *characters;  /* `block_characters` bytes. */
    const Block *next; /* One to prefetch meanwhile, or NULL. */
} BlockRoom;

size_t block_characters(const Block *block);

/* Fills in the shape, size, values, nulls and map of `out`, whose type is set. Only a block that was never verified
 * can fail. */
bool block_decode(const Block *block, const BlockRoom *room, Vector *out);
/* The same, but always flat. */
bool block_decode_flat(const Block *block, const BlockRoom *room, Vector *out);
/* Decodes a block of CODEC_DECIMAL without dividing. If some of its values are no decimals, the result's power is 0,
 * and its digits are the doubles themselves. */
Decimals block_decode_digits(const Block *block, const BlockRoom *room);
/* The difference of each value from the one before it, in a block of integers without NULLs. `out[0]` means nothing. */
void block_decode_steps(const Block *block, const Block *next, int64_t *out);
bool block_is_null(const Block *block, size_t row);

/* Copies the summary of an 8-byte block. */
void block_describe(const Block *block, Deferred *out);

/* Checks that a block from outside decodes, to values that its summary describes. Its `size` must
 * already be known to be at least a header's, and to lie within the bytes at hand. */
MUST_USE bool block_verify(const Block *block, Type type, Encoder *encoder, Budget *budget, Error *err);
/* The same for a stored block, whose header must be full. Its sum of doubles and its spread are computed afresh: their
 * rounding depends on the order of additions, which is no part of the format. */
MUST_USE bool block_adopt(Block *block, Type type, Encoder *encoder, Budget *budget, Error *err);

const char *codec_name(Codec codec);
