/* to_char for numbers, by a pattern such as 'FM999,990.00'. */
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/tables.h"
#include "storage/base/scanner.h"
#include "storage/base/value_text_parts.h"
#include <math.h>

enum { MAX_DECIMALS = 30 };

typedef struct {
    Text text;
    bool unpadded;                     /* FM */
    bool places_sign;                  /* S or MI */
    int whole, decimals;               /* Places for digits, before and after the point. */
    int padded_whole, padded_decimals; /* How many of those show a zero. */
} Picture;

static bool is_place(char c) { return c == '9' || c == '0'; }
static bool is_point(char c) { return c == '.' || c == 'D' || c == 'd'; }
static bool is_minus_code(Text text, size_t at) {
    return at + 2 <= text.size && text_is((Text){text.data + at, 2}, "MI");
}

static bool read_picture(Text text, Picture *picture, Error *err) {
    bool unpadded = text.size >= 2 && text_is((Text){text.data, 2}, "FM"), after_point = false;
    *picture = (Picture){text_from(text, unpadded ? 2 : 0), unpadded};
    for (size_t i = 0; i < picture->text.size; i++) {
        char c = picture->text.data[i];
        if (is_place(c) && after_point) {
            picture->decimals++;
            picture->padded_decimals = c == '0' || !unpadded ? picture->decimals : picture->padded_decimals;
        } else if (is_place(c)) {
            picture->whole++;
            picture->padded_whole += c == '0' || picture->padded_whole > 0;
        } else if (is_minus_code(picture->text, i) || (c | 0x20) == 's') {
            picture->places_sign = true;
            i += (c | 0x20) == 'm';
        } else if (is_point(c) && !after_point) {
            after_point = true;
        } else if (is_point(c) || c == '"' || (scan_at_letter(text_from(picture->text, i)) && (c | 0x20) != 'g')) {
            error_set(err, SQLSTATE_INVALID_PARAMETER, "invalid number pattern \"%.*s\"", TEXT_ARGS(text));
            return error_hint(err, "Use FM, 9, 0, one . or D, a comma or G, and S or MI. Join other words on with ||.");
        }
    }
    return picture->decimals <= MAX_DECIMALS ||
           error_set(err, SQLSTATE_INVALID_PARAMETER, "a number pattern can have at most %d decimals", MAX_DECIMALS);
}

typedef struct {
    char digits[DATUM_TEXT_MAX +
                MAX_DECIMALS]; /* Before the point and after it, with no zero in front of the whole part. */
    int whole, decimals;       /* Those that are shown. */
    bool negative, overflows;
} Number;

static Number spell_number(Type type, Datum datum, const Picture *picture) {
    Number number = {.overflows = type == TYPE_DOUBLE && !(fabs(datum.f) < 1e38)};
    Int128 whole = type == TYPE_DOUBLE ? 0 : datum.wide;
    uint64_t fraction = 0;
    int precise = MIN(picture->decimals, 15);
    if (type == TYPE_DOUBLE && !number.overflows) {
        double rounded = round_to_places(datum.f, precise, true);
        whole = (Int128)rounded;
        fraction = (uint64_t)llround(fabs(rounded - trunc(rounded)) * pow(10, precise));
        number.negative = rounded < 0;
    }
    number.negative |= whole < 0;
    char text[DATUM_TEXT_MAX];
    char *start = text + (whole < 0), *end = write_integer(text, whole);
    number.whole = whole == 0 && (picture->decimals > 0 || picture->whole == 0) ? 0 : (int)(end - start);
    memcpy(number.digits, start, (size_t)number.whole);
    memset(write_padded(number.digits + number.whole, fraction, (size_t)precise), '0', MAX_DECIMALS);
    number.decimals = picture->decimals;
    while (number.decimals > picture->padded_decimals && number.digits[number.whole + number.decimals - 1] == '0')
        number.decimals--;
    if (number.whole + number.decimals == 0 && picture->whole > 0) /* Zero still needs a digit. */
        number.digits[number.whole++] = '0';
    number.overflows |= number.whole > picture->whole;
    return number;
}

/* `place` is 0 for the first decimal, and negative before the point. NUL for a place that stays empty. */
static char digit_at(const Number *number, const Picture *picture, int place) {
    if (number->overflows)
        return '#';
    if (place < -number->whole)
        return place >= -picture->padded_whole ? '0' : '\0';
    return place < number->decimals ? number->digits[number->whole + place] : '\0';
}

static char *put_or_pad(char *out, char c, const Picture *picture) {
    *out = c == '\0' ? ' ' : c;
    return out + (c != '\0' || !picture->unpadded);
}

/* A sign that the pattern does not put elsewhere stands just before the first digit. */
static char *lay_out(const Number *number, const Picture *picture, char *out) {
    char minus = number->negative ? '-' : '\0', either = number->negative ? '-' : '+', sign = minus;
    bool started = false, sign_is_due = !picture->places_sign;
    int place = -picture->whole;
    for (size_t i = 0; i < picture->text.size; i++) {
        char c = picture->text.data[i], shown = c;
        if (is_minus_code(picture->text, i)) {
            shown = minus;
            i++;
        } else if ((c | 0x20) == 's' && !started) {
            sign = either;
            sign_is_due = true;
            continue;
        } else if ((c | 0x20) == 's') {
            shown = either;
        } else if (c == ',' || (c | 0x20) == 'g') {
            shown = started ? ',' : '\0';
        } else if (is_place(c) || is_point(c)) {
            shown = is_point(c) ? '.' : digit_at(number, picture, place++);
            if (!started && shown != '\0' && sign_is_due)
                out = put_or_pad(out, sign, picture);
            started |= shown != '\0';
        }
        out = put_or_pad(out, shown, picture);
    }
    return out;
}

static bool number_to_text(Call *call, const Value *args, Value *out, Error *err) {
    Picture picture;
    char *text =
        read_picture(args[1].as.text, &picture, err) ? result_room(call, args[1].as.text.size + 1, out, err) : NULL;
    if (text == NULL)
        return false;
    Number number = spell_number(call->args[0].type, args[0].as, &picture);
    out->as.text.size = (size_t)(lay_out(&number, &picture, text) - text);
    return true;
}

const Function number_picture_functions[] = {
    {"to_char", {TYPE_DOUBLE, TYPE_TEXT}, TYPE_TEXT, .row = number_to_text},
    {"to_char", {TYPE_NUMERIC, TYPE_TEXT}, TYPE_TEXT, .row = number_to_text},
    {0},
};
