/* Arrays of 64-bit values, held as offsets from a base in as few whole bytes as they need. */
#pragma once
#include "storage/base/isa.h"

typedef struct {
    void *data;
    uint64_t base;
    uint8_t width; /* Bytes for each value: 0, 1, 2, 4 or 8. */
} Narrow;

static inline uint8_t narrow_width(uint64_t range) {
    return range == 0 ? 0 : range <= UINT8_MAX ? 1 : range <= UINT16_MAX ? 2 : range <= UINT32_MAX ? 4 : 8;
}

typedef struct {
    /* Values that do not fit are cut short. */
    void (*write)(Narrow array, size_t begin, const uint64_t *values, size_t count);
    void (*read)(Narrow array, size_t begin, size_t count, uint64_t *out);
    /* An index of UINT32_MAX reads the first value instead. Returns whether there was one. */
    bool (*gather)(Narrow array, const uint32_t *indexes, size_t count, uint64_t *out);
    /* Whether all the doubles are whole numbers below 2^51, and none is -0. Then `out` has them as integers. */
    bool (*from_doubles)(const double *values, size_t count, int64_t *out);
    /* As `read`, of such integers. */
    void (*read_as_doubles)(Narrow array, size_t begin, size_t count, double *out);
} NarrowKernels;

DECLARE_KERNELS(NarrowKernels, narrow_kernels)
