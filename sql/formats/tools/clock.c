#include "sql/formats/tools/clock.h"
#include "sql/formats/csv/date_spelling.h"

/* A clock that goes back by less than this was set back, as at the end of summer time. More is the next day. */
#define LONGEST_STEP_BACK (2 * MICROS_PER_HOUR)

/* Gives how many digits it had, or 0 if it had none or more than `most`. */
static size_t take_number(Text *text, size_t most, int64_t *out) {
    size_t digits = text_count_digits(*text);
    *out = 0;
    for (size_t i = 0; digits <= most && i < digits; i++)
        *out = *out * 10 + (text->data[i] - '0');
    *text = text_from(*text, digits <= most ? digits : 0);
    return digits <= most ? digits : 0;
}

static int64_t take_fraction(Text *text) {
    int64_t micros = 0, scale = MICROS_PER_SECOND;
    if (text->size < 2 || (text->data[0] != '.' && text->data[0] != ',') || !ascii_is_digit(text->data[1]))
        return 0;
    for (*text = text_from(*text, 1); text->size > 0 && ascii_is_digit(text->data[0]); *text = text_from(*text, 1))
        micros += (text->data[0] - '0') * (scale /= 10);
    return micros;
}

/* Chinese, Japanese and Korean put a character after each part of a date or a time. */
static bool take_ideograph(Text *text) {
    bool found = text->size >= 3 && (uint8_t)text->data[0] >= 0xe4;
    *text = text_from(*text, found ? 3 : 0);
    return found;
}

static char take_mark(Text *text, const char *marks) {
    if (take_ideograph(text)) {
        text_take(text, " ");
        return '-';
    }
    char mark = (char)(text->size > 0 && strchr(marks, text->data[0]) != NULL ? text->data[0] : '\0');
    *text = text_from(*text, mark != '\0');
    return mark;
}

static CivilDate date_or_none(int64_t year, int64_t month, int64_t day) {
    CivilDate date = {(int32_t)year, (int32_t)month, (int32_t)day};
    return (CivilDate){date.year, civil_is_valid(date) ? date.month : 0, date.day};
}

/* "Mar-14", as dool prints it. */
static bool take_month_and_day(Text *text, PrintedDate *out) {
    int month = text->size > 4 && text->data[3] == '-' ? month_from_name((Text){text->data, 3}) : 0;
    Text rest = text_from(*text, month != 0 ? 4 : 0);
    int64_t day;
    if (month == 0 || take_number(&rest, 2, &day) == 0 || date_or_none(0, month, day).month == 0)
        return false;
    *out = (PrintedDate){date_or_none(0, month, day), date_or_none(0, month, day)};
    *text = rest;
    return true;
}

bool date_take(Text *text, PrintedDate *out) {
    enum { CENTURY_PIVOT = 69 };
    Text rest = *text;
    int64_t first, second, third = 0;
    size_t first_digits = take_number(&rest, 4, &first), third_digits = 0;
    if (first_digits == 0)
        return take_month_and_day(text, out);
    char mark = take_mark(&rest, "-/.");
    if (first_digits == 3 || mark == '\0' || take_number(&rest, 2, &second) == 0)
        return false;
    bool lacks_year = mark == '-' && first_digits == 2 && text_starts(rest, " "); /* As dstat prints it. */
    if (!lacks_year && (take_mark(&rest, "-/.") != mark || (third_digits = take_number(&rest, 4, &third)) == 0))
        return false;
    take_ideograph(&rest);
    int64_t year = third + (third_digits != 2 ? 0 : third < CENTURY_PIVOT ? 2000 : 1900);
    out->has_short_year = first_digits < 4 && third_digits == 2;
    out->dmy = first_digits == 4 ? date_or_none(first, second, third) : date_or_none(year, second, first);
    out->mdy = first_digits < 4 && mark == '/' ? date_or_none(year, first, second) : out->dmy;
    if ((out->dmy.month == 0 && out->mdy.month == 0) || (first_digits < 4 && third_digits % 2 != 0))
        return false;
    *text = rest;
    return true;
}

bool date_parse(Text text, PrintedDate *out) {
    Text rest = text = text_trim(text);
    SpeltDate spelt;
    if (date_take(&rest, out) && rest.size == 0)
        return true;
    bool found = date_take_apart(text, &spelt);
    *out = (PrintedDate){spelt.dmy, spelt.mdy};
    return found;
}

static bool take_half_of_day(Text *text, int64_t *hour) {
    Text rest = *text;
    if (!text_take(&rest, " "))
        text_take(&rest, "\xe2\x80\xaf");
    Text word = {rest.data, rest.size > 2 && ascii_is_letter(rest.data[2]) ? 0 : MIN(rest.size, 2)};
    if (*hour > 12 || (!text_is(word, "am") && !text_is(word, "pm")))
        return false;
    *hour = *hour % 12 + (text_is(word, "pm") ? 12 : 0);
    *text = text_from(rest, word.size);
    return true;
}

/* India's locale, and a few more, follow AM or PM with an abbreviation. Those are ambiguous, so it says nothing. */
static void skip_zone_name(Text *text) {
    size_t size = 1;
    while (size < text->size && text->data[size] >= 'A' && text->data[size] <= 'Z')
        size++;
    if (text_starts(*text, " +"))
        *text = text_from(*text, 2 + text_count_digits(text_from(*text, 2)));
    else if (text_starts(*text, " ") && (size == 4 || size == 5) && text->data[size - 1] == 'T')
        *text = text_from(*text, size);
}

static void take_offset(Text *text, PrintedTime *out) {
    int64_t hours, minutes = 0, sign = text_starts(*text, "-") ? -1 : 1;
    Text rest = text_from(*text, text_starts(*text, "-") || text_starts(*text, "+"));
    size_t digits = rest.size < text->size ? take_number(&rest, 4, &hours) : 0;
    if (digits == 2 || digits == 4) {
        if (text_take(&rest, ":"))
            take_number(&rest, 2, &minutes);
        out->offset = sign * (digits == 4 ? hours / 100 * 60 + hours % 100 : hours * 60 + minutes) * MICROS_PER_MINUTE;
        *text = rest;
    }
    out->has_offset = digits == 2 || digits == 4 || text_take(text, " UTC") || text_take(text, "Z");
}

static bool take_clock(Text *text, PrintedTime *out) {
    int64_t hour, minute, second = 0;
    char mark = (char)(take_number(text, 2, &hour) > 0 ? take_mark(text, ":.") : '\0');
    if (mark == '\0' || take_number(text, 2, &minute) == 0)
        return false;
    bool has_seconds = take_mark(text, mark == '.' ? "." : ":") != '\0';
    if ((has_seconds ? take_number(text, 2, &second) == 0 : mark != ':') || hour > 24 || minute > 59 || second > 60)
        return false;
    int64_t fraction = take_fraction(text);
    take_ideograph(text);
    if (take_half_of_day(text, &hour))
        skip_zone_name(text);
    out->micros = ((hour * 60 + minute) * 60 + second) * MICROS_PER_SECOND + fraction;
    take_offset(text, out);
    return true;
}

bool time_take(Text *text, PrintedTime *out) {
    Text rest = *text;
    *out = (PrintedTime){0};
    size_t digits = text_count_digits(rest);
    if (digits == 9 || digits == 10) {
        take_number(&rest, digits, &out->micros);
        out->micros = out->micros * MICROS_PER_SECOND + take_fraction(&rest);
        out->has_offset = true;
    } else {
        if (date_take(&rest, &out->date)) {
            rest = text_take(&rest, "T") ? rest : text_trim(rest);
            out->has_date = take_clock(&rest, out);
        }
        rest = out->has_date ? rest : *text; /* 12.10.05 alone is a time. */
        if (!out->has_date && !take_clock(&rest, out))
            return false;
        out->has_offset &= out->has_date;
    }
    if (rest.size > 0 && rest.data[0] != ' ' && rest.data[0] != '\t')
        return false;
    *text = rest;
    return true;
}

void clock_begin_run(Clock *clock, const PrintedDate *day) {
    clock->is_dated = false;
    clock->has_day = day != NULL;
    clock->day = day != NULL ? *day : (PrintedDate){0};
    clock->start = clock->restart = clock->latest = (Moment){0};
}

static bool settle_date(Clock *clock, PrintedDate printed, CivilDate *out, Error *err) {
    DateOrder order = clock->order;
    bool differ = printed.dmy.month != printed.mdy.month;
    if (order == ORDER_UNKNOWN && differ && (printed.dmy.month == 0 || printed.mdy.month == 0)) {
        order = clock->order = printed.dmy.month == 0 ? ORDER_MDY : ORDER_DMY;
    } else if (order == ORDER_UNKNOWN && differ) {
        order = clock->order = clock->likely_order[printed.has_short_year];
        clock->has_guessed = true;
        clock->guess = order == ORDER_MDY ? printed.mdy : printed.dmy;
    }
    *out = order == ORDER_MDY ? printed.mdy : printed.dmy;
    if (out->month != 0 && (order != ORDER_UNKNOWN || !differ))
        return true;
    if (order == ORDER_UNKNOWN)
        error_set(err, SQLSTATE_INVALID_DATETIME, "the date is ambiguous: the day or the month may come first");
    else
        error_set(err, SQLSTATE_INVALID_DATETIME, "the date cannot have its %s first",
                  order == ORDER_MDY ? "month" : "day");
    return error_hint(err, "Set the option date_order to 'dmy' or 'mdy'.");
}

static bool find_wall_clock(Clock *clock, const PrintedTime *time, Moment before, int64_t *out, Error *err) {
    if (!time->has_date && before.known) {
        *out = before.wall - floor_modulo(before.wall, MICROS_PER_DAY) + time->micros;
        *out += *out < before.wall - LONGEST_STEP_BACK ? MICROS_PER_DAY : 0;
        return true;
    }
    CivilDate date = {1970, 1, 1};
    if ((time->has_date || clock->has_day) && !settle_date(clock, time->has_date ? time->date : clock->day, &date, err))
        return false;
    clock->is_dated = clock->has_day || (time->has_date && date.year != 0);
    if (date.year == 0) {
        CivilDate last = before.known ? civil_from_days(floor_divide(before.wall, MICROS_PER_DAY)) : clock->day.dmy;
        date.year = last.year + (date.month < last.month);
    }
    *out = days_from_civil(date) * MICROS_PER_DAY + time->micros;
    return true;
}

bool clock_advance(Clock *clock, const PrintedTime *time, Moment *moment, Error *err) {
    Moment before = moment->known && moment->instant >= clock->restart.instant ? *moment : clock->restart;
    int64_t wall = time->micros;
    bool is_epoch = time->has_offset && !time->has_date;
    if (!is_epoch && !find_wall_clock(clock, time, before, &wall, err))
        return false;
    clock->is_dated |= is_epoch;
    *moment = (Moment){true, wall,
                       time->has_offset || !clock->is_dated
                           ? wall - time->offset
                           : time_zone_to_instant_after(clock->zone, wall, before.known ? before.instant : INT64_MIN)};
    if (!clock->start.known)
        clock->start = clock->restart = clock->latest = *moment;
    if (moment->instant > clock->latest.instant)
        clock->latest = *moment;
    return true;
}
