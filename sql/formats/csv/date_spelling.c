#include "sql/formats/csv/date_spelling.h"
#include "storage/base/value_text.h"

enum { LONGEST_DATE = 64, CENTURY_PIVOT = 69 };

typedef struct {
    int numbers[3], digits[3], count;
    int month;      /* If it is named; else 0. */
    char separator; /* After the first number. */
} DateParts;

static size_t count_digits(Text text, size_t at) { return text_count_digits(text_from(text, at)); }

static Text word_at(Text text, size_t at) {
    size_t end = at;
    while (end < text.size && ascii_is_letter(text.data[end]))
        end++;
    return (Text){text.data + at, end - at};
}

static int number_at(Text text, size_t at, size_t digits) {
    int number = 0;
    for (size_t i = 0; i < digits; i++)
        number = number * 10 + (text.data[at + i] - '0');
    return number;
}

static size_t skip_spaces(Text text, size_t at) {
    static const char narrow_space[] = "\xe2\x80\xaf";
    if (text.size - at >= 3 && memcmp(text.data + at, narrow_space, 3) == 0)
        at += 3;
    while (at < text.size && text.data[at] == ' ')
        at++;
    return at;
}

static size_t take_zone(Text text, size_t at, SpeltDate *out) {
    size_t start = skip_spaces(text, at);
    Text word = word_at(text, start);
    if (word.size > 0 && zone_is_utc(word)) {
        at = start += word.size;
        out->is_utc = true;
    }
    if (start == text.size || (text.data[start] != '+' && text.data[start] != '-') ||
        count_digits(text, start + 1) == 0)
        return at;
    for (at = start + 1; at < text.size && (ascii_is_digit(text.data[at]) || text.data[at] == ':');)
        at++;
    out->zone = (Text){text.data + start, at - start};
    return at;
}

/* From the hour at `at` to the end of any zone. Gives 0 if it is no time. */
static size_t take_time(Text text, size_t at, size_t hour_digits, SpeltDate *out) {
    out->has_time = true;
    out->hour = number_at(text, at, hour_digits);
    size_t start = at += hour_digits;
    while (at < text.size && (text.data[at] == ':' || text.data[at] == '.' || text.data[at] == ',') &&
           count_digits(text, at + 1) > 0)
        at += 1 + count_digits(text, at + 1);
    out->after_hour = (Text){text.data + start, at - start};
    if (at == text.size)
        return at;
    Text half = word_at(text, skip_spaces(text, at));
    if (text_is(half, "am") || text_is(half, "pm")) {
        if (out->hour > 12)
            return 0;
        out->hour = out->hour % 12 + (text_is(half, "pm") ? 12 : 0);
        at = skip_spaces(text, at) + half.size;
    }
    return take_zone(text, at, out);
}

static bool take_word(Text word, DateParts *parts) {
    static const char *const fillers[] = {"t", "at", "of", "st", "nd", "rd", "th", "utc"};
    int month = text_is(word, "sept") ? 9 : month_from_name(word);
    if (month != 0 && parts->month == 0) {
        parts->month = month;
        return true;
    }
    return text_is_among(word, fillers, COUNT_OF(fillers)) || weekday_from_name(word) >= 0;
}

/* Takes a number, a word, a time or a separator. Gives where it ends, or 0 if it has no place in a date. */
static size_t take_token(Text text, size_t at, DateParts *parts, SpeltDate *out) {
    char c = text.data[at];
    if (c == ' ' || c == '-' || c == '/' || c == '.' || c == ',' || c == ':' || c == '_')
        return at + 1;
    size_t digits = count_digits(text, at), end = at + digits;
    Text word = word_at(text, at);
    out->is_utc |= text_is(word, "utc");
    if (word.size > 0)
        return take_word(word, parts) ? at + word.size : 0;
    if (digits == 0)
        return 0;
    bool before_minutes = end < text.size && text.data[end] == ':' && count_digits(text, end + 1) == 2;
    if (digits <= 2 && before_minutes)
        return out->has_time ? 0 : take_time(text, at, digits, out);
    if (digits == 3 || digits > 4 || parts->count == 3)
        return 0;
    if (parts->count == 0 && end < text.size)
        parts->separator = text.data[end];
    parts->numbers[parts->count] = number_at(text, at, digits);
    parts->digits[parts->count++] = (int)digits;
    return end;
}

static int full_year(const DateParts *parts, int index) {
    int year = parts->numbers[index];
    return parts->digits[index] == 4  ? year
           : parts->digits[index] < 2 ? 0
                                      : year + (year < CENTURY_PIVOT ? 2000 : 1900);
}

static bool arrange(const DateParts *parts, SpeltDate *out) {
    const int *numbers = parts->numbers, *digits = parts->digits;
    if (parts->count != (parts->month != 0 ? 2 : 3))
        return false;
    if (parts->month != 0) {
        int year = digits[0] == 4 ? 0 : 1;
        out->dmy = out->mdy = (CivilDate){full_year(parts, year), parts->month, numbers[1 - year]};
        return true;
    }
    if (parts->separator != '-' && parts->separator != '/' && parts->separator != '.')
        return false;
    if (digits[0] == 4) {
        out->dmy = out->mdy = (CivilDate){numbers[0], numbers[1], numbers[2]};
        return true;
    }
    /* With a short year, 1.2.10 is more likely a version, and 24-01-02 could start with its year. */
    if (digits[2] != 4 && parts->separator != '/' && (parts->separator == '-' || digits[0] + digits[1] < 4))
        return false;
    out->dmy = (CivilDate){full_year(parts, 2), numbers[1], numbers[0]};
    out->mdy = parts->separator == '.' ? out->dmy : (CivilDate){out->dmy.year, numbers[0], numbers[1]};
    return true;
}

bool date_take_apart(Text text, SpeltDate *out) {
    DateParts parts = {0};
    *out = (SpeltDate){0};
    if (text.size > LONGEST_DATE)
        return false;
    for (size_t at = 0; at < text.size;)
        if ((at = take_token(text, at, &parts, out)) == 0)
            return false;
    if (!arrange(&parts, out) || out->dmy.year == 0)
        return false;
    if (!civil_is_valid(out->dmy))
        out->dmy.month = 0;
    if (!civil_is_valid(out->mdy))
        out->mdy.month = 0;
    return out->dmy.month != 0 || out->mdy.month != 0;
}

static char *put_digits(char *out, int number, int digits, char after) {
    for (int i = digits - 1; i >= 0; i--, number /= 10)
        out[i] = (char)('0' + number % 10);
    out[digits] = after;
    return out + digits + 1;
}

Text date_as_iso(const SpeltDate *spelt, CivilDate date, char buffer[ISO_TEXT_MAX]) {
    char *out = put_digits(put_digits(put_digits(buffer, date.year, 4, '-'), date.month, 2, '-'), date.day, 2, ' ');
    if (spelt->has_time) {
        out = put_digits(out, spelt->hour, 2, ':');
        for (size_t i = 1; i < spelt->after_hour.size; i++)
            *out++ = (char)(spelt->after_hour.data[i] == ',' ? '.' : spelt->after_hour.data[i]);
        if (spelt->zone.size > 0)
            out = mempcpy(out, spelt->zone.data, spelt->zone.size);
    }
    return text_trim((Text){buffer, (size_t)(out - buffer)});
}

bool clock_parse(Text text, int64_t *micros) {
    SpeltDate spelt = {0};
    char buffer[ISO_TEXT_MAX];
    Datum datum;
    size_t digits = text_count_digits(text);
    if (text.size > LONGEST_DATE || digits == 0 || digits > 2 || !text_starts(text_from(text, digits), ":") ||
        take_time(text, 0, digits, &spelt) != text.size ||
        !datum_parse(TYPE_TIMESTAMP, date_as_iso(&spelt, (CivilDate){1970, 1, 1}, buffer), &datum, &(Error){0}))
        return false;
    *micros = datum.i;
    return true;
}

bool clock_names_zone(Text text) {
    SpeltDate spelt = {0};
    take_time(text, 0, text_count_digits(text), &spelt);
    return spelt.zone.size > 0 || spelt.is_utc;
}
