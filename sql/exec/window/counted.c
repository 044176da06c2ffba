/* Closes up the rows that count for a call, so that no method need look at a filter or a NULL. */
#include "sql/exec/window/call.h"

static uint32_t closed_arg_count(const CallPlan *plan) { return plan->aggregate != NULL ? plan->call.args.count : 1; }

typedef struct {
    SpanCall *call;
    const Vector *filter; /* Or NULL. */
    uint64_t *mask;
    uint32_t *places; /* For each stripe: how many of its rows count, and then where the first goes. */
    RankedBits *counted;
    Vector closed[MAX_DECLARED_ARGS];
} Closing;

static bool mark_stripe(void *context, Worker *worker, size_t stripe, Error *err) {
    const Closing *closing = context;
    const CallPlan *plan = closing->call->plan;
    size_t begin = stripe * STRIPE_ROWS, count = stripe_end(stripe, closing->call->span->count) - begin;
    uint64_t *mask = closing->mask + begin / 64;
    if (closing->filter == NULL)
        mask_fill(mask, count);
    for (size_t i = 0; closing->filter != NULL && i < count; i++)
        mask[i / 64] |= (uint64_t)(((const int64_t *)closing->filter->values)[begin + i] != 0) << i % 64;
    for (uint32_t arg = 0; !plan->call.function->sees_nulls && arg < closed_arg_count(plan); arg++) {
        const uint64_t *nulls = closing->call->args[arg].nulls;
        for (size_t word = 0; nulls != NULL && word < mask_words(count); word++)
            mask[word] &= ~nulls[begin / 64 + word];
    }
    closing->places[stripe] = mask_count(mask, count);
    return true;
}

static bool close_stripe(void *context, Worker *worker, size_t stripe, Error *err) {
    Closing *closing = context;
    size_t begin = stripe * STRIPE_ROWS, end = stripe_end(stripe, closing->call->span->count);
    for (size_t block = begin / 32, before = closing->places[stripe]; block < divide_up(end, 32); block++) {
        closing->counted[block] =
            (RankedBits){(uint32_t)(closing->mask[block / 2] >> block % 2 * 32), (uint32_t)before};
        before += (size_t)__builtin_popcount(closing->counted[block].bits);
    }
    for (uint32_t arg = 0; arg < closed_arg_count(closing->call->plan); arg++) {
        size_t words = type_width(closing->closed[arg].type) / 8;
        const uint64_t *from = closing->call->args[arg].values;
        uint64_t *to = (uint64_t *)closing->closed[arg].values + closing->places[stripe] * words;
        for (size_t word = begin / 64; word < mask_words(end); word++) {
            for (uint64_t bits = closing->mask[word]; bits != 0; bits &= bits - 1, to += words) {
                const uint64_t *value = from + (word * 64 + (size_t)__builtin_ctzll(bits)) * words;
                to[0] = value[0];
                to[words - 1] = value[words - 1];
            }
        }
    }
    return true;
}

/* Only for a function that sees NULLs. */
static void carry_nulls(const Closing *closing, const Vector *from, Vector *to) {
    FOR_MASK (row, from->nulls, from->size) {
        uint32_t place = (uint32_t)row;
        window_kernels()->rank(closing->counted, &place, 1);
        if (mask_get(closing->mask, row))
            mask_set((uint64_t *)to->nulls, place);
    }
}

static bool close_up(Closing *closing, size_t stripes, Error *err) {
    SpanCall *call = closing->call;
    const Span *span = call->span;
    uint32_t arg_count = closed_arg_count(call->plan);
    if ((closing->counted = arena_alloc(span->arena, (span->count / 32 + 1) * sizeof(RankedBits), err)) == NULL)
        return false;
    closing->counted[span->count / 32] = (RankedBits){.before = call->rows};
    for (uint32_t i = 0; i < arg_count; i++) {
        bool with_nulls = call->plan->call.function->sees_nulls && call->args[i].nulls != NULL;
        if (!column_create(call->args[i].type, call->rows, with_nulls, span->arena, &closing->closed[i], err))
            return false;
    }
    if (!run_tasks(span->runner, stripes, close_stripe, closing, err))
        return false;
    for (uint32_t i = 0; i < arg_count; i++) {
        if (closing->closed[i].nulls != NULL)
            carry_nulls(closing, &call->args[i], &closing->closed[i]);
        call->args[i].values = closing->closed[i].values;
        call->args[i].nulls = closing->closed[i].nulls;
        call->args[i].size = call->rows;
    }
    call->counted = closing->counted;
    return true;
}

bool drop_uncounted_rows(SpanCall *call, Error *err) {
    const Span *span = call->span;
    const WindowCall *written = &call->plan->call;
    bool needed = written->filtered;
    for (uint32_t i = 0; call->plan->aggregate != NULL && i < written->args.count; i++)
        needed |= call->args[i].nulls != NULL && !written->function->sees_nulls;
    if (!needed)
        return true;
    size_t stripes = divide_up(span->count, STRIPE_ROWS);
    Closing closing = {.call = call, .filter = written->filtered ? &span->columns[call->plan->filter] : NULL};
    if ((closing.mask = ARENA_ARRAY(span->arena, uint64_t, mask_words(span->count), err)) == NULL ||
        (closing.places = ARENA_ARRAY(span->arena, uint32_t, stripes + 1, err)) == NULL ||
        !run_tasks(span->runner, stripes, mark_stripe, &closing, err))
        return false;
    call->rows = counts_to_places(closing.places, stripes);
    return close_up(&closing, stripes, err);
}

RowRange counted_range(const SpanCall *call, uint32_t begin, uint32_t end) {
    uint32_t edges[] = {begin, end};
    if (call->counted != NULL)
        window_kernels()->rank(call->counted, edges, 2);
    return (RowRange){edges[0], edges[1]};
}
