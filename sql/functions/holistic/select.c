/* A sample gives two values that very likely have the rank between them. One pass counts what lies below, and keeps
 * what lies between; pieces that are wholly on one side are never decoded. What was kept is searched in the same way,
 * until it fits in the cache. If the sample misled, the pass is repeated with a wider range. */
#include "sql/functions/holistic/select.h"
#include "storage/base/vector_kernels.h"
#include <math.h>

enum {
    COPY_MAX = 1 << 16,
    SAMPLE_SIZE = 4096,
    SAMPLED_PIECES_MAX = 256,
    PIECES_FOR_EACH_SAMPLED = 16,
    TASK_PIECES = 256,
    SHARED_MIN = 1 << 22 /* With fewer values, one thread does it all. */
};

typedef struct {
    _Alignas(CACHE_LINE) Arena *arena;
    Arena own_arena;
    Census census;
    Bag kept;
} Sifter;

typedef struct {
    const Pieces *pieces;
    const Cancel *cancel;
    int64_t low, high;
    Sifter *sifters;
} Pass;

typedef struct {
    int64_t *values, *spare;
    size_t count;
    double worth; /* How many independent draws it is worth: values from one piece tend to be alike. */
} Sample;

static bool select_in_copy(const Pieces *pieces, uint64_t rank, Arena *arena, Selected *out, Error *err) {
    int64_t *values = arena_alloc(arena, pieces->values * sizeof *values, err), buffer[BATCH_ROWS];
    if (values == NULL)
        return false;
    for (size_t i = 0, done = 0; i < pieces->count; done += pieces->items[i++]->count)
        memcpy(values + done, pieces_read(pieces, i, buffer), pieces->items[i]->count * sizeof *values);
    *out = holistic_kernels()->select(values, pieces->values, rank);
    return true;
}

/* Picks pieces at even steps through the values, so that each value is as likely to be drawn. */
static bool draw_sample(const Pieces *pieces, Arena *arena, Sample *sample, Error *err) {
    size_t draws = MIN(MAX(pieces->count / PIECES_FOR_EACH_SAMPLED, 16), SAMPLED_PIECES_MAX),
           each = SAMPLE_SIZE / draws;
    int64_t *values = arena_alloc(arena, sizeof *values * 2 * SAMPLE_SIZE, err), buffer[BATCH_ROWS];
    if (values == NULL)
        return false;
    *sample = (Sample){values, values + SAMPLE_SIZE, draws * each, 8.0 * (double)draws};
    for (size_t draw = 0, index = 0, end = pieces->items[0]->count; draw < draws; draw++) {
        while (end <= (2 * draw + 1) * pieces->values / (2 * draws))
            end += pieces->items[++index]->count;
        const int64_t *piece = pieces_read(pieces, index, buffer);
        for (size_t i = 0, count = pieces->items[index]->count; i < each; i++)
            *values++ = piece[(2 * i + 1) * count / (2 * each)];
    }
    return true;
}

static int64_t sample_quantile(const Sample *sample, double share) {
    if (share <= 0 || share >= 1)
        return share <= 0 ? INT64_MIN : INT64_MAX;
    memcpy(sample->spare, sample->values, sample->count * sizeof *sample->values);
    return holistic_kernels()->select(sample->spare, sample->count, (size_t)(share * (double)sample->count)).at;
}

static void add_census(Census *into, Census from) {
    *into = (Census){into->below_low + from.below_low, into->up_to_low + from.up_to_low,
                     into->below_high + from.below_high, into->up_to_high + from.up_to_high};
}

static bool sift_pieces(void *context, size_t task, size_t worker, Error *err) {
    const Pass *pass = context;
    Sifter *sifter = &pass->sifters[worker];
    int64_t buffer[BATCH_ROWS], kept[BATCH_ROWS + KERNEL_SLACK];
    for (size_t i = task * TASK_PIECES; i < MIN((task + 1) * TASK_PIECES, pass->pieces->count); i++) {
        const Piece *piece = pass->pieces->items[i];
        int64_t min = INT64_MIN, max = INT64_MAX;
        if (piece->kind != PIECE_PLAIN)
            piece_bounds(piece, &min, &max);
        if (max < pass->low)
            add_census(&sifter->census, (Census){piece->count, piece->count, piece->count, piece->count});
        if (max < pass->low || min > pass->high)
            continue;
        size_t count = holistic_kernels()->sift(pieces_read(pass->pieces, i, buffer), piece->count, pass->low,
                                                pass->high, &sifter->census, kept);
        if (!bag_add_plain(&sifter->kept, kept, count, NULL, sifter->arena, err))
            return false;
    }
    return cancel_check(pass->cancel, err);
}

/* `rank` and `rank + 1` are both among the values from `low` to `high`. */
static bool select_within(const Pass *pass, const Sifter *all, uint64_t rank, const AggregateCall *call, Selected *out,
                          Error *err) {
    Census census = all->census;
    Selected inner = {0};
    if (rank + 1 >= census.up_to_low && rank < census.below_high && census.below_high > census.up_to_low) {
        Pieces kept;
        if (!bag_list(&all->kept, LAYOUT_INT, call->arena, &kept, err) ||
            !pieces_select(&kept, MAX(rank, census.up_to_low) - census.up_to_low, call, &inner, err))
            return false;
    }
    inner.next = rank < census.up_to_low ? inner.at : inner.next;
    out->at = rank < census.up_to_low ? pass->low : rank < census.below_high ? inner.at : pass->high;
    out->next = rank + 1 < census.up_to_low ? pass->low : rank + 1 < census.below_high ? inner.next : pass->high;
    return true;
}

static bool try_range(Pass *pass, uint64_t rank, const AggregateCall *call, bool *found, Selected *out, Error *err) {
    Pool *pool = pass->pieces->values >= SHARED_MIN ? call->pool : NULL;
    size_t workers = pool_size(pool);
    ArenaMark mark = arena_mark(call->arena);
    Sifter *sifters = pass->sifters = arena_lines(call->arena, workers, sizeof(Sifter), err);
    if (sifters == NULL)
        return false;
    for (size_t i = 0; i < workers; i++) {
        sifters[i].own_arena.budget = call->arena->budget;
        sifters[i].arena = i == 0 ? call->arena : &sifters[i].own_arena;
    }
    bool ok = pool_run(pool, divide_up(pass->pieces->count, TASK_PIECES), sift_pieces, pass, err);
    for (size_t i = 1; i < workers; i++) {
        add_census(&sifters[0].census, sifters[i].census);
        bag_splice(&sifters[0].kept, &sifters[i].kept);
    }
    Census census = sifters[0].census;
    *found = rank >= census.below_low && MIN(rank + 2, pass->pieces->values) <= census.up_to_high;
    ok = ok && (!*found || select_within(pass, sifters, rank, call, out, err));
    for (size_t i = 1; i < workers; i++)
        arena_reset(&sifters[i].own_arena);
    arena_rewind(call->arena, mark);
    return ok;
}

bool pieces_select(const Pieces *pieces, uint64_t rank, const AggregateCall *call, Selected *out, Error *err) {
    if (pieces->values <= COPY_MAX)
        return select_in_copy(pieces, rank, call->arena, out, err);
    Sample sample;
    if (!draw_sample(pieces, call->arena, &sample, err))
        return false;
    double share = ((double)rank + 0.5) / (double)pieces->values;
    double margin = 3 * sqrt(share * (1 - share) / sample.worth) + 2 / sample.worth;
    Pass pass = {.pieces = pieces, .cancel = call->cancel};
    for (bool found = false; !found; margin *= 3) {
        pass.low = sample_quantile(&sample, share - margin);
        pass.high = sample_quantile(&sample, share + margin);
        if (share - margin <= 0 && share + margin >= 1) /* This would keep everything, and never end. */
            return select_in_copy(pieces, rank, call->arena, out, err);
        if (!try_range(&pass, rank, call, &found, out, err))
            return false;
    }
    return true;
}
