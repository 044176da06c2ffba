/* The functions that exist only over a window: those that rank a row, and those that fetch another row's value. */
#include "sql/exec/window/call.h"
#include "sql/functions/tables.h"

/* Ranking */

static int64_t *rank_result(const SpanCall *call, const Places *places, Arena *arena, Vector *out, Error *err) {
    if (!column_create(TYPE_BIGINT, places->count, false, arena, out, err))
        return NULL;
    out->bounded = true;
    out->min = 1;
    out->max = call->span->count;
    return (int64_t *)out->values;
}

static uint32_t rows_before_peers(const SpanCall *call, const Places *places, size_t i) {
    return call->span->groups[places->group[i]] - places->partition_begin[i];
}

static uint32_t partition_size(const Places *places, size_t i) {
    return places->partition_end[i] - places->partition_begin[i];
}

static bool row_number(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                       Error *err) {
    int64_t *values = rank_result(call, places, arena, out, err);
    for (uint32_t i = 0; values != NULL && i < places->count; i++)
        values[i] = places->begin + i - places->partition_begin[i] + 1;
    return values != NULL;
}

static bool rank(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out, Error *err) {
    int64_t *values = rank_result(call, places, arena, out, err);
    for (size_t i = 0; values != NULL && i < places->count; i++)
        values[i] = rows_before_peers(call, places, i) + 1;
    return values != NULL;
}

static bool dense_rank(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                       Error *err) {
    int64_t *values = rank_result(call, places, arena, out, err);
    for (size_t i = 0; values != NULL && i < places->count; i++)
        values[i] = places->group[i] - places->group_begin[i] + 1;
    return values != NULL;
}

static bool percent_rank(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                         Error *err) {
    if (!column_create(TYPE_DOUBLE, places->count, false, arena, out, err))
        return false;
    for (size_t i = 0; i < places->count; i++)
        ((double *)out->values)[i] = (double)rows_before_peers(call, places, i) / MAX(partition_size(places, i) - 1, 1);
    return true;
}

static bool cume_dist(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                      Error *err) {
    if (!column_create(TYPE_DOUBLE, places->count, false, arena, out, err))
        return false;
    for (size_t i = 0; i < places->count; i++) {
        uint32_t through_peers = call->span->groups[places->group[i] + 1] - places->partition_begin[i];
        ((double *)out->values)[i] = (double)through_peers / partition_size(places, i);
    }
    return true;
}

typedef struct {
    uint32_t number, end; /* From 1; and the row of the partition at which it ends. */
} Tile;

/* The first tiles take the rows that are left over. */
static Tile tile_of(uint32_t row, uint32_t size, uint32_t tiles) {
    uint32_t small = size / tiles, spare = size % tiles;
    uint32_t number = 1 + (row < spare * ((uint64_t)small + 1) ? row / (small + 1) : (row - spare) / small);
    return (Tile){number, number * small + MIN(number, spare)};
}

/* The partition's first row says how many tiles there are. The result has a run for each. */
static bool ntile(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out, Error *err) {
    uint16_t *ends = arena_alloc(arena, places->count * sizeof *ends, err);
    if (ends == NULL || !column_create(TYPE_BIGINT, places->count, true, arena, out, err))
        return false;
    uint32_t runs = 0;
    for (uint32_t i = 0; i < places->count; i = ends[runs++]) {
        Value tiles = vector_value(&call->args[0], places->partition_begin[i]);
        if (!tiles.null && tiles.as.i <= 0)
            return error_set(err, "22014", "argument of ntile must be greater than zero");
        uint32_t size = partition_size(places, i), row = places->begin + i - places->partition_begin[i];
        Tile tile = tile_of(row, size, tiles.null ? 1 : (uint32_t)MIN(tiles.as.i, size));
        column_store(out, runs, (Value){{.i = tile.number}, tiles.null});
        ends[runs] = (uint16_t)(i + MIN(tile.end - row, places->count - i));
    }
    column_make_runs(out, ends, runs);
    return column_finish(out);
}

/* Fetching */

/* For IGNORE NULLS: the row that lies so many counted rows from row `i` of the batch; or NO_ROW. */
static uint32_t counted_row_at(const SpanCall *call, const Places *places, uint32_t i, Int128 offset) {
    RowRange partition = counted_range(call, places->partition_begin[i], places->partition_end[i]);
    RowRange own = counted_range(call, places->begin + i, places->begin + i + 1);
    Int128 other = offset > 0 ? own.end + offset - 1 : own.begin + offset;
    bool exists = offset == 0 ? own.begin < own.end : other >= partition.begin && other < partition.end;
    return exists ? (uint32_t)other : NO_ROW;
}

static bool fetch_at_offset(const SpanCall *call, const Places *places, int sign, Arena *arena, Vector *out,
                            Error *err) {
    uint32_t rows[BATCH_ROWS], arg_count = call->plan->call.args.count;
    const Vector *offsets = arg_count > 1 ? &call->args[1] : NULL;
    for (size_t i = 0; call->counted == NULL && i < places->count; i++) {
        size_t row = places->begin + i;
        uint64_t offset = offsets != NULL ? ((const uint64_t *)offsets->values)[row] : 1;
        uint64_t other = sign < 0 ? row - offset : row + offset;
        bool exists = other - places->partition_begin[i] < partition_size(places, i);
        rows[i] = exists && (offsets == NULL || !vector_is_null(offsets, row)) ? (uint32_t)other : NO_ROW;
    }
    for (uint32_t i = 0; call->counted != NULL && i < places->count; i++) {
        Value offset = offsets != NULL ? vector_value(offsets, places->begin + i) : (Value){.as.i = 1};
        rows[i] = offset.null ? NO_ROW : counted_row_at(call, places, i, (Int128)offset.as.i * sign);
    }
    if (!column_gather(&call->args[0], rows, places->count, arena, out, err))
        return false;
    if (arg_count < 3 || out->nulls == NULL)
        return true;
    out->bounded = false;
    for (size_t i = 0; (i = mask_next(out->nulls, i, places->count)) < places->count; i++) {
        if (rows[i] == NO_ROW && !vector_is_null(offsets, places->begin + i)) {
            mask_unset((uint64_t *)out->nulls, i);
            column_store(out, i, vector_value(&call->args[2], places->begin + i));
        }
    }
    return column_finish(out);
}

static bool lag(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out, Error *err) {
    return fetch_at_offset(call, places, -1, arena, out, err);
}

static bool lead(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out, Error *err) {
    return fetch_at_offset(call, places, 1, arena, out, err);
}

/* Under EXCLUDE, puts in each frame's place its last part that has rows. */
static void keep_last_parts(const SpanCall *call, const Places *places, Frames *frames) {
    Frames parts[FRAME_PARTS];
    frames_split(call, places, frames, parts);
    for (size_t i = 0; i < frames->count; i++) {
        const Frames *last = &parts[FRAME_PARTS - 1];
        while (last > parts && last->begin[i] == last->end[i])
            last--;
        frames->begin[i] = last->begin[i];
        frames->end[i] = last->end[i];
    }
}

/* Counts from 0. NO_ROW if the frame is too short. */
static uint32_t row_in_parts(const Frames *parts, size_t count, size_t i, uint64_t index) {
    for (const Frames *part = parts; part < parts + count; index -= part->end[i] - part->begin[i], part++)
        if (index < part->end[i] - part->begin[i])
            return part->begin[i] + (uint32_t)index;
    return NO_ROW;
}

static bool last_value(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                       Error *err) {
    if (call->plan->call.exclusion != EXCLUDE_NONE)
        keep_last_parts(call, places, frames);
    for (size_t i = 0; i < frames->count; i++)
        frames->end[i] = frames->begin[i] < frames->end[i] ? frames->end[i] - 1 : NO_ROW;
    return column_gather(&call->args[0], frames->end, frames->count, arena, out, err);
}

/* With one argument, it is first_value. */
static bool nth_value(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                      Error *err) {
    Frames parts[FRAME_PARTS];
    bool has_gap = call->plan->call.exclusion != EXCLUDE_NONE;
    if (has_gap)
        frames_split(call, places, frames, parts);
    for (size_t i = 0; i < frames->count; i++) {
        Value nth =
            call->plan->call.args.count > 1 ? vector_value(&call->args[1], places->begin + i) : (Value){.as.i = 1};
        if (!nth.null && nth.as.i <= 0)
            return error_set(err, "22016", "argument of nth_value must be greater than zero");
        frames->begin[i] = nth.null  ? NO_ROW
                           : has_gap ? row_in_parts(parts, FRAME_PARTS, i, nth.as.u - 1)
                                     : row_in_parts(frames, 1, i, nth.as.u - 1);
    }
    return column_gather(&call->args[0], frames->begin, frames->count, arena, out, err);
}

static const WindowClass row_number_window = {.compute = row_number}, ntile_window = {.compute = ntile};
static const WindowClass rank_window = {.uses_groups = true, .compute = rank};
static const WindowClass dense_rank_window = {.uses_groups = true, .compute = dense_rank};
static const WindowClass percent_rank_window = {.uses_groups = true, .compute = percent_rank};
static const WindowClass cume_dist_window = {.uses_groups = true, .compute = cume_dist};
static const WindowClass lag_window = {.compute = lag}, lead_window = {.compute = lead};
static const WindowClass last_value_window = {.uses_frames = true, .compute = last_value};
static const WindowClass nth_value_window = {.uses_frames = true, .compute = nth_value};

const Function window_functions[] = {
    {"row_number",
     {0},
     TYPE_BIGINT,
     .computes = COMPUTES_ROW_NUMBER,
     .window = &row_number_window,
     .summary = "The row's number within its partition, from 1.",
     .example = "SELECT row_number() OVER (ORDER BY v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"rank",
     {0},
     TYPE_BIGINT,
     .computes = COMPUTES_RANK,
     .window = &rank_window,
     .summary = "The row number of the row's first peer.",
     .example = "SELECT rank() OVER (ORDER BY v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"dense_rank",
     {0},
     TYPE_BIGINT,
     .computes = COMPUTES_DENSE_RANK,
     .window = &dense_rank_window,
     .summary = "The row's rank, without gaps after ties.",
     .example = "SELECT dense_rank() OVER (ORDER BY v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"percent_rank",
     {0},
     TYPE_DOUBLE,
     .window = &percent_rank_window,
     .summary = "The share of the partition's other rows that rank before this one.",
     .example = "SELECT percent_rank() OVER (ORDER BY v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"cume_dist",
     {0},
     TYPE_DOUBLE,
     .window = &cume_dist_window,
     .summary = "The share of the partition's rows that rank before this one or with it.",
     .example = "SELECT cume_dist() OVER (ORDER BY v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"ntile",
     {TYPE_BIGINT},
     TYPE_BIGINT,
     .window = &ntile_window,
     .summary = "Which of so many equal parts of the partition the row is in.",
     .example = "SELECT ntile(2) OVER (ORDER BY v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"lag",
     {TYPE_ANY},
     TYPE_ANY,
     .window = &lag_window,
     .summary = "The value one row earlier, or so many rows; if there is none, NULL or the third argument.",
     .example = "SELECT lag(v) OVER (ORDER BY v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"lag", {TYPE_ANY, TYPE_BIGINT}, TYPE_ANY, .window = &lag_window},
    {"lag", {TYPE_ANY, TYPE_BIGINT, TYPE_ANY}, TYPE_ANY, .window = &lag_window},
    {"lead",
     {TYPE_ANY},
     TYPE_ANY,
     .window = &lead_window,
     .summary = "The value one row later, or so many rows; if there is none, NULL or the third argument.",
     .example = "SELECT lead(v, 2, 0) OVER (ORDER BY v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"lead", {TYPE_ANY, TYPE_BIGINT}, TYPE_ANY, .window = &lead_window},
    {"lead", {TYPE_ANY, TYPE_BIGINT, TYPE_ANY}, TYPE_ANY, .window = &lead_window},
    {"first_value",
     {TYPE_ANY},
     TYPE_ANY,
     .window = &nth_value_window,
     .summary = "The value in the frame's first row.",
     .example =
         "SELECT first_value(v) OVER (ORDER BY v ROWS 1 PRECEDING) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"last_value",
     {TYPE_ANY},
     TYPE_ANY,
     .window = &last_value_window,
     .summary = "The value in the frame's last row.",
     .example = "SELECT last_value(v) OVER () FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {"nth_value",
     {TYPE_ANY, TYPE_BIGINT},
     TYPE_ANY,
     .window = &nth_value_window,
     .summary = "The value in the frame's nth row, from 1.",
     .example = "SELECT nth_value(v, 2) OVER (ORDER BY v) FROM (VALUES (10), (20), (20), (40)) AS t(v)"},
    {0}};
