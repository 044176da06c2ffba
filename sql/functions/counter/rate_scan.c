/* The faster aggregates for `rate`. Each takes a batch from its summaries if it lies in one group; or else folds it
 * into earlier ones that had the same times; or else takes its rows. */
#include "sql/functions/aggregates/reduce_kernels.h"
#include "sql/functions/call.h"
#include "sql/functions/counter/rate_visits.h"
#include "sql/functions/numeric/arithmetic.h"
#include "storage/base/decimals.h"

/* The scan sums up the time covered only where no row is unknown but each series' first in the batch. */
static bool is_regular(const Slices *in) {
    const Deferred *covered = in->args[RATE_COVERED].deferred;
    return covered != NULL && covered->summed && in->rows > 1;
}

static bool has_one_series(const Slices *in) { return vector_is_constant(&in->args[RATE_SERIES]); }

/* Summaries */

/* For a regular batch of one series. */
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
    Ticks ticks = ticks_of_unit(rate_direct_unit(in));
    bool first_is_known = covered->present == in->rows;
    out->samples = covered->present;
    out->first = (first_is_known ? times->min : vector_row(times, 1).as.i) * ticks.per_unit;
    out->start = first_is_known ? increment_start(out->first, covered->first.f, ticks) : times->min * ticks.per_unit;
    out->end = times->max * ticks.per_unit;
    out->continues = continues_after(in);
    return true;
}

static bool take_block(const Slices *in, Error *err) {
    SeriesTally tally;
    if (!tally_block(in, &tally))
        return take_rows(in, err);
    return rate_add_part(slice_state(in, 0), argument_word(&in->args[RATE_SERIES], 0), &tally, rate_direct_unit(in),
                         in->arena, err);
}

/* Folding */

/* Regular batches with the same times and groups, of which the rule needs only the total increments in each row. A long
 * series' batch logs its own two outer visits. All others are taken at the end. */
typedef struct {
    uint32_t rows, series_count; /* No rows at first. */
    uint64_t time_identity, covered_identity;
    uint64_t other_times; /* The identity of the last that differed. */
    double least, most;   /* With OVER, among `micros`. */
    Run head, tail;       /* For a long series. */
    double power;         /* `digits` has more increments, from `depth` batches, still to be divided by this. */
    uint32_t depth;
    uint32_t capacity; /* Of each array. */
    double *increments, *micros;
    int64_t *digits, *times, *continues;
    uint16_t *series_ends;
} Folded;

static Samples samples_of(const Slices *in, const Folded *folded, double *increments) {
    return (Samples){
        in, increments, folded->micros, folded->times, folded->continues, false, ticks_of_unit(rate_direct_unit(in))};
}

static void settle_digits(Folded *folded) {
    for (size_t row = 0; folded->depth > 0 && row < folded->rows; row++) {
        folded->increments[row] += (double)folded->digits[row] / folded->power;
        folded->digits[row] = 0;
    }
    folded->depth = 0;
}

static bool unfold(const Slices *in, Error *err) {
    Folded *folded = *in->memo;
    if (folded->rows == 0)
        return true;
    settle_digits(folded);
    Slices slices = *in;
    uint16_t only_end = (uint16_t)folded->rows; /* Batches of any size share a grouping that has one group. */
    slices.ends = in->slices == 1 ? &only_end : in->ends;
    Samples s = samples_of(&slices, folded, folded->increments);
    return folded->series_count > 1
               ? take_short_series(&s, folded->series_ends, folded->series_count, err)
               : take_inner_visits(&s, (Run){WHOLE_SERIES, 0, folded->rows}, &folded->head, &folded->tail, err);
}

static bool make_room(Folded *folded, uint32_t rows, Arena *arena, Error *err) {
    if (rows <= folded->capacity)
        return true;
    size_t size = round_up(rows * sizeof(double), CACHE_LINE);
    folded->capacity = rows;
    return (folded->increments = arena_alloc(arena, size, err)) != NULL &&
           (folded->micros = arena_alloc(arena, size, err)) != NULL &&
           (folded->digits = ARENA_ARRAY(arena, int64_t, rows, err)) != NULL &&
           (folded->times = arena_alloc(arena, size, err)) != NULL &&
           (folded->continues = arena_alloc(arena, size, err)) != NULL &&
           (folded->series_ends = arena_alloc(arena, rows * sizeof(uint16_t), err)) != NULL;
}

/* Keeps the batch, and what later ones must have in common with it. */
static bool start_folding(const Slices *in, Folded *folded, Error *err) {
    const Vector *covered = &in->args[RATE_COVERED], *series = &in->args[RATE_SERIES];
    if (!unfold(in, err) || !make_room(folded, in->slices > 1 ? in->rows : BATCH_ROWS, in->memo_arena, err))
        return false;
    folded->time_identity = in->args[RATE_TIME].identity;
    folded->covered_identity = covered->identity;
    folded->least = covered->deferred->min.f;
    folded->most = covered->deferred->max.f;
    Samples s;
    if (!load_samples(in, folded->increments, &s, err))
        return false;
    folded->rows = in->rows;
    folded->series_count = series->size;
    memcpy(folded->micros, s.micros, in->rows * sizeof *s.micros);
    memcpy(folded->times, s.times, in->rows * sizeof *s.times);
    memcpy(folded->continues, s.continues, in->rows * sizeof *s.continues);
    if (series->size > 1) {
        memcpy(folded->series_ends, series->map, series->size * sizeof *series->map);
        return true;
    }
    find_outer_visits(in, argument_word(series, 0), &folded->head, &folded->tail);
    return take_outer_visits(&s, folded->head, folded->tail, err);
}

static bool has_identity(const Vector *vector, uint64_t identity) {
    return identity != 0 && vector->identity == identity;
}

/* For a batch with the same times: whether it has them in series of the same lengths, and covers the same, but for a
 * long series' first row. Without OVER, the time covered follows from the times. */
static bool covers_the_same(const Slices *in, const Folded *folded) {
    Vector *covered = &in->args[RATE_COVERED];
    const Vector *series = vector_load(&in->args[RATE_SERIES]);
    size_t first = series->size == 1;
    if (in->rows != folded->rows || series->size != folded->series_count ||
        (series->size > 1 && memcmp(series->map, folded->series_ends, series->size * sizeof *series->map) != 0))
        return false;
    if (!in->call->direct[RATE_DIRECT_HAS_OVER].as.i || has_identity(covered, folded->covered_identity) ||
        (covered->deferred->min.f == folded->most && covered->deferred->max.f == folded->least))
        return true;
    const double *micros = vector_load(covered)->values;
    return memcmp(micros + first, folded->micros + first, (in->rows - first) * sizeof *micros) == 0;
}

/* The increments as integers that are small enough to add up, if they are such. Else the power is 0. */
static Decimals digits_of(Vector *increments) {
    const int64_t limit = INT64_C(1) << 51;
    const Decimals *decimals = vector_decimals(increments);
    if (decimals != NULL)
        return *decimals;
    bool is_small = increments->bounded && increments->min > -limit && increments->max < limit;
    return is_small && vector_load(increments)->shape == SHAPE_FLAT ? (Decimals){*increments, 1} : (Decimals){0};
}

/* Adds the increments to those of the batches before. For a long series, `room` gets those of the outer visits. */
static bool fold_increments(const Slices *in, Folded *folded, double *room, Error *err) {
    enum { DEEPEST = 1 << 11 }; /* Keeps a sum of digits within 64 bits. */
    Vector *arg = &in->args[RATE_INCREMENT];
    Decimals decimals = digits_of(arg);
    size_t head_end = folded->series_count > 1 ? 0 : folded->head.end;
    size_t tail_begin = folded->series_count > 1 ? in->rows : folded->tail.begin;
    if (decimals.power == 0) {
        if (!vector_flatten(arg, in->rows, in->scratch, arg, err))
            return false;
        const double *increments = argument_as_floats(arg, in->rows, room);
        statistics_kernels()->add(folded->increments, increments, in->rows);
        memmove(room, increments, head_end * sizeof *room);
        memmove(room + tail_begin, increments + tail_begin, (in->rows - tail_begin) * sizeof *room);
        return true;
    }
    if (folded->depth == DEEPEST || folded->power != decimals.power)
        settle_digits(folded);
    folded->power = decimals.power;
    folded->depth++;
    const int64_t *digits = decimals.digits.values;
    reduce_kernels()->fold(FOLD_SUM, folded->digits, digits, in->rows);
    for (size_t row = 0; row < head_end; row++)
        room[row] = (double)digits[row] / decimals.power;
    for (size_t row = tail_begin; row < in->rows; row++)
        room[row] = (double)digits[row] / decimals.power;
    return true;
}

static bool fold_batch(const Slices *in, Folded *folded, Error *err) {
    double first_micros = in->args[RATE_COVERED].deferred->first.f, room[BATCH_ROWS];
    if (!covers_the_same(in, folded))
        return take_rows(in, err);
    if (!fold_increments(in, folded, room, err))
        return false;
    if (folded->series_count > 1)
        return true;
    folded->micros[0] = first_micros;
    folded->continues[in->rows - 1] = continues_after(in);
    folded->head.series = folded->tail.series = argument_word(&in->args[RATE_SERIES], 0);
    Samples s = samples_of(in, folded, room);
    return take_outer_visits(&s, folded->head, folded->tail, err);
}

/* A grouping with many groups has come twice, which is sign enough that its times will come again. */
static bool take_or_fold(const Slices *in, Error *err) {
    if (*in->memo == NULL && (*in->memo = ARENA_NEW(in->memo_arena, Folded, err)) == NULL)
        return false;
    Folded *folded = *in->memo;
    const Vector *times = &in->args[RATE_TIME];
    if (has_identity(times, folded->time_identity))
        return fold_batch(in, folded, err);
    bool repeats = in->slices > 1 || has_identity(times, folded->other_times);
    folded->other_times = times->identity;
    return repeats ? start_folding(in, folded, err) : take_rows(in, err);
}

static bool take_scattered_rows(const Slices *in, Error *err) {
    for (size_t i = 0; i < RATE_UNIT; i++)
        if (!vector_flatten(&in->args[i], in->rows, in->scratch, &in->args[i], err))
            return false;
    return rate_update_in_any_order(in, rate_direct_unit(in), err);
}

static bool update(const Slices *in, Error *err) {
    if (in->scattered)
        return take_scattered_rows(in, err);
    if (!is_regular(in))
        return take_rows(in, err);
    if (in->slices == 1 && has_one_series(in))
        return take_block(in, err);
    return in->memo != NULL ? take_or_fold(in, err) : take_rows(in, err);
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
    if (!load_increments(&in, room, err))
        return false;
    const double *micros = in.args[RATE_COVERED].values;
    for (uint32_t slice = 0; slice < in.slices; slice++) {
        uint32_t begin = slice_begin(&in, slice), count = slice_end(&in, slice) - begin;
        part = (OwnRate){sum_of(room + begin, count), sum_of(micros + begin, count)};
        merge_own(slice_state(&in, slice), &part, in.call, err);
    }
    return true;
}

static bool finish_own(const void *state, const AggregateCall *call, Value *out, Error *err) {
    const OwnRate *own = state;
    *out = own->micros > 0 ? (Value){.as.f = own_rate(own->increase, own->micros)} : (Value){.null = true};
    return true;
}

const AggregateClass rate_of_one_series = {sizeof(OwnRate), .takes_vectors = true, .update = update_own,
                                           .merge = merge_own, .finish = finish_own};
