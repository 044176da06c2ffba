#include "storage/base/calendar.h"
#include "storage/base/hash.h"
#include "storage/base/value_range.h"
#include "storage/base/value_text.h"
#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

static const char *spelt(Type type, Datum datum) {
    static char string[DATUM_TEXT_MAX + 1];
    char buffer[DATUM_TEXT_MAX];
    Text text = datum_format(type, datum, buffer);
    snprintf(string, sizeof string, "%.*s", TEXT_ARGS(text));
    return string;
}

static Datum parsed(Type type, const char *text) {
    Datum datum;
    Error err = {0};
    if (!datum_parse(type, text_of(text), &datum, &err))
        cr_assert_fail("%s", err.message);
    return datum;
}

Test(value_text, spells_as_postgresql_does) {
    static const struct {
        Type type;
        const char *in, *out;
    } cases[] = {
        {TYPE_BOOLEAN, " Yes ", "t"},
        {TYPE_BOOLEAN, "OFF", "f"},
        {TYPE_SMALLINT, "-32768", "-32768"},
        {TYPE_INTEGER, "+007", "7"},
        {TYPE_BIGINT, "0x1c2", "450"},
        {TYPE_UBIGINT, "18446744073709551615", "18446744073709551615"},
        {TYPE_NUMERIC, "-170141183460469231731687303715884105728", "-170141183460469231731687303715884105728"},
        {TYPE_DOUBLE, "1e15", "1e+15"},
        {TYPE_DOUBLE, "123456789012345.6", "123456789012345.6"},
        {TYPE_DOUBLE, ".0001", "0.0001"},
        {TYPE_DOUBLE, "0.00001", "1e-05"},
        {TYPE_DOUBLE, "-0", "-0"},
        {TYPE_DOUBLE, "0.00012345678901234567", "0.00012345678901234567"},
        {TYPE_DOUBLE, "5e-324", "5e-324"},
        {TYPE_DOUBLE, "1.7976931348623157E308", "1.7976931348623157e+308"},
        {TYPE_DOUBLE, "nan", "NaN"},
        {TYPE_DOUBLE, "-inf", "-Infinity"},
        {TYPE_REAL, "0.1", "0.1"},
        {TYPE_REAL, "16777217", "1.6777216e+07"},
        {TYPE_DATE, "2024-02-29", "2024-02-29"},
        {TYPE_DATE, "2026-01-02 23:00:00-05", "2026-01-02"},
        {TYPE_DATE, "0044-03-15 BC", "0044-03-15 BC"},
        {TYPE_DATE, "20260102", "2026-01-02"},
        {TYPE_DATE, "03.04.2026", "2026-04-03"},
        {TYPE_DATE, "12/31/2026", "2026-12-31"},
        {TYPE_DATE, "31/12/2026", "2026-12-31"},
        {TYPE_DATE, "2-Jan-2026", "2026-01-02"},
        {TYPE_TIMESTAMP, "2026-01-01T00:00:00.123456789Z", "2026-01-01 00:00:00.123457"},
        {TYPE_TIMESTAMP, "2026-01-01 00:00:00.5+05:30", "2025-12-31 18:30:00.5"},
        {TYPE_TIMESTAMP, "2026-01-01 00:00:00 -0800", "2026-01-01 08:00:00"},
        {TYPE_TIMESTAMP, "2026/1/2 3:04 pm UTC", "2026-01-02 15:04:00"},
        {TYPE_TIMESTAMP, "Thu Jan  1 06:16:53 2026", "2026-01-01 06:16:53"},
        {TYPE_TIMESTAMP, "January 2, 2026 12:00 AM", "2026-01-02 00:00:00"},
        {TYPE_TIMESTAMP, "20260102T030405Z", "2026-01-02 03:04:05"},
        {TYPE_TIMESTAMP, "2026-01-02 03:04:05,25", "2026-01-02 03:04:05.25"},
        {TYPE_TIMESTAMP, "1969-12-31 24:00:00", "1970-01-01 00:00:00"},
        {TYPE_INTERVAL, "0", "00:00:00"},
        {TYPE_INTERVAL, "60.000s", "00:01:00"},
        {TYPE_INTERVAL, "1h30m", "01:30:00"},
        {TYPE_INTERVAL, "1.5 months", "1 mon 15 days"},
        {TYPE_INTERVAL, "1.5 years", "1 year 6 mons"},
        {TYPE_INTERVAL, "-1 day 2 hours", "-1 days +02:00:00"},
        {TYPE_INTERVAL, "3 4:05:06.7", "3 days 04:05:06.7"},
        {TYPE_INTERVAL, "@ 2 weeks 100ms ago", "-14 days -00:00:00.1"},
        {TYPE_INTERVAL, "P1Y2M3DT4H5M6S", "1 year 2 mons 3 days 04:05:06"},
        {TYPE_INTERVAL, "200 hours", "200:00:00"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(spelt(cases[i].type, parsed(cases[i].type, cases[i].in)), cases[i].out, "%s gave %s",
                         cases[i].in, spelt(cases[i].type, parsed(cases[i].type, cases[i].in)));
}

Test(value_text, names_the_cause_of_a_refusal) {
    static const struct {
        Type type;
        const char *in, *cause;
    } cases[] = {
        {TYPE_BOOLEAN, "maybe", "syntax"},
        {TYPE_INTEGER, "", "syntax"},
        {TYPE_INTEGER, "-", "syntax"},
        {TYPE_INTEGER, "1.5", "syntax"},
        {TYPE_INTEGER, "2147483648", "range"},
        {TYPE_UBIGINT, "-1", "range"},
        {TYPE_NUMERIC, "170141183460469231731687303715884105728", "range"},
        {TYPE_DOUBLE, ".", "syntax"},
        {TYPE_DOUBLE, "1e", "syntax"},
        {TYPE_DOUBLE, "1,5", "syntax"},
        {TYPE_DOUBLE, "1e999", "range"},
        {TYPE_REAL, "1e39", "range"},
        {TYPE_DATE, "2026-02-29", "range"},
        {TYPE_DATE, "03/04/2026", "ambiguous"},
        {TYPE_DATE, "1.2.3", "syntax"},
        {TYPE_TIMESTAMP, "2026-01-01 25:00:00", "range"},
        {TYPE_TIMESTAMP, "2026-01-01 10:00:00 CST", "time zone"},
        {TYPE_TIMESTAMP, "10:00:00", "syntax"},
        {TYPE_TIMESTAMP, "999999-01-01", "range"},
        {TYPE_INTERVAL, "1 fortnight", "syntax"},
        {TYPE_INTERVAL, "ago", "syntax"},
        {TYPE_INTERVAL, "3000000000 days", "range"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Datum datum;
        Error err = {0};
        cr_expect(!datum_parse(cases[i].type, text_of(cases[i].in), &datum, &err) &&
                      strstr(err.message, cases[i].cause) != NULL,
                  "%s: %s", cases[i].in, err.message);
    }
}

static int significant_digits(const char *text) {
    int count = 0, zeros = 0;
    for (; *text != '\0' && *text != 'e'; text++) {
        if (*text >= '1' && *text <= '9')
            count += zeros + 1;
        zeros = *text == '0' && count > 0 ? zeros + 1 : *text == '.' ? zeros : 0;
    }
    return count;
}

/* Every magnitude, but mostly those of the exact path; short decimals; and powers of two. */
static double sample_double(uint64_t seed) {
    uint64_t bits = hash_word(1, seed), more = hash_word(2, seed);
    switch (seed % 8) {
    case 0: return (Datum){.u = bits % UINT64_C(0x7ff0000000000000)}.f;
    case 1: return ldexp(1, (int)(more % 220) - 60);
    case 2: return (double)(bits % 100000000) / pow(10, (double)(more % 12));
    default: return ldexp((double)(bits >> 11), (int)(more % 220) - 110);
    }
}

Test(value_text, doubles_read_back_and_have_no_digit_to_spare) {
    for (uint64_t seed = 0; seed < 100000; seed++) {
        double value = sample_double(seed);
        const char *text = spelt(TYPE_DOUBLE, (Datum){.f = value});
        char shorter[40];
        snprintf(shorter, sizeof shorter, "%.*e", MAX(significant_digits(text) - 2, 0), value);
        /* Like PostgreSQL, we never print the exact middle between two doubles, which only large ones can be. */
        bool spare = significant_digits(text) > 1 && value < 0x1p53 && strtod(shorter, NULL) == value;
        if (strtod(text, NULL) != value || parsed(TYPE_DOUBLE, text).f != value || spare)
            cr_assert_fail("%a gave %s", value, text);
        float narrow = (float)fmod(value, 1e38);
        if (strtof(spelt(TYPE_REAL, (Datum){.f = narrow}), NULL) != narrow)
            cr_assert_fail("the float %a", narrow);
    }
}

Test(value_text, decimals_round_as_in_the_c_library) {
    for (uint64_t seed = 0; seed < 100000; seed++) {
        char text[64];
        uint64_t choice = hash_word(4, seed);
        snprintf(text, sizeof text, "%llu.%llue%d", (unsigned long long)(hash_word(3, seed) >> choice % 64),
                 (unsigned long long)(choice >> 8) % 1000, (int)((choice >> 32) % 70) - 35);
        if (parsed(TYPE_DOUBLE, text).f != strtod(text, NULL))
            cr_assert_fail("%s", text);
    }
}

Test(value_text, integers_and_times_read_back) {
    for (uint64_t seed = 0; seed < 20000; seed++) {
        int64_t number = (int64_t)hash_word(5, seed) >> seed % 64;
        char expected[32];
        snprintf(expected, sizeof expected, "%lld", (long long)number);
        Datum wide = {.wide = (Int128)number * (int64_t)hash_word(6, seed)}, time = {.i = number / 3};
        Datum interval = {.interval = {number, (int32_t)(number >> 9), (int32_t)number}};
        if (strcmp(spelt(TYPE_BIGINT, (Datum){.i = number}), expected) != 0 ||
            parsed(TYPE_BIGINT, expected).i != number ||
            parsed(TYPE_NUMERIC, spelt(TYPE_NUMERIC, wide)).wide != wide.wide ||
            parsed(TYPE_TIMESTAMP, spelt(TYPE_TIMESTAMP, time)).i != time.i ||
            parsed(TYPE_INTERVAL, spelt(TYPE_INTERVAL, interval)).wide != interval.wide)
            cr_assert_fail("%s", expected);
    }
}

Test(value_text, the_calendar_agrees_with_the_c_library) {
    for (int64_t days = -800000; days < 3000000; days += 13) {
        struct tm expected;
        gmtime_r(&(time_t){days * 86400}, &expected);
        CivilDate date = civil_from_days(days);
        if (date.year != expected.tm_year + 1900 || date.month != expected.tm_mon + 1 || date.day != expected.tm_mday ||
            days_from_civil(date) != days || (day_of_week(days) + 1) % 7 != expected.tm_wday)
            cr_assert_fail("day %lld", (long long)days);
    }
}
