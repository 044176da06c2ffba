/* How one call of a window is computed over a span. */
#pragma once
#include "sql/exec/window/column.h"
#include "sql/exec/window/window_kernels.h"
#include "sql/functions/aggregate.h"

/* What was decided about a call when the operator was opened. Columns go by their positions in the span. */
typedef struct {
    WindowCall call;
    const WindowClass *class;
    Type result_type;
    uint32_t args[MAX_DECLARED_ARGS], filter;
    SortKey range_key; /* If the frame is a RANGE with an offset. */
    /* For an aggregate: its class, which may be DISTINCT's; and its call, but for the arena. */
    const AggregateClass *aggregate;
    AggregateCall aggregate_call;
} CallPlan;

/* A call over one span. An aggregate sees only the rows that count for it, closed up: those that pass its filter and,
 * unless it wants them, have no NULL. Its frames are in terms of those rows too. IGNORE NULLS is such a filter, which
 * closes up only the first argument. */
typedef struct {
    const CallPlan *plan;
    const Span *span;
    Vector args[MAX_DECLARED_ARGS];
    uint32_t rows;
    const RankedBits *counted; /* Which of the span's rows they are; NULL if all. */
    void *prepared;            /* The class's own. */
} SpanCall;

/* Gives a value for each row; `frames` is its own to change. Many threads may call it at once. */
typedef bool WindowCompute(const SpanCall *call, const Places *places, Frames *frames, Arena *arena, Vector *out,
                           Error *err);

struct WindowClass {
    bool uses_frames, uses_groups;
    /* Optional. It allocates from the span's arenas. */
    bool (*prepare)(SpanCall *call, Error *err);
    WindowCompute *compute;
};

/* frames.c */
bool frame_has_range_offset(const WindowCall *call);
bool frame_uses_groups(const WindowCall *call);
void frames_find(const SpanCall *call, const Places *places, Frames *out);
/* What EXCLUDE leaves of each frame: the rows before the gap, the current row if it stays, and the rows after. */
enum { FRAME_PARTS = 3 };
void frames_split(const SpanCall *call, const Places *places, const Frames *whole, Frames parts[FRAME_PARTS]);
static inline bool frame_repeats(const Frames *frames, size_t i) {
    return i > 0 && frames->begin[i] == frames->begin[i - 1] && frames->end[i] == frames->end[i - 1];
}

/* counted.c */
/* Closes up the arguments. */
MUST_USE bool drop_uncounted_rows(SpanCall *call, Error *err);

typedef struct {
    uint32_t begin, end;
} RowRange;

/* The same rows of the span, in terms of those that count. */
RowRange counted_range(const SpanCall *call, uint32_t begin, uint32_t end);
static inline RowRange counted_partition(const SpanCall *call, size_t partition) {
    return counted_range(call, call->span->partitions[partition], call->span->partitions[partition + 1]);
}

/* aggregates.c */
/* Fills in the rest of a plan that has its `call` and `result_type`. */
void plan_aggregate_call(CallPlan *plan, const Query *query);
/* Gives a result that is NULL wherever the frame is empty. The caller stores zero there. */
MUST_USE bool result_for_frames(Type type, const Frames *frames, Arena *arena, Vector *out, Error *err);
/* Gives the aggregate `slices.rows` rows from `begin` on. It fills in the slices' arguments, stride and call. */
MUST_USE bool update_states(const SpanCall *call, Slices slices, size_t begin, Error *err);
static inline size_t state_stride(const SpanCall *call) { return round_up(call->plan->aggregate->state_size, 8); }
static inline AggregateCall aggregate_call_in(const SpanCall *call, Arena *arena) {
    AggregateCall aggregate_call = call->plan->aggregate_call;
    aggregate_call.arena = arena;
    return aggregate_call;
}

/* sums.c: count, and sum and avg of integers. */
extern const WindowClass count_window, integer_sum_window, integer_mean_window;
/* folds.c: min and max of 8-byte values, sum and avg of doubles, and whatever else is not holistic. */
extern const WindowClass min_window, max_window, float_sum_window, float_mean_window, merging_window;
/* direct.c: any aggregate, given each frame's rows. */
extern const WindowClass whole_partition_window, growing_window, recomputing_window;
/* order_statistics.c */
extern const WindowClass percentile_window, distinct_count_window;
/* by_value.c */
extern const WindowClass mode_window, distinct_window;
/* spread.c */
extern const WindowClass variance_window;
/* joined.c */
extern const WindowClass joined_window, array_window;
/* rate.c */
extern const WindowClass rate_window;
