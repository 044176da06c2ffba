/* The window operator's own parts. window.c plans the calls and computes them for a span; the spans come from
 * stream.c where the input is already in order, and from sorted.c where it is not. */
#pragma once
#include "sql/exec/window/call.h"

typedef struct Window Window;

/* How the rows get from the input to the calls. */
typedef struct {

    bool (*run)(Window *window, Error *err);
    bool (*consume)(Window *window, Worker *worker, Rows *rows, Error *err);
    bool (*end_morsel)(Window *window, Worker *worker, Error *err); /* Optional. */
    void (*close)(Window *window);                                  /* Optional. */
} WindowMethod;

extern const WindowMethod stream_method, sorted_method;

struct Window {
    Operator base;
    const WindowMethod *method;
    SeriesOrder order;
    CallPlan *calls; /* Those whose results are used. */
    uint32_t call_count;
    bool uses_groups;
    ColumnList inputs; /* The columns of a span. */
    ColumnList passed; /* The outputs that come from the input. */
    WorkerArena *arenas;
    struct Stream *streams; /* For each worker. */
    struct SortedInput *sorted;
    int64_t numbered; /* Rows so far, where they are only numbered. */
};

/* A span with each call prepared. */
typedef struct {
    Span span;
    SpanCall *calls;
} PreparedSpan;

/* Gives the span room for its columns, which the caller creates and fills. */
MUST_USE bool span_start(const Window *window, Worker *alone, uint32_t count, Span *out, Error *err);
MUST_USE bool span_prepare(const Window *window, PreparedSpan *prepared, const Change *changes, Error *err);
/* Adds each call's column to `rows`, which are the span's from `begin` on. */
MUST_USE bool span_compute(const Window *window, const PreparedSpan *prepared, Worker *worker, uint32_t begin,
                           Rows *rows, Error *err);
