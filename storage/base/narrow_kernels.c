#include "storage/base/narrow_kernels.h"
#include "storage/base/types.h"
#include "storage/base/vector_kernels.h"

static ALWAYS_INLINE uint64_t offset_at(const void *data, size_t index, size_t width) {
    switch (width) {
    case 0: return 0;
    case 1: return ((const uint8_t *)data)[index];
    case 2: return ((const uint16_t *)data)[index];
    case 4: return ((const uint32_t *)data)[index];
    default: return ((const uint64_t *)data)[index];
    }
}

static ALWAYS_INLINE void write_as(Narrow array, size_t begin, const uint64_t *restrict values, size_t count,
                                   size_t width) {
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = values[i] - array.base;
        if (width == 1)
            ((uint8_t *)array.data)[begin + i] = (uint8_t)offset;
        else if (width == 2)
            ((uint16_t *)array.data)[begin + i] = (uint16_t)offset;
        else if (width == 4)
            ((uint32_t *)array.data)[begin + i] = (uint32_t)offset;
        else
            ((uint64_t *)array.data)[begin + i] = offset;
    }
}

static void write_range(Narrow array, size_t begin, const uint64_t *values, size_t count) {
    switch (array.width) {
    case 0: break;
    case 1: write_as(array, begin, values, count, 1); break;
    case 2: write_as(array, begin, values, count, 2); break;
    case 4: write_as(array, begin, values, count, 4); break;
    default: write_as(array, begin, values, count, 8);
    }
}

static ALWAYS_INLINE void read_as(Narrow array, size_t begin, size_t count, uint64_t *restrict out, size_t width) {
    for (size_t i = 0; i < count; i++)
        out[i] = array.base + offset_at(array.data, begin + i, width);
}

static void read_range(Narrow array, size_t begin, size_t count, uint64_t *out) {
    switch (array.width) {
    case 0: read_as(array, begin, count, out, 0); break;
    case 1: read_as(array, begin, count, out, 1); break;
    case 2: read_as(array, begin, count, out, 2); break;
    case 4: read_as(array, begin, count, out, 4); break;
    default: read_as(array, begin, count, out, 8);
    }
}

static ALWAYS_INLINE void gather_as(Narrow array, const uint32_t *indexes, size_t count, uint64_t *restrict out,
                                    size_t width) {
    for (size_t i = 0; i < count; i++)
        out[i] = array.base + offset_at(array.data, indexes[i] == UINT32_MAX ? 0 : indexes[i], width);
}

static bool gather(Narrow array, const uint32_t *indexes, size_t count, uint64_t *out) {
    switch (array.width) {
    case 0: gather_as(array, indexes, count, out, 0); break;
    case 1: gather_as(array, indexes, count, out, 1); break;
    case 2: gather_as(array, indexes, count, out, 2); break;
    case 4: gather_as(array, indexes, count, out, 4); break;
    default: gather_as(array, indexes, count, out, 8);
    }
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = MAX(highest, indexes[i]);
    return highest == UINT32_MAX;
}

static ALWAYS_INLINE uint64_t bits_of(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Not zero unless the value is whole. */
static ALWAYS_INLINE uint64_t round_off(double value, int64_t *out) {
    double rounded = value + ROUNDER;
    *out = (int64_t)(bits_of(rounded) - bits_of(ROUNDER));
    return (bits_of(rounded - ROUNDER) ^ bits_of(value)) | (bits_of(rounded) ^ bits_of(ROUNDER)) >> 52;
}

static bool from_doubles(const double *restrict values, size_t count, int64_t *restrict out) {
    uint64_t faults = 0;
    if (count > 0 && round_off(values[0], out) != 0)
        return false;
    for (size_t i = 0; i < count; i++)
        faults |= round_off(values[i], &out[i]);
    return faults == 0;
}

static ALWAYS_INLINE void read_doubles_as(Narrow array, size_t begin, size_t count, double *restrict out,
                                          size_t width) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = array.base + bits_of(ROUNDER) + offset_at(array.data, begin + i, width);
        double rounded = 0;
        memcpy(&rounded, &bits, sizeof rounded);
        out[i] = rounded - ROUNDER;
    }
}

static void read_as_doubles(Narrow array, size_t begin, size_t count, double *out) {
    switch (array.width) {
    case 0: read_doubles_as(array, begin, count, out, 0); break;
    case 1: read_doubles_as(array, begin, count, out, 1); break;
    case 2: read_doubles_as(array, begin, count, out, 2); break;
    case 4: read_doubles_as(array, begin, count, out, 4); break;
    default: read_doubles_as(array, begin, count, out, 8);
    }
}

const NarrowKernels KERNELS(narrow_kernels) = {write_range, read_range, gather, from_doubles, read_as_doubles};
