#include "sql/samples/timeline.h"
#include "sql/bind/system_tables.h"
#include "sql/samples/samples.h"
#include "sql/samples/tools.h"
#include "sql/samples/topdown.h"
#include "storage/base/sorted.h"
#include <math.h>
#include <stdlib.h>

enum { MOST_STEPS = 2000 };

/* Each query gives these, in the order of tracks. That for the metrics has no end. */
enum { POINT_TRACK, POINT_SCOPE, POINT_UNIT, POINT_STEP, POINT_VALUE, POINT_END };

typedef struct {
    const Analysis *analysis;
    Arena *arena;
    Timeline *timeline;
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

/* The timeline's length if it has no such step. */
static size_t place_of(const Loader *self, const Value *point) {
    const Timeline *timeline = self->timeline;
    size_t length = timeline->length;
    const int64_t *found =
        bsearch(&point[POINT_STEP].as.i, timeline->steps, length, sizeof *timeline->steps, compare_int64s);
    return found != NULL ? (size_t)(found - timeline->steps) : length;
}

static bool lay_out_steps(Loader *self, const Collector *points, Error *err) {
    Timeline *timeline = self->timeline;
    if ((timeline->steps = ARENA_ARRAY(self->arena, int64_t, points->count + 1, err)) == NULL)
        return false;
    for (size_t i = 0; i < points->count; i++)
        timeline->steps[i] = points->rows[i][POINT_STEP].as.i;
    qsort(timeline->steps, points->count, sizeof *timeline->steps, compare_int64s);
    for (size_t i = 0; i < points->count; i++)
        if (i == 0 || timeline->steps[i] != timeline->steps[timeline->length - 1])
            timeline->steps[timeline->length++] = timeline->steps[i];
    if ((timeline->ends = ARENA_ARRAY(self->arena, double, timeline->length + 1, err)) == NULL)
        return false;
    for (Value *const *point = points->rows; point < points->rows + points->count; point++) {
        double *end = &timeline->ends[place_of(self, *point)];
        *end = fmax(*end, (*point)[POINT_END].as.f);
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
    static const char columns[] = ", rate(value) AS rate, max(elapsed) AS finish";
    SqlWriter sql = analysis_begin_query(self, err);
    SQL_WRITE(&sql, " SELECT event, '', coalesce(unit, ''), step, rate, finish FROM ");
    analysis_write_groups(self, &(Grouping){"event, unit", columns, "slot = 1 AND " IS_TRUSTED_SQL, step}, &sql);
    SQL_WRITE(&sql, " WHERE rate IS NOT NULL AND finish IS NOT NULL ORDER BY event");
    return query_rows(self->op, &sql, out);
}

/* A metric's name says which lane it is of only if there are several. */
bool timeline_add_metrics(const Analysis *self, Timeline *timeline, Error *err) {
    Collector points;
    if (timeline->length == 0 || holds_tool_samples(self->table))
        return true;
    SqlWriter sql = analysis_begin_query(self, err);
    SQL_WRITE(&sql,
              " SELECT metric || CASE WHEN min(lane) OVER (PARTITION BY place) < max(lane) OVER (PARTITION BY place)"
              " THEN lane ELSE '' END, '', '', step, value"
              " FROM (SELECT *, coalesce(' ' || pmu, '') || coalesce(':' || mode, '') AS lane FROM ");
    analysis_write_metrics_by(self, "pmu, mode, step", timeline->step, &sql);
    SQL_WRITE(&sql, " AND metric <> 'retiring') AS lanes ORDER BY place, pmu = 'cpu_atom', lane");
    return query_rows(self->op, &sql, &points) &&
           add_tracks(&(Loader){self, &self->op->arena, timeline}, &points, TRACK_METRIC, err);
}

/* Over time, where it has values. Each reading of a gauge counts alike. */
static double track_mean(const Timeline *timeline, const Track *track, size_t begin, size_t end) {
    double sum = 0, time = 0;
    for (size_t i = begin; i < end; i++) {
        double seconds =
            track->kind == TRACK_GAUGE ? 1 : timeline->ends[i] - (i > 0 ? timeline->ends[i - 1] : timeline->start);
        if (!isnan(track->values[i]))
            sum += track->values[i] * seconds, time += seconds;
    }
    return time > 0 ? sum / time : NAN;
}

/* From the rates, which are all the tracks so far. Of a hybrid CPU, it takes the big cores. */
static bool add_shares(const Loader *self, Error *err) {
    Timeline *timeline = self->timeline;
    size_t rates = holds_tool_samples(self->analysis->table) ? 0 : timeline->track_count;
    EventTotal *totals = ARENA_ARRAY(self->arena, EventTotal, rates + 1, err);
    const Cpu *cpu;
    TopdownFit fit;
    if (totals == NULL || !topdown_known_cpu(self->analysis, &cpu, err))
        return false;
    for (size_t i = 0; i < rates; i++) {
        Text name = text_of(timeline->tracks[i].name);
        bool is_small_core = text_is(event_name_split(name).pmu, "cpu_atom");
        totals[i] =
            (EventTotal){name, is_small_core ? NAN : track_mean(timeline, &timeline->tracks[i], 0, timeline->length)};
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
        " avg(value), max(elapsed) FROM ",
        step);
    write_readings(self, &sql);
    SQL_WRITE(&sql, " GROUP BY section, scope, metric, step WINDOW same_name AS (PARTITION BY scope, metric)"
                    " ORDER BY min(min(line)) OVER (PARTITION BY section, metric), track, scope");
    return query_rows(self->op, &sql, out);
}

/* ---- Either ---- */

/* Whole intervals go into each step, so that none is longer than the others. */
static bool choose_steps(const Analysis *self, Timeline *out, Error *err) {
    static const Grouping by_series = {
        "event, scope, cgroup, slot",
        ", count(*) AS readings, min(elapsed) AS first, max(elapsed) AS last, first(duration, ts) AS lead"};
    SqlWriter sql = analysis_begin_query(self, err);
    bool of_tools = holds_tool_samples(self->table);
    Collector extent;
    SQL_WRITE(&sql, " SELECT coalesce(max(readings), 0), coalesce(max(last) - min(first), 0), greatest(min(first - "
                    "lead), 0) FROM ");
    if (of_tools) {
        SQL_WRITE(&sql, "(SELECT count(DISTINCT elapsed) AS readings, min(elapsed) AS first, max(elapsed) AS last, 0 "
                        "AS lead FROM ");
        write_readings(self, &sql);
        SQL_WRITE(&sql, ") AS extent");
    } else {
        analysis_write_groups(self, &by_series, &sql);
    }
    if (!query_rows(self->op, &sql, &extent))
        return false;
    double readings = (double)extent.rows[0][0].as.i, each = ceil(readings / MOST_STEPS);
    long long micros = each > 1 ? MAX(llround(1e6 * each * extent.rows[0][1].as.f / (readings - 1)), 1) : 1;
    Arena *arena = &self->op->arena;
    *out = (Timeline){.start = extent.rows[0][2].as.f};
    out->step = of_tools   ? arena_printf(arena, err, "(elapsed * 1e6)::bigint / %lld", micros)
                : each > 1 ? arena_printf(arena, err, "time_bucket(INTERVAL '%lld microseconds', ts)", micros)
                           : "ts";
    return out->step != NULL;
}

bool timeline_load(const Analysis *self, Timeline *out, Error *err) {
    Loader loader = {self, &self->op->arena, out};
    bool of_tools = holds_tool_samples(self->table);
    Collector points;
    return choose_steps(self, out, err) && (of_tools ? query_gauges : query_rates)(self, out->step, &points, err) &&
           lay_out_steps(&loader, &points, err) &&
           add_tracks(&loader, &points, of_tools ? TRACK_GAUGE : TRACK_RATE, err) && add_shares(&loader, err);
}

/* Shares are worked out anew from the rates, since a mean of ratios would give idle intervals too much weight. */
bool timeline_merge(const Analysis *self, const Timeline *fine, const size_t *places, size_t count, Timeline *out,
                    Error *err) {
    Loader loader = {self, &self->op->arena, out};
    SqlWriter step = sql_writer(self->op->query->session, err);
    SQL_WRITE(&step, "CASE WHEN false THEN 0::bigint");
    for (size_t i = 0; i < count; i++)
        SQL_WRITE(&step, " WHEN ts < TIMESTAMP '1970-01-01' + INTERVAL '%lld microseconds' THEN %zu",
                  (long long)fine->steps[places[i]], i);
    SQL_WRITE(&step, " ELSE %zu END", count);
    *out = (Timeline){count + 1, fine->start, .step = sql_finish(&step, loader.arena)};
    if (out->step == NULL || (out->ends = ARENA_ARRAY(loader.arena, double, count + 1, err)) == NULL ||
        (out->steps = ARENA_ARRAY(loader.arena, int64_t, count + 1, err)) == NULL)
        return false;
    for (size_t i = 0; i <= count; i++) {
        out->steps[i] = (int64_t)i;
        out->ends[i] = fine->ends[(i < count ? places[i] : fine->length) - 1];
    }
    for (const Track *track = fine->tracks; track < fine->tracks + fine->track_count && track->kind != TRACK_SHARE;
         track++) {
        double *values = add_track(&loader, *track, err);
        if (values == NULL)
            return false;
        for (size_t i = 0; i <= count; i++)
            values[i] = track_mean(fine, track, i > 0 ? places[i - 1] : 0, i < count ? places[i] : fine->length);
    }
    return add_shares(&loader, err);
}

static bool list_track(Analysis *self, const Timeline *timeline, const Track *track, Error *err) {
    static const char *const kinds[] = {"metric", "share", "rate", "gauge"};
    const Value *run = self->sides[0].rows[0];
    for (size_t i = 0; i < timeline->length; i++) {
        Value row[] = {{.as.f = timeline->ends[i]},
                       value_of_string(track->name),
                       number_or_null(track->values[i]),
                       value_of_string(kinds[track->kind]),
                       string_or_null(track->unit),
                       string_or_null(track->scope),
                       run[RUN_RECORDING],
                       run[RUN_NUMBER]};
        if (!analysis_add_row(self, row, err))
            return false;
    }
    return true;
}

static bool list_points(Analysis *self, Error *err) {
    Timeline timeline;
    if (!timeline_choose_run(self, err) || !timeline_load(self, &timeline, err) ||
        !timeline_add_metrics(self, &timeline, err))
        return false;
    for (TrackKind kind = 0; kind <= TRACK_GAUGE; kind++)
        for (size_t i = 0; i < timeline.track_count; i++)
            if (timeline.tracks[i].kind == kind && !list_track(self, &timeline, &timeline.tracks[i], err))
                return false;
    return true;
}

Source *timeline_source(const SourceCall *call, Error *err) {
    static const Field fields[] = {{"elapsed", TYPE_DOUBLE},   {"series", TYPE_TEXT}, {"value", TYPE_DOUBLE},
                                   {"kind", TYPE_TEXT},        {"unit", TYPE_TEXT},   {"scope", TYPE_TEXT},
                                   {"recording", TYPE_BIGINT}, {"run", TYPE_INTEGER}};
    static const AnalysisClass class = {fields, COUNT_OF(fields), list_points, .options = {"run", "cpu_type"}};
    return analysis_source(call, &class, err);
}
