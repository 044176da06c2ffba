/* phases(): cuts a run's timeline at its change points, and says what moved at each. */
#include "counters/perf_stat/event_names.h"
#include "counters/topdown.h"
#include "sql/bind/system_tables.h"
#include "sql/samples/change_points.h"
#include "sql/samples/samples.h"
#include "sql/samples/timeline.h"
#include "storage/base/text_scan.h"
#include <math.h>

enum { MOST_PHASES = 50, MOST_MOVES = 3 };
static const double LEAST_CHANGE = 0.1, LEAST_MPKI = 0.5;

static bool is_ipc(const Track *track) {
    Text name = text_of(track->name);
    return track->kind == TRACK_METRIC && text_take(&name, "ipc") &&
           (name.size == 0 || strchr(" :", *name.data) != NULL);
}

/* Below this, a track costs too little for its changes to say anything about the run, even if it doubles. */
static double floor_of(const Track *track) {
    switch (track->kind) {
    case TRACK_METRIC:
        return strstr(track->name, "_mpki") != NULL ? LEAST_MPKI : strstr(track->name, "_miss_rate") != NULL ? 0.01 : 0;
    case TRACK_SHARE: return 0.1;
    case TRACK_RATE: return *track->unit != '\0' ? 0 : 500;
    default: return strchr(track->name, '%') != NULL || *track->unit == '%' ? 10 : 1;
    }
}

/* The instructions that a hardware event's count should be judged against; NULL for any other track. */
static const Track *instructions_for(const Timeline *timeline, const Track *track) {
    EventName name = event_name_split(text_of(track->name));
    Text kind = event_kind_of(name.base);
    if (track->kind != TRACK_RATE || *track->unit != '\0' || text_is(kind, "instructions") ||
        event_is_off_core(name, kind))
        return NULL;
    for (const Track *other = timeline->tracks; other < timeline->tracks + timeline->track_count; other++) {
        EventName its = event_name_split(text_of(other->name));
        if (text_is(event_kind_of(its.base), "instructions") &&
            (!pmu_is_side(name.pmu) || text_equal(its.pmu, name.pmu)))
            return other;
    }
    return NULL;
}

/* Hardware events are taken for each thousand instructions, which the noise in the load does not touch. Each track is
 * lifted by its floor, so that a change from almost nothing to twice that is a small one. */
static bool find_changes(const Timeline *timeline, Arena *arena, ChangePoints *out, Error *err) {
    size_t length = timeline->length;
    double **series = ARENA_ARRAY(arena, double *, timeline->track_count + 1, err);
    for (size_t i = 0; series != NULL && i < timeline->track_count; i++) {
        const Track *track = &timeline->tracks[i], *instructions = instructions_for(timeline, track);
        double floor = instructions != NULL ? LEAST_MPKI : floor_of(track);
        if ((series[i] = ARENA_ARRAY(arena, double, length, err)) == NULL)
            return false;
        for (size_t j = 0; j < length; j++)
            series[i][j] = floor + track->values[j] * (instructions != NULL ? 1000 / instructions->values[j] : 1);
    }
    ChangeSearch search = {(const double *const *)series, timeline->track_count, length,
                           length / MOST_PHASES,          LEAST_CHANGE,          .is_correlated = true};
    return series != NULL && change_points_find(search, arena, out, err);
}

static void write_level(const Track *track, double level, SqlWriter *text) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    size_t prefix = 0;
    for (; fabs(level) >= 999.5 && prefix + 1 < COUNT_OF(prefixes); prefix++)
        level /= 1000;
    if (track->kind == TRACK_SHARE)
        SQL_WRITE(text, "%.0f%%", 100 * level);
    else
        SQL_WRITE(text, fabs(level) < 0.001 && level != 0 ? "%.1g%s" : "%.3g%s", level, prefixes[prefix]);
}

/* From 0 to 1, and more for what explains more: IPC before all, and ratios before the rates that they are made of. */
static double weight_of_move(const Timeline *phases, const Track *track, size_t phase) {
    double before = track->values[phase - 1], after = track->values[phase];
    const Track *instructions = instructions_for(phases, track);
    double floor = instructions != NULL
                       ? LEAST_MPKI / 1000 * fmax(instructions->values[phase - 1], instructions->values[phase])
                       : floor_of(track);
    double change = fabs(after - before) / (fmax(fabs(before), fabs(after)) + floor);
    return !(change >= LEAST_CHANGE / 2) ? 0
           : is_ipc(track)               ? 1 + change
           : track->kind == TRACK_RATE   ? change / 2
                                         : change;
}

static const char *describe_moves(const Analysis *self, const Timeline *phases, size_t phase, Error *err) {
    SqlWriter text = sql_writer(self->op->query->session, err);
    double *weights = ARENA_ARRAY(&self->op->arena, double, phases->track_count, err);
    for (size_t i = 0; weights != NULL && phase > 0 && i < phases->track_count; i++)
        weights[i] = weight_of_move(phases, &phases->tracks[i], phase);
    for (size_t moves = 0, best = 0; weights != NULL && moves < MOST_MOVES; weights[best] = 0, moves++) {
        for (size_t i = 0; i < phases->track_count; i++)
            best = weights[i] > weights[best] ? i : best;
        if (weights[best] == 0)
            break;
        const Track *track = &phases->tracks[best];
        SQL_WRITE(&text, "%s%s%s%s ", moves > 0 ? ", " : "", track->scope, *track->scope != '\0' ? " " : "",
                  track->name);
        write_level(track, track->values[phase - 1], &text);
        SQL_WRITE(&text, " → ");
        write_level(track, track->values[phase], &text);
        if (track->kind == TRACK_RATE)
            SQL_WRITE(&text, "%s%s/s", *track->unit != '\0' ? " " : "", track->unit);
    }
    return weights != NULL ? sql_finish(&text, &self->op->arena) : NULL;
}

static bool add_phase(Analysis *self, const Timeline *phases, size_t phase, Error *err) {
    const char *moves = describe_moves(self, phases, phase, err);
    Value ipc = {.null = true};
    Topdown topdown;
    for (size_t node = 0; node < TOPDOWN_NODES; node++)
        topdown.shares[node] = NAN;
    size_t node = 0;
    for (const Track *track = phases->tracks; track < phases->tracks + phases->track_count; track++)
        if (ipc.null && is_ipc(track) && !isnan(track->values[phase]))
            ipc = (Value){.as.f = track->values[phase]};
        else if (track->kind == TRACK_SHARE)
            topdown.shares[node++] = track->values[phase];
    TopdownNode worst = topdown_bottleneck(&topdown);
    Value row[] = {value_of_int((int64_t)phase + 1),
                   {.as.f = phase > 0 ? phases->ends[phase - 1] : phases->start},
                   {.as.f = phases->ends[phase]},
                   ipc,
                   string_or_null(worst != TOPDOWN_NODES ? topdown_name(worst) : NULL),
                   string_or_null(moves),
                   self->sides[0].rows[0][RUN_NUMBER]};
    return moves != NULL && analysis_add_row(self, row, err);
}

static bool make_phases(Analysis *self, Error *err) {
    Timeline intervals, phases;
    ChangePoints changes;
    if (!timeline_choose_run(self, err) || !timeline_load(self, &intervals, err))
        return false;
    if (intervals.length < 2) {
        session_notice(self->op->query->session,
                       "This run has only totals. Phases need intervals, from perf stat -I 100 or counterdb record.");
        return true;
    }
    if (!find_changes(&intervals, &self->op->arena, &changes, err) ||
        !timeline_merge(self, &intervals, changes.places, changes.count, &phases, err) ||
        !timeline_add_metrics(self, &phases, err))
        return false;
    for (size_t phase = 0; phase < phases.length; phase++)
        if (!add_phase(self, &phases, phase, err))
            return false;
    return true;
}

Source *phases_source(const SourceCall *call, Error *err) {
    static const Field fields[] = {{"phase", TYPE_INTEGER}, {"start", TYPE_DOUBLE},    {"finish", TYPE_DOUBLE},
                                   {"ipc", TYPE_DOUBLE},    {"bottleneck", TYPE_TEXT}, {"changed", TYPE_TEXT},
                                   {"run", TYPE_INTEGER}};
    static const AnalysisClass class = {fields, COUNT_OF(fields), make_phases, .options = {"run", "cpu_type"}};
    return analysis_source(call, &class, err);
}
