/* Functions that choose among their arguments. */
#include "sql/functions/numeric/arithmetic.h"
#include "sql/functions/tables.h"

static ALWAYS_INLINE bool are_equal(Layout layout, const Vector *left, const Vector *right, size_t i) {
    switch (layout) {
    case LAYOUT_FLOAT: return double_rank(argument_float(left, i)) == double_rank(argument_float(right, i));
    case LAYOUT_WIDE: return argument_integer(left, i) == argument_integer(right, i);
    case LAYOUT_TEXT: return text_equal(argument_text(left, i), argument_text(right, i));
    case LAYOUT_INTERVAL:
        return interval_span(argument_interval(left, i)) == interval_span(argument_interval(right, i));
    default: return argument_word(left, i) == argument_word(right, i);
    }
}

static ALWAYS_INLINE void mark_equal(Layout layout, Vector left, Vector right, size_t count, uint64_t *marks) {
    for (size_t first = 0; first < count; first += 64) {
        uint64_t bits = 0;
        for (size_t i = MIN(count, first + 64); i > first; i--)
            bits = bits * 2 + are_equal(layout, &left, &right, i - 1);
        marks[first / 64] = bits;
    }
}

/* The values are the first argument's own. Only the NULLs differ. */
static bool nullif(Call *call, Vector *out, Error *err) {
    Vector *left = &call->args[0], *right = &call->args[1];
    if (!vector_flatten(left, call->count, call->arena, left, err))
        return false;
    if (type_layout(out->type) == LAYOUT_INT)
        mark_equal(LAYOUT_INT, *left, *right, call->count, call->nulls);
    else
        mark_equal(type_layout(out->type), *left, *right, call->count, call->nulls);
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

static bool choose_extreme(Call *call, Vector *out, Error *err) {
    Layout layout = type_layout(out->type);
    if (call->arg_count != 2 || (layout != LAYOUT_INT && layout != LAYOUT_FLOAT) || call->args[0].nulls != NULL ||
        call->args[1].nulls != NULL)
        return result_by_rows(call, choose_row, out, err);
    void *values = result_values(call, out, err);
    Operands in = call_operands(call);
    Operation operation = wants_greatest(call) ? OPERATION_GREATEST : OPERATION_LEAST;
    if (values != NULL && layout == LAYOUT_INT)
        arithmetic_kernels()->integers(operation, &in, values);
    else if (values != NULL)
        arithmetic_kernels()->floats(operation, &in, values);
    return values != NULL;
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
