/* Aggregates of truth values and of bits. */
#include "sql/functions/aggregate.h"
#include "sql/functions/call.h"
#include "sql/functions/tables.h"

/* A truth value is one bit. One pass serves all three operations, at the speed of memory. */
typedef struct {
    uint64_t any, missing, odd; /* The bits that some value has, that some lacks, and that an odd number have. */
    bool seen;
} Bits;

static void unite_bits(Bits *into, Bits from) {
    *into = (Bits){into->any | from.any, into->missing | from.missing, into->odd ^ from.odd, into->seen || from.seen};
}

static bool update_bits(const Slices *in, Error *err) {
    const uint64_t *values = in->args[0].values;
    for (uint32_t slice = 0; slice < in->slices; slice++) {
        Bits bits = {.seen = true};
        for (uint32_t row = slice_begin(in, slice), end = slice_end(in, slice); row < end; row++)
            unite_bits(&bits, (Bits){values[row], ~values[row], values[row]});
        unite_bits(slice_state(in, slice), bits);
    }
    return true;
}

static bool merge_bits(void *into, const void *from, const AggregateCall *call, Error *err) {
    unite_bits(into, *(const Bits *)from);
    return true;
}

static bool result_bits(const Bits *bits, uint64_t value, Value *out) {
    return bits->seen ? result_is(out, (Datum){.u = value}) : result_null(out);
}
static bool finish_and(const void *state, const AggregateCall *call, Value *out, Error *err) {
    return result_bits(state, ~((const Bits *)state)->missing, out);
}
static bool finish_or(const void *state, const AggregateCall *call, Value *out, Error *err) {
    return result_bits(state, ((const Bits *)state)->any, out);
}
static bool finish_xor(const void *state, const AggregateCall *call, Value *out, Error *err) {
    return result_bits(state, ((const Bits *)state)->odd, out);
}

static const AggregateClass all_bits = {sizeof(Bits), .update = update_bits, .merge = merge_bits, .finish = finish_and};
static const AggregateClass any_bits = {sizeof(Bits), .update = update_bits, .merge = merge_bits, .finish = finish_or};
static const AggregateClass odd_bits = {sizeof(Bits), .update = update_bits, .merge = merge_bits, .finish = finish_xor};

#define OVER_ONE_TO_THREE(call) "SELECT " call " FROM generate_series(1, 3) AS x"
#define MORE_WIDTHS(name, class)                                   \
    {name, {TYPE_INTEGER}, TYPE_INTEGER, .aggregate = &(class)}, { \
        name, {TYPE_UBIGINT}, TYPE_UBIGINT, .aggregate = &(class)  \
    }

const Function bit_aggregate_functions[] = {
    {"bool_and",
     {TYPE_BOOLEAN},
     TYPE_BOOLEAN,
     .aggregate = &all_bits,
     .summary = "Whether all are true.",
     .example = OVER_ONE_TO_THREE("bool_and(x > 1)")},
    {"every",
     {TYPE_BOOLEAN},
     TYPE_BOOLEAN,
     .aggregate = &all_bits,
     .summary = "The same as bool_and.",
     .example = OVER_ONE_TO_THREE("every(x > 0)")},
    {"bool_or",
     {TYPE_BOOLEAN},
     TYPE_BOOLEAN,
     .aggregate = &any_bits,
     .summary = "Whether any is true.",
     .example = OVER_ONE_TO_THREE("bool_or(x > 2)")},
    {"bit_and",
     {TYPE_BIGINT},
     TYPE_BIGINT,
     .aggregate = &all_bits,
     .summary = "The bits that all have.",
     .example = OVER_ONE_TO_THREE("bit_and(x + 4)")},
    MORE_WIDTHS("bit_and", all_bits),
    {"bit_or",
     {TYPE_BIGINT},
     TYPE_BIGINT,
     .aggregate = &any_bits,
     .summary = "The bits that any has.",
     .example = OVER_ONE_TO_THREE("bit_or(1 << x)")},
    MORE_WIDTHS("bit_or", any_bits),
    {"bit_xor",
     {TYPE_BIGINT},
     TYPE_BIGINT,
     .aggregate = &odd_bits,
     .summary = "The bits that an odd number have.",
     .example = OVER_ONE_TO_THREE("bit_xor(x)")},
    MORE_WIDTHS("bit_xor", odd_bits),
    {0},
};
