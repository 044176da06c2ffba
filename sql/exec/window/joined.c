/* string_agg and array_agg. All the span's rows are joined once, and each frame's result is a part of those bytes. */
#include "sql/exec/window/call.h"
#include "storage/base/array.h"

/* For the place before each row, and after the last. */
typedef struct {
    size_t next_value;   /* Where the next value that is not NULL starts, past its delimiter. */
    size_t previous_end; /* Where the text of the rows before ends. */
    uint32_t values;     /* How many of those are not NULL. */
} Edge;

typedef struct {
    char *text;
    Edge edges[];
} Joined;

static char *put(char *at, Text text) { return text.size > 0 ? mempcpy(at, text.data, text.size) : at; }

static bool prepare_joined(SpanCall *call, Error *err) {
    const Text *values = call->args[0].values, *delimiters = call->args[1].values;
    size_t size = 0, rows = call->rows;
    for (size_t row = 0; row < rows; row++)
        size += vector_is_null(&call->args[0], row) ? 0 : delimiters[row].size + values[row].size;
    Joined *joined = call->prepared = arena_alloc(call->span->arena, sizeof *joined + (rows + 1) * sizeof(Edge), err);
    if (joined == NULL || (joined->text = arena_alloc(call->span->arena, size, err)) == NULL)
        return false;
    Edge *edges = joined->edges;
    edges[0] = (Edge){0};
    for (size_t row = 0; row < rows; row++) {
        edges[row + 1] = edges[row];
        if (vector_is_null(&call->args[0], row))
            continue;
        char *end = put(put(joined->text + edges[row].previous_end, delimiters[row]), values[row]);
        edges[row + 1] = (Edge){.previous_end = (size_t)(end - joined->text), .values = edges[row].values + 1};
    }
    for (size_t row = rows; row-- > 0;)
        edges[row].next_value = vector_is_null(&call->args[0], row) ? edges[row + 1].next_value
                                                                    : edges[row].previous_end + delimiters[row].size;
    return true;
}

static bool compute_joined(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                           Error *err) {
    const Joined *joined = call->prepared;
    if (!column_create(TYPE_TEXT, frames->count, true, arena, out, err))
        return false;
    for (size_t i = 0; i < frames->count; i++) {
        Edge begin = joined->edges[frames->begin[i]], end = joined->edges[frames->end[i]];
        Value value = {.null = end.values <= begin.values};
        if (!value.null)
            value.as.text = (Text){joined->text + begin.next_value, end.previous_end - begin.next_value};
        if (!check_text_size(value.as.text.size, err))
            return false;
        column_store(out, i, value);
    }
    return column_finish(out);
}

static bool prepare_arrays(SpanCall *call, Error *err) {
    ArrayParts *parts = call->prepared = ARENA_NEW(call->span->arena, ArrayParts, err);
    return parts != NULL && array_parts_init(parts, &call->args[0], call->rows, call->span->arena, err);
}

static bool compute_arrays(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                           Error *err) {
    Value value = {0};
    if (!column_create(call->plan->result_type, frames->count, true, arena, out, err))
        return false;
    for (size_t i = 0; i < frames->count; i++) {
        value.null = frames->end[i] <= frames->begin[i];
        if (!value.null && !frame_repeats(frames, i) &&
            !array_part(call->prepared, frames->begin[i], frames->end[i], arena, &value.as, err))
            return false;
        column_store(out, i, value);
    }
    return column_finish(out);
}

const WindowClass array_window = {.uses_frames = true, .prepare = prepare_arrays, .compute = compute_arrays};
const WindowClass joined_window = {.uses_frames = true, .prepare = prepare_joined, .compute = compute_joined};
