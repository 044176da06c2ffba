/* A bit array that can tell how many bits are set before any position. */
#pragma once
#include "storage/base/compiler.h"
#include <stdint.h>

/* 32 of its positions. */
typedef struct {
    uint32_t bits, before;
} RankedBits;

/* For kernels, which have an instruction to count bits. */
static ALWAYS_INLINE uint32_t ones_before(const RankedBits *bits, uint32_t position) {
    RankedBits block = bits[position / 32];
    return block.before + (uint32_t)__builtin_popcount(block.bits & ((1U << position % 32) - 1));
}
