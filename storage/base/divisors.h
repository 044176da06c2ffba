/* Times and many counts move in steps of one size, and take fewer bits once that is divided out. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* The inverse of an odd number modulo 2^64, by Newton's method. Multiplying by it divides exactly. */
static inline uint64_t inverse_of(uint64_t odd) {
    uint64_t inverse = odd;
    for (int i = 0; i < 5; i++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

/* Of the distances from the first value, modulo 2^64; 0 if all are equal. Most lists reach 1 within a few values. */
static inline uint64_t common_divisor(const int64_t *values, size_t count) {
    uint64_t divisor = 0;
    for (size_t i = 1; i < count && divisor != 1; i++) {
        uint64_t step = (uint64_t)values[i] - (uint64_t)values[0], rest = (int64_t)step < 0 ? -step : step;
        while (divisor != 0 && rest % divisor != 0) {
            uint64_t smaller = rest % divisor;
            rest = divisor;
            divisor = smaller;
        }
        divisor = divisor != 0 ? divisor : rest;
    }
    return divisor;
}
