/* Turns many integers into text at once. */
#pragma once
#include "storage/base/isa.h"
#include "storage/base/text.h"

enum { INTEGER_TEXT_ROOM = 24 };

typedef struct {
    /* For up to BATCH_ROWS values. The texts lie end to end within `room`, which has INTEGER_TEXT_ROOM bytes for each.
     */
    void (*write_integers)(const int64_t *values, size_t count, char *room, Text *out);
} DigitKernels;

DECLARE_KERNELS(DigitKernels, digit_kernels)
