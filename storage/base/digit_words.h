/* Decimal digits, eight at a time. A word holds eight characters, with the first in its lowest byte. */
#pragma once
#include <stdint.h>

/* Turns each digit into its value. The functions below take the result. */
static inline uint64_t digit_word_of(uint64_t characters) { return characters ^ 0x3030303030303030; }

/* Not zero if any byte was no digit. Its lowest set bit lies in the first such byte. */
static inline uint64_t digit_word_faults(uint64_t digits) {
    return (digits | (digits + 0x7676767676767676)) & 0x8080808080808080;
}

static inline uint64_t digit_word_value(uint64_t digits) {
    digits = (digits * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
    digits = (digits * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
    return digits * (UINT64_C(10000) << 32 | 1) >> 32;
}
