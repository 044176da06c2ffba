/* What scalar functions share: reading their arguments and making their results. */
#pragma once
#include "sql/functions/function.h"
#include "sql/functions/numeric/arithmetic_kernels.h"
#include "storage/base/array.h"
#include "storage/base/value_range.h"
#include "storage/base/vector_kernels.h"

/* Where an argument of a VectorFunction has its value for result `i`. */
static inline size_t argument_index(const Vector *arg, size_t i) { return arg->shape == SHAPE_CONSTANT ? 0 : i; }
static inline int64_t argument_word(const Vector *arg, size_t i) {
    return ((const int64_t *)arg->values)[argument_index(arg, i)];
}
static inline Interval argument_interval(const Vector *arg, size_t i) {
    return ((const Interval *)arg->values)[argument_index(arg, i)];
}
static inline double argument_float(const Vector *arg, size_t i) {
    return ((const double *)arg->values)[argument_index(arg, i)];
}
static inline Text argument_text(const Vector *arg, size_t i) {
    return ((const Text *)arg->values)[argument_index(arg, i)];
}
static inline Int128 argument_integer(const Vector *arg, size_t i) {
    i = argument_index(arg, i);
    typedef Int128 Unaligned __attribute__((aligned(8)));
    if (arg->type == TYPE_NUMERIC)
        return ((const Unaligned *)arg->values)[i];
    return arg->type == TYPE_UBIGINT ? (Int128)((const uint64_t *)arg->values)[i] : ((const int64_t *)arg->values)[i];
}

/* Bounds that hold for an integer argument. False unless its values can be read as int64_t. */
bool argument_bounds(const Vector *arg, IntegerRange *range);
/* Whether the argument, loaded or not, is a constant other than NULL, and which. */
bool argument_is_constant(const Vector *arg, Datum *value);

static inline bool range_is_small(IntegerRange range) {
    return range.min > -SMALL_INTEGER_LIMIT && range.max < SMALL_INTEGER_LIMIT;
}

/* The first two arguments. */
Operands call_operands(const Call *call);

/* Values move a word at a time. A wider load of what was just stored in words would stall for longer than most
 * functions take. */
typedef uint64_t Word __attribute__((may_alias));

static ALWAYS_INLINE void copy_fresh_words(Word *to, const volatile Word *from, size_t words) {
    to[0] = from[0];
    if (words == 2)
        to[1] = from[1];
}

/* Gives `out` room for its values. */
MUST_USE static inline void *result_values(Call *call, Vector *out, Error *err) {
    void *values = arena_alloc(call->arena, (call->count + KERNEL_SLACK) * type_width(out->type), err);
    out->values = values;
    return values;
}

/* Does nothing for a type that has no bounds. `ascending` need not take NULLs into account. */
void result_bound(const Call *call, Vector *out, IntegerRange range, bool ascending);
/* Makes a VectorFunction of a RowFunction. The results that are NULL are zero. */
MUST_USE bool result_by_rows(Call *call, RowFunction *function, Vector *out, Error *err);

/* These set a RowFunction's result. */

static inline bool result_null(Value *out) {
    out->null = true;
    return true;
}
static inline bool result_is(Value *out, Datum datum) {
    out->as = datum;
    return true;
}
/* False for NULL, so that a failure to make the string passes through. */
static inline bool result_string(Value *out, const char *string) {
    return string != NULL && result_is(out, (Datum){.text = text_of(string)});
}
MUST_USE static inline bool result_integer(const Call *call, Int128 value, Value *out, Error *err) {
    return datum_from_integer(call->result_type, value, &out->as) || error_out_of_range(call->result_type, err);
}
/* Room for `size` bytes of text, which the caller fills, and may shorten. */
MUST_USE static inline char *result_room(Call *call, UInt128 size, Value *out, Error *err) {
    char *room = check_text_size(size, err) ? arena_alloc(call->arena, (size_t)size + 1, err) : NULL;
    out->as.text = (Text){room, (size_t)size};
    return room;
}
MUST_USE bool result_copy(Call *call, Text text, Value *out, Error *err);

static inline bool result_built(Value *out, const TextBuilder *builder) {
    return result_is(out, (Datum){.text = {builder->data, builder->size}});
}

static inline bool error_float_overflow(Error *err) {
    return error_set(err, SQLSTATE_OUT_OF_RANGE, "value out of range: overflow");
}

/* Texts often lie end to end, and then one pass can run through many. Gives them as one; or else no data. */
static inline Text texts_as_one(const Text *texts, size_t count) {
    uintptr_t gaps = 0;
    for (size_t i = 1; i < count; i++)
        gaps |= (uintptr_t)texts[i].data - (uintptr_t)texts[i - 1].data - texts[i - 1].size;
    return gaps != 0 || texts->data == NULL
               ? (Text){0}
               : (Text){texts->data, (size_t)(texts[count - 1].data - texts->data) + texts[count - 1].size};
}
