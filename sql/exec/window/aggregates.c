/* What all aggregates over a window share: the choice of a method, and the way to update their states. */
#include "sql/exec/window/call.h"
#include "sql/functions/holistic/holistic.h"
#include "sql/session/optimizations.h"

static bool is_named(const CallPlan *plan, const char *name) { return strcmp(plan->call.function->name, name) == 0; }

static const WindowClass *choose_distinct(const CallPlan *plan) {
    if (is_named(plan, "count"))
        return &distinct_count_window;
    return plan->aggregate->holistic || plan->call.args.count > 1 ? &recomputing_window : &distinct_window;
}

static const WindowClass *choose_holistic(const CallPlan *plan) {
    if (is_named(plan, "rate_of"))
        return &rate_window;
    if (is_named(plan, "mode"))
        return &mode_window;
    return is_percentile(plan->call.function) ? &percentile_window : &recomputing_window;
}

static const WindowClass *choose_class(const CallPlan *plan) {
    Type type = plan->aggregate_call.arg_type;
    bool sum = is_named(plan, "sum"), mean = is_named(plan, "avg");
    if (plan->call.start.kind == BOUND_UNBOUNDED && plan->call.end.kind == BOUND_UNBOUNDED)
        return &whole_partition_window;
    if (plan->call.distinct)
        return choose_distinct(plan);
    if (plan->aggregate->holistic)
        return choose_holistic(plan);
    if (is_named(plan, "count"))
        return &count_window;
    if ((sum || mean) && type_is_integer(type) && type != TYPE_NUMERIC)
        return sum ? &integer_sum_window : &integer_mean_window;
    if ((sum || mean) && type_layout(type) == LAYOUT_FLOAT && plan->result_type == TYPE_DOUBLE)
        return sum ? &float_sum_window : &float_mean_window;
    if ((is_named(plan, "min") || is_named(plan, "max")) && type_width(type) == 8)
        return is_named(plan, "min") ? &min_window : &max_window;
    return &merging_window;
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
    plan->class = choose_class(plan);
    bool holistic = call->distinct || plan->aggregate->holistic;
    const WindowClass *general = holistic ? &recomputing_window : &merging_window;
    if (plan->class != general && plan->class != &whole_partition_window &&
        !use_optimization(query->session, holistic ? OPTIMIZE_WINDOW_SLIDING : OPTIMIZE_WINDOW_KERNELS))
        plan->class = general;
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
