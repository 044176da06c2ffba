/* Versions of a table share all that they have in common. Each shared part counts those that point to it. */
#pragma once
#include "storage/base/compiler.h"
#include <stdatomic.h>

/* Starts at 1. It is the one field that changes in parts that are otherwise constant, hence the casts. */
typedef struct {
    atomic_uint count;
} References;

static inline void references_add(const References *references) {
    atomic_fetch_add_explicit(&((References *)references)->count, 1, memory_order_relaxed);
}

/* Whether that was the last. */
static inline bool references_drop(const References *references) {
    return atomic_fetch_sub_explicit(&((References *)references)->count, 1, memory_order_acq_rel) == 1;
}

static inline unsigned references_count(const References *references) {
    return atomic_load_explicit(&((References *)references)->count, memory_order_acquire);
}
