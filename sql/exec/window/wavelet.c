#include "sql/exec/window/wavelet.h"

typedef struct {
    uint32_t *numbers, *moved;
    uint32_t count, zeros;
    unsigned bit;
    RankedBits *level;
    uint32_t *ones; /* For each stripe: how many it has, and then how many come before it. */
} Builder;

static bool extract_stripe(void *context, Worker *worker, size_t stripe, Error *err) {
    const Builder *builder = context;
    size_t begin = stripe * STRIPE_ROWS;
    builder->ones[stripe] =
        window_kernels()->extract_bit(builder->numbers + begin, stripe_end(stripe, builder->count) - begin,
                                      builder->bit, builder->level + begin / 32);
    return true;
}

static bool move_stripe(void *context, Worker *worker, size_t stripe, Error *err) {
    const Builder *builder = context;
    size_t begin = stripe * STRIPE_ROWS;
    uint32_t ones = builder->ones[stripe];
    window_kernels()->split_by_bit(builder->numbers + begin, stripe_end(stripe, builder->count) - begin,
                                   builder->level + begin / 32, ones, builder->moved + begin - ones,
                                   builder->moved + builder->zeros + ones);
    return true;
}

bool wavelet_build(const Span *span, uint32_t *numbers, uint32_t count, Wavelet *out, Error *err) {
    size_t stripes = divide_up(count, STRIPE_ROWS);
    Builder builder = {.numbers = numbers, .count = count};
    if ((builder.moved = arena_alloc(span->arena, count * sizeof *numbers, err)) == NULL ||
        (builder.ones = ARENA_ARRAY(span->arena, uint32_t, stripes + 1, err)) == NULL)
        return false;
    out->bits = bit_width(count);
    for (builder.bit = out->bits; builder.bit-- > 0;) {
        builder.level = out->levels[builder.bit] = arena_alloc(span->arena, (count / 32 + 1) * sizeof(RankedBits), err);
        if (builder.level == NULL || !run_tasks(span->runner, stripes, extract_stripe, &builder, err))
            return false;
        builder.zeros = out->zeros[builder.bit] = count - counts_to_places(builder.ones, stripes);
        if (count % 32 == 0)
            builder.level[count / 32] = (RankedBits){.before = count - builder.zeros};
        if (!run_tasks(span->runner, stripes, move_stripe, &builder, err))
            return false;
        uint32_t *spent = builder.numbers;
        builder.numbers = builder.moved;
        builder.moved = spent;
    }
    return true;
}

void wavelet_nth(const Wavelet *wavelet, Frames *frames, uint32_t *nths, uint32_t *out) {
    memset(out, 0, frames->count * sizeof *out);
    for (unsigned bit = wavelet->bits; bit-- > 0;)
        window_kernels()->descend_to_nth(wavelet->levels[bit], wavelet->zeros[bit], frames, nths, out);
}

void wavelet_count_below(const Wavelet *wavelet, Frames *frames, const uint32_t *limits, uint32_t *out) {
    memset(out, 0, frames->count * sizeof *out);
    for (unsigned bit = wavelet->bits; bit-- > 0;)
        window_kernels()->descend_to_limit(wavelet->levels[bit], wavelet->zeros[bit], bit, frames, limits, out);
}
