#include "sql/exec/relation/grid_kernels.h"
#include "storage/base/types.h"
#include "storage/base/vector_kernels.h"

/* A distance that the step does not divide comes out too large: its low bits are rotated to the top, and the inverse
 * leaves no room for it among the small results, which the multiples take. */
static void place_integers(Grid grid, const uint64_t *values, size_t count, uint64_t *out) {
    for (size_t i = 0; i < count; i++) {
        uint64_t product = (values[i] - grid.min) * grid.inverse;
        out[i] = product >> grid.twos | product << (-grid.twos & 63);
    }
}

static void place_doubles(Grid grid, const uint64_t *values, size_t count, uint64_t *out) {
    uint64_t origin = (Datum){.f = ROUNDER}.u + grid.min;
    for (size_t i = 0; i < count; i++) {
        double value = (Datum){.u = values[i]}.f, rounded = value * grid.power + ROUNDER;
        out[i] = ((Datum){.f = rounded}.u - origin) | -(uint64_t)((rounded - ROUNDER) / grid.power != value);
    }
}

static void place(const Grid *grid, const uint64_t *values, size_t count, uint64_t *out) {
    if (grid->power != 0)
        place_doubles(*grid, values, count, out);
    else
        place_integers(*grid, values, count, out);
}

const GridKernels KERNELS(grid_kernels) = {place};
