/* Lists of up to BATCH_ROWS integers or doubles, without NULLs, each in the smallest codec for it. */
#pragma once
#include "storage/codec/frames.h"

/* Stored files hold these numbers: add at the end. */
typedef enum __attribute__((packed)) {
    CODEC_CONSTANT,
    CODEC_STRIDE,
    CODEC_FRAMES,
    CODEC_DELTA,
    CODEC_DICTIONARY,
    CODEC_DIVISOR,
    CODEC_DECIMAL,
    CODEC_TEXT,
    CODEC_LZ4,
    CODEC_COUNT,
    CODEC_UNKNOWN = CODEC_COUNT
} Codec;

enum {
    MAX_DICTIONARY = BATCH_ROWS / 4,
    /* The values at full width, patches on two levels at the same, and headers. */
    NUMBERS_BYTES_MAX = 8 * BATCH_ROWS + 2 * 10 * MAX_PATCHES + 1024
};

/* Scratch space, too large for a stack. */
typedef struct {
    FramePlan plain, delta;
    Patches inexact;
    int64_t decimals[BATCH_ROWS], quotients[BATCH_ROWS], codes[BATCH_ROWS], dictionary[MAX_DICTIONARY];
    uint8_t trial[NUMBERS_BYTES_MAX];
} NumberEncoder;

/* These write at most NUMBERS_BYTES_MAX, of which the first is the Codec, and return the end. `count` is not 0.
 * `known` is CODEC_UNKNOWN, or the `numbers_packing` of much the same values, which saves trying the alternatives. */
uint8_t *integers_write(NumberEncoder *encoder, const int64_t *values, size_t count, Codec known, uint8_t *out);
uint8_t *doubles_write(NumberEncoder *encoder, const double *values, size_t count, Codec known, uint8_t *out);
/* CODEC_FRAMES or CODEC_DELTA, if the list comes down to that; else CODEC_UNKNOWN. */
Codec numbers_packing(Cursor in);

/* Reads either. `out` needs room for `count` rounded up to 8. */
MUST_USE bool numbers_read(Cursor *in, size_t count, int64_t *out);
/* The same for a list of CODEC_DECIMAL, which it leaves as integers that are to be divided by `*power`. If some values
 * are no such decimals, it gives doubles and a power of 0. */
MUST_USE bool numbers_read_digits(Cursor *in, size_t count, int64_t *out, double *power);
/* The same for the integers' differences. `out[0]` means nothing. */
bool numbers_read_steps(Cursor *in, size_t count, int64_t *out);
