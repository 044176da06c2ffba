#include "sql/formats/csv/spelling.h"
#include "sql/formats/csv/date_spelling.h"
#include "storage/base/value_text_parts.h"
#include <math.h>

enum { NUMBER_MAX = 400, NUMERIC_DIGITS = 38 };

/* A number without its grouping, and with a point. */
typedef struct {
    char text[NUMBER_MAX];
    size_t size, whole_digits;
    bool negative, fraction; /* An exponent counts as a fraction. */
    size_t groups;
} PlainNumber;

static Text plain_text(const PlainNumber *number) { return (Text){number->text, number->size}; }

static size_t copy_digits(Text *text, PlainNumber *out) {
    size_t count = 0;
    while (count < text->size && ascii_is_digit(text->data[count]))
        out->text[out->size++] = text->data[count++];
    *text = text_from(*text, count);
    return count;
}

static bool take_group_mark(Text *text, char decimal) {
    static const char *const marks[] = {" ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99"};
    if (text->size == 0 || text->data[0] == decimal || ascii_is_letter(text->data[0]))
        return false;
    bool found = text_take(text, decimal == '.' ? "," : ".");
    for (size_t i = 0; !found && i < COUNT_OF(marks); i++)
        found = text_take(text, marks[i]);
    return found;
}

/* Groups have three digits; in India those before the last have two. */
static bool copy_whole_part(Text *text, char decimal, PlainNumber *out) {
    size_t group = out->whole_digits = copy_digits(text, out);
    for (out->groups = 1; take_group_mark(text, decimal); out->groups++) {
        bool first_fits = group >= 1 && group <= 3 && out->text[out->negative] != '0';
        if (out->groups == 1 ? !first_fits : group != 3 && (group != 2 || decimal != '.'))
            return false;
        out->whole_digits += group = copy_digits(text, out);
    }
    return out->groups == 1 || group == 3;
}

static bool make_plain(Text text, char decimal, PlainNumber *out) {
    if (text.size >= NUMBER_MAX)
        return false;
    out->negative = text_take(&text, "-") || text_take(&text, "\xe2\x88\x92");
    if (!out->negative)
        text_take(&text, "+");
    out->text[0] = '-';
    out->size = out->negative;
    if (!copy_whole_part(&text, decimal, out))
        return false;
    size_t digits = out->whole_digits;
    if ((out->fraction = text_take(&text, decimal == '.' ? "." : ","))) {
        out->text[out->size++] = '.';
        digits += copy_digits(&text, out);
    }
    if (text_take(&text, "e") || text_take(&text, "E")) {
        out->fraction = true;
        out->text[out->size++] = 'e';
        if (text_take(&text, "-"))
            out->text[out->size++] = '-';
        else
            text_take(&text, "+");
        if (copy_digits(&text, out) == 0)
            return false;
    }
    return digits > 0 && text.size == 0;
}

/* Rewrites 12.0 or 1.5e3 as an integer. False, with no change, if it is not whole or has too many digits for one. */
static bool make_whole(PlainNumber *number) {
    PlainNumber whole = {.text = "-", .size = number->negative, .negative = number->negative};
    Text rest = text_from(plain_text(number), number->negative);
    copy_digits(&rest, &whole);
    if (text_take(&rest, "."))
        copy_digits(&rest, &whole);
    Datum exponent = {0};
    if (text_take(&rest, "e") && !datum_parse(TYPE_SMALLINT, rest, &exponent, &(Error){0}))
        return false;
    int64_t digits = MAX((int64_t)number->whole_digits + exponent.i, 0);
    size_t end = whole.negative + (size_t)digits;
    while (whole.size > end && whole.text[whole.size - 1] == '0')
        whole.size--;
    if (whole.size > end || digits > NUMERIC_DIGITS)
        return false;
    while (whole.size < end || whole.size == whole.negative)
        whole.text[whole.size++] = '0';
    whole.whole_digits = whole.size - whole.negative;
    *number = whole;
    return true;
}

/* The unit in which a number is a time between 1989 and 2103, or 0. These ranges leave out 20240131 and the like. */
static int64_t epoch_unit(double number) {
    for (int64_t unit = 1000000000; unit >= 1; unit /= 1000)
        if (number * (double)unit >= 0.6e18 && number * (double)unit < 4.2e18)
            return unit;
    return 0;
}

Clues integer_clues(int64_t min, int64_t max) {
    bool epoch = epoch_unit((double)min) != 0 && epoch_unit((double)min) == epoch_unit((double)max);
    return CLUE_NUMBER | (min < 0 ? CLUE_NEGATIVE : 0) | (epoch ? 0 : CLUE_NO_EPOCH) |
           (min < -MAX_EXACT_DOUBLE || max > MAX_EXACT_DOUBLE ? CLUE_BEYOND_DOUBLE : 0);
}

static Clues whole_number_clues(const PlainNumber *number) {
    Datum datum;
    if (!datum_parse(TYPE_NUMERIC, plain_text(number), &datum, &(Error){0}))
        return CLUE_TEXT;
    if (datum.wide >= INT64_MIN && datum.wide <= INT64_MAX)
        return integer_clues((int64_t)datum.wide, (int64_t)datum.wide);
    return CLUE_NUMBER | CLUE_NO_EPOCH | CLUE_BEYOND_DOUBLE | CLUE_BEYOND_BIGINT |
           (datum.wide < 0 || datum.wide > UINT64_MAX ? CLUE_BEYOND_UBIGINT : 0);
}

static Clues size_clues(PlainNumber *number) {
    Datum datum;
    if (number->whole_digits > 1 && number->text[number->negative] == '0')
        return CLUE_TEXT; /* An identifier, such as 007. */
    if (!number->fraction && number->whole_digits <= NUMERIC_DIGITS)
        return whole_number_clues(number);
    bool has_exponent = text_holds(plain_text(number), "e");
    if (make_whole(number))
        return whole_number_clues(number) & ~(Clues)(has_exponent ? CLUE_BEYOND_DOUBLE : 0);
    if (!datum_parse(TYPE_DOUBLE, plain_text(number), &datum, &(Error){0}))
        return CLUE_TEXT;
    return CLUE_NUMBER | CLUE_NOT_WHOLE | (epoch_unit(datum.f) == 0 ? CLUE_NO_EPOCH : 0) |
           (number->fraction ? 0 : CLUE_FRACTION_IF_POINT | CLUE_FRACTION_IF_COMMA);
}

static Clues number_clues(Text text) {
    static const char *const specials[] = {"nan", "-nan", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"};
    PlainNumber point, comma;
    bool by_point = make_plain(text, '.', &point), by_comma = make_plain(text, ',', &comma);
    if (!by_point && !by_comma)
        return text_is_among(text, specials, COUNT_OF(specials))
                   ? CLUE_NUMBER | CLUE_NO_EPOCH | CLUE_NOT_WHOLE | CLUE_FRACTION_IF_POINT | CLUE_FRACTION_IF_COMMA
                   : 0;
    if (!by_point && comma.groups == 4 && !comma.fraction)
        return size_clues(&comma) | CLUE_ADDRESS;
    Clues clues = (!by_comma ? CLUE_NEEDS_POINT : 0) | (!by_point ? CLUE_NEEDS_COMMA : 0) |
                  (by_point && point.fraction ? CLUE_FRACTION_IF_POINT : 0) |
                  (by_comma && comma.fraction ? CLUE_FRACTION_IF_COMMA : 0);
    if (by_point && by_comma && comma.fraction && !make_whole(&comma))
        clues |= CLUE_NOT_WHOLE;
    return clues | size_clues(by_point ? &point : &comma);
}

static Clues time_clues(Text text) {
    SpeltDate spelt;
    char buffer[ISO_TEXT_MAX];
    Error ignored;
    Datum datum;
    if (!date_take_apart(text, &spelt) ||
        !datum_parse(TYPE_TIMESTAMP, date_as_iso(&spelt, spelt.dmy.month != 0 ? spelt.dmy : spelt.mdy, buffer), &datum,
                     &ignored))
        return 0;
    Clues order = spelt.mdy.month == 0   ? CLUE_NEEDS_DMY
                  : spelt.dmy.month == 0 ? CLUE_NEEDS_MDY
                                         : (spelt.dmy.month != spelt.mdy.month ? CLUE_EITHER_ORDER : 0);
    return CLUE_TIME | order | (spelt.has_time ? CLUE_TIME_OF_DAY : 0);
}

bool spelling_is_missing(Text text) {
    static const char *const words[] = {"null", "\\N", "NA", "N/A", "#N/A", "<not counted>", "<not supported>"};
    return text_is_among(text, words, COUNT_OF(words));
}

/* Saves most dates from being tried as numbers. */
static bool starts_as_date(Text text) {
    size_t digits = text_count_digits(text);
    return digits > 0 && digits < text.size && (text.data[digits] == '-' || text.data[digits] == '/');
}

static bool is_iso_date(Text text, int64_t *days) {
    char midnight[] = "YYYY-MM-DD 00:00:00";
    int64_t timestamp;
    if (text.size != sizeof "YYYY-MM-DD" - 1 ||
        timestamp_scan_iso((Text){memcpy(midnight, text.data, text.size), sizeof midnight - 1}, &timestamp) == 0)
        return false;
    *days = timestamp / MICROS_PER_DAY;
    return true;
}

Clues spelling_clues(Text text) {
    int64_t timestamp;
    text = text_trim(text);
    if (text.size == 0)
        return 0;
    if (timestamp_scan_iso(text, &timestamp) == text.size)
        return CLUE_TIME | CLUE_TIME_OF_DAY;
    if (is_iso_date(text, &timestamp))
        return CLUE_TIME;
    Clues clues = starts_as_date(text) ? 0 : number_clues(text);
    if (clues != 0 || (clues = time_clues(text)) != 0)
        return clues;
    if (text_is(text, "true") || text_is(text, "false") || (text.size == 1 && (*text.data == 't' || *text.data == 'f')))
        return CLUE_BOOLEAN;
    return spelling_is_missing(text) ? CLUE_MISSING : CLUE_TEXT;
}

/* `out->size` is 0 if it is no number. */
static bool settle_number(Text text, const Spelling *spelling, PlainNumber *out, Error *err) {
    bool valid = make_plain(text, spelling->decimal == ',' ? ',' : '.', out);
    PlainNumber comma;
    if (spelling->decimal == '\0' && make_plain(text, ',', &comma)) {
        if (!valid)
            *out = comma;
        else if (!text_equal(plain_text(out), plain_text(&comma)) && !(out->fraction && spelling->point_is_safe)) {
            error_set(err, SQLSTATE_INVALID_TEXT, "\"%.*s\" is ambiguous: it may be %.*s or %.*s", TEXT_ARGS(text),
                      TEXT_ARGS(plain_text(out)), TEXT_ARGS(plain_text(&comma)));
            return error_hint(err, "Give the decimal mark: set the option decimal to '.' or ','.");
        }
        valid = true;
    }
    if (!valid)
        out->size = 0;
    return true;
}

static bool check_integer_is_kept(Text text, PlainNumber *number, double value, Error *err) {
    if (fabs(value) < (double)MAX_EXACT_DOUBLE || text_holds(plain_text(number), "e") ||
        (number->fraction && !make_whole(number)) || double_keeps_digits(value, plain_text(number)))
        return true;
    error_set(err, SQLSTATE_OUT_OF_RANGE, "%.*s would be rounded: the column's other values make it double precision",
              TEXT_ARGS(text));
    return error_hint(err, "In the option types, make the column double precision to round it, or text to keep it.");
}

static bool parse_number(Type type, Text text, const Spelling *spelling, Datum *out, Error *err) {
    PlainNumber number;
    if (!settle_number(text, spelling, &number, err))
        return false;
    if (number.size == 0 && spelling->decimal == ',' && memchr(text.data, '.', text.size) != NULL)
        return error_set(err, SQLSTATE_INVALID_TEXT, "\"%.*s\" is not a number with a decimal comma", TEXT_ARGS(text));
    if (number.size == 0)
        return datum_parse(type, text, out, err);
    /* An integer may be written 4e5, or 12.0 as pandas does in a column with gaps; but "1.000" could be a thousand. */
    bool could_be_thousands = spelling->decimal == '\0' && text_ends(plain_text(&number), ".000");
    if ((type_is_integer(type) || type == TYPE_NUMERIC) && number.fraction && !could_be_thousands)
        make_whole(&number);
    return datum_parse(type, plain_text(&number), out, err) &&
           (!spelling->keeps_integers || check_integer_is_kept(text, &number, out->f, err));
}

static bool parse_epoch(Text text, const PlainNumber *number, const Spelling *spelling, int64_t *out, Error *err) {
    Datum datum, whole = {0};
    if (!datum_parse(TYPE_DOUBLE, plain_text(number), &datum, err))
        return false;
    int64_t unit = spelling->epoch_ns != 0 ? spelling->epoch_ns : epoch_unit(datum.f);
    if (unit == 0 || fabs(datum.f) > 1e25) {
        error_set(err, SQLSTATE_INVALID_DATETIME, "\"%.*s\" is not a time that can be recognised", TEXT_ARGS(text));
        return error_hint(err, "If it counts from 1970, set the option epoch to 's', 'ms', 'us' or 'ns'.");
    }
    /* A double is too coarse for the whole, so it holds the fraction alone. */
    size_t point = number->negative + number->whole_digits;
    if (number->whole_digits > 0 && memchr(number->text, 'e', number->size) == NULL) {
        datum.f = 0;
        if (!datum_parse(TYPE_NUMERIC, (Text){number->text, point}, &whole, err) ||
            (number->size > point + 1 && !datum_parse(TYPE_DOUBLE, text_from(plain_text(number), point), &datum, err)))
            return false;
        datum.f = number->negative ? -datum.f : datum.f;
    }
    Int128 nanos = whole.wide * unit + (Int128)round(datum.f * (double)unit);
    return timestamp_check((nanos + (nanos < 0 ? -500 : 500)) / 1000, out, err);
}

static bool parse_date(Type type, Text text, const SpeltDate *spelt, DateOrder order, Datum *out, Error *err) {
    if (order == ORDER_UNKNOWN && spelt->dmy.month != 0 && spelt->mdy.month != 0 &&
        spelt->dmy.month != spelt->mdy.month) {
        error_set(err, SQLSTATE_INVALID_DATETIME, "\"%.*s\" is ambiguous: the day or the month may come first",
                  TEXT_ARGS(text));
        return error_hint(err, "Set the option date_order to 'dmy' or 'mdy'.");
    }
    CivilDate date = order == ORDER_MDY || (order == ORDER_UNKNOWN && spelt->dmy.month == 0) ? spelt->mdy : spelt->dmy;
    if (date.month == 0)
        return error_set(err, SQLSTATE_INVALID_DATETIME, "\"%.*s\" is not a date with the %s first", TEXT_ARGS(text),
                         order == ORDER_MDY ? "month" : "day");
    char buffer[ISO_TEXT_MAX];
    return datum_parse(type, date_as_iso(spelt, date, buffer), out, err);
}

static bool is_compact_date(Text text, const Spelling *spelling) {
    return spelling->epoch_ns == 0 && text.size == sizeof "YYYYMMDD" - 1 && text_count_digits(text) == text.size;
}

static bool is_number(Text text, PlainNumber *number) {
    return !starts_as_date(text) && (make_plain(text, '.', number) || make_plain(text, ',', number));
}

static bool parse_time(Type type, Text text, const Spelling *spelling, Datum *out, Error *err) {
    PlainNumber number;
    SpeltDate spelt;
    if (type == TYPE_DATE && is_iso_date(text, &out->i))
        return true;
    if (is_number(text, &number)) {
        if (is_compact_date(text, spelling)) {
            const char *d = text.data, iso[] = {d[0], d[1], d[2], d[3], '-', d[4], d[5], '-', d[6], d[7]};
            return datum_parse(type, (Text){iso, sizeof iso}, out, err);
        }
        if (!parse_epoch(text, &number, spelling, &out->i, err))
            return false;
        out->i = type == TYPE_DATE ? floor_divide(out->i, MICROS_PER_DAY) : out->i;
        return true;
    }
    return date_take_apart(text, &spelt) ? parse_date(type, text, &spelt, spelling->order, out, err)
                                         : datum_parse(type, text, out, err);
}

bool spelling_parse(Type type, Text text, const Spelling *spelling, Datum *out, Error *err) {
    text = text_trim(text);
    if (type_is_number(type))
        return parse_number(type, text, spelling, out, err);
    if (type == TYPE_DATE || type == TYPE_TIMESTAMP)
        return parse_time(type, text, spelling, out, err);
    return datum_parse(type, text, out, err);
}

bool spelling_is_wall_clock(Text text, const Spelling *spelling) {
    PlainNumber number;
    SpeltDate spelt;
    text = text_trim(text);
    if (is_number(text, &number))
        return is_compact_date(text, spelling);
    if (date_take_apart(text, &spelt))
        return spelt.zone.size == 0 && !spelt.is_utc;
    /* What is left is compact, as 20260131T1504 is, or ends in a zone. */
    size_t date_size = MIN(text_search(text, "T"), text_search(text, " "));
    for (size_t i = date_size + 1; i < text.size; i++)
        if (ascii_is_letter(text.data[i]) || text.data[i] == '+' || text.data[i] == '-')
            return false;
    return true;
}
