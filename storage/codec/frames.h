/* Frame of reference, on which the other codecs rest. Each frame of 32 integers has a base and a bit width of its own,
 * so a change of level widens one frame and not the block. A few stray values are taken out and stored as patches. */
#pragma once
#include "storage/base/mask.h"
#include "storage/codec/codec_kernels.h"

enum { MAX_FRAMES = BATCH_ROWS / FRAME_ROWS, MAX_PATCHES = BATCH_ROWS / 4 };

/* Values that replace whatever is decoded at their positions. */
typedef struct {
    size_t count;
    int64_t positions[MAX_PATCHES], values[MAX_PATCHES];
} Patches;

typedef struct {
    size_t count, size; /* The size, in bytes, is a close estimate. */
    int64_t low;
    uint8_t base_shift, base_width;
    uint8_t widths[MAX_FRAMES];
    int64_t bases[MAX_FRAMES]; /* Above `low`, in units of 1 << base_shift. */
} FrameLayout;

/* How a list would be stored, worked out first so that the smallest of several can be chosen. */
typedef struct {
    FrameLayout layout;
    Patches patches;
    int64_t values[BATCH_ROWS];
} FramePlan;

/* Plans the first `count` of `plan->values`, at least one, and changes those that it patches. Returns the size. */
size_t frames_plan(FramePlan *plan, size_t count);
/* A quick estimate of the size without patches. */
size_t frames_unpatched_size(const int64_t *values, size_t count);
/* These return the end of what they wrote. */
uint8_t *frames_write(const FramePlan *plan, uint8_t *out);
uint8_t *patches_write(const Patches *patches, uint8_t *out);

/* `out` needs room for `count` rounded up to 8. */
MUST_USE bool frames_read(Cursor *in, size_t count, int64_t *out);
/* The same, but each value is added to those before it and to `start`. */
MUST_USE bool frames_read_sums(Cursor *in, size_t count, int64_t start, int64_t *out);
MUST_USE bool patches_apply(Cursor *in, size_t count, int64_t *values);
