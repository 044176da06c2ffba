/* percentile_cont, percentile_disc, median and mode, all exact. */
#include "sql/functions/holistic/dedupe.h"
#include "sql/functions/holistic/holistic.h"
#include "sql/functions/holistic/select.h"
#include "sql/functions/holistic/tally.h"
#include "sql/functions/tables.h"
#include "storage/base/array.h"
#include "storage/base/calendar.h"
#include "storage/base/hash.h"
#include <math.h>

/* Which one is used follows from the argument's width. */
typedef union {
    Bag bag;
    Tally tally;
} Values;

static const AggregateClass continuous, discrete, median;

static bool update(const Slices *shared, Error *err) {
    const Slices copy = *shared, *in = &copy; /* The compiler knows that no store changes this one. */
    if (type_width(in->args[0].type) != 8)
        return tally_update(shared, err);
    int64_t buffer[BATCH_ROWS];
    const int64_t *ordinals = vector_ordinals(&in->args[0], buffer);
    for (uint32_t slice = 0; slice < in->slices; slice++) {
        uint32_t begin = slice_begin(in, slice), count = slice_end(in, slice) - begin;
        if (!(count == 1 ? bag_add_one(slice_state(in, slice), ordinals[begin], NULL, in->arena, err)
                         : bag_add(slice_state(in, slice), ordinals + begin, count, in->arena, err)))
            return false;
    }
    return true;
}

static bool from_summary(void *state, Vector *args, uint32_t rows, Arena *arena) {
    return type_width(args->type) == 8 ? bag_add_block(state, args, arena)
                                       : tally_from_summary(state, args, rows, arena);
}

static bool merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    if (type_width(call->arg_type) != 8)
        return tally_merge(into, from, call, err);
    bag_splice(into, from);
    return true;
}

/* Percentiles */

bool is_percentile(const Function *function) {
    return function->aggregate == &continuous || function->aggregate == &discrete || function->aggregate == &median;
}

bool percentile_locate(const AggregateCall *call, uint64_t count, PercentilePlace *out, Error *err) {
    Value share = call->function->aggregate == &median ? (Value){.as.f = 0.5} : call->direct[0];
    if (!share.null && !(share.as.f >= 0 && share.as.f <= 1))
        return error_set(err, SQLSTATE_OUT_OF_RANGE, "percentile value %g is not between 0 and 1", share.as.f);
    *out = (PercentilePlace){.null = share.null || count == 0};
    if (out->null)
        return true;
    double place = call->function->aggregate == &discrete ? MAX(ceil(share.as.f * (double)count), 1) - 1
                                                          : share.as.f * (double)(count - 1);
    place = call->descending ? (double)(count - 1) - place : place;
    out->rank = (uint64_t)place;
    out->fraction = place - (double)out->rank;
    return true;
}

static double as_double(Type type, Datum datum) {
    return type_layout(type) == LAYOUT_INT ? (double)datum.i : type == TYPE_UBIGINT ? (double)datum.u : datum.f;
}

bool percentile_between(const AggregateCall *call, Datum at, Datum next, double fraction, Value *out, Error *err) {
    out->as = at;
    if (call->function->aggregate == &discrete)
        return true;
    if (call->result_type == TYPE_DOUBLE) {
        double low = as_double(call->arg_type, at), high = fraction > 0 ? as_double(call->arg_type, next) : low;
        out->as.f = low == high         ? low
                    : isinf(high - low) ? low * (1 - fraction) + high * fraction
                                        : low + (high - low) * fraction;
    } else if (fraction > 0 && call->result_type == TYPE_TIMESTAMP) {
        out->as.i = at.i + llround((double)(next.i - at.i) * fraction);
    } else if (fraction > 0) {
        Interval a = at.interval, b = next.interval, step;
        return interval_from_fractions(((double)b.months - a.months) * fraction, ((double)b.days - a.days) * fraction,
                                       ((double)b.micros - (double)a.micros) * fraction, &step, err) &&
               interval_add(a, step, &out->as.interval, err);
    }
    return true;
}

/* Quickselect, in which each entry weighs as much as its count. */
static bool select_tallied(Tallied *list, size_t count, uint64_t rank, const AggregateCall *call, Datum *out,
                           Error *err) {
    for (uint64_t round = 0;; round++) {
        *out = list[hash_word(round, count) % count].entry->values[0];
        uint64_t below = 0, equal = 0;
        size_t front = 0, back = count;
        for (size_t i = 0, steps = 1; i < back; steps++) {
            Tallied item = list[i];
            int order = datum_compare(call->arg_type, item.entry->values[0], *out);
            size_t place = order < 0 ? front++ : order > 0 ? --back : i;
            list[i] = list[place];
            list[place] = item;
            i += order <= 0;
            below += order < 0 ? item.count : 0;
            equal += order == 0 ? item.count : 0;
            if (steps % (1 << 16) == 0 && !cancel_check(call->cancel, err))
                return false;
        }
        if (rank >= below && rank < below + equal)
            return true;
        list += rank < below ? 0 : back;
        count = rank < below ? front : count - back;
        rank -= rank < below ? 0 : below + equal;
    }
}

static bool percentile_of_tally(const Tally *tally, const AggregateCall *call, Value *out, Error *err) {
    Tallied *list = NULL;
    size_t count = 0;
    uint64_t total = 0;
    if (!tally_list(tally, call, &list, &count, err))
        return false;
    for (size_t i = 0; i < count; i++)
        total += list[i].count;
    PercentilePlace place;
    Datum at = {0}, next = {0};
    if (!percentile_locate(call, total, &place, err))
        return false;
    out->null = place.null;
    return place.null || (select_tallied(list, count, place.rank, call, &at, err) &&
                          (place.fraction == 0 || select_tallied(list, count, place.rank + 1, call, &next, err)) &&
                          percentile_between(call, at, next, place.fraction, out, err));
}

static bool percentile_of_bag(const Bag *bag, const AggregateCall *call, Value *out, Error *err) {
    Layout layout = type_layout(call->arg_type);
    Pieces pieces;
    PercentilePlace place;
    Selected found;
    if (!bag_list(bag, layout, call->arena, &pieces, err) || !percentile_locate(call, pieces.values, &place, err))
        return false;
    out->null = place.null;
    return place.null || (pieces_select(&pieces, place.rank, call, &found, err) &&
                          percentile_between(call, datum_of_rank(layout, found.at), datum_of_rank(layout, found.next),
                                             place.fraction, out, err));
}

/* The mode */

typedef struct {
    const AggregateCall *call;
    Datum value;
    uint64_t count;
} Commonest;

/* Of equally common values, the first in order wins. */
static void challenge(Commonest *best, Datum value, uint64_t count) {
    int sign = best->call->descending ? -1 : 1;
    if (count > best->count ||
        (count == best->count && sign * datum_compare(best->call->arg_type, value, best->value) < 0)) {
        best->value = value;
        best->count = count;
    }
}

static bool challenge_all(void *context, const int64_t *ordinals, const uint64_t *counts, size_t count, Error *err) {
    Commonest *best = context;
    for (size_t i = 0; i < count; i++)
        if (counts[i] >= best->count)
            challenge(best, datum_of_rank(type_layout(best->call->arg_type), ordinals[i]), counts[i]);
    return true;
}

static bool find_mode(const Values *values, Commonest *best, Error *err) {
    const AggregateCall *call = best->call;
    if (type_width(call->arg_type) == 8) {
        Pieces pieces;
        Dedupe how = {true, challenge_all, best, call->arena, call->pool, call->cancel};
        return bag_list(&values->bag, type_layout(call->arg_type), call->arena, &pieces, err) &&
               pieces_dedupe(&pieces, &how, err);
    }
    Tallied *list = NULL;
    size_t count = 0;
    if (!tally_list(&values->tally, call, &list, &count, err))
        return false;
    for (size_t i = 0; i < count; i++)
        challenge(best, list[i].entry->values[0], list[i].count);
    return true;
}

/* Results lie in the state, so both give their scratch space back at once, for the next group to use. */

static bool finish_percentile(const void *state, const AggregateCall *call, Value *out, Error *err) {
    ArenaMark mark = arena_mark(call->arena);
    bool ok = type_width(call->arg_type) == 8 ? percentile_of_bag(state, call, out, err)
                                              : percentile_of_tally(state, call, out, err);
    arena_rewind(call->arena, mark);
    return ok;
}

/* For an array of fractions, over values that are held only once. */
static bool finish_each(const void *state, const AggregateCall *call, const AggregateClass *class, Value *out,
                        Error *err) {
    Value fraction;
    AggregateCall single = *call;
    single.function = &(Function){.aggregate = class};
    single.result_type = type_element(call->result_type);
    single.direct = &fraction;
    ArrayBuilder builder = array_builder(call->result_type, call->arena);
    Array fractions = array_open(TYPE_ARRAY | TYPE_DOUBLE, call->direct[0].as);
    while (array_next(&fractions, &fraction)) {
        Value found = {0};
        if (!finish_percentile(state, &single, &found, err) || !array_add(&builder, found, err))
            return false;
        out->null |= found.null && !fraction.null;
    }
    out->null |= call->direct[0].null;
    return out->null || array_finish(&builder, &out->as, err);
}

static bool finish_each_continuous(const void *state, const AggregateCall *call, Value *out, Error *err) {
    return finish_each(state, call, &continuous, out, err);
}
static bool finish_each_discrete(const void *state, const AggregateCall *call, Value *out, Error *err) {
    return finish_each(state, call, &discrete, out, err);
}

static bool finish_mode(const void *state, const AggregateCall *call, Value *out, Error *err) {
    ArenaMark mark = arena_mark(call->arena);
    Commonest best = {.call = call};
    bool ok = find_mode(state, &best, err);
    arena_rewind(call->arena, mark);
    *out = (Value){best.value, best.count == 0};
    return ok;
}

#define HOLDS_VALUES \
    .state_size = sizeof(Values), .holistic = true, .update = update, .from_summary = from_summary, .merge = merge
static const AggregateClass continuous = {HOLDS_VALUES, .direct_args = 1, .finish = finish_percentile};
static const AggregateClass discrete = {HOLDS_VALUES, .direct_args = 1, .finish = finish_percentile};
static const AggregateClass each_continuous = {HOLDS_VALUES, .direct_args = 1, .finish = finish_each_continuous};
static const AggregateClass each_discrete = {HOLDS_VALUES, .direct_args = 1, .finish = finish_each_discrete};
static const AggregateClass median = {HOLDS_VALUES, .finish = finish_percentile};
static const AggregateClass mode = {HOLDS_VALUES, .finish = finish_mode};

const Function holistic_functions[] = {
    {"percentile_cont",
     {TYPE_DOUBLE, TYPE_DOUBLE},
     TYPE_DOUBLE,
     .aggregate = &continuous,
     .summary = "The exact percentile, between two values if need be. An array of fractions gives an array.",
     .example = "SELECT percentile_cont(0.9) WITHIN GROUP (ORDER BY v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"percentile_cont", {TYPE_DOUBLE, TYPE_INTEGER}, TYPE_DOUBLE, .aggregate = &continuous},
    {"percentile_cont", {TYPE_DOUBLE, TYPE_BIGINT}, TYPE_DOUBLE, .aggregate = &continuous},
    {"percentile_cont", {TYPE_DOUBLE, TYPE_UBIGINT}, TYPE_DOUBLE, .aggregate = &continuous},
    {"percentile_cont", {TYPE_DOUBLE, TYPE_TIMESTAMP}, TYPE_TIMESTAMP, .aggregate = &continuous},
    {"percentile_cont", {TYPE_DOUBLE, TYPE_INTERVAL}, TYPE_INTERVAL, .aggregate = &continuous},
    {"percentile_cont",
     {TYPE_ARRAY | TYPE_DOUBLE, TYPE_DOUBLE},
     TYPE_ARRAY | TYPE_DOUBLE,
     .aggregate = &each_continuous},
    {"percentile_cont",
     {TYPE_ARRAY | TYPE_DOUBLE, TYPE_INTEGER},
     TYPE_ARRAY | TYPE_DOUBLE,
     .aggregate = &each_continuous},
    {"percentile_cont",
     {TYPE_ARRAY | TYPE_DOUBLE, TYPE_BIGINT},
     TYPE_ARRAY | TYPE_DOUBLE,
     .aggregate = &each_continuous},
    {"percentile_cont",
     {TYPE_ARRAY | TYPE_DOUBLE, TYPE_UBIGINT},
     TYPE_ARRAY | TYPE_DOUBLE,
     .aggregate = &each_continuous},
    {"percentile_cont",
     {TYPE_ARRAY | TYPE_DOUBLE, TYPE_TIMESTAMP},
     TYPE_ARRAY | TYPE_TIMESTAMP,
     .aggregate = &each_continuous},
    {"percentile_cont",
     {TYPE_ARRAY | TYPE_DOUBLE, TYPE_INTERVAL},
     TYPE_ARRAY | TYPE_INTERVAL,
     .aggregate = &each_continuous},
    {"percentile_disc",
     {TYPE_DOUBLE, TYPE_ANY},
     TYPE_ANY,
     .aggregate = &discrete,
     .summary = "The first value whose place in the order reaches the fraction.",
     .example = "SELECT percentile_disc(0.9) WITHIN GROUP (ORDER BY v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"percentile_disc", {TYPE_ARRAY | TYPE_DOUBLE, TYPE_ANY}, TYPE_ANY_ARRAY, .aggregate = &each_discrete},
    {"median",
     {TYPE_DOUBLE},
     TYPE_DOUBLE,
     .aggregate = &median,
     .summary = "The middle value, or halfway between the two in the middle.",
     .example = "SELECT median(v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"median", {TYPE_INTEGER}, TYPE_DOUBLE, .aggregate = &median},
    {"median", {TYPE_BIGINT}, TYPE_DOUBLE, .aggregate = &median},
    {"median", {TYPE_UBIGINT}, TYPE_DOUBLE, .aggregate = &median},
    {"median", {TYPE_TIMESTAMP}, TYPE_TIMESTAMP, .aggregate = &median},
    {"median", {TYPE_INTERVAL}, TYPE_INTERVAL, .aggregate = &median},
    {"mode",
     {TYPE_ANY},
     TYPE_ANY,
     .computes = COMPUTES_MODE,
     .aggregate = &mode,
     .summary = "The commonest value; of several, the first in order.",
     .example = "SELECT mode() WITHIN GROUP (ORDER BY v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {0}};
