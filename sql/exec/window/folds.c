/* Aggregates that can be combined but not taken apart again, in constant time for each row however wide the frame.
 *
 * Neighbouring frames share a row: the pivot. The part of each frame before the pivot is folded going backwards, the
 * part after it going forwards, and each reuses its neighbour's. What they all have in common comes from a tree, so a
 * batch needs nothing from the one before it. Nothing is ever subtracted, so doubles keep their accuracy. */
#include "sql/exec/window/call.h"
#include "sql/functions/holistic/bag.h"
#include "sql/functions/holistic/holistic_kernels.h"

enum { FANOUT = 64, MAX_LEVELS = 6 };

/* It is a constant in every caller, so that each is compiled to loops of its own. A cell is an ordinal, a double or a
 * state. */
typedef enum { CELL_LEAST, CELL_GREATEST, CELL_SUM, CELL_STATE } CellKind;

typedef struct {
    const SpanCall *call;
    CellKind kind;
    size_t cell_size;
    char *levels[MAX_LEVELS]; /* The first has a cell for each row, the next for each whole FANOUT of those. */
    size_t level;             /* The one being built. */
} Tree;

typedef struct {
    const Tree *tree;
    AggregateCall call;
    Error *err;
} Folder;

static ALWAYS_INLINE size_t cell_size(CellKind kind, const Tree *tree) {
    return kind == CELL_STATE ? tree->cell_size : 8;
}

static ALWAYS_INLINE void clear(CellKind kind, const Tree *tree, void *cell) {
    if (kind == CELL_STATE)
        memset(cell, 0, tree->cell_size);
    else if (kind == CELL_SUM)
        *(double *)cell = 0;
    else
        *(int64_t *)cell = kind == CELL_LEAST ? INT64_MAX : INT64_MIN;
}

static ALWAYS_INLINE bool combine(CellKind kind, const Folder *folder, void *cell, const void *later) {
    switch (kind) {
    case CELL_LEAST: *(int64_t *)cell = MIN(*(int64_t *)cell, *(const int64_t *)later); return true;
    case CELL_GREATEST: *(int64_t *)cell = MAX(*(int64_t *)cell, *(const int64_t *)later); return true;
    case CELL_SUM: *(double *)cell += *(const double *)later; return true;
    default: return folder->tree->call->plan->aggregate->merge(cell, later, &folder->call, folder->err);
    }
}

static ALWAYS_INLINE bool combine_cells(CellKind kind, const Folder *folder, void *cell, size_t level, size_t begin,
                                        size_t end) {
    const char *cells = folder->tree->levels[level];
    for (size_t i = begin; i < end; i++)
        if (!combine(kind, folder, cell, cells + i * cell_size(kind, folder->tree)))
            return false;
    return true;
}

static bool combine_level(const Folder *folder, void *cell, size_t level, size_t begin, size_t end) {
    switch (folder->tree->kind) {
    case CELL_LEAST: return combine_cells(CELL_LEAST, folder, cell, level, begin, end);
    case CELL_GREATEST: return combine_cells(CELL_GREATEST, folder, cell, level, begin, end);
    case CELL_SUM: return combine_cells(CELL_SUM, folder, cell, level, begin, end);
    default: return combine_cells(CELL_STATE, folder, cell, level, begin, end);
    }
}

static bool combine_through_tree(const Folder *folder, void *cell, size_t level, size_t begin, size_t end) {
    size_t first = divide_up(begin, FANOUT), last = end / FANOUT;
    if (first >= last)
        return combine_level(folder, cell, level, begin, end);
    return combine_level(folder, cell, level, begin, first * FANOUT) &&
           combine_through_tree(folder, cell, level + 1, first, last) &&
           combine_level(folder, cell, level, last * FANOUT, end);
}

static ALWAYS_INLINE bool combine_rows(CellKind kind, const Folder *folder, void *cell, size_t begin, size_t end) {
    if (LIKELY(end - begin == 1))
        return combine(kind, folder, cell, folder->tree->levels[0] + begin * cell_size(kind, folder->tree));
    return begin == end || combine_through_tree(folder, cell, 0, begin, end);
}

/* Building */

static bool make_states(const Tree *tree, size_t begin, size_t end, Arena *arena, Error *err) {
    uint32_t groups[BATCH_ROWS];
    for (uint32_t i = 0; i < MIN(end - begin, BATCH_ROWS); i++)
        groups[i] = i;
    for (; begin < end; begin += BATCH_ROWS) {
        uint32_t rows = (uint32_t)MIN(end - begin, BATCH_ROWS);
        char *states = memset(tree->levels[0] + begin * tree->cell_size, 0, rows * tree->cell_size);
        Slices slices = {.rows = rows, .slices = rows, .groups = groups, .states = states, .arena = arena};
        if (!update_states(tree->call, slices, begin, err))
            return false;
    }
    return true;
}

static size_t level_size(const Tree *tree, size_t level) {
    return (size_t)tree->call->rows >> level * bit_width(FANOUT - 1);
}

/* Makes a stripe of the level's cells, if they are rows', and their part of the level above. */
static bool build_stripe(void *context, Worker *worker, size_t stripe, Error *err) {
    const Tree *tree = context;
    const Vector *arg = &tree->call->args[0];
    Arena *arena = &tree->call->span->arenas[worker->index].arena;
    size_t begin = stripe * STRIPE_ROWS, end = stripe_end(stripe, level_size(tree, tree->level));
    if (tree->level == 0 && tree->kind == CELL_STATE && !make_states(tree, begin, end, arena, err))
        return false;
    if (tree->level == 0 && tree->kind != CELL_STATE && tree->levels[0] != arg->values)
        holistic_kernels()->to_ordinals(type_layout(arg->type), (const int64_t *)arg->values + begin, end - begin,
                                        (int64_t *)tree->levels[0] + begin);
    Folder folder = {tree, aggregate_call_in(tree->call, arena), err};
    for (size_t i = begin / FANOUT; i < end / FANOUT; i++) {
        void *cell = tree->levels[tree->level + 1] + i * tree->cell_size;
        clear(tree->kind, tree, cell);
        if (!combine_level(&folder, cell, tree->level, i * FANOUT, (i + 1) * FANOUT))
            return false;
    }
    return true;
}

static bool build_tree(SpanCall *call, CellKind kind, Error *err) {
    const Span *span = call->span;
    Tree *tree = call->prepared = ARENA_NEW(span->arena, Tree, err);
    if (tree == NULL)
        return false;
    *tree = (Tree){call, kind, kind == CELL_STATE ? state_stride(call) : 8};
    bool rows_are_cells = kind == CELL_SUM || (kind != CELL_STATE && type_layout(call->args[0].type) == LAYOUT_INT);
    tree->levels[0] = (char *)call->args[0].values;
    for (size_t level = rows_are_cells; level < MAX_LEVELS; level++)
        if ((tree->levels[level] = arena_alloc(span->arena, level_size(tree, level) * tree->cell_size, err)) == NULL)
            return false;
    for (; tree->level + 1 < MAX_LEVELS && level_size(tree, tree->level) > 0; tree->level++)
        if (!run_tasks(span->runner, divide_up(level_size(tree, tree->level), STRIPE_ROWS), build_stripe, tree, err))
            return false;
    return true;
}

/* Folding */

/* The last frame that can share the pivot at which frame `first` ends. */
static size_t last_sharing(const Frames *frames, size_t first) {
    size_t last = first;
    while (last + 1 < frames->count && frames->begin[last + 1] <= frames->end[first] &&
           frames->begin[last + 1] >= frames->begin[last] && frames->end[last + 1] >= frames->end[last])
        last++;
    return last;
}

/* `cells` gets one for each frame. `after` is room for one more. */
static ALWAYS_INLINE bool fold_frames(CellKind kind, const Folder *folder, const Frames *frames, char *cells,
                                      void *after) {
    size_t size = cell_size(kind, folder->tree);
    bool ok = true;
    for (size_t first = 0, last = 0; ok && first < frames->count; first = last + 1) {
        last = last_sharing(frames, first);
        for (size_t i = last + 1, edge = frames->end[first]; ok && i-- > first; edge = frames->begin[i]) {
            clear(kind, folder->tree, cells + i * size);
            ok = combine_rows(kind, folder, cells + i * size, frames->begin[i], edge) &&
                 (i == last || combine(kind, folder, cells + i * size, cells + (i + 1) * size));
        }
        clear(kind, folder->tree, after);
        for (size_t i = first + 1; ok && i <= last; i++)
            ok = combine_rows(kind, folder, after, frames->end[i - 1], frames->end[i]) &&
                 combine(kind, folder, cells + i * size, after);
    }
    return ok;
}

static bool compute_extremes(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                             Error *err) {
    Folder folder = {.tree = call->prepared};
    int64_t after = 0;
    if (!result_for_frames(call->plan->result_type, frames, arena, out, err))
        return false;
    int64_t *values = (int64_t *)out->values;
    if (folder.tree->kind == CELL_LEAST)
        fold_frames(CELL_LEAST, &folder, frames, (char *)values, &after);
    else
        fold_frames(CELL_GREATEST, &folder, frames, (char *)values, &after);
    Layout layout = type_layout(out->type);
    for (size_t i = 0; (layout != LAYOUT_INT || out->nulls != NULL) && i < frames->count; i++)
        values[i] = vector_is_null(out, i) ? 0 : datum_of_rank(layout, values[i]).i;
    return true;
}

static bool compute_sums(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                         Error *err) {
    double after = 0;
    return result_for_frames(TYPE_DOUBLE, frames, arena, out, err) &&
           fold_frames(CELL_SUM, &(Folder){.tree = call->prepared}, frames, (char *)out->values, &after);
}

static bool compute_means(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                          Error *err) {
    if (!compute_sums(call, places, frames, arena, out, err))
        return false;
    window_kernels()->means((void *)out->values, false, frames);
    return true;
}

/* `states` has room for two for each frame, and one more. The first half gets the result. */
static bool fold_around_gaps(const Folder *folder, const Places *places, const Frames *frames, char *states) {
    size_t size = folder->tree->cell_size;
    char *later = states + frames->count * size, *after = later + frames->count * size;
    Frames parts[FRAME_PARTS];
    frames_split(folder->tree->call, places, frames, parts);
    for (size_t part = 0; part < FRAME_PARTS; part++) {
        if (!fold_frames(CELL_STATE, folder, &parts[part], part == 0 ? states : later, after))
            return false;
        for (size_t i = 0; part > 0 && i < frames->count; i++)
            if (!combine(CELL_STATE, folder, states + i * size, later + i * size))
                return false;
    }
    return true;
}

static bool compute_states(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                           Error *err) {
    Folder folder = {call->prepared, aggregate_call_in(call, arena), err};
    size_t size = folder.tree->cell_size;
    bool has_gap = call->plan->call.exclusion != EXCLUDE_NONE;
    char *states = arena_alloc(arena, ((size_t)frames->count * (1 + has_gap) + 1) * size, err);
    if (states == NULL || !column_create(call->plan->result_type, frames->count, true, arena, out, err) ||
        !(has_gap ? fold_around_gaps(&folder, places, frames, states)
                  : fold_frames(CELL_STATE, &folder, frames, states, states + frames->count * size)))
        return false;
    for (size_t i = 0; i < frames->count; i++) {
        Value value = {0};
        if (!call->plan->aggregate->finish(states + i * size, &folder.call, &value, err))
            return false;
        column_store(out, i, value);
    }
    return column_finish(out);
}

static bool prepare_min(SpanCall *call, Error *err) { return build_tree(call, CELL_LEAST, err); }
static bool prepare_max(SpanCall *call, Error *err) { return build_tree(call, CELL_GREATEST, err); }
static bool prepare_sum(SpanCall *call, Error *err) { return build_tree(call, CELL_SUM, err); }
static bool prepare_states(SpanCall *call, Error *err) { return build_tree(call, CELL_STATE, err); }

const WindowClass min_window = {.uses_frames = true, .prepare = prepare_min, .compute = compute_extremes};
const WindowClass max_window = {.uses_frames = true, .prepare = prepare_max, .compute = compute_extremes};
const WindowClass float_sum_window = {.uses_frames = true, .prepare = prepare_sum, .compute = compute_sums};
const WindowClass float_mean_window = {.uses_frames = true, .prepare = prepare_sum, .compute = compute_means};
const WindowClass merging_window = {.uses_frames = true, .prepare = prepare_states, .compute = compute_states};
