#include "sql/exec/window/slider.h"

enum { BEGIN, END };

bool slider_start(Slider *slider, const Vector *keys, Error *err) {
    const Span *span = slider->call->span;
    uint32_t rows = keys->size;
    slider->aggregate_call = aggregate_call_in(slider->call, span->arena);
    if (!column_sort(span, keys, &slider->sorted, err))
        return false;
    size_t count = slider->key_count = window_kernels()->count_changes((const uint8_t *)slider->sorted.changes, rows);
    if ((slider->keys = arena_alloc(span->arena, (rows + 2 * count) * sizeof(uint32_t), err)) == NULL ||
        (slider->nodes = arena_zeroed(span->arena, 2 * MAX(count, 1), slider->node_size, err)) == NULL)
        return false;
    slider->edges[BEGIN] = slider->keys + rows;
    slider->edges[END] = slider->edges[BEGIN] + count;
    for (uint32_t i = 0, key = UINT32_MAX; i < rows; i++) {
        if (slider->sorted.changes[i] != CHANGE_NONE) {
            key++;
            slider->edges[BEGIN][key] = slider->edges[END][key] = i;
        }
        slider->keys[slider->sorted.rows[i]] = key;
        if (i % STRIPE_ROWS == 0 && !cancel_check(slider->aggregate_call.cancel, err))
            return false;
    }
    return true;
}

static bool renew_key(const Slider *slider, uint32_t key, Error *err) {
    size_t node = (size_t)slider->key_count + key;
    uint32_t begin = slider->edges[BEGIN][key], end = slider->edges[END][key];
    void *leaf = memset(slider_node(slider, node), 0, slider->node_size);
    bool ok = begin >= end || slider->class->make_leaf(slider, begin, end, leaf, err);
    while (ok && (node /= 2) > 0) {
        void *parent = memcpy(slider_node(slider, node), slider_node(slider, 2 * node), slider->node_size);
        ok = slider->class->merge(parent, slider_node(slider, 2 * node + 1), &slider->aggregate_call, err);
    }
    return ok;
}

/* A frame's edge can move backwards: the 30th and the 31st plus a month may be one day. */
static bool move_edge(Slider *slider, int edge, uint32_t to, Error *err) {
    while (slider->frame[edge] != to) {
        bool forward = slider->frame[edge] < to;
        uint32_t row = forward ? slider->frame[edge]++ : --slider->frame[edge], key = slider->keys[row];
        slider->edges[edge][key] += forward ? 1 : -1;
        if (!renew_key(slider, key, err) ||
            (row % BATCH_ROWS == 0 && !cancel_check(slider->aggregate_call.cancel, err)))
            return false;
    }
    return true;
}

bool slider_run(Slider *slider, Error *err) {
    const Span *span = slider->call->span;
    Vector *results = slider->call->prepared = ARENA_NEW(span->arena, Vector, err);
    if (results == NULL ||
        !column_create(slider->call->plan->result_type, span->count, true, span->arena, results, err))
        return false;
    Places places;
    Frames frames;
    Value value = {0};
    for (size_t first = 0; first < span->count; first += BATCH_ROWS) {
        span_locate(span, (uint32_t)first, (uint32_t)MIN(span->count - first, BATCH_ROWS), &places);
        frames_find(slider->call, &places, &frames);
        for (size_t i = 0; i < frames.count; i++) {
            if (!frame_repeats(&frames, i)) {
                value = (Value){0};
                if (!move_edge(slider, BEGIN, frames.begin[i], err) || !move_edge(slider, END, frames.end[i], err) ||
                    !slider->class->finish(slider, &value, err))
                    return false;
            }
            column_store(results, first + i, value);
        }
    }
    return column_finish(results);
}

bool slider_results(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out, Error *err) {
    uint32_t rows[BATCH_ROWS];
    for (uint32_t i = 0; i < places->count; i++)
        rows[i] = places->begin + i;
    return column_gather(call->prepared, rows, places->count, arena, out, err);
}
