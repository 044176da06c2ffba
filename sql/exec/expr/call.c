/* Calls a scalar function once for each distinct value that its arguments' shapes reveal. */
#include "sql/functions/call.h"
#include "sql/exec/expr/internal.h"
#include "sql/session/optimizations.h"

static bool same_map(const Vector *a, const Vector *b) {
    return a->shape == b->shape && a->size == b->size &&
           (a->map == b->map || (a->shape == SHAPE_RUNS && memcmp(a->map, b->map, a->size * sizeof *a->map) == 0));
}

bool align_arguments(Vector *args, uint32_t count, uint32_t rows, bool by_row, Arena *scratch, Vector *carrier,
                     Error *err) {
    *carrier = (Vector){.shape = SHAPE_CONSTANT, .size = 1};
    for (Vector *arg = args; arg < args + count; arg++) {
        if (arg->shape != SHAPE_CONSTANT && carrier->shape == SHAPE_CONSTANT)
            *carrier = (Vector){.shape = arg->shape, .size = arg->size, .map = arg->map};
        by_row |= arg->shape != SHAPE_CONSTANT && (!same_map(arg, carrier) || arg->size > rows);
    }
    /* A kernel that finds one argument constant takes the other to be flat. */
    if (by_row && carrier->shape == SHAPE_CONSTANT && count > 0 && !vector_flatten(args, rows, scratch, args, err))
        return false;
    if (by_row)
        *carrier = (Vector){.shape = SHAPE_FLAT, .size = rows};
    for (Vector *arg = args; arg < args + count; arg++) {
        if (arg->shape == SHAPE_CONSTANT || arg->shape == SHAPE_FLAT)
            continue;
        if (by_row && !vector_flatten(arg, rows, scratch, arg, err))
            return false;
        if (!by_row) {
            arg->ascending &= arg->shape == SHAPE_RUNS;
            arg->shape = SHAPE_FLAT;
            arg->map = NULL;
            arg->identity = 0;
        }
    }
    return true;
}

/* False if that leaves nothing to compute. */
static bool note_null_arguments(Call *call) {
    for (const Vector *arg = call->args; arg < call->args + call->arg_count; arg++) {
        if (arg->shape == SHAPE_CONSTANT && vector_is_null(arg, 0))
            return false;
        for (size_t word = 0; arg->shape == SHAPE_FLAT && arg->nulls != NULL && word < mask_words(call->count); word++)
            call->nulls[word] |= arg->nulls[word];
    }
    return true;
}

/* The function may have returned an argument's own values, which are not ours to change. */
static bool zero_null_values(Call *call, Vector *out, Error *err) {
    size_t width = type_width(out->type);
    if (!vector_flatten(out, call->count, call->arena, out, err))
        return false;
    char *values = arena_copy(call->arena, out->values, call->count * width, err);
    if (values == NULL)
        return false;
    FOR_MASK (row, call->nulls, call->count)
        values_store(out->type, values, call->nulls, row, (Value){.null = true});
    out->values = values;
    return true;
}

static bool invoke(Call *call, uint32_t rows, bool by_row, Vector *out, Error *err) {
    static const Value null = {.null = true};
    Vector carrier;
    if (!align_arguments(call->args, call->arg_count, rows, by_row, call->arena, &carrier, err))
        return false;
    call->count = carrier.size;
    if ((call->nulls = ARENA_ARRAY(call->arena, uint64_t, mask_words(call->count), err)) == NULL)
        return false;
    if (!call->function->sees_nulls && !note_null_arguments(call)) {
        *out = vector_constant(call->result_type, &null);
        return true;
    }
    *out = vector_flat(call->result_type, NULL, NULL, call->count);
    if (!(call->function->vector != NULL ? call->function->vector(call, out, err)
                                         : result_by_rows(call, call->function->row, out, err)))
        return false;
    if (mask_any(call->nulls, call->count)) {
        if (call->function->vector != NULL && !zero_null_values(call, out, err))
            return false;
        out->nulls = call->nulls;
        out->ascending = false;
    }
    if (carrier.shape == SHAPE_FLAT || out->shape == SHAPE_CONSTANT)
        return true;
    if (!vector_flatten(out, call->count, call->arena, out, err))
        return false;
    out->shape = carrier.shape;
    out->map = carrier.map;
    out->identity = 0;
    out->ascending &= carrier.shape != SHAPE_DICTIONARY;
    return true;
}

static bool try_shortcut(Call *call, uint32_t rows, Value *out) {
    for (uint32_t i = 0; i < call->arg_count; i++)
        if (!vector_has_no_nulls(&call->args[i], rows))
            return false;
    call->count = rows;
    return call->function->shortcut(call, out);
}

static bool load_arguments(Call *call, Vector *const *sources) {
    bool any_dictionary = false;
    for (uint32_t i = 0; i < call->arg_count; i++) {
        call->args[i] = *vector_load(sources[i]);
        any_dictionary |= call->args[i].shape == SHAPE_DICTIONARY;
    }
    return any_dictionary;
}

Vector *evaluate_call(const Expr *expr, Worker *worker, const Rows *rows, Error *err) {
    Arena *scratch = &worker->scratch;
    Memo *memo = memo_of(worker, expr, err);
    Vector *args = arena_alloc(scratch, (expr->arg_count + 1) * sizeof *args, err);
    Vector **sources = arena_alloc(scratch, expr->arg_count * sizeof(Vector *), err);
    if (memo == NULL || args == NULL || sources == NULL)
        return NULL;
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        if ((sources[i] = evaluate(expr->args[i], worker, rows, err)) == NULL)
            return NULL;
        args[i] = *sources[i];
    }
    Call call = {expr->function,
                 args,
                 expr->arg_count,
                 .result_type = expr->type,
                 .arena = scratch,
                 .memo = &memo->pointer,
                 .lasting = &worker->lasting,
                 .session = worker->query->session,
                 .cancel = worker->query->cancel};
    Value known = {0};
    if (expr->function->shortcut != NULL && use_optimization(worker->query->session, OPTIMIZE_BOUNDS_SHORTCUTS) &&
        try_shortcut(&call, rows->count, &known))
        return scratch_constant(worker, expr->type, known, err);

    Vector *result = &args[expr->arg_count];
    bool any_dictionary = load_arguments(&call, sources);
    bool by_row = expr->function->per_row || !use_optimization(call.session, OPTIMIZE_CALLS_BY_VALUE);
    if (invoke(&call, rows->count, by_row, result, err))
        return result;
    if (any_dictionary && error_is_about_data(err)) { /* The value at fault may be one that no row has. */
        error_clear(err);
        load_arguments(&call, sources);
        if (invoke(&call, rows->count, true, result, err))
            return result;
    }
    error_at(err, expr->position);
    return NULL;
}
