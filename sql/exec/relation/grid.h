/* Times mostly come at even steps, and doubles with few decimal places. Their positions on such a grid are small
 * integers, which a join can use as places in an array, and a sort as short keys. */
#pragma once
#include "sql/exec/relation/grid_kernels.h"
#include "sql/exec/relation/relation.h"

/* A grid that holds all of a column's values. Integers always have one, if only of every integer between their bounds.
 * Any other column without one gets a plain grid whose `last` is UINT64_MAX. From the `run` of `op`. */
MUST_USE bool relation_find_grid(const Relation *relation, uint32_t column, Operator *op, Grid *out, Error *err);

/* Whether a position is just the distance from `min`. */
static inline bool grid_is_plain(const Grid *grid) { return grid->power == 0 && grid->inverse == 1 && grid->twos == 0; }
