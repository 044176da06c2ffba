/* min, max, first, last and any_value: the aggregates that keep one of their values. */
#include "sql/functions/aggregates/reduce_kernels.h"
#include "sql/functions/holistic/bag.h"
#include "sql/functions/tables.h"

/* `sign` is 1 in what keeps the greatest or the latest, and -1 in what keeps the least or the earliest. */

typedef struct __attribute__((packed, aligned(8))) {
    Datum value;
    uint32_t room; /* Text only: how many bytes it owns at `value.text.data`, to be reused for the next. */
    bool present;
} Kept;

static bool keep(Kept *kept, Type type, Datum value, Arena *arena, Error *err) {
    if (type_is_varlen(type) && value.text.size > 0) {
        char *room = (char *)kept->value.text.data;
        if (value.text.size > kept->room) {
            size_t size = MAX(value.text.size, MIN(2 * (size_t)kept->room, UINT32_MAX));
            if ((room = arena_alloc(arena, size, err)) == NULL)
                return false;
            kept->room = (uint32_t)size;
        }
        value.text.data = memcpy(room, value.text.data, value.text.size);
    } else if (type_is_varlen(type)) {
        value.text.data = kept->value.text.data;
    }
    kept->value = value;
    kept->present = true;
    return true;
}

static bool kept_finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    const Kept *kept = state;
    *out = (Value){kept->value, !kept->present};
    return value_keep(call->result_type, out, call->arena, err);
}

static ALWAYS_INLINE bool beats(int sign, Type type, Datum value, const Kept *kept) {
    return !kept->present || sign * datum_compare(type, value, kept->value) > 0;
}

static ALWAYS_INLINE void keep_integers(int sign, const Slices *shared) {
    const Slices in = *shared;
    int64_t flip = (sign < 0 ? -1 : 0) ^ (in.args->type == TYPE_UBIGINT ? INT64_MIN : 0), of_slices[BATCH_ROWS];
    const int64_t *best = in.ends != NULL ? of_slices : in.args->values;
    if (in.ends != NULL)
        reduce_kernels()->greatest(in.args->values, flip, in.ends, in.slices, of_slices);
    for (uint32_t slice = 0; slice < in.slices; slice++) {
        Kept *kept = slice_state(&in, slice);
        if (!kept->present || (best[slice] ^ flip) > (kept->value.i ^ flip)) {
            kept->value.i = best[slice];
            kept->present = true;
        }
    }
}

static ALWAYS_INLINE void keep_doubles(int sign, const Slices *shared) {
    const Slices in = *shared;
    int64_t flip = sign < 0 ? -1 : 0, ranks[BATCH_ROWS], of_slices[BATCH_ROWS];
    const int64_t *best = in.ends != NULL ? of_slices : ranks;
    reduce_kernels()->rank_doubles(in.args->values, in.rows, ranks);
    if (in.ends != NULL)
        reduce_kernels()->greatest(ranks, flip, in.ends, in.slices, of_slices);
    for (uint32_t slice = 0; slice < in.slices; slice++) {
        Kept *kept = slice_state(&in, slice);
        if (!kept->present || (best[slice] ^ flip) > (double_rank(kept->value.f) ^ flip))
            kept->value.f = double_of_rank(best[slice]);
        kept->present = true;
    }
}

static ALWAYS_INLINE void keep_digits(int sign, const Slices *shared) {
    const Slices in = *shared;
    int64_t flip = sign < 0 ? -1 : 0, of_slices[BATCH_ROWS];
    const int64_t *best = in.ends != NULL ? of_slices : in.args->values;
    if (in.ends != NULL)
        reduce_kernels()->greatest(in.args->values, flip, in.ends, in.slices, of_slices);
    for (uint32_t slice = 0; slice < in.slices; slice++) {
        Kept *kept = slice_state(&in, slice);
        double value = (double)best[slice] / in.power;
        if (!kept->present || (double_rank(value) ^ flip) > (double_rank(kept->value.f) ^ flip))
            kept->value.f = value;
        kept->present = true;
    }
}

static ALWAYS_INLINE void keep_numerics(int sign, const Slices *shared) {
    const Slices in = *shared;
    const Int128 *values = in.args->values;
    for (uint32_t slice = 0; slice < in.slices; slice++) {
        Kept *kept = slice_state(&in, slice);
        Int128 best = kept->present ? kept->value.wide : values[slice_begin(&in, slice)];
        for (uint32_t row = slice_begin(&in, slice); row < slice_end(&in, slice); row++)
            best = (sign > 0 ? values[row] > best : values[row] < best) ? values[row] : best;
        kept->value.wide = best;
        kept->present = true;
    }
}

/* Most text loses by its first byte, which saves a call. */
static ALWAYS_INLINE bool loses_at_once(int sign, Text text, Text best) {
    return text.size > 0 && best.size > 0 && sign * ((uint8_t)text.data[0] - (uint8_t)best.data[0]) < 0;
}

/* The results of a running string_agg all begin at one place, and then their sizes give their order. */
static ALWAYS_INLINE Datum best_of_rows(int sign, const Vector *values, uint32_t begin, uint32_t end) {
    Datum best = vector_value(values, begin).as;
    for (uint32_t row = begin + 1; row < end; row++) {
        Datum value = vector_value(values, row).as;
        if (values->type == TYPE_TEXT && loses_at_once(sign, value.text, best.text))
            continue;
        int order = type_is_varlen(values->type) && value.text.data == best.text.data
                        ? THREE_WAY(value.text.size, best.text.size)
                        : datum_compare(values->type, value, best);
        best = sign * order > 0 ? value : best;
    }
    return best;
}

static ALWAYS_INLINE bool extreme_update(int sign, const Slices *in, Error *err) {
    Type type = in->args->type;
    if (in->power != 0)
        keep_digits(sign, in);
    else if (type_layout(type) == LAYOUT_FLOAT)
        keep_doubles(sign, in);
    else if (type_width(type) == 8)
        keep_integers(sign, in);
    else if (type == TYPE_NUMERIC)
        keep_numerics(sign, in);
    for (uint32_t slice = 0; type_layout(type) > LAYOUT_WIDE && slice < in->slices; slice++) {
        Kept *kept = slice_state(in, slice);
        Datum best = best_of_rows(sign, in->args, slice_begin(in, slice), slice_end(in, slice));
        if (beats(sign, type, best, kept) && !keep(kept, type, best, in->arena, err))
            return false;
    }
    return true;
}

static bool extreme_from_summary(int sign, Kept *kept, const Vector *arg, Arena *arena) {
    const Deferred *block = arg->deferred;
    if (block != NULL ? !block->summarised : arg->shape != SHAPE_CONSTANT)
        return false;
    Datum value = block == NULL ? vector_value(arg, 0).as : sign > 0 ? block->max : block->min;
    Error ignored; /* `update` will meet it again. */
    return !beats(sign, arg->type, value, kept) || keep(kept, arg->type, value, arena, &ignored);
}

static bool extreme_merge(int sign, Kept *into, const Kept *from, Type type) {
    if (from->present && beats(sign, type, from->value, into))
        *into = (Kept){from->value, .present = true};
    return true;
}

static bool min_update(const Slices *in, Error *err) { return extreme_update(-1, in, err); }
static bool max_update(const Slices *in, Error *err) { return extreme_update(1, in, err); }
static bool min_from_summary(void *state, Vector *args, uint32_t rows, Arena *arena) {
    return extreme_from_summary(-1, state, args, arena);
}
static bool max_from_summary(void *state, Vector *args, uint32_t rows, Arena *arena) {
    return extreme_from_summary(1, state, args, arena);
}
static bool min_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    return extreme_merge(-1, into, from, call->arg_type);
}
static bool max_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    return extreme_merge(1, into, from, call->arg_type);
}

static const AggregateClass min_class = {sizeof(Kept),         .fold = FOLD_MIN,
                                         .update = min_update, .from_summary = min_from_summary,
                                         .merge = min_merge,   .finish = kept_finish};
static const AggregateClass max_class = {sizeof(Kept),         .fold = FOLD_MAX,
                                         .update = max_update, .from_summary = max_from_summary,
                                         .merge = max_merge,   .finish = kept_finish};

typedef struct {
    Kept kept;
    int64_t time; /* As an ordinal. */
} Timed;

/* Equal times go by value, so that the answer does not depend on the order in which threads came. */
static ALWAYS_INLINE bool is_further(int sign, Type type, Datum value, int64_t time, const Timed *timed) {
    return !timed->kept.present ||
           (time != timed->time ? (time > timed->time) == (sign > 0) : beats(sign, type, value, &timed->kept));
}

static ALWAYS_INLINE bool offer(int sign, Timed *timed, Type type, Datum value, int64_t time, Arena *arena,
                                Error *err) {
    if (!is_further(sign, type, value, time, timed))
        return true;
    timed->time = time;
    return keep(&timed->kept, type, value, arena, err);
}

static ALWAYS_INLINE bool timed_update(int sign, const Slices *in, Error *err) {
    const Vector *value = &in->args[0], *time = &in->args[1];
    int64_t buffer[BATCH_ROWS];
    const int64_t *times = vector_ordinals(time, buffer);
    for (uint32_t slice = 0; slice < in->slices; slice++) {
        Timed *timed = slice_state(in, slice);
        uint32_t begin = slice_begin(in, slice), count = slice_end(in, slice) - begin;
        int64_t best = timed->kept.present ? timed->time : sign > 0 ? INT64_MIN : INT64_MAX;
        for (uint32_t i = 0; i < count; i++) { /* From the end that is likely to win. */
            uint32_t row = begin + (sign > 0 ? count - 1 - i : i);
            if (sign > 0 ? times[row] < best : times[row] > best) {
                if (time->ascending)
                    break;
                continue;
            }
            best = times[row];
            if (timed->kept.present && best != timed->time && type_width(value->type) == 8) {
                timed->time = best;
                timed->kept.value.i = ((const int64_t *)value->values)[row];
            } else if (!offer(sign, timed, value->type, vector_value(value, row).as, best, in->arena, err)) {
                return false;
            }
        }
    }
    return true;
}

static bool timed_from_summary(int sign, Timed *timed, const Vector *args) {
    if (timed->kept.present && args[1].bounded && (sign > 0 ? args[1].max < timed->time : args[1].min > timed->time))
        return true;
    /* A stored column that ascends and has an identity is one series' time, which has no ties. */
    const Deferred *value = args[0].deferred, *time = args[1].deferred;
    if (value == NULL || value->block == NULL || time == NULL || time->block == NULL || args[1].identity == 0 ||
        !args[1].ascending)
        return false;
    return offer(sign, timed, args->type, sign > 0 ? value->last : value->first,
                 rank_of(type_layout(args[1].type), sign > 0 ? time->last : time->first), NULL, NULL);
}

static bool timed_merge(int sign, Timed *into, const Timed *from, Type type) {
    if (from->kept.present && is_further(sign, type, from->kept.value, from->time, into))
        *into = (Timed){{from->kept.value, .present = true}, from->time};
    return true;
}

static bool first_update(const Slices *in, Error *err) { return timed_update(-1, in, err); }
static bool last_update(const Slices *in, Error *err) { return timed_update(1, in, err); }
static bool first_from_summary(void *state, Vector *args, uint32_t rows, Arena *arena) {
    return timed_from_summary(-1, state, args);
}
static bool last_from_summary(void *state, Vector *args, uint32_t rows, Arena *arena) {
    return timed_from_summary(1, state, args);
}
static bool first_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    return timed_merge(-1, into, from, call->arg_type);
}
static bool last_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    return timed_merge(1, into, from, call->arg_type);
}

static const AggregateClass first_class = {sizeof(Timed), .update = first_update, .from_summary = first_from_summary,
                                           .merge = first_merge, .finish = kept_finish};
static const AggregateClass last_class = {sizeof(Timed), .update = last_update, .from_summary = last_from_summary,
                                          .merge = last_merge, .finish = kept_finish};

/* The same by a NUMERIC or an INTERVAL. Their 128 bits would slow the usual case. */
typedef struct __attribute__((packed, aligned(8))) {
    Kept kept;
    Int128 time;
} WideTimed;

static bool is_further_wide(int sign, Type type, Datum value, Int128 time, const WideTimed *timed) {
    return time != timed->time && timed->kept.present ? (time > timed->time) == (sign > 0)
                                                      : beats(sign, type, value, &timed->kept);
}

static bool wide_update(int sign, const Slices *in, Error *err) {
    for (uint32_t slice = 0; slice < in->slices; slice++) {
        WideTimed *timed = slice_state(in, slice);
        for (uint32_t row = slice_begin(in, slice); row < slice_end(in, slice); row++) {
            Datum value = vector_value(&in->args[0], row).as, by = vector_value(&in->args[1], row).as;
            Int128 time = in->args[1].type == TYPE_INTERVAL ? interval_span(by.interval) : by.wide;
            if (!is_further_wide(sign, in->args->type, value, time, timed))
                continue;
            timed->time = time;
            if (!keep(&timed->kept, in->args->type, value, in->arena, err))
                return false;
        }
    }
    return true;
}

static bool wide_merge(int sign, WideTimed *into, const WideTimed *from, Type type) {
    if (from->kept.present && is_further_wide(sign, type, from->kept.value, from->time, into))
        *into = (WideTimed){{from->kept.value, .present = true}, from->time};
    return true;
}

static bool wide_first_update(const Slices *in, Error *err) { return wide_update(-1, in, err); }
static bool wide_last_update(const Slices *in, Error *err) { return wide_update(1, in, err); }
static bool wide_first_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    return wide_merge(-1, into, from, call->arg_type);
}
static bool wide_last_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    return wide_merge(1, into, from, call->arg_type);
}

static const AggregateClass wide_first_class = {sizeof(WideTimed), .update = wide_first_update,
                                                .merge = wide_first_merge, .finish = kept_finish};
static const AggregateClass wide_last_class = {sizeof(WideTimed), .update = wide_last_update, .merge = wide_last_merge,
                                               .finish = kept_finish};

static bool any_update(const Slices *in, Error *err) {
    for (uint32_t slice = 0; slice < in->slices; slice++) {
        Kept *kept = slice_state(in, slice);
        if (!kept->present &&
            !keep(kept, in->args->type, vector_value(in->args, slice_begin(in, slice)).as, in->arena, err))
            return false;
    }
    return true;
}

static bool any_merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    if (!((Kept *)into)->present)
        *(Kept *)into = *(const Kept *)from;
    return true;
}

static const AggregateClass any_class = {sizeof(Kept), .update = any_update, .merge = any_merge, .finish = kept_finish};

/* clang-format off */
#define BY_TIME(name, end, class, wide, text)                                                               \
    {name, {TYPE_ANY, TYPE_TIMESTAMP}, TYPE_ANY, .computes = (end), .aggregate = &(class), .summary = (text), \
     .example = "SELECT " name "(v, t) FROM (VALUES ('b', 2), ('a', 1), ('c', 3)) AS s(v, t)"},               \
    {name, {TYPE_ANY, TYPE_BIGINT}, TYPE_ANY, .computes = (end), .aggregate = &(class)},                      \
    {name, {TYPE_ANY, TYPE_UBIGINT}, TYPE_ANY, .computes = (end), .aggregate = &(class)},                     \
    {name, {TYPE_ANY, TYPE_DOUBLE}, TYPE_ANY, .computes = (end), .aggregate = &(class)},                      \
    {name, {TYPE_ANY, TYPE_NUMERIC}, TYPE_ANY, .computes = (end), .aggregate = &(wide)},                      \
    {name, {TYPE_ANY, TYPE_INTERVAL}, TYPE_ANY, .computes = (end), .aggregate = &(wide)}
/* clang-format on */

const Function extreme_functions[] = {
    {"min",
     {TYPE_ANY},
     TYPE_ANY,
     .computes = COMPUTES_MIN,
     .aggregate = &min_class,
     .summary = "The least value.",
     .example = "SELECT min(n) FROM generate_series(1, 5) AS t(n)"},
    {"max",
     {TYPE_ANY},
     TYPE_ANY,
     .computes = COMPUTES_MAX,
     .aggregate = &max_class,
     .summary = "The greatest value.",
     .example = "SELECT max(n) FROM generate_series(1, 5) AS t(n)"},
    BY_TIME("first", COMPUTES_FIRST, first_class, wide_first_class, "The value at the earliest time that has one."),
    BY_TIME("last", COMPUTES_LAST, last_class, wide_last_class, "The value at the latest time that has one."),
    BY_TIME("arg_min", COMPUTES_FIRST, first_class, wide_first_class, "Another name for first."),
    BY_TIME("arg_max", COMPUTES_LAST, last_class, wide_last_class, "Another name for last."),
    {"any_value",
     {TYPE_ANY},
     TYPE_ANY,
     .aggregate = &any_class,
     .summary = "One of the values that are not NULL.",
     .example = "SELECT any_value(x / x) FROM generate_series(1, 3) AS x"},
    {0},
};
