/* Numbers to and from text. Floating point is converted exactly in 128-bit integers for the magnitudes that
 * measurements have, and by the C library, which is many times slower, beyond them. The library is never shown a
 * decimal point, and its own is ignored, so the locale cannot matter. */
#include "storage/base/text_scan.h"
#include "storage/base/value_range.h"
#include "storage/base/value_text_parts.h"
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* digits * 10^exponent */
typedef struct {
    uint64_t digits;
    int exponent;
} Decimal;

enum { LARGEST_POWER = 27 };
static const uint64_t powers_of_five[LARGEST_POWER + 1] = {1,
                                                           5,
                                                           25,
                                                           125,
                                                           625,
                                                           3125,
                                                           15625,
                                                           78125,
                                                           390625,
                                                           1953125,
                                                           9765625,
                                                           48828125,
                                                           244140625,
                                                           1220703125,
                                                           6103515625,
                                                           30517578125,
                                                           152587890625,
                                                           762939453125,
                                                           3814697265625,
                                                           19073486328125,
                                                           95367431640625,
                                                           476837158203125,
                                                           2384185791015625,
                                                           11920928955078125,
                                                           59604644775390625,
                                                           298023223876953125,
                                                           1490116119384765625,
                                                           7450580596923828125};

static uint64_t power_of_ten(unsigned exponent) { return powers_of_five[exponent] << exponent; }

static size_t digit_count(uint64_t value) {
    unsigned guess = bit_width(value | 1) * 1233 >> 12; /* log10(2) */
    return guess + ((value | 1) >= power_of_ten(guess));
}

static ALWAYS_INLINE char *write_last_digits(char *out, uint64_t value, size_t count) {
    uint64_t word = eight_digits((uint32_t)value) >> (64 - 8 * count);
    memcpy(out, &word, 8);
    return out + count;
}

/* `value` is below 10^8. */
static ALWAYS_INLINE char *write_small(char *out, uint64_t value) {
    uint64_t word = eight_digits((uint32_t)value);
    unsigned zeros = (unsigned)__builtin_ctzll((word ^ 0x3030303030303030) | UINT64_C(1) << 56) / 8;
    word >>= 8 * zeros;
    memcpy(out, &word, 8);
    return out + 8 - zeros;
}

char *write_padded(char *out, uint64_t value, size_t width) {
    size_t count = digit_count(value);
    count = MAX(count, width);
    if (count <= 8)
        return write_last_digits(out, value, count);
    uint64_t high = value / 100000000;
    if (count > 16)
        out = write_last_digits(write_last_digits(out, high / 100000000, count - 16), high % 100000000, 8);
    else
        out = write_last_digits(out, high, count - 8);
    return write_last_digits(out, value % 100000000, 8);
}

char *write_unsigned(char *out, uint64_t value) {
    return value < 100000000 ? write_small(out, value) : write_padded(out, value, 1);
}

char *write_integer(char *out, Int128 value) {
    *out = '-';
    out += value < 0;
    UInt128 magnitude = value < 0 ? -(UInt128)value : (UInt128)value;
    if (magnitude <= UINT64_MAX)
        return write_unsigned(out, (uint64_t)magnitude);
    out = write_unsigned(out, (uint64_t)(magnitude / power_of_ten(19)));
    return write_padded(out, (uint64_t)(magnitude % power_of_ten(19)), 19);
}

/* value * 2^twos / 10^tens, rounded down, with the lowest bit set if that lost anything. */
static ALWAYS_INLINE uint64_t scale_to_odd(uint64_t value, int twos, int tens) {
    twos -= tens;
    if (tens > 0) {
        UInt128 shifted = (UInt128)value << twos;
        return (uint64_t)(shifted / powers_of_five[tens]) | (shifted % powers_of_five[tens] != 0);
    }
    UInt128 product = (UInt128)value * powers_of_five[-tens];
    return twos >= 0 ? (uint64_t)product << twos : (uint64_t)(product >> -twos) | (product << (128 + twos) != 0);
}

/* Giulietti's Schubfach method. Scaled by the right power of ten, the gap between the value's neighbours holds at
 * least one whole number and at most one multiple of ten. That multiple, or else the nearest, is the answer.
 * All is counted in quarters. False if the power is not in the table. */
static bool shortest_exactly(double value, int precision, Decimal *out) {
    uint64_t bits = (Datum){.f = value}.u, fraction = bits & ((UINT64_C(1) << 52) - 1);
    uint64_t quarters = (fraction | UINT64_C(1) << 52) >> (53 - precision) << 2;
    int twos = (int)(bits >> 52) - 1022 - precision;
    bool lopsided = fraction == 0; /* Below a power of two, the neighbour is half as far. */
    int tens = (twos * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    if (abs(tens) > LARGEST_POWER)
        return false;
    uint64_t low = scale_to_odd(quarters - 2 + lopsided, twos, tens), high = scale_to_odd(quarters + 2, twos, tens);
    uint64_t middle = scale_to_odd(quarters, twos, tens), whole = middle / 4, tenth = whole / 10;
    bool down_fits = low < tenth * 40, up_fits = tenth * 40 + 40 < high;
    if (down_fits != up_fits) {
        *out = (Decimal){tenth + up_fits, tens + 1};
        return true;
    }
    down_fits = low < whole * 4;
    up_fits = whole * 4 + 4 < high;
    bool nearer_up = middle % 4 > 2 || (middle % 4 == 2 && whole % 2 == 1);
    *out = (Decimal){whole + (down_fits != up_fits ? up_fits : nearer_up), tens};
    return true;
}

static double read_by_library(const char *text, Type type) {
    return type == TYPE_REAL ? (double)strtof(text, NULL) : strtod(text, NULL);
}

static Decimal shortest_by_trial(double value, Type type) {
    int count = type == TYPE_REAL || !isnormal(value) ? 1 : 15; /* Any fewer show as zeros at the end of 15. */
    for (;; count++) {
        char text[48], *at = text;
        snprintf(text, sizeof text, "%.*e", count - 1, value);
        Decimal decimal = {0};
        for (; *at != 'e'; at++)
            decimal.digits = ascii_is_digit(*at) ? decimal.digits * 10 + (uint64_t)(*at - '0') : decimal.digits;
        decimal.exponent = (int)strtol(at + 1, NULL, 10) - (count - 1);
        snprintf(text, sizeof text, "%llue%d", (unsigned long long)decimal.digits, decimal.exponent);
        if (count == 17 || read_by_library(text, type) == value)
            return decimal;
    }
}

static ALWAYS_INLINE void drop_zeros(Decimal *decimal, unsigned count) {
    if (decimal->digits % power_of_ten(count) == 0)
        *decimal = (Decimal){decimal->digits / power_of_ten(count), decimal->exponent + (int)count};
}

static Decimal shortest(double value, Type type) {
    Decimal decimal;
    if (!shortest_exactly(value, type == TYPE_REAL ? 24 : 53, &decimal))
        decimal = shortest_by_trial(value, type);
    if (decimal.digits % 10 == 0) {
        drop_zeros(&decimal, 16);
        drop_zeros(&decimal, 8);
        drop_zeros(&decimal, 4);
        drop_zeros(&decimal, 2);
        drop_zeros(&decimal, 1);
    }
    return decimal;
}

/* `after` of the digits go after the point. */
static char *write_with_point(char *out, uint64_t digits, unsigned after) {
    if (after == 0)
        return write_unsigned(out, digits);
    uint64_t whole = after > 17 ? 0 : digits / power_of_ten(after);
    out = write_unsigned(out, whole);
    *out++ = '.';
    return write_padded(out, digits - whole * power_of_ten(after), after);
}

static char *write_float(char *out, double value, Type type) {
    if (isnan(value))
        return stpcpy(out, "NaN");
    *out = '-';
    out += signbit(value) != 0;
    value = fabs(value);
    if (isinf(value))
        return stpcpy(out, "Infinity");
    bool plain = value < (type == TYPE_REAL ? 1e6 : 1e15);
    if (plain && value == (double)(int64_t)value)
        return write_unsigned(out, (uint64_t)(int64_t)value);
    Decimal decimal = shortest(value, type);
    int after_first = (int)digit_count(decimal.digits) - 1, exponent = decimal.exponent + after_first;
    if (plain && exponent >= -4)
        return write_with_point(out, decimal.digits, (unsigned)-decimal.exponent);
    out = write_with_point(out, decimal.digits, (unsigned)after_first);
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    return write_padded(out, (uint64_t)abs(exponent), 2);
}

/* Most measurements have at most 8 digits before the point and 7 after. No two such decimals are the same double, so
 * one that reads back is the shortest. */
char *write_double(char *out, double value) {
    enum { SCALE = 10000000 };
    double magnitude = fabs(value) < 1e8 && fabs(value) >= 1e-4 ? fabs(value) : 0;
    int64_t whole = (int64_t)magnitude, scaled = (int64_t)(magnitude * SCALE + 0.5);
    bool is_whole = (double)whole == fabs(value);
    if (!is_whole && (double)scaled / SCALE != fabs(value))
        return write_float(out, value, TYPE_DOUBLE);
    *out = '-';
    out = write_small(out + (signbit(value) != 0), (uint64_t)whole);
    if (is_whole)
        return out;
    uint64_t fraction = eight_digits((uint32_t)(scaled - whole * SCALE));
    size_t zeros = (size_t)__builtin_clzll(fraction ^ 0x3030303030303030) / 8;
    fraction ^= '0' ^ '.';
    memcpy(out, &fraction, 8);
    return out + 8 - zeros;
}

Text format_float(Type type, Datum datum, char buffer[DATUM_TEXT_MAX]) {
    return text_written(buffer, type == TYPE_REAL ? write_float(buffer, datum.f, type) : write_double(buffer, datum.f));
}

Text format_integer(Type type, Datum datum, char buffer[DATUM_TEXT_MAX]) {
    return text_written(buffer, write_integer(buffer, datum_to_integer(type, datum)));
}

static bool take_minus(Text *text) {
    bool negative = text->size > 0 && text->data[0] == '-';
    *text = text_from(*text, negative || (text->size > 0 && text->data[0] == '+'));
    return negative;
}

static unsigned digit_value(char c) {
    char lower = (char)(c | 0x20);
    return ascii_is_digit(c) ? (unsigned)(c - '0') : lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : 16;
}

static ParseStatus read_integer(Text text, Int128 *out) {
    bool negative = take_minus(&text), overflow = false;
    unsigned base = text.size > 2 && text.data[0] == '0' && (text.data[1] | 0x20) == 'x' ? 16 : 10;
    size_t at = base == 16 ? 2 : 0;
    uint64_t head = 0;
    for (; base == 10 && at < MIN(text.size, 19) && ascii_is_digit(text.data[at]); at++)
        head = head * 10 + (uint64_t)(text.data[at] - '0');
    UInt128 magnitude = head;
    for (; at < text.size && digit_value(text.data[at]) < base; at++) {
        overflow |= __builtin_mul_overflow(magnitude, base, &magnitude);
        overflow |= __builtin_add_overflow(magnitude, digit_value(text.data[at]), &magnitude);
    }
    if (at == 0 || at < text.size)
        return PARSE_SYNTAX;
    *out = (Int128)(negative ? -magnitude : magnitude);
    return overflow || magnitude > (UInt128)NUMERIC_MAX + negative ? PARSE_RANGE : PARSE_OK;
}

/* The nearest double, if the power is in the table. */
static bool decimal_to_double(Decimal decimal, double *out) {
    unsigned power = (unsigned)abs(decimal.exponent);
    if (power > LARGEST_POWER)
        return false;
    if (decimal.digits < UINT64_C(1) << 53 && power <= 18) { /* Both are exact, so there is one rounding. */
        double digits = (double)(int64_t)decimal.digits, scale = (double)(int64_t)power_of_ten(power);
        *out = decimal.exponent < 0 ? digits / scale : digits * scale;
    } else if (decimal.exponent >= 0) {
        *out = ldexp((double)((UInt128)decimal.digits * powers_of_five[power]), (int)power);
    } else {
        int shift = 62 + (int)bit_width(powers_of_five[power]) - (int)bit_width(decimal.digits);
        *out = ldexp((double)scale_to_odd(decimal.digits, shift + (int)power, (int)power), -shift - (int)power);
    }
    return true;
}

/* `digits` may hold a point, which counts for nothing. No more than 768 of them can affect the result. */
static double read_long_float(Text digits, int64_t exponent, Type type) {
    enum { KEPT = 780 };
    char text[KEPT + 32];
    size_t size = 0;
    for (size_t i = 0; i < digits.size; i++) {
        char c = digits.data[i];
        if (c == '.' || (size == 0 && c == '0'))
            continue;
        if (size < KEPT) {
            text[size++] = c;
        } else {
            text[KEPT - 1] = (char)(text[KEPT - 1] | (c != '0'));
            exponent++;
        }
    }
    snprintf(text + size, sizeof text - size, "e%lld", (long long)exponent);
    return read_by_library(text, type);
}

static ParseStatus parse_exponent(Text text, int64_t *exponent) {
    if ((text.data[0] | 0x20) != 'e')
        return PARSE_SYNTAX;
    text = text_from(text, 1);
    bool negative = take_minus(&text);
    int64_t value = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!ascii_is_digit(text.data[i]))
            return PARSE_SYNTAX;
        value = MIN(value * 10 + text.data[i] - '0', INT32_MAX);
    }
    *exponent += negative ? -value : value;
    return text.size > 0 ? PARSE_OK : PARSE_SYNTAX;
}

static ParseStatus parse_magnitude(Text text, Type type, double *out) {
    uint64_t digits = 0;
    size_t at = 0, point = SIZE_MAX, significant = 0;
    for (; at < text.size; at++) {
        if (ascii_is_digit(text.data[at])) {
            digits = digits * 10 + (uint64_t)(text.data[at] - '0');
            significant += significant > 0 || text.data[at] != '0';
        } else if (text.data[at] == '.' && point == SIZE_MAX) {
            point = at;
        } else {
            break;
        }
    }
    if (at == (point != SIZE_MAX)) {
        *out = text_is(text, "nan") ? NAN : INFINITY;
        return isnan(*out) || text_is(text, "inf") || text_is(text, "infinity") ? PARSE_OK : PARSE_SYNTAX;
    }
    int64_t exponent = point == SIZE_MAX ? 0 : -(int64_t)(at - point - 1);
    if (at < text.size && parse_exponent(text_from(text, at), &exponent) != PARSE_OK)
        return PARSE_SYNTAX;
    *out = 0;
    if (significant == 0)
        return PARSE_OK;
    if (significant > 19 || llabs(exponent) > INT16_MAX || !decimal_to_double((Decimal){digits, (int)exponent}, out))
        *out = read_long_float((Text){text.data, at}, exponent, type);
    if (type == TYPE_REAL)
        *out = (float)*out;
    return isinf(*out) || *out == 0 ? PARSE_RANGE : PARSE_OK;
}

ParseStatus parse_integer(Type type, Text text, Datum *out) {
    Int128 value = 0;
    ParseStatus status = read_integer(text, &value);
    return status == PARSE_OK && !datum_from_integer(type, value, out) ? PARSE_RANGE : status;
}

ParseStatus parse_float(Type type, Text text, Datum *out) {
    bool negative = take_minus(&text);
    ParseStatus status = parse_magnitude(text, type, &out->f);
    if (negative)
        out->f = -out->f;
    return status;
}

enum { MOST_DOUBLE_DIGITS = 400 };

/* Those before any exponent, without zeros at either end. */
static Text significant_digits(Text number, char out[MOST_DOUBLE_DIGITS]) {
    size_t count = 0, significant = 0;
    for (const char *at = number.data; at < number.data + number.size && *at != 'e' && count < MOST_DOUBLE_DIGITS; at++)
        if (*at >= (count > 0 ? '0' : '1') && *at <= '9') {
            out[count++] = *at;
            significant = *at != '0' ? count : significant;
        }
    return (Text){out, significant};
}

bool double_keeps_digits(double value, Text number) {
    char given[MOST_DOUBLE_DIGITS], kept[MOST_DOUBLE_DIGITS], printed[MOST_DOUBLE_DIGITS + 32];
    Text digits = significant_digits(number, given);
    if (digits.size <= DBL_DIG)
        return true;
    snprintf(printed, sizeof printed, "%.*e", (int)digits.size - 1, value);
    return text_equal(digits, significant_digits(text_of(printed), kept));
}
