/* The cells of a line, and the numbers and names in them. A separator of ' ' stands for any run of white space. */
#pragma once
#include "storage/base/error.h"
#include "storage/base/text_scan.h"

/* Takes the next line, without its break and padding. */
Text line_take(Text *text, char newline);
/* Takes the next cell and its separator. The cell has no padding or quotes. */
Text cell_take(Text *line, char separator);

/* Whether one of `patterns`, which | separates, matches. In a pattern * is any text, and # a run of digits. */
bool name_matches(const char *patterns, Text name);
bool any_cell_matches(const char *patterns, Text line, char separator);
bool any_cell_is_number(Text line, char separator);
/* Takes a unit in brackets off the end of `name`. `brackets` has the opening ones that count. */
Text name_take_unit(Text *name, const char *brackets);

/* A number in any spelling; NaN for a word such as N/A. `*decimal` is the file's decimal mark, or NUL until the first
 * number with one sets it. False if it is neither. */
bool cell_parse(Text cell, char *decimal, double *out);

/* The quick way for most numbers: gives the end of the one at `at`, or NULL if it takes `cell_parse` to be exact. */
static ALWAYS_INLINE const char *number_scan(const char *at, char decimal, double *out) {
    enum { EXACT_DIGITS = 15, EXACT_POWER = 22 };
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    bool negative = *at == '-';
    const char *start = at += negative;
    uint64_t digits = 0;
    ptrdiff_t power = 0;
    for (; ascii_is_digit(*at); at++)
        digits = digits * 10 + (uint64_t)(*at - '0');
    if (at == start)
        return NULL;
    if (*at == decimal && decimal != '\0') {
        const char *fraction = ++at;
        for (; ascii_is_digit(*at); at++)
            digits = digits * 10 + (uint64_t)(*at - '0');
        power = fraction - at;
    }
    if (at - start > EXACT_DIGITS)
        return NULL;
    if (*at == 'e' && (at[1] == '+' || at[1] == '-') && ascii_is_digit(at[2]) && ascii_is_digit(at[3])) {
        power += (ptrdiff_t)((at[1] == '-' ? -1 : 1) * ((at[2] - '0') * 10 + at[3] - '0'));
        at += 4;
        if (power < -EXACT_POWER || power > EXACT_POWER)
            return NULL;
    }
    double magnitude = power > 0 ? (double)(int64_t)digits * powers[power] : (double)(int64_t)digits / powers[-power];
    *out = negative ? -magnitude : magnitude;
    return at;
}
