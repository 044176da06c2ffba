/* How an aggregate function folds rows into a state. A state starts as zero bytes, may be moved with memcpy, is
 * aligned to 8 bytes, and owns nothing but arena memory. */
#pragma once
#include "sql/functions/function.h"
#include "storage/base/pool.h"

typedef struct {
    const Function *function;
    Type arg_type, result_type; /* Of the first argument and the result, with TYPE_ANY resolved. */
    const Value *direct;        /* The constants before WITHIN GROUP. */
    bool descending;            /* WITHIN GROUP (ORDER BY ... DESC) */
    Arena *arena;               /* For results and scratch space; rewound once the results are used. */
    const Cancel *cancel;
    Pool *pool; /* For finishing a huge group; may be NULL. */
} AggregateCall;

/* Rows, cut into slices that each belong to one group. */
typedef struct {
    Vector *args; /* Flat and loaded. Rows with a NULL argument are gone, unless the function `sees_nulls`. */
    uint32_t rows, slices;
    const uint16_t *ends;   /* The row at which each slice ends; none is empty. NULL if each row is its own. */
    const uint32_t *groups; /* For each slice. */
    char *states;           /* Group g's state lies at states + g * stride. */
    size_t stride;
    Arena *arena; /* Lives as long as the states. */
    const AggregateCall *call;
    /* These two are for a class with a `fold`. If not NULL, `counts` has how many values each slice stands for: its
     * rows may each be several that were combined, or a NULL's zero that stands for none. If `power` is not 0, a DOUBLE
     * comes as BIGINT digits that are to be divided by it. */
    const uint32_t *counts;
    double power;
    /* For a class that `takes_vectors`. `memo` is NULL unless the same slices of the same times are likely to come
     * again. It starts out pointing at NULL, and what the class puts there is kept until `unfold`. */
    Arena *scratch, *memo_arena;
    void **memo;
    bool scattered; /* For a class that `compares_groups`: a join beneath repeats rows, or spreads them over batches. */
} Slices;

static inline void *slice_state(const Slices *in, size_t slice) { return in->states + in->groups[slice] * in->stride; }
static inline uint32_t slice_begin(const Slices *in, uint32_t slice) {
    return in->ends == NULL ? slice : slice == 0 ? 0 : in->ends[slice - 1];
}
static inline uint32_t slice_end(const Slices *in, uint32_t slice) {
    return in->ends == NULL ? slice + 1 : in->ends[slice];
}

/* How the rows of series that line up may be combined, lane by lane, before `update` sees them. */
typedef enum { FOLD_NEVER, FOLD_COUNT, FOLD_SUM, FOLD_MIN, FOLD_MAX } Fold;

struct AggregateClass {
    size_t state_size;
    uint8_t direct_args;  /* How many of the function's first arguments stand before WITHIN GROUP. */
    bool holistic;        /* The state grows with the rows. It begins with a pointer, which is worth prefetching. */
    bool order_matters;   /* The rows must come, and states be merged, in the input's order. */
    bool takes_vectors;   /* `update` gets its arguments in any shape, and perhaps not loaded. */
    bool compares_groups; /* `update` takes slices with different group numbers to have different keys. */
    Fold fold;            /* Applies to one argument of LAYOUT_INT or of decimals, or none. */
    bool (*update)(const Slices *in, Error *err);
    /* Optional: takes a whole batch of one group, with no NULLs, from summaries. `args` may be of any shape, and not
     * loaded. False if it cannot, and `update` gets the rows. */
    bool (*from_summary)(void *state, Vector *args, uint32_t rows, Arena *arena);
    /* Optional: adds to the states what `update` has kept in the memo. It gets no arguments. */
    bool (*unfold)(const Slices *in, Error *err);
    /* Adds `from`, whose rows come later. It stays valid and unchanged, and `into` may borrow from its arena. */
    bool (*merge)(void *into, const void *from, const AggregateCall *call, Error *err);
    /* Leaves the state as it was. `out` starts as a zero that is not NULL. */
    bool (*finish)(const void *state, const AggregateCall *call, Value *out, Error *err);
};
