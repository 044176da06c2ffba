/* What all aggregates over a window share: the choice of a method, and the way to update their states. */
#include "sql/exec/window/call.h"
#include "sql/functions/holistic/holistic.h"
#include "sql/session/optimizations.h"

/* The class that suits a function, if it has one of its own for these types; else NULL. */
static const WindowClass *special_class(const CallPlan *plan) {
    Type type = plan->aggregate_call.arg_type;
    Computation computes = plan->call.function->computes;
    if (plan->call.distinct && computes == COMPUTES_COUNT)
        return &distinct_count_window;
    if (plan->call.distinct)
        return plan->aggregate->holistic || plan->call.args.count > 1 ? NULL : &distinct_window;
    bool integers = type_is_integer(type) && type != TYPE_NUMERIC;
    bool doubles = type_layout(type) == LAYOUT_FLOAT && plan->result_type == TYPE_DOUBLE;
    switch (computes) {
    case COMPUTES_COUNT: return &count_window;
    case COMPUTES_SUM: return integers ? &integer_sum_window : doubles ? &float_sum_window : NULL;
    case COMPUTES_MEAN: return integers ? &integer_mean_window : doubles ? &float_mean_window : NULL;
    case COMPUTES_VARIANCE: return &variance_window;
    case COMPUTES_MIN: return type_width(type) == 8 ? &min_window : NULL;
    case COMPUTES_MAX: return type_width(type) == 8 ? &max_window : NULL;
    case COMPUTES_MODE: return &mode_window;
    case COMPUTES_JOINED_TEXT: return &joined_window;
    case COMPUTES_ARRAY: return &array_window;
    case COMPUTES_RATE: return &rate_window;
    default: return is_percentile(plan->call.function) ? &percentile_window : NULL;
    }
}

static const WindowClass *choose_class(const CallPlan *plan, const Session *session) {
    bool has_gap = plan->call.exclusion != EXCLUDE_NONE;
    if (plan->call.start.kind == BOUND_UNBOUNDED && plan->call.end.kind == BOUND_UNBOUNDED && !has_gap)
        return &whole_partition_window;
    bool holistic = plan->call.distinct || plan->aggregate->holistic;
    const WindowClass *special = has_gap ? NULL : special_class(plan);
    if (special != NULL && use_optimization(session, holistic ? OPTIMIZE_WINDOW_SLIDING : OPTIMIZE_WINDOW_KERNELS))
        return special;
    if (holistic && !has_gap && plan->call.start.kind == BOUND_UNBOUNDED &&
        use_optimization(session, OPTIMIZE_WINDOW_SLIDING))
        return &growing_window;
    return holistic ? &recomputing_window : &merging_window;
}

void plan_aggregate_call(CallPlan *plan, const Query *query) {
    const WindowCall *call = &plan->call;
    Type type = call->args.count > 0 ? query_column_type(query, call->args.ids[0]) : TYPE_NULL;
    plan->aggregate = call->function->aggregate;
    plan->aggregate_call = (AggregateCall){.function = call->function,
                                           .arg_type = type,
                                           .result_type = plan->result_type,
                                           .direct = call->direct,
                                           .descending = call->descending,
                                           .cancel = query->cancel};
    plan->class = choose_class(plan, query->session);
    if (call->distinct && plan->class != &distinct_window)
        plan->aggregate = distinct_class(call->function, type);
}

bool result_for_frames(Type type, const Frames *frames, Arena *arena, Vector *out, Error *err) {
    if (!column_create(type, frames->count, true, arena, out, err))
        return false;
    if (!window_kernels()->mark_empty(frames, (uint64_t *)out->nulls))
        out->nulls = NULL;
    return true;
}

bool update_states(const SpanCall *call, Slices slices, size_t begin, Error *err) {
    Vector args[MAX_DECLARED_ARGS];
    uint64_t nulls[MAX_DECLARED_ARGS][MASK_WORDS];
    for (uint32_t i = 0; i < call->plan->call.args.count; i++) {
        args[i] = call->args[i];
        args[i].values = (const char *)args[i].values + begin * type_width(args[i].type);
        args[i].size = slices.rows;
        if (args[i].nulls == NULL)
            continue;
        memset(nulls[i], 0, sizeof nulls[i]);
        for (size_t row = 0; row < slices.rows; row++)
            nulls[i][row / 64] |= (uint64_t)mask_get(args[i].nulls, begin + row) << row % 64;
        args[i].nulls = mask_any(nulls[i], slices.rows) ? nulls[i] : NULL;
    }
    slices.args = args;
    slices.stride = state_stride(call);
    slices.call = &call->plan->aggregate_call;
    return call->plan->aggregate->update(&slices, err);
}
