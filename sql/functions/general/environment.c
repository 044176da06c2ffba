/* Functions about the database and the connection. */
#include "sql/functions/call.h"
#include "sql/functions/tables.h"
#include "sql/session/session.h"

static bool current_setting(Call *call, const Value *args, Value *out, Error *err) {
    Error ignored;
    bool missing_ok = call->arg_count > 1 && args[1].as.i != 0;
    const SettingInfo *setting = setting_find(args[0].as.text, missing_ok ? &ignored : err);
    if (setting == NULL)
        return missing_ok && result_null(out);
    return result_string(out, setting_show(setting, call->session->settings, call->arena, err));
}

/* Drivers look for the word PostgreSQL and a number after it. */
static bool version(Call *call, const Value *args, Value *out, Error *err) {
    return current_setting(call, &(Value){.as.text = text_of("server_version")}, out, err) &&
           result_string(out, arena_printf(call->arena, err, "PostgreSQL %.*s", TEXT_ARGS(out->as.text)));
}

static bool current_user(Call *call, const Value *args, Value *out, Error *err) {
    return call->session->user == NULL ? result_null(out) : result_string(out, call->session->user);
}
static bool current_schema(Call *call, const Value *args, Value *out, Error *err) {
    return result_string(out, "public");
}
static bool current_database(Call *call, const Value *args, Value *out, Error *err) {
    return result_string(out, "counterdb");
}
static bool connection_id(Call *call, const Value *args, Value *out, Error *err) {
    return result_integer(call, call->session->connection_id, out, err);
}
static bool type_of(Call *call, const Value *args, Value *out, Error *err) {
    return result_string(out, type_name(call->args[0].type));
}

static bool sleep_for(Call *call, const Value *args, Value *out, Error *err) {
    for (int64_t start = clock_ns(); (double)(clock_ns() - start) < args[0].as.f * 1e9;) {
        if (!cancel_check(call->cancel, err))
            return false;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return true;
}

const Function environment_functions[] = {
    {"version",
     {0},
     TYPE_TEXT,
     .per_query = true,
     .row = version,
     .summary = "The version of PostgreSQL whose protocol is spoken, and counterdb's own.",
     .example = "version() LIKE '%counterdb%'"},
    {"current_setting",
     {TYPE_TEXT},
     TYPE_TEXT,
     .per_query = true,
     .row = current_setting,
     .summary = "What SHOW gives. With true, NULL for an unknown setting.",
     .example = "current_setting('TimeZone')"},
    {"current_setting", {TYPE_TEXT, TYPE_BOOLEAN}, TYPE_TEXT, .per_query = true, .row = current_setting},
    {"current_user",
     {0},
     TYPE_TEXT,
     .per_query = true,
     .row = current_user,
     .summary = "Who is connected.",
     .example = "current_user <> ''"},
    {"current_schema",
     {0},
     TYPE_TEXT,
     .row = current_schema,
     .summary = "The schema that holds tables.",
     .example = "current_schema()"},
    {"current_database",
     {0},
     TYPE_TEXT,
     .row = current_database,
     .summary = "The name of the one database.",
     .example = "current_database()"},
    {"pg_backend_pid",
     {0},
     TYPE_INTEGER,
     .per_query = true,
     .row = connection_id,
     .summary = "The connection's number.",
     .example = "pg_backend_pid() >= 0"},
    {"pg_typeof",
     {TYPE_ANY},
     TYPE_TEXT,
     .sees_nulls = true,
     .row = type_of,
     .summary = "The name of the value's type.",
     .example = "pg_typeof(1.5)"},
    {"pg_sleep",
     {TYPE_DOUBLE},
     TYPE_TEXT,
     .per_row = true,
     .row = sleep_for,
     .summary = "Waits for that many seconds.",
     .example = "pg_sleep(0.001) = ''"},
    {0},
};
