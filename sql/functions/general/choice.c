/* Functions that choose among their arguments. */
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/tables.h"
#include "sql/session/optimizations.h"
#include "storage/base/compare_kernels.h"

static bool are_equal(Layout layout, const Vector *left, const Vector *right, size_t i) {
    if (layout == LAYOUT_TEXT)
        return text_equal(argument_text(left, i), argument_text(right, i));
    return layout == LAYOUT_WIDE
               ? argument_integer(left, i) == argument_integer(right, i)
               : interval_span(argument_interval(left, i)) == interval_span(argument_interval(right, i));
}

/* The values are the first argument's own. Only the NULLs differ. */
static bool nullif(Call *call, Vector *out, Error *err) {
    Vector *left = &call->args[0], *right = &call->args[1];
    if (!vector_flatten(left, call->count, call->arena, left, err))
        return false;
    Layout layout = type_layout(out->type);
    int64_t rank = layout < LAYOUT_WIDE ? rank_of(layout, vector_value(right, 0).as) : 0;
    if (layout < LAYOUT_WIDE && right->shape == SHAPE_CONSTANT)
        compare_kernels()->between(layout, left->values, call->count, rank, rank, call->nulls);
    else if (layout < LAYOUT_WIDE)
        compare_kernels()->equal(layout, left->values, right->values, call->count, call->nulls);
    else
        for (size_t i = 0; i < call->count; i++)
            call->nulls[i / 64] |= (uint64_t)are_equal(layout, left, right, i) << i % 64;
    uint64_t unknown[MASK_WORDS];
    bool any_unknown = vector_null_rows(right, call->count, unknown);
    for (size_t word = 0; word < mask_words(call->count); word++)
        call->nulls[word] = (call->nulls[word] & (any_unknown ? ~unknown[word] : UINT64_MAX)) |
                            (left->nulls != NULL ? left->nulls[word] : 0);
    return pass_argument(call, out, err);
}

static bool wants_greatest(const Call *call) { return call->function->name[0] == 'g'; }

static bool choose_row(Call *call, const Value *args, Value *out, Error *err) {
    int direction = wants_greatest(call) ? 1 : -1;
    const Value *best = args;
    for (const Value *arg = args + 1; arg < args + call->arg_count; arg++)
        if (best->null || (!arg->null && datum_compare(call->result_type, arg->as, best->as) * direction > 0))
            best = arg;
    out->as.wide = type_width(call->result_type) == 8 ? best->as.u : best->as.wide;
    out->null = best->null;
    return true;
}

/* Takes one more argument into `best`, which has values only for the rows outside `missing`. */
static void fold_argument(const Call *call, Vector *arg, uint64_t *best, uint64_t *missing) {
    uint64_t nulls[MASK_WORDS], chosen[BATCH_ROWS + KERNEL_SLACK];
    bool is_constant = arg->shape == SHAPE_CONSTANT, any_null = vector_null_rows(arg, call->count, nulls);
    Operands in = {arg->values, best, is_constant, false, call->count};
    Operation operation = wants_greatest(call) ? OPERATION_GREATEST : OPERATION_LEAST;
    if (type_layout(call->result_type) == LAYOUT_INT)
        arithmetic_kernels()->integers(operation, &in, (void *)chosen);
    else
        arithmetic_kernels()->floats(operation, &in, (void *)chosen);
    if (mask_any(missing, call->count))
        vector_kernels()->select(missing, call->count, arg->values, !is_constant, chosen, 1, chosen);
    if (any_null)
        vector_kernels()->select(nulls, call->count, best, 1, chosen, 1, chosen);
    memcpy(best, chosen, call->count * sizeof *best);
    for (size_t word = 0; word < mask_words(call->count); word++)
        missing[word] &= any_null ? nulls[word] : 0;
}

static bool choose_extreme(Call *call, Vector *out, Error *err) {
    Layout layout = type_layout(out->type);
    if ((layout != LAYOUT_INT && layout != LAYOUT_FLOAT) || !use_optimization(call->session, OPTIMIZE_FUNCTION_KERNELS))
        return result_by_rows(call, choose_row, out, err);
    Vector *first = call->args;
    uint64_t *best = result_values(call, out, err);
    if (best == NULL || !vector_flatten(first, call->count, call->arena, first, err))
        return false;
    memcpy(best, first->values, call->count * sizeof *best);
    if (first->nulls != NULL)
        memcpy(call->nulls, first->nulls, mask_words(call->count) * sizeof *call->nulls);
    for (Vector *arg = first + 1; arg < first + call->arg_count; arg++)
        fold_argument(call, arg, best, call->nulls);
    return true;
}

const Function choice_functions[] = {
    {"nullif",
     {TYPE_ANY, TYPE_ANY},
     TYPE_ANY,
     .sees_nulls = true,
     .vector = nullif,
     .summary = "The first, or NULL if it equals the second.",
     .example = "nullif(0, 0) IS NULL"},
    {"greatest",
     {TYPE_ANY},
     TYPE_ANY,
     .variadic = true,
     .sees_nulls = true,
     .vector = choose_extreme,
     .summary = "The largest that is not NULL.",
     .example = "greatest(1, NULL, 2.5)"},
    {"least",
     {TYPE_ANY},
     TYPE_ANY,
     .variadic = true,
     .sees_nulls = true,
     .vector = choose_extreme,
     .summary = "The smallest that is not NULL.",
     .example = "least('b', 'a')"},
    {0},
};
