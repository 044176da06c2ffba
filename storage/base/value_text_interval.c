/* Intervals to and from text: PostgreSQL's own style, and on input also "1h30m" and ISO 8601's "PT1H30M". */
#include "storage/base/calendar.h"
#include "storage/base/scanner.h"
#include "storage/base/value_text_parts.h"
#include <math.h>

/* A positive part after a negative one shows its sign. */
static char *write_part(char *out, int32_t count, const char *unit, bool *after_negative) {
    if (count == 0)
        return out;
    if (*after_negative && count > 0)
        *out++ = '+';
    *after_negative = count < 0;
    return stpcpy(stpcpy(write_integer(out, count), unit), count == 1 ? " " : "s ");
}

static char *write_interval(char *out, Interval interval) {
    bool after_negative = false;
    char *end = write_part(out, interval.months / 12, " year", &after_negative);
    end = write_part(end, interval.months % 12, " mon", &after_negative);
    end = write_part(end, interval.days, " day", &after_negative);
    if (interval.micros == 0 && end != out)
        return end - 1;
    if (interval.micros < 0 || after_negative)
        *end++ = interval.micros < 0 ? '-' : '+';
    return write_clock(end, interval.micros < 0 ? -(uint64_t)interval.micros : (uint64_t)interval.micros);
}

Text format_interval(Type type, Datum datum, char buffer[DATUM_TEXT_MAX]) {
    return text_written(buffer, write_interval(buffer, datum.interval));
}

/* The whole and the fractional counts stay apart, so that whole ones are exact at any size. */
typedef struct {
    int64_t whole;
    double fraction;
    int sign;
} Amount;

typedef struct {
    Int128 months, days, micros;
} Total;

static bool read_amount(Text *rest, Amount *amount) {
    *amount = (Amount){.sign = scan_peek(*rest) == '-' ? -1 : 1};
    if (scan_one_of(rest, "+-"))
        scan_skip(rest, " ");
    bool found = scan_digits(rest, 18, &amount->whole) > 0;
    if (scan_one_of(rest, ".")) {
        found |= scan_at_digit(*rest);
        amount->fraction = scan_decimals(rest);
    }
    return found && !scan_at_digit(*rest);
}

static void add_amount(Total *total, Amount amount, TimeUnit unit) {
    Interval size = time_unit_size(unit), part = {0};
    double months = amount.fraction * size.months;
    Error impossible; /* A fraction of any unit is in range. */
    if (!interval_from_fractions(size.months > 1 ? rint(months) : months, amount.fraction * size.days,
                                 amount.fraction * (double)size.micros, &part, &impossible))
        return;
    total->months += amount.sign * ((Int128)amount.whole * size.months + part.months);
    total->days += amount.sign * ((Int128)amount.whole * size.days + part.days);
    total->micros += amount.sign * ((Int128)amount.whole * size.micros + part.micros);
}

/* What follows "HH:". Two fields with a fraction are minutes and seconds. */
static ParseStatus read_clock(Text *rest, Amount first, Total *total) {
    Amount second, third = {0};
    if (first.fraction != 0 || !scan_at_digit(*rest) || !read_amount(rest, &second))
        return PARSE_SYNTAX;
    bool three = scan_one_of(rest, ":"), has_hours = three || second.fraction == 0;
    if (three && (!scan_at_digit(*rest) || !read_amount(rest, &third)))
        return PARSE_SYNTAX;
    second.sign = third.sign = first.sign;
    add_amount(total, first, has_hours ? UNIT_HOUR : UNIT_MINUTE);
    add_amount(total, second, has_hours ? UNIT_MINUTE : UNIT_SECOND);
    add_amount(total, third, UNIT_SECOND);
    return second.whole < 60 && third.whole <= 60 ? PARSE_OK : PARSE_RANGE;
}

/* What follows "YEARS-". The sign is that of both. */
static ParseStatus read_months(Text *rest, Amount years, Total *total) {
    Amount months = {.sign = years.sign};
    if (years.fraction != 0 || scan_digits(rest, 2, &months.whole) == 0 || (rest->size > 0 && rest->data[0] != ' '))
        return PARSE_SYNTAX;
    add_amount(total, years, UNIT_YEAR);
    add_amount(total, months, UNIT_MONTH);
    return months.whole < 12 ? PARSE_OK : PARSE_RANGE;
}

static ParseStatus read_term(Text *rest, Total *total) {
    Amount amount;
    if (!read_amount(rest, &amount))
        return PARSE_SYNTAX;
    if (scan_one_of(rest, ":"))
        return read_clock(rest, amount, total);
    if (scan_one_of(rest, "-"))
        return read_months(rest, amount, total);
    scan_skip(rest, " \t");
    Text word = scan_word(rest);
    TimeUnit unit = time_unit_from_name(word);
    if (word.size == 0 && rest->size == 0)
        unit = UNIT_SECOND;
    else if (word.size == 0 && memchr(rest->data, ':', MIN(rest->size, 4)) != NULL)
        unit = UNIT_DAY;
    if (unit == UNIT_NONE)
        return PARSE_SYNTAX;
    add_amount(total, amount, unit);
    return PARSE_OK;
}

static ParseStatus read_words(Text text, Total *total) {
    bool ago = text.size > 3 && text_is(text_from(text, text.size - 3), "ago");
    text.size -= ago ? 3 : 0;
    scan_skip(&text, "@ ");
    ParseStatus status;
    do {
        status = read_term(&text, total);
        scan_skip(&text, " \t,");
    } while (status == PARSE_OK && text.size > 0);
    if (ago)
        *total = (Total){-total->months, -total->days, -total->micros};
    return status;
}

static ParseStatus read_iso(Text text, Total *total) {
    bool in_time = false;
    do {
        in_time |= scan_one_of(&text, "T");
        Amount amount;
        if (!read_amount(&text, &amount))
            return PARSE_SYNTAX;
        Text letter = {text.data, 1};
        if (!scan_one_of(&text, in_time ? "HMS" : "YMWD"))
            return PARSE_SYNTAX;
        add_amount(total, amount, !in_time && letter.data[0] == 'M' ? UNIT_MONTH : time_unit_from_name(letter));
    } while (text.size > 0);
    return PARSE_OK;
}

ParseStatus parse_interval(Type type, Text text, Datum *out) {
    Total total = {0};
    ParseStatus status = scan_one_of(&text, "P") ? read_iso(text, &total) : read_words(text, &total);
    Error unused;
    return status == PARSE_OK && !interval_make(total.months, total.days, total.micros, &out->interval, &unused)
               ? PARSE_RANGE
               : status;
}
