#include "storage/base/calendar.h"
#include "storage/base/text_scan.h"
#include <math.h>

/* The calendar repeats every 400 years. Counting years from March puts the leap day last, and then the months'
 * lengths follow a line: 153 days to every five. */
enum { DAYS_PER_ERA = 146097, DAYS_FROM_YEAR_0_MARCH = 719468, YEAR_LIMIT = 1000000 };

int days_in_month(int32_t year, int32_t month) {
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

bool civil_is_valid(CivilDate date) {
    return date.year > -YEAR_LIMIT && date.year < YEAR_LIMIT && date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= days_in_month(date.year, date.month);
}

int64_t days_from_civil(CivilDate date) {
    int64_t year = (int64_t)date.year - (date.month <= 2), era = floor_divide(year, 400);
    uint32_t year_of_era = (uint32_t)(year - era * 400);
    uint32_t month = (uint32_t)(date.month <= 2 ? date.month + 9 : date.month - 3);
    uint32_t day_of_era = year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + (153 * month + 2) / 5;
    return era * DAYS_PER_ERA + day_of_era + date.day - 1 - DAYS_FROM_YEAR_0_MARCH;
}

CivilDate civil_from_days(int64_t days) {
    days += DAYS_FROM_YEAR_0_MARCH;
    int64_t era = floor_divide(days, DAYS_PER_ERA);
    uint32_t quarter_days = (uint32_t)(days - era * DAYS_PER_ERA) * 4 + 3, century = quarter_days / DAYS_PER_ERA;
    quarter_days = quarter_days % DAYS_PER_ERA | 3;
    uint32_t year = century * 100 + quarter_days / 1461, day = quarter_days % 1461 / 4, month = (5 * day + 2) / 153;
    return (CivilDate){.year = (int32_t)(era * 400 + year + (month >= 10)),
                       .month = (int32_t)(month >= 10 ? month - 9 : month + 3),
                       .day = (int32_t)(day - (153 * month + 2) / 5 + 1)};
}

const char *month_name(int month) {
    static const char names[][10] = {"January", "February", "March",     "April",   "May",      "June",
                                     "July",    "August",   "September", "October", "November", "December"};
    return names[month - 1];
}

const char *weekday_name(int weekday) {
    static const char names[][10] = {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};
    return names[weekday];
}

static bool abbreviates(Text word, const char *name) {
    char three[4] = {name[0], name[1], name[2]};
    return text_is(word, name) || text_is(word, three);
}

int month_from_name(Text name) {
    int month = 12;
    while (month > 0 && !abbreviates(name, month_name(month)))
        month--;
    return month;
}

int weekday_from_name(Text name) {
    int weekday = 6;
    while (weekday >= 0 && !abbreviates(name, weekday_name(weekday)))
        weekday--;
    return weekday;
}

bool zone_is_utc(Text name) {
    return text_is(name, "utc") || text_is(name, "z") || text_is(name, "gmt") || text_is(name, "etc/utc");
}

static const struct {
    Interval size;
    char names[6][13];
} units[] = {
    [UNIT_MICROSECOND] = {{.micros = 1}, {"microsecond", "microseconds", "us", "usec", "usecs"}},
    [UNIT_MILLISECOND] = {{.micros = 1000}, {"millisecond", "milliseconds", "ms", "msec", "msecs"}},
    [UNIT_SECOND] = {{.micros = MICROS_PER_SECOND}, {"second", "seconds", "s", "sec", "secs"}},
    [UNIT_MINUTE] = {{.micros = MICROS_PER_MINUTE}, {"minute", "minutes", "m", "min", "mins"}},
    [UNIT_HOUR] = {{.micros = MICROS_PER_HOUR}, {"hour", "hours", "h", "hr", "hrs"}},
    [UNIT_DAY] = {{.days = 1}, {"day", "days", "d"}},
    [UNIT_WEEK] = {{.days = 7}, {"week", "weeks", "w"}},
    [UNIT_MONTH] = {{.months = 1}, {"month", "months", "mon", "mons"}},
    [UNIT_QUARTER] = {{.months = 3}, {"quarter", "quarters", "qtr"}},
    [UNIT_YEAR] = {{.months = 12}, {"year", "years", "y", "yr", "yrs"}},
    [UNIT_DECADE] = {{.months = 120}, {"decade", "decades"}},
    [UNIT_CENTURY] = {{.months = 1200}, {"century", "centuries"}},
    [UNIT_MILLENNIUM] = {{.months = 12000}, {"millennium", "millennia", "millenniums"}},
};

TimeUnit time_unit_from_name(Text name) {
    for (TimeUnit unit = UNIT_MICROSECOND; unit <= UNIT_MILLENNIUM; unit++)
        for (size_t i = 0; units[unit].names[i][0] != '\0'; i++)
            if (name.size > 0 && (name.data[0] | 0x20) == units[unit].names[i][0] &&
                text_is(name, units[unit].names[i]))
                return unit;
    return UNIT_NONE;
}

Interval time_unit_size(TimeUnit unit) { return units[unit].size; }

bool timestamp_check(Int128 micros, int64_t *out, Error *err) {
    if (micros < TIMESTAMP_MIN || micros > TIMESTAMP_MAX)
        return error_set(err, SQLSTATE_DATETIME_OVERFLOW, "timestamp out of range");
    *out = (int64_t)micros;
    return true;
}

bool timestamp_add(int64_t timestamp, Interval interval, int64_t *out, Error *err) {
    int64_t days = interval.days;
    if (interval.months != 0) {
        int64_t before = floor_divide(timestamp, MICROS_PER_DAY);
        CivilDate date = civil_from_days(before);
        int64_t months = (int64_t)date.year * 12 + date.month - 1 + interval.months;
        date.year = (int32_t)floor_divide(months, 12);
        date.month = (int32_t)floor_modulo(months, 12) + 1;
        date.day = MIN(date.day, days_in_month(date.year, date.month));
        days += days_from_civil(date) - before;
    }
    return timestamp_check((Int128)days * MICROS_PER_DAY + timestamp + interval.micros, out, err);
}

static bool interval_overflow(Error *err) {
    return error_set(err, SQLSTATE_DATETIME_OVERFLOW, "interval out of range");
}

bool interval_make(Int128 months, Int128 days, Int128 micros, Interval *out, Error *err) {
    if (months != (int32_t)months || days != (int32_t)days || micros != (int64_t)micros)
        return interval_overflow(err);
    *out = (Interval){.micros = (int64_t)micros, .days = (int32_t)days, .months = (int32_t)months};
    return true;
}

bool interval_from_fractions(double months, double days, double micros, Interval *out, Error *err) {
    if (!(fabs(months) + fabs(days) + fabs(micros) < 1e30))
        return interval_overflow(err);
    /* A third of a month must be 10 days, not a hair less. */
    double spilt_days = rint((months - trunc(months)) * 30 * 1e6) / 1e6;
    double day_fraction = days - trunc(days) + spilt_days - trunc(spilt_days);
    double spilt_micros = rint(day_fraction * (double)MICROS_PER_DAY);
    double carried_days = trunc(spilt_micros / (double)MICROS_PER_DAY);
    return interval_make((Int128)months, (Int128)(trunc(days) + trunc(spilt_days) + carried_days),
                         (Int128)rint(micros + spilt_micros - carried_days * (double)MICROS_PER_DAY), out, err);
}

bool interval_add(Interval a, Interval b, Interval *out, Error *err) {
    return interval_make((Int128)a.months + b.months, (Int128)a.days + b.days, (Int128)a.micros + b.micros, out, err);
}

bool interval_negate(Interval interval, Interval *out, Error *err) {
    return interval_make(-(Int128)interval.months, -(Int128)interval.days, -(Int128)interval.micros, out, err);
}

/* Checks eight bytes against a pattern in which '0' stands for any digit. In the result, the byte at each digit holds
 * the number that this digit and the next spell. `digits` has 0xff at each digit. */
static ALWAYS_INLINE bool scan_pairs(const char *text, const char *pattern, uint64_t digits, uint8_t pairs[8]) {
    uint64_t word, expected;
    memcpy(&word, text, 8);
    memcpy(&expected, pattern, 8);
    word ^= expected;
    uint64_t wrong = (word & ~digits) | ((word | (word + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0);
    word = word * 10 + (word >> 8);
    memcpy(pairs, &word, 8);
    return wrong == 0;
}

static size_t scan_fraction(Text text, size_t at, int64_t *micros) {
    if (at + 1 >= text.size || text.data[at] != '.' || !ascii_is_digit(text.data[at + 1]))
        return at;
    int64_t tenths = 0; /* Of a microsecond. */
    for (int64_t unit = 1000000; ++at < text.size && ascii_is_digit(text.data[at]); unit /= 10)
        tenths += (text.data[at] - '0') * unit;
    *micros += (tenths + 5) / 10;
    return at;
}

static int two_digits_at(Text text, size_t at) {
    bool present = at + 2 <= text.size && ascii_is_digit(text.data[at]) && ascii_is_digit(text.data[at + 1]);
    return present ? (text.data[at] - '0') * 10 + text.data[at + 1] - '0' : -1;
}

static size_t scan_zone(Text text, size_t at, int64_t *micros) {
    if (at == text.size || (text.data[at] != '+' && text.data[at] != '-'))
        return at + (at < text.size && text.data[at] == 'Z');
    int sign = text.data[at] == '-' ? -1 : 1, hours = two_digits_at(text, at + 1);
    if (hours < 0 || hours > 15)
        return at;
    at += 3;
    size_t colon = at < text.size && text.data[at] == ':';
    int minutes = two_digits_at(text, at + colon);
    bool has_minutes = minutes >= 0 && minutes < 60;
    *micros -= sign * (hours * MICROS_PER_HOUR + (has_minutes ? minutes : 0) * MICROS_PER_MINUTE);
    return has_minutes ? at + colon + 2 : at;
}

size_t timestamp_scan_iso(Text text, int64_t *out) {
    enum { SIZE = sizeof "YYYY-MM-DD HH:MM:SS" - 1 };
    uint8_t head[8], time[8];
    if (text.size < SIZE || !scan_pairs(text.data, "0000-00-", 0x00ffff00ffffffff, head) ||
        !scan_pairs(text.data + 11, "00:00:00", 0xffff00ffff00ffff, time) ||
        (text.data[10] != ' ' && text.data[10] != 'T'))
        return 0;
    CivilDate date = {head[0] * 100 + head[2], head[5], two_digits_at(text, 8)};
    if (date.year == 0 || !civil_is_valid(date) || time[0] > 23 || time[3] > 59 || time[6] > 59)
        return 0;
    *out = (days_from_civil(date) * 86400 + (time[0] * 3600 + time[3] * 60 + time[6])) * MICROS_PER_SECOND;
    return text.size == SIZE ? SIZE : scan_zone(text, scan_fraction(text, SIZE, out), out);
}
