#include "storage/base/tzif.h"
#include "storage/base/scanner.h"
#include "storage/base/sorted.h"
#include <endian.h>

enum { HEADER_SIZE = 44, KIND_SIZE = 6 };

static int64_t read_32(const char *at) {
    uint32_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    return (int32_t)be32toh(bytes);
}

static int64_t change_time(const ZoneRules *rules, size_t change) {
    uint64_t bytes;
    memcpy(&bytes, rules->times + change * sizeof bytes, sizeof bytes);
    int64_t seconds = (int64_t)be64toh(bytes), limit = INT64_MAX / MICROS_PER_SECOND;
    return MIN(MAX(seconds, -limit), limit) * MICROS_PER_SECOND;
}

static int64_t offset_of_kind(const ZoneRules *rules, size_t kind) {
    return read_32(rules->offsets + kind * KIND_SIZE) * MICROS_PER_SECOND;
}

/* Reading the rule, such as CET-1CEST,M3.5.0,M10.5.0/3 */

static bool scan_abbreviation(Text *rest) {
    if (!scan_one_of(rest, "<"))
        return scan_word(rest).size > 0;
    *rest = text_from(*rest, text_search(*rest, ">"));
    return scan_one_of(rest, ">");
}

static int64_t scan_clock(Text *rest) {
    int64_t sign = scan_peek(*rest) == '-' ? -1 : 1, time = 0, part = 0;
    scan_one_of(rest, "+-");
    for (int64_t unit = MICROS_PER_HOUR; unit >= MICROS_PER_SECOND && scan_digits(rest, 3, &part) > 0; unit /= 60) {
        time += part * unit;
        scan_one_of(rest, ":");
    }
    return sign * time;
}

static bool scan_number_after(Text *rest, const char *mark, int64_t least, int64_t most, int64_t *out) {
    return text_take(rest, mark) && scan_digits(rest, 3, out) > 0 && *out >= least && *out <= most;
}

static bool scan_yearly_change(Text *rest, YearlyChange *out) {
    out->skips_leap_day = text_starts(*rest, ",J");
    bool valid = text_starts(*rest, ",M")
                     ? scan_number_after(rest, ",M", 1, 12, &out->month) &&
                           scan_number_after(rest, ".", 1, 5, &out->week) &&
                           scan_number_after(rest, ".", 0, 6, &out->day)
                     : scan_number_after(rest, out->skips_leap_day ? ",J" : ",", 0, 365, &out->day);
    out->day -= out->skips_leap_day;
    out->time = scan_one_of(rest, "/") ? scan_clock(rest) : 2 * MICROS_PER_HOUR;
    return valid;
}

static bool offset_is_valid(int64_t offset) { return offset > -ZONE_OFFSET_MAX && offset < ZONE_OFFSET_MAX; }

/* Its offsets count westwards. */
static bool parse_rule(Text rest, ZoneRules *out) {
    scan_abbreviation(&rest);
    out->standard_offset = -scan_clock(&rest);
    out->has_summer = scan_abbreviation(&rest);
    out->summer_offset =
        out->has_summer && scan_peek(rest) != ',' ? -scan_clock(&rest) : out->standard_offset + MICROS_PER_HOUR;
    return (!out->has_summer ||
            (scan_yearly_change(&rest, &out->to_summer) && scan_yearly_change(&rest, &out->to_standard))) &&
           rest.size == 0 && offset_is_valid(out->standard_offset) && offset_is_valid(out->summer_offset);
}

/* Moves past a header and its data, whose times take `time_size` bytes. Zones that count leap seconds are refused. */
static bool take_section(Text *file, size_t time_size, ZoneRules *out) {
    enum { UT_FLAGS, STANDARD_FLAGS, LEAP_SECONDS, CHANGES, KINDS, CHARACTERS, COUNTS };
    if (file->size < HEADER_SIZE || !text_starts(*file, "TZif"))
        return false;
    size_t counts[COUNTS];
    for (size_t i = 0; i < COUNTS; i++)
        counts[i] = (uint32_t)read_32(file->data + HEADER_SIZE - 4 * (COUNTS - i));
    size_t size = HEADER_SIZE + counts[CHANGES] * (time_size + 1) + counts[KINDS] * KIND_SIZE + counts[CHARACTERS] +
                  counts[STANDARD_FLAGS] + counts[UT_FLAGS];
    if (size > file->size || counts[KINDS] == 0 || counts[LEAP_SECONDS] > 0)
        return false;
    *out = (ZoneRules){.times = file->data + HEADER_SIZE, .change_count = (uint32_t)counts[CHANGES]};
    out->kinds = out->times + counts[CHANGES] * time_size;
    out->offsets = out->kinds + counts[CHANGES];
    *file = text_from(*file, size);
    bool valid = true;
    for (size_t kind = 0; kind < counts[KINDS]; kind++)
        valid &= offset_is_valid(offset_of_kind(out, kind));
    for (size_t change = 0; change < counts[CHANGES]; change++)
        valid &= (uint8_t)out->kinds[change] < counts[KINDS];
    return valid;
}

bool tzif_parse(Text file, ZoneRules *out) {
    /* The first section repeats the second with 32-bit times, for old programs. */
    if (!take_section(&file, 4, out) || !take_section(&file, 8, out))
        return false;
    for (size_t change = 1; change < out->change_count; change++)
        if (change_time(out, change) < change_time(out, change - 1))
            return false;
    return parse_rule(text_trim(file), out);
}

/* Finding a period */

static int64_t wall_clock_of_change(const YearlyChange *change, int32_t year) {
    int32_t month = (int32_t)MAX(change->month, 1);
    int64_t first = days_from_civil((CivilDate){year, month, 1}), days = change->day;
    if (change->month > 0) {
        days = floor_modulo(change->day - 1 - day_of_week(first), 7) + 7 * (change->week - 1);
        days -= days >= days_in_month(year, month) ? 7 : 0;
    } else if (change->skips_leap_day && days >= 31 + 28) {
        days += days_in_month(year, 2) - 28;
    }
    return (first + days) * MICROS_PER_DAY + change->time;
}

static void narrow_period(ZonePeriod *period, int64_t instant, int64_t change, int64_t offset_after) {
    if (change > instant)
        period->end = MIN(period->end, change);
    else if (change >= period->start)
        *period = (ZonePeriod){change, period->end, offset_after};
}

/* `period` is the last one that the file lists. */
static ZonePeriod period_by_rule(const ZoneRules *rules, int64_t instant, ZonePeriod period) {
    int32_t year = civil_from_days(floor_divide(instant, MICROS_PER_DAY)).year;
    for (int32_t y = year - 1; y <= year + 1; y++) {
        narrow_period(&period, instant, wall_clock_of_change(&rules->to_summer, y) - rules->standard_offset,
                      rules->summer_offset);
        narrow_period(&period, instant, wall_clock_of_change(&rules->to_standard, y) - rules->summer_offset,
                      rules->standard_offset);
    }
    return period;
}

ZonePeriod tzif_period(const ZoneRules *rules, int64_t instant) {
    size_t past = FIRST_NOT_BEFORE(change, 0, rules->change_count, change_time(rules, change) <= instant);
    bool is_last = past == rules->change_count;
    ZonePeriod period = {past > 0 ? change_time(rules, past - 1) : INT64_MIN,
                         is_last ? INT64_MAX : change_time(rules, past),
                         offset_of_kind(rules, past > 0 ? (uint8_t)rules->kinds[past - 1] : 0)};
    return is_last && rules->has_summer ? period_by_rule(rules, instant, period) : period;
}
