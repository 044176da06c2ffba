/* interval_counts: the events of each interval side by side. GROUP BY could do that, but would hold a wide row for
 * every sample until the last had come. Here each thread holds one pivot group or a few, whose series are already in
 * time order. interval_metrics, and so the view `metrics`, adds the formulas. */
#include "sql/bind/lookup.h"
#include "sql/exec/operators/query_source.h"
#include "sql/io/options.h"
#include "sql/samples/pivot.h"
#include "sql/samples/samples.h"
#include "sql/samples/tools.h"
#include "storage/catalog/catalog.h"
#include "storage/read/key_codes.h"

/* The table's columns that matter: its keys, as pivot_groups.h lists them, and then those that pivot.h reads. */
static const SamplesColumn stored[SERIES_KEYS + READ_COLUMNS] = {
    SAMPLES_RECORDING, SAMPLES_HOST,   SAMPLES_NAME,        SAMPLES_FILE,      SAMPLES_RUN, SAMPLES_SCOPE,
    SAMPLES_CPU,       SAMPLES_CGROUP, SAMPLES_EVENT,       SAMPLES_SLOT,      SAMPLES_TS,  SAMPLES_ELAPSED,
    SAMPLES_DURATION,  SAMPLES_VALUE,  SAMPLES_RUNNING_PCT, SAMPLES_SPREAD_PCT};

typedef struct {
    Source source;
    ScanColumn columns[COUNT_OF(stored)];
    Formulas formulas;
} IntervalSource;

/* One of those before the inputs. The lane takes the place of the event and the slot. */
static Field leading_field(size_t index) {
    if (index == PIVOT_GROUP_PMU || index == PIVOT_GROUP_MODE)
        return (Field){index == PIVOT_GROUP_PMU ? "pmu" : "mode", TYPE_TEXT};
    return samples_fields[stored[index]];
}

bool metrics_reserve_name(const char *name) {
    NamedCount count;
    for (size_t cursor = 0; named_count_next(&cursor, &count);)
        if (text_equal(count.name, text_of(name)))
            return true;
    for (size_t i = 0; i < FIELD_FIRST_INPUT; i++)
        if (strcmp(leading_field(i).name, name) == 0)
            return true;
    return false;
}

/* The filter above still sees every row, but series and times that it is sure to reject need not be read. */
static bool choose_series(const IntervalSource *self, Operator *op, ScanTarget *target, Error *err) {
    const ColumnId *ids = op->plan->source.ids.ids;
    ScanColumn columns[PLACE_KEYS + 1];
    ColumnId shown[PLACE_KEYS + 1];
    for (size_t i = 0; i <= PLACE_KEYS; i++) {
        columns[i] = self->columns[i < PLACE_KEYS ? i : SERIES_KEYS];
        shown[i] = ids[i < PLACE_KEYS ? i : FIELD_TS];
    }
    Expr *filter = op->plan->source.filter;
    return scan_target(op, &(ScanPlan){self->source.table, columns, {shown, COUNT_OF(shown)}, filter}, NULL, target,
                       err);
}

/* A condition that the recordings of the chosen series meet. An event's roles depend on all others in its recording. */
static const char *chosen_recordings(const IntervalSource *self, Operator *op, const ScanTarget *target, Error *err) {
    const Table *table = self->source.table;
    uint32_t column = self->columns[KEY_RECORDING].column, codes[BATCH_ROWS];
    RecordingRange range = {INT64_MAX, -INT64_MAX};
    for (const SeriesPage *page = target->pages; page < target->pages + target->page_count; page++) {
        table_series_codes(table, column, page->series, page->count, codes);
        for (uint32_t i = 0; i < page->count; i++) {
            if (i > 0 && codes[i] == codes[i - 1])
                continue;
            int64_t number = table_series_key(table, column, page->series[i]).as.i;
            range = (RecordingRange){MIN(range.first, number), MAX(range.last, number)};
        }
    }
    SqlWriter sql = sql_writer(op->query->session, err);
    recording_range_write(range, &sql);
    return sql_finish(&sql, &op->arena);
}

static bool find_groups(const IntervalSource *self, Operator *op, Pivot *pivot, Error *err) {
    const Table *table = self->source.table;
    Formulas formulas;
    Roles roles;
    ScanTarget target;
    const char *condition = choose_series(self, op, &target, err) ? chosen_recordings(self, op, &target, err) : NULL;
    if (condition == NULL || !formulas_copy(&self->formulas, &op->arena, &formulas, err) ||
        !roles_find(op, table, condition, &formulas, &roles, err))
        return false;
    pivot->range = target.range;
    return pivot_groups_find(&pivot->groups, op, &target, &roles, err);
}

static bool run_source(const Source *source, Operator *op, Error *err) {
    const IntervalSource *self = (const IntervalSource *)source;
    size_t reader_count = op->query->worker_count * source->field_count;
    Pivot run = {pivot_groups_make(source->table, self->columns, &op->budget), self->columns + SERIES_KEYS,
                 .readers = (Reader **)arena_zeroed(&op->arena, reader_count, sizeof(Reader *), err)};
    source_set_state(op, &run);
    bool ok = run.readers != NULL && find_groups(self, op, &run, err) && pivot_cut_tiles(op, &run, err) &&
              operator_produce(op, run.tile_count, pivot_tile, err);
    for (size_t i = 0; run.readers != NULL && i < reader_count; i++)
        reader_destroy(run.readers[i]);
    pivot_groups_reset(&run.groups);
    return ok;
}

static bool find_columns(const Schema *schema, ScanColumn *out, Error *err) {
    for (size_t i = 0; i < COUNT_OF(stored); i++) {
        Field field = samples_fields[stored[i]];
        int32_t column = lookup_column(schema, (AstName){field.name}, err);
        if (column == NO_COLUMN || schema->columns[column].type != field.type ||
            (i < SERIES_KEYS && !schema->columns[column].in_key) || (i == SERIES_KEYS && column != schema->time)) {
            error_set(err, SQLSTATE_WRONG_OBJECT_TYPE,
                      "table \"%s\" is not a series table of samples: see its column \"%s\"", schema->name, field.name);
            return error_hint(
                err, "samples_ddl() gives the statement that creates one, into which its rows can be inserted.");
        }
        out[i] = (ScanColumn){(uint32_t)column, VIRTUAL_NONE};
    }
    return true;
}

static bool load_inputs(const SourceCall *call, Formulas *formulas, size_t *count, Error *err) {
    static const char *const known[] = {"all_inputs", NULL};
    FileOptions options;
    bool all_inputs = false;
    if (!options_from_call(call, &options, err) || !options_check(options, known, NULL, err) ||
        !option_bool(options, "all_inputs", &all_inputs, err) ||
        !formulas_load(call->session, NULL, call->arena, formulas, err))
        return false;
    *count = all_inputs ? formulas->input_count : formulas->named_count;
    return true;
}

static Source *tool_intervals_source(const SourceCall *call, const char *table, Error *err) {
    Formulas formulas;
    size_t count;
    if (!load_inputs(call, &formulas, &count, err))
        return NULL;
    SqlWriter sql = sql_writer(call->session, err);
    tools_write_intervals(table, &formulas, count, &sql);
    return query_source(call, sql_finish(&sql, call->arena), err);
}

static bool list_fields(const SourceCall *call, IntervalSource *self, Error *err) {
    Source *source = &self->source;
    size_t count;
    if (!load_inputs(call, &self->formulas, &count, err))
        return false;
    source->field_count = FIELD_FIRST_INPUT + (uint32_t)count;
    Field *fields = ARENA_ARRAY(call->arena, Field, source->field_count, err);
    for (size_t i = 0; fields != NULL && i < source->field_count; i++)
        fields[i] = i < FIELD_FIRST_INPUT ? leading_field(i)
                                          : (Field){self->formulas.inputs[i - FIELD_FIRST_INPUT].column, TYPE_DOUBLE};
    return (source->fields = fields) != NULL;
}

Source *interval_counts_source(const SourceCall *call, Error *err) {
    enum { USUAL_EVENTS = 4 };
    IntervalSource *self = ARENA_NEW(call->arena, IntervalSource, err);
    const char *name = self == NULL ? NULL : arena_string(call->arena, call->args[0].value.as.text, err);
    const Table *table = name == NULL ? NULL : lookup_table(call->session, &(AstRelation){.name = name}, err);
    if (table != NULL && holds_tool_samples(table))
        return tool_intervals_source(call, name, err);
    if (table == NULL || !find_columns(table_schema(table), self->columns, err))
        return NULL;
    self->source = (Source){.name = call->function->name,
                            .estimated_rows = (double)table_rows(table) / USUAL_EVENTS + 1,
                            .repeatable = true,
                            .table = table,
                            .run = run_source};
    return list_fields(call, self, err) ? &self->source : NULL;
}

/* Users' metrics come last, so that a new one moves no column. */
static void write_metric_columns(const Formulas *formulas, bool built_in, SqlWriter *sql) {
    FOR_EACH_METRIC (metric, formulas) {
        if (metric->built_in != built_in)
            continue;
        SQL_WRITE(sql, ", ");
        metric_write(formulas, metric, NULL, sql);
        SQL_WRITE(sql, " AS ");
        sql_write_quoted(sql, metric->name, '"');
    }
}

/* A second table stands in for the first where only it exists. */
static const char *choose_table(const SourceCall *call, Error *err) {
    const char *first = arena_string(call->arena, call->args[0].value.as.text, err);
    if (first == NULL || call->arg_count < 2 || call->args[1].name != NULL ||
        catalog_find_table(call->session->catalog, first) != NULL)
        return first;
    const char *second = arena_string(call->arena, call->args[1].value.as.text, err);
    return second == NULL || catalog_find_table(call->session->catalog, second) != NULL ? second : first;
}

Source *interval_metrics_source(const SourceCall *call, Error *err) {
    Formulas formulas;
    const char *name = choose_table(call, err);
    if (name == NULL || !formulas_load(call->session, NULL, call->arena, &formulas, err))
        return NULL;
    SqlWriter sql = sql_writer(call->session, err);
    for (size_t i = 0; i < FIELD_FIRST_INPUT; i++)
        SQL_WRITE(&sql, "%s %s", i == 0 ? "SELECT" : ",", leading_field(i).name);
    write_metric_columns(&formulas, true, &sql);
    for (size_t i = 0; i < formulas.named_count; i++)
        SQL_WRITE(&sql, ", %s", formulas.inputs[i].column);
    write_metric_columns(&formulas, false, &sql);
    SQL_WRITE(&sql, " FROM interval_counts(");
    sql_write_quoted(&sql, name, '\'');
    SQL_WRITE(&sql, ", all_inputs => true)");
    return query_source(call, sql_finish(&sql, call->arena), err);
}
