/* Tests all that a vector promises. A broken promise would give a wrong answer in silence, so the sanitizer build
 * tests every batch that an operator emits. */
#pragma once
#include "storage/base/vector.h"

/* The rows that were last seen under some identities, within one query. It starts zeroed. */
typedef struct {
    struct {
        uint64_t identity, hash;
        uint32_t rows;
    } seen[CHECKS_ENABLED ? 256 : 1];
} IdentityLog;

/* The first broken promise, or NULL. A deferred vector stays so: a copy of it is loaded. */
const char *vector_verify(const Vector *vector, uint32_t rows, IdentityLog *log);
