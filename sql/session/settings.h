/* A connection's settings. One table in settings.c drives SET, SHOW, RESET and sys.settings. */
#pragma once
#include "storage/base/arena.h"

/* `SET profile_source`. */
typedef enum { PROFILE_AUTO, PROFILE_HARDWARE, PROFILE_SIMULATED, PROFILE_SOFTWARE } ProfileSource;

enum { SETTING_TEXT_MAX = 1024, SETTING_NAME_MAX = 128, MAX_OPTIMIZATIONS = 128 };

typedef enum { ISOLATION_READ_COMMITTED, ISOLATION_REPEATABLE_READ, ISOLATION_SERIALIZABLE } Isolation;

/* Owns no memory, so a copy can stand by for a rollback. Durations are in microseconds. 0 means no limit. */
typedef struct {
    int64_t threads;      /* For one statement. */
    int64_t memory_limit; /* Bytes for one statement's work, within the database's limit. */
    int64_t statement_timeout, lock_timeout, idle_in_transaction_session_timeout, idle_session_timeout;
    int64_t profile_source; /* A ProfileSource. */
    int64_t profile_simulation_timeout;
    int64_t default_transaction_read_only, default_transaction_isolation;
    int64_t transaction_read_only, transaction_isolation;
    int64_t extra_float_digits, client_min_messages;
    int64_t debug_small_thresholds;
    uint64_t disabled_optimizations[MAX_OPTIMIZATIONS / 64]; /* A bit for each Optimization. */
    char profile_events[SETTING_TEXT_MAX];
    char application_name[SETTING_NAME_MAX], search_path[SETTING_NAME_MAX];
} Settings;

typedef struct {
    const char *name, *summary;
    bool reported; /* PostgreSQL's protocol tells it to clients unasked. */
} SettingInfo;

void settings_init(Settings *settings);
/* Each setting in turn, then NULL. */
const SettingInfo *setting_at(size_t index);
/* In any letter case. The error suggests the nearest name. */
MUST_USE const SettingInfo *setting_find(Text name, Error *err);
/* A NULL value stands for the one in `defaults`. */
MUST_USE bool setting_set(const SettingInfo *setting, Settings *settings, const char *value, const Settings *defaults,
                          Error *err);
/* As SHOW gives it. */
MUST_USE const char *setting_show(const SettingInfo *setting, const Settings *settings, Arena *arena, Error *err);

/* Reads a size such as "512MB" or "1.5 GiB". A bare number is bytes, and a kilobyte is 1,024 of them. */
MUST_USE bool size_parse(Text text, size_t *bytes, Error *err);
