/* A Bloom filter of integers. Each sets two bits in one word. */
#pragma once
#include "storage/base/isa.h"

typedef struct {
    uint64_t *words;
    unsigned shift; /* Takes a hash to the place of its word. */
} BloomFilter;

typedef struct {
    void (*add)(BloomFilter filter, const uint64_t *values, size_t count);
    /* Lists those of up to BATCH_ROWS rows that the filter lets through, and tells how many. */
    uint32_t (*pick)(BloomFilter filter, const uint64_t *values, size_t count, uint16_t *picks);
} BloomKernels;

DECLARE_KERNELS(BloomKernels, bloom_kernels)
