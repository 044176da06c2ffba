/* Dates and timestamps to and from text. */
#include "storage/base/calendar.h"
#include "storage/base/scanner.h"
#include "storage/base/time_zone.h"
#include "storage/base/value_text_parts.h"
#include <math.h>

static char *write_civil(char *out, CivilDate date) {
    out = write_padded(out, (uint64_t)(date.year > 0 ? date.year : 1 - date.year), 4);
    *out++ = '-';
    out = write_two_digits(out, (uint32_t)date.month);
    *out++ = '-';
    return write_two_digits(out, (uint32_t)date.day);
}

static char *write_era(char *out, CivilDate date) { return date.year > 0 ? out : stpcpy(out, " BC"); }

char *write_clock(char *out, uint64_t micros) {
    uint64_t seconds = micros / MICROS_PER_SECOND, hours = seconds / 3600;
    out = hours < 100 ? write_two_digits(out, (uint32_t)hours) : write_unsigned(out, hours);
    *out++ = ':';
    out = write_two_digits(out, (uint32_t)(seconds % 3600) / 60);
    *out++ = ':';
    out = write_two_digits(out, (uint32_t)(seconds % 3600) % 60);
    if (micros % MICROS_PER_SECOND == 0)
        return out;
    uint64_t digits = eight_digits((uint32_t)(micros % MICROS_PER_SECOND)) >> 16;
    *out++ = '.';
    memcpy(out, &digits, sizeof digits);
    return out + divide_up(bit_width(digits ^ 0x303030303030), 8); /* Without the zeros at the end. */
}

static char *write_date(char *out, int64_t days) {
    CivilDate date = civil_from_days(days);
    return write_era(write_civil(out, date), date);
}

/* A column of timestamps is mostly of one day, so the last one's date is kept. */
static __thread struct {
    int64_t start, end;
    char text[sizeof "YYYY-MM-DD"];
} last_day;

char *write_timestamp(char *out, int64_t timestamp) {
    if (timestamp >= last_day.start && timestamp < last_day.end)
        return write_clock(mempcpy(out, last_day.text, sizeof last_day.text), (uint64_t)(timestamp - last_day.start));
    const char *start = out;
    CivilDate date = civil_from_days(floor_divide(timestamp, MICROS_PER_DAY));
    out = write_civil(out, date);
    *out++ = ' ';
    if (date.year > 0 && out - start == sizeof last_day.text) {
        last_day.start = timestamp - floor_modulo(timestamp, MICROS_PER_DAY);
        last_day.end = last_day.start + MICROS_PER_DAY;
        memcpy(last_day.text, start, sizeof last_day.text);
    }
    return write_era(write_clock(out, (uint64_t)floor_modulo(timestamp, MICROS_PER_DAY)), date);
}

Text format_datetime(Type type, Datum datum, char buffer[DATUM_TEXT_MAX]) {
    return text_written(buffer, (type == TYPE_DATE ? write_date : write_timestamp)(buffer, datum.i));
}

/* What has been read so far of a date and time, whose pieces may come in many orders. */
typedef struct {
    int64_t numbers[3]; /* Those of the date, as they came. */
    int widths[3], number_count;
    int named_month;
    bool dotted; /* Dates with dots have the day first, wherever they are used. */
    bool has_time, has_offset, before_christ;
    int64_t time;
    TimeZone zone;
} Moment;

static bool has_date(const Moment *moment) { return moment->number_count + (moment->named_month != 0) == 3; }

static ParseStatus read_time(Text *rest, Moment *moment) {
    int64_t hour, minute, second = 0;
    scan_digits(rest, 2, &hour);
    bool colons = scan_one_of(rest, ":");
    if (moment->has_time || scan_digits(rest, 2, &minute) < (colons ? 1 : 2))
        return PARSE_SYNTAX;
    double fraction = 0;
    if (colons ? scan_one_of(rest, ":") : scan_at_digit(*rest)) {
        if (scan_digits(rest, 2, &second) == 0)
            return PARSE_SYNTAX;
        fraction = scan_one_of(rest, ".,") ? scan_decimals(rest) : 0;
    }
    moment->has_time = true;
    moment->time = (hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND + llround(fraction * MICROS_PER_SECOND);
    if (scan_at_digit(*rest))
        return PARSE_SYNTAX;
    return minute < 60 && second <= 60 && moment->time <= MICROS_PER_DAY ? PARSE_OK : PARSE_RANGE;
}

static ParseStatus read_offset(Text *rest, Moment *moment) {
    int64_t hours, minutes = 0, seconds = 0, sign = scan_peek(*rest) == '-' ? -1 : 1;
    *rest = text_from(*rest, 1);
    int digits = scan_digits(rest, 4, &hours);
    if (moment->has_offset || digits == 0)
        return PARSE_SYNTAX;
    if (digits > 2) {
        minutes = hours % 100;
        hours /= 100;
    } else if (scan_one_of(rest, ":") && scan_digits(rest, 2, &minutes) > 0 && scan_one_of(rest, ":")) {
        scan_digits(rest, 2, &seconds);
    }
    moment->has_offset = true;
    moment->zone.offset = sign * (hours * 3600 + minutes * 60 + seconds) * MICROS_PER_SECOND;
    return hours < 16 && minutes < 60 && seconds < 60 ? PARSE_OK : PARSE_RANGE;
}

static ParseStatus read_number(Text *rest, Moment *moment) {
    Text start = *rest;
    int64_t value;
    int width = scan_digits(rest, 9, &value);
    if (scan_peek(*rest) == ':' || has_date(moment)) {
        *rest = start;
        return read_time(rest, moment);
    }
    if (width == 8 && moment->number_count == 0 && moment->named_month == 0) {
        *moment = (Moment){{value / 10000, value / 100 % 100, value % 100},
                           {4, 2, 2},
                           3,
                           .time = moment->time,
                           .has_time = moment->has_time};
        return PARSE_OK;
    }
    moment->widths[moment->number_count] = width;
    moment->numbers[moment->number_count++] = value;
    moment->dotted |= !has_date(moment) && scan_peek(*rest) == '.';
    return width <= 6 ? PARSE_OK : PARSE_SYNTAX;
}

/* `name` is its first word. After an offset, as in "+0200 CEST", a name adds nothing. */
static ParseStatus read_zone(Text name, Text *rest, Moment *moment) {
    if (scan_peek(*rest) == '/') {
        size_t more = text_search(*rest, " ");
        name.size += more;
        *rest = text_from(*rest, more);
    }
    TimeZone zone;
    Error unknown;
    if (!time_zone_find(name, &zone, &unknown))
        return PARSE_ZONE;
    moment->zone = moment->has_offset ? moment->zone : zone;
    moment->has_offset = true;
    return PARSE_OK;
}

static ParseStatus read_word(Text *rest, Moment *moment) {
    Text word = scan_word(rest);
    if (month_from_name(word) != 0 && moment->named_month == 0 && !has_date(moment)) {
        moment->named_month = month_from_name(word);
    } else if (moment->has_time && (text_is(word, "am") || text_is(word, "pm"))) {
        if (moment->time >= 13 * MICROS_PER_HOUR)
            return PARSE_RANGE;
        moment->time = moment->time % (12 * MICROS_PER_HOUR) + (text_is(word, "pm") ? 12 * MICROS_PER_HOUR : 0);
    } else if (text_is(word, "bc")) {
        moment->before_christ = true;
    } else if (weekday_from_name(word) < 0 && !zone_is_utc(word) && !text_is(word, "ad") &&
               !(text_is(word, "t") && has_date(moment) && scan_at_digit(*rest))) {
        bool may_be_zone = (moment->has_time && word.size >= 3) || (has_date(moment) && scan_peek(*rest) == '/');
        return may_be_zone ? read_zone(word, rest, moment) : PARSE_SYNTAX;
    }
    return PARSE_OK;
}

static ParseStatus read_piece(Text *rest, Moment *moment) {
    if (scan_at_digit(*rest))
        return read_number(rest, moment);
    if (scan_at_letter(*rest))
        return read_word(rest, moment);
    if ((scan_peek(*rest) == '+' || scan_peek(*rest) == '-') && (has_date(moment) || moment->has_time))
        return read_offset(rest, moment);
    bool inside_date = moment->number_count + moment->named_month > 0 && !has_date(moment);
    return scan_one_of(rest, inside_date ? " \t,-/." : " \t,") ? PARSE_OK : PARSE_SYNTAX;
}

/* The year is the number with more than two digits. */
static ParseStatus arrange_date(const Moment *moment, CivilDate *date) {
    int32_t first = (int32_t)moment->numbers[0], second = (int32_t)moment->numbers[1];
    int32_t last = (int32_t)moment->numbers[moment->number_count - 1];
    bool year_first = moment->widths[0] > 2;
    if (year_first == (moment->widths[moment->number_count - 1] > 2))
        return PARSE_SYNTAX;
    if (moment->named_month != 0)
        *date = (CivilDate){year_first ? first : last, moment->named_month, year_first ? last : first};
    else if (year_first)
        *date = (CivilDate){first, second, last};
    else if (moment->dotted || first > 12 || first == second)
        *date = (CivilDate){last, second, first};
    else if (second > 12)
        *date = (CivilDate){last, first, second};
    else
        return PARSE_AMBIGUOUS;
    if (date->year == 0)
        return PARSE_RANGE;
    date->year = moment->before_christ ? 1 - date->year : date->year;
    return civil_is_valid(*date) ? PARSE_OK : PARSE_RANGE;
}

ParseStatus parse_datetime(Type type, Text text, Datum *out) {
    if (type == TYPE_TIMESTAMP && timestamp_scan_iso(text, &out->i) == text.size)
        return PARSE_OK;
    out->i = 0;
    if (text_is(text, "epoch"))
        return PARSE_OK;
    Moment moment = {0};
    ParseStatus status = PARSE_OK;
    while (text.size > 0 && status == PARSE_OK)
        status = read_piece(&text, &moment);
    if (!has_date(&moment))
        return PARSE_SYNTAX;
    CivilDate date;
    if (status != PARSE_OK || (status = arrange_date(&moment, &date)) != PARSE_OK)
        return status;
    int64_t days = days_from_civil(date);
    if (days <= DATE_MIN + 1 || days >= DATE_MAX - 1)
        return PARSE_RANGE;
    out->i = type == TYPE_DATE ? days : time_zone_to_instant(moment.zone, days * MICROS_PER_DAY + moment.time);
    return PARSE_OK;
}

/* The zone comes before the era. */
char *write_zoned_timestamp(char *out, int64_t timestamp) {
    char *end = write_timestamp(out, timestamp);
    return end[-1] == 'C' ? mempcpy(end - strlen(" BC"), "+00 BC", 6) : mempcpy(end, "+00", 3);
}
