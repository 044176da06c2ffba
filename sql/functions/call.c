#include "sql/functions/call.h"

bool argument_bounds(const Vector *arg, IntegerRange *range) {
    int64_t min = arg->min, max = arg->max;
    if (arg->type == TYPE_NUMERIC)
        return false;
    if (arg->size == 1)
        min = max = *(const int64_t *)arg->values;
    else if (!arg->bounded || arg->type == TYPE_UBIGINT || min > max)
        vector_kernels()->bounds(arg->values, arg->size, &min, &max);
    *range = (IntegerRange){min, max};
    return arg->type != TYPE_UBIGINT || min >= 0;
}

bool argument_is_constant(const Vector *arg, Datum *value) {
    if (!vector_is_constant(arg) || vector_is_null(arg, 0))
        return false;
    *value = vector_value(arg, 0).as;
    return true;
}

Operands call_operands(const Call *call) {
    const Vector *left = &call->args[0], *right = &call->args[1];
    return (Operands){left->values, right->values, left->shape == SHAPE_CONSTANT, right->shape == SHAPE_CONSTANT,
                      call->count};
}

void result_bound(const Call *call, Vector *out, IntegerRange range, bool ascending) {
    if (type_layout(out->type) != LAYOUT_INT)
        return;
    out->bounded = true;
    out->min = (int64_t)range.min;
    out->max = (int64_t)range.max;
    out->ascending = ascending && !mask_any(call->nulls, call->count);
}

/* An argument that changes from row to row. */
typedef struct {
    Value *value;
    const Word *words;
    const uint64_t *nulls;
    size_t width; /* In words. */
} Feed;

static size_t start_feeds(const Call *call, Value *args, Feed *feeds) {
    size_t count = 0;
    for (size_t i = 0; i < call->arg_count; i++) {
        const Vector *arg = &call->args[i];
        args[i] = vector_value(arg, 0);
        if (arg->shape != SHAPE_CONSTANT)
            feeds[count++] = (Feed){&args[i], arg->values, arg->nulls, type_width(arg->type) / 8};
    }
    return count;
}

bool result_by_rows(Call *call, RowFunction *function, Vector *out, Error *err) {
    enum { ROWS_BETWEEN_CHECKS = 32 };
    Word *values = result_values(call, out, err);
    Value *args =
        values == NULL ? NULL : arena_alloc(call->arena, (call->arg_count + 1) * (sizeof(Value) + sizeof(Feed)), err);
    if (args == NULL)
        return false;
    Feed *feeds = (Feed *)(args + call->arg_count), *feeds_end = feeds + start_feeds(call, args, feeds);
    for (size_t row = 0, count = call->count, width = type_width(out->type) / 8; row < count; row++) {
        for (const Feed *feed = feeds; feed < feeds_end; feed++) {
            copy_fresh_words((Word *)&feed->value->as, feed->words + row * feed->width, feed->width);
            feed->value->null = feed->nulls != NULL && mask_get(feed->nulls, row);
        }
        Value result = {.null = mask_get(call->nulls, row)};
        if ((row % ROWS_BETWEEN_CHECKS == 0 && !cancel_check(call->cancel, err)) ||
            (!result.null && !function(call, args, &result, err)))
            return false;
        if (UNLIKELY(result.null))
            values_store(out->type, values, call->nulls, row, result);
        else
            copy_fresh_words(values + row * width, (const Word *)&result.as, width);
    }
    return true;
}

bool result_copy(Call *call, Text text, Value *out, Error *err) {
    char *room = result_room(call, text.size, out, err);
    if (room != NULL && text.size > 0)
        memcpy(room, text.data, text.size);
    return room != NULL;
}
