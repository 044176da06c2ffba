#include "sql/session/settings.h"
#include "counters/event.h"
#include "counters/perf/machine.h"
#include "sql/session/optimizations.h"
#include "storage/base/calendar.h"
#include "storage/base/value_text.h"
#include <inttypes.h>

static bool check_events(Text names, Error *err) {
    EventList list = {0};
    return event_list_add(machine_here()->cpu, names, &list, err);
}

typedef enum {
    SETTING_BOOLEAN,
    SETTING_INTEGER,
    SETTING_SIZE,
    SETTING_DURATION,
    SETTING_CHOICE,
    SETTING_TEXT,
    SETTING_OPTIMIZATIONS,
    SETTING_FIXED /* For PostgreSQL's clients, which may set it to what it is. */
} SettingKind;

typedef struct {
    SettingInfo info;
    SettingKind kind;
    size_t offset, size;
    int64_t min, max;
    const char *const *choices; /* Ends with NULL. For a fixed setting, its value and then other spellings of it. */
    bool (*check)(Text value, Error *err);
} Setting;

#define HELD_IN(field) .offset = offsetof(Settings, field), .size = sizeof((Settings){0}.field)
#define CHOICES(...) \
    .choices = (const char *const[]) { __VA_ARGS__, NULL }
#define ISOLATION_LEVELS CHOICES("read committed", "repeatable read", "serializable")

static const Setting settings_table[] = {
    {{"application_name", "The client's name for itself.", true}, SETTING_TEXT, HELD_IN(application_name)},
    {{"client_encoding", "Text is always UTF-8.", true},
     SETTING_FIXED,
     CHOICES("UTF8", "utf-8", "unicode", "sql_ascii")},
    {{"client_min_messages", "Above notice, the client gets no notices."},
     SETTING_CHOICE,
     HELD_IN(client_min_messages),
     CHOICES("notice", "warning", "error")},
    {{"DateStyle", "Dates are always written as in ISO 8601.", true},
     SETTING_FIXED,
     CHOICES("ISO, MDY", "iso", "iso,mdy", "iso, ymd")},
    {{"debug_small_thresholds", "For tests: takes the fast paths for large inputs on small ones too."},
     SETTING_BOOLEAN,
     HELD_IN(debug_small_thresholds)},
    {{"default_table_access_method", "Tables are stored in one way."}, SETTING_FIXED, CHOICES("counterdb", "heap")},
    {{"default_transaction_isolation", "The isolation level of new transactions."},
     SETTING_CHOICE,
     HELD_IN(default_transaction_isolation),
     ISOLATION_LEVELS},
    {{"default_transaction_read_only", "Whether new transactions may only read.", true},
     SETTING_BOOLEAN,
     HELD_IN(default_transaction_read_only)},
    {{"disabled_optimizations", "The fast paths not to take: names from sys.optimizations, or all."},
     SETTING_OPTIMIZATIONS,
     HELD_IN(disabled_optimizations)},
    {{"extra_float_digits", "Has no effect: doubles get the fewest digits that read back."},
     SETTING_INTEGER,
     HELD_IN(extra_float_digits),
     .min = -15,
     .max = 3},
    {{"idle_in_transaction_session_timeout",
      "How long a server's client may idle in a transaction. 0 leaves only the server's limit for writers."},
     SETTING_DURATION,
     HELD_IN(idle_in_transaction_session_timeout)},
    {{"idle_session_timeout", "How long a server's client may idle outside a transaction. 0 for no limit."},
     SETTING_DURATION,
     HELD_IN(idle_session_timeout)},
    {{"in_hot_standby", "There are no standbys.", true}, SETTING_FIXED, CHOICES("off")},
    {{"integer_datetimes", "Timestamps are whole microseconds.", true}, SETTING_FIXED, CHOICES("on")},
    {{"IntervalStyle", "Intervals are always written as PostgreSQL writes them.", true},
     SETTING_FIXED,
     CHOICES("postgres")},
    {{"jit", "Queries are never compiled."}, SETTING_FIXED, CHOICES("off", "false", "0")},
    {{"lock_timeout", "How long a statement waits for its turn to write. 0 for no limit."},
     SETTING_DURATION,
     HELD_IN(lock_timeout)},
    {{"max_identifier_length", "The bytes that a name can have."}, SETTING_FIXED, CHOICES("255")},
    {{"max_index_keys", "The columns that a key can have."}, SETTING_FIXED, CHOICES("1600")},
    {{"memory_limit", "The memory for one statement's work. The database's own limit holds too."},
     SETTING_SIZE,
     HELD_IN(memory_limit)},
    {{"password_encryption", "Only verifiers are stored."}, SETTING_FIXED, CHOICES("scram-sha-256")},
    {{"profile_events", "The events that a profile counts. Empty for the usual ones."},
     SETTING_TEXT,
     HELD_IN(profile_events),
     .check = check_events},
    {{"profile_simulation_timeout", "How long a profile's simulation may take. 0 for no limit."},
     SETTING_DURATION,
     HELD_IN(profile_simulation_timeout)},
    {{"profile_source", "Where a profile's miss counts come from."},
     SETTING_CHOICE,
     HELD_IN(profile_source),
     CHOICES([PROFILE_AUTO] = "auto", [PROFILE_HARDWARE] = "hardware", [PROFILE_SIMULATED] = "simulated",
             [PROFILE_SOFTWARE] = "software")},
    {{"search_path", "Has no effect: all users' tables are in public."}, SETTING_TEXT, HELD_IN(search_path)},
    {{"server_encoding", "Text is always UTF-8.", true}, SETTING_FIXED, CHOICES("UTF8")},
    {{"server_version", "The PostgreSQL whose clients can connect.", true}, SETTING_FIXED, CHOICES("15.0 (counterdb)")},
    {{"server_version_num", "The same as a number."}, SETTING_FIXED, CHOICES("150000")},
    {{"standard_conforming_strings", "A backslash is an escape only in E'...'.", true},
     SETTING_FIXED,
     CHOICES("on", "true")},
    {{"statement_timeout", "How long a statement may take. 0 for no limit."},
     SETTING_DURATION,
     HELD_IN(statement_timeout)},
    {{"threads", "The most threads for one query, up to the database's."},
     SETTING_INTEGER,
     HELD_IN(threads),
     .max = POOL_MAX_THREADS},
    {{"TimeZone", "Timestamps are always in UTC.", true},
     SETTING_FIXED,
     CHOICES("UTC", "gmt", "etc/utc", "etc/gmt", "z", "0", "+00:00", "local")},
    {{"transaction_isolation", "The isolation level of this transaction."},
     SETTING_CHOICE,
     HELD_IN(transaction_isolation),
     ISOLATION_LEVELS},
    {{"transaction_read_only", "Whether this transaction may only read."},
     SETTING_BOOLEAN,
     HELD_IN(transaction_read_only)},
    {{"transaction_timeout", "Only statements and idle time have limits."}, SETTING_FIXED, CHOICES("0", "0ms", "0s")},
};

void settings_init(Settings *settings) {
    *settings = (Settings){.profile_simulation_timeout = INT64_C(30) * MICROS_PER_SECOND,
                           .extra_float_digits = 1,
                           .search_path = "\"$user\", public"};
}

const SettingInfo *setting_at(size_t index) {
    return index < COUNT_OF(settings_table) ? &settings_table[index].info : NULL;
}

const SettingInfo *setting_find(Text name, Error *err) {
    for (size_t i = 0; i < COUNT_OF(settings_table); i++)
        if (text_is(name, settings_table[i].info.name))
            return &settings_table[i].info;
    Nearest nearest = {.wanted = name};
    for (size_t i = 0; i < COUNT_OF(settings_table); i++)
        nearest_offer(&nearest, settings_table[i].info.name);
    error_set(err, SQLSTATE_UNDEFINED_OBJECT, "unrecognized configuration parameter \"%.*s\"", TEXT_ARGS(name));
    if (nearest.best != NULL)
        error_hint(err, "Did you mean \"%s\"?", nearest.best);
    else
        error_hint(err, "SHOW ALL lists them.");
    return NULL;
}

typedef struct {
    const char *name;
    int64_t size;
} Unit;

/* The largest first, as they are shown. */
static const Unit size_units[] = {{"TB", INT64_C(1) << 40}, {"GB", 1 << 30}, {"MB", 1 << 20},
                                  {"kB", 1 << 10},          {"B", 1},        {0}};
static const Unit time_units[] = {
    {"h", MICROS_PER_HOUR}, {"min", MICROS_PER_MINUTE}, {"s", MICROS_PER_SECOND}, {"ms", 1000}, {"us", 1}, {0}};

/* Splits "1.5 GB" into its number and its unit. */
static bool split_quantity(Text text, double *number, Text *unit) {
    size_t digits = 0;
    text = text_trim(text);
    while (digits < text.size && ((text.data[digits] >= '0' && text.data[digits] <= '9') || text.data[digits] == '.'))
        digits++;
    *unit = text_trim(text_from(text, digits));
    Datum datum = {0};
    Error ignored;
    bool ok = datum_parse(TYPE_DOUBLE, (Text){text.data, digits}, &datum, &ignored);
    *number = datum.f;
    return ok;
}

bool size_parse(Text text, size_t *bytes, Error *err) {
    double number = 0;
    Text unit;
    bool ok = split_quantity(text, &number, &unit);
    for (const Unit *known = size_units; known->size > 1 && unit.size > 0; known++) {
        if ((unit.data[0] | 0x20) == (known->name[0] | 0x20)) {
            number *= (double)known->size;
            unit = text_from(unit, 1);
            break;
        }
    }
    if (!ok || number >= 0x1p62 || !(unit.size == 0 || text_is(unit, "b") || text_is(unit, "ib"))) {
        error_set(err, SQLSTATE_INVALID_PARAMETER, "invalid size \"%.*s\"", TEXT_ARGS(text));
        return error_hint(err, "Write a number with B, kB, MB, GB or TB, such as 512MB.");
    }
    *bytes = (size_t)number;
    return true;
}

/* A bare number is milliseconds, as in PostgreSQL. */
static bool parse_duration(Text text, int64_t *micros, Error *err) {
    enum { LONGEST_DAYS = 36500 };
    double number = 0;
    Text unit;
    Datum datum = {0};
    bool bare = split_quantity(text, &number, &unit) && unit.size == 0;
    if (!bare && !datum_parse(TYPE_INTERVAL, text, &datum, err))
        number = -1;
    else
        number = bare ? number * 1000 : (double)interval_span(datum.interval);
    if (number < 0 || number > (double)(LONGEST_DAYS * MICROS_PER_DAY)) {
        error_set(err, SQLSTATE_INVALID_PARAMETER, "invalid duration \"%.*s\"", TEXT_ARGS(text));
        return error_hint(err, "Write milliseconds, or a number with a unit, such as '30s'.");
    }
    *micros = (int64_t)number;
    return true;
}

static bool parse_choice(const Setting *setting, Text text, int64_t *index, Error *err) {
    for (*index = 0; setting->choices[*index] != NULL; ++*index)
        if (text_is(text, setting->choices[*index]))
            return true;
    if (setting->kind == SETTING_FIXED) {
        error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "it is always \"%s\"", setting->choices[0]);
        return error_hint(err, "%s", setting->info.summary);
    }
    error_set(err, SQLSTATE_INVALID_PARAMETER, "invalid value \"%.*s\"", TEXT_ARGS(text));
    char list[sizeof err->hint], *end = list;
    for (size_t i = 0; setting->choices[i] != NULL; i++)
        end = stpcpy(stpcpy(end, i > 0 ? ", " : ""), setting->choices[i]);
    return error_hint(err, "Available values: %s.", list);
}

static bool parse_number_setting(const Setting *setting, Text text, int64_t *number, Error *err) {
    Datum datum = {0};
    size_t bytes = 0;
    switch (setting->kind) {
    case SETTING_DURATION: return parse_duration(text, number, err);
    case SETTING_SIZE:
        if (!size_parse(text, &bytes, err))
            return false;
        *number = (int64_t)bytes; /* With less, not even RESET could run. */
        return bytes == 0 || bytes >= 1 << 20 || error_set(err, SQLSTATE_INVALID_PARAMETER, "it must be at least 1MB");
    case SETTING_BOOLEAN:
    case SETTING_INTEGER:
        if (!datum_parse(setting->kind == SETTING_BOOLEAN ? TYPE_BOOLEAN : TYPE_BIGINT, text, &datum, err))
            return false;
        *number = datum.i;
        return setting->kind == SETTING_BOOLEAN || (datum.i >= setting->min && datum.i <= setting->max) ||
               error_set(err, SQLSTATE_INVALID_PARAMETER, "%" PRId64 " is outside the range %" PRId64 " to %" PRId64,
                         datum.i, setting->min, setting->max);
    default: return parse_choice(setting, text, number, err);
    }
}

static bool store_value(const Setting *setting, void *place, Text value, Error *err) {
    if (setting->kind == SETTING_OPTIMIZATIONS)
        return optimizations_parse(value, place, err);
    if (setting->kind != SETTING_TEXT) {
        int64_t number = 0;
        return parse_number_setting(setting, value, &number, err) && memcpy(place, &number, setting->size);
    }
    if (value.size >= setting->size)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "the value is longer than the limit of %zu bytes",
                         setting->size - 1);
    return (setting->check == NULL || setting->check(value, err)) && memcpy(place, value.data, value.size + 1);
}

bool setting_set(const SettingInfo *info, Settings *settings, const char *value, const Settings *defaults, Error *err) {
    const Setting *setting = (const Setting *)info;
    char *place = (char *)settings + setting->offset;
    if (value == NULL)
        return memmove(place, (const char *)defaults + setting->offset, setting->size);
    return store_value(setting, place, text_of(value), err) || error_prefix(err, "cannot set \"%s\"", info->name);
}

static const char *show_quantity(int64_t number, const Unit *units, Arena *arena, Error *err) {
    while (number % units->size != 0)
        units++;
    return arena_printf(arena, err, "%" PRId64 "%s", number / units->size, number != 0 ? units->name : "");
}

const char *setting_show(const SettingInfo *info, const Settings *settings, Arena *arena, Error *err) {
    const Setting *setting = (const Setting *)info;
    const char *place = (const char *)settings + setting->offset;
    if (setting->kind == SETTING_TEXT)
        return arena_string(arena, text_of(place), err);
    if (setting->kind == SETTING_OPTIMIZATIONS)
        return optimizations_format(settings->disabled_optimizations, arena, err);
    int64_t number = 0;
    memcpy(&number, place, setting->size);
    switch (setting->kind) {
    case SETTING_BOOLEAN: return number != 0 ? "on" : "off";
    case SETTING_INTEGER: return arena_printf(arena, err, "%" PRId64, number);
    case SETTING_SIZE: return show_quantity(number, size_units, arena, err);
    case SETTING_DURATION: return show_quantity(number, time_units, arena, err);
    default: return setting->choices[number];
    }
}
