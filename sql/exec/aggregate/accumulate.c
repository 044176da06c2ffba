/* Feeds one batch to one aggregate, by the cheapest way that gives the same state. */
#include "sql/exec/aggregate/aggregation.h"
#include "sql/exec/expr/evaluate.h"
#include "sql/functions/aggregates/reduce_kernels.h"
#include "sql/session/optimizations.h"
#include "storage/base/code_kernels.h"
#include "storage/base/compare_kernels.h"
#include "storage/base/decimals.h"

/* One batch on its way to one aggregate. */
typedef struct {
    const Accumulator *accumulator;
    Local *local;
    Worker *worker;
    Grouping *grouping;
    Vector *sources[MAX_DECLARED_ARGS], args[MAX_DECLARED_ARGS]; /* As evaluated, and as the class takes them. */
    double power;                                                /* As in `Slices`. */
    uint64_t mask[MASK_WORDS];                                   /* The rows that count, of which there are `kept`. */
    uint32_t kept;
    bool has_zeros; /* The other rows are NULL, and stay in `args` as zeros. */
} Input;

static bool is_whole(const Input *in) { return in->kept == in->grouping->rows; }
static bool has_every_row(const Input *in) { return is_whole(in) || in->has_zeros; }

/* Lists the rows that do not count. */
static uint32_t list_nulls(const Input *in, uint16_t *out) {
    if (is_whole(in))
        return 0;
    uint64_t nulls[MASK_WORDS];
    memcpy(nulls, in->mask, sizeof nulls);
    mask_invert(nulls, in->grouping->rows);
    return vector_kernels()->positions(nulls, in->grouping->rows, out);
}

static Slices slices_of(const Accumulator *accumulator, Local *local, const Grouping *grouping, Vector *args) {
    return (Slices){args,
                    grouping->rows,
                    grouping->slices,
                    grouping->ends,
                    grouping->groups,
                    (char *)key_table_payload(&local->groups, 0) + accumulator->offset,
                    local->groups.stride * sizeof(uint64_t),
                    &local->states,
                    &accumulator->call};
}

bool accumulate_lanes(const Accumulator *accumulator, Local *local, const Grouping *grouping, Lanes *lanes,
                      Error *err) {
    if (lanes->memo != NULL) {
        Slices slices = slices_of(accumulator, local, grouping, NULL);
        slices.memo = &lanes->memo;
        return accumulator->class->unfold(&slices, err);
    }
    if (lanes->depth == 0)
        return true;
    Type type = lanes->power != 0 ? TYPE_BIGINT : accumulator->call.arg_type;
    Vector folded = vector_flat(type, lanes->values, NULL, grouping->rows);
    folded.bounded = accumulator->class->fold == FOLD_SUM;
    folded.max = (int64_t)lanes->magnitude;
    folded.min = -folded.max;
    Slices slices = slices_of(accumulator, local, grouping, &folded);
    uint32_t counts[BATCH_ROWS];
    for (uint32_t slice = 0; slice < slices.slices; slice++) {
        counts[slice] = (slice_end(&slices, slice) - slice_begin(&slices, slice)) * lanes->depth;
        for (uint32_t lane = slice_begin(&slices, slice); lanes->nulls != NULL && lane < slice_end(&slices, slice);
             lane++) {
            counts[slice] -= lanes->nulls[lane];
            lanes->nulls[lane] = 0;
        }
    }
    slices.counts = counts;
    slices.power = lanes->power;
    *lanes = (Lanes){lanes->values, lanes->nulls};
    return accumulator->class->update(&slices, err);
}

static uint64_t magnitude_of(const Vector *vector) {
    return MAX(vector->max > 0 ? (uint64_t)vector->max : 0, vector->min < 0 ? -(uint64_t)vector->min : 0);
}

/* With both limits, a lane's sum stays within 64 bits. */
enum { FOLD_DEPTH = 1 << 10, FOLD_BITS = 52 };

static bool can_fold(Fold fold, const Vector *arg) {
    return fold == FOLD_COUNT || (fold != FOLD_NEVER && type_layout(arg->type) == LAYOUT_INT &&
                                  (fold != FOLD_SUM || (arg->bounded && magnitude_of(arg) >> FOLD_BITS == 0)));
}

static bool fold_into(const Input *in, Lanes *lanes, Arena *arena, Error *err) {
    const Grouping *grouping = in->grouping;
    Fold fold = in->accumulator->class->fold;
    size_t size = grouping->rows * sizeof *lanes->values;
    if ((lanes->depth == FOLD_DEPTH || lanes->power != in->power) &&
        !accumulate_lanes(in->accumulator, in->local, grouping, lanes, err))
        return false;
    if (fold != FOLD_COUNT) {
        if (lanes->values == NULL && (lanes->values = arena_alloc(arena, size, err)) == NULL)
            return false;
        if (lanes->depth == 0)
            memcpy(lanes->values, in->args->values, size);
        else
            reduce_kernels()->fold(fold, lanes->values, in->args->values, grouping->rows);
        lanes->magnitude += fold == FOLD_SUM ? magnitude_of(in->args) : 0;
    }
    uint16_t nulls[BATCH_ROWS];
    uint32_t null_count = list_nulls(in, nulls);
    if (null_count > 0 && lanes->nulls == NULL &&
        (lanes->nulls = ARENA_ARRAY(arena, uint16_t, grouping->rows, err)) == NULL)
        return false;
    for (uint32_t i = 0; i < null_count; i++)
        lanes->nulls[nulls[i]]++;
    lanes->power = in->power;
    lanes->depth++;
    return true;
}

static uint32_t key_of_code(const BatchKeys *keys, size_t code) {
    return keys->key_of_code != NULL ? MIN(keys->key_of_code[code], keys->count - 1) : (uint32_t)code;
}

bool grouping_spread(Grouping *grouping, Arena *scratch, Error *err) {
    const BatchKeys *keys = grouping->coded;
    if (keys == NULL)
        return true;
    uint32_t *by_row = arena_alloc(scratch, grouping->rows * sizeof *by_row, err), by_code[BATCH_ROWS];
    if (by_row == NULL)
        return false;
    for (size_t code = 0; code < keys->code_count; code++)
        by_code[code] = grouping->groups[key_of_code(keys, code)];
    const uint16_t *codes = keys->map;
    for (size_t row = 0, rows = grouping->rows; row < rows; row++)
        by_row[row] = by_code[codes[row]];
    *grouping = (Grouping){grouping->rows, grouping->rows, NULL, by_row, .may_repeat = grouping->may_repeat};
    return true;
}

enum { ROWS_PER_FOLDED_CODE = 4 };

static ALWAYS_INLINE int64_t fold_pair(Fold fold, int64_t a, int64_t b) {
    return fold == FOLD_SUM ? a + b : fold == FOLD_MIN ? MIN(a, b) : MAX(a, b);
}

/* Neighbouring rows often have one code, and would wait for each other's stores. So there are several tallies, which
 * take the rows in turn. A code that no row has adds nothing to its neighbour's key. */
static ALWAYS_INLINE void fold_codes(Fold fold, const BatchKeys *keys, const int64_t *values, size_t rows,
                                     int64_t *by_key) {
    enum { WAYS = 4 };
    int64_t by_code[BATCH_ROWS / ROWS_PER_FOLDED_CODE][WAYS], none = fold == FOLD_SUM   ? 0
                                                                     : fold == FOLD_MIN ? INT64_MAX
                                                                                        : INT64_MIN;
    const uint16_t *codes = keys->map;
    for (size_t code = 0; code < keys->code_count; code++) {
        by_key[code] = none;
        for (size_t way = 0; way < WAYS; way++)
            by_code[code][way] = none;
    }
    size_t row = 0;
    for (; row + WAYS <= rows; row += WAYS)
#pragma GCC unroll 4
        for (size_t way = 0; way < WAYS; way++)
            by_code[codes[row + way]][way] = fold_pair(fold, by_code[codes[row + way]][way], values[row + way]);
    for (; row < rows; row++)
        by_code[codes[row]][0] = fold_pair(fold, by_code[codes[row]][0], values[row]);
    for (size_t code = 0; code < keys->code_count; code++) {
        const int64_t *ways = by_code[code];
        int64_t all = fold_pair(fold, fold_pair(fold, ways[0], ways[1]), fold_pair(fold, ways[2], ways[3]));
        by_key[key_of_code(keys, code)] = fold_pair(fold, by_key[key_of_code(keys, code)], all);
    }
}

static bool pays_to_fold_codes(Fold fold, const Grouping *grouping, const Vector *arg) {
    return grouping->coded != NULL && can_fold(fold, arg) &&
           (fold == FOLD_COUNT || grouping->coded->code_count <= grouping->rows / ROWS_PER_FOLDED_CODE);
}

static bool accumulate_codes(const Input *in, Error *err) {
    const Accumulator *accumulator = in->accumulator;
    const Grouping *grouping = in->grouping;
    const Vector *arg = in->args;
    const BatchKeys *keys = grouping->coded;
    int64_t by_key[BATCH_ROWS];
    switch (accumulator->class->fold) {
    case FOLD_SUM: fold_codes(FOLD_SUM, keys, arg->values, grouping->rows, by_key); break;
    case FOLD_MIN: fold_codes(FOLD_MIN, keys, arg->values, grouping->rows, by_key); break;
    case FOLD_MAX: fold_codes(FOLD_MAX, keys, arg->values, grouping->rows, by_key); break;
    default: break;
    }
    uint32_t counts[BATCH_ROWS];
    uint16_t nulls[BATCH_ROWS];
    for (uint32_t key = 0; key < keys->count; key++)
        counts[key] = keys->row_counts[key];
    for (uint32_t i = list_nulls(in, nulls); i-- > 0;)
        counts[key_of_code(keys, keys->map[nulls[i]])]--;
    Vector folded = vector_flat(in->power != 0 ? TYPE_BIGINT : accumulator->call.arg_type, by_key, NULL, keys->count);
    Slices slices =
        slices_of(accumulator, in->local, &(Grouping){keys->count, keys->count, NULL, grouping->groups}, &folded);
    slices.counts = counts;
    slices.power = in->power;
    return accumulator->class->update(&slices, err);
}

/* Keeps the rows in `mask`, and the slices that still have any. */
static bool narrow_grouping(Grouping *grouping, const uint64_t *mask, uint32_t kept, Arena *scratch, Error *err) {
    uint16_t *ends = arena_alloc(scratch, grouping->slices * sizeof *ends, err);
    uint32_t *groups = arena_alloc(scratch, grouping->slices * sizeof *groups, err), slices = 0;
    if (ends == NULL || groups == NULL)
        return false;
    if (grouping->ends == NULL) {
        slices = vector_kernels()->positions(mask, grouping->rows, ends);
        for (size_t i = 0; i < slices; i++)
            groups[i] = grouping->groups[ends[i]];
    } else {
        vector_kernels()->rank(mask, grouping->ends, grouping->slices, ends);
        for (size_t i = 0, previous = 0; i < grouping->slices; i++) {
            uint16_t end = ends[i];
            ends[slices] = end;
            groups[slices] = grouping->groups[i];
            slices += end > previous;
            previous = end;
        }
    }
    *grouping = (Grouping){kept, slices, grouping->ends != NULL ? ends : NULL, groups};
    return true;
}

/* Evaluates the arguments, and clears the rows that FILTER or a NULL leaves out. */
static bool select_rows(const Aggregate *plan, Worker *worker, const Rows *rows, Vector **args, uint64_t *mask,
                        uint32_t *kept, Error *err) {
    bool all = plan->filter == NULL;
    ASSERT(plan->arg_count <= MAX_DECLARED_ARGS);
    mask_fill(mask, rows->count);
    if (plan->filter != NULL && !evaluate_condition(plan->filter, worker, rows, mask, err))
        return false;
    for (uint32_t i = 0; i < plan->arg_count && (all || mask_any(mask, rows->count)); i++) {
        args[i] =
            all ? evaluate(plan->args[i], worker, rows, err) : evaluate_some(plan->args[i], worker, rows, mask, err);
        if (args[i] == NULL)
            return false;
        uint64_t nulls[MASK_WORDS];
        if (plan->function->sees_nulls || !vector_null_rows(args[i], rows->count, nulls))
            continue;
        all = false;
        for (size_t word = 0; word < mask_words(rows->count); word++)
            mask[word] &= ~nulls[word];
    }
    *kept = all ? rows->count : mask_count(mask, rows->count);
    return true;
}

/* For an aggregate that ignores repeats: leaves out of `mask`, which is full, rows that plainly repeat another of their
 * slice. */
static void drop_repeats(const Vector *arg, const Grouping *grouping, bool is_costly, uint64_t *mask) {
    uint32_t rows = grouping->rows;
    if (arg->shape == SHAPE_FLAT ? !arg->ascending || !is_costly
                                 : arg->shape == SHAPE_DICTIONARY && (grouping->slices > 1 || arg->size > rows))
        return;
    memset(mask, 0, mask_words(rows) * sizeof *mask);
    if (arg->shape == SHAPE_FLAT) {
        compare_kernels()->less(LAYOUT_INT, arg->values, (const int64_t *)arg->values + 1, rows - 1, mask);
    } else if (arg->shape == SHAPE_DICTIONARY) {
        uint16_t counts[BATCH_ROWS], examples[BATCH_ROWS];
        code_kernels()->tally(arg->map, rows, arg->size, counts, examples);
        for (size_t code = 0; code < arg->size; code++)
            if (counts[code] > 0)
                mask_set(mask, examples[code]);
    }
    for (size_t run = 0; arg->shape == SHAPE_RUNS && run < arg->size; run++)
        mask_set(mask, arg->map[run] - 1U);
    for (size_t slice = 0; slice < grouping->slices; slice++)
        mask_set(mask, grouping->ends[slice] - 1U);
}

static bool lacks_only_nulls(const Input *in) {
    return in->accumulator->plan->filter == NULL && in->accumulator->plan->arg_count == 1;
}

/* Whether the argument has a summary that leaves out just the rows that do not count. */
static bool summary_lacks_nulls(const Input *in) {
    return lacks_only_nulls(in) && !in->accumulator->class->holistic && in->sources[0]->deferred != NULL;
}

/* False if the rows themselves are needed. */
static bool try_summary(Input *in) {
    const Accumulator *accumulator = in->accumulator;
    const AggregateClass *class = accumulator->class;
    if (in->grouping->slices != 1 || class->from_summary == NULL || !(is_whole(in) || summary_lacks_nulls(in)) ||
        !use_optimization(in->worker->query->session, OPTIMIZE_BLOCK_SUMMARIES))
        return false;
    for (uint32_t i = 0; i < accumulator->plan->arg_count; i++)
        in->args[i] = *in->sources[i];
    char *state = (char *)key_table_payload(&in->local->groups, in->grouping->groups[0]) + accumulator->offset;
    if (!class->from_summary(state, in->args, in->kept, &in->local->states))
        return false;
    /* Only the first aggregate counts the block, so that it is counted once. */
    in->local->counts->blocks_summarised += accumulator->offset == 0 && !class->holistic &&
                                            accumulator->plan->arg_count > 0 && in->args[0].deferred != NULL;
    return true;
}

/* A NULL is stored as zero, so a sum need only count it out. Where there are many, taking them out is faster. */
static bool may_keep_zeros(const Input *in) {
    Fold fold = in->accumulator->class->fold;
    return !is_whole(in) && lacks_only_nulls(in) && in->kept >= in->grouping->rows / 4 * 3 &&
           (fold == FOLD_COUNT || (fold == FOLD_SUM && type_width(in->sources[0]->type) == 8)) &&
           use_optimization(in->worker->query->session, OPTIMIZE_NULLS_AS_ZEROS);
}

/* Digits pay where rows are combined before they reach a state. The choice does not depend on which thread has the
 * batch, or the last digit of a sum would. */
static void take_digits(Input *in) {
    const Grouping *grouping = in->grouping;
    Fold fold = in->accumulator->class->fold;
    bool combines = grouping->ends != NULL || grouping->coded != NULL || grouping->may_repeat;
    Decimals *decimals = combines && fold != FOLD_NEVER && fold != FOLD_COUNT ? vector_decimals(in->sources[0]) : NULL;
    in->power = 0;
    if (decimals != NULL && use_optimization(in->worker->query->session, OPTIMIZE_DECIMAL_DIGITS)) {
        in->sources[0] = &decimals->digits;
        in->power = decimals->power;
    }
}

static bool load_arguments(Input *in, Error *err) {
    const Aggregate *plan = in->accumulator->plan;
    const AggregateClass *class = in->accumulator->class;
    Arena *scratch = &in->worker->scratch;
    uint32_t rows = in->grouping->rows;
    take_digits(in);
    in->has_zeros = may_keep_zeros(in);
    bool ignores_repeats =
        plan->arg_count == 1 && (plan->distinct || class->fold == FOLD_MIN || class->fold == FOLD_MAX);
    if (is_whole(in) && ignores_repeats && in->grouping->ends != NULL && in->grouping->coded == NULL &&
        use_optimization(in->worker->query->session, OPTIMIZE_SKIP_REPEATS)) {
        drop_repeats(vector_load(in->sources[0]), in->grouping, plan->distinct, in->mask);
        in->kept = mask_count(in->mask, rows);
    }
    for (uint32_t i = 0; i < plan->arg_count && class->fold != FOLD_COUNT; i++) {
        Vector *arg = &in->args[i];
        *arg = is_whole(in) && class->takes_vectors ? *in->sources[i] : *vector_load(in->sources[i]);
        if ((!has_every_row(in) && !vector_filter(arg, rows, in->mask, in->kept, scratch, arg, err)) ||
            (!class->takes_vectors && arg->shape != SHAPE_FLAT &&
             !vector_flatten(arg, has_every_row(in) ? rows : in->kept, scratch, arg, err)))
            return false;
    }
    return true;
}

/* How many of each slice's rows count. */
static void count_by_slice(const Input *in, uint32_t *counts) {
    const Grouping *grouping = in->grouping;
    uint16_t before[BATCH_ROWS + 1];
    before[0] = 0;
    if (grouping->ends != NULL)
        vector_kernels()->rank(in->mask, grouping->ends, grouping->slices, before + 1);
    for (size_t slice = 0; slice < grouping->slices; slice++)
        counts[slice] = grouping->ends != NULL ? before[slice + 1] - before[slice] : mask_get(in->mask, slice);
}

static bool update_slices(Input *in, void **memo, Arena *memo_arena, Error *err) {
    Grouping narrowed = *in->grouping;
    uint32_t counts[BATCH_ROWS];
    if (in->has_zeros)
        count_by_slice(in, counts);
    else if (!is_whole(in) && !narrow_grouping(&narrowed, in->mask, in->kept, &in->worker->scratch, err))
        return false;
    Slices slices = slices_of(in->accumulator, in->local, &narrowed, in->args);
    slices.counts = in->has_zeros ? counts : NULL;
    slices.power = in->power;
    slices.scratch = &in->worker->scratch;
    slices.memo = memo;
    slices.scattered = in->local->scattered;
    slices.memo_arena = memo_arena;
    return in->accumulator->class->update(&slices, err);
}

bool accumulate(const Accumulator *accumulator, Local *local, Worker *worker, const Rows *rows, Grouping *grouping,
                Lanes *lanes, Arena *lanes_arena, Error *err) {
    const AggregateClass *class = accumulator->class;
    const Session *session = worker->query->session;
    Input in; /* Too large to clear for every batch. */
    in.accumulator = accumulator;
    in.local = local;
    in.worker = worker;
    in.grouping = grouping;
    if (!select_rows(accumulator->plan, worker, rows, in.sources, in.mask, &in.kept, err))
        return false;
    if (in.kept == 0 || try_summary(&in))
        return true;
    ArenaMark mark = arena_mark(&worker->scratch);
    if (!load_arguments(&in, err))
        return false;
    bool by_lanes = has_every_row(&in) && lanes != NULL && (class->unfold != NULL || can_fold(class->fold, in.args)) &&
                    use_optimization(session, OPTIMIZE_LANE_FOLDING);
    if (by_lanes && class->unfold == NULL)
        return fold_into(&in, lanes, lanes_arena, err);
    if (has_every_row(&in) && pays_to_fold_codes(class->fold, grouping, in.args) &&
        use_optimization(session, OPTIMIZE_CODE_FOLDING))
        return accumulate_codes(&in, err);
    if (grouping->coded != NULL) { /* The other aggregates will need it too, so the scratch space is kept. */
        if (!grouping_spread(grouping, &worker->scratch, err))
            return false;
        mark = arena_mark(&worker->scratch);
    }
    bool done = update_slices(&in, by_lanes ? &lanes->memo : NULL, lanes_arena, err);
    arena_rewind(&worker->scratch, mark);
    return done;
}
