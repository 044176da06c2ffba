#include "sql/samples/recordings.h"
#include "counters/simulate/model.h"
#include "sql/exec/operators/query_source.h"
#include "storage/base/text_scan.h"
#include "storage/catalog/catalog.h"

const Field run_fields[RUN_COLUMNS] = {
    {"recording", TYPE_BIGINT}, {"name", TYPE_TEXT},           {"run", TYPE_INTEGER},   {"started", TYPE_TIMESTAMP},
    {"command", TYPE_TEXT},     {"exit_status", TYPE_INTEGER}, {"host", TYPE_TEXT},     {"source", TYPE_TEXT},
    {"tags", TYPE_TEXT},        {"cpu_model", TYPE_TEXT},      {"cpu_type", TYPE_TEXT}, {"file", TYPE_TEXT},
    {"table_name", TYPE_TEXT}};

const Field run_log_fields[RUN_LOG_COLUMNS] = {
    {"table_name", TYPE_TEXT},  {"recording", TYPE_BIGINT}, {"file", TYPE_TEXT},           {"run", TYPE_INTEGER},
    {"logged", TYPE_TIMESTAMP}, {"command", TYPE_TEXT},     {"exit_status", TYPE_INTEGER}, {"source", TYPE_TEXT},
    {"tags", TYPE_TEXT},        {"cpu_model", TYPE_TEXT},   {"cpu_type", TYPE_TEXT}};

const char run_log_sql[] = "(table_name TEXT, recording BIGINT, file TEXT, run INTEGER, logged TIMESTAMP, command TEXT,"
                           " exit_status INTEGER, source TEXT, tags TEXT, cpu_model TEXT, cpu_type TEXT)";

void run_log_values(const RunLogEntry *entry, Value out[RUN_LOG_COLUMNS]) {
    Value values[RUN_LOG_COLUMNS] = {string_or_null(entry->table),
                                     {.as.i = entry->recording},
                                     string_or_null(entry->file),
                                     {.as.i = entry->run},
                                     {.as.i = entry->logged},
                                     string_or_null(entry->command),
                                     {.as.i = MAX(entry->exit_status, 0), .null = entry->exit_status < 0},
                                     string_or_null(entry->source),
                                     string_or_null(entry->tags),
                                     string_or_null(entry->cpu_model),
                                     string_or_null(entry->cpu_type)};
    memcpy(out, values, sizeof values);
}

static bool has_column(const Table *table, Field field) {
    const Schema *schema = table_schema(table);
    int32_t column = schema_find_column(schema, field.name);
    return column != NO_COLUMN && (field.type == TYPE_NULL || schema->columns[column].type == field.type);
}

static bool holds_recordings(const Table *table) {
    return has_column(table, run_fields[RUN_RECORDING]) && has_column(table, run_fields[RUN_HOST]) &&
           has_column(table, run_fields[RUN_NAME]) && has_column(table, run_fields[RUN_FILE]) &&
           has_column(table, run_fields[RUN_NUMBER]) && has_column(table, (Field){"ts", TYPE_TIMESTAMP}) &&
           has_column(table, (Field){"elapsed", TYPE_DOUBLE});
}

static bool has_side_columns(const Table *side) {
    return has_column(side, run_fields[RUN_RECORDING]) && has_column(side, (Field){"event", TYPE_TEXT});
}

static bool is_side_of(const Table *side, const Table *table, const char *suffix) {
    Text name = text_of(table_schema(side)->name);
    return text_take(&name, table_schema(table)->name) && text_equal(name, text_of(suffix)) && has_side_columns(side);
}

const Table *recordings_side_table(const Catalog *catalog, const Table *table, const char *suffix) {
    for (size_t i = 0; i < catalog_table_count(catalog); i++)
        if (is_side_of(catalog_table_at(catalog, i), table, suffix))
            return catalog_table_at(catalog, i);
    return NULL;
}

/* Its rows are parts of another table's runs. */
static bool holds_regions(const Catalog *catalog, const Table *table) {
    for (size_t i = 0; i < catalog_table_count(catalog); i++)
        if (is_side_of(table, catalog_table_at(catalog, i), REGIONS_SUFFIX))
            return true;
    return false;
}

bool recordings_have_log(const Catalog *catalog, const char *name) {
    const Table *log = catalog_find_table(catalog, name);
    return log != NULL && has_column(log, run_fields[RUN_TABLE]) && has_column(log, run_fields[RUN_RECORDING]) &&
           has_column(log, (Field){strcmp(name, RUN_LOG) == 0 ? "cpu_type" : "digest", TYPE_TEXT});
}

static void write_no_runs(SqlWriter *sql) {
    for (size_t i = 0; i < RUN_COLUMNS; i++)
        SQL_WRITE(sql, "%s NULL::%s AS %s", i == 0 ? "SELECT" : ",", type_name(run_fields[i].type), run_fields[i].name);
    SQL_WRITE(sql, " WHERE false");
}

void run_log_write(const Session *session, const Table *table, SqlWriter *sql) {
    if (recordings_have_log(session->catalog, RUN_LOG)) {
        SQL_WRITE(sql, "(SELECT * FROM " RUN_LOG " WHERE table_name = ");
        sql_write_quoted(sql, table_schema(table)->name, '\'');
        SQL_WRITE(sql, ") AS log");
        return;
    }
    SQL_WRITE(sql, "(");
    write_no_runs(sql);
    SQL_WRITE(sql, ") AS log");
}

void recording_range_write(RecordingRange range, SqlWriter *sql) {
    SQL_WRITE(sql, "recording BETWEEN %lld AND %lld", (long long)range.first, (long long)range.last);
}

/* Without the start, the query needs only the keys of the series. Runs that 0.1.0 stored are not in the log. */
static void write_runs(const Session *session, const Table *table, RecordingRange range, bool with_start,
                       SqlWriter *sql) {
    SQL_WRITE(sql,
              "SELECT r.recording::bigint AS recording, name::text AS name, r.run::integer AS run, %s AS started, "
              "command, exit_status, host::text AS host,"
              " coalesce(source, format, CASE WHEN r.file IS NULL THEN 'record' ELSE 'perf' END) AS source,"
              " coalesce(tags, '') AS tags, cpu_model, cpu_type, r.file::text AS file, ",
              with_start ? "first_ts - coalesce(first_elapsed, 0) * INTERVAL '1 second'" : "NULL::timestamp");
    sql_write_quoted(sql, table_schema(table)->name, '\'');
    SQL_WRITE(sql,
              "::text AS table_name FROM (SELECT recording, name, file, run, min(host) AS host, %s AS format%s FROM ",
              has_column(table, (Field){"format", TYPE_TEXT}) ? "min(format)" : "NULL::text",
              with_start ? ", min(ts) AS first_ts, min(elapsed) AS first_elapsed" : "");
    sql_write_quoted(sql, table_schema(table)->name, '"');
    SQL_WRITE(sql, " WHERE ");
    recording_range_write(range, sql);
    if (range.condition != NULL)
        SQL_WRITE(sql, " AND (%s)", range.condition);
    SQL_WRITE(sql, " GROUP BY 1, 2, 3, 4) AS r LEFT JOIN ("
                   "  SELECT recording, file, run, max(command) AS command, max(exit_status) AS exit_status, "
                   "max(source) AS source,"
                   "    max(tags) AS tags, max(cpu_model) AS cpu_model, max(cpu_type) AS cpu_type FROM ");
    run_log_write(session, table, sql);
    SQL_WRITE(sql, " WHERE ");
    recording_range_write(range, sql);
    SQL_WRITE(sql, " GROUP BY 1, 2, 3) AS l"
                   " ON l.recording = r.recording AND coalesce(l.file, '') = coalesce(r.file, '') AND l.run = r.run");
}

bool query_rows(Operator *op, SqlWriter *sql, Collector *out) {
    const char *text = sql_finish(sql, &op->arena);
    QueryPlan plan;
    *out = collector(&op->arena);
    return text != NULL && sql_bind(op->query->session, text, &op->arena, &plan, sql->err) &&
           sql_collect(op->query->session, op->query->pool, &plan, out, sql->err);
}

bool runs_list(Operator *op, const Table *table, RecordingRange range, bool with_start, RunList *out, Error *err) {
    SqlWriter sql = sql_writer(op->query->session, err);
    Collector rows;
    write_runs(op->query->session, table, range, with_start, &sql);
    SQL_WRITE(&sql, " ORDER BY %d, %d, %d", RUN_RECORDING + 1, RUN_FILE + 1, RUN_NUMBER + 1);
    if (!query_rows(op, &sql, &rows))
        return false;
    *out = (RunList){rows.rows, rows.count};
    return true;
}

bool run_failed(const Value *run) {
    if (!run[RUN_EXIT_STATUS].null)
        return run[RUN_EXIT_STATUS].as.i != 0;
    return !run[RUN_COMMAND].null && run[RUN_FILE].null;
}

size_t runs_count_failed(RunList runs) {
    size_t failed = 0;
    for (size_t i = 0; i < runs.count; i++)
        failed += run_failed(runs.rows[i]);
    return failed;
}

void runs_drop_failed(RunList *runs) {
    size_t kept = 0;
    for (size_t i = 0; i < runs->count; i++)
        if (!run_failed(runs->rows[i]))
            runs->rows[kept++] = runs->rows[i];
    runs->count = kept;
}

bool run_is_simulated(const Value *run) { return strcmp(run_text(run, RUN_SOURCE), SIMULATED_SOURCE) == 0; }

bool runs_agree(RunList runs, RunColumn column) {
    for (size_t i = 1; i < runs.count; i++)
        if (strcmp(run_text(runs.rows[i], column), run_text(runs.rows[0], column)) != 0)
            return false;
    return true;
}

Source *all_recordings_source(const SourceCall *call, Error *err) {
    const Catalog *catalog = call->session->catalog;
    SqlWriter sql = sql_writer(call->session, err);
    write_no_runs(&sql);
    for (size_t i = 0; i < catalog_table_count(catalog); i++)
        if (holds_recordings(catalog_table_at(catalog, i)) && !holds_regions(catalog, catalog_table_at(catalog, i))) {
            SQL_WRITE(&sql, " UNION ALL ");
            write_runs(call->session, catalog_table_at(catalog, i), ALL_RECORDINGS, true, &sql);
        }
    SQL_WRITE(&sql, " ORDER BY table_name, recording, file, run");
    return query_source(call, sql_finish(&sql, call->arena), err);
}

/* The highest number that the logs have for a table, or 0. */
static void write_last_logged(const Catalog *catalog, const char *table, SqlWriter *sql) {
    static const char *const logs[] = {RUN_LOG, "imports"};
    SQL_WRITE(sql, "greatest(0::bigint");
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        if (recordings_have_log(catalog, logs[i])) {
            SQL_WRITE(sql, ", (SELECT max(recording) FROM %s WHERE table_name = ", logs[i]);
            sql_write_quoted(sql, table, '\'');
            SQL_WRITE(sql, ")");
        }
    SQL_WRITE(sql, ")");
}

bool recordings_last_logged(Operator *op, const Table *table, int64_t *out, Error *err) {
    SqlWriter sql = sql_writer(op->query->session, err);
    Collector rows;
    SQL_WRITE(&sql, "SELECT ");
    write_last_logged(op->query->session->catalog, table_schema(table)->name, &sql);
    if (!query_rows(op, &sql, &rows))
        return false;
    *out = rows.rows[0][0].as.i;
    return true;
}

/* Whether each series has rows of many recordings, as with scrapes. Only a pass over all its blocks would then find the
 * highest number, so the logs are believed once they have any. */
static bool mixes_recordings(const Schema *schema) {
    for (uint32_t key = 0; key < schema->key_count; key++)
        if (strcmp(schema->columns[schema->keys[key]].name, "recording") == 0)
            return false;
    return schema->key_count > 0;
}

/* Text would not do: the error of its cast would show it to a user who may not read it. */
static bool numbers_recordings(const Schema *schema) {
    int32_t column = schema_find_column(schema, "recording");
    return column != NO_COLUMN && type_is_number(schema->columns[column].type);
}

/* Their rows outlast the table and its log, and a later recording of the same number would inherit them. */
static bool write_last_of_side_tables(const SourceCall *call, const char *table, SqlWriter *sql, Error *err) {
    static const char *const suffixes[] = {LINES_SUFFIX, REGIONS_SUFFIX};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *name = arena_printf(call->arena, err, "%s%s", table, suffixes[i]);
        if (name == NULL)
            return false;
        const Table *side = catalog_find_table(call->session->catalog, name);
        if (side == NULL || !has_side_columns(side))
            continue;
        SQL_WRITE(sql, ", (SELECT max(recording) FROM ");
        sql_write_quoted(sql, name, '"');
        SQL_WRITE(sql, " WHERE recording > (SELECT last FROM logs))");
    }
    return true;
}

/* The logs count too, so that a deleted recording's number is passed over. Whoever takes the number must already have
 * the turn to write. A recorder whose commit got no answer also gives the number that it tried, and its `logged` in
 * microseconds: if that commit did happen, the number stands. */
Source *next_recording_source(const SourceCall *call, Error *err) {
    const char *name = arena_string(call->arena, call->args[0].value.as.text, err);
    if (name == NULL)
        return NULL;
    const Table *table = catalog_find_table(call->session->catalog, name);
    SqlWriter sql = sql_writer(call->session, err);
    SQL_WRITE(&sql, "WITH logs AS (SELECT ");
    write_last_logged(call->session->catalog, name, &sql);
    SQL_WRITE(&sql, " AS last) SELECT coalesce(");
    if (call->arg_count == 3 && recordings_have_log(call->session->catalog, RUN_LOG)) {
        SQL_WRITE(&sql, "(SELECT max(recording) FROM " RUN_LOG " WHERE table_name = ");
        sql_write_quoted(&sql, name, '\'');
        SQL_WRITE(&sql, " AND recording = %lld AND logged = TIMESTAMP '1970-01-01' + INTERVAL '%lld microseconds'), ",
                  (long long)call->args[1].value.as.i, (long long)call->args[2].value.as.i);
    }
    SQL_WRITE(&sql, "greatest(last");
    if (table != NULL && numbers_recordings(table_schema(table))) {
        SQL_WRITE(&sql, ", (SELECT max(recording)::bigint FROM ");
        sql_write_quoted(&sql, name, '"');
        SQL_WRITE(&sql, " WHERE %s)",
                  mixes_recordings(table_schema(table)) ? "(SELECT last FROM logs) = 0 AND recording IS NOT NULL"
                                                        : "recording::bigint > (SELECT last FROM logs)");
    }
    bool written = write_last_of_side_tables(call, name, &sql, err);
    SQL_WRITE(&sql, ") + 1) AS recording FROM logs");
    const char *text = sql_finish(&sql, call->arena);
    return written ? query_source(call, text, err) : NULL;
}
