#include "sql/functions/aggregate.h"
#include "sql/functions/call.h"
#include "sql/functions/registry.h"
#include "sql/functions/tables.h"

/* Every value has its delimiter before it, the first too, in case others are merged in front. */
typedef struct {
    TextBuilder text;
    size_t first_delimiter;
    bool seen;
} Joined;

static bool join(Joined *joined, Text delimiter, Text value, Arena *arena, Error *err) {
    if (!joined->seen)
        *joined = (Joined){.first_delimiter = delimiter.size, .seen = true};
    joined->text.arena = arena;
    return builder_append(&joined->text, delimiter, err) && builder_append(&joined->text, value, err);
}

static Text joined_value(const Joined *joined) {
    return text_from((Text){joined->text.data, joined->text.size}, joined->first_delimiter);
}

static bool update_joined(const Slices *in, Error *err) {
    const Text *values = in->args[0].values, *delimiters = in->args[1].values;
    for (uint32_t slice = 0; slice < in->slices; slice++)
        for (uint32_t row = slice_begin(in, slice); row < slice_end(in, slice); row++)
            if (!vector_is_null(&in->args[0], row) &&
                !join(slice_state(in, slice), delimiters[row], values[row], in->arena, err))
                return false;
    return true;
}

static bool merge_joined(void *into, const void *from, const AggregateCall *call, Error *err) {
    const Joined *later = from;
    return !later->seen ||
           join(into, (Text){later->text.data, later->first_delimiter}, joined_value(later), call->arena, err);
}

static bool finish_joined(const void *state, const AggregateCall *call, Value *out, Error *err) {
    return ((const Joined *)state)->seen ? result_is(out, (Datum){.text = joined_value(state)}) : result_null(out);
}

static const AggregateClass joining = {sizeof(Joined),          .holistic = true,      .order_matters = true,
                                       .update = update_joined, .merge = merge_joined, .finish = finish_joined};

const Function string_agg_functions[] = {
    {"string_agg",
     {TYPE_AS_TEXT, TYPE_TEXT},
     TYPE_TEXT,
     .sees_nulls = true,
     .aggregate = &joining,
     .computes = COMPUTES_JOINED_TEXT,
     .summary = "The values as text, with a delimiter between them.",
     .example = "SELECT string_agg(x, '+' ORDER BY x DESC) FROM generate_series(1, 3) AS x"},
    {0},
};
