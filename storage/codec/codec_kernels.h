/* The loops behind the codecs. Arithmetic on values wraps, and every instruction set gives the same bits. */
#pragma once
#include "storage/base/isa.h"
#include "storage/codec/cursor.h"

enum { FRAME_ROWS = 32 };

static inline int64_t minus(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }

typedef struct {
    int64_t min, max;
    Int128 sum;
    bool ascending;
} IntegerSummary;

typedef struct {
    double min, max, sum;
    bool ascending;
} DoubleSummary;

typedef struct {
    /* Reads frames: value i is `bases[f]` plus the next `widths[f]` bits, for f = i / FRAME_ROWS. `out` needs room for
     * `count` rounded up to 8. */
    bool (*unpack)(Cursor *in, const uint8_t *widths, const int64_t *bases, size_t count, int64_t *out);
    /* The same and `running_sum` at once, for small steps that no patches follow. Else false, with nothing read. */
    bool (*unpack_sums)(Cursor *in, const uint8_t *widths, const int64_t *bases, size_t count, int64_t start,
                        int64_t *out);
    /* Writes one frame, and returns its end. */
    uint8_t *(*pack)(const int64_t *values, size_t count, int64_t base, unsigned width, uint8_t *out);
    void (*frame_bounds)(const int64_t *values, size_t count, int64_t *mins, int64_t *maxes);
    /* Flags, with a 1, each value that lies far from both its neighbours while they lie close together. */
    void (*find_spikes)(const int64_t *values, size_t count, uint8_t *flags);
    /* The first `count` of `values[i + 1] - values[i]`. Returns whether all are equal. */
    bool (*steps)(const int64_t *values, size_t count, int64_t *out);
    /* In place. `values` needs room for `count` rounded up to 8. */
    void (*running_sum)(int64_t *values, size_t count, int64_t start);
    /* The reverse, in place. */
    void (*differences)(int64_t *values, size_t count, int64_t start);
    void (*scale)(int64_t *values, size_t count, int64_t factor, int64_t offset);
    void (*stride)(int64_t *out, size_t count, int64_t step, int64_t start);
    /* Keeps the low 16 bits of each value, but gives nothing above `most`. */
    void (*narrow)(const int64_t *values, size_t count, uint16_t most, uint16_t *out);
    /* Finds the bounds of the codes, and how far each lies above the lowest, in 16 bits. */
    void (*code_offsets)(const uint32_t *codes, size_t count, uint32_t *low, uint32_t *high, uint16_t *out);
    /* Multiplies by `power` and rounds. Flags each value that `from_digits` would not give back exactly. */
    void (*to_decimal)(const double *values, size_t count, double power, int64_t *out, uint8_t *flags);
    /* Of `values[i] ^ flip`, so that unsigned values can be ordered as signed ones. */
    IntegerSummary (*summarise_integers)(const int64_t *values, size_t count, int64_t flip);
    /* In SQL's order. */
    DoubleSummary (*summarise_doubles)(const double *values, size_t count);
    /* The sum of squared deviations from the mean, given a `pivot` close to it. */
    double (*integer_spread)(const int64_t *values, size_t count, int64_t pivot);
    double (*double_spread)(const double *values, size_t count, double pivot);
} CodecKernels;

DECLARE_KERNELS(CodecKernels, codec_kernels)
