/* How long work learns that it should give up: someone asked, its time ran out, or its memory is needed. */
#pragma once
#include "storage/base/clock.h"
#include "storage/base/error.h"
#include <stdatomic.h>

typedef struct Cancel {
    atomic_bool requested;          /* Any thread, or a signal handler, may set it. */
    int64_t deadline_ns;            /* On `clock_ns`; 0 for none. */
    _Atomic(const char *) eviction; /* Any thread may set it to a static message: a write needs the memory. */
    const struct Cancel *outer;     /* Or NULL. What stops that stops this. */
} Cancel;

/* False, with the error, once it is time to stop. Call it every millisecond or so. Accepts NULL. */
MUST_USE static inline bool cancel_check(const Cancel *cancel, Error *err) {
    for (; cancel != NULL; cancel = cancel->outer) {
        if (UNLIKELY(atomic_load_explicit(&cancel->requested, memory_order_relaxed)))
            return error_set(err, SQLSTATE_QUERY_CANCELED, "canceling statement due to user request");
        if (UNLIKELY(cancel->deadline_ns != 0) && clock_ns() > cancel->deadline_ns)
            return error_set(err, SQLSTATE_QUERY_CANCELED, "canceling statement due to statement timeout");
        if (UNLIKELY(atomic_load_explicit(&cancel->eviction, memory_order_relaxed) != NULL))
            return error_set(err, SQLSTATE_OUT_OF_MEMORY, "out of memory: %s", cancel->eviction);
    }
    return true;
}
