/* Most doubles that people store are whole numbers or short decimals, and a block holds those as integers. Until such a
 * vector is loaded, it can be compared, filtered, grouped and added as those integers, exactly and without dividing. */
#pragma once
#include "storage/base/vector.h"

struct Decimals {
    Vector digits; /* Flat, loaded and bounded BIGINTs, below 2^51. Each row is its digits divided by `power`. */
    double power;  /* Of ten. */
};

/* NULL unless the vector is deferred, and all its values are decimals. */
static inline Decimals *vector_decimals(const Vector *vector) {
    Deferred *deferred = vector->deferred;
    return deferred != NULL && deferred->decimals != NULL ? deferred->decimals(deferred) : NULL;
}

/* Loads `out` with the doubles. `room` has KERNEL_SLACK more places than there are rows. */
void decimals_load(const Decimals *decimals, void *room, Vector *out);
/* The least digits whose value has at least that `double_rank`; one past their bounds if there are none. */
int64_t decimals_lower_bound(const Decimals *decimals, int64_t rank);

/* As `vector_filter`. The result is a deferred vector of DOUBLE. */
MUST_USE bool decimals_filter(Decimals *in, const uint64_t *mask, uint32_t kept, Arena *arena, Vector *out, Error *err);
/* A dictionary of every value between the bounds, which must be less than BATCH_ROWS - 1 apart. */
MUST_USE bool decimals_to_dictionary(const Decimals *in, Arena *arena, Vector *out, Error *err);
