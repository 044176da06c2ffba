/* The window operator: plans its calls, and computes them over the spans that its method gives. */
#include "sql/exec/driver.h"
#include "sql/exec/window/evaluation.h"
#include "sql/plan/expr_tools.h"

/* row_number() OVER () need hold nothing back. */

static bool numbering_run(Window *window, Error *err) { return operator_run(window->base.children[0], err); }

static bool numbering_consume(Window *window, Worker *worker, Rows *rows, Error *err) {
    int64_t numbers[BATCH_ROWS], first = window->numbered + 1;
    for (int64_t i = 0; i < BATCH_ROWS; i++)
        numbers[i] = first + i;
    window->numbered += rows->count;
    Vector vector = {TYPE_BIGINT,       .bounded = true, .ascending = true,      .size = rows->count,
                     .values = numbers, .min = first,    .max = window->numbered};
    rows->columns[window->calls[0].call.id] = &vector;
    return operator_emit(&window->base, worker, rows, err);
}

static const WindowMethod numbering_method = {numbering_run, numbering_consume};

/* Calls */

/* Where every row is its own group, or all are one, a frame can do without groups. */
static void simplify_frame(const Window *window, WindowCall *call) {
    bool all_peers = window->base.plan->window.order_count == 0 || window->order == SERIES_ORDER_PEERS;
    bool no_peers = window->order == SERIES_ORDER_FORWARD || window->order == SERIES_ORDER_BACKWARD;
    if (call->unit == FRAME_ROWS || call->exclusion != EXCLUDE_NONE || frame_has_range_offset(call))
        return;
    if (no_peers)
        call->unit = FRAME_ROWS;
    else if (all_peers && call->unit == FRAME_RANGE)
        call->start.kind = call->end.kind = BOUND_UNBOUNDED;
}

static void plan_call(Window *window, const WindowCall *call, CallPlan *plan) {
    const Query *query = window->base.query;
    *plan = (CallPlan){*call, call->function->window, query_column_type(query, call->id)};
    simplify_frame(window, &plan->call);
    if (plan->class == NULL)
        plan_aggregate_call(plan, query);
    for (uint32_t i = 0; i < call->args.count; i++)
        plan->args[i] = column_list_include(&window->inputs, call->args.ids[i]);
    if (call->filtered)
        plan->filter = column_list_include(&window->inputs, call->filter);
    if (plan->class->uses_frames && frame_has_range_offset(call)) {
        plan->range_key = window->base.plan->window.order[0];
        plan->range_key.column = column_list_include(&window->inputs, plan->range_key.column);
    }
    window->uses_groups |= plan->class->uses_groups || (plan->class->uses_frames && frame_uses_groups(&plan->call));
}

static bool window_open(Operator *self, Error *err) {
    Window *window = (Window *)self;
    const WindowPlan *plan = &self->plan->window;
    ColumnList outputs = self->plan->outputs, given = self->plan->children[0]->outputs;
    if ((window->calls = ARENA_ARRAY(&self->arena, CallPlan, plan->call_count, err)) == NULL ||
        (window->inputs.ids = ARENA_ARRAY(&self->arena, ColumnId, given.count, err)) == NULL ||
        (window->passed.ids = ARENA_ARRAY(&self->arena, ColumnId, outputs.count, err)) == NULL ||
        (window->arenas = operator_locals(self, sizeof(WorkerArena), err)) == NULL)
        return false;
    for (size_t i = 0; i < self->query->worker_count; i++)
        window->arenas[i].arena.budget = &self->budget;
    window->order = plan->series_order;
    for (uint32_t i = 0; i < plan->call_count; i++)
        if (column_list_find(outputs, plan->calls[i].id) >= 0)
            plan_call(window, &plan->calls[i], &window->calls[window->call_count++]);
    for (uint32_t i = 0; i < outputs.count; i++)
        if (column_list_find(given, outputs.ids[i]) >= 0)
            column_list_include(&window->passed, outputs.ids[i]);
    window->method = self->plan->method == METHOD_NUMBERING   ? &numbering_method
                     : self->plan->method == METHOD_STREAMING ? &stream_method
                                                              : &sorted_method;
    return true;
}

/* Spans */

bool span_start(const Window *window, Worker *alone, uint32_t count, Span *out, Error *err) {
    Arena *arena = &window->arenas[alone != NULL ? alone->index : 0].arena;
    *out = (Span){{(Operator *)&window->base, alone}, window->arenas, arena, count};
    out->columns = ARENA_ARRAY(arena, Vector, window->inputs.count, err);
    return out->columns != NULL;
}

bool span_prepare(const Window *window, PreparedSpan *prepared, const Change *changes, Error *err) {
    Span *span = &prepared->span;
    for (uint32_t i = 0; i < window->inputs.count; i++)
        column_finish(&span->columns[i]);
    prepared->calls = ARENA_ARRAY(span->arena, SpanCall, window->call_count, err);
    if (prepared->calls == NULL || !span_divide(span, changes, window->uses_groups, err))
        return false;
    for (uint32_t i = 0; i < window->call_count; i++) {
        const CallPlan *plan = &window->calls[i];
        SpanCall *call = &prepared->calls[i];
        call->plan = plan;
        call->span = span;
        call->rows = span->count;
        for (uint32_t arg = 0; arg < plan->call.args.count; arg++)
            call->args[arg] = span->columns[plan->args[arg]];
        if (!drop_uncounted_rows(call, err) || (plan->class->prepare != NULL && !plan->class->prepare(call, err)) ||
            !cancel_check(window->base.query->cancel, err))
            return false;
    }
    return true;
}

bool span_compute(const Window *window, const PreparedSpan *prepared, Worker *worker, uint32_t begin, Rows *rows,
                  Error *err) {
    Places places;
    Frames frames;
    Vector *results = arena_alloc(&worker->scratch, window->call_count * sizeof *results, err);
    if (results == NULL)
        return false;
    span_locate(&prepared->span, begin, rows->count, &places);
    for (uint32_t i = 0; i < window->call_count; i++) {
        const SpanCall *call = &prepared->calls[i];
        if (call->plan->class->uses_frames)
            frames_find(call, &places, &frames);
        if (!call->plan->class->compute(call, &places, &frames, &worker->scratch, &results[i], err))
            return false;
        rows->columns[call->plan->call.id] = &results[i];
    }
    return true;
}

/* The operator */

static bool window_run(Operator *self, Error *err) { return ((Window *)self)->method->run((Window *)self, err); }

static bool window_consume(Operator *self, Worker *worker, Rows *rows, Error *err) {
    return ((Window *)self)->method->consume((Window *)self, worker, rows, err);
}

static bool window_end_morsel(Operator *self, Worker *worker, Error *err) {
    Window *window = (Window *)self;
    return window->method->end_morsel == NULL || window->method->end_morsel(window, worker, err);
}

static void window_close(Operator *self) {
    Window *window = (Window *)self;
    if (window->method != NULL && window->method->close != NULL)
        window->method->close(window);
    for (size_t i = 0; window->arenas != NULL && i < self->query->worker_count; i++)
        arena_reset(&window->arenas[i].arena);
}

const OperatorClass window_operator = {.name = "Window",
                                       .size = sizeof(Window),
                                       .open = window_open,
                                       .run = window_run,
                                       .consume = window_consume,
                                       .end_morsel = window_end_morsel,
                                       .close = window_close};
