#include "sql/functions/time/extract.h"
#include "sql/functions/call.h"
#include "sql/functions/tables.h"
#include "sql/session/optimizations.h"
#include <math.h>

static bool field_from_name(Text name, int *field, Error *err) {
    static const char names[][16] = {"epoch",    "dow",           "isodow",         "doy", "isoyear", "julian",
                                     "timezone", "timezone_hour", "timezone_minute"};
    for (int i = 0; i < (int)COUNT_OF(names); i++) {
        *field = MIN(FIELD_EPOCH + i, FIELD_ZONE);
        if (text_is(name, names[i]))
            return true;
    }
    *field = (int)time_unit_from_name(name);
    return *field != UNIT_NONE ||
           error_set(err, SQLSTATE_INVALID_PARAMETER, "unit \"%.*s\" not recognized", TEXT_ARGS(name));
}

static int64_t day_of_year(int64_t days) {
    return days - days_from_civil((CivilDate){civil_from_days(days).year, 1, 1}) + 1;
}

/* Years, centuries and millennia count from 1 and from -1. */
static int64_t ordinal(int64_t year, int64_t years) { return floor_divide(year - 1, years) + (year > 0); }

static int64_t date_field(int64_t days, int field) {
    int64_t thursday = days - day_of_week(days) + 3; /* An ISO week belongs to the year of its Thursday. */
    CivilDate date = civil_from_days(field == FIELD_ISOYEAR ? thursday : days);
    switch (field) {
    case UNIT_DAY: return date.day;
    case UNIT_WEEK: return (day_of_year(thursday) + 6) / 7;
    case UNIT_MONTH: return date.month;
    case UNIT_QUARTER: return (date.month + 2) / 3;
    case UNIT_DECADE: return floor_divide(date.year, 10);
    case UNIT_CENTURY: return ordinal(date.year, 100);
    case UNIT_MILLENNIUM: return ordinal(date.year, 1000);
    case FIELD_DOW: return (day_of_week(days) + 1) % 7;
    case FIELD_ISODOW: return day_of_week(days) + 1;
    case FIELD_DOY: return day_of_year(days);
    case FIELD_ZONE: return 0;
    default: return ordinal(date.year, 1);
    }
}

static ALWAYS_INLINE double clock_field(int64_t micros, int field) {
    int64_t hours = micros / MICROS_PER_HOUR, minutes = micros / MICROS_PER_MINUTE % 60;
    switch (field) {
    case UNIT_HOUR: return (double)hours;
    case UNIT_MINUTE: return (double)minutes;
    case UNIT_SECOND: return (double)(micros % MICROS_PER_MINUTE) / MICROS_PER_SECOND;
    case UNIT_MILLISECOND: return (double)(micros % MICROS_PER_MINUTE) / 1000;
    default: return (double)(micros % MICROS_PER_MINUTE);
    }
}

double timestamp_field(int64_t timestamp, int field) {
    enum { JULIAN_DAY_OF_1970 = 2440588 };
    if (field == FIELD_EPOCH)
        return (double)timestamp / MICROS_PER_SECOND;
    if (field == FIELD_JULIAN)
        return (double)timestamp / (double)MICROS_PER_DAY + JULIAN_DAY_OF_1970;
    if (field <= UNIT_HOUR)
        return clock_field(floor_modulo(timestamp, MICROS_PER_DAY), field);
    return (double)date_field(floor_divide(timestamp, MICROS_PER_DAY), field);
}

double interval_field(Interval interval, int field) {
    int32_t years = interval.months / 12, months = interval.months % 12, count;
    switch (field) {
    case FIELD_EPOCH:
        return (years * 365.25 + months * 30.0 + interval.days) * 86400 + (double)interval.micros / MICROS_PER_SECOND;
    case UNIT_DAY: return interval.days;
    case UNIT_WEEK: count = interval.days / 7; break;
    case UNIT_MONTH: return months;
    case UNIT_QUARTER: count = months / 3 + 1; break;
    default:
        if (field <= UNIT_HOUR)
            return clock_field(interval.micros, field);
        if (field > UNIT_MILLENNIUM)
            return NAN;
        count = interval.months / time_unit_size((TimeUnit)field).months;
    }
    return count;
}

/* How long a field stays the same, in microseconds; 1 for those that change all the time. */
static int64_t field_grain(int field) {
    if (field < UNIT_MINUTE || field == FIELD_EPOCH || field == FIELD_JULIAN)
        return 1;
    return field == UNIT_MINUTE ? MICROS_PER_MINUTE : field == UNIT_HOUR ? MICROS_PER_HOUR : MICROS_PER_DAY;
}

static bool extract_row(Call *call, const Value *args, Value *out, Error *err) {
    int field;
    if (!field_from_name(args[0].as.text, &field, err))
        return false;
    out->as.f = call->args[1].type == TYPE_INTERVAL ? interval_field(args[1].as.interval, field)
                                                    : timestamp_field(args[1].as.i, field);
    return !isnan(out->as.f) || error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                                          "unit \"%.*s\" not supported for type interval", TEXT_ARGS(args[0].as.text));
}

static bool constant_field(const Call *call, int *field) {
    Datum name;
    Error unused;
    return argument_is_constant(&call->args[0], &name) && field_from_name(name.text, field, &unused);
}

static bool field_from_bounds(Call *call, Value *out) {
    const Vector *time = &call->args[1];
    int field;
    if (!time->bounded || !constant_field(call, &field))
        return false;
    *out = (Value){.as.f = timestamp_field(time->min, field)};
    return floor_divide(time->min, field_grain(field)) == floor_divide(time->max, field_grain(field));
}

static void extract_epochs(const int64_t *times, size_t count, double *scratch, double *out) {
    static const double per_second = MICROS_PER_SECOND;
    arithmetic_kernels()->to_floats(times, count, false, scratch);
    arithmetic_kernels()->floats(OPERATION_DIVIDE, &(Operands){scratch, &per_second, false, true, count}, out);
}

static bool extract_from_timestamps(Call *call, Vector *out, Error *err) {
    int field;
    if (call->args[1].shape == SHAPE_CONSTANT || !constant_field(call, &field) ||
        !use_optimization(call->session, OPTIMIZE_FUNCTION_KERNELS))
        return result_by_rows(call, extract_row, out, err);
    const int64_t *times = call->args[1].values;
    double *values = result_values(call, out, err), value = 0, scratch[BATCH_ROWS];
    if (values == NULL)
        return false;
    if (field == FIELD_EPOCH) {
        extract_epochs(times, call->count, scratch, values);
        return true;
    }
    int64_t grain = field_grain(field), start = 0, end = 0;
    for (size_t i = 0; i < call->count; i++) {
        if (times[i] < start || times[i] >= end) {
            value = timestamp_field(times[i], field);
            start = times[i] - (grain == 1 ? 0 : floor_modulo(times[i], grain));
            end = start + grain;
        }
        values[i] = value;
    }
    return true;
}

static bool extract_from_intervals(Call *call, Vector *out, Error *err) {
    int field;
    if (!constant_field(call, &field) || field > FIELD_EPOCH ||
        !use_optimization(call->session, OPTIMIZE_FUNCTION_KERNELS))
        return result_by_rows(call, extract_row, out, err);
    double *values = result_values(call, out, err);
    for (size_t i = 0; values != NULL && i < call->count; i++)
        values[i] = interval_field(argument_interval(&call->args[1], i), field);
    return values != NULL;
}

const Function extract_functions[] = {
    {"extract",
     {TYPE_TEXT, TYPE_TIMESTAMP},
     TYPE_DOUBLE,
     .vector = extract_from_timestamps,
     .shortcut = field_from_bounds,
     .summary = "A field of a time or an interval: a unit such as hour, or epoch, dow, isodow, doy or isoyear.",
     .example = "extract(epoch FROM TIMESTAMP '2026-01-01 00:00:01.5')"},
    {"extract", {TYPE_TEXT, TYPE_INTERVAL}, TYPE_DOUBLE, .vector = extract_from_intervals},
    {"date_part",
     {TYPE_TEXT, TYPE_TIMESTAMP},
     TYPE_DOUBLE,
     .vector = extract_from_timestamps,
     .shortcut = field_from_bounds,
     .summary = "The same as extract.",
     .example = "date_part('minute', INTERVAL '1 hour 30 minutes')"},
    {"date_part", {TYPE_TEXT, TYPE_INTERVAL}, TYPE_DOUBLE, .vector = extract_from_intervals},
    {0},
};
