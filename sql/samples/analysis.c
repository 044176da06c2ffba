#include "sql/samples/analysis.h"
#include "sql/formats/samples_table.h"
#include "sql/io/options.h"
#include "sql/samples/roles.h"
#include "sql/samples/tools.h"
#include "storage/base/value_text.h"
#include "storage/catalog/catalog.h"

typedef struct {
    Source source;
    const AnalysisClass *class;
    const char *wanted[2];
    const char *cpu_type;
    int64_t run;
    bool by_number;
    bool may_use_tools; /* Its table is `samples` by default, and there is also `tool_samples`. */
} AnalysisSource;

bool analysis_add_row(Analysis *self, const Value *values, Error *err) {
    Arena *arena = &self->op->arena;
    Value *row = arena_copy(arena, values, self->op->plan->source.source->field_count * sizeof *values, err);
    if (row == NULL || !arena_make_room(arena, (void *)&self->result.rows, self->result.count, sizeof(Value *), err))
        return false;
    self->result.rows[self->result.count++] = row;
    return true;
}

bool analysis_add_query(Analysis *self, SqlWriter *sql) {
    Collector found;
    bool ok = query_rows(self->op, sql, &found);
    for (size_t i = 0; ok && i < found.count; i++)
        ok = ARENA_PUSH(&self->op->arena, self->result.rows, self->result.count, found.rows[i], sql->err);
    return ok;
}

const Table *analysis_side_table(const Analysis *self, const char *suffix) {
    return recordings_side_table(self->op->query->session->catalog, self->table, suffix);
}

bool analysis_with_regions(Analysis *self, bool (*add_rows)(Analysis *self, Error *err), Error *err) {
    if (!add_rows(self, err))
        return false;
    Analysis regions = *self;
    regions.table = analysis_side_table(self, REGIONS_SUFFIX);
    regions.of_regions = true;
    bool ok = regions.table == NULL || add_rows(&regions, err);
    self->result = regions.result;
    return ok;
}

static bool emit_rows(Operator *op, Worker *worker, size_t index, Error *err) {
    const Source *source = op->plan->source.source;
    const RunList *result = source_state(op);
    Vector *columns = ARENA_ARRAY(&worker->scratch, Vector, source->field_count, err);
    for (size_t row = 0; columns != NULL && row < result->count && operator_is_wanted(op); row++) {
        for (uint32_t i = 0; i < source->field_count; i++)
            columns[i] = vector_constant(source->fields[i].type, &result->rows[row][i]);
        if (!source_emit(op, worker, &(Batch){1, source->field_count, columns}, err))
            return false;
    }
    return columns != NULL;
}

static bool choose_runs(const AnalysisSource *self, const Table *table, Analysis *out, Error *err) {
    out->table = table;
    for (size_t i = 0; !self->class->chooses_its_runs && i < (self->wanted[1] != NULL ? 2 : 1); i++)
        if (!runs_choose(out->op, table, self->wanted[i], self->by_number, self->class->needs_start, &out->sides[i],
                         err))
            return false;
    return true;
}

static bool tools_are_latest(Operator *op, bool *out, Error *err) {
    SqlWriter sql = sql_writer(op->query->session, err);
    Collector latest;
    if (!recordings_have_log(op->query->session->catalog, RUN_LOG))
        return true;
    SQL_WRITE(&sql, "SELECT table_name = '" TOOL_SAMPLES "' FROM " RUN_LOG
                    " WHERE table_name IN ('samples', '" TOOL_SAMPLES "') ORDER BY logged DESC LIMIT 1");
    if (!query_rows(op, &sql, &latest))
        return false;
    *out = latest.count > 0 && latest.rows[0][0].as.i != 0;
    return true;
}

/* A name is sought in `samples` and then in `tool_samples`. With no name, the one written to last comes first. */
static bool choose_table_and_runs(const AnalysisSource *self, Analysis *out, Error *err) {
    if (!self->may_use_tools)
        return choose_runs(self, self->source.table, out, err);
    const Table *tables[] = {self->source.table, catalog_find_table(out->op->query->session->catalog, TOOL_SAMPLES)};
    bool tools_first = false;
    if (self->wanted[0] == NULL && !tools_are_latest(out->op, &tools_first, err))
        return false;
    if (choose_runs(self, tables[tools_first], out, err))
        return true;
    Error other = {0};
    if (strcmp(err->sqlstate, SQLSTATE_UNDEFINED_OBJECT) != 0)
        return false;
    bool found = choose_runs(self, tables[!tools_first], out, &other);
    *err = strcmp(other.sqlstate, SQLSTATE_UNDEFINED_OBJECT) == 0 ? *err : other;
    return found;
}

static bool run_analysis(const Source *source, Operator *op, Error *err) {
    const AnalysisSource *self = (const AnalysisSource *)source;
    Analysis analysis = {op, .wanted = {self->wanted[0], self->wanted[1]}, .cpu_type = self->cpu_type,
                         .run = self->run};
    if (!choose_table_and_runs(self, &analysis, err))
        return false;
    source_set_state(op, &analysis.result);
    return self->class->make_rows(&analysis, err) && operator_produce(op, 1, emit_rows, err);
}

/* Gives the table. */
static const Table *read_options(const SourceCall *call, AnalysisSource *self, Error *err) {
    const char *const known[] = {"table_name", self->class->options[0], self->class->options[1], NULL};
    const char *name = "samples";
    FileOptions options;
    if (!options_from_call(call, &options, err) || !options_check(options, known, NULL, err) ||
        !option_text(options, "table_name", &name, err) || !option_text(options, "cpu_type", &self->cpu_type, err) ||
        !option_integer(options, "run", &self->run, err))
        return NULL;
    const Table *table = catalog_find_table(call->session->catalog, name);
    const Table *tools =
        option_find(options, "table_name") == NULL ? catalog_find_table(call->session->catalog, TOOL_SAMPLES) : NULL;
    self->may_use_tools = table != NULL && tools != NULL;
    if (table == NULL && (table = tools) == NULL) {
        error_set(err, SQLSTATE_UNDEFINED_TABLE, "there are no recordings: table \"%s\" does not exist", name);
        error_hint(err, "Load one with \\import FILE, or make one with counterdb record.");
    }
    return table;
}

Source *analysis_source(const SourceCall *call, const AnalysisClass *class, Error *err) {
    enum { USUAL_ROWS = 20 };
    AnalysisSource *self = arena_copy(call->arena, &(AnalysisSource){.class = class}, sizeof *self, err);
    const Table *table = self != NULL ? read_options(call, self, err) : NULL;
    if (table == NULL)
        return NULL;
    for (uint32_t i = 0; i < call->arg_count && call->args[i].name == NULL; i++) {
        char buffer[DATUM_TEXT_MAX];
        const SourceArg *arg = &call->args[i];
        self->by_number = arg->type != TYPE_TEXT;
        if ((self->wanted[i] = arena_string(call->arena, datum_format(arg->type, arg->value.as, buffer), err)) == NULL)
            return NULL;
    }
    self->source = (Source){.name = call->function->name,
                            .fields = class->fields,
                            .field_count = class->field_count,
                            .estimated_rows = USUAL_ROWS,
                            .repeatable = true,
                            .table = table,
                            .run = run_analysis};
    return &self->source;
}

SqlWriter analysis_begin_query(const Analysis *self, Error *err) {
    static const RunColumn texts[] = {RUN_NAME, RUN_FILE, RUN_COMMAND};
    SqlWriter sql = sql_writer(self->op->query->session, err);
    size_t id = 0;
    SQL_WRITE(&sql, "WITH runs AS (SELECT run_id, side, run_recording, run_number, run_name, run_file, nullif(command, "
                    "'') AS command FROM (VALUES ");
    for (size_t side = 0; side < COUNT_OF(self->sides); side++)
        for (size_t i = 0; i < self->sides[side].count; i++, id++) {
            const Value *run = self->sides[side].rows[i];
            SQL_WRITE(&sql, "%s(%zu, %zu, %lld, %lld", id > 0 ? ", " : "", id, side, (long long)run[RUN_RECORDING].as.i,
                      (long long)run[RUN_NUMBER].as.i);
            for (size_t j = 0; j < COUNT_OF(texts); j++) {
                SQL_WRITE(&sql, ", ");
                sql_write_quoted(&sql, texts[j] == RUN_COMMAND && self->mixes_commands ? "" : run_text(run, texts[j]),
                                 '\'');
            }
            SQL_WRITE(&sql, ")");
        }
    SQL_WRITE(&sql, ") AS chosen (run_id, side, run_recording, run_number, run_name, run_file, command))");
    return sql;
}

/* The values that the chosen runs have in one column, as a list for IN. */
static void write_values(const Analysis *self, RunColumn column, SqlWriter *sql) {
    const Value *previous = NULL;
    for (const RunList *side = self->sides; side < self->sides + COUNT_OF(self->sides); side++)
        for (size_t i = 0; i < side->count; previous = side->rows[i++]) {
            const Value *run = side->rows[i];
            if (previous != NULL && previous[RUN_RECORDING].as.i == run[RUN_RECORDING].as.i &&
                strcmp(run_text(previous, RUN_NAME), run_text(run, RUN_NAME)) == 0)
                continue;
            SQL_WRITE(sql, previous != NULL ? ", " : "(");
            if (column == RUN_RECORDING)
                SQL_WRITE(sql, "%lld", (long long)run[column].as.i);
            else
                sql_write_quoted(sql, run_text(run, column), '\'');
        }
    SQL_WRITE(sql, ")");
}

/* It spares the scan most other runs. The join to `runs` drops the rest. */
static void write_condition(const Analysis *self, SqlWriter *sql) {
    SQL_WRITE(sql, "recording IN ");
    write_values(self, RUN_RECORDING, sql);
    SQL_WRITE(sql, " AND coalesce(name, '') IN ");
    write_values(self, RUN_NAME, sql);
}

void analysis_write_groups(const Analysis *self, const Grouping *grouping, SqlWriter *sql) {
    bool of_intervals = grouping->of_intervals;
    SQL_WRITE(sql, "(SELECT recording, name, file, run, %s%s", grouping->keys, grouping->columns);
    if (grouping->step != NULL)
        SQL_WRITE(sql, ", %s AS step", grouping->step);
    SQL_WRITE(sql, " FROM %s", of_intervals ? "interval_counts(" : "");
    sql_write_quoted(sql, table_schema(self->table)->name, of_intervals ? '\'' : '"');
    SQL_WRITE(sql, "%s WHERE ", of_intervals ? ", all_inputs => true)" : "");
    write_condition(self, sql);
    if (grouping->condition != NULL)
        SQL_WRITE(sql, " AND %s", grouping->condition);
    SQL_WRITE(sql,
              " GROUP BY recording, name, file, run, %s%s) AS grouped JOIN runs ON run_recording = recording"
              " AND run_name = coalesce(name, '') AND run_file = coalesce(file, '') AND run_number = coalesce(run, 0)",
              grouping->keys, grouping->step != NULL ? ", step" : "");
}

static bool find_computable(const Analysis *self, Formulas *formulas, Error *err) {
    SqlWriter sql = sql_writer(self->op->query->session, err);
    write_condition(self, &sql);
    const char *condition = sql_finish(&sql, &self->op->arena);
    return condition != NULL && formulas_load(self->op->query->session, NULL, &self->op->arena, formulas, err) &&
           roles_find(self->op, self->table, condition, formulas, &(Roles){0}, err);
}

static bool is_computable(const Formula *metric) {
    bool any = false;
    for (uint32_t i = 0; i < metric->alternatives; i++)
        any |= metric[i].computable;
    return any;
}

void analysis_end_metrics(const Formulas *formulas, SqlWriter *sql) {
    SQL_WRITE(sql, ", (VALUES (-1, '', false)");
    FOR_EACH_METRIC (metric, formulas)
        if (is_computable(metric)) {
            SQL_WRITE(sql, ", (%td, ", metric - formulas->items);
            sql_write_quoted(sql, metric->name, '\'');
            SQL_WRITE(sql, ", %s)", metric->higher_is_better ? "true" : "false");
        }
    SQL_WRITE(sql, ") AS listed (place, metric, higher_is_better)) AS metrics WHERE value IS NOT NULL");
}

/* One row of totals has a column for each metric. A join to the list of them turns it into rows. */
static void write_metrics(const Analysis *self, const Formulas *formulas, const char *keys, const char *step,
                          SqlWriter *sql) {
    FormulaSums sums = {sql_writer(self->op->query->session, sql->err), sql_writer(self->op->query->session, sql->err)};
    SQL_WRITE(sql, "(SELECT %s, place, metric, higher_is_better, CASE place WHEN -1 THEN NULL::double precision", keys);
    FOR_EACH_METRIC (metric, formulas)
        if (is_computable(metric))
            SQL_WRITE(sql, " WHEN %td THEN metric_%td", metric - formulas->items, metric - formulas->items);
    SQL_WRITE(sql, " END AS value FROM (SELECT %s", keys);
    FOR_EACH_METRIC (metric, formulas)
        if (is_computable(metric)) {
            SQL_WRITE(sql, ", ");
            metric_write(formulas, metric, &sums, sql);
            SQL_WRITE(sql, " AS metric_%td", metric - formulas->items);
        }
    const char *of_scope = sql_finish(&sums.of_scope, &self->op->arena),
               *of_run = sql_finish(&sums.of_run, &self->op->arena);
    sql->failed |= of_scope == NULL || of_run == NULL;
    SQL_WRITE(sql, " FROM (SELECT %s%s FROM ", keys, of_run);
    analysis_write_groups(self, &(Grouping){"scope, cgroup, pmu, mode", of_scope, .step = step, .of_intervals = true},
                          sql);
    SQL_WRITE(sql, " GROUP BY run_id, %s) AS each_run GROUP BY %s) AS totals", keys, keys);
    analysis_end_metrics(formulas, sql);
}

void analysis_write_metrics_by(const Analysis *self, const char *keys, const char *step, SqlWriter *sql) {
    Formulas formulas;
    sql->failed = sql->failed || !find_computable(self, &formulas, sql->err);
    if (!sql->failed)
        write_metrics(self, &formulas, keys, step, sql);
}

void analysis_write_metrics(const Analysis *self, const char *keys, SqlWriter *sql) {
    analysis_write_metrics_by(self, keys, NULL, sql);
}
