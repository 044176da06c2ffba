#include "storage/read/counter_kernels.h"
#include "storage/base/types.h"

/* Before AVX-512 there is no vector conversion. Below 2^52, an integer's bits in this double add it to its value. */
static ALWAYS_INLINE double small_to_float(uint64_t value) {
    const Datum magic = {.f = 0x1p52};
    return (Datum){.u = magic.u | value}.f - magic.f;
}

static void gaps(const int64_t *restrict times, size_t count, uint64_t span, int64_t unit, double *restrict out) {
    double micros = (double)(unit == 1 ? 1 : unit / 1000);
    if (span >> 52 == 0) {
        for (size_t i = 0; i < count; i++)
            out[i] = small_to_float((uint64_t)(times[i + 1] - times[i])) * micros;
    } else {
        for (size_t i = 0; i < count; i++)
            out[i] = (double)((uint64_t)times[i + 1] - (uint64_t)times[i]) * micros;
    }
    for (size_t i = 0; unit == 1 && i < count; i++)
        out[i] /= 1000;
}

static bool durations(const double *restrict seconds, size_t count, double *restrict out) {
    size_t valid = 0;
    for (size_t i = 0; i < count; i++) {
        out[i] = seconds[i] * MICROS_PER_SECOND;
        valid += (out[i] > 0) & (out[i] < 0x1p62);
    }
    return valid == count;
}

static uint64_t longest_gap(const int64_t *times, size_t count) {
    uint64_t longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = MAX(longest, (uint64_t)times[i + 1] - (uint64_t)times[i]);
    return longest;
}

const CounterKernels KERNELS(counter_kernels) = {gaps, durations, longest_gap};
