#include "sql/functions/text/digit_kernels.h"
#include "storage/base/mask.h"
#include "storage/base/value_text_parts.h"

enum { EIGHT_DIGITS = 100000000 };

/* For a value below 10^8. */
static ALWAYS_INLINE uint32_t digit_count(uint32_t value) {
    static const uint32_t powers[] = {10, 100, 1000, 10000, 100000, 1000000, 10000000};
    uint32_t count = 1;
#pragma GCC unroll 7
    for (size_t i = 0; i < COUNT_OF(powers); i++)
        count += (powers[i] - 1 - value) >> 31;
    return count;
}

/* `parts` is a constant: how many groups of eight digits the values need. The texts are written from the last to the
 * first, each with its leading zeros, which the one before then overwrites. */
static ALWAYS_INLINE void write_in_parts(size_t parts, const int64_t *values, size_t count, char *end, Text *out) {
    uint32_t groups[3][BATCH_ROWS], sizes[BATCH_ROWS];
    uint64_t digits[3][BATCH_ROWS];
    for (size_t i = 0; i < count; i++) {
        uint64_t rest = values[i] < 0 ? -(uint64_t)values[i] : (uint64_t)values[i];
        for (size_t part = 0; part + 1 < parts; part++, rest /= EIGHT_DIGITS)
            groups[part][i] = (uint32_t)(rest % EIGHT_DIGITS);
        groups[parts - 1][i] = (uint32_t)rest;
    }
    for (uint32_t part = 0; part < parts; part++) {
        for (size_t i = 0; i < count; i++)
            digits[part][i] = eight_digits(groups[part][i]);
        for (size_t i = 0; i < count; i++) {
            uint32_t through_part = 8 * part + digit_count(groups[part][i]), before = part > 0 ? sizes[i] : 1;
            sizes[i] = groups[part][i] != 0 ? through_part : before;
        }
    }
    for (size_t i = count; i-- > 0;) {
        size_t size = sizes[i];
        for (size_t part = 0; part < parts; part++)
            memcpy(end - 8 * (part + 1), &digits[part][i], 8);
        *(end - size - 1) = '-';
        size += values[i] < 0;
        end -= size;
        out[i] = (Text){end, size};
    }
}

static void write_integers(const int64_t *values, size_t count, char *room, Text *out) {
    uint64_t greatest = 0;
    for (size_t i = 0; i < count; i++)
        greatest = MAX(greatest, values[i] < 0 ? -(uint64_t)values[i] : (uint64_t)values[i]);
    char *end = room + count * INTEGER_TEXT_ROOM;
    if (greatest < EIGHT_DIGITS)
        write_in_parts(1, values, count, end, out);
    else if (greatest / EIGHT_DIGITS < EIGHT_DIGITS)
        write_in_parts(2, values, count, end, out);
    else
        write_in_parts(3, values, count, end, out);
}

const DigitKernels KERNELS(digit_kernels) = {write_integers};
