/* Recognises columns that an earlier batch had, without looking at their rows. Each must be a constant or have an
 * identity, as the keys and times of series that line up do. */
#pragma once
#include "storage/base/vector.h"

/* All zero matches nothing. */
typedef struct {
    Vector *columns;
    uint64_t identity; /* That of the last column that is not constant; 0 if all are. */
    uint32_t rows;
} Fingerprint;

/* False if the columns cannot be recognised. */
bool fingerprint_identity(Vector *const *columns, uint32_t count, uint64_t *identity);
/* These two take the identity that that gave. Constants alone match whatever the number of rows. */
bool fingerprint_matches(const Fingerprint *print, Vector *const *columns, uint32_t count, uint32_t rows,
                         uint64_t identity);
MUST_USE bool fingerprint_take(Fingerprint *print, Vector *const *columns, uint32_t count, uint32_t rows,
                               uint64_t identity, Arena *arena, Error *err);
