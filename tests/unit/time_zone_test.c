/* Zones against the C library's own reading of the same files. */
#include "storage/base/hash.h"
#include "storage/base/tzif.h"
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char *const names[] = {"Europe/Paris",   "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu",
                                    "America/Havana", "Pacific/Apia",     "Europe/Dublin",       "Africa/Casablanca",
                                    "America/Nuuk",   "Asia/Jerusalem",   "Etc/GMT+5",           "America/Santiago"};

static TimeZone zone_called(const char *name) {
    TimeZone zone;
    Error err = {0};
    cr_assert(time_zone_find(text_of(name), &zone, &err), "%s", err.message);
    return zone;
}

static int64_t offset_by_libc(int64_t instant) {
    time_t seconds = floor_divide(instant, MICROS_PER_SECOND);
    return localtime_r(&seconds, &(struct tm){0})->tm_gmtoff * MICROS_PER_SECOND;
}

static int64_t new_year(int32_t year) { return days_from_civil((CivilDate){year, 1, 1}) * MICROS_PER_DAY; }

Test(time_zone, every_period_from_1850_to_2200_is_as_libc_has_it) {
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        TimeZone zone = zone_called(names[i]);
        setenv("TZ", names[i], true);
        tzset();
        for (int64_t at = new_year(1850); at < new_year(2200);) {
            ZonePeriod period = time_zone_period(zone, at);
            int64_t last = MIN(period.end - 1, at + 20 * MICROS_PER_DAY);
            cr_assert(period.start <= at && at < period.end && period.offset == offset_by_libc(at) &&
                          period.offset == offset_by_libc(last),
                      "%s at %ld", names[i], (long)at);
            at = last + 1;
        }
    }
}

Test(time_zone, a_batch_converts_as_each_of_its_times_does) {
    enum { COUNT = 301 };
    int64_t times[COUNT], out[COUNT];
    for (uint64_t round = 0, draws = 0; round < 600; round++) {
        TimeZone zone = zone_called(names[round % COUNT_OF(names)]);
        int64_t change = time_zone_period(zone, new_year(2011)).end, centre = change != INT64_MAX ? change : 0;
        int64_t span = (int64_t[]){48, 20000, 4000000, 100, 3}[round % 5] * MICROS_PER_HOUR;
        for (size_t i = 0; i < COUNT; i++)
            times[i] = centre + (int64_t)(hash_word(1, draws++) % 400 - 200) * (span / 192);
        time_zone_convert(zone, TO_WALL_CLOCK, times, COUNT, centre + 2 * span, out);
        for (size_t i = 0; i < COUNT; i++)
            cr_assert_eq(out[i], times[i] + time_zone_period(zone, times[i]).offset);
        time_zone_convert(zone, TO_INSTANT, times, COUNT, centre + 2 * span, out);
        for (size_t i = 0; i < COUNT; i++)
            cr_assert_eq(out[i], time_zone_to_instant(zone, times[i]));
    }
}

Test(time_zone, only_zones_are_found) {
    cr_expect_eq(zone_called("eUROPE/paris").rules, zone_called("Europe/Paris").rules);
    const char *const others[] = {"",         "Europe", "Europe/", "/etc/passwd", "../zoneinfo/UTC",
                                  "zone.tab", "UTC/x",  "CST"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        cr_expect_not(time_zone_find(text_of(others[i]), &(TimeZone){0}, &(Error){0}), "%s", others[i]);
}

Test(time_zone, a_damaged_file_is_refused_or_stays_in_bounds) {
    static char file[1 << 16];
    FILE *in = fopen("/usr/share/zoneinfo/Europe/Paris", "r");
    cr_assert_not_null(in);
    size_t size = fread(file, 1, sizeof file, in);
    fclose(in);
    ZoneRules rules;
    cr_assert(tzif_parse((Text){file, size}, &rules));
    for (size_t at = 0; at < size; at++) {
        cr_assert(at > size - 40 || !tzif_parse((Text){file, at}, &rules));
        file[at] ^= 0x45;
        if (tzif_parse((Text){file, size}, &rules))
            cr_assert(llabs(tzif_period(&rules, new_year(1900 + (int32_t)(at % 200))).offset) < ZONE_OFFSET_MAX);
        file[at] ^= 0x45;
    }
}
