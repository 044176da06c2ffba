#include "sql/exec/scan/dictionary_filter_kernels.h"
#include "storage/base/mask.h"

/* Most codes lie far from the set. Long steps pass over those, and short ones close in on the rest. */
enum { LONG_STEP = 128, SHORT_STEP = 16 };

static ALWAYS_INLINE bool all_lie_outside(CodeSet set, const uint32_t *codes, uint32_t left, uint32_t step) {
    if (left < step)
        return false;
    uint32_t nearest = UINT32_MAX;
    for (size_t i = 0; i < step; i++)
        nearest = MIN(nearest, codes[i] - set.low);
    return nearest > set.high - set.low;
}

static uint32_t pick(CodeSet set, const uint32_t *codes, uint32_t first, uint32_t count, uint32_t *restrict out) {
    uint32_t picked = 0;
    for (uint32_t at = 0; at < count;) {
        if (at % LONG_STEP == 0 && all_lie_outside(set, codes + at, count - at, LONG_STEP)) {
            at += LONG_STEP;
        } else if (all_lie_outside(set, codes + at, count - at, SHORT_STEP)) {
            at += SHORT_STEP;
        } else {
            for (uint32_t end = MIN(at + SHORT_STEP, count); at < end; at++) {
                out[picked] = first + at;
                picked += mask_get(set.bits, codes[at]);
            }
        }
    }
    return picked;
}

const DictionaryFilterKernels KERNELS(dictionary_filter_kernels) = {pick};
