/* to_char and to_number: numbers written and read by a pattern such as 'FM999,990.00'. */
#include "sql/functions/call.h"
#include "sql/functions/ordinal_suffix.h"
#include "sql/functions/tables.h"
#include "storage/base/scanner.h"
#include "storage/base/utf8.h"
#include "storage/base/value_text_parts.h"
#include <stdio.h>

typedef enum {
    MARK_TEXT,
    MARK_DIGIT,
    MARK_POINT,
    MARK_GROUP,
    MARK_SIGN,     /* S: it clings to the digits. */
    MARK_BRACKETS, /* PR */
    MARK_MINUS,    /* MI, PL and SG stay in their places. */
    MARK_PLUS,
    MARK_EITHER,
    MARK_CURRENCY, /* A space, as in the C locale. */
    MARK_ORDINAL,
    MARK_EXPONENT,
    MARK_UNPADDED
} MarkKind;

/* A longer name comes before any that it starts with. */
static const struct {
    const char *name;
    MarkKind kind;
} codes[] = {{"9", MARK_DIGIT},    {"0", MARK_DIGIT},     {".", MARK_POINT},      {"D", MARK_POINT},
             {",", MARK_GROUP},    {"G", MARK_GROUP},     {"SG", MARK_EITHER},    {"S", MARK_SIGN},
             {"MI", MARK_MINUS},   {"PL", MARK_PLUS},     {"PR", MARK_BRACKETS},  {"L", MARK_CURRENCY},
             {"TH", MARK_ORDINAL}, {"FM", MARK_UNPADDED}, {"EEEE", MARK_EXPONENT}};

typedef struct {
    MarkKind kind;
    Text text; /* One character, for MARK_TEXT. */
} Mark;

typedef struct {
    Text text;
    Mark *marks;
    size_t count;
    unsigned kinds;                    /* A bit for each that it has. */
    bool sign_trails;                  /* Its S comes after a digit. */
    int whole, decimals;               /* Places for digits, before and after the point. */
    int padded_whole, padded_decimals; /* How many of those a 0 asks for. */
} Picture;

static bool has(const Picture *picture, MarkKind kind) { return (picture->kinds >> kind & 1) != 0; }

/* A backslash makes text of any character within quotes, and of a quote outside them. */
static Mark take_mark(Text *rest, bool quoted) {
    for (size_t i = 0; i < COUNT_OF(codes) && !quoted; i++) {
        Text start = {rest->data, MIN(strlen(codes[i].name), rest->size)};
        if (text_is(start, codes[i].name)) {
            *rest = text_from(*rest, start.size);
            return (Mark){codes[i].kind, start};
        }
    }
    *rest = text_from(*rest, rest->size > 1 && rest->data[0] == '\\' && (quoted || rest->data[1] == '"'));
    Mark mark = {MARK_TEXT, utf8_prefix(*rest, 1)};
    *rest = text_from(*rest, mark.text.size);
    return mark;
}

static void count_mark(Picture *picture, Mark mark) {
    bool is_zero = mark.text.data[0] == '0';
    if (mark.kind == MARK_DIGIT && has(picture, MARK_POINT)) {
        picture->decimals++;
        picture->padded_decimals = is_zero ? picture->decimals : picture->padded_decimals;
    } else if (mark.kind == MARK_DIGIT) {
        picture->whole++;
        picture->padded_whole += is_zero || picture->padded_whole > 0;
    }
    picture->sign_trails |= mark.kind == MARK_SIGN && has(picture, MARK_DIGIT);
    picture->kinds |= 1U << mark.kind;
}

/* Letters that are no code are refused: in a word such as ms, others would be read as codes. */
static bool read_picture(Text text, Arena *arena, Picture *picture, Error *err) {
    enum { LONGEST = 1000 };
    *picture = (Picture){text};
    if (text.size > LONGEST)
        return error_set(err, SQLSTATE_INVALID_PARAMETER, "a number pattern can have at most %d bytes", LONGEST);
    bool quoted = false;
    for (Text rest = text; rest.size > 0;) {
        if (scan_one_of(&rest, "\"")) {
            quoted = !quoted;
            continue;
        }
        Mark mark = take_mark(&rest, quoted);
        if (mark.kind == MARK_TEXT ? !quoted && scan_at_letter(mark.text)
                                   : mark.kind == MARK_POINT && has(picture, MARK_POINT)) {
            error_set(err, SQLSTATE_INVALID_PARAMETER, "invalid number pattern \"%.*s\"", TEXT_ARGS(text));
            return error_hint(err, "It can have one point. Put words in double quotes.");
        }
        count_mark(picture, mark);
        if (!ARENA_PUSH(arena, picture->marks, picture->count, mark, err))
            return false;
    }
    return true;
}

/* The first pattern is kept for the query, and any other lasts for one row. */
static const Picture *picture_of(Call *call, Text text, Error *err) {
    const Picture *first = *call->memo;
    if (first != NULL && text_equal(first->text, text))
        return first;
    Arena *arena = first == NULL ? call->lasting : call->arena;
    Picture *picture = ARENA_NEW(arena, Picture, err);
    if (picture == NULL || (text.data = arena_string(arena, text, err)) == NULL ||
        !read_picture(text, arena, picture, err))
        return NULL;
    if (first == NULL)
        *call->memo = picture;
    return picture;
}

/* Writing */

/* A number as it prints, so that a double shows no digits beyond those that identify it. */
typedef struct {
    char digits[DATUM_TEXT_MAX]; /* With no zero at either end. */
    int count, point;            /* The point comes after so many digits; it may lie outside them. */
    bool negative, finite;
} Decimal;

static void drop_last_zeros(Decimal *number) {
    while (number->count > 0 && number->digits[number->count - 1] == '0')
        number->count--;
    number->point = number->count > 0 ? number->point : 0;
    number->negative &= number->count > 0;
}

static Decimal decimal_of(Type type, Datum datum) {
    char buffer[DATUM_TEXT_MAX];
    Text text = datum_format(type, datum, buffer);
    Decimal number = {.negative = scan_one_of(&text, "-")};
    number.finite = scan_at_digit(text);
    if (!number.finite) { /* The word takes the places before the point. */
        number.count = number.point = (int)text.size;
        memcpy(number.digits, text.data, text.size);
        return number;
    }
    for (bool in_fraction = false; scan_at_digit(text) || scan_peek(text) == '.'; text = text_from(text, 1)) {
        in_fraction |= text.data[0] == '.';
        if (text.data[0] == '0' && number.count == 0) {
            number.point -= in_fraction;
        } else if (text.data[0] != '.') {
            number.digits[number.count++] = text.data[0];
            number.point += !in_fraction;
        }
    }
    Datum exponent = {0};
    if (scan_one_of(&text, "e") && parse_integer(TYPE_INTEGER, text, &exponent) == PARSE_OK)
        number.point += (int)exponent.i;
    drop_last_zeros(&number);
    return number;
}

/* Halves go away from zero. */
static void keep_digits(Decimal *number, int count) {
    if (count >= number->count || !number->finite)
        return;
    bool carries = count >= 0 && number->digits[count] >= '5';
    for (number->count = MAX(count, 0); carries && number->count > 0 && number->digits[number->count - 1] == '9';)
        number->count--;
    if (carries && number->count == 0) {
        number->digits[number->count++] = '0';
        number->point++;
    }
    if (carries)
        number->digits[number->count - 1]++;
    drop_last_zeros(number);
}

/* `place` is 0 for the first decimal, and negative before the point. */
static char digit_at(const Decimal *number, int place) {
    int index = number->point + place;
    return index >= 0 && index < number->count ? number->digits[index] : '0';
}

typedef struct {
    const Picture *picture;
    Decimal number;
    int first, last; /* The places that show a digit, up to but not including `last`. */
    bool overflows, started;
    char *out;
} Writing;

/* NUL is a place that stays empty. */
static void put(Writing *layout, char c) {
    *layout->out = c == '\0' ? ' ' : c;
    layout->out += c != '\0' || !has(layout->picture, MARK_UNPADDED);
}

static void choose_places(Writing *layout) {
    const Picture *picture = layout->picture;
    const Decimal *number = &layout->number;
    layout->overflows = number->point > picture->whole;
    layout->first = layout->overflows ? -picture->whole : -MAX(MAX(number->point, 0), picture->padded_whole);
    layout->last = layout->overflows || !has(picture, MARK_UNPADDED)
                       ? picture->decimals
                       : MAX(number->count - number->point, picture->padded_decimals);
    if (layout->first == 0 && layout->last == 0 && picture->whole > 0) /* Zero still needs a digit. */
        layout->first = -1;
}

static void put_leading_sign(Writing *layout) {
    const Picture *picture = layout->picture;
    bool negative = layout->number.negative;
    if (has(picture, MARK_SIGN)) {
        if (!picture->sign_trails)
            put(layout, negative ? '-' : '+');
    } else if (!has(picture, MARK_MINUS) && !has(picture, MARK_EITHER)) {
        put(layout, !negative ? '\0' : has(picture, MARK_BRACKETS) ? '<' : '-');
    }
}

static void put_trailing_sign(Writing *layout) {
    if (layout->picture->sign_trails)
        put(layout, layout->number.negative ? '-' : '+');
    else if (has(layout->picture, MARK_BRACKETS))
        put(layout, layout->number.negative ? '>' : '\0');
}

/* A digit or the point. The signs that cling to the digits come with the first and the last. */
static void put_place(Writing *layout, MarkKind kind, int place) {
    bool shows = kind == MARK_POINT || (place >= layout->first && place < layout->last);
    if (shows && !layout->started)
        put_leading_sign(layout);
    layout->started |= shows;
    put(layout, !shows ? '\0' : kind == MARK_POINT ? '.' : layout->overflows ? '#' : digit_at(&layout->number, place));
    if (kind == MARK_DIGIT && place + 1 == layout->picture->decimals)
        put_trailing_sign(layout);
}

static void put_ordinal(Writing *layout, Mark mark) {
    const Decimal *number = &layout->number;
    if (layout->overflows || number->negative || has(layout->picture, MARK_POINT))
        return;
    Text suffix =
        ordinal_suffix((digit_at(number, -2) - '0') * 10 + digit_at(number, -1) - '0', mark.text.data[0] == 'T');
    layout->out = mempcpy(layout->out, suffix.data, suffix.size);
}

static void lay_out(Writing *layout) {
    const Picture *picture = layout->picture;
    keep_digits(&layout->number, layout->number.point + picture->decimals);
    bool negative = layout->number.negative;
    int place = -picture->whole;
    choose_places(layout);
    bool is_word = !layout->number.finite && !layout->overflows;
    for (size_t i = 0; i < picture->count; i++) {
        Mark mark = picture->marks[i];
        switch (mark.kind) {
        case MARK_TEXT: layout->out = mempcpy(layout->out, mark.text.data, mark.text.size); break;
        case MARK_DIGIT:
            if (place < 0 || !is_word)
                put_place(layout, MARK_DIGIT, place++);
            break;
        case MARK_POINT:
            if (picture->decimals > 0 && !is_word)
                put_place(layout, MARK_POINT, place);
            break;
        case MARK_GROUP: put(layout, layout->started ? ',' : '\0'); break;
        case MARK_MINUS: put(layout, negative ? '-' : '\0'); break;
        case MARK_PLUS: put(layout, negative ? '\0' : '+'); break;
        case MARK_EITHER: put(layout, negative ? '-' : '+'); break;
        case MARK_CURRENCY: put(layout, ' '); break;
        case MARK_ORDINAL: put_ordinal(layout, mark); break;
        default: break;
        }
    }
}

static void lay_out_scientific(Writing *layout) {
    enum { EXPONENT_SIZE = sizeof "e+308" };
    Decimal *number = &layout->number;
    int decimals = layout->picture->decimals;
    keep_digits(number, 1 + decimals);
    put(layout, number->negative && number->finite ? '-' : ' ');
    for (int i = 0; i <= decimals; i++) {
        if (i == 1)
            put(layout, '.');
        put(layout, number->finite ? digit_at(number, i - number->point) : '#');
    }
    layout->out += number->finite ? snprintf(layout->out, EXPONENT_SIZE, "e%+03d",
                                             number->count > 0 ? (number->point - 1) % 1000 : 0)
                                  : snprintf(layout->out, EXPONENT_SIZE, "####");
}

static bool number_to_text(Call *call, const Value *args, Value *out, Error *err) {
    enum { MOST_ADDED = 8 }; /* Signs, or an exponent. */
    const Picture *picture = picture_of(call, args[1].as.text, err);
    char *text = picture != NULL ? result_room(call, args[1].as.text.size + MOST_ADDED, out, err) : NULL;
    if (text == NULL)
        return false;
    Writing layout = {picture, decimal_of(call->args[0].type, args[0].as), .out = text};
    (has(picture, MARK_EXPONENT) ? lay_out_scientific : lay_out)(&layout);
    out->as.text.size = (size_t)(layout.out - text);
    return true;
}

/* Reading is as forgiving as PostgreSQL's: each place takes one character, and keeps it if it is part of a number. */

typedef struct {
    const Picture *picture;
    Text rest;
    char *digits; /* With the point. */
    size_t count;
    int decimals;
    bool negative, has_digit, has_point;
} Reading;

static bool take_sign(Reading *reading, const char *signs) {
    char sign = scan_peek(reading->rest);
    bool found = scan_one_of(&reading->rest, signs);
    reading->negative |= found && sign != '+';
    return found;
}

static void skip_text(Reading *reading, int count) {
    while (count-- > 0 && !scan_at_digit(reading->rest) && strchr(".,+-", scan_peek(reading->rest)) == NULL)
        reading->rest = utf8_skip(reading->rest, 1);
}

static void read_place(Reading *reading) {
    const Picture *picture = reading->picture;
    scan_one_of(&reading->rest, " ");
    if (!reading->has_digit && !reading->has_point)
        take_sign(reading, has(picture, MARK_BRACKETS) ? "+-<" : "+-");
    char c = scan_peek(reading->rest);
    bool is_digit = scan_at_digit(reading->rest) && !(reading->has_point && reading->decimals == picture->decimals);
    bool is_point = c == '.' && has(picture, MARK_POINT) && !reading->has_point;
    if (is_digit || is_point)
        reading->digits[reading->count++] = c;
    reading->decimals += is_digit && reading->has_point;
    reading->has_digit |= is_digit;
    reading->has_point |= is_point;
    reading->rest = utf8_skip(reading->rest, 1);
    if (has(picture, MARK_SIGN) && (is_digit || is_point))
        take_sign(reading, "+-");
    else if (has(picture, MARK_MINUS) || has(picture, MARK_PLUS) || has(picture, MARK_EITHER))
        reading->negative |= c == '-';
}

static void read_mark(Reading *reading, MarkKind kind) {
    switch (kind) {
    case MARK_TEXT: reading->rest = utf8_skip(reading->rest, 1); break;
    case MARK_DIGIT:
    case MARK_POINT: read_place(reading); break;
    case MARK_GROUP: scan_one_of(&reading->rest, ","); break;
    case MARK_MINUS: skip_text(reading, !take_sign(reading, "-")); break;
    case MARK_PLUS: skip_text(reading, !take_sign(reading, "+")); break;
    case MARK_EITHER: skip_text(reading, !take_sign(reading, "+-")); break;
    case MARK_CURRENCY: skip_text(reading, 1); break;
    case MARK_ORDINAL: skip_text(reading, 2); break;
    default: break;
    }
}

static bool text_to_number(Call *call, const Value *args, Value *out, Error *err) {
    Reading reading = {picture_of(call, args[1].as.text, err), args[0].as.text};
    if (reading.picture == NULL || (reading.digits = arena_alloc(call->arena, reading.picture->count + 1, err)) == NULL)
        return false;
    if (has(reading.picture, MARK_EXPONENT))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "\"EEEE\" is not supported for input");
    for (size_t i = 0; i < reading.picture->count; i++)
        read_mark(&reading, reading.picture->marks[i].kind);
    if (!reading.has_digit)
        return error_set(err, SQLSTATE_INVALID_TEXT, "the pattern finds no number in \"%.*s\"",
                         TEXT_ARGS(args[0].as.text));
    if (!datum_parse(TYPE_DOUBLE, (Text){reading.digits, reading.count}, &out->as, err))
        return false;
    out->as.f = reading.negative ? 0 - out->as.f : out->as.f;
    return true;
}

const Function number_picture_functions[] = {
    {"to_char", {TYPE_DOUBLE, TYPE_TEXT}, TYPE_TEXT, .row = number_to_text},
    {"to_char", {TYPE_NUMERIC, TYPE_TEXT}, TYPE_TEXT, .row = number_to_text},
    {"to_number",
     {TYPE_TEXT, TYPE_TEXT},
     TYPE_DOUBLE,
     .row = text_to_number,
     .summary = "A number, read by a pattern as for to_char.",
     .example = "to_number('12,454.8-', '99G999D9S')"},
    {0},
};
