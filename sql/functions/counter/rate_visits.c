#include "sql/functions/counter/rate_visits.h"
#include "sql/functions/call.h"
#include "sql/functions/numeric/arithmetic.h"

static bool groups_are_stretches(const Slices *in) { return in->call->function->aggregate == &rate_of_scan; }

bool load_increments(const Slices *in, double *room, Error *err) {
    Vector *args = in->args;
    for (size_t i = RATE_INCREMENT; i <= RATE_COVERED; i++)
        if (!vector_flatten(&args[i], in->rows, in->scratch, &args[i], err))
            return false;
    const double *increments = argument_as_floats(&args[RATE_INCREMENT], in->rows, room);
    if (increments != room)
        memcpy(room, increments, in->rows * sizeof *room);
    if (args[RATE_COVERED].nulls != NULL)
        FOR_MASK (row, args[RATE_COVERED].nulls, in->rows)
            room[row] = 0;
    return true;
}

static bool has_holes(const Vector *covered, const Vector *series) {
    if (covered->nulls == NULL)
        return false;
    size_t at_starts = mask_get(covered->nulls, 0);
    for (size_t i = 1; i < series->size; i++)
        at_starts += mask_get(covered->nulls, series->map[i - 1]);
    return mask_count(covered->nulls, covered->size) > at_starts;
}

bool load_samples(const Slices *in, double *room, Samples *out, Error *err) {
    Vector *args = in->args;
    const Vector *series = vector_load(&args[RATE_SERIES]);
    ASSERT(series->shape == SHAPE_CONSTANT || series->shape == SHAPE_RUNS);
    if (!load_increments(in, room, err) ||
        !vector_flatten(&args[RATE_TIME], in->rows, in->scratch, &args[RATE_TIME], err) ||
        !vector_flatten(&args[RATE_CONTINUES], in->rows, in->scratch, &args[RATE_CONTINUES], err))
        return false;
    *out = (Samples){in,
                     room,
                     args[RATE_COVERED].values,
                     args[RATE_TIME].values,
                     args[RATE_CONTINUES].values,
                     has_holes(&args[RATE_COVERED], series),
                     ticks_of_unit(rate_direct_unit(in))};
    return true;
}

/* Empty if no row covers a known time. */
static ALWAYS_INLINE SeriesTally tally_rows(const Samples *s, size_t begin, size_t end, bool is_inner) {
    while ((!is_inner || s->has_holes) && begin < end && s->micros[begin] == 0)
        begin++;
    if (begin == end)
        return (SeriesTally){0};
    size_t samples = end - begin;
    if (s->has_holes) {
        while (s->micros[end - 1] == 0)
            end--;
        samples = end - begin <= 2 ? end - begin : statistics_kernels()->count_nonzero(s->micros + begin, end - begin);
    }
    int64_t first = s->times[begin] * s->ticks.per_unit;
    return (SeriesTally){samples,
                         sum_of(s->increments + begin, end - begin),
                         sum_of(s->micros + begin, end - begin),
                         increment_start(first, s->micros[begin], s->ticks),
                         first,
                         s->times[end - 1] * s->ticks.per_unit,
                         s->continues[end - 1] != 0};
}

/* The rows of `run` on either side of the visit are in other groups. */
static ALWAYS_INLINE bool take_whole(const Samples *s, const SeriesTally *tally, Run visit, Run run, Error *err) {
    bool bounded = groups_are_stretches(s->in);
    int64_t unit = s->ticks.per_unit;
    int64_t earliest = bounded && visit.begin > run.begin ? (s->times[visit.begin - 1] + 1) * unit : INT64_MIN;
    int64_t latest = bounded && visit.end < run.end ? (s->times[visit.end] - 1) * unit : INT64_MAX;
    Extent extent = extent_of(tally, s->ticks);
    return rate_add_whole(slice_state(s->in, visit.slice), &extent, earliest, latest, s->in->arena, err);
}

static bool take_outer_visit(const Samples *s, Run visit, Run run, Error *err) {
    SeriesTally tally = tally_rows(s, visit.begin, visit.end, false);
    if (tally.samples == 0)
        return true;
    return run.series == WHOLE_SERIES ? take_whole(s, &tally, visit, run, err)
                                      : rate_add_part(slice_state(s->in, visit.slice), run.series, &tally,
                                                      rate_direct_unit(s->in), s->in->arena, err);
}

bool take_outer_visits(const Samples *samples, Run head, Run tail, Error *err) {
    Run run = {head.series, head.begin, tail.end};
    return take_outer_visit(samples, head, run, err) &&
           (tail.begin == tail.end || take_outer_visit(samples, tail, run, err));
}

/* The last slice of the visit that begins in `slice`. Neighbouring slices may be of one group. */
static ALWAYS_INLINE uint32_t last_slice_of_visit(const Slices *in, uint32_t slice, uint32_t run_end) {
    while (slice_end(in, slice) < run_end && in->groups[slice + 1] == in->groups[slice])
        slice++;
    return slice;
}

void find_outer_visits(const Slices *in, int64_t series, Run *head, Run *tail) {
    uint32_t last = in->slices - 1;
    *head = (Run){series, 0, slice_end(in, last_slice_of_visit(in, 0, in->rows))};
    while (last > 0 && in->groups[last - 1] == in->groups[last])
        last--;
    *tail = (Run){series, MAX(slice_begin(in, last), head->end), in->rows, last};
}

bool take_inner_visits(const Samples *samples, Run run, Run *head, Run *tail, Error *err) {
    const Samples s = *samples;
    const Slices in = *s.in;
    uint32_t slice = last_slice_of_visit(&in, run.slice, run.end), begin = MIN(slice_end(&in, slice), run.end);
    bool may_last = groups_are_stretches(&in);
    *head = (Run){run.series, run.begin, begin, run.slice};
    while (begin < run.end) {
        slice = last_slice_of_visit(&in, slice + 1, run.end);
        uint32_t end = slice_end(&in, slice);
        if (end >= run.end)
            break;
        SeriesTally tally = tally_rows(&s, begin, end, true);
        if (LIKELY(may_last && tally.samples > 0 && tally.start <= s.times[begin - 1] * s.ticks.per_unit &&
                   series_tally_reaches(&tally, s.times[end] * s.ticks.per_unit, s.ticks))) {
            Lasting lasting = lasting_of(extent_of(&tally, s.ticks));
            lasting_add(&((RateState *)slice_state(&in, slice))->lasting, &lasting);
        } else if (tally.samples > 0 && !take_whole(&s, &tally, (Run){run.series, begin, end, slice}, run, err)) {
            return false;
        }
        begin = end;
    }
    *tail = (Run){run.series, begin, run.end, slice};
    return true;
}

static bool take_run(const Samples *s, Run run, Error *err) {
    Run head, tail;
    return take_inner_visits(s, run, &head, &tail, err) && take_outer_visits(s, head, tail, err);
}

/* Equal times put series in the same groups, if their first rows share one. */
static bool runs_line_up(const Samples *s, Run a, Run b) {
    size_t size = (a.end - a.begin) * sizeof(int64_t);
    return groups_are_stretches(s->in) && a.end - a.begin == b.end - b.begin &&
           s->times[a.begin] == s->times[b.begin] && s->in->groups[a.slice] == s->in->groups[b.slice] &&
           memcmp(s->times + a.begin, s->times + b.begin, size) == 0 &&
           memcmp(s->micros + a.begin, s->micros + b.begin, size) == 0 &&
           memcmp(s->continues + a.begin, s->continues + b.begin, size) == 0;
}

/* The rule is linear in the increments, so neighbours that line up are added row by row and taken as one. */
bool take_short_series(const Samples *samples, const uint16_t *ends, size_t count, Error *err) {
    const Slices *in = samples->in;
    Run run = {WHOLE_SERIES, 0, ends[0]}, next = run;
    for (size_t i = 1; i < count; i++) {
        next = (Run){WHOLE_SERIES, next.end, ends[i], in->ends == NULL ? next.end : next.slice};
        while (slice_end(in, next.slice) <= next.begin)
            next.slice++;
        if (runs_line_up(samples, run, next)) {
            statistics_kernels()->add(samples->increments + run.begin, samples->increments + next.begin,
                                      run.end - run.begin);
        } else {
            if (!take_run(samples, run, err))
                return false;
            run = next;
        }
    }
    return take_run(samples, run, err);
}

/* Series share a batch only if each is there whole. */
bool take_rows(const Slices *in, Error *err) {
    double increments[BATCH_ROWS];
    const Vector *series = &in->args[RATE_SERIES];
    Samples samples;
    if (!load_samples(in, increments, &samples, err))
        return false;
    return series->size > 1 ? take_short_series(&samples, series->map, series->size, err)
                            : take_run(&samples, (Run){*(const int64_t *)series->values, 0, in->rows}, err);
}
