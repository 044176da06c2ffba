/* phases(): cuts a run's timeline at its change points, and says what moved at each. */
#include "counters/topdown.h"
#include "sql/bind/system_tables.h"
#include "sql/samples/change_points.h"
#include "sql/samples/samples.h"
#include "sql/samples/timeline.h"
#include "storage/base/text_scan.h"
#include <math.h>

enum { MOST_PHASES = 50, MOST_MOVES = 3 };
static const double LEAST_CHANGE = 0.1;

static bool is_ipc(const Track *track) {
    Text name = text_of(track->name);
    return track->kind == TRACK_METRIC && text_take(&name, "ipc") &&
           (name.size == 0 || strchr(" :", *name.data) != NULL);
}

static double level_of(const Track *track, size_t begin, size_t end) {
    double sum = 0, count = 0;
    for (size_t i = begin; i < end; i++)
        if (isfinite(track->values[i]))
            sum += fabs(track->values[i]), count++;
    return count > 0 ? sum / count : 0;
}

/* Below this, a track costs too little for its changes to say anything about the run, even if it doubles. */
static double floor_of(const Timeline *timeline, const Track *track) {
    double busiest = 0;
    for (size_t i = 0; track->kind == TRACK_RATE && i < timeline->track_count; i++)
        if (timeline->tracks[i].kind == TRACK_RATE)
            busiest = fmax(busiest, level_of(&timeline->tracks[i], 0, timeline->length));
    switch (track->kind) {
    case TRACK_METRIC:
        return strstr(track->name, "_mpki") != NULL ? 0.5 : strstr(track->name, "_miss_rate") != NULL ? 0.01 : 0;
    case TRACK_SHARE: return 0.1;
    case TRACK_RATE:
        return *track->unit != '\0' ? 0 : fmax(500, busiest * (strstr(track->name, "-misses") != NULL ? 5e-4 : 1e-5));
    default: return strchr(track->name, '%') != NULL || *track->unit == '%' ? 10 : 1;
    }
}

/* Each track is lifted by its floor, so that a change from almost nothing to twice that is a small one. */
static bool find_cuts(const Timeline *timeline, Arena *arena, double **cuts, size_t *count, Error *err) {
    size_t length = timeline->length;
    double **series = ARENA_ARRAY(arena, double *, timeline->track_count + 1, err);
    for (size_t i = 0; series != NULL && i < timeline->track_count; i++) {
        const Track *track = &timeline->tracks[i];
        double floor = floor_of(timeline, track);
        if ((series[i] = ARENA_ARRAY(arena, double, length + 1, err)) == NULL)
            return false;
        for (size_t j = 0; j < length; j++)
            series[i][j] = track->values[j] + floor;
    }
    ChangeSearch search = {(const double *const *)series, timeline->track_count, length,
                           length / MOST_PHASES,          LEAST_CHANGE,          .is_correlated = true};
    ChangePoints changes;
    if (series == NULL || !change_points_find(search, arena, &changes, err) ||
        (*cuts = ARENA_ARRAY(arena, double, changes.count + 1, err)) == NULL)
        return false;
    for (*count = 0; *count < changes.count; ++*count)
        (*cuts)[*count] = timeline->ends[changes.places[*count] - 1];
    return true;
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
    double change = fabs(after - before) / (fmax(fabs(before), fabs(after)) + floor_of(phases, track));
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

static bool add_phase(Analysis *self, const Timeline *phases, double start, size_t phase, Error *err) {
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
                   {.as.f = phase > 0 ? phases->ends[phase - 1] : start},
                   {.as.f = phases->ends[phase]},
                   ipc,
                   string_or_null(worst != TOPDOWN_NODES ? topdown_name(worst) : NULL),
                   string_or_null(moves),
                   self->sides[0].rows[0][RUN_NUMBER]};
    return moves != NULL && analysis_add_row(self, row, err);
}

/* The figures of a phase come from its own totals, since a mean of ratios would give idle intervals too much weight. */
static bool make_phases(Analysis *self, Error *err) {
    Timeline intervals, phases;
    double *cuts;
    size_t count;
    if (!timeline_choose_run(self, err) || !timeline_load(self, &intervals, err))
        return false;
    if (intervals.length < 2) {
        session_notice(self->op->query->session,
                       "This run has only totals. Phases need intervals, from perf stat -I 100 or counterdb record.");
        return true;
    }
    if (!find_cuts(&intervals, &self->op->arena, &cuts, &count, err) ||
        !timeline_load_between(self, cuts, count, &phases, err))
        return false;
    for (size_t phase = 0; phase < phases.length; phase++)
        if (!add_phase(self, &phases, intervals.start, phase, err))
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
