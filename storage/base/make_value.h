/* Values from C's own, for code that lists rows. Text is borrowed. */
#pragma once
#include "storage/base/types.h"
#include <math.h>

static inline Value value_of_int(int64_t value) { return (Value){.as.i = value}; }
/* NULL for NULL. */
static inline Value value_of_string(const char *string) {
    return string != NULL ? (Value){.as.text = text_of(string)} : (Value){.null = true};
}

/* These give NULL for what is empty, or NaN. */
static inline Value text_or_null(Text text) { return text.size > 0 ? (Value){.as.text = text} : (Value){.null = true}; }
static inline Value string_or_null(const char *string) { return text_or_null(text_of(string != NULL ? string : "")); }
static inline Value number_or_null(double number) {
    return isnan(number) ? (Value){.null = true} : (Value){.as.f = number};
}
