/* interval_counts: the events of each interval side by side. GROUP BY could do that, but would hold a wide row for
 * every sample until the last had come. Here each thread holds one pivot group or a few, whose series are already in
 * time order. */
#include "sql/engine/lookup.h"
#include "sql/io/options.h"
#include "sql/parse/parser.h"
#include "sql/samples/pivot.h"
#include "sql/samples/samples.h"

#define COUNT_FIELD(column, event) {column, TYPE_DOUBLE},
static const Field fields[] = {{"recording", TYPE_BIGINT}, {"host", TYPE_TEXT},       {"name", TYPE_TEXT},
                               {"file", TYPE_TEXT},        {"run", TYPE_INTEGER},     {"scope", TYPE_TEXT},
                               {"cpu", TYPE_INTEGER},      {"cgroup", TYPE_TEXT},     {"pmu", TYPE_TEXT},
                               {"mode", TYPE_TEXT},        {"ts", TYPE_TIMESTAMP},    {"elapsed", TYPE_DOUBLE},
                               {"duration", TYPE_DOUBLE},  SAMPLE_COUNTS(COUNT_FIELD)};
_Static_assert(COUNT_OF(fields) == FIELD_COUNT, "pivot.h numbers them");

/* The table's columns that matter: its keys, as pivot groups.h lists them, and then those that pivot.h reads. */
enum { STORED_COLUMNS = SERIES_KEYS + READ_COLUMNS };
static const Field stored_after_place[STORED_COLUMNS - PLACE_KEYS] = {
    {"event", TYPE_TEXT},     {"slot", TYPE_INTEGER},    {"ts", TYPE_TIMESTAMP},
    {"elapsed", TYPE_DOUBLE}, {"duration", TYPE_DOUBLE}, {"value", TYPE_DOUBLE}};

typedef struct {
    Source source;
    ScanColumn columns[STORED_COLUMNS];
    QueryPlan roles;
} IntervalSource;

/* A filter just above still sees every row, but series and times that it is sure to reject need not be read. */
static bool choose_series(const IntervalSource *self, Operator *op, ScanTarget *target, Error *err) {
    const Plan *above = op->parent->plan;
    const ColumnId *ids = op->plan->source.ids.ids;
    ScanColumn columns[PLACE_KEYS + 1];
    ColumnId shown[PLACE_KEYS + 1];
    for (size_t i = 0; i <= PLACE_KEYS; i++) {
        columns[i] = self->columns[i < PLACE_KEYS ? i : SERIES_KEYS];
        shown[i] = ids[i < PLACE_KEYS ? i : FIELD_TS];
    }
    Expr *filter = above != NULL && above->kind == PLAN_FILTER ? above->filter : NULL;
    return scan_target(op, &(ScanPlan){self->source.table, columns, {shown, COUNT_OF(shown)}, filter}, target, err);
}

static bool run_source(const Source *source, Operator *op, Error *err) {
    const IntervalSource *self = (const IntervalSource *)source;
    Type types[PIVOT_GROUP_KEYS];
    for (size_t i = 0; i < PIVOT_GROUP_KEYS; i++)
        types[i] = fields[i].type;
    Pivot run = {collector(&op->arena), pivot_groups_make(types, &op->budget),
                 (Reader **)operator_locals(op, sizeof(Reader *), err)};
    for (uint32_t i = 0; i < FIELD_COUNT; i++)
        run.needed[i] = source_needs(op, i);
    ScanTarget target;
    bool ok = run.readers != NULL && sql_collect(op->query->session, op->query->pool, &self->roles, &run.roles, err) &&
              choose_series(self, op, &target, err) &&
              pivot_groups_find(&run.groups, op, source->table, self->columns, &target, &run.roles, err);
    for (size_t i = 0; ok && i < op->query->worker_count; i++)
        ok = (run.readers[i] = reader_create(source->table, self->columns + SERIES_KEYS, READ_COLUMNS, target.range,
                                             &op->budget, err)) != NULL;
    source_set_state(op, &run);
    ok = ok && operator_produce(op, run.groups.morsel_count, pivot_morsel, err);
    for (size_t i = 0; run.readers != NULL && i < op->query->worker_count; i++)
        reader_destroy(run.readers[i]);
    pivot_groups_reset(&run.groups);
    return ok;
}

static bool find_columns(const Schema *schema, ScanColumn *out, Error *err) {
    for (size_t i = 0; i < STORED_COLUMNS; i++) {
        Field field = i < PLACE_KEYS ? fields[i] : stored_after_place[i - PLACE_KEYS];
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

Source *interval_counts_source(const SourceCall *call, Error *err) {
    enum { USUAL_EVENTS = 4 };
    FileOptions options;
    if (!options_from_call(call, &options, err) || !options_check(options, NULL, NULL, err))
        return NULL;
    IntervalSource *self = ARENA_NEW(call->arena, IntervalSource, err);
    const char *name = self == NULL ? NULL : arena_string(call->arena, call->args[0].value.as.text, err);
    const Table *table = name == NULL ? NULL : lookup_table(call->session, &(AstRelation){.name = name}, err);
    if (table == NULL || !find_columns(table_schema(table), self->columns, err) ||
        (name = sql_quote_name(name, call->arena, err)) == NULL)
        return NULL;
    const char *sql = arena_printf(call->arena, err, "WITH listed AS (SELECT DISTINCT recording, event FROM %s), %s",
                                   name, event_roles_sql);
    if (sql == NULL || !sql_bind(call->session, sql, call->arena, &self->roles, err))
        return NULL;
    self->source = (Source){.name = call->function->name,
                            .fields = fields,
                            .field_count = FIELD_COUNT,
                            .estimated_rows = (double)table_rows(table) / USUAL_EVENTS + 1,
                            .repeatable = true,
                            .table = table,
                            .run = run_source};
    return &self->source;
}
