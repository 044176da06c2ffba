/* Gives an aggregate all the rows of a frame. That is best where the frame is the whole partition, and the last resort
 * for a holistic aggregate whose frame moves. */
#include "sql/exec/window/call.h"

static bool add_rows(const SpanCall *call, char *state, size_t begin, size_t end, Arena *arena, Error *err) {
    for (size_t batches = 1; begin < end; begin += BATCH_ROWS, batches++) {
        uint16_t rows = (uint16_t)MIN(end - begin, BATCH_ROWS);
        Slices slice = {
            .rows = rows, .slices = 1, .ends = &rows, .groups = &(uint32_t){0}, .states = state, .arena = arena};
        if (!update_states(call, slice, begin, err) ||
            (batches % 16 == 0 && !cancel_check(call->plan->aggregate_call.cancel, err)))
            return false;
    }
    return true;
}

static void *state_of_rows(const SpanCall *call, const RowRange *ranges, size_t count, Arena *arena, Error *err) {
    char *state = arena_zeroed(arena, 1, state_stride(call), err);
    for (size_t i = 0; state != NULL && i < count; i++)
        if (!add_rows(call, state, ranges[i].begin, ranges[i].end, arena, err))
            return NULL;
    return state;
}

/* Leaves the result's text in `arena`, and nothing more in `scratch`. */
static bool result_of_state(const SpanCall *call, const void *state, Arena *scratch, Arena *arena, Value *out,
                            Error *err) {
    ArenaMark mark = arena_mark(scratch);
    AggregateCall aggregate_call = aggregate_call_in(call, scratch);
    *out = (Value){0};
    bool ok = call->plan->aggregate->finish(state, &aggregate_call, out, err) &&
              value_keep(call->plan->result_type, out, arena, err);
    arena_rewind(scratch, mark);
    return ok;
}

static bool aggregate_rows(const SpanCall *call, const RowRange *ranges, size_t count, Arena *scratch, Arena *arena,
                           Value *out, Error *err) {
    ArenaMark mark = arena_mark(scratch);
    void *state = state_of_rows(call, ranges, count, scratch, err);
    bool ok = state != NULL && result_of_state(call, state, scratch, arena, out, err);
    arena_rewind(scratch, mark);
    return ok;
}

/* Whole partitions */

typedef struct {
    const SpanCall *call;
    void **states; /* For each stripe. */
} Stripes;

static bool aggregate_stripe(void *context, Worker *worker, size_t stripe, Error *err) {
    const Stripes *stripes = context;
    const SpanCall *call = stripes->call;
    RowRange rows = {(uint32_t)(stripe * STRIPE_ROWS), (uint32_t)stripe_end(stripe, call->rows)};
    stripes->states[stripe] = state_of_rows(call, &rows, 1, &call->span->arenas[worker->index].arena, err);
    return stripes->states[stripe] != NULL;
}

static bool aggregate_shared_partition(const SpanCall *call, Value *out, Error *err) {
    const Span *span = call->span;
    size_t count = MAX(divide_up(call->rows, STRIPE_ROWS), 1);
    Stripes stripes = {call, ARENA_ARRAY(span->arena, void *, count, err)};
    AggregateCall aggregate_call = aggregate_call_in(call, span->arena);
    aggregate_call.pool = span->runner.op->query->pool;
    if (stripes.states == NULL || !run_tasks(span->runner, count, aggregate_stripe, &stripes, err))
        return false;
    for (size_t i = 1; i < count; i++)
        if (!call->plan->aggregate->merge(stripes.states[0], stripes.states[i], &aggregate_call, err))
            return false;
    return call->plan->aggregate->finish(stripes.states[0], &aggregate_call, out, err);
}

static bool prepare_partitions(SpanCall *call, Error *err) {
    const Span *span = call->span;
    Vector *results = call->prepared = ARENA_NEW(span->arena, Vector, err);
    if (results == NULL ||
        !column_create(call->plan->result_type, span->partition_count, true, span->arena, results, err))
        return false;
    for (size_t i = 0; i < span->partition_count; i++) {
        Value value = {0};
        RowRange rows = counted_partition(call, i);
        if (!(span->runner.alone == NULL
                  ? aggregate_shared_partition(call, &value, err)
                  : aggregate_rows(call, &rows, 1, &span->runner.alone->scratch, span->arena, &value, err)))
            return false;
        column_store(results, i, value);
    }
    return column_finish(results);
}

static bool compute_partitions(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                               Error *err) {
    const uint32_t *starts = call->span->partitions;
    uint32_t partitions[BATCH_ROWS], count = 0;
    uint16_t *ends = arena_alloc(arena, places->count * sizeof *ends, err);
    if (ends == NULL)
        return false;
    for (uint32_t i = places->first_partition; starts[i] < places->begin + places->count; i++, count++) {
        partitions[count] = i;
        ends[count] = (uint16_t)MIN(starts[i + 1] - places->begin, places->count);
    }
    if (!column_gather(call->prepared, partitions, count, arena, out, err))
        return false;
    column_make_runs(out, ends, count);
    return true;
}

/* Frames that move */

/* A frame that only has more rows than the one before it takes over that one's state. */
static bool compute_growing_frames(const SpanCall *call, const Places *places, Frames *frames, Arena *arena,
                                   Vector *out, Error *err) {
    Arena scratch = {.budget = arena->budget};
    Value value = {0};
    char *state = NULL;
    bool ok = column_create(call->plan->result_type, frames->count, true, arena, out, err);
    for (size_t i = 0; ok && i < frames->count; i++) {
        if (i == 0 || frames->begin[i] != frames->begin[i - 1] || frames->end[i] < frames->end[i - 1]) {
            arena_rewind(&scratch, (ArenaMark){0});
            ok = (state = state_of_rows(call, &(RowRange){frames->begin[i], frames->end[i]}, 1, &scratch, err)) != NULL;
        } else {
            ok = add_rows(call, state, MAX(frames->begin[i], frames->end[i - 1]), frames->end[i], &scratch, err);
        }
        if (ok && !frame_repeats(frames, i))
            ok = cancel_check(call->plan->aggregate_call.cancel, err) &&
                 result_of_state(call, state, &scratch, arena, &value, err);
        column_store(out, i, value);
    }
    arena_reset(&scratch);
    return ok && column_finish(out);
}

static bool compute_each_frame(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                               Error *err) {
    Arena scratch = {.budget = arena->budget};
    Value value = {0};
    bool ok = column_create(call->plan->result_type, frames->count, true, arena, out, err);
    Frames split[FRAME_PARTS];
    bool has_gap = call->plan->call.exclusion != EXCLUDE_NONE;
    if (has_gap)
        frames_split(call, places, frames, split);
    const Frames *parts = has_gap ? split : frames;
    size_t count = has_gap ? FRAME_PARTS : 1;
    for (size_t i = 0; ok && i < frames->count; i++) {
        RowRange ranges[FRAME_PARTS];
        bool repeats = true;
        for (size_t part = 0; part < count; part++) {
            ranges[part] = (RowRange){parts[part].begin[i], parts[part].end[i]};
            repeats &= frame_repeats(&parts[part], i);
        }
        if (!repeats)
            ok = cancel_check(call->plan->aggregate_call.cancel, err) &&
                 aggregate_rows(call, ranges, count, &scratch, arena, &value, err);
        column_store(out, i, value);
    }
    arena_reset(&scratch);
    return ok && column_finish(out);
}

const WindowClass whole_partition_window = {.prepare = prepare_partitions, .compute = compute_partitions};
const WindowClass growing_window = {.uses_frames = true, .compute = compute_growing_frames};
const WindowClass recomputing_window = {.uses_frames = true, .compute = compute_each_frame};
