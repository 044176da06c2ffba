/* The TH of to_char's patterns. */
#pragma once
#include "storage/base/text.h"
#include <stdlib.h>

static inline Text ordinal_suffix(int64_t number, bool capitals) {
    int64_t last = llabs(number) % 10;
    return (Text){(capitals ? "THSTNDRD" : "thstndrd") + (last > 3 || llabs(number) / 10 % 10 == 1 ? 0 : 2 * last), 2};
}
