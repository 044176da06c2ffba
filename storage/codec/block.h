/* Up to BATCH_ROWS values of one column, encoded, after a summary of them. A block is plain bytes, the same in memory
 * and on disk, and must be followed by CODEC_SLACK bytes that can be read. */
#pragma once
#include "storage/base/buffer.h"
#include "storage/base/decimals.h"
#include "storage/codec/numbers.h"
#include "storage/codec/present_values.h"

enum { MAX_BLOCK_TEXT = 1 << 30 };

typedef struct __attribute__((packed)) Block {
    uint32_t size; /* In bytes, with this header. */
    uint16_t rows, present;
    Codec codec;       /* The outermost. */
    uint8_t ascending; /* Whether no value is below the one before it. */
    /* For 8-byte types, leaving out NULLs. A double is held as its bits, and its sum in `sum_low`. */
    int16_t sum_high;
    uint64_t sum_low;
    int64_t min, max, first, last;
    double spread;  /* The sum of squared deviations from the mean; negative if unknown. */
    uint8_t data[]; /* A bit for each row that is NULL, if some but not all are; then the other rows' values. */
} Block;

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

static inline Int128 block_sum(const Block *block) {
    return (Int128)((UInt128)(Int128)block->sum_high << 64 | block->sum_low);
}
/* Copies the summary of an 8-byte block. */
void block_describe(const Block *block, Deferred *out);

/* Checks that a block from outside decodes, to values that its summary describes. Its `size` must
 * already be known to be at least a header's, and to lie within the bytes at hand. */
MUST_USE bool block_verify(const Block *block, Type type, Encoder *encoder, Budget *budget, Error *err);
/* The same for a stored block, but its sum of doubles and its spread are computed afresh. Their rounding depends on the
 * order of additions, which is no part of the format. */
MUST_USE bool block_adopt(Block *block, Type type, Encoder *encoder, Budget *budget, Error *err);

const char *codec_name(Codec codec);
