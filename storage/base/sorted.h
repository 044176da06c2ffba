/* Sorting and searching plain arrays. */
#pragma once
#include "storage/base/compiler.h"

/* A binary search. `is_before` is an expression over `index`, which holds for the first places from `low` up to `high`
 * and for none after those. Gives the first place for which it does not hold, or `high`. */
#define FIRST_NOT_BEFORE(index, low, high, is_before) \
    ({                                                \
        size_t first_ = (low);                        \
        for (size_t end_ = (high); first_ < end_;) {  \
            size_t(index) = (first_ + end_) / 2;      \
            if (is_before)                            \
                first_ = (index) + 1;                 \
            else                                      \
                end_ = (index);                       \
        }                                             \
        first_;                                       \
    })

/* For qsort and bsearch. */
static inline int compare_int64s(const void *a, const void *b) {
    return THREE_WAY(*(const int64_t *)a, *(const int64_t *)b);
}
/* There must be no NaN. */
static inline int compare_doubles(const void *a, const void *b) {
    return THREE_WAY(*(const double *)a, *(const double *)b);
}
