/* `rate` over rows that come in a scan's order, in groups that each hold one stretch of time.
 *
 * A series' rows then pass through its groups in order, and never return to one. Call its rows in one group a visit.
 * A visit with other rows of the series on both sides is whole, and those rows bound the group, so they show whether
 * the series lasts. It nearly always does, and then only adds to a sum; if not, the bounds from all series mostly
 * settle it. Just the visits at the two ends of a batch may be parts.
 *
 * Groups may instead go by a field that never falls. Inner visits are then whole too, but say nothing of the other
 * series' times. They go to the log, which keeps one entry for all that line up.
 *
 * The rule is linear in the increments, so series with the same times are added up row by row and taken as one. */
#include "sql/functions/aggregates/reduce_kernels.h"
#include "sql/functions/aggregates/statistics_kernels.h"
#include "sql/functions/call.h"
#include "sql/functions/counter/rate_state.h"
#include "sql/functions/numeric/arithmetic.h"
#include "storage/base/decimals.h"
#include "storage/base/vector_kernels.h"

/* A batch, flat. A row that covers no known time has zero for that, and for its increment. */
typedef struct {
    const Slices *in;
    const double *increments, *micros;
    const int64_t *times, *continues;
    bool has_unknowns;
    int64_t unit;
    Ticks ticks;
} Samples;

static bool groups_are_stretches(const Slices *in) { return in->call->function->aggregate == &rate_of_scan; }

/* In place of a series' id: the batch has all its rows. */
enum { WHOLE_SERIES = -1 };

/* Some rows of one series, and the slice that holds the first. */
typedef struct {
    int64_t series;
    uint32_t begin, end, slice;
} Run;

static ALWAYS_INLINE double sum_of(const double *values, size_t count) {
    enum { WORTH_A_KERNEL = 12 };
    if (count >= WORTH_A_KERNEL)
        return statistics_kernels()->sum(values, count);
    double sum = values[0];
    for (size_t i = 1; i < count; i++)
        sum += values[i];
    return sum;
}

/* Empty if no row covers a known time. */
static ALWAYS_INLINE SeriesTally tally_rows(const Samples *s, size_t begin, size_t end) {
    size_t samples = end - begin;
    if (s->has_unknowns) {
        while (begin < end && s->micros[begin] == 0)
            begin++;
        while (begin < end && s->micros[end - 1] == 0)
            end--;
        if (begin == end)
            return (SeriesTally){0};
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

/* A visit of a series whose rows in the batch are those of `run`. */
static bool take_visit(const Samples *s, Run visit, Run run, Error *err) {
    SeriesTally tally = tally_rows(s, visit.begin, visit.end);
    RateState *state = slice_state(s->in, visit.slice);
    bool has_before = visit.begin > run.begin, has_after = visit.end < run.end, bounded = groups_are_stretches(s->in);
    if (tally.samples == 0)
        return true;
    if (run.series != WHOLE_SERIES && !(has_before && has_after))
        return rate_add_part(state, run.series, &tally, s->unit, s->in->arena, err);
    Extent extent = extent_of(&tally, s->ticks);
    int64_t earliest = bounded && has_before ? (s->times[visit.begin - 1] + 1) * s->ticks.per_unit : INT64_MIN;
    int64_t latest = bounded && has_after ? (s->times[visit.end] - 1) * s->ticks.per_unit : INT64_MAX;
    return rate_add_whole(state, &extent, earliest, latest, s->in->arena, err);
}

static bool take_outer_visits(const Samples *s, Run head, Run tail, Error *err) {
    Run run = {head.series, head.begin, tail.end};
    return take_visit(s, head, run, err) && (tail.begin == tail.end || take_visit(s, tail, run, err));
}

/* The last slice of the visit that begins in `slice`. Neighbouring slices may be of one group. */
static ALWAYS_INLINE uint32_t last_slice_of_visit(const Slices *in, uint32_t slice, uint32_t run_end) {
    while (slice_end(in, slice) < run_end && in->groups[slice + 1] == in->groups[slice])
        slice++;
    return slice;
}

/* Takes the visits that have rows of `run` on both sides, and gives the two that do not. The second is empty if the run
 * has only one. */
static bool take_inner_visits(const Samples *shared, Run run, Run *head, Run *tail, Error *err) {
    const Samples s = *shared;
    const Slices in = *s.in;
    uint32_t slice = last_slice_of_visit(&in, run.slice, run.end), begin = MIN(slice_end(&in, slice), run.end);
    bool may_last = groups_are_stretches(&in);
    *head = (Run){run.series, run.begin, begin, run.slice};
    while (begin < run.end) {
        slice = last_slice_of_visit(&in, slice + 1, run.end);
        uint32_t end = slice_end(&in, slice);
        if (end >= run.end)
            break;
        SeriesTally tally = tally_rows(&s, begin, end);
        if (LIKELY(may_last && tally.samples > 0 && tally.start <= s.times[begin - 1] * s.ticks.per_unit &&
                   series_tally_reaches(&tally, s.times[end] * s.ticks.per_unit, s.ticks))) {
            Lasting lasting = lasting_of(extent_of(&tally, s.ticks));
            lasting_add(&((RateState *)slice_state(&in, slice))->lasting, &lasting);
        } else if (!take_visit(shared, (Run){run.series, begin, end, slice}, run, err)) {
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

/* Flattens the first two arguments. Gives the increments, with zero where the time that they cover is unknown. */
static const double *load_increments(const Slices *in, double *room, Error *err) {
    Vector *args = in->args;
    for (size_t i = RATE_INCREMENT; i <= RATE_COVERED; i++)
        if (!vector_flatten(&args[i], in->rows, in->scratch, &args[i], err))
            return NULL;
    const double *increments = argument_as_floats(&args[RATE_INCREMENT], in->rows, room);
    if (increments != room)
        memcpy(room, increments, in->rows * sizeof *room);
    const uint64_t *unknown = args[RATE_COVERED].nulls;
    for (size_t row = 0; unknown != NULL && (row = mask_next(unknown, row, in->rows)) < in->rows; row++)
        room[row] = 0;
    return room;
}

/* `room` is for the increments. */
static bool load_samples(const Slices *in, double *room, Samples *out, Error *err) {
    Vector *args = in->args;
    if (load_increments(in, room, err) == NULL ||
        !vector_flatten(&args[RATE_TIME], in->rows, in->scratch, &args[RATE_TIME], err) ||
        !vector_flatten(&args[RATE_CONTINUES], in->rows, in->scratch, &args[RATE_CONTINUES], err))
        return false;
    *out = (Samples){in,
                     room,
                     args[RATE_COVERED].values,
                     args[RATE_TIME].values,
                     args[RATE_CONTINUES].values,
                     args[RATE_COVERED].nulls != NULL,
                     argument_word(&args[RATE_UNIT], 0),
                     rate_ticks(args)};
    return true;
}

/* Equal times put series in the same groups, if their first rows share one. */
static bool runs_line_up(const Samples *s, Run a, Run b) {
    size_t size = (a.end - a.begin) * sizeof(int64_t);
    return groups_are_stretches(s->in) && a.end - a.begin == b.end - b.begin &&
           s->times[a.begin] == s->times[b.begin] && s->in->groups[a.slice] == s->in->groups[b.slice] &&
           memcmp(s->continues + a.begin, s->continues + b.begin, size) == 0 &&
           memcmp(s->times + a.begin, s->times + b.begin, size) == 0 &&
           memcmp(s->micros + a.begin, s->micros + b.begin, size) == 0;
}

/* Series share a batch only if each is there whole. */
static bool take_short_series(const Samples *s, double *increments, const Vector *series, Error *err) {
    const Slices *in = s->in;
    Run run = {WHOLE_SERIES, 0, series->map[0]}, next = run;
    for (size_t i = 1; i < series->size; i++) {
        next = (Run){WHOLE_SERIES, next.end, series->map[i], in->ends == NULL ? next.end : next.slice};
        while (slice_end(in, next.slice) <= next.begin)
            next.slice++;
        if (runs_line_up(s, run, next)) {
            statistics_kernels()->add(increments + run.begin, increments + next.begin, run.end - run.begin);
        } else {
            if (!take_run(s, run, err))
                return false;
            run = next;
        }
    }
    return take_run(s, run, err);
}

static bool take_rows(const Slices *in, Error *err) {
    double increments[BATCH_ROWS];
    const Vector *series = vector_load(&in->args[RATE_SERIES]);
    ASSERT(series->shape == SHAPE_CONSTANT || series->shape == SHAPE_RUNS);
    Samples samples;
    if (!load_samples(in, increments, &samples, err))
        return false;
    return series->size > 1 ? take_short_series(&samples, increments, series, err)
                            : take_run(&samples, (Run){*(const int64_t *)series->values, 0, in->rows}, err);
}

/* Whole blocks */

/* The scan sums up the time covered only for one series' rows, of which none but the first may be unknown. */
static bool is_regular(const Slices *in) {
    const Deferred *covered = in->args[RATE_COVERED].deferred;
    return covered != NULL && covered->summed && in->rows > 1 && vector_is_constant(&in->args[RATE_SERIES]);
}

/* For a regular batch. */
static bool continues_after(const Slices *in) {
    Vector *continues = &in->args[RATE_CONTINUES];
    return continues->deferred != NULL ? continues->deferred->last.i : vector_row(continues, in->rows - 1).as.i;
}

/* Gives false unless summaries hold all that it needs. */
static bool sum_up_block(const Slices *in, double *increase, double *micros) {
    Vector *args = in->args;
    const Deferred *increments = args[RATE_INCREMENT].deferred, *covered = args[RATE_COVERED].deferred;
    *micros = covered->sum.f;
    if (vector_is_constant(&args[RATE_INCREMENT])) {
        *increase = rate_increment(args, 0) * covered->present;
        return true;
    }
    if (increments == NULL || !increments->summed)
        return false;
    /* A DELTA column's very first value is known, but not the time that it covers. */
    bool drops_first = increments->present > covered->present;
    Layout layout = type_layout(args[RATE_INCREMENT].type);
    if (drops_first && (increments->block == NULL || layout == LAYOUT_FLOAT))
        return false;
    Int128 first = drops_first ? datum_to_integer(args[RATE_INCREMENT].type, increments->first) : 0;
    *increase = layout == LAYOUT_FLOAT ? increments->sum.f : integer_to_float(increments->sum.wide - first);
    return true;
}

static bool tally_block(const Slices *in, SeriesTally *out) {
    Vector *args = in->args, *times = &args[RATE_TIME];
    const Deferred *covered = args[RATE_COVERED].deferred;
    if (!times->ascending || !sum_up_block(in, &out->increase, &out->micros))
        return false;
    Ticks ticks = rate_ticks(args);
    bool first_is_known = covered->present == in->rows;
    out->samples = covered->present;
    out->first = (first_is_known ? times->min : vector_row(times, 1).as.i) * ticks.per_unit;
    out->start = first_is_known ? increment_start(out->first, covered->first.f, ticks) : times->min * ticks.per_unit;
    out->end = times->max * ticks.per_unit;
    out->continues = continues_after(in);
    return true;
}

/* Batches with the same times and groups. Each logs its own two outer visits; the inner ones are taken at the end. */
typedef struct {
    bool any; /* Whether `increments` has a batch. */
    int64_t unit;
    uint64_t time_identity, covered_identity;
    Run head, tail;
    double *increments, *micros;
    int64_t *times, *continues;
    int64_t *digits; /* More increments, from `depth` batches, each still to be divided by `power`. */
    double power;
    uint32_t depth;
} Folded;

static Samples samples_of(const Slices *in, const Folded *folded, const double *increments) {
    return (Samples){in,
                     increments,
                     folded->micros,
                     folded->times,
                     folded->continues,
                     folded->micros[0] == 0,
                     folded->unit,
                     ticks_of_unit(folded->unit)};
}

static bool start_folding(const Slices *in, Error *err) {
    size_t size = in->rows * sizeof(double);
    double increments[BATCH_ROWS];
    Samples s;
    Folded *folded = *in->memo = ARENA_NEW(in->memo_arena, Folded, err);
    if (folded == NULL)
        return false;
    folded->time_identity = in->args[RATE_TIME].identity;
    folded->covered_identity = in->args[RATE_COVERED].identity;
    if (!load_samples(in, increments, &s, err))
        return false;
    folded->unit = s.unit;
    return (folded->increments = ARENA_ARRAY(in->memo_arena, double, in->rows, err)) != NULL &&
           (folded->digits = ARENA_ARRAY(in->memo_arena, int64_t, in->rows, err)) != NULL &&
           (folded->micros = arena_copy(in->memo_arena, s.micros, size, err)) != NULL &&
           (folded->times = arena_copy(in->memo_arena, s.times, size, err)) != NULL &&
           (folded->continues = arena_copy(in->memo_arena, s.continues, size, err)) != NULL &&
           take_inner_visits(&s, (Run){argument_word(&in->args[RATE_SERIES], 0), 0, in->rows}, &folded->head,
                             &folded->tail, err) &&
           take_outer_visits(&s, folded->head, folded->tail, err);
}

static bool has_identity(const Vector *vector, uint64_t identity) {
    return identity != 0 && vector->identity == identity;
}

/* Whether the batch has the same times and, but for its first row, covers the same. Without OVER, the one follows from
 * the other. */
static bool covers_the_same(const Slices *in, const Folded *folded) {
    if (!groups_are_stretches(in) && !has_identity(&in->args[RATE_TIME], folded->time_identity))
        return false;
    if (!in->call->direct[RATE_HAS_OVER].as.i || has_identity(&in->args[RATE_COVERED], folded->covered_identity))
        return true;
    const double *micros = vector_load(&in->args[RATE_COVERED])->values;
    return memcmp(micros + 1, folded->micros + 1, (in->rows - 1) * sizeof *micros) == 0;
}

static void settle_digits(Folded *folded, size_t rows) {
    for (size_t row = 0; folded->depth > 0 && row < rows; row++) {
        folded->increments[row] += (double)folded->digits[row] / folded->power;
        folded->digits[row] = 0;
    }
    folded->depth = 0;
}

/* Adds the increments to those of the batches before. The result has them as doubles, at least for the outer visits. */
static const double *fold_increments(const Slices *in, Folded *folded, double *room, Error *err) {
    enum { DEEPEST = 1 << 11 }; /* Keeps a sum of digits within 64 bits. */
    Vector *arg = &in->args[RATE_INCREMENT];
    const Decimals *decimals = vector_decimals(arg);
    if (decimals == NULL) {
        if (!vector_flatten(arg, in->rows, in->scratch, arg, err))
            return NULL;
        const double *increments = argument_as_floats(arg, in->rows, room);
        statistics_kernels()->add(folded->increments, increments, in->rows);
        return increments;
    }
    if (folded->depth == DEEPEST || folded->power != decimals->power)
        settle_digits(folded, in->rows);
    folded->power = decimals->power;
    folded->depth++;
    const int64_t *digits = decimals->digits.values;
    reduce_kernels()->fold(FOLD_SUM, folded->digits, digits, in->rows);
    vector_kernels()->from_digits(digits, folded->head.end, decimals->power, room);
    vector_kernels()->from_digits(digits + folded->tail.begin, in->rows - folded->tail.begin, decimals->power,
                                  room + folded->tail.begin);
    return room;
}

static bool fold_batch(const Slices *in, Folded *folded, double first_micros, Error *err) {
    Vector *args = in->args;
    double room[BATCH_ROWS + KERNEL_SLACK];
    Samples s = samples_of(in, folded, fold_increments(in, folded, room, err));
    if (s.increments == NULL)
        return false;
    folded->micros[0] = first_micros;
    s.has_unknowns = folded->micros[0] == 0;
    folded->continues[in->rows - 1] = continues_after(in);
    folded->head.series = folded->tail.series = argument_word(&args[RATE_SERIES], 0);
    folded->any = true;
    return take_outer_visits(&s, folded->head, folded->tail, err);
}

static bool unfold(const Slices *in, Error *err) {
    Folded *folded = *in->memo;
    if (!folded->any)
        return true;
    settle_digits(folded, in->rows);
    Samples s = samples_of(in, folded, folded->increments);
    s.has_unknowns = false;
    return take_inner_visits(&s, (Run){WHOLE_SERIES, 0, in->rows}, &folded->head, &folded->tail, err);
}

static bool take_scattered_rows(const Slices *in, Error *err) {
    for (size_t i = 0; i < RATE_UNIT; i++)
        if (!vector_flatten(&in->args[i], in->rows, in->scratch, &in->args[i], err))
            return false;
    return rate_update_in_any_order(in, err);
}

static bool update(const Slices *in, Error *err) {
    SeriesTally tally;
    if (in->scattered)
        return take_scattered_rows(in, err);
    if (!is_regular(in))
        return take_rows(in, err);
    if (in->slices == 1 && tally_block(in, &tally))
        return rate_add_part(slice_state(in, 0), argument_word(&in->args[RATE_SERIES], 0), &tally,
                             argument_word(&in->args[RATE_UNIT], 0), in->arena, err);
    if (in->memo == NULL)
        return take_rows(in, err);
    if (*in->memo == NULL)
        return start_folding(in, err);
    double first_micros = in->args[RATE_COVERED].deferred->first.f;
    return covers_the_same(in, *in->memo) ? fold_batch(in, *in->memo, first_micros, err) : take_rows(in, err);
}

const AggregateClass rate_of_scan = {sizeof(RateState),       .holistic = true,     .takes_vectors = true,
                                     .compares_groups = true, .update = update,     .unfold = unfold,
                                     .merge = rate_merge,     .finish = rate_finish};

const AggregateClass rate_of_visits = {sizeof(RateState),       .holistic = true,     .takes_vectors = true,
                                       .compares_groups = true, .update = update,     .unfold = unfold,
                                       .merge = rate_merge,     .finish = rate_finish};

/* One series to a group */

typedef struct {
    double increase, micros;
} OwnRate;

static bool merge_own(void *into, const void *from, const AggregateCall *call, Error *err) {
    ((OwnRate *)into)->increase += ((const OwnRate *)from)->increase;
    ((OwnRate *)into)->micros += ((const OwnRate *)from)->micros;
    return true;
}

static bool update_own(const Slices *shared, Error *err) {
    const Slices in = *shared;
    OwnRate part;
    if (in.slices == 1 && is_regular(&in) && sum_up_block(&in, &part.increase, &part.micros))
        return merge_own(slice_state(&in, 0), &part, in.call, err);
    double room[BATCH_ROWS];
    const double *increments = load_increments(&in, room, err), *micros = in.args[RATE_COVERED].values;
    for (uint32_t slice = 0; increments != NULL && slice < in.slices; slice++) {
        uint32_t begin = slice_begin(&in, slice), count = slice_end(&in, slice) - begin;
        part = (OwnRate){sum_of(increments + begin, count), sum_of(micros + begin, count)};
        merge_own(slice_state(&in, slice), &part, in.call, err);
    }
    return increments != NULL;
}

static bool finish_own(const void *state, const AggregateCall *call, Value *out, Error *err) {
    const OwnRate *own = state;
    *out = own->micros > 0 ? (Value){.as.f = own_rate(own->increase, own->micros)} : (Value){.null = true};
    return true;
}

const AggregateClass rate_of_one_series = {sizeof(OwnRate), .takes_vectors = true, .update = update_own,
                                           .merge = merge_own, .finish = finish_own};
