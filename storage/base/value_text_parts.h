/* The parts of value_text.h. Each writer returns the end of what it wrote, and may scribble on what is left of
 * DATUM_TEXT_MAX bytes. */
#pragma once
#include "storage/base/value_text.h"

/* For the table of types. */
ParseFunction parse_boolean, parse_integer, parse_float, parse_datetime, parse_interval;
FormatFunction format_boolean, format_integer, format_float, format_text, format_datetime, format_interval,
    format_array_briefly;

/* Whether `value`, which was read from the decimal `number`, gives back all its digits. 0.1 does, and 2^53 + 1 does
 * not. */
bool double_keeps_digits(double value, Text number);

static inline Text text_written(const char *start, const char *end) { return (Text){start, (size_t)(end - start)}; }

/* The eight digits of a value below 10^8, first in the lowest byte. Each step halves every field at once. */
static ALWAYS_INLINE uint64_t eight_digits(uint32_t value) {
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t high = fours * 10486 >> 20 & 0x0000007f0000007f, twos = high | (fours - high * 100) << 16;
    high = twos * 103 >> 10 & 0x000f000f000f000f;
    return (high | (twos - high * 10) << 8) + 0x3030303030303030;
}

/* `value` is below 100. */
static inline char *write_two_digits(char *out, uint32_t value) {
    out[0] = (char)('0' + value / 10);
    out[1] = (char)('0' + value % 10);
    return out + 2;
}
char *write_unsigned(char *out, uint64_t value);
/* With zeros in front, up to `width` digits; at most 20. */
char *write_padded(char *out, uint64_t value, size_t width);
char *write_integer(char *out, Int128 value);
char *write_double(char *out, double value);
/* HH:MM:SS, and the fraction if there is one. */
char *write_clock(char *out, uint64_t micros);
char *write_timestamp(char *out, int64_t timestamp);
char *write_zoned_timestamp(char *out, int64_t timestamp);
