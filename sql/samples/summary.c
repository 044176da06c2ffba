/* Choosing a recording, and the table functions that sum one up. */
#include "sql/io/options.h"
#include "sql/parse/parser.h"
#include "sql/samples/samples.h"
#include "sql/session/sql_text.h"
#include "storage/base/buffer.h"
#include "storage/base/text_scan.h"
#include "storage/base/value_text.h"
#include "storage/catalog/catalog.h"
#include <fnmatch.h>

enum { LIST_RECORDING, LIST_NAME, LIST_FILE, LIST_KEY };
typedef enum { BY_NAME, BY_NUMBER, BY_FILE, BY_STEM, BY_PATTERN, MATCH_KINDS } MatchKind;

static const char *text_in(Value value) { return value.null ? "" : value.as.text.data; }

static bool matches(const Value *row, const char *wanted, MatchKind kind) {
    const char *name = text_in(row[LIST_NAME]), *file = text_in(row[LIST_FILE]);
    char buffer[DATUM_TEXT_MAX];
    switch (kind) {
    case BY_NAME: return strcmp(name, wanted) == 0;
    case BY_NUMBER: return text_is(datum_format(TYPE_BIGINT, row[LIST_RECORDING].as, buffer), wanted);
    case BY_FILE: return strcmp(file, wanted) == 0;
    case BY_STEM: return text_starts(text_of(name), wanted) && name[strlen(wanted)] == '.';
    default: return fnmatch(wanted, name, 0) == 0 || fnmatch(wanted, file, 0) == 0;
    }
}

static bool refuse_name(const Collector *listed, const char *wanted, const char *table, Error *err) {
    Nearest nearest = {.wanted = text_of(wanted)};
    for (size_t i = 0; i < listed->count; i++)
        nearest_offer(&nearest, text_in(listed->rows[i][LIST_NAME]));
    error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there is no recording \"%s\"", wanted);
    return nearest.best != NULL ? error_hint(err, "Perhaps you meant \"%s\".", nearest.best)
                                : error_hint(err, "List them with: SELECT DISTINCT recording, name FROM %s", table);
}

/* One text that tells a listed file from all others. */
#define FILE_KEY "recording || '/' || coalesce(name, '') || '//' || coalesce(file, '')"

static bool add_key(const Value *row, bool first, Arena *arena, Buffer *sql, Error *err) {
    const char *key = sql_literal(row[LIST_KEY].as.text.data, arena, err);
    return key != NULL && buffer_printf(sql, err, "%s%s", first ? "" : ", ", key);
}

/* `listed` is in order of recording, from the last. NULL is `wanted` for any. */
static bool add_keys(const Collector *listed, const char *wanted, MatchKind kind, bool latest, Buffer *sql, bool *found,
                     Error *err) {
    int64_t recording = 0;
    for (size_t i = 0; i < listed->count; i++) {
        const Value *row = listed->rows[i];
        if ((wanted != NULL && !matches(row, wanted, kind)) ||
            (latest && *found && row[LIST_RECORDING].as.i != recording))
            continue;
        if (!add_key(row, !*found, listed->arena, sql, err))
            return false;
        recording = row[LIST_RECORDING].as.i;
        *found = true;
    }
    return true;
}

/* The first kind of match that finds anything is the one. */
static bool write_condition(const Collector *listed, const char *table, const char *wanted, bool is_number, bool latest,
                            Buffer *sql, Error *err) {
    bool found = false;
    if (!buffer_printf(sql, err, FILE_KEY " IN ("))
        return false;
    for (MatchKind kind = BY_NAME; kind < MATCH_KINDS && !found; kind++)
        if ((!is_number || kind == BY_NUMBER) && !add_keys(listed, wanted, kind, latest, sql, &found, err))
            return false;
    return found ? buffer_printf(sql, err, ")") : refuse_name(listed, wanted, table, err);
}

static bool choose_table(const SourceCall *call, SampleChoice *out, Error *err) {
    static const char *const known[] = {"table_name", NULL};
    const char *table = "samples";
    FileOptions options;
    if (!options_from_call(call, &options, err) || !options_check(options, known, NULL, err) ||
        !option_text(options, "table_name", &table, err))
        return false;
    if ((out->table = catalog_find_table(call->session->catalog, table)) != NULL)
        return (out->quoted_table = sql_quote_name(table, call->arena, err)) != NULL;
    error_set(err, SQLSTATE_UNDEFINED_TABLE, "there are no recordings: table \"%s\" does not exist", table);
    return error_hint(err, "Load one with \\import FILE, or make one with counterdb record.");
}

static bool list_files(const Session *session, const char *table, Collector *out, Error *err) {
    const char *sql = arena_printf(out->arena, err,
                                   "SELECT DISTINCT recording::bigint, name::text, file::text, " FILE_KEY
                                   " FROM %s WHERE recording IS NOT NULL ORDER BY 1 DESC",
                                   table);
    QueryPlan plan;
    return sql != NULL && sql_bind(session, sql, out->arena, &plan, err) &&
           sql_collect(session, session->pool, &plan, out, err) &&
           (out->count > 0 || error_set(err, SQLSTATE_UNDEFINED_OBJECT, "there are no recordings in %s", table));
}

bool samples_choose(const SourceCall *call, uint32_t argument, bool latest, SampleChoice *out, Error *err) {
    const SourceArg *arg =
        argument < call->arg_count && call->args[argument].name == NULL ? &call->args[argument] : NULL;
    const char *wanted = NULL;
    Collector listed = collector(call->arena);
    char buffer[DATUM_TEXT_MAX];
    if (!choose_table(call, out, err) || !list_files(call->session, out->quoted_table, &listed, err) ||
        (arg != NULL &&
         (wanted = arena_string(call->arena, datum_format(arg->type, arg->value.as, buffer), err)) == NULL))
        return false;
    Buffer sql = {.budget = call->session->budget};
    bool written =
        write_condition(&listed, out->quoted_table, wanted, arg != NULL && arg->type != TYPE_TEXT, latest, &sql, err);
    out->condition = written ? arena_string(call->arena, buffer_text(&sql), err) : NULL;
    buffer_reset(&sql);
    return out->condition != NULL;
}

typedef struct {
    Source source;
    QueryPlan plan;
    RowMaker *make_rows;
} QuerySource;

static bool list_rows(const Source *source, const Session *session, RowList *rows, Error *err) {
    const QuerySource *self = (const QuerySource *)source;
    Arena arena = {.budget = session->budget};
    Collector result = collector(&arena);
    bool ok = sql_collect(session, session->pool, &self->plan, &result, err) && self->make_rows(&result, rows, err);
    arena_reset(&arena);
    return ok;
}

static bool run_query(const Source *self, Operator *op, Error *err) { return source_list_rows(op, list_rows, err); }

Source *samples_query_source(const SourceCall *call, const Table *table, const char *sql, RowMaker *make_rows,
                             Error *err) {
    enum { USUAL_ROWS = 20 };
    QuerySource *self = sql == NULL ? NULL : ARENA_NEW(call->arena, QuerySource, err);
    if (self == NULL || !sql_bind(call->session, sql, call->arena, &self->plan, err))
        return NULL;
    self->make_rows = make_rows;
    self->source = (Source){.name = call->function->name,
                            .fields = self->plan.fields,
                            .field_count = self->plan.root->outputs.count,
                            .estimated_rows = USUAL_ROWS,
                            .repeatable = true,
                            .table = table,
                            .run = run_query};
    return &self->source;
}

static bool copy_rows(const Collector *result, RowList *rows, Error *err) {
    for (size_t i = 0; i < result->count; i++)
        if (!row_list_add(rows, result->rows[i], err))
            return false;
    return true;
}

Source *summary_source(const SourceCall *call, Error *err) {
    SampleChoice choice;
    if (!samples_choose(call, 0, true, &choice, err))
        return NULL;
    const char *sql = arena_printf(call->arena, err, "WITH samples AS (SELECT * FROM %s WHERE %s) %s",
                                   choice.quoted_table, choice.condition, event_totals_sql);
    return samples_query_source(call, choice.table, sql, copy_rows, err);
}

Source *summary_metrics_source(const SourceCall *call, Error *err) {
    SampleChoice choice;
    const char *table = NULL;
    if (!samples_choose(call, 0, true, &choice, err) ||
        (table = sql_literal(table_schema(choice.table)->name, call->arena, err)) == NULL)
        return NULL;
    const char *sql =
        arena_printf(call->arena, err, "WITH intervals AS (SELECT * FROM interval_counts(%s) WHERE %s) %s", table,
                     choice.condition, metric_totals_sql);
    return samples_query_source(call, choice.table, sql, copy_rows, err);
}
