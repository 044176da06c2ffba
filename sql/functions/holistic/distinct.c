/* DISTINCT. A single 8-byte argument goes into a bag, which is rid of its repeats whenever it has grown several times
 * over: so memory follows the distinct values, and adding one costs a store instead of a search. */
#include "sql/functions/holistic/dedupe.h"
#include "sql/functions/holistic/holistic.h"
#include "sql/functions/holistic/tally.h"
#include "storage/base/hash.h"

enum {
    FIRST_LIMIT = 64,
    RECENT_BLOCKS = 64,
    /* A reference to a block takes almost no room, but is deduped in time all the same: early if values repeat much,
       since all threads share the work now; and at the last limit, since deduping needs room for each row. */
    FIRST_BLOCK_LIMIT = 1 << 14,
    LAST_BLOCK_LIMIT = 1 << 22
};

typedef struct {
    Bag bag;
    Piece *spare;
    uint64_t size, limit; /* Of what the bag holds itself. */
    uint64_t block_rows, block_limit;
    const struct Block **recent; /* By hash; NULL until there have been several blocks. */
} Words;

typedef struct {
    Words *words;
    Arena *arena;
    bool emptied;
} Refill;

static bool refill(void *context, const int64_t *ordinals, const uint64_t *counts, size_t count, Error *err) {
    Refill *target = context;
    Words *words = target->words;
    if (!target->emptied) {
        bag_recycle(&words->bag, &words->spare);
        words->size = words->block_rows = 0;
        target->emptied = true;
    }
    words->size += count;
    return bag_add_plain(&words->bag, ordinals, count, &words->spare, target->arena, err);
}

static bool drop_repeats(Words *words, const Slices *in, Arena *scratch, Error *err) {
    Pieces pieces;
    Dedupe how = {
        .take = refill, .context = &(Refill){words, in->arena}, .scratch = scratch, .cancel = in->call->cancel};
    ArenaMark mark = arena_mark(scratch);
    if (!bag_list(&words->bag, type_layout(in->args[0].type), scratch, &pieces, err) ||
        !pieces_dedupe(&pieces, &how, err))
        return false;
    arena_rewind(scratch, mark);
    bool paid = words->size * 2 <= pieces.values;
    words->limit = MAX(words->size * (paid ? 4 : 8), MIN(2 * pieces.values, BATCH_ROWS));
    words->block_limit = MAX(words->limit, paid ? 2 * MIN(pieces.values, LAST_BLOCK_LIMIT / 16) : LAST_BLOCK_LIMIT);
    return true;
}

static bool is_due(const Words *words) {
    return words->size > MAX(words->limit, FIRST_LIMIT) ||
           words->block_rows > MAX(words->block_limit, FIRST_BLOCK_LIMIT);
}

static bool update_words(const Slices *in, Error *err) {
    int64_t buffer[BATCH_ROWS];
    const int64_t *ordinals = vector_ordinals(&in->args[0], buffer);
    Arena scratch = {.budget = in->arena->budget};
    bool ok = true;
    for (uint32_t slice = 0; ok && slice < in->slices; slice++) {
        Words *words = slice_state(in, slice);
        uint32_t begin = slice_begin(in, slice), count = slice_end(in, slice) - begin;
        ok = count == 1 ? bag_add_one(&words->bag, ordinals[begin], &words->spare, in->arena, err)
                        : bag_add_plain(&words->bag, ordinals + begin, count, &words->spare, in->arena, err);
        words->size += count;
        if (ok && is_due(words))
            ok = drop_repeats(words, in, &scratch, err);
    }
    arena_reset(&scratch);
    return ok;
}

/* Series that are read together share their blocks of times. */
static bool is_recent(Words *words, const struct Block *block, Arena *arena) {
    Error ignored;
    if (words->recent == NULL && words->block_rows >= (uint64_t)4 * BATCH_ROWS)
        words->recent = ARENA_ARRAY(arena, const struct Block *, RECENT_BLOCKS, &ignored);
    if (words->recent == NULL || block == NULL)
        return false;
    /* With one slot for each, two blocks that collide would push each other out for every series. */
    const struct Block **pair = &words->recent[hash_word(0, (uintptr_t)block) % (RECENT_BLOCKS / 2) * 2];
    if (pair[0] == block || pair[1] == block)
        return true;
    pair[1] = pair[0];
    pair[0] = block;
    return false;
}

static bool words_from_summary(void *state, Vector *args, uint32_t rows, Arena *arena) {
    Words *words = state;
    if (is_due(words))
        return false;
    if (args->deferred != NULL && is_recent(words, args->deferred->block, arena))
        return true;
    if (bag_add_block(&words->bag, args, arena)) {
        words->block_rows += rows;
        return true;
    }
    if (vector_load(args)->shape != SHAPE_CONSTANT && args->shape != SHAPE_RUNS)
        return false;
    Error ignored; /* After a failure `update` adds the rows again, which does no harm. */
    int64_t buffer[BATCH_ROWS];
    words->size += args->size;
    return bag_add_plain(&words->bag, vector_ordinals(args, buffer), args->size, &words->spare, arena, &ignored);
}

static bool merge_words(void *into, const void *from, const AggregateCall *call, Error *err) {
    bag_splice(&((Words *)into)->bag, &((const Words *)from)->bag);
    return true;
}

/* The state of the function itself. */
typedef struct {
    const AggregateCall *call;
    void *state;
} Inner;

static bool inner_start(const AggregateCall *call, Inner *inner, Error *err) {
    *inner = (Inner){call, arena_zeroed(call->arena, 1, call->function->aggregate->state_size, err)};
    return inner->state != NULL;
}

static bool inner_update(const Inner *inner, Vector *args, size_t rows, Error *err) {
    Slices slice = {.args = args,
                    .rows = (uint32_t)rows,
                    .slices = 1,
                    .ends = &(uint16_t){(uint16_t)rows},
                    .groups = &(uint32_t){0},
                    .states = inner->state,
                    .arena = inner->call->arena,
                    .call = inner->call};
    return inner->call->function->aggregate->update(&slice, err);
}

static bool take_words(void *context, const int64_t *ordinals, const uint64_t *counts, size_t count, Error *err) {
    const Inner *inner = context;
    Layout layout = type_layout(inner->call->arg_type);
    int64_t values[BATCH_ROWS];
    for (size_t i = 0; layout != LAYOUT_INT && i < count; i++)
        values[i] = datum_of_rank(layout, ordinals[i]).i;
    Vector vector = vector_flat(inner->call->arg_type, layout == LAYOUT_INT ? ordinals : values, NULL, (uint32_t)count);
    return inner_update(inner, &vector, count, err);
}

static bool finish_words(const void *state, const AggregateCall *call, Value *out, Error *err) {
    Inner inner;
    Pieces pieces;
    Dedupe how = {
        .take = take_words, .context = &inner, .scratch = call->arena, .pool = call->pool, .cancel = call->cancel};
    ArenaMark mark = arena_mark(call->arena);
    bool ok = inner_start(call, &inner, err) &&
              bag_list(&((const Words *)state)->bag, type_layout(call->arg_type), call->arena, &pieces, err) &&
              pieces_dedupe(&pieces, &how, err) && call->function->aggregate->finish(inner.state, call, out, err);
    if (!type_is_varlen(call->result_type))
        arena_rewind(call->arena, mark);
    return ok;
}

static bool take_tuples(const Inner *inner, TupleType tuple, const Tallied *list, size_t count, Datum *room,
                        Error *err) {
    Vector args[MAX_DECLARED_ARGS];
    uint64_t nulls[MAX_DECLARED_ARGS][MASK_WORDS] = {0};
    for (uint32_t arg = 0; arg < tuple.count; arg++, room += count) {
        for (size_t i = 0; i < count; i++)
            values_store(tuple.types[arg], room, nulls[arg], i,
                         (Value){list[i].entry->values[arg], list[i].entry->nulls >> arg & 1});
        args[arg] =
            vector_flat(tuple.types[arg], room, mask_any(nulls[arg], count) ? nulls[arg] : NULL, (uint32_t)count);
    }
    return inner_update(inner, args, count, err) && cancel_check(inner->call->cancel, err);
}

static bool finish_tuples(const void *state, const AggregateCall *call, Value *out, Error *err) {
    Inner inner;
    Tallied *list = NULL;
    size_t count = 0;
    TupleType tuple = ((const Tally *)state)->tuple;
    if (!inner_start(call, &inner, err) || !tally_list(state, call, &list, &count, err))
        return false;
    Datum *room = arena_alloc(call->arena, MIN(count, BATCH_ROWS) * tuple.count * sizeof *room, err);
    if (room == NULL)
        return false;
    for (size_t done = 0; done < count; done += BATCH_ROWS)
        if (!take_tuples(&inner, tuple, list + done, MIN(count - done, BATCH_ROWS), room, err))
            return false;
    return call->function->aggregate->finish(inner.state, call, out, err);
}

const AggregateClass *distinct_class(const Function *function, Type arg_type) {
    static const AggregateClass words = {.state_size = sizeof(Words),
                                         .holistic = true,
                                         .update = update_words,
                                         .from_summary = words_from_summary,
                                         .merge = merge_words,
                                         .finish = finish_words};
    static const AggregateClass wide_values = {.state_size = sizeof(Tally),
                                               .holistic = true,
                                               .update = tally_update,
                                               .from_summary = tally_from_summary,
                                               .merge = tally_merge,
                                               .finish = finish_tuples};
    static const AggregateClass tuples = {.state_size = sizeof(Tally),
                                          .holistic = true,
                                          .order_matters = true,
                                          .update = tally_update,
                                          .merge = tally_merge,
                                          .finish = finish_tuples};
    if (function->sees_nulls || function->aggregate->order_matters || aggregated_arg_count(function) != 1)
        return &tuples;
    return type_width(arg_type) == 8 ? &words : &wide_values;
}
