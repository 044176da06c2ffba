#include "client/library/recording_rows.h"
#include "client/library/library.h"
#include "counters/counters.h"
#include "counters/kernel_file.h"
#include "sql/formats/samples_table.h"
#include "sql/parse/parser.h"
#include "storage/base/clock.h"
#include "storage/base/text_scan.h"
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define SYSTEM_TABLE "system_samples"

static const Field system_fields[] = {{"recording", TYPE_BIGINT}, {"host", TYPE_TEXT},      {"name", TYPE_TEXT},
                                      {"run", TYPE_INTEGER},      {"ts", TYPE_TIMESTAMP},   {"elapsed", TYPE_DOUBLE},
                                      {"scope", TYPE_TEXT},       {"cpu", TYPE_INTEGER},    {"metric", TYPE_TEXT},
                                      {"unit", TYPE_TEXT},        {"counter", TYPE_BIGINT}, {"gauge", TYPE_BIGINT}};

/* ---- Before the first run ---- */

static bool keep_text(RecordingRows *self, Text text, const char **out, Error *err) {
    return (*out = text_copy_repaired(&self->arena, text, err).data) != NULL;
}

static bool keep_command(RecordingRows *self, const char *const *words, Error *err) {
    Buffer line = {.budget = self->arena.budget};
    bool ok = true;
    for (size_t i = 0; ok && words != NULL && words[i] != NULL; i++)
        ok = buffer_printf(&line, err, "%s%s", i > 0 ? " " : "", words[i]);
    ok = ok && (line.size == 0 || keep_text(self, buffer_text(&line), &self->entry.command, err));
    buffer_reset(&line);
    return ok;
}

static bool keep_tags(RecordingRows *self, const char *const *tags, Error *err) {
    Text *pairs = NULL;
    size_t count = 0;
    for (; tags != NULL && *tags != NULL; tags++)
        if (!ARENA_PUSH(&self->arena, pairs, count, text_of(*tags), err))
            return false;
    return (self->entry.tags = tags_spell(pairs, count, &self->arena, err)) != NULL;
}

/* Arm's /proc/cpuinfo has no model name, but a part number. */
static bool keep_machine(RecordingRows *self, Error *err) {
    char host[HOST_NAME_MAX + 1] = "", info[4096];
    gethostname(host, sizeof host - 1);
    kernel_file_read(info, sizeof info, "/proc/cpuinfo");
    const Cpu *cpu = cpu_for_id(cpu_identify());
    const char *line = strstr(info, "model name");
    line = line != NULL ? line : strstr(info, "CPU part");
    const char *model = line != NULL ? line + strcspn(line, ":") + strspn(line + strcspn(line, ":"), ": ") : "";
    self->entry.cpu_type = cpu != NULL ? cpu->name : NULL;
    return keep_text(self, text_of(host), &self->host, err) &&
           keep_text(self, (Text){model, strcspn(model, "\n")}, &self->entry.cpu_model, err);
}

/* The table may have been there before, for something else. */
static bool check_columns(RecordingRows *self, counterdb *db, const char *table, const Field *fields, size_t count,
                          Error *err) {
    counterdb_error error;
    const char *sql = sql_quote_name(table, &self->arena, err);
    if (sql == NULL || (sql = arena_printf(&self->arena, err, "SELECT * FROM %s LIMIT 0", sql)) == NULL)
        return false;
    counterdb_result *result = counterdb_query(db, sql, &error);
    if (result == NULL)
        return error_adopt(err, &error);
    bool same = counterdb_column_count(result) == count;
    for (size_t i = 0; same && i < count; i++)
        same = strcmp(counterdb_column_name(result, i), fields[i].name) == 0;
    counterdb_result_free(result);
    return same ||
           error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "table \"%s\" does not have a recording's columns", table);
}

static bool create_tables(RecordingRows *self, counterdb *db, Error *err) {
#define CREATE "CREATE TABLE IF NOT EXISTS "
    counterdb_error error;
    const char *table = self->entry.table, *quoted = sql_quote_name(table, &self->arena, err);
    return quoted != NULL && (self->table_literal = sql_literal(table, &self->arena, err)) != NULL &&
           (self->create_sql = arena_printf(
                &self->arena, err, CREATE "%s %s; " CREATE RUN_LOG " %s; %s%s", quoted, samples_table_sql, run_log_sql,
                self->with_system ? CREATE SYSTEM_TABLE " " : "", self->with_system ? system_table_sql : "")) != NULL &&
           (counterdb_execute(db, self->create_sql, &error) || error_adopt(err, &error)) &&
           check_columns(self, db, table, samples_fields, SAMPLES_COLUMNS, err) &&
           check_columns(self, db, RUN_LOG, run_log_fields, RUN_LOG_COLUMNS, err) &&
           (!self->with_system || check_columns(self, db, SYSTEM_TABLE, system_fields, COUNT_OF(system_fields), err));
#undef CREATE
}

bool recording_rows_prepare(RecordingRows *self, counterdb *db, const counterdb_recording_options *options,
                            Error *err) {
    Text name = text_of(options->name != NULL ? options->name : "");
    if (text_valid_prefix(name) < name.size)
        return error_set(err, SQLSTATE_INVALID_ENCODING, "the name is not valid UTF-8");
    self->with_system = options->system;
    self->entry.logged = clock_timestamp();
    return keep_text(self, name, &self->name, err) &&
           keep_text(self, text_of(options->table != NULL ? options->table : "samples"), &self->entry.table, err) &&
           keep_text(self, text_of(options->source != NULL ? options->source : "record"), &self->entry.source, err) &&
           keep_command(self, options->command, err) && keep_tags(self, options->tags, err) &&
           keep_machine(self, err) && create_tables(self, db, err);
}

/* ---- Committing ---- */

static bool query_number(counterdb *db, const char *sql, int64_t *number, counterdb_error *error) {
    counterdb_result *result = counterdb_query(db, sql, error);
    bool ok = result != NULL && counterdb_next(result, error) == COUNTERDB_MORE &&
              counterdb_get_int64(result, 0, number, error) && counterdb_next(result, error) == COUNTERDB_DONE;
    counterdb_result_free(result);
    return ok;
}

/* If a first commit got no answer but did happen, its number stands, and its samples are skipped as repeats. */
static bool choose_number(RecordingRows *self, counterdb *db, int64_t *number, counterdb_error *error) {
    Error err;
    ArenaMark mark = arena_mark(&self->arena);
    const char *sql = arena_printf(&self->arena, &err, "SELECT * FROM next_recording(%s, %lld, %lld)",
                                   self->table_literal, (long long)self->tried_number, (long long)self->entry.logged);
    bool ok = sql != NULL ? query_number(db, sql, number, error) : report(&err, error);
    arena_rewind(&self->arena, mark);
    return ok;
}

/* Text ends in a NUL. */
static bool append_row(counterdb_appender *appender, const Field *fields, const Value *values, size_t count,
                       counterdb_error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = values[i].null                     ? counterdb_append_null(appender, error)
             : fields[i].type == TYPE_TEXT      ? counterdb_append_text(appender, values[i].as.text.data, error)
             : fields[i].type == TYPE_DOUBLE    ? counterdb_append_double(appender, values[i].as.f, error)
             : fields[i].type == TYPE_TIMESTAMP ? counterdb_append_timestamp(appender, values[i].as.i, error)
                                                : counterdb_append_int64(appender, values[i].as.i, error);
    return ok;
}

static bool append_sample(const RecordingRows *self, counterdb_appender *appender, const Waiting *waiting,
                          const counterdb_sample *sample, counterdb_error *error) {
    Value row[SAMPLES_COLUMNS] = {[SAMPLES_RECORDING].as.i = self->entry.recording,
                                  [SAMPLES_HOST] = string_or_null(self->host),
                                  [SAMPLES_NAME] = string_or_null(self->name),
                                  [SAMPLES_FILE].null = true,
                                  [SAMPLES_RUN].as.i = waiting->run,
                                  [SAMPLES_TS].as.i = waiting->tick.timestamp,
                                  [SAMPLES_ELAPSED] = number_or_null(waiting->tick.elapsed),
                                  [SAMPLES_DURATION] = number_or_null(waiting->tick.duration),
                                  [SAMPLES_SCOPE] = string_or_null(sample->scope),
                                  [SAMPLES_CPU] = {.as.i = sample->cpu, .null = sample->cpu < 0},
                                  [SAMPLES_CGROUP].null = true,
                                  [SAMPLES_EVENT] = string_or_null(sample->event),
                                  [SAMPLES_VALUE] = number_or_null(sample->value),
                                  [SAMPLES_UNIT] = string_or_null(sample->unit),
                                  [SAMPLES_SLOT].as.i = 1,
                                  [SAMPLES_RUNNING_PCT] = number_or_null(sample->running_pct),
                                  [SAMPLES_SPREAD_PCT].null = true};
    if (sample->kind == COUNTERDB_DELTA)
        return append_row(appender, samples_fields, row, SAMPLES_COLUMNS, error);
    int64_t value = sample->value < 0x1p63 ? (int64_t)sample->value : -1;
    Value figure[] = {row[SAMPLES_RECORDING],
                      row[SAMPLES_HOST],
                      row[SAMPLES_NAME],
                      row[SAMPLES_RUN],
                      row[SAMPLES_TS],
                      row[SAMPLES_ELAPSED],
                      row[SAMPLES_SCOPE],
                      row[SAMPLES_CPU],
                      row[SAMPLES_EVENT],
                      row[SAMPLES_UNIT],
                      {.as.i = value, .null = sample->kind != COUNTERDB_CUMULATIVE || value < 0},
                      {.as.i = value, .null = sample->kind != COUNTERDB_GAUGE || value < 0}};
    return append_row(appender, system_fields, figure, COUNT_OF(figure), error);
}

static bool append_samples(const RecordingRows *self, counterdb *db, const Waiting *waiting, bool events,
                           uint64_t *count, counterdb_error *error) {
    counterdb_appender *appender = counterdb_appender_open(db, events ? self->entry.table : SYSTEM_TABLE, error);
    bool ok = appender != NULL;
    for (; ok && waiting != NULL; waiting = waiting->next)
        for (size_t i = 0; ok && i < waiting->tick.sample_count; i++)
            if ((waiting->samples[i].kind == COUNTERDB_DELTA) == events) {
                ok = append_sample(self, appender, waiting, &waiting->samples[i], error);
                ++*count;
            }
    return counterdb_appender_close(appender, ok ? error : NULL) && ok;
}

static bool append_part(const RecordingRows *self, counterdb_appender *appender, const Waiting *waiting,
                        const counterdb_part *part, counterdb_error *error) {
    if (part->region != NULL) {
        Waiting region = {.run = waiting->run, .tick = {waiting->tick.timestamp, part->seconds, part->seconds}};
        counterdb_sample sample = {COUNTERDB_DELTA, -1, part->region, part->event, part->unit, part->value, 100};
        return append_sample(self, appender, &region, &sample, error);
    }
    Value row[LINES_COLUMNS] = {[LINES_INPUT].null = true,
                                [LINES_FUNCTION] = string_or_null(part->function),
                                [LINES_FILE] = string_or_null(part->file),
                                [LINES_LINE] = {.as.i = part->line, .null = part->line == 0},
                                [LINES_EVENT] = string_or_null(part->event),
                                [LINES_VALUE] = number_or_null(part->value),
                                [LINES_RECORDING].as.i = self->entry.recording,
                                [LINES_RUN].as.i = waiting->run};
    return append_row(appender, lines_fields, row, LINES_COLUMNS, error);
}

static counterdb_appender *open_side_table(RecordingRows *self, counterdb *db, bool of_regions,
                                           counterdb_error *error) {
    Error err;
    ArenaMark mark = arena_mark(&self->arena);
    const char *name =
        arena_printf(&self->arena, &err, "%s%s", self->entry.table, of_regions ? REGIONS_SUFFIX : LINES_SUFFIX);
    const char *sql = name != NULL ? sql_quote_name(name, &self->arena, &err) : NULL;
    sql = sql != NULL ? arena_printf(&self->arena, &err, "CREATE TABLE IF NOT EXISTS %s %s", sql,
                                     of_regions ? samples_table_sql : lines_table_sql)
                      : NULL;
    counterdb_appender *appender = (sql != NULL ? counterdb_execute(db, sql, error) : report(&err, error))
                                       ? counterdb_appender_open(db, name, error)
                                       : NULL;
    arena_rewind(&self->arena, mark);
    return appender;
}

/* Each of the two tables is made only once it has a row. */
static bool append_parts(RecordingRows *self, counterdb *db, const Waiting *waiting, bool of_regions,
                         counterdb_error *error) {
    counterdb_appender *appender = NULL;
    bool ok = true;
    for (; ok && waiting != NULL; waiting = waiting->next)
        for (size_t i = 0; ok && i < waiting->part_count; i++)
            if ((waiting->parts[i].region != NULL) == of_regions)
                ok = (appender != NULL || (appender = open_side_table(self, db, of_regions, error)) != NULL) &&
                     append_part(self, appender, waiting, &waiting->parts[i], error);
    return (appender == NULL || counterdb_appender_close(appender, ok ? error : NULL)) && ok;
}

/* A run is logged with its first samples, and again when it ends, unless both are in one commit. */
static bool append_runs(const RecordingRows *self, counterdb *db, const Waiting *waiting, int *logged_run,
                        counterdb_error *error) {
    counterdb_appender *appender = counterdb_appender_open(db, RUN_LOG, error);
    bool ok = appender != NULL;
    for (; ok && waiting != NULL; waiting = waiting->next) {
        if ((waiting->next != NULL && waiting->next->run == waiting->run) ||
            (waiting->run == *logged_run && waiting->exit_status < 0))
            continue;
        RunLogEntry entry = self->entry;
        Value row[RUN_LOG_COLUMNS];
        entry.run = *logged_run = waiting->run;
        entry.exit_status = waiting->exit_status;
        run_log_values(&entry, row);
        ok = append_row(appender, run_log_fields, row, RUN_LOG_COLUMNS, error);
    }
    return counterdb_appender_close(appender, ok ? error : NULL) && ok;
}

/* Creating the tables takes the turn to write, so no other recorder can take the same number. It also serves a server
 * without a directory, which comes back empty. */
bool recording_rows_commit(RecordingRows *self, counterdb *db, const Waiting *first, counterdb_error *error) {
    uint64_t samples = self->written.samples;
    int logged_run = self->logged_run;
    bool ok = counterdb_execute(db, "BEGIN", error) && counterdb_execute(db, self->create_sql, error) &&
              (self->written.recording != 0 || choose_number(self, db, &self->entry.recording, error)) &&
              append_samples(self, db, first, true, &samples, error) &&
              (!self->with_system || append_samples(self, db, first, false, &samples, error)) &&
              append_parts(self, db, first, true, error) && append_parts(self, db, first, false, error) &&
              append_runs(self, db, first, &logged_run, error);
    self->tried_number = ok ? self->entry.recording : self->tried_number;
    if (!ok || !counterdb_execute(db, "COMMIT", error)) {
        counterdb_execute(db, "ROLLBACK", NULL);
        return false;
    }
    self->written = (counterdb_recording_totals){self->entry.recording, samples};
    self->logged_run = logged_run;
    return true;
}
