#include "sql/functions/aggregate.h"
#include "sql/functions/call.h"
#include "sql/functions/registry.h"
#include "sql/functions/tables.h"

static bool update(const Slices *in, Error *err) {
    for (uint32_t slice = 0; slice < in->slices; slice++) {
        ArrayBuilder *builder = slice_state(in, slice);
        builder->element = in->args[0].type;
        builder->bytes.arena = in->arena;
        for (uint32_t row = slice_begin(in, slice); row < slice_end(in, slice); row++)
            if (!array_add(builder, vector_value(&in->args[0], row), err))
                return false;
    }
    return true;
}

static bool merge(void *into, const void *from, const AggregateCall *call, Error *err) {
    ArrayBuilder *builder = into;
    const ArrayBuilder *later = from;
    builder->element = call->arg_type;
    builder->bytes.arena = call->arena;
    return array_add_all(builder, (Array){.count = later->count, .rest = {later->bytes.data, later->bytes.size}}, err);
}

/* A window may go on to add more to the state, so the copy must not write into its spare room. */
static bool finish(const void *state, const AggregateCall *call, Value *out, Error *err) {
    ArrayBuilder copy = *(const ArrayBuilder *)state;
    copy.bytes.arena = call->arena;
    copy.bytes.capacity = copy.bytes.size;
    return copy.count > 0 ? array_finish(&copy, &out->as, err) : result_null(out);
}

static const AggregateClass collecting = {sizeof(ArrayBuilder), .holistic = true, .order_matters = true,
                                          .update = update,     .merge = merge,   .finish = finish};

const Function array_agg_functions[] = {
    {"array_agg",
     {TYPE_ANY},
     TYPE_ANY_ARRAY,
     .sees_nulls = true,
     .aggregate = &collecting,
     .computes = COMPUTES_ARRAY,
     .summary = "The values as an array, NULLs too.",
     .example = "SELECT array_agg(x ORDER BY x DESC) FROM generate_series(1, 3) AS x"},
    {0},
};
