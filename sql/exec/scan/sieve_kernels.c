#include "sql/exec/scan/sieve_kernels.h"
#include "storage/base/mask.h"

enum { STEP = 64 };

static ALWAYS_INLINE bool any_within_bounds(CodeSet set, const uint32_t *codes) {
    uint32_t nearest = UINT32_MAX;
    for (size_t i = 0; i < STEP; i++)
        nearest = MIN(nearest, codes[i] - set.low);
    return nearest <= set.high - set.low;
}

static uint32_t pick(CodeSet set, const uint32_t *codes, uint32_t first, uint32_t count, uint32_t *restrict out) {
    uint32_t picked = 0;
    for (uint32_t begin = 0; begin < count; begin += STEP) {
        if (count - begin >= STEP && !any_within_bounds(set, codes + begin))
            continue;
        for (uint32_t i = begin, end = MIN(begin + STEP, count); i < end; i++) {
            out[picked] = first + i;
            picked += mask_get(set.bits, codes[i]);
        }
    }
    return picked;
}

const SieveKernels KERNELS(sieve_kernels) = {pick};
