/* Spans from input that comes series by series. A worker holds batches back until one begins with a new series, and
 * then passes them on as they were, key columns still constant, with the window's columns added. */
#include "sql/exec/window/evaluation.h"
#include "sql/plan/expr_tools.h"

typedef struct HeldBatch {
    struct HeldBatch *next;
    uint32_t begin, count;
    const uint64_t *starts; /* The rows after the first at which a series begins; or NULL. */
    Vector vectors[];       /* The passed columns, then the inputs. */
} HeldBatch;

typedef struct Stream {
    _Alignas(CACHE_LINE) HeldBatch *first;
    HeldBatch *last;
    Value *last_key;
} Stream;

static bool stream_run(Window *window, Error *err) {
    window->streams = operator_locals(&window->base, sizeof(Stream), err);

    return window->streams != NULL && operator_run(window->base.children[0], err);
}

/* Passing on */

static bool is_backward(const Window *window) { return window->order == SERIES_ORDER_BACKWARD; }

static uint32_t place_in_span(const Window *window, const Span *span, const HeldBatch *batch) {
    return is_backward(window) ? span->count - batch->begin - batch->count : batch->begin;
}

/* Also takes a batch's results back to the order of its rows. */
static bool orient(const Window *window, Vector *vector, uint32_t count, Arena *scratch, Error *err) {
    uint16_t picks[BATCH_ROWS];
    for (uint32_t i = 0; is_backward(window) && i < count; i++)
        picks[i] = (uint16_t)(count - 1 - i);
    return !is_backward(window) || vector_gather(vector, count, picks, count, scratch, vector, err);
}

static bool copy_to_column(const Window *window, Vector part, uint32_t count, uint32_t place, Arena *scratch,
                           Vector *column, Error *err) {
    if (column->bounded) {
        vector_bound(&part);
        column->min = MIN(column->min, part.min);
        column->max = MAX(column->max, part.max);
    }
    if (!orient(window, &part, count, scratch, err) || !vector_flatten(&part, count, scratch, &part, err))
        return false;
    memcpy((char *)column->values + place * type_width(part.type), part.values, count * type_width(part.type));
    if (part.nulls != NULL)
        FOR_MASK (row, part.nulls, count)
            mask_set((uint64_t *)column->nulls, place + row);
    return true;
}

static bool fill_column(const Window *window, const Stream *stream, const Span *span, uint32_t input, Error *err) {
    Vector *column = &span->columns[input];
    Arena *scratch = &span->runner.alone->scratch;
    ArenaMark mark = arena_mark(scratch);
    if (!column_create(query_column_type(window->base.query, window->inputs.ids[input]), span->count, true, span->arena,
                       column, err))
        return false;
    column->bounded = type_layout(column->type) == LAYOUT_INT;
    for (const HeldBatch *batch = stream->first; batch != NULL; batch = batch->next) {
        if (!cancel_check(window->base.query->cancel, err) ||
            !copy_to_column(window, batch->vectors[window->passed.count + input], batch->count,
                            place_in_span(window, span, batch), scratch, column, err))
            return false;
        arena_rewind(scratch, mark);
    }
    return true;
}

static Change *list_changes(const Window *window, const Stream *stream, const Span *span, Error *err) {
    Change *changes = arena_alloc(span->arena, span->count, err);
    if (changes == NULL)
        return NULL;
    memset(changes, window->order == SERIES_ORDER_PEERS ? CHANGE_NONE : CHANGE_REST, span->count);
    changes[0] = CHANGE_PREFIX;
    for (const HeldBatch *batch = stream->first; batch != NULL; batch = batch->next)
        if (batch->starts != NULL)
            FOR_MASK (row, batch->starts, batch->count)
                changes[is_backward(window) ? span->count - batch->begin - row : batch->begin + row] = CHANGE_PREFIX;
    return changes;
}

static bool emit_batch(Window *window, const PreparedSpan *prepared, Worker *worker, HeldBatch *batch, Error *err) {
    Rows rows;
    if (!rows_create(worker, batch->count, &rows, err) ||
        !span_compute(window, prepared, worker, place_in_span(window, &prepared->span, batch), &rows, err))
        return false;
    for (uint32_t i = 0; i < window->call_count; i++)
        if (!orient(window, rows.columns[window->calls[i].call.id], rows.count, &worker->scratch, err))
            return false;
    for (uint32_t i = 0; i < window->passed.count; i++)
        rows.columns[window->passed.ids[i]] = &batch->vectors[i];
    return operator_emit(&window->base, worker, &rows, err);
}

static bool stream_end_morsel(Window *window, Worker *worker, Error *err) {
    Stream *stream = &window->streams[worker->index];
    PreparedSpan prepared;
    if (stream->first == NULL)
        return true;
    if (!span_start(window, worker, stream->last->begin + stream->last->count, &prepared.span, err))
        return false;
    for (uint32_t i = 0; i < window->inputs.count; i++)
        if (!fill_column(window, stream, &prepared.span, i, err))
            return false;
    const Change *changes = list_changes(window, stream, &prepared.span, err);
    if (changes == NULL || !span_prepare(window, &prepared, changes, err))
        return false;
    ArenaMark mark = arena_mark(&worker->scratch);
    for (HeldBatch *batch = stream->first; batch != NULL && operator_is_wanted(&window->base); batch = batch->next) {
        if (!emit_batch(window, &prepared, worker, batch, err))
            return false;
        arena_rewind(&worker->scratch, mark);
    }
    *stream = (Stream){0};
    arena_rewind(prepared.span.arena, (ArenaMark){0});
    return true;
}

/* Holding back */

static bool same_value(Type type, Value a, Value b) {
    return a.null == b.null && (a.as.wide == b.as.wide || datum_compare(type, a.as, b.as) == 0);
}

static bool continues_series(const Window *window, const Stream *stream, const Rows *rows) {
    ColumnList partition = window->base.plan->window.partition;
    for (uint32_t i = 0; i < partition.count; i++) {
        Vector *key = rows->columns[partition.ids[i]];
        if (!same_value(key->type, stream->last_key[i], vector_row(key, 0)))
            return false;
    }
    return true;
}

static void mark_starts(const Vector *key, uint32_t count, uint64_t *starts) {
    size_t steps = key->shape == SHAPE_DICTIONARY ? count : key->size;
    for (size_t i = 1; i < steps; i++) {
        bool mapped = key->shape == SHAPE_DICTIONARY;
        if (!same_value(key->type, vector_value(key, mapped ? key->map[i - 1] : i - 1),
                        vector_value(key, mapped ? key->map[i] : i)))
            mask_set(starts, key->shape == SHAPE_RUNS ? key->map[i - 1] : i);
    }
}

/* Notes where series begin within the batch, and the key of the one that it ends in. */
static bool note_series(const Window *window, Stream *stream, const Rows *rows, Arena *arena, Error *err) {
    ColumnList partition = window->base.plan->window.partition;
    uint64_t starts[MASK_WORDS] = {0};
    for (uint32_t i = 0; i < partition.count; i++)
        mark_starts(vector_load(rows->columns[partition.ids[i]]), rows->count, starts);
    if (mask_any(starts, rows->count)) {
        if ((stream->last->starts = arena_copy(arena, starts, sizeof starts, err)) == NULL)
            return false;
    } else if (stream->last_key != NULL) {
        return true;
    }
    if ((stream->last_key = ARENA_ARRAY(arena, Value, partition.count, err)) == NULL)
        return false;
    for (uint32_t i = 0; i < partition.count; i++) {
        Vector *key = rows->columns[partition.ids[i]];
        stream->last_key[i] = vector_row(key, rows->count - 1);
        if (!value_keep(key->type, &stream->last_key[i], arena, err))
            return false;
    }
    return true;
}

static bool copy_vectors(const Window *window, const Rows *rows, Arena *arena, Vector *out, Error *err) {
    for (uint32_t i = 0; i < window->passed.count; i++)
        if (!vector_copy(rows->columns[window->passed.ids[i]], rows->count, arena, &out[i], err))
            return false;
    for (uint32_t i = 0; i < window->inputs.count; i++) {
        int passed = column_list_find(window->passed, window->inputs.ids[i]);
        Vector *input = &out[window->passed.count + i];
        if (passed >= 0)
            *input = out[passed];
        else if (!vector_copy(rows->columns[window->inputs.ids[i]], rows->count, arena, input, err))
            return false;
    }
    return true;
}

static bool stream_consume(Window *window, Worker *worker, Rows *rows, Error *err) {
    Stream *stream = &window->streams[worker->index];
    Arena *arena = &window->arenas[worker->index].arena;
    if (stream->first != NULL && !continues_series(window, stream, rows) && !stream_end_morsel(window, worker, err))
        return false;
    uint32_t begin = stream->last != NULL ? stream->last->begin + stream->last->count : 0;
    if (begin >= NO_ROW - rows->count)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a window's partition cannot hold more than %u rows",
                         NO_ROW - 1);
    HeldBatch *batch =
        arena_alloc(arena, sizeof *batch + (window->passed.count + window->inputs.count) * sizeof(Vector), err);
    if (batch == NULL)
        return false;
    *batch = (HeldBatch){.begin = begin, .count = rows->count};
    *(stream->first == NULL ? &stream->first : &stream->last->next) = batch;
    stream->last = batch;
    return copy_vectors(window, rows, arena, batch->vectors, err) && note_series(window, stream, rows, arena, err);
}

const WindowMethod stream_method = {stream_run, stream_consume, stream_end_morsel};
