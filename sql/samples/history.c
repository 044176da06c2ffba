/* history(name, event): an event or a metric in each recording of a name, and where it changed for good. */
#include "counters/simulate/model.h"
#include "sql/samples/analysis.h"
#include "sql/samples/change_points.h"
#include "sql/samples/samples.h"
#include "sql/samples/tools.h"
#include "storage/base/sorted.h"
#include <math.h>
#include <stdlib.h>

/* Simulated counts have almost no noise, so any edit to the program would pass for a change. */
static const double LEAST_SIMULATED_CHANGE = 0.005, LEAST_COUNTED_CHANGE = 0.001;

static const Field fields[] = {{"recording", TYPE_BIGINT}, {"started", TYPE_TIMESTAMP}, {"tags", TYPE_TEXT},
                               {"value", TYPE_DOUBLE},     {"change_pct", TYPE_DOUBLE}, {"source", TYPE_TEXT},
                               {"cpu_model", TYPE_TEXT}};

/* The columns of the queries. A variant is a PMU and a mode, as in cpu_core/cycles/u. */
enum { ROW_RECORDING, ROW_FILE, ROW_RUN, ROW_VARIANT, ROW_IS_WANTED, ROW_VALUE };

typedef struct {
    const Value *run; /* The recording's first. */
    double value, change_pct;
    bool is_searched;
} Point;

/* A pattern or a tag is tried only if no recording has the name. */
static bool choose_runs(Analysis *self, RunList *out, Error *err) {
    size_t kept = 0;
    if (!runs_list(self->op, self->table, ALL_RECORDINGS, true, out, err))
        return false;
    for (size_t i = 0; i < out->count; i++)
        if (strcmp(run_text(out->rows[i], RUN_NAME), self->wanted[0]) == 0)
            out->rows[kept++] = out->rows[i];
    out->count = kept;
    return kept > 0 || runs_choose(self->op, self->table, self->wanted[0], false, true, out, err);
}

static void write_call(const char *function, const char *argument, SqlWriter *sql) {
    SQL_WRITE(sql, "%s(", function);
    sql_write_quoted(sql, argument, '\'');
    SQL_WRITE(sql, ")");
}

/* With no join to a list of the runs, which may be very long. Rows of other runs are passed over later. */
static bool query_event(const Analysis *self, Collector *out, Error *err) {
    SqlWriter sql = sql_writer(self->op->query->session, err);
    SQL_WRITE(&sql, "SELECT recording::bigint, coalesce(file, ''), coalesce(run, 0), concat(event_pmu(event), ':',"
                    " event_mode(event)) AS variant, concat(event_pmu(event), ':', event_mode(event)) = concat(");
    write_call("event_pmu", self->wanted[1], &sql);
    SQL_WRITE(&sql, ", ':', ");
    write_call("event_mode", self->wanted[1], &sql);
    SQL_WRITE(&sql, "), sum(value) FROM ");
    sql_write_quoted(&sql, table_schema(self->table)->name, '"');
    SQL_WRITE(&sql, " WHERE coalesce(slot, 1) = 1 AND event_kind(event) = ");
    write_call("event_kind", self->wanted[1], &sql);
    SQL_WRITE(&sql, " GROUP BY recording, file, run, event ORDER BY 1");
    return query_rows(self->op, &sql, out);
}

static bool query_metric(const Analysis *self, Collector *out, Error *err) {
    SqlWriter sql = analysis_begin_query(self, err);
    SQL_WRITE(&sql, " SELECT run_recording::bigint, run_file, run_number, concat(pmu, ':', mode),"
                    " pmu IS NULL AND mode IS NULL, value FROM ");
    analysis_write_metrics(self, "run_recording, run_file, run_number, pmu, mode", &sql);
    SQL_WRITE(&sql, " AND metric = ");
    sql_write_quoted(&sql, self->wanted[1], '\'');
    SQL_WRITE(&sql, " ORDER BY 1");
    return query_rows(self->op, &sql, out);
}

static bool query_values(const Analysis *self, Collector *out, Error *err) {
    Formulas formulas;
    return formulas_load(self->op->query->session, NULL, &self->op->arena, &formulas, err) &&
           (formulas_find(&formulas, self->wanted[1]) != NULL ? query_metric : query_event)(self, out, err);
}

static bool has_succeeded(RunList runs, const Value *row) {
    for (size_t i = 0; i < runs.count; i++)
        if (runs.rows[i][RUN_NUMBER].as.i == row[ROW_RUN].as.i &&
            strcmp(run_text(runs.rows[i], RUN_FILE), row[ROW_FILE].as.text.data) == 0)
            return !run_failed(runs.rows[i]);
    return false;
}

/* Over one recording's runs that did not fail. `cycles` stands for `cycles:u` where that is all there is. */
static double mean_of(RunList runs, RunList values) {
    double sums[2] = {0}, counts[2] = {0};
    bool has_one_variant = true;
    for (Value **row = values.rows; row < values.rows + values.count; row++) {
        has_one_variant &= text_equal((*row)[ROW_VARIANT].as.text, values.rows[0][ROW_VARIANT].as.text);
        if (!(*row)[ROW_VALUE].null && has_succeeded(runs, *row)) {
            sums[(*row)[ROW_IS_WANTED].as.i] += (*row)[ROW_VALUE].as.f;
            counts[(*row)[ROW_IS_WANTED].as.i]++;
        }
    }
    return counts[true] > 0 ? sums[true] / counts[true] : has_one_variant && counts[0] > 0 ? sums[0] / counts[0] : NAN;
}

/* Takes one recording's rows off a list that is in their order, with any before them. */
static RunList take_recording(RunList *list, int64_t recording) {
    _Static_assert((int)ROW_RECORDING == RUN_RECORDING, "both lists start with the recording");
    RunList taken = {list->rows};
    for (; list->count > 0 && list->rows[0][ROW_RECORDING].as.i <= recording; list->rows++, list->count--)
        if (list->rows[0][ROW_RECORDING].as.i < recording)
            taken.rows++;
        else
            taken.count++;
    return taken;
}

static double sort_for_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* A change is from the median since the change before to the median until the next. */
static bool mark_changes(Point **points, double *values, size_t count, Arena *arena, Error *err) {
    const double *series = values;
    double least = run_is_simulated(points[0]->run) ? LEAST_SIMULATED_CHANGE : LEAST_COUNTED_CHANGE, before = 0;
    ChangePoints changes;
    if (!change_points_find((ChangeSearch){&series, 1, count, .least_change = least}, arena, &changes, err))
        return false;
    for (size_t i = 0, start = 0; changes.count > 0 && i <= changes.count; i++) {
        size_t end = i < changes.count ? changes.places[i] : count;
        double level = sort_for_median(values + start, end - start);
        if (i > 0)
            points[start]->change_pct = round(1e4 * (level - before) / fabs(before)) / 100;
        before = level;
        start = end;
    }
    return true;
}

/* A move to another machine is no change in the program, so each kind of machine has a search of its own. */
static bool find_changes(const Analysis *self, Point *points, size_t count, Error *err) {
    Arena *arena = &self->op->arena;
    Point **alike = ARENA_ARRAY(arena, Point *, count, err);
    double *values = ARENA_ARRAY(arena, double, count, err);
    bool ok = alike != NULL && values != NULL, needs_same_cpu = simulation_depends_on_cpu(text_of(self->wanted[1]));
    for (Point *first = points; ok && first < points + count; first++) {
        if (first->is_searched || isnan(first->value))
            continue;
        bool is_simulated = run_is_simulated(first->run);
        size_t length = 0;
        for (Point *point = first; point < points + count; point++)
            if (!isnan(point->value) && run_is_simulated(point->run) == is_simulated &&
                ((is_simulated && !needs_same_cpu) ||
                 strcmp(run_text(point->run, RUN_CPU_MODEL), run_text(first->run, RUN_CPU_MODEL)) == 0)) {
                point->is_searched = true;
                values[length] = point->value;
                alike[length++] = point;
            }
        ok = mark_changes(alike, values, length, arena, err);
    }
    return ok;
}

static bool add_point(Analysis *self, const Point *point, Error *err) {
    const Value *run = point->run;
    Value row[] = {run[RUN_RECORDING],
                   run[RUN_STARTED],
                   run[RUN_TAGS],
                   number_or_null(point->value),
                   number_or_null(point->change_pct),
                   run[RUN_SOURCE],
                   run[RUN_CPU_MODEL]};
    return analysis_add_row(self, row, err);
}

static bool trace_history(Analysis *self, Error *err) {
    Collector found;
    if (holds_tool_samples(self->table))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "history() takes recordings of events, not " TOOL_SAMPLES);
    if (!choose_runs(self, &self->sides[0], err) || !query_values(self, &found, err))
        return false;
    RunList runs = self->sides[0], values = {found.rows, found.count};
    Point *points = ARENA_ARRAY(&self->op->arena, Point, runs.count, err);
    size_t count = 0;
    bool has_event = false;
    while (points != NULL && runs.count > 0) {
        int64_t recording = runs.rows[0][RUN_RECORDING].as.i;
        RunList own_runs = take_recording(&runs, recording), own_values = take_recording(&values, recording);
        points[count++] = (Point){own_runs.rows[0], mean_of(own_runs, own_values), NAN};
        has_event |= own_values.count > 0;
    }
    if (points != NULL && !has_event)
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "no recording of \"%s\" has \"%s\"", self->wanted[0],
                         self->wanted[1]) ||
               error_hint(err, "\\summary lists a recording's events and metrics.");
    bool ok = points != NULL && find_changes(self, points, count, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_point(self, &points[i], err);
    return ok;
}

Source *history_source(const SourceCall *call, Error *err) {
    static const AnalysisClass class = {fields, COUNT_OF(fields), trace_history, .chooses_its_runs = true};
    return analysis_source(call, &class, err);
}
