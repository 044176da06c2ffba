#include "sql/samples/timeline.h"
#include "sql/bind/system_tables.h"
#include "sql/samples/samples.h"
#include "sql/samples/tools.h"
#include "sql/samples/topdown.h"
#include <math.h>
#include <stdlib.h>

enum { MOST_STEPS = 2000 };

/* Each query gives these, in the order of tracks. Only the first query has the times. */
enum { POINT_TRACK, POINT_SCOPE, POINT_UNIT, POINT_STEP, POINT_VALUE, POINT_START, POINT_END };

typedef struct {
    const Analysis *analysis;
    Arena *arena;
    Timeline *timeline;
    int64_t *steps; /* The value of `step` for each, in order. */
} Loader;

bool timeline_choose_run(Analysis *self, Error *err) {
    RunList *runs = &self->sides[0];
    size_t chosen = 0;
    while (chosen < runs->count &&
           (self->run != 0 ? runs->rows[chosen][RUN_NUMBER].as.i != self->run : run_failed(runs->rows[chosen])))
        chosen++;
    if (chosen == runs->count && self->run != 0)
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "the recording has no run %lld", (long long)self->run);
    *runs = (RunList){runs->rows + chosen % runs->count, 1};
    return true;
}

static int compare_steps(const void *a, const void *b) { return THREE_WAY(*(const int64_t *)a, *(const int64_t *)b); }

/* The timeline's length if it has no such step. */
static size_t place_of(const Loader *self, const Value *point) {
    size_t length = self->timeline->length;
    const int64_t *found = bsearch(&point[POINT_STEP].as.i, self->steps, length, sizeof *self->steps, compare_steps);
    return found != NULL ? (size_t)(found - self->steps) : length;
}

static bool lay_out_steps(Loader *self, const Collector *points, Error *err) {
    Timeline *timeline = self->timeline;
    if ((self->steps = ARENA_ARRAY(self->arena, int64_t, points->count + 1, err)) == NULL)
        return false;
    for (size_t i = 0; i < points->count; i++)
        self->steps[i] = points->rows[i][POINT_STEP].as.i;
    qsort(self->steps, points->count, sizeof *self->steps, compare_steps);
    for (size_t i = 0; i < points->count; i++)
        if (i == 0 || self->steps[i] != self->steps[timeline->length - 1])
            self->steps[timeline->length++] = self->steps[i];
    if ((timeline->ends = ARENA_ARRAY(self->arena, double, timeline->length + 1, err)) == NULL)
        return false;
    timeline->start = INFINITY;
    for (Value *const *point = points->rows; point < points->rows + points->count; point++) {
        double *end = &timeline->ends[place_of(self, *point)];
        *end = fmax(*end, (*point)[POINT_END].as.f);
        timeline->start = fmin(timeline->start, fmax((*point)[POINT_START].as.f, 0));
    }
    return true;
}

static double *add_track(const Loader *self, Track track, Error *err) {
    Timeline *timeline = self->timeline;
    if ((track.values = ARENA_ARRAY(self->arena, double, timeline->length + 1, err)) == NULL)
        return NULL;
    for (size_t i = 0; i < timeline->length; i++)
        track.values[i] = NAN;
    return ARENA_PUSH(self->arena, timeline->tracks, timeline->track_count, track, err) ? track.values : NULL;
}

static bool is_same_track(const Value *a, const Value *b) {
    return text_equal(a[POINT_TRACK].as.text, b[POINT_TRACK].as.text) &&
           text_equal(a[POINT_SCOPE].as.text, b[POINT_SCOPE].as.text);
}

static bool add_tracks(const Loader *self, const Collector *points, TrackKind kind, Error *err) {
    double *values = NULL;
    for (size_t i = 0; i < points->count; i++) {
        const Value *point = points->rows[i];
        Track track = {point[POINT_TRACK].as.text.data, point[POINT_SCOPE].as.text.data, point[POINT_UNIT].as.text.data,
                       kind};
        if ((i == 0 || !is_same_track(point, points->rows[i - 1])) && (values = add_track(self, track, err)) == NULL)
            return false;
        values[place_of(self, point)] = point[POINT_VALUE].null ? NAN : point[POINT_VALUE].as.f;
    }
    return true;
}

/* ---- perf's samples ---- */

static bool query_rates(const Analysis *self, const char *step, Collector *out, Error *err) {
    static const char columns[] =
        ", min(unit) AS unit, rate(value) AS rate, min(elapsed) - max(duration) AS start, max(elapsed) AS finish";
    SqlWriter sql = analysis_begin_query(self, err);
    SQL_WRITE(&sql, " SELECT event, '', coalesce(unit, ''), step, rate, start, finish FROM ");
    analysis_write_groups(self, &(Grouping){"event", columns, "slot = 1 AND " IS_TRUSTED_SQL, step}, &sql);
    SQL_WRITE(&sql, " WHERE rate IS NOT NULL AND start IS NOT NULL ORDER BY event");
    return query_rows(self->op, &sql, out);
}

/* A metric's name says which lane it is of only if there are several. */
static bool add_metrics(const Loader *self, const char *step, Error *err) {
    Collector points;
    SqlWriter sql = analysis_begin_query(self->analysis, err);
    SQL_WRITE(&sql,
              " SELECT metric || CASE WHEN min(lane) OVER (PARTITION BY place) < max(lane) OVER (PARTITION BY place)"
              " THEN lane ELSE '' END, '', '', step, value"
              " FROM (SELECT *, coalesce(' ' || pmu, '') || coalesce(':' || mode, '') AS lane FROM ");
    analysis_write_metrics_by(self->analysis, "pmu, mode, step", step, &sql);
    SQL_WRITE(&sql, " AND metric <> 'retiring') AS lanes ORDER BY place, pmu = 'cpu_atom', lane");
    return query_rows(self->analysis->op, &sql, &points) && add_tracks(self, &points, TRACK_METRIC, err);
}

static double mean_of(const double *values, size_t count) {
    double sum = 0, known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            sum += values[i], known++;
    return known > 0 ? sum / known : NAN;
}

/* From the rates, which are all the tracks so far. Of a hybrid CPU, it takes the big cores. */
static bool add_shares(const Loader *self, Error *err) {
    Timeline *timeline = self->timeline;
    size_t rates = timeline->track_count;
    EventTotal *totals = ARENA_ARRAY(self->arena, EventTotal, rates + 1, err);
    const Cpu *cpu;
    TopdownFit fit;
    if (totals == NULL || !topdown_known_cpu(self->analysis, &cpu, err))
        return false;
    for (size_t i = 0; i < rates; i++) {
        Text name = text_of(timeline->tracks[i].name);
        bool is_small_core = text_is(event_name_split(name).pmu, "cpu_atom");
        totals[i] = (EventTotal){name, is_small_core ? NAN : mean_of(timeline->tracks[i].values, timeline->length)};
    }
    if (!topdown_fit(cpu, totals, rates, &fit) || topdown_bottleneck(&fit.result) == TOPDOWN_NODES)
        return true;
    double *shares[MAIN_NODES], counts[MOST_MODEL_EVENTS];
    for (TopdownNode node = 0; node < (TopdownNode)MAIN_NODES; node++)
        if ((shares[node] = add_track(self, (Track){topdown_name(node), "", "", TRACK_SHARE}, err)) == NULL)
            return false;
    for (size_t step = 0; step < timeline->length; step++) {
        for (size_t i = 0; i < fit.model.event_count; i++)
            counts[i] = fit.places[i] >= 0 ? timeline->tracks[fit.places[i]].values[step] : NAN;
        Topdown result = topdown_compute(&fit.model, counts);
        for (size_t node = 0; node < MAIN_NODES; node++)
            shares[node][step] = result.shares[node];
    }
    return true;
}

/* ---- Other tools' samples ---- */

/* A FROM item. Without times, `elapsed` numbers the readings. Single CPUs count only where there is no total. */
static void write_readings(const Analysis *self, SqlWriter *sql) {
    SQL_WRITE(
        sql,
        "(SELECT section, CASE WHEN cpu IS NULL AND scope NOT IN ('all', '-', '-1') THEN scope END AS scope, metric, "
        "unit, cpu, line, value,"
        " coalesce(elapsed, row_number() OVER (PARTITION BY section, scope, cpu, metric ORDER BY line)) AS elapsed,"
        " bool_or(cpu IS NULL) OVER (PARTITION BY section, metric) AS has_total FROM ");
    analysis_write_groups(
        self,
        &(Grouping){"section, scope, cpu, metric, unit, elapsed, line", ", avg(value) AS value", "NOT since_boot"},
        sql);
    SQL_WRITE(sql, ") AS readings WHERE cpu IS NULL OR NOT has_total");
}

/* A name says which section it is of only if there are several. */
static bool query_gauges(const Analysis *self, const char *step, Collector *out, Error *err) {
    SqlWriter sql = analysis_begin_query(self, err);
    SQL_WRITE(
        &sql,
        " SELECT concat_ws(' ', CASE WHEN min(section) OVER same_name < max(section) OVER same_name THEN section END,"
        " metric) AS track, coalesce(scope, ''), coalesce(min(unit), ''), %s AS step,"
        " avg(value), min(elapsed), max(elapsed) FROM ",
        step);
    write_readings(self, &sql);
    SQL_WRITE(&sql, " GROUP BY section, scope, metric, step WINDOW same_name AS (PARTITION BY scope, metric)"
                    " ORDER BY min(min(line)) OVER (PARTITION BY section, metric), track, scope");
    return query_rows(self->op, &sql, out);
}

/* ---- Either ---- */

/* `step` is SQL for a whole number or a time that rises with `elapsed`. */
static bool load(const Analysis *self, const char *step, Timeline *out, Error *err) {
    Loader loader = {self, &self->op->arena, out};
    bool of_tools = holds_tool_samples(self->table);
    Collector points;
    *out = (Timeline){0};
    if (step == NULL || !(of_tools ? query_gauges : query_rates)(self, step, &points, err) ||
        !lay_out_steps(&loader, &points, err) ||
        !add_tracks(&loader, &points, of_tools ? TRACK_GAUGE : TRACK_RATE, err))
        return false;
    if (of_tools || points.count == 0)
        return true;
    if (!add_shares(&loader, err) || !add_metrics(&loader, step, err))
        return false;
    for (size_t i = 1; i < out->track_count; i++) /* Keeps the order within each kind. */
        for (Track *track = out->tracks + i; track > out->tracks && track[-1].kind > track->kind; track--) {
            Track earlier = track[-1];
            track[-1] = *track;
            *track = earlier;
        }
    return true;
}

/* Whole intervals go into each step, so that none is longer than the others. */
bool timeline_load(const Analysis *self, Timeline *out, Error *err) {
    SqlWriter sql = analysis_begin_query(self, err);
    bool of_tools = holds_tool_samples(self->table);
    Collector extent;
    SQL_WRITE(&sql, " SELECT coalesce(max(readings), 0), coalesce(max(span), 0) FROM ");
    if (of_tools) {
        SQL_WRITE(&sql, "(SELECT count(DISTINCT elapsed) AS readings, max(elapsed) - min(elapsed) AS span FROM ");
        write_readings(self, &sql);
        SQL_WRITE(&sql, ") AS extent");
    } else {
        analysis_write_groups(
            self,
            &(Grouping){"event, scope, cgroup, slot", ", count(*) AS readings, max(elapsed) - min(elapsed) AS span"},
            &sql);
    }
    if (!query_rows(self->op, &sql, &extent))
        return false;
    double readings = (double)extent.rows[0][0].as.i, each = ceil(readings / MOST_STEPS);
    long long micros = each > 1 ? MAX(llround(1e6 * each * extent.rows[0][1].as.f / (readings - 1)), 1) : 1;
    Arena *arena = &self->op->arena;
    return load(self,
                of_tools   ? arena_printf(arena, err, "(elapsed * 1e6)::bigint / %lld", micros)
                : each > 1 ? arena_printf(arena, err, "time_bucket(INTERVAL '%lld microseconds', ts)", micros)
                           : "ts",
                out, err);
}

bool timeline_load_between(const Analysis *self, const double *cuts, size_t count, Timeline *out, Error *err) {
    SqlWriter step = sql_writer(self->op->query->session, err);
    SQL_WRITE(&step, "(CASE WHEN elapsed < 0 THEN 0");
    for (size_t i = 0; i < count; i++)
        SQL_WRITE(&step, " WHEN elapsed <= %lld / 1e9 THEN %zu", llround(cuts[i] * 1e9) + 1, i);
    SQL_WRITE(&step, " ELSE %zu END)::bigint", count);
    return load(self, sql_finish(&step, &self->op->arena), out, err);
}

static bool list_points(Analysis *self, Error *err) {
    static const char *const kinds[] = {"metric", "share", "rate", "gauge"};
    Timeline timeline;
    if (!timeline_choose_run(self, err) || !timeline_load(self, &timeline, err))
        return false;
    for (const Track *track = timeline.tracks; track < timeline.tracks + timeline.track_count; track++)
        for (size_t i = 0; i < timeline.length; i++) {
            Value row[] = {{.as.f = timeline.ends[i]},
                           value_of_string(track->name),
                           {.as.f = track->values[i], .null = isnan(track->values[i])},
                           value_of_string(kinds[track->kind]),
                           string_or_null(track->unit),
                           string_or_null(track->scope),
                           self->sides[0].rows[0][RUN_RECORDING],
                           self->sides[0].rows[0][RUN_NUMBER]};
            if (!analysis_add_row(self, row, err))
                return false;
        }
    return true;
}

Source *timeline_source(const SourceCall *call, Error *err) {
    static const Field fields[] = {{"elapsed", TYPE_DOUBLE},   {"series", TYPE_TEXT}, {"value", TYPE_DOUBLE},
                                   {"kind", TYPE_TEXT},        {"unit", TYPE_TEXT},   {"scope", TYPE_TEXT},
                                   {"recording", TYPE_BIGINT}, {"run", TYPE_INTEGER}};
    static const AnalysisClass class = {fields, COUNT_OF(fields), list_points, .options = {"run", "cpu_type"}};
    return analysis_source(call, &class, err);
}
